// Sending an update, for the update block and for a create that needs one.
import { prefixed, type StepFailure, stop, toUserError, UserError } from "../../core/diagnostics";
import { driftNames } from "../../core/drift/drift";
import type { Subject } from "../../core/drift/subject";
import { asWritten, type Written } from "../../core/driver";
import { READ, STATE } from "../../core/messages";
import { updateOf } from "../../core/plan";
import { checkUpdate, notesAfterUpdate, updatedOutputs } from "../../core/update";
import type { Job } from "../../protocol/jobs";
import type { Drift } from "../../protocol/look-up";
import type { SavedOutputs } from "../../state/saved-outputs";
import { isObject, mapValues, pick } from "../../values/json";
import { readBack } from "../drift/read-back";
import { followedOutputs } from "../drift/reading";
import { logOf, type UpdateRequest } from "../steps/driver";
import { outputsToPass } from "../steps/hidden-outputs";
import { performWrite } from "../steps/perform";
import { type Caller, entryOf, nameOf } from "./run";

/** What an update's request has from the code. */
export function updateRequest(
  caller: Caller,
  job: Job<"create"> | Job<"update">,
  before: SavedOutputs,
): Omit<UpdateRequest, "changed" | "rotated"> {
  const entry = entryOf(caller);
  const { update: action, timeout, retry, readAs } = entry;
  const name = nameOf(caller, job.key);
  if (!action) throw stop(name, STATE.stepNotInCode("update"));
  const strict = Object.keys(pick(entry.compare, (path) => entry.compare[path]?.kind === "strict"));
  const passed = outputsToPass(before, entry, caller.agent.host.redactor);
  return {
    ...asWritten(entry, job),
    ...passed,
    name,
    step: "update",
    action,
    secrets: job.secrets,
    timeout,
    retry,
    readAs,
    strict,
  };
}

async function outputsAfter(
  caller: Caller,
  request: UpdateRequest,
  before: SavedOutputs,
  written: Written,
): Promise<SavedOutputs> {
  const { name, connection, inputs } = request;
  const [entry, log] = [entryOf(caller), logOf(caller, name)];
  const subject: Subject = { entry, name, connection, inputs, outputs: before, secretsAre: "just-sent" };
  const given = isObject(written.outputs) ? written.outputs : {};
  const { unchecked } = await followedOutputs(caller, subject, given);
  const checked = pick(given, (output) => !unchecked.includes(output));
  const { values, warnings } = updatedOutputs(entry, before.values, checked, caller.agent.host.redactor);
  for (const warning of warnings) log.warn(warning);
  const updated = { ...subject, outputs: { values, notes: before.notes } };
  const needsOutputs = written.partial === true && entry.changing.length > 0;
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
  if (unchecked.length + unsaid.unchecked.length > 0) log.warn(READ.notFollowed([...unchecked, ...unsaid.unchecked]));
  return { values: { ...values, ...unsaid.values }, notes: notesAfterUpdate(before.notes, back.notes) };
}

/** Runs the step, and gives the outputs for the record. */
export async function sendUpdate(
  caller: Caller,
  request: UpdateRequest,
  before: SavedOutputs,
): Promise<SavedOutputs | StepFailure> {
  const written = await performWrite(caller, request);
  if (written.failure) return written.failure;
  return outputsAfter(caller, request, before, written).catch((error: unknown): StepFailure => {
    const { code, message } = toUserError(error);
    return { code, cause: `was sent, but ${message}`, reach: "unknown" };
  });
}

/** Some APIs take a field only in an update. If that fails, the new object is recorded all the same. */
export async function settle(
  caller: Caller,
  job: Job<"create">,
  created: SavedOutputs,
  drift: readonly Drift[],
): Promise<SavedOutputs> {
  const [entry, log] = [entryOf(caller), logOf(caller, nameOf(caller, job.key))];
  const values = { inputs: job.inputs, versions: mapValues(job.secrets, () => null) };
  const { changed = [], rotated = [] } = updateOf(entry, values, values, drift) ?? {};
  const request = { ...updateRequest(caller, job, created), changed, rotated, drifted: drift.map(({ path }) => path) };
  log.say(`it differs from the code in ${driftNames(drift)} after create, so one update follows`);
  try {
    checkUpdate({ ...request, entry }, { before: job.inputs, after: job.inputs, drift });
    const outcome = await sendUpdate(caller, { ...request, previous: request.inputs }, created);
    if ("values" in outcome) return { ...outcome, notes: { ...outcome.notes, updates: undefined } };
    throw new UserError(outcome.code, `That update ${outcome.cause}`);
  } catch (error) {
    log.warn(prefixed("it is recorded as it is, and the next plan shows what differs.", error));
    return created;
  }
}
