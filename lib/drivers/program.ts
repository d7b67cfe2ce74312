// What the drivers of scripts and of functions share.
import { renameSync } from "node:fs";
import { join } from "node:path";
import type { StepFailure } from "../core/diagnostics";
import type { ReadResult } from "../core/driver";
import { writeFile } from "../runtime/processes/files";
import type { Exit } from "../runtime/processes/processes";
import type { Driver, ReadRequest, StepRequest, StepRuntime } from "../runtime/steps/driver";
import type { StepName } from "../state/step";
import { isObject, type Json } from "../values/json";
import { PROGRAM } from "./kinds";

/** How one run of a user's step ended. */
export interface ProgramResult {
  readonly failure?: StepFailure;
  readonly outputs?: Json;
  /** What read gave. */
  readonly remote?: Json;
}

/** `unreadable` is the rest of a sentence on a read that gave neither an object nor null. */
export function programDriver(
  start: (request: StepRequest, runtime: StepRuntime) => Promise<ProgramResult>,
  unreadable: string,
): Driver {
  const run: typeof start = (request, runtime) =>
    runtime.log.waitingFor(`its ${request.step} ${request.action.kind}, which may take ${runtime.timeout}s`, () =>
      start(request, runtime),
    );
  const read = async (request: ReadRequest, runtime: StepRuntime): Promise<ReadResult> => {
    const { failure, outputs, remote } = await run(request, runtime);
    if (failure) return { is: "unsure", failure, outputs };
    // A data source gives only outputs.
    if (!request.outputs) return { is: "found", fields: {}, outputs };
    if (remote === null) return { is: "gone" };
    if (isObject(remote)) return { is: "found", fields: remote, outputs };
    return { is: "unsure", failure: { code: "reply-invalid", cause: `${unreadable}.`, reach: "ended" } };
  };
  return { ...PROGRAM, runsUserCode: true, create: run, read, update: run, delete: run };
}

/** The names of the secrets that a step should send. */
export function rotatedIn(request: StepRequest): readonly string[] | undefined {
  if (request.step === "update") return request.rotated;
  return request.step === "create" ? Object.keys(request.secrets) : undefined;
}

/** We cannot see what a program has sent, so any create that began may have made its object. */
export function failureOf({ code, problem, stopped }: Exit, step: StepName): StepFailure | undefined {
  if (problem === undefined) return undefined;
  const mayExist = step === "create";
  if (code === undefined) return { code: stopped ?? "script-failed", cause: `${problem}.`, reach: "unknown", mayExist };
  const cause = `${problem}. Fix the cause in its output, and run again.`;
  return { code: "script-failed", cause, reach: "ended", mayExist, exitCode: code };
}

export const PRIVATE = { mode: 0o600 };

/** Keeps a 0600 file of a step's tokens fresh while `work` runs, and gives it the variables that lead there. */
export async function withTokenFile<T>(
  { agent: { host }, tokens, output }: Pick<StepRuntime, "agent" | "tokens" | "output">,
  work: (variables: Record<string, string>, folder: string) => Promise<T>,
): Promise<T> {
  return host.scratch.withFolder(async (folder) => {
    const path = join(folder, "token.env");
    writeFile(path, tokens.envFile, PRIVATE);
    // By a rename, so that a script never sources half a file.
    const rewrite = (): void => {
      writeFile(`${path}.new`, tokens.envFile, PRIVATE);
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
