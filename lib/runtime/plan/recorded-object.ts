// One recorded object on its way through the look-up.
import { finished } from "node:stream/promises";
import { changedFixedOutputs, otherOutputs } from "../../core/contract/outputs";
import { type Problem, quotesReply, SAID_LIMIT, stop, toUserError, UserError, worded } from "../../core/diagnostics";
import { keptInputs } from "../../core/drift/drift";
import { hasText, type Subject } from "../../core/drift/subject";
import { asSettled, type Gone, placeOf } from "../../core/driver";
import {
  doubtOfGone,
  namedObjectOf,
  type ReadFacts,
  whenFound,
  whenGone,
  whenUnreadable,
  workAfter,
} from "../../core/look-up/from-read";
import {
  type Examined,
  fromState,
  type LookUpAnswer,
  type Recorded,
  withCodeChanges,
} from "../../core/look-up/from-state";
import { READ, STATE } from "../../core/messages";
import { withoutMovedSecrets } from "../../core/moved-secrets";
import { holdsSecret, isShowable, shownOutputs } from "../../core/outputs";
import { changesKind } from "../../core/plan";
import type { Drift, LookedUp } from "../../protocol/look-up";
import type { Connection } from "../../state/connection";
import { sensitiveOutputsOf } from "../../state/state";
import { credentialsIn } from "../../values/credentials";
import { isEmpty, type JsonObject, pick, sameJson } from "../../values/json";
import { withoutLastSlash } from "../../values/url-policy";
import { requireOurs } from "../contract/reply-id";
import { acceptedValues, driftOf } from "../drift/drift-of";
import {
  agreeingReads,
  findObject,
  followedOutputs,
  type FoundObject,
  learnEchoes,
  notesOf,
  readObject,
  type ReadOptions,
} from "../drift/reading";
import type { Caller } from "../lifecycle/run";
import { requireWitness } from "../lifecycle/witness";
import { Collector } from "../processes/output";
import { withoutUnknownSecrets } from "../redaction/redactor";
import type { StepCaller } from "../steps/driver";
import { withLaterSeals } from "../steps/hidden-outputs";
import { loginProblem, newLoginOf, withNewLogin } from "./new-login";

/** Of outputs that are to be saved, those that are known to hold none of the object's secrets. */
async function savable(
  caller: StepCaller,
  subject: Subject,
  values: JsonObject,
  found: JsonObject,
): Promise<ReadFacts["followed"]> {
  const { redactor } = caller.agent.host;
  const plain = Object.keys(values).filter((name) => !subject.entry.sensitive.includes(name) && hasText(values[name]));
  const unchecked = plain.length === 0 || (await learnEchoes(caller, subject, found)) ? [] : plain;
  const isSafe = (name: string): boolean =>
    !unchecked.includes(name) &&
    !holdsSecret(values[name] ?? null, redactor) &&
    (!plain.includes(name) || isShowable(values[name] ?? null, redactor));
  return { values: pick(values, isSafe), unchecked };
}

async function readingOf(caller: StepCaller, examined: Examined, { fields, outputs }: FoundObject): Promise<ReadFacts> {
  const { subject, result, changedSecrets } = examined;
  const notes = await notesOf(caller, subject, fields);
  const all = result.applied
    ? await driftOf(caller, subject, fields, subject.outputs.notes.unreturned, changedSecrets)
    : [];
  const accepted = await acceptedValues(caller, subject, fields);
  const isTakenOver = ({ path: [input = ""] }: Drift): boolean =>
    Object.hasOwn(accepted, input) && sameJson(accepted[input], subject.entry.inputs[input]);
  const drift = all.filter((one) => !isTakenOver(one));
  const [followed, other] = [await followedOutputs(caller, subject, outputs), otherOutputs(subject, outputs)];
  const stale = changedFixedOutputs(subject, outputs);
  const late = await savable(
    caller,
    subject,
    pick(other, (name) => !stale.includes(name)),
    outputs,
  );
  return {
    remote: fields,
    notes,
    accepted,
    drift,
    late: late.values,
    stale,
    followed: { ...followed, unchecked: [...followed.unchecked, ...late.unchecked] },
  };
}

/** An ignored input is kept in state, so one that the API has changed is searched for credentials and secrets first. */
async function keptOf(caller: StepCaller, subject: Subject, remote: JsonObject): Promise<LookedUp["kept"]> {
  const { entry, inputs } = subject;
  const ours = withoutMovedSecrets(entry, inputs);
  const news = pick(
    remote,
    (name) => entry.ignoreChanges.includes(name) && hasText(remote[name]) && !sameJson(remote[name], ours[name]),
  );
  const mayHoldSecret =
    !isEmpty(news) && (credentialsIn(news).length > 0 || !(await learnEchoes(caller, subject, remote)));
  return mayHoldSecret ? null : keptInputs(subject, remote, caller.agent.host.redactor);
}

/** Its record has moved without the object being seen at the new address. So nothing there proves nothing. */
async function mayBeElsewhere(
  caller: StepCaller,
  { subject, result: { seenAt } }: Examined,
): Promise<Problem | undefined> {
  const { connection, entry, outputs } = subject;
  const former = seenAt && entry.kind.address?.at(seenAt, connection);
  const [was, is] = [former && placeOf(entry, former), placeOf(entry, connection)];
  if (!was || !is) return undefined;
  // A former host may no longer be the API's, so no token goes there.
  const mayBeThere =
    withoutLastSlash(was.base) !== withoutLastSlash(is.base) ||
    (was.path !== is.path && (await findObject(caller, { ...subject, connection: former as Connection })));
  return mayBeThere ? READ.maybeElsewhere(shownOutputs(outputs, entry), was) : undefined;
}

async function fromApi(caller: Caller, examined: Examined): Promise<LookUpAnswer> {
  const { subject } = examined;
  const read = async (options: ReadOptions): Promise<Gone | (ReadFacts & { is: "found" })> => {
    const result = await readObject(caller, subject, options);
    return result.is === "gone" ? result : { is: "found", ...(await readingOf(caller, examined, result)) };
  };
  const result = await agreeingReads(caller, subject.name, read, (reading) => workAfter(examined, reading));
  if (result.is === "found") {
    requireOurs(namedObjectOf(examined), subject, result.remote);
    caller.run.journal.of(examined.recorded.status.createId).seen = result.remote;
    return whenFound(examined, result, await keptOf(caller, subject, result.remote));
  }
  const doubt = (await mayBeElsewhere(caller, examined)) ?? doubtOfGone(examined);
  if (doubt) throw stop(subject.name, doubt);
  const { status, record } = examined.recorded;
  if (!status.isVoid)
    await requireWitness(caller, subject.name, { ...record, access: subject.connection }, result.doubt);
  return whenGone(examined);
}

/** What read prints is shown only if it fails, and only as far as it can be checked for the object's secrets. */
async function readQuietly(caller: Caller, examined: Examined): Promise<LookUpAnswer> {
  const { redactor } = caller.agent.host;
  const output = redactor.stream();
  const said = output.pipe(new Collector(SAID_LIMIT));
  return fromApi({ ...caller, output }, examined).catch(async (error: unknown) => {
    output.end();
    await finished(said);
    const isChecked = await learnEchoes(caller, examined.subject, undefined);
    const safe = (text: string): string => redactor.redact(isChecked ? text : withoutUnknownSecrets(text));
    const { code, message } = toUserError(error).problem;
    return whenUnreadable(
      examined,
      { code, message: quotesReply(code) ? safe(message) : message },
      safe(said.text),
      redactor,
    );
  });
}

export async function lookUpRecorded(caller: Caller, recorded: Recorded): Promise<LookUpAnswer> {
  const { facts, agent, stack } = caller.run;
  const { object, entry } = recorded;
  const saved = await withLaterSeals(entry, recorded.saved, sensitiveOutputsOf(object), agent.host).catch(toUserError);
  const isSealed = !(saved instanceof UserError);
  const stored = fromState(stack, isSealed ? { ...recorded, saved } : recorded);
  const { subject, result } = stored;
  const stopping = (problem: Problem): LookUpAnswer => ({
    ...stored,
    result: { ...result, error: worded({ ...problem, resource: subject.name }) },
  });
  if (!isSealed) return stopping(saved.problem);
  if (object.block("record")?.tainted) return stopping(STATE.tainted(object, shownOutputs(subject.outputs, entry)));
  if (facts.isToReplace(object, "record")) return { ...stored, result: { ...result, replace: true } };
  if (facts.isToReplace(object, "create")) return stored;
  if (changesKind(stack, entry, object)) {
    const isMeantToStay = entry.importFrom !== undefined || stack.moves.some(({ to }) => to.id === object.id);
    const problem = STATE.otherKind(object, shownOutputs(subject.outputs, entry), isMeantToStay);
    return isMeantToStay ? stopping(problem) : { ...stored, warnings: [...stored.warnings, problem] };
  }
  return compared(caller, stored, stopping);
}

/** Holds what state has against the code's login, and then against the API. */
async function compared(
  caller: Caller,
  stored: Examined,
  stopping: (problem: Problem) => LookUpAnswer,
): Promise<LookUpAnswer> {
  const { facts, agent } = caller.run;
  const { subject, recorded } = stored;
  const { entry, status } = recorded;
  const login = status.isVoid ? undefined : newLoginOf(caller, stored);
  const problem = login && (await loginProblem(caller, stored, login));
  if (problem) return stopping({ ...problem, message: agent.host.redactor.redact(problem.message) });
  const examined = withCodeChanges(login ? withNewLogin(stored, login) : stored);
  if (!entry.read || !facts.refreshes) return examined;
  return readQuietly(caller, status.isVoid && entry.kind.address ? atNewAddress(examined, subject) : examined);
}

/** A run here has seen it deleted at its new address, and was killed before state heard of that. */
function atNewAddress(examined: Examined, subject: Subject): Examined {
  // The look-up knows a connection that is as stored by its being the same object.
  const connection = subject.connection.movedFrom === undefined ? subject.connection : asSettled(subject.connection);
  return { ...examined, result: { ...examined.result, seenAt: undefined }, subject: { ...subject, connection } };
}
