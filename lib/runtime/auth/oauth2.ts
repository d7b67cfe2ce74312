import { constants, createPrivateKey, type KeyObject, randomUUID, sign } from "node:crypto";
import { UserError } from "../../core/diagnostics";
import { type SourceOf, thumbprintBytes } from "../../state/broker";
import { valueAt } from "../../values/field-path";
import { isObject, parseJson } from "../../values/json";
import { urlProblem } from "../../values/url-policy";
import type { Reply } from "../http/reply";
import { succeeded } from "../http/retries";
import type { HttpRequest } from "../http/send";
import type { Host } from "../processes/host";
import { origin, readFields, readSecret } from "../secrets/read-secret";
import { basicToken, CANNOT_REVOKE, FORM_BODY, LoginRequests } from "./login-request";
import { interpret, type LoginResult, notJson } from "./replies";

interface AuthorizationServer {
  readonly issuer: string;
  readonly tokenUrl: string;
  readonly revocationUrl?: string;
}

function withoutSlash(text: string): string {
  return text.replace(/\/$/, "");
}

/**
 * Reads an issuer's metadata, from where OpenID Connect keeps it or else from where RFC 8414 does. A client with a
 * certificate may have endpoints of its own (RFC 8705).
 */
async function discover(
  issuer: string,
  hasCertificate: boolean,
  requests: LoginRequests,
): Promise<AuthorizationServer> {
  const { origin, pathname, search } = new URL(issuer);
  const ask = (path: string): Promise<Reply> =>
    requests.send(() => ({ url: origin + path + search, method: "GET", headers: {} }));
  let reply = await ask(`${withoutSlash(pathname)}/.well-known/openid-configuration`);
  if (reply.status === 404) reply = await ask(`/.well-known/oauth-authorization-server${withoutSlash(pathname)}`);
  if (!succeeded(reply) && reply.status !== 404) throw requests.refusal(reply);
  const metadata = parseJson(reply.text);
  if (!isObject(metadata) || typeof metadata.issuer !== "string" || typeof metadata.token_endpoint !== "string") {
    throw new UserError("login-reply", `${issuer} publishes no OAuth metadata. Check "issuer", or set "tokenUrl".`);
  }
  if (withoutSlash(metadata.issuer) !== withoutSlash(issuer)) {
    throw new UserError(
      "login-reply",
      `The metadata at ${issuer} is for another issuer, ${metadata.issuer}. Use that, or set "tokenUrl".`,
    );
  }
  const aliases = hasCertificate && isObject(metadata.mtls_endpoint_aliases) ? metadata.mtls_endpoint_aliases : {};
  const endpoint = (name: string): string | undefined =>
    [aliases[name], metadata[name]].find((url) => typeof url === "string");
  return {
    issuer: metadata.issuer,
    tokenUrl: endpoint("token_endpoint") ?? metadata.token_endpoint,
    revocationUrl: endpoint("revocation_endpoint"),
  };
}

type Source = SourceOf<"oauth2">;
type Fields = Readonly<Record<string, string>>;

/** What proves the client in one request. */
type ClientProof = (audience: string) => Promise<{ readonly headers?: Fields; readonly form?: Fields }>;

const JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

function checkUrl(name: string, url: string, { allowHttp }: Source): void {
  const problem = urlProblem(url, allowHttp);
  if (problem) throw new UserError("request-invalid", `"${name}" ${problem}.`);
}

/** The issuer is asked only for a URL that is needed and was not given. */
async function serverOf(source: Source, revoke: boolean, requests: LoginRequests): Promise<AuthorizationServer> {
  const { issuer, tokenUrl, revocationUrl } = source;
  if (tokenUrl !== undefined) checkUrl("tokenUrl", tokenUrl, source);
  const lacksUrl = tokenUrl === undefined || (revoke && revocationUrl === undefined);
  if (issuer === undefined || !lacksUrl)
    return { issuer: issuer ?? tokenUrl ?? "", tokenUrl: tokenUrl ?? "", revocationUrl };

  checkUrl("issuer", issuer, source);
  const found = await discover(issuer, source.certFile !== undefined, requests);
  return {
    issuer: found.issuer,
    tokenUrl: tokenUrl ?? found.tokenUrl,
    revocationUrl: revocationUrl ?? found.revocationUrl,
  };
}

async function clientProofOf(source: Source, host: Host): Promise<ClientProof> {
  const { clientId, clientSecret, clientAssertion, privateKey } = source;
  const id: Fields = clientId === undefined ? {} : { client_id: clientId };
  const asserted = (assertion: string): { form: Fields } => ({
    form: { ...id, client_assertion_type: JWT_BEARER, client_assertion: assertion },
  });
  // Read for each request, since an identity token may have expired by the time of revocation.
  if (clientAssertion) return async () => asserted(await readSecret(clientAssertion, host));
  if (privateKey) {
    const signFor = assertionSigner(source, await readSecret(privateKey, host), origin(privateKey));
    return (audience) => Promise.resolve(asserted(host.redactor.add(signFor(audience))));
  }
  if (!clientSecret) return () => Promise.resolve({ form: id });
  const secret = await readSecret(clientSecret, host);
  if (source.clientAuth === "body") return () => Promise.resolve({ form: { ...id, client_secret: secret } });
  // This encodes less than RFC 6749 does and decodes to the same, which suits more of the servers that do not decode.
  const encode = source.clientAuth === "basic-raw" ? String : encodeURIComponent;
  const authorization = `Basic ${basicToken(encode(clientId ?? ""), encode(secret), host)}`;
  return () => Promise.resolve({ headers: { authorization } });
}

function revocationOf(
  { revocationUrl: url, issuer }: AuthorizationServer,
  build: (url: string) => Promise<HttpRequest>,
  source: Source,
  host: Host,
): Pick<LoginResult, "revoke" | "warning"> {
  if (url === undefined)
    return {
      warning: `${CANNOT_REVOKE} ${issuer} publishes no revocation endpoint. Set "revocationUrl", or drop "revoke".`,
    };
  const problem = urlProblem(url, source.allowHttp);
  if (problem) return { warning: `${CANNOT_REVOKE} the revocation URL ${problem}.` };
  const revoke = async (): Promise<void> => {
    const requests = LoginRequests.forRevocation(source, host);
    const reply = await requests.send(() => build(url));
    if (!succeeded(reply))
      throw requests.refusal(reply, "the revocation", "Check that the client may revoke its tokens.");
  };
  return { revoke };
}

export async function oauth2Login(source: Source, revoke: boolean, host: Host): Promise<LoginResult> {
  const requests = new LoginRequests(source, host);
  const prove = await clientProofOf(source, host);
  const params = await readFields(source.params, host);
  const server = await serverOf(source, revoke, requests);
  const post = async (url: string, fields: Fields): Promise<HttpRequest> => {
    const { headers, form } = await prove(source.assertionAudience === "endpoint" ? url : server.issuer);
    const body = new URLSearchParams({ ...fields, ...form }).toString();
    return { url, method: "POST", headers: { ...FORM_BODY, ...headers }, body };
  };
  const reply = await requests.accepted(() => post(server.tokenUrl, { ...params, grant_type: source.grant }));
  const body = parseJson(reply.text);
  if (body === undefined) throw notJson(reply.text, "The token endpoint's reply");
  const token = valueAt(body, ["access_token"]);
  if (typeof token !== "string" || token === "") throw requests.refusal(reply);
  return {
    ...interpret(reply.text, {}, "The reply"),
    ...(revoke && revocationOf(server, (url) => post(url, { token }), source, host)),
  };
}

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
