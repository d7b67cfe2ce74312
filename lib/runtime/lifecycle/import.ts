import { placeNotes } from "../../core/contract/update";
import { type Problem, stop, UserError } from "../../core/diagnostics";
import { driftNames, extraFields, keptInputs, splitDrift } from "../../core/drift/drift";
import type { Subject } from "../../core/drift/subject";
import { IMPORT } from "../../core/messages";
import { checkOutputs, shownOutputs, withoutSealed } from "../../core/outputs";
import { type Holder, pendingHolder } from "../../core/ownership/holders";
import { outputsAgree, same } from "../../core/ownership/identity";
import { deletedImport, importValues, isSpentOn, notedImport, replacedImport } from "../../core/ownership/imports";
import type { Job } from "../../protocol/jobs";
import type { Drift } from "../../protocol/look-up";
import { hiddenOutputs } from "../../protocol/manifest";
import { isAt } from "../../state/addresses";
import type { PendingObject } from "../../state/pending";
import type { SavedOutputs } from "../../state/saved-outputs";
import { type JsonObject, mapValues } from "../../values/json";
import { driftOf } from "../drift/drift-of";
import { findObject, learnEchoes, notesOf } from "../drift/reading";
import { logOf } from "../steps/driver";
import { redactOutputs } from "../steps/hidden-outputs";
import { type Caller, entryOf, nameOf, objectAt, type ObjectJob } from "./run";

function importedSubject(caller: Caller, { key, access, inputs }: ObjectJob, outputs: SavedOutputs): Subject {
  return { entry: entryOf(caller), name: nameOf(caller, key), connection: access, inputs, outputs };
}

/** What `importFrom` names, unless this resource has had that object, and has deleted or retained it. */
export async function importable(caller: Caller, job: ObjectJob): Promise<JsonObject | undefined> {
  const { journal, facts } = caller.run;
  const [entry, here] = [entryOf(caller), objectAt(caller, job.key)];
  const values = importValues(entry, job.import);
  if (!values) return undefined;
  const left = journal.left.find(({ holder }) => isAt(holder, here));
  if (left) {
    const { outputs } = left.holder.record;
    // If the record does not say what "importFrom" was, a replace takes it to be what it is now.
    const isSpent = outputs && (isSpentOn(outputs, values) || (left.isDeleted && !outputs.notes.importFrom));
    return isSpent && (left.isDeleted || left.reason === "retained") ? undefined : values;
  }
  const earlier = journal.fromEarlierRuns().filter(([, { state }]) => state === facts.stateName);
  if (deletedImport(earlier, here, values)) return undefined;
  const last = replacedImport(await facts.state(), here, values);
  if (!last) return values;
  if (entry.read && !entry.destroy.retain)
    return (await findObject(caller, importedSubject(caller, job, { values, notes: {} }))) && values;
  logOf(caller, here.name).warn(IMPORT.spent(shownOutputs(last, entry)));
  return undefined;
}

interface ImportedObject {
  readonly outputs: SavedOutputs;
  /** Where it differs from the code, and update can mend that. */
  readonly drift: Drift[];
  /** Says where no update can. */
  readonly warning?: Problem;
  /** The fields that the API has and the code lacks, if an update sends the whole object. */
  readonly extra: string[];
  /** The API's values of the ignored inputs. */
  readonly kept: JsonObject;
}

/** The given outputs, and those that read has found. What the API gives only at create cannot be read. */
function importedOutputs(
  { agent }: Caller,
  { entry, name, outputs: { values } }: Subject,
  found?: JsonObject,
): JsonObject {
  const { redactor } = agent.host;
  const given = { ...found, ...values };
  redactOutputs(given, hiddenOutputs(entry), redactor);
  const schemas = mapValues(entry.outputs, (schema, output) =>
    entry.sealed.includes(output) || (found && !(output in values)) ? { ...schema, optional: true } : schema,
  );
  const open = withoutSealed(entry, given);
  const { outputs, failure } = checkOutputs(open, schemas, redactor, entry.sensitive);
  if (failure) throw new UserError(failure.code, `"importFrom" ${failure.cause}`, name);
  return outputs;
}

/** Checks the given outputs and, with `read`, finds the object and the rest of them. */
export async function findImported(
  caller: Caller,
  job: ObjectJob,
  values: JsonObject,
  hasBegun = false,
): Promise<ImportedObject> {
  const { redactor } = caller.agent.host;
  const entry = entryOf(caller);
  const notes = { importFrom: notedImport(entry, values) };
  const subject = importedSubject(caller, job, { values, notes });
  redactOutputs(values, entry.sensitive, redactor);
  if (!entry.read)
    return { outputs: { values: importedOutputs(caller, subject), notes }, drift: [], kept: {}, extra: [] };

  const found = await findObject(caller, subject, { round: 1 });
  if (!found)
    throw stop(
      subject.name,
      IMPORT.notFound(objectAt(caller, job.key), shownOutputs(subject.outputs, entry), hasBegun),
    );
  await learnEchoes(caller, subject, found.outputs);
  const outputs = importedOutputs(caller, subject, found.outputs);
  const learnt = await notesOf(caller, subject, found.fields);

  // No read shows whether it has the bytes of an upload.
  const files = (entry.kind.document?.unreadable(job.access) ?? []).map((path) => ({ path }));
  const differences = async (unreturned?: string[]): Promise<ReturnType<typeof splitDrift>> =>
    splitDrift(subject, [...(await driftOf(caller, subject, found.fields, unreturned)), ...files]);
  const { repairable, lasting } = await differences();
  return {
    outputs: { values: outputs, notes: { ...notes, ...learnt, ...placeNotes(entry) } },
    // Only sending a field that the reply lacks tells whether the object lacked it, or the API never returns it.
    drift: learnt.unreturned?.length ? (await differences([])).repairable : repairable,
    warning: lasting.length > 0 ? IMPORT.differs(driftNames(lasting)) : undefined,
    extra:
      entry.update && entry.kind.otherFields(entry, job.access) === "unsafe" ? extraFields(subject, found.fields) : [],
    kept: keptInputs(subject, found.fields, redactor),
  };
}

/** Takes an object over. Nothing is sent, but the update step follows with what differs. */
export async function importObject(
  caller: Caller,
  job: Job<"create">,
  started: PendingObject,
  values: JsonObject,
): Promise<PendingObject> {
  const { journal, stack } = caller.run;
  const entry = entryOf(caller);
  const { outputs, drift, kept, warning, extra } = await findImported(caller, job, values);
  const pending = { ...started, status: "imported", outputs } as const;
  journal.write(job.id, pending, entry.sensitive);
  journal.of(job.id).imported = { drift, kept };
  const holder = pendingHolder(stack, [job.id, pending]);
  const log = logOf(caller, holder.name);
  log.say(`imported ${shownOutputs(outputs, entry)}`);
  if (warning) log.warn(warning);
  if (drift.length > 0 && extra.length > 0) log.say(IMPORT.mayErase(extra));
  const isLike = ({ identity }: Holder): boolean =>
    outputsAgree(identity.outputs, holder.identity.outputs) === true && same(identity, holder.identity) !== "no";
  const lost = journal.left.find((one) => one.isDeleted && isLike(one.holder));
  if (lost && !entry.read) log.warn(IMPORT.mayBeDeleted(objectAt(caller, job.key), lost.holder.name));
  return pending;
}
