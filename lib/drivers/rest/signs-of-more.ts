// What APIs put in a page of a list to say that there is another. No object is gone while a reply shows one of these.
import type { Answer } from "../../runtime/http/reply";
import { fieldsIn, joinPath, valueAt } from "../../values/field-path";
import { isEmpty, isNumber, type Json, parseJson } from "../../values/json";

const NEXT =
  /^(odata)?(next(page)?(link|url|uri|href|cursor|token|marker|offset|number|key|range|recordsurl)?|continuation(token)?|continue|(end)?cursor|after|marker|skiptoken)$/;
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

/** A field or a header of a reply. Its `key` is in lower case, and has only letters. */
interface Field {
  readonly name: string;
  readonly key: string;
  readonly value: Json;
}

type Pattern = readonly [key: RegExp, fits: (value: Json) => boolean];

export function isLink(value: unknown): value is string {
  return typeof value === "string" && /^[/?]|^https?:|\?.*=/.test(value);
}

function fieldsOfReply({ json, headers }: Answer): Field[] {
  const [, total] = /\/\s*(\d+)\s*$/.exec(headers["content-range"] ?? "") ?? [];
  const plain = (key: string): string => key.toLowerCase().replace(/^(x-)?(ms-|pagination-)?|[^a-z]/g, "");
  const links = [valueAt(json, ["links"]), valueAt(json, ["link"])].flatMap((list) =>
    Array.isArray(list) ? list : [],
  );
  return [
    ...fieldsIn(json, 4).map(([path, value]) => ({
      name: `"${path.length > 1 ? joinPath(path) : path[0]}"`,
      key: plain(path.at(-1) ?? ""),
      value,
    })),
    ...Object.entries(headers).map(([name, value]) => ({
      name: `the header ${name}`,
      key: plain(name),
      value: parseJson(String(value)) ?? String(value),
    })),
    ...(total === undefined ? [] : [{ name: "the header content-range", key: "total", value: Number(total) }]),
    ...links
      .filter((link) => valueAt(link, ["rel"]) === "next")
      .map((value) => ({ name: '"links"', key: "next", value })),
  ];
}

function is(wanted: Json): Pattern[1] {
  return (value) => value === wanted;
}

function above(least: number): Pattern[1] {
  return (value) => isNumber(value) && Number(value) > least;
}

/** `seen` counts the list's items so far, `pages` its pages, and `size` is that of this one. Null if it says it is the last. */
export function signOfMore(
  answer: Answer,
  { seen, pages, size }: Record<"seen" | "pages" | "size", number>,
): Sign | null | undefined {
  const fields = fieldsOfReply(answer);
  const first = (...patterns: Pattern[]): Field | undefined =>
    patterns.flatMap(([key, fits]) => fields.find((field) => key.test(field.key) && fits(field.value)) ?? [])[0];
  // An offset that is a number says where this page starts.
  const isCursor = (value: Json): boolean => typeof value === "string" && /\D/.test(value);
  const next = first([NEXT, (value): boolean => !isEmpty(value)], [/^offset$/, isCursor]);
  const url = [next?.value, valueAt(next?.value, ["href"])].find(isLink);
  const more = first([HAS_MORE, is(true)], [IS_LAST, is(false)], [TOTAL, above(seen)], [PAGES, above(pages)]);
  if (more) return { name: more.name, url };
  const hasAll = first([TOTAL, is(seen)]) && fields.every(({ key }) => key !== "count");
  // Some APIs give a cursor with every page, the last too.
  if (hasAll || first([HAS_MORE, is(false)], [IS_LAST, is(true)])) return null;
  // A first page may be empty and still have a next one.
  if (size === 0 && seen + pages > 1) return undefined;
  if (next) return { name: next.name, url };
  if (answer.status === 206) return { name: "its status, 206" };
  if (size === 0 || first([NEXT, isEmpty]) || answer.headers.link) return undefined;
  const full = first([PAGE_SIZE, is(size)]);
  return full && { name: `${full.name}, which this page fills` };
}
