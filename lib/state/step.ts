import * as v from "valibot";

export type StepName = "create" | "update" | "read" | "destroy";

export const ScriptStepSchema = v.object({
  kind: v.literal("script"),
  interpreter: v.array(v.string()),
  main: v.string(),
  args: v.array(v.string()),
  /** By path below SCRIPT_DIR: text, or the bytes of anything else. */
  files: v.record(v.string(), v.union([v.string(), v.object({ base64: v.string() })])),
});
export type ScriptStep = v.InferOutput<typeof ScriptStepSchema>;

const FunctionStepSchema = v.object({
  kind: v.literal("function"),
  /** The current code: a file in the stack's folder. State never names one. */
  bundle: v.optional(v.string()),
  /** The stored copy of destroy: a CommonJS module, deflated and in base64. */
  code: v.optional(v.string()),
});
export type FunctionStep = v.InferOutput<typeof FunctionStepSchema>;

export const StepSchema = v.variant("kind", [
  ScriptStepSchema,
  FunctionStepSchema,
  /** Without a method, nothing is sent. */
  v.object({ kind: v.literal("http"), method: v.optional(v.string()) }),
]);
export type Step = v.InferOutput<typeof StepSchema>;

export function sendsNothing(step: Step): boolean {
  return step.kind === "http" && step.method === undefined;
}

export const RetrySchema = v.object({
  attempts: v.number(),
  delay: v.number(),
  /** For requests: the statuses by which the API says that it is busy, and has done nothing. */
  status: v.optional(v.array(v.number())),
});
export type Retry = v.InferOutput<typeof RetrySchema>;

/** For a request. */
export const USUAL_RETRY: Retry = { attempts: 4, delay: 0.25 };

/** Only an API that says it is busy is asked again. */
export function withoutRepeats(retry: Retry | undefined): Retry {
  return { ...(retry ?? USUAL_RETRY), attempts: 1 };
}

/** Durations are seconds throughout the protocol. */
export const DEFAULT_TIMEOUT = 1200;

/** All that deleting an object takes, besides its values and its connection. A copy is kept in state. */
export const DestroyConfigSchema = v.object({
  step: StepSchema,
  /** What a program's read step has in place of `step`, so that a read can check the destroy once the code has neither. */
  read: v.optional(StepSchema),
  timeout: v.optional(v.number()),
  retry: v.optional(RetrySchema),
  retain: v.optional(v.boolean()),
  preventDestroy: v.optional(v.boolean()),
  /** The construct's path, if its logical id does not tell it. */
  name: v.optional(v.string()),
});
export type DestroyConfig = v.InferOutput<typeof DestroyConfigSchema>;
