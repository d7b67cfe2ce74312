// What goes wrong, as data. Only `worded` puts a code into a text, and nothing takes it out again.
import type { StepName } from "../state/step";
import { printable } from "../values/json";

/** Every failure at deploy time ends with one of these. They are stable, and docs/troubleshooting.md explains each. */
export const ERROR_CODES = [
  "secret-missing",
  "secret-invalid",
  "secret-moved",
  "value-not-transferred",
  "login-refused",
  "login-reply",
  "login-program",
  "token-expired",
  "broker-conflict",
  "network",
  "certificate",
  "redirect",
  "server-busy",
  "request-invalid",
  "request-refused",
  "script-failed",
  "timed-out",
  "stopped",
  "reply-invalid",
  "no-id",
  "outputs-invalid",
  "secret-in-output",
  "too-large",
  "plan-outdated",
  "record-unreadable",
  "prevent-destroy",
  "imported-elsewhere",
  "held-twice",
  "already-exists",
  "not-ours",
  "login-changed",
  "looks-renamed",
  "looks-forgotten",
  "address-changes",
  "stack-missing",
  "not-planned",
  "state-unreadable",
  "state-stale",
  "function-failed",
  "task-failed",
  "no-single-match",
  "url-in-doubt",
  "login-in-doubt",
  "list-incomplete",
  "masked-field",
  "not-written",
  "not-deleted",
  "field-erased",
  "output-changed",
  "api-rewrites",
  "lasting-drift",
  "first-read",
  "hash-changed",
  "import-may-erase",
  "import-ignored",
  "other-kind",
  "id-would-change",
  "import-not-found",
  "import-unfinished",
  "not-in-lock-file",
  "outputs-lost",
  "pending-object",
  "update-in-doubt",
  "would-orphan",
  "engine-failed",
  "set-up",
  "unexpected",
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

export interface Problem {
  readonly code: ErrorCode;
  readonly message: string;
}

/** A problem of one object or stack. It is an error if it is thrown, and else a warning. */
export interface Diagnostic extends Problem {
  readonly resource: string;
}

/** As the user sees it. */
export function worded({ resource, code, message }: { resource?: string; code: string; message: string }): string {
  return `${resource === undefined ? "" : `${resource}: `}${message} [${code}]`;
}

/** An error whose message we wrote, and which may therefore be shown. */
export class UserError extends Error {
  /** Its message has the resource too. */
  readonly problem: Problem;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly resource?: string,
  ) {
    super(resource === undefined ? message : `${resource}: ${message}`);
    this.problem = { code, message };
  }
}

/** The error by which a problem stops the work on an object. */
export function stop(resource: string, { code, message }: Problem): UserError {
  return new UserError(code, message, resource);
}

/** An error that may pass by itself: a network fault, a timeout or a busy server. */
export class TransientError extends UserError {}

const DISK_FAULTS: Readonly<Record<string, string>> = {
  ENOSPC: "its disk is full",
  EDQUOT: "its disk's quota is used up",
  EROFS: "its disk is read-only",
  EACCES: "this user has no permission",
  ENOENT: "it or its folder does not exist",
};

/** Other errors give only their system code, and the path of a disk's fault, because libraries quote their input in messages. */
export function toUserError(error: unknown): UserError {
  if (error instanceof UserError) return error;
  const [fault, { path }] = [DISK_FAULTS[codeOf(error)], (error ?? {}) as { path?: unknown }];
  if (fault && typeof path === "string")
    return new UserError(
      "set-up",
      `${printable(path)} cannot be used, as ${fault} (${codeOf(error)}). Fix that, and run again.`,
    );
  return new UserError("unexpected", `An unexpected error (${codeOf(error)}) stopped the step.`);
}

/** The same error, after some words on where it arose. */
export function prefixed(prefix: string, error: unknown, resource?: string): UserError {
  const { code, message } = toUserError(error);
  return new UserError(code, `${prefix} ${message}`, resource);
}

/** An error as the user sees it. */
export function explain(error: unknown): string {
  const { resource, problem } = toUserError(error);
  return worded({ resource, ...problem });
}

/** The system's code for an error, such as ENOENT. */
export function codeOf(error: unknown): string {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  return String(typeof code === "string" ? code : name);
}

/** How a step went wrong. */
export interface StepFailure {
  readonly code: ErrorCode;
  /** The rest of a sentence that starts with the step's name. */
  readonly cause: string;
  /** How far it got: nothing was sent; it was refused or gave up; or nobody knows what the API did. */
  readonly reach: "not-started" | "ended" | "unknown";
  /** Whether a create may have made its object. */
  readonly mayExist?: boolean;
  readonly exitCode?: number;
  /** The API has answered, and not that there is no such object. */
  readonly isRefusal?: boolean;
  /** Of a read: the answer is what some APIs give for a name that is free. */
  readonly mayBeVacant?: boolean;
}

const NOTHING_DONE: Readonly<Record<StepName, string>> = {
  create: "Nothing was created.",
  update: "Nothing was changed.",
  read: "",
  destroy: "Nothing was deleted.",
};

const MAY_EXIST =
  'The object may exist. If it does, take it over with "importFrom", or the next run may make a second one.';

export function notStarted(error: unknown): StepFailure {
  const { code, message } = toUserError(error);
  return { code, cause: `could not start. ${message}`, reach: "not-started" };
}

/** `consequence` says what became of the object, or what to do next. */
export function stepError(name: string, step: StepName, failure: StepFailure, consequence?: string): UserError {
  const ifBegun = failure.mayExist ? MAY_EXIST : "";
  const usual = failure.reach === "not-started" ? NOTHING_DONE[step] : ifBegun;
  return new UserError(failure.code, `${step} ${failure.cause} ${consequence ?? usual}`.trimEnd(), name);
}

/** Whether a message with this code may repeat what an API or a function has said. */
export function quotesReply(code: ErrorCode): boolean {
  return code === "request-refused" || code === "function-failed";
}

/** How much of a failed query's output its error shows. */
export const SAID_LIMIT = 4096;

/** A query has no output of its own, so its error carries what its step printed. */
export function withOutput(message: string, output: string): string {
  return output.trim() === "" ? message : `${message}\nIts output:\n${output.trim()}`;
}
