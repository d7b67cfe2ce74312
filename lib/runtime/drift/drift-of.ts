import { fieldNames, prefixed, UserError } from "../../core/errors";
import { envelopeAdvice } from "../../drivers/rest/matching";
import type { Drift } from "../../protocol/look-up";
import { comparedSecrets, type ManifestEntry } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import { requestOf } from "../../state/endpoint";
import { credentialsIn } from "../../values/credentials";
import { fieldsIn, joinPath, splitPath, valueAt, withValueAt } from "../../values/field-path";
import { isEmpty, isObject, type JsonObject, pick, toJson } from "../../values/json";
import { printable } from "../../values/printable";
import { REASONS } from "../http/refusals";
import { readWriteOnly } from "../secrets/read-secret";
import { perform } from "../steps/perform";
import type { StepCaller } from "../steps/request";
import { otherNameAdvice } from "./advice";
import { Comparison, type LostField, type ScriptEquality } from "./differences";
import { hasText, learnEchoes } from "./echoes";
import { isShowable } from "./observe";
import { comparedInputs, patternOf, type Subject } from "./subject";

/** A longer value is named in the plan, and not shown. */
const LONGEST_SHOWN = 4096;

function isWithin(pattern: string, other: string): boolean {
  return pattern === other || pattern.startsWith(`${other}.`);
}

/** Of the paths that the API had never returned, those that it still has not. */
export function stillUnreturned(before: readonly string[] | undefined, missing: readonly string[]): string[] {
  // With nothing to go by, a field that is missing within another counts as lost.
  if (!before) return missing.filter((path) => splitPath(path).length === 1);
  const kept = before.flatMap((old) =>
    missing.flatMap((now) => (isWithin(now, old) ? [now] : isWithin(old, now) ? [old] : [])),
  );
  return [...new Set(kept)];
}

/** A reply that has none of our fields is most likely an error, or an envelope. Neither may pass for "no drift". */
function refuseUnrelated(
  subject: Subject,
  remote: JsonObject,
  comparison: Comparison,
  isLost: (field: string) => boolean,
): void {
  const { entry, name, connection, outputs } = subject;
  const has = (field: string): boolean => Object.hasOwn(remote, field);
  if (!connection.endpoint) {
    const ours = Object.keys({ ...subject.inputs, ...entry.secrets });
    if (
      Object.keys(remote).length === 0 ||
      [...ours, ...Object.keys({ ...entry.outputs, ...outputs.values })].some(has)
    )
      return;
    throw new UserError(
      "reply-invalid",
      `${name}: read found none of the fields ${ours.join(", ")} in the reply. Key it like the inputs, or give {} to say only that the object exists.`,
    );
  }
  const ours = comparedInputs(subject);
  const fields = Object.keys(ours).filter((field) => !comparison.ignores(field));
  const expected = fields.filter((field) => !isEmpty(ours[field] ?? null));
  const isCompared = (field: string): boolean => has(field) || comparison.names(field);
  const isOurs = Object.keys(entry.outputs).some(has);
  const envelope = envelopeAdvice(remote, expected, connection.endpoint.replyPath);
  // What read has found before is missing now, in a reply that is neither wrapped nor just a message.
  const isEmptied =
    outputs.notes.unreturned !== undefined &&
    !envelope &&
    !Object.keys(remote).every((field) => REASONS.includes(field));
  if (expected.length === 0 || fields.some(isCompared) || ((isOurs || isEmptied) && expected.some(isLost))) return;
  const renamed = expected.flatMap((field) => otherNameAdvice(subject, remote, [field]) ?? []).join(" ");
  throw new UserError(
    "reply-invalid",
    `${name}: read found none of the fields ${expected.join(", ")} in the reply (its fields: ${fieldNames(remote)}), so nothing ` +
      `would be compared. ${envelope || renamed || 'Set "replyPath", "bodyPath" or "readAs", or give Compare.ignore() to what the API never returns.'}`,
  );
}

function comparisonFor(caller: StepCaller, subject: Subject, isLost?: LostField): Comparison {
  const { entry, name, connection } = subject;
  const byScript: ScriptEquality = async (action, ours, theirs) => {
    const request = {
      name,
      action,
      connection: { ...connection, brokers: [] },
      inputs: { ours, theirs },
      timeout: entry.timeout,
    };
    const { exitCode, failure } = await perform(caller, { ...request, step: "read" });
    if (exitCode === 0 || exitCode === 1) return exitCode === 0;
    throw new UserError(
      failure?.code ?? "script-failed",
      `${name}: a compare script ${failure?.cause} It must exit with 0 for equal, or 1 for different.`,
    );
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
  const inputs = comparedInputs(subject);
  // APIs leave out what is false, zero or empty, and some fields they never return.
  const isLost: LostField = (path, ours, theirs) => {
    if (isEmpty(ours)) return false;
    if (Object.hasOwn(entry.secrets, path[0] ?? "") || comparison.names(path[0] ?? "", path)) return true;
    return unreturned
      ? !unreturned.some((other) => isWithin(patternOf(inputs, path), other))
      : path.length > 1 || theirs === null;
  };
  const comparison: Comparison = comparisonFor(caller, subject, connection.endpoint && isLost);
  refuseUnrelated(subject, remote, comparison, (field) => isLost([field], inputs[field] ?? null, undefined));

  const compared = comparedSecrets(entry).filter((secret) => !skipped.includes(secret));
  const values = await readWriteOnly(
    pick(connection.secrets ?? {}, (secret) => compared.includes(secret)),
    host,
  ).catch((error: unknown) => {
    throw prefixed(`${name}: read needs the secrets in "compare".`, error);
  });
  const paths = await comparison.of({ ...inputs, ...values }, remote);
  // Of a map of secrets that no rule compares, the keys can still be checked.
  const lostKeys = Object.entries(entry.secrets).flatMap(([secret, { keys = [] }]) => {
    const theirs = valueAt(remote, [secret]);
    const isChecked = isObject(theirs) && !comparison.names(secret) && !skipped.includes(secret);
    return isChecked ? keys.filter((key) => !Object.hasOwn(theirs, key)).map((key) => [secret, key]) : [];
  });
  const all = [...paths, ...lostKeys];
  const isChecked = !all.some((path) => hasText(valueAt(remote, path))) || (await learnEchoes(caller, subject, remote));
  return all.map((path) => {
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

/** The drift that update can put right, and the drift that it cannot. */
export function splitDrift(
  entry: ManifestEntry,
  { endpoint }: Connection,
  all: readonly Drift[],
): Record<"repairable" | "lasting", Drift[]> {
  const omitted = (endpoint && requestOf(endpoint, "update").omit) ?? [];
  const isRepairable = ({ path }: Drift): boolean =>
    entry.update !== undefined &&
    !entry.replaceOn.includes(path[0] ?? "") &&
    !omitted.some((other) => isWithin(joinPath(path), joinPath(splitPath(other))));
  return { repairable: all.filter(isRepairable), lasting: all.filter((one) => !isRepairable(one)) };
}

/** The fields, as a message names them. */
export function driftNames(drift: readonly Drift[]): string {
  return printable(drift.map(({ path }) => joinPath(path)).join(", "));
}

/** Whether the API differs from some values, by the subject's rules. */
export async function differsIn(
  caller: StepCaller,
  subject: Subject,
  values: JsonObject,
  remote: JsonObject,
): Promise<boolean> {
  return (await comparisonFor(caller, subject).of(values, remote)).length > 0;
}

/** The fields that have a value in the API and none in the code, less the outputs. */
export function extraFields({ entry, inputs }: Subject, remote: JsonObject): string[] {
  const read = Object.values(entry.readAs).map((source) => splitPath(source)[0]);
  const isOurs = (name = ""): boolean =>
    Object.hasOwn({ ...entry.outputs, ...entry.secrets }, name) || read.includes(name);
  return fieldsIn(remote, 4)
    .filter(
      ([path, value]) =>
        !isEmpty(value) &&
        !isOurs(path[0]) &&
        valueAt(inputs, path) === undefined &&
        isObject(valueAt(inputs, path.slice(0, -1))),
    )
    .map(([path]) => joinPath(path));
}

/** The inputs and secrets that have drift, as one text by which two reads are compared. */
export function driftedFields(drift: readonly Drift[]): string {
  return [...new Set(drift.map(({ path: [field] }) => field))].sort().join();
}
