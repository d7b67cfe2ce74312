import { UserError } from "../../core/errors";
import { namedImport } from "../../core/spent-imports";
import type { Job } from "../../protocol/jobs";
import { NOT_IN_LOOK_UP, OUTPUTS_LOST } from "../../protocol/look-up";
import { REPLACE_RISK, replaceFlag } from "../../state/addresses";
import { recordSizeProblem } from "../../state/record";
import { encodeOutputs, type SavedOutputs, splitOutputs } from "../../state/saved-outputs";
import { fromTracked } from "../../state/tracked-values";
import { withFieldsOf } from "../../values/field-path";
import { type JsonObject, pick } from "../../values/json";
import { notStarted, stepError } from "../steps/failure";
import { redactSealed } from "../steps/hidden-outputs";
import { logOf } from "../steps/log";
import { baselineOf, earlierFields } from "./baseline";
import { changesBetween, checkRequestChanges } from "./changes";
import { type Caller, entryOf, nameOf } from "./run";
import { sendUpdate, updateRequest } from "./send-update";

type UpdateJob = Job<"update">;

function outputsLost(caller: Caller, key: string | undefined): UserError {
  return new UserError("outputs-lost", `${nameOf(caller, key)}: ${OUTPUTS_LOST}${replaceFlag(caller.resource, key)}.`);
}

/** Terraform calls this whenever it makes an update block, which is also after create and on adding the step. */
export async function update(caller: Caller, job: UpdateJob): Promise<void> {
  const {
    journal,
    agent: { host },
  } = caller.run;
  const entry = entryOf(caller);
  const name = nameOf(caller, job.key);
  const log = logOf(caller, name);
  const baseline = await baselineOf(caller, job);
  if (!baseline && namedImport(job.import) && job.found.unrecorded === job.id)
    return log.say('recorded from "importFrom", so no update is sent');
  if (!baseline && job.found.unrecorded !== job.id) throw new UserError("state-stale", `${name}: ${NOT_IN_LOOK_UP}`);
  if (!baseline) throw outputsLost(caller, job.key);

  const { drift } = baseline;
  // A fixed input or secret that has changed without a replace has the value that the API had already.
  const accepted = (values: JsonObject): JsonObject => pick(values, (name) => entry.replaceOn.includes(name));
  const previous = baseline.previous && {
    inputs: { ...baseline.previous.inputs, ...accepted(job.inputs) },
    versions: { ...baseline.previous.versions, ...accepted(job.versions) },
  };
  const ignored = pick(previous?.inputs ?? {}, (input) => entry.ignoreChanges.includes(input));
  const changes = changesBetween(previous, { inputs: { ...job.inputs, ...ignored }, versions: job.versions }, drift);
  const succeed = (outputs: SavedOutputs): void => {
    journal.dropUpdates(job.id);
    const text = outputs.notes.sensitive
      ? encodeOutputs({
          ...outputs,
          values: pick(outputs.values, (output) => !outputs.notes.sensitive?.includes(output)),
        })
      : splitOutputs(outputs, entry.sensitive).outputs;
    journal.writeUpdate(job.id, job.step, { outputs: text });
  };
  if (!changes) {
    log.say("nothing has changed, so no update is sent");
    return succeed(baseline.recorded);
  }

  // An ignored input is sent as the API has it, since a PUT would otherwise undo what was done there.
  const kept = { ...ignored, ...baseline.kept };
  const request = updateRequest(caller, { ...job, inputs: { ...job.inputs, ...kept } }, baseline.outputs);
  const { inputs, outputs } = request;
  try {
    const tooLarge = recordSizeProblem(inputs, entry.destroy, outputs.values);
    if (tooLarge) throw new UserError("too-large", `For ${name}, ${tooLarge}`);
    checkRequestChanges(
      entry,
      job.access,
      { before: (previous ?? fromTracked(job.created)).inputs, after: { ...inputs, ...ignored }, drift },
      outputs.values.id,
      log,
    );
  } catch (error) {
    throw stepError(name, "update", notStarted(error));
  }
  await redactSealed(baseline.outputs, job.sealKeys, host);

  const earlier = previous?.inputs ?? earlierFields(caller, job);
  journal.noteWrite();
  // This file stays for as long as nobody knows what the API holds.
  journal.writeUpdate(job.id, job.step, { fields: withFieldsOf(earlier, inputs) });
  const outcome = await sendUpdate(
    caller,
    {
      ...request,
      // A request is told the drift's paths. Other steps might compare the two, and so find nothing to do.
      previous:
        previous && !(baseline.isImport && request.action.kind !== "http")
          ? { ...previous.inputs, ...kept }
          : undefined,
      earlier,
      ...changes,
      drifted: drift.map(({ path }) => path),
    },
    baseline.outputs,
  );
  if ("values" in outcome) return succeed(outcome);
  if (outcome.reach !== "unknown" && previous) journal.dropUpdates(job.id, job.step);
  // Without read, nothing else would say what to do about an object that was deleted by hand.
  const isBlind = !entry.read && !job.access.endpoint?.noId && outcome.reach === "ended";
  const advice = `${REPLACE_RISK} If the object is gone, apply with ${replaceFlag(caller.resource, job.key)}.`;
  const unfinished = baseline.isImport ? "Its import is not finished, and the next apply tries again." : undefined;
  throw stepError(name, "update", outcome, isBlind ? advice : unfinished);
}
