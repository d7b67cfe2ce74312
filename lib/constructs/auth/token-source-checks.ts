import * as v from "valibot";
import { likelyToken, type Source, SourceSchema, thumbprintBytes } from "../../state/broker";
import { hasReference } from "../../synth/terraform/capture";
import {
  checkedLater,
  checkOwnVariable,
  object,
  oneOf,
  type PropSchemas,
  required,
  saved,
  text,
  toSeconds,
} from "../values/props";
import { Secret, withSecretRefs } from "../values/secret";
import { checkConnection, CONNECTION_PROPS } from "./connection";
import type {
  BasicOptions,
  CommandSourceOptions,
  HttpLoginOptions,
  JwtBearerOptions,
  LoginOptions,
  OAuth2ClientOptions,
  OAuth2Options,
  ReplyOptions,
  TokenExchangeOptions,
  VaultAppRoleOptions,
  VaultJwtOptions,
  VaultOptions,
} from "./token-source-options";

// Secrets, durations, and values that may be text or a Secret, are checked as they are turned into a broker config.

export const LOGIN_PROPS: PropSchemas<LoginOptions> = { lifetime: checkedLater, timeout: checkedLater };

/** The user's own fields, and URLs. Any other option that is a credential takes only a `Secret`. */
const fields = saved("login", object);
const url = saved("loginUrl", text);

const REPLY_PROPS: PropSchemas<ReplyOptions> = { variables: object, expiresIn: text, expiresAt: text };

export const BASIC_PROPS: PropSchemas<BasicOptions> = { username: required(checkedLater), password: checkedLater };

export const COMMAND_PROPS: PropSchemas<CommandSourceOptions> = { env: fields, ...REPLY_PROPS, ...LOGIN_PROPS };

const SERVER_PROPS: PropSchemas<Omit<OAuth2ClientOptions, "assertionAudience">> = {
  tokenUrl: url,
  issuer: url,
  revocationUrl: url,
  clientId: text,
  clientSecret: checkedLater,
  clientAuth: oneOf("basic", "basic-raw", "body"),
  clientAssertion: checkedLater,
  privateKey: checkedLater,
  keyId: text,
  keyThumbprint: text,
  algorithm: text,
  scope: checkedLater,
  audience: checkedLater,
  params: fields,
  ...CONNECTION_PROPS,
  ...LOGIN_PROPS,
};

const CLIENT_PROPS: PropSchemas<OAuth2ClientOptions> = {
  ...SERVER_PROPS,
  assertionAudience: oneOf("issuer", "endpoint"),
};

export const OAUTH2_PROPS: PropSchemas<OAuth2Options> = {
  ...CLIENT_PROPS,
  clientId: required(text),
  username: checkedLater,
  password: checkedLater,
  refreshToken: checkedLater,
};

export const JWT_BEARER_PROPS: PropSchemas<JwtBearerOptions> = {
  ...SERVER_PROPS,
  claims: saved("login", required(object)),
};

export const EXCHANGE_PROPS: PropSchemas<TokenExchangeOptions> = {
  subjectToken: checkedLater,
  subjectTokenType: text,
  ...CLIENT_PROPS,
};

const VAULT_PROPS: PropSchemas<VaultOptions> = {
  address: saved("loginUrl", required(text)),
  mount: text,
  namespace: text,
  ...CONNECTION_PROPS,
  ...LOGIN_PROPS,
};

export const APP_ROLE_PROPS: PropSchemas<VaultAppRoleOptions> = {
  roleId: checkedLater,
  secretId: checkedLater,
  ...VAULT_PROPS,
};

export const VAULT_JWT_PROPS: PropSchemas<VaultJwtOptions> = {
  role: required(checkedLater),
  jwt: checkedLater,
  ...VAULT_PROPS,
};

export const HTTP_PROPS: PropSchemas<HttpLoginOptions> = {
  url: saved("loginUrl", required(text)),
  method: text,
  headers: fields,
  basicAuth: object,
  json: fields,
  form: fields,
  cookies: object,
  ...REPLY_PROPS,
  ...CONNECTION_PROPS,
  ...LOGIN_PROPS,
};

/** A source as it is stored, but still with `Secret`s, durations and options that are not stored. */
export type Settings = LoginOptions & ReplyOptions & { readonly kind: Source["kind"] } & Record<string, unknown>;

const CLIENT_PROOFS = ["clientSecret", "privateKey", "clientAssertion"] as const;

/** Whether a client has a way to prove who it is. A TLS certificate is one, by RFC 8705. */
function hasClientProof(options: OAuth2ClientOptions): boolean {
  const proofs = [...CLIENT_PROOFS.map((name) => options[name]), options.certFile, options.params?.client_assertion];
  return proofs.some((proof) => proof !== undefined);
}

/** `signsGrant` if there is a key for the grant itself. */
function checkClient(options: OAuth2ClientOptions, where: string, signsGrant: boolean): void {
  const [proof, other] = CLIENT_PROOFS.filter((name) => options[name] !== undefined);
  if (other) throw new Error(`${where} has "${proof}" and "${other}". Keep one.`);
  if (proof) Secret.refOf(options[proof], `${where}.${proof}`);
  if (proof && !options.clientId) throw new Error(`${where} has "${proof}" but no "clientId".`);
  for (const name of ["keyThumbprint", "assertionAudience"] as const) {
    if (options[name] !== undefined && proof !== "privateKey" && !signsGrant)
      throw new Error(`${where} has "${name}" but no "privateKey".`);
  }
  const { keyThumbprint } = options;
  if (keyThumbprint !== undefined && !hasReference(keyThumbprint) && !thumbprintBytes(keyThumbprint))
    throw new Error(`${where}.keyThumbprint must be the SHA-1 or SHA-256 thumbprint of a certificate, in hex.`);
}

export function oauth2Settings(options: OAuth2ClientOptions, grant: string, own: object, where: string): Settings {
  if (options.tokenUrl === undefined && options.issuer === undefined)
    throw new Error(`${where} needs "tokenUrl" or "issuer".`);
  checkClient(options, where, "assertion" in options);
  const first = options.tokenUrl === undefined ? "issuer" : "tokenUrl";
  checkConnection(options, first, options[first], where);
  const scope = options.scope === undefined ? {} : { scope: [options.scope].flat().join(" ") };
  const audience = options.audience === undefined ? {} : { audience: options.audience };
  const { grant_type: named = grant } = options.params ?? {};
  if (typeof named !== "string") throw new Error(`${where}.params.grant_type must be a string.`);
  return { ...options, kind: "oauth2", grant: named, params: { ...own, ...scope, ...audience, ...options.params } };
}

/** Which grant it is follows from its credentials. */
export function grantSettings(options: OAuth2Options, where: string): Settings {
  const { clientId, username, password, refreshToken } = options;
  if (clientId === "") throw new Error(`${where} needs "clientId".`);
  if ((username ?? password) !== undefined) {
    if (refreshToken) throw new Error(`${where} has "password" and "refreshToken". Keep one.`);
    if (!username) throw new Error(`${where} has "password" but no "username".`);
    return oauth2Settings(
      options,
      "password",
      { username, password: Secret.refOf(password, `${where}.password`) },
      where,
    );
  }
  if (refreshToken) {
    if (Secret.refOf(refreshToken, `${where}.refreshToken`).$secret === "file")
      return oauth2Settings(options, "refresh_token", {}, where);
    throw new Error(
      `${where}.refreshToken must be a Secret.fromFile, since a new one has to be written back. If the server never gives a new ` +
        'one, write params: { grant_type: "refresh_token", refresh_token: <the Secret> } in its place.',
    );
  }
  if (hasClientProof(options) || (options.params?.grant_type ?? "client_credentials") !== "client_credentials")
    return oauth2Settings(options, "client_credentials", {}, where);
  throw new Error(
    `${where}.clientSecret must be a Secret, such as Secret.fromEnv("NAME"), unless there is a "privateKey", a ` +
      '"clientAssertion", a "certFile", a "password" or a "refreshToken".',
  );
}

export function jwtBearerSettings({ privateKey, claims, ...client }: JwtBearerOptions, where: string): Settings {
  if (!claims.iss) throw new Error(`${where}.claims needs "iss", which says whose key it is.`);
  const timed = ["iat", "exp", "jti"].find((name) => claims[name] !== undefined);
  if (timed) throw new Error(`${where}.claims has "${timed}", which is set for each login. Take it out.`);
  const options = { ...client, assertion: { key: Secret.refOf(privateKey, `${where}.privateKey`), claims } };
  return oauth2Settings(options, "urn:ietf:params:oauth:grant-type:jwt-bearer", {}, where);
}

export function httpSettings(options: HttpLoginOptions, where: string): Settings {
  const { url, json, form, basicAuth, cookies, variables = {} } = options;
  checkConnection(options, "url", url, where);
  if (json && form) throw new Error(`${where} has both "json" and "form". Keep one.`);
  if (basicAuth) Secret.refOf(basicAuth.password, `${where}.basicAuth.password`);
  if (cookies && Object.keys(cookies).length === 0) throw new Error(`${where}.cookies is empty. Take it out.`);
  for (const name of Object.keys(cookies ?? {})) {
    checkOwnVariable(name, `${where}.cookies`);
    if (Object.hasOwn(variables, name)) throw new Error(`${where} has ${name} in "cookies" and in "variables".`);
  }
  return { ...options, kind: "http" };
}

export function vaultSettings(options: VaultOptions, mount: string, login: object, where: string): Settings {
  checkConnection(options, "address", options.address, where);
  return { ...options, kind: "vault", mount: options.mount ?? mount, login };
}

/** The part of a broker config that is its source. */
export function sourceOf(settings: Settings, where: string): Source {
  const names = Object.keys(settings.variables ?? {});
  for (const name of names) checkOwnVariable(name, `${where}.variables`);
  const parsed = v.safeParse(SourceSchema, {
    ...(withSecretRefs(settings) as Settings),
    // Left out where it says nothing new, so that the configs which are in state stay as they are.
    ...(likelyToken(names.toSorted()) !== names[0] && { tokenVariable: names[0] }),
    lifetime: toSeconds(settings.lifetime, `${where}.lifetime`),
    timeout: toSeconds(settings.timeout, `${where}.timeout`),
  });
  if (parsed.success) return parsed.output;
  // The validator's own message would quote the value.
  const [issue] = parsed.issues;
  throw new Error(`${where}.${v.getDotPath(issue)} is missing or of the wrong type. It should be ${issue.expected}.`);
}
