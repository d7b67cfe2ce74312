import { withoutMovedSecrets } from "../../core/moved-secrets";
import type { ManifestEntry } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import { WHOLE_BODY } from "../../state/endpoint";
import type { SavedOutputs } from "../../state/saved-outputs";
import { secretPaths } from "../../state/secret-ref";
import { joinPath, valueAt, withoutPath } from "../../values/field-path";
import { isObject, type Json, type JsonObject, pick } from "../../values/json";

/** An object to look at in its API, with what was last applied to it. */
export interface Subject {
  readonly entry: ManifestEntry;
  readonly name: string;
  readonly connection: Connection;
  readonly inputs: JsonObject;
  readonly outputs: SavedOutputs;
  /** This run has read them to write them, or the API may have older values than those that can be read. */
  readonly secretsAre?: "just-sent" | "rotated";
}

/** The inputs that read is compared with: not those that are ignored, nor what a secret stands in for. */
export function comparedInputs({ entry, connection: { endpoint }, inputs }: Subject): JsonObject {
  const fields = pick(withoutMovedSecrets(entry, inputs), (name) => !entry.ignoreChanges.includes(name));
  const prefix = endpoint?.body === "whole" ? [WHOLE_BODY] : [];
  return endpoint
    ? secretPaths(entry.secrets).reduce((rest, path) => withoutPath(rest, [...prefix, ...path]), fields)
    : fields;
}

/** A path with `*` for each index, since the items of a list are alike. */
export function patternOf(value: Json | undefined, path: readonly string[]): string {
  return joinPath(path.map((step, at) => (Array.isArray(valueAt(value, path.slice(0, at))) ? "*" : step)));
}

/** The shortest paths of ours that a reply has nothing at. */
export function missingPaths(ours: JsonObject, theirs: JsonObject): string[] {
  const below = (value: Json, path: string[]): string[][] => {
    if ((valueAt(theirs, path) ?? null) === null) return [path];
    return isObject(value) || Array.isArray(value)
      ? Object.entries(value).flatMap(([key, item]) => below(item, [...path, key]))
      : [];
  };
  return [...new Set(below(ours, []).map((path) => patternOf(ours, path)))];
}
