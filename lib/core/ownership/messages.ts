// The words for the stops that keep a run from a stranger's object, and from making a second one of ours.
import { forgetSetting } from "../../protocol/surroundings";
import { REPLACE_RISK, replaceFlag } from "../../state/addresses";
import { splitPath, valueAt } from "../../values/field-path";
import { printable, toJson } from "../../values/json";
import type { Problem } from "../diagnostics";
import type { Listed } from "../driver";
import { forgetAndReplace, type NamedObject, problem, quoted } from "../messages";

const MOST_IDS = 10;

/** Objects as `importFrom` would name them. */
export function shownIds(ids: readonly string[]): string {
  const more = ids.length > MOST_IDS ? ` and ${ids.length - MOST_IDS} more` : "";
  return printable(
    ids
      .slice(0, MOST_IDS)
      .map((id) => toJson({ id }))
      .join(", ") + more,
  );
}

function fields(paths: readonly string[]): string {
  return printable(quoted(paths));
}

/** Of a name that is taken. `outputs` are as `shownOutputs` gives them, here and below. */
export const NAME = {
  taken: (outputs: string): Problem =>
    problem(
      "already-exists",
      `${outputs} exists already, so create sends nothing. Take it over with "importFrom", or choose another name.`,
      'If it is meant to be overwritten, and deleted at destroy, set ifExists: "overwrite".',
    ),
  importIsSpent: (name: string): string =>
    `"importFrom" counts no more here, since a run in this folder has deleted what it named. To have it count again, run with ${forgetSetting(name)}.`,
  unchecked: ({ code, message }: Problem): Problem =>
    problem(
      code,
      `create sends nothing, because it could not look whether its name is taken: ${message}`,
      'To create it without looking, set ifExists: "overwrite".',
    ),
  asCodeSays: (outputs: string, isSent: boolean): string =>
    `${outputs} exists already, and is as the code says, so ` +
    (isSent
      ? "create goes on"
      : 'it is recorded as it is. If the API only keeps it as deleted, say in "gone.when" how that looks, and deploy again'),
  wasThere: (outputs: string): string => `${outputs} was there before. Take it over with "importFrom".`,
};

/** Of an id from a reply. */
export const REPLY_ID = {
  unlike: (outputs: string, differing: readonly string[]): string =>
    `gave ${outputs}, but ${differing.length > 0 ? `the object there differs from ours in ${fields(differing)}` : "nothing shows that the object there is ours"}. ` +
    'That may be the id of a task or of a parent, so nothing is written or deleted there. Say where the id is, as with "wait" or "idPath".',
  overwritten: ({ id, fields: before }: Listed, paths: readonly string[]): string =>
    `gave ${shownIds([id])}, which was there before, with ${printable(toJson(Object.fromEntries(paths.map((path) => [path, valueAt(before, splitPath(path)) ?? null]))))}. ` +
    'The API may have overwritten another\'s object, so that is not recorded. Put it right by hand, and give ours other values, or take it over with "importFrom".',
  none: (id: string): string => `gave the id ${toJson(id)}, which is none. Have it give the object's, or fail.`,
  likeOurs: (ids: readonly string[]): string =>
    ids.length > 0 ? `The object may exist as ${shownIds(ids)}. Take it over with "importFrom".` : "",
  inItsPlace: (object: NamedObject): string =>
    `The id that create gave may be a task's, so apply that with ${forgetAndReplace(object)}.`,
  unproven: (object: NamedObject, outputs: string, isFound: boolean, isRollback = false): Problem =>
    problem(
      isFound ? "not-ours" : "url-in-doubt",
      `no read has ever shown ${outputs} to be its object, ${isFound ? "and the one that is there now is unlike ours" : "so it may be another's"}.`,
      "Nothing is written or deleted there.",
      isFound || isRollback ? "" : "Correct how it is read, and apply.",
      isRollback
        ? ""
        : `${REPLACE_RISK} To start again, put the object's real id in "importFrom" if it exists, and apply with ${forgetAndReplace(object)}. To let it go at a destroy, set only that variable.`,
    ),
  reused: (differing: readonly string[]): Problem =>
    problem(
      "not-ours",
      `the object at its id has none of our values, in ${fields(differing)}. Unless someone has changed all of those, it is another's:`,
      "the API has given the id out again, or the credential is another tenant's.",
    ),
  notDeleted: (name: string): string =>
    `Nothing was deleted. Run again with ${forgetSetting(name)}, and if the object is yours, delete it by hand.`,
};

/** Of an object whose login, headers or query have changed. */
export function underNewLogin(
  object: NamedObject,
  outputs: string,
  differing: readonly string[] | undefined,
  { hasImport, isFormerRefused }: Record<"hasImport" | "isFormerRefused", boolean>,
): Problem {
  const vouch = hasImport
    ? `If it is the same object, have "importFrom" name it, and apply with ${forgetAndReplace(object)}.`
    : `If it is the same object, say so with importFrom: ${outputs}.`;
  return problem(
    "login-changed",
    `its login, headers or query have changed, and with the new ones ${outputs}`,
    differing ? `differs in ${fields(differing)}.` : "is not found.",
    "That may be another tenant, so nothing is changed. Put the old ones back.",
    differing ? vouch : "",
    `To delete it with the old ones and make it anew with these, apply with ${replaceFlag(object)}.`,
    isFormerRefused
      ? `If the old ones work no more, and it is really gone, also set ${forgetSetting(object.name)}.`
      : "",
  );
}

/** Of a create that might make a second object. */
export const SECOND = {
  refused: (name: string, known: string | undefined): Problem =>
    problem(
      "pending-object",
      `create sends nothing, because an earlier run ${known ? `has left ${known}, which this state has no record of` : "may have made the object"}.`,
      'The object may exist. If it does, take it over with "importFrom".',
      `To create one all the same, run again with ${forgetSetting(name)}.`,
    ),
  unlisted: problem(
    "pending-object",
    "an earlier create has failed, and there is no whole list to look in. If that made an object, it may exist twice now.",
  ),
  lookalikes: (ids: readonly string[]): Problem =>
    problem(
      "pending-object",
      `the API has ${shownIds(ids)} already, which looks like this object, and which no record holds. Create goes on.`,
      "If it gives another id, and a run that was killed made that one, the object may exist twice.",
    ),
};

/** An object that a create has made, or may have, and that could not be found. */
export interface Unfound extends NamedObject {
  readonly why: string;
  /** Its name is taken, so it cannot be created again. */
  readonly isTaken?: boolean;
}

/** Of create blocks that have no record. */
export const LOST = {
  why: {
    noRead: "it has no read step",
    noList: "its steps cannot list objects",
    unknown: "its settings have changed, or only Terraform knows them",
    otherLogin: "its login, headers or query have changed since, and with the old ones it would be looked for",
    leftCode: "it has left the code, and must be put back to be looked for or imported",
    failed: (message: string): string =>
      `it could not be looked for: ${message.replace(/\s+/g, " ").replace(/\.$/, "")}`,
    candidates: (ids: readonly string[]): string => `it may be ${shownIds(ids)}`,
    lacksOutputs: (id: string, names: readonly string[]): string =>
      `it is ${shownIds([id])}, and read does not give its output ${fields(names)}`,
  },
  neverMade: "a run has sent its create, but the API has nothing like it",
  atPlan: (all: readonly Unfound[]): Problem =>
    problem(
      "outputs-lost",
      "a run has sent these creates, and was stopped before it recorded their objects, which may exist. Apply from its folder,",
      `or give the outputs of each in "importFrom". ${REPLACE_RISK}`,
      ...all.map(
        (one) =>
          `\n${one.name}: ${one.why}.${one.isTaken ? "" : ` To create it again, apply with ${replaceFlag(one)}.`}`,
      ),
      "\nAfter a taint, use terraform untaint.",
    ),
  /** `all` are listed if this is the run's first such stop. */
  atDestroy: (name: string, all: readonly Pick<Unfound, "name" | "why">[]): Problem =>
    problem(
      "outputs-lost",
      "a run has sent its create, and was stopped before it recorded the object, so destroy cannot name that. The object may exist.",
      'Apply with its outputs in "importFrom" first, or delete it by hand.',
      ...all.map((one) => `\n${one.name}: ${one.why}.`),
      `\nTo let go of ${all.length > 1 ? "these" : "it"}, run again with ${forgetSetting(...new Set([name, ...all.map((one) => one.name)]))}.`,
    ),
};
