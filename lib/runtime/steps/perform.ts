import { notStarted, type StepFailure, toUserError, UserError } from "../../core/diagnostics";
import type { ReadResult, Written } from "../../core/driver";
import type { Broker } from "../../state/broker";
import { secretVariablesIn } from "../../state/secret-ref";
import { DEFAULT_TIMEOUT } from "../../state/step";
import { pick } from "../../values/json";
import { StepTokens } from "../auth/step-tokens";
import type { Environment } from "../processes/processes";
import { backOff, pause } from "../processes/waiting";
import { readWriteOnly } from "../secrets/read-secret";
import {
  type Driver,
  logOf,
  type ReadRequest,
  type StepCaller,
  type StepRequest,
  type StepRuntime,
  type WriteRequest,
} from "./driver";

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
  const log = logOf(caller, request.name);
  const secrets =
    "secrets" in request ? await log.waitingFor("its secrets", () => readWriteOnly(request.secrets, host)) : undefined;
  const tokens = await log.waitingFor(`the login of ${brokers.map(({ name }) => name).join(" and ")}`, () =>
    StepTokens.open(brokers.map((broker) => caches.of(broker))),
  );
  // What a read prints is shown only if it fails.
  if (request.step !== "read") for (const warning of tokens.takeWarnings()) log.warn(warning);
  const timeout = request.timeout ?? DEFAULT_TIMEOUT;
  return { ...caller, tokens, secrets, log, timeout, env: { ...inheritedBy(host.env, brokers, tokens), ...env } };
}

export function driverFor(
  { agent }: StepCaller,
  { action, connection }: Pick<StepRequest, "action" | "connection">,
): Driver {
  return agent.drivers.of(action, connection);
}

/** A driver throws a `UserError` only before it has begun. */
function failureAt(error: unknown, { step }: StepRequest): StepFailure {
  if (error instanceof UserError) return notStarted(error);
  const { code, message } = toUserError(error);
  return { code, cause: `failed. ${message}`, reach: "unknown", mayExist: step === "create" };
}

/** Runs read with fresh tokens. It never throws. */
export function performRead(caller: StepCaller, request: ReadRequest): Promise<ReadResult> {
  return unlessStopped(prepare(caller, request), caller.signal)
    .then((runtime) => driverFor(caller, request).read(request, runtime))
    .catch((error: unknown) => ({ is: "unsure", failure: failureAt(error, request) }));
}

async function writeOnce(caller: StepCaller, request: WriteRequest): Promise<Written> {
  const driver = driverFor(caller, request);
  const runtime = await unlessStopped(prepare(caller, request), caller.signal);
  if (request.step === "create") return driver.create(request, runtime);
  return request.step === "update" ? driver.update(request, runtime) : driver.delete(request, runtime);
}

/** Runs any other step with fresh tokens. It never throws. */
export async function performWrite(caller: StepCaller, request: WriteRequest): Promise<Written> {
  const repeats = driverFor(caller, request).runsUserCode && request.step !== "create";
  const { attempts, delay } = (repeats ? request.retry : undefined) ?? { attempts: 1, delay: 0 };
  for (let count = 1; ; count++) {
    const result = await writeOnce(caller, request).catch((error: unknown): Written => ({
      failure: failureAt(error, request),
    }));
    if (!result.failure || result.failure.reach === "not-started" || count >= attempts || caller.signal?.aborted)
      return result;
    const wait = backOff(delay, count);
    logOf(caller, request.name).say(
      `${request.step} failed, attempt ${count} of ${attempts}. Trying again in ${wait}s.`,
    );
    await pause(wait, caller.signal);
  }
}
