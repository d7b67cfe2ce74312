import type { PendingFolder } from "./pending-folder";
import type { StoredObject } from "./state";
import { fromTracked, type Values } from "./tracked-values";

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
export function wasUpdatedUnrecorded(files: PendingFolder, id: string): boolean {
  return files.updates(id).some(({ outputs }) => !outputs || outputs.notes.updates !== undefined);
}
