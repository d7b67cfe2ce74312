import { type ChildProcess, type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Writable } from "node:stream";
import { codeOf, UserError } from "../../core/diagnostics";
import { forward, type Pipe, Pipes } from "./output";
import { requireUnix, signalProcess } from "./system";
import { waitUntil } from "./waiting";

export type Environment = Readonly<Record<string, string | undefined>>;

interface Launch {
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
  /** With it, what the program leaves running in its process group is stopped, and this is told. */
  readonly onLeftRunning?: () => void;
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
/** Seconds for a child that a program started last of all to end, or to get as far as its `setsid`. */
const TO_LEAVE = 0.25;

async function stopGroup(group: number): Promise<void> {
  signalProcess(-group, "SIGTERM");
  await waitUntil(() => !signalProcess(-group, 0), GRACE);
  signalProcess(-group, "SIGKILL");
}

/** Closes our ends for writing, so that each pipe ends with the program. */
function spawnInGroup(launch: Launch, stdout: Pipe, stderr: Pipe): ChildProcess {
  const [program = "", ...args] = launch.command;
  try {
    return spawn(program, args, {
      cwd: launch.cwd,
      env: { ...launch.env, PWD: launch.cwd },
      detached: true,
      stdio: [
        launch.inheritStdin ? "inherit" : "ignore",
        stdout.writer,
        stderr.writer,
        ...(launch.onStart ? ["ipc" as const] : []),
      ],
      serialization: "advanced",
    });
  } finally {
    for (const pipe of new Set([stderr, stdout])) closeSync(pipe.writer);
  }
}

function notStarted({ command: [program = ""] }: Launch, code: string): UserError {
  const advice = code === "ENOENT" ? "Install it where Terraform runs, or fix PATH" : "Check that it can be run";
  const split = /^[^/]* /.test(program) ? ", and give each argument as a string of its own" : "";
  return new UserError("set-up", `"${program}" could not be started (${code}). ${advice}${split}.`);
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
    const stderr = this.pipes.open();
    const stdout = launch.stdout ? this.pipes.open() : stderr;
    const drains = [forward(stderr.reader, launch.output)];
    if (launch.stdout) drains.push(forward(stdout.reader, launch.stdout));
    let isOpen = false;
    let group: number | undefined;
    stderr.reader.on("data", (chunk: Buffer) => (isOpen = chunk.at(-1) !== 0x0a));
    try {
      const child = spawnInGroup(launch, stdout, stderr);
      if (child.pid === undefined) await once(child, "spawn");
      launch.onStart?.(child);
      const exit = await this.supervise(child, child.pid as number, launch);
      if (!exit.stopped) group = child.pid;
      return exit;
    } catch (error) {
      throw notStarted(launch, codeOf(error));
    } finally {
      await Promise.all(drains.map((drain) => drain()));
      if (isOpen) launch.onOpenLine?.();
      // After the output has been read, so that a child which only copies that can finish.
      if (group !== undefined) await this.stopWhatIsLeft(group, launch);
    }
  }

  private async stopWhatIsLeft(group: number, { onLeftRunning }: Launch): Promise<void> {
    if (!onLeftRunning) return;
    const isEmpty = (): boolean => !signalProcess(-group, 0);
    await waitUntil(isEmpty, TO_LEAVE);
    if (isEmpty()) return;
    onLeftRunning();
    await stopGroup(group).finally(this.watchdog.watch(group));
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

const WATCH = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1"`;

/** A shell that outlives us. If we are killed its input ends, and it kills our scripts and removes their token files. */
class Watchdog {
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
