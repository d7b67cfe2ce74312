import type { Reply } from "../../runtime/http/reply";
import type { Endpoint } from "../../state/endpoint";
import { splitPath, valueAt } from "../../values/field-path";
import { fieldsOf, isEmpty, isNumber, isObject, type Json, type JsonObject, sameJson, toText } from "../../values/json";
import { isReasonName } from "../../values/names";

const ALL_IS_WELL = /^(0+|200|404|410|true|ok|success)$/i;

function fits(value: Json | undefined, wanted: Json): boolean {
  if (value === undefined) return wanted === null;
  if (sameJson(value, wanted)) return true;
  if (Array.isArray(wanted)) return wanted.some((one) => fits(value, one));
  if (isObject(wanted)) return matches(value, wanted);
  // An id is a string for us, and often a number for the API.
  return value !== null && wanted !== null && toText(value) === toText(wanted);
}

/** Whether each path of the pattern has its value, or one of its list of values. */
export function matches(value: Json | undefined, pattern: JsonObject): boolean {
  return Object.entries(pattern).every(([path, wanted]) =>
    fits(valueAt(value, [path]) ?? valueAt(value, splitPath(path)), wanted),
  );
}

/** The object in a reply. */
export function objectIn({ replyPath = "" }: Endpoint, reply: Json | undefined): Json | undefined {
  return valueAt(reply, splitPath(replyPath));
}

/** The pattern's paths may start at the reply or at the object in it. */
export function replyMatches(endpoint: Endpoint, reply: Json | undefined, pattern: JsonObject | undefined): boolean {
  const object = objectIn(endpoint, reply);
  return pattern !== undefined && [object, reply].some((value) => isObject(value) && matches(value, pattern));
}

/** Whether a reply says that the request has failed, whatever its status. */
export function looksRefused(reply: Json | undefined, sent?: Json): boolean {
  const isSaid = (field: string, says: (value: Json) => boolean): boolean => {
    const entries = Object.entries(fieldsOf(reply)).filter(([name]) => name.toLowerCase() === field);
    // The object may have a field of that name.
    return entries.some(([name, value]) => says(value) && !sameJson(value, valueAt(sent, [name])));
  };
  const isReason = (value: Json): boolean => !isEmpty(value) && value !== true && !isNumber(value);
  return (
    ["ok", "success"].some((field) => isSaid(field, (value) => value === false)) ||
    ["error", "errors"].some((field) => isSaid(field, isReason)) ||
    ["code", "status"].some((field) => isSaid(field, (value) => value === 401 || value === 403))
  );
}

/** For a reply that has nothing where the object or the list should be: whether it gives a reason, other than that all is well. */
export function refusesBesideNull(reply: Json | undefined): boolean {
  const fields = Object.entries(fieldsOf(reply));
  const codes = fields.filter(([name]) => /(code|status)$/i.test(name));
  const said = codes.length > 0 ? codes : fields.filter(([name]) => isReasonName(name));
  return looksRefused(reply) || said.some(([, value]) => !isEmpty(value) && !ALL_IS_WELL.test(toText(value)));
}

/** Whether a reply has any of the fields that we send, and so is likely to be the object. */
export function hasOurFields(reply: Json | undefined, body: Json | undefined): boolean {
  return (
    isObject(reply) &&
    isObject(body) &&
    Object.keys(body).some((field) => sameJson(valueAt(reply, [field]), body[field]))
  );
}

/** Whether a reply is a web page, such as one to sign in on. */
export function isWebPage({ headers, text }: Reply): boolean {
  const isMarkup = /^\s*<[!a-z]/i.test(text);
  return isMarkup && (/html/i.test(headers["content-type"] ?? "") || /^\s*<(!doctype html|html)/i.test(text));
}
