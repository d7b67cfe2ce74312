import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Writable } from "node:stream";
import { UserError } from "../../core/errors";
import { requireUnix } from "./system";

const WATCH = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1"`;

/** A shell that outlives us. If we are killed its input ends, and it kills our scripts and removes their token files. */
export class Watchdog {
  private readonly groups = new Set<number>();
  private readonly shell: ChildProcessByStdio<Writable, null, null>;

  constructor(folder: string) {
    this.shell = spawn("sh", ["-c", WATCH, "cdktf-scripted-watchdog", folder], {
      cwd: "/",
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.shell.on("error", () => undefined);
    if (this.shell.pid === undefined) {
      requireUnix();
      throw new UserError("set-up", '"sh" could not be started. Put it on the PATH.');
    }
    this.shell.stdin.on("error", () => undefined);
  }

  /** Watches a process group until the result is called. */
  watch(group: number): () => void {
    const tell = (): void => void this.shell.stdin.write(`${[...this.groups].join(" ")}\n`);
    this.groups.add(group);
    tell();
    return () => {
      this.groups.delete(group);
      tell();
    };
  }

  get idle(): boolean {
    return this.groups.size === 0;
  }

  release(): void {
    this.shell.kill("SIGKILL");
  }
}
