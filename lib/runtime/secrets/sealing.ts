import { createCipheriv, createDecipheriv, randomBytes, scrypt, type ScryptOptions } from "node:crypto";
import { promisify } from "node:util";

// Part of the state format: PREFIX, and then in base64url the salt, the nonce, the tag and the AES-256-GCM ciphertext.
const PREFIX = "sealed.1.";
const [SALT, NONCE, TAG] = [16, 12, 16];
const COST = { N: 16384, r: 8, p: 1 };

export const slowHash = promisify<string, string | Buffer, number, ScryptOptions, Buffer>(scrypt);

const keys = new Map<string, Promise<Buffer>>();

/** By scrypt, since the key may be a passphrase. A token source opens the same value for every step. */
function keyFrom(passphrase: string, salt: Buffer): Promise<Buffer> {
  const name = salt.toString("hex") + passphrase;
  const key = keys.get(name) ?? slowHash(passphrase, salt, 32, COST);
  keys.set(name, key);
  return key;
}

export function isSealed(text: unknown): text is string {
  return typeof text === "string" && text.startsWith(PREFIX);
}

export async function seal(value: string, passphrase: string): Promise<string> {
  const [salt, nonce] = [randomBytes(SALT), randomBytes(NONCE)];
  const cipher = createCipheriv("aes-256-gcm", await keyFrom(passphrase, salt), nonce);
  const ciphertext = Buffer.concat([cipher.update(value, "utf8"), cipher.final()]);
  return PREFIX + Buffer.concat([salt, nonce, cipher.getAuthTag(), ciphertext]).toString("base64url");
}

/** Undefined if the key is another, or the text has been changed. */
export async function unseal(sealed: string, passphrase: string): Promise<string | undefined> {
  const bytes = Buffer.from(sealed.slice(PREFIX.length), "base64url");
  const key = await keyFrom(passphrase, bytes.subarray(0, SALT));
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(SALT, SALT + NONCE), { authTagLength: TAG });
    decipher.setAuthTag(bytes.subarray(SALT + NONCE, SALT + NONCE + TAG));
    return Buffer.concat([decipher.update(bytes.subarray(SALT + NONCE + TAG)), decipher.final()]).toString("utf8");
  } catch {
    return undefined;
  }
}
