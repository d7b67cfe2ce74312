// What can be told of a `RestResource` from its settings alone.
import {
  type AddressRules,
  asSettled,
  type Described,
  type DocumentRules,
  type Identity,
  type Kind,
  type PlannedStep,
} from "../../core/driver";
import { relocationOf } from "../../core/ownership/moves";
import { isKnown, type Manifest, mayComeTo, UNKNOWN } from "../../protocol/manifest";
import type { Broker, Source } from "../../state/broker";
import {
  type Endpoint,
  isText,
  mapPaths,
  objectPathOf,
  pathOf,
  placePath,
  replaceParams,
  type RequestConfig,
  requestOf,
  WHOLE_BODY,
} from "../../state/endpoint";
import { sendsNothing, type Step } from "../../state/step";
import { fieldsIn, joinPath, splitPath, valueAt } from "../../values/field-path";
import {
  canonicalJson,
  isNumber,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  parseJson,
  pick,
  toJson,
  toText,
} from "../../values/json";
import {
  asSegments,
  fillJson,
  fillText,
  fitsPath,
  isSegment,
  namesCurrent,
  namesId,
  placeholdersIn,
  replacePlaceholders,
  type ValueOf,
} from "../../values/placeholders";
import { withoutLastSlash } from "../../values/url-policy";
import { endpointAt } from "./made-at";

/** Where the id is in the object, and so in an item of a list or in a body. */
export function idField({ idPath, replyPath = "" }: Endpoint): string[] {
  const [steps, envelope] = [splitPath(idPath || "id"), splitPath(replyPath)];
  return envelope.every((step, at) => steps[at] === step) && steps.length > envelope.length
    ? steps.slice(envelope.length)
    : steps;
}

export function usableId(value: Json | undefined): string | undefined {
  const text = typeof value === "string" || isNumber(value) ? toText(value) : "";
  return isSegment(text) ? text : undefined;
}

/** The field of the body that the API takes for the id, if there is one. */
export function idInBody(endpoint: Endpoint, inputs: JsonObject): { path: string[]; id: string } | undefined {
  if (endpoint.id !== undefined) return undefined;
  const field = idField(endpoint);
  const [found] = [field, field.slice(-1)].flatMap((path) => {
    const id = usableId(valueAt(inputs, path));
    return id === undefined ? [] : [{ path, id }];
  });
  return found;
}

/** Where a reply has our fields under another. `within` is the path of that reply itself. */
export function envelopeIn(reply: Json | undefined, fields: readonly string[], within = ""): string | undefined {
  const [path] =
    fieldsIn(reply, 3).find(([, value]) => isObject(value) && fields.some((field) => Object.hasOwn(value, field))) ??
    [];
  return path && joinPath([...splitPath(within), ...path]);
}

export function envelopeAdvice(
  reply: Json | undefined,
  fields: readonly string[],
  within?: string,
): string | undefined {
  const path = envelopeIn(reply, fields, within);
  return (
    path && `The reply has the object under another field, which "replyPath" names. Set replyPath: ${toJson(path)}.`
  );
}

/** The same as `withParams`, for showing and comparing. A value that is unknown or unfit stays as it is. */
function withKnownParams(endpoint: Endpoint): Endpoint {
  const fill = (value: Json, name: string, keepsSlashes: boolean): string =>
    isKnown(value) && fitsPath(value, keepsSlashes) ? asSegments(value, name, keepsSlashes) : toText(value);
  return mapPaths(endpoint, (path) => replaceParams(path, endpoint.params, fill));
}

/** Where the object is. A destroy request that goes elsewhere than our guess knows better. */
function objectPattern(endpoint: Endpoint): string {
  const { pattern, guessed } = objectPathOf(endpoint);
  const destroy = pathOf(endpoint, "destroy").pattern;
  const isBelowGuess = destroy.startsWith(pattern) && requestOf(endpoint, "create").path === undefined;
  return guessed && namesId(destroy) && !isBelowGuess ? destroy : pattern;
}

/** All in a destroy request besides its path that may pick the object, such as a tenant's header. */
function otherSelectors(endpoint: Endpoint, valueOf: ValueOf): string {
  const { query, headers, body, add } = requestOf(endpoint, "destroy");
  // A revision says which version of the object is meant, and not which object.
  const lasting = (fields: Readonly<Record<string, unknown>>): object =>
    pick(fields, (name) => !namesCurrent(fields[name]));
  const fill = (fields: Readonly<Record<string, unknown>> = {}): Json =>
    fillJson(parseJson(toJson(lasting(fields))) ?? null, valueOf);
  const allHeaders = Object.entries({ ...endpoint.headers, ...(fill(headers) as JsonObject) });
  return canonicalJson([
    endpoint.baseUrl.trim().split("?")[1],
    { ...endpoint.query, ...(fill(query) as JsonObject) },
    Object.fromEntries(allHeaders.map(([name, value]) => [name.toLowerCase(), value])),
    // One URL may serve every object, as with GraphQL.
    namesId(pathOf(endpoint, "destroy").pattern) ? null : [fill(isObject(body) ? body : { body }), fill(add)],
  ]);
}

function identity({ access, inputs, outputs: { values } }: Described): Identity {
  const outputs = pick(values, (name) => name === "id");
  if (!access.endpoint) return { outputs };
  const endpoint = withKnownParams(access.endpoint);
  const named = { id: values.id, outputs: values, body: endpoint.body ? inputs[WHOLE_BODY] : inputs };
  const valueOf: ValueOf = (name) => valueAt(named as JsonObject, splitPath(name)) ?? UNKNOWN;
  const [base = ""] = endpoint.baseUrl.trim().split("?");
  const root = URL.canParse(base) && isKnown(base) ? new URL(base).href : base;
  const pattern = `${root.replace(/\/+$/, "")}/${objectPattern(endpoint).replace(/^\/+/, "")}`;
  const [start = "", ...afterId] = pattern.split(/\{\+?id\}/);
  const collection = fillText(start, valueOf)
    .replace(/\/*(\?.*)?$/, "")
    .split("/")
    .at(-1)
    ?.toLowerCase();
  const url = fillText(pattern, valueOf).replace(/\/+(?=\?|$)/, "");
  return {
    outputs,
    location: `${url.replace(/\?.*/s, "")}/`,
    collection: afterId.length > 0 && isKnown(collection) ? collection : undefined,
    selectors: { url, others: otherSelectors(endpoint, valueOf) },
  };
}

function shownPath(endpoint: Endpoint, { name, inputs, outputs }: PlannedStep): string {
  const id = outputs?.id ?? (name === "create" ? endpoint.id : undefined);
  const named = { id, outputs, body: endpoint.body ? valueAt(inputs, [WHOLE_BODY]) : inputs };
  const path = replacePlaceholders(pathOf(withKnownParams(endpoint), name).pattern, (placeholder, keepsSlashes) => {
    const value = valueAt(named as JsonObject, splitPath(placeholder)) ?? null;
    if (value === null || !isKnown(value)) return `{${placeholder}}`;
    return (keepsSlashes ? toText(value).split("/") : [toText(value)]).map(encodeURIComponent).join("/");
  });
  return path.startsWith(UNKNOWN) ? path : path.replace(/^\/*/, "/");
}

export function methodOf(step: Step | undefined): string | undefined {
  return step && "method" in step ? step.method : undefined;
}

/** What an update sends. A PUT or a POST of the whole JSON body would erase what it lacks, so that is merged where it can be read. */
export function sendOf(
  endpoint: Endpoint,
  method: string | undefined,
  isRead: boolean,
): NonNullable<RequestConfig["send"]> {
  const { send, body, encoding = "json" } = requestOf(endpoint, "update");
  const isWhole =
    (method === "PUT" || method === "POST") && body === undefined && encoding === "json" && endpoint.body !== "whole";
  return send ?? (isRead && isWhole ? "merged" : "all");
}

function describe(planned: PlannedStep): string {
  const { name } = planned;
  const { endpoint } = planned.settings;
  const method = methodOf(planned.step);
  if (method === undefined) return "nothing is sent";
  if (!endpoint) return `${method} ${UNKNOWN}`;
  const first = requestOf(endpoint, name).before?.length ?? 0;
  const others = first === 1 ? "another request" : `${first} other requests`;
  return `${method} ${shownPath(endpoint, planned)}${first > 0 ? ` after ${others}` : ""}`;
}

const DOCUMENT: DocumentRules = {
  root: ({ endpoint }) => (endpoint?.body === "whole" ? [WHOLE_BODY] : []),
  unsent({ endpoint }, fields) {
    const config = endpoint?.requests?.update ?? {};
    const named = placeholdersIn([config, endpoint && pathOf(endpoint, "update").pattern]).flatMap((name) => {
      const [root, field] = splitPath(name);
      return root === "body" ? [field] : [];
    });
    const leftOut = config.body === undefined || endpoint?.body === "whole" ? [] : fields.map((field) => [field]);
    return [...(config.omit ?? []).map(splitPath), ...leftOut].filter(([field]) => !named.includes(field));
  },
  unreadable: ({ endpoint }) => (endpoint?.uploads ?? []).map(splitPath),
  idIn: ({ endpoint }, inputs) => endpoint && idInBody(endpoint, inputs),
  readStep: ({ endpoint }) => endpoint && { kind: "http", method: requestOf(endpoint, "read").method ?? "GET" },
  unwrapAdvice: ({ endpoint }, reply, fields) => envelopeAdvice(reply, fields, endpoint?.replyPath),
};

/** A login at the API's former host has moved with it, unless the code says that it is still there. */
function relocatedBroker({ brokers }: Manifest, broker: Broker, from: string, to: string): Broker {
  const [former, next] = [from, to].map((url) => (URL.canParse(url) ? new URL(url).origin : url)) as [string, string];
  const isThere = (value: unknown): value is string =>
    typeof value === "string" && `${value}/`.startsWith(`${former}/`);
  if (!Object.values(broker.source).some(isThere)) return broker;
  const source = mapValues<unknown, unknown>(broker.source, (value) =>
    isThere(value) ? next + value.slice(former.length) : value,
  );
  return (
    Object.values(brokers).find((current) => current?.name === broker.name) ?? { ...broker, source: source as Source }
  );
}

/** The code's value, with the recorded one for each part that only Terraform knows. */
function knownOr(code: Json, recorded: Json | undefined): Json {
  if (isKnown(code)) return code;
  return isObject(code) ? mapValues(code, (item, key) => knownOr(item, valueAt(recorded, [key]))) : (recorded ?? code);
}

const ADDRESS: AddressRules = {
  placeOf: ({ endpoint }) => endpoint && { base: endpoint.baseUrl, path: placePath(endpoint), id: endpoint.id },

  looksFirst({ endpoint, inputs, create, read, destroy, ifExists }) {
    if (!endpoint || !read || (endpoint.id ?? idInBody(endpoint, inputs)) === undefined) return false;
    if (ifExists !== undefined) return ifExists === "fail";
    // What is patched, never deleted, or set back by create's own request, is meant to be there.
    const [made, ended] = [pathOf(endpoint, "create"), pathOf(endpoint, "destroy")].map(({ pattern }) => pattern);
    const isSetBack = methodOf(destroy.step) === methodOf(create) && methodOf(create) === "PUT" && made === ended;
    return methodOf(create) !== "PATCH" && !sendsNothing(destroy.step) && !isSetBack;
  },

  mayRename({ endpoint }) {
    return endpoint?.id === undefined || Boolean(endpoint.moves);
  },

  tenancy({ endpoint }) {
    const { headers = {}, query = {}, tokenHeader, tokenPrefix, requests: { read = {} } = {} } = endpoint ?? {};
    return [headers, query, tokenHeader, tokenPrefix, read.headers ?? {}, read.query ?? {}];
  },

  madeAt(code, place) {
    const endpoint = code.endpoint && endpointAt(code.endpoint, place);
    return endpoint && { ...code, endpoint };
  },

  suits({ endpoint: code, destroy }, { endpoint }) {
    if (!endpoint || !code || sendsNothing(destroy.step)) return true;
    const [inCode = "", recorded = ""] = [code, endpoint].map((one) => pathOf(withKnownParams(one), "destroy").pattern);
    return mayComeTo(inCode, recorded);
  },

  corrected({ endpoint: code }, connection) {
    const { endpoint } = connection;
    if (
      !endpoint ||
      !code ||
      !mayComeTo(code.baseUrl, endpoint.baseUrl) ||
      !mayComeTo(placePath(code), placePath(endpoint))
    )
      return connection;
    const { replyPath, gone } = code;
    const isOther = canonicalJson([replyPath, gone]) !== canonicalJson([endpoint.replyPath, endpoint.gone]);
    return isOther && isKnown([replyPath, gone])
      ? { ...connection, endpoint: { ...endpoint, replyPath, gone } }
      : connection;
  },

  planned({ endpoint: code }, connection) {
    return { ...connection, endpoint: code && (knownOr(code, connection.endpoint) as Endpoint) };
  },

  asWritten(entry, { access, inputs }) {
    const { endpoint } = access;
    if (!endpoint) return { access, inputs };
    const inCode = <T extends Json | undefined>(planned: T, code: Json | undefined): T | string =>
      typeof code === "string" && code.normalize() === planned ? code : planned;
    const text = isText(endpoint) && { [WHOLE_BODY]: inCode(inputs[WHOLE_BODY] ?? null, entry.inputs[WHOLE_BODY]) };
    return {
      access: { ...access, endpoint: { ...endpoint, id: inCode(endpoint.id, entry.endpoint?.id) } },
      inputs: { ...inputs, ...text },
    };
  },

  relocated(manifest, record) {
    const { access, outputs } = record;
    const to = access.endpoint && relocationOf(manifest, access.endpoint.baseUrl);
    if (!access.endpoint || !to) return record;
    const movedFrom = withoutLastSlash(access.endpoint.baseUrl);
    const { baseUrl, allowHttp, caFile, certFile, keyFile } = to;
    const endpoint = { ...access.endpoint, baseUrl, allowHttp, caFile, certFile, keyFile };
    const brokers = access.brokers.map((broker) => relocatedBroker(manifest, broker, movedFrom, baseUrl));
    const url = outputs?.notes.url?.replace(movedFrom, () => withoutLastSlash(baseUrl));
    return {
      ...record,
      access: { ...access, endpoint, brokers, movedFrom },
      outputs: outputs && { ...outputs, notes: { ...outputs.notes, url } },
    };
  },

  // A header or a query may hold a credential that the code has since moved.
  noted: ({ endpoint }) => endpoint && { ...endpoint, headers: undefined, query: undefined },
  at: (noted, connection) => ({
    ...asSettled(connection),
    endpoint: { ...noted, headers: connection.endpoint?.headers, query: connection.endpoint?.query },
  }),
};

export const REST: Kind = {
  hasObject: true,
  identity,
  describe,
  mayUse: ({ endpoint }, output) =>
    output === "id" || placeholdersIn(endpoint).some((name) => splitPath(name)[1] === output),
  otherFields({ update, read }, { endpoint }) {
    const method = methodOf(update);
    const send = endpoint ? sendOf(endpoint, method, read !== undefined) : "all";
    if (send === "merged") return "carried";
    return send === "changes" || method === "PATCH" ? "untouched" : "unsafe";
  },
  document: DOCUMENT,
  address: ADDRESS,
};

/** Of `api.call` and `api.data`: a request with no object behind it. */
export const CALL: Kind = {
  ...REST,
  hasObject: false,
  identity: ({ outputs }) => ({ outputs: outputs.values }),
  // Its own method and query, by whose change it is sent again.
  upgradedInputs({ inputs: { method, query } }, { access: { endpoint } }) {
    const recorded = pick(endpoint?.query ?? {}, (name) => valueAt(query, [name]) !== undefined);
    return { ...(method !== undefined && { method }), ...(query !== undefined && { query: recorded }) };
  },
  document: { ...DOCUMENT, readStep: () => undefined },
};
