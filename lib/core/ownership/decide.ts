// Whether an object may be deleted, and whether the only note of one may be dropped.
// Facts go in, and an action and its reason come out. test/core/decide.test.ts checks each over all of its facts.
import { isRecordable, type PendingStatus } from "../../state/pending";
import type { ObjectState } from "../../state/state";

interface Protection {
  readonly retain?: boolean;
  readonly preventDestroy?: boolean;
}

/** An object that the plan destroys or replaces. */
export interface Departure extends Protection {
  /** The plan found it deleted already. */
  readonly isGone: boolean;
  /** It is not ours until its import is recorded. */
  readonly isUnfinishedImport: boolean;
  /** `forget` names it, or SCRIPTED_FORGET does. */
  readonly forgottenInCode: boolean;
  readonly forgottenInRun: boolean;
  /** A record that remains surely holds it. */
  readonly isHeld: boolean;
  /** An import may be about to take it over. */
  readonly isImported: boolean;
  /** `forget` names a key of its resource that state lacks, and so may mean this one. */
  readonly mayBeMeant: boolean;
  /** Its destroy step sends something. */
  readonly canDestroy: boolean;
}

export type DepartureVerdict =
  | { readonly action: "delete"; readonly reason: "planned" }
  | { readonly action: "stop"; readonly reason: "imported" | "protected" | "misspelt" }
  | {
      readonly action: "leave";
      readonly reason:
        "gone" | "unfinished-import" | "retained" | "forgotten-in-code" | "forgotten-in-run" | "held" | "no-destroy";
    };

/** A variable is not reviewed, so it gets past "preventDestroy" only where the object stays in state. */
function isForgottenInRun(facts: Departure): boolean {
  return facts.forgottenInRun && (facts.isHeld || facts.isImported || facts.retain || !facts.preventDestroy);
}

export function onDeparture(facts: Departure): DepartureVerdict {
  if (facts.isUnfinishedImport) return { action: "leave", reason: "unfinished-import" };
  if (facts.forgottenInCode) return { action: "leave", reason: "forgotten-in-code" };
  if (isForgottenInRun(facts)) return { action: "leave", reason: "forgotten-in-run" };
  if (facts.isGone) return { action: "leave", reason: "gone" };
  if (facts.retain) return { action: "leave", reason: "retained" };
  if (facts.isHeld) return { action: "leave", reason: "held" };
  if (facts.isImported && facts.canDestroy) return { action: "stop", reason: "imported" };
  if (facts.preventDestroy) return { action: "stop", reason: "protected" };
  if (!facts.canDestroy) return { action: "leave", reason: "no-destroy" };
  return facts.mayBeMeant ? { action: "stop", reason: "misspelt" } : { action: "delete", reason: "planned" };
}

/** A create of this run that failed, was stopped, or could not be recorded. */
export interface FailedCreate extends Protection {
  /** The step has named an object as its own. */
  readonly claimed: boolean;
  /** The step may have made an object, which it did not name. */
  readonly mayExist: boolean;
  /** The API has not said that the step made it. */
  readonly mayBeTheirs: boolean;
  readonly canDestroy: boolean;
  readonly isHeld: boolean;
  /** State could be read, so that `isHeld` is known. */
  readonly isChecked: boolean;
}

export type CreateVerdict =
  | { readonly action: "delete"; readonly reason: "made" }
  | { readonly action: "none"; readonly reason: "may-exist" | "nothing-made" }
  | {
      readonly action: "leave";
      readonly reason: "retained" | "protected" | "theirs" | "no-destroy" | "held" | "unchecked";
    };

export function onFailedCreate(facts: FailedCreate): CreateVerdict {
  if (!facts.claimed) return { action: "none", reason: facts.mayExist ? "may-exist" : "nothing-made" };
  if (facts.isHeld) return { action: "leave", reason: "held" };
  if (facts.retain) return { action: "leave", reason: "retained" };
  if (facts.preventDestroy) return { action: "leave", reason: "protected" };
  if (facts.mayBeTheirs) return { action: "leave", reason: "theirs" };
  if (!facts.canDestroy) return { action: "leave", reason: "no-destroy" };
  return facts.isChecked ? { action: "delete", reason: "made" } : { action: "leave", reason: "unchecked" };
}

/** A pending file, beside what state says of its create block. */
export interface PendingFacts {
  readonly status: PendingStatus;
  /** Absence proves nothing: the file may be stale, or another state's. */
  readonly state: ObjectState | "absent";
  /** This run made its object. */
  readonly isOurs: boolean;
  /** Another record is surely that object. */
  readonly isHeld: boolean;
  /** SCRIPTED_FORGET names it. */
  readonly isDismissed: boolean;
  /** The code's `importFrom` may name its object. */
  readonly isImported: boolean;
  /** It was let go of for another resource to import, which may fail. */
  readonly isHandedOver?: boolean;
}

export type PendingVerdict = "roll-back" | "drop" | "keep" | "warn";

export function onPendingFile(facts: PendingFacts): PendingVerdict {
  const { status, state, isImported } = facts;
  if (status !== "deleted" && status !== "released") return onUnrecorded(facts);
  // These two were said to have left. They matter while a block of theirs remains, or an import would bring one back.
  const hasBlock = state !== "absent" && state !== "failed";
  const isWanted = status === "deleted" ? isImported : facts.isHandedOver && !facts.isHeld;
  return hasBlock || (isWanted && !facts.isDismissed) ? "keep" : "drop";
}

function onUnrecorded({ status, state, isOurs, isHeld, isDismissed, isImported }: PendingFacts): PendingVerdict {
  if (state === "recorded" || state === "superseded") return "drop";
  if (state === "unrecorded" && isRecordable(status)) return "keep";
  if (state === "failed" && status === "created" && isOurs) return "roll-back";
  if (isHeld || isDismissed) return "drop";
  return isImported ? "keep" : "warn";
}
