// An id from a reply may be a task's or a parent's. Nothing is written or deleted there until a read has shown an object like ours.
import { likenessOf, type Ours } from "../../core/contract/likeness";
import { stop } from "../../core/diagnostics";
import type { Subject } from "../../core/drift/subject";
import { chosenId } from "../../core/driver";
import type { NamedObject } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import { REPLY_ID } from "../../core/ownership/messages";
import type { JsonObject } from "../../values/json";

/** Whether the API chooses its id. A step that gives no outputs finds its object by its inputs. */
export function hasIdFromReply({
  entry,
  connection,
  inputs,
}: Pick<Subject, "entry" | "connection" | "inputs">): boolean {
  return chosenId(entry.kind, connection, inputs) === undefined && Object.keys(entry.outputs).length > 0;
}

/** Whether its id came from a reply that no read has borne out. */
export function isUnproven({ entry, connection, inputs, outputs }: Subject): boolean {
  return (
    entry.read !== undefined &&
    outputs.notes.neverFound === true &&
    chosenId(entry.kind, connection, inputs) === undefined
  );
}

export function showsOurs(ours: Ours, fields: JsonObject | undefined): boolean {
  // Another object may have got that id since, and share a field or two.
  return fields !== undefined && likenessOf(ours, fields).differing.length === 0;
}

/** `fields` are what read has found at its id, if anything. */
export function requireOurs(object: NamedObject, subject: Subject, fields: JsonObject | undefined): void {
  if (!isUnproven(subject) || showsOurs(subject, fields)) return;
  throw stop(
    object.name,
    REPLY_ID.unproven(object, shownOutputs(subject.outputs, subject.entry), fields !== undefined),
  );
}
