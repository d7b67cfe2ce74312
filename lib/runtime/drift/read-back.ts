import { explain, toUserError } from "../../core/errors";
import type { Drift } from "../../protocol/look-up";
import { comparedSecrets, hashedSecrets } from "../../protocol/manifest";
import type { Notes } from "../../state/saved-outputs";
import { gatheredAt, splitPath } from "../../values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, pick, toJson, toText } from "../../values/json";
import { pause } from "../processes/waiting";
import type { StepFailure } from "../steps/failure";
import { logOf } from "../steps/log";
import type { StepCaller } from "../steps/request";
import { adviceOn, asWarning, idleRules, renamedFields } from "./advice";
import { agreeingReads } from "./agreeing-reads";
import { differsIn, driftedFields, driftOf, splitDrift } from "./drift-of";
import { notesOf, readObject, type ReadOptions, type Seen } from "./observe";
import { comparedInputs, missingPaths, type Subject } from "./subject";

/** A new object may take a moment to show. */
const PAUSES_FOR_NEW = [0.3, 1];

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

/** Whether a reply has our values. For a request it must have them all. */
async function agrees(caller: StepCaller, subject: Subject, reply: Json | undefined): Promise<boolean> {
  if (!isObject(reply)) return !subject.connection.endpoint;
  const ours = pick(
    comparedInputs(subject),
    (name) => subject.connection.endpoint !== undefined || Object.hasOwn(reply, name),
  );
  const isWhole = !subject.connection.endpoint || missingPaths(ours, reply).length === 0;
  return isWhole && !(await differsIn(caller, subject, ours, reply).catch(() => true));
}

/** What objects share of which one read tells all: the same requests and fields, and ids that are encoded alike. */
function likenessOf({ connection: { endpoint }, inputs, outputs }: Subject): string {
  const encoded = [...new Set(toText(outputs.values.id ?? "").replace(/[\w.~-]/g, ""))];
  return toJson([{ ...endpoint, id: null }, Object.keys(inputs), encoded]);
}

/** Says what will keep the object's plan from ever being empty, or from seeing a change. */
async function judge(
  caller: StepCaller,
  subject: Subject,
  seen: Seen,
  { isNew }: Write,
): Promise<Omit<ReadBack, "outputs">> {
  const { entry, connection, name } = subject;
  const log = logOf(caller, name);
  const notes: Notes = { ...(await notesOf(caller, subject, seen.remote)), neverFound: undefined };
  const driftIn = async (remote: JsonObject): Promise<{ remote: JsonObject; drift: Drift[] }> => ({
    remote,
    drift: await driftOf(caller, subject, remote, notes.unreturned),
  });
  const look = async ({ round }: ReadOptions): ReturnType<typeof driftIn> =>
    driftIn(
      round === 1 ? seen.remote : ((await readObject(caller, subject, { isFresh: true, retry: ONCE })) ?? seen).remote,
    );
  const agreed = await agreeingReads(caller, name, look, ({ drift }) => driftedFields(drift)).catch(
    (error: unknown) => {
      log.warn(explain(error).replace(`${name}: `, ""));
    },
  );
  if (!agreed) return { notes };
  const { remote, drift } = agreed;
  const advice = adviceOn(subject, remote, drift);
  const isOpen = ({ path: [field] }: Drift): boolean => advice.some((one) => one.field === field && !one.isOfForm);
  const unsettled = isNew ? splitDrift(entry, connection, drift).repairable.filter(isOpen) : [];
  if (unsettled.length > 0) return { notes, unsettled };
  const all = [...advice, ...renamedFields(subject, remote, notes.unreturned)];
  for (const warning of [...all.map((one) => asWarning(one, true)), ...idleRules(subject, remote, notes.unreturned)])
    log.warn(warning);
  const isCovered = (path: string): boolean =>
    all.some(({ field }) => field === splitPath(path)[0]) || Object.hasOwn(entry.compare, path);
  const unseen = (notes.unreturned ?? []).filter(
    (path) =>
      !isCovered(path) &&
      !subject.outputs.notes.unreturned?.includes(path) &&
      !isEmpty(gatheredAt(subject.inputs, splitPath(path)) ?? null),
  );
  const said = `unseen ${connection.endpoint?.path} ${unseen.join()}`;
  if (unseen.length > 0 && !caller.agent.learnt.has(said))
    log.say(`the API does not return ${unseen.join(", ")}, which is therefore never compared`);
  caller.agent.learnt.add(said);
  return { notes: { ...notes, rewritten: all.length > 0 ? [...new Set(all.map(({ field }) => field))] : undefined } };
}

/**
 * Reads an object straight after a write, as a provider does, where that tells something: the hashes that the API keeps,
 * which fields it changes or never gives back, that its URL is right, or outputs that the write did not give. A read that
 * fails costs only that knowledge.
 */
export async function readBack(caller: StepCaller, subject: Subject, write: Write): Promise<ReadBack> {
  const {
    entry,
    connection: { endpoint },
  } = subject;
  const { isNew, needsOutputs, reply, isRepair } = write;
  const { learnt } = caller.agent;

  const action =
    entry.read ?? (endpoint && !endpoint.noId && needsOutputs ? ({ kind: "http", method: "GET" } as const) : undefined);
  if (!action || caller.signal?.aborted) return { notes: {} };
  const isPlain = hashedSecrets(entry).length === 0 && (await agrees(caller, subject, reply));
  if (!endpoint && isPlain && !isRepair) return { notes: {} };
  const likeness =
    endpoint && entry.read && isPlain && entry.changing.length + comparedSecrets(entry).length === 0
      ? `whole ${likenessOf(subject)}`
      : "";
  if (learnt.has(likeness)) return { notes: { unreturned: [] } };
  const log = logOf(caller, subject.name);

  try {
    const read = (): Promise<Seen | null> => readObject(caller, subject, { action, retry: ONCE });
    let seen = await read();
    if (likeness && seen && (await agrees(caller, subject, seen.remote))) learnt.add(likeness);
    for (const seconds of isNew ? PAUSES_FOR_NEW : []) seen ??= await pause(seconds, caller.signal).then(read);
    if (seen)
      return { ...(entry.read ? await judge(caller, subject, seen, write) : { notes: {} }), outputs: seen.outputs };

    log.warn(`read does not find the object that was just ${isNew ? "created" : "updated"}. Check how it is read.`);
    return { notes: isNew && endpoint ? { neverFound: true } : {} };
  } catch (error) {
    const { code, message } = toUserError(error);
    if (code === "secret-in-output")
      return { notes: {}, failure: { code, cause: `succeeded. ${message}`, reach: "ended" } };
    log.warn(`it could not be read back. ${message}`);
    return { notes: {} };
  }
}
