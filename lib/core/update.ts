// What an update may not do, and what it leaves for the record.
import type { Drift } from "../protocol/look-up";
import { hiddenOutputs } from "../protocol/manifest";
import { type Notes, wasEverRead } from "../state/saved-outputs";
import { joinPath, valueAt, withoutPath } from "../values/field-path";
import { type JsonObject, pick, sameJson, toText } from "../values/json";
import { UserError } from "./diagnostics";
import type { Subject } from "./drift/subject";
import { placeOf, type Resource } from "./driver";
import { checkOutputs, type KnownSecrets } from "./outputs";

const NAME_LIKE = /^(name|slug|id|uid|key|username|login)$/i;

export interface InputChange {
  readonly before: JsonObject;
  readonly after: JsonObject;
  readonly drift: readonly Drift[];
}

/** Refuses an update that would change an id which is fixed. It gives the warnings for one that may not do what the code says. */
export function checkUpdate({ entry, connection, outputs }: Subject, { before, after, drift }: InputChange): string[] {
  const { document, hasObject } = entry.kind;
  if (!document || !hasObject) return [];
  const { id = "" } = outputs.values;
  const omitted = document.omitted(connection);
  const differs = (path: readonly string[]): boolean => !sameJson(valueAt(before, path), valueAt(after, path));
  const unsent = omitted
    .filter(differs)
    .map((path) => `"${joinPath(path)}" changed, but "omit" keeps it out of the update. Put it in "replaceOn".`);
  if (entry.changing.includes("id")) return unsent;
  const advice = (field = ""): string =>
    `Declare outputs: { id: Output.changing(Type.string) }, or put "${field}" in "replaceOn".`;
  const sent = document.idIn(connection, omitted.reduce(withoutPath, after));
  const isSent = (path: readonly string[]): boolean =>
    differs(path) || drift.some((one) => joinPath(one.path) === joinPath(path));
  if (sent && sent.id !== toText(id ?? "").normalize() && isSent(sent.path)) {
    throw new UserError(
      "id-would-change",
      `"${joinPath(sent.path)}" is the object's id, and destroy would go on using the old one. ${advice(sent.path[0])}`,
    );
  }
  const renamed = Object.keys(after).find((name) => NAME_LIKE.test(name) && before[name] === id && differs([name]));
  if (!renamed || placeOf(entry, connection)?.id === undefined) return unsent;
  return [
    ...unsent,
    `"${renamed}" was the same as its id. If this renames the object, later steps will miss it. ${advice(renamed)}`,
  ];
}

/** The outputs after an update. Only those that may change are taken from what it gave. */
export function updatedOutputs(
  entry: Resource,
  before: JsonObject,
  given: JsonObject,
  secrets: KnownSecrets,
): { values: JsonObject; warnings: string[] } {
  const isGiven = (name: string): boolean =>
    Object.hasOwn(given, name) && (given[name] !== null || entry.outputs[name]?.optional === true);
  const schemas = pick(entry.outputs, isGiven);
  const { outputs } = checkOutputs(given, schemas, secrets);
  // A document may well have a sealed value again, or its mask.
  const differs = (name: string): boolean =>
    entry.sealed.includes(name)
      ? !entry.kind.document
      : (before[name] ?? null) !== null && !sameJson(before[name], outputs[name]);
  const warnings = Object.keys(schemas)
    .filter((name) => !entry.changing.includes(name) && differs(name))
    .map((name) => {
      const advice = hiddenOutputs(entry).includes(name) ? "" : " To follow it, use Output.changing.";
      return `update gave another value for the output "${name}", which is fixed at create, so the old one stays.${advice}`;
    });
  const changing = checkOutputs(
    given,
    pick(schemas, (name) => entry.changing.includes(name)),
    secrets,
  );
  if (changing.failure) throw new UserError(changing.failure.code, changing.failure.cause);
  return { values: { ...before, ...changing.outputs }, warnings };
}

/** What earlier reads taught no longer holds, but for that they found the object. */
export function notesAfterUpdate(before: Notes, readBack: Notes): Notes {
  return {
    ...before,
    unreturned: undefined,
    hashes: undefined,
    rewritten: undefined,
    wasRead: (wasEverRead(before) && !wasEverRead(readBack)) || undefined,
    ...readBack,
    updates: (before.updates ?? 0) + 1,
  };
}
