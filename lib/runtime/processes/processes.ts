import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { codeOf, UserError } from "../../core/errors";
import { signalProcess } from "./liveness";
import { Pipes } from "./pipes";
import { requireUnix } from "./system";
import { waitUntil } from "./waiting";
import { Watchdog } from "./watchdog";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Launch {
  readonly command: readonly string[];
  readonly env: Environment;
  readonly cwd: string;
  readonly timeout?: number;
  readonly signal?: AbortSignal;
  /** Gets stderr, and stdout too unless that has a place of its own. Neither is ended. */
  readonly output: Writable;
  readonly stdout?: Writable;
  readonly inheritStdin?: boolean;
  /** With it, the program is Node and gets a channel for messages. */
  readonly onStart?: (child: ChildProcess) => void;
  /** Called at the end if its output stops in the middle of a line. */
  readonly onOpenLine?: () => void;
}

export interface Exit {
  readonly code?: number;
  /** How it went wrong, as the rest of a sentence about the program. */
  readonly problem?: string;
  /** Why we ended it, if we did. */
  readonly stopped?: "stopped" | "timed-out";
}

export const STOPPED: Exit = { problem: "was stopped", stopped: "stopped" };

export function timedOut(seconds: number): Exit {
  return { problem: `ran past ${seconds}s and was stopped. Raise "timeout" if that is normal`, stopped: "timed-out" };
}

/** Seconds from SIGTERM to SIGKILL. */
const GRACE = 2;
/** A background child may keep the pipe open for ever, so after the exit it is read only for this many milliseconds. */
const DRAIN = 200;

async function stopGroup(group: number): Promise<void> {
  signalProcess(-group, "SIGTERM");
  await waitUntil(() => !signalProcess(-group, 0), GRACE);
  signalProcess(-group, "SIGKILL");
}

/** Copies with back-pressure until the result is called, which reads the rest however slow the sink is. */
function forward(reader: Readable, sink: Writable): () => Promise<void> {
  const ended = new Promise<void>((resolve) => reader.once("close", resolve));
  reader.on("error", () => undefined).pipe(sink, { end: false });
  return async () => {
    reader.unpipe(sink).on("data", (chunk: Buffer) => sink.write(chunk));
    reader.resume();
    // The second wait lets input that is ready be read, even if the event loop was held up for the whole of the first.
    const timer = setTimeout(() => setImmediate(() => reader.destroy()), DRAIN);
    await ended;
    clearTimeout(timer);
  };
}

/** Runs programs in process groups of their own, without a terminal, and never leaves one running when told to stop. */
export class Processes {
  private readonly pipes: Pipes;
  private readonly watchdog: Watchdog;

  constructor(folder: string) {
    this.pipes = new Pipes(folder);
    this.watchdog = new Watchdog(folder);
  }

  async run(launch: Launch): Promise<Exit> {
    if (launch.signal?.aborted) return STOPPED;
    requireUnix();
    const [program = "", ...args] = launch.command;
    const errors = this.pipes.open();
    const output = launch.stdout && this.pipes.open();
    const drains = [forward(errors.reader, launch.output)];
    let isOpen = false;
    errors.reader.on("data", (chunk: Buffer) => (isOpen = chunk.at(-1) !== 0x0a));
    if (output && launch.stdout) drains.push(forward(output.reader, launch.stdout));
    try {
      let child: ChildProcess;
      try {
        child = spawn(program, args, {
          cwd: launch.cwd,
          env: { ...launch.env, PWD: launch.cwd },
          detached: true,
          stdio: [
            launch.inheritStdin ? "inherit" : "ignore",
            (output ?? errors).writer,
            errors.writer,
            ...(launch.onStart ? ["ipc" as const] : []),
          ],
          serialization: "advanced",
        });
      } finally {
        for (const pipe of output ? [errors, output] : [errors]) closeSync(pipe.writer);
      }
      if (child.pid === undefined) await once(child, "spawn");
      launch.onStart?.(child);
      return await this.supervise(child, child.pid as number, launch);
    } catch (error) {
      const advice =
        codeOf(error) === "ENOENT" ? "Install it where Terraform runs, or fix PATH" : "Check that it can be run";
      const split = /^[^/]* /.test(program) ? ", and give each argument as a string of its own" : "";
      throw new UserError(
        "program-missing",
        `"${program}" could not be started (${codeOf(error)}). ${advice}${split}.`,
      );
    } finally {
      await Promise.all(drains.map((drain) => drain()));
      if (isOpen) launch.onOpenLine?.();
    }
  }

  private async supervise(child: ChildProcess, group: number, { timeout, signal }: Launch): Promise<Exit> {
    const unwatch = this.watchdog.watch(group);
    let stopped: { exit: Exit; done: Promise<void> } | undefined;
    const stop = (exit: Exit): void => void (stopped ??= { exit, done: stopGroup(group) });
    const interrupt = (): void => stop(STOPPED);
    const timer = timeout === undefined ? undefined : setTimeout(stop, timeout * 1000, timedOut(timeout));
    signal?.addEventListener("abort", interrupt);
    const [code, killedBy] = (await once(child, "exit")) as [number | null, string | null];
    clearTimeout(timer);
    signal?.removeEventListener("abort", interrupt);
    await stopped?.done;
    unwatch();
    if (stopped) return stopped.exit;
    if (code === null) return { problem: `was killed by ${killedBy}` };
    return { code, problem: code === 0 ? undefined : `exited with status ${code}` };
  }

  /** Waits for the programs that are being stopped. */
  async ended(): Promise<void> {
    await waitUntil(() => this.watchdog.idle, GRACE + 1);
  }

  release(): void {
    this.watchdog.release();
  }
}
