import { UserError } from "../../core/diagnostics";
import type { SourceOf } from "../../state/broker";
import { mapValues, printable } from "../../values/json";
import type { Reply } from "../http/reply";
import { interpret, type LoginResult } from "./replies";

/** A session: the cookies that a login has set, with what `variables` takes from its body. It ends with the first of them. */
export async function sessionIn(reply: Reply, source: SourceOf<"http">): Promise<LoginResult> {
  const { parseSetCookie } = await import("set-cookie-parser");
  const all = parseSetCookie(reply.headers["set-cookie"] ?? [], { decodeValues: false });
  const cookies = mapValues(source.cookies ?? {}, (name) => {
    const cookie = all.findLast((one) => one.name === name);
    if (cookie?.value) return cookie;
    const others = printable(all.flatMap((one) => (one.value ? one.name : [])).join(", ")) || "none";
    throw new UserError(
      "login-reply",
      `The login's reply sets no cookie "${name}" (its cookies: ${others}). Check "cookies", and the credentials.`,
    );
  });
  const { variables = {}, expiresIn, expiresAt } = source;
  const readsBody = (source.variables ?? expiresIn ?? expiresAt) !== undefined;
  const body = readsBody ? interpret(reply.text, { variables, expiresIn, expiresAt }, "The login's reply") : {};
  // By the server's own clock, which need not agree with ours.
  const now = Date.parse(reply.headers.date ?? "") || Date.now();
  const lives = Object.values(cookies)
    .map(({ maxAge, expires }) => maxAge ?? (Number(expires) - now) / 1000)
    .concat(body.expiresIn ?? ((body.expiresAt ?? NaN) - now) / 1000)
    .filter((seconds) => seconds > 0);
  return {
    variables: { ...mapValues(cookies, ({ value }) => value), ...body.variables },
    expiresIn: lives.length > 0 ? Math.min(...lives) : undefined,
  };
}
