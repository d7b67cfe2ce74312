import * as v from "valibot";
import { type Json, type JsonObject, JsonObjectSchema, JsonSchema, mapValues, toText } from "../values/json";
import { asSegments, namesId } from "../values/placeholders";
import { TransportSchema } from "./broker";
import { TextOrSecretSchema } from "./secret-ref";
import type { StepName } from "./step";

const text = v.optional(v.string());
const headers = v.optional(v.record(v.string(), TextOrSecretSchema));
const query = v.optional(v.record(v.string(), v.union([v.number(), v.boolean(), TextOrSecretSchema])));

/** `until`, `failOn`, `where` and `when` give a value, or a list of values, for each path in a reply. */
const WaitSchema = v.object({
  url: text,
  until: v.optional(JsonObjectSchema),
  failOn: v.optional(JsonObjectSchema),
  /** It is the resource's, for all its writes, and not this request's own. */
  shared: v.optional(v.boolean()),
});
export type Wait = v.InferOutput<typeof WaitSchema>;

const FindSchema = v.object({ in: text, where: v.optional(JsonObjectSchema), next: text });
export type Find = v.InferOutput<typeof FindSchema>;

/** Replies, by their status or by what they have. */
const RepliesSchema = v.object({ status: v.optional(v.array(v.number())), when: v.optional(JsonObjectSchema) });
export type Replies = v.InferOutput<typeof RepliesSchema>;

const OneRequestSchema = v.object({
  /** A step has its own method. This is for read, where other steps send that too, and for the requests in `before`. */
  method: text,
  path: text,
  query,
  headers,
  body: v.optional(JsonSchema),
  bodyPath: text,
  encoding: v.optional(v.picklist(["json", "form", "multipart", "text"])),
  send: v.optional(v.picklist(["all", "changes", "merged"])),
  add: v.optional(JsonObjectSchema),
  omit: v.optional(v.array(v.string())),
  carry: v.optional(v.array(v.string())),
  wait: v.optional(v.union([v.literal(false), WaitSchema])),
  find: v.optional(FindSchema),
  ok: v.optional(RepliesSchema),
});

/** What one step's request has of its own. */
const RequestSchema = v.object({ ...OneRequestSchema.entries, before: v.optional(v.array(OneRequestSchema)) });
export type RequestConfig = v.InferOutput<typeof RequestSchema>;

const request = v.optional(RequestSchema);

/** The input that holds a body which is not an object of fields. */
export const WHOLE_BODY = "body";

export const EndpointSchema = v.object({
  baseUrl: v.string(),
  path: v.string(),
  objectPath: text,
  /** The values of the user's own placeholders in paths. */
  params: v.optional(JsonObjectSchema),
  id: text,
  /** As a whole JSON value, the id is sent as a number. */
  numericId: v.optional(v.boolean()),
  idPath: text,
  idHeader: text,
  replyPath: text,
  query,
  headers,
  tokenHeader: text,
  tokenPrefix: text,
  signing: v.optional(v.object({ kind: v.literal("awsV4"), service: v.string(), region: v.string() })),
  /** Unless the inputs are the body's fields: the body is the input WHOLE_BODY, or there is none. */
  body: v.optional(v.picklist(["whole", "none"])),
  /** The paths of the inputs that stand for a file. */
  uploads: v.optional(v.array(v.string())),
  /** A call or a data source: there is no object with an id. */
  noId: v.optional(v.boolean()),
  /** An update may give the object another URL. */
  moves: v.optional(v.boolean()),

  /** In a list, any entry counts, with all of its parts. Of a bare one, either part does. */
  gone: v.optional(v.union([v.array(RepliesSchema), RepliesSchema])),
  ok: v.optional(RepliesSchema),
  /** The most writes at once to `baseUrl`. */
  concurrency: v.optional(v.number()),
  requests: v.optional(v.object({ create: request, update: request, read: request, destroy: request })),
  ...TransportSchema.entries,
});
export type Endpoint = v.InferOutput<typeof EndpointSchema>;

export function requestOf(endpoint: Endpoint, step: StepName): RequestConfig {
  return endpoint.requests?.[step] ?? {};
}

/** Where an object is, unless a step's request says otherwise. It is a guess if no prop says so. */
export function objectPathOf({ path, objectPath, noId }: Endpoint): { pattern: string; guessed: boolean } {
  if (objectPath !== undefined) return { pattern: objectPath, guessed: false };
  if (noId || namesId(path)) return { pattern: path, guessed: false };
  return { pattern: path.replace(/\/*(?=\?|$)/, "/{id}"), guessed: true };
}

/** The path of a step's request, with its placeholders. */
export function pathOf(endpoint: Endpoint, step: StepName): { pattern: string; guessed: boolean } {
  const { path, find } = requestOf(endpoint, step);
  if (path !== undefined) return { pattern: path, guessed: false };
  return step === "create" || find ? { pattern: endpoint.path, guessed: false } : objectPathOf(endpoint);
}

/** Whether the object is a text, which is sent and compared as it is. */
export function isText(endpoint: Endpoint): boolean {
  return endpoint.body === "whole" && requestOf(endpoint, "create").encoding === "text";
}

/** Whether the object is a file. A reply then says only that it is there. */
export function isFile({ body, uploads }: Endpoint): boolean {
  return body === "whole" && uploads?.includes(WHOLE_BODY) === true;
}

/** Whether a reply may be the object's own content, and so may look like anything. */
export function isRaw(endpoint: Endpoint): boolean {
  return isText(endpoint) || isFile(endpoint);
}

// The paths of an endpoint, and the values that `params` puts in them.

/** The endpoint with each of its paths changed. */
export function mapPaths(endpoint: Endpoint, change: (path: string) => string): Endpoint {
  const ifGiven = (path: string | undefined): string | undefined => (typeof path === "string" ? change(path) : path);
  const request = ({ wait, find, before, ...config }: RequestConfig): RequestConfig => ({
    ...config,
    path: ifGiven(config.path),
    wait: wait && { ...wait, url: ifGiven(wait.url) },
    find: find && { ...find, next: ifGiven(find.next) },
    before: before?.map(request),
  });
  const requests = endpoint.requests && mapValues(endpoint.requests, (config) => config && request(config));
  return { ...endpoint, path: change(endpoint.path), objectPath: ifGiven(endpoint.objectPath), requests };
}

export function pathsOf(endpoint: Endpoint): string[] {
  const paths: string[] = [];
  mapPaths(endpoint, (path) => (paths.push(path), path));
  return paths;
}

/** Replaces each `{name}` and `{+name}` that `params` has, in one pass. */
export function replaceParams(
  path: string,
  params: JsonObject = {},
  replace: (value: Json, name: string, keepsSlashes: boolean) => string,
): string {
  return path.replace(/(?<![$#])\{(\+?)([^{}]+)\}/g, (whole, plus: string, name: string) =>
    Object.hasOwn(params, name) ? replace(params[name] ?? null, name, plus !== "") : whole,
  );
}

/**
 * The endpoint with its params in its paths, encoded. A "#" is encoded wherever it came from, since all after it would
 * otherwise be cut off. It throws for a value that would name another object.
 */
export function withParams(endpoint: Endpoint): Endpoint {
  return mapPaths(endpoint, (path) => replaceParams(path, endpoint.params, asSegments).replaceAll("#", "%23"));
}

/** The path that create goes to, as it would be with its params written into it. So a change to `params` replaces nothing. */
export function placePath({ path, params }: Endpoint): string {
  return replaceParams(path, params, toText);
}
