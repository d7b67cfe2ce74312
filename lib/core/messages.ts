// The words for what the lifecycle stops at, warns of or leaves, with more in ownership/messages.ts. `outputs` are always as
// `shownOutputs` gives them. A driver and a login word their own failures, since only they know what went wrong.
import { type Drift, IMPORT_CHANGED, NOT_IN_LOOK_UP, OUTPUTS_LOST } from "../protocol/look-up";
import { FORGET, forgetSetting, STATE_FILE_ADVICE } from "../protocol/surroundings";
import { type Address, instanceAddress, REPLACE_RISK, replaceFlag } from "../state/addresses";
import { LOCK_FILE } from "../state/lock-file";
import type { PendingEntry } from "../state/pending";
import type { StepName } from "../state/step";
import { joinPath } from "../values/field-path";
import { type Json, printable, toJson } from "../values/json";
import type { Diagnostic, ErrorCode, Problem } from "./diagnostics";
import type { Place, Stack, Written } from "./driver";
import { shownOutputs } from "./outputs";
import type { CreateVerdict, DepartureVerdict } from "./ownership/decide";
import { type Decision, pendingHolder, type Rival } from "./ownership/holders";

type Reason<Verdict, Action> = Extract<Verdict, { action: Action; reason: string }>["reason"];

/** An object, as far as the flags in an advice need it. */
export interface NamedObject extends Address {
  readonly name: string;
}

const TAKE_OVER = 'Take it over with "importFrom", or delete it by hand.';
const NEW_PLAN = "Make a new plan.";

export function problem(code: ErrorCode, ...sentences: string[]): Problem {
  return { code, message: sentences.filter(Boolean).join(" ") };
}

export function forgetAndReplace(object: NamedObject): string {
  return `${replaceFlag(object)} and ${forgetSetting(object.name)}`;
}

export function quoted(names: readonly string[]): string {
  return `"${names.join('", "')}"`;
}

function inheritedFlag({ id, key }: Address): string {
  return (
    "has create_before_destroy, passed on by something that depends on it, and under that Terraform skips destroy in a " +
    `replace. Remove the flag, or destroy it first with -target='${instanceAddress(id, "create", key)}'.`
  );
}

/** Sentences that follow a failure. */
export const ADVICE = {
  ifReallyGone: (object: NamedObject): string =>
    `${REPLACE_RISK} If it is really gone, apply with ${forgetAndReplace(object)}.`,
  ifUpdateFindsNothing: (object: Address): string =>
    `${REPLACE_RISK} If the object is gone, apply with ${replaceFlag(object)}.`,
  ifDestroyFindsNothing: (name: string): string =>
    `If the object is already gone, forget it by running again with ${forgetSetting(name)}.`,
  ifUnreadable: "If the API cannot read it, set read: false.",
  mayExist: `The object may exist. ${TAKE_OVER}`,
};

/** Of state, plans and the lock file. */
export const STATE = {
  notInCode: problem("plan-outdated", "the plan has it, but the last synth does not.", NEW_PLAN),
  stepNotInCode: (step: StepName): Problem =>
    problem("plan-outdated", `${step} cannot run, because the plan is out of date. Make a new one.`),
  otherSteps: problem(
    "plan-outdated",
    "the last synth has other steps for it than the plan was made with, so nothing was sent.",
    NEW_PLAN,
  ),
  backAgain: problem(
    "plan-outdated",
    "the plan found its object gone, but read finds it now. Nothing was created or deleted.",
    NEW_PLAN,
  ),
  notInLookUp: problem("state-stale", NOT_IN_LOOK_UP),
  goneInOtherState: problem(
    "state-stale",
    "the look-up read another state than Terraform did, and found its object gone. Nothing was deleted.",
    STATE_FILE_ADVICE,
  ),
  lacksSensitive: (names: readonly string[]): Problem =>
    problem(
      "state-unreadable",
      `It needs the sensitive output ${quoted(names)}, and state could not be read.`,
      STATE_FILE_ADVICE,
    ),
  damaged: problem("record-unreadable", "its record in state is damaged, or from a later cdktf-scripted."),
  damagedAtDestroy: (isLater: boolean): Problem =>
    problem(
      "record-unreadable",
      "destroy cannot read its record in state, which",
      isLater ? "is from a later cdktf-scripted. Upgrade." : "is damaged. Restore the state.",
      "Nothing was deleted.",
    ),
  untracked: problem(
    "not-in-lock-file",
    `state has it, but neither the code nor ${LOCK_FILE} does, so its object would be left behind.`,
    'Run "cdktf-scripted sync", and deploy again.',
  ),
  leftUntracked: problem(
    "not-in-lock-file",
    `it has left state without its destroy step, because ${LOCK_FILE} lacks it.`,
    ADVICE.mayExist,
  ),
  tainted: ({ id, key }: Address, outputs: string): Problem =>
    problem(
      "would-orphan",
      `its record is tainted, so Terraform would drop ${outputs} without its destroy step.`,
      `Run terraform untaint '${instanceAddress(id, "record", key)}'.`,
    ),
  otherKind: (object: Address, outputs: string, isMeantToStay: boolean): Problem =>
    problem(
      "other-kind",
      `it was made by another kind of resource, so this ${isMeantToStay ? "would delete" : "deletes"} ${outputs} and makes a new object.`,
      'To keep it, give the construct a new id and "importFrom", with no "renamedFrom", and call forget() for the old id.',
      isMeantToStay ? `To replace it, apply with ${replaceFlag(object)}.` : "",
    ),
  createsBeforeDestroy: (object: Address): Problem => problem("would-orphan", "it", inheritedFlag(object)),
  wouldOrphan: (object: Address, outputs: string): Problem =>
    problem("would-orphan", `replacing it would orphan ${outputs}. It`, inheritedFlag(object), "Nothing was created."),
  addressUnknown: problem(
    "url-in-doubt",
    'this run has not worked out "formerBaseUrls", so nothing was deleted. Run it without -target.',
  ),
  secretTakenOver: problem(
    "secret-moved",
    "no update can send its secret, so the object is taken to have it already. If its value has changed, or has been in",
    'state, give it a new "version" after this apply, which replaces the object.',
  ),
};

/** Of objects that have no record. */
export const UNRECORDED = {
  outputsLost: (object: Address): Problem => problem("outputs-lost", `${OUTPUTS_LOST}${replaceFlag(object)}.`),
  notDestroyed: (outputs: string): Problem =>
    problem(
      "outputs-lost",
      "it has no record, so its destroy step has not run. Unless an earlier run has deleted it, the object",
      outputs,
      `may still exist. ${TAKE_OVER}`,
    ),
  notSaved: (path: string, code: string): string =>
    `succeeded, but its outputs could not be saved in ${path} (${code}). Free some space there.`,
  stranded: (outputs: string, hasFailed: boolean): Problem =>
    problem(
      "pending-object",
      `its object, ${outputs}, exists, and this run cannot record it, because ${hasFailed ? "another key has failed" : "of -target"}.`,
      'A plain apply from this folder does. From any other, give those outputs in "importFrom", with "" for a key that is to be created.',
    ),
  unreadableFile: (file: string): Problem =>
    problem(
      "pending-object",
      `${file} is damaged or from a later version. Deal with its object by hand, and delete it.`,
    ),
};

/** Says what an earlier run has left, and what to do about it. `canForget` if the run that says so starts the agent. */
export function pendingWarning(stack: Stack, entry: PendingEntry, file: string, canForget: boolean): Diagnostic {
  const [, { outputs, status, resource, state }] = entry;
  const { name } = pendingHolder(stack, entry);
  const did = status === "imported" ? "began to import" : "made";
  const what = outputs
    ? `${did} ${shownOutputs(outputs, stack.resources[resource])}, which this state has no record of. The object may exist, and is not deleted.`
    : "sent a create, and never learnt its outputs. The object may exist.";
  const dismiss = `To dismiss this, ${canForget ? `run with ${forgetSetting(name)} or ` : ""}delete ${file}.`;
  const run = `an earlier run in workspace "${state.replace(/ \S+$/, "")}"`;
  return { resource: name, ...problem("pending-object", run, what, TAKE_OVER, dismiss) };
}

/** Of `importFrom`, and of objects that are there already. */
export const IMPORT = {
  changed: (object: Address): Problem => problem("import-unfinished", `${IMPORT_CHANGED}${replaceFlag(object)}.`),
  notFound: (object: Address, outputs: string, hasBegun: boolean): Problem =>
    problem(
      "import-not-found",
      `read finds no object for "importFrom", ${outputs}.`,
      hasBegun ? REPLACE_RISK : "",
      `Correct it or, to create one, remove it${hasBegun ? ` and apply with ${replaceFlag(object)}` : ""}.`,
    ),
  ignored: (object: NamedObject, outputs: string): Problem =>
    problem(
      "import-ignored",
      `"importFrom" names another object than state has, ${outputs}, and counts only on entering state. ${REPLACE_RISK}`,
      `Remove it or, to change over, apply with ${forgetAndReplace(object)}.`,
    ),
  differs: (fields: string): Problem =>
    problem(
      "lasting-drift",
      `the object to import differs from the code in ${fields}, which no update can repair. Give the code the API's value. An upload counts as differing, since it cannot be compared.`,
    ),
  heldTwice: (other: string, outputs: string): Problem =>
    problem(
      "held-twice",
      `it is the same object as ${other}, ${outputs}. Each will undo the other's changes, and only the last to leave state`,
      "deletes it. Remove one of them from the code.",
    ),
  spent: (outputs: string): string =>
    `it had ${outputs} before a replace that did not finish, so "importFrom" has done its work, and a new object is made. ` +
    "If the old one still exists, state no longer has it.",
  namesDeleted:
    '"importFrom" names the object that was just deleted. Remove it, or an apply in another folder will import that again.',
  mayBeDeleted: (object: Address, other: string): string =>
    `this run has deleted ${other}, which had the same outputs. If that was this object, it is gone. ${REPLACE_RISK} ` +
    `To create it again, remove "importFrom" and apply with ${replaceFlag(object)}.`,
  mayErase(fields: readonly string[]): string {
    const named = fields.slice(0, 30).join(", ") + (fields.length > 30 ? ` and ${fields.length - 30} more` : "");
    return `the API has ${named}, which the code lacks, and which an update may therefore erase`;
  },
};

/** Of what read finds. */
export const READ = {
  disagrees: (count: number): Problem =>
    problem("server-busy", `${count} reads in a row gave different answers, so none is believed. Run again.`),
  failed: ({ code, message }: Problem): Problem =>
    problem(
      code,
      `it could not be read, so this plan shows no drift of it: ${message.replace(/\s+/g, " ")}`,
      "If this plan corrects how it is reached, that counts from the next one.",
    ),
  maybeElsewhere: (outputs: string, { base, path }: Place): Problem =>
    problem(
      "url-in-doubt",
      `read finds nothing at its new address, and ${outputs} may still exist at`,
      `${[base, path].map((part) => part.replace(/\?.*/s, "").replace(/^\/+|\/+$/g, "")).join("/")}.`,
      'Put that address back, and apply. To replace the object, change it again without "replaceOnMove" or "formerBaseUrls".',
    ),
  maybeRenamed: (object: NamedObject): Problem =>
    problem(
      "update-in-doubt",
      `read finds no object, and an update that did not finish may have renamed it. ${REPLACE_RISK} If it is really gone, apply with`,
      `${replaceFlag(object)}. If it has another name, also put that in "importFrom" and set ${forgetSetting(object.name)}.`,
    ),
  neverFound: (object: NamedObject): Problem =>
    problem(
      "url-in-doubt",
      "read finds no object, and never has since create. Correct how it is read, and apply.",
      ADVICE.ifReallyGone(object),
    ),
  goneButProtected: problem(
    "prevent-destroy",
    'the object is gone from the API, and it has "preventDestroy". Restore it, or apply without that to create it again.',
  ),
  lastingDrift: (object: Address, fields: string, values: readonly string[]): Problem =>
    problem(
      "lasting-drift",
      `the API differs from the code in ${fields}, which no update can repair.`,
      values.length > 0 ? `It has ${printable(values.join(", "))}.` : "",
      `Fix it by hand, or give the code the API's value. ${REPLACE_RISK} To make it anew, apply with ${replaceFlag(object)}.`,
    ),
  firstRead: (fields: string): Problem =>
    problem(
      "first-read",
      `it is read for the first time, and differs from the code in ${fields}. The apply after this one repairs that,`,
      "unless you give the code the API's value, or set read: false.",
    ),
  hashChanged: (secrets: readonly string[]): Problem =>
    problem(
      "hash-changed",
      `the API's hash of ${secrets.join(", ")} changed outside Terraform. Change the secret's "version" to send your value again.`,
    ),
  notFollowed: (outputs: readonly string[]): Problem =>
    problem(
      "secret-missing",
      `the output ${quoted(outputs)} has a new value, which is not taken, since this run cannot check it for the object's secrets.`,
      "Run with those secrets and seal keys.",
    ),
  secretForHash: (secret: string): Problem =>
    problem(
      "secret-in-output",
      `read gave the secret "${secret}" itself where its hash should be. Use Compare.exact() for it.`,
    ),
};

/** Of a write that a read does not show. No advice leads with a step that deletes. */
export const CONTRACT = {
  /** The rest of a sentence that starts with the step's name. */
  notShown: ({ isAccepted, said = "" }: Written, seen: string): string =>
    isAccepted
      ? `was accepted${said}, but ${seen} If the API is only slow, raise "timeout".`
      : `was answered${said}, but ${seen}`,
  unsent: (fields: readonly string[]): Problem =>
    problem(
      "not-written",
      `${quoted(fields)} has changed, and the update request does not carry it. Put the old value back, or name it in "ignoreChanges".`,
      'To have a change of it make the object anew, name it in "replaceOn".',
    ),
  unwritten(drift: readonly Drift[]): string {
    const fields = drift.map(
      ({ path, theirs }) => `${theirs === undefined ? "another value" : toJson(theirs)} in "${joinPath(path)}"`,
    );
    const names = toJson([...new Set(drift.map(({ path }) => path[0]))]);
    return printable(
      `The API still has ${fields.join(", and ")}. Give the code that value, or leave it to the API with ignoreChanges: ${names}. ` +
        `If only a new object can have another, set replaceOn: ${names}.`,
    );
  },
  undropped: (paths: readonly (readonly string[])[], owners: readonly string[]): string =>
    printable(
      `${quoted(paths.map(joinPath))} has left the code, and the API still has it. Write the value that clears it, such as "", [] or false, ` +
        `or leave it to the API with ignoreChanges: ${toJson([...new Set(owners)])}, as for a value that is the API's default.`,
    ),
  mayBeRenamed:
    "a field that was the same as its id has changed, so the update may have renamed it. Without a read step, its old id stays on record.",
  goneAfterUpdate: 'Read no longer finds the object. If the update has given it another id, put that in "importFrom".',
  unreadAfterUpdate: (why: string): string => `${why} If the API cannot read it, take the read step away.`,
  erased(path: readonly string[], value: Json | undefined, advice: string): Problem {
    const was =
      value === undefined ? "Its old value is not shown, as it may be a credential." : `It was ${toJson(value)}.`;
    return problem(
      "field-erased",
      printable(`the update has erased "${joinPath(path)}", which the code does not name. ${was}`),
      advice,
    );
  },
  leftOutChanged: (path: readonly string[], value: Json | undefined): string =>
    printable(
      `the API has changed "${joinPath(path)}", which it would not take${value === undefined ? "" : `. It was ${toJson(value)}`}`,
    ),
  /** By whether the update carries the object's other fields, or could. */
  toKeep: {
    merged: "To keep it, give it in the code.",
    whole: 'To keep such fields, set send: "merged", or give them in the code.',
    program: "To keep it, give it in the inputs, or have update send it.",
  },
  ignoredAtCreate: (why: string): string => `it is recorded as it is, and the next plan shows what differs. ${why}`,
  outputKept: (name: string, isHidden: boolean): string =>
    `update gave another value for the output "${name}", which is fixed at create, so the old one stays.${isHidden ? "" : " To follow it, use Output.changing."}`,
  outputChanged: (names: readonly string[]): Problem =>
    problem(
      "output-changed",
      `read gives another value for the output ${quoted(names)}, which is declared as fixed.`,
      'Declare it with Output.changing, or take it out of "outputs".',
    ),
  notDeleted: (name: string, isDocument: boolean): string =>
    "If something still uses it, free it and run again. " +
    (isDocument
      ? 'If the API keeps what it has deleted, say how that looks, as in gone: { when: { status: "deleted" } }. If it cannot delete this, set requests: { destroy: false }, and apply before you remove it.'
      : "If the API keeps what it has deleted, have read give null for it. If it cannot delete this, set retain: true.") +
    ` To leave it there just this once, run again with ${forgetSetting(name)}.`,
};

/** Of objects that leave state. */
export const LEAVING = {
  wouldSupersede: problem(
    "prevent-destroy",
    'it has "preventDestroy", and this would replace it. Nothing was changed.',
  ),
  maybeRenamed: (name: string, outputs: string): Problem =>
    problem(
      "update-in-doubt",
      `destroy finds nothing at ${outputs}, and an update that did not finish may have renamed it. Look for it under its new`,
      `name, and delete it by hand. Then run again with ${forgetSetting(name)}.`,
    ),
  unfinishedImport: (line: string): Problem => problem("pending-object", line, TAKE_OVER),
  missed: problem(
    "url-in-doubt",
    'destroy found nothing to delete, but read finds the object. Run again or, if that stays so, correct the path of destroy, or its "ok".',
  ),

  notChecked: "state could not be read, so it was not checked whether another resource holds this object.",
  mayBeSuccessor: (object: Address): string =>
    `its replacement was made first, and has the same outputs. If they were one object, it is gone. ${REPLACE_RISK} ` +
    `To create it again, apply with ${replaceFlag(object)}.`,
  stillForgotten: `this key is in use again, and is still marked to be forgotten. Remove that from ${LOCK_FILE}, and any call of forget(), or its destroy step will not run.`,
};

/** Why an object leaves state without its destroy step. */
export function whyLeft(
  reason: Reason<DepartureVerdict, "leave">,
  { name, differing = [], isUnknownImport }: Rival = { name: "" },
): string {
  if (reason === "held" && isUnknownImport)
    return 'not deleted, because "importFrom" is not known yet, and may name this very object. If it names another, delete the old one by hand';
  return {
    gone: "it is gone, so its destroy step does not run",
    "unfinished-import": "its import never finished, so it is left as it is",
    retained: 'kept, because of "retain"',
    "forgotten-in-code": 'forgotten without its destroy step, because of "forget"',
    "forgotten-in-run": `forgotten without its destroy step, as ${FORGET} asks`,
    held:
      differing.length === 0
        ? `not deleted here, because ${name} holds the same object`
        : `not deleted, because its replacement has the same outputs, and so most likely holds the same object. If ${quoted(differing)} makes them two objects, delete the old one by hand`,
    "no-destroy": "kept, because destroy has nothing to send",
  }[reason];
}

/** Why a destroy stops, and what to do. */
export function whyStopped({ reason, rival, strayKey }: Decision, name: string, outputs: string): Problem {
  if (reason === "misspelt")
    return problem(
      "looks-forgotten",
      `forget() names the key ${toJson(strayKey)}, which state lacks, and may mean this one. Correct the key or, if the call has done`,
      "its work, take it out.",
    );
  if (reason === "protected")
    return problem(
      "prevent-destroy",
      'it has "preventDestroy". Put the construct back, apply it without that, and then remove it.',
    );
  if (rival?.differing) {
    return problem(
      "imported-elsewhere",
      `destroy would delete ${outputs}, which ${rival.name} has too. One of them was imported, and they differ in ${quoted(rival.differing)}.`,
      `If they are two objects, put the input that tells them apart in the "replaceOn" of ${rival.name}.`,
      `If they are one, or to delete this one by hand, run again with ${forgetSetting(name)}.`,
    );
  }
  return problem(
    "imported-elsewhere",
    `destroy would delete ${outputs}, which ${rival?.name} may have in "importFrom", now or earlier. If so, move it there with`,
    `"renamedFrom" or forget(), or by running again with ${forgetSetting(name)}.`,
    'If they are two objects, deploy the removal while the code has no such "importFrom".',
  );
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
