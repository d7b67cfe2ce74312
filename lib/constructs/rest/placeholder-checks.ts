import { Token } from "cdktf";
import { type Endpoint, pathsOf } from "../../state/endpoint";
import { hasReference } from "../../synth/terraform/capture";
import { splitPath } from "../../values/field-path";
import { isEmpty, type Json, type JsonObject, mapValues, toText } from "../../values/json";
import { falsePlaceholdersIn, isSegment, namesCurrent, placeholdersIn } from "../../values/placeholders";
import { checkJson, namedValues } from "../values/props";
import type { RestParams } from "./rest-options";

/** What a request's placeholders can name. */
export interface Fillable {
  readonly id: boolean;
  readonly outputs: readonly string[];
  readonly params?: readonly string[];
  /** Whether the object can be read just before the request. */
  readonly current?: boolean;
  /** Undefined if the body's fields are not known at synth. */
  readonly body?: readonly string[];
}

/** `reply` is what `wait` and `next` can name too. */
export function checkPlaceholders(
  value: unknown,
  { id, outputs, body, current }: Fillable,
  where: string,
  reply = false,
): void {
  for (const name of placeholdersIn(value)) {
    const [root = "", field = ""] = splitPath(name);
    const fits = {
      id,
      reply,
      current,
      etag: current,
      outputs: outputs.includes(field),
      body: body?.includes(field) ?? true,
    }[root];
    if (fits) continue;
    const known = [
      ...(id ? ["id"] : []),
      ...outputs.map((output) => `outputs.${output}`),
      ...(body ?? []).map((input) => `body.${input}`),
    ];
    throw new Error(
      `${where}: {${name}} cannot be filled here. ${namesCurrent(`{${name}}`) ? "Only the requests of update and destroy read the object first. " : ""}There ${known.length > 0 ? `are: ${known.join(", ")}` : "is nothing to name"}.`,
    );
  }
}

const RESERVED = /^(id|etag|page|offset|(outputs|body|reply|current)(\..*)?)$/;

/** What looks like a placeholder in a path, and is neither one of ours nor of `names`. */
export function strayPlaceholder(path: string | undefined, names: readonly string[] = []): string | undefined {
  return falsePlaceholdersIn(path ?? "").find((found) => !names.includes(found.replace(/^\{\+?|\}$/g, "")));
}

export function checkPath(path: string | undefined, names: readonly string[], where: string): void {
  const stray = strayPlaceholder(path, names);
  if (stray)
    throw new Error(
      `${where}: ${stray} is no placeholder. They are {id}, {+id}, {outputs.x}, {body.x}, those of "params" and, in a wait, {reply.x}.`,
    );
}

export function checkParams(given: RestParams | undefined, name: string): JsonObject | undefined {
  const params = mapValues(namedValues(given, `${name}: params`), (value, param) => {
    const where = `${name}: params.${param}`;
    if (RESERVED.test(param)) throw new Error(`${where} has the name of a placeholder. Choose another.`);
    checkJson(value, where);
    if (hasReference(value)) return typeof value === "object" ? Token.asString(value) : `${value}`;
    if (!["string", "number"].includes(typeof value) || !isSegment(toText(value as Json)))
      throw new Error(`${where} must be a string or a number, and not empty, "." or "..".`);
    return toText(value as Json);
  });
  return isEmpty(params) ? undefined : params;
}

/** A param that no path names is a slip, which would send the placeholder as it is. */
export function requireParamsUsed(endpoint: Endpoint, name: string): Endpoint {
  const paths = pathsOf(endpoint).join(" ");
  const unused = Object.keys(endpoint.params ?? {}).find(
    (param) => !paths.includes(`{${param}}`) && !paths.includes(`{+${param}}`),
  );
  if (unused !== undefined)
    throw new Error(
      `${name}: params.${unused} is in no path. Write {${unused}} where it belongs. Params fill only paths.`,
    );
  return endpoint;
}
