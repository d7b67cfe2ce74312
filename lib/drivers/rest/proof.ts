// What a reply proves: whether a write has succeeded, and whether an id is that of the task which is polled.
import type { UserError } from "../../core/diagnostics";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { type Endpoint, isText, objectPathOf, type RequestConfig } from "../../state/endpoint";
import { type Json, toJson, toText } from "../../values/json";
import { type Named, urlAt } from "./build-request";
import type { Exchange } from "./exchange";
import { givenId, idInReply, isInBody } from "./ids";
import { hasOurFields, isWebPage, looksRefused, objectIn, replyMatches } from "./matching";
import { decodeSegments, placeOfUrl } from "./urls";

/** Whether a reply is the object itself, which may have a field that would otherwise say that a write was refused. */
export function isTheObject(endpoint: Endpoint, answer: Answer, named: Named): boolean {
  if (endpoint.noId) return false;
  if (isText(endpoint) && answer.text === named.body) return true;
  const { id } = (named.id === undefined ? givenId : idInReply)(endpoint, answer, named);
  return id !== undefined && (named.id === undefined || id === toText(named.id) || isInBody(named.body, id));
}

/** Whether a 2xx says that the request has failed. */
export function isRefusal(endpoint: Endpoint, answer: Answer, named: Named): boolean {
  return looksRefused(answer.json, named.body) && !isTheObject(endpoint, answer, named);
}

/** Whether a request has asked for JSON, as all do but those for a text and those with an Accept header of their own. */
function asksForJson(endpoint: Endpoint, config: RequestConfig): boolean {
  const [, accept = "json"] =
    Object.entries({ ...endpoint.headers, ...config.headers }).findLast(([name]) => /^accept$/i.test(name)) ?? [];
  return !isText(endpoint) && typeof accept === "string" && accept.includes("json");
}

/** Throws unless a write was answered with a 2xx. It gives the error for one that only looks like a refusal. */
export function seemingRefusal(
  exchange: Exchange,
  config: RequestConfig,
  method: string,
  answer: Answer,
  named: Named,
): UserError | undefined {
  const { endpoint } = exchange;
  const { status = [], when } = { ...endpoint.ok, ...config.ok };
  if (status.includes(answer.status)) return undefined;
  if (!succeeded(answer)) throw exchange.refused(method, answer);
  const isPage = isWebPage(answer) && asksForJson(endpoint, config);
  if (
    when
      ? answer.status === 204 || replyMatches(endpoint, answer.json, when)
      : !isPage && !isRefusal(endpoint, answer, named)
  )
    return undefined;
  // A reply that only lacks what "ok" wants may still come from a write that took effect.
  exchange.inDoubt ||= answer.status !== 200 || !looksRefused(answer.json);
  if (when) throw exchange.refused(method, answer, `Its reply does not have what "ok" wants, ${toJson(when)}.`);
  const what = isPage ? "a web page, such as one to sign in on. Check the login and the URL" : "a refusal";
  return exchange.refused(method, answer, `Its reply is ${what}. If that is wrong, set "ok".`);
}

/** Throws unless the answer to a write is a success. */
export function requireSuccess(...write: Parameters<typeof seemingRefusal>): void {
  const refusal = seemingRefusal(...write);
  if (refusal) throw refusal;
}

/** Whether an id that create's reply gave is that of the task at this URL. */
export function isIdOfTask(
  endpoint: Endpoint,
  id: string,
  task: string,
  reply: Json | undefined,
  named: Named,
): boolean {
  const { pathname, searchParams } = new URL(task);
  const [place, whole] = [`${decodeSegments(pathname).replace(/\/+$/, "")}/`, `/${id.replace(/^\//, "")}/`];
  if (!place.includes(whole) && ![...searchParams.values()].includes(id)) return false;
  const isEcho = hasOurFields(objectIn(endpoint, reply), named.body);
  const isUnder = (url: string): boolean => `${placeOfUrl(task)}/`.startsWith(`${placeOfUrl(url)}/`);
  const object = urlAt(endpoint, objectPathOf(endpoint).pattern.replace(/\{\+?outputs\..*/, ""), { ...named, id });
  if (!isUnder(object)) return place.endsWith(whole) || !isEcho;
  // With "{+id}", any name at all is where an object of that id would be.
  return id.includes("/") && !isEcho && !isUnder(urlAt(endpoint, endpoint.path, named));
}
