import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../core/diagnostics";
import type { Listed } from "../../core/driver";
import type { DepartureVerdict } from "../../core/ownership/decide";
import type { Holder } from "../../core/ownership/holders";
import type { ProvisionerVerb } from "../../protocol/jobs";
import { type Drift, foundKey } from "../../protocol/look-up";
import type { Manifest } from "../../protocol/manifest";
import { STATE_FILE } from "../../protocol/surroundings";
import type { Address } from "../../state/addresses";
import {
  againFile,
  isRecordable,
  type PendingEntry,
  PendingFolder,
  type PendingObject,
  UPDATE_EXTENSION,
} from "../../state/pending";
import { splitOutputs } from "../../state/saved-outputs";
import { type Json, type JsonObject, parseJson, toJson } from "../../values/json";
import { writeFile } from "../processes/files";
import type { Host } from "../processes/host";

/** Its time is that of the last step that wrote an object from this folder. */
const LAST_WRITE = "last-write";

/** What a run has done with one object. */
export interface JournalEntry {
  /** What read last gave for it, before any write of this run. */
  seen?: JsonObject;
  /** It has created or imported it. */
  made?: Holder;
  /** Where the import differs from the code, and what it has for the ignored inputs. */
  imported?: { readonly drift: Drift[]; readonly kept: JsonObject };
  /** Terraform has said that it is recorded. */
  isRecorded?: boolean;

  /** It has let go of it. `isDeleted` once that is seen. */
  left?: { readonly holder: Holder; readonly reason: DepartureVerdict["reason"]; isDeleted?: boolean };
  isWarnedOf?: boolean;
  /** Where its create has failed. */
  failedAt?: Address;
}

/**
 * What this run has done, by the id of each object's create block. It alone writes and removes the pending files, by which
 * that outlasts the run.
 */
export class Journal {
  readonly files: PendingFolder;

  /** Settles once each object that the plan found gone has been read again. */
  goneConfirmed?: Promise<void>;
  /** Whether a destroy has listed the objects that it cannot name. */
  hasListedLost = false;
  /** Whether it has written a file that state may come to make needless. */
  hasWritten = false;
  /** By collection, what that held before this run's first create in it. */
  readonly lists = new Map<string, Promise<Listed[] | "partial" | undefined>>();
  /** By login, an object that it has been shown. */
  readonly witnesses = new Map<string, Promise<Holder | undefined>>();
  readonly workingLogins = new Set<string>();
  private readonly entries = new Map<string, JournalEntry>();
  private earlier?: PendingEntry[];

  constructor(
    stackFolder: string,
    private readonly host: Host,
  ) {
    this.files = new PendingFolder(stackFolder);
  }

  of(id: string): JournalEntry {
    const entry = this.entries.get(id) ?? {};
    this.entries.set(id, entry);
    return entry;
  }

  get made(): Holder[] {
    return [...this.entries.values()].flatMap(({ made, left }) => (made && !left ? [made] : []));
  }

  get left(): NonNullable<JournalEntry["left"]>[] {
    return [...this.entries.values()].flatMap(({ left }) => left ?? []);
  }

  hasFailedIn(id: string): boolean {
    return [...this.entries.values()].some(({ failedAt }) => failedAt?.id === id);
  }

  /** Those of the addresses at which it has not made an object yet. */
  stillToMake<At extends Address>(addresses: readonly At[]): At[] {
    if (addresses.length === 0) return [];
    const made = new Set(this.made.filter((one) => !one.isUnfinishedImport).map(({ id, key }) => foundKey(id, key)));
    return addresses.filter(({ id, key }) => !made.has(foundKey(id, key)));
  }

  /** Those that the run began with and those that it has made, less those that it has let go of. */
  holdersNow(before: readonly Holder[]): Holder[] {
    const isAsBefore = ({ left, made }: JournalEntry = {}): boolean => !left && !made;
    return [...before.filter(({ createId }) => isAsBefore(this.entries.get(createId))), ...this.made];
  }

  /** Lets hook.sh answer a job by itself, which saves a request for every object. */
  markDone(id: string, verb: ProvisionerVerb): void {
    const mark = join(this.host.scratch.folder, `done.${verb}.${encodeURIComponent(id)}`);
    try {
      writeFile(mark, "");
    } catch {
      // The agent answers that job as well.
    }
  }

  /** The files that were there before this run wrote any, and that it has not touched. */
  fromEarlierRuns(): PendingEntry[] {
    return (this.earlier ??= this.files.list());
  }

  write(id: string, pending: PendingObject, sensitive: readonly string[] = []): void {
    const { outputs, access, destroy, status } = pending;
    const split = outputs && splitOutputs(outputs, sensitive);
    this.forgetEarlier(id);
    this.save(this.files.pathOf(id), {
      ...pending,
      warning: undefined,
      isUpgraded: undefined,
      outputs: isRecordable(status) ? split?.outputs : null,
      known: isRecordable(status) ? undefined : split?.outputs,
      sensitive: split?.sensitive,
      access: toJson(access),
      destroy: toJson(destroy),
    });
  }

  /** For an object that exists. A full disk must not keep its id from the user, so this gives the system's code for a failure. */
  tryWrite(...file: Parameters<Journal["write"]>): string | undefined {
    try {
      this.write(...file);
      return undefined;
    } catch (error) {
      return codeOf(error);
    }
  }

  amend(id: string, fields: Pick<PendingObject, "warning" | "isSaved">): void {
    const path = this.files.pathOf(id);
    this.save(path, { ...(parseJson(readFileSync(path, "utf8")) as JsonObject), ...fields });
  }

  drop(id: string): void {
    this.forgetEarlier(id);
    this.remove(this.files.pathOf(id));
  }

  /** `outputs` is the record's text. */
  writeUpdate(id: string, step: string, content: { outputs?: string; fields?: JsonObject }): void {
    this.save(this.files.pathOf(`${id}.${step}`, UPDATE_EXTENSION), content);
  }

  dropUpdates(id: string, only?: string): void {
    for (const { step } of this.files.updates(id))
      if ((only ?? step) === step) this.remove(this.files.pathOf(`${id}.${step}`, UPDATE_EXTENSION));
  }

  /** Without the look-up, nothing can have the create block of a deleted object replaced. This brings on a block that runs its step again. */
  offerCreateAgain({ resources }: Manifest, id: string): void {
    if (!resources[id]?.usesLookUp) this.leave(againFile(id), randomUUID());
  }

  /** Writes a file that Terraform itself reads. */
  leave(name: string, content: Json): void {
    this.save(join(this.files.path, name), content);
  }

  /** Removes such files, but for those whose name without the extension is still wanted. */
  tidy(extension: string, isWanted: (name: string) => boolean): void {
    for (const name of this.files.names(extension))
      if (!isWanted(name)) this.remove(join(this.files.path, name + extension));
  }

  /** It matters only to a run that is given its state in a file. */
  noteWrite(): void {
    if (this.host.env[STATE_FILE]) this.leave(LAST_WRITE, {});
  }

  get lastWrite(): number {
    return statSync(join(this.files.path, LAST_WRITE), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  private forgetEarlier(id: string): void {
    this.earlier = this.fromEarlierRuns().filter(([other]) => other !== id);
  }

  private remove(path: string): void {
    rmSync(path, { force: true });
  }

  private save(path: string, content: unknown): void {
    this.hasWritten = true;
    mkdirSync(this.files.path, { recursive: true });
    writeFile(`${path}.new`, toJson(content), { mode: 0o600 });
    renameSync(`${path}.new`, path);
  }
}
