// The one file that knows what earlier formats stored. It turns that into what the current one would have, as it is read.
import * as v from "valibot";
import { valueAt } from "../values/field-path";
import { isObject, type Json, type JsonObject, toJson, toText } from "../values/json";
import { BLOCK_TYPE, type StoredBlock } from "./addresses";
import { encodeOutputs, type Notes, SavedOutputsSchema } from "./saved-outputs";
import { fromTracked, TrackedSchema, type Values } from "./tracked-values";

/** The version of records, pending files and the lock file. Raising it needs an upgrade here, and a fixture. */
export const FORMAT = 4;

/** In the lock file: the resource is from a release that took a credential as plain text, and a secret with no version. */
export const UNCHECKED = "unchecked";

/** Until format 4, a resource without the look-up ran update after its record had moved, and then noted the values. */
const [ATTEMPT, APPLIED] = ["_update_attempt", "_update"];
/** Format 1 kept the API's hashes in a block, and had a marker file for each resource with read. */
const [HASHES, MARKER, MARKER_TYPE] = ["_hashes", "_read", "local_file"];

export function isEarlier(format: unknown): boolean {
  return [1, 2, 3].includes(format as number);
}

export function isLater(format: unknown): boolean {
  return typeof format === "number" && format > FORMAT;
}

export function upgradedLockKeys(format: unknown, keys: readonly string[]): readonly string[] {
  return isEarlier(format) ? [...keys, UNCHECKED].sort() : keys;
}

/** A record or a pending file, by itself. Anything else is given back as it is. */
export function upgradedRecord<T>(stored: T): T | JsonObject {
  if (!isObject(stored) || !isEarlier(stored.scripted_format)) return stored;
  // Format 1's pending files have no status.
  const status = stored.status ?? (stored.imported ? "imported" : stored.outputs ? "created" : "deleted");
  return { ...stored, scripted_format: FORMAT, isUpgraded: true, ...("resource" in stored && { status }) };
}

/** Format 1 has a broker's settings as an object, and not as JSON text. */
export function upgradedBroker(input: Json | undefined): string {
  return toText(input ?? null);
}

/** Whether state has a resource of this type and name only for an earlier format, which an upgrade needs to see. */
export function isFormerMarker(type: string, name: string): boolean {
  return type === MARKER_TYPE && name.endsWith(MARKER);
}

/** Whether a plan's block is one that an earlier format had for one of these resources. */
export function isFormerBlock(type: string, name: string, ids: ReadonlySet<string>): boolean {
  const suffixes = type === MARKER_TYPE ? [MARKER] : type === BLOCK_TYPE ? [ATTEMPT, APPLIED, HASHES] : [];
  return suffixes.some((suffix) => name.endsWith(suffix) && ids.has(name.slice(0, -suffix.length)));
}

function valuesIn(block: StoredBlock | undefined): Values | undefined {
  const values = valueAt(block?.triggers, ["values"]);
  return v.is(TrackedSchema, values) && !block?.tainted ? fromTracked(values) : undefined;
}

/** What the blocks beside a record knew of its object. */
function fromBlocks(record: JsonObject, beside: (suffix: string) => StoredBlock | undefined): JsonObject {
  const fields: JsonObject = {};
  if (record.scripted_format === 1) fields.secrets = valuesIn(beside("_create"))?.versions ?? {};
  if (record.updatable_since !== undefined) {
    const applied = valuesIn(beside(APPLIED));
    Object.assign(fields, applied ? { inputs: applied.inputs, secrets: applied.versions } : { isUnproven: true });
  }
  const [outputs, hashes] = [v.safeParse(SavedOutputsSchema, record.outputs), beside(HASHES)?.input];
  if (record.scripted_format === 1 && outputs.success && beside(MARKER)) {
    const notes: Notes = { wasRead: true, hashes: v.is(TrackedSchema, hashes) ? hashes : undefined };
    fields.outputs = encodeOutputs({ ...outputs.output, notes });
  }
  return fields;
}

/** The blocks of a state, with each record as the current format would have it. */
export function upgradedBlocks(blocks: readonly StoredBlock[]): StoredBlock[] {
  const byAddress = new Map(blocks.map((block) => [toJson([block.name, block.key]), block]));
  return blocks.map((block) => {
    const { name, key, input } = block;
    if (!isObject(input) || !isEarlier(input.scripted_format)) return block;
    const beside = (suffix: string): StoredBlock | undefined => byAddress.get(toJson([name + suffix, key]));
    return { ...block, input: { ...upgradedRecord(input), ...fromBlocks(input, beside) } };
  });
}
