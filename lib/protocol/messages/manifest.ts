import * as v from "valibot";
import { blockName } from "../stored/addresses";
import { BrokerSchema } from "../stored/broker";
import { pathOf } from "../stored/endpoint";
import { FORMAT } from "../stored/format";
import type { ObjectRecord } from "../stored/record";
import type { Notes } from "../stored/saved-outputs";
import type { StoredObject } from "../stored/state";
import {
  type DestroyConfig,
  DestroyConfigSchema,
  RetrySchema,
  ScriptStepSchema,
  sendsNothing,
  StepSchema,
} from "../stored/step";
import { splitPath } from "../values/field-path";
import { JsonObjectSchema, JsonSchema } from "../values/json";
import { TypeSchemaSchema } from "../values/schema";

const RuleSchema = v.variant("kind", [
  v.object({ kind: v.picklist(["exact", "ignore", "unordered", "sha256", "opaqueHash"]) }),
  v.object({ kind: v.literal("masked"), mask: v.string(), placeholders: v.array(v.string()) }),
  v.object({ kind: v.literal("script"), step: ScriptStepSchema }),
]);
export type Rule = v.InferOutput<typeof RuleSchema>;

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
  /** By name, where each secret goes in a body, and its version unless only Terraform knows that. */
  secrets: v.record(
    v.string(),
    v.object({ at: v.optional(v.string()), keys: v.optional(names), version: v.optional(JsonSchema) }),
  ),
  /** The environment variables that create needs for its logins, headers, secrets and seal keys. */
  secretVariables: names,
  replaceOn: names,
  ignoreChanges: names,
  /** For an update that sends only changes: the inputs that the lock file remembers, and the code no longer has. */
  droppedInputs: v.optional(names),
  compare: v.record(v.string(), RuleSchema),
  replaceOnMove: v.optional(v.boolean()),
  repeated: v.boolean(),
  usesLookUp: v.boolean(),
  renamedFrom: v.optional(v.string()),
  /** Null where only Terraform knows the values. */
  importFrom: v.nullish(JsonObjectSchema),
  /** The caller's name for the object, byte for byte, unless only Terraform knows it. */
  givenId: v.optional(v.string()),
  /** For `diff`: the path of each request, with UNKNOWN for what only Terraform knows. */
  paths: v.optional(v.record(v.string(), v.string())),
});
export type ManifestEntry = v.InferOutput<typeof ManifestEntrySchema>;

export const UNKNOWN = "(known after apply)";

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
  };
}

/**
 * Whether Terraform would drop an object in state without its destroy step. That takes a lock file that lacks it, and no
 * record, whose provider alias would stop the plan.
 */
export function isUntracked({ resources, bookkeeping }: Manifest, { id, state }: StoredObject): boolean {
  if (state !== "unrecorded" || bookkeeping.includes(blockName(id, "create"))) return false;
  return !Object.values(resources).some(({ renamedFrom }) => renamedFrom === id);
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

/**
 * The destroy step for a recorded object. It is the current one, so that a fix needs no apply, unless that is written for
 * another kind of resource or another path than the record has.
 */
export function destroyFor(entry: ManifestEntry | undefined, { destroy, access }: ObjectRecord): DestroyConfig {
  if (entry?.destroy.step.kind !== destroy.step.kind) return destroy;
  const path = entry.paths?.destroy;
  if (!access.endpoint || path === undefined || sendsNothing(entry.destroy.step)) return entry.destroy;
  const [first = "", ...parts] = path.normalize().split(UNKNOWN);
  const recorded = pathOf(access.endpoint, "destroy").pattern;
  const isSame =
    parts.length === 0 ? recorded === first : recorded.startsWith(first) && recorded.endsWith(parts.at(-1) ?? "");
  return isSame ? entry.destroy : { ...entry.destroy, step: destroy.step };
}

/** An object as messages name it. `recorded` is the name in its record, for one that has left the code. */
export function objectName(manifest: Manifest, id: string, key?: string, recorded?: string): string {
  const name = manifest.resources[id]?.name ?? manifest.data[id]?.name ?? recorded ?? `${manifest.stack}/${id}`;
  return key === undefined ? name : `${name}[${key}]`;
}
