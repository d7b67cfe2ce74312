// An update's request, for the update block and for a create that needs one.
import { stop } from "../../core/diagnostics";
import { driftNames } from "../../core/drift/drift";
import type { Subject } from "../../core/drift/subject";
import { CONTRACT, STATE } from "../../core/messages";
import { type Update, updateOf } from "../../core/plan";
import type { Job } from "../../protocol/jobs";
import type { SavedOutputs } from "../../state/saved-outputs";
import { mapValues, pick } from "../../values/json";
import type { ReadBack } from "../contract/after-create";
import { sendUpdate } from "../contract/after-update";
import { advise } from "../contract/reads";
import { logOf, type StepCaller, type UpdateRequest } from "../steps/driver";
import { outputsToPass } from "../steps/hidden-outputs";
import { type Caller, soughtBy } from "./run";

/** What an update's request has from the code. */
export function updateRequest(
  { agent }: StepCaller,
  { entry, name, connection, inputs, outputs }: Subject,
  secrets: UpdateRequest["secrets"],
  { changed, rotated, drift }: Pick<Update, "changed" | "rotated" | "drift">,
): UpdateRequest {
  const { update: action, timeout, retry, readAs, secrets: places } = entry;
  if (!action) throw stop(name, STATE.stepNotInCode("update"));
  const strict = Object.keys(pick(entry.compare, (path) => entry.compare[path]?.kind === "strict"));
  return {
    ...outputsToPass(outputs, entry, agent.host.redactor),
    ...{ name, action, connection, inputs, secrets, timeout, retry, readAs, places, strict, changed, rotated },
    step: "update",
    isRead: entry.read !== undefined,
    drifted: drift.map(({ path }) => path),
  };
}

/** Some APIs take a field only in an update. If that does not help, the new object is recorded all the same. */
export async function updateAfterCreate(
  caller: Caller,
  job: Job<"create">,
  created: SavedOutputs,
  { drift, fields }: NonNullable<ReadBack["untaken"]>,
): Promise<SavedOutputs> {
  const subject = { ...soughtBy(caller, job), outputs: created };
  const log = logOf(caller, subject.name);
  const values = { inputs: job.inputs, versions: mapValues(job.secrets, () => null) };
  const change = updateOf(subject.entry, values, values, drift) ?? { changed: [], rotated: [], drift };
  log.say(`it differs from the code in ${driftNames(drift)} after create, so one update follows`);
  const request = { ...updateRequest(caller, subject, job.secrets, change), previous: subject.inputs };
  const { outputs = created, failure } = await sendUpdate(caller, subject, request, fields);
  if (!failure) return { ...outputs, notes: { ...outputs.notes, updates: undefined } };
  if (failure.code === "not-written")
    return { ...outputs, notes: advise(caller, subject, fields, created.notes, drift) };
  log.warn({ code: failure.code, message: CONTRACT.ignoredAtCreate(`That update ${failure.cause}`) });
  return { ...outputs, notes: created.notes };
}
