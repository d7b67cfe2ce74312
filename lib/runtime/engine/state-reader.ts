import { existsSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { codeOf, UserError } from "../../core/errors";
import { STATE_FILE, STATE_FILE_ADVICE } from "../../protocol/files";
import { StoredState } from "../../state/state";
import { decodeText, jsonIn } from "../../values/json";
import type { Host } from "../processes/host";
import { pause } from "../processes/waiting";
import type { Backend } from "./backend";
import type { Engine } from "./engine";

/** The seconds for which a pulled file is taken to be the state. */
const FRESH = 3600;
/** The seconds for which the local backend's file is read again. */
const PATIENCE = 10;

/** Reads the state that the engine is working on. */
export class StateReader {
  constructor(
    private readonly engine: Engine,
    private readonly backend: Backend,
    private readonly stackFolder: string,
    private readonly host: Host,
  ) {}

  /** Whether a read after the run shows what the run has written. */
  get isLive(): boolean {
    return !this.host.env[STATE_FILE];
  }

  /** At plan, when nothing is writing it. `changed` is when this folder last wrote an object, in milliseconds. */
  async atPlan(changed: number, workspace?: string): Promise<StoredState> {
    const state = await this.read(workspace);
    const saved = this.isLive ? undefined : statSync(this.givenFile).mtimeMs;
    if (saved === undefined || (saved >= changed && Date.now() - saved < FRESH * 1000)) return state;
    throw new UserError(
      "state-stale",
      `The file in ${STATE_FILE} is over an hour old, or older than the last apply here. ${STATE_FILE_ADVICE}`,
    );
  }

  /**
   * During an apply. Undefined if it cannot be read. The local backend's file is often empty or cut short then, because it is
   * being rewritten, so an empty one is an answer only where there was no state before.
   */
  async duringApply(workspace?: string): Promise<StoredState | undefined> {
    const isRewritten = this.isLive && this.backend.isLocal;
    const deadline = Date.now() + PATIENCE * 1000;
    for (let count = 1; ; count++) {
      const text = await this.text(workspace).catch(() => undefined);
      const isCutShort = isRewritten && text?.trim() === "" && this.mayHaveHadState(workspace);
      const state = text === undefined || isCutShort ? undefined : StoredState.parse(text);
      if (state) return state;
      if ((isRewritten ? Date.now() > deadline : count > 1) || this.host.closing.signal.aborted) return undefined;
      await pause(0.1);
    }
  }

  /** Of the selected workspace, unless one is given. */
  async read(workspace?: string): Promise<StoredState> {
    const state = StoredState.parse(await this.text(workspace));
    if (state) return state;
    throw new UserError(
      "state-unreadable",
      `${this.isLive ? '"state pull" did not give' : `The file in ${STATE_FILE} is not`} a Terraform state in UTF-8.`,
    );
  }

  /** An engine copies the local file aside before it overwrites it. OpenTofu leaves a new one empty until its run ends. */
  private mayHaveHadState(workspace: string | undefined): boolean {
    const isElsewhere = ["-state", "-state-out", "-backup"].some((flag) => this.engine.values(flag).length > 0);
    return workspace === undefined || isElsewhere || existsSync(`${this.backend.fileOf(workspace)}.backup`);
  }

  private get givenFile(): string {
    const path = this.host.env[STATE_FILE] ?? "";
    return [this.stackFolder, this.host.project].map((folder) => resolve(folder, path)).find(existsSync) ?? path;
  }

  private async text(workspace: string | undefined): Promise<string> {
    if (!this.isLive) {
      try {
        return decodeText(readFileSync(this.givenFile));
      } catch (error) {
        throw new UserError("state-unreadable", `The file in ${STATE_FILE} could not be read (${codeOf(error)}).`);
      }
    }
    // "state pull" knows nothing of this flag, and any other backend ignores it.
    const named = this.engine
      .values("-state")
      .map((path) => resolve(this.stackFolder, path))
      .at(-1);
    if (named !== undefined && this.backend.isLocal) return existsSync(named) ? readFileSync(named, "utf8") : "";
    const file = this.backend.isLocal && workspace !== undefined ? this.backend.fileOf(workspace) : undefined;
    const local = file !== undefined && existsSync(file) ? readFileSync(file, "utf8") : undefined;
    // The engine takes as long to give that as to load the whole configuration. Only it can decrypt it.
    if (local !== undefined && !local.includes('"encrypted_data"')) return local;
    const env = { ...this.host.env, ...(workspace !== undefined && { TF_WORKSPACE: workspace }) };
    const pull = (folder: string): Promise<string> =>
      this.engine.ask(["state", "pull"], this.stackFolder, { ...env, ...this.backend.withoutLock(folder) });
    return this.host.scratch.withFolder(pull).then(jsonIn, (error: UserError) => {
      throw new UserError("state-unreadable", error.message);
    });
  }
}
