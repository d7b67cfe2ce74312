import { toUserError, UserError } from "../../core/errors";
import type { ErrorCode } from "../../protocol/error-codes";
import type { StepName } from "../../state/step";
import type { Exit } from "../processes/processes";

/** How a step went wrong. */
export interface StepFailure {
  readonly code: ErrorCode;
  /** The rest of a sentence that starts with the step's name. */
  readonly cause: string;
  /** How far it got: nothing was sent; it was refused or gave up; or nobody knows what the API did. */
  readonly reach: "not-started" | "ended" | "unknown";
  /** Whether a create may have made its object. */
  readonly mayExist?: boolean;
}

const NOTHING_DONE: Readonly<Record<StepName, string>> = {
  create: "Nothing was created.",
  update: "Nothing was changed.",
  read: "",
  destroy: "Nothing was deleted.",
};

const MAY_EXIST =
  'The object may exist. If it does, take it over with "importFrom": another run would make a second one.';

export function notStarted(error: unknown): StepFailure {
  const { code, message } = toUserError(error);
  return { code, cause: `could not start. ${message}`, reach: "not-started" };
}

/** The one place where a failure is put in words. `consequence` says what became of the object, or what to do next. */
export function stepError(name: string, step: StepName, failure: StepFailure, consequence?: string): UserError {
  const usual = failure.reach === "not-started" ? NOTHING_DONE[step] : failure.mayExist ? MAY_EXIST : "";
  return new UserError(failure.code, `${name}: ${step} ${failure.cause} ${consequence ?? usual}`.trimEnd());
}

/** We cannot see what a program has sent, so any create that began may have made its object. */
export function failureOf({ code, problem, stopped }: Exit, step: StepName): StepFailure | undefined {
  if (problem === undefined) return undefined;
  const mayExist = step === "create";
  if (code === undefined) return { code: stopped ?? "script-failed", cause: `${problem}.`, reach: "unknown", mayExist };
  return {
    code: "script-failed",
    cause: `${problem}. Fix the cause in its output, and run again.`,
    reach: "ended",
    mayExist,
  };
}
