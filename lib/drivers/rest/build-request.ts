import { UserError } from "../../core/diagnostics";
import type { StepRequest } from "../../runtime/steps/driver";
import {
  type Endpoint,
  isText,
  pathOf,
  pathsOf,
  type RequestConfig,
  requestOf,
  withParams,
} from "../../state/endpoint";
import type { StepName } from "../../state/step";
import { fieldAt, valueAt } from "../../values/field-path";
import { isNumber, type Json, type JsonObject, mapValues, parseJson, printable, toText } from "../../values/json";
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
import { bodyOf, declaredBody, encodeBody, finishedBody, type UpdateParts } from "./bodies";
import { urlOf } from "./urls";

/** A request before it has its token. Its headers may hold secret refs. */
export interface PlannedRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: NonNullable<Endpoint["headers"]>;
  readonly body?: string;
  /** It writes nothing, whatever its method. */
  readonly onlyReads?: boolean;
  readonly isList?: boolean;
  /** It is sent with no token, and with no header that is a secret. */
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

/** The endpoint with the paths that are sent. */
export function endpointOf({ connection: { endpoint } }: Pick<StepRequest, "connection">): Endpoint {
  if (!endpoint) throw new UserError("plan-outdated", "State knows it as another kind of resource than the code does.");
  const cut = pathsOf(endpoint).find((path) => /^[^?]*\?[^=&]*\//.test(path));
  if (cut !== undefined)
    throw new UserError(
      "request-invalid",
      `A "?" cuts the path ${printable(cut.replace(/\?.*/s, "?…"))} short, so the request could reach another object. Give that value in "params".`,
    );
  try {
    return withParams(endpoint);
  } catch (error) {
    throw error instanceof UnfitPlaceholder ? new UserError("request-invalid", error.message) : error;
  }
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
  try {
    return fillPath(pattern, valuesNamed(named));
  } catch (error) {
    throw error instanceof UnfitPlaceholder ? new UserError("request-invalid", error.message) : error;
  }
}

/** The URL and headers of a request. */
function targetAt(
  endpoint: Endpoint,
  pattern: string,
  { query = {}, headers = {} }: RequestConfig,
  named: Named,
): Pick<PlannedRequest, "url" | "headers"> {
  const fill = <T>(value: T): T | string => (typeof value === "string" ? fillText(value, valuesNamed(named)) : value);
  return {
    url: urlOf(endpoint, filledPath(pattern, named), mapValues(query, fill)),
    headers: { ...endpoint.headers, ...mapValues(headers, fill) },
  };
}

export function targetOf(endpoint: Endpoint, step: StepName, named: Named): Pick<PlannedRequest, "url" | "headers"> {
  return targetAt(endpoint, pathOf(endpoint, step).pattern, requestOf(endpoint, step), named);
}

function withBody(planned: PlannedRequest, body: Json | undefined, { encoding }: RequestConfig): PlannedRequest {
  if (body === undefined) return planned;
  const { type, text } = encodeBody(body, encoding);
  return { ...planned, headers: { "content-type": type, ...planned.headers }, body: text };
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
  const target = targetOf(endpoint, request.step, { ...namedInPaths(endpoint, request), ...now });
  const valueOf = valuesForBody(endpoint, { ...namedBy(endpoint, request), ...now });
  const body = bodyOf(endpoint, request, { ...parts, secrets, valueOf, method });
  return body === null ? undefined : withBody({ method, ...target }, body, requestOf(endpoint, request.step));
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
    ...(isText(endpoint) && { accept: "*/*" }),
    ...(isFresh && { "cache-control": "no-cache", pragma: "no-cache" }),
    ...planned.headers,
  };
  return {
    ...planned,
    headers,
    onlyReads: true,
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
