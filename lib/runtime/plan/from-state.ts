// What the look-up says of an object before it has asked the API.
import { withoutMovedSecrets } from "../../core/moved-secrets";
import { relocated } from "../../core/relocation";
import { type Found, veiled } from "../../protocol/look-up";
import { type ManifestEntry, objectName } from "../../protocol/manifest";
import type { Endpoint } from "../../state/endpoint";
import { lastApplied, lastKnown, wasUpdatedUnrecorded } from "../../state/last-applied";
import type { PendingFolder } from "../../state/pending-folder";
import type { ObjectRecord } from "../../state/record";
import { type SavedOutputs, splitOutputs, withSensitive } from "../../state/saved-outputs";
import { sensitiveOutputsOf, type StoredObject } from "../../state/state";
import { fromTracked, type Values } from "../../state/tracked-values";
import { valueAt } from "../../values/field-path";
import { pick, sameJson, toAsciiJson, toText } from "../../values/json";
import { asReadNow } from "../drift/observe";
import type { Subject } from "../drift/subject";
import type { Run } from "../lifecycle/run";
import { basisOf } from "./replacing";

/** What the look-up knows of one recorded object before it asks the API. */
export interface Recorded {
  readonly object: StoredObject;
  readonly record: ObjectRecord;
  readonly saved: SavedOutputs;
  /** It has no record yet, and its pending file stands in for one. */
  readonly isLate?: boolean;
  readonly createId: string;
  readonly entry: ManifestEntry;
  /** What the look-up said of it in the last apply. */
  readonly before?: Found;
}

/** One object on its way through the look-up. */
export interface Finding {
  readonly found: Partial<Found>;
  /** Each starts with a name, and ends with a code. */
  readonly warnings: string[];
}

export interface Known extends Finding {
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
export function nextRepair(object: StoredObject, reason: string): string {
  return `${(Number.parseInt(storedRepair(object)) || 0) + 1}: ${reason}`;
}

/** What the object was last given, if that is known, and the outputs of an update that its record does not show. */
function historyOf(
  files: PendingFolder,
  { object, record, createId, isLate, entry, before }: Recorded,
): { applied?: Values; result?: SavedOutputs } {
  const { updated_by: recorded } = record;
  const unrecorded =
    isLate || entry.update ? files.updates(createId).filter(({ step }) => isLate || step !== recorded) : [];
  // Its outputs count only with proof, which is its block in this state.
  const result = unrecorded.find(({ step }) => step === object.block("updateStep")?.id)?.outputs;
  // An update that failed may have taken effect, and without read nothing can tell.
  const isUnknown = unrecorded.length > 0 || (!entry.read && object.block("updateStep")?.tainted);
  // An upgrade that failed elsewhere has dropped the block with the proof, which its look-up had seen.
  const seen = record.isUnproven && !object.block("updateStep") ? (before?.applied ?? undefined) : undefined;
  if (!isLate) return { result, applied: isUnknown ? undefined : (lastApplied(object) ?? seen) };
  const versions = record.secrets ?? fromTracked(object.created ?? {}).versions;
  return { result, applied: wasUpdatedUnrecorded(files, createId) ? undefined : { inputs: record.inputs, versions } };
}

function changedSecrets({ secrets }: ManifestEntry, { versions }: Values): string[] {
  return Object.entries(secrets)
    .filter(
      ([name, { version, keys }]) =>
        !sameJson(valueAt(versions, [name, "keys"]), keys) ||
        versions[name] === undefined ||
        (version !== undefined && !sameJson(valueAt(versions, [name, "version"]), version)),
    )
    .map(([name]) => name);
}

/** The block for sensitive outputs is replaced only to take in one that it lacks, or to drop one that is now sealed. */
function sensitivePart({ object, entry, isLate, saved }: Recorded, { values }: SavedOutputs): Partial<Found> {
  const stored = sensitiveOutputsOf(object);
  const marking = toText(valueAt(object.block("sensitive")?.triggers, ["marking"]) ?? "");
  const wanted = pick(values, (name) => entry.sensitive.includes(name));
  const isThere = (name: string): boolean =>
    sameJson(stored[name], wanted[name]) || (isLate === true && saved.notes.sensitive?.includes(name) === true);
  const kept = pick(stored, (name) => !entry.sealed.includes(name));
  if (Object.keys(wanted).every(isThere) && sameJson(kept, stored)) return { marking };
  return { marking: String(Number(marking) + 1), sensitive: veiled(toAsciiJson({ ...kept, ...wanted })) };
}

/** An endpoint as the look-up's result keeps it. A header or a query may hold a credential that the code has since moved. */
export function addressOf(endpoint: Endpoint | undefined): Endpoint | undefined {
  return endpoint && { ...endpoint, headers: undefined, query: undefined, formerBaseUrl: undefined };
}

export function needUpdate({ found, recorded }: Pick<Known, "found" | "recorded">, reason: string): void {
  Object.assign(found, { due: true, repair: nextRepair(recorded.object, reason) });
}

export function fromState({ manifest, journal }: Run, recorded: Recorded): Known {
  const { object, record, saved, createId, entry, before, isLate } = recorded;
  const step = object.block("updateStep");
  const { applied, result } = historyOf(journal.files, recorded);
  const sensitive = isLate ? saved.values : sensitiveOutputsOf(object);
  const textOf = (outputs: SavedOutputs): string =>
    splitOutputs(withSensitive(outputs, sensitive), entry.sensitive).outputs;
  const whole = withSensitive(result ?? saved, sensitive);
  const { access, outputs: moved } = relocated(manifest, { ...record, outputs: whole });
  const last = before?.outputs === textOf(saved) && !result ? before : undefined;
  const found: Partial<Found> = {
    recorded: createId,
    form: object.block("create")?.isSensitive ? 0 : 1,
    step: isLate ? undefined : record.updated_by,
    outputs: textOf(saved),
    fresh: result ? textOf(result) : last?.fresh,
    applied: applied && { ...applied, inputs: withoutMovedSecrets(entry, applied.inputs, entry.update && null) },
    // A step that did not lead to a record, or whose failure did not taint it, must run again.
    repair: step && (isLate || object.marked) ? nextRepair(object, "its record did not follow") : storedRepair(object),
    learnt: last?.learnt,
    seenAt: addressOf(
      before?.seenAt ??
        (entry.replaceOnMove === false || access !== record.access ? record.access.endpoint : undefined),
    ),
    ...sensitivePart(recorded, whole),
    ...basisOf(manifest, entry, object, [record.access.endpoint, access.endpoint], applied ?? lastKnown(object)),
  };
  if (!applied && entry.update) needUpdate({ found, recorded }, "the last update did not finish");
  const changed = applied ? changedSecrets(entry, applied) : Object.keys(entry.secrets);
  // Synth does not know a version that Terraform works out, and so cannot tell whether it has changed.
  const mayDiffer = Object.entries(entry.secrets).some(
    ([name, { version }]) => version === undefined && valueAt(applied?.versions, [name, "version"]) !== undefined,
  );
  const subject: Subject = {
    entry,
    name: objectName(manifest, object.id, object.key),
    connection: asReadNow(entry, access),
    inputs: applied?.inputs ?? record.inputs,
    outputs: { ...whole, notes: { ...moved.notes, ...found.learnt } },
    secretsAre: changed.length > 0 || mayDiffer ? "rotated" : undefined,
  };
  const isInDoubt = !result && record.updated_by !== undefined && (!applied || step?.tainted === true);
  return { found, warnings: [], recorded, subject, isInDoubt, changedSecrets: changed };
}
