// The agent: `agent.cjs <run folder> <engine pid>`, started in the stack's folder. It lives as long as that engine.
import { createServer } from "node:http";
import { join } from "node:path";
import { explain } from "../core/diagnostics";
import { openDrivers } from "../drivers";
import { Engine } from "../runtime/engine/engine";
import { afterRun } from "../runtime/lifecycle/review";
import { Run } from "../runtime/lifecycle/run";
import { Host } from "../runtime/processes/host";
import { discarding } from "../runtime/processes/output";
import { isAlive } from "../runtime/processes/system";
import { engineEnvironment } from "../runtime/server/dispatch";
import { earlierRunsEnded, projectOf, readManifest, takeRunFolder } from "../runtime/server/folders";
import { JobServer } from "../runtime/server/server";
import { Agent } from "../runtime/steps/driver";
import { quoteForShell } from "../values/variables";

const POLL = 50;

function openRun(folder: string, engine: number): Run {
  const stackFolder = process.cwd();
  const manifest = readManifest(stackFolder);
  const env = engineEnvironment(process.env);
  const renew = [process.execPath, join(__dirname, "client.cjs"), "renew", folder].map(quoteForShell).join(" ");
  const project = projectOf(stackFolder, manifest);
  const host = new Host(folder, project, env, `${renew} >&2`);
  const agent = new Agent(host, openDrivers(host, stackFolder, manifest));
  agent.redactVariables(manifest.secretVariables);
  const hasLookUp = Object.values(manifest.resources).some(({ usesLookUp }) => usesLookUp);
  return new Run(agent, stackFolder, manifest, Engine.of(engine, { stackFolder, project, env, hasLookUp }));
}

function serve(folder: string, engine: number): void {
  takeRunFolder(folder);
  const run = openRun(folder, engine);
  const server = new JobServer(
    run,
    engine,
    earlierRunsEnded(folder).catch(() => undefined),
  );

  let ending: Promise<never> | undefined;
  const end = async (): Promise<never> => {
    await server.stop();
    const output = discarding();
    if (!isAlive(engine))
      await afterRun({ run, agent: run.agent, resource: "", output, isGone: () => true }).catch(() => undefined);
    await run.agent.close();
    process.exit(0);
  };
  const endOnce = (): void => void (ending ??= end());
  process.on("SIGTERM", endOnce).on("SIGINT", endOnce).on("SIGHUP", endOnce);
  setInterval(() => {
    server.checkClients();
    if (!isAlive(engine)) endOnce();
  }, POLL);

  // Named from its own folder, because Node silently cuts a socket path short at about 100 bytes.
  process.chdir(folder);
  createServer({ requestTimeout: 60_000 }, server.handle)
    .listen("socket", () => process.send?.(""))
    .on("error", (error) => giveUp(Object.assign(error, { path: join(folder, "socket") })));
}

function giveUp(error: unknown): void {
  process.send?.(explain(error), () => process.exit(1));
}

try {
  const [folder = "", engine] = process.argv.slice(2);
  serve(folder, Number(engine));
} catch (error) {
  giveUp(error);
}
