import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ScriptStep } from "../../state/step";

/** The private folder of a run: unpacked scripts, and the files of each running one. */
export class Scratch {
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
        writeFileSync(path, typeof content === "string" ? content : Buffer.from(content.base64, "base64"), {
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
