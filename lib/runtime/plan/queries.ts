// The data sources besides the look-up.
import { type Diagnostic, prefixed, type Problem, stepError, UserError, worded } from "../../core/diagnostics";
import { checkOutputs } from "../../core/outputs";
import type { Job, QueryResult } from "../../protocol/jobs";
import { hiddenOutputs } from "../../protocol/manifest";
import { valueAt } from "../../values/field-path";
import { pick, toAsciiJson, toJson, toText } from "../../values/json";
import { sha256 } from "../../values/masks";
import { lookFirst } from "../lifecycle/before-create";
import { findImported, importable } from "../lifecycle/import";
import { type Caller, codeFor, entryOf, nameOf } from "../lifecycle/run";
import { Collector } from "../processes/output";
import { readWriteOnly } from "../secrets/read-secret";
import { slowHash } from "../secrets/sealing";
import { logOf, type StepCaller } from "../steps/driver";
import { performRead } from "../steps/perform";

/** Part of the state format: other parameters would rotate every secret. */
const FINGERPRINT_COST = { N: 16384, r: 8, p: 5 };

/** What a query's result has for Terraform to print, and for `diff`. */
export function warningFields({ agent }: StepCaller, warnings: readonly Diagnostic[]): QueryResult {
  const { redactor } = agent.host;
  const shown = warnings
    .map(({ resource, code, message }) => ({
      resource: redactor.redact(resource),
      code,
      message: redactor.redact(message),
    }))
    .sort((a, b) => (worded(a) < worded(b) ? -1 : 1));
  return { warnings: shown.map(worded).join("\n"), ...(shown.length > 0 && { diagnostics: toAsciiJson(shown) }) };
}

/**
 * Stops a plan whose `importFrom` names nothing. It tells `diff` what the import will change, and dependants what the
 * outputs are, so that none is replaced when an object moves between resources. Of an object that is to be created under a
 * name, it tells whether that is taken.
 */
export async function checkNewObject(caller: Caller, job: Job<"import-check">): Promise<QueryResult> {
  const warn = (problem: Problem | undefined): QueryResult =>
    problem ? warningFields(caller, [{ ...problem, resource: nameOf(caller, job.key) }]) : {};
  const values = await importable(caller, job);
  // The apply looks again, and by then what it has destroyed is out of the way.
  if (!values) return warn((await lookFirst(caller, job)).problem);
  const { outputs, drift, warning, extra } = await findImported(caller, job, values);
  caller.run.facts.planned.imports.push({ id: caller.resource, key: job.key, values: outputs.values });
  const hidden = hiddenOutputs(entryOf(caller));
  return {
    drift: toJson(drift),
    extra: toJson(extra),
    outputs: toAsciiJson(pick(outputs.values, (output) => !hidden.includes(output))),
    ...warn(warning),
  };
}

/** The read of a `ScriptData` or of `api.data`. */
export async function readData(caller: Caller, { inputs, access }: Job<"data">): Promise<QueryResult> {
  const { redactor } = caller.agent.host;
  const { name, read, outputs: schemas, hashed, timeout, retry } = codeFor(caller, caller.run.stack.data);
  // What the script prints may hold its secrets, so it is shown only once they are known and can be redacted.
  const output = new Collector(1024 * 1024);
  const request = { name, action: read, connection: access, inputs, timeout, retry, round: 1 };
  const result = await performRead({ ...caller, output }, { ...request, step: "read" });
  const given = result.is === "gone" ? undefined : result.outputs;
  const secrets = hashed.map((field) => [field, valueAt(given, [field]) ?? null] as const);
  for (const [, value] of secrets) if (value !== null) redactor.add(toText(value));
  const [missing] = secrets.find(([, value]) => value === null) ?? [];
  caller.output.write(missing === undefined ? output.text : "(not shown, as it may hold a secret)");

  const { outputs, failure } = checkOutputs(given, schemas, redactor);
  if (result.is === "unsure") throw stepError(name, "read", result.failure);
  if (result.is === "gone")
    throw new UserError("no-single-match", 'read found nothing. Check "path" and "find".', name);
  if (failure) throw stepError(name, "read", failure);
  if (missing !== undefined)
    throw new UserError("outputs-invalid", `read did not write the secret "${missing}" to $OUTPUTS_FILE.`, name);
  const hashes = Object.fromEntries(secrets.map(([field, value]) => [field, sha256(value).toString("hex")]));
  return { outputs: toJson(outputs), hashes: toJson(hashes) };
}

export async function fingerprint(caller: Caller, { salt, secrets }: Job<"fingerprint">): Promise<QueryResult> {
  const values = await logOf(caller, nameOf(caller))
    .waitingFor("its secrets", () => readWriteOnly(secrets, caller.agent.host))
    .catch((error: unknown) => {
      throw prefixed('"rotateOnChange" needs the value at every plan.', error, nameOf(caller));
    });
  const fingerprints: Record<string, string> = {};
  for (const [name, value] of Object.entries(values))
    fingerprints[name] = (await slowHash(toText(value), `${salt} ${name}`, 16, FINGERPRINT_COST)).toString("hex");
  return { fingerprints: toJson(fingerprints) };
}
