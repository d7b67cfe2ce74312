// What the look-up adds once it has asked the API.
import * as v from "valibot";
import {
  acceptedDigest,
  digestOf,
  type Drift,
  LOCATING_PARTS,
  type LookedUp,
  LookedUpSchema,
} from "../../protocol/look-up";
import { isKnown } from "../../protocol/manifest";
import { type Notes, SavedOutputsSchema, splitOutputs, wasEverRead } from "../../state/saved-outputs";
import { INPUT_KEY } from "../../state/tracked-values";
import { joinPath, valueAt } from "../../values/field-path";
import { isEmpty, type JsonObject, parseJson, pick, sameJson, toJson, toText } from "../../values/json";
import { isRewritten, namingPaths } from "../contract/forms";
import { signsOfStranger } from "../contract/likeness";
import { type Problem, withOutput, worded } from "../diagnostics";
import { adviceOn, asWarning, idleRules, renamedFields } from "../drift/advice";
import { driftedFields, driftNames, splitDrift, stillUnreturned } from "../drift/drift";
import type { Subject } from "../drift/subject";
import { asSettled, chosenId, placeOf } from "../driver";
import { ADVICE, CONTRACT, type NamedObject, READ } from "../messages";
import type { KnownSecrets } from "../outputs";
import { REPLY_ID } from "../ownership/messages";
import { plan } from "../plan";
import { type Examined, type LookUpAnswer, namingOf, sensitivePart, updateDue } from "./from-state";

/** What one read has shown of an object that is there. */
export interface ReadFacts {
  readonly remote: JsonObject;
  readonly notes: Notes;
  readonly drift: Drift[];
  /** By fixed input, the values other than the last applied one that the API is known to have. */
  readonly accepted: JsonObject;
  /** The changing outputs that may be saved, and the names of those that could not be checked. */
  readonly followed: { readonly values: JsonObject; readonly unchecked: string[] };
  /** The other outputs that it gives anew: those that had no value or are sensitive, and the names of the fixed ones. */
  readonly late: JsonObject;
  readonly stale: readonly string[];
}

function acceptedDigests({ result, recorded }: Examined, { accepted }: ReadFacts): string[] {
  const digests = Object.entries(accepted).map(([input, value]) =>
    acceptedDigest(recorded.status.createId, INPUT_KEY + input, value),
  );
  return [...(result.accepted ?? []), ...digests];
}

/** What a plan would write on the word of a read: a repair, the dependants of an output, or a replace. */
export function workAfter(examined: Examined, reading: ReadFacts): string {
  const { result, subject } = examined;
  const { entry, outputs } = subject;
  const { values } = reading.followed;
  const last = result.fresh ? v.parse(SavedOutputsSchema, result.fresh).values : outputs.values;
  const moved = Object.keys(values).filter((name) => !sameJson(values[name], last[name]));
  const baseline = v.parse(LookedUpSchema, { ...result, accepted: acceptedDigests(examined, reading) });
  const change = plan(entry, baseline, { inputs: entry.inputs, versions: {} });
  const isInCode = (name: string): boolean => Object.hasOwn(entry.inputs, name) && isKnown(entry.inputs[name]);
  const replacing = change.action === "replace" ? change.forcedBy.filter(isInCode) : [];
  const renewed = Object.keys(reading.late).filter((name) => (outputs.values[name] ?? null) !== null);
  return [driftedFields(reading.drift), ...reading.stale, ...renewed, ...moved, ...replacing].filter(Boolean).join(" ");
}

/** The hashes and the missing fields, with the secrets whose hash has changed. */
function learn(
  { entry, outputs }: Subject,
  saved: Notes,
  now: Notes,
): { learnt: LookedUp["learnt"]; rehashed: string[] } {
  const known = outputs.notes.hashes ?? {};
  const hashes = now.hashes && { ...now.hashes, ...pick(known, (secret) => known[secret] !== "") };
  const unreturned = now.unreturned && stillUnreturned(outputs.notes.unreturned, now.unreturned);
  const readAs = { ...outputs.notes.readAs, ...entry.readAs };
  return {
    learnt: {
      readAs: sameJson(readAs, saved.readAs ?? {}) ? undefined : readAs,
      unreturned: sameJson(unreturned, saved.unreturned) ? undefined : unreturned,
      hashes: sameJson(hashes, saved.hashes) ? undefined : hashes,
      neverFound: saved.neverFound ? false : undefined,
    },
    rehashed: Object.keys(hashes ?? {}).filter(
      (secret) => entry.compare[secret]?.kind === "opaqueHash" && hashes?.[secret] !== now.hashes?.[secret],
    ),
  };
}

function driftWarnings(
  { subject, recorded, isInDoubt }: Examined,
  { remote, notes, drift }: ReadFacts,
  lasting: readonly Drift[],
): Problem[] {
  const { unreturned } = subject.outputs.notes;
  const rewritten = Object.keys({ ...subject.inputs, ...subject.entry.secrets }).filter((field) =>
    isRewritten(subject.outputs.notes, field, remote),
  );
  const advice = [
    ...adviceOn(subject, remote, drift).filter(({ field, isOfForm }) => isOfForm || rewritten.includes(field)),
    ...renamedFields(subject, remote, notes.unreturned).filter(({ field }) => rewritten.includes(field)),
  ];
  const unexplained = lasting.filter(({ path }) => !advice.some(({ field }) => field === path[0]));
  const shown = unexplained.flatMap(({ path, theirs }) =>
    theirs === undefined ? [] : [`${toJson(theirs)} in ${joinPath(path)}`],
  );
  const isNamed = chosenId(subject.entry.kind, subject.connection, subject.inputs) !== undefined;
  const strange = isNamed || isInDoubt ? [] : signsOfStranger(subject, remote, rewritten);
  return [
    ...(strange.length > 0 ? [REPLY_ID.reused(strange)] : []),
    ...advice.map((one) => asWarning(one, rewritten.includes(one.field))),
    ...idleRules(subject, remote, unreturned),
    ...(unexplained.length > 0 ? [READ.lastingDrift(recorded.object, driftNames(unexplained), shown)] : []),
  ];
}

/** The outputs for the record, with those that were declared later, and for dependants, with the changing ones. */
function outputsPart({ subject, result, recorded }: Examined, { notes, followed, late }: ReadFacts): Partial<LookedUp> {
  const { entry, outputs } = subject;
  const saved = v.parse(SavedOutputsSchema, result.outputs ?? "");
  const values = { ...outputs.values, ...late };
  const hidden = pick(values, (name) => entry.sensitive.includes(name));
  const text = splitOutputs(
    { values: { ...saved.values, ...hidden, ...late }, notes: saved.notes },
    entry.sensitive,
  ).outputs;
  const latest = {
    values: { ...values, ...followed.values },
    notes: { ...saved.notes, neverFound: undefined, hashes: notes.hashes },
  };
  const fresh = splitOutputs(latest, entry.sensitive).outputs;
  const renewed = isEmpty(late)
    ? { outputs: result.outputs }
    : { outputs: text, ...sensitivePart(recorded, { ...outputs, values }) };
  return { ...renewed, fresh: fresh === renewed.outputs ? undefined : fresh };
}

/** `kept` are the API's values of the ignored inputs. */
export function whenFound(examined: Examined, reading: ReadFacts, kept: LookedUp["kept"]): LookUpAnswer {
  const { subject, result, recorded } = examined;
  const { entry, outputs, connection } = subject;
  const { notes, drift, followed, remote, stale } = reading;
  const { learnt, rehashed } = learn(subject, v.parse(SavedOutputsSchema, result.outputs ?? "").notes, notes);
  const marked = drift.map((one) => ({
    ...one,
    isRewritten: isRewritten(outputs.notes, one.path[0] ?? "", remote) || undefined,
  }));
  const { repairable, lasting } = splitDrift(subject, marked);
  // An upgrade alone changes no object, and the earlier release did not read this one.
  const waiting =
    recorded.record.isUpgraded && entry.kind.document && !wasEverRead(outputs.notes) ? repairable.splice(0) : [];
  return {
    result: {
      ...result,
      learnt,
      kept,
      ...outputsPart(examined, reading),
      naming: namingOf(
        subject,
        (field) =>
          sameJson(remote[field], subject.inputs[field]) ||
          (result.applied !== undefined && !repairable.some(({ path }) => path[0] === field)),
      ),
      error: stale.length > 0 ? worded({ resource: subject.name, ...CONTRACT.outputChanged(stale) }) : undefined,
      drift: repairable,
      lasting: [...lasting, ...waiting, ...rehashed.map((secret) => ({ path: [secret] }))],
      accepted: acceptedDigests(examined, reading),
      seenAt: entry.replaceOnMove === false ? entry.kind.address?.noted(connection) : undefined,
      ...(repairable.length > 0 && updateDue(recorded.object, `${driftNames(repairable)} changed in the API`)),
    },
    warnings: [
      ...examined.warnings,
      ...driftWarnings(examined, reading, lasting),
      ...(waiting.length > 0 ? [READ.firstRead(driftNames(waiting))] : []),
      ...(rehashed.length > 0 ? [READ.hashChanged(rehashed)] : []),
      ...(followed.unchecked.length > 0 ? [READ.notFollowed(followed.unchecked)] : []),
    ],
  };
}

/** How it was read, in the form that create-block.ts builds from the code. */
function accessOf({ recorded: { object, record, status }, subject: { connection } }: Examined): JsonObject {
  const isAsStored = connection === record.access && status.is !== "pending";
  const stored = isAsStored ? valueAt(object.block("record")?.input, ["access"]) : undefined;
  return parseJson(toText(stored ?? toJson(asSettled(connection)))) as JsonObject;
}

/** Whether no read has ever found it, so that its address may be wrong. */
function isUnread({ entry, outputs }: Subject): boolean {
  return outputs.notes.neverFound === true || (entry.kind.address !== undefined && !wasEverRead(outputs.notes));
}

export function namedObjectOf({ recorded: { object }, subject: { name } }: Examined): NamedObject {
  return { id: object.id, key: object.key, name };
}

/** Why an object that read does not find is not simply made again. */
export function doubtOfGone(examined: Examined): Problem | undefined {
  const { subject, isInDoubt, recorded } = examined;
  const mayBeRenamed =
    subject.entry.changing.length > 0 ||
    (placeOf(subject.entry)?.id === undefined && namingPaths(subject.inputs, subject.outputs.values.id).length > 0);
  if (isInDoubt && mayBeRenamed) return READ.maybeRenamed(namedObjectOf(examined));
  if (isUnread(subject) && !recorded.status.isUnsavedDeletion) return READ.neverFound(namedObjectOf(examined));
  return subject.entry.destroy.preventDestroy ? READ.goneButProtected : undefined;
}

export function whenGone(examined: Examined): LookUpAnswer {
  const { result, warnings } = examined;
  const reached = digestOf(pick(accessOf(examined), (part) => LOCATING_PARTS.includes(part)));
  return {
    result: { ...result, gone: true, reason: "deleted outside Terraform, so it is created again", reached },
    warnings,
  };
}

/** The plan stops with the problem, unless it changes how the object is reached. `said` is what the step has printed. */
export function whenUnreadable(
  examined: Examined,
  problem: Problem,
  said: string,
  secrets: KnownSecrets,
): LookUpAnswer {
  const { entry, name, connection, inputs } = examined.subject;
  const { code } = problem;
  const warnings = [...examined.warnings, READ.failed(problem)];
  // A value that waits for one of our resources reaches the agent only after the look-up.
  if (code === "value-not-transferred") return { result: examined.result, warnings };
  const isLostInMove = code === "url-in-doubt" && connection.movedFrom !== undefined;
  const mayBeGone = isLostInMove || ["login-in-doubt", "list-incomplete"].includes(code);
  const mayBeUnreadable =
    entry.kind.address &&
    isUnread(examined.subject) &&
    ["request-refused", "reply-invalid", "url-in-doubt"].includes(code);
  const advice = mayBeGone ? ADVICE.ifReallyGone(namedObjectOf(examined)) : mayBeUnreadable && ADVICE.ifUnreadable;
  const message = [problem.message, advice].filter(Boolean).join(" ");
  const access = accessOf(examined);
  const locating: JsonObject = entry.kind.address
    ? { access }
    : { access, inputs: pick(inputs, (input) => !entry.ignoreChanges.includes(input)) };
  const error = secrets.redact(withOutput(worded({ resource: name, code, message }), said));
  return { result: { ...examined.result, error, reached: isLostInMove ? "" : digestOf(locating) }, warnings };
}
