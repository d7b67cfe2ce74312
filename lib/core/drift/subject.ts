import type { Connection } from "../../state/connection";
import type { SavedOutputs } from "../../state/saved-outputs";
import { secretPaths } from "../../state/secret-ref";
import { joinPath, valueAt, withoutPath } from "../../values/field-path";
import { isNumber, isObject, type Json, type JsonObject, pick, toText } from "../../values/json";
import type { Resource } from "../driver";
import { withoutMovedSecrets } from "../moved-secrets";

/** An object to look at in its API, with what was last applied to it. */
export interface Subject {
  readonly entry: Resource;
  readonly name: string;
  readonly connection: Connection;
  readonly inputs: JsonObject;
  readonly outputs: SavedOutputs;
  /** This run has read them to write them, or the API may have older values than those that can be read. */
  readonly secretsAre?: "just-sent" | "rotated";
}

/** The same before its outputs are known. */
export type Sought = Omit<Subject, "outputs">;

/** The inputs that read is compared with: not those that are ignored, nor what a secret stands in for. */
export function comparedInputs({ entry, connection, inputs }: Subject): JsonObject {
  const fields = pick(withoutMovedSecrets(entry, inputs), (name) => !entry.ignoreChanges.includes(name));
  const root = entry.kind.document?.root(connection);
  return root
    ? secretPaths(entry.secrets).reduce((rest, path) => withoutPath(rest, [...root, ...path]), fields)
    : fields;
}

/** Whether a value could hold a secret at all. */
export function hasText(value: Json | undefined): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length > 0;
  return typeof value === "string" ? value !== "" : isNumber(value) && toText(value).length > 3;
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
