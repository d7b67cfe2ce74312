import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { encoded, type JsonObject, JsonObjectSchema } from "../values/json";
import { sha256 } from "../values/masks";
import { PENDING_FOLDER } from "./addresses";
import { RecordSchema } from "./record";
import { type SavedOutputs, SavedOutputsSchema, withSensitive } from "./saved-outputs";
import { upgradedRecord } from "./upgrade";

/** What became of a create, as far as its folder knows. */
export const PENDING_STATUSES = [
  /** It began, and nobody has been told how it ended. */
  "started",
  /** It failed or was stopped, and its object was not rolled back. Without outputs, the API has accepted it and named none. */
  "left",
  /** It succeeded. The record reads its outputs from this file. */
  "created",
  /** The same, for an object that was there before. */
  "imported",
  /** Its record has left state, and its object stays. Should its create block stay too, the record comes back. */
  "released",
  /** Its object was seen deleted, or was never made. */
  "deleted",
] as const;
export type PendingStatus = (typeof PENDING_STATUSES)[number];

/** The file by which an object gets from its create block to its record. It is named by that block's id. */
const PendingSchema = v.pipe(
  v.unknown(),
  v.transform((stored) => upgradedRecord(stored)),
  v.object({
    ...RecordSchema.entries,
    resource: v.string(),
    /** Which state it was made for. It is only a guess, and never a reason to delete. */
    state: v.string(),
    status: v.picklist(PENDING_STATUSES),
    /** The outputs under any status that the record must not read. */
    known: v.optional(SavedOutputsSchema),
    sensitive: v.optional(encoded(JsonObjectSchema)),
    /** Nothing has said that create made the object. */
    mayBeTheirs: v.optional(v.boolean()),
    /** Of a released object: another resource is to import it. */
    isHandedOver: v.optional(v.boolean()),
    /** No step wrote it. A plan has looked for the object of a create block that has no record, and found this, or nothing. */
    isSearched: v.optional(v.boolean()),
    /** Of a deleted object: state has been seen without it. */
    isSaved: v.optional(v.boolean()),
    /** What Terraform prints of it in a plan that starts no agent. */
    warning: v.optional(v.string()),
  }),
  v.transform(({ known, sensitive, ...pending }) => {
    const outputs = pending.outputs ?? known;

    return { ...pending, outputs: outputs ? withSensitive(outputs, sensitive) : null };
  }),
);
export type PendingObject = v.InferOutput<typeof PendingSchema>;

/**
 * The file by which an update's outputs get to the record. While the update is in doubt it has none, and has the fields that
 * the object may hold.
 */
const UpdateResultSchema = v.object({
  outputs: v.optional(SavedOutputsSchema),
  fields: v.optional(JsonObjectSchema),
});

export const PENDING_EXTENSION = ".json";
/** After `<create block's id>.<update block's id>`. */
export const UPDATE_EXTENSION = ".update";

/** After the id of a create or an update block: why its step failed, where the block itself could not. */
export const FAILURE_EXTENSION = ".failed";
export const AGAIN_EXTENSION = ".again";

/** Whether a record may be written from a file with this status. */
export function isRecordable(status: PendingStatus | undefined): boolean {
  return status === "created" || status === "imported" || status === "released";
}

/** A file's name may have 255 bytes, and its draft has ".new" too. No release could write one for a longer id. */
const LONGEST_ID = 255 - `${AGAIN_EXTENSION}.new`.length;

/** The file that brings on the block which runs create again. */
export function againFile(id: string): string {
  return (Buffer.byteLength(id) > LONGEST_ID ? sha256(id).toString("hex") : id) + AGAIN_EXTENSION;
}

export type PendingEntry = readonly [id: string, pending: PendingObject];

/** An update that its record may not show yet. It has no outputs while it is in doubt. */
export interface PendingUpdate {
  readonly id: string;
  readonly step: string;
  readonly outputs?: SavedOutputs;
  readonly fields?: JsonObject;
}

/** What a stack's folder says of the object of one create block. It is only a hint, as a folder may be stale. */
export interface FolderNotes {
  read(id: string): PendingObject | undefined;
  /** Whether the step of a key has failed, where its block could not. */
  hasFailed(id: string): boolean;
  updates(id: string): PendingUpdate[];
}

/** Reads what steps have done that state may not hold yet, by the id of the object's create block. */
export class PendingFolder implements FolderNotes {
  readonly path: string;

  constructor(stackFolder: string) {
    this.path = join(stackFolder, PENDING_FOLDER);
  }

  pathOf(id: string, extension = PENDING_EXTENSION): string {
    return join(this.path, encodeURIComponent(id) + extension);
  }

  /** A file that cannot be read is no hint. */
  read(id: string): PendingObject | undefined {
    return this.parse(this.pathOf(id), PendingSchema);
  }

  list(): PendingEntry[] {
    return this.names(PENDING_EXTENSION).flatMap((id): PendingEntry[] => {
      const pending = this.read(id);
      return pending ? [[id, pending]] : [];
    });
  }

  /** The files that are damaged, or from a later version. */
  unreadable(): string[] {
    return this.names(PENDING_EXTENSION)
      .filter((id) => !this.read(id))
      .map((id) => this.pathOf(id));
  }

  updates(id?: string): PendingUpdate[] {
    return this.names(UPDATE_EXTENSION)
      .map((name) => name.split("."))
      .filter(([itsId]) => id === undefined || itsId === id)
      .map(([itsId = "", step = ""]) => ({
        id: itsId,
        step,
        ...this.parse(this.pathOf(`${itsId}.${step}`, UPDATE_EXTENSION), UpdateResultSchema),
      }));
  }

  hasFailed(id: string): boolean {
    return existsSync(this.pathOf(id, FAILURE_EXTENSION));
  }

  /** The names of the files with an extension, without it. */
  names(extension: string): string[] {
    const all = existsSync(this.path) ? readdirSync(this.path) : [];
    return all.filter((name) => name.endsWith(extension)).map((name) => name.slice(0, -extension.length));
  }

  private parse<T>(path: string, schema: v.GenericSchema<unknown, T>): T | undefined {
    const parsed = existsSync(path) ? v.safeParse(encoded(schema), readFileSync(path, "utf8")) : undefined;
    return parsed?.success ? parsed.output : undefined;
  }
}
