import { UserError } from "../../core/errors";
import { nodeProblem } from "../../protocol/oldest-node";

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
