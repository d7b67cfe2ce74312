import type { Duration } from "../values/duration";
import type { Secret } from "../values/secret";

export interface LifetimeOptions {
  /**
   * How long a token is taken to last, if its reply says nothing or says longer.
   * @default what the reply or a JWT's `exp` says, or else 5 minutes
   */
  readonly lifetime?: Duration;
}

export interface LoginOptions extends LifetimeOptions {
  /**
   * The longest that a login may take, retries included.
   * @default 60 seconds
   */
  readonly timeout?: Duration;
}

export interface ConnectionOptions {
  /**
   * Lets credentials go to an `http://` URL.
   * @default only on loopback
   */
  readonly allowHttp?: boolean;
  /**
   * A PEM file of more CAs to trust, from the project folder or `~/`.
   * @default only those of the system, of Node and of `NODE_EXTRA_CA_CERTS`
   */
  readonly caFile?: string;
  /**
   * A PEM client certificate, with any intermediates after it, for a server that asks for one. Only its path is stored.
   * @default none is shown
   */
  readonly certFile?: string;
  /**
   * The unencrypted PEM key of that certificate.
   * @default it is in `certFile`
   */
  readonly keyFile?: string;
}

export interface BasicOptions {
  /** As text it is saved in state. It may be empty. */
  readonly username: string | Secret;
  readonly password: Secret;
}

/** Where things are in a JSON reply of your own. Paths look like `data.tokens[0].value`. */
export interface ReplyOptions {
  /**
   * The variables to export, and the path of each. All are treated as secret. The first is the token that
   * requests carry.
   * @default the reply is a bare token or one of the well-known ones
   */
  readonly variables?: Readonly<Record<string, string>>;
  /** The path of the token's life in seconds. */
  readonly expiresIn?: string;
  /** The path of its expiry, as a date or as seconds or milliseconds since 1970. */
  readonly expiresAt?: string;
}

export interface CommandSourceOptions extends LoginOptions, ReplyOptions {
  /** More variables for the program. A `Secret` here is redacted, and its own variable is kept from the scripts. */
  readonly env?: Readonly<Record<string, string | Secret>>;
}

export interface OAuth2ClientOptions extends LoginOptions, ConnectionOptions {
  /** @default found from `issuer` */
  readonly tokenUrl?: string;
  /**
   * Where the endpoints that are not given are discovered.
   * @default no discovery
   */
  readonly issuer?: string;
  /**
   * For a broker with `revoke`.
   * @default found from `issuer`
   */
  readonly revocationUrl?: string;
  readonly clientId?: string;
  readonly clientSecret?: Secret;
  /**
   * Where `clientSecret` goes: form-encoded in a Basic header, there as it is for servers that do not decode it, or in
   * the body.
   * @default "basic"
   */
  readonly clientAuth?: "basic" | "basic-raw" | "body";
  /**
   * A JWT that another issuer has signed, such as a CI job's identity token, in place of `clientSecret`. It is read again
   * for every request.
   */
  readonly clientAssertion?: Secret;
  /** A PEM key for `private_key_jwt`, in place of `clientSecret`. */
  readonly privateKey?: Secret;
  /** The `kid` of that key. */
  readonly keyId?: string;
  /** The SHA-1 or SHA-256 thumbprint of that key's certificate, in hex. It is sent as `x5t` or `x5t#S256`, for Entra. */
  readonly keyThumbprint?: string;
  /**
   * Whom a `privateKey` assertion is addressed to. Okta and Entra want `"endpoint"`, the URL that it is sent to.
   * @default "issuer", for which `tokenUrl` stands in if there is no `issuer`
   */
  readonly assertionAudience?: "issuer" | "endpoint";
  /** @default by the key: RS256, ES256, ES384, ES512 or EdDSA */
  readonly algorithm?: string;
  readonly scope?: string | readonly string[];
  readonly audience?: string;
  /** More form parameters, such as `resource`, or a `grant_type` of the server's own. */
  readonly params?: Readonly<Record<string, string | Secret>>;
}

export interface OAuth2Options extends OAuth2ClientOptions {
  readonly clientId: string;
  /** With `password`, for the password grant. As text it is saved in state. */
  readonly username?: string | Secret;
  readonly password?: Secret;
  /** A `Secret.fromFile`. If the server gives a new refresh token, it is written to that file. */
  readonly refreshToken?: Secret;
}

export interface JwtBearerOptions extends Omit<OAuth2ClientOptions, "assertionAudience"> {
  /** What signs the JWT: a PEM key, or the JSON key file of a Google service account. */
  readonly privateKey: Secret;
  /** It needs `iss`. `aud` is the token endpoint unless you give it, and `iat`, `exp` and `jti` are always set. */
  readonly claims: Readonly<Record<string, unknown>>;
}

export interface TokenExchangeOptions extends OAuth2ClientOptions {
  /** The workload's identity token. It is read again for every login. */
  readonly subjectToken: Secret;
  /** @default "urn:ietf:params:oauth:token-type:jwt" */
  readonly subjectTokenType?: string;
}

export interface VaultOptions extends LoginOptions, ConnectionOptions {
  readonly address: string;
  /**
   * Where the auth method is enabled.
   * @default "approle" or "jwt"
   */
  readonly mount?: string;
  readonly namespace?: string;
}

export interface VaultAppRoleOptions extends VaultOptions {
  readonly roleId: Secret;
  readonly secretId: Secret;
}

export interface VaultJwtOptions extends VaultOptions {
  readonly role: string;
  /** The workload's identity token. It is read again for every login. */
  readonly jwt: Secret;
}

export interface HttpLoginOptions extends LoginOptions, ConnectionOptions, ReplyOptions {
  readonly url: string;
  /** @default "POST" */
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string | Secret>>;
  readonly basicAuth?: BasicOptions;
  /** A JSON body. A `Secret` may stand at any depth. */
  readonly json?: Readonly<Record<string, unknown>>;
  /** A form body, in place of `json`. */
  readonly form?: Readonly<Record<string, string | Secret>>;
  /**
   * More variables to export, each with the name of a cookie that the reply sets. Requests then carry no `Authorization`:
   * give them their headers with `Secret.fromBroker`.
   */
  readonly cookies?: Readonly<Record<string, string>>;
}
