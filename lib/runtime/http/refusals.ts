import { type ErrorCode, TransientError, UserError } from "../../core/diagnostics";
import { credentialsIn } from "../../values/credentials";
import { fieldsOf, type Json, nestsDeeperThan, parseJson, printable, toText } from "../../values/json";
import { isFieldName, isReasonName, isSecretName } from "../../values/names";
import type { Redactor } from "../redaction/redactor";
import { isRateLimited } from "./rate-limits";
import type { Reply } from "./reply";

const SHORT = 300;

/** For a reply that has no such field: lists of sentences by the field that they are about, or a success's only words. */
function otherReasons(body: Json | undefined, isSuccess: boolean): Json[] {
  const isSentence = (value: Json): boolean =>
    typeof value === "string" && /^\p{L}[\p{L} ,.'"-]*$/u.test(value) && value.includes(" ");
  const fields = Object.entries(fieldsOf(body)).filter(([name]) => isFieldName(name) && !isSecretName(name));
  return fields.flatMap(([name, value]) => {
    const isReason = Array.isArray(value)
      ? value.length > 0 && value.every(isSentence)
      : isSuccess && fields.length <= 2 && isSentence(value);
    return isReason ? [`${name}: ${[value].flat().map(toText).join(" ")}`] : [];
  });
}

/** As AWS and its likes give one. */
function reasonInXml(text: string): string {
  return [...text.matchAll(/<(Code|Message)>([^<]*)<\/\1>/g)].map(([, , reason]) => reason).join(": ");
}

/** What a reply gives as its reason, in brackets after a space, or nothing. `mayBeObject` if it may have succeeded. */
export function reasonIn(text: string, redactor: Redactor, mayBeObject = false): string {
  const body = parseJson(text);
  const isProse = body === undefined && !/^\s*[<{[]/.test(text);
  const prose = isProse && (!mayBeObject || text.includes(" ")) ? text : reasonInXml(body === undefined ? text : "");
  const plain = typeof body === "string" ? body : prose;
  if (mayBeObject && Object.keys(fieldsOf(body)).length > 3) return "";
  const named = Object.entries(fieldsOf(body)).flatMap(([name, value]) => (isReasonName(name) ? (value ?? "") : []));
  const fields = (named.length > 0 ? named : otherReasons(body, mayBeObject)).filter(
    (value) => !nestsDeeperThan(value, 20),
  );
  for (const { text: credential } of credentialsIn(fields.filter((value) => typeof value === "object")))
    redactor.hide(credential);
  const reasons = [plain.length <= SHORT ? plain : "", ...fields.map(toText)].filter(
    (reason) => !["", "[]", "{}", "false"].includes(reason),
  );
  const said = redactor.redact(reasons.join(": ")).replace(/\s+/g, " ").trim().slice(0, 400);
  return said && ` (${printable(said)})`;
}

/** The error for a reply that is no success. `code` and `advice` are for one that will not pass by itself. */
export function refusal(code: ErrorCode, what: string, reply: Reply, redactor: Redactor, advice: string): UserError {
  const answer = `${what} with status ${reply.status}${reasonIn(reply.text, redactor)}.`;
  if (reply.status >= 500 || isRateLimited(reply))
    return new TransientError("server-busy", `${answer} Try again later.`);
  if (reply.status < 300 || reply.status >= 400) return new UserError(code, `${answer} ${advice}`);
  return new UserError("redirect", `${answer} Credentials do not follow that redirect. Use the final URL.`);
}
