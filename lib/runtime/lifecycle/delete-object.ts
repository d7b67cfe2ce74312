// A run's one way to a delete, for a planned destroy and for the rollback of a create. Each has had its decision from the core.
import { namingPaths } from "../../core/contract/forms";
import { type Ours, signsOfStranger } from "../../core/contract/likeness";
import { stepError, type StepFailure, stop } from "../../core/diagnostics";
import {
  asReadNow,
  asSettled,
  chosenId,
  destroyFor,
  type Found,
  type Gone,
  kindOfRecord,
  type Written,
} from "../../core/driver";
import { ADVICE, LEAVING } from "../../core/messages";
import type { Holder } from "../../core/ownership/holders";
import { REPLY_ID } from "../../core/ownership/messages";
import { isAt } from "../../state/addresses";
import { wasEverRead } from "../../state/saved-outputs";
import { fieldsOf, type JsonObject } from "../../values/json";
import { confirmDelete, type Deletion, type Read } from "../contract/after-delete";
import { readNow, type ReadOutcome, readUntil, unread } from "../contract/reads";
import { showsOurs } from "../contract/reply-id";
import { agreeingReads } from "../drift/reading";
import { pause } from "../processes/waiting";
import { type DestroyRequest, logOf, type StepCaller } from "../steps/driver";
import { outputsToPass, withHeldOutput } from "../steps/hidden-outputs";
import { driverFor, performRead, performWrite } from "../steps/perform";
import { type Caller, shownOutputsOf } from "./run";
import { noteWorkingLogin, requireWitness } from "./witness";

/** A new object may take a moment to be where its destroy looks. */
const PAUSES_FOR_NEW = [0.3, 1];

function destroyRequest({ run }: Caller, { id, name, record }: Holder): DestroyRequest {
  const current = run.stack.resources[id];
  const entry = current?.destroy.step.kind === record.destroy.step.kind ? current : undefined;
  const { step: action, timeout, retry } = destroyFor(current, record);
  const access = entry ? asReadNow(entry, record.access) : record.access;
  const connection = { ...access, env: { ...entry?.env, ...access.env } };
  const passed = outputsToPass(record.outputs ?? { values: {}, notes: {} }, entry, run.agent.host.redactor);
  return { ...passed, name, step: "destroy", action, connection, inputs: record.inputs, timeout, retry };
}

/** How to read the object. Once the code has lost it, its record is enough for that. */
function readerOf(caller: Caller, { id, record }: Holder, request: DestroyRequest): Read | undefined {
  const entry = caller.run.stack.resources[id];
  const { connection, inputs, name, outputs, action } = request;
  const hasHadRead = wasEverRead(outputs.notes) || outputs.notes.neverFound;
  if (entry?.read?.kind === action.kind)
    return () =>
      readNow(caller, { entry, name, connection: asSettled(connection), inputs, outputs: record.outputs ?? outputs });
  const stored = record.destroy.read && { ...record.destroy.step, ...record.destroy.read };
  const implied = stored ?? (hasHadRead && driverFor(caller, request).document?.readStep(connection));
  if (!implied || (entry && !entry.read)) return undefined;
  return async () => {
    const result = await performRead(caller, {
      ...request,
      connection: asSettled(connection),
      step: "read",
      action: implied,
      isFresh: true,
    });
    return result.is === "unsure" ? unread(stepError(name, "read", result.failure)) : result;
  };
}

/** What a read of the object is compared with. */
function oursOf({ run }: Caller, { id }: Holder, { name, connection, inputs, outputs }: DestroyRequest): Ours {
  const entry = run.stack.resources[id];
  return entry ? { entry, name, connection, inputs, outputs } : { inputs };
}

/** Stops a delete at an id from a reply, unless a read has shown our object there, or does now. */
async function requireOwnId(
  caller: Caller,
  holder: Holder,
  request: DestroyRequest,
  read: Read | undefined,
  isNew: boolean,
): Promise<void> {
  const { name, connection, inputs, outputs } = request;
  const driver = driverFor(caller, request);
  const isBorneOut = !outputs.notes.neverFound && (!isNew || wasEverRead(outputs.notes));
  if (!read || isBorneOut || chosenId(driver, connection, inputs) !== undefined) return;
  const isLate = ({ is }: ReadOutcome): boolean =>
    is === "gone" && isNew && !outputs.notes.neverFound && !driver.runsUserCode;
  const shown = await readUntil(
    caller,
    request,
    read,
    (one) => !isLate(one),
    () => false,
  );
  // A program's read may need more outputs than its create came to give.
  if (shown.is !== "found" && driver.runsUserCode && isNew) return;
  if (shown.is !== "found" || !showsOurs(oursOf(caller, holder, request), shown.fields))
    throw stop(name, REPLY_ID.unproven(holder, shownOutputsOf(caller, holder), shown.is === "found", isNew));
}

async function hasUpdateInDoubt({ run: { journal, facts } }: Caller, { createId }: Holder): Promise<boolean> {
  const step = (await facts.statusOf(createId)).object?.block("updateStep");
  return step?.tainted === true || journal.files.updates(createId).some(({ outputs }) => !outputs);
}

/** Stops at an object that has neither the recorded values nor the code's. */
async function refuseStranger(
  caller: Caller,
  holder: Holder,
  request: DestroyRequest,
  fields: JsonObject,
): Promise<void> {
  const { name, connection, inputs, outputs } = request;
  const entry = caller.run.stack.resources[holder.id];
  const signs = (values: JsonObject): string[] =>
    signsOfStranger({ ...oursOf(caller, holder, request), inputs: values }, fields, outputs.notes.rewritten);
  const isNamed = chosenId(driverFor(caller, request), connection, inputs) !== undefined;
  if (isNamed || [inputs, entry?.inputs ?? inputs].some((values) => signs(values).length === 0)) return;
  if (await hasUpdateInDoubt(caller, holder)) return;
  const { code, message } = REPLY_ID.reused(signs(inputs));
  throw stop(name, { code, message: `${message} ${REPLY_ID.notDeleted(name)}` });
}

/** Stops where nothing is at an id that an unfinished update may have changed. */
async function refuseIfRenamed(caller: Caller, holder: Holder): Promise<void> {
  const { name, record } = holder;
  const { stack } = caller.run;
  const isInDoubt = await hasUpdateInDoubt(caller, holder);
  const isByField = kindOfRecord(stack, record).address?.mayRename(record.access) ?? true;
  if (isInDoubt && isByField && namingPaths(record.inputs, record.outputs?.values.id).length > 0)
    throw stop(name, LEAVING.maybeRenamed(name, shownOutputsOf(caller, holder)));
}

/** For a delete that failed, or found nothing. Undefined if read cannot tell. */
async function isStillThere(
  caller: Caller,
  { name, connection, action }: DestroyRequest,
  read: Read | undefined,
): Promise<boolean | undefined> {
  // At a new address, nothing may only mean that the address is wrong.
  if (!read || connection.movedFrom !== undefined || caller.signal?.aborted) return undefined;
  const sure = (): Promise<Found | Gone> =>
    read().then((shown) => (shown.is === "unread" ? Promise.reject(shown.error) : shown));
  const reached = { access: connection, destroy: { step: action } };
  return agreeingReads(caller, name, sure, () => "")
    .then((shown) => shown.is === "found" || requireWitness(caller, name, reached, shown.doubt).then(() => false))
    .catch(() => undefined);
}

/** Whether this run may create an object that takes the name of one that it deletes. */
async function mayCreate({ run: { facts, stack } }: Caller, holder: Holder): Promise<boolean> {
  const { holders, hasSuccessor } = (await facts.ofStack())();
  const wanted = Object.entries(stack.resources).flatMap(([id, { keys }]) =>
    (keys ?? [undefined]).map((key) => ({ id, key })),
  );
  return (
    hasSuccessor(holder) ||
    wanted.some((address) => hasSuccessor(address) && !holders.some((one) => isAt(one, address)))
  );
}

async function sendDelete(caller: Caller, request: DestroyRequest, isNew: boolean): Promise<Written> {
  const work = (held: StepCaller): Promise<Written> => performWrite(held, request);
  caller.run.journal.noteWrite();
  // Destroy has no key, so a sealed value in what it prints could not be recognised.
  const mayPrintSealed = request.outputs.notes.sealed && driverFor(caller, request).runsUserCode;
  let written = await (mayPrintSealed ? withHeldOutput(caller, work, () => false) : work(caller));
  for (const seconds of isNew ? PAUSES_FOR_NEW : [])
    if (written.unproven === "nothing-there") written = await pause(seconds).then(() => work(caller));
  return written;
}

async function afterFailure(
  caller: Caller,
  request: DestroyRequest,
  read: Read | undefined,
  failure: StepFailure,
  isNew: boolean,
): Promise<Deletion> {
  const { name } = request;
  if (failure.reach === "not-started") throw stepError(name, "destroy", failure);
  if ((await isStillThere(caller, request, read)) !== false)
    throw stepError(name, "destroy", failure, isNew ? undefined : ADVICE.ifDestroyFindsNothing(name));
  logOf(caller, name).say("destroy failed, but two reads agree that the object is gone");
  return "gone";
}

/** A reply that has more than the object may say why that is still there. */
function isProof({ isProven = false, outputs }: Written, before: JsonObject | undefined): boolean {
  return isProven && Object.keys(fieldsOf(outputs)).every((field) => !before || Object.hasOwn(before, field));
}

async function afterNothingThere(
  caller: Caller,
  holder: Holder,
  request: DestroyRequest,
  read: Read | undefined,
): Promise<Deletion> {
  if (await isStillThere(caller, request, read)) throw stop(holder.name, LEAVING.missed);
  await refuseIfRenamed(caller, holder);
  return "gone";
}

async function fieldsBefore(
  caller: Caller,
  { record }: Holder,
  read: Read | undefined,
): Promise<JsonObject | undefined> {
  const first = await read?.();
  if (first?.is !== "found") return undefined;
  noteWorkingLogin(caller, record);
  return first.fields;
}

/** A delete that found nothing needs a witness, and one that worked is a witness for others. */
async function witnessDelete(caller: Caller, { name, record }: Holder, written: Written): Promise<void> {
  await requireWitness(caller, name, record, written.doubt, ADVICE.ifDestroyFindsNothing(name));
  if (!written.unproven) noteWorkingLogin(caller, record);
}

/** Runs the current destroy step, or its copy once the construct has left the code, with the recorded values. */
export async function deleteObject(caller: Caller, holder: Holder, isNew = false): Promise<Deletion> {
  const plain = destroyRequest(caller, holder);
  const reader = readerOf(caller, holder, plain);
  await requireOwnId(caller, holder, plain, reader, isNew);
  // What read has never found, it cannot show to be gone.
  const read = plain.outputs.notes.neverFound ? undefined : reader;
  const request = { ...plain, isRead: read !== undefined };
  // Only a read from before it can tell a stranger's object from ours, and a soft delete from a refused one.
  const before = await fieldsBefore(caller, holder, read);
  if (before) await refuseStranger(caller, holder, request, before);
  const written = await sendDelete(caller, request, isNew);
  if (written.failure) return afterFailure(caller, request, read, written.failure, isNew);
  if (!isNew) await witnessDelete(caller, holder, written);
  if (written.unproven === "nothing-there")
    return isNew ? "unproven" : afterNothingThere(caller, holder, request, read);
  if (!read || isProof(written, before)) return written.unproven ? "unproven" : "deleted";
  const { inputs, outputs } = request;
  return confirmDelete(caller, request, written, {
    read,
    before,
    inputs,
    outputs,
    isFollowed: written.isAccepted === true && (await mayCreate(caller, holder)),
  });
}
