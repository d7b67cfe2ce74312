import { UserError } from "../../core/diagnostics";
import type { SourceOf } from "../../state/broker";
import { valueAt } from "../../values/field-path";
import { isObject, type JsonObject, parseJson } from "../../values/json";
import { urlProblem } from "../../values/url-policy";
import type { Reply } from "../http/reply";
import { succeeded } from "../http/retries";
import type { HttpRequest } from "../http/send";
import type { Host } from "../processes/host";
import { readFields, readSecret, withSecrets } from "../secrets/read-secret";
import { jwtSigner } from "./jwt";
import { basicToken, CANNOT_REVOKE, FORM_BODY, LoginRequests } from "./login-request";
import { refreshTokenIn, spendRefreshToken } from "./refresh-token";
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
    const sign = await jwtSigner(source, privateKey, host);
    return (aud) =>
      Promise.resolve(asserted(sign({ iss: clientId, sub: clientId, aud, nbf: Math.floor(Date.now() / 1000) })));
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

const NOT_SAVED =
  'The server has given a new refresh token, which is not saved, so the next login may be refused. Give it as "refreshToken".';

/** Gives what signs the grant's JWT, if it has one. That may be used only once. */
async function assertionOf(source: Source, host: Host): Promise<(tokenUrl: string) => Fields> {
  const { assertion } = source;
  if (!assertion) return () => ({});
  const sign = await jwtSigner(source, assertion.key, host);
  const claims = (await withSecrets(assertion.claims, host)) as JsonObject;
  return (aud) => ({ assertion: sign({ aud, ...claims }) });
}

export async function oauth2Login(source: Source, revoke: boolean, host: Host): Promise<LoginResult> {
  const { refreshToken } = source;
  // The reply to a refresh is waited for even when the run is over, since it may have the only good refresh token.
  const requests = new LoginRequests(source, host, refreshToken && new AbortController().signal);
  const prove = await clientProofOf(source, host);
  const [params, assertionFor] = [await readFields(source.params, host), await assertionOf(source, host)];
  const server = await serverOf(source, revoke, requests);
  const post = async (url: string, fields: Fields): Promise<HttpRequest> => {
    const { headers, form } = await prove(source.assertionAudience === "endpoint" ? url : server.issuer);
    const body = new URLSearchParams({ ...fields, ...form }).toString();
    return { url, method: "POST", headers: { ...FORM_BODY, ...headers }, body };
  };
  const ask = (more: Fields = {}): Promise<Reply> =>
    requests.send(
      () => post(server.tokenUrl, { ...params, grant_type: source.grant, ...assertionFor(server.tokenUrl), ...more }),
      !refreshToken,
    );
  const reply = await (refreshToken
    ? spendRefreshToken(refreshToken, host, requests.deadline, (token) => ask({ refresh_token: token }))
    : ask());
  if (!succeeded(reply)) throw requests.refusal(reply);
  const [sent, next] = [params.refresh_token, refreshTokenIn(reply, host)];
  const body = parseJson(reply.text);
  if (body === undefined) throw notJson(reply.text, "The token endpoint's reply");
  const token = valueAt(body, ["access_token"]);
  if (typeof token !== "string" || token === "") throw requests.refusal(reply);
  return {
    ...interpret(reply.text, {}, "The reply"),
    warning: sent !== undefined && (next ?? sent) !== sent ? NOT_SAVED : undefined,
    ...(revoke && revocationOf(server, (url) => post(url, { token }), source, host)),
  };
}
