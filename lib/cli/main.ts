#!/usr/bin/env node
import { isWindows, NEEDS_WSL, requireNode } from "../agent";
import { codeOf, explain } from "../core/diagnostics";
import { adopt } from "./adopt";
import { check, exec } from "./brokers";
import { diff } from "./diff";
import { generate } from "./generate";
import { sync } from "./sync";
import { USAGE, UsageError } from "./usage";
import { vars } from "./vars";
import { verify } from "./verify";

const COMMANDS = new Map<string, (args: string[]) => number | Promise<number>>(
  Object.entries({ diff, sync, check, exec, vars, generate, verify, adopt }),
);
const NEED_UNIX = ["diff", "sync", "check", "exec", "verify", "adopt"];

async function main(argv: string[]): Promise<number> {
  const [name, ...args] = argv;
  const own = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  if (own.includes("--help") || own.includes("-h")) {
    process.stdout.write(USAGE);
    return 0;
  }
  const command = COMMANDS.get(name ?? "");
  if (!command) throw new UsageError(name === undefined ? "Name a command." : `There is no command "${name}".`);
  requireNode();
  // Each works there for as long as it runs no step.
  if (isWindows() && NEED_UNIX.includes(name ?? "")) console.error(`Warning: ${NEEDS_WSL}`);
  return command(args);
}

function report(error: unknown): number {
  if (error instanceof UsageError || codeOf(error).startsWith("ERR_PARSE_ARGS")) {
    console.error(`${(error as Error).message}\nSee "cdktf-scripted --help".`);
    // With that flag, 2 says that there are changes.
    return process.argv.includes("--detailed-exitcode") ? 1 : 2;
  }
  // The lock file and the encoders, which programs use too, throw plain errors with our own messages.
  console.error(error instanceof Error && error.constructor === Error ? error.message : explain(error));
  return 1;
}

// What reads the output, such as `head`, may stop before its end.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
});

void main(process.argv.slice(2))
  .catch(report)
  .then((status) => (process.exitCode = status));
