import { notStarted, stepError, type StepFailure, UserError } from "../../core/diagnostics";
import { chosenId } from "../../core/driver";
import { IMPORT, LEAVING, UNRECORDED } from "../../core/messages";
import { type Holder, holderOf, isForgottenInCode, twinsOf } from "../../core/ownership/holders";
import { importValues, notedImport } from "../../core/ownership/imports";
import { NAME, REPLY_ID } from "../../core/ownership/messages";
import type { Job } from "../../protocol/jobs";
import { hiddenOutputs } from "../../protocol/manifest";
import { type Address, isAt } from "../../state/addresses";
import type { Connection } from "../../state/connection";
import type { PendingObject } from "../../state/pending";
import { recordSizeProblem } from "../../state/record";
import { FORMAT } from "../../state/upgrade";
import { type JsonObject, pick } from "../../values/json";
import { logOf, type StepCaller } from "../steps/driver";
import { sealerFor, withHeldOutput } from "../steps/hidden-outputs";
import { beforeCreate, type Beforehand } from "./before-create";
import { confirmGone, refuseToOrphan } from "./guards";
import { importable, importObject } from "./import";
import { type Made, makeObject } from "./make-object";
import { leftAt, shownPath, warnOfPending } from "./review";
import { abandon } from "./roll-back";
import { type Caller, codeFor, entryOf, nameOf, objectAt, shownOutputsOf, soughtBy } from "./run";
import { lookalikesNow } from "./search";

type CreateJob = Job<"create">;

/** The pending file of a create that begins. It has all that it takes to destroy its object after the construct has left the code. */
export function startedFile(
  caller: Caller,
  { id, key }: Address,
  inputs: JsonObject,
  access: Connection,
): PendingObject {
  const { agent, facts, stack } = caller.run;
  const entry = codeFor({ ...caller, resource: id }, stack.resources);
  const { step } = entry.destroy;
  const destroy = { ...entry.destroy, step: agent.drivers.of(step, entry).standalone?.(step) ?? step };
  const state = facts.stateName;
  return {
    scripted_format: FORMAT,
    status: "started",
    resource: id,
    key,
    state,
    inputs,
    access,
    destroy,
    outputs: null,
  };
}

/** Why an object that its step has made cannot be recorded, if that is so. */
function obstacleTo(
  caller: Caller,
  job: CreateJob,
  created: PendingObject,
  { outputs }: Made,
): StepFailure | undefined {
  const { journal } = caller.run;
  const oversize = recordSizeProblem(job.inputs, created.destroy, outputs);
  if (oversize !== undefined) return { code: "too-large", cause: `succeeded, but ${oversize}`, reach: "ended" };
  if (caller.isGone()) return { code: "stopped", cause: "was stopped.", reach: "ended" };
  const code = journal.tryWrite(job.id, created, entryOf(caller).sensitive);
  const folder = shownPath(caller, journal.files.path);
  return code === undefined
    ? undefined
    : { code: "unexpected", cause: UNRECORDED.notSaved(folder, code), reach: "ended" };
}

/** Names what may be the object of a create whose reply has not led to it. */
async function whereItMayBe(caller: Caller, job: CreateJob, { listed = [] }: Beforehand): Promise<string> {
  const sought = soughtBy(caller, job);
  if (caller.signal?.aborted || chosenId(sought.entry.kind, sought.connection, job.inputs) !== undefined) return "";
  const ids = await lookalikesNow(caller, sought);
  return REPLY_ID.likeOurs(ids.filter((id) => !listed.some((item) => item.id === id)));
}

async function warnIfElsewhere(caller: Caller, job: CreateJob, before: Beforehand): Promise<void> {
  const [object, elsewhere] = [objectAt(caller, job.key), await whereItMayBe(caller, job, before)];
  if (elsewhere) logOf(caller, object.name).warn(`${elsewhere} ${REPLY_ID.inItsPlace(object)}`);
}

async function createObject(
  caller: Caller,
  job: CreateJob,
  started: PendingObject,
  before: Beforehand,
): Promise<PendingObject> {
  const { journal, agent } = caller.run;
  const entry = entryOf(caller);
  const name = nameOf(caller, job.key);
  const sealOutputs = await sealerFor(job.sealKeys, agent.host).catch((error: unknown) => {
    throw stepError(name, "create", notStarted(error));
  });
  journal.write(job.id, started);
  const hidden = hiddenOutputs(entry);
  const work = (held: StepCaller): Promise<Made> => makeObject({ ...caller, ...held }, job, started, before);
  const made = await (hidden.length === 0
    ? work(caller)
    : withHeldOutput(caller, work, ({ outputs }) => hidden.every((output) => outputs[output] !== null)));
  const { result } = made;

  const sealed = await sealOutputs(made.storable);
  const storable = {
    values: sealed.values,
    notes: { ...made.notes, ...sealed.notes, importFrom: notedImport(entry, importValues(entry, job.import)) },
  };
  const created = { ...started, status: "created", outputs: storable, mayBeTheirs: result.mayBeTheirs } as const;
  const failure = result.failure ?? made.failure ?? obstacleTo(caller, job, created, made);
  if (made.notes.neverFound) await warnIfElsewhere(caller, job, before);
  if (!failure) return created;
  const isMade = !result.failure || result.isAccepted === true;
  const facts = {
    claimed: made.claimed || (!result.failure && !made.failure),
    mayExist: isMade || failure.mayExist === true,
    isMade,
    // A program that has failed by itself has said what became of its object.
    isInDoubt: isMade || failure.reach === "unknown",
    storable,
  };
  // Destroy gets even an output that may not be stored.
  const outputs = {
    ...storable,
    values: { ...made.outputs, ...pick(storable.values, (output) => entry.sealed.includes(output)) },
  };
  const consequence =
    (await abandon(caller, job.id, { ...created, status: "started", outputs }, facts)) ??
    (facts.mayExist ? await whereItMayBe(caller, job, before) : before.existing && NAME.wasThere(before.existing));
  throw stepError(name, "create", { ...failure, mayExist: facts.mayExist }, consequence || undefined);
}

/** An API may give one id twice, and a caller may name or import an object that state has already. */
async function warnOfTwins(caller: Caller, holder: Holder): Promise<void> {
  const { holders, isLeaving } = (await caller.run.facts.ofStack())();
  const twin = twinsOf(holder, holders).find((other) => !isLeaving(other) && !isAt(other, holder));
  if (twin) logOf(caller, holder.name).warn(IMPORT.heldTwice(twin.name, shownOutputsOf(caller, holder)));
}

export async function create(caller: Caller, job: CreateJob): Promise<void> {
  const { resource } = caller;
  const { journal, facts, stack } = caller.run;
  const { id, key, inputs, access } = job;
  const address = { id: resource, key };
  const started = startedFile(caller, address, inputs, access);
  const tooLarge = recordSizeProblem(inputs, started.destroy, job.import);
  if (tooLarge) throw new UserError("too-large", `${tooLarge} Nothing was created.`, nameOf(caller, key));
  // State is read while the step runs.
  void facts.state();
  await confirmGone(caller);
  await refuseToOrphan(caller, key);
  const imported = await importable(caller, job);
  const before = imported ? {} : await beforeCreate(caller, job);
  journal.noteWrite();
  const pending = await (imported
    ? importObject(caller, job, started, imported)
    : createObject(caller, job, started, before));
  const holder = (journal.of(id).made = holderOf(stack, id, address, pending));
  // Its resource has an object again, so what "importFrom" was spent on no longer counts.
  for (const [earlier, one] of journal.fromEarlierRuns())
    if (one.status === "deleted" && one.state === facts.stateName && isAt({ id: one.resource, key: one.key }, address))
      journal.drop(earlier);
  if (imported) for (const left of await leftAt(caller, address)) warnOfPending(caller, left);
  await warnOfTwins(caller, holder);
  if (isForgottenInCode(stack, address)) logOf(caller, holder.name).warn(LEAVING.stillForgotten);
  if (!imported) journal.markDone(id, "update");
}
