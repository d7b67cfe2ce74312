// The one data source that reads a stack's state, and then each of its objects that has `read`.
import fastq from "fastq";
import { type Diagnostic, stop, toUserError, UserError, worded } from "../../core/diagnostics";
import type { Resource } from "../../core/driver";
import {
  fromState,
  type LookUpAnswer,
  type Recorded,
  recordToRead,
  withoutReading,
} from "../../core/look-up/from-state";
import { IMPORT, STATE } from "../../core/messages";
import { type Holder, type StackFacts, twinsOf } from "../../core/ownership/holders";
import { isSameLogin } from "../../core/ownership/logins";
import type { Unfound } from "../../core/ownership/messages";
import { isUntracked, type Status, statusesIn, statusOf } from "../../core/status";
import type { Job, QueryResult } from "../../protocol/jobs";
import { foundKey, lastLookUp, type LookedUp, LookedUpSchema, NOT_FOUND } from "../../protocol/look-up";
import { objectName, type OutputAddress } from "../../protocol/manifest";
import { STATE_FILE_ADVICE } from "../../protocol/surroundings";
import { isAt } from "../../state/addresses";
import { createIdOfRecord, recordedOutputsOf, type StoredObject, type StoredState } from "../../state/state";
import { canonicalJson, type Json, toAsciiJson, toJson, toText } from "../../values/json";
import { reviewAtPlan } from "../lifecycle/review";
import { type Caller, entryOf, nameOf, type Run, shownOutputsOf } from "../lifecycle/run";
import { findLostObjects, lostProblem } from "./lost-objects";
import { loginProblem } from "./new-login";
import { warningFields } from "./queries";
import { lookUpRecorded } from "./recorded-object";

/** The result is written with every change of state, so it leaves out what Terraform fills in. Its fields keep one order. */
function withoutDefaults(result: Partial<LookedUp>): Partial<LookedUp> {
  const defaults: Readonly<Record<string, unknown>> = { ...NOT_FOUND, learnt: {}, lasting: [] };
  const fields = Object.keys(LookedUpSchema.entries).map((field) => [field, result[field as keyof LookedUp]] as const);
  return Object.fromEntries(
    fields.filter(([field, value]) => value !== undefined && toJson(value) !== toJson(defaults[field])),
  );
}

function twinWarnings(caller: Caller, { holders, isLeaving }: StackFacts): Diagnostic[] {
  // Only those with equal selectors can surely be one object, so no others are compared.
  const bySelectors = new Map<string, Holder[]>();
  return holders
    .filter((holder) => !isLeaving(holder))
    .flatMap((holder) => {
      const selectors = canonicalJson(holder.identity.selectors);
      const earlier = bySelectors.get(selectors) ?? [];
      bySelectors.set(selectors, [...earlier, holder]);
      const [twin] = twinsOf(holder, earlier);
      return twin ? [{ resource: holder.name, ...IMPORT.heldTwice(twin.name, shownOutputsOf(caller, holder)) }] : [];
    });
}

/** Terraform cannot pass on an output of one of these resources before the look-up has ended, and state has it. */
function transferFromState({ run: { stack }, agent: { host } }: Caller, { objects }: StoredState): void {
  const valueOf = (address: OutputAddress): Json | undefined => {
    const object = objects.find((one) => isAt(one, address));
    return object && recordedOutputsOf(object)?.values[address.output];
  };
  for (const [name, parts] of Object.entries(stack.storedTransfers)) {
    const values = parts.map((part) => (typeof part === "string" ? part : (valueOf(part) ?? null)));
    if (!values.includes(null)) host.transferred.set(name, host.redactor.add(values.map(toText).join("")));
  }
}

/** Of the object that an address has now, which is not one whose record awaits its destroy. */
function currentStatus(
  { journal }: Run,
  state: StoredState,
  entry: Resource,
  object: StoredObject,
): Status | undefined {
  const create = object.block("create");
  if (create) return statusOf(create.id, state, journal.files);
  // A run that was writing its create block anew may have been stopped between the two.
  const status = statusOf(createIdOfRecord(object), state, journal.files);
  return entry.mayRewrite && object.record && !status.file ? status : undefined;
}

function recordedOf({ journal }: Run, entry: Resource, object: StoredObject, status: Status): Recorded | undefined {
  const kept = recordToRead(entry, status);
  return kept && { ...kept, entry, status, object, updates: journal.files.updates(status.createId) };
}

/** What there is to say of one object in state, if the code has a look-up for it. */
async function lookUpObject(
  caller: Caller,
  state: StoredState,
  object: StoredObject,
  earlier: ReadonlyMap<string, LookedUp>,
  unfound: ReadonlyMap<string, Unfound>,
): Promise<LookUpAnswer | undefined> {
  const { stack } = caller.run;
  const entry = stack.resources[object.id];
  if (!entry?.usesLookUp || entry.repeated !== (object.key !== undefined)) return undefined;
  const status = currentStatus(caller.run, state, entry, object);
  if (!status) return undefined;
  const [before, lost] = [earlier.get(status.createId), unfound.get(status.createId)];
  const recorded = recordedOf(caller.run, entry, object, status);
  if (recorded) return lookUpRecorded(caller, { ...recorded, before });
  const result = withoutReading(stack, entry, object, status);
  if (!result || !lost) return result && { result, warnings: [] };
  const problem = lostProblem(caller, [lost]);
  const error = problem && worded({ resource: stack.stack, ...problem });
  const lastOutputs = before?.outputs ?? before?.lastOutputs;
  return { result: { ...result, error, lastOutputs, unfound: lost.why }, warnings: [] };
}

async function stateAtPlan({ stack, facts, journal }: Run): Promise<StoredState> {
  const state = await facts.stateAtPlan().catch((error: unknown) => {
    const { code, message } = toUserError(error);
    const advice = code === "state-stale" ? "" : ` ${STATE_FILE_ADVICE}`;
    throw new UserError(
      code,
      `a resource with update, read or "forEach" needs the stack's state at plan. ${message}${advice}`,
      stack.stack,
    );
  });
  const untracked = statusesIn(state, journal.files).find((status) => isUntracked(stack, status))?.object;
  if (untracked) throw stop(objectName(stack, untracked.id, untracked.key), STATE.untracked);
  return state;
}

export async function lookUp(caller: Caller, job: Job<"look-up">): Promise<QueryResult> {
  const { stack, facts } = caller.run;
  const state = await stateAtPlan(caller.run);
  transferFromState(caller, state);
  facts.planned.keys = job.keys;
  facts.planned.variables = job.variables ?? [];
  stack.relocations = job.relocations;
  const unfound = await findLostObjects(caller, state);
  // Under -target, each that is in the run has an error of its own.
  const lost = facts.isWhole ? lostProblem(caller, unfound.values()) : undefined;
  if (lost) throw stop(stack.stack, lost);
  const warnings = [...(await reviewAtPlan(caller, state)), ...twinWarnings(caller, (await facts.ofStack())())];
  const earlier = lastLookUp(state);
  const objects: Record<string, Partial<LookedUp>> = {};
  const queue = fastq.promise(
    (object: StoredObject) => lookUpObject(caller, state, object, earlier, unfound),
    facts.parallelism,
  );
  const answers = await Promise.all(state.objects.map(async (object) => [object, await queue.push(object)] as const));
  for (const [{ id, key }, answer] of answers) {
    if (!answer) continue;
    objects[foundKey(id, key)] = withoutDefaults(answer.result);
    warnings.push(...answer.warnings.map((problem) => ({ ...problem, resource: objectName(stack, id, key) })));
  }
  facts.planned.lookedUp = objects;
  const sorted = Object.fromEntries(Object.entries(objects).sort(([a], [b]) => (a < b ? -1 : 1)));
  return {
    objects: toAsciiJson(sorted),
    ...(job.relocations.length > 0 && { relocations: toJson(job.relocations) }),
    ...warningFields(caller, warnings),
  };
}

/** The look-up's check of a new login, for an object whose login only Terraform knows. */
export async function checkLogin(caller: Caller, job: Job<"login-check">): Promise<QueryResult> {
  const { stack, facts, agent } = caller.run;
  const [entry, state] = [entryOf(caller), await facts.state()];
  const object = state?.objects.find((one) => isAt(one, { id: caller.resource, key: job.key }));
  const status = state && object && currentStatus(caller.run, state, entry, object);
  const recorded = object && status && recordedOf(caller.run, entry, object, status);
  if (!recorded || facts.destroys || status.isVoid || isSameLogin(entry.kind, job.access, recorded.record.access))
    return {};
  const login = { connection: job.access, inputs: job.inputs, importFrom: job.import };
  const problem = await loginProblem(caller, fromState(stack, recorded), login);
  return problem
    ? { error: agent.host.redactor.redact(worded({ resource: nameOf(caller, job.key), ...problem })) }
    : {};
}
