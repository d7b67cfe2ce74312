import * as v from "valibot";
import { splitPath } from "../values/field-path";
import { isObject, isPlainObject, JsonObjectSchema, mapValues } from "../values/json";

const sources = [
  v.object({ $secret: v.literal("env"), name: v.string() }),
  v.object({ $secret: v.literal("file"), path: v.string() }),
  v.object({ $secret: v.literal("command"), command: v.array(v.string()) }),
  v.object({ $secret: v.literal("terraform"), name: v.string() }),
  v.object({ $secret: v.literal("github"), audience: v.optional(v.string()) }),
] as const;

const PartSchema = v.variant("$secret", [
  ...sources,
  /** `value` is the ciphertext, or null if the object was recorded without that output. */
  v.object({
    $secret: v.literal("sealed"),
    name: v.string(),
    value: v.nullish(v.string()),
    key: v.variant("$secret", sources),
  }),
  /** It has the broker's whole config, so that it serves wherever it is saved. */
  v.object({ $secret: v.literal("broker"), broker: JsonObjectSchema, variable: v.string() }),
]);
/** A secret that is not put together from others. */
type SecretPart = v.InferOutput<typeof PartSchema>;

export type JoinedSecret = { $secret: "join"; parts: (string | SecretRef)[]; urlEncoded?: boolean };

/** Where to find a secret. The `$secret` key lets one stand anywhere in a tree of settings. */
export type SecretRef = SecretPart | JoinedSecret;
export const SecretRefSchema: v.GenericSchema<SecretRef> = v.lazy(() => v.variant("$secret", [PartSchema, JoinSchema]));

export const TextOrSecretSchema = v.union([v.string(), SecretRefSchema]);

const JoinSchema = v.object({
  $secret: v.literal("join"),
  parts: v.array(TextOrSecretSchema),
  urlEncoded: v.optional(v.boolean()),
});

export const WriteOnlySchema = v.object({
  value: v.union([SecretRefSchema, v.record(v.string(), SecretRefSchema)]),
  /** For requests: the path in the body. */
  at: v.optional(v.string()),
});
export type WriteOnly = v.InferOutput<typeof WriteOnlySchema>;

export function isSecretRef(value: unknown): value is SecretRef {
  return isObject(value) && "$secret" in value;
}

/**
 * Gives a tree of settings with each secret replaced, also within a joined one. A branch without secrets stays the same
 * object, so that a CDKTF token in it is still one.
 */
export function mapSecrets(tree: unknown, replace: (secret: SecretPart, path: string[]) => unknown): unknown {
  const walk = (item: unknown, path: string[]): unknown => {
    if (isSecretRef(item) && item.$secret !== "join") return replace(item, path);
    if (!Array.isArray(item) && !isPlainObject(item)) return item;
    const fields = mapValues(item as Record<string, unknown>, (field, key) => walk(field, [...path, key]));
    if (Object.entries(item).every(([key, field]) => fields[key] === field)) return item;
    return Array.isArray(item) ? Object.values(fields) : fields;
  };
  return walk(tree, []);
}

export function secretsIn(tree: unknown): SecretPart[] {
  const found: SecretPart[] = [];
  mapSecrets(tree, (secret) => found.push(secret));
  return found;
}

/** The same, with what opens a sealed one, and what a broker logs in with, in place of those. */
export function secretSourcesIn(tree: unknown): SecretPart[] {
  return secretsIn(tree).flatMap((secret) => {
    if (secret.$secret === "sealed") return [secret.key];
    return secret.$secret === "broker" ? secretSourcesIn(secret.broker) : [secret];
  });
}

/** The environment variables that the secrets in a tree of settings are read from. */
export function secretVariablesIn(tree: unknown): string[] {
  return secretSourcesIn(tree).flatMap((secret) => {
    if (secret.$secret === "github") return ["ACTIONS_ID_TOKEN_REQUEST_TOKEN"];
    return secret.$secret === "env" ? [secret.name] : [];
  });
}

/** By secret, where it goes in a body, and its keys if it is a map. */
export type SecretPlaces = Readonly<Record<string, { readonly at?: string; readonly keys?: readonly string[] }>>;

export function placeOfSecret(name: string, { at }: { readonly at?: string } = {}): string[] {
  return at === undefined ? [name] : splitPath(at);
}

/** The paths in a body that secrets take. A map of them joins the plain keys at its place. */
export function secretPaths(places: SecretPlaces): string[][] {
  return Object.entries(places).flatMap(([name, secret]) => {
    const place = placeOfSecret(name, secret);
    return secret.keys ? secret.keys.map((key) => [...place, key]) : [place];
  });
}
