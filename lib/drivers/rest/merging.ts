// `send: "merged"`, for an update that erases whatever it is not given.
import { UserError } from "../../core/errors";
import { looksMasked } from "../../runtime/redaction/masks";
import type { UpdateRequest } from "../../runtime/steps/request";
import { credentialsIn } from "../../values/credentials";
import { fieldsIn, joinPath, splitPath, valueAt, withoutPath } from "../../values/field-path";
import { isObject, type Json, type JsonObject, mapValues, pick } from "../../values/json";
import { printable } from "../../values/printable";

/** `ours` over `theirs`, less what only `earlier` has. */
function laidOver(
  theirs: Json | undefined,
  ours: Json,
  earlier: Json | undefined,
  isStrict: (path: string[]) => boolean,
  path: string[],
): Json {
  if (!isObject(theirs) || !isObject(ours) || isStrict(path)) return ours;
  const kept = pick(theirs, (key) => valueAt(earlier, [key]) === undefined);
  return {
    ...kept,
    ...mapValues(ours, (value, key) =>
      laidOver(valueAt(theirs, [key]), value, valueAt(earlier, [key]), isStrict, [...path, key]),
    ),
  };
}

/** The object as it is now, with the code's fields over it. */
export function mergedBody(
  { inputs, previous, earlier, strict = [], readAs = {} }: UpdateRequest,
  current: JsonObject,
): Json {
  const isStrict = (path: string[]): boolean =>
    strict
      .map(splitPath)
      .some((rule) => rule.length === path.length && rule.every((step, at) => step === "*" || step === path[at]));
  // Under its other name, a field of ours would go back with its old value.
  const copies = Object.values(readAs)
    .map(splitPath)
    .filter((path) => !path.includes("*") && !Object.hasOwn(inputs, path[0] ?? ""));
  return laidOver(copies.reduce(withoutPath, current), inputs, previous ?? earlier, isStrict, []);
}

/** What looks secret in the object. It is sent back, and so may be echoed in a refusal. */
export function secretsIn(current: Json | undefined): string[] {
  return credentialsIn(current).flatMap(({ text }) => (looksMasked(text) ? [] : [text]));
}

/** Sent back, a mask would become the value. Left out, the value would be erased. */
export function refuseMasks(body: Json | undefined, ours: JsonObject): void {
  const masked = fieldsIn(body, 20, true).filter(
    ([path, value]) => typeof value === "string" && looksMasked(value) && valueAt(ours, path) === undefined,
  );
  if (masked.length === 0) return;
  const names = printable(masked.map(([path]) => `"${joinPath(path)}"`).join(", "));
  throw new UserError(
    "masked-field",
    `The API masks ${names}, so send: "merged" can neither keep nor drop it, and nothing was sent. Give it in "secrets" or "body" or, if the API keeps it when it is left out, name it in "omit".`,
  );
}
