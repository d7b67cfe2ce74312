import * as v from "valibot";
import { NotesSchema } from "../stored/saved-outputs";
import { encoded, type JsonObject, JsonObjectSchema, JsonSchema } from "../values/json";

/** A field in which the API differs from what was last applied. It has no value if that is secret. */
const DriftSchema = v.object({ path: v.array(v.string()), theirs: v.optional(JsonSchema) });
export type Drift = v.InferOutput<typeof DriftSchema>;

/** What the look-up says of an object that state does not have. It sends only what differs from this. */
export const NOT_FOUND = {
  recorded: "",
  unrecorded: "",
  step: "",
  outputs: null,
  fresh: null,
  sensitive: "{}",
  applied: null,
  drift: [],
  repair: "",
  due: false,
  kept: {},
  gone: false,
  replace: false,
  unmarked: false,
  error: "",
  was: null,
  place: null,
} as const;

export const FoundSchema = v.object({
  /** The id of the create block, if the object has a record, or else if it has none. */
  recorded: v.optional(v.string(), ""),
  unrecorded: v.optional(v.string(), ""),
  /** The id of the update step that the record was written after. */
  step: v.optional(v.string(), ""),
  /** The outputs as the last write gave them, and as read gives them if that is different. */
  outputs: v.nullish(v.string(), null),
  fresh: v.nullish(v.string(), null),
  sensitive: v.optional(v.string(), "{}"),
  /** Null if it is unknown, as after an update that was cut short. */
  applied: v.nullish(v.object({ inputs: JsonObjectSchema, versions: JsonObjectSchema }), null),
  /** What update can repair. */
  drift: v.optional(v.array(DriftSchema), []),
  /** A count and a reason, which stay in the update step's trigger until there is another. */
  repair: v.optional(v.string(), ""),
  /** Whether update must run although the code may not have changed. */
  due: v.optional(v.boolean(), false),
  /** The API's values of the inputs in `ignoreChanges`. */
  kept: v.optional(JsonObjectSchema, {}),
  gone: v.optional(v.boolean(), false),
  /** The record is named in `-replace`. */
  replace: v.optional(v.boolean(), false),
  /** The create block is from before its triggers were marked sensitive as a whole. */
  unmarked: v.optional(v.boolean(), false),
  error: v.optional(v.string(), ""),
  /** After "gone" or an error: how the object was reached. Neither counts in a plan that changes that. */
  was: v.nullish(JsonObjectSchema, null),
  /** The recorded `baseUrl` and `path`, for an object whose id may change. */
  place: v.nullish(v.array(v.string()), null),
  /** What reads have shown since the last write. It reaches the next look-up through state, and changes no resource. */
  learnt: v.optional(v.pick(NotesSchema, ["unreturned", "hashes", "neverFound"])),
});
export type Found = v.InferOutput<typeof FoundSchema>;

export const LookUpResultSchema = v.object({ objects: encoded(v.record(v.string(), FoundSchema)) });
export const ImportCheckResultSchema = v.object({ drift: encoded(v.array(DriftSchema)) });

/** A logical id has no "/". */
export function foundKey(id: string, key: string | undefined): string {
  return key === undefined ? id : `${id}/${key}`;
}

/** The flag for a replace follows. */
export const IMPORT_CHANGED =
  '"importFrom" has changed since an import that did not finish. To leave that object and start again, apply with ';

/** An import that a plan has. */
export interface PlannedImport {
  readonly id: string;
  readonly key?: string;
  /** Undefined if they are known only after apply. */
  readonly values?: JsonObject;
}

/** The key of the import check for a resource without `forEach`. */
export const ONLY_IMPORT = "";
