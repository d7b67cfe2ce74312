// A delete is done when a read shows the object gone, or changed by it.
import { joinPath, splitPath, valueAt } from "../../values/field-path";
import { type JsonObject, sameJson, toText } from "../../values/json";
import type { Subject } from "../drift/subject";
import { isBlank, isFormOf, leavesOf } from "./forms";

/** The fields that differ between two reads. */
export function changedBetween(before: JsonObject, after: JsonObject): string[] {
  const paths = [...leavesOf(before), ...leavesOf(after)].map(([path]) => path);
  return [...new Set(paths.filter((path) => !sameJson(valueAt(before, path), valueAt(after, path))).map(joinPath))];
}

/** The object whose delete is checked. `before` is what read gave for it beforehand, if it was asked. */
export interface Deleted extends Pick<Subject, "inputs" | "outputs"> {
  readonly before?: JsonObject;
  /** The API has only accepted the delete. */
  readonly isAccepted: boolean;
}

/** Whether it has lost our values, as a setting does that is reset. */
export function isRidOfOurs({ inputs, outputs: { notes }, before, isAccepted }: Deleted, after: JsonObject): boolean {
  const isShown = (name: string): boolean =>
    !isBlank(inputs[name]) && !notes.rewritten?.includes(name) && !notes.unreturned?.includes(joinPath([name]));
  if (before) return Object.keys(inputs).some((name) => !isBlank(before[name]) && !sameJson(before[name], after[name]));
  // One field may have been edited by hand, so most must differ.
  const ours = Object.keys(inputs).filter(isShown);
  const lost = ours.filter((name) => (isAccepted ? !isFormOf(inputs[name], after[name]) : isBlank(after[name])));
  return 2 * lost.length > ours.length;
}

/** The fields by which it looks deleted softly. Some of them may differ between any two reads. */
export function signsOfDeletion({ before }: Deleted, after: JsonObject): string[] {
  const changed = before ? changedBetween(before, after) : [];
  const tellsOfFailure = (path: string): boolean => {
    const value = valueAt(after, splitPath(path));
    return !isBlank(value) && /fail|error/i.test(`${path} ${toText(value ?? "")}`);
  };
  return changed.some(tellsOfFailure) ? [] : changed;
}
