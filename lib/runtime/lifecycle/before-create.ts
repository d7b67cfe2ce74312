// What keeps a create from a stranger's object, and from making a second one of ours.
import { isSilent } from "../../core/contract/forms";
import { hasMore, hasOurFields, isAsCodeSays, isLikeOurs, likenessOf } from "../../core/contract/likeness";
import { type Problem, stop, toUserError } from "../../core/diagnostics";
import type { Subject } from "../../core/drift/subject";
import { chosenId, type Identity, type Listed } from "../../core/driver";
import { holdsSecret, shownOutputs } from "../../core/outputs";
import { type Holder, pendingHolder, withChosenId } from "../../core/ownership/holders";
import { identityOf, same } from "../../core/ownership/identity";
import { namedImport } from "../../core/ownership/imports";
import { matchUp } from "../../core/ownership/lost";
import { NAME, SECOND, shownIds } from "../../core/ownership/messages";
import { isKnown, withUnknownsFrom } from "../../protocol/manifest";
import { isNamedIn } from "../../protocol/surroundings";
import { isAt } from "../../state/addresses";
import type { PendingEntry, PendingObject } from "../../state/pending";
import { secretPaths } from "../../state/secret-ref";
import type { StoredObject } from "../../state/state";
import { fromTracked } from "../../state/tracked-values";
import { valueAt, withoutPath } from "../../values/field-path";
import { type Json, type JsonObject, sameJson } from "../../values/json";
import { hasIdFromReply } from "../contract/reply-id";
import { type FoundObject, learnEchoes } from "../drift/reading";
import { logOf } from "../steps/driver";
import { leftAt, warnOfPending } from "./review";
import { type Caller, entryOf, nameOf, objectAt, type ObjectJob, shownOutputsOf, soughtBy } from "./run";
import { listedBefore, lookalikesIn, readUnderName, Search, withId } from "./search";

/** What a create knows of the API beforehand. */
export interface Beforehand {
  /** Why it must not be sent. */
  readonly problem?: Problem;
  /** The outputs of the object that has its name already. */
  readonly existing?: string;
  /** Its id, if the create could only erase what else that object has, and so is not sent. */
  readonly keptId?: Json;
  /** Its collection, if the API chooses the id. */
  readonly listed?: readonly Listed[];
}

/** Undefined if the API chooses its id. */
function namedObject(caller: Caller, job: ObjectJob): { subject: Subject; identity: Identity } | undefined {
  const sought = soughtBy(caller, job);
  const { entry, connection: access, inputs } = sought;
  const id = chosenId(entry.kind, access, inputs);
  if (id === undefined) return undefined;
  const subject = withId(sought, id);
  const record = { access, inputs, outputs: subject.outputs, destroy: entry.destroy };
  return { subject, identity: identityOf(caller.run.stack, objectAt(caller, job.key), record) };
}

/** Whether a pending file is of a create under that very name. */
function isOfName({ run: { stack } }: Caller, entry: PendingEntry, identity: Identity | undefined): boolean {
  const earlier = withChosenId(stack, pendingHolder(stack, entry));
  return identity !== undefined && earlier !== undefined && same(earlier.identity, identity) === "yes";
}

/** What state has of an earlier create that left no record. */
async function failedBlockOf(caller: Caller, { key }: ObjectJob): Promise<StoredObject | undefined> {
  const here = objectAt(caller, key);
  return (await caller.run.facts.state())?.objects.find((one) => isAt(one, here) && !one.record);
}

/** The inputs of an earlier create of ours that has left what has its name, by this folder's note or by its block in state. */
async function leftBy(
  caller: Caller,
  job: ObjectJob,
  subject: Subject,
  identity: Identity,
  fields: JsonObject,
): Promise<JsonObject | undefined> {
  const { journal, facts } = caller.run;
  const noted = journal
    .fromEarlierRuns()
    .filter((entry) => entry[1].state === facts.stateName && isOfName(caller, entry, identity))
    .filter(([, { status }]) => ["started", "left", "created"].includes(status));
  const note = noted.find(([, { inputs }]) => isLikeOurs(likenessOf({ ...subject, inputs }, fields)));
  if (note) return note[1].inputs;
  const failed = await failedBlockOf(caller, job);
  const { inputs } = fromTracked(failed?.created ?? {});
  // A create that was stopped here has a failed block too, so that counts only where this would not have stopped it.
  return failed && isAsCodeSays({ ...subject, inputs }, fields) ? inputs : undefined;
}

/** Its fields, less those where it has our own secret or a mask. Any other value there may be a stranger's secret. */
async function withoutOurSecrets(caller: Caller, subject: Subject, found: FoundObject): Promise<JsonObject> {
  await learnEchoes(caller, subject, found.outputs);
  const isOurs = (value: Json = null): boolean => isSilent(value) || holdsSecret(value, caller.agent.host.redactor);
  return secretPaths(subject.entry.secrets)
    .filter((path) => isOurs(valueAt(found.fields, path)))
    .reduce((fields, path) => withoutPath(fields, path), found.fields);
}

/** What follows from the object that has its name. */
async function judgeExisting(
  caller: Caller,
  job: ObjectJob,
  subject: Subject,
  identity: Identity,
  found: FoundObject,
): Promise<Beforehand> {
  const existing = shownOutputs(subject.outputs, subject.entry);
  const fields = await withoutOurSecrets(caller, subject, found);
  const earlier = await leftBy(caller, job, subject, identity, fields);
  if (!isAsCodeSays(subject, fields)) return earlier ? { existing } : { problem: NAME.taken(existing) };
  const onlyErases = hasMore(subject, fields) && sameJson(earlier ?? subject.inputs, subject.inputs);
  return { existing, keptId: onlyErases ? subject.outputs.values.id : undefined };
}

/** Looks under the name that a create gives its object. `deleted` are about to go. */
export async function lookFirst(caller: Caller, job: ObjectJob, deleted: readonly Holder[] = []): Promise<Beforehand> {
  const { journal, facts } = caller.run;
  const entry = entryOf(caller);
  const named = entry.kind.address?.looksFirst(entry) ? namedObject(caller, job) : undefined;
  if (!named) return {};
  const { subject, identity } = named;
  const { holders, isLeaving } = (await facts.ofStack())();
  const hasName = (holder: Holder): boolean => same(holder.identity, identity) === "yes";
  const going = [
    ...journal.left.filter(({ isDeleted }) => isDeleted).map(({ holder }) => holder),
    ...holders.filter(hasName).filter((one) => isLeaving(one) || isAt(one, objectAt(caller, job.key))),
    ...deleted,
  ];
  // Nothing is a stranger's within an object that this run has made, such as the settings that it starts with.
  const isWithin = ({ identity: { location }, record }: Holder): boolean =>
    location !== undefined &&
    !("mayBeTheirs" in record && record.mayBeTheirs) &&
    identity.location?.startsWith(location) === true &&
    location !== identity.location;
  if (going.some(hasName) || journal.made.some((holder) => !holder.isUnfinishedImport && isWithin(holder))) return {};
  try {
    const found = await readUnderName(caller, subject);
    if (found.is === "gone")
      return found.doubt && !found.doubt.isWitnessed ? { problem: NAME.unchecked(found.doubt) } : {};
    return await judgeExisting(caller, job, subject, identity, found);
  } catch (error) {
    return { problem: NAME.unchecked(toUserError(error).problem) };
  }
}

/** Stops a replace whose create would find its name taken, while the old object is still in state. */
export async function requireFreeName(caller: Caller, holder: Holder, isKept: boolean): Promise<void> {
  const { id, key, name, record } = holder;
  const entry = caller.run.stack.resources[id];
  const access = entry?.importFrom === undefined && entry?.kind.address?.planned(entry, record.access);
  if (!entry || !access || !isKnown(access) || !(await caller.run.facts.intent()).hasSuccessor(holder)) return;
  const inputs = withUnknownsFrom(entry.inputs, record.inputs);
  const { problem } = await lookFirst(caller, { key, inputs, access }, isKept ? [] : [holder]);
  if (problem)
    throw stop(name, {
      ...problem,
      message: `it is to be replaced, and its old object was left as it is: ${problem.message}`,
    });
}

/** An id that no read has borne out may be a task's. */
function provenIdIn({ status, outputs }: PendingObject): string | undefined {
  const id = outputs?.values.id;
  return status !== "left" && typeof id === "string" && !outputs?.notes.neverFound ? id : undefined;
}

/** The ids under which the object of a pending file may exist. Undefined if a read cannot tell. */
async function stillThere(caller: Caller, job: ObjectJob, [, file]: PendingEntry): Promise<string[] | undefined> {
  const { entry, name } = soughtBy(caller, job);
  const { status, access: connection, inputs } = file;
  const knownId = provenIdIn(file);
  // The API may still be at work on a create, so a list that lacks its object proves nothing.
  const isTold = knownId !== undefined || (status === "started" && !hasIdFromReply({ entry, connection, inputs }));
  if (!entry.read || file.destroy.step.kind !== entry.read.kind) return undefined;
  const search = new Search(caller, (await caller.run.facts.ofStack())().holders);
  const found = await search.candidates({ entry, name, connection, inputs }, knownId).catch(() => undefined);
  const [match] = found ? matchUp([found]) : [];
  if (match?.is === "found") return [match.object.id];
  if (match?.is === "unclear") return match.candidates.map((one) => one.id);
  return match && isTold ? [] : undefined;
}

/** Stops while this folder knows of an object that an earlier run may have made for the same resource. */
async function refuseSecond(caller: Caller, job: ObjectJob): Promise<void> {
  const { journal, facts, stack } = caller.run;
  const here = objectAt(caller, job.key);
  const identity = namedObject(caller, job)?.identity;
  const isReplace = journal.left.some(({ holder }) => isAt(holder, here));
  for (const entry of await leftAt(caller, here)) {
    const [id, { state, status, outputs }] = entry;
    if (state === facts.stateName && isOfName(caller, entry, identity)) continue;
    if (state !== facts.stateName || status === "imported" || isReplace) {
      warnOfPending(caller, entry);
      continue;
    }
    const ids = await stillThere(caller, job, entry);
    if (ids?.length === 0) {
      journal.drop(id);
      continue;
    }
    const noted = outputs ? shownOutputsOf(caller, pendingHolder(stack, entry)) : undefined;
    const known = ids && !ids.includes("") ? `${noted ? "" : "what may be "}${shownIds(ids)}` : noted;
    journal.of(id).isWarnedOf = true;
    throw stop(here.name, SECOND.refused(here.name, known));
  }
}

/** Names what looks like its object. Unless a create has failed, which may have made that, it may as well be a stranger's. */
async function warnOfLookalikes(caller: Caller, job: ObjectJob): Promise<Beforehand> {
  const { journal, facts } = caller.run;
  const sought = soughtBy(caller, job);
  const all = sought.entry.read && !namedObject(caller, job) ? await listedBefore(caller, sought) : undefined;
  if (!all || all.length === 0) return {};
  const failed = await failedBlockOf(caller, job);
  if (all === "partial") {
    if (failed) logOf(caller, sought.name).warn(SECOND.unlisted);
    return {};
  }
  const { holders } = (await facts.ofStack())();
  const known = [...holders, ...journal.left.map(({ holder }) => holder)];
  const versions = [sought, ...(failed?.created ? [{ ...sought, inputs: fromTracked(failed.created).inputs }] : [])];
  const ids = new Set(versions.flatMap((one) => lookalikesIn(caller, one, all, known)));
  const [, sent] = isNamedIn(facts.forget, sought.name) ? [] : versions;
  const made = all.filter(
    ({ id, fields }) => sent && ids.has(id) && hasOurFields(likenessOf(withId(sent, id), fields)),
  );
  if (made.length > 0)
    throw stop(sought.name, SECOND.refused(sought.name, `what may be ${shownIds(made.map(({ id }) => id))}`));
  if (ids.size > 0) logOf(caller, sought.name).warn(SECOND.lookalikes([...ids]));
  return { listed: all };
}

/** It throws if the create must not be sent. */
export async function beforeCreate(caller: Caller, job: ObjectJob): Promise<Beforehand> {
  const name = nameOf(caller, job.key);
  if (!entryOf(caller).kind.hasObject) return {};
  await refuseSecond(caller, job);
  const { problem, existing, keptId } = await lookFirst(caller, job);
  const isSpent = problem?.code === "already-exists" && namedImport(job.import) !== undefined;
  if (problem)
    throw stop(name, isSpent ? { ...problem, message: `${problem.message} ${NAME.importIsSpent(name)}` } : problem);
  if (existing) logOf(caller, name).say(NAME.asCodeSays(existing, keptId === undefined));
  return { existing, keptId, ...(await warnOfLookalikes(caller, job)) };
}
