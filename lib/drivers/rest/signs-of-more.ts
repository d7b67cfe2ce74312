// What APIs put in a page of a list to say that there is another. No object is gone while a reply shows one of these.
import type { Answer } from "../../runtime/http/reply";
import { fieldsIn, joinPath, valueAt } from "../../values/field-path";
import { isEmpty, isNumber, type Json, parseJson } from "../../values/json";

const NEXT =
  /^(odata)?(next(page)?(link|url|uri|href|cursor|token|marker|offset|number|key|recordsurl)?|continuation(token)?|continue|(end)?cursor|after|marker|skiptoken)$/;
const HAS_MORE = /^(has(more|next)(pages?|results|items)?|more(results|items)?|(is)?truncated|incompleteresults)$/;
const IS_LAST = /^(is)?last(page)?$/;
const TOTAL = /^(odata)?(total(count|results|items|entries|elements|records|size)?|count)$/;
const PAGES = /^(totalpages|pagecount|pages|lastpage)$/;
const PAGE_SIZE = /^(perpage|pagesize|limit|maxresults)$/;

export interface Sign {
  /** As a message names it. */
  readonly name: string;
  /** The next page, if the sign gives its URL. */
  readonly url?: string;
}

export function isLink(value: unknown): value is string {
  return typeof value === "string" && /^[/?]|^https?:|\?.*=/.test(value);
}

/** `seen` counts the list's items so far, `pages` its pages, and `size` is that of this one. Null if it says it is the last. */
export function signOfMore(
  { json, headers }: Answer,
  { seen, pages, size }: Record<"seen" | "pages" | "size", number>,
): Sign | null | undefined {
  const plain = (key: string): string => key.toLowerCase().replace(/^x-(ms-|pagination-)?|[^a-z]/g, "");
  const links = [valueAt(json, ["links"]), valueAt(json, ["link"])].flatMap((list) =>
    Array.isArray(list) ? list : [],
  );
  const fields = [
    ...fieldsIn(json, 4).map(([path, value]) => ({
      name: `"${path.length > 1 ? joinPath(path) : path[0]}"`,
      key: plain(path.at(-1) ?? ""),
      value,
    })),
    ...Object.entries(headers).flatMap(([name, value]) =>
      name.startsWith("x-")
        ? [{ name: `the header ${name}`, key: plain(name), value: parseJson(String(value)) ?? String(value) }]
        : [],
    ),
    ...links
      .filter((link) => valueAt(link, ["rel"]) === "next")
      .map((value) => ({ name: '"links"', key: "next", value })),
  ];
  const first = (key: RegExp, fits: (value: Json) => boolean): (typeof fields)[0] | undefined =>
    fields.find((field) => key.test(field.key) && fits(field.value));
  const above =
    (least: number) =>
    (value: Json): boolean =>
      isNumber(value) && Number(value) > least;
  const next = first(NEXT, (value) => !isEmpty(value));
  const url = [next?.value, valueAt(next?.value, ["href"])].find(isLink);
  const said = first(HAS_MORE, (value) => value === true) ?? first(IS_LAST, (value) => value === false);
  const short = first(TOTAL, above(seen)) ?? first(PAGES, above(pages));
  const isEnd =
    first(HAS_MORE, (value) => value === false) ??
    first(IS_LAST, (value) => value === true) ??
    first(TOTAL, (value) => value === seen && fields.every(({ key }) => key !== "count"));
  // Some APIs give a cursor with every page, the last too.
  const sign = said ?? short ?? (isEnd || size === 0 ? undefined : next);
  if (sign) return { name: sign.name, url };
  if (isEnd) return null;
  const full =
    first(NEXT, isEmpty) || headers.link ? undefined : first(PAGE_SIZE, (value) => size > 0 && value === size);
  return full && { name: `${full.name}, which this page fills` };
}
