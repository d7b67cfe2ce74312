import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { encoded, type JsonObject } from "../values/json";
import { PENDING_FOLDER } from "./format";
import {
  FAILURE_EXTENSION,
  PENDING_EXTENSION,
  type PendingObject,
  PendingSchema,
  UPDATE_EXTENSION,
  UpdateResultSchema,
} from "./pending";
import type { SavedOutputs } from "./saved-outputs";

export type PendingEntry = readonly [id: string, pending: PendingObject];

/** An update that its record may not show yet. It has no outputs while it is in doubt. */
export interface PendingUpdate {
  readonly id: string;
  readonly step: string;
  readonly outputs?: SavedOutputs;
  readonly fields?: JsonObject;
}

/** Reads what steps have done that state may not hold yet, by the id of the object's create block. It is only a hint. */
export class PendingFolder {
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

  /** Whether this folder knows that the create block stands for no object. */
  isVoid(id: string): boolean {
    return this.read(id)?.status === "deleted" || existsSync(this.pathOf(id, FAILURE_EXTENSION));
  }

  /** Whether this folder has deleted the object, and has never seen state without it. A state that was restored has its record again. */
  isUnsavedDeletion(id: string): boolean {
    const { status, isSaved, isUpgraded } = this.read(id) ?? {};
    return status === "deleted" && !isSaved && !isUpgraded;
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
