import { type Endpoint, requestOf, WHOLE_BODY } from "../../protocol/stored/endpoint";
import { valueAt, withoutPath } from "../../protocol/values/field-path";
import { isObject, type Json, type JsonObject, pick, toText } from "../../protocol/values/json";
import { fieldNames } from "../errors";
import { succeeded } from "../http/retries";
import type { StepRequest, StepResult } from "../steps/request";
import { placeOfSecret, secretPaths } from "./bodies";
import { namedBy, type PlannedRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { findInList } from "./find";
import { idField, idInReply } from "./ids";
import { hasGoneStatus, matches, objectIn, saysGone } from "./matching";
import { sendToObject } from "./sending";

type ReadRequest = Extract<StepRequest, { step: "read" }>;

/** The object, keyed like the inputs and secrets. What a secret has in it stands only under that secret's name. */
function comparable(
  endpoint: Endpoint,
  { inputs, places = {} }: ReadRequest,
  object: Json,
  reply: Json | undefined,
): JsonObject {
  // A body may be wrapped just as the reply is.
  const outer = isObject(reply) && endpoint.replyPath ? pick(reply, (name) => Object.hasOwn(inputs, name)) : {};
  const whole = isObject(object) && endpoint.body !== "whole" ? { ...outer, ...object } : object;
  const secrets = Object.entries(places).flatMap(([name, place]) => {
    const value = valueAt(whole, placeOfSecret(name, place));
    return value === undefined ? [] : [[name, value] as const];
  });
  const fields = secretPaths(places).reduce(withoutPath, whole);
  return {
    ...(isObject(fields) && endpoint.body !== "whole" ? fields : { [WHOLE_BODY]: fields }),
    ...Object.fromEntries(secrets),
  };
}

function invalidReply(problem: string): StepResult {
  return { failure: { code: "reply-invalid", cause: problem, reach: "ended" } };
}

export async function readByRequest(
  exchange: Exchange,
  planned: PlannedRequest,
  request: ReadRequest,
): Promise<StepResult> {
  const { endpoint } = exchange;
  const named = namedBy(endpoint, request);
  const { find } = requestOf(endpoint, "read");
  const answer = await sendToObject(exchange, planned, true);
  if (find ? hasGoneStatus(endpoint, answer) : saysGone(endpoint, answer)) return { remote: null };
  if (!succeeded(answer)) throw exchange.refused(planned.method, answer);

  const object = find ? await findInList(exchange, find, answer, planned, named) : objectIn(endpoint, answer.json);
  if (find && (object === null || (endpoint.gone?.when && matches(object, endpoint.gone.when))))
    return { remote: null };
  // Some APIs say only that the object exists.
  if (answer.text.trim() === "" && endpoint.body === "none") return { remote: {}, outputs: {} };
  if (endpoint.noId) return { remote: object ?? null, outputs: object };
  if (object === undefined && endpoint.replyPath && isObject(answer.json))
    return invalidReply(
      `got a reply with no "${endpoint.replyPath}" (its fields: ${fieldNames(answer.json)}). Check "replyPath".`,
    );
  if (endpoint.body === "whole" ? !Array.isArray(object) : !isObject(object) && !(find && endpoint.body === "none")) {
    return invalidReply(
      `got a reply that is not a JSON ${endpoint.body === "whole" ? "list" : "object"}. Check "objectPath" and "replyPath".`,
    );
  }
  if (isObject(object) && Object.keys(object).length === 0) {
    return invalidReply(
      'got an empty object, which says nothing of its fields. If that means it is deleted, say so with "gone", or replace it.',
    );
  }
  const id =
    endpoint.id !== undefined || endpoint.idPath === "" || endpoint.idHeader !== undefined
      ? undefined
      : find
        ? valueAt(object, idField(endpoint))
        : idInReply(endpoint, answer, named).id;
  const outputs = {
    ...(isObject(object) ? withoutPath(object, ["id"]) : {}),
    ...((id ?? null) !== null && { id: toText(id ?? null) }),
  };
  return { remote: comparable(endpoint, request, object ?? null, find ? undefined : answer.json), outputs };
}
