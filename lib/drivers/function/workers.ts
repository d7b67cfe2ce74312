import type { ChildProcess } from "node:child_process";
import { join } from "node:path";
import { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { explain, UserError } from "../../core/diagnostics";
import { SHIPPED_FOLDER } from "../../protocol/surroundings";
import type { Host } from "../../runtime/processes/host";
import { type Environment, type Exit, STOPPED, timedOut } from "../../runtime/processes/processes";
import { toJson } from "../../values/json";
import type { FromWorker, StepCall, StepOutcome, StepServices, ToWorker } from "./call-step";

interface WorkerCall {
  readonly call: StepCall;
  readonly services: StepServices;
  readonly output: Writable;
  readonly timeout: number;
  readonly signal?: AbortSignal;
}

export interface WorkerResult {
  readonly outcome?: StepOutcome;
  /** How the process ended, if it did before the step, or was told to. */
  readonly exit?: Exit;
}

/** A process that runs the steps of one bundle, one at a time. */
class Worker {
  reusable = true;
  readonly ended: Promise<Exit>;
  private child?: ChildProcess;
  private current?: WorkerCall & { readonly done: (outcome: StepOutcome) => void };
  private readonly stopping = new AbortController();

  constructor(program: string, bundle: string, env: Environment, host: Host) {
    const output = new Writable({
      write: (chunk: Buffer, _encoding, done): void =>
        this.current ? void this.current.output.write(chunk, () => done()) : done(),
    });
    const onStart = (child: ChildProcess): void => {
      this.child = child.on("message", (message: FromWorker) => void this.hear(message));
    };
    const command = [process.execPath, "--enable-source-maps", program, bundle];
    this.ended = host.processes
      .run({
        command,
        env,
        cwd: host.project,
        output,
        signal: this.stopping.signal,
        onStart,
        onLeftRunning: () => undefined,
      })
      .finally(() => (this.reusable = false));
  }

  async run(work: WorkerCall): Promise<WorkerResult> {
    let stopped: Exit | undefined;
    let outcome: StepOutcome | undefined;
    const stop = (exit: Exit): void => {
      stopped ??= exit;
      void this.stop();
    };
    const interrupt = (): void => stop(STOPPED);
    const timer = setTimeout(stop, work.timeout * 1000, timedOut(work.timeout));
    work.signal?.addEventListener("abort", interrupt);
    try {
      const answered = new Promise<void>(
        (resolve) => (this.current = { ...work, done: (given): void => ((outcome = given), resolve()) }),
      );
      this.tell({ type: "call", call: work.call });
      const exit = await Promise.race([answered, this.ended]);
      // What it printed is in a pipe, which is read in the same turn as its answer or the next.
      await (this.reusable && !stopped ? setImmediate().then(() => setImmediate()) : this.ended);
      return { outcome, exit: stopped ?? (outcome ? undefined : (exit ?? undefined)) };
    } finally {
      clearTimeout(timer);
      work.signal?.removeEventListener("abort", interrupt);
      this.current = undefined;
    }
  }

  async stop(): Promise<void> {
    this.reusable = false;
    this.stopping.abort();
    await this.ended.catch(() => undefined);
  }

  private tell(message: ToWorker): void {
    this.child?.send(message, () => undefined);
  }

  private async hear(message: FromWorker): Promise<void> {
    if (message.type === "done") {
      this.reusable &&= message.reusable;
      return this.current?.done(message.outcome);
    }
    const { number, service, argument } = message;
    try {
      if (!this.current) throw new UserError("stopped", "The step has ended.");
      this.tell({ type: "answer", number, value: await this.current.services[service](argument as never) });
    } catch (error) {
      this.tell({ type: "answer", number, error: explain(error) });
    }
  }
}

/** Keeps workers between steps, since starting Node takes longer than most requests. */
export class Workers {
  private readonly idle = new Map<string, Worker[]>();

  constructor(
    private readonly host: Host,
    private readonly stackFolder: string,
  ) {}

  /** Only steps with the same `login` share a process. */
  async run(bundle: string, login: string, work: WorkerCall): Promise<WorkerResult> {
    const key = toJson([bundle, login]);
    const idle = (this.idle.get(key) ?? []).filter(({ reusable }) => reusable);
    const worker =
      idle.pop() ?? new Worker(join(this.stackFolder, SHIPPED_FOLDER, "worker.cjs"), bundle, work.call.env, this.host);
    this.idle.set(key, idle);
    const result = await worker.run(work);
    if (worker.reusable) this.idle.get(key)?.push(worker);
    return result;
  }

  async stop(): Promise<void> {
    await Promise.all([...this.idle.values()].flat().map((worker) => worker.stop()));
  }
}
