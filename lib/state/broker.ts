import * as v from "valibot";
import { type Json, JsonObjectSchema, parseJson } from "../values/json";
import { SecretRefSchema, TextOrSecretSchema } from "./secret-ref";
import { ScriptStepSchema } from "./step";
import { upgradedBroker } from "./upgrade";

const text = v.optional(v.string());
const strings = v.record(v.string(), v.string());

const fields = v.record(v.string(), TextOrSecretSchema);

/** How a server is trusted, and the certificate that it is shown. */
export const TransportSchema = v.object({
  allowHttp: v.optional(v.boolean()),
  caFile: text,
  certFile: text,
  keyFile: text,
});
export type Transport = v.InferOutput<typeof TransportSchema>;

const common = { lifetime: v.optional(v.number()), timeout: v.optional(v.number()) };
const replyMapping = {
  variables: v.optional(strings),
  // Which of `variables` is the token, where `likelyToken` would choose another. Terraform sorts their names.
  tokenVariable: text,
  expiresIn: text,
  expiresAt: text,
};

export const SourceSchema = v.variant("kind", [
  v.object({ kind: v.literal("secret"), secret: SecretRefSchema, ...common }),
  v.object({ kind: v.literal("basic"), username: TextOrSecretSchema, password: SecretRefSchema, ...common }),
  v.object({
    kind: v.literal("program"),
    program: v.union([v.array(v.string()), ScriptStepSchema]),
    env: v.optional(fields),
    ...replyMapping,
    ...common,
  }),
  v.object({
    kind: v.literal("oauth2"),
    tokenUrl: text,
    issuer: text,
    revocationUrl: text,
    clientId: text,
    clientSecret: v.optional(SecretRefSchema),
    clientAuth: v.optional(v.picklist(["basic", "basic-raw", "body"])),
    clientAssertion: v.optional(SecretRefSchema),
    privateKey: v.optional(SecretRefSchema),
    keyId: text,
    keyThumbprint: text,
    assertionAudience: v.optional(v.picklist(["issuer", "endpoint"])),
    algorithm: text,
    grant: v.string(),
    params: fields,
    /** A file, to which a new one is written back. */
    refreshToken: v.optional(v.object({ $secret: v.literal("file"), path: v.string() })),
    /** The grant is a JWT with these claims. `keyId`, `keyThumbprint` and `algorithm` are then for its key. */
    assertion: v.optional(v.object({ key: SecretRefSchema, claims: JsonObjectSchema })),
    ...TransportSchema.entries,
    ...common,
  }),
  v.object({
    kind: v.literal("vault"),
    address: v.string(),
    mount: v.string(),
    namespace: text,
    login: fields,
    ...TransportSchema.entries,
    ...common,
  }),
  v.object({
    kind: v.literal("http"),
    url: v.string(),
    method: text,
    headers: v.optional(fields),
    basicAuth: v.optional(v.object({ username: TextOrSecretSchema, password: SecretRefSchema })),
    json: v.optional(JsonObjectSchema),
    form: v.optional(fields),
    /** By variable, the name of a cookie that the reply sets. */
    cookies: v.optional(strings),
    ...replyMapping,
    ...TransportSchema.entries,
    ...common,
  }),
]);
export type Source = v.InferOutput<typeof SourceSchema>;
export type SourceOf<Kind extends Source["kind"]> = Extract<Source, { kind: Kind }>;

export const BrokerSchema = v.object({
  name: v.string(),
  source: SourceSchema,
  variable: text,
  revoke: v.optional(v.boolean()),
});
export type Broker = v.InferOutput<typeof BrokerSchema>;

/** Which of these variables is the token, for a config that does not say. Configs in state depend on this choice. */
export function likelyToken(names: readonly string[]): string | undefined {
  return names.find((name) => /token$/i.test(name)) ?? names.find((name) => /token/i.test(name)) ?? names[0];
}

export function cookiesOf(source: Source): Readonly<Record<string, string>> | undefined {
  return source.kind === "http" ? source.cookies : undefined;
}

/** The variables that a broker exports, as far as that is known before it logs in. The first holds the token. */
export function exportedVariables({ source, variable }: Broker): string[] {
  if (source.kind === "http" && source.cookies) return Object.keys({ ...source.cookies, ...source.variables });
  if (!("variables" in source && source.variables))
    return [variable ?? (source.kind === "vault" ? "VAULT_TOKEN" : "ACCESS_TOKEN")];
  const names = Object.keys(source.variables);
  const token = source.tokenVariable ?? likelyToken(names);
  return [...names.filter((name) => name === token), ...names.filter((name) => name !== token)];
}

/** The bytes of a certificate's SHA-1 or SHA-256 thumbprint, from hex with or without colons and openssl's label. */
export function thumbprintBytes(hex: string): Buffer | undefined {
  const digits = hex.replace(/^\s*sha\d+ fingerprint=|[:\s]/gi, "");
  return /^([\da-f]{40}|[\da-f]{64})$/i.test(digits) ? Buffer.from(digits, "hex") : undefined;
}

/** The config in a broker block's input. */
export function brokerIn(input: Json | undefined): Broker | undefined {
  const config = parseJson(upgradedBroker(input));
  return v.is(BrokerSchema, config) ? config : undefined;
}
