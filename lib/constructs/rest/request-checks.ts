import { Token } from "cdktf";
import { cookiesOf } from "../../state/broker";
import type { Endpoint, Find, Replies, RequestConfig } from "../../state/endpoint";
import { type Retry, type Step, type StepName, USUAL_RETRY } from "../../state/step";
import type { KindSpec } from "../../synth/resources/resource-spec";
import { hasReference } from "../../synth/terraform/capture";
import { type JsonObject, mapValues, pick, toJson } from "../../values/json";
import { checkConnection, CONNECTION_PROPS, transportOf } from "../auth/connection";
import { brokerList } from "../auth/token-broker";
import { checkRetry } from "../resources/resource-options";
import { type Place, refuseCredentials } from "../values/plain-credentials";
import {
  checkedLater,
  checkJson,
  defined,
  isMarked,
  list,
  namedValues,
  names,
  object,
  oneOf,
  parseProps,
  plainText,
  type PropSchemas,
  required,
  saved,
  SECRET_MARK,
  text,
  toSeconds,
  UPLOAD_MARK,
} from "../values/props";
import { Secret, withSecretRefs } from "../values/secret";
import {
  checkParams,
  checkPath,
  checkPlaceholders,
  type Fillable,
  requireParamsUsed,
  strayPlaceholder,
} from "./placeholder-checks";
import type {
  RestApiOptions,
  RestApiProps,
  RestBodyOptions,
  RestFind,
  RestGone,
  RestHeaders,
  RestMatch,
  RestOk,
  RestParams,
  RestQuery,
  RestRequest,
  RestResourceProps,
  RestWait,
} from "./rest-options";
import { Signing } from "./signing";

export const BODY_PROPS: PropSchemas<RestBodyOptions> = {
  bodyPath: text,
  encoding: oneOf("json", "form", "multipart", "text"),
  send: oneOf("all", "changes", "merged"),
};

/** The `path` and the `body` of a resource, a call or a data source. Secrets have no place in a body that is a text. */
export const pathProp = saved("request", required(plainText));
export const bodyProp = saved((body) => (typeof body === "string" ? "request" : "body"));

const REQUEST_PROPS: PropSchemas<RestRequest> = {
  ...BODY_PROPS,
  method: plainText,
  path: saved("request", plainText),
  query: checkedLater,
  headers: checkedLater,
  body: checkedLater,
  add: object,
  omit: names,
  carry: names,
  wait: checkedLater,
  find: checkedLater,
  ok: checkedLater,
  before: list,
};

export const API_PROPS: PropSchemas<RestApiProps> = {
  ...CONNECTION_PROPS,
  auth: checkedLater,
  baseUrl: required(text),
  query: checkedLater,
  headers: checkedLater,
  tokenHeader: text,
  tokenPrefix: text,
  signing: checkedLater,
  replyPath: text,
  ok: checkedLater,
  wait: checkedLater,
  retry: checkedLater,
  timeout: checkedLater,
};

/** Under this key a `RestApi` hands on what is no prop of a resource. */
export const FROM_API = Symbol.for("cdktf-scripted/RestApi");

export function optionsOfApi(props: object): RestApiOptions {
  return (props as { [FROM_API]?: RestApiOptions })[FROM_API] ?? {};
}

export function methodOf(method: string, where: string): string {
  if (!/^[A-Za-z]+$/.test(method)) throw new Error(`${where} must be an HTTP method, such as "PATCH".`);
  return method.toUpperCase();
}

export function httpStep(method: string, where: string): Step {
  return { kind: "http", method: methodOf(method, where) };
}

function checkMatch(match: RestMatch | undefined, where: string): JsonObject | undefined {
  if (match === undefined) return undefined;
  const values = namedValues(match, where);
  checkJson(values, where);
  if (Object.keys(values).length === 0) throw new Error(`${where} is empty, and would match anything.`);
  return values as JsonObject;
}

function checkReplies(given: RestGone | RestOk | undefined, where: string): Replies | undefined {
  if (given === undefined) return undefined;
  const { status, when } = parseProps(given, { status: checkedLater, when: checkedLater }, where);
  const statuses = status === undefined ? undefined : [status].flat();
  if (statuses?.some((code) => !Number.isInteger(code) || code < 200 || code > 599))
    throw new Error(`${where}.status must be an HTTP status, or a list of them.`);
  return { status: statuses, when: checkMatch(when, `${where}.when`) };
}

export function checkGone(given: RestResourceProps["gone"], where: string): Endpoint["gone"] {
  if (Array.isArray(given))
    return given.map((one: RestGone | undefined, at) => {
      const entry = checkReplies(one, `${where}[${at}]`);
      if (entry?.status ?? entry?.when) return entry;
      throw new Error(`${where}[${at}] is empty, and would match anything. Give it "status" or "when".`);
    });
  const { status, when } = checkReplies(given as RestGone | undefined, where) ?? {};
  if (!status || !when) return given && { status, when };
  const [statuses, match] = [`status: ${toJson(status)}`, `when: ${toJson(when)}`];
  throw new Error(
    `${where} has "status" and "when", which may mean both or either. For both, write gone: [{ ${statuses}, ${match} }]. ` +
      `For either, write gone: [{ ${statuses} }, { ${match} }].`,
  );
}

function checkQuery(query: RestQuery | undefined, where: string): RequestConfig["query"] {
  if (!query) return undefined;
  const values = refuseCredentials(namedValues(query, where), where, "login");
  const plain = pick(values, (name) => !isMarked(values[name], SECRET_MARK));
  checkJson(plain, where);
  const nested = Object.keys(plain).find((name) => typeof plain[name] === "object" && !hasReference(plain[name]));
  if (nested !== undefined) throw new Error(`${where}.${nested} must be a string, a number, a boolean or a Secret.`);
  return withSecretRefs(values) as RequestConfig["query"];
}

function checkRequestRetry(retry: RestApiProps["retry"], where: string): Retry | undefined {
  if (typeof retry !== "object" || retry.status === undefined) return checkRetry(retry as number | undefined, where);
  const { status: given, ...rest } = retry;
  const status = [given].flat();
  // These say that a login or an object has ended, which no wait mends.
  if (status.some((code) => !Number.isInteger(code) || code < 400 || code > 599 || [401, 404, 410].includes(code)))
    throw new Error(`${where}.status must list HTTP statuses from 400 to 599, other than 401, 404 and 410.`);
  return { ...(checkRetry({ ...USUAL_RETRY, ...defined(rest) }, where) as Retry), status };
}

/** A request carries one token, or is signed with the keys of all its brokers. */
function checkAuth({ auth, signing, tokenHeader, tokenPrefix }: RestApiProps, name: string): void {
  const brokers = brokerList(auth, name);
  if (signing && brokers.length === 0)
    throw new Error(`${name}: "signing" takes its keys from "auth". Give it a broker.`);
  if (!signing && brokers.length > 1)
    throw new Error(`${name}: a request carries one token, so "auth" takes one broker.`);
  const without = signing ? '"signing"' : brokers.some(({ config }) => cookiesOf(config.source)) && '"cookies"';
  if (without && (tokenHeader ?? tokenPrefix) !== undefined)
    throw new Error(
      `${name}: with ${without} there is no token for "tokenHeader" or "tokenPrefix". Give "headers" a Secret.fromBroker.`,
    );
}

function checkHeaders(headers: RestHeaders | undefined, where: string): RequestConfig["headers"] {
  return (
    headers &&
    mapValues(refuseCredentials(namedValues(headers, where), where, "header"), (value, name) => {
      if (isMarked(value, SECRET_MARK)) return Secret.refOf(value as Secret, `${where}.${name}`);
      if (typeof value === "string" || hasReference(value)) return value as string;
      throw new Error(`${where}.${name} must be a string or a Secret.`);
    })
  );
}

function checkWait(wait: RestWait | false | undefined, where: string): RequestConfig["wait"] {
  if (!wait) return wait;
  const { url, until, failOn } = parseProps(wait, { url: plainText, until: checkedLater, failOn: checkedLater }, where);
  if (failOn && !until)
    throw new Error(
      `${where} has "failOn" and no "until", so its first reply would end it. Say when the work is done.`,
    );
  return { url, until: checkMatch(until, `${where}.until`), failOn: checkMatch(failOn, `${where}.failOn`) };
}

function checkFind(find: RestFind | undefined, where: string): Find | undefined {
  const parsed = find && parseProps(find, { in: plainText, where: checkedLater, next: plainText }, where);
  return parsed && { ...parsed, where: checkMatch(parsed.where, `${where}.where`) };
}

/** Checks one request. `afterwards` is what can be named once it has been answered, and `place` whether `secrets` reach its body. */
export function checkRequest(
  given: RestRequest,
  where: string,
  fillable: Fillable,
  afterwards = fillable,
  place: Place = "request",
): { method?: string; config: RequestConfig } {
  const { method, ...request } = parseProps(given, REQUEST_PROPS, where);

  // Null is kept, as the way to say that there is no body.
  const { body, add } = refuseCredentials({ body: given.body, add: request.add }, where, place);
  checkJson({ body, add }, where);
  return { method, config: requestConfig({ ...request, body, add }, where, fillable, afterwards) };
}

/** The rest of `checkRequest`, for a request whose props have been parsed. */
export function requestConfig(
  request: Omit<RestRequest, "method">,
  where: string,
  fillable: Fillable,
  afterwards = fillable,
): RequestConfig {
  const { path, body, add } = request;
  const query = checkQuery(request.query, `${where}.query`);
  const headers = checkHeaders(request.headers, `${where}.headers`);
  const [wait, find] = [checkWait(request.wait, `${where}.wait`), checkFind(request.find, `${where}.find`)];
  const { params = [] } = fillable;
  checkPath(path, params, `${where}.path`);
  checkPath(wait ? wait.url : undefined, params, `${where}.wait.url`);
  checkPath(find?.next, [...params, "page", "offset"], `${where}.find.next`);
  checkPlaceholders([path, query, headers, body, add, find?.where], fillable, where);
  checkPlaceholders([wait, find?.next], { ...afterwards, current: false }, where, true);
  if (request.encoding === "text" && (add ?? request.omit ?? request.bodyPath) !== undefined)
    throw new Error(`${where}: a text has no fields, so it takes no "add", "omit" or "bodyPath".`);
  const before = request.before?.map((one, at) => {
    const its = `${where}.before[${at}]`;
    const { method: own = "POST", config } = checkRequest(one, its, fillable);
    const stray = (["before", "find", "send", "omit", "carry"] as const).find((prop) => config[prop] !== undefined);
    if (stray) throw new Error(`${its} has no prop "${stray}".`);
    return { ...config, method: methodOf(own, `${its}.method`) };
  });
  const ok = checkReplies(request.ok, `${where}.ok`);
  return { ...(request as RequestConfig), query, headers, wait, find, ok, before };
}

/** The part of an endpoint that comes from the props of its API. */
export function checkApi(
  props: RestApiProps & { readonly params?: RestParams },
  { concurrency }: RestApiOptions,
  name: string,
): Pick<KindSpec, "timeout" | "retry"> & { shared: Omit<Endpoint, "path"> } {
  checkAuth(props, name);
  const { tokenHeader, tokenPrefix, replyPath } = props;
  checkConnection(props, "baseUrl", props.baseUrl, name);
  const stray = strayPlaceholder(props.baseUrl);
  if (stray) throw new Error(`${name}: ${stray} in "baseUrl" is no placeholder. Write its value there.`);
  const baseUrl = refuseCredentials(props.baseUrl, `${name}: baseUrl`, "request");
  const [query, headers] = [checkQuery(props.query, `${name}: query`), checkHeaders(props.headers, `${name}: headers`)];
  return {
    timeout: toSeconds(props.timeout, `${name}: timeout`),
    retry: checkRequestRetry(props.retry, `${name}: retry`),
    shared: {
      ...transportOf(props),
      baseUrl,
      tokenHeader,
      tokenPrefix,
      signing: props.signing && Signing.pack(props.signing, `${name}: signing`),
      replyPath,
      query,
      headers,
      concurrency,
      ok: checkReplies(props.ok, `${name}: ok`),
      params: checkParams(props.params, name),
    },
  };
}

/** Leaves out the requests that say nothing, which keeps a record small. */
export function withRequests(
  endpoint: Endpoint,
  requests: Partial<Record<StepName, RequestConfig>>,
  name: string,
): Endpoint {
  const saying = pick(requests, (step) =>
    Object.values(requests[step as StepName] ?? {}).some((value) => value !== undefined),
  );
  return requireParamsUsed(Object.keys(saying).length > 0 ? { ...endpoint, requests: saying } : endpoint, name);
}

export function checkText(
  { encoding, body, secrets = {} }: { encoding?: string; body?: unknown; secrets?: object },
  name: string,
): void {
  if (encoding !== "text" || isMarked(body, UPLOAD_MARK)) return;
  if (body !== undefined && typeof body !== "string" && !Token.isUnresolved(body))
    throw new Error(`${name}: with encoding: "text", "body" must be a string.`);
  if (Object.keys(secrets).length > 0)
    throw new Error(`${name}: a text has no place for "secrets". Send them in "headers", or use a function.`);
}
