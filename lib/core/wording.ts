// A verdict's reason, as the log and `diff` say it.
import type { ErrorCode } from "../protocol/error-codes";
import { FORGET, forgetSetting } from "../protocol/forget";
import type { CreateVerdict, DepartureVerdict } from "./decide";

type Reason<Verdict, Action> = Extract<Verdict, { action: Action; reason: string }>["reason"];

/** Why an object leaves state without its destroy step. */
export function whyLeft(reason: Reason<DepartureVerdict, "leave">, other?: string): string {
  return {
    gone: "it is gone, so its destroy step does not run",
    "unfinished-import": "its import never finished, so it is left as it is",
    retained: 'kept, because of "retain"',
    "forgotten-in-code": 'forgotten without its destroy step, because of "forget"',
    "forgotten-in-run": `forgotten without its destroy step, as ${FORGET} asks`,
    held: `not deleted here, because ${other} holds the same object`,
    "no-destroy": "kept, because destroy has nothing to send",
  }[reason];
}

/** Why a destroy stops, and what to do. `outputs` are as a message shows them. */
export function whyStopped(
  reason: Reason<DepartureVerdict, "stop">,
  name: string,
  outputs: string,
  other?: string,
): { code: ErrorCode; message: string } {
  if (reason === "protected") {
    const message = 'it has "preventDestroy". Put the construct back, apply it without that, and then remove it.';
    return { code: "prevent-destroy", message };
  }
  const message =
    `destroy would delete ${outputs}, which ${other} may have in "importFrom", now or earlier. If so, move it there with ` +
    `"renamedFrom" or forget(), or by running again with ${forgetSetting(name)}. If they are two objects, deploy the removal while the code has no such "importFrom".`;
  return { code: "imported-elsewhere", message };
}

/** Why an object that a failed create has claimed is not deleted again. */
export function whyNotRolledBack(reason: Reason<CreateVerdict, "leave">, other?: string): string {
  return {
    held: `because ${other} holds the same object`,
    retained: 'because of "retain"',
    protected: 'because of "preventDestroy"',
    theirs: "because it may have been there before",
    "no-destroy": "because it has no destroy request",
    unchecked: "because state could not be read to see whether another resource holds it",
  }[reason];
}

export const NOT_CHECKED = "state could not be read, so it was not checked whether another resource holds this object";

/** Follows the name of one of the two. */
export function heldTwice(other: string, outputs: string): string {
  return (
    `it is the same object as ${other}, ${outputs}. Each will undo the other's changes, and only the last to leave state ` +
    "deletes it. Remove one of them from the code. [held-twice]"
  );
}

export const TAKE_OVER = 'Take it over with "importFrom", or delete it by hand.';

/** Of an object that is imported. */
export function mayBeErased(fields: readonly string[]): string {
  const named = fields.slice(0, 30).join(", ") + (fields.length > 30 ? ` and ${fields.length - 30} more` : "");
  return `the API has ${named}, which the code lacks, and which an update may therefore erase`;
}
