import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { StepRuntime } from "./request";

export const PRIVATE = { mode: 0o600 };

/** Keeps a 0600 file of a step's tokens fresh while `work` runs, and gives it the variables that lead there. */
export async function withTokenFile<T>(
  { agent: { host }, tokens, output }: Pick<StepRuntime, "agent" | "tokens" | "output">,
  work: (variables: Record<string, string>, folder: string) => Promise<T>,
): Promise<T> {
  return host.scratch.withFolder(async (folder) => {
    const path = join(folder, "token.env");
    writeFileSync(path, tokens.envFile, PRIVATE);
    // By a rename, so that a script never sources half a file.
    const rewrite = (): void => {
      writeFileSync(`${path}.new`, tokens.envFile, PRIVATE);
      renameSync(`${path}.new`, path);
    };
    const stop = tokens.keepFresh(rewrite, (message) => output.write(`${message}\n`));
    host.stepTokens.set(path, tokens);
    try {
      return await work({ ...tokens.variables, TOKEN_ENV_FILE: path, TOKEN_RENEW_FILE: host.renewFile }, folder);
    } finally {
      stop();
      host.stepTokens.delete(path);
    }
  });
}
