import type { IncomingHttpHeaders } from "node:http";
import fastq from "fastq";
import { TransientError, UserError } from "../../core/diagnostics";
import { withoutLastSlash } from "../../values/url-policy";
import { pause } from "../processes/waiting";
import type { Reply } from "./reply";

const FIRST_WAIT = 0.25;
const LONGEST_GUESS = 30;
/** After this many requests in a row have passed, they go side by side again. */
const CALM = 10;

function numberIn(headers: IncomingHttpHeaders, suffix: "reset" | "remaining"): number | undefined {
  const value = ["x-ratelimit-", "ratelimit-", "x-rate-limit-"].map((prefix) => headers[prefix + suffix]).find(Boolean);
  return /^\d+(\.\d+)?$/.test(String(value)) ? Number(value) : undefined;
}

/** The seconds that `Retry-After` asks for. */
export function retryAfter({ headers }: Reply): number | undefined {
  const value = headers["retry-after"] ?? "";
  const seconds = /^\d+(\.\d+)?$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

/** The seconds until a used-up quota is reset. The header has a span, or an instant in seconds or milliseconds. */
function untilReset({ headers }: Reply): number | undefined {
  const reset = numberIn(headers, "reset");
  if (reset === undefined || (numberIn(headers, "remaining") ?? 0) > 0) return undefined;
  return reset < 1e9 ? reset : Math.max(0, ((reset < 1e12 ? reset * 1000 : reset) - Date.now()) / 1000);
}

/** Whether the request was turned away for coming too soon. */
export function isRateLimited(reply: Reply): boolean {
  return reply.status === 429 || (reply.status === 403 && (retryAfter(reply) ?? untilReset(reply)) !== undefined);
}

/** The back-off that all requests to one origin share. Once one has been turned away, they go one at a time. */
export class RateLimit {
  /** Milliseconds since 1970. */
  notBefore = 0;
  private passed = CALM;
  private refusals = 0;
  private queue: Promise<unknown> = Promise.resolve();

  get isHolding(): boolean {
    return this.passed < CALM;
  }

  async inTurn(send: () => Promise<Reply>, deadline: number, signal: AbortSignal | undefined): Promise<Reply> {
    if (!this.isHolding) return this.noted(await send(), false);
    const turn = this.queue.then(async () => {
      if (this.notBefore >= deadline) {
        throw new TransientError(
          "server-busy",
          'The API limits its rate for longer than "timeout" allows. Raise that, or try again later.',
        );
      }
      while (Date.now() < this.notBefore && !signal?.aborted) await pause((this.notBefore - Date.now()) / 1000, signal);
      if (signal?.aborted) throw new UserError("stopped", "The run was stopped.");
      return this.noted(await send(), true);
    });
    this.queue = turn.catch(() => undefined);
    return turn;
  }

  /** Requests that went side by side count as one refusal. */
  private noted(reply: Reply, alone: boolean): Reply {
    if (!isRateLimited(reply)) {
      if (alone) [this.passed, this.refusals] = [this.passed + 1, 0];
      return reply;
    }
    const guess = Math.min(LONGEST_GUESS, FIRST_WAIT * 2 ** this.refusals);
    const told = retryAfter(reply) ?? untilReset(reply);
    this.notBefore = Math.max(this.notBefore, Date.now() + (told || guess) * 1000);
    this.passed = 0;
    if (alone) this.refusals++;
    return reply;
  }
}

export class RateLimits {
  private readonly limits = new Map<string, RateLimit>();

  of(url: string): RateLimit {
    const { origin } = new URL(url);
    const limit = this.limits.get(origin) ?? new RateLimit();
    this.limits.set(origin, limit);
    return limit;
  }
}

type Write = () => Promise<unknown>;

/** Holds the writes to each API to the fewest at once that any of its resources asks for. */
export class WriteTurns {
  private readonly queues = new Map<string, fastq.queueAsPromised<Write, unknown>>();

  limit(baseUrl: string, most = Infinity): void {
    const queue = this.of(baseUrl);
    queue.concurrency = Math.min(queue.concurrency, most);
  }

  inTurn<T>(baseUrl: string, work: () => Promise<T>): Promise<T> {
    return this.of(baseUrl).push(work) as Promise<T>;
  }

  private of(baseUrl: string): fastq.queueAsPromised<Write, unknown> {
    const key = withoutLastSlash(baseUrl);
    const queue = this.queues.get(key) ?? fastq.promise(async (write: Write) => write(), Infinity);
    this.queues.set(key, queue);
    return queue;
  }
}
