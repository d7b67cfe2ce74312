// The two ways to a delete: a planned destroy, and the rollback of a create. Each has had its decision from the core.
import { stepError, type StepFailure, stop, toUserError } from "../../core/diagnostics";
import { asSettled, destroyFor, type Found, type Gone, kindOfRecord, type Written } from "../../core/driver";
import { ADVICE, LEAVING, whyNotRolledBack } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import { type CreateVerdict, type FailedCreate, onFailedCreate } from "../../core/ownership/decide";
import { type Holder, pendingHolder, twinsOf } from "../../core/ownership/holders";
import { isAt } from "../../state/addresses";
import type { PendingObject } from "../../state/pending";
import { type SavedOutputs, wasEverRead } from "../../state/saved-outputs";
import { sendsNothing } from "../../state/step";
import { fieldsOf, type JsonObject, toJson } from "../../values/json";
import { confirmDelete, type Deletion, type Read } from "../contract/after-delete";
import { readNow, unread } from "../contract/reads";
import { agreeingReads } from "../drift/reading";
import { pause } from "../processes/waiting";
import { type DestroyRequest, logOf, type StepCaller } from "../steps/driver";
import { outputsToPass, withHeldOutput } from "../steps/hidden-outputs";
import { driverFor, performRead, performWrite } from "../steps/perform";
import type { Caller } from "./run";

/** A new object may take a moment to be where its destroy looks. */
const PAUSES_FOR_NEW = [0.3, 1];

function destroyRequest({ run }: Caller, { id, name, record }: Holder): DestroyRequest {
  const current = run.stack.resources[id];
  const entry = current?.destroy.step.kind === record.destroy.step.kind ? current : undefined;
  const { step: action, timeout, retry } = destroyFor(current, record);
  const connection = { ...record.access, env: { ...entry?.env, ...record.access.env } };
  const passed = outputsToPass(record.outputs ?? { values: {}, notes: {} }, entry, run.agent.host.redactor);
  return { ...passed, name, step: "destroy", action, connection, inputs: record.inputs, timeout, retry };
}

/** How to read the object, if it is not known never to be found. Once the code has lost it, its record is enough for that. */
function readerOf(caller: Caller, { id, record }: Holder, request: DestroyRequest): Read | undefined {
  const entry = caller.run.stack.resources[id];
  const { connection, inputs, name, outputs, action } = request;
  if (outputs.notes.neverFound) return undefined;
  if (entry?.read?.kind === action.kind)
    return () =>
      readNow(caller, { entry, name, connection: asSettled(connection), inputs, outputs: record.outputs ?? outputs });
  const stored = record.destroy.read && { ...record.destroy.step, ...record.destroy.read };
  const implied = stored ?? (wasEverRead(outputs.notes) && driverFor(caller, request).document?.readStep(connection));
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

/** For a delete that failed, or found nothing. Undefined if read cannot tell. */
async function isStillThere(
  caller: Caller,
  { name, connection }: DestroyRequest,
  read: Read | undefined,
): Promise<boolean | undefined> {
  // At a new address, nothing may only mean that the address is wrong.
  if (!read || connection.movedFrom !== undefined || caller.signal?.aborted) return undefined;
  const sure = (): Promise<Found | Gone> =>
    read().then((shown) => (shown.is === "unread" ? Promise.reject(shown.error) : shown));
  return agreeingReads(caller, name, sure, () => "").then(
    ({ is }) => is === "found",
    () => undefined,
  );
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

/** Stands for the objects that one API deletes in one way. */
function collectionOf(caller: Caller, request: DestroyRequest): string {
  const { base = null, path = null } = driverFor(caller, request).address?.placeOf(request.connection) ?? {};
  return toJson([base, path, request.action]);
}

/** A reply that has more than the object may say why that is still there. */
function isProof({ isProven = false, outputs }: Written, before: JsonObject | undefined): boolean {
  return isProven && Object.keys(fieldsOf(outputs)).every((field) => !before || Object.hasOwn(before, field));
}

/** Runs the current destroy step, or its copy once the construct has left the code, with the recorded values. */
export async function deleteObject(caller: Caller, holder: Holder, isNew = false): Promise<Deletion> {
  const { name } = holder;
  const plain = destroyRequest(caller, holder);
  const read = readerOf(caller, holder, plain);
  const request = { ...plain, isRead: read !== undefined };
  const { plainDeletes } = caller.run.journal;
  const collection = collectionOf(caller, request);
  // Only a read from before it can tell a soft delete from a refused one. An API whose answers are proof needs none.
  const first = plainDeletes.has(collection) ? undefined : await read?.();
  const before = first?.is === "found" ? first.fields : undefined;
  const written = await sendDelete(caller, request, isNew);
  if (written.failure) return afterFailure(caller, request, read, written.failure, isNew);
  if (written.unproven === "nothing-there") {
    if (!isNew && (await isStillThere(caller, request, read))) throw stop(name, LEAVING.missed);
    return isNew ? "unproven" : "gone";
  }
  const isProven = isProof(written, before);
  if (isProven) plainDeletes.add(collection);
  if (!read || isProven) return written.unproven ? "unproven" : "deleted";
  const { inputs, outputs } = request;
  return confirmDelete(caller, request, written, {
    read,
    before,
    inputs,
    outputs,

    isFollowed: await mayCreate(caller, holder),
  });
}

/** Notes that a create block stands for no object. If Terraform hears of the failure, it taints the block, which says so. */
function noteVoid(caller: Caller, id: string, pending: PendingObject): void {
  const { journal, stack } = caller.run;
  if (!caller.isGone()) return journal.drop(id);
  journal.write(id, { ...pending, status: "deleted", outputs: null });
  journal.offerCreateAgain(stack, pending.resource);
}

async function rollBack(caller: Caller, holder: Holder, pending: PendingObject, shown: string): Promise<string> {
  try {
    const deletion = await deleteObject({ ...caller, signal: undefined }, holder, true);
    if (deletion === "unproven")
      return `The object that it had made, ${shown}, was not seen to be deleted. ${ADVICE.mayExist}`;
    noteVoid(caller, holder.createId, pending);
    return "The object that it had made was deleted again.";
  } catch (error) {
    return `The object that it had made, ${shown}, could not be deleted. ${ADVICE.mayExist} ${toUserError(error).message}`;
  }
}

/** What is known of a create that cannot be recorded. `storable` are its outputs, less any that hold a secret. */
type Abandoned = Pick<FailedCreate, "claimed" | "mayExist"> & { readonly storable: SavedOutputs | null };

async function decide(
  { run: { facts } }: Caller,
  holder: Holder,
  pending: PendingObject,
  known: Abandoned,
): Promise<CreateVerdict & { twin?: Holder }> {
  const holders = known.claimed ? (await facts.ofStack())().holders : [];
  const [twin] = [...twinsOf(holder, holders), ...twinsOf(holder, holders, "likely")];
  const verdict = onFailedCreate({
    ...pending.destroy,
    ...known,
    mayBeTheirs: pending.mayBeTheirs ?? false,
    canDestroy: !sendsNothing(pending.destroy.step),
    isHeld: twin !== undefined,
    isChecked: known.claimed && (await facts.state()) !== undefined,
  });
  return { ...verdict, twin };
}

/**
 * Deals with the object of a create that this run cannot record, and says what became of it. It runs to its end even if the
 * caller has gone. The pending file stays unless the object is deleted, or the user is told all that is known.
 */
export async function abandon(
  caller: Caller,
  id: string,
  pending: PendingObject,
  known: Abandoned,
): Promise<string | undefined> {
  const { journal, stack } = caller.run;
  const { claimed, mayExist, storable } = known;
  const entry = stack.resources[pending.resource];
  if (!kindOfRecord(stack, pending).hasObject) {
    noteVoid(caller, id, pending);
    return claimed || mayExist ? "The request may have had its effect, and the next apply sends it again." : undefined;
  }
  // First of all, so that no other run can record an object that is being deleted.
  if (claimed) journal.write(id, { ...pending, status: "left", outputs: storable }, entry?.sensitive);
  journal.of(id).made = undefined;
  const holder = pendingHolder(stack, [id, pending]);
  const { action, reason, twin } = await decide(caller, holder, pending, known);
  const shown = storable ? shownOutputs(storable, entry) : "";
  if (action === "delete") return rollBack(caller, holder, pending, shown);
  if (action === "leave")
    return `${shown} was not rolled back, ${whyNotRolledBack(reason, twin?.name)}. ${twin ? "" : ADVICE.mayExist}`;
  if (reason === "nothing-made") noteVoid(caller, id, pending);
  else if (!caller.isGone()) journal.drop(id);
  return undefined;
}
