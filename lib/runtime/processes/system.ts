import { existsSync, readFileSync } from "node:fs";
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
