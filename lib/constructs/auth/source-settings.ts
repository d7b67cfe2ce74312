import * as v from "valibot";
import { likelyToken, type Source, SourceSchema, thumbprintBytes } from "../../state/broker";
import { hasReference } from "../../synth/terraform/capture";
import { mapValues } from "../../values/json";
import { refuseCredentials } from "../secrets/plain-credentials";
import { Secret, withSecretRefs } from "../secrets/secret";
import { checkOwnVariable, toSeconds } from "../validation/prop-checks";
import { checkConnection } from "./connection-props";
import type { LoginOptions, OAuth2ClientOptions, ReplyOptions, VaultOptions } from "./token-source-options";

/** A source as it is stored, but still with `Secret`s, durations and options that are not stored. */
export type Settings = LoginOptions & ReplyOptions & { readonly kind: Source["kind"] } & Record<string, unknown>;

const CLIENT_PROOFS = ["clientSecret", "privateKey", "clientAssertion"] as const;

/** The options that hold the user's own fields, and those that are URLs. Any other that is a credential takes only a `Secret`. */
const FIELDS = ["headers", "json", "form", "params", "env"];
const URLS = ["url", "tokenUrl", "revocationUrl", "issuer", "address"];

export function refuseCredentialsOfLogin<Options extends object>(options: Options, where: string): Options {
  return mapValues({ ...options } as Record<string, unknown>, (value, name) =>
    FIELDS.includes(name) || URLS.includes(name)
      ? refuseCredentials(value, `${where}.${name}`, URLS.includes(name) ? "loginUrl" : "login")
      : value,
  ) as Options;
}

/** Whether a client has a way to prove who it is. A TLS certificate is one, by RFC 8705. */
export function hasClientProof(options: OAuth2ClientOptions): boolean {
  const proofs = [...CLIENT_PROOFS.map((name) => options[name]), options.certFile, options.params?.client_assertion];
  return proofs.some((proof) => proof !== undefined);
}

function checkClient(options: OAuth2ClientOptions, where: string): void {
  const [proof, other] = CLIENT_PROOFS.filter((name) => options[name] !== undefined);
  if (other) throw new Error(`${where} has "${proof}" and "${other}". Keep one.`);
  if (proof) Secret.refOf(options[proof], `${where}.${proof}`);
  if (proof && !options.clientId) throw new Error(`${where} has "${proof}" but no "clientId".`);
  for (const name of ["keyThumbprint", "assertionAudience"] as const) {
    if (options[name] !== undefined && proof !== "privateKey")
      throw new Error(`${where} has "${name}" but no "privateKey".`);
  }
  const { keyThumbprint } = options;
  if (keyThumbprint !== undefined && !hasReference(keyThumbprint) && !thumbprintBytes(keyThumbprint))
    throw new Error(`${where}.keyThumbprint must be the SHA-1 or SHA-256 thumbprint of a certificate, in hex.`);
}

export function oauth2Settings(options: OAuth2ClientOptions, grant: string, own: object, where: string): Settings {
  if (options.tokenUrl === undefined && options.issuer === undefined)
    throw new Error(`${where} needs "tokenUrl" or "issuer".`);
  checkClient(options, where);
  const first = options.tokenUrl === undefined ? "issuer" : "tokenUrl";
  checkConnection(options, first, options[first], where);
  const scope = options.scope === undefined ? {} : { scope: [options.scope].flat().join(" ") };
  const audience = options.audience === undefined ? {} : { audience: options.audience };
  return { ...options, kind: "oauth2", grant, params: { ...own, ...scope, ...audience, ...options.params } };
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
