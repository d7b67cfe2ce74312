import * as v from "valibot";
import { valueAt } from "../values/field-path";
import { type JsonObject, parseJson, sameJson } from "../values/json";

/** In a block's tracked values, inputs and secret versions share one map, each as JSON text. */
export const INPUT_KEY = "input.";
export const SECRET_KEY = "secret.";
/** With a read step, a create block also has a digest of its login. */
export const LOGIN_KEY = "login";

export const TrackedSchema = v.record(v.string(), v.string());
export type Tracked = v.InferOutput<typeof TrackedSchema>;

/** What an object is given by a create or an update. Of a secret, that is only what says when it is sent again. */
export interface Values {
  readonly inputs: JsonObject;
  readonly versions: JsonObject;
}

export function fromTracked(tracked: Tracked): Values {
  const under = (prefix: string): JsonObject =>
    Object.fromEntries(
      Object.entries(tracked)
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, text]) => [key.slice(prefix.length), parseJson(text) ?? null]),
    );
  return { inputs: under(INPUT_KEY), versions: under(SECRET_KEY) };
}

/** The names whose values differ, or that only one side has. */
export function differingNames(before: JsonObject, after: JsonObject): string[] {
  return Object.keys({ ...before, ...after }).filter(
    (name) => !sameJson(valueAt(before, [name]), valueAt(after, [name])),
  );
}
