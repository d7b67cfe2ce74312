import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { valueAt, withValueAt } from "../../values/field-path";
import { type Json, parseJson, toJson, toText } from "../../values/json";
import type { Environment } from "../processes/processes";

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
    this.digest = createHash("sha256")
      .update(toJson(this.config) + (env.TF_HTTP_ADDRESS ?? ""))
      .digest("hex")
      .slice(0, 16);
  }

  /** Where the local backend keeps a workspace's state. */
  fileOf(workspace: string): string {
    const setting = (name: string): string => toText(valueAt(this.config, [name]) ?? "");
    return workspace === "default"
      ? resolve(this.stackFolder, setting("path") || STATE_NAME)
      : resolve(this.stackFolder, setting("workspace_dir") || `${STATE_NAME}.d`, workspace, STATE_NAME);
  }

  /**
   * The variables under which the engine reads state while a run holds the lock. In a named workspace, Consul's backend takes
   * that even to read, so it gets a data folder of its own, in `folder`, whose saved settings have locking off.
   */
  withoutLock(folder: string): Environment {
    if (valueAt(this.saved, ["backend", "type"]) !== "consul") return {};
    for (const name of readdirSync(this.dataFolder).filter((one) => one !== STATE_NAME))
      symlinkSync(join(this.dataFolder, name), join(folder, name));
    writeFileSync(join(folder, STATE_NAME), toJson(withValueAt(this.saved, ["backend", "config", "lock"], false)));
    return { TF_DATA_DIR: folder };
  }

  /** Names the state that a run in this workspace seems to write to. */
  stateName(workspace: string): string {
    return `${workspace} ${this.digest}`;
  }
}
