import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { codeOf, UserError } from "../../core/diagnostics";
import { STATE_FILE, STATE_FILE_ADVICE } from "../../protocol/surroundings";
import { StoredState } from "../../state/state";
import { fieldsIn, valueAt, withValueAt } from "../../values/field-path";
import { decodeText, fieldsOf, type Json, jsonIn, parseJson, toJson, toText } from "../../values/json";
import { sha256 } from "../../values/masks";
import { writeFile } from "../processes/files";
import type { Host } from "../processes/host";
import type { Environment } from "../processes/processes";
import { pause } from "../processes/waiting";
import type { Engine } from "./engine";

const STATE_NAME = "terraform.tfstate";

/** The backend that `init` has set up in a stack's folder. */
export class Backend {
  readonly isLocal: boolean;
  /** Only a digest, because a backend's settings may hold its credentials. */
  private readonly digest: string;
  private readonly config?: Json;
  private readonly dataFolder: string;
  private readonly saved?: Json;

  constructor(
    private readonly stackFolder: string,
    env: Environment,
  ) {
    this.dataFolder = resolve(stackFolder, env.TF_DATA_DIR || ".terraform");
    const path = join(this.dataFolder, STATE_NAME);
    this.saved = existsSync(path) ? parseJson(readFileSync(path, "utf8")) : undefined;
    const backend = valueAt(this.saved, ["backend"]);
    this.isLocal = (valueAt(backend, ["type"]) ?? "local") === "local";
    this.config = valueAt(backend, ["config"]);
    this.digest = sha256(toJson(this.config) + (env.TF_HTTP_ADDRESS ?? "")).toString("hex", 0, 8);
  }

  /** Where the local backend keeps a workspace's state. */
  fileOf(workspace: string): string {
    const setting = (name: string): string => toText(valueAt(this.config, [name]) ?? "");
    return workspace === "default"
      ? resolve(this.stackFolder, setting("path") || STATE_NAME)
      : resolve(this.stackFolder, setting("workspace_dir") || `${STATE_NAME}.d`, workspace, STATE_NAME);
  }

  /** Whether the saved settings mean the same in any folder, and with no variable. */
  private standsAlone(env: Environment): boolean {
    const settings = fieldsIn(this.config, 4, true).map(([, value]) => value);
    const isRelativePath = (value: unknown): boolean =>
      typeof value === "string" && value !== "" && !isAbsolute(value) && existsSync(join(this.stackFolder, value));
    const all = [...settings, ...Object.values({ ...env, TF_DATA_DIR: "" })];
    return !this.isLocal && !toJson(this.config).includes("${") && !all.some(isRelativePath);
  }

  /**
   * Has `pull` read state while a run holds the lock. It gets a data folder of its own, since Consul's backend takes the lock
   * even to read unless its saved settings say otherwise. The engine would parse all of the configuration first, so that is
   * only the backend, unless more proves to be needed, as for encryption.
   */
  pulling({ scratch, env }: Host, pull: (cwd: string, env: Environment) => Promise<string>): Promise<string> {
    if (this.isLocal) return pull(this.stackFolder, {});
    const type = toText(valueAt(this.saved, ["backend", "type"]) ?? "");
    const config = { ...fieldsOf(this.config), ...(type === "consul" && { lock: false }) };
    const inFolder = (isAlone: boolean): Promise<string> =>
      scratch.withFolder((folder) => {
        for (const name of readdirSync(this.dataFolder).filter((one) => one !== STATE_NAME))
          symlinkSync(join(this.dataFolder, name), join(folder, name));
        writeFile(join(folder, STATE_NAME), toJson(withValueAt(this.saved, ["backend", "config"], config)));
        if (!isAlone) return pull(this.stackFolder, { TF_DATA_DIR: folder });
        const cwd = join(folder, "alone");
        mkdirSync(cwd);
        writeFile(join(cwd, "main.tf.json"), toJson({ terraform: { backend: { [type]: config } } }));
        return pull(cwd, { TF_DATA_DIR: folder });
      });
    return this.standsAlone(env) ? inFolder(true).catch(() => inFolder(false)) : inFolder(false);
  }

  /** Names the state that a run in this workspace seems to write to. */
  stateName(workspace: string): string {
    return `${workspace} ${this.digest}`;
  }
}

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
    const pull = (cwd: string, own: Environment): Promise<string> =>
      this.engine.ask(["state", "pull"], cwd, { ...env, ...own });
    return this.backend.pulling(this.host, pull).then(jsonIn, (error: UserError) => {
      throw new UserError("state-unreadable", error.message);
    });
  }
}
