import type { Retry } from "../../state/step";
import { pause } from "../processes/waiting";
import { isRateLimited, type RateLimit, retryAfter } from "./rate-limits";
import type { Reply } from "./reply";
import { NetworkError } from "./request-errors";

const USUAL: Retry = { attempts: 4, delay: 0.25 };
const LONGEST_DELAY = 60;

export interface RetryPolicy {
  readonly deadline: number;
  /** Whether a request that may have arrived can be sent again. One that was turned away always can. */
  readonly repeatable: boolean;
  readonly signal?: AbortSignal;
  readonly retry?: Retry;
  /** More statuses with which this server turns a request away for now. */
  readonly notYet?: readonly number[];
  /** With it, a rate limit is waited out until the deadline, and costs no attempt. */
  readonly limit?: RateLimit;
  /** Told why there is another try, and after how many seconds. */
  readonly onRetry?: (reason: string, seconds: number) => void;
}

export function succeeded({ status }: Reply): boolean {
  return status >= 200 && status < 300;
}

/** Gives the first reply that is not worth another try, or the last. */
export async function withRetries(attempt: () => Promise<Reply>, policy: RetryPolicy): Promise<Reply> {
  const { deadline, repeatable, signal, retry = USUAL, notYet = [], limit, onRetry } = policy;
  for (let count = 1; ;) {
    const outcome = await (limit ? limit.inTurn(attempt, deadline, signal) : attempt()).catch((error: unknown) => {
      if (error instanceof NetworkError) return error;
      throw error;
    });
    const failed = outcome instanceof NetworkError;
    if (!failed && limit && isRateLimited(outcome)) {
      if (limit.notBefore >= deadline || signal?.aborted) return outcome;
      onRetry?.("the API limits its rate", Math.max(0, limit.notBefore - Date.now()) / 1000);
      continue;
    }
    const worthIt = failed
      ? repeatable || !outcome.mayHaveArrived
      : [429, ...notYet].includes(outcome.status) || (repeatable && outcome.status >= 500);
    const delay =
      (failed ? undefined : retryAfter(outcome)) ??
      Math.min(retry.delay * 2 ** (count - 1), Math.max(retry.delay, LONGEST_DELAY));
    if (worthIt && count++ < retry.attempts && Date.now() + delay * 1000 < deadline && !signal?.aborted) {
      onRetry?.(failed ? "no reply came" : `the API answered ${outcome.status}`, delay);
      await pause(delay, signal);
      if (!signal?.aborted) continue;
    }
    if (failed) throw outcome;
    return outcome;
  }
}
