// What a reply proves: that a write succeeded, that an object is gone, and that an id is the object's.
import { UserError } from "../../core/diagnostics";
import type { Answer, Reply } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import { waitUntil } from "../../runtime/processes/waiting";
import { type Endpoint, isText, objectPathOf, type RequestConfig } from "../../state/endpoint";
import { type Json, toJson, toText } from "../../values/json";
import { filledPath, type Named } from "./build-request";
import type { Exchange } from "./exchange";
import { givenId, idInReply, isInBody } from "./ids";
import { hasOurFields, isWebPage, looksRefused, objectIn, replyMatches } from "./matching";
import { decodeSegments, placeOfUrl, urlOf } from "./urls";

const PLAINLY_GONE = [404, 410];
/** For the reads of other objects, which may be about to show that the login works. */
const WAIT_FOR_OTHERS = 1;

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

export function hasGoneStatus({ gone }: Endpoint, { status }: Reply): boolean {
  return (gone?.status ?? PLAINLY_GONE).includes(status);
}

/** Whether the answer to a read of one object says that there is none. */
export function saysGone(endpoint: Endpoint, answer: Answer): boolean {
  if (hasGoneStatus(endpoint, answer)) return true;
  const isNull = !isText(endpoint) && (answer.json === null || objectIn(endpoint, answer.json) === null);
  // A null beside errors is a failure, as GraphQL words it.
  return (
    (succeeded(answer) && isNull && !looksRefused(answer.json)) ||
    (answer.status < 500 && replyMatches(endpoint, answer.json, endpoint.gone?.when))
  );
}

/** A status such as 403 is also what a wrong credential gets. It means "gone" only from a login that is known to work. */
export async function requireWorkingLogin(exchange: Exchange, answer: Answer, named: Named): Promise<void> {
  const { endpoint, apis } = exchange;
  const works = (): boolean => apis.workingLogins.has(exchange.login);
  const isOfLogin =
    /invalid.{0,12}(token|key)|(token|key).{0,12}(invalid|expired)|unauthori|authenticat|credential/i.test(answer.text);
  const mayBeLogin =
    !PLAINLY_GONE.includes(answer.status) &&
    ([302, 401, 403].includes(answer.status) || (isOfLogin && !succeeded(answer)));
  if (!mayBeLogin || works()) return;
  const url = urlOf(endpoint, filledPath(endpoint.path.replace(/\/*\{\+?id\}.*/, ""), named));
  await exchange
    .send({ method: "GET", url, headers: endpoint.headers ?? {}, isList: true }, true)
    .catch(() => undefined);
  await waitUntil(works, WAIT_FOR_OTHERS);
  if (works()) return;
  throw new UserError(
    "login-in-doubt",
    `${shownUrl(answer.url)} was answered with status ${answer.status}, which "gone" lists. But a wrong credential may get that too, ` +
      `and no request with this login has succeeded, not even GET ${shownUrl(url)}. Check the credential.`,
  );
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
  const object = urlOf(
    endpoint,
    filledPath(objectPathOf(endpoint).pattern.replace(/\{\+?outputs\..*/, ""), { ...named, id }),
  );
  if (!isUnder(object)) return place.endsWith(whole) || !isEcho;
  // With "{+id}", any name at all is where an object of that id would be.
  return id.includes("/") && !isEcho && !isUnder(urlOf(endpoint, filledPath(endpoint.path, named)));
}

/** The same where nothing is polled, by the names that APIs give their tasks. */
export function looksLikeTask(endpoint: Endpoint, id: string, reply: Json | undefined, named: Named): boolean {
  const [, kind] = /(?:^|\/)(operations|tasks)\/[^/]+$/.exec(id) ?? [];
  return kind !== undefined && !endpoint.path.includes(kind) && !hasOurFields(objectIn(endpoint, reply), named.body);
}
