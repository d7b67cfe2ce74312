import { createHash } from "node:crypto";
import { type Json, toText } from "../../values/json";

export function sha256(value: Json): Buffer {
  return createHash("sha256").update(toText(value)).digest();
}

/** Takes hex or base64, with or without a prefix that names the algorithm. */
export function isDigestOf(ours: Json, theirs: string): boolean {
  const digest = theirs.trim().replace(/^(sha-?256[:=-]|\{sha256\})/i, "");
  return sha256(ours).equals(Buffer.from(digest, /^[\da-f]{64}$/i.test(digest) ? "hex" : "base64"));
}
