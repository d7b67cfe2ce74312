// What counts as drift, and what can be done about it.
import type { Drift } from "../../protocol/look-up";
import type { ManifestEntry } from "../../protocol/manifest";
import { fieldsIn, isWithin, joinPath, splitPath, valueAt } from "../../values/field-path";
import { isEmpty, isObject, type JsonObject, pick, printable } from "../../values/json";
import { fieldNames, isReasonName } from "../../values/names";
import type { Problem } from "../diagnostics";
import { holdsSecret, type KnownSecrets } from "../outputs";
import { otherNameAdvice } from "./advice";
import { hasRuleFor, ignores, type LostField, rulesOn } from "./comparison";
import { comparedInputs, patternOf, type Subject } from "./subject";

/** Of the paths that the API had never returned, those that it still has not. */
export function stillUnreturned(before: readonly string[] | undefined, missing: readonly string[]): string[] {
  // With nothing to go by, a field that is missing within another counts as lost.
  if (!before) return missing.filter((path) => splitPath(path).length === 1);
  const overlap = (old: string, now: string): string[] =>
    isWithin(now, old) ? [now] : [old].filter(() => isWithin(old, now));
  return [...new Set(before.flatMap((old) => missing.flatMap((now) => overlap(old, now))))];
}

/** For a document. APIs leave out what is false, zero or empty, and `unreturned` they never return. */
export function lostFields(subject: Subject, unreturned: readonly string[] | undefined): LostField {
  const { secrets, compare } = subject.entry;
  const inputs = comparedInputs(subject);
  return (path, ours, theirs) => {
    if (isEmpty(ours)) return false;
    if (Object.hasOwn(secrets, path[0] ?? "") || hasRuleFor(compare, path)) return true;
    if (!unreturned) return path.length > 1 || theirs === null;
    return !unreturned.some((other) => isWithin(patternOf(inputs, path), other));
  };
}

/** A reply that has none of our fields is most likely an error, or an envelope. Neither may pass for "no drift". */
export function unrelatedReply(subject: Subject, remote: JsonObject, isLost: LostField): Problem | undefined {
  const { entry, connection, outputs } = subject;
  const { document } = entry.kind;
  const has = (field: string): boolean => Object.hasOwn(remote, field);
  const unrelated = (fields: readonly string[], rest: string): Problem => ({
    code: "reply-invalid",
    message: `read found none of the fields ${fields.join(", ")} in the reply${rest}`,
  });
  if (!document) {
    const ours = Object.keys({ ...subject.inputs, ...entry.secrets });
    if (isEmpty(remote) || [...ours, ...Object.keys({ ...entry.outputs, ...outputs.values })].some(has))
      return undefined;
    return unrelated(ours, ". Key it like the inputs, or give {} to say only that the object exists.");
  }
  const ours = comparedInputs(subject);
  const fields = Object.keys(ours).filter((field) => !ignores(entry.compare, field));
  const expected = fields.filter((field) => !isEmpty(ours[field] ?? null));
  if (expected.length === 0 || fields.some(has)) return undefined;
  const envelope = document.unwrapAdvice(connection, remote, expected);
  if (!envelope && fields.some((field) => hasRuleFor(entry.compare, [field]))) return undefined;
  // What read has found before is missing now, in a reply that is neither wrapped nor just a message.
  const isEmptied =
    outputs.notes.unreturned !== undefined && !envelope && !Object.keys(remote).every((field) => isReasonName(field));
  const isOurs = isEmptied || Object.keys(entry.outputs).some(has);
  if (isOurs && expected.some((field) => isLost([field], ours[field] ?? null, undefined))) return undefined;
  const renamed = expected.flatMap((field) => otherNameAdvice(subject, remote, [field])?.text ?? []).join(" ");
  const advice =
    envelope ??
    (renamed || 'Set "replyPath", "bodyPath" or "readAs", or give Compare.ignore() to what the API never returns.');
  return unrelated(expected, ` (its fields: ${fieldNames(remote)}), so nothing would be compared. ${advice}`);
}

/** Of a map of secrets that no rule compares, the keys can still be checked. */
export function lostSecretKeys(
  { secrets, compare }: ManifestEntry,
  remote: JsonObject,
  skipped: readonly string[],
): string[][] {
  return Object.entries(secrets).flatMap(([secret, { keys = [] }]) => {
    const theirs = valueAt(remote, [secret]);
    const isChecked = isObject(theirs) && !hasRuleFor(compare, [secret]) && !skipped.includes(secret);
    return isChecked ? keys.filter((key) => !Object.hasOwn(theirs, key)).map((key) => [secret, key]) : [];
  });
}

/** The drift that update can put right, and the drift that it cannot. */
export function splitDrift(
  { entry, connection, inputs }: Subject,
  all: readonly Drift[],
): Record<"repairable" | "lasting", Drift[]> {
  const omitted = entry.kind.document?.unsent(connection, Object.keys(inputs)) ?? [];
  const isRepairable = ({ path }: Drift): boolean =>
    entry.update !== undefined &&
    !entry.replaceOn.includes(path[0] ?? "") &&
    !omitted.some((other) => isWithin(joinPath(path), joinPath(other)));
  return { repairable: all.filter(isRepairable), lasting: all.filter((one) => !isRepairable(one)) };
}

/** The fields, as a message names them. */
export function driftNames(drift: readonly Drift[]): string {
  return printable(drift.map(({ path }) => joinPath(path)).join(", "));
}

/** The inputs and secrets that have drift, as one text by which two reads are compared. */
export function driftedFields(drift: readonly Drift[]): string {
  return [...new Set(drift.map(({ path: [field] }) => field))].sort().join();
}

/** The fields that have a value in the API and none in the code, less the outputs. */
export function extraFields({ entry, inputs }: Subject, remote: JsonObject): string[] {
  const read = Object.values(entry.readAs).map((source) => splitPath(source)[0]);
  const isOurs = (name = ""): boolean =>
    Object.hasOwn({ ...entry.outputs, ...entry.secrets }, name) || read.includes(name);
  const isExtra = (path: string[]): boolean =>
    !isOurs(path[0]) && valueAt(inputs, path) === undefined && isObject(valueAt(inputs, path.slice(0, -1)));
  return fieldsIn(remote, 4)
    .filter(([path, value]) => !isEmpty(value) && isExtra(path))
    .map(([path]) => joinPath(path));
}

/** The API's values of the ignored inputs, unless it only shows a mask or a digest of them. */
export function keptInputs({ entry }: Subject, remote: JsonObject, secrets: KnownSecrets): JsonObject {
  const isKept = (name: string): boolean =>
    entry.ignoreChanges.includes(name) && rulesOn(entry.compare, name).length === 0;
  return pick(remote, (name) => isKept(name) && !holdsSecret(remote[name] ?? null, secrets));
}
