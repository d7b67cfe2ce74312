import * as v from "valibot";
import { ConnectionSchema } from "../state/connection";
import { SecretRefSchema, WriteOnlySchema } from "../state/secret-ref";
import { DestroyConfigSchema, ScriptStepSchema } from "../state/step";
import { TrackedSchema } from "../state/tracked-values";
import { encoded, type Json, JsonObjectSchema } from "../values/json";
import { LookedUpSchema } from "./look-up";
import { RelocationSchema } from "./manifest";

/** A job is cut into numbered variables, because Linux refuses to start a process with one over 128 KiB. */
export const JOB_PREFIX = "SCRIPTED_JOB_";
export const JOB_PART = 100_000;
/** All variables together may have 2 MiB. A job is cut off at this length, and the agent refuses one that has it. */
export const JOB_LIMIT = 1_500_000;

const key = v.optional(v.string());
const values = { inputs: JsonObjectSchema, access: v.union([ConnectionSchema, encoded(ConnectionSchema)]) };
const secrets = v.optional(v.record(v.string(), WriteOnlySchema), {});
const sealKeys = v.optional(v.record(v.string(), SecretRefSchema), {});

const create = v.object({
  id: v.string(),
  key,
  ...values,
  secrets,
  sealKeys,
  workspace: v.string(),
  import: v.nullish(JsonObjectSchema),
  /** The block is only being written anew, for an object that is recorded. */
  isRewrite: v.optional(v.boolean()),
});

const update = v.object({
  id: v.string(),
  /** The id of the block that runs it. */
  step: v.string(),
  key,
  ...values,
  secrets,
  sealKeys,
  versions: v.optional(JsonObjectSchema, {}),
  created: TrackedSchema,
  sensitive: v.optional(encoded(JsonObjectSchema)),
  /** What `importFrom` says, which stands in for outputs that never reached state. */
  import: v.nullish(JsonObjectSchema),
  found: LookedUpSchema,
});

const check = v.object({ key, ...values, workspace: v.string(), import: v.nullish(JsonObjectSchema) });

/** What each provisioner and data source sends, by verb. `id` is the id of the object's create block. */
export const jobSchemas = {
  create,
  /** Runs create once more under the same id, if this folder knows that the first left no object. */
  "create-again": create,
  update,

  // The block may be one that the user wrote, so neither value can be taken for ours.
  destroy: v.object({
    id: v.unknown(),
    record: v.unknown(),
    workspace: v.string(),
    /** What the code that was planned says. A tombstone has none. */
    declared: v.optional(v.pick(DestroyConfigSchema, ["retain"])),
  }),
  /** The create ids of all records. */
  review: v.object({ recorded: v.string() }),
  provision: v.object({
    ...values,
    name: v.string(),
    when: v.picklist(["create", "destroy"]),
    step: encoded(ScriptStepSchema),
    timeout: v.optional(v.number()),
  }),
  /** `keys` are those of each `forEach` that variables alone decide. */
  "look-up": v.object({
    workspace: v.string(),
    keys: v.optional(v.record(v.string(), v.array(v.string())), {}),
    relocations: v.optional(v.array(RelocationSchema), []),
    /** The parts of connections that variables alone decide. The manifest says where each belongs. */
    variables: v.optional(v.custom<readonly Json[]>(Array.isArray)),
  }),
  /** For a recorded object whose login the look-up cannot know. */
  "login-check": check,
  "import-check": check,
  data: v.object(values),
  fingerprint: v.object({ salt: v.string(), secrets }),
};

export type JobVerb = keyof typeof jobSchemas;
export type Job<Verb extends JobVerb> = v.InferOutput<(typeof jobSchemas)[Verb]>;

/** Verbs of `external` data sources. hook.sh repeats them. */
export const QUERY_VERBS = ["look-up", "login-check", "import-check", "data", "fingerprint"] as const;
export type QueryVerb = (typeof QUERY_VERBS)[number];
/** `unrecorded` has no job: a create block is being destroyed. */
export type ProvisionerVerb = Exclude<JobVerb, QueryVerb> | "unrecorded";

/** A query's answer. It has `error` if the query failed. */
export type QueryResult = Record<string, string>;
