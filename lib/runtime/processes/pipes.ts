import { execFileSync } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";

const BATCH = 12;

export interface Pipe {
  readonly reader: Socket;
  /** The caller closes it once the child has it. */
  readonly writer: number;
}

/**
 * Real pipes for children's output. What Node calls a pipe is a socket, on which `> /dev/stderr` fails, and it cannot
 * give one to both stdout and stderr, which keeps their order.
 */
export class Pipes {
  private readonly free: string[] = [];
  private made = 0;

  constructor(private readonly folder: string) {}

  open(): Pipe {
    if (this.free.length === 0) {
      const paths = Array.from({ length: BATCH }, () => join(this.folder, `pipe.${this.made++}`));
      execFileSync("mkfifo", ["-m", "600", ...paths], {
        stdio: "ignore",
        env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
      });
      this.free.push(...paths);
    }
    const path = this.free.pop() as string;
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(path, constants.O_WRONLY);
    const reader = new Socket({ fd, readable: true, writable: false });
    // One that a background process still holds never ends, and so is never used again.
    reader.on("end", () => this.free.push(path));
    return { reader, writer };
  }
}
