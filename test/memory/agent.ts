// The agent of one run, in this process, as hook.sh would reach it.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { gzipSync } from "node:zlib";
import { explain } from "../../lib/core/diagnostics";
import type { Manifest } from "../../lib/protocol/manifest";
import { Engine } from "../../lib/runtime/engine/engine";
import { afterRun } from "../../lib/runtime/lifecycle/review";
import { Run } from "../../lib/runtime/lifecycle/run";
import { Host } from "../../lib/runtime/processes/host";
import { dispatch, isQuery } from "../../lib/runtime/server/dispatch";
import { Agent, type Drivers } from "../../lib/runtime/steps/driver";
import { scratchFolder } from "../support/clean-up";

export interface AgentSetting {
  folder: string;
  manifest: Manifest;
  drivers: Drivers;
  args: string[];
  env: Record<string, string>;
}

/** Its saved plan is a file that has what `show -json` would give. */
class ShowingEngine extends Engine {
  override async ask(args: readonly string[]) {
    return readFileSync(args.at(-1), "utf8");
  }
}

export class LocalAgent {
  output = "";
  isKilled = false;
  private readonly run: Run;
  private readonly stopping = new AbortController();
  private readonly killed = rejectable();

  constructor({ folder, manifest, drivers, args, env }: AgentSetting) {
    const agent = new Agent(new Host(scratchFolder(), folder, env), drivers);
    this.run = new Run(
      agent,
      folder,
      manifest,
      new ShowingEngine("engine", args, {}, { stackFolder: folder, hasLookUp: false }),
    );
  }

  /** Gives a query's result, and has `error` if the job failed. */
  async ask(verb: string, resource: string, job: object = {}, object = "-"): Promise<Record<string, string>> {
    if (existsSync(join(this.run.agent.host.scratch.folder, `done.${verb}.${object}`))) return {};
    const text = JSON.stringify(job);
    const payload = isQuery(verb) ? JSON.stringify({ job: text }) : gzipSync(text).toString("base64");
    const work = dispatch(verb, this.caller(resource, isQuery(verb)), { resource, object, payload });
    const result = await Promise.race([work, this.killed.promise]).catch((error) => ({
      error: this.isKilled
        ? `prod/${resource}: ${verb} was stopped, because the agent was killed.${verb === "create" ? " The object may exist." : ""}`
        : explain(error),
    }));
    this.output += `${result?.error ?? result?.["warnings"] ?? ""}\n`;
    return result || {};
  }

  /** As when the engine has killed the client, or has gone itself. */
  interrupt() {
    this.stopping.abort();
  }

  kill() {
    this.isKilled = true;
    this.killed.reject(new Error("killed"));
  }

  /** Once the engine has ended. */
  async end() {
    if (!this.isKilled) await afterRun({ ...this.caller("", true), signal: undefined, isGone: () => true });
    await this.run.agent.close();
  }

  private caller(resource: string, isQuiet: boolean) {
    const { run } = this;
    const { signal } = this.stopping;
    const output = new Writable({
      write: (chunk, _, done) => {
        if (!isQuiet && !signal.aborted) this.output += chunk;
        done();
      },
    });
    return { run, agent: run.agent, resource, output, signal, isGone: () => signal.aborted };
  }
}

function rejectable() {
  let reject: (error: Error) => void;
  const promise = new Promise<never>((_, onError) => (reject = onError));
  promise.catch(() => undefined);
  return { promise, reject };
}
