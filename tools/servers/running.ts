import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, join } from "node:path";
import { afterTest } from "../../test/support/clean-up";
import { deadUrl } from "../../test/support/http";
import { until } from "../../test/support/waiting";

const PREFIX = join(__dirname, "../../.tools/consul-rabbitmq");

export async function freePort(): Promise<number> {
  return Number(new URL(await deadUrl()).port);
}

/** Starts a server and waits until it is ready. `cleanUp` ends it, and the processes that it has started. */
export async function start(
  [program, ...args]: [string, ...string[]],
  env: Record<string, string>,
  isReady: () => Promise<unknown>,
): Promise<void> {
  const PATH = [join(PREFIX, "lib/rabbitmq/sbin"), join(PREFIX, "bin"), process.env.PATH].join(delimiter);
  const server = spawn(program, args, { env: { PATH, ...env }, stdio: ["ignore", "pipe", "pipe"], detached: true });
  await once(server, "spawn");
  const closed = once(server, "close");
  const hasEnded = (): boolean => server.exitCode !== null || server.signalCode !== null;
  afterTest(async () => {
    if (server.pid !== undefined && !hasEnded()) process.kill(-server.pid, "SIGKILL");
    await closed;
  });
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (log += chunk));
  await until(async () => hasEnded() || (await isReady().catch(() => false)), 180, 200);
  if (hasEnded()) throw new Error(`${program} has ended:\n${log}`);
}

export type Call = <Reply = unknown>(method: string, path: string, body?: unknown) => Promise<Reply | undefined>;

/** Requests by hand. A GET that finds nothing gives undefined, and any other refusal throws. */
export function caller(base: string, headers: Record<string, string>): Call {
  return async (method, path, body) => {
    const reply = await fetch(base + path, {
      method,
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    if (method === "GET" && reply.status === 404) return undefined;
    if (!reply.ok) throw new Error(`${method} ${path} by hand was answered ${reply.status}: ${text}`);
    return text === "" ? undefined : JSON.parse(text);
  };
}
