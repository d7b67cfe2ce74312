import type { Answer } from "../../runtime/http/reply";
import { type Endpoint, objectPathOf } from "../../state/endpoint";
import { splitPath, valueAt } from "../../values/field-path";
import { fieldsOf, isNumber, isObject, type Json } from "../../values/json";
import { fieldNames } from "../../values/names";
import { type Named, urlAt } from "./build-request";
import { envelopeAdvice, usableId } from "./kind";
import { objectIn } from "./matching";
import { decodeSegments, isAbsoluteUrl, lastSegment, placeOfUrl } from "./urls";

/** Whether a value is among those that we sent. */
export function isInBody(body: Json | undefined, id: string): boolean {
  if (Array.isArray(body) || isObject(body)) return Object.values(body).some((item) => isInBody(item, id));
  return typeof body === "string" && body.toLowerCase() === id.toLowerCase().normalize();
}

/** The id in a URL: its last segment, or all that `{+id}` stands for. The URL that create went to has none. */
function idInUrl(endpoint: Endpoint, given: string, { url: from }: Answer, named: Named): string | undefined {
  if (!URL.canParse(given, from)) return undefined;
  const url = new URL(given, from).href;
  if (placeOfUrl(url) === placeOfUrl(urlAt(endpoint, endpoint.path, named))) return undefined;
  const [start = "", end] = objectPathOf(endpoint).pattern.split("{+id}");
  const prefix = end === undefined ? undefined : `${placeOfUrl(urlAt(endpoint, start, named))}/`;
  return usableId(
    prefix && placeOfUrl(url).startsWith(prefix)
      ? decodeSegments(placeOfUrl(url).slice(prefix.length))
      : lastSegment(url),
  );
}

export interface GivenId {
  readonly id?: string;
  /** The URL that it came from or came with. */
  readonly url?: string;
}

/** The id in the body of a reply. */
export function idInReply(endpoint: Endpoint, answer: Answer, named: Named): GivenId {
  const { idPath } = endpoint;
  const plain = typeof answer.json === "string" ? answer.json : answer.text.trim();
  const whole =
    typeof answer.json !== "object" || isNumber(answer.json) ? /^[^\s<]{1,1000}$/.exec(plain)?.[0] : undefined;
  const id = usableId(
    idPath === ""
      ? whole
      : idPath === undefined
        ? valueAt(objectIn(endpoint, answer.json), ["id"])
        : valueAt(answer.json, splitPath(idPath)),
  );
  if (id === undefined || isInBody(named.body, id)) return { id };
  const collection = `${placeOfUrl(urlAt(endpoint, endpoint.path, named))}/`;
  const isUrl =
    isAbsoluteUrl(id) ||
    (id.startsWith(collection) && collection !== "/" && !objectPathOf(endpoint).pattern.includes("{+id}"));
  return isUrl ? { id: idInUrl(endpoint, id, answer, named), url: id } : { id };
}

/** The id that a create's answer gives: in `idHeader`, in its body or, unless `idPath` says otherwise, in `Location`. */
export function givenId(endpoint: Endpoint, answer: Answer, named: Named): GivenId {
  const { idHeader, idPath } = endpoint;
  const { location } = answer.headers;
  if (idHeader !== undefined) {
    const value = String(answer.headers[idHeader.toLowerCase()] ?? "").trim();
    const isUrl = value !== "" && (/location$/i.test(idHeader) || value.startsWith("/") || isAbsoluteUrl(value));
    return isUrl ? { id: idInUrl(endpoint, value, answer, named), url: value } : { id: usableId(value), url: location };
  }
  const inBody = idInReply(endpoint, answer, named);
  if (inBody.id !== undefined || idPath !== undefined || !location) return { url: location, ...inBody };
  return { id: idInUrl(endpoint, location, answer, named), url: location };
}

/** Why create's answer has no id, as the rest of a sentence. It names no nested id, which may be another object's. */
export function noIdCause(endpoint: Endpoint, answer: Answer, named: Named, hasSearched: boolean): string {
  const { json } = answer;
  const { idHeader, idPath = "id" } = endpoint;
  if (idHeader !== undefined)
    return `succeeded, but its reply has no id in the header ${idHeader}. Correct "idHeader".`;
  if (hasSearched)
    return 'succeeded, but its reply has no id, and "find" does not show one new item that matches. Check its "where".';
  if (idInReply(endpoint, answer, named).id !== undefined)
    return `was answered with a task, whose own id is at "${idPath}". Set "wait", and let "idPath" say where the finished task has the object's, such as "response.${idPath}".`;
  if (endpoint.idPath === undefined && usableId(valueAt(json, ["id"])) !== undefined)
    return `succeeded, but its reply has "id" beside "${endpoint.replyPath}", and not in it. If that is the object's, set idPath: "id".`;
  const object = objectIn(endpoint, json);
  const inner =
    endpoint.replyPath && isObject(object) ? `; those of "${endpoint.replyPath}": ${fieldNames(object)}` : "";
  const clue = isObject(json) ? `its fields: ${fieldNames(json)}${inner}` : "it is no JSON object";
  return `succeeded, but its reply has no id at "${idPath}" (${clue}). ${envelopeAdvice(object, Object.keys(fieldsOf(named.body)), endpoint.replyPath) ?? 'Set "replyPath", "idPath" or "idHeader".'}`;
}

/** Whether the API chooses the id, and has it among the object's fields. */
export function hasIdField({ id, idPath, idHeader }: Endpoint): boolean {
  return id === undefined && idPath !== "" && idHeader === undefined;
}
