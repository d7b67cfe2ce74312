import type { Retry } from "../../state/step";
import type { Duration } from "../validation/duration";
import { toSeconds } from "../validation/prop-checks";
import { checkedLater, parseProps } from "../validation/props";

export interface RetryOptions {
  /** How often the step may run in all, up to 100. */
  readonly attempts: number;
  /**
   * The wait before the second run. It doubles each time, up to a minute.
   * @default 1 second
   */
  readonly delay?: Duration;
}

/** @internal */
export function checkRetry(retry: number | RetryOptions | undefined, where: string): Retry | undefined {
  if (retry === undefined) return undefined;
  const { attempts, delay }: RetryOptions =
    typeof retry === "number"
      ? { attempts: retry }
      : parseProps(retry, { attempts: checkedLater, delay: checkedLater }, where);
  if (!Number.isInteger(attempts) || attempts < 1 || attempts > 100)
    throw new Error(`${where} needs "attempts" from 1 to 100.`);
  return { attempts, delay: toSeconds(delay, `${where}.delay`) ?? 1 };
}
