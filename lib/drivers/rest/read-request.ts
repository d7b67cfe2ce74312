import { fieldNames } from "../../core/errors";
import { REASONS } from "../../runtime/http/refusals";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import type { ReadRequest, StepResult } from "../../runtime/steps/request";
import { type Endpoint, isText, requestOf, WHOLE_BODY } from "../../state/endpoint";
import { placeOfSecret, secretPaths } from "../../state/secret-ref";
import { fieldAt, gatheredAt, splitPath, valueAt, withoutPath, withValueAt } from "../../values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, pick, toText } from "../../values/json";
import { asRead, type Named, namedBy, type PlannedRequest, readRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { findInList } from "./find";
import { idField, idInReply } from "./ids";
import { matches, objectIn } from "./matching";
import { hasGoneStatus, isRefusal, requireWorkingLogin, saysGone } from "./proof";
import { sendToObject } from "./sending";

/** The object, keyed like the inputs and secrets. What a secret has in it stands only under that secret's name. */
export function comparable(
  endpoint: Endpoint,
  { inputs, places = {}, readAs = {} }: ReadRequest,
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
  const plain = {
    ...(isObject(fields) && endpoint.body !== "whole" ? fields : { [WHOLE_BODY]: fields }),
    ...Object.fromEntries(secrets),
  };
  return Object.entries(readAs).reduce((remote, [field, source]) => {
    const value = fieldAt(whole, source) ?? gatheredAt(whole, splitPath(source));
    const rest = withoutPath(remote, splitPath(field));
    return value === undefined ? rest : (withValueAt(rest, splitPath(field), value) as JsonObject);
  }, plain);
}

function invalidReply(problem: string): StepResult {
  return { failure: { code: "reply-invalid", cause: problem, reach: "ended" } };
}

export interface Sighting {
  readonly answer: Answer;
  /** Null if it is gone, and undefined if the reply has nothing where it should be. */
  readonly object: Json | undefined;
  readonly doubt?: string;
}

/** The object in the answer to a read. It throws unless the answer has it, or proves that it is gone. */
async function objectInAnswer(
  exchange: Exchange,
  planned: PlannedRequest,
  answer: Answer,
  named: Named,
): Promise<Sighting> {
  const { endpoint } = exchange;
  const { find } = requestOf(endpoint, "read");
  if (find ? hasGoneStatus(endpoint, answer) : saysGone(endpoint, answer)) {
    await requireWorkingLogin(exchange, answer, named);
    return { answer, object: null };
  }
  if (find) {
    const { item, doubt } = await findInList(exchange, find, answer, planned, named);
    return { answer, doubt, object: endpoint.gone?.when && matches(item, endpoint.gone.when) ? null : item };
  }
  const object = objectIn(endpoint, answer.json);
  const hasContent = endpoint.noId
    ? !isEmpty(object ?? null)
    : isText(endpoint) ||
      (isObject(object) &&
        isObject(named.body) &&
        Object.keys(named.body).some((field) => Object.hasOwn(object, field) && !REASONS.includes(field)));
  if (!succeeded(answer) || (isRefusal(endpoint, answer, named) && !hasContent))
    throw exchange.refused(planned.method, answer);
  return { answer, object };
}

/** Reads the object for a step that is no read. */
export async function currentObject(exchange: Exchange, named: Named): Promise<Sighting> {
  const planned = readRequest(exchange.endpoint, named);
  return objectInAnswer(exchange, planned, await sendToObject(exchange, planned, true, "read"), named);
}

export async function readByRequest(
  exchange: Exchange,
  built: PlannedRequest,
  request: ReadRequest,
): Promise<StepResult> {
  const { endpoint } = exchange;
  const named = namedBy(endpoint, request);
  const { find } = requestOf(endpoint, "read");
  const planned = asRead(endpoint, built, request.isFresh);
  const { answer, object, doubt } = await objectInAnswer(
    exchange,
    planned,
    await sendToObject(exchange, planned, true),
    named,
  );
  if (object === null && (find || saysGone(endpoint, answer))) return { remote: null, doubt };
  const isMapped = Object.hasOwn(request.readAs ?? {}, WHOLE_BODY);
  if (isText(endpoint) && !isMapped && !find && (!endpoint.replyPath || answer.json === undefined))
    return { remote: { [WHOLE_BODY]: answer.text }, outputs: {} };
  // Some APIs say only that the object exists.
  if (answer.text.trim() === "" && endpoint.body === "none") return { remote: {}, outputs: {} };
  if (endpoint.noId) return { remote: object ?? null, outputs: object };
  if (object === undefined && endpoint.replyPath && isObject(answer.json))
    return invalidReply(
      `got a reply with no "${endpoint.replyPath}" (its fields: ${fieldNames(answer.json)}). Check "replyPath".`,
    );
  const [kind, fits] =
    endpoint.body !== "whole" || isMapped
      ? ["object", isObject(object)]
      : isText(endpoint)
        ? ["string", typeof object === "string"]
        : ["list", Array.isArray(object)];
  if (!fits && !(find && endpoint.body === "none"))
    return invalidReply(`got a reply that is not a JSON ${kind}. Check "objectPath", "replyPath" and "readAs".`);
  if (isObject(object) && isEmpty(object) && !Object.values(request.inputs).every(isEmpty)) {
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
