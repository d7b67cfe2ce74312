// Whether what a read shows is our object, going by its fields.
import { hiddenOutputs, showsValue } from "../../protocol/manifest";
import { joinPath, splitPath, topField, valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, sameJson } from "../../values/json";
import { looksMasked } from "../../values/masks";
import { comparedInputs, type Subject } from "../drift/subject";
import { isBlank, isFormOf, isSilent, leavesOf } from "./forms";
import { isAnotherForm } from "./update";

/** Our fields by what the API has for each. One that is blank on both sides, or masked, is in none of them. */
export interface Likeness {
  readonly agreeing: string[];
  readonly differing: string[];
  /** It has null, or an empty value. */
  readonly emptied: string[];
  /** It has no such field, only a slug of our text, or the object that our value refers to. */
  readonly unseen: string[];
}

/** An object that has left the code has only its inputs. */
export type Ours = Subject | Pick<Subject, "inputs">;

function isSlugOf(ours: Json, theirs: Json): boolean {
  const [one, other] = [ours, theirs].map((text) =>
    typeof text === "string" && /\p{L}/u.test(text)
      ? text
          .normalize("NFKD")
          .toLowerCase()
          .replace(/[^\p{L}\d]/gu, "")
      : undefined,
  );
  return one !== undefined && one === other;
}

/** Whether the API has given the whole of what we refer to by its id or its name. */
function isExpanded(ours: Json, theirs: Json): boolean {
  if (Array.isArray(ours))
    return Array.isArray(theirs) && ours.every((item) => theirs.some((other) => isExpanded(item, other)));
  return !isBlank(ours) && isObject(theirs) && Object.values(theirs).some((field) => isFormOf(ours, field));
}

function verdictOn(ours: Json, theirs: Json | undefined): keyof Likeness | undefined {
  if (isBlank(ours) && isBlank(theirs)) return undefined;
  if (isFormOf(ours, theirs)) return "agreeing";
  if (theirs === undefined || isSlugOf(ours, theirs) || isExpanded(ours, theirs)) return "unseen";
  if (typeof theirs === "string" && looksMasked(theirs)) return undefined;
  return isSilent(theirs) ? "emptied" : "differing";
}

/** Whether a rule says that the API does not give the value at a path as it is. */
function isDisguised({ entry }: Subject, path: readonly string[]): boolean {
  return Object.entries(entry.compare).some(
    ([pattern, rule]) =>
      !showsValue(rule) &&
      splitPath(pattern).every((step, at) => at >= path.length || step === "*" || step === path[at]),
  );
}

export function likenessOf(ours: Ours, remote: JsonObject): Likeness {
  const subject = "entry" in ours ? ours : undefined;
  const likeness: Likeness = { agreeing: [], differing: [], emptied: [], unseen: [] };
  for (const [path, value] of leavesOf(subject ? comparedInputs(subject) : ours.inputs)) {
    const verdict = verdictOn(value, valueAt(remote, path));
    const isExcused =
      subject &&
      verdict !== "agreeing" &&
      (isDisguised(subject, path) || (verdict === "differing" && isAnotherForm(subject, remote, { path })));
    if (verdict && !isExcused) likeness[verdict].push(joinPath(path));
  }
  return likeness;
}

/** One of our fields agrees, and no more differ than agree. `orElse` is the answer where there is nothing to compare. */
export function isLikeOurs({ agreeing, differing }: Likeness, orElse = true): boolean {
  return agreeing.length + differing.length === 0 ? orElse : differing.length <= agreeing.length;
}

/** The fields that differ, if they are several and none agrees. An id that the API chooses may then be another object's by now. */
export function signsOfStranger(ours: Ours, remote: JsonObject, rewritten: readonly string[] = []): string[] {
  const { agreeing, differing } = likenessOf(ours, remote);
  const edited = differing.filter((path) => !rewritten.includes(topField(path)));
  return agreeing.length === 0 && edited.length > 1 ? edited : [];
}

/** Whether it has all of our fields, as far as the API returns them. */
export function hasOurFields({ agreeing, differing, emptied }: Likeness): boolean {
  return agreeing.length > 0 && differing.length + emptied.length === 0;
}

/** Whether it has nothing in it that a create could overwrite, as a list of topics before the first. */
export function isVacant({ inputs }: Subject, remote: JsonObject): boolean {
  return leavesOf(remote).every(
    ([path, value]) => isBlank(value) && (isSilent(value) || valueAt(inputs, path) === undefined),
  );
}

/** Whether it has anything but its name that the code does not speak of, and that a create might erase. */
export function hasMore({ inputs, outputs }: Subject, remote: JsonObject): boolean {
  return leavesOf(remote).some(
    ([path, value]) => !isBlank(value) && valueAt(inputs, path) === undefined && !isFormOf(outputs.values.id, value),
  );
}

/** Whether it has secrets, or other values that no read can show to be there. */
function hasUnseen(subject: Subject): boolean {
  const isUnseen = ([path, value]: [string[], Json]): boolean => !isBlank(value) && isDisguised(subject, path);
  return Object.keys(subject.entry.secrets).length > 0 || leavesOf(subject.inputs).some(isUnseen);
}

/** Whether only a create can give an object all that the code says, or give us all of its outputs. */
function needsSending(subject: Subject): boolean {
  return hasUnseen(subject) || hiddenOutputs(subject.entry).length > 0;
}

/**
 * Whether an object under our name may be taken for ours. Where it has values that cannot be seen, or fields that may be a
 * stranger's, more than that name must agree. Where it has both, a create would erase those fields, so it is not.
 */
export function isAsCodeSays(subject: Subject, remote: JsonObject): boolean {
  const { entry, inputs, outputs } = subject;
  const { agreeing, differing, emptied, unseen } = likenessOf(subject, remote);
  const isTelling = (path: string): boolean => !sameJson(valueAt(inputs, splitPath(path)), outputs.values.id);
  const mayLose = hasMore(subject, remote);
  return (
    entry.ifExists === undefined &&
    differing.length + emptied.length + unseen.filter(isTelling).length === 0 &&
    !(mayLose && needsSending(subject)) &&
    (!(mayLose || hasUnseen(subject)) || agreeing.some(isTelling))
  );
}

/** What is known of a create whose reply gave an id. */
export interface Claim {
  /** The fields of the reply. */
  readonly reply: JsonObject;
  /** The API has only taken the work on. */
  readonly isAccepted: boolean;
  /** Another object had that id, going by the collection's list or by a record. */
  readonly wasThere: boolean;
}

/** Whether the object at an id from a reply is the one that create has made. A task's id or a parent's leads to another. */
export function isBelieved(subject: Subject, remote: JsonObject, { reply, isAccepted, wasThere }: Claim): boolean {
  const likeness = likenessOf(subject, remote);
  const { agreeing, differing } = likeness;
  // A create may ignore most of its fields. Its reply then shows that too.
  const isAsReplied = (path: string): boolean =>
    sameJson(valueAt(reply, splitPath(path)), valueAt(remote, splitPath(path)));
  if (wasThere && isAccepted) return false;
  if (agreeing.length > 0 && differing.every(isAsReplied)) return true;
  return isLikeOurs(likeness, !isAccepted) && (differing.length === 0 || !(wasThere || isAccepted));
}

/** The fields of a listed object that a create has overwritten, if it was matched by others and its id was given back. */
export function overwrittenIn(subject: Subject, before: JsonObject): string[] {
  const { agreeing, differing } = likenessOf(subject, before);
  return agreeing.length > 0 ? differing : [];
}

/** These are what a shell, jq and JavaScript make of an id that a reply lacks. */
export function isNoId(id: Json | undefined): boolean {
  return typeof id === "string" && ["", "null", "undefined"].includes(id.trim());
}
