import { spawnSync } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { type Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { codeOf, UserError } from "../../core/diagnostics";
import { decodeText } from "../../values/json";

const BATCH = 12;
/** A background child may keep the pipe open for ever, so after the exit it is read only for this many milliseconds. */
const DRAIN = 200;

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
      const { status, stderr, error } = spawnSync("mkfifo", ["-m", "600", ...paths], {
        encoding: "utf8",
        env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
      });
      if (status !== 0) {
        const cause = error ? `mkfifo: ${codeOf(error)}` : stderr.replace(/^.*: |\n[^]*/g, "");
        throw new UserError(
          "set-up",
          `No pipe can be made in ${this.folder} (${cause}). Fix that, or set TMPDIR to another folder.`,
        );
      }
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

/** Copies with back-pressure until the result is called, which reads the rest however slow the sink is. */
export function forward(reader: Readable, sink: Writable): () => Promise<void> {
  const ended = new Promise<void>((resolve) => reader.once("close", resolve));
  reader.on("error", () => undefined).pipe(sink, { end: false });
  return async () => {
    reader.unpipe(sink).on("data", (chunk: Buffer) => sink.write(chunk));
    reader.resume();
    // The second wait lets input that is ready be read, even if the event loop was held up for the whole of the first.
    const timer = setTimeout(() => void setImmediate().then(() => reader.destroy()), DRAIN);
    await ended;
    clearTimeout(timer);
  };
}

/** For output that nobody is to see. */
export function discarding(): Writable {
  return new Writable({ write: (_chunk, _encoding, done): void => done() });
}

/** Keeps the last `limit` bytes that are written to it. */
export class Collector extends Writable {
  overflowed = false;
  bytes: Buffer = Buffer.alloc(0);

  constructor(
    private readonly limit: number,
    private readonly onOverflow?: () => void,
  ) {
    super();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    const all = Buffer.concat([this.bytes, chunk]);
    this.bytes = all.subarray(-this.limit);
    if (all.length > this.limit) {
      this.overflowed = true;
      this.onOverflow?.();
    }
    done();
  }

  get text(): string {
    return decodeText(this.bytes);
  }
}
