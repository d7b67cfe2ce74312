import * as v from "valibot";
import { BrokerSchema, TransportSchema } from "../state/broker";
import type { Connection } from "../state/connection";
import type { Endpoint } from "../state/endpoint";
import type { Notes } from "../state/saved-outputs";
import { SecretRefSchema, WriteOnlySchema } from "../state/secret-ref";
import { DestroyConfigSchema, RetrySchema, ScriptStepSchema, StepSchema } from "../state/step";
import { INPUT_KEY, SECRET_KEY } from "../state/tracked-values";
import { FORMAT } from "../state/upgrade";
import { splitPath } from "../values/field-path";
import { isObject, type JsonObject, JsonObjectSchema, JsonSchema, mapValues, printable, toJson } from "../values/json";
import { TypeSchemaSchema } from "../values/schema";

const RuleSchema = v.variant("kind", [
  v.object({ kind: v.picklist(["exact", "strict", "ignore", "unordered", "json", "sha256", "opaqueHash"]) }),
  v.object({ kind: v.literal("masked"), mask: v.string(), placeholders: v.array(v.string()) }),
  v.object({ kind: v.literal("script"), step: ScriptStepSchema }),
]);
export type Rule = v.InferOutput<typeof RuleSchema>;

/** Whether a reply under this rule has the value itself. */
export function showsValue({ kind }: Rule): boolean {
  return ["exact", "strict", "unordered", "json"].includes(kind);
}

const names = v.array(v.string());
const common = {
  name: v.string(),
  outputs: v.record(v.string(), TypeSchemaSchema),
  timeout: v.optional(v.number()),
  retry: v.optional(RetrySchema),
};

const ManifestEntrySchema = v.object({
  ...common,
  create: StepSchema,
  update: v.optional(StepSchema),
  read: v.optional(StepSchema),
  destroy: DestroyConfigSchema,
  changing: names,
  sensitive: names,
  sealed: names,
  /** The plain part of `env`, so that a corrected destroy script can use a new variable without an apply. */
  env: v.record(v.string(), v.string()),
  /** Its connection, less the endpoint, with UNKNOWN for what only Terraform knows. The brokers are the names of their blocks. */
  access: v.custom<Pick<Connection, "env" | "origins" | "transport"> & { readonly brokers: string[] }>(isObject),
  /** By name, where each secret goes in a body, and its version unless only Terraform knows that. */
  secrets: v.record(
    v.string(),
    v.object({
      at: v.optional(v.string()),
      keys: v.optional(names),
      version: v.optional(JsonSchema),
      isVersioned: v.boolean(),
    }),
  ),
  /** The secrets of create that can be read before its turn: those of its logins, headers, body and seal keys. */
  secretsOfCreate: v.array(SecretRefSchema),
  /** Its write-only secrets. Null if only Terraform knows a part. */
  secretRefs: v.nullable(v.record(v.string(), WriteOnlySchema)),
  /** The generated class that it is of. */
  className: v.optional(v.string()),
  /** By sealed output, its key, unless only Terraform knows where that is. */
  sealKeys: v.record(v.string(), SecretRefSchema),
  /** Its create block can be written anew for the same object. */
  mayRewrite: v.boolean(),
  /** By field or secret, where a reply has it. */
  readAs: v.record(v.string(), v.string()),
  replaceOn: names,
  ignoreChanges: names,
  /** For an update that sends only changes: the inputs that the lock file remembers, and the code no longer has. */
  droppedInputs: v.optional(names),
  compare: v.record(v.string(), RuleSchema),
  replaceOnMove: v.optional(v.boolean()),
  ifExists: v.optional(v.picklist(["fail", "overwrite"])),
  repeated: v.boolean(),
  usesLookUp: v.boolean(),
  /** The keys of its `forEach`, unless only Terraform knows them. */
  keys: v.optional(names),
  /** Of all that says what its steps do. A saved plan has the one of its own synth. */
  digest: v.string(),
  /** Null where only Terraform knows the values. */
  importFrom: v.nullish(JsonObjectSchema),
  /** These two have the code's text byte for byte, and UNKNOWN for what only Terraform knows. */
  endpoint: v.optional(v.custom<Endpoint>(isObject)),
  inputs: JsonObjectSchema,
});
export type ManifestEntry = v.InferOutput<typeof ManifestEntrySchema>;

export const UNKNOWN = "(known after apply)";

/** Whether a value from the manifest has no part that only Terraform knows. */
export function isKnown(value: unknown): boolean {
  return !toJson(value).includes(UNKNOWN);
}

/** The code's values, with those of `others` in place of each that only Terraform knows. */
export function withUnknownsFrom(values: JsonObject, others: JsonObject = {}): JsonObject {
  return mapValues(values, (value, name) => (isKnown(value) ? value : (others[name] ?? null)));
}

const AddressSchema = v.object({ id: v.string(), key: v.optional(v.string()) });
const OutputAddressSchema = v.object({ ...AddressSchema.entries, output: v.string() });
export type OutputAddress = v.InferOutput<typeof OutputAddressSchema>;

/** With no key on either side, it moves a whole resource. */
const MoveSchema = v.object({ from: AddressSchema, to: AddressSchema });
/** The same API at a new address. `to` takes the place of those fields of a recorded endpoint. */
export const RelocationSchema = v.object({
  from: v.string(),
  to: v.object({ baseUrl: v.string(), ...TransportSchema.entries }),
});
export type Relocation = v.InferOutput<typeof RelocationSchema>;
export type Move = v.InferOutput<typeof MoveSchema>;

const DataEntrySchema = v.object({ ...common, read: StepSchema, hashed: names });
export type DataEntry = v.InferOutput<typeof DataEntrySchema>;

/** The current code, as synth leaves it in the stack's folder. Everything is keyed by logical id. */
export const ManifestSchema = v.object({
  format: v.literal(FORMAT),
  stack: v.string(),
  /** The way from the stack's folder to the project's, and back. */
  project: v.string(),
  fromProject: v.string(),
  /** Synth cannot see into a module, which may pass `create_before_destroy` on to our blocks. */
  hasModules: v.boolean(),
  /** Redacted from the start, since every script inherits the variables of the brokers that it does not use. */
  secretVariables: names,
  /** The names of the `terraform_data` blocks that are ours. */
  bookkeeping: names,
  /** Null where only Terraform knows the settings. */
  brokers: v.record(v.string(), v.nullable(BrokerSchema)),
  resources: v.record(v.string(), ManifestEntrySchema),
  data: v.record(v.string(), DataEntrySchema),
  /** In the order in which they happened. */
  moves: v.array(MoveSchema),
  /** What leaves state without its destroy step. With no key, that is a whole resource. */
  forgotten: v.array(AddressSchema),
  /** Of those, the keys that a call in the code names, and not just the lock file. */
  forgottenKeys: v.array(AddressSchema),
  /** By resource or broker, and by path in its entry, which of the look-up's `variables` stands there. */
  fromVariables: v.record(v.string(), v.record(v.string(), v.number())),
  /** With UNKNOWN for what only Terraform knows, until a look-up has told. */
  relocations: v.array(RelocationSchema),
  /** By name, the transfers that the look-up cannot wait for, as their texts and the outputs in state between those. */
  storedTransfers: v.record(v.string(), v.array(v.union([v.string(), OutputAddressSchema]))),
  /** The imports of the app's other stacks. */
  foreignImports: v.array(
    v.pick(ManifestEntrySchema, [
      "name",
      "importFrom",
      "endpoint",
      "inputs",
      "destroy",
      "env",
      "changing",
      "replaceOn",
    ]),
  ),
});
export type Manifest = v.InferOutput<typeof ManifestSchema>;

/** That of a stack with none of our constructs. */
export function emptyManifest(stack: string): Manifest {
  return {
    format: FORMAT,
    stack,
    project: ".",
    fromProject: ".",
    hasModules: false,
    secretVariables: [],
    bookkeeping: [],
    brokers: {},
    resources: {},
    data: {},
    moves: [],
    forgotten: [],
    forgottenKeys: [],
    fromVariables: {},
    relocations: [],
    storedTransfers: {},
    foreignImports: [],
  };
}

/** The outputs that no plan or log may show. */
export function hiddenOutputs(entry: ManifestEntry | undefined, notes: Notes = {}): string[] {
  return [entry?.sensitive, entry?.sealed, notes.sensitive, notes.sealed].flatMap((names) => names ?? []);
}

/** The names of the secrets whose hash the API reports. */
export function hashedSecrets({ secrets, compare }: ManifestEntry): string[] {
  return Object.keys(secrets).filter((name) => ["sha256", "opaqueHash"].includes(compare[name]?.kind ?? ""));
}

/** The secrets whose value a comparison takes. */
export function comparedSecrets({ secrets, compare }: ManifestEntry): string[] {
  const needing = Object.entries(compare).filter(([, { kind }]) => kind !== "ignore" && kind !== "opaqueHash");
  return Object.keys(secrets).filter((name) => needing.some(([path]) => splitPath(path)[0] === name));
}

/** An object as messages name it. `recorded` is the name in its record, for one that has left the code. */
export function objectName(manifest: Manifest, id: string, key?: string, recorded?: string): string {
  const name = manifest.resources[id]?.name ?? manifest.data[id]?.name ?? recorded ?? `${manifest.stack}/${id}`;
  return printable(key === undefined ? name : `${name}[${key}]`);
}

/** The tracked keys of the code's inputs and secrets whose change replaces the object. */
export function fixedKeys({ inputs, secrets, update, replaceOn, ignoreChanges }: ManifestEntry): string[] {
  const fixed = (names: object, prefix: string): string[] =>
    Object.keys(names)
      .filter((name) => (update ? replaceOn.includes(name) : !ignoreChanges.includes(name)))
      .map((name) => prefix + name);
  return [...fixed(inputs, INPUT_KEY), ...fixed(secrets, SECRET_KEY)];
}

/** Whether a text may be what one from the manifest comes to. */
export function mayComeTo(inCode: string, actual: string): boolean {
  const [first = "", ...parts] = inCode.normalize().split(UNKNOWN);
  return parts.length === 0 ? actual === first : actual.startsWith(first) && actual.endsWith(parts.at(-1) ?? "");
}
