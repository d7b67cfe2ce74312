// Every decision that can delete an object. One is deleted in two cases only: the approved plan shows it destroyed or
// replaced, or the same run made it and could not record it. test/lifecycle/decisions.test.ts has every case of each.
import type { PendingStatus } from "../../protocol/stored/pending";
import type { ObjectState } from "../../protocol/stored/state";

export interface Protection {
  readonly retain?: boolean;
  readonly preventDestroy?: boolean;
}

export interface FailedCreate extends Protection {
  /** The step has named an object as its own. */
  readonly claimed: boolean;
  /** The API has not said that the step made it. */
  readonly mayBeTheirs: boolean;
  /** The step may have made an object, which it did not name. */
  readonly mayExist: boolean;
  /** The resource has a destroy step that sends something. */
  readonly canDestroy: boolean;
}

export type CreateVerdict = "roll-back" | "leave" | "may-exist" | "nothing-made";

/** What to do about the object of a create that failed, was stopped, or could not be recorded. */
export function afterFailedCreate(create: FailedCreate): CreateVerdict {
  if (!create.claimed) return create.mayExist ? "may-exist" : "nothing-made";
  return create.retain || create.preventDestroy || create.mayBeTheirs || !create.canDestroy ? "leave" : "roll-back";
}

export interface PlannedDestroy extends Protection {
  /** SCRIPTED_FORGET names it. */
  readonly forget: boolean;
  /** Another resource has imported it, or is about to. */
  readonly importedElsewhere: boolean;
}

export type DestroyVerdict = "delete" | "keep" | "forget" | "refuse-imported" | "refuse-protected";

/** What to do with an object that the plan destroys. */
export function onPlannedDestroy({
  retain,
  preventDestroy,
  forget,
  importedElsewhere,
}: PlannedDestroy): DestroyVerdict {
  if (retain) return "keep";
  if (importedElsewhere) return forget ? "forget" : "refuse-imported";
  if (preventDestroy) return "refuse-protected";
  return forget ? "forget" : "delete";
}

/** An import beside a planned destroy. `same` is whether their outputs agree, and undefined if they have none to compare. */
export type NearbyImport = { readonly same: boolean | undefined } & (
  | { readonly from: "plan" }
  /** The destroyed object's own resource, which gains or loses forEach. */
  | { readonly from: "own-resource" }
  /** Another resource's `importFrom`, which may have done its work long ago, for another object with the same id. */
  | {
      readonly from: "code";
      /** Whether that resource has a record. Undefined if state cannot be read. */
      readonly isRecorded: boolean | undefined;
      /** Whether the destroyed object's resource has left the code. */
      readonly isRemoval: boolean;
    }
);

/** Whether an import may be about to take over the very object that the plan destroys. */
export function mayTakeOver(nearby: NearbyImport): boolean {
  if (nearby.from === "own-resource") return nearby.same !== false;
  if (nearby.from === "plan" || !nearby.same) return nearby.same === true;
  return nearby.isRecorded === undefined ? nearby.isRemoval : !nearby.isRecorded;
}

export type UnrecordedVerdict = "destroy" | "leave" | "dismiss" | "warn";

/**
 * What to do when the plan destroys a create block whose record was not destroyed before it. A pending file under that
 * block's id is proof that its object is the one in the plan.
 */
export function onUnrecordedDestroy(pending: PendingStatus | undefined): UnrecordedVerdict {
  if (pending === "created") return "destroy";
  // An object is not ours until its import is recorded.
  if (pending === "imported") return "leave";
  return pending === "deleted" ? "dismiss" : "warn";
}

export type PendingVerdict = "failed-create" | "dismiss" | "keep" | "warn";

/**
 * What to do with a pending file, given what state says of its create block. Only a tainted block, seen by the run that
 * made the object, leads towards a rollback. Absence from state proves nothing: the file may be stale, or another state's.
 */
export function onPendingFile(pending: PendingStatus, state: ObjectState | "absent", sameRun: boolean): PendingVerdict {
  if (pending === "deleted") return "keep";
  if (state === "recorded" || state === "superseded") return "dismiss";
  if (pending === "started" || pending === "left") return "warn";
  if (state === "unrecorded") return "keep";
  if (pending === "imported" && state === "failed") return "dismiss";
  return state === "failed" && sameRun ? "failed-create" : "warn";
}
