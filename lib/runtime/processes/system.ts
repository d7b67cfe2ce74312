import { closeSync, constants, existsSync, openSync, readFileSync, statSync, writeSync } from "node:fs";
import { UserError } from "../../core/diagnostics";
import { nodeProblem } from "../../protocol/surroundings";

export const NEEDS_WSL = "Steps and deploys need a Unix system, so on Windows run this under WSL.";

export function isWindows(): boolean {
  return process.platform === "win32";
}

export function requireNode(): void {
  const problem = nodeProblem();
  if (problem) throw new UserError("set-up", problem);
}

export function requireUnix(): void {
  if (isWindows()) throw new UserError("set-up", NEEDS_WSL);
}

const HAS_PROC = existsSync("/proc/self/stat");

/** Sends a signal, to a process group if the pid is negative, and says whether anything got it. */
export function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** A zombie counts as dead: in a container nothing may ever reap it. */
export function isAlive(pid: number): boolean {
  if (!HAS_PROC) return signalProcess(pid, 0);
  try {
    return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch {
    return false;
  }
}

/** Writes to another process's stderr, if that is a terminal or a pipe and there is /proc. In a file, its next line would overwrite ours. */
export function sayBeside(pid: number, line: string): void {
  const path = `/proc/${pid}/fd/2`;
  let file: number | undefined;
  try {
    if (statSync(path).isFile()) return;
    file = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    writeSync(file, line);
  } catch {
    // The engine still says which data source it is reading.
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
