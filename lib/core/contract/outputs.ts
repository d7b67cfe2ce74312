// What becomes of the outputs after an update, and after any read.
import { hiddenOutputs } from "../../protocol/manifest";
import { valueAt } from "../../values/field-path";
import { isNumber, type Json, type JsonObject, nestsDeeperThan, pick, sameJson, toText } from "../../values/json";
import { type TypeSchema, validate } from "../../values/schema";
import { UserError } from "../diagnostics";
import type { Subject } from "../drift/subject";
import type { Resource } from "../driver";
import { CONTRACT } from "../messages";
import { checkOutputs, type KnownSecrets } from "../outputs";
import { isBlank, isTraceOf, leavesOf } from "./forms";

/** What the inputs that were the object's id have become. */
export function newNames({ inputs, outputs }: Subject, previous: JsonObject = {}): Json[] {
  const { id } = outputs.values;
  return leavesOf(previous)
    .flatMap(([path, value]) => (value === id ? [valueAt(inputs, path) ?? id] : []))
    .filter((name) => name !== id);
}

/** The ids under which an object may be after an update, the likeliest first. */
export function idsAfterUpdate(subject: Subject, previous: JsonObject | undefined, given: JsonObject): Json[] {
  const { entry, outputs } = subject;
  const { id = null } = outputs.values;
  const renamed = newNames(subject, previous);
  const said = isNumber(given.id) && typeof id === "string" ? toText(given.id) : given.id;
  const all = entry.changing.includes("id") ? [said, id, ...renamed] : [id, said, ...renamed];
  return [...new Set(all.filter((one): one is Json => one === id || (typeof one === typeof id && !isBlank(one))))];
}

/** Where nothing can be read: whether what an update gave is the object, and not a task that has an id too. */
export function isOwnReply({ entry, connection, inputs }: Subject, given: JsonObject): boolean {
  const { document } = entry.kind;
  if (Object.keys(inputs).some((name) => !isBlank(inputs[name]) && sameJson(inputs[name], given[name]))) return true;
  return document
    ? document.idIn(connection, inputs)?.id === given.id
    : Object.keys(given).every((name) => Object.hasOwn(entry.outputs, name));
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
  // A document may well have a sealed value again, or its mask. Of the others, read has the last word.
  const differs = (name: string): boolean =>
    entry.sealed.includes(name)
      ? !entry.kind.document
      : !entry.read && (before[name] ?? null) !== null && !sameJson(before[name], outputs[name]);
  const warnings = Object.keys(schemas)
    .filter((name) => !entry.changing.includes(name) && differs(name))
    .map((name) => CONTRACT.outputKept(name, hiddenOutputs(entry).includes(name)));
  const changing = checkOutputs(
    given,
    pick(schemas, (name) => entry.changing.includes(name)),
    secrets,
  );
  if (changing.failure) throw new UserError(changing.failure.code, changing.failure.cause);
  return { values: { ...before, ...changing.outputs }, warnings };
}

/** Of the outputs that do not simply follow read, those that it gives with a value that is new, and fits. */
export function otherOutputs({ entry, outputs: { values } }: Subject, found: JsonObject): JsonObject {
  const names = Object.keys(entry.outputs).filter(
    (name) => name !== "id" && ![...entry.changing, ...entry.sealed].includes(name),
  );
  const entries = names.flatMap((name): [string, Json][] => {
    const problems: string[] = [];
    const given = found[name];
    const isNews = !isTraceOf(values[name] ?? "", given) && !nestsDeeperThan(given, 100);
    const value = isNews ? validate(given, entry.outputs[name] as TypeSchema, name, problems) : null;
    return value === null || problems.length > 0 || sameJson(value, values[name]) ? [] : [[name, value]];
  });
  return Object.fromEntries(entries);
}

/** Of those, the ones that were recorded with a value that dependants rely on never to change. */
export function changedFixedOutputs(subject: Subject, found: JsonObject): string[] {
  const { entry, outputs } = subject;
  return Object.keys(otherOutputs(subject, found)).filter(
    (name) => (outputs.values[name] ?? null) !== null && !entry.sensitive.includes(name),
  );
}
