// The create step itself, and what its object turns out to be.
import { isTraceOf } from "../../core/contract/forms";
import { isNoId } from "../../core/contract/likeness";
import { placeNotes } from "../../core/contract/update";
import type { Listed, Written } from "../../core/driver";
import { type CheckedOutputs, checkOutputs, withoutSealed } from "../../core/outputs";
import { REPLY_ID } from "../../core/ownership/messages";
import type { Job } from "../../protocol/jobs";
import { hiddenOutputs } from "../../protocol/manifest";
import type { PendingObject } from "../../state/pending";
import type { Notes } from "../../state/saved-outputs";
import { valueAt } from "../../values/field-path";
import { fieldsOf, type Json, type JsonObject, pick, toText } from "../../values/json";
import { readNewObject } from "../contract/after-create";
import { hasIdFromReply } from "../contract/reply-id";
import { redactOutputs } from "../steps/hidden-outputs";
import { performWrite } from "../steps/perform";
import type { Beforehand } from "./before-create";
import { type Caller, entryOf, soughtBy } from "./run";
import { holdersAt } from "./search";
import { updateAfterCreate } from "./send-update";

type CreateJob = Job<"create">;

export interface Made extends CheckedOutputs {
  readonly result: Written;
  readonly notes: Notes;
}

/** What had an id before the create, by the collection's list or by a record, unless this run has deleted it. */
async function earlierAt(
  caller: Caller,
  job: CreateJob,
  before: Beforehand,
  id: Json | undefined,
): Promise<Listed | undefined> {
  const { journal, facts } = caller.run;
  const sought = soughtBy(caller, job);
  const deleted = journal.left.map(({ holder }) => holder);
  if (typeof id !== "string" || !hasIdFromReply(sought) || holdersAt(caller, sought, id, deleted).length > 0)
    return undefined;
  const listed = before.listed?.find((item) => item.id === id);
  const { holders, isLeaving } = (await facts.ofStack())();
  const isHeld = holdersAt(caller, sought, id, holders).some((one) => one.createId !== job.id && !isLeaving(one));
  return listed ?? (isHeld ? { id, fields: {} } : undefined);
}

async function write(
  caller: Caller,
  job: CreateJob,
  { keptId }: Beforehand,
  onClaim: (given: Json) => void,
): Promise<Written> {
  if (keptId !== undefined) return { outputs: { id: keptId }, partial: true };
  const { entry, ...object } = soughtBy(caller, job);
  return performWrite(caller, {
    ...object,
    step: "create",
    action: entry.create,
    secrets: job.secrets,
    timeout: entry.timeout,
    retry: entry.retry,
    hidden: hiddenOutputs(entry),
    declared: Object.keys(entry.outputs),
    isRead: entry.read !== undefined,
    onClaim,
  });
}

/** Runs the step, reads the object back where that tells more, and checks the outputs. */
export async function makeObject(
  caller: Caller,
  job: CreateJob,
  started: PendingObject,
  before: Beforehand,
): Promise<Made> {
  const { journal, agent } = caller.run;
  const { redactor } = agent.host;
  const entry = entryOf(caller);
  const subject = { ...soughtBy(caller, job), secretsAre: "just-sent" } as const;
  const hidden = hiddenOutputs(entry);
  const check = (given: Json | undefined): CheckedOutputs => {
    redactOutputs(given, entry.sensitive, redactor);
    for (const name of entry.sealed) redactor.add(toText(valueAt(given, [name]) ?? ""));
    const checked = checkOutputs(given, entry.outputs, redactor, hidden);
    const { id } = checked.outputs;
    if (!entry.kind.hasObject || !isNoId(id)) return checked;
    return {
      ...checked,
      claimed: false,
      failure: { code: "no-id", cause: REPLY_ID.none(toText(id ?? "")), reach: "unknown" },
    };
  };
  let claim: JsonObject = {};
  const onClaim = (given: Json): void => {
    claim = pick(fieldsOf(given), (name) => valueAt(given, [name]) !== null);
    const values = withoutSealed(entry, check(given).storable);
    journal.tryWrite(job.id, { ...started, status: "left", outputs: { values, notes: {} } }, entry.sensitive);
  };
  /** Where what a step gave on success is refused, a rollback goes by what it had claimed. */
  const checkLast = (given: Json | undefined): CheckedOutputs => {
    const checked = check(given);
    if (!checked.failure) return checked;
    return { ...check({ ...fieldsOf(given), ...claim }), failure: checked.failure };
  };

  const written = await write(caller, job, before, onClaim);
  const earlier = await earlierAt(caller, job, before, check(written.outputs).outputs.id);
  const result = (earlier ?? before.existing) ? { ...written, mayBeTheirs: true } : written;
  const notes = { ...result.notes, ...placeNotes(entry) };
  // A step that fails gives all that it still claims: a failed task may have shown that the object is not ours.
  if (result.failure) return { ...check(result.outputs), result, notes };
  const checked = checkLast(result.outputs);
  if (Object.keys(entry.outputs).length > 0 && !checked.claimed) return { ...checked, result, notes };

  const outputs = { values: withoutSealed(entry, checked.outputs), notes };
  const needsOutputs = result.partial === true && checked.failure !== undefined;
  const back = await readNewObject(caller, { ...subject, outputs }, { ...result, needsOutputs, earlier });
  if (back.isAnothers) return { ...checked, claimed: false, failure: back.failure, result, notes };
  const given = fieldsOf(result.outputs);
  // Only the id and what is given once are worth more than what read finds.
  const isRead = (name: string): boolean =>
    !Object.hasOwn(given, name) ||
    (name !== "id" && !hidden.includes(name) && !isTraceOf(given[name], back.outputs?.[name]));
  const whole =
    back.outputs && result.outputs !== null ? checkLast({ ...given, ...pick(back.outputs, isRead) }) : checked;
  const made = { ...whole, failure: whole.failure ?? back.failure, result, notes: { ...notes, ...back.notes } };
  if (made.failure || !back.untaken) return made;
  onClaim(made.outputs);
  const updated = await updateAfterCreate(
    caller,
    job,
    { values: withoutSealed(entry, made.outputs), notes: made.notes },
    back.untaken,
  );
  return {
    ...checkLast({
      ...made.outputs,
      ...pick(updated.values, (name) => name === "id" || entry.changing.includes(name)),
    }),
    result,
    notes: updated.notes,
  };
}
