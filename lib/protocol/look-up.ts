import * as v from "valibot";
import { type Address, REPLACE_RISK } from "../state/addresses";
import { EndpointSchema } from "../state/endpoint";
import { NotesSchema } from "../state/saved-outputs";
import type { StoredState } from "../state/state";
import { canonicalJson, encoded, type Json, type JsonObject, JsonObjectSchema, JsonSchema } from "../values/json";
import { sha256 } from "../values/masks";
import { RelocationSchema } from "./manifest";
import { STATE_FILE_ADVICE } from "./surroundings";

/** A field in which the API differs from what was last applied. It has no value if that is secret. */
const DriftSchema = v.object({
  path: v.array(v.string()),
  theirs: v.optional(JsonSchema),
  /** It differed right after our own write too. */
  isRewritten: v.optional(v.boolean()),
});
export type Drift = v.InferOutput<typeof DriftSchema>;

export const NOT_IN_LOOK_UP = `Terraform's state has it, and the one that the look-up read does not, so that one is empty or another's. ${STATE_FILE_ADVICE}`;

/** What the look-up says of an object that state does not have. It sends only what differs from this. */
export const NOT_FOUND = {
  recorded: "",
  unrecorded: "",
  step: "",
  outputs: null,
  fresh: null,
  sensitive: "",
  marking: "",
  applied: null,
  drift: [],
  repair: "",
  due: false,
  kept: {},
  gone: false,
  replace: false,
  form: 0,
  reason: null,
  lost: `${NOT_IN_LOOK_UP} [state-stale]`,
  error: "",
  reached: "",
  rewrite: false,
  places: [],
  fixed: null,
  accepted: [],
} as const;

const ValuesSchema = v.object({ inputs: JsonObjectSchema, versions: JsonObjectSchema });

export const LookedUpSchema = v.object({
  /** The id of the create block, if the outputs of its object are known, or else if they are not. */
  recorded: v.optional(v.string(), ""),
  unrecorded: v.optional(v.string(), ""),
  /** The id of the update step that the record was written after. */
  step: v.optional(v.string(), ""),
  /** The outputs as the last write gave them, and as read gives them if that is different. */
  outputs: v.nullish(v.string(), null),
  fresh: v.nullish(v.string(), null),
  /** Only when outputs have to move to the block for sensitive ones: its values, as `veiled` gives them. */
  sensitive: v.optional(v.string(), ""),
  /** A count of those moves, which stays in that block's triggers. */
  marking: v.optional(v.string(), ""),
  /** Null if it is unknown, as after an update that was cut short. */
  applied: v.nullish(ValuesSchema, null),
  /** In that case, what it was given before that update. */
  earlier: v.optional(ValuesSchema),
  /** For a changing id: the paths of the inputs that may rename the object, each with the JSON that does not. */
  naming: v.optional(v.array(v.tuple([v.array(v.string()), v.string()]))),
  /** What update can repair. */
  drift: v.optional(v.array(DriftSchema), []),
  /** What no update can. */
  lasting: v.optional(v.array(DriftSchema), []),
  /** A count and a reason, which stay in the update step's trigger until there is another. */
  repair: v.optional(v.string(), ""),
  /** Whether update must run although the code may not have changed. */
  due: v.optional(v.boolean(), false),
  /** The API's values of the inputs in `ignoreChanges`. Null if they may hold a secret, so that update must read them. */
  kept: v.optional(v.nullable(JsonObjectSchema), {}),
  gone: v.optional(v.boolean(), false),
  /** The record is named in `-replace`, or the create block stands for no object. */
  replace: v.optional(v.boolean(), false),
  /** 1 if the create block is from before its triggers were marked sensitive as a whole. */
  form: v.optional(v.number(), 0),
  /** What the plan shows as the cause of a create. */
  reason: v.nullish(v.string()),
  /** Of a create block that has lost its record: the outputs that an earlier look-up saw. */
  lastOutputs: v.optional(v.string()),
  /** Of such a block: why its object was not found. */
  unfound: v.optional(v.string()),
  /** The error if its record would have no outputs. */
  lost: v.optional(v.string()),
  error: v.optional(v.string(), ""),
  /** After "gone" or an error: a digest of how the object was reached. Neither counts in a plan that changes that. */
  reached: v.optional(v.string(), ""),
  /** Its create block is to be written anew for the same object, since only that takes a value out of it. */
  rewrite: v.optional(v.boolean(), false),
  /** The `baseUrl`, `path` and `id`, as one text, that the code may have without a replace. */
  places: v.optional(v.array(v.string()), []),
  /** By tracked key, the last applied values whose change replaces it. */
  fixed: v.nullish(JsonObjectSchema, null),
  /** What replaces nothing: digests of other values that the API has already, and the keys of secrets that it is taken to have. */
  accepted: v.optional(v.array(v.string()), []),
  /** For the next look-up: where it was last known to be, if its record may move from there. */
  seenAt: v.optional(EndpointSchema),
  /** What reads have shown since the last write. It reaches the next look-up through state, and changes no resource. */
  learnt: v.optional(v.pick(NotesSchema, ["unreturned", "hashes", "neverFound", "readAs"])),
});
export type LookedUp = v.InferOutput<typeof LookedUpSchema>;

/** A query's warnings, for `diff`. Beside them, `warnings` has the text that Terraform prints. */
export const DiagnosticsSchema = v.object({
  diagnostics: encoded(v.array(v.object({ resource: v.string(), code: v.string(), message: v.string() }))),
});

export const LookUpResultSchema = v.object({
  objects: encoded(v.record(v.string(), LookedUpSchema)),
  relocations: v.optional(encoded(v.array(RelocationSchema)), "[]"),
});

/** What the look-up of the last apply said, by the id of each create block. */
export function lastLookUp({ lookUpResult }: StoredState): Map<string, LookedUp> {
  const last = v.safeParse(LookUpResultSchema, lookUpResult);
  return new Map(
    Object.values(last.success ? last.output.objects : {}).map((one) => [one.recorded || one.unrecorded, one]),
  );
}

export const ImportCheckResultSchema = v.object({
  drift: encoded(v.array(DriftSchema)),
  /** The fields that the API has and the code lacks, if an update may erase them. */
  extra: v.optional(encoded(v.array(v.string())), "[]"),
});

/** As Terraform's `sha256(jsonencode(value))`. The result is saved in state, and the value may hold a credential. */
export function digestOf(value: Json): string {
  return sha256(canonicalJson(value).normalize()).toString("hex");
}

/** What the look-up gives in place of a value that the API has. create-block.ts works out the same. */
export function acceptedDigest(createId: string, trackedKey: string, value: Json): string {
  return sha256(createId + trackedKey + canonicalJson(value).normalize()).toString("hex");
}

/** A data source's result cannot be marked sensitive. This keeps a value from being printed, and is no secret from state. */
export function veiled(text: string): string {
  return [...Buffer.from(text).toString("base64")].reverse().join("");
}

/** A logical id has no "/". */
export function foundKey(id: string, key: string | undefined): string {
  return key === undefined ? id : `${id}/${key}`;
}

/** Of a new object that read does not show. */
export const NOT_READ_BACK =
  "create succeeded, but read does not show the object. It is recorded, so no second one is made. Correct how it is read, or turn read off, and run again. [url-in-doubt]";

/** The flag for a replace follows. */
export const IMPORT_CHANGED = `"importFrom" has changed since an import that did not finish. ${REPLACE_RISK} To leave that object and start again, apply with `;

/** The flag for a replace follows, and then `LOST_ENDING`. */
export const OUTPUTS_LOST = `the object was created, but its outputs were never saved here. Apply from the folder that made it or, if it exists, give them in "importFrom". ${REPLACE_RISK} To create it again, apply with `;
export const LOST_ENDING = ". After a taint, use terraform untaint. [outputs-lost]";

/** An import that a plan has. */
export interface PlannedImport extends Address {
  /** Undefined if they are known only after apply. */
  readonly values?: JsonObject;
  /** State could not be read, so it may have done its work long ago, for another object with the same id. */
  readonly mayBeDone?: boolean;
}

/** The key of the import check for a resource without `forEach`. */
export const ONLY_IMPORT = "";

/** The parts of a connection that say where an object is looked for, and by whom. */
export const LOCATING_PARTS = ["brokers", "endpoint", "env"];
