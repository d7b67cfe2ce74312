import { UserError } from "../../core/diagnostics";
import type { Doubt } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import { pause } from "../../runtime/processes/waiting";
import { type Find, pathOf, requestOf } from "../../state/endpoint";
import { fieldAt, joinPath, valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, sameJson, toJson, toText } from "../../values/json";
import { fieldNames } from "../../values/names";
import { fillJson, isSegment, lonePlaceholder, placeholdersIn } from "../../values/placeholders";
import { type Named, type PlannedRequest, readRequest, valuesNamed } from "./build-request";
import type { Exchange } from "./exchange";
import { hasIdField } from "./ids";
import { idField } from "./kind";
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
  return isByBody && hasIdField(endpoint) && !endpoint.noId ? id : undefined;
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
async function matchingItems(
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
  const hasEnough = (): boolean => found.length > 0 && !needsAll;
  for await (const { items, isRepeat = false } of pagesOf(exchange, find, first, planned, named, hasEnough)) {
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
): Promise<{ item: Json; doubt?: Doubt }> {
  const { items, isCut } = await matchingItems(exchange, find, first, planned, named);
  const [item = null, another] = items;
  const where = (): string => toJson(fillJson(find.where ?? "{id}", valuesNamed(named)));
  if (another !== undefined)
    throw new UserError(
      "no-single-match",
      `More than one item of the list matches ${where()}. Narrow "where" of "find".`,
    );
  const id = knownId(exchange, find, named);
  const theirs = id === undefined ? null : (valueAt(item, idField(exchange.endpoint)) ?? null);
  // An id that is a URL was recorded by its last segment.
  if (theirs !== null && toText(theirs) !== toText(id ?? null) && !toText(theirs).includes("/")) {
    throw new UserError(
      "reply-invalid",
      `The item that matches ${where()} has the id ${toJson(theirs)}, so it is another object than ours. Import it in place of ours, or delete it.`,
    );
  }
  const message =
    'The list does not have it, and gives its first page again for the next, so the API may ignore "next" of "find". Correct that or, if the list has one page, take it out.';
  return { item, doubt: item === null && isCut ? { code: "list-incomplete", message } : undefined };
}

// Where create's reply has no id, `find` may give it: that of the one item which matches now, and did not before.

/** A new item may take a moment to show. */
const PAUSES = [0, 0.3, 1, 2];

export type NewItem = { readonly id: string; readonly fields: JsonObject };

function collectionOf({ endpoint: { baseUrl, path } }: Exchange): string {
  return `${baseUrl} ${path}`;
}

/** Spares later creates of the same kind their look at the list. */
export function noteGivesId(exchange: Exchange): void {
  exchange.apis.givingIds.add(collectionOf(exchange));
}

async function candidates(exchange: Exchange, find: Find, named: Named): Promise<NewItem[]> {
  const planned = readRequest(exchange.endpoint, named);
  const first = await exchange.send(planned, true);
  // A collection may come into being with its first item.
  if (first.status === 404) return [];
  const { items, isCut } = await matchingItems(exchange, find, first, planned, named, true);
  if (isCut) throw new UserError("list-incomplete", "The list repeats a page.");
  return items
    .filter(isObject)
    .map((fields) => ({ fields, id: toText(valueAt(fields, idField(exchange.endpoint)) ?? "") }));
}

/** Call it before create. Undefined if the list cannot tell, or need not. */
export async function newItemFinder(
  exchange: Exchange,
  named: Named,
): Promise<(() => Promise<NewItem | undefined>) | undefined> {
  const { endpoint, runtime, apis } = exchange;
  const config = requestOf(endpoint, "read");
  const { find } = config;
  const isByBody = placeholdersIn([config, pathOf(endpoint, "read").pattern]).every((name) =>
    /^(body|reply)\./.test(name),
  );
  if (
    !find?.where ||
    !isByBody ||
    (endpoint.id ?? endpoint.idHeader) !== undefined ||
    apis.givingIds.has(collectionOf(exchange))
  )
    return undefined;
  const before = await candidates(exchange, find, named).catch(() => undefined);
  return (
    before &&
    (async (): Promise<NewItem | undefined> => {
      for (const seconds of PAUSES) {
        await pause(seconds, runtime.signal);
        const added = (await candidates(exchange, find, named)).filter(
          ({ id }) => !before.some((old) => old.id === id),
        );
        if (added.length > 0) return added.length === 1 && isSegment(added[0]?.id ?? "") ? added[0] : undefined;
      }
      return undefined;
    })
  );
}
