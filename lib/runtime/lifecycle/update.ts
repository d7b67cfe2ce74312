// The update block's job: it gathers what is known of the object, has the core plan the change, and carries that out.
import * as v from "valibot";
import { droppedPaths, unsentChange, withFormerReadAs } from "../../core/contract/update";
import { notStarted, stepError, type StepFailure, stop, UserError } from "../../core/diagnostics";
import { keptInputs } from "../../core/drift/drift";
import type { Subject } from "../../core/drift/subject";
import type { Resource } from "../../core/driver";
import { ADVICE, IMPORT, STATE, UNRECORDED } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import { outputsAgree } from "../../core/ownership/identity";
import { importValues } from "../../core/ownership/imports";
import { type Update, updateOf } from "../../core/plan";
import { wasUpdatedUnrecorded } from "../../core/status";
import type { Job } from "../../protocol/jobs";
import type { Drift } from "../../protocol/look-up";
import type { Address } from "../../state/addresses";
import { isRecordable } from "../../state/pending";
import { recordSizeProblem } from "../../state/record";
import {
  encodeOutputs,
  type SavedOutputs,
  SavedOutputsSchema,
  splitOutputs,
  withSensitive,
} from "../../state/saved-outputs";
import { fromTracked, type Values } from "../../state/tracked-values";
import { withFieldsOf } from "../../values/field-path";
import { type JsonObject, pick, sameJson } from "../../values/json";
import { sendUpdate } from "../contract/after-update";
import { isUnproven, requireOurs } from "../contract/reply-id";
import { findObject } from "../drift/reading";
import type { UpdateRequest } from "../steps/driver";
import { redactSealed } from "../steps/hidden-outputs";
import { driverFor } from "../steps/perform";
import { findImported } from "./import";
import { type Caller, entryOf, nameOf, objectAt, soughtBy } from "./run";
import { updateRequest } from "./send-update";

type UpdateJob = Job<"update">;

/** What is known of an object before its update. */
interface Before {
  /** As the record has them. */
  readonly recorded: SavedOutputs;
  /** With what read has found since, and the sensitive ones. */
  readonly outputs: SavedOutputs;
  /** What the last create or update that succeeded gave it, if that is known. */
  readonly applied?: Values;
  readonly drift: readonly Drift[];
  /** The API's values of the ignored inputs. */
  readonly kept?: JsonObject;
  /** Nothing was ever applied, and `drift` is all that differs. */
  readonly isImport?: boolean;
}

async function fromLookUp(caller: Caller, job: UpdateJob, recorded: string): Promise<Before> {
  const { fresh, applied, drift } = job.found;
  const outputs = withSensitive(v.parse(SavedOutputsSchema, fresh ?? recorded), job.sensitive);
  const inputs = applied?.inputs ?? job.inputs;
  const subject = { entry: entryOf(caller), name: nameOf(caller, job.key), connection: job.access, inputs, outputs };
  const kept =
    job.found.kept ??
    keptInputs(subject, (await findObject(caller, subject))?.fields ?? {}, caller.agent.host.redactor);
  return { recorded: v.parse(SavedOutputsSchema, recorded), outputs, applied: applied ?? undefined, drift, kept };
}

/** Of an object that is taken to be as its create block says. */
function asCreated({ run }: Caller, job: UpdateJob, outputs: SavedOutputs): Before {
  const applied = wasUpdatedUnrecorded(run.journal.files.updates(job.id)) ? undefined : fromTracked(job.created);
  return { recorded: outputs, outputs, applied, drift: [], ...run.journal.of(job.id).imported };
}

/** Of an import that has no record yet. `saved` are its outputs, if this folder has them. */
async function fromImport(
  caller: Caller,
  job: UpdateJob,
  values: JsonObject,
  saved?: SavedOutputs,
): Promise<Before | undefined> {
  const entry = entryOf(caller);
  // The plan cannot see this if the import began with -replace.
  if (outputsAgree(saved?.notes.importFrom, importValues(entry, job.import)) === false)
    throw stop(nameOf(caller, job.key), IMPORT.changed(objectAt(caller, job.key)));
  if (!entry.read) return asCreated(caller, job, saved ?? (await findImported(caller, job, values)).outputs);
  // Where an earlier run's import found it to differ went with that run.
  const { imported } = caller.run.journal.of(job.id);
  const again = imported
    ? undefined
    : await findImported(
        caller,
        job,
        pick(values, (name) => values[name] !== null),
        true,
      );
  const outputs = saved ?? again?.outputs;
  const { drift = [], kept } = again ?? imported ?? {};
  // The inputs of an earlier try were never the object's, and read has shown whatever that try did.
  const applied = { ...fromTracked(job.created), inputs: job.inputs };
  return outputs && { recorded: outputs, outputs, applied, drift, kept, isImport: true };
}

/** From state, from its pending file, or else from `importFrom`. Undefined if its outputs were never saved. */
async function beforeUpdate(caller: Caller, job: UpdateJob): Promise<Before | undefined> {
  const { id, found } = job;
  if (found.recorded === id && found.outputs !== null) return fromLookUp(caller, job, found.outputs);
  const { status, outputs } = caller.run.journal.files.read(id) ?? {};
  if (outputs && status === "imported") return fromImport(caller, job, outputs.values, outputs);
  if (outputs && isRecordable(status)) return asCreated(caller, job, outputs);
  const values = found.unrecorded === id && importValues(entryOf(caller), job.import);
  return values ? fromImport(caller, job, values) : undefined;
}

/** What the object may hold. After an update that did not finish, that is its record's values and those that were tried. */
function earlierValues({ run }: Caller, job: UpdateJob, { previous }: Update): Values {
  if (previous) return previous;
  const { inputs, versions } = job.found.earlier ?? fromTracked(job.created);
  const tried = run.journal.files.updates(job.id).flatMap(({ fields }) => (fields ? [fields] : []));
  return { inputs: [...tried, inputs].reduce(withFieldsOf), versions };
}

/** The request for a change, and the object as that would leave it. It throws if the change must not be sent. */
function requestFor(caller: Caller, job: UpdateJob, before: Before, change: Update): [Subject, UpdateRequest] {
  const entry = entryOf(caller);
  const { previous } = change;
  const earlier = earlierValues(caller, job, change);
  // An ignored input is sent as the API has it, since a PUT would otherwise undo what was done there.
  const ignored = { ...pick(previous?.inputs ?? {}, (input) => entry.ignoreChanges.includes(input)), ...before.kept };
  const kept = pick(ignored, (input) => Object.hasOwn(job.inputs, input));
  const plain = { ...soughtBy(caller, { ...job, inputs: { ...job.inputs, ...kept } }), outputs: before.outputs };
  const dropped = droppedPaths(entry, earlier, plain.inputs, before.outputs.notes);
  const subject = withFormerReadAs(plain, dropped, job.found.learnt?.readAs);
  const request = updateRequest(caller, subject, job.secrets, change);
  const tooLarge = recordSizeProblem(subject.inputs, entry.destroy, request.outputs.values);
  const problem = tooLarge
    ? { code: "too-large" as const, message: `For ${subject.name}, ${tooLarge}` }
    : unsentChange(entry, job.access, earlier, job, job.found.lasting);
  if (problem) throw stepError(subject.name, "update", notStarted(new UserError(problem.code, problem.message)));
  // A step that is not told the drift's paths might compare the two, and so find nothing to do after an import.
  const isComparable = previous && !(before.isImport && driverFor(caller, request).runsUserCode);
  // In another folder, only the lock file remembers a field that a failed update has added.
  const isElsewhere = !previous && !caller.run.journal.files.updates(job.id).some(({ fields }) => fields);
  const remembered = Object.fromEntries(((isElsewhere && entry.droppedInputs) || []).map((input) => [input, true]));
  const owned = (inputs: JsonObject): JsonObject =>
    pick(inputs, (input) => Object.hasOwn(job.inputs, input) || !entry.ignoreChanges.includes(input));
  const past = {
    previous: isComparable ? owned({ ...previous.inputs, ...kept }) : undefined,
    earlier: owned(withFieldsOf(remembered, earlier.inputs)),
    dropped,
  };
  return [subject, { ...request, ...past }];
}

/** The text for the record. The sensitive outputs have a block of their own. */
function forRecord({ sensitive }: Resource, { values, notes }: SavedOutputs): string {
  if (!notes.sensitive) return splitOutputs({ values, notes }, sensitive).outputs;
  return encodeOutputs({ values: pick(values, (output) => !notes.sensitive?.includes(output)), notes });
}

async function carryOut(caller: Caller, job: UpdateJob, before: Before, change: Update): Promise<SavedOutputs> {
  const { journal, agent } = caller.run;
  const [subject, request] = requestFor(caller, job, before, change);
  const { entry } = subject;
  const asLeft = { ...subject, inputs: before.applied?.inputs ?? subject.inputs };
  if (isUnproven(asLeft)) requireOurs(objectAt(caller, job.key), asLeft, (await findObject(caller, asLeft))?.fields);
  await redactSealed(before.outputs, job.sealKeys, agent.host);
  journal.noteWrite();
  // This file stays for as long as nobody knows what the API holds.
  const fields = withFieldsOf(earlierValues(caller, job, change).inputs, request.inputs);
  journal.writeUpdate(job.id, job.step, { fields });
  const seen = sameJson(entry.readAs, entryOf(caller).readAs) ? journal.of(job.id).seen : undefined;
  const { outputs, failure } = await sendUpdate(caller, subject, request, seen);
  if (!failure) return outputs ?? before.outputs;
  const isRenamed = outputs && !sameJson(outputs.values.id, before.outputs.values.id);
  if (isRenamed) journal.writeUpdate(job.id, job.step, { fields, outputs: forRecord(entry, outputs) });
  else if (failure.reach !== "unknown" && change.previous) journal.dropUpdates(job.id, job.step);
  throw stepError(
    request.name,
    "update",
    failure,
    consequenceOf(objectAt(caller, job.key), subject, before, failure, isRenamed ? outputs : undefined),
  );
}

function consequenceOf(
  object: Address,
  { entry }: Subject,
  before: Before,
  failure: StepFailure,
  renamed?: SavedOutputs,
): string | undefined {
  if (renamed) return `Its outputs are now ${shownOutputs(renamed, entry)}, which only this folder knows.`;
  // Without read, nothing else would say what to do about an object that was deleted by hand.
  if (!entry.read && entry.kind.hasObject && failure.reach === "ended" && !failure.isRefusal)
    return ADVICE.ifUpdateFindsNothing(object);
  return before.isImport ? "Its import is not finished, and the next apply tries again." : undefined;
}

/** Terraform calls this whenever it makes an update block, which is also after create and on adding the step. */
export async function update(caller: Caller, job: UpdateJob): Promise<void> {
  const { journal } = caller.run;
  const [entry, here] = [entryOf(caller), objectAt(caller, job.key)];
  const before = await beforeUpdate(caller, job);
  if (!before)
    throw stop(here.name, job.found.unrecorded === job.id ? UNRECORDED.outputsLost(here) : STATE.notInLookUp);
  const change = updateOf(entry, before.applied, job, before.drift);
  const outputs = change ? await carryOut(caller, job, before, change) : before.recorded;
  journal.dropUpdates(job.id);
  journal.writeUpdate(job.id, job.step, { outputs: forRecord(entry, outputs) });
}
