// Which answers say that an object is gone, and how the login that got one is confirmed.
import type { Doubt } from "../../core/driver";
import { isRateLimited } from "../../runtime/http/rate-limits";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import { type Endpoint, isRaw, objectPathOf, type Replies } from "../../state/endpoint";
import { secretsIn } from "../../state/secret-ref";
import { fieldsIn } from "../../values/field-path";
import type { Json } from "../../values/json";
import { type Named, type PlannedRequest, readRequest, urlAt } from "./build-request";
import type { Exchange } from "./exchange";
import { isWebPage, looksRefused, matches, objectIn, refusesBesideNull, replyMatches } from "./matching";

const NOT_FOUND = [404, 410];
const UNAUTHORIZED = [401, 403];

/** Those that the user has written. */
function entriesOf({ gone = [] }: Endpoint): Replies[] {
  return Array.isArray(gone)
    ? gone
    : [{ status: gone.status }, { when: gone.when }].filter((one) => one.status ?? one.when);
}

function fits(endpoint: Endpoint, answer: Answer, { status, when }: Replies): boolean {
  return (
    (status?.includes(answer.status) ?? answer.status < 500) && (!when || replyMatches(endpoint, answer.json, when))
  );
}

/** Whether any request, and not just a read of the object, was answered that there is no such thing. */
export function hasGoneStatus(endpoint: Endpoint, answer: Answer): boolean {
  const listed = entriesOf(endpoint).filter(({ status }) => status);
  const entries = listed.length > 0 ? listed : [{ status: NOT_FOUND }];
  return !isRateLimited(answer) && entries.some((entry) => fits(endpoint, answer, entry));
}

/** Whether an answer has what the `when` of an entry describes. */
export function hasGoneContent(endpoint: Endpoint, answer: Answer): boolean {
  return !isRateLimited(answer) && entriesOf(endpoint).some((entry) => entry.when && fits(endpoint, answer, entry));
}

/** Whether an item of a list has been deleted softly. */
export function isDeletedItem(endpoint: Endpoint, item: Json): boolean {
  return entriesOf(endpoint).some(({ status, when }) => when && (status?.includes(200) ?? true) && matches(item, when));
}

function isNull(endpoint: Endpoint, { json }: Answer): boolean {
  return !isRaw(endpoint) && (json === null || objectIn(endpoint, json) === null);
}

/** Whether the answer to a read of one object says that there is none. */
export function saysGone(endpoint: Endpoint, answer: Answer): boolean {
  return (
    hasGoneStatus(endpoint, answer) ||
    hasGoneContent(endpoint, answer) ||
    (succeeded(answer) && isNull(endpoint, answer) && !refusesBesideNull(answer.json))
  );
}

/** The paths above an object, from its own collection upwards. */
function pathsAbove(endpoint: Endpoint): string[] {
  const collections = [endpoint.path, objectPathOf(endpoint).pattern].map((path) =>
    path.replace(/\/*\{\+?(id|outputs\.[^}]*)\}.*/, ""),
  );
  const steps = (collections[0] ?? "").replace(/\?.*/, "").split("/").filter(Boolean);
  const parents = steps.map((_, at) => `/${steps.slice(0, -at - 1).join("/")}`);
  return [...new Set([...collections, ...parents])].filter((path) => /[^/]/.test(path));
}

/** Whether the login is shown a collection above the object or, unless the answer `mayBeRefusal`, the API refuses a read that has no login. */
async function confirmsLogin(exchange: Exchange, named: Named, mayBeRefusal: boolean): Promise<boolean> {
  const { endpoint } = exchange;
  const read = readRequest(endpoint, named);
  const ask = (planned: PlannedRequest): Promise<Answer | undefined> =>
    exchange.send(planned, false).catch(() => undefined);
  const isShown = (answer: Answer | undefined): answer is Answer =>
    answer !== undefined &&
    succeeded(answer) &&
    !isWebPage(answer) &&
    !looksRefused(answer.json) &&
    !(isNull(endpoint, answer) && refusesBesideNull(answer.json)) &&
    answer.json !== null;
  const showsCollection = async (path: string, at: number): Promise<boolean> => {
    const planned = {
      method: "GET",
      url: urlAt(endpoint, path, named),
      headers: read.headers,
      query: read.query,
      isList: true,
    };
    const answer = await ask(planned);
    if (!isShown(answer)) return false;
    const isList = Array.isArray(answer.json) || fieldsIn(answer.json, 2).some(([, value]) => Array.isArray(value));
    // What is no list may be a page that anybody is shown.
    return isList || (at === 0 && !isNull(endpoint, answer)) || !isShown(await ask({ ...planned, isAnonymous: true }));
  };
  // An API whose reads are no GETs has no collections to ask for.
  const [own, ...parents] = read.method === "GET" ? pathsAbove(endpoint) : [];
  if (own !== undefined && (await showsCollection(own, 0))) return true;
  const anonymous = mayBeRefusal ? undefined : await ask({ ...read, isAnonymous: true });
  if (anonymous && UNAUTHORIZED.includes(anonymous.status) && !isRateLimited(anonymous)) return true;
  for (const path of parents) if (await showsCollection(path, 1)) return true;
  return false;
}

/** For an answer that says "gone". Some APIs give it to a login that may not look. */
export function doubtOf(exchange: Exchange, answer: Answer, named: Named): Doubt | undefined {
  const { endpoint, request } = exchange;
  const { status } = answer;
  if (endpoint.noId || request.connection.brokers.length + secretsIn(endpoint).length === 0) return undefined;
  const mayBeRefusal = UNAUTHORIZED.includes(status) || (status >= 300 && status < 400);
  const isPlain = NOT_FOUND.includes(status) || succeeded(answer);
  const isListed = entriesOf(endpoint).some(
    (entry) => entry.status?.includes(succeeded(answer) ? 404 : status) && !entry.when,
  );
  if (!mayBeRefusal && (hasGoneContent(endpoint, answer) || (isPlain && isListed))) return undefined;
  const vouch = isPlain
    ? ` If this API gives that only for what is gone, set gone: { status: [${status === 410 ? "404, 410" : 404}] } on the resource or its RestApi.`
    : ` If more in the reply says that it is gone, name that, as in gone: [{ status: [${status}], when: { code: "…" } }].`;
  return {
    code: "login-in-doubt",
    message:
      `${shownUrl(answer.url)} was answered with ${succeeded(answer) ? "null" : `status ${status}`}, which a login that may not look can get too, ` +
      `and nothing shows that this one works. Check the credential.${mayBeRefusal ? "" : vouch}`,
    mayBeRefusal,
    isWitnessed: () =>
      confirmsLogin(exchange, named, mayBeRefusal)
        .catch(() => false)
        .finally(() => exchange.endLine()),
  };
}
