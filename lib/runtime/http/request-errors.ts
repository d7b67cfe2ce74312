import { TransientError, UserError } from "../../core/errors";
import type { ErrorCode } from "../../protocol/error-codes";

/** No whole reply came. Another try may get one. */
export class NetworkError extends TransientError {
  constructor(
    code: ErrorCode,
    message: string,
    /** False only if there was never a connection to send it on. */
    readonly mayHaveArrived: boolean,
  ) {
    super(code, message);
  }
}

/** A request failed after it was sent, and would fail in the same way again. */
export class SentRequestError extends UserError {
  readonly mayHaveArrived: boolean = true;
}

/** Whether the server may have acted on the request that ended with this error. */
export function mayHaveArrived(error: unknown): boolean {
  return (error instanceof NetworkError || error instanceof SentRequestError) && error.mayHaveArrived;
}
