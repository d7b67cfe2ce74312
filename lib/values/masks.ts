import { createHash } from "node:crypto";
import { type Json, toText } from "./json";

const COMMON_PLACEHOLDER = /^(?:[*•]+|[[<(*]*(?:redacted|hidden|masked|sensitive|filtered)(?: value)?[\]>)*]*)$/i;

/** Whether a reply is all mask, or a fixed word, and so says nothing of the value. */
export function hidesAll(theirs: string, mask: string, placeholders: readonly string[]): boolean {
  if (placeholders.includes(theirs) || COMMON_PLACEHOLDER.test(theirs)) return true;
  return theirs !== "" && [...theirs].every((character) => character === mask);
}

/**
 * Whether a partly masked reply could be our value. At the same length it must fit place by place. At another, the API
 * masks with a fixed width, and each run of masks stands for one or more characters.
 */
export function fitsMask(ours: string, theirs: string, mask: string): boolean {
  const [own, masked] = [[...ours], [...theirs]];
  if (own.length === masked.length) return masked.every((character, at) => character === mask || character === own[at]);
  const parts = theirs.split(mask);
  const [first = "", last = ""] = [parts.shift(), parts.at(-1)];
  if (parts.length === 0 || !ours.startsWith(first) || !ours.endsWith(last)) return false;
  let at = first.length;
  for (const part of parts.slice(0, -1).filter(Boolean)) {
    const found = ours.indexOf(part, at + 1);
    if (found === -1) return false;
    at = found + part.length;
  }
  return at < ours.length - last.length;
}

/** Whether a value that we have never had seems to be masked. One or two stars are as often a wildcard. */
export function looksMasked(text: string): boolean {
  return /[*•]{4}|x{4}|X{4}/.test(text) || (text.length > 2 && COMMON_PLACEHOLDER.test(text));
}

export function sha256(value: Json): Buffer {
  return createHash("sha256").update(toText(value)).digest();
}

/** Takes hex or base64, with or without a prefix that names the algorithm. */
export function isDigestOf(ours: Json, theirs: string): boolean {
  const digest = theirs.trim().replace(/^(sha-?256[:=-]|\{sha256\})/i, "");
  return sha256(ours).equals(Buffer.from(digest, /^[\da-f]{64}$/i.test(digest) ? "hex" : "base64"));
}
