// The update block's job: it gathers what is known of the object, has the core plan the change, and carries that out.
import * as v from "valibot";
import { notStarted, stepError, stop, UserError } from "../../core/diagnostics";
import { keptInputs } from "../../core/drift/drift";
import { ADVICE, IMPORT, STATE, UNRECORDED } from "../../core/messages";
import { outputsAgree } from "../../core/ownership/identity";
import { importValues, namedImport } from "../../core/ownership/imports";
import { type Update, updateOf } from "../../core/plan";
import { wasUpdatedUnrecorded } from "../../core/status";
import { checkUpdate } from "../../core/update";
import type { Job } from "../../protocol/jobs";
import type { Drift } from "../../protocol/look-up";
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
import { type JsonObject, pick } from "../../values/json";
import { findObject } from "../drift/reading";
import { logOf, type UpdateRequest } from "../steps/driver";
import { redactSealed } from "../steps/hidden-outputs";
import { driverFor } from "../steps/perform";
import { findImported } from "./import";
import { type Caller, entryOf, nameOf, objectAt } from "./run";
import { sendUpdate, updateRequest } from "./send-update";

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
  if (!entry.read) return saved && asCreated(caller, job, saved);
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

/** The fields that an object may have, if what was last applied is unknown. */
function earlierFields(caller: Caller, job: UpdateJob): JsonObject {
  const tried = caller.run.journal.files.updates(job.id).flatMap(({ fields }) => (fields ? [fields] : []));
  if (tried.length > 0) return tried.reduce(withFieldsOf);
  const dropped = Object.fromEntries((entryOf(caller).droppedInputs ?? []).map((input) => [input, true]));
  return withFieldsOf(dropped, fromTracked(job.created).inputs);
}

/** The request for a change. It throws if that must not be sent. */
function requestFor(caller: Caller, job: UpdateJob, before: Before, change: Update): UpdateRequest {
  const entry = entryOf(caller);
  const { previous, changed, rotated, drift } = change;
  const ignored = pick(previous?.inputs ?? {}, (input) => entry.ignoreChanges.includes(input));
  // An ignored input is sent as the API has it, since a PUT would otherwise undo what was done there.
  const kept = { ...ignored, ...before.kept };
  const request = updateRequest(caller, { ...job, inputs: { ...job.inputs, ...kept } }, before.outputs);
  const { name, inputs, outputs } = request;
  try {
    const tooLarge = recordSizeProblem(inputs, entry.destroy, outputs.values);
    if (tooLarge) throw new UserError("too-large", `For ${name}, ${tooLarge}`);
    const inputChange = {
      before: (previous ?? fromTracked(job.created)).inputs,
      after: { ...inputs, ...ignored },
      drift,
    };
    for (const warning of checkUpdate({ ...request, entry }, inputChange)) logOf(caller, name).warn(warning);
  } catch (error) {
    throw stepError(name, "update", notStarted(error));
  }
  // A step that is not told the drift's paths might compare the two, and so find nothing to do after an import.
  const isComparable = previous && !(before.isImport && driverFor(caller, request).runsUserCode);
  return {
    ...request,
    previous: isComparable ? { ...previous.inputs, ...kept } : undefined,
    earlier: previous?.inputs ?? earlierFields(caller, job),
    changed,
    rotated,
    drifted: drift.map(({ path }) => path),
  };
}

async function carryOut(caller: Caller, job: UpdateJob, before: Before, change: Update): Promise<SavedOutputs> {
  const { journal, agent } = caller.run;
  const { read, kind } = entryOf(caller);
  const request = requestFor(caller, job, before, change);
  await redactSealed(before.outputs, job.sealKeys, agent.host);
  journal.noteWrite();
  // This file stays for as long as nobody knows what the API holds.
  journal.writeUpdate(job.id, job.step, { fields: withFieldsOf(request.earlier ?? {}, request.inputs) });
  const outcome = await sendUpdate(caller, request, before.outputs);
  if ("values" in outcome) return outcome;
  if (outcome.reach !== "unknown" && change.previous) journal.dropUpdates(job.id, job.step);
  // Without read, nothing else would say what to do about an object that was deleted by hand.
  const isBlind = !read && kind.hasObject && outcome.reach === "ended";
  const unfinished = before.isImport ? "Its import is not finished, and the next apply tries again." : undefined;
  throw stepError(
    request.name,
    "update",
    outcome,
    isBlind ? ADVICE.ifUpdateFindsNothing(objectAt(caller, job.key)) : unfinished,
  );
}

/** Terraform calls this whenever it makes an update block, which is also after create and on adding the step. */
export async function update(caller: Caller, job: UpdateJob): Promise<void> {
  const { journal } = caller.run;
  const [entry, here] = [entryOf(caller), objectAt(caller, job.key)];
  const log = logOf(caller, here.name);
  const before = await beforeUpdate(caller, job);
  if (!before) {
    if (job.found.unrecorded !== job.id) throw stop(here.name, STATE.notInLookUp);
    if (!namedImport(job.import)) throw stop(here.name, UNRECORDED.outputsLost(here));
    return log.say('recorded from "importFrom", so no update is sent');
  }
  const change = updateOf(entry, before.applied, job, before.drift);
  if (!change) log.say("nothing has changed, so no update is sent");
  const { values, notes } = change ? await carryOut(caller, job, before, change) : before.recorded;
  journal.dropUpdates(job.id);
  const outputs = notes.sensitive
    ? encodeOutputs({ values: pick(values, (output) => !notes.sensitive?.includes(output)), notes })
    : splitOutputs({ values, notes }, entry.sensitive).outputs;
  journal.writeUpdate(job.id, job.step, { outputs });
}
