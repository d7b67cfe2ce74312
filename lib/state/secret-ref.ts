import * as v from "valibot";
import { splitPath } from "../values/field-path";
import { isObject, isPlainObject, mapValues } from "../values/json";

const sources = [
  v.object({ $secret: v.literal("env"), name: v.string() }),
  v.object({ $secret: v.literal("file"), path: v.string() }),
  v.object({ $secret: v.literal("command"), command: v.array(v.string()) }),
  v.object({ $secret: v.literal("terraform"), name: v.string() }),
  v.object({ $secret: v.literal("github"), audience: v.optional(v.string()) }),
] as const;

/** Where to find a secret. The `$secret` key lets one stand anywhere in a tree of settings. */
export const SecretRefSchema = v.variant("$secret", [
  ...sources,
  /** `value` is the ciphertext, or null if the object was recorded without that output. */
  v.object({
    $secret: v.literal("sealed"),
    name: v.string(),
    value: v.nullish(v.string()),
    key: v.variant("$secret", sources),
  }),
]);
export type SecretRef = v.InferOutput<typeof SecretRefSchema>;

export const TextOrSecretSchema = v.union([v.string(), SecretRefSchema]);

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
 * The one walk over a tree of settings: it gives the tree with each secret replaced. A branch without secrets stays the
 * same object, so that a CDKTF token in it is still one.
 */
export function mapSecrets(tree: unknown, replace: (secret: SecretRef, path: string[]) => unknown): unknown {
  const walk = (item: unknown, path: string[]): unknown => {
    if (isSecretRef(item)) return replace(item, path);
    if (!Array.isArray(item) && !isPlainObject(item)) return item;
    const fields = mapValues(item as Record<string, unknown>, (field, key) => walk(field, [...path, key]));
    if (Object.entries(item).every(([key, field]) => fields[key] === field)) return item;
    return Array.isArray(item) ? Object.values(fields) : fields;
  };
  return walk(tree, []);
}

export function secretsIn(tree: unknown): SecretRef[] {
  const found: SecretRef[] = [];
  mapSecrets(tree, (secret) => found.push(secret));
  return found;
}

/** The environment variables that the secrets in a tree of settings are read from. */
export function secretVariablesIn(tree: unknown): string[] {
  return secretsIn(tree).flatMap((secret) => {
    if (secret.$secret === "sealed") return secretVariablesIn(secret.key);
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
