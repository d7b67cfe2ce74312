// One scratch object, from its create to its destroy. Each step is the driver's, and each check the contract's.
import { changedBetween } from "../../core/contract/delete";
import { hasOurFields, isBelieved, isNoId, likenessOf } from "../../core/contract/likeness";
import { changedFixedOutputs } from "../../core/contract/outputs";
import { erasedFields, unsentChange } from "../../core/contract/update";
import { type Problem, type StepFailure, toUserError } from "../../core/diagnostics";
import { type Advice, adviceOn, renamedFields } from "../../core/drift/advice";
import { patternOf, type Subject } from "../../core/drift/subject";
import { chosenId, idMayChange, type Listed, placeOf, type Written } from "../../core/driver";
import { CONTRACT } from "../../core/messages";
import { checkOutputs, withoutSealed } from "../../core/outputs";
import { idAfterUpdate } from "../../drivers/rest/verify/remedies";
import type { Tape } from "../../drivers/rest/verify/tape";
import { hiddenOutputs } from "../../protocol/manifest";
import { readNewObject } from "../../runtime/contract/after-create";
import { confirmDelete } from "../../runtime/contract/after-delete";
import { sendUpdate } from "../../runtime/contract/after-update";
import { readNow, readUntil } from "../../runtime/contract/reads";
import { hasIdFromReply } from "../../runtime/contract/reply-id";
import { driftOf } from "../../runtime/drift/drift-of";
import { type FoundObject, notesOf, readObject } from "../../runtime/drift/reading";
import { withId } from "../../runtime/lifecycle/search";
import { updateRequest } from "../../runtime/lifecycle/send-update";
import type { DestroyRequest, StepCaller } from "../../runtime/steps/driver";
import { outputsToPass, redactOutputs } from "../../runtime/steps/hidden-outputs";
import { performWrite } from "../../runtime/steps/perform";
import type { SavedOutputs } from "../../state/saved-outputs";
import type { StepName } from "../../state/step";
import { joinPath, splitPath, valueAt } from "../../values/field-path";
import { fieldsOf, type Json, type JsonObject, pick, toText } from "../../values/json";
import type { Definition } from "./definition";
import { lookFirst, requireVacant } from "./vacancy";

/** A check that has failed. */
export interface Trouble extends Problem {
  readonly step: StepName;
  /** What read has shown, if it has found the object. */
  readonly fields?: JsonObject;
}

/** A destroy after which read does not say "gone". */
export interface Remaining extends Trouble {
  /** The contract takes it for deleted all the same. */
  readonly isDeleted?: boolean;
  /** What the destroy has changed of an object that is still there. */
  readonly changed?: JsonObject;
}

function troubleOf(step: StepName, { code, cause }: StepFailure, fields?: JsonObject): Trouble {
  return { step, code, message: `${step} ${cause}`.replace(/^\w+ failed\. /, ""), fields };
}

function idOf(subject: Subject | undefined): string {
  return toText(subject?.outputs.values.id ?? "");
}

export class Scratch {
  /** The object as it was last shown to be ours. Nothing else is ever updated or deleted. */
  own?: Subject;
  /** The ids of what it may have made, and has not been able to show to be its own or to delete. */
  readonly left = new Set<string>();
  /** Whether a create may have made anything. */
  mayExist = false;
  /** Its collection beforehand. Undefined if nothing has shown that its name was free. */
  listed?: readonly Listed[];
  private written?: Written;

  constructor(
    private readonly caller: StepCaller,
    private readonly tape: Tape,
    private inputs: JsonObject,
  ) {
    tape.erase();
  }

  subject(
    { entry, connection }: Definition,
    outputs: SavedOutputs = this.own?.outputs ?? { values: {}, notes: {} },
  ): Subject {
    return { entry, name: entry.name, connection, inputs: this.inputs, outputs, secretsAre: "just-sent" };
  }

  /** The object at the id that create gave, whether or not that is borne out. */
  claimed(definition: Definition): Subject {
    const given = fieldsOf(this.written?.outputs);
    const { entry } = definition;
    const { outputs } = checkOutputs(given, entry.outputs, this.caller.agent.host.redactor, hiddenOutputs(entry));
    const values = pick(outputs, (name) => outputs[name] !== null && !entry.sealed.includes(name));
    return this.subject(definition, { values, notes: { ...this.written?.notes } });
  }

  async lookFirst(definition: Definition): Promise<void> {
    this.listed = await lookFirst(this.caller, definition, this.subject(definition));
  }

  private wasThere(definition: Definition, subject: Subject): boolean {
    return definition.isHeld(subject) || this.listed?.some(({ id }) => id === subject.outputs.values.id) === true;
  }

  private async write(definition: Definition): Promise<Written> {
    const { entry, connection, secrets } = definition;
    const { name, create: action, timeout, retry } = entry;
    const [hidden, declared] = [hiddenOutputs(entry), Object.keys(entry.outputs)];
    // Only a request can be played back.
    if (this.written && !entry.kind.document) return this.written;
    this.tape.playBack();
    const request = { name, action, connection, inputs: this.inputs, secrets, timeout, retry, hidden, declared };
    const written = await performWrite(this.caller, { ...request, step: "create", isRead: true });
    this.tape.keep("method" in action ? action.method : undefined);
    redactOutputs(written.outputs, hidden, this.caller.agent.host.redactor);
    this.mayExist ||= !written.failure || written.failure.mayExist === true || written.outputs !== undefined;
    return (this.written = written);
  }

  /** Takes the object at an id for its own, if a read bears that out. An id that a remedy has found must show more. */
  private async adopt(definition: Definition, subject: Subject, isRemedy: boolean): Promise<FoundObject | Problem> {
    const found = await readNow({ ...this.caller, signal: undefined }, subject);
    if (found.is === "unread") return found.error.problem;
    if (found.is === "gone")
      return { code: "url-in-doubt", message: "read does not find the object that was just created." };
    const id = idOf(subject);
    const wasThere = hasIdFromReply(subject) && this.wasThere(definition, subject);
    if (wasThere && hasOurFields(likenessOf(subject, found.fields))) {
      this.mayExist = false;
      const message = `create gave the id ${id} of an object that was there before, and may have overwritten it. Put that right, by an apply if it is this stack's, and give every unique field in --create.`;
      return { code: "already-exists", message };
    }
    const claim = { reply: fieldsOf(this.written?.outputs), isAccepted: this.written?.isAccepted === true, wasThere };
    const isNew = id !== idOf(this.own);
    const isShown =
      isRemedy && isNew ? hasOurFields(likenessOf(subject, found.fields)) : isBelieved(subject, found.fields, claim);
    if (hasIdFromReply(subject) && (wasThere || !isShown))
      return {
        code: "not-ours",
        message: "the id from create's reply leads to another object than the one that it made.",
      };
    this.own = subject;
    return found;
  }

  /** Creates it, or goes over its create once more, and reads it as the next plan would. */
  async create(definition: Definition, isRemedy: boolean): Promise<Trouble | undefined> {
    const { entry } = definition;
    const written = await this.write(definition);
    const subject = this.claimed(definition);
    const { id } = subject.outputs.values;
    const hasId = !hasIdFromReply(subject) || (Object.keys(subject.outputs.values).length > 0 && !isNoId(id));
    if (written.failure && !(hasId && written.outputs !== undefined)) return troubleOf("create", written.failure);
    if (!hasId) return { step: "create", code: "no-id", message: "create gave none of its outputs." };
    // It gives a read the time that an apply would.
    if (!isRemedy && !written.failure) await readNewObject(this.caller, subject, { ...written, needsOutputs: false });
    const found = await this.adopt(definition, subject, isRemedy);
    if (written.failure) return troubleOf("create", written.failure);
    if (!("is" in found))
      return { step: ["not-ours", "already-exists"].includes(found.code) ? "create" : "read", ...found };
    const given = { ...fieldsOf(found.outputs), ...fieldsOf(written.outputs) };
    const { outputs, failure } = checkOutputs(
      given,
      entry.outputs,
      this.caller.agent.host.redactor,
      hiddenOutputs(entry),
    );
    if (failure) return troubleOf("create", failure, found.fields);
    const values = withoutSealed(entry, outputs);
    return this.compare(this.subject(definition, { values, notes: subject.outputs.notes }), found.fields);
  }

  private async compare(subject: Subject, fields: JsonObject): Promise<Trouble | undefined> {
    try {
      const notes = await notesOf(this.caller, subject, fields);
      await driftOf(this.caller, subject, fields, notes.unreturned);
      this.own = { ...subject, outputs: { ...subject.outputs, notes: { ...subject.outputs.notes, ...notes } } };
      return undefined;
    } catch (error) {
      return { step: "read", ...toUserError(error).problem, fields };
    }
  }

  /** Where it differs from what it was given, or is not compared as well as it could be. */
  async differences(definition: Definition): Promise<Advice[]> {
    const subject = this.subject(definition);
    const found = await readObject(this.caller, subject, { isFresh: true });
    if (found.is === "gone") return [];
    const { unreturned = [] } = await notesOf(this.caller, subject, found.fields);
    const drift = await driftOf(this.caller, subject, found.fields, unreturned);
    const returned = drift.filter(({ path }) => !unreturned.includes(patternOf(subject.inputs, path)));
    const moving = changedFixedOutputs(subject, found.outputs);
    return [
      ...adviceOn(subject, found.fields, returned),
      ...renamedFields(subject, found.fields, unreturned),
      ...moving.map((field) => {
        const { kind, plain } = definition.entry.outputs[field] ?? {};
        const type = ["string", "number", "boolean"].includes(kind ?? "") ? kind : "json";
        const settings = { outputs: { [field]: `changing ${plain ? "plain " : ""}${type}` } };
        return { field, text: CONTRACT.outputChanged([field]).message, isOfForm: true, settings };
      }),
    ];
  }

  /** Why a change of a field is no update, if that is so. */
  whyNoUpdate({ entry, connection }: Definition, field: string): string | undefined {
    if (entry.ignoreChanges.includes(field)) return 'it is in "ignoreChanges"';
    const isName = this.inputs[field] === (placeOf(entry, connection)?.id ?? {}) && !idMayChange(entry);
    return !entry.update || entry.replaceOn.includes(field) || isName
      ? "a change of it replaces the object"
      : undefined;
  }

  async update(definition: Definition, field: string, value: Json): Promise<Trouble | undefined> {
    const { entry, connection, secrets } = definition;
    const [previous, inputs] = [this.inputs, { ...this.inputs, [field]: value }];
    const unsent = unsentChange(entry, connection, { inputs: previous, versions: {} }, { inputs, versions: {} }, []);
    if (unsent) return { step: "update", code: unsent.code, message: "the update request does not carry it." };
    const isRename = chosenId(entry.kind, connection, inputs) !== chosenId(entry.kind, connection, previous);
    const clash =
      isRename &&
      (await requireVacant(this.caller, definition, { ...this.subject(definition), inputs }).catch(toUserError));
    if (clash) return { step: "update", ...clash.problem };
    const before = await readObject(this.caller, this.subject(definition), { isFresh: true });
    const seen = before.is === "found" ? before.fields : {};
    const subject = { ...this.subject(definition), inputs };
    const request = updateRequest(this.caller, subject, secrets, { changed: [field], rotated: [], drift: [] });
    this.tape.rewind();
    const { outputs = subject.outputs, failure } = await sendUpdate(
      this.caller,
      subject,
      { ...request, previous },
      seen,
    );
    if (!failure) this.inputs = inputs;
    this.own = this.subject(definition, outputs);
    if (failure) return this.afterFailedUpdate(definition, subject, failure);
    const after = await readNow(this.caller, this.own);
    const asked = { fields: [field], previous, dropped: [] };
    const erased = after.is === "found" ? erasedFields(subject, asked, seen, after.fields).map(joinPath) : [];
    if (erased.length === 0) return undefined;
    return {
      step: "update",
      code: "field-erased",
      message: `the update erases ${erased.join(", ")}, which the code does not name.`,
    };
  }

  /** An update that has not shown may have made a second object. */
  private async afterFailedUpdate(definition: Definition, subject: Subject, failure: StepFailure): Promise<Trouble> {
    const id = idAfterUpdate(subject, this.tape);
    const heard = [...this.tape.heard];
    const other = withId(subject, id);
    const isNew = id !== undefined && id !== this.own?.outputs.values.id;
    const found = isNew && !this.wasThere(definition, other) ? await readNow(this.caller, other) : undefined;
    const isSecond = found?.is === "found" && hasOurFields(likenessOf(other, found.fields));
    if (isSecond && (await this.remove(other))) this.left.add(id ?? "");
    this.tape.heard = heard;
    if (isSecond) return { step: "update", code: "not-written", message: "the update makes a second object." };
    const isKept = failure.code === "not-written" && !this.tape.heard.some(({ status }) => status === 404);
    return isKept
      ? { step: "update", code: failure.code, message: "the API keeps the old value." }
      : troubleOf("update", failure);
  }

  /** It runs to its end after Ctrl-C too. */
  async remove(subject: Subject): Promise<Remaining | undefined> {
    const caller = { ...this.caller, signal: undefined };
    const { entry, name, connection, inputs } = subject;
    const read = (): ReturnType<typeof readNow> => readNow(caller, subject);
    const first = await read();
    const before = first.is === "found" ? first.fields : undefined;
    const { step: action, timeout, retry } = entry.destroy;
    const passed = outputsToPass(subject.outputs, entry, caller.agent.host.redactor);
    const request: DestroyRequest = {
      ...passed,
      name,
      step: "destroy",
      action,
      connection,
      inputs,
      timeout,
      retry,
      isRead: true,
    };
    const written = await performWrite(caller, request);
    const check = { read, before, inputs, outputs: subject.outputs, isFollowed: false };
    const problem = written.failure
      ? troubleOf("destroy", written.failure)
      : await confirmDelete(caller, request, written, check).then(
          () => undefined,
          (error: unknown): Trouble => ({
            step: "destroy",
            code: toUserError(error).code,
            message: "read still finds the object after destroy.",
          }),
        );
    const after = await readUntil(
      caller,
      request,
      read,
      ({ is }) => is === "gone" || !written.failure,
      () => false,
    );
    if (after.is === "gone") return undefined;
    if (problem) return problem;
    if (after.is === "unread") return { step: "read", ...after.error.problem, isDeleted: true };
    const changed = changedBetween(before ?? {}, after.fields).map(
      (path) => [path, valueAt(after.fields, splitPath(path)) ?? null] as const,
    );
    return {
      step: "read",
      code: "not-deleted",
      message: "the API keeps what it has deleted.",
      isDeleted: true,
      changed: Object.fromEntries(changed),
    };
  }
}
