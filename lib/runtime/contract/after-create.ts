// A create is done when a read shows its object.
import { isBelieved, likenessOf, overwrittenIn } from "../../core/contract/likeness";
import { isAnotherForm } from "../../core/contract/update";
import { type StepFailure, toUserError } from "../../core/diagnostics";
import { splitDrift } from "../../core/drift/drift";
import { patternOf, type Subject } from "../../core/drift/subject";
import type { Gone, Listed, Written } from "../../core/driver";
import { shownOutputs } from "../../core/outputs";
import { REPLY_ID } from "../../core/ownership/messages";
import type { Drift } from "../../protocol/look-up";
import type { Notes } from "../../state/saved-outputs";
import { splitPath, valueAt } from "../../values/field-path";
import { fieldsOf, type JsonObject } from "../../values/json";
import { driftOf } from "../drift/drift-of";
import { type FoundObject, notesOf } from "../drift/reading";
import { logOf, type StepCaller } from "../steps/driver";
import { advise, readNow, readUntil, type Unread } from "./reads";
import { hasIdFromReply } from "./reply-id";

export interface ReadBack {
  readonly notes: Notes;
  readonly outputs?: JsonObject;
  readonly failure?: StepFailure;
  /** The id that create gave is not shown to be its object's. */
  readonly isAnothers?: boolean;
  /** Where it differs, if an update may put that right, and all that read gave. */
  readonly untaken?: { readonly drift: Drift[]; readonly fields: JsonObject };
}

async function check(caller: StepCaller, subject: Subject, { fields, outputs }: FoundObject): Promise<ReadBack> {
  const notes = await notesOf(caller, subject, fields);
  // Some APIs take a field only in an update, and have null for it until then.
  const absent = notes.unreturned?.filter((path) => valueAt(fields, splitPath(path)) !== null);
  const drift = await driftOf(caller, subject, fields, absent);
  const ignored = splitDrift(subject, drift).repairable.filter((one) => !isAnotherForm(subject, fields, one));
  if (ignored.length > 0) return { notes, outputs, untaken: { drift: ignored, fields } };
  const returned = drift.filter(({ path }) => !notes.unreturned?.includes(patternOf(subject.inputs, path)));
  return { outputs, notes: advise(caller, subject, fields, notes, returned) };
}

/** What a create has come to. */
interface Created extends Written {
  /** It has not given all of its outputs. */
  readonly needsOutputs: boolean;
  /** What had that id before. */
  readonly earlier?: Listed;
}

function isOurs(subject: Subject, { fields }: FoundObject, { outputs, isAccepted = false, earlier }: Created): boolean {
  const reply = fieldsOf(outputs);
  return (
    !hasIdFromReply(subject) ||
    isBelieved(subject, fields, {
      reply,
      isAccepted: isAccepted && subject.entry.read !== undefined,
      wasThere: earlier !== undefined,
    })
  );
}

function whyNotOurs(subject: Subject, shown: FoundObject | Gone | Unread, created: Created): string | undefined {
  if (shown.is === "found" && !isOurs(subject, shown, created))
    return REPLY_ID.unlike(shownOutputs(subject.outputs, subject.entry), likenessOf(subject, shown.fields).differing);
  const { earlier } = created;
  const overwritten = earlier ? overwrittenIn(subject, earlier.fields) : [];
  return earlier && overwritten.length > 0 ? REPLY_ID.overwritten(earlier, overwritten) : undefined;
}

function notShown(caller: StepCaller, name: string, shown: Gone | Unread): ReadBack {
  logOf(caller, name).warn(
    shown.is === "gone"
      ? "read does not find the object that was just created."
      : { code: shown.error.code, message: `it could not be read back. ${shown.error.problem.message}` },
  );
  return { notes: caller.signal?.aborted ? {} : { neverFound: true } };
}

/** Without a read step, an object is read only for outputs that its create did not give, or for an id that may be a task's. */
export async function readNewObject(caller: StepCaller, subject: Subject, created: Created): Promise<ReadBack> {
  const { entry, connection, name } = subject;
  const { needsOutputs, isAccepted = false } = created;
  const action = entry.read ?? (needsOutputs || isAccepted ? entry.kind.document?.readStep(connection) : undefined);
  if (!action || caller.signal?.aborted) return { notes: {} };
  const log = logOf(caller, name);
  const isAwaited = entry.read !== undefined || needsOutputs;
  const shown = await readUntil<FoundObject | Gone | Unread>(
    caller,
    { ...entry, name },
    () => readNow(caller, subject, action),
    (one) => !isAwaited || (one.is === "found" && isOurs(subject, one, created)),
    ({ is }) => isAccepted && is === "gone",
  );
  const cause = whyNotOurs(subject, shown, created);
  if (cause)
    return { notes: {}, isAnothers: true, failure: { code: "not-ours", cause, reach: "unknown", mayExist: true } };
  if (!isAwaited) return { notes: {} };
  if (shown.is !== "found") return notShown(caller, name, shown);
  if (!entry.read) return { notes: {}, outputs: shown.outputs };
  return check(caller, subject, shown).catch((error: unknown) => {
    const { code, message, problem } = toUserError(error);
    if (code === "secret-in-output")
      return { notes: {}, failure: { code, cause: `succeeded. ${message}`, reach: "ended" } };
    log.warn(problem);
    return { notes: { wasRead: true }, outputs: shown.outputs };
  });
}
