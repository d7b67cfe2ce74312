import { explain, toUserError, UserError } from "../../core/errors";
import type { Job } from "../../protocol/jobs";
import type { Drift } from "../../protocol/look-up";
import { hiddenOutputs, type ManifestEntry } from "../../protocol/manifest";
import { type SavedOutputs, wasEverRead } from "../../state/saved-outputs";
import { valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, mapValues, pick, sameJson } from "../../values/json";
import { driftNames } from "../drift/drift-of";
import { followedOutputs, notFollowed } from "../drift/echoes";
import { readBack } from "../drift/read-back";
import type { Subject } from "../drift/subject";
import type { Redactor } from "../redaction/redactor";
import type { StepFailure } from "../steps/failure";
import { redactOutputs } from "../steps/hidden-outputs";
import { logOf, type StepLog } from "../steps/log";
import { checkOutputs, outputsForStep } from "../steps/outputs";
import { perform } from "../steps/perform";
import type { UpdateRequest } from "../steps/request";
import { changesBetween, checkRequestChanges } from "./changes";
import { asWritten, type Caller, entryOf, nameOf } from "./run";

/** The outputs after an update. Only those that may change are taken from what it gave. */
function updatedOutputs(
  entry: ManifestEntry,
  before: JsonObject,
  given: Json | undefined,
  { log, redactor }: { log: StepLog; redactor: Redactor },
): JsonObject {
  const isGiven = (name: string): boolean =>
    valueAt(given, [name]) !== undefined && (valueAt(given, [name]) !== null || entry.outputs[name]?.optional === true);
  const schemas = pick(entry.outputs, isGiven);
  const { outputs } = checkOutputs(given, schemas, redactor);
  for (const name of Object.keys(schemas).filter((one) => !entry.changing.includes(one))) {
    const isSealed = entry.sealed.includes(name);
    const differs = isSealed
      ? entry.create.kind !== "http"
      : (before[name] ?? null) !== null && !sameJson(before[name], outputs[name]);
    if (differs)
      log.warn(
        `update gave another value for the output "${name}", which is fixed at create, so the old one stays.${isSealed || entry.sensitive.includes(name) ? "" : " To follow it, use Output.changing."}`,
      );
  }
  const changing = checkOutputs(
    given,
    pick(schemas, (name) => entry.changing.includes(name)),
    redactor,
  );
  if (changing.failure) throw new UserError(changing.failure.code, changing.failure.cause);
  return { ...before, ...changing.outputs };
}

/** What an update's request has from the code. */
export function updateRequest(
  caller: Caller,
  job: Job<"create"> | Job<"update">,
  before: SavedOutputs,
): Omit<UpdateRequest, "changed" | "rotated"> {
  const entry = entryOf(caller);
  const { update: action, timeout, retry, readAs } = entry;
  const name = nameOf(caller, job.key);
  if (!action)
    throw new UserError(
      "plan-outdated",
      `${name}: update cannot run, because the plan is out of date. Make a new one.`,
    );
  const strict = Object.keys(pick(entry.compare, (path) => entry.compare[path]?.kind === "strict"));
  const [outputs, hidden] = [outputsForStep(before, entry), hiddenOutputs(entry, before.notes)];
  redactOutputs(outputs.values, hidden, caller.agent.host.redactor);
  return {
    ...asWritten(entry, job),
    name,
    step: "update",
    action,
    outputs,
    secrets: job.secrets,
    timeout,
    retry,
    hidden,
    readAs,
    strict,
  };
}

/** Runs the step, and gives the outputs for the record. */
export async function sendUpdate(
  caller: Caller,
  request: UpdateRequest,
  before: SavedOutputs,
): Promise<SavedOutputs | StepFailure> {
  const entry = entryOf(caller);
  const { redactor } = caller.run.agent.host;
  const result = await perform(caller, request);
  if (result.failure) return result.failure;
  try {
    const { name, connection, inputs } = request;
    const log = logOf(caller, name);
    const subject: Subject = { entry, name, connection, inputs, outputs: before, secretsAre: "just-sent" };
    const given = isObject(result.outputs) ? result.outputs : {};
    const { unchecked } = await followedOutputs(caller, subject, given);
    const values = updatedOutputs(
      entry,
      before.values,
      pick(given, (output) => !unchecked.includes(output)),
      { log, redactor },
    );

    const updated = { ...subject, outputs: { values, notes: before.notes } };
    const needsOutputs = result.partial === true && entry.changing.length > 0;
    const back = await readBack(caller, updated, {
      isNew: false,
      needsOutputs,
      isRepair: Boolean(request.drifted?.length),
    });
    const unsaid = await followedOutputs(
      caller,
      updated,
      pick(back.outputs ?? {}, (output) => !Object.hasOwn(given, output)),
    );
    if (unchecked.length + unsaid.unchecked.length > 0) log.warn(notFollowed([...unchecked, ...unsaid.unchecked]));
    const notes = {
      ...before.notes,
      unreturned: undefined,
      hashes: undefined,
      rewritten: undefined,
      wasRead: (wasEverRead(before.notes) && !wasEverRead(back.notes)) || undefined,
      ...back.notes,
      updates: (before.notes.updates ?? 0) + 1,
    };
    return { values: { ...values, ...unsaid.values }, notes };
  } catch (error) {
    const { code, message } = toUserError(error);
    return { code, cause: `was sent, but ${message}`, reach: "unknown" };
  }
}

/** Some APIs take a field only in an update. If that fails, the new object is recorded all the same. */
export async function settle(
  caller: Caller,
  job: Job<"create">,
  created: SavedOutputs,
  drift: readonly Drift[],
): Promise<SavedOutputs> {
  const log = logOf(caller, nameOf(caller, job.key));
  const values = { inputs: job.inputs, versions: mapValues(job.secrets, () => null) };
  const request = {
    ...updateRequest(caller, job, created),
    changed: [],
    rotated: [],
    ...changesBetween(values, values, drift),
    drifted: drift.map(({ path }) => path),
  };
  log.say(`it differs from the code in ${driftNames(drift)} after create, so one update follows`);
  try {
    checkRequestChanges(
      entryOf(caller),
      job.access,
      { before: job.inputs, after: job.inputs, drift },
      created.values.id,
      log,
    );
    const outcome = await sendUpdate(caller, { ...request, previous: request.inputs }, created);
    if ("values" in outcome) return { ...outcome, notes: { ...outcome.notes, updates: undefined } };
    throw new UserError(outcome.code, `That update ${outcome.cause}`);
  } catch (error) {
    log.warn(`it is recorded as it is, and the next plan shows what differs. ${explain(error)}`);
    return created;
  }
}
