import { isTraceOf } from "../../core/contract/forms";
import { placeNotes } from "../../core/contract/update";
import { notStarted, stepError, UserError } from "../../core/diagnostics";
import { asWritten, type Resource, type Written } from "../../core/driver";
import { IMPORT, LEAVING, UNRECORDED } from "../../core/messages";
import { type CheckedOutputs, checkOutputs } from "../../core/outputs";
import { type Holder, holderOf, isForgottenInCode, twinsOf } from "../../core/ownership/holders";
import { importValues, notedImport } from "../../core/ownership/imports";
import type { Job } from "../../protocol/jobs";
import { hiddenOutputs } from "../../protocol/manifest";
import { isAt } from "../../state/addresses";
import type { PendingObject } from "../../state/pending";
import { recordSizeProblem } from "../../state/record";
import type { Notes } from "../../state/saved-outputs";
import type { DestroyConfig } from "../../state/step";
import { FORMAT } from "../../state/upgrade";
import { valueAt } from "../../values/field-path";
import { fieldsOf, isObject, type Json, type JsonObject, pick, toText } from "../../values/json";
import { readNewObject } from "../contract/after-create";
import { logOf, type StepCaller } from "../steps/driver";
import { redactOutputs, sealerFor, withHeldOutput } from "../steps/hidden-outputs";
import { performWrite } from "../steps/perform";
import { abandon } from "./delete-object";
import { confirmGone, lookFirst, refuseToOrphan } from "./guards";
import { importable, importObject } from "./import";
import { reviewAt } from "./review";
import { type Caller, entryOf, nameOf, objectAt, outputsShown } from "./run";
import { settle } from "./send-update";

type CreateJob = Job<"create">;

/** What a pending file needs to have its object destroyed after the construct has left the code. */
function storedDestroy({ agent }: Caller, entry: Resource): DestroyConfig {
  const { destroy } = entry;
  return { ...destroy, step: agent.drivers.of(destroy.step, entry).standalone?.(destroy.step) ?? destroy.step };
}

interface Made extends CheckedOutputs {
  readonly result: Written;
  readonly notes: Notes;
}

/** Runs the step, reads the object back where that tells more, and checks the outputs. */
async function make(caller: Caller, job: CreateJob, started: PendingObject): Promise<Made> {
  const { journal, agent } = caller.run;
  const { redactor } = agent.host;
  const entry = entryOf(caller);
  const subject = { entry, name: nameOf(caller, job.key), ...asWritten(entry, job), secretsAre: "just-sent" } as const;
  const hidden = hiddenOutputs(entry);
  const check = (given: Json | undefined): CheckedOutputs => {
    redactOutputs(given, entry.sensitive, redactor);
    for (const name of entry.sealed) redactor.add(toText(valueAt(given, [name]) ?? ""));
    return checkOutputs(given, entry.outputs, redactor, hidden);
  };
  let claim: JsonObject = {};
  const onClaim = (given: Json): void => {
    claim = isObject(given) ? pick(given, (name) => given[name] !== null) : {};
    const values = pick(check(given).storable, (name) => !entry.sealed.includes(name));
    journal.write(job.id, { ...started, status: "left", outputs: { values, notes: {} } }, entry.sensitive);
  };
  /** Where what a step gave on success is refused, a rollback goes by what it had claimed. */
  const checkLast = (given: Json | undefined): CheckedOutputs => {
    const checked = check(given);
    if (!checked.failure) return checked;
    return { ...check({ ...(isObject(given) && given), ...claim }), failure: checked.failure };
  };
  const { timeout, retry } = entry;

  const result = await performWrite(caller, {
    ...subject,
    step: "create",
    action: entry.create,
    secrets: job.secrets,
    timeout,
    retry,
    hidden,
    declared: Object.keys(entry.outputs),
    isRead: entry.read !== undefined,
    onClaim,
  });
  const notes = { ...result.notes, ...placeNotes(entry) };
  // A step that fails gives all that it still claims: a failed task may have shown that the object is not ours.
  if (result.failure) return { ...check(result.outputs), result, notes };
  const checked = checkLast(result.outputs);
  if (hidden.length + Object.keys(entry.outputs).length > 0 && !checked.claimed) return { ...checked, result, notes };

  const outputs = { values: pick(checked.outputs, (name) => !entry.sealed.includes(name)), notes };
  const back = await readNewObject(
    caller,
    { ...subject, outputs },
    result,
    result.partial === true && checked.failure !== undefined,
  );
  const given = fieldsOf(result.outputs);
  // Only the id and what is given once are worth more than what read finds.
  const isRead = (name: string): boolean =>
    !Object.hasOwn(given, name) ||
    (name !== "id" && !hidden.includes(name) && !isTraceOf(given[name], back.outputs?.[name]));
  const whole =
    back.outputs && result.outputs !== null ? checkLast({ ...given, ...pick(back.outputs, isRead) }) : checked;
  const made = { ...whole, failure: whole.failure ?? back.failure, result, notes: { ...notes, ...back.notes } };
  if (made.failure || !back.unsettled) return made;
  onClaim(made.outputs);
  const settled = await settle(
    caller,
    job,
    { values: pick(made.outputs, (name) => !entry.sealed.includes(name)), notes: made.notes },
    back.unsettled,
  );
  return {
    ...checkLast({
      ...made.outputs,
      ...pick(settled.values, (name) => name === "id" || entry.changing.includes(name)),
    }),
    result,
    notes: settled.notes,
  };
}

/** These are what a shell, jq and JavaScript make of an id that a reply lacks. A program may mean one, so it is recorded. */
function warnOfLostId(caller: Caller, key: string | undefined, { id }: JsonObject): void {
  if (id !== "" && id !== "null" && id !== "undefined") return;
  logOf(caller, nameOf(caller, key)).warn(UNRECORDED.noId(objectAt(caller, key), id));
}

async function createObject(caller: Caller, job: CreateJob, started: PendingObject): Promise<PendingObject> {
  const { journal, agent } = caller.run;
  const entry = entryOf(caller);
  const name = nameOf(caller, job.key);
  const sealOutputs = await sealerFor(job.sealKeys, agent.host).catch((error: unknown) => {
    throw stepError(name, "create", notStarted(error));
  });
  journal.write(job.id, started);
  const hidden = hiddenOutputs(entry);
  const work = (held: StepCaller): Promise<Made> => make({ ...caller, ...held }, job, started);
  const made = await (hidden.length === 0
    ? work(caller)
    : withHeldOutput(caller, work, ({ outputs }) => hidden.every((output) => outputs[output] !== null)));
  const { result } = made;

  const sealed = await sealOutputs(made.storable);
  const storable = {
    values: sealed.values,
    notes: { ...made.notes, ...sealed.notes, importFrom: notedImport(entry, importValues(entry, job.import)) },
  };
  const oversize = recordSizeProblem(job.inputs, started.destroy, made.outputs);
  const failure =
    result.failure ??
    made.failure ??
    (oversize === undefined
      ? undefined
      : ({ code: "too-large", cause: `succeeded, but ${oversize}`, reach: "ended" } as const)) ??
    (caller.isGone() ? ({ code: "stopped", cause: "was stopped.", reach: "ended" } as const) : undefined);
  if (!failure) {
    const created = { ...started, status: "created", outputs: storable, mayBeTheirs: result.mayBeTheirs } as const;
    journal.write(job.id, created, entry.sensitive);
    warnOfLostId(caller, job.key, made.outputs);
    return created;
  }
  const facts = {
    claimed: made.claimed || (!result.failure && !made.failure),
    mayExist: !result.failure || result.failure.mayExist === true,
    storable,
  };
  // Destroy gets even an output that may not be stored.
  const outputs = {
    ...storable,
    values: { ...made.outputs, ...pick(storable.values, (output) => entry.sealed.includes(output)) },
  };
  const consequence = await abandon(caller, job.id, { ...started, outputs, mayBeTheirs: result.mayBeTheirs }, facts);
  throw stepError(name, "create", { ...failure, mayExist: facts.mayExist }, consequence);
}

/** An API may give one id twice, and a caller may name or import an object that state has already. */
async function warnOfTwins(caller: Caller, holder: Holder): Promise<void> {
  const { holders, isLeaving } = (await caller.run.facts.ofStack())();
  const twin = twinsOf(holder, holders).find((other) => !isLeaving(other) && !isAt(other, holder));
  if (twin) logOf(caller, holder.name).warn(IMPORT.heldTwice(twin.name, outputsShown(caller, holder)));
}

export async function create(caller: Caller, job: CreateJob): Promise<void> {
  const { resource } = caller;
  const { journal, facts, stack } = caller.run;
  const { id, key, inputs, access } = job;
  const address = { id: resource, key };
  const destroy = storedDestroy(caller, entryOf(caller));
  const tooLarge = recordSizeProblem(inputs, destroy, job.import);
  if (tooLarge) throw new UserError("too-large", `${tooLarge} Nothing was created.`, nameOf(caller, key));
  // State is read while the step runs.
  void facts.state();
  await confirmGone(caller);
  await refuseToOrphan(caller, key);
  const started: PendingObject = {
    scripted_format: FORMAT,
    status: "started",
    resource,
    key,
    state: facts.stateName,
    inputs,
    access,
    destroy,
    outputs: null,
  };
  const imported = await importable(caller, job);
  if (!imported) await reviewAt(caller, address).then(() => lookFirst(caller, job));
  journal.noteWrite();
  const pending = await (imported ? importObject(caller, job, started, imported) : createObject(caller, job, started));
  const holder = (journal.of(id).made = holderOf(stack, id, address, pending));
  // Its resource has an object again, so what "importFrom" was spent on no longer counts.
  for (const [earlier, one] of journal.fromEarlierRuns())
    if (one.status === "deleted" && one.state === facts.stateName && isAt({ id: one.resource, key: one.key }, address))
      journal.drop(earlier);
  if (imported) await reviewAt(caller, address);
  await warnOfTwins(caller, holder);
  if (isForgottenInCode(stack, address)) logOf(caller, holder.name).warn(LEAVING.stillForgotten);
  if (imported) return;
  journal.markDone(id, "update", `${holder.name}: just created, so no update is sent`);
}
