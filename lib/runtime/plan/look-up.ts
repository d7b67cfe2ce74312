import * as v from "valibot";
import { toUserError, UserError } from "../../core/errors";
import { type Scene, twinsOf } from "../../core/holders";
import { heldTwice } from "../../core/wording";
import { STATE_FILE_ADVICE } from "../../protocol/files";
import type { Job, QueryResult } from "../../protocol/jobs";
import { type Found, foundKey, LookUpResultSchema, LOST_ENDING, NOT_FOUND, OUTPUTS_LOST } from "../../protocol/look-up";
import { isUntracked, objectName, type OutputAddress } from "../../protocol/manifest";
import { isAt, replaceFlag } from "../../state/addresses";
import { LOCK_FILE } from "../../state/lock-file";
import { withSensitive } from "../../state/saved-outputs";
import { createIdOfRecord, sensitiveOutputsOf, type StoredObject, type StoredState } from "../../state/state";
import { fromTracked } from "../../state/tracked-values";
import { type Json, pick, toAsciiJson, toJson, toText } from "../../values/json";
import { reviewAtPlan } from "../lifecycle/review";
import { type Caller, outputsShown } from "../lifecycle/run";
import { findObject } from "./find-object";
import { type Finding, nextRepair } from "./from-state";
import { basisOf } from "./replacing";

/** Runs `work` on each item, with at most `limit` under way. */
async function inParallel<T>(items: readonly T[], limit: number, work: (item: T) => Promise<void>): Promise<void> {
  const rest = items.values();
  const lane = async (): Promise<void> => {
    for (const item of rest) await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, lane));
}

/** The result is written with every change of state, so it leaves out what Terraform fills in. */
function withoutDefaults(found: Partial<Found>): Partial<Found> {
  const defaults: Readonly<Record<string, unknown>> = { ...NOT_FOUND, learnt: {}, lasting: [] };
  return pick(
    found,
    (field) =>
      found[field as keyof Found] !== undefined && toJson(found[field as keyof Found]) !== toJson(defaults[field]),
  );
}

function twinWarnings(caller: Caller, { holders, isLeaving }: Scene): string[] {
  const staying = holders.filter((holder) => !isLeaving(holder));
  return staying.flatMap((holder, at) =>
    twinsOf(holder, staying.slice(0, at))
      .slice(0, 1)
      .map((twin) => `${holder.name}: ${heldTwice(twin.name, outputsShown(caller, holder))}`),
  );
}

/** Terraform cannot pass on an output of one of these resources before the look-up has ended, and state has it. */
function transferFromState({ run: { manifest }, agent: { host } }: Caller, { objects }: StoredState): void {
  const valueOf = (address: OutputAddress): Json | undefined => {
    const object = objects.find((one) => isAt(one, address));
    const outputs = object?.record?.outputs;
    return outputs ? withSensitive(outputs, sensitiveOutputsOf(object)).values[address.output] : undefined;
  };
  for (const [name, parts] of Object.entries(manifest.storedTransfers)) {
    const values = parts.map((part) => (typeof part === "string" ? part : (valueOf(part) ?? null)));
    if (!values.includes(null)) host.transferred.set(name, host.redactor.add(values.map(toText).join("")));
  }
}

/** What there is to say of one object in state, if the code has a look-up for it. */
async function lookUpObject(
  caller: Caller,
  object: StoredObject,
  before: ReadonlyMap<string, Found>,
): Promise<Finding | undefined> {
  const { manifest, journal } = caller.run;
  const { id, key, record, state, marked, block } = object;
  const entry = manifest.resources[id];
  // A run that was writing its create block anew may have been stopped between the two.
  const isBetween = entry?.mayRewrite && record && !block("create") && !journal.files.read(createIdOfRecord(object));
  const createId = isBetween ? createIdOfRecord(object) : block("create")?.id;
  if (!entry?.usesLookUp || entry.repeated !== (key !== undefined) || createId === undefined) return undefined;
  const only = (found: Partial<Found>): Finding => ({ found, warnings: [] });
  const isRecorded = (state === "recorded" || isBetween) && record?.outputs;
  if (state === "recorded" && !record)
    return only({
      error: `${objectName(manifest, id, key)}: its record in state is damaged, or from a later cdktf-scripted. [record-unreadable]`,
    });
  // Read knows better than this folder, since the replacement of a deleted object may have its name.
  const isDeleted = isRecorded
    ? !entry.read && journal.files.isUnsavedDeletion(createId)
    : journal.files.isVoid(createId);
  if (marked === "create" || isDeleted) return only({ replace: true });
  if (block("create")?.tainted) return undefined;
  const known = { object, createId, entry, before: before.get(createId) };
  if (isRecorded) return findObject(caller, { ...known, record, saved: isRecorded });
  const pending = journal.files.read(createId);
  if (pending?.outputs && (pending.status === "created" || pending.status === "released"))
    return findObject(caller, { ...known, record: pending, saved: pending.outputs, isLate: true });
  // Its update may have run without its record following.
  const repair = block("updateStep") ? nextRepair(object, "it has no record yet") : undefined;
  return only({
    unrecorded: createId,
    lost: OUTPUTS_LOST + replaceFlag(id, key) + LOST_ENDING,
    repair,
    ...basisOf(manifest, entry, object, [], fromTracked(object.created ?? {})),
  });
}

/** Reads the stack's state, and then each of its objects that has `read`. */
export async function lookUp(caller: Caller, job: Job<"look-up">): Promise<QueryResult> {
  const { manifest, facts, journal } = caller.run;
  const state = await facts.stateAtPlan().catch((error: unknown) => {
    const { code, message } = toUserError(error);
    const advice = code === "state-stale" ? "" : ` ${STATE_FILE_ADVICE}`;
    throw new UserError(
      code,
      `${manifest.stack}: a resource with update, read or "forEach" needs the stack's state at plan. ${message}${advice}`,
    );
  });
  const untracked = state.objects.find(
    (object) => isUntracked(manifest, object) && !journal.files.isVoid(object.block("create")?.id ?? ""),
  );
  if (untracked) {
    throw new UserError(
      "not-in-lock-file",
      `${objectName(manifest, untracked.id, untracked.key)}: state has it, but neither the code nor ${LOCK_FILE} does, so its object would be left behind. Run "cdktf-scripted sync", and deploy again.`,
    );
  }
  transferFromState(caller, state);
  facts.planned.keys = job.keys;
  manifest.relocations = job.relocations;
  const warnings = [...(await reviewAtPlan(caller, state)), ...twinWarnings(caller, (await facts.scene())())];
  const last = v.safeParse(LookUpResultSchema, state.lookUpResult);
  const before = new Map(
    Object.values(last.success ? last.output.objects : {}).map((found) => [found.recorded, found]),
  );
  const objects: Record<string, Partial<Found>> = {};
  await inParallel(state.objects, facts.parallelism, async (object) => {
    const finding = await lookUpObject(caller, object, before);
    if (finding) objects[foundKey(object.id, object.key)] = withoutDefaults(finding.found);
    warnings.push(...(finding?.warnings ?? []));
  });
  facts.planned.found = objects;
  const sorted = Object.fromEntries(Object.entries(objects).sort(([a], [b]) => (a < b ? -1 : 1)));
  return {
    objects: toAsciiJson(sorted),
    ...(job.relocations.length > 0 && { relocations: toJson(job.relocations) }),
    warnings: caller.agent.host.redactor.redact(warnings.sort().join("\n")),
  };
}
