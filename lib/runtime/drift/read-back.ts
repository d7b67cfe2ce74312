import { type StepFailure, toUserError } from "../../core/diagnostics";
import { type Advice, adviceOn, asWarning, idleRules, renamedFields } from "../../core/drift/advice";
import { driftedFields, splitDrift } from "../../core/drift/drift";
import { comparedInputs, missingPaths, type Subject } from "../../core/drift/subject";
import { placeOf } from "../../core/driver";
import type { Drift } from "../../protocol/look-up";
import { comparedSecrets, hashedSecrets } from "../../protocol/manifest";
import type { Notes } from "../../state/saved-outputs";
import type { Step } from "../../state/step";
import { gatheredAt, splitPath } from "../../values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, pick, toJson } from "../../values/json";
import { pause } from "../processes/waiting";
import { logOf, type StepCaller } from "../steps/driver";
import { differsIn, driftOf } from "./drift-of";
import { agreeingReads, findObject, type FoundObject, notesOf, type ReadOptions } from "./reading";

/** A new object may take a moment to show. */
export const PAUSES_FOR_NEW = [0.3, 1];
const ONCE = { attempts: 1, delay: 0 };

export interface Write {
  readonly isNew: boolean;
  readonly needsOutputs: boolean;
  /** What it gave, if that may be the object. */
  readonly reply?: Json;
  /** It was to undo drift. */
  readonly isRepair?: boolean;
}

export interface ReadBack {
  readonly notes: Notes;
  readonly outputs?: JsonObject;
  readonly failure?: StepFailure;
  /** Where a new object differs, if an update may put that right. */
  readonly unsettled?: Drift[];
}

/** Whether a reply has our values. A document must have them all. */
async function agrees(caller: StepCaller, subject: Subject, reply: Json | undefined): Promise<boolean> {
  const isDocument = subject.entry.kind.document !== undefined;
  if (!isObject(reply)) return !isDocument;
  const ours = pick(comparedInputs(subject), (name) => isDocument || Object.hasOwn(reply, name));
  if (isDocument && missingPaths(ours, reply).length > 0) return false;
  return !(await differsIn(caller, subject, ours, reply).catch(() => true));
}

/** Says once in a run which fields of a kind of object are never compared. */
function sayUnseen(
  caller: StepCaller,
  subject: Subject,
  unreturned: readonly string[],
  advice: readonly Advice[],
): void {
  const { entry, connection, outputs, inputs } = subject;
  const isCovered = (path: string): boolean =>
    advice.some(({ field }) => field === splitPath(path)[0]) ||
    Object.hasOwn(entry.compare, path) ||
    outputs.notes.unreturned?.includes(path) === true;
  const unseen = unreturned.filter((path) => !isCovered(path) && !isEmpty(gatheredAt(inputs, splitPath(path)) ?? null));
  const said = `unseen ${placeOf(entry, connection)?.path} ${unseen.join()}`;
  if (unseen.length > 0 && !caller.agent.learnt.has(said))
    logOf(caller, subject.name).say(`the API does not return ${unseen.join(", ")}, which is therefore never compared`);
  caller.agent.learnt.add(said);
}

/** Says what will keep the object's plan from ever being empty, or from seeing a change. */
async function judge(caller: StepCaller, subject: Subject, first: FoundObject, { isNew }: Write): Promise<ReadBack> {
  const log = logOf(caller, subject.name);
  const notes: Notes = { ...(await notesOf(caller, subject, first.fields)), neverFound: undefined };
  const read = async ({ round }: ReadOptions): Promise<FoundObject & { drift: Drift[] }> => {
    const found = (round !== 1 && (await findObject(caller, subject, { isFresh: true, retry: ONCE }))) || first;
    return { ...found, drift: await driftOf(caller, subject, found.fields, notes.unreturned) };
  };
  const agreed = await agreeingReads(caller, subject.name, read, ({ drift }) => driftedFields(drift)).catch(
    (error: unknown) => log.warn(toUserError(error).problem),
  );
  if (agreed?.is !== "found") return { notes };
  const { fields, drift } = agreed;
  const advice = adviceOn(subject, fields, drift);
  const isOpen = ({ path: [field] }: Drift): boolean => advice.some((one) => one.field === field && !one.isOfForm);
  const unsettled = isNew ? splitDrift(subject, drift).repairable.filter(isOpen) : [];
  if (unsettled.length > 0) return { notes, unsettled };
  const all = [...advice, ...renamedFields(subject, fields, notes.unreturned)];
  for (const warning of [...all.map((one) => asWarning(one, true)), ...idleRules(subject, fields, notes.unreturned)])
    log.warn(warning);
  sayUnseen(caller, subject, notes.unreturned ?? [], all);
  return { notes: { ...notes, rewritten: all.length > 0 ? [...new Set(all.map(({ field }) => field))] : undefined } };
}

/** Names the objects of which one read tells all, if this is such an object. */
function likenessOf({ entry, connection, inputs, outputs }: Subject): string | undefined {
  const { document } = entry.kind;
  if (!document || !entry.read || entry.changing.length + comparedSecrets(entry).length > 0) return undefined;
  return `whole ${document.likeness(connection, outputs.values.id)} ${toJson(Object.keys(inputs))}`;
}

async function readAfter(
  caller: StepCaller,
  subject: Subject,
  write: Write,
  action: Step,
  likeness?: string,
): Promise<ReadBack> {
  const { entry, name } = subject;
  const read = (): Promise<FoundObject | undefined> => findObject(caller, subject, { action, retry: ONCE });
  let found = await read();
  if (likeness && found && (await agrees(caller, subject, found.fields))) caller.agent.learnt.add(likeness);
  for (const seconds of write.isNew ? PAUSES_FOR_NEW : []) found ??= await pause(seconds, caller.signal).then(read);
  if (found)
    return { ...(entry.read ? await judge(caller, subject, found, write) : { notes: {} }), outputs: found.outputs };
  logOf(caller, name).warn(
    `read does not find the object that was just ${write.isNew ? "created" : "updated"}. Check how it is read.`,
  );
  return { notes: write.isNew && entry.kind.address ? { neverFound: true } : {} };
}

/**
 * Reads an object straight after a write, as a provider does, where that tells something: the hashes that the API keeps,
 * which fields it changes or never gives back, that its address is right, or outputs that the write did not give. A read
 * that fails costs only that knowledge.
 */
export async function readBack(caller: StepCaller, subject: Subject, write: Write): Promise<ReadBack> {
  const { entry, connection, name } = subject;
  const { document } = entry.kind;
  const action = entry.read ?? (write.needsOutputs ? document?.readStep(connection) : undefined);
  if (!action || caller.signal?.aborted) return { notes: {} };
  const isPlain = hashedSecrets(entry).length === 0 && (await agrees(caller, subject, write.reply));
  if (!document && isPlain && !write.isRepair) return { notes: {} };
  const likeness = isPlain ? likenessOf(subject) : undefined;
  if (likeness && caller.agent.learnt.has(likeness)) return { notes: { unreturned: [] } };
  return readAfter(caller, subject, write, action, likeness).catch((error: unknown) => {
    const { code, message } = toUserError(error);
    if (code === "secret-in-output")
      return { notes: {}, failure: { code, cause: `succeeded. ${message}`, reach: "ended" } };
    logOf(caller, name).warn(`it could not be read back. ${message}`);
    return { notes: {} };
  });
}
