import { UserError } from "../../core/diagnostics";
import { type Broker, cookiesOf, exportedVariables } from "../../state/broker";
import type { Redactor } from "../redaction/redactor";
import { jwtExpiry, type LoginResult } from "./replies";

/** A token as a request's header carries it. */
export interface Credential {
  readonly value: string;
  readonly scheme: "Bearer" | "Basic";
}

/** Times are milliseconds since 1970. */
export interface Token {
  /** The same object for as long as the token is the same one, though it be extended. */
  readonly variables: Readonly<Record<string, string>>;
  readonly credential?: Credential;
  readonly isVault: boolean;
  /** Vault, AWS and many sessions answer 403 for a login that has ended. */
  readonly endsWith403: boolean;
  readonly expiresAt: number;
  readonly renewAt: number;
}

const DEFAULT_LIFE = 300_000;
const LONGEST_MARGIN = 60_000;
/** How often a token that something else keeps, in a file for one, is looked at again. */
const REREAD = 500;

export function isReread({ source }: Broker): boolean {
  return source.kind === "secret";
}

function expiryOf(stated: number | undefined, { source: { lifetime } }: Broker, now: number): number {
  const allowed = lifetime === undefined ? undefined : now + lifetime * 1000;
  return Math.min(stated ?? allowed ?? now + DEFAULT_LIFE, allowed ?? Infinity);
}

/** When the login, or else the token itself, says that it expires. */
function statedExpiry(result: LoginResult, values: readonly string[], asked: number, now: number): number | undefined {
  if (result.expiresIn !== undefined) return asked + result.expiresIn * 1000;
  const stated = result.expiresAt ?? values.map(jwtExpiry).find(Boolean);
  if (stated === undefined || stated > now) return stated;
  throw new UserError(
    "token-expired",
    `The token expired at ${new Date(stated).toISOString()}. Renew it at its source, or check the clock.`,
  );
}

/** Makes a token of what a login gave, and keeps it out of all output from here on. The login began at `asked`. */
export function tokenOf(result: LoginResult, broker: Broker, redactor: Redactor, asked: number, now: number): Token {
  const { token = "", alias, isVault = false } = result;
  const names = [...exportedVariables(broker), ...(alias && !broker.variable ? [alias] : [])];
  const variables = result.variables ?? Object.fromEntries(names.map((name) => [name, token]));
  const values = Object.values(variables).map((value) => redactor.add(value));
  if (values.some((value) => value.includes("\0")))
    throw new UserError("login-reply", "The token holds a NUL character.");

  const expiresAt = expiryOf(statedExpiry(result, values, asked, now), broker, now);
  const renewAt = isReread(broker) ? now + REREAD : expiresAt - Math.min(LONGEST_MARGIN, (expiresAt - now) / 2);
  const credential = credentialOf(broker, variables[names[0] ?? ""] ?? values[0]);
  const endsWith403 = isVault || !credential || "AWS_SECRET_ACCESS_KEY" in variables;
  return { variables, credential, isVault, endsWith403, expiresAt, renewAt };
}

function credentialOf({ source }: Broker, value: string | undefined): Credential | undefined {
  if (value === undefined || cookiesOf(source)) return undefined;
  return { value, scheme: source.kind === "basic" ? "Basic" : "Bearer" };
}

/** The same token with a new expiry. It keeps its margin, so that one near its maximum life is due at once. */
export function extended(token: Token, stated: number, broker: Broker, now: number): Token {
  const expiresAt = expiryOf(stated, broker, now);
  return { ...token, expiresAt, renewAt: expiresAt - (token.expiresAt - token.renewAt) };
}
