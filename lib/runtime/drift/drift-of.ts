// Comparing a reply with our values, which may take their secrets and the user's own scripts.
import { prefixed, stop, UserError } from "../../core/diagnostics";
import { Comparison, type LostField, rulesOn, type ScriptEquality } from "../../core/drift/comparison";
import { lostFields, lostSecretKeys, unrelatedReply } from "../../core/drift/drift";
import { comparedInputs, hasText, missingPaths, type Subject } from "../../core/drift/subject";
import { isShowable } from "../../core/outputs";
import type { Drift } from "../../protocol/look-up";
import { comparedSecrets, fixedKeys, isKnown, showsValue } from "../../protocol/manifest";
import { INPUT_KEY } from "../../state/tracked-values";
import { credentialsIn } from "../../values/credentials";
import { valueAt, withValueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, mapValues, pick, sameJson, toJson } from "../../values/json";
import { readWriteOnly } from "../secrets/read-secret";
import type { StepCaller } from "../steps/driver";
import { performRead } from "../steps/perform";
import { learnEchoes } from "./reading";

/** A longer value is named in the plan, and not shown. */
const LONGEST_SHOWN = 4096;

function comparisonFor(caller: StepCaller, { entry, name, connection }: Subject, isLost?: LostField): Comparison {
  const byScript: ScriptEquality = async (action, ours, theirs) => {
    const request = {
      name,
      action,
      connection: { ...connection, brokers: [] },
      inputs: { ours, theirs },
      timeout: entry.timeout,
    };
    const result = await performRead(caller, { ...request, step: "read" });
    if (result.is !== "unsure") return true;
    const { code, cause, exitCode } = result.failure;
    if (exitCode === 1) return false;
    throw new UserError(code, `a compare script ${cause} It must exit with 0 for equal, or 1 for different.`, name);
  };
  return new Comparison(entry.compare, byScript, isLost);
}

/**
 * Where the API differs from the subject's values. `unreturned` are the paths that it has never returned, and `skipped` the
 * secrets that the code has changed.
 */
export async function driftOf(
  caller: StepCaller,
  subject: Subject,
  remote: JsonObject,
  unreturned: readonly string[] | undefined,
  skipped: readonly string[] = [],
): Promise<Drift[]> {
  const { entry, name, connection } = subject;
  const { host } = caller.agent;
  const isLost = lostFields(subject, unreturned);
  const unrelated = unrelatedReply(subject, remote, isLost);
  if (unrelated) throw stop(name, unrelated);
  const compared = comparedSecrets(entry).filter((secret) => !skipped.includes(secret));
  const secrets = await readWriteOnly(
    pick(connection.secrets ?? {}, (secret) => compared.includes(secret)),
    host,
  ).catch((error: unknown) => {
    throw prefixed('read needs the secrets in "compare".', error, name);
  });
  const comparison = comparisonFor(caller, subject, entry.kind.document && isLost);
  const paths = [
    ...(await comparison.of({ ...comparedInputs(subject), ...secrets }, remote)),
    ...lostSecretKeys(entry, remote, skipped),
  ];
  return asDrift(caller, subject, remote, paths);
}

/** The paths, each with the API's value there if that may be shown. */
export async function asDrift(
  caller: StepCaller,
  subject: Subject,
  remote: JsonObject,
  paths: readonly (readonly string[])[],
): Promise<Drift[]> {
  const { entry } = subject;
  const { host } = caller.agent;
  const isChecked =
    !paths.some((path) => hasText(valueAt(remote, path))) || (await learnEchoes(caller, subject, remote));
  return paths.map((path) => {
    const theirs = valueAt(remote, path) ?? null;
    const isShown =
      !Object.hasOwn(entry.secrets, path[0] ?? "") &&
      toJson(theirs).length <= LONGEST_SHOWN &&
      credentialsIn(withValueAt(undefined, path, theirs)).length === 0 &&
      (isChecked || !hasText(theirs)) &&
      isShowable(theirs, host.redactor);
    return { path: [...path], theirs: isShown ? theirs : undefined };
  });
}

/** The API's value, with just the fields that ours has. */
function inShapeOf(ours: Json | undefined, theirs: Json | undefined): Json {
  if (isObject(ours) && isObject(theirs))
    return mapValues(ours, (item, key) => inShapeOf(item, valueAt(theirs, [key])));
  if (Array.isArray(ours) && Array.isArray(theirs))
    return theirs.map((item, at) => inShapeOf(ours[at] ?? ours[0], item));
  return theirs ?? null;
}

/**
 * By fixed input, the values other than the last applied one that the API is known to have. A masked, ignored or missing
 * value is not the API's.
 */
export async function acceptedValues(caller: StepCaller, subject: Subject, remote: JsonObject): Promise<JsonObject> {
  const { entry, inputs } = subject;
  const fixed = fixedKeys(entry);
  const isFixedAndShown = (name: string): boolean =>
    fixed.includes(INPUT_KEY + name) && rulesOn(entry.compare, name).every(showsValue);
  const accepted: JsonObject = {};
  for (const name of Object.keys(entry.inputs).filter(isFixedAndShown)) {
    const [applied, wanted = null] = [inputs[name], entry.inputs[name]];
    const isWhole = (value: Json): boolean => missingPaths({ [name]: value }, remote).length === 0;
    const dropsNothing = applied === undefined || missingPaths({ [name]: applied }, { [name]: wanted }).length === 0;
    // The code's own value can be compared by the rules, where synth knows it.
    const mayBeTheirs = isKnown(wanted) && !sameJson(applied, wanted) && dropsNothing && isWhole(wanted);
    const isTheirs = mayBeTheirs && (await comparisonFor(caller, subject).of({ [name]: wanted }, remote)).length === 0;
    const theirs = isTheirs ? wanted : inShapeOf(applied, valueAt(remote, [name]));
    if (isWhole(theirs) && !sameJson(applied, theirs)) accepted[name] = theirs;
  }
  return accepted;
}
