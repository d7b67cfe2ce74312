// An update is done when a read shows it. core/contract/update.ts has the rules.
import { isBlank, isRewritten } from "../../core/contract/forms";
import { idsAfterUpdate, isOwnReply, newNames, updatedOutputs } from "../../core/contract/outputs";
import {
  type Asked,
  checkUpdate,
  erasedFields,
  isAllShown,
  isAnotherForm,
  neverReturned,
  notesAfterUpdate,
  twinFields,
  type UpdateCheck,
} from "../../core/contract/update";
import { type ErrorCode, type StepFailure, toUserError } from "../../core/diagnostics";
import type { Subject } from "../../core/drift/subject";
import type { Gone, Written } from "../../core/driver";
import { CONTRACT, READ } from "../../core/messages";
import type { Notes, SavedOutputs } from "../../state/saved-outputs";
import { splitPath, startsWith, touches, valueAt } from "../../values/field-path";
import {
  fieldsOf,
  isEmpty,
  type Json,
  type JsonObject,
  pick,
  printable,
  sameJson,
  toJson,
  toText,
} from "../../values/json";
import { asDrift, driftOf } from "../drift/drift-of";
import { followedOutputs, type FoundObject, notesOf } from "../drift/reading";
import { withoutTokenLikeWords } from "../redaction/redactor";
import { logOf, type StepCaller, type UpdateRequest } from "../steps/driver";
import type { StepLog } from "../steps/log";
import { performWrite } from "../steps/perform";
import { advise, readNow, readUntil, unread, type Unread } from "./reads";

interface UpdateOutcome {
  /** They may have a new id although the update has failed. */
  readonly outputs?: SavedOutputs;
  readonly failure?: StepFailure;
}

/** What a read has shown of the object under one id. */
interface Checked extends FoundObject, UpdateCheck {
  readonly subject: Subject;
  readonly notes: Notes;
  /** Whether each of our fields has its old value, or some form of the new one. */
  readonly isOurs: boolean;
}

type Shown = Checked | Gone | Unread;

function showsUpdate(shown: Shown): boolean {
  return shown.is === "found" && shown.unwritten.length + shown.undropped.length + shown.unsure.length === 0;
}

/** One update, from its request to the read that shows it. */
class UpdateReadBack {
  private readonly asked: Asked;
  private readonly log: StepLog;

  constructor(
    private readonly caller: StepCaller,
    /** With the outputs from before the update. */
    private readonly subject: Subject,
    private readonly request: UpdateRequest,
    private readonly written: Written,
    private readonly before: JsonObject,
  ) {
    const { changed, rotated, previous, dropped = [] } = request;
    this.asked = { fields: [...changed, ...rotated], previous, dropped };
    this.log = logOf(caller, subject.name);
  }

  async outcome(): Promise<UpdateOutcome> {
    const { refusal } = this.written;
    const first = refusal ? await this.read() : await this.poll(this.written);
    if (refusal && !(first.is === "found" && showsUpdate(first) && isAllShown(this.asked, this.before, first.fields)))
      return { failure: refusal };
    const shown = first.is === "found" ? await this.withoutTwins(first) : first;
    if (shown.is === "gone") return { failure: this.failure("not-written", CONTRACT.goneAfterUpdate) };
    if (shown.is === "unread")
      return { failure: this.failure(shown.error.code, CONTRACT.unreadAfterUpdate(shown.error.problem.message)) };
    const { subject, fields, unwritten, undropped } = shown;
    const erased = await this.reportErased(fields);
    const given = await givenOutputs(this.caller, subject, this.written, shown.outputs);
    const owners = undropped.map((path) => this.ownerOf(path));
    const problems = [
      ...(unwritten.length > 0 ? [CONTRACT.unwritten(unwritten)] : []),
      ...(undropped.length > 0 ? [CONTRACT.undropped(undropped, owners)] : []),
    ];
    const failure = problems.length > 0 ? this.failure("not-written", problems.join(" ")) : erased;
    const { entry, outputs } = this.subject;
    if (failure)
      return {
        failure,
        outputs: { values: given, notes: { ...outputs.notes, updates: (outputs.notes.updates ?? 0) + 1 } },
      };
    const notes = advise(this.caller, subject, fields, shown.notes, [...shown.respelt, ...shown.unsure]);
    return { outputs: { values: given, notes: notesAfterUpdate(entry, outputs.notes, notes) } };
  }

  /** The input or secret that `ignoreChanges` would name. */
  private ownerOf(path: readonly string[]): string {
    const { secretsAt = {} } = this.subject.outputs.notes;
    const isIts = (secret: string): boolean => startsWith(path, splitPath(secretsAt[secret] ?? ""));
    return Object.keys(secretsAt).find(isIts) ?? path[0] ?? "";
  }

  private failure(code: ErrorCode, why: string): StepFailure {
    return { code, cause: CONTRACT.notShown(this.written, `read does not show it. ${why}`), reach: "unknown" };
  }

  private poll(written: Written): Promise<Shown> {
    // A field that the API respells may never show anything, so that alone is not waited for until the timeout.
    const isOpen = (shown: Shown): boolean =>
      shown.is !== "found" || shown.unwritten.length + shown.undropped.length > 0;
    return readUntil(
      this.caller,
      this.request,
      () => this.read(),
      showsUpdate,
      (shown) => written.isAccepted === true && isOpen(shown),
    );
  }

  /** Under its recorded id or, if the update has changed that, under one that is shown to be its own. */
  private async read(): Promise<Shown> {
    const { subject, request, written } = this;
    const { id = null } = subject.outputs.values;
    const ids = idsAfterUpdate(subject, request.previous, fieldsOf(written.outputs));
    const isDeclared = subject.entry.changing.includes("id") && !written.refusal;
    const old = await this.readAt(id, ids);
    const others = ids.filter((other) => other !== id);
    // While the old id has an object, another may be a stranger's, unless the API has just made it and the code expects that.
    const made = isDeclared ? others.filter((other) => !newNames(subject, request.previous).includes(other)) : [];
    for (const candidate of old.is === "found" ? made : others) {
      const shown = await this.readAt(candidate, ids);
      if (shown.is === "found" && (old.is === "gone" || showsUpdate(shown)) && (isDeclared || shown.isOurs))
        return shown;
    }
    return old;
  }

  private async readAt(id: Json, ids: readonly Json[]): Promise<Shown> {
    const { caller, before, asked } = this;
    const found = await readNow(caller, atId(this.subject, id));
    if (found.is !== "found") return found;
    // An API may answer at a former name, and say what the object is called now.
    const subject = atId(this.subject, ids.find((other) => other === found.outputs.id) ?? id);
    try {
      const notes = await notesOf(caller, subject, found.fields);
      const drift = await driftOf(caller, subject, found.fields, neverReturned(notes.unreturned, before, found.fields));
      const isOurs = drift.every(
        (one) =>
          sameJson(valueAt(before, one.path), valueAt(found.fields, one.path)) ||
          isAnotherForm(subject, found.fields, one) ||
          isRewritten(subject.outputs.notes, one.path[0] ?? "", found.fields),
      );
      return { ...found, subject, notes, isOurs, ...checkUpdate(subject, asked, before, found.fields, drift) };
    } catch (error) {
      return unread(error);
    }
  }

  /** Sends it once more without the twins of the fields that did not take. If that does not help, they are put back. */
  private async withoutTwins(shown: Checked): Promise<Shown> {
    const { caller, request, before } = this;
    const untaken = [...[...shown.unwritten, ...shown.unsure].map(({ path }) => path), ...shown.undropped];
    const leaveOut = this.written.merged && !caller.signal?.aborted ? twinFields(this.subject, untaken, before) : [];
    if (leaveOut.length === 0) return shown;
    this.log.say(
      `the API has kept an old value, so the update is sent again without ${printable(leaveOut.join(", "))}, which has that too`,
    );
    const again = {
      ...request,
      outputs: {
        ...request.outputs,
        values: { ...request.outputs.values, id: shown.subject.outputs.values.id ?? null },
      },
    };
    const written = await performWrite(caller, { ...again, leaveOut });
    if (written.failure) return shown;
    const second = await this.poll(written);
    // A twin has followed our field. Any other was equal by chance.
    const isTwin = (value: Json | undefined): boolean =>
      second.is === "found" &&
      showsUpdate(second) &&
      untaken.some((path) => path.some((_, at) => sameJson(value, valueAt(second.fields, path.slice(0, at + 1)))));
    const now = second.is === "found" ? second.fields : before;
    const twins = leaveOut.filter((name) => isTwin(now[name]));
    const lost = pick(
      before,
      (name) => leaveOut.includes(name) && !twins.includes(name) && !sameJson(before[name], now[name]),
    );
    if (isEmpty(lost)) return second;
    await performWrite(caller, { ...again, leaveOut: twins, putBack: lost });
    return this.read();
  }

  /** Warns of each erased field. One that we left out ourselves is a failure. */
  private async reportErased(after: JsonObject): Promise<StepFailure | undefined> {
    const { caller, subject, before } = this;
    const erased = erasedFields(subject, this.asked, before, after);
    const leftOut = this.written.merged?.leftOut ?? [];
    const { entry, connection } = subject;
    const forDocument =
      entry.kind.otherFields(entry, connection) === "carried" ? CONTRACT.toKeep.merged : CONTRACT.toKeep.whole;
    const shown = await asDrift(caller, subject, before, erased);
    const moved = leftOut.filter(
      (path) => !touches(erased, path) && !sameJson(valueAt(before, path), valueAt(after, path)),
    );
    for (const { path, theirs } of await asDrift(caller, subject, before, moved))
      this.log.say(CONTRACT.leftOutChanged(path, unlessTokenLike(theirs)));
    const problems = shown.map(({ path, theirs }) => ({
      isOurs: touches(leftOut, path),
      ...CONTRACT.erased(path, unlessTokenLike(theirs), entry.kind.document ? forDocument : CONTRACT.toKeep.program),
    }));
    for (const problem of problems.filter(({ isOurs }) => !isOurs)) this.log.warn(problem);
    const ours = problems.filter(({ isOurs }) => isOurs).map(({ message }) => message);
    if (ours.length === 0) return undefined;
    return {
      code: "field-erased",
      cause: `had to leave out what the API refused, and ${ours.join(" And ")}`,
      reach: "unknown",
    };
  }
}

/** Nobody has said of a field that the code does not name whether it is a secret. */
function unlessTokenLike(value: Json | undefined): Json | undefined {
  const text = toJson(value ?? null);
  return withoutTokenLikeWords(text) === text ? value : undefined;
}

function atId(subject: Subject, id: Json): Subject {
  return id === null
    ? subject
    : { ...subject, outputs: { ...subject.outputs, values: { ...subject.outputs.values, id } } };
}

/** The subject's outputs, with the changing ones that the step gave or else that read has found. */
async function givenOutputs(
  caller: StepCaller,
  subject: Subject,
  written: Written,
  found: JsonObject = {},
): Promise<JsonObject> {
  const { entry, name, outputs } = subject;
  const log = logOf(caller, name);
  // Its id has been settled, unless there is no object for one to name.
  const isOpen = (output: string): boolean => output !== "id" || !entry.kind.hasObject;
  const { id } = fieldsOf(written.outputs);
  if (entry.read && !entry.kind.document && !isBlank(id) && toText(id ?? "") !== toText(outputs.values.id ?? ""))
    log.warn(CONTRACT.outputKept("id", entry.sensitive.includes("id")));
  const given = pick(fieldsOf(written.outputs), isOpen);
  const { unchecked } = await followedOutputs(caller, subject, given);
  const checked = pick(given, (output) => !unchecked.includes(output));
  const { values, warnings } = updatedOutputs(entry, outputs.values, checked, caller.agent.host.redactor);
  for (const warning of warnings) log.warn(warning);
  const unsaid = await followedOutputs(
    caller,
    subject,
    pick(found, (output) => !Object.hasOwn(given, output)),
  );
  if (unchecked.length + unsaid.unchecked.length > 0) log.warn(READ.notFollowed([...unchecked, ...unsaid.unchecked]));
  return { ...values, ...unsaid.values };
}

/** With no read step, the reply is all there is. */
async function fromReplyAlone(
  caller: StepCaller,
  subject: Subject,
  { previous }: UpdateRequest,
  written: Written,
): Promise<UpdateOutcome> {
  if (written.refusal) return { failure: written.refusal };
  const { entry, connection, outputs, name } = subject;
  const given = fieldsOf(written.outputs);
  const said = idsAfterUpdate(subject, {}, given).find((id) => id !== (outputs.values.id ?? null));
  const isFollowed = said !== undefined && (entry.changing.includes("id") || isOwnReply(subject, given));
  if (said !== undefined && !isFollowed)
    logOf(caller, name).warn(CONTRACT.outputKept("id", entry.sensitive.includes("id")));
  if (said === undefined && newNames(subject, previous).length > 0) logOf(caller, name).warn(CONTRACT.mayBeRenamed);
  const updated = isFollowed ? atId(subject, said) : subject;
  const action = written.partial && entry.changing.length > 0 ? entry.kind.document?.readStep(connection) : undefined;
  const found = action && (await readNow(caller, updated, action));
  const values = await givenOutputs(caller, updated, written, found?.is === "found" ? found.outputs : {});
  return { outputs: { values, notes: notesAfterUpdate(entry, outputs.notes, {}) } };
}

/** Runs the step, and gives the outputs for the record. `seen` is what read has given for the object in this run. */
export async function sendUpdate(
  caller: StepCaller,
  given: Subject,
  request: UpdateRequest,
  seen?: JsonObject,
): Promise<UpdateOutcome> {
  const subject: Subject = { ...given, secretsAre: "just-sent" };
  const { entry, connection } = subject;
  const readsFirst = entry.read && !seen && entry.kind.otherFields(entry, connection) !== "carried";
  const first = readsFirst ? await readNow(caller, subject) : undefined;
  const written = await performWrite(caller, request);
  if (written.failure) return { failure: written.failure };
  const before = written.merged?.before ?? seen ?? (first?.is === "found" ? first.fields : request.previous) ?? {};
  const outcome = entry.read
    ? new UpdateReadBack(caller, subject, request, written, before).outcome()
    : fromReplyAlone(caller, subject, request, written);
  return outcome.catch((error: unknown) => {
    const { code, message } = toUserError(error);
    return { failure: { code, cause: `was sent, but ${message}`, reach: "unknown" } };
  });
}
