import * as v from "valibot";
import { encoded, isObject, type JsonObject, JsonObjectSchema, toJson } from "../values/json";
import { ONE_LINE } from "./addresses";
import { ConnectionSchema } from "./connection";
import { SavedOutputsSchema } from "./saved-outputs";
import { DestroyConfigSchema } from "./step";
import { FORMAT } from "./upgrade";

/** The destroy config of most requests. A record leaves it out. */
export const PLAIN_DELETE = `${ONE_LINE}{"step":{"kind":"http","method":"DELETE"}}`;

/** What state holds of one object: the `input` of its record block. */
export const RecordSchema = v.object({
  scripted_format: v.literal(FORMAT),
  key: v.optional(v.string()),
  inputs: JsonObjectSchema,
  /** By secret, what says when it is sent again. */
  secrets: v.optional(JsonObjectSchema),
  /** Null if they never reached state. */
  outputs: v.nullable(SavedOutputsSchema),
  access: encoded(ConnectionSchema),
  destroy: v.optional(encoded(DestroyConfigSchema), PLAIN_DELETE),
  /** The id of the update step that the record was written after. */
  updated_by: v.optional(v.string()),
  /** Never in state: an earlier release wrote it. */
  isUpgraded: v.optional(v.boolean()),
  /** Never in state: that release wrote it before an update, which is not known to have succeeded. */
  isUnproven: v.optional(v.boolean()),
});
export type ObjectRecord = v.InferOutput<typeof RecordSchema>;

/** Whether a block's input is one of our records, of whatever format. */
export function isRecordInput(input: unknown): input is JsonObject {
  return isObject(input) && input.scripted_format !== undefined;
}

export const RECORD_LIMIT = 512 * 1024;
/** Room for the keys and punctuation around the user's own data. */
const ENVELOPE = 1024;

/** A record keeps a copy of read, to check its destroy by, if the two steps take no more than this. */
export const READ_ROOM = RECORD_LIMIT / 4;

export const SIZE_ADVICE = "the limit is 512 KB. Pass the path of a large value, not the value.";

/** Says why a record with these parts could not reach its destroy step, which gets it through the environment. */
export function recordSizeProblem(inputs: unknown, destroy: unknown, outputs?: unknown): string | undefined {
  const size = Buffer.byteLength(toJson([inputs, destroy, outputs]));
  if (size <= RECORD_LIMIT + ENVELOPE) return undefined;
  return `its record (inputs, outputs and destroy step) takes ${Math.ceil(size / 1024)} KB, and ${SIZE_ADVICE}`;
}
