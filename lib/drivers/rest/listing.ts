// Every item of the collection that an object belongs to.
import { type ErrorCode, toUserError, UserError } from "../../core/diagnostics";
import type { Listed } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import type { ReadRequest, StepRuntime } from "../../runtime/steps/driver";
import { type Endpoint, objectPathOf, pathOf, requestOf } from "../../state/endpoint";
import { fieldsIn, joinPath, splitPath, valueAt } from "../../values/field-path";
import { isObject, type Json, pick, toText } from "../../values/json";
import { fieldNames } from "../../values/names";
import { namesId, placeholdersIn } from "../../values/placeholders";
import { endpointOf, namedBy, readRequest } from "./build-request";
import { type Apis, Exchange } from "./exchange";
import { isDeletedItem } from "./gone";
import { hasIdField } from "./ids";
import { idField, usableId } from "./kind";
import { matches } from "./matching";
import { pagesOf } from "./pages";
import { comparable } from "./read-request";
import { isAbsoluteUrl, lastSegment } from "./urls";

/** Where the list is, if not where the resource's own settings say. */
export interface ListOptions {
  readonly path?: string;
  readonly in?: string;
  readonly next?: string;
}

/** Tried in turn on a list that shows signs of more, and names no next page. */
const USUAL_PAGES = ["?page={page}", "?offset={offset}"];
const BESIDE_ITEMS = /^_?(errors|messages|warnings|links|included)$/;

/** There is no whole list. `option` is the one that might lead to it. */
export class ListError extends UserError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly option: keyof ListOptions,
  ) {
    super(code, message);
  }
}

function noList(why: string): ListError {
  return new ListError("set-up", `there is no list to read: ${why}.`, "path");
}

function listPath(endpoint: Endpoint): string {
  const { find, method } = requestOf(endpoint, "read");
  if (!find && method !== undefined) throw noList(`its read is a ${method}`);
  if (!find && placeholdersIn([objectPathOf(endpoint).pattern, requestOf(endpoint, "read")]).length === 0)
    throw noList("its path names no id");
  const path = find ? pathOf(endpoint, "read").pattern : endpoint.path.replace(/\/\{\+?id\}(?=[^/]*\/?$)/, "");
  if (namesId(path)) throw noList(`${path} is the path of one object`);
  return path;
}

/** The endpoint with a read that asks for the whole list. A query that names the example would narrow it to that. */
function listing(endpoint: Endpoint, options: ListOptions): Endpoint {
  const { find, method, body, query = {}, headers } = requestOf(endpoint, "read");
  const isOwn = find !== undefined && options.path === undefined;
  const [place = "", ...inPath] = (options.path ?? listPath(endpoint)).split(/[?&]/);
  const kept = inPath.filter((part) => placeholdersIn(part).length === 0).join("&");
  if (isOwn && placeholdersIn(body).length > 0) throw noList("its read asks for one object");
  const read = {
    ...(isOwn && requestOf(endpoint, "read")),
    method: isOwn ? method : undefined,
    path: kept === "" ? place : `${place}?${kept}`,
    query: pick(query, (name) => placeholdersIn(query[name]).length === 0),
    headers,
    find: { in: options.in ?? (isOwn ? find.in : undefined), next: options.next ?? (isOwn ? find.next : undefined) },
  };
  return { ...endpoint, requests: { ...endpoint.requests, read } };
}

/** Where the reply has its one list. */
export function placeOfList({ replyPath = "" }: Endpoint, { json, url }: Answer): string | undefined {
  if (Array.isArray(json)) return undefined;
  const lists = fieldsIn(json, 3).filter(
    ([path, value]) => Array.isArray(value) && !path.some((step) => BESIDE_ITEMS.test(step)),
  );
  const ofObjects = lists.filter(([, value]) => (value as Json[]).some(isObject));
  const paths = (ofObjects.length > 0 ? ofObjects : lists).map(([path]) => joinPath(path));
  const own = paths.find((path) => path === joinPath(splitPath(replyPath)));
  if (own !== undefined || paths.length === 1) return own ?? paths[0];
  if (paths.length === 0) throw noList(`the reply from ${shownUrl(url)} has none (its fields: ${fieldNames(json)})`);
  throw new ListError("reply-invalid", `the reply has several lists (its fields: ${fieldNames(json)}).`, "in");
}

export async function listedItems(
  request: ReadRequest,
  runtime: StepRuntime,
  apis: Apis,
  options: ListOptions,
  isThorough = false,
): Promise<Json[]> {
  const own = request.connection.endpoint as Endpoint;
  const endpoint = endpointOf({ connection: { ...request.connection, endpoint: listing(own, options) } });
  const exchange = new Exchange(endpoint, request, runtime, apis);
  const named = namedBy(endpoint, request);
  const planned = readRequest(endpoint, named);
  const first = await exchange.send(planned, true);
  if ([404, 405, 501].includes(first.status))
    throw noList(`${planned.method} ${shownUrl(first.url)} was answered with ${first.status}`);
  if (!succeeded(first)) throw exchange.refused(planned.method, first);
  const given = requestOf(endpoint, "read").find ?? {};
  const find = { ...given, in: given.in ?? placeOfList(endpoint, first) };
  // What `where` asks of every object, and not of the example alone.
  const { where = {} } = requestOf(own, "read").find ?? {};
  const fixed = pick(where, (path) => placeholdersIn(where[path]).length === 0);
  const byPages: ByPages = async (next) => {
    const all: (readonly Json[])[] = [];
    for await (const page of pagesOf(exchange, { ...find, next: withQueryOf(endpoint, next) }, first, planned, named)) {
      if (page.isRepeat)
        throw new UserError("list-incomplete", "The list repeats a page, so the API may ignore its number.");
      all.push(page.items);
    }
    return all.flat();
  };
  const probes = isThorough && first.headers.link === undefined;
  return (await everyItem(byPages, find.next, probes)).filter((item) => matches(item, fixed));
}

type ByPages = (next: string | undefined) => Promise<Json[]>;

/** For a list that shows no sign of more. An API that has no such pages refuses them, or repeats its first. */
async function withHiddenPages(byPages: ByPages, items: Json[]): Promise<Json[]> {
  for (const next of USUAL_PAGES) {
    const more = await byPages(next).catch((error: unknown) => {
      if (["network", "server-busy"].includes(toUserError(error).code)) throw error;
      return [];
    });
    if (more.length > items.length) return more;
  }
  return items;
}

async function everyItem(byPages: ByPages, named: string | undefined, probes: boolean): Promise<Json[]> {
  let incomplete: UserError | undefined;
  for (const next of named === undefined ? [undefined, ...USUAL_PAGES] : [named]) {
    try {
      const items = await byPages(next);
      return probes && next === undefined ? await withHiddenPages(byPages, items) : items;
    } catch (error) {
      if (!(error instanceof UserError) || (!incomplete && error.code !== "list-incomplete")) throw error;
      incomplete ??= error;
    }
  }
  throw new ListError("list-incomplete", incomplete?.message.replace(/ Set "next" of .*/, "") ?? "", "next");
}

/** Each item with its id, and with its fields keyed like the inputs. */
export async function listObjects(
  request: ReadRequest,
  runtime: StepRuntime,
  apis: Apis,
  isThorough: boolean,
): Promise<Listed[]> {
  const endpoint = endpointOf(request);
  const items = (await listedItems(request, runtime, apis, {}, isThorough)).filter(
    (item) => !isDeletedItem(endpoint, item),
  );
  const paths = [...idPathsOf(endpoint), ["id"], []];
  const listed = items.map((item): Listed => {
    const id = paths.map((path) => idAt(item, path)).find(Boolean);
    if (id === undefined) throw noList(`its items have no id (their fields: ${fieldNames(item)})`);
    return { id, fields: isObject(item) ? comparable(endpoint, request, item) : {} };
  });
  // A list that shifts while it is read may show an item twice.
  return [...new Map(listed.map((one) => [one.id, one])).values()];
}

/** A next page that is only a query would drop the query of the list's own path. */
function withQueryOf(endpoint: Endpoint, next: string | undefined): string | undefined {
  const { pattern } = pathOf(endpoint, "read");
  return next?.startsWith("?") && pattern.includes("?") ? `${pattern}&${next.slice(1)}` : next;
}

// Which field of a list's items is the id, going by the example.

/** Where several fields of the example have its id, only one of these is taken for it. */
const ID_FIELDS = ["id", "slug", "key", "username", "login", "name"];

export function idAt(item: Json, path: readonly string[]): string | undefined {
  const id = usableId(valueAt(item, path));
  return id !== undefined && isAbsoluteUrl(id) ? usableId(lastSegment(id)) : id;
}

/** Where the settings say that an item has its id. */
function idPathsOf(endpoint: Endpoint): string[][] {
  const { where = {} } = requestOf(endpoint, "read").find ?? {};
  const said = Object.keys(where).filter((path) => where[path] === "{id}");
  return [...said.map(splitPath), ...(hasIdField(endpoint) ? [idField(endpoint), idField(endpoint).slice(-1)] : [])];
}

/** An empty path stands for a list of bare ids. */
export function idPathIn(items: readonly Json[], endpoint: Endpoint, example: string): string[] {
  const [sample] = items.filter(isObject);
  if (!sample) return [];
  const given = idPathsOf(endpoint).find((path) => items.some((item) => idAt(item, path) !== undefined));
  if (given) return given;
  const isUnique = (path: string[]): boolean =>
    new Set(items.map((item) => idAt(item, path))).size === new Set(items.map(toText)).size;
  const paths = items
    .flatMap((item) => fieldsIn(item, 2).filter(([path]) => idAt(item, path)?.toLowerCase() === example.toLowerCase()))
    .map(([path]) => path)
    .filter(isUnique);
  const rank = (path: string[]): number =>
    path.length * 10 + ID_FIELDS.concat(path.at(-1) ?? "").indexOf(path.at(-1) ?? "");
  const [best] = paths.sort((a, b) => rank(a) - rank(b));
  if (best) return best;
  throw new UserError(
    "reply-invalid",
    `no item of the list has the example's id (their fields: ${fieldNames(sample)}), so the others' ids are unknown. Give the right list with --path.`,
  );
}
