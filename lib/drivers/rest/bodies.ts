import { isFormOf } from "../../core/contract/forms";
import { UserError } from "../../core/diagnostics";
import type { StepRequest, UpdateRequest } from "../../runtime/steps/driver";
import { type Endpoint, type RequestConfig, requestOf, WHOLE_BODY } from "../../state/endpoint";
import { placeOfSecret, secretPaths } from "../../state/secret-ref";
import { differingNames } from "../../state/tracked-values";
import {
  fieldsIn,
  joinPath,
  splitPath,
  valueAt,
  wholeList,
  withFieldsOf,
  withoutPath,
  withValueAt,
} from "../../values/field-path";
import { fieldsOf, isEmpty, isObject, type Json, type JsonObject, mapValues, pick, printable } from "../../values/json";
import { looksMasked } from "../../values/masks";
import { isSecretName } from "../../values/names";
import { fillJson, type ValueOf } from "../../values/placeholders";

/** The body that a resource declares. */
export function declaredBody({ body }: Endpoint, inputs: JsonObject): Json | undefined {
  if (body === undefined) return inputs;
  return body === "whole" ? inputs[WHOLE_BODY] : undefined;
}

/** A JSON merge patch that turns `before` into `after`. A list is one value. */
export function mergePatch(before: JsonObject, after: JsonObject): JsonObject {
  const entries = differingNames(before, after).map((name): [string, Json] => {
    const [was, is] = [valueAt(before, [name]), valueAt(after, [name])];
    return [name, isObject(was) && isObject(is) ? mergePatch(was, is) : (is ?? null)];
  });
  return Object.fromEntries(entries);
}

/** A merge patch that has all of `after`, and null for what only `earlier` has. */
function wholePatch(earlier: JsonObject, after: JsonObject): JsonObject {
  return mapValues({ ...earlier, ...after }, (_, name) => {
    const [was, is] = [valueAt(earlier, [name]), valueAt(after, [name])];
    return isObject(was) && isObject(is) ? wholePatch(was, is) : (is ?? null);
  });
}

function changesOf({ inputs, previous, earlier = {}, drifted = [] }: UpdateRequest): JsonObject {
  if (!previous) return wholePatch(earlier, inputs);
  return drifted.reduce(
    (patch, path) => {
      const whole = wholeList(inputs, path);
      const value = valueAt(inputs, whole);
      // A path that we lack is a key that was added in the API.
      return Object.hasOwn(inputs, whole[0] ?? "") ? (withValueAt(patch, whole, value ?? null) as JsonObject) : patch;
    },
    mergePatch(previous, inputs),
  );
}

/** What only the sending of an update can tell. */
export interface UpdateParts {
  /** For a merged body: what may be carried of the object as it is now. */
  readonly base?: JsonObject;
  /** The API has refused null for what has left the code. */
  readonly withoutNulls?: boolean;
}

/** The fields of an update, where they are not simply the resource's. */
function updateFields(
  request: UpdateRequest,
  { send }: RequestConfig,
  { method, base, withoutNulls }: BodyParts,
): Json {
  if (base) return mergedBody(request, base);
  const { inputs, drifted = [], dropped = [] } = request;
  if (send !== "changes" && method !== "PATCH") return inputs;
  const added = drifted.filter(
    (path) => valueAt(inputs, path) === undefined && path.length > 1 && isObject(valueAt(inputs, path.slice(0, -1))),
  );
  const patch = send === "changes" ? changesOf(request) : inputs;
  // A patch removes only what it has as null. A list that it has goes whole.
  const removed = [...added, ...dropped].filter(
    (path) => !path.some((_, at) => Array.isArray(valueAt(inputs, path.slice(0, at)))),
  );
  return withoutNulls
    ? dropped.reduce(withoutPath, patch)
    : removed.reduce<Json>((body, path) => withValueAt(body, path, null), patch);
}

/** With the fields of `add`, and in its wrapping. */
export function finishedBody(
  { add = {}, bodyPath = "" }: RequestConfig,
  body: Json | undefined,
  valueOf: ValueOf,
): Json | undefined {
  const whole = Object.entries(fillJson(add, valueOf) as JsonObject).reduce(
    (tree, [name, value]) => withValueAt(tree, [name], value),
    body,
  );
  return whole === undefined ? undefined : withValueAt(undefined, splitPath(bodyPath), whole);
}

interface BodyParts extends UpdateParts {
  readonly secrets: JsonObject;
  readonly valueOf: ValueOf;
  readonly method: string;
}

/** A body with the step's secrets at their places, or with those that `isSent` picks. */
function withSecrets(
  plain: Json | undefined,
  request: StepRequest,
  secrets: JsonObject,
  isSent: (name: string) => boolean = () => true,
): Json | undefined {
  return Object.entries("secrets" in request ? request.secrets : {}).reduce((body, [name, ref]) => {
    const place = placeOfSecret(name, ref);
    // A secret in a list goes with the list, which a patch replaces whole.
    const isInList = place.some((_, at) => Array.isArray(valueAt(body, place.slice(0, at))));
    const isOverwritten = valueAt(body, place) !== undefined || isInList;
    return isSent(name) || isOverwritten ? withValueAt(body, place, secrets[name] ?? null) : body;
  }, plain);
}

function withoutOmitted({ omit = [] }: RequestConfig, body: Json | undefined): Json | undefined {
  return body && omit.map(splitPath).reduce(withoutPath, body);
}

/** Of an update that is made of the resource's fields. */
function updateBody(endpoint: Endpoint, request: UpdateRequest, parts: BodyParts): Json | undefined {
  const { secrets, valueOf, base, withoutNulls } = parts;
  const config = requestOf(endpoint, "update");
  const { send = "all" } = config;
  const all = updateFields(request, config, parts);
  const fields = endpoint.body === "none" && send === "all" && isEmpty(all) ? undefined : all;
  const body = withoutOmitted(
    config,
    withSecrets(fields, request, secrets, (name) => send !== "changes" || request.rotated.includes(name)),
  );
  if (send === "changes" && !withoutNulls && isObject(body) && isEmpty(body)) return null;
  if (base) refuseMasks(body, { ...(withSecrets(request.inputs, request, secrets) as JsonObject), ...config.add });
  return finishedBody(config, body, valueOf);
}

/** Undefined for no body, and null if an update that sends only changes has none. */
export function bodyOf(endpoint: Endpoint, request: StepRequest, parts: BodyParts): Json | undefined {
  const config = requestOf(endpoint, request.step);
  const { body: template } = config;
  if (template === null) return undefined;
  // The inputs of a call without a body only say when it is sent.
  const hasFields = endpoint.body === undefined || (endpoint.body === "none" && !endpoint.noId);
  if (request.step === "update" && hasFields && template === undefined) return updateBody(endpoint, request, parts);
  const sendsOwn = "secrets" in request || (request.step === "read" && endpoint.noId);
  const own = sendsOwn ? declaredBody(endpoint, request.inputs) : undefined;
  const body = withSecrets(template === undefined ? own : fillJson(template, parts.valueOf), request, parts.secrets);
  return finishedBody(config, withoutOmitted(config, body), parts.valueOf);
}

/** `ours` over `theirs`, less what only `earlier` has. An item of a list is laid over one of theirs that has all of its values. */
function laidOver(
  theirs: Json | undefined,
  ours: Json,
  earlier: Json | undefined,
  isStrict: (path: string[]) => boolean,
  path: string[],
): Json {
  if (isStrict(path)) return ours;
  if (Array.isArray(theirs) && Array.isArray(ours)) {
    const left = [...theirs];
    return ours.map((item, at) => {
      const index = isObject(item) ? left.findIndex((other) => isFormOf(item, other)) : -1;
      const [same] = index === -1 ? [] : left.splice(index, 1);
      const was = (Array.isArray(earlier) ? earlier : []).filter((old) => isFormOf(item, old) || isFormOf(old, same));
      return laidOver(same, item, was.map(fieldsOf).reduce(withFieldsOf, {}), isStrict, [...path, String(at)]);
    });
  }
  if (!isObject(theirs) || !isObject(ours)) return ours;
  const kept = pick(theirs, (key) => valueAt(earlier, [key]) === undefined);
  return {
    ...kept,
    ...mapValues(ours, (value, key) =>
      laidOver(valueAt(theirs, [key]), value, valueAt(earlier, [key]), isStrict, [...path, key]),
    ),
  };
}

/** The object as it is now, with the code's fields over it. */
function mergedBody({ inputs, previous, earlier, strict = [], readAs = {} }: UpdateRequest, current: JsonObject): Json {
  const isStrict = (path: string[]): boolean =>
    strict
      .map(splitPath)
      .some((rule) => rule.length === path.length && rule.every((step, at) => step === "*" || step === path[at]));
  // Under its other name, a field of ours would go back with its old value.
  const copies = Object.values(readAs)
    .map(splitPath)
    .filter((path) => !path.includes("*") && !Object.hasOwn(inputs, path[0] ?? ""));
  return laidOver(copies.reduce(withoutPath, current), inputs, previous ?? earlier, isStrict, []);
}

/** The fields of a merged body that are not ours, with those within them. */
export function carriedFields(request: UpdateRequest, base: JsonObject): [string[], Json][] {
  const ours = secretPaths(mapValues(request.secrets, (_, name) => request.places?.[name] ?? {})).map(joinPath);
  const body = mergedBody(request, base);
  const inOurLists = fieldsIn(body, 5, true).filter(([path]) => isObject(valueAt(request.inputs, path.slice(0, -1))));
  const all = new Map([...fieldsIn(body, 3), ...inOurLists].map((field) => [joinPath(field[0]), field]));
  return [...all.values()].filter(
    ([path]) => valueAt(request.inputs, path) === undefined && !ours.includes(joinPath(path)),
  );
}

/** Sent back, a mask would become the value. Left out, the value would be erased. */
function refuseMasks(body: Json | undefined, ours: JsonObject): void {
  const isMask = (name: string, text: string): boolean =>
    looksMasked(text) || (isSecretName(name) && /\.{3}|…|\*\*/.test(text));
  const masked = fieldsIn(body, 20, true).filter(
    ([path, value]) =>
      typeof value === "string" && isMask(path.at(-1) ?? "", value) && valueAt(ours, path) === undefined,
  );
  if (masked.length === 0) return;
  const names = printable(masked.map(([path]) => `"${joinPath(path)}"`).join(", "));
  throw new UserError(
    "masked-field",
    `The API masks ${names}, so a merged update can neither keep nor drop it, and nothing was sent. Give it in "secrets" or "body" or, if the API keeps it when it is left out, name it in "omit" of the update request. To send only your own fields, set send: "all".`,
  );
}
