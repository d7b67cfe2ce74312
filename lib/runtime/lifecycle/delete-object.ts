// The two ways to a delete: a planned destroy, and the rollback of a create. Each has had its decision from the core.
import { stepError, stop, toUserError } from "../../core/diagnostics";
import { destroyFor, type Found, type Gone, kindOfRecord, type Written } from "../../core/driver";
import { ADVICE, LEAVING, STATE, whyNotRolledBack } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import { type CreateVerdict, type FailedCreate, onFailedCreate } from "../../core/ownership/decide";
import { type Holder, pendingHolder, twinsOf } from "../../core/ownership/holders";
import type { PendingObject } from "../../state/pending";
import { type SavedOutputs, wasEverRead } from "../../state/saved-outputs";
import { sendsNothing } from "../../state/step";
import { PAUSES_FOR_NEW } from "../drift/read-back";
import { agreeingReads, readObject } from "../drift/reading";
import { pause } from "../processes/waiting";
import { type DestroyRequest, logOf, type StepCaller } from "../steps/driver";
import { outputsToPass, withHeldOutput } from "../steps/hidden-outputs";
import { driverFor, performRead, performWrite } from "../steps/perform";
import type { Caller } from "./run";

/** "deleted" has proof. "gone" was so already, as far as can be told. "unproven" may still be there. */
type Deletion = "deleted" | "gone" | "unproven";

function destroyRequest({ run }: Caller, { id, name, record }: Holder): DestroyRequest {
  const current = run.stack.resources[id];
  const entry = current?.destroy.step.kind === record.destroy.step.kind ? current : undefined;
  const { step: action, timeout, retry } = destroyFor(current, record);
  const connection = { ...record.access, env: { ...entry?.env, ...record.access.env } };
  const passed = outputsToPass(record.outputs ?? { values: {}, notes: {} }, entry, run.agent.host.redactor);
  return { ...passed, name, step: "destroy", action, connection, inputs: record.inputs, timeout, retry };
}

/** Whether read finds the object. Undefined if it cannot tell, or is not known ever to have found it. */
async function isStillThere(
  caller: Caller,
  { id, record }: Holder,
  request: DestroyRequest,
): Promise<boolean | undefined> {
  const entry = caller.run.stack.resources[id];
  const { connection, inputs, name, outputs, action } = request;
  if (outputs.notes.neverFound || caller.signal?.aborted) return undefined;
  const implied = wasEverRead(outputs.notes) && driverFor(caller, request).document?.readStep(connection);
  const read = async (): Promise<Found | Gone> => {
    if (entry?.read?.kind === action.kind)
      return readObject(
        caller,
        { entry, name, connection, inputs, outputs: record.outputs ?? outputs },
        { isFresh: true },
      );
    const result = implied && (await performRead(caller, { ...request, step: "read", action: implied, isFresh: true }));
    if (result && result.is !== "unsure") return result;
    throw stop(name, STATE.stepNotInCode("read"));
  };
  return agreeingReads(caller, name, read, () => "").then(
    ({ is }) => is === "found",
    () => undefined,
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

/** Runs the current destroy step, or its copy once the construct has left the code, with the recorded values. */
export async function deleteObject(caller: Caller, holder: Holder, isNew = false): Promise<Deletion> {
  const { name } = holder;
  const [request, log] = [destroyRequest(caller, holder), logOf(caller, name)];
  const { failure, unproven } = await sendDelete(caller, request, isNew);
  if (failure?.reach === "not-started") throw stepError(name, "destroy", failure);
  if (failure) {
    const isThere = await isStillThere(caller, holder, request);
    if (isThere !== false)
      throw stepError(name, "destroy", failure, isNew ? undefined : ADVICE.ifDestroyFindsNothing(name));
    log.say("destroy failed, but two reads agree that the object is gone");
    return "gone";
  }
  if (unproven === "nothing-there") {
    if (isNew) return "unproven";
    if (await isStillThere(caller, holder, request)) throw stop(name, LEAVING.missed);
    return "gone";
  }
  const isThere = unproven && (await isStillThere(caller, holder, request));
  if (isThere) log.warn(LEAVING.stillFound);
  return !unproven || isThere === false ? "deleted" : "unproven";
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
