import { UserError } from "../../core/errors";

/** `origin` is the subject of the sentence. */
export function notText(origin: string): UserError {
  return new UserError("secret-invalid", `${origin} is not UTF-8 text. Save it as UTF-8, or encode it as base64.`);
}

/** Strictly, since a garbled password would be set without a word. */
export function decodeSecret(bytes: Uint8Array, origin: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw notText(origin);
  }
}
