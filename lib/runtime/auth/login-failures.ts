import { TransientError, type UserError } from "../../core/errors";
import type { Broker } from "../../state/broker";
import { isReread } from "./token";

/** What follows a login that failed. */
export interface Rest {
  /** How long it is not tried again. */
  readonly seconds: number;
  /** Whether a step that has no token sits the rest out, rather than fail. */
  readonly isWorthWaiting: boolean;
}

const REST_AFTER_FAULT = 5;
const LONGEST_REST = 30;
const RESTS_WAITED_FOR = 3;

/** `count` is the number of failures in a row, with this one. `hasWorked` tells whether a login of this run succeeded. */
export function restAfter(error: UserError, broker: Broker, count: number, hasWorked: boolean): Rest {
  if (isReread(broker)) return { seconds: 0, isWorthWaiting: false };
  // Its requests have had their own retries.
  if (error instanceof TransientError) return { seconds: REST_AFTER_FAULT, isWorthWaiting: false };
  // Repeating a rejected login is how accounts get locked. A program does not say whether it was rejected, and gets the
  // benefit of the doubt once it has worked.
  const isRejected = error.code === "login-refused" || (error.code === "login-reply" && broker.source.kind === "http");
  if (isRejected || !hasWorked) return { seconds: Infinity, isWorthWaiting: false };
  return { seconds: Math.min(2 ** (count - 1), LONGEST_REST), isWorthWaiting: count <= RESTS_WAITED_FOR };
}
