import { fieldNames, UserError } from "../../core/errors";
import type { Answer } from "../../runtime/http/reply";
import type { Find } from "../../state/endpoint";
import { fieldAt, joinPath, valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, sameJson, toJson, toText } from "../../values/json";
import { fillJson, lonePlaceholder } from "../../values/placeholders";
import { type Named, type PlannedRequest, valuesNamed } from "./build-request";
import type { Exchange } from "./exchange";
import { idField } from "./ids";
import { matches } from "./matching";
import { pagesOf } from "./pages";

/**
 * The id by which an item is ours, where `where` names only fields of the body. Those can be edited in the API, which is
 * drift, and does not make the object gone.
 */
function knownId({ endpoint }: Exchange, { where }: Find, { id }: Named): Json | undefined {
  const isByBody =
    where !== undefined &&
    Object.values(where).every((wanted) => typeof wanted === "string" && lonePlaceholder(wanted)?.startsWith("body."));
  const isInItems = endpoint.id === undefined && endpoint.idPath !== "" && endpoint.idHeader === undefined;
  return isByBody && isInItems && !endpoint.noId ? id : undefined;
}

/** Or a misspelt field would make every object gone. */
function requireField(items: readonly Json[], where: JsonObject): void {
  const [sample] = items.filter(isObject);
  const [path, ...others] = Object.keys(where);
  if (
    !sample ||
    path === undefined ||
    others.length > 0 ||
    where[path] === null ||
    items.some((item) => fieldAt(item, path) !== undefined)
  )
    return;
  throw new UserError(
    "reply-invalid",
    `No item of the list has "${path}" (their fields: ${fieldNames(sample)}). Set "where" of "find".`,
  );
}

/** The items that match. Unless one has the object's id, every page is read, since another may match too. */
export async function matchingItems(
  exchange: Exchange,
  find: Find,
  first: Answer,
  planned: PlannedRequest,
  named: Named,
  needsAll = false,
): Promise<{ items: Json[]; isCut: boolean }> {
  const idPath = joinPath(idField(exchange.endpoint));
  const where = fillJson(find.where ?? { [idPath]: "{id}" }, valuesNamed(named)) as JsonObject;
  const id = find.where ? knownId(exchange, find, named) : named.id;
  const found: Json[] = [];
  let isCut = false;
  for await (const { items, isRepeat = false } of pagesOf(
    exchange,
    find,
    first,
    planned,
    named,
    () => found.length > 0 && !needsAll,
  )) {
    const ours = id === undefined ? [] : items.filter((item) => matches(item, { [idPath]: id }));
    if (ours.length > 0) return { items: ours, isCut: false };
    requireField(items, where);
    // A list that shifts while it is read may show an item twice.
    found.push(...items.filter((item) => matches(item, where) && !found.some((known) => sameJson(known, item))));
    isCut = isRepeat;
  }
  return { items: found, isCut };
}

/** The one item of a list that matches, or null. `doubt` says why that null may be wrong. */
export async function findInList(
  exchange: Exchange,
  find: Find,
  first: Answer,
  planned: PlannedRequest,
  named: Named,
): Promise<{ item: Json; doubt?: string }> {
  const {
    items: [item = null, another],
    isCut,
  } = await matchingItems(exchange, find, first, planned, named);
  const where = (): string => toJson(fillJson(find.where ?? "{id}", valuesNamed(named)));
  if (another !== undefined)
    throw new UserError(
      "several-matches",
      `More than one item of the list matches ${where()}. Narrow "where" of "find".`,
    );
  const id = knownId(exchange, find, named);
  const theirs = id === undefined ? null : (valueAt(item, idField(exchange.endpoint)) ?? null);
  // An id that is a URL was recorded by its last segment.
  if (theirs !== null && toText(theirs) !== toText(id ?? null) && !toText(theirs).includes("/")) {
    throw new UserError(
      "reply-invalid",
      `The item that matches ${where()} has the id ${toJson(theirs)}, so it is another object than ours. Delete it, or import it in place of ours.`,
    );
  }
  const doubt =
    'Its list ended with a page that repeats an earlier one, so the API may ignore "next", and the object may still exist.';
  return { item, doubt: item === null && isCut ? doubt : undefined };
}
