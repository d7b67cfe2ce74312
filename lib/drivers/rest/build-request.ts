import { UserError } from "../../core/diagnostics";
import type { StepRequest } from "../../runtime/steps/driver";
import {
  type Endpoint,
  isFile,
  isRaw,
  pathOf,
  pathsOf,
  type RequestConfig,
  requestOf,
  withParams,
} from "../../state/endpoint";
import type { SecretRef } from "../../state/secret-ref";
import { fieldAt, joinPath, splitPath, valueAt } from "../../values/field-path";
import { isNumber, type Json, type JsonObject, mapValues, parseJson, pick, printable, toText } from "../../values/json";
import { fieldNames } from "../../values/names";
import {
  fillJson,
  fillPath,
  fillText,
  isSegment,
  namesCurrent,
  UnfitPlaceholder,
  type ValueOf,
} from "../../values/placeholders";
import { bodyOf, declaredBody, finishedBody, type UpdateParts } from "./bodies";
import { encodeBody, type PlannedBody } from "./encodings";
import { secretsInQuery, urlOf } from "./urls";

/** A request before it has its token. Its headers may hold secret refs. */
export interface PlannedRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: NonNullable<Endpoint["headers"]>;
  /** The secrets of its query, if they may not be just the endpoint's. */
  readonly query?: Readonly<Record<string, SecretRef>>;
  readonly body?: PlannedBody;
  /** It was made from a read of the object, and is out of date after any wait. */
  readonly restsOnRead?: boolean;
  /** It writes nothing, whatever its method. */
  readonly onlyReads?: boolean;
  readonly isList?: boolean;
  /** Its reply may be the file that was uploaded. */
  readonly mayBeLong?: boolean;
  /** It is sent with no token, no signature and no secret. */
  readonly isAnonymous?: boolean;
}

/** What placeholders name. */
export interface Named {
  readonly id?: Json;
  readonly outputs?: Json;
  readonly body?: Json;
  readonly reply?: Json;
  /** The object as it is just before an update or a destroy. Until it is read, its placeholders stay as they are. */
  readonly current?: Json;
  readonly etag?: Json;
}

function refusingUnfit<T>(fill: () => T): T {
  try {
    return fill();
  } catch (error) {
    throw error instanceof UnfitPlaceholder ? new UserError("request-invalid", error.message) : error;
  }
}

/** The endpoint with the paths that are sent. */
export function endpointOf({ connection: { endpoint } }: Pick<StepRequest, "connection">): Endpoint {
  if (!endpoint) throw new UserError("plan-outdated", "State knows it as another kind of resource than the code does.");
  const cut = pathsOf(endpoint).find((path) => /^[^?]*\?[^=&]*\//.test(path));
  if (cut !== undefined)
    throw new UserError(
      "request-invalid",
      `A "?" cuts the path ${printable(cut.replace(/\?.*/s, "?…"))} short, so the request could reach another object. Give that value in "params".`,
    );
  return refusingUnfit(() => withParams(endpoint));
}

export function valuesNamed(named: Named): ValueOf {
  return (name) => {
    if (named.current === undefined && namesCurrent(`{${name}}`)) return `{${name}}`;
    const [root = "", rest] = name.split(/\.(.*)/s);
    const whole = valueAt(named as JsonObject, [root]);
    const value = rest === undefined ? whole : fieldAt(whole, rest);
    if (value !== undefined && (value !== null || name.startsWith("body."))) return value;
    const fields =
      root === "reply" || root === "current"
        ? ` (the reply's fields: ${fieldNames(whole)})`
        : root === "etag"
          ? ", as the reply has no ETag header"
          : "";
    throw new UserError("request-invalid", `{${name}} has no value${fields}. Correct the placeholder.`);
  };
}

export function namedBy(endpoint: Endpoint, request: StepRequest): Named {
  const outputs = request.outputs?.values;
  return { id: outputs ? outputs.id : endpoint.id, outputs, body: declaredBody(endpoint, request.inputs) };
}

export function filledPath(pattern: string, named: Named): string {
  return refusingUnfit(() => fillPath(pattern, valuesNamed(named)));
}

/** The URL of a path that still has its placeholders. */
export function urlAt(endpoint: Endpoint, pattern: string, named: Named, query?: RequestConfig["query"]): string {
  return urlOf(endpoint, filledPath(pattern, named), query);
}

type Target = Pick<PlannedRequest, "url" | "headers" | "query" | "restsOnRead">;

function targetAt(
  endpoint: Endpoint,
  pattern: string,
  { query = {}, headers = {} }: RequestConfig,
  named: Named,
): Target {
  const fill = <T>(value: T): T | string => (typeof value === "string" ? fillText(value, valuesNamed(named)) : value);
  return {
    url: urlAt(endpoint, pattern, named, mapValues(query, fill)),
    headers: { ...endpoint.headers, ...mapValues(headers, fill) },
    query: secretsInQuery(endpoint, query),
    restsOnRead: named.current !== undefined,
  };
}

function withBody(
  planned: PlannedRequest,
  value: Json | undefined,
  { encoding }: RequestConfig,
  uploads?: readonly string[],
): PlannedRequest {
  if (value === undefined) return planned;
  const { type, body } = encodeBody(value, encoding, uploads);
  // No other type has the boundary.
  const own = pick(planned.headers, (name) => encoding !== "multipart" || name.toLowerCase() !== "content-type");
  return { ...planned, headers: { "content-type": type, ...own }, body };
}

/** Where the body of a step has its uploads. */
function uploadPaths({ uploads = [], body }: Endpoint, config: RequestConfig): string[] {
  const inBody = (path: string): string[] => splitPath(path).slice(body === "whole" ? 1 : 0);
  return config.body === undefined
    ? uploads.map((path) => joinPath([...splitPath(config.bodyPath ?? ""), ...inBody(path)]))
    : [];
}

/** As a body has them, where an id may be a number. */
function valuesForBody({ numericId }: Endpoint, named: Named): ValueOf {
  const valueOf = valuesNamed(named);
  return (name) => {
    const value = valueOf(name);
    const number = numericId && ["id", "outputs.id"].includes(name) ? parseJson(toText(value)) : undefined;
    return isNumber(number) && toText(number) === value ? number : value;
  };
}

/** An update goes to where the object is, and not to where its new fields would put it. */
export function namedInPaths(endpoint: Endpoint, request: StepRequest): Named {
  const named = namedBy(endpoint, request);
  const moves = request.step === "update" && request.previous && !endpoint.noId;
  return moves ? { ...named, body: declaredBody(endpoint, { ...request.inputs, ...request.previous }) } : named;
}

/** A step's own request. Undefined if it is an update of changes, and there are none to send. */
export function buildRequest(
  method: string,
  endpoint: Endpoint,
  request: StepRequest,
  secrets: JsonObject = {},
  now: Named = {},
  parts: UpdateParts = {},
): PlannedRequest | undefined {
  if (request.step === "create" && endpoint.id !== undefined && !isSegment(endpoint.id)) {
    throw new UserError("no-id", 'The id is empty, "." or "..", and so cannot name an object in a URL.');
  }
  const config = requestOf(endpoint, request.step);
  const { pattern } = pathOf(endpoint, request.step);
  const target = targetAt(endpoint, pattern, config, { ...namedInPaths(endpoint, request), ...now });
  const valueOf = valuesForBody(endpoint, { ...namedBy(endpoint, request), ...now });
  // A file goes as it is, however its API wraps and encodes other bodies.
  if (isFile(endpoint) && "secrets" in request && config.body === undefined)
    return withBody({ method, ...target }, declaredBody(endpoint, request.inputs), {}, [""]);
  const body = bodyOf(endpoint, request, { ...parts, secrets, valueOf, method });
  return body === null ? undefined : withBody({ method, ...target }, body, config, uploadPaths(endpoint, config));
}

/** A request that sends none of the resource's own fields: one of `before`, or a read for another step. */
export function plainRequest(
  endpoint: Endpoint,
  config: RequestConfig,
  method: string,
  pattern: string,
  named: Named,
): PlannedRequest {
  const valueOf = valuesForBody(endpoint, named);
  const body =
    config.body === null
      ? undefined
      : finishedBody(config, config.body === undefined ? undefined : fillJson(config.body, valueOf), valueOf);
  return withBody({ method, ...targetAt(endpoint, pattern, config, named) }, body, config);
}

/** Makes a request that of a read. A fresh one asks any cache on the way to stand aside. */
export function asRead(endpoint: Endpoint, planned: PlannedRequest, isFresh = false): PlannedRequest {
  const headers = {
    ...(isRaw(endpoint) && { accept: "*/*" }),
    ...(isFresh && { "cache-control": "no-cache", pragma: "no-cache" }),
    ...planned.headers,
  };
  return {
    ...planned,
    headers,
    onlyReads: true,
    mayBeLong: isFile(endpoint),
    isList: requestOf(endpoint, "read").find !== undefined || endpoint.noId,
  };
}

/** Read's request, as another step sends it. */
export function readRequest(endpoint: Endpoint, named: Named): PlannedRequest {
  const config = requestOf(endpoint, "read");
  return asRead(
    endpoint,
    plainRequest(endpoint, config, config.method ?? "GET", pathOf(endpoint, "read").pattern, named),
    true,
  );
}
