// What the look-up adds once it has read an object that is there.
import * as v from "valibot";
import { withoutMovedSecrets } from "../../core/moved-secrets";
import { acceptedDigest, type Drift, type Found } from "../../protocol/look-up";
import { fixedKeys, isKnown } from "../../protocol/manifest";
import { REPLACE_RISK, replaceFlag } from "../../state/addresses";
import { type Notes, SavedOutputsSchema, splitOutputs, wasEverRead } from "../../state/saved-outputs";
import { INPUT_KEY } from "../../state/tracked-values";
import { credentialsIn } from "../../values/credentials";
import { joinPath } from "../../values/field-path";
import { isEmpty, type Json, type JsonObject, pick, sameJson, toJson } from "../../values/json";
import { printable } from "../../values/printable";
import { adviceOn, asWarning, idleRules, renamedFields } from "../drift/advice";
import { driftedFields, driftNames, driftOf, splitDrift, stillUnreturned } from "../drift/drift-of";
import { followedOutputs, hasText, learnEchoes, notFollowed } from "../drift/echoes";
import { keptInputs, notesOf, type Seen } from "../drift/observe";
import type { Subject } from "../drift/subject";
import type { StepCaller } from "../steps/request";
import { addressOf, type Known, needUpdate } from "./from-state";
import { acceptedValues } from "./replacing";

/** What one read has shown. */
export interface Sight {
  readonly remote: JsonObject;
  readonly notes: Notes;
  readonly drift: Drift[];
  readonly accepted: [string, Json][];
  readonly followed: Awaited<ReturnType<typeof followedOutputs>>;
}

export async function sightOf(
  caller: StepCaller,
  { subject, found, changedSecrets }: Known,
  { remote, outputs }: Seen,
): Promise<Sight> {
  const notes = await notesOf(caller, subject, remote);
  const all = found.applied
    ? await driftOf(caller, subject, remote, subject.outputs.notes.unreturned, changedSecrets)
    : [];
  const accepted = await acceptedValues(caller, subject, remote);
  const isTakenOver = ({ path: [input] }: Drift): boolean =>
    accepted.some(([its, value]) => its === input && sameJson(value, subject.entry.inputs[its]));
  return {
    remote,
    notes,
    accepted,
    drift: all.filter((one) => !isTakenOver(one)),
    followed: await followedOutputs(caller, subject, outputs),
  };
}

/** What a plan would write on the word of a read: a repair, the dependants of an output, or a replace. */
export function workAfter({ subject, found }: Known, { drift, followed, accepted }: Sight): string {
  const { entry, inputs, outputs } = subject;
  const last = found.fresh ? v.parse(SavedOutputsSchema, found.fresh).values : outputs.values;
  const moved = Object.keys(followed.values).filter((name) => !sameJson(followed.values[name], last[name]));
  const fixed = Object.keys(entry.inputs).filter(
    (name) => fixedKeys(entry).includes(INPUT_KEY + name) && isKnown(entry.inputs[name]),
  );
  const replacing = fixed.filter(
    (name) => !sameJson(entry.inputs[name], inputs[name]) && !accepted.some(([its]) => its === name),
  );
  return [driftedFields(drift), ...moved, ...replacing].filter(Boolean).join(" ");
}

/** Notes the hashes and the missing fields, and gives the secrets whose hash has changed. */
function learn({ subject: { entry, outputs }, found }: Known, now: Notes): string[] {
  const known = outputs.notes.hashes ?? {};
  const hashes = now.hashes && { ...now.hashes, ...pick(known, (secret) => known[secret] !== "") };
  const unreturned = now.unreturned && stillUnreturned(outputs.notes.unreturned, now.unreturned);
  const saved = v.parse(SavedOutputsSchema, found.outputs ?? "").notes;
  found.learnt = {
    unreturned: sameJson(unreturned, saved.unreturned) ? undefined : unreturned,
    hashes: sameJson(hashes, saved.hashes) ? undefined : hashes,
    neverFound: saved.neverFound ? false : undefined,
  };
  return Object.keys(hashes ?? {}).filter(
    (secret) => entry.compare[secret]?.kind === "opaqueHash" && hashes?.[secret] !== now.hashes?.[secret],
  );
}

/** An ignored input is kept in state, so one that the API has changed is searched for credentials and secrets first. */
async function keptOf(caller: StepCaller, subject: Subject, remote: JsonObject): Promise<Found["kept"]> {
  const ours = withoutMovedSecrets(subject.entry, subject.inputs);
  const news = pick(
    remote,
    (name) =>
      subject.entry.ignoreChanges.includes(name) && hasText(remote[name]) && !sameJson(remote[name], ours[name]),
  );
  return !isEmpty(news) && (credentialsIn(news).length > 0 || !(await learnEchoes(caller, subject, remote)))
    ? null
    : keptInputs(subject, remote, caller.agent.host.redactor);
}

export async function addSight(
  caller: StepCaller,
  known: Known,
  { remote, notes, drift, accepted, followed }: Sight,
): Promise<void> {
  const {
    subject,
    found,
    recorded: { object, createId, record },
  } = known;
  const { entry, name, outputs, connection } = subject;
  const changedHashes = learn(known, notes);
  const saved = v.parse(SavedOutputsSchema, found.outputs ?? "");
  const values = { ...outputs.values, ...followed.values };
  const fresh = splitOutputs(
    { values, notes: { ...saved.notes, neverFound: undefined, hashes: notes.hashes } },
    entry.sensitive,
  ).outputs;
  const isRewritten = (field = ""): boolean => outputs.notes.rewritten?.includes(field) ?? false;
  const { repairable, lasting } = splitDrift(
    entry,
    connection,
    drift.map((one) => ({ ...one, isRewritten: isRewritten(one.path[0]) || undefined })),
  );
  // An upgrade alone changes no object, and the earlier release did not read this one.
  const waiting = record.isUpgraded && connection.endpoint && !wasEverRead(outputs.notes) ? repairable.splice(0) : [];
  Object.assign(found, {
    fresh: fresh === found.outputs ? undefined : fresh,
    kept: await keptOf(caller, subject, remote),
    drift: repairable,
    lasting: [...lasting, ...waiting, ...changedHashes.map((secret) => ({ path: [secret] }))],
    accepted: [
      ...(found.accepted ?? []),
      ...accepted.map(([input, value]) => acceptedDigest(createId, INPUT_KEY + input, value)),
    ],
    seenAt: entry.replaceOnMove === false ? addressOf(connection.endpoint) : undefined,
  } satisfies Partial<Found>);
  if (repairable.length > 0) needUpdate(known, `${driftNames(repairable)} changed in the API`);
  const advice = [
    ...adviceOn(subject, remote, drift).filter(({ field, isOfForm }) => isOfForm || isRewritten(field)),
    ...renamedFields(subject, remote, notes.unreturned).filter(({ field }) => isRewritten(field)),
  ];
  const unexplained = lasting.filter(({ path }) => !advice.some(({ field }) => field === path[0]));
  const shown = unexplained.flatMap(({ path, theirs }) =>
    theirs === undefined ? [] : [`${toJson(theirs)} in ${joinPath(path)}`],
  );
  const warnings = [
    ...advice.map((one) => asWarning(one, isRewritten(one.field))),
    ...idleRules(subject, remote, outputs.notes.unreturned),
    unexplained.length > 0 &&
      `the API differs from the code in ${driftNames(unexplained)}, which no update can repair.${shown.length > 0 ? ` It has ${printable(shown.join(", "))}.` : ""} Fix it by hand, or give the code the API's value. ` +
        `${REPLACE_RISK} To make it anew, apply with ${replaceFlag(object.id, object.key)}. [lasting-drift]`,
    waiting.length > 0 &&
      `it is read for the first time, and differs from the code in ${driftNames(waiting)}. The apply after this one repairs that, unless you give the code the API's value, or set read: false. [first-read]`,
    changedHashes.length > 0 &&
      `the API's hash of ${changedHashes.join(", ")} changed outside Terraform. Change the secret's "version" to send your value again. [hash-changed]`,
    followed.unchecked.length > 0 && notFollowed(followed.unchecked),
  ];
  known.warnings.push(...warnings.filter(Boolean).map((warning) => `${name}: ${warning}`));
}
