import { type ErrorCode, TransientError, UserError } from "../../core/diagnostics";
import { credentialsIn } from "../../values/credentials";
import { valueAt } from "../../values/field-path";
import { nestsDeeperThan, parseJson, printable, toText } from "../../values/json";
import { REASONS } from "../../values/names";
import type { Redactor } from "../redaction/redactor";
import { isRateLimited } from "./rate-limits";
import type { Reply } from "./reply";

const SHORT = 300;

/** What a reply gives as its reason, in brackets after a space, or nothing. */
export function reasonIn(text: string, redactor: Redactor): string {
  const body = parseJson(text);
  const isProse = body === undefined && !/^\s*[<{[]/.test(text);
  const prose = isProse ? text : "";
  const plain = typeof body === "string" ? body : prose;
  const fields = REASONS.flatMap((field) => valueAt(body, [field]) ?? "").filter(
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
