import * as v from "valibot";
import type { DepartureVerdict } from "../../core/decide";
import { UserError } from "../../core/errors";
import { type Holder, holderOf, ruleOn, type Scene } from "../../core/holders";
import { same } from "../../core/identity";
import { lookalikeAdvice, renameAdvice } from "../../core/lookalikes";
import { isSpentOn } from "../../core/spent-imports";
import { NOT_CHECKED, TAKE_OVER, whyLeft, whyStopped } from "../../core/wording";
import { forgetSetting } from "../../protocol/forget";
import type { Job } from "../../protocol/jobs";
import { isAt, REPLACE_RISK, replaceFlag } from "../../state/addresses";
import { isRecordable } from "../../state/pending";
import { isRecordInput, type ObjectRecord, RecordSchema } from "../../state/record";
import { withSensitive } from "../../state/saved-outputs";
import { sensitiveOutputsOf } from "../../state/state";
import { isLater, upgradedRecord } from "../../state/upgrade";
import { pick } from "../../values/json";
import { logOf } from "../steps/log";
import { shownOutputs } from "../steps/outputs";
import {
  confirmGone,
  requireKnownAddress,
  requireKnownPlan,
  requireSecretsOfCreate,
  requireSensitiveOutputs,
} from "./before-destroy";
import { offerCreateAgain } from "./create-again";
import { deleteObject } from "./delete-object";
import { requireFreeName } from "./existing";
import type { Entry } from "./journal";
import { refuseToSupersede } from "./orphan-guard";
import { warnOfPending } from "./review";
import { type Caller, nameOf, outputsShown } from "./run";

function parseRecord(caller: Caller, input: unknown): ObjectRecord | undefined {
  if (!isRecordInput(input)) return undefined;
  const parsed = v.safeParse(RecordSchema, upgradedRecord(input));
  if (parsed.success) return parsed.output;
  const cause = isLater(input.scripted_format)
    ? "is from a later cdktf-scripted. Upgrade"
    : "is damaged. Restore the state";
  throw new UserError(
    "record-unreadable",
    `${nameOf(caller)}: destroy cannot read its record in state, which ${cause}. Nothing was deleted.`,
  );
}

/** Says what the verdict could not take into account. */
async function warnOfDoubts(caller: Caller, holder: Holder, { holders, isLeaving }: Scene): Promise<void> {
  const log = logOf(caller, holder.name);
  if (!(await caller.run.facts.state())?.objectOf(holder.createId)) log.warn(`${NOT_CHECKED}.`);
  const successor = holders.find(
    (other) => other.createId !== holder.createId && isAt(other, holder) && !isLeaving(other),
  );
  if (!successor || same(successor.identity, holder.identity) === "no") return;
  log.warn(
    `its replacement was made first, and has the same outputs. If they were one object, it is gone. ${REPLACE_RISK} ` +
      `To create it again, apply with ${replaceFlag(holder.id, holder.key)}.`,
  );
}

/** Deletes an object that the plan destroys, unless the verdict on it is another. */
async function letGo(caller: Caller, holder: Holder, retain?: boolean): Promise<DepartureVerdict["reason"]> {
  const { facts, journal, manifest } = caller.run;
  const { name, createId } = holder;
  await requireKnownPlan(caller, holder);
  await confirmGone(caller);
  const scene = (await facts.scene())();
  const ruling = ruleOn(scene, holder, retain);
  const outputs = outputsShown(caller, holder);
  if (ruling.action === "stop") {
    const { code, message } = whyStopped(ruling.reason, name, outputs, ruling.other);
    const newcomers = Object.entries(manifest.resources)
      .filter(([id]) => !scene.holders.some((other) => other.id === id))
      .map(([id, { endpoint, inputs }]) => ({ id, endpoint, inputs }));
    const advice = lookalikeAdvice(manifest, holder, newcomers) ?? renameAdvice(manifest, holder);
    throw new UserError(
      code,
      `${name}: ${message} ${ruling.reason === "protected" ? `${advice} ` : ""}Its object was not deleted.`,
    );
  }
  const left: Entry["left"] = { holder, reason: ruling.reason };
  journal.of(createId).left = left;
  try {
    if (ruling.reason === "planned" || ruling.reason === "retained")
      await requireFreeName(caller, holder, ruling.reason === "retained");
    if (ruling.action === "leave") {
      const line = `${whyLeft(ruling.reason, ruling.other)}. Its outputs were ${outputs}.`;
      logOf(caller, name).say(
        ruling.reason === "unfinished-import" ? `warning: ${line} ${TAKE_OVER} [pending-object]` : line,
      );
    } else {
      await requireSecretsOfCreate(caller, holder);
      requireSensitiveOutputs(caller, holder);
      requireKnownAddress(caller, holder);
      const advice = `If the object is already gone, forget it by running again with ${forgetSetting(name)}.`;
      const deletion = await deleteObject(caller, holder, { advice });
      if (deletion !== "deleted")
        logOf(caller, name).say(`it leaves state without having been seen to be deleted. Its outputs were ${outputs}.`);
      await warnOfDoubts(caller, holder, scene);
    }
  } catch (error) {
    journal.of(createId).left = undefined;
    throw error;
  }
  left.isDeleted = ruling.action === "delete" || ruling.reason === "gone";
  return ruling.reason;
}

/** Notes what became of an object, for a run that finds its create block still in state, or its `importFrom` in the code. */
function noteDeparture(caller: Caller, { id, key, createId, record }: Holder): void {
  const { facts, journal, manifest } = caller.run;
  const status = journal.of(createId).left?.isDeleted ? "deleted" : "released";
  const { outputs } = record;
  const sensitive = outputs?.notes.sensitive ?? [];
  // What was sensitive in a deleted object is of no more use.
  const kept =
    outputs && status === "deleted"
      ? { ...outputs, values: pick(outputs.values, (name) => !sensitive.includes(name)) }
      : outputs;
  journal.dropUpdates(createId);
  journal.write(createId, { ...record, key, outputs: kept, status, resource: id, state: facts.stateName }, sensitive);
  if (status === "deleted") offerCreateAgain(journal, manifest, id);
}

export async function destroy(caller: Caller, job: Job<"destroy">): Promise<void> {
  const { facts, journal, manifest } = caller.run;
  const stored = parseRecord(caller, job.record);
  if (!stored) {
    return logOf(caller, nameOf(caller)).say(
      "the block that had this name was not made by cdktf-scripted. Its object is left as it is.",
    );
  }
  const createId = String(job.id);
  const object = (await facts.state())?.objectOf(createId);
  const outputs = stored.outputs && withSensitive(stored.outputs, object && sensitiveOutputsOf(object));
  // The record has the key from before any move in this plan.
  const { key } = object ?? stored;
  const holder = holderOf(manifest, createId, { id: caller.resource, key }, { ...stored, outputs });
  const log = logOf(caller, holder.name);
  // Its create block comes next, and may have the pending file.
  if (!outputs) return log.warn("its outputs were never recorded, so destroy cannot run from its record.");
  const reason = await letGo(caller, holder, job.declared && (job.declared.retain ?? false));
  noteDeparture(caller, holder);
  journal.markDone(createId, "unrecorded");
  const entry = manifest.resources[holder.id];
  if (
    reason === "planned" &&
    entry?.importFrom &&
    isSpentOn(outputs, entry.importFrom) &&
    !(await facts.intent()).replaces(holder)
  )
    log.warn(
      '"importFrom" names the object that was just deleted. Remove it, or an apply in another folder will import that again.',
    );
}

/** A create block is being destroyed, and this run has not dealt with its record. */
export async function destroyUnrecorded(caller: Caller, createId: string): Promise<void> {
  const { facts, journal, manifest } = caller.run;
  const object = (await facts.state())?.objectOf(createId);
  const pending = journal.files.read(createId);
  if (journal.of(createId).left || object?.state === "failed" || journal.files.isVoid(createId)) return;
  // After a rename, a failed apply or -target, Terraform may not have the record go first.
  if (object?.record?.outputs && !object.block("record")?.tainted) return refuseToSupersede(caller, object);
  if (pending?.status === "released") return;
  if (pending && isRecordable(pending.status)) {
    const holder = holderOf(manifest, createId, object ?? { id: caller.resource, key: pending.key }, pending);
    await letGo(caller, holder, pending.destroy.retain || undefined);
    return noteDeparture(caller, holder);
  }
  if (pending) return warnOfPending(caller, [createId, pending]);
  const known = object?.record?.outputs ? ` ${shownOutputs(object.record.outputs, manifest.resources[object.id])}` : "";
  logOf(caller, nameOf(caller, object?.key)).warn(
    `its destroy step has not run, because its record is missing or was tainted. The object${known} may still exist. ${TAKE_OVER} ` +
      "If a run was interrupted, its folder has the outputs. [outputs-lost]",
  );
}
