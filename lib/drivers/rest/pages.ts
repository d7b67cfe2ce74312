import { fieldNames, UserError } from "../../core/errors";
import { REASONS } from "../../runtime/http/refusals";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { type Endpoint, type Find, pathOf, requestOf } from "../../state/endpoint";
import { fieldAt, fieldsIn, joinPath, valueAt } from "../../values/field-path";
import { isEmpty, isObject, type Json, toJson } from "../../values/json";
import { lonePlaceholder, placeholdersIn } from "../../values/placeholders";
import { printable } from "../../values/printable";
import { filledPath, type Named, type PlannedRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { idField } from "./ids";
import { looksRefused, objectIn } from "./matching";
import { isLink, signOfMore } from "./signs-of-more";
import { ownUrl, urlOf, urlToFollow } from "./urls";

const MOST_PAGES = 1000;

export interface Page {
  readonly items: readonly Json[];
  /** The list seems to end here only because the API has repeated an earlier page. */
  readonly isRepeat?: boolean;
}

/** The target of the `Link` header's rel="next", unless that is marked as having no results. */
function nextInLink(header: string): string | undefined {
  const links = [...header.matchAll(/<([^>]*)>([^<]*)/g)];
  return links.find(([, , params = ""]) => {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(params) ?? [];
    return (
      (quoted ?? bare ?? "").toLowerCase().split(/\s+/).includes("next") && !/;\s*results\s*=\s*"?false/i.test(params)
    );
  })?.[1];
}

function isCounted({ next = "" }: Find): boolean {
  return /\{(page|offset)\}/.test(next);
}

/** The next page as `find` names it. `count` pages have been fetched, with `seen` items. */
function namedPage(
  endpoint: Endpoint,
  find: Find,
  page: Answer,
  named: Named,
  count: number,
  seen: number,
): string | undefined {
  const next = find.next?.replaceAll("{page}", String(count)).replaceAll("{offset}", String(seen));
  const cursors = placeholdersIn(next).filter((name) => name.startsWith("reply."));
  if (next !== undefined && (isCounted(find) || (cursors.length > 0 && lonePlaceholder(next) === undefined))) {
    const isLast = cursors.some((name) => isEmpty(fieldAt(page.json, name.slice("reply.".length)) ?? null));
    const path = next.startsWith("?") ? pathOf(endpoint, "read").pattern.replace(/\?.*/, "") + next : next;
    return isLast
      ? undefined
      : urlOf(endpoint, filledPath(path, { ...named, reply: page.json }), requestOf(endpoint, "read").query);
  }
  const field = next === undefined ? undefined : (lonePlaceholder(next)?.slice("reply.".length) ?? next);
  const link =
    field === undefined ? nextInLink([page.headers.link ?? []].flat().join(", ")) : fieldAt(page.json, field);
  if (isEmpty(link ?? null)) return undefined;
  if (isLink(link) || (typeof link === "string" && field === undefined))
    return urlToFollow(endpoint, link, page.url, "The next page");
  throw new UserError(
    "reply-invalid",
    `"${next}" in the reply is no URL. For a cursor, give the next page's path: next: "/items?cursor={reply.${next}}".`,
  );
}

function itemsOf(exchange: Exchange, find: Find, method: string, page: Answer): Json[] {
  const { endpoint } = exchange;
  const { json } = page;
  const items = find.in === undefined && !Array.isArray(json) ? objectIn(endpoint, json) : fieldAt(json, find.in ?? "");
  if (!succeeded(page) || (looksRefused(json) && !(Array.isArray(items) && items.length > 0)))
    throw exchange.refused(method, page);
  if (items === null || Array.isArray(items)) return items ?? [];
  // Many APIs leave out a list that is empty.
  const isLeftOut = isObject(json) && (items === undefined || isEmpty(json));
  const [other] = fieldsIn(json, 4).find(([path, value]) => Array.isArray(value) && path.join() !== "errors") ?? [];
  if (
    isLeftOut &&
    !other &&
    !Object.keys(json).some((field) => REASONS.includes(field) && !isEmpty(json[field] ?? null))
  )
    return [];
  throw new UserError(
    "reply-invalid",
    `The reply has no list at "${find.in ?? ""}" (its fields: ${fieldNames(json)}). Set "in" of "find"${other ? `, as in: ${toJson(joinPath(other))}` : ""}.`,
  );
}

/**
 * The pages of a list, from the answer to its first request. It ends only where nothing shows that there is more, and else
 * throws. `hasEnough` lets it end where the settings do.
 */
export async function* pagesOf(
  exchange: Exchange,
  find: Find,
  first: Answer,
  planned: PlannedRequest,
  named: Named,
  hasEnough = (): boolean => false,
): AsyncGenerator<Page> {
  const { endpoint } = exchange;
  const visited = new Set([first.url]);
  const contents = new Set<string>();
  let seen = 0;
  for (let page = first, count = 1; ; count++) {
    const items = itemsOf(exchange, find, planned.method, page);
    const content = isCounted(find)
      ? toJson(items.map((item) => valueAt(item, idField(endpoint)) ?? item))
      : String(count);
    const isRepeat = contents.has(content) && items.length > 0;
    contents.add(content);
    if (!isRepeat) seen += items.length;
    // Page 1 is the first reply again, unless the API counts from 0.
    const isLateRepeat = isRepeat && (count > 2 || !find.next?.includes("{page}"));
    yield { items: isRepeat ? [] : items, isRepeat: isLateRepeat };
    const sign = signOfMore(page, { seen, pages: contents.size, size: isLateRepeat ? 0 : items.length });
    const isOver = isCounted(find) && (items.length === 0 || isLateRepeat || sign === null);
    const given = isOver ? undefined : namedPage(endpoint, find, page, named, count, seen);
    if (given === undefined && (!sign || hasEnough())) return;
    const url = given ?? (sign?.url && ownUrl(endpoint, sign.url, page.url));
    if (url && visited.has(url) && items.length === 0 && !sign && count > 1) return;
    if (!url) {
      throw new UserError(
        "list-incomplete",
        `The list seems to have more than the ${seen} items that were read, going by ${printable(sign?.name ?? "")}. Set "next" of "find" to reach its other pages.`,
      );
    }
    if ((visited.has(url) && !isCounted(find)) || count >= MOST_PAGES)
      throw new UserError(
        "reply-invalid",
        `The list's pages go round in a circle, or are more than ${MOST_PAGES}. Narrow it with "query".`,
      );
    visited.add(url);
    page = await exchange.send({ ...planned, url }, true);
    // Some APIs have no page after the last.
    if (isCounted(find) && page.status === 404 && !sign && count > 1) return;
  }
}
