import { setMaxListeners } from "node:events";
import { writeFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { explain, SAID_LIMIT, UserError, withOutput } from "../../core/diagnostics";
import { COMMAND_PID } from "../../protocol/surroundings";
import { type Caller, nameOf, type Run } from "../lifecycle/run";
import { Collector } from "../processes/output";
import { isAlive, sayBeside } from "../processes/system";
import { logOf } from "../steps/driver";
import { type ClientRequest, dispatch, isQuery, parseRequest } from "./dispatch";

/** Writes to a client for as long as it listens, and then discards, so that a rollback is never held up by its output. */
function whileListening(response: ServerResponse): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done): void {
      if (response.destroyed || response.write(chunk)) return done();
      const resume = (): void => {
        response.off("drain", resume).off("close", resume);
        done();
      };
      response.on("drain", resume).on("close", resume);
    },
  });
}

/** Answers clients, and stops the work of any that has gone. */
export class JobServer {
  private readonly active = new Map<AbortController, { readonly check: () => void; readonly done: Promise<void> }>();
  private stopping = false;

  constructor(
    private readonly run: Run,
    private readonly engine: number,
    /** Settles when no earlier run of this stack is still rolling back. */
    private readonly turn: Promise<void>,
  ) {}

  readonly handle = (incoming: IncomingMessage, response: ServerResponse): void => {
    buffer(incoming).then(
      (body) => this.start(incoming.url?.slice(1) ?? "", parseRequest(body.toString()), response),
      () => response.destroy(),
    );
  };

  /** Terraform kills a client without a signal that it could catch, and its curl may live on. */
  checkClients(): void {
    for (const { check } of this.active.values()) check();
  }

  /** Stops every job, and waits for the rollbacks that follow. */
  async stop(): Promise<void> {
    this.stopping = true;
    for (const stop of this.active.keys()) stop.abort();
    await Promise.all([...this.active.values()].map(({ done }) => done));
  }

  private start(verb: string, request: ClientRequest, response: ServerResponse): void {
    const stop = new AbortController();
    // Each of the look-up's reads listens to it, and those run side by side.
    setMaxListeners(0, stop.signal);
    // A rollback may still need a new token.
    if (this.stopping && verb !== "renew") stop.abort();
    response.on("close", () => response.writableFinished || stop.abort());
    const isGone = (): boolean => {
      if (request.client !== undefined && !(isAlive(request.client) && isAlive(this.engine))) response.destroy();
      return response.destroyed || stop.signal.aborted;
    };
    const caller = { run: this.run, resource: request.resource, agent: this.run.agent, signal: stop.signal, isGone };
    const done = this.answer(verb, caller, request, response)
      .catch(() => void response.destroy())
      .finally(() => this.active.delete(stop));
    this.active.set(stop, { check: isGone, done });
  }

  private async answer(
    verb: string,
    partial: Omit<Caller, "output">,
    request: ClientRequest,
    response: ServerResponse,
  ): Promise<void> {
    const { redactor, scratch, env } = this.run.agent.host;
    const collected = isQuery(verb) ? new Collector(SAID_LIMIT) : undefined;
    const sink = collected ?? whileListening(response);
    const output = redactor.stream();
    // The engine shows nothing that a data source prints.
    const notify = (line: string): void => {
      if (!output.writableEnded)
        return collected ? sayBeside(Number(env[COMMAND_PID] ?? this.engine), line) : void output.write(line);
    };
    const caller = { ...partial, output, notify };
    caller.output.pipe(sink);

    const log = logOf(caller, nameOf(caller));
    await log.waitingFor("an earlier run of this stack to end its rollback", () => this.turn);
    const engineCommand = (): string | undefined => this.run.engine.asking.map((one) => `Terraform's ${one}`)[0];
    const result = await log
      .waitingFor(engineCommand, () => dispatch(verb, caller, request))
      .catch((error: unknown) => ({
        error: error instanceof UserError ? explain(error) : `${nameOf(caller)}: ${verb} failed. ${explain(error)}`,
      }));
    caller.output.end(result?.error && !collected ? `\n${result.error}\n` : undefined);
    await finished(sink);

    if (collected) {
      response.end(
        JSON.stringify(result?.error ? { error: redactor.redact(withOutput(result.error, collected.text)) } : result),
      );
    } else if (result?.error) {
      // A reply that is cut short is the failure. The file tells the client that the cause has been given. A full disk must
      // not keep that cause from the user.
      await writeFile(join(scratch.folder, `failed.${request.client}`), "").catch(() => undefined);
      response.write("", () => response.socket?.end());
    } else {
      response.end();
    }
  }
}
