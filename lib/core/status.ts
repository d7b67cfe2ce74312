// What there is to know of an object before its API is asked. Everything else asks here, and looks at no block or file for it.
import type { Manifest } from "../protocol/manifest";
import { blockName, IMPORT_REASON } from "../state/addresses";
import { type FolderNotes, isRecordable, type PendingObject, type PendingUpdate } from "../state/pending";
import type { ObjectRecord } from "../state/record";
import type { SavedOutputs } from "../state/saved-outputs";
import { recordedOutputsOf, type StoredObject, type StoredState } from "../state/state";
import { fromTracked, type Values } from "../state/tracked-values";

export type Status = {
  /** The id of its create block, which stands for it. */
  readonly createId: string;
  readonly object?: StoredObject;
  readonly file?: PendingObject;
  /** This folder knows that the create block stands for no object. */
  readonly isVoid: boolean;
  /** This folder has deleted it, and has never seen state without it. A state that was restored has its record again. */
  readonly isUnsavedDeletion: boolean;
} & (
  | {
      /** A tainted one has a create block that Terraform will replace. A superseded one has lost its own already. */
      readonly is: "recorded" | "tainted" | "superseded";
      readonly object: StoredObject;
      /** With its sensitive outputs. */
      readonly record: ObjectRecord & { readonly outputs: SavedOutputs };
    }
  /** It was created, imported or released here, and a record can follow. */
  | { readonly is: "pending"; readonly file: PendingObject }
  | {
      readonly is:
        /** Its record is from a later version, or is not as we wrote it. */
        | "damaged"
        /** Its create failed, and Terraform knows. */
        | "failed"
        /** The same for one key of a `forEach`, of which only the look-up knows. */
        | "refused"
        /** Its create block is left over. */
        | "deleted"
        /** Its create block is whole, and its outputs are nowhere to be had. */
        | "lost"
        | "absent";
    }
);

const WITH_RECORD = {
  recorded: "recorded",
  unrecorded: "recorded",
  failed: "tainted",
  superseded: "superseded",
} as const;

/** The part of a status that needs no state. */
export function folderSays(
  createId: string,
  folder: FolderNotes,
): Pick<Status, "file" | "isVoid" | "isUnsavedDeletion"> {
  const file = folder.read(createId);
  const isDeleted = file?.status === "deleted";
  return {
    file,
    isVoid: isDeleted || folder.hasFailed(createId),
    isUnsavedDeletion: isDeleted && !file.isSaved && !file.isUpgraded,
  };
}

export function statusOf(createId: string, state: StoredState | undefined, folder: FolderNotes): Status {
  const object = state?.objectOf(createId);
  const known = { createId, object, ...folderSays(createId, folder) };
  const { file } = known;
  const outputs = object && recordedOutputsOf(object);
  if (object?.record && outputs)
    return { ...known, object, is: WITH_RECORD[object.state], record: { ...object.record, outputs } };
  const is = (object && faultOf(object)) ?? (known.isVoid ? "deleted" : undefined);
  if (is) return { ...known, is };
  if (file && isRecordable(file.status)) return { ...known, is: "pending", file };
  return { ...known, is: object ? "lost" : "absent" };
}

function faultOf({ state, record, marked }: StoredObject): "damaged" | "refused" | "failed" | undefined {
  if (state === "recorded" && !record) return "damaged";
  if (state !== "failed") return undefined;
  return marked === "create" ? "refused" : "failed";
}

/** Of every create block that state has, or that a record there names. */
export function statusesIn(state: StoredState, folder: FolderNotes): Status[] {
  return [...state.byCreateId.keys()].map((createId) => statusOf(createId, state, folder));
}

/** Whether its create block is whole, and it has no record. */
export function awaitsRecord({ object }: Status): boolean {
  return object?.state === "unrecorded";
}

/** Whether it was made with `importFrom`, and has no record yet. */
export function isUnfinishedImport(status: Status): boolean {
  const reason = status.object?.block("create")?.input;
  return awaitsRecord(status) && typeof reason === "string" && reason.startsWith(IMPORT_REASON);
}

/**
 * Whether Terraform would drop it from state without its destroy step. That takes a lock file that lacks it, and no record,
 * whose provider alias would stop the plan.
 */
export function isUntracked({ bookkeeping }: Manifest, status: Status): status is Status & { object: StoredObject } {
  return awaitsRecord(status) && !status.isVoid && !bookkeeping.includes(blockName(status.object?.id ?? "", "create"));
}

/** The last values that are known to have reached an object. */
export function lastKnown({ record, created = {} }: StoredObject): Values {
  return record && !record.isUnproven
    ? { inputs: record.inputs, versions: record.secrets ?? {} }
    : fromTracked(created);
}

/** The same, unless an update may have reached it since. */
export function lastApplied(object: StoredObject): Values | undefined {
  const { record, block } = object;
  // A step that is whole and unknown to the record was under way when Terraform was killed.
  const step = block("updateStep");
  return !record || record.isUnproven || (step && !step.tainted && step.id !== record.updated_by)
    ? undefined
    : lastKnown(object);
}

/** Whether an update has been sent to an object that has no record yet, or may have been. */
export function wasUpdatedUnrecorded(updates: readonly PendingUpdate[]): boolean {
  return updates.some(({ outputs }) => !outputs || outputs.notes.updates !== undefined);
}
