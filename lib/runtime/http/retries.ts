import { type Retry, USUAL_RETRY } from "../../state/step";
import { pause } from "../processes/waiting";
import { isRateLimited, type RateLimit, retryAfter } from "./rate-limits";
import type { Reply } from "./reply";
import { NetworkError } from "./reply";

const LONGEST_DELAY = 60;

type Attempt = () => Promise<Reply>;
type Outcome = Reply | NetworkError;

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

/** One attempt, however often the rate limit turns it away. */
async function pastRateLimit(attempt: Attempt, { limit, deadline, signal, onRetry }: RetryPolicy): Promise<Reply> {
  if (!limit) return attempt();
  for (;;) {
    const reply = await limit.inTurn(attempt, deadline, signal);
    if (!isRateLimited(reply) || limit.notBefore >= deadline || signal?.aborted) return reply;
    onRetry?.("the API limits its rate", Math.max(0, limit.notBefore - Date.now()) / 1000);
  }
}

/** Why another attempt is worth making, if it is. */
function reasonToRetry(outcome: Outcome, { repeatable, notYet = [], limit, retry }: RetryPolicy): string | undefined {
  if (outcome instanceof NetworkError) return repeatable || !outcome.mayHaveArrived ? "no reply came" : undefined;
  // These are waited out for as long as they may be, and cost no attempt.
  if ((limit && isRateLimited(outcome)) || retry?.status?.includes(outcome.status)) return undefined;
  const mayPass = [429, ...notYet].includes(outcome.status) || (repeatable && outcome.status >= 500);
  return mayPass ? `the API answered ${outcome.status}` : undefined;
}

/** The seconds to wait after the attempt with this number. */
export function delayAfter(outcome: Outcome, count: number, { delay }: Retry): number {
  const asked = outcome instanceof NetworkError ? undefined : retryAfter(outcome);
  return asked ?? Math.min(delay * 2 ** (count - 1), Math.max(delay, LONGEST_DELAY));
}

/** Gives the first reply that is not worth another try, or the last. */
export async function withRetries(attempt: Attempt, policy: RetryPolicy): Promise<Reply> {
  const { deadline, signal, retry = USUAL_RETRY, onRetry } = policy;
  for (let count = 1; ; count++) {
    const outcome = await pastRateLimit(attempt, policy).catch((error: unknown) => {
      if (error instanceof NetworkError) return error;
      throw error;
    });
    const reason = reasonToRetry(outcome, policy);
    const delay = delayAfter(outcome, count, retry);
    if (reason && count < retry.attempts && Date.now() + delay * 1000 < deadline && !signal?.aborted) {
      onRetry?.(reason, delay);
      await pause(delay, signal);
      if (!signal?.aborted) continue;
    }
    if (outcome instanceof NetworkError) throw outcome;
    return outcome;
  }
}
