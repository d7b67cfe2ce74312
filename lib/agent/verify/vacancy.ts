// Some APIs answer a create with the object that has its name, and overwrite that. So no scratch object may share a name.
import { likenessOf } from "../../core/contract/likeness";
import { UserError } from "../../core/diagnostics";
import type { Subject } from "../../core/drift/subject";
import { chosenId, type Listed } from "../../core/driver";
import { quoted } from "../../core/messages";
import { looksLikeOwn } from "../../core/ownership/lost";
import { hasIdFromReply } from "../../runtime/contract/reply-id";
import { readResult } from "../../runtime/drift/reading";
import { fetchList, withId } from "../../runtime/lifecycle/search";
import { logOf, type StepCaller } from "../../runtime/steps/driver";
import type { Definition } from "./definition";

export function isNaming(field: string): boolean {
  return /^((user_?)?name|title|slug|login|e?mail|uid)$/i.test(field);
}

function inTheWay(what: string): UserError {
  return new UserError("already-exists", `${what}, so that was not sent.`);
}

/** For an object that the caller names. It throws if anything is there. */
export async function requireVacant(caller: StepCaller, definition: Definition, sought: Subject): Promise<void> {
  const subject = withId(sought, chosenId(sought.entry.kind, sought.connection, sought.inputs) ?? definition.id);
  const found = await readResult(caller, subject, { isFresh: true });
  if (found.is === "found" || definition.isHeld(subject))
    throw inTheWay("Something is at the scratch object's address");
  if (found.is === "unsure" && !found.failure.mayBeVacant)
    throw new UserError(
      found.failure.code,
      `Whether its name is free is unknown, so nothing was sent: read ${found.failure.cause}`,
    );
}

/** Throws if anything has its name. Gives its collection, or undefined if nothing could be looked at. */
export async function lookFirst(
  caller: StepCaller,
  definition: Definition,
  sought: Subject,
): Promise<Listed[] | undefined> {
  if (!hasIdFromReply(sought) || definition.id !== undefined)
    return requireVacant(caller, definition, sought).then(() => []);
  const listed = await fetchList(caller, sought, true).catch(() => undefined);
  for (const { id, fields } of listed ?? []) {
    const likeness = likenessOf(withId(sought, id), fields);
    if (looksLikeOwn(likeness) || likeness.agreeing.some(isNaming))
      throw inTheWay(
        `The object ${id} looks like the scratch object, in ${quoted(likeness.agreeing)}. Give other values in --create`,
      );
  }
  if (listed) return listed;
  const names = Object.keys(sought.inputs).filter(isNaming);
  if (names.length > 0 && !names.some((field) => Object.hasOwn(definition.given, field)))
    throw inTheWay(`No list shows whether the resource's own ${quoted(names)} is taken. Give another in --create`);
  logOf(caller, sought.name).say("there is no list in which to see whether the scratch object's name is free");
  return undefined;
}
