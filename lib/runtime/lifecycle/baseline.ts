import * as v from "valibot";
import { UserError } from "../../core/errors";
import { outputsAgree } from "../../core/identity";
import type { Job } from "../../protocol/jobs";
import { type Drift, type Found, IMPORT_CHANGED } from "../../protocol/look-up";
import { replaceFlag } from "../../state/addresses";
import { wasUpdatedUnrecorded } from "../../state/last-applied";
import { isRecordable } from "../../state/pending";
import { type SavedOutputs, SavedOutputsSchema, withSensitive } from "../../state/saved-outputs";
import { fromTracked, type Values } from "../../state/tracked-values";
import { withFieldsOf } from "../../values/field-path";
import { type JsonObject, pick } from "../../values/json";
import { keptInputs, readObject } from "../drift/observe";
import { findImported, importValues } from "./import";
import { type Caller, entryOf, nameOf } from "./run";

type UpdateJob = Job<"update">;

/** What is known of an object before its update. */
export interface Baseline {
  /** As the record has them. */
  readonly recorded: SavedOutputs;
  /** With what read has found since, and the sensitive ones. */
  readonly outputs: SavedOutputs;
  /** What the last create or update that succeeded gave it, if that is known. */
  readonly previous?: Values;
  readonly drift: readonly Drift[];
  /** The API's values of the ignored inputs. */
  readonly kept?: JsonObject;
  /** Nothing was ever applied, and `drift` is all that differs. */
  readonly isImport?: boolean;
}

/** Of an object that is not recorded yet: from its pending file, or else from `importFrom`. */
async function beforeRecord(caller: Caller, job: UpdateJob, found: Found): Promise<Baseline | undefined> {
  const { run } = caller;
  const entry = entryOf(caller);
  const pending = run.journal.files.read(job.id);
  const saved = isRecordable(pending?.status) ? pending?.outputs : undefined;
  const toImport = saved
    ? pending?.status === "imported" && saved.values
    : found.unrecorded === job.id && importValues(entry, job);
  // The plan cannot see this if the import began with -replace.
  if (toImport && outputsAgree(saved?.notes.importFrom, importValues(entry, job)) === false) {
    const flag = replaceFlag(caller.resource, job.key);
    throw new UserError("import-unfinished", `${nameOf(caller, job.key)}: ${IMPORT_CHANGED}${flag}.`);
  }
  // Where an earlier run's import found it to differ went with that run.
  const isToRead = toImport && entry.read && !run.journal.of(job.id).imported;
  const again = isToRead
    ? await findImported(
        caller,
        job,
        pick(toImport, (name) => toImport[name] !== null),
        true,
      )
    : undefined;
  const outputs = saved ?? again?.outputs;
  if (!outputs) return undefined;
  const { drift = [], kept } = again ?? run.journal.of(job.id).imported ?? {};
  const known = { recorded: outputs, outputs, drift, kept };
  const created = fromTracked(job.created);
  // The inputs of an earlier try were never the object's, and read has shown whatever that try did.
  if (toImport && entry.read) return { ...known, previous: { ...created, inputs: job.inputs }, isImport: true };
  return { ...known, previous: wasUpdatedUnrecorded(run.journal.files, job.id) ? undefined : created };
}

/** From state. */
async function lookedUp(caller: Caller, job: UpdateJob, found: Found, recorded: string): Promise<Baseline> {
  const outputs = withSensitive(v.parse(SavedOutputsSchema, found.fresh ?? recorded), job.sensitive);
  const { applied, drift } = found;
  const subject = {
    entry: entryOf(caller),
    name: nameOf(caller, job.key),
    connection: job.access,
    inputs: applied?.inputs ?? job.inputs,
    outputs,
  };
  const kept =
    found.kept ?? keptInputs(subject, (await readObject(caller, subject))?.remote ?? {}, caller.agent.host.redactor);
  return { recorded: v.parse(SavedOutputsSchema, recorded), outputs, previous: applied ?? undefined, drift, kept };
}

/** The fields that an object may have, if what was last applied is unknown. */
export function earlierFields(caller: Caller, job: UpdateJob): JsonObject {
  const tried = caller.run.journal.files.updates(job.id).flatMap(({ fields }) => (fields ? [fields] : []));
  if (tried.length > 0) return tried.reduce(withFieldsOf);
  const dropped = Object.fromEntries((entryOf(caller).droppedInputs ?? []).map((input) => [input, true]));
  return withFieldsOf(dropped, fromTracked(job.created).inputs);
}

/** Undefined if the object's outputs were never saved. */
export async function baselineOf(caller: Caller, job: UpdateJob): Promise<Baseline | undefined> {
  const { found } = job;
  return found.recorded === job.id && found.outputs !== null
    ? lookedUp(caller, job, found, found.outputs)
    : beforeRecord(caller, job, found);
}
