import { UserError } from "../../core/diagnostics";
import { splitPath, valueAt } from "../../values/field-path";
import { isNumber, isObject, type Json, mapValues, parseJson, toText } from "../../values/json";
import { fieldNames } from "../../values/names";

/** What a login gave. */
export interface LoginResult {
  /** Exported under the broker's variable. */
  readonly token?: string;
  /** Exported under their own names. */
  readonly variables?: Readonly<Record<string, string>>;
  /** A second name for the token, unless the broker has named it. */
  readonly alias?: string;
  /** Seconds from the request. */
  readonly expiresIn?: number;
  /** Milliseconds since 1970. */
  readonly expiresAt?: number;
  readonly isVault?: boolean;
  /** Asks for more time for the same token. Gives its seconds from now, or nothing if the server says no. */
  readonly extend?: () => Promise<number | undefined>;
  /** Only for a broker with `revoke`. It throws if the token lives on. */
  readonly revoke?: () => Promise<void>;
  /** What may go wrong later, as that the token outlives the run in spite of `revoke`. It is told at login, while output is still seen. */
  readonly warning?: string;
}

interface ReplyMapping {
  readonly variables?: Readonly<Record<string, string>>;
  readonly expiresIn?: string;
  readonly expiresAt?: string;
}

const VAULT_TOKEN_PATH = "auth.client_token";

/** The well-known replies, by where each has its token and its expiry. The first that fits is taken. */
const KNOWN: readonly { token: string; expiresIn?: string; expiresAt?: string[]; alias?: string }[] = [
  // OAuth 2. Azure's managed identity endpoints may give only expires_on.
  { token: "access_token", expiresIn: "expires_in", expiresAt: ["expires_on", "expires_at"] },
  // az account get-access-token. Before 2.54 it has only expiresOn, in local time.
  { token: "accessToken", expiresAt: ["expires_on", "expiresOn"] },
  // kubectl's ExecCredential
  { token: "status.token", expiresAt: ["status.expirationTimestamp"] },
  // gcloud config config-helper --format=json
  { token: "credential.access_token", expiresAt: ["credential.token_expiry"] },
  // Vault
  { token: VAULT_TOKEN_PATH, expiresIn: "auth.lease_duration", alias: "VAULT_TOKEN" },
  // A GitHub App's installation token
  { token: "token", expiresIn: "expires_in", expiresAt: ["expires_at"] },
];

const AWS = {
  AWS_ACCESS_KEY_ID: "AccessKeyId",
  AWS_SECRET_ACCESS_KEY: "SecretAccessKey",
  AWS_SESSION_TOKEN: "SessionToken",
};

/** A `credential_process` has the keys at the top, and `aws sts` has them in "Credentials". */
const AWS_PREFIXES = ["", "Credentials."];

/** Seconds, over 31 years. More is a point in time, or a way to say "never". */
const LONGEST_LIFE = 1e9;

function textAt(reply: Json | undefined, path: string | undefined): string | undefined {
  const value = path === undefined ? undefined : valueAt(reply, splitPath(path));
  return (typeof value === "string" && value !== "") || isNumber(value) ? toText(value) : undefined;
}

function lifeAt(reply: Json, path: string | undefined): number | undefined {
  const seconds = Number(textAt(reply, path) ?? 0);
  if (Number.isNaN(seconds)) throw new UserError("login-reply", `"${path}" in the reply is not a number of seconds.`);
  // Servers say 0 or -1 for a token that does not expire.
  return seconds > 0 ? seconds : undefined;
}

function instantAt(reply: Json | undefined, paths: readonly (string | undefined)[]): number | undefined {
  const path = paths.find((candidate) => textAt(reply, candidate) !== undefined);
  const text = textAt(reply, path);
  if (text === undefined) return undefined;
  // As seconds, 1e11 is in the year 5138.
  if (/^[\d.]+$/.test(text)) return Number(text) < 1e11 ? Number(text) * 1000 : Number(text);
  if (Number.isNaN(Date.parse(text)))
    throw new UserError("login-reply", `"${path}" in the reply is not a date or a Unix time.`);
  return Date.parse(text);
}

/** The `exp` of a token that is a JWT. It is a hint for when to renew, so the signature does not matter. */
export function jwtExpiry(token: string): number | undefined {
  const parts = token.split(".");
  const exp =
    parts.length === 3 ? valueAt(parseJson(Buffer.from(parts[1] ?? "", "base64url").toString()), ["exp"]) : undefined;
  return typeof exp === "number" ? exp * 1000 : undefined;
}

const NOT_TOKENS: readonly (readonly [RegExp, string])[] = [
  [/^$/, "it is empty"],
  [/^(null|undefined|None)$/, "it is the word that a failed look-up prints"],
  [/^["']/, "it is in quotes"],
  [/^[{[<]/, "it is JSON or markup"],
  [/^Bearer /i, 'it starts with "Bearer"'],
  [/[\s\p{Cc}]/u, "it has several words or lines, as when a program logs to stdout"],
];

function bareToken(text: string, origin: string, advice = ""): LoginResult {
  const token = text.trim();
  const [, reason] = NOT_TOKENS.find(([pattern]) => pattern.test(token)) ?? [];
  if (reason)
    throw new UserError(
      "login-reply",
      `${origin} is not a bare token: ${reason}. It should be the token alone.${advice}`,
    );
  return { token };
}

/** What a `Secret` holds. Under a variable of its own it may be a document, such as a PEM or a kubeconfig. */
export function givenToken(text: string, origin: string, hasVariable: boolean): LoginResult {
  const isDocument = text.trim().includes("\n") || isObject(parseJson(text));
  if (isDocument && hasVariable) return { token: text.replaceAll("\r\n", "\n") };
  return bareToken(text, origin, isDocument ? ' To hand a script all of it, give the broker a "variable".' : "");
}

function knownResult(reply: Json, origin: string): LoginResult {
  for (const prefix of AWS_PREFIXES) {
    // An empty session token hides a stale one in the environment.
    const variables = mapValues(AWS, (field) => textAt(reply, prefix + field) ?? "");
    if (variables.AWS_ACCESS_KEY_ID && variables.AWS_SECRET_ACCESS_KEY)
      return { variables, expiresAt: instantAt(reply, [`${prefix}Expiration`]) };
  }
  for (const { token: path, alias, ...known } of KNOWN) {
    const token = textAt(reply, path);
    if (token === undefined) continue;
    // A life is preferred to an instant, since it does not depend on two clocks agreeing.
    const life = lifeAt(reply, known.expiresIn);
    const expiresIn = life !== undefined && life <= LONGEST_LIFE ? life : undefined;
    return {
      token,
      alias,
      expiresIn,
      expiresAt: expiresIn === undefined ? instantAt(reply, known.expiresAt ?? []) : undefined,
    };
  }
  throw new UserError(
    "login-reply",
    `${origin} is JSON of no known kind (its fields: ${fieldNames(reply)}). Say where the token is, in "variables".`,
  );
}

const JSON_START = /^\s*[{[]/;
const NOT_JSON: readonly (readonly [RegExp, string])[] = [
  [JSON_START, "is not valid JSON: it starts as JSON does, but is malformed, cut short or followed by other text"],
  [/^\s*</, "is not JSON: it is HTML or XML"],
  [/^\s*$/, "is not JSON: it is empty"],
];

/** The parser's own message would quote the reply. */
export function notJson(text: string, origin: string): UserError {
  const [, cause = "is not JSON: it is plain text"] = NOT_JSON.find(([pattern]) => pattern.test(text)) ?? [];
  return new UserError("login-reply", `${origin} ${cause}. Check what the login answers.`);
}

/** Understands a bare token, a well-known reply, or any JSON by the user's paths. */
export function interpret(text: string, mapping: ReplyMapping, origin: string): LoginResult {
  const { variables, expiresIn: lifePath, expiresAt: instantPath } = mapping;
  const isJson = JSON_START.test(text);
  if (!isJson && (variables ?? lifePath ?? instantPath) === undefined) return bareToken(text, origin);
  const reply = isJson ? parseJson(text) : undefined;
  if (reply === undefined) throw notJson(text, origin);
  const required = (path: string): string => {
    const value = textAt(reply, path);
    if (value !== undefined) return value;
    const parent = valueAt(reply, splitPath(path).slice(0, -1)) ?? reply;
    const found = `has nothing at "${path}" (nearby fields: ${fieldNames(parent)})`;
    throw new UserError("login-reply", `${origin} ${found}. Fix the path, or the login.`);
  };
  const mapped = variables && { variables: mapValues(variables, required) };
  for (const path of [lifePath, instantPath]) if (path !== undefined) required(path);
  const result = { ...(mapped ?? knownResult(reply, origin)), isVault: textAt(reply, VAULT_TOKEN_PATH) !== undefined };
  if (lifePath === undefined && instantPath === undefined) return result;
  const expiresIn = lifeAt(reply, lifePath);
  if (expiresIn !== undefined && expiresIn > LONGEST_LIFE) {
    const message = `"${lifePath}" in the reply is a point in time, not a life. Name it in "expiresAt".`;
    throw new UserError("login-reply", message);
  }
  return { ...result, expiresIn, expiresAt: instantAt(reply, [instantPath]) };
}
