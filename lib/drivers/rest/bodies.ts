import { UserError } from "../../core/errors";
import type { StepRequest, UpdateRequest } from "../../runtime/steps/request";
import { type Endpoint, type RequestConfig, requestOf, WHOLE_BODY } from "../../state/endpoint";
import { placeOfSecret } from "../../state/secret-ref";
import { differingNames } from "../../state/tracked-values";
import { splitPath, valueAt, withoutPath, withValueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, mapValues, toJson, toText } from "../../values/json";
import { fillJson, type ValueOf } from "../../values/placeholders";
import { mergedBody, refuseMasks } from "./merging";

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
      const inList = path.findIndex((_, at) => at > 0 && Array.isArray(valueAt(inputs, path.slice(0, at))));
      const whole = inList === -1 ? path : path.slice(0, inList);
      const value = valueAt(inputs, whole);
      // A path that we lack is a key that was added in the API.
      return Object.hasOwn(inputs, whole[0] ?? "") ? (withValueAt(patch, whole, value ?? null) as JsonObject) : patch;
    },
    mergePatch(previous, inputs),
  );
}

/** The fields of an update, where they are not simply the resource's. */
function updateFields(
  request: UpdateRequest,
  { send }: RequestConfig,
  method: string,
  current: Json | undefined,
): Json {
  if (send === "changes") return changesOf(request);
  if (send === "merged" && isObject(current)) return mergedBody(request, current);
  const { inputs, drifted = [] } = request;
  const added = drifted.filter(
    (path) => valueAt(inputs, path) === undefined && path.length > 1 && isObject(valueAt(inputs, path.slice(0, -1))),
  );
  // A patch removes only what it has as null.
  return method === "PATCH" ? added.reduce<Json>((body, path) => withValueAt(body, path, null), inputs) : inputs;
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

/** Undefined for no body, and null if an update that sends only changes has none. */
export function bodyOf(
  endpoint: Endpoint,
  request: StepRequest,
  { secrets, valueOf, method, current }: { secrets: JsonObject; valueOf: ValueOf; method: string; current?: Json },
): Json | undefined {
  const config = requestOf(endpoint, request.step);
  const { body: template, omit = [], send } = config;
  if (template === null) return undefined;
  const update = request.step === "update" && endpoint.body !== "whole" && template === undefined ? request : undefined;
  const changes = send === "changes" ? update : undefined;
  const sendsOwn = "secrets" in request || (request.step === "read" && endpoint.noId);
  const declared = sendsOwn ? declaredBody(endpoint, request.inputs) : undefined;
  const own =
    update && (declared !== undefined || (send ?? "all") !== "all")
      ? updateFields(update, config, method, current)
      : declared;
  let body = template === undefined ? own : fillJson(template, valueOf);
  const places = Object.entries("secrets" in request ? request.secrets : {}).map(
    ([name, ref]) => [name, placeOfSecret(name, ref)] as const,
  );
  for (const [name, place] of places) {
    // A secret in a list goes with the list, which a patch replaces whole.
    const overwritten = valueAt(body, place) !== undefined || Array.isArray(valueAt(body, place.slice(0, -2)));
    if (!changes || changes.rotated.includes(name) || overwritten)
      body = withValueAt(body, place, secrets[name] ?? null);
  }
  for (const path of omit) body = body && withoutPath(body, splitPath(path));
  if (changes && isObject(body) && Object.keys(body).length === 0) return null;
  if (update && send === "merged") {
    const ours = places.reduce<Json>(
      (all, [name, place]) => withValueAt(all, place, secrets[name] ?? null),
      update.inputs,
    );
    refuseMasks(body, { ...(ours as JsonObject), ...config.add });
  }
  return finishedBody(config, body, valueOf);
}

/** A list repeats its name, and an object's fields are named as `a[b]`. */
function formFields(value: Json, name: string): [string, string][] {
  if (Array.isArray(value))
    return value.flatMap((item, at) => formFields(item, isObject(item) ? `${name}[${at}]` : name));
  if (isObject(value))
    return Object.entries(value).flatMap(([key, item]) => formFields(item, name === "" ? key : `${name}[${key}]`));
  return [[name, value === null ? "" : toText(value)]];
}

export function encodeBody(body: Json, encoding: RequestConfig["encoding"]): { type: string; text: string } {
  if (encoding === "text") return { type: "text/plain", text: toText(body) };
  if (encoding !== "form") return { type: "application/json", text: toJson(body) };
  if (!isObject(body))
    throw new UserError("request-invalid", 'A form needs a body of fields. Use encoding: "json" for a list.');
  return { type: "application/x-www-form-urlencoded", text: new URLSearchParams(formFields(body, "")).toString() };
}
