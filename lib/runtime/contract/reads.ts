// Reading an object after a write, until that shows.
import { isBlank, rewrittenNotes } from "../../core/contract/forms";
import { toUserError, type UserError } from "../../core/diagnostics";
import { type Advice, adviceOn, asWarning, idleRules, renamedFields } from "../../core/drift/advice";
import type { Subject } from "../../core/drift/subject";
import { type Found, type Gone, placeOf } from "../../core/driver";
import type { Drift } from "../../protocol/look-up";
import type { Notes } from "../../state/saved-outputs";
import { DEFAULT_TIMEOUT, type Step, withoutRepeats } from "../../state/step";
import { gatheredAt, splitPath } from "../../values/field-path";
import type { JsonObject } from "../../values/json";
import { type FoundObject, readObject } from "../drift/reading";
import { logOf, type StepCaller, type StepRequest } from "../steps/driver";
import { LONGEST_PAUSE, PAUSES, wait } from "./patience";

/** A read that failed. */
export interface Unread {
  readonly is: "unread";
  readonly error: UserError;
}

export type ReadOutcome = Found | Gone | Unread;

export function unread(error: unknown): Unread {
  return { is: "unread", error: toUserError(error) };
}

/** One read that no cache answers, and that is not repeated. */
export function readNow(caller: StepCaller, subject: Subject, action?: Step): Promise<FoundObject | Gone | Unread> {
  return readObject(caller, subject, { action, retry: withoutRepeats(subject.entry.retry), isFresh: true }).catch(
    unread,
  );
}

/**
 * Reads until `isDone` or the time is up, and gives what was shown last. That time is some seconds, or the step's timeout for
 * as long as the API `isAtWork`. A write that shows at once costs one read.
 */
export async function readUntil<Shown>(
  caller: StepCaller,
  { name, timeout = DEFAULT_TIMEOUT }: Pick<StepRequest, "name" | "timeout">,
  read: () => Promise<Shown>,
  isDone: (shown: Shown) => boolean,
  isAtWork: (shown: Shown) => boolean,
): Promise<Shown> {
  const start = Date.now();
  for (let count = 0, waited = 0; ; count++) {
    const shown = await read();
    const seconds = PAUSES[count] ?? (isAtWork(shown) ? LONGEST_PAUSE : Infinity);
    const left = timeout - Math.max(waited, (Date.now() - start) / 1000);
    if (isDone(shown) || seconds === Infinity || left <= 0 || caller.signal?.aborted) return shown;
    if (count >= PAUSES.length && (count - PAUSES.length) % 12 === 0)
      logOf(caller, name).say(
        `the API has accepted the work, and read does not show it yet. Waiting up to ${Math.round(left)}s more.`,
      );
    waited += seconds;
    await wait(Math.min(seconds, left), caller.signal);
  }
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
  const unseen = unreturned.filter((path) => !isCovered(path) && !isBlank(gatheredAt(inputs, splitPath(path))));
  const said = `${placeOf(entry, connection)?.path} ${unseen.join()}`;
  if (unseen.length > 0 && !caller.agent.said.has(said))
    logOf(caller, subject.name).say(`the API does not return ${unseen.join(", ")}, which is therefore never compared`);
  caller.agent.said.add(said);
}

/** Says what will keep the object's plan from ever being empty, or from seeing a change, and gives the notes for its record. */
export function advise(
  caller: StepCaller,
  subject: Subject,
  fields: JsonObject,
  notes: Notes,
  drift: readonly Drift[],
): Notes {
  const advice = [...adviceOn(subject, fields, drift), ...renamedFields(subject, fields, notes.unreturned)];
  for (const warning of [...advice.map((one) => asWarning(one, true)), ...idleRules(subject, fields, notes.unreturned)])
    logOf(caller, subject.name).warn(warning);
  sayUnseen(caller, subject, notes.unreturned ?? [], advice);
  return {
    ...notes,
    neverFound: undefined,
    ...rewrittenNotes(
      subject.entry,
      advice.map(({ field }) => field),
      fields,
    ),
  };
}
