import type { Doubt, ReadResult, Unsure } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import type { ReadRequest } from "../../runtime/steps/driver";
import { type Endpoint, isFile, isRaw, isText, requestOf, WHOLE_BODY } from "../../state/endpoint";
import { placeOfSecret, secretPaths } from "../../state/secret-ref";
import { fieldAt, gatheredAt, splitPath, valueAt, withoutPath, withValueAt } from "../../values/field-path";
import { fieldsOf, isEmpty, isObject, type Json, type JsonObject, pick, toText } from "../../values/json";
import { fieldNames, isReasonName } from "../../values/names";
import { asRead, type Named, namedBy, type PlannedRequest, readRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { findInList } from "./find";
import { doubtOf, hasGoneStatus, isDeletedItem, saysGone } from "./gone";
import { hasIdField, idInReply } from "./ids";
import { idField } from "./kind";
import { isWebPage, objectIn } from "./matching";
import { isRefusal } from "./proof";
import { refuseIfRelocated, sendToObject } from "./sending";

/** The object, keyed like the inputs and secrets. What a secret has in it stands only under that secret's name. */
export function comparable(
  endpoint: Endpoint,
  { inputs, places = {}, readAs = {} }: Pick<ReadRequest, "inputs" | "places" | "readAs">,
  object: Json,
  reply?: Json,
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

function invalidReply(cause: string, { answer, object }: ReadAnswer): Unsure {
  const mayBeVacant =
    answer.text.trim() === "" || [object, answer.json].some((one) => one !== undefined && isEmpty(one));
  return { is: "unsure", failure: { code: "reply-invalid", cause, reach: "ended", mayBeVacant } };
}

interface ReadAnswer {
  readonly answer: Answer;
  /** Null if it is gone, and undefined if the reply has nothing where it should be. */
  readonly object: Json | undefined;
  readonly doubt?: Doubt;
}

/** Whether a reply has more than a refusal would. */
function hasContent(endpoint: Endpoint, object: Json | undefined, { body }: Named): boolean {
  if (endpoint.noId) return !isEmpty(object ?? null);
  const ours = Object.keys(fieldsOf(body)).filter((field) => !isReasonName(field));
  return isRaw(endpoint) || (isObject(object) && ours.some((field) => Object.hasOwn(object, field)));
}

/** The object in the answer to a read. It throws unless the answer has it, or proves that it is gone. */
async function objectInAnswer(
  exchange: Exchange,
  planned: PlannedRequest,
  answer: Answer,
  named: Named,
): Promise<ReadAnswer> {
  const { endpoint } = exchange;
  const { find } = requestOf(endpoint, "read");
  if (find ? hasGoneStatus(endpoint, answer) : saysGone(endpoint, answer))
    return { answer, object: null, doubt: doubtOf(exchange, answer, named) };
  if (find) {
    const { item, doubt } = await findInList(exchange, find, answer, planned, named);
    return { answer, doubt, object: isDeletedItem(endpoint, item) ? null : item };
  }
  const object = objectIn(endpoint, answer.json);
  if (succeeded(answer) && object === null && !isRaw(endpoint))
    throw exchange.refused(
      planned.method,
      answer,
      'If that is how the API says that an object is gone, name it in "gone".',
    );
  if (!succeeded(answer) || (isRefusal(endpoint, answer, named) && !hasContent(endpoint, object, named)))
    throw exchange.refused(planned.method, answer);
  return { answer, object };
}

/** Reads the object for a step that is no read. */
export async function currentObject(exchange: Exchange, named: Named): Promise<ReadAnswer> {
  const planned = readRequest(exchange.endpoint, named);
  return objectInAnswer(exchange, planned, await sendToObject(exchange, planned, true, "read"), named);
}

/** Sends a read step's own request. */
export async function sendRead(exchange: Exchange<ReadRequest>, built: PlannedRequest): Promise<ReadAnswer> {
  const { endpoint, request } = exchange;
  const planned = asRead(endpoint, built, request.isFresh);
  return objectInAnswer(exchange, planned, await sendToObject(exchange, planned, true), namedBy(endpoint, request));
}

/** What the object must be in a reply. `isMapped` if `readAs` says where in it the whole body is. */
function expectedShape(
  endpoint: Endpoint,
  isMapped: boolean,
): [name: string, fits: (object: Json | undefined) => boolean] {
  if (endpoint.body === "none" && requestOf(endpoint, "read").find) return ["value", (): boolean => true];
  if (endpoint.body !== "whole" || isMapped) return ["object", isObject];
  return isText(endpoint) ? ["string", (object): boolean => typeof object === "string"] : ["list", Array.isArray];
}

/** Why a reply cannot be compared with the code, if that is so. */
function shapeProblem(
  { endpoint, request }: Exchange,
  { answer, object }: ReadAnswer,
  isMapped: boolean,
): string | undefined {
  if (object === undefined && endpoint.replyPath && isObject(answer.json))
    return `got a reply with no "${endpoint.replyPath}" (its fields: ${fieldNames(answer.json)}). Check "replyPath".`;
  const [shape, fits] = expectedShape(endpoint, isMapped);
  if (!fits(object)) return `got a reply that is not a JSON ${shape}. Check "objectPath", "replyPath" and "readAs".`;
  if (!isObject(object) || !isEmpty(object) || Object.values(request.inputs).every(isEmpty)) return undefined;
  return 'got an empty object, which says nothing of its fields. If that means it is deleted, say so with "gone", or replace it.';
}

/** The object's fields, with an id only where that is the one that we record. */
function outputsIn({ endpoint, request }: Exchange, { answer, object }: ReadAnswer): JsonObject {
  const fields = isObject(object) ? withoutPath(object, ["id"]) : {};
  if (!hasIdField(endpoint)) return fields;
  const { find } = requestOf(endpoint, "read");
  const id = find ? valueAt(object, idField(endpoint)) : idInReply(endpoint, answer, namedBy(endpoint, request)).id;
  return id === undefined || id === null ? fields : { ...fields, id: toText(id) };
}

/** For a reply that is not JSON: the text itself, or only the news that the object exists. */
function plainFields(endpoint: Endpoint, answer: Answer, isMapped: boolean): JsonObject | undefined {
  const { json, text, headers } = answer;
  const isBare = !isMapped && !requestOf(endpoint, "read").find && (!endpoint.replyPath || json === undefined);
  if (isText(endpoint) && isBare) return { [WHOLE_BODY]: text };
  const isXml = /\bxml\b/i.test(headers["content-type"] ?? "") && !isWebPage(answer);
  return (text.trim() === "" || isXml) && endpoint.body === "none" ? {} : undefined;
}

export async function readByRequest(exchange: Exchange<ReadRequest>, built: PlannedRequest): Promise<ReadResult> {
  const { endpoint, request } = exchange;
  const { find } = requestOf(endpoint, "read");
  const read = await sendRead(exchange, built);
  const { answer, object, doubt } = read;
  if (object === null && (find || saysGone(endpoint, answer))) {
    refuseIfRelocated(request, built.url);
    return { is: "gone", doubt };
  }
  // The reply is the file, or says something of it.
  if (isFile(endpoint))
    return {
      is: "found",
      fields: { [WHOLE_BODY]: isEmpty(object ?? null) || (object ?? null) },
      outputs: outputsIn(exchange, read),
    };
  const isMapped = Object.hasOwn(request.readAs ?? {}, WHOLE_BODY);
  const plain = plainFields(endpoint, answer, isMapped);
  if (plain) return { is: "found", fields: plain };
  const problem = shapeProblem(exchange, read, isMapped);
  if (problem) return invalidReply(problem, read);
  const fields = comparable(endpoint, request, object ?? null, find ? undefined : answer.json);
  return { is: "found", fields, outputs: outputsIn(exchange, read) };
}
