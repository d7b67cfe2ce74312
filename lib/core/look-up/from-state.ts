// What the look-up says of an object before it has asked the API.
import { type LookedUp, LOST_ENDING, OUTPUTS_LOST, veiled } from "../../protocol/look-up";
import { objectName } from "../../protocol/manifest";
import { replaceFlag } from "../../state/addresses";
import type { Connection } from "../../state/connection";
import type { PendingUpdate } from "../../state/pending";
import type { ObjectRecord } from "../../state/record";
import { type SavedOutputs, splitOutputs, withSensitive } from "../../state/saved-outputs";
import { sensitiveOutputsOf, type StoredObject } from "../../state/state";
import { fromTracked, type Values } from "../../state/tracked-values";
import { valueAt } from "../../values/field-path";
import { canonicalJson, type Json, pick, sameJson, toAsciiJson, toText } from "../../values/json";
import { namingPaths } from "../contract/forms";
import { type Problem, worded } from "../diagnostics";
import type { Subject } from "../drift/subject";
import { asReadNow, type Resource, type Stack } from "../driver";
import { IMPORT, STATE } from "../messages";
import { holdsMovedSecret, holdsPlainCredential, withoutMovedSecrets } from "../moved-secrets";
import { shownOutputs, withoutSealed } from "../outputs";
import { relocated } from "../ownership/holders";
import { namesAnother } from "../ownership/imports";
import { baselineOf } from "../plan";
import { lastApplied, lastKnown, type Status, wasUpdatedUnrecorded } from "../status";

/** An object that has outputs, in its record or in a pending file that stands in for one. */
export interface Recorded {
  readonly entry: Resource;
  readonly status: Status;
  readonly object: StoredObject;
  readonly record: ObjectRecord;
  readonly saved: SavedOutputs;
  /** The updates that this folder has sent it. */
  readonly updates: readonly PendingUpdate[];
  /** What the look-up said of it in the last apply. */
  readonly before?: LookedUp;
}

/** What the look-up says of one object. */
export interface LookUpAnswer {
  readonly result: Partial<LookedUp>;
  readonly warnings: readonly Problem[];
}

/** An object that is ready to be read. */
export interface Examined extends LookUpAnswer {
  readonly recorded: Recorded;
  readonly subject: Subject;
  /** Whether an update may have happened that the record does not show. */
  readonly isInDoubt: boolean;
  /** The secrets whose version or keys the code has changed. That is never called drift. */
  readonly changedSecrets: string[];
}

function storedRepair({ block }: StoredObject): string {
  const repair = valueAt(block("updateStep")?.triggers, ["repair"]);
  return typeof repair === "string" ? repair : "";
}

/** What has an object's update step replaced. */
function nextRepair(object: StoredObject, reason: string): string {
  return `${(Number.parseInt(storedRepair(object)) || 0) + 1}: ${reason}`;
}

/** Has the update step run although the code may not have changed. */
export function updateDue(object: StoredObject, reason: string): Partial<LookedUp> {
  return { due: true, repair: nextRepair(object, reason) };
}

/** The updates that its record does not show. */
function unrecordedUpdates({ entry, status, record, updates }: Recorded): readonly PendingUpdate[] {
  if (status.is === "pending") return updates;
  return entry.update ? updates.filter(({ step }) => step !== record.updated_by) : [];
}

/** What the object was last given, if that is known. */
function appliedTo(recorded: Recorded): Values | undefined {
  const { entry, status, object, record, updates, before } = recorded;
  const step = object.block("updateStep");
  if (status.is === "pending") {
    const versions = record.secrets ?? fromTracked(object.created ?? {}).versions;
    return wasUpdatedUnrecorded(updates) ? undefined : { inputs: record.inputs, versions };
  }
  // An update that failed may have taken effect, and without read nothing can tell.
  if (unrecordedUpdates(recorded).length > 0 || (!entry.read && step?.tainted)) return undefined;
  // An upgrade that failed elsewhere has dropped the block with the proof, which its look-up had seen.
  return record.isUnproven && !step ? (before?.applied ?? undefined) : lastApplied(object);
}

function secretsOf({ secrets }: Resource, applied: Values | undefined): { changed: string[]; mayDiffer: boolean } {
  if (!applied) return { changed: Object.keys(secrets), mayDiffer: false };
  const stored = (name: string, field: string): Json | undefined => valueAt(applied.versions, [name, field]);
  const changed = Object.entries(secrets).filter(
    ([name, { version, keys }]) =>
      !sameJson(stored(name, "keys"), keys) ||
      applied.versions[name] === undefined ||
      (version !== undefined && !sameJson(stored(name, "version"), version)),
  );
  // Synth does not know a version that Terraform works out, and so cannot tell whether it has changed.
  const mayDiffer = Object.entries(secrets).some(
    ([name, { version }]) => version === undefined && stored(name, "version") !== undefined,
  );
  return { changed: changed.map(([name]) => name), mayDiffer };
}

/** The block for sensitive outputs is replaced only to take in one that it lacks, or to drop one that is now sealed. */
export function sensitivePart({ object, entry, status, saved }: Recorded, { values }: SavedOutputs): Partial<LookedUp> {
  const stored = sensitiveOutputsOf(object);
  const marking = toText(valueAt(object.block("sensitive")?.triggers, ["marking"]) ?? "");
  const wanted = pick(values, (name) => entry.sensitive.includes(name));
  const isThere = (name: string): boolean =>
    sameJson(stored[name], wanted[name]) || (status.is === "pending" && saved.notes.sensitive?.includes(name) === true);
  const kept = withoutSealed(entry, stored);
  if (Object.keys(wanted).every(isThere) && sameJson(kept, stored)) return { marking };
  return { marking: String(Number(marking) + 1), sensitive: veiled(toAsciiJson({ ...kept, ...wanted })) };
}

/** When the update block runs. */
function updatePart(
  { entry, status, object, record }: Recorded,
  applied: Values | undefined,
  known: Values,
): Partial<LookedUp> {
  const values = { ...known, inputs: withoutMovedSecrets(entry, known.inputs, entry.update && null) };
  const isLate = status.is === "pending";
  // A step that did not lead to a record, or whose failure did not taint it, must run again.
  const isToRepeat = object.block("updateStep") && (isLate || object.marked);
  return {
    step: isLate ? undefined : record.updated_by,
    ...(applied ? { applied: values } : { earlier: values }),
    repair: isToRepeat ? nextRepair(object, "its record did not follow") : storedRepair(object),
    ...(!applied && entry.update && updateDue(object, "the last update did not finish")),
  };
}

/** Its outputs, with those of an update that its record does not show. They count only with proof, which is its block in this state. */
function outputsOf(recorded: Recorded): { whole: SavedOutputs; isUpdated: boolean; part: Partial<LookedUp> } {
  const { entry, status, object, saved, before } = recorded;
  const updated = unrecordedUpdates(recorded).find(({ step }) => step === object.block("updateStep")?.id)?.outputs;
  const sensitive = status.is === "pending" ? saved.values : sensitiveOutputsOf(object);
  const textOf = (outputs: SavedOutputs): string =>
    splitOutputs(withSensitive(outputs, sensitive), entry.sensitive).outputs;
  const whole = withSensitive(updated ?? saved, sensitive);
  const last = before?.outputs === textOf(saved) && !updated ? before : undefined;
  const part = { outputs: textOf(saved), fresh: updated ? textOf(updated) : last?.fresh, learnt: last?.learnt };
  return { whole, isUpdated: updated !== undefined, part: { ...part, ...sensitivePart(recorded, whole) } };
}

/** Where it was last known to be, if its record may move from there. */
function seenAt({ entry, record, before }: Recorded, access: Connection): LookedUp["seenAt"] {
  const { address } = entry.kind;
  if (before?.seenAt) return address?.noted(address.at(before.seenAt, access));
  return entry.replaceOnMove === false || access !== record.access ? address?.noted(record.access) : undefined;
}

/** The values that it is last known to have had, as this release would have recorded them. */
function knownValues({ entry, object, record }: Recorded, applied: Values | undefined): Values {
  const known = applied ?? lastKnown(object);
  return record.isUpgraded
    ? { ...known, inputs: { ...entry.kind.upgradedInputs?.(entry, record), ...known.inputs } }
    : known;
}

/** For a changing id. Terraform can follow a path of two steps. `isSure` says whether a field is known to have that value. */
export function namingOf({ entry, inputs, outputs }: Subject, isSure: (field: string) => boolean): LookedUp["naming"] {
  if (!entry.changing.includes("id") || !entry.kind.hasObject) return undefined;
  return namingPaths(inputs, outputs.values.id)
    .map((path) => path.slice(0, 2))
    .map((path) => [path, isSure(path[0] ?? "") ? canonicalJson(valueAt(inputs, path)) : ""]);
}

export function fromState(stack: Stack, recorded: Recorded): Examined {
  const { entry, status, object, record } = recorded;
  const applied = appliedTo(recorded);
  const known = knownValues(recorded, applied);
  const { whole, isUpdated, part } = outputsOf(recorded);
  const { access, outputs: moved } = relocated(stack, { ...record, outputs: whole });
  const { changed, mayDiffer } = secretsOf(entry, applied);
  const result = {
    recorded: status.createId,
    form: object.block("create")?.isSensitive ? 0 : 1,
    seenAt: seenAt(recorded, access),
    ...part,
    ...updatePart(recorded, applied, known),
    ...baselineOf(stack, entry, object, [record.access, access], known),
  };
  const subject: Subject = {
    entry,
    name: objectName(stack, object.id, object.key),
    connection: asReadNow(entry, access),
    inputs: applied?.inputs ?? record.inputs,
    outputs: { ...whole, notes: { ...moved.notes, ...part.learnt } },
    secretsAre: changed.length > 0 || mayDiffer ? "rotated" : undefined,
  };
  const isInDoubt =
    !isUpdated && record.updated_by !== undefined && (!applied || object.block("updateStep")?.tainted === true);
  const warnings = object.block("record")?.createsBeforeDestroy ? [STATE.createsBeforeDestroy(object)] : [];
  const naming = namingOf(subject, () => applied !== undefined);
  return { result: { ...result, naming }, warnings, recorded, subject, isInDoubt, changedSecrets: changed };
}

/** What the code has changed that no step carries out. */
export function withCodeChanges(examined: Examined): Examined {
  const { result, subject, recorded } = examined;
  const { entry, status, object, record } = recorded;
  const mayRewrite = status.is !== "pending" && entry.mayRewrite && !status.file;
  const isUnsendable = !entry.update && !entry.kind.document && holdsMovedSecret(entry, record.inputs);
  const warnings = [
    ...(result.accepted?.length || isUnsendable ? [STATE.secretTakenOver] : []),
    ...(namesAnother(entry, subject.outputs)
      ? [IMPORT.ignored({ ...object, name: subject.name }, shownOutputs(subject.outputs, entry))]
      : []),
  ];
  const rewrite = mayRewrite && (!object.block("create") || holdsPlainCredential(entry, object));
  return { ...examined, result: { ...result, rewrite }, warnings: [...examined.warnings, ...warnings] };
}

/** The record that the look-up goes by, or the pending file that stands in for one. */
export function recordToRead(entry: Resource, status: Status): Pick<Recorded, "record" | "saved"> | undefined {
  if (status.is === "pending") {
    const { file } = status;
    return file.outputs && file.status !== "imported" ? { record: file, saved: file.outputs } : undefined;
  }
  if (status.is !== "recorded" && status.is !== "superseded") return undefined;
  // Read knows better than this folder, since the replacement of a deleted object may have its name.
  if (status.isUnsavedDeletion && !entry.read) return undefined;
  return { record: status.record, saved: status.object.record?.outputs ?? status.record.outputs };
}

/** For an object that has no such record. Undefined if Terraform makes it anew by itself. */
export function withoutReading(
  stack: Stack,
  entry: Resource,
  object: StoredObject,
  status: Status,
): Partial<LookedUp> | undefined {
  switch (status.is) {
    case "pending":
    case "lost":
      return withoutRecord(stack, entry, object, status.createId);
    case "damaged":
      return { error: worded({ resource: objectName(stack, object.id, object.key), ...STATE.damaged }) };
    case "tainted":
    case "failed":
      return undefined;
    default:
      return { replace: true };
  }
}

/** For a create block that is whole, and has no outputs. */
function withoutRecord(stack: Stack, entry: Resource, object: StoredObject, createId: string): Partial<LookedUp> {
  return {
    unrecorded: createId,
    lost: OUTPUTS_LOST + replaceFlag(object) + LOST_ENDING,
    // Its update may have run without its record following.
    repair: object.block("updateStep") ? nextRepair(object, "it has no record yet") : undefined,
    ...baselineOf(stack, entry, object, [], fromTracked(object.created ?? {})),
  };
}
