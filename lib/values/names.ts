// What the name of an API's field says of it.
import { fieldsOf, type Json } from "./json";

/** The one list of credentials' names, by their last words. Synth, the agent and the generator all go by it. */
const SECRET =
  /(^| )(\w*pass(word|wd|phrase)s?|(ssh)?pass|pwd?|\w+ pat|(?<!\b(pull|existing) )\w*secrets?|(?<!\b(page|next|continuation|sync|idempotency|max|separator) )\w*tokens?|credentials?|authorization|auth header|(basic|x) auth|bearer|cookie|jwt|client assertion|psk|dsn|connection ?(string|uri|url)|(api|app|application|private|secret|access|auth|signing|license|encryption|shared|master|client|integration|service|subscription|account|functions|hmac) ?keys?|secret id)\d*( (hash|value|header|data|string|pem|json|base ?64|confirmation|\d+))?$/;

const WORD = /[A-Z]{2,}s?\d*(?![a-z])|[A-Z]?[a-z]+\d*|[A-Z]\d*|\d+/g;
/** A large document has each name thousands of times. */
const known = new Map<string, readonly string[]>();

/** The words of a name in any style, in lower case. */
export function wordsOf(name: string): readonly string[] {
  const words =
    known.get(name) ??
    (name.slice(0, 200).normalize("NFKD").replace(/\p{M}/gu, "").match(WORD) ?? []).map((word) => word.toLowerCase());
  known.set(name, words);
  return words;
}

/** It has false hits, and misses a secret with a name such as `data`. */
export function isSecretName(name: string): boolean {
  return SECRET.test(wordsOf(name).join(" "));
}

/** Whether a key in a reply can be shown. Any other could itself be a credential. */
export function isFieldName(key: string): boolean {
  return /^[A-Za-z_]{1,24}\d?$/.test(key);
}

/** The names of the fields in a reply, for a message. */
export function fieldNames(reply: Json | undefined): string {
  return Object.keys(fieldsOf(reply)).filter(isFieldName).slice(0, 24).join(", ");
}

/** The fields in which servers explain themselves. The rest of a reply may hold a secret that we cannot know. */
const REASONS = [
  "error",
  "error_description",
  "errors",
  "errorMessage",
  "errorMessages",
  "errorSummary",
  "errorCauses",
  "error_message",
  "error_messages",
  "message",
  "messages",
  "details",
  "msg",
  "title",
  "detail",
  "reason",
];

/** Whether a field is one of those, in any letter case. */
export function isReasonName(name: string): boolean {
  return REASONS.some((reason) => reason.toLowerCase() === name.toLowerCase());
}
