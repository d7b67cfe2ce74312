// Taking a credential out of the plain values, or giving a secret its first version, says nothing new of the object.
import { isKnown, type ManifestEntry, UNKNOWN } from "../protocol/messages/manifest";
import { WHOLE_BODY } from "../protocol/stored/endpoint";
import { secretPaths } from "../protocol/stored/secret-ref";
import type { Values } from "../protocol/stored/tracked-values";
import { credentialsIn } from "../protocol/values/credentials";
import { joinPath, valueAt } from "../protocol/values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, sameJson } from "../protocol/values/json";

/**
 * Stored inputs, less each credential that the code no longer has and each value whose place a secret has taken. With
 * `dropped`, that stands for a credential which no secret follows, so that an update still sees it go.
 */
export function withoutMovedSecrets(entry: ManifestEntry, inputs: JsonObject, dropped?: null): JsonObject {
  const prefix = entry.endpoint?.body === "whole" ? [WHOLE_BODY] : [];
  const taken = secretPaths(entry.secrets).map((path) => joinPath([...prefix, ...path]));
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

export function holdsMovedSecret(entry: ManifestEntry, inputs: JsonObject): boolean {
  return !sameJson(withoutMovedSecrets(entry, inputs), inputs);
}

/** The secrets that the object is taken to have already, although the code's versions are not the stored ones. */
export function secretsTakenOver(entry: ManifestEntry, { inputs, versions }: Values): string[] {
  const hasMoved = holdsMovedSecret(entry, inputs);
  return Object.entries(entry.secrets)
    .filter(([name, { isVersioned, keys }]) => {
      const stored = versions[name];
      const isSame = stored !== undefined && sameJson(valueAt(stored, ["keys"]), keys);
      return isSame ? isVersioned && (valueAt(stored, ["version"]) ?? null) === null : hasMoved;
    })
    .map(([name]) => name);
}
