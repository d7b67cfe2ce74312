// What hook.sh needs Node for: `start <folder> <engine pid>` detaches the agent, and `send <folder> <verb>` stands in
// for curl, with curl's exit codes. A script runs `renew <folder>` for new tokens.
import { spawn } from "node:child_process";
import { request } from "node:http";
import { join } from "node:path";
import { nodeProblem } from "../protocol/surroundings";

const REFUSED = 7;
const CUT_SHORT = 18;
const START_WAIT = 30_000;

function start(folder: string, engine: string): void {
  // hook.sh says so, or turns to the stack's own Node.
  if (nodeProblem()) process.exit(1);
  // A small young generation keeps the agent's memory flat while a script floods it with output.
  const args = ["--max-semi-space-size=2", join(__dirname, "agent.cjs"), folder, engine];
  const agent = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "ignore", "ignore", "ipc"] });
  agent.on("error", () => process.exit(1));
  agent.on("disconnect", () => process.exit(1));
  agent.on("message", (problem: unknown) => {
    if (problem !== "") console.log(problem);
    process.exit(problem === "" ? 0 : 1);
  });
  setTimeout(() => agent.kill("SIGKILL"), START_WAIT);
}

function send(folder: string, verb: string): void {
  try {
    process.chdir(folder);
  } catch {
    process.exit(REFUSED);
  }
  const job = request({ socketPath: "socket", method: "POST", path: `/${verb}`, agent: false }, (reply) => {
    reply.on("data", (chunk: Buffer) => process.stdout.write(chunk));
    reply.on("error", () => (process.exitCode = CUT_SHORT));
  });
  job.on(
    "error",
    ({ syscall }: NodeJS.ErrnoException) => (process.exitCode = syscall === "connect" ? REFUSED : CUT_SHORT),
  );
  if (verb === "renew") job.end(`\n${JSON.stringify(process.env)}`);
  else process.stdin.pipe(job);
}

const [mode, folder = "", argument = ""] = process.argv.slice(2);
(mode === "start" ? start : send)(folder, mode === "renew" ? mode : argument);
