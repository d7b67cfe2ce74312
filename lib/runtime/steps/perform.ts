import { toUserError, UserError } from "../../core/errors";
import { runFunctionStep } from "../../drivers/function/function-step";
import { runRestStep } from "../../drivers/rest/rest-step";
import { runScriptStep } from "../../drivers/script/script-step";
import type { Broker } from "../../state/broker";
import { secretVariablesIn } from "../../state/secret-ref";
import { DEFAULT_TIMEOUT } from "../../state/step";
import { pick } from "../../values/json";
import { StepTokens } from "../auth/step-tokens";
import type { Environment } from "../processes/processes";
import { pause } from "../processes/waiting";
import { readWriteOnly } from "../secrets/read-secret";
import { notStarted, stepError } from "./failure";
import { logOf } from "./log";
import type { StepCaller, StepRequest, StepResult, StepRuntime } from "./request";

const LONGEST_DELAY = 60;

/** An environment less the variables that the brokers log in with, and those that would get in their tokens' way. */
export function inheritedBy(env: Environment, brokers: readonly Broker[], tokens: StepTokens): Environment {
  const hidden = [...secretVariablesIn(brokers), ...tokens.hidden];
  return pick(env, (name) => !hidden.includes(name));
}

/** Rejects as soon as the signal fires. The login itself goes on, since other steps may be waiting for it. */
async function unlessStopped<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(new UserError("stopped", "The run was stopped."));
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", stop));
  });
}

export async function prepare(caller: StepCaller, request: StepRequest): Promise<StepRuntime> {
  const { host, caches } = caller.agent;
  const { brokers, env } = request.connection;
  const secrets = "secrets" in request ? await readWriteOnly(request.secrets, host) : undefined;
  const tokens = await StepTokens.open(brokers.map((broker) => caches.of(broker)));
  const log = logOf(caller, request.name, request);
  // What a read prints is shown only if it fails.
  if (request.step !== "read") for (const warning of tokens.takeWarnings()) log.warn(warning);
  const timeout = request.timeout ?? DEFAULT_TIMEOUT;
  return { ...caller, tokens, secrets, log, timeout, env: { ...inheritedBy(host.env, brokers, tokens), ...env } };
}

async function attempt(caller: StepCaller, request: StepRequest): Promise<StepResult> {
  const { action } = request;
  try {
    const runtime = await unlessStopped(prepare(caller, request), caller.signal);
    if (action.kind === "script") return await runScriptStep(action, request, runtime);
    return action.kind === "function"
      ? await runFunctionStep(action, request, runtime)
      : await runRestStep(action.method, request, runtime);
  } catch (error) {
    // Each kind of step throws a UserError only before it has begun.
    if (error instanceof UserError) return { failure: notStarted(error) };
    return {
      failure: {
        code: "unexpected",
        cause: `failed. ${toUserError(error).message}`,
        reach: "unknown",
        mayExist: request.step === "create",
      },
    };
  }
}

/** Runs a step with fresh tokens. It never throws. A request repeats itself, as far as that is safe. */
export async function perform(caller: StepCaller, request: StepRequest): Promise<StepResult> {
  const repeats = request.action.kind !== "http" && (request.step === "update" || request.step === "destroy");
  const { attempts, delay } = (repeats ? request.retry : undefined) ?? { attempts: 1, delay: 0 };
  for (let count = 1; ; count++) {
    const result = await attempt(caller, request);
    if (!result.failure || result.failure.reach === "not-started" || count >= attempts || caller.signal?.aborted)
      return result;
    const wait = Math.min(delay * 2 ** (count - 1), Math.max(delay, LONGEST_DELAY));
    logOf(caller, request.name).say(
      `${request.step} failed, attempt ${count} of ${attempts}. Trying again in ${wait}s.`,
    );
    await pause(wait, caller.signal);
  }
}

/** The same, for a step of which nothing is wanted unless it succeeds. */
export async function performOrFail(caller: StepCaller, request: StepRequest): Promise<StepResult> {
  const result = await perform(caller, request);
  if (result.failure) throw stepError(request.name, request.step, result.failure);
  return result;
}
