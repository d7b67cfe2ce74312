import * as v from "valibot";
import { encoded, type JsonObject, JsonObjectSchema, pick, toAsciiJson } from "../values/json";
import { ONE_LINE } from "./addresses";

const names = v.optional(v.array(v.string()));

/** What we have learnt of an object besides its outputs. */
export const NotesSchema = v.object({
  /** What `importFrom` said when the object entered state. */
  importFrom: v.optional(JsonObjectSchema),
  /** The URL that the API gave for it, if that is not the one we would guess. */
  url: v.optional(v.string()),
  /** Read did not find it straight after create, so a later 404 proves nothing. */
  neverFound: v.optional(v.boolean()),

  /** Read has found it. `unreturned` says so too. */
  wasRead: v.optional(v.boolean()),
  /** The fields in which it differed right after the last write. */
  rewritten: names,
  /** By such a field, a short digest of what the API made of it. */
  rewrittenAs: v.optional(v.record(v.string(), v.string())),
  /** By secret, its `at` in the last write. */
  secretsAt: v.optional(v.record(v.string(), v.string())),
  /** The code's `readAs`, which leaves the code with its field. */
  readAs: v.optional(v.record(v.string(), v.string())),
  /** The paths of our fields that the API did not return after the last write. */
  unreturned: names,
  /** The API's hash of each secret after the last write. */
  hashes: v.optional(v.record(v.string(), v.string())),
  /** The outputs that are in the block for sensitive ones, and not here. */
  sensitive: names,
  /** The outputs that are ciphertext. */
  sealed: names,
  /** How often it has been updated. After that its create block no longer tells what it holds. */
  updates: v.optional(v.number()),
});
export type Notes = v.InferOutput<typeof NotesSchema>;

/** Whether a request has ever found the object. Only then does a 404 say anything of it. */
export function wasEverRead({ wasRead, unreturned }: Notes): boolean {
  return wasRead === true || unreturned !== undefined;
}

/** The notes stand among the outputs, which are the one part of a record that a step can write. */
export const NOTES_KEY = "//";

export interface SavedOutputs {
  readonly values: JsonObject;
  readonly notes: Notes;
}

export const SavedOutputsSchema: v.GenericSchema<string, SavedOutputs> = encoded(
  v.pipe(
    JsonObjectSchema,
    v.transform(({ [NOTES_KEY]: notes = {}, ...values }): unknown => ({ values, notes })),
    v.object({ values: JsonObjectSchema, notes: NotesSchema }),
  ),
);

/** In ASCII, since Terraform would normalise an id in any other text, and with the notes always in one order. */
export function encodeOutputs({ values, notes }: SavedOutputs): string {
  const hasNotes = Object.values(notes).some((note) => note !== undefined);
  return ONE_LINE + toAsciiJson({ ...values, [NOTES_KEY]: hasNotes ? v.parse(NotesSchema, notes) : undefined });
}

/** Splits outputs into the text for the record and the text for the block of sensitive ones. */
export function splitOutputs(
  { values, notes }: SavedOutputs,
  sensitive: readonly string[],
): { outputs: string; sensitive: string } {
  const hidden = pick(values, (name) => sensitive.includes(name));
  const moved = Object.keys(hidden).sort();
  return {
    outputs: encodeOutputs({
      values: pick(values, (name) => !sensitive.includes(name)),
      notes: { ...notes, sensitive: moved.length > 0 ? moved : undefined },
    }),
    sensitive: toAsciiJson(hidden),
  };
}

/** The outputs whole again. */
export function withSensitive({ values, notes }: SavedOutputs, sensitive: JsonObject = {}): SavedOutputs {
  return { values: { ...values, ...pick(sensitive, (name) => notes.sensitive?.includes(name) ?? false) }, notes };
}
