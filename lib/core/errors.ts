import type { ErrorCode } from "../protocol/error-codes";
import { isObject, type Json } from "../values/json";

/** An error whose message we wrote, and which may therefore be shown. */
export class UserError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** An error that may pass by itself: a network fault, a timeout or a busy server. */
export class TransientError extends UserError {}

/** Other errors give only their system code, because libraries quote their input in messages. */
export function toUserError(error: unknown): UserError {
  if (error instanceof UserError) return error;
  return new UserError("unexpected", `An unexpected error (${codeOf(error)}) stopped the step.`);
}

/** The same error, after some words on where it arose. */
export function prefixed(prefix: string, error: unknown): UserError {
  const { code, message } = toUserError(error);
  return new UserError(code, `${prefix} ${message}`);
}

/** An error as the user sees it. */
export function explain(error: unknown): string {
  const { code, message } = toUserError(error);
  return `${message} [${code}]`;
}

/** The system's code for an error, such as ENOENT. */
export function codeOf(error: unknown): string {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  return String(typeof code === "string" ? code : name);
}

/** Whether a key in a reply can be shown. Any other could itself be a credential. */
export function isFieldName(key: string): boolean {
  return /^[A-Za-z_]{1,24}\d?$/.test(key);
}

/** The names of the fields in a reply, for a message. */
export function fieldNames(reply: Json | undefined): string {
  return Object.keys(isObject(reply) ? reply : {})
    .filter(isFieldName)
    .slice(0, 24)
    .join(", ");
}

/** How much of a failed query's output its error shows. */
export const SAID_LIMIT = 4096;

/** A query has no output of its own, so its error carries what its step printed. */
export function withOutput(message: string, output: string): string {
  return output.trim() === "" ? message : `${message}\nIts output:\n${output.trim()}`;
}
