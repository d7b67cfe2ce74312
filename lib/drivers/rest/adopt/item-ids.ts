// Which field of a list's items is the id, going by the example.
import { fieldNames, UserError } from "../../../core/errors";
import { type Endpoint, requestOf } from "../../../state/endpoint";
import { fieldsIn, splitPath, valueAt } from "../../../values/field-path";
import { isNumber, isObject, type Json, toText } from "../../../values/json";
import { isSegment } from "../../../values/placeholders";
import { idField } from "../ids";
import { isAbsoluteUrl, lastSegment } from "../urls";

/** Where several fields of the example have its id, only one of these is taken for it. */
const NAMING = ["id", "slug", "key", "username", "login", "name"];

export function idAt(item: Json, path: readonly string[]): string | undefined {
  const value = valueAt(item, path);
  const text = typeof value === "string" || isNumber(value) ? toText(value) : "";
  const id = isAbsoluteUrl(text) ? lastSegment(text) : text;
  return isSegment(id) ? id : undefined;
}

/** An empty path stands for a list of bare ids. */
export function idPathIn(items: readonly Json[], endpoint: Endpoint, example: string): string[] {
  const [sample] = items.filter(isObject);
  if (!sample) return [];
  const { where = {} } = requestOf(endpoint, "read").find ?? {};
  const said = Object.keys(where).filter((path) => where[path] === "{id}");
  const isInReply = endpoint.id === undefined && endpoint.idHeader === undefined && endpoint.idPath !== "";
  const known = [...said.map(splitPath), ...(isInReply ? [idField(endpoint), idField(endpoint).slice(-1)] : [])];
  const given = known.find((path) => items.some((item) => idAt(item, path) !== undefined));
  if (given) return given;
  const isUnique = (path: string[]): boolean =>
    new Set(items.map((item) => idAt(item, path))).size === new Set(items.map(toText)).size;
  const paths = items
    .flatMap((item) => fieldsIn(item, 2).filter(([path]) => idAt(item, path)?.toLowerCase() === example.toLowerCase()))
    .map(([path]) => path)
    .filter(isUnique);
  const rank = (path: string[]): number =>
    path.length * 10 + NAMING.concat(path.at(-1) ?? "").indexOf(path.at(-1) ?? "");
  const [best] = paths.sort((a, b) => rank(a) - rank(b));
  if (best) return best;
  throw new UserError(
    "reply-invalid",
    `no item of the list has the example's id (their fields: ${fieldNames(sample)}), so the others' ids are unknown. Give the right list with --path.`,
  );
}
