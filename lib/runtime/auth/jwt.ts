import { constants, createPrivateKey, type KeyObject, randomUUID, sign } from "node:crypto";
import { UserError } from "../../core/diagnostics";
import { type SourceOf, thumbprintBytes } from "../../state/broker";
import type { SecretRef } from "../../state/secret-ref";
import { valueAt } from "../../values/field-path";
import { parseJson, toJson, toText } from "../../values/json";
import type { Host } from "../processes/host";
import { origin, readSecret } from "../secrets/read-secret";

/** The algorithms that each kind of key can sign with. The first is its default. */
const ALGORITHMS: Readonly<Record<string, readonly string[]>> = {
  rsa: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
  prime256v1: ["ES256"],
  secp384r1: ["ES384"],
  secp521r1: ["ES512"],
  ed25519: ["EdDSA", "Ed25519"],
};
/** Seconds. Salesforce allows three minutes. */
const ASSERTION_LIFE = 60;

/** Google hands a service account's key out within JSON. */
function parseKey(text: string): KeyObject | undefined {
  try {
    return createPrivateKey(toText(valueAt(parseJson(text), ["private_key"]) ?? text));
  } catch {
    return undefined;
  }
}

/** Entra finds the key by its certificate, and wants the token's type said. */
function certificateHeader(thumbprint: string | undefined): Record<string, string> {
  if (thumbprint === undefined) return {};
  const bytes = thumbprintBytes(thumbprint);
  if (!bytes) throw new UserError("request-invalid", '"keyThumbprint" is not a SHA-1 or SHA-256 thumbprint in hex.');
  return { typ: "JWT", [bytes.length === 20 ? "x5t" : "x5t#S256"]: bytes.toString("base64url") };
}

/** By Node alone: jose would save a few lines, and refuse the short RSA keys that some servers still take. */
function signature(content: string, key: KeyObject, algorithm: string): string {
  const digest = algorithm.startsWith("Ed") ? null : `sha${algorithm.slice(2)}`;
  const pss = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST };
  const options = { key, dsaEncoding: "ieee-p1363" as const, ...(algorithm.startsWith("PS") && pss) };
  return sign(digest, Buffer.from(content), options).toString("base64url");
}

/** Gives what signs a short-lived JWT (RFC 7523) with some claims. */
export async function jwtSigner(
  source: SourceOf<"oauth2">,
  ref: SecretRef,
  host: Host,
): Promise<(claims: object) => string> {
  const key = parseKey(await readSecret(ref, host));
  const unfit = (why: string): UserError => new UserError("secret-invalid", `${origin(ref)} ${why}.`);
  if (!key) throw unfit("is not an unencrypted PEM private key, with real line breaks");
  const kind = key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? "";
  const suitable = ALGORITHMS[kind] ?? [];
  const algorithm = source.algorithm ?? suitable[0] ?? "";
  if (!suitable.includes(algorithm)) throw unfit(`is a key of the kind ${kind}, which does not suit "algorithm"`);
  const typ = source.assertion && "JWT";
  const header = { alg: algorithm, typ, kid: source.keyId, ...certificateHeader(source.keyThumbprint) };
  return (given) => {
    const now = Math.floor(Date.now() / 1000);
    const claims = { ...given, jti: randomUUID(), iat: now, exp: now + ASSERTION_LIFE };
    const content = [header, claims].map((part) => Buffer.from(toJson(part)).toString("base64url")).join(".");
    return host.redactor.add(`${content}.${signature(content, key, algorithm)}`);
  };
}
