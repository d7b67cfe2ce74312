// npm run servers -- [--only consul|rabbitmq] [--kind <name>] [--verbose]
// Holds RestResource to its contract on real Consul and RabbitMQ. --verbose prints the engine's output and every request.
import { parseArgs } from "node:util";
import { cleanUp } from "../../test/support/clean-up";
import { serve } from "../../test/support/http";
import forTests from "../for-tests.cjs";
import { consul } from "./consul";
import { rabbitmq } from "./rabbitmq";
import { Trial } from "./trial";

const SERVERS = { consul, rabbitmq };

const { values: flags } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    kind: { type: "string", default: "" },
    verbose: { type: "boolean", default: false },
  },
});

/** A URL that passes requests on to the server, and prints each with its reply. */
async function printing(origin: string): Promise<string> {
  const { url } = await serve(async ({ method, url: path, headers, body }) => {
    const passed = ["authorization", "accept", "content-type"].flatMap((name): [string, string][] =>
      headers[name] ? [[name, String(headers[name])]] : [],
    );
    const reply = await fetch(origin + path, { method, headers: passed, body: body || undefined, redirect: "manual" });
    const text = await reply.text();
    console.log(`> ${method} ${path} ${body}\n< ${reply.status} ${text.replace(/\s*\n\s*/g, "")}`);
    const kept = [...reply.headers].filter(([name]) => name === "content-type" || name === "location");
    return [reply.status, text, Object.fromEntries(kept)];
  });
  return url;
}

async function passes(name: string, start: typeof consul): Promise<boolean> {
  console.log(name);
  const server = await start();
  const kinds = Object.entries(server.kinds).filter(([kind]) => new RegExp(flags.kind).test(kind));
  if (kinds.length === 0) throw new Error(`--kind takes, for ${name}: ${Object.keys(server.kinds).join(", ")}`);
  const url = flags.verbose ? await printing(server.url) : server.url;
  return new Trial({ ...server, url, kinds: Object.fromEntries(kinds) }, flags.verbose).run();
}

async function main(): Promise<void> {
  forTests();
  // The servers lead process groups of their own, which Ctrl-C does not reach.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => void cleanUp().finally(() => process.exit(1)));
  const chosen = Object.entries(SERVERS).filter(([name]) => new RegExp(flags.only).test(name));
  if (chosen.length === 0) throw new Error(`--only takes: ${Object.keys(SERVERS).join(", ")}`);
  for (const [name, start] of chosen) if (!(await passes(name, start).finally(cleanUp))) process.exitCode = 1;
}

void main();
