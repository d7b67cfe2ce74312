import { type Retry, USUAL_RETRY } from "../../state/step";
import { backOff, pause } from "../processes/waiting";
import { isRateLimited, type RateLimit, retryAfter } from "./rate-limits";
import { NetworkError, type Patience, type Reply, SilenceError } from "./reply";

/** Seconds of silence after which an attempt is given up: a read's first, and any at the least. */
const SILENCE = { first: 30, shortest: 2 };

type Attempt = (patience: Patience) => Promise<Reply>;
type Outcome = Reply | NetworkError;

export interface RetryPolicy {
  readonly deadline: number;
  /** Whether a request that may have arrived can be sent again. One that was turned away always can. */
  readonly repeatable: boolean;
  /** It changes nothing, so after a silence it is sent again whatever `repeatable` and `retry` say. */
  readonly onlyReads?: boolean;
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
async function pastRateLimit(
  attempt: () => Promise<Reply>,
  { limit, deadline, signal, onRetry }: RetryPolicy,
): Promise<Reply> {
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
  return asked ?? backOff(delay, count);
}

/**
 * A read or a connection gets twice as long after each silence. A write gets a quarter of the time, since the API may still be at
 * work on it. No attempt is given up in the second half of the time, which is for an API that is just slow.
 */
function patienceFor(policy: RetryPolicy, start: number, silences: number, hasAttemptsLeft: boolean): Patience {
  const whole = (policy.deadline - start) / 1000;
  const inFirstHalf = (seconds: number): number =>
    (Date.now() - start) / 1000 + seconds <= whole / 2 ? seconds : Infinity;
  const quarter = Math.max(SILENCE.shortest, whole / 4);
  const toConnect = inFirstHalf(Math.min(SILENCE.first * 2 ** silences, quarter));
  if (policy.onlyReads) return { toConnect, onceConnected: toConnect };
  return { toConnect, onceConnected: policy.repeatable && hasAttemptsLeft ? inFirstHalf(quarter) : Infinity };
}

/** One attempt, however often it is given up for its silence. */
async function pastSilence(
  attempt: Attempt,
  policy: RetryPolicy,
  start: number,
  hasAttemptsLeft: boolean,
): Promise<Reply> {
  for (let silences = 0; ; silences++) {
    try {
      return await pastRateLimit(() => attempt(patienceFor(policy, start, silences, hasAttemptsLeft)), policy);
    } catch (error) {
      if (!(error instanceof SilenceError) || (error.mayHaveArrived && !policy.onlyReads)) throw error;
      policy.onRetry?.("no reply came", 0);
    }
  }
}

/** Gives the first reply that is not worth another try, or the last. */
export async function withRetries(attempt: Attempt, policy: RetryPolicy): Promise<Reply> {
  const { deadline, signal, retry = USUAL_RETRY, onRetry } = policy;
  const start = Date.now();
  for (let count = 1; ; count++) {
    const outcome = await pastSilence(attempt, policy, start, count < retry.attempts).catch((error: unknown) => {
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
