import { UserError } from "../../core/diagnostics";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { type Endpoint, type Find, pathOf, requestOf } from "../../state/endpoint";
import { fieldAt, fieldsIn, joinPath, valueAt } from "../../values/field-path";
import { isEmpty, isObject, type Json, printable, toJson } from "../../values/json";
import { fieldNames } from "../../values/names";
import { lonePlaceholder, placeholdersIn } from "../../values/placeholders";
import { type Named, type PlannedRequest, urlAt } from "./build-request";
import type { Exchange } from "./exchange";
import { idField } from "./kind";
import { looksRefused, objectIn, refusesBesideNull } from "./matching";
import { isLink, type Sign, signOfMore } from "./signs-of-more";
import { ownUrl, urlToFollow } from "./urls";

const MOST_PAGES = 1000;

interface Page {
  readonly items: readonly Json[];
  /** The API has given its first page for every other, and so may have ignored what was asked. */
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

/** The next page by its URL in the reply: at the field that `next` names, or else in the `Link` header. */
function linkedPage(endpoint: Endpoint, next: string | undefined, page: Answer): string | undefined {
  const link =
    next === undefined
      ? nextInLink([page.headers.link ?? []].flat().join(", "))
      : fieldAt(page.json, lonePlaceholder(next)?.slice("reply.".length) ?? next);
  if (isEmpty(link ?? null)) return undefined;
  if (isLink(link) || (typeof link === "string" && next === undefined))
    return urlToFollow(endpoint, link, page.url, "The next page");
  throw new UserError(
    "reply-invalid",
    `"${next}" in the reply is no URL. For a cursor, give the next page's path: next: "/items?cursor={reply.${next}}".`,
  );
}

/** The fields of the reply that the next page's path is filled from. */
function cursorsIn(next: string): string[] {
  return placeholdersIn(next).flatMap((name) => (name.startsWith("reply.") ? [name.slice("reply.".length)] : []));
}

/** The items of a reply that has no list where `find` says. Many APIs leave out a list that is empty. */
function leftOutItems(find: Find, json: Json | undefined, instead: Json | undefined): Json[] {
  const isLeftOut = isObject(json) && (instead === undefined || isEmpty(json));
  const [other] = fieldsIn(json, 4).find(([path, value]) => Array.isArray(value) && path.join() !== "errors") ?? [];
  if (isLeftOut && !other && !refusesBesideNull(json)) return [];
  throw new UserError(
    "reply-invalid",
    `The reply has no list at "${find.in ?? ""}" (its fields: ${fieldNames(json)}). Set "in" of "find"${other ? `, as in: ${toJson(joinPath(other))}` : ""}.`,
  );
}

function itemsOf(exchange: Exchange, find: Find, method: string, page: Answer): Json[] {
  const { endpoint } = exchange;
  const { json } = page;
  const items = find.in === undefined && !Array.isArray(json) ? objectIn(endpoint, json) : fieldAt(json, find.in ?? "");
  const isRefused = items === null ? refusesBesideNull(json) : looksRefused(json);
  if (!succeeded(page) || (isRefused && !(Array.isArray(items) && items.length > 0)))
    throw exchange.refused(method, page);
  if (items === null || Array.isArray(items)) return items ?? [];
  return leftOutItems(find, json, items);
}

/** How far a list has been read, and so which page comes next. */
class Pager {
  /** The pages that have been fetched, and their items. */
  private count = 0;
  private seen = 0;
  private readonly visited: Set<string>;
  private readonly contents = new Set<string>();
  /** Its pages are asked for by number or by offset, so there is always a next one to ask for. */
  private readonly isCounted: boolean;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly next: string | undefined,
    private readonly named: Named,
    firstUrl: string,
  ) {
    this.visited = new Set([firstUrl]);
    this.isCounted = /\{(page|offset)\}/.test(next ?? "");
  }

  /** Counts a page, and gives what is new in it. */
  add(items: readonly Json[]): Page & { readonly isEnd?: boolean } {
    this.count++;
    const content = this.isCounted
      ? toJson(items.map((item) => valueAt(item, idField(this.endpoint)) ?? item))
      : String(this.count);
    // Page 1 is the first reply again, unless the API counts from 0.
    const isEnd = this.count > 2 || !this.next?.includes("{page}");
    // Some APIs give their last page for any later one.
    if (this.contents.has(content) && items.length > 0)
      return { items: [], isEnd, isRepeat: isEnd && this.contents.size === 1 };
    this.contents.add(content);
    this.seen += items.length;
    return { items, isRepeat: false };
  }

  /** The page after the one that was added last, which has `size` items. Undefined at the end of the list. */
  after(page: Answer, size: number, hasEnough: () => boolean): { url: string; mayBeMissing: boolean } | undefined {
    const sign = signOfMore(page, { seen: this.seen, pages: this.contents.size, size });
    const url =
      this.namedPage(page, size === 0 || sign === null) ??
      (sign && !hasEnough() ? this.shownPage(page, sign) : undefined);
    if (url === undefined) return undefined;
    const mayBeOver = !sign && this.count > 1;
    const isCircle = this.visited.has(url) && !this.isCounted;
    if (isCircle && mayBeOver && size === 0) return undefined;
    if (isCircle || this.count >= MOST_PAGES)
      throw new UserError(
        "reply-invalid",
        `The list's pages go round in a circle, or are more than ${MOST_PAGES}. Narrow it with "query".`,
      );
    this.visited.add(url);
    // Some APIs have no page after the last.
    return { url, mayBeMissing: this.isCounted && mayBeOver };
  }

  /** The next page as `find` names it. */
  private namedPage(page: Answer, seemsLast: boolean): string | undefined {
    const { endpoint, isCounted } = this;
    if (this.next === undefined) return linkedPage(endpoint, undefined, page);
    const next = this.next.replaceAll("{page}", String(this.count)).replaceAll("{offset}", String(this.seen));
    const cursors = cursorsIn(next);
    const isPath = isCounted || (cursors.length > 0 && lonePlaceholder(next) === undefined);
    if (!isPath) return linkedPage(endpoint, next, page);
    if ((isCounted && seemsLast) || cursors.some((field) => isEmpty(fieldAt(page.json, field) ?? null)))
      return undefined;
    const path = next.startsWith("?") ? pathOf(endpoint, "read").pattern.replace(/\?.*/, "") + next : next;
    return urlAt(endpoint, path, { ...this.named, reply: page.json }, requestOf(endpoint, "read").query);
  }

  /** The next page where `find` names none, and the reply shows that there is one. */
  private shownPage(page: Answer, sign: Sign): string {
    const url = sign.url && ownUrl(this.endpoint, sign.url, page.url);
    if (url) return url;
    throw new UserError(
      "list-incomplete",
      `The list seems to have more than the ${this.seen} items that were read, going by ${printable(sign.name)}. Set "next" of "find" to reach its other pages.`,
    );
  }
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
  const pager = new Pager(exchange.endpoint, find.next, named, first.url);
  for (let answer = first; ;) {
    const items = itemsOf(exchange, find, planned.method, answer);
    const page = pager.add(items);
    yield page;
    const next = pager.after(answer, page.isEnd ? 0 : items.length, hasEnough);
    if (!next) return;
    answer = await exchange.send({ ...planned, url: next.url }, true);
    if (next.mayBeMissing && answer.status === 404) return;
  }
}
