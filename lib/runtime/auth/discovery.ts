import { UserError } from "../../core/errors";
import { isObject, parseJson } from "../../values/json";
import type { Reply } from "../http/reply";
import { succeeded } from "../http/retries";
import type { LoginRequests } from "./login-request";

export interface AuthorizationServer {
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
export async function discover(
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
