// A create is done when a read shows its object.
import { isAnotherForm } from "../../core/contract/update";
import { type StepFailure, toUserError } from "../../core/diagnostics";
import { splitDrift } from "../../core/drift/drift";
import { patternOf, type Subject } from "../../core/drift/subject";
import type { Written } from "../../core/driver";
import type { Drift } from "../../protocol/look-up";
import type { Notes } from "../../state/saved-outputs";
import { splitPath, valueAt } from "../../values/field-path";
import type { JsonObject } from "../../values/json";
import { driftOf } from "../drift/drift-of";
import { type FoundObject, notesOf } from "../drift/reading";
import { logOf, type StepCaller } from "../steps/driver";
import { advise, readNow, readUntil } from "./reads";

export interface ReadBack {
  readonly notes: Notes;
  readonly outputs?: JsonObject;
  readonly failure?: StepFailure;
  /** Where it differs, if an update may put that right, and all that read gave. */
  readonly unsettled?: { readonly drift: Drift[]; readonly fields: JsonObject };
}

async function check(caller: StepCaller, subject: Subject, { fields, outputs }: FoundObject): Promise<ReadBack> {
  const notes = await notesOf(caller, subject, fields);
  // Some APIs take a field only in an update, and have null for it until then.
  const absent = notes.unreturned?.filter((path) => valueAt(fields, splitPath(path)) !== null);
  const drift = await driftOf(caller, subject, fields, absent);
  const ignored = splitDrift(subject, drift).repairable.filter((one) => !isAnotherForm(subject, fields, one));
  if (ignored.length > 0) return { notes, outputs, unsettled: { drift: ignored, fields } };
  const returned = drift.filter(({ path }) => !notes.unreturned?.includes(patternOf(subject.inputs, path)));
  return { outputs, notes: advise(caller, subject, fields, notes, returned) };
}

/** Without a read step, an object is read only for outputs that its create did not give, if `needsOutputs`. */
export async function readNewObject(
  caller: StepCaller,
  subject: Subject,
  written: Written,
  needsOutputs: boolean,
): Promise<ReadBack> {
  const { entry, connection, name } = subject;
  const action = entry.read ?? (needsOutputs ? entry.kind.document?.readStep(connection) : undefined);
  if (!action || caller.signal?.aborted) return { notes: {} };
  const log = logOf(caller, name);
  const read = (): ReturnType<typeof readNow> => readNow(caller, subject, action);
  const shown = await readUntil(
    caller,
    { ...entry, name },
    read,
    ({ is }) => is === "found",
    ({ is }) => written.isAccepted === true && is === "gone",
  );
  if (shown.is !== "found") {
    log.warn(
      shown.is === "gone"
        ? "read does not find the object that was just created."
        : { code: shown.error.code, message: `it could not be read back. ${shown.error.problem.message}` },
    );
    return { notes: caller.signal?.aborted ? {} : { neverFound: true } };
  }
  if (!entry.read) return { notes: {}, outputs: shown.outputs };
  return check(caller, subject, shown).catch((error: unknown) => {
    const { code, message, problem } = toUserError(error);
    if (code === "secret-in-output")
      return { notes: {}, failure: { code, cause: `succeeded. ${message}`, reach: "ended" } };
    log.warn(problem);
    return { notes: { wasRead: true }, outputs: shown.outputs };
  });
}
