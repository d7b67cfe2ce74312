import { constants, createPrivateKey, type KeyObject, randomUUID, sign } from "node:crypto";
import { UserError } from "../../core/errors";
import { type SourceOf, thumbprintBytes } from "../../state/broker";

type Source = SourceOf<"oauth2">;

/** The algorithms that each kind of key can sign with. The first is its default. */
const ALGORITHMS: Readonly<Record<string, readonly string[]>> = {
  rsa: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
  prime256v1: ["ES256"],
  secp384r1: ["ES384"],
  secp521r1: ["ES512"],
  ed25519: ["EdDSA", "Ed25519"],
};
/** Seconds. */
const ASSERTION_LIFE = 60;

function parseKey(pem: string): KeyObject | undefined {
  try {
    return createPrivateKey(pem);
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

/** Gives what signs `private_key_jwt` assertions (RFC 7523) for an audience. `origin` names the key in errors. */
export function assertionSigner(source: Source, pem: string, origin: string): (audience: string) => string {
  const key = parseKey(pem);
  if (!key)
    throw new UserError("secret-invalid", `${origin} is not an unencrypted PEM private key, with real line breaks.`);
  const kind = key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? "";
  const suitable = ALGORITHMS[kind] ?? [];
  const algorithm = source.algorithm ?? suitable[0] ?? "";
  if (!suitable.includes(algorithm))
    throw new UserError("secret-invalid", `${origin} is a key of the kind ${kind}, which does not suit "algorithm".`);
  const header = { alg: algorithm, kid: source.keyId, ...certificateHeader(source.keyThumbprint) };
  return (audience) => {
    const now = Math.floor(Date.now() / 1000);
    const { clientId } = source;
    const times = { iat: now, nbf: now, exp: now + ASSERTION_LIFE };
    const claims = { iss: clientId, sub: clientId, aud: audience, jti: randomUUID(), ...times };
    const content = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${content}.${signature(content, key, algorithm)}`;
  };
}
