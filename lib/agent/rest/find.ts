import { type Endpoint, type Find, requestOf } from "../../protocol/stored/endpoint";
import { joinPath, splitPath, valueAt } from "../../protocol/values/field-path";
import { isObject, type Json, type JsonObject, sameJson, toJson, toText } from "../../protocol/values/json";
import { fillJson, lonePlaceholder, placeholdersIn } from "../../protocol/values/placeholders";
import { fieldNames, UserError } from "../errors";
import { succeeded } from "../http/retries";
import { filledPath, type Named, type PlannedRequest, valuesNamed } from "./build-request";
import type { Answer, Exchange } from "./exchange";
import { idField } from "./ids";
import { isEmpty, matches, objectIn } from "./matching";
import { urlOf, urlToFollow } from "./urls";

const MOST_PAGES = 1000;

/** The target of the `Link` header's rel="next". */
function nextInLink(header: string): string | undefined {
  const links = [...header.matchAll(/<([^>]*)>([^<]*)/g)];
  return links.find(([, , params = ""]) => {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(params) ?? [];
    return (quoted ?? bare ?? "").toLowerCase().split(/\s+/).includes("next");
  })?.[1];
}

function nextPage(endpoint: Endpoint, { next }: Find, page: Answer, named: Named): string | undefined {
  const cursors = placeholdersIn(next).filter((name) => name.startsWith("reply."));
  if (next !== undefined && cursors.length > 0 && lonePlaceholder(next) === undefined) {
    const isLast = cursors.some((name) => isEmpty(valueAt(page.json, splitPath(name).slice(1)) ?? null));
    return isLast
      ? undefined
      : urlOf(endpoint, filledPath(next, { ...named, reply: page.json }), requestOf(endpoint, "read").query);
  }
  const path = next === undefined ? undefined : splitPath(lonePlaceholder(next)?.slice("reply.".length) ?? next);
  const link = path ? valueAt(page.json, path) : nextInLink([page.headers.link ?? []].flat().join(", "));
  if (isEmpty(link ?? null)) return undefined;
  if (typeof link === "string" && (!path || /^[/?]|^https?:|\?.*=/.test(link)))
    return urlToFollow(endpoint, link, page.url, "The next page");
  throw new UserError(
    "reply-invalid",
    `"${next}" in the reply is no URL. For a cursor, give the next page's path: next: "/items?cursor={reply.${next}}".`,
  );
}

/**
 * The id by which an item is ours, where `where` names only fields of the body. Those can be edited in the API, which is
 * drift, and does not make the object gone.
 */
function knownId({ endpoint, request }: Exchange, { where }: Find, { id }: Named): Json | undefined {
  const isByBody =
    where !== undefined &&
    Object.values(where).every((wanted) => typeof wanted === "string" && lonePlaceholder(wanted)?.startsWith("body."));
  const isInItems = endpoint.id === undefined && endpoint.idPath !== "" && endpoint.idHeader === undefined;
  return request.step === "read" && isByBody && isInItems && !endpoint.noId ? id : undefined;
}

/** The one item of a list that matches, or null. Every page is read, since another may match too. */
export async function findInList(
  exchange: Exchange,
  find: Find,
  first: Answer,
  planned: PlannedRequest,
  named: Named,
): Promise<Json> {
  const { endpoint } = exchange;
  const idPath = joinPath(idField(endpoint));
  const where = fillJson(find.where ?? { [idPath]: "{id}" }, valuesNamed(named)) as JsonObject;
  const id = knownId(exchange, find, named);
  const found: Json[] = [];
  const visited = new Set([first.url]);
  for (let page = first; ;) {
    const items =
      find.in === undefined && !Array.isArray(page.json)
        ? objectIn(endpoint, page.json)
        : valueAt(page.json, splitPath(find.in ?? ""));
    if (items !== null && !Array.isArray(items)) {
      throw new UserError(
        "reply-invalid",
        `The reply has no list at "${find.in ?? ""}" (its fields: ${fieldNames(page.json)}). Set "in" of "find".`,
      );
    }
    const all = items ?? [];
    const ours = id === undefined ? undefined : all.find((item) => matches(item, { [idPath]: id }));
    if (ours !== undefined) return ours;
    const [sample] = all.filter(isObject);
    const lacking = Object.keys(where).find(
      (path) =>
        where[path] !== null &&
        !all.some((item) => (valueAt(item, [path]) ?? valueAt(item, splitPath(path))) !== undefined),
    );
    // Or a misspelt field would make every object gone.
    if (sample && lacking !== undefined && Object.keys(where).length === 1) {
      throw new UserError(
        "reply-invalid",
        `No item of the list has "${lacking}" (their fields: ${fieldNames(sample)}). Set "where" of "find".`,
      );
    }
    // A list that shifts while it is read may show an item twice.
    found.push(
      ...all.filter(
        (item) => matches(item, where) && !(page !== first && found.some((known) => sameJson(known, item))),
      ),
    );
    if (found.length > 1)
      throw new UserError(
        "several-matches",
        `More than one item of the list matches ${toJson(where)}. Narrow "where" of "find".`,
      );
    const url = nextPage(endpoint, find, page, named);
    if (url === undefined) {
      const theirs = id === undefined ? null : (valueAt(found[0], idField(endpoint)) ?? null);
      // An id that is a URL was recorded by its last segment.
      if (theirs === null || toText(theirs).includes("/")) return found[0] ?? null;
      throw new UserError(
        "reply-invalid",
        `The item that matches ${toJson(where)} has the id ${toJson(theirs)}, so it is another object than ours. Delete it, or import it in place of ours.`,
      );
    }
    if (visited.has(url) || visited.size >= MOST_PAGES) {
      throw new UserError(
        "reply-invalid",
        `The list's pages go round in a circle, or are more than ${MOST_PAGES}. Narrow it with "query".`,
      );
    }
    visited.add(url);
    page = await exchange.send({ ...planned, url }, true);
    if (!succeeded(page)) throw exchange.refused(planned.method, page);
  }
}
