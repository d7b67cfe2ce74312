// Taking a credential out of the plain values, or giving a secret its first version, says nothing new of the object.
import { isKnown, UNKNOWN } from "../protocol/manifest";
import { secretPaths } from "../state/secret-ref";
import { placeAtCreate, type StoredObject } from "../state/state";
import { fromTracked, type Values } from "../state/tracked-values";
import { credentialsIn } from "../values/credentials";
import { joinPath, valueAt } from "../values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, pick, sameJson } from "../values/json";
import { placeOf, type Resource } from "./driver";

/** Where among the inputs a secret would stand as a plain value. */
function placesOf(entry: Resource, name: string): string[][] {
  const root = entry.kind.document?.root(entry) ?? [];
  return secretPaths(pick(entry.secrets, (one) => one === name)).map((path) => [...root, ...path]);
}

function takenPlaces(entry: Resource): string[] {
  return Object.keys(entry.secrets)
    .flatMap((name) => placesOf(entry, name))
    .map(joinPath);
}

/**
 * Stored inputs, less each credential that the code no longer has and each value whose place a secret has taken. With
 * `dropped`, that stands for a credential which no secret follows, so that an update still sees it go.
 */
export function withoutMovedSecrets(entry: Resource, inputs: JsonObject, dropped?: null): JsonObject {
  const taken = takenPlaces(entry);
  const credentials = credentialsIn(inputs).map(({ path }) => joinPath(path));

  const less = (stored: Json, code: Json | undefined, path: readonly string[]): Json | undefined => {
    if (taken.includes(joinPath(path))) return isKnown(code) ? code : null;
    if (credentials.includes(joinPath(path)) && code === undefined) return dropped;
    if (code === UNKNOWN || !(isObject(stored) || Array.isArray(stored)) || isEmpty(stored)) return stored;
    const kept = Object.entries(stored).flatMap(([key, item]): [string, Json][] => {
      const value = less(item, valueAt(code, [key]), [...path, key]);
      return value === undefined ? [] : [[key, value]];
    });
    if (kept.length === 0 && code === undefined) return undefined;
    return Array.isArray(stored) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
  };
  return taken.length + credentials.length === 0 ? inputs : (less(inputs, entry.inputs, []) as JsonObject);
}

export function holdsMovedSecret(entry: Resource, inputs: JsonObject): boolean {
  return !sameJson(withoutMovedSecrets(entry, inputs), inputs);
}

/**
 * The secrets that the object is taken to have already, although the code's versions are not the stored ones. A script's or a
 * function's may have another name than its input had, as long as no more of those come than credentials go.
 */
export function secretsTakenOver(entry: Resource, { inputs, versions }: Values): string[] {
  const names = Object.keys(entry.secrets);
  const isKnownOne = (name: string): boolean =>
    Object.hasOwn(versions, name) && sameJson(valueAt(versions, [name, "keys"]), entry.secrets[name]?.keys);
  const hasFirstVersion = (name: string): boolean =>
    entry.secrets[name]?.isVersioned === true && (valueAt(versions, [name, "version"]) ?? null) === null;
  const wasPlain = (name: string): boolean => placesOf(entry, name).some((path) => valueAt(inputs, path) !== undefined);

  const elsewhere = names.filter((name) => !isKnownOne(name) && !wasPlain(name));
  const taken = takenPlaces(entry);
  const dropped = credentialsIn(inputs).filter(
    ({ path }) => !taken.includes(joinPath(path)) && valueAt(entry.inputs, path) === undefined,
  );
  const gone = entry.kind.document ? 0 : dropped.length;
  return names.filter((name) =>
    isKnownOne(name) ? hasFirstVersion(name) : wasPlain(name) || elsewhere.length <= gone,
  );
}

/** Whether a create block still holds a credential that the code has moved. */
export function holdsPlainCredential(entry: Resource, object: StoredObject): boolean {
  const place = placeOf(entry);
  const hasMoved = credentialsIn(placeAtCreate(object)).length > credentialsIn([place?.base, place?.path]).length;
  return hasMoved || holdsMovedSecret(entry, fromTracked(object.created ?? {}).inputs);
}
