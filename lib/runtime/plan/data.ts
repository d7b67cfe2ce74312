import type { ErrorCode } from "../../protocol/error-codes";
import type { Job, QueryResult } from "../../protocol/jobs";
import { valueAt } from "../../values/field-path";
import { toJson, toText } from "../../values/json";
import { sha256 } from "../drift/digests";
import { type Caller, codeFor } from "../lifecycle/run";
import { Collector } from "../processes/output";
import { stepError, type StepFailure } from "../steps/failure";
import { checkOutputs } from "../steps/outputs";
import { perform } from "../steps/perform";

/** The read of a `ScriptData` or of `api.data`. */
export async function readData(caller: Caller, { inputs, access }: Job<"data">): Promise<QueryResult> {
  const { redactor } = caller.agent.host;
  const { name, read, outputs: schemas, hashed, timeout, retry } = codeFor(caller, caller.run.manifest.data);
  // What the script prints may hold its secrets, so it is shown only once they are known and can be redacted.
  const output = new Collector(1024 * 1024);
  const result = await perform(
    { ...caller, output },
    { name, step: "read", action: read, connection: access, inputs, timeout, retry, round: 1 },
  );
  const secrets = hashed.map((field) => [field, valueAt(result.outputs, [field]) ?? null] as const);
  for (const [, value] of secrets) if (value !== null) redactor.add(toText(value));
  const { outputs, failure: invalid } = checkOutputs(result.outputs, schemas, redactor);
  const missing = secrets.find(([, value]) => value === null);
  caller.output.write(missing ? "(not shown, as it may hold a secret)" : output.text);

  const ended = (code: ErrorCode, cause: string): StepFailure => ({ code, cause, reach: "ended" });
  const failure =
    result.failure ??
    (read.kind === "http" && result.remote === null
      ? ended("data-not-found", 'found nothing. Check "path" and "find".')
      : undefined) ??
    invalid ??
    (missing && ended("outputs-invalid", `did not write the secret "${missing[0]}" to $OUTPUTS_FILE.`));
  if (failure) throw stepError(name, "read", failure);
  const hashes = Object.fromEntries(secrets.map(([field, value]) => [field, sha256(value).toString("hex")]));
  return { outputs: toJson(outputs), hashes: toJson(hashes) };
}
