import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redactor } from "../redaction/redactor";
import { type Environment, Processes } from "./processes";
import { Scratch } from "./scratch";
import { requireNode } from "./system";

/** The machine as a step sees it: its programs, its private folder, and the secrets that it has learnt. */
export class Host {
  readonly redactor = new Redactor();
  readonly scratch: Scratch;
  readonly processes: Processes;
  /** The values that Terraform has transferred, by name. */
  readonly transferred = new Map<string, string>();
  /** The tokens of each running script, by its TOKEN_ENV_FILE, for when it asks for new ones. */
  readonly stepTokens = new Map<string, { replace(held: Environment): Promise<void> }>();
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
    writeFileSync(this.renewFile, `${renewCommand} && . "$TOKEN_ENV_FILE"\n`);
    this.scratch = new Scratch(folder);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.processes.ended();
    rmSync(this.scratch.folder, { recursive: true, force: true });
    this.processes.release();
  }
}
