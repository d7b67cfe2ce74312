import { mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { ScriptStep } from "../../state/step";
import type { JsonObject } from "../../values/json";
import { Redactor } from "../redaction/redactor";
import { writeFile } from "./files";
import { Origins } from "./liveness";
import { type Environment, Processes } from "./processes";
import { requireNode } from "./system";

/** The private folder of a run: unpacked scripts, and the files of each running one. */
class ScratchFolder {
  private readonly unpacked = new Map<string, string>();
  private count = 0;

  constructor(readonly folder: string) {}

  /** Gives the script's SCRIPT_DIR and the command that runs it. */
  unpack(step: ScriptStep): { folder: string; command: string[] } {
    const key = JSON.stringify(step.files);
    let folder = this.unpacked.get(key);
    if (folder === undefined) {
      folder = join(this.folder, `script.${this.count++}`);
      for (const [name, content] of Object.entries(step.files)) {
        const path = join(folder, name);
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        writeFile(path, typeof content === "string" ? content : Buffer.from(content.base64, "base64"), {
          mode: 0o700,
        });
      }
      this.unpacked.set(key, folder);
    }
    return { folder, command: [...step.interpreter, join(folder, step.main), ...step.args] };
  }

  /** Lends a folder that is removed, with the token file in it, as soon as the work ends. */
  async withFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = join(this.folder, `job.${this.count++}`);
    mkdirSync(folder, { mode: 0o700 });
    try {
      return await work(folder);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}

/** One login of a broker. */
export interface Login {
  readonly variables: Readonly<Record<string, string>>;
  /** Whether an API may answer 403, and not 401, once it has ended. */
  readonly endsWith403: boolean;
  /** Logs in anew, after an API has refused it. */
  replace(): Promise<unknown>;
}

/** The machine as a step sees it: its programs, its private folder, and the secrets that it has learnt. */
export class Host {
  readonly redactor = new Redactor();
  readonly origins = new Origins();
  readonly scratch: ScratchFolder;
  readonly processes: Processes;
  /** The values that Terraform has transferred, by name. */
  readonly transferred = new Map<string, string>();
  /** The tokens of each running script, by its TOKEN_ENV_FILE, for when it asks for new ones. */
  readonly stepTokens = new Map<string, { replace(held: Environment): Promise<void> }>();
  /** For `Secret.fromBroker`. The run's token caches answer it. */
  loginOf?: (broker: JsonObject) => Promise<Login>;
  /** What a script sources to ask. */
  readonly renewFile: string;
  /** Fires when the run is over, to stop logins that nothing waits for any more. */
  readonly closing = new AbortController();

  constructor(
    folder: string,
    readonly project: string,
    /** What secrets are read from, and what logins run in. */
    readonly env: Environment,
    /** The shell command that asks for new tokens. Only the agent can be asked. */
    renewCommand = "true",
  ) {
    try {
      requireNode();
      this.processes = new Processes(folder);
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
    this.renewFile = join(folder, "renew.sh");
    writeFile(this.renewFile, `${renewCommand} && . "$TOKEN_ENV_FILE"\n`);
    this.scratch = new ScratchFolder(folder);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.processes.ended();
    rmSync(this.scratch.folder, { recursive: true, force: true });
    this.processes.release();
  }
}

/** A path as the user wrote it: from the project folder or, with `~/`, from the home folder. */
export function projectPath(path: string, { env, project }: Host): string {
  return resolve(
    project,
    path.replace(/^~(?=\/)/, () => env.HOME || homedir()),
  );
}
