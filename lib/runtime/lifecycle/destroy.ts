import * as v from "valibot";
import { stop, UserError } from "../../core/diagnostics";
import { placeOf } from "../../core/driver";
import { IMPORT, LEAVING, STATE, UNRECORDED, whyLeft, whyStopped } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import {
  decideDeparture,
  type Decision,
  type Holder,
  holderOf,
  isForgottenInCode,
  type StackFacts,
} from "../../core/ownership/holders";
import { same } from "../../core/ownership/identity";
import { isSpentOn } from "../../core/ownership/imports";
import { lookalikeAdvice, renameAdvice } from "../../core/ownership/lookalikes";
import { LOST } from "../../core/ownership/messages";
import { isUnfinishedImport, type Status, statusesIn } from "../../core/status";
import type { Job } from "../../protocol/jobs";
import { foundKey, lastLookUp, type LookedUp } from "../../protocol/look-up";
import { objectName } from "../../protocol/manifest";
import { isNamedIn } from "../../protocol/surroundings";
import { isAt } from "../../state/addresses";
import { isRecordable, type PendingObject } from "../../state/pending";
import { isRecordInput, type ObjectRecord, RecordSchema } from "../../state/record";
import { SavedOutputsSchema, withSensitive } from "../../state/saved-outputs";
import { sensitiveOutputsOf } from "../../state/state";
import { sendsNothing } from "../../state/step";
import { isLater, upgradedRecord } from "../../state/upgrade";
import { pick } from "../../values/json";
import { logOf } from "../steps/driver";
import { requireFreeName } from "./before-create";
import { deleteObject } from "./delete-object";
import { confirmGone, refuseToSupersede, requireKnownPlan, requireReadyToDelete } from "./guards";
import type { JournalEntry } from "./journal";
import { warnOfPending } from "./review";
import { type Caller, nameOf, shownOutputsOf } from "./run";

function parseRecord(caller: Caller, input: unknown): ObjectRecord | undefined {
  if (!isRecordInput(input)) return undefined;
  const parsed = v.safeParse(RecordSchema, upgradedRecord(input));
  if (parsed.success) return parsed.output;
  throw stop(nameOf(caller), STATE.damagedAtDestroy(isLater(input.scripted_format)));
}

function stopAt(caller: Caller, holder: Holder, decision: Decision, { stack, holders }: StackFacts): UserError {
  const { code, message } = whyStopped(decision, holder.name, shownOutputsOf(caller, holder));
  const newcomers = Object.entries(stack.resources)
    .filter(([id]) => !holders.some((other) => other.id === id))
    .map(([id, entry]) => ({ id, place: placeOf(entry), inputs: entry.inputs }));
  const advice =
    decision.reason === "protected" ? [lookalikeAdvice(stack, holder, newcomers) ?? renameAdvice(stack, holder)] : [];
  return new UserError(code, [message, ...advice, "Its object was not deleted."].join(" "), holder.name);
}

/** Says what the decision could not take into account. */
function warnOfDoubts(caller: Caller, holder: Holder, { holders, isLeaving, statusOf }: StackFacts): void {
  const log = logOf(caller, holder.name);
  if (!statusOf(holder.createId).object) log.warn(LEAVING.notChecked);
  const successor = holders.find(
    (other) => other.createId !== holder.createId && isAt(other, holder) && !isLeaving(other),
  );
  if (successor && same(successor.identity, holder.identity) !== "no") log.warn(LEAVING.mayBeSuccessor(holder));
}

async function carryOut(caller: Caller, holder: Holder, decision: Decision, facts: StackFacts): Promise<void> {
  const log = logOf(caller, holder.name);
  const outputs = `Its outputs were ${shownOutputsOf(caller, holder)}.`;
  if (decision.reason === "planned" || decision.reason === "retained")
    await requireFreeName(caller, holder, decision.reason === "retained");
  if (decision.action === "leave") {
    const line = `${whyLeft(decision.reason, decision.rival)}. ${outputs}`;
    if (decision.reason === "unfinished-import") return log.warn(LEAVING.unfinishedImport(line));
    const isInDoubt = decision.rival?.differing?.length || decision.rival?.isUnknownImport;
    return decision.reason === "held" && isInDoubt ? log.warn(line) : log.say(line);
  }
  await requireReadyToDelete(caller, holder);
  const deletion = await deleteObject(caller, holder);
  if (deletion !== "deleted")
    log.say(
      `it leaves state ${deletion === "gone" ? "as gone" : "without having been seen to be deleted"}. ${outputs}`,
    );
  warnOfDoubts(caller, holder, facts);
}

/** Notes what became of an object, for a run that finds its create block still in state, or its `importFrom` in the code. */
function noteDeparture(
  caller: Caller,
  { id, key, createId, record }: Holder,
  isDeleted: boolean,
  isHandedOver?: true,
): void {
  const { facts, journal, stack } = caller.run;
  const { outputs } = record;
  const sensitive = outputs?.notes.sensitive ?? [];
  // What was sensitive in a deleted object is of no more use.
  const kept =
    outputs && isDeleted ? { ...outputs, values: pick(outputs.values, (name) => !sensitive.includes(name)) } : outputs;
  const status = isDeleted ? "deleted" : "released";
  journal.dropUpdates(createId);
  const file = {
    ...record,
    key,
    outputs: kept,
    resource: id,
    state: facts.stateName,
    isHandedOver,
    isSearched: undefined,
  };
  journal.write(createId, { ...file, status }, sensitive);
  if (isDeleted) journal.offerCreateAgain(stack, id);
}

/** Deletes an object that the plan destroys, unless the decision on it is another. */
async function letGo(caller: Caller, holder: Holder, retain?: boolean): Promise<Decision> {
  const entry = caller.run.journal.of(holder.createId);
  await requireKnownPlan(caller, holder);
  await confirmGone(caller);
  const facts = (await caller.run.facts.ofStack())();
  const decision = decideDeparture(facts, holder, retain);
  if (decision.action === "stop") throw stopAt(caller, holder, decision, facts);
  const left: JournalEntry["left"] = (entry.left = { holder, reason: decision.reason });
  await carryOut(caller, holder, decision, facts).catch((error: unknown) => {
    entry.left = undefined;
    throw error;
  });
  left.isDeleted = decision.action === "delete" || decision.reason === "gone";
  const isForgotten = decision.reason === "forgotten-in-code" || decision.reason === "forgotten-in-run";
  noteDeparture(caller, holder, left.isDeleted, (isForgotten && decision.rival !== undefined) || undefined);
  return decision;
}

export async function destroy(caller: Caller, job: Job<"destroy">): Promise<void> {
  const { facts, journal, stack } = caller.run;
  const stored = parseRecord(caller, job.record);
  if (!stored)
    return logOf(caller, nameOf(caller)).say(
      "the block that had this name was not made by cdktf-scripted. Its object is left as it is.",
    );
  const createId = String(job.id);
  const { object } = await facts.statusOf(createId);
  const outputs = stored.outputs && withSensitive(stored.outputs, object && sensitiveOutputsOf(object));
  // The record has the key from before any move in this plan.
  const { key } = object ?? stored;
  const holder = holderOf(stack, createId, { id: caller.resource, key }, { ...stored, outputs });
  const log = logOf(caller, holder.name);
  // Its create block comes next, and may have the pending file.
  if (!outputs) return log.warn("its outputs were never recorded, so destroy cannot run from its record.");

  const { reason } = await letGo(caller, holder, job.declared && (job.declared.retain ?? false));
  journal.markDone(createId, "unrecorded");
  const importFrom = stack.resources[holder.id]?.importFrom;
  if (
    reason === "planned" &&
    importFrom &&
    isSpentOn(outputs, importFrom) &&
    !(await facts.intent()).hasSuccessor(holder)
  )
    log.warn(IMPORT.namesDeleted);
}

async function letPendingGo(caller: Caller, { createId, object }: Status, file: PendingObject): Promise<void> {
  if (file.status === "released") return;
  if (!isRecordable(file.status)) {
    warnOfPending(caller, [createId, file]);
    // A plan replaces such a block only if the user has asked for a new object.
    if (object && (await caller.run.facts.intent()).hasSuccessor(object)) caller.run.journal.drop(createId);
    return;
  }
  const holder = holderOf(caller.run.stack, createId, object ?? { id: caller.resource, key: file.key }, file);
  await letGo(caller, holder, file.destroy.retain || undefined);
}

/** Whether a destroy would do anything to the object of a create block that has no outputs. */
function wouldDelete({ stack, forget, hasSuccessor }: StackFacts, status: Status): boolean {
  const { object } = status;
  if (!object || status.is !== "lost" || status.file || isUnfinishedImport(status) || hasSuccessor(object))
    return false;
  const { destroy, kind } = stack.resources[object.id] ?? {};
  const isLeft = destroy?.retain === true || (destroy && sendsNothing(destroy.step)) || kind?.hasObject === false;
  return !isLeft && !isForgottenInCode(stack, object) && !isNamedIn(forget, objectName(stack, object.id, object.key));
}

/** Stops at a create block that is the last trace of an object. The first to stop lists them all. */
async function refuseIfLost(caller: Caller, status: Status): Promise<void> {
  const { facts, journal, stack } = caller.run;
  const [state, known] = [await facts.state(), (await facts.ofStack())()];
  const { removes } = await facts.intent();
  const earlier = state && lastLookUp(state);
  const said = ({ object }: Status): Partial<LookedUp> =>
    (object && known.lookedUp[foundKey(object.id, object.key)]) ?? {};
  const lastOutputs = (one: Status): string | undefined =>
    said(one).lastOutputs ?? earlier?.get(one.createId)?.outputs ?? earlier?.get(one.createId)?.lastOutputs;
  const isLost = (one: Status): boolean => wouldDelete(known, one) && lastOutputs(one) === undefined;
  const name = nameOf(caller, status.object?.key);
  if (!isLost(status)) {
    const last = v.safeParse(SavedOutputsSchema, lastOutputs(status));
    const shown = last.success ? shownOutputs(last.output, stack.resources[caller.resource]) : "";
    return logOf(caller, name).warn(UNRECORDED.notDestroyed(shown));
  }
  const others = state && !journal.hasListedLost ? statusesIn(state, journal.files) : [];
  journal.hasListedLost = true;
  const all = others.flatMap((one) => {
    const { object, createId } = one;
    if (!object || !isLost(one) || !(createId === status.createId || removes(createId, object))) return [];
    const why = said(one).unfound ?? (stack.resources[object.id] ? LOST.why.noRead : LOST.why.leftCode);
    return [{ name: objectName(stack, object.id, object.key), why }];
  });
  throw stop(name, LOST.atDestroy(name, all));
}

/** A create block is being destroyed, and this run has not dealt with its record. */
export async function destroyUnrecorded(caller: Caller, createId: string): Promise<void> {
  const { facts, journal, stack } = caller.run;
  const status = await facts.statusOf(createId);
  if (status.isVoid && status.file?.isSearched) logOf(caller, nameOf(caller, status.object?.key)).say(LOST.neverMade);
  if (journal.of(createId).left || status.isVoid || ["failed", "refused", "tainted"].includes(status.is)) return;
  // After a rename, a failed apply or -target, Terraform may not have the record go first.
  if ("record" in status && !status.object.block("record")?.tainted) return refuseToSupersede(caller, status.object);
  // Terraform has dropped a tainted record without its provisioner.
  if ("record" in status) return void (await letGo(caller, holderOf(stack, createId, status.object, status.record)));
  return status.file ? letPendingGo(caller, status, status.file) : refuseIfLost(caller, status);
}
