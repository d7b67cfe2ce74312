import { type StepTrial, type TrialSetting, tryFunction, tryScript } from "../agent";
import type { StepsModule } from "../constructs/resources/steps";
import type { Duration } from "../constructs/values/duration";
import { toSeconds } from "../constructs/values/props";
import { Script } from "../constructs/values/script";
import { findProject } from "../protocol/surroundings";
import type { StepName } from "../state/step";
import { type JsonObject, sameJson } from "../values/json";

/** What a step is given in a test. */
export interface StepOptions {
  readonly inputs?: Readonly<Record<string, unknown>>;
  /** The recorded outputs, for any step but create. */
  readonly outputs?: Readonly<Record<string, unknown>>;
  /** For update: the inputs that were last applied. */
  readonly previous?: Readonly<Record<string, unknown>>;
  /** @default the inputs that differ from `previous`, or all of them */
  readonly changed?: readonly string[];
  /** The values of write-only secrets. */
  readonly secrets?: Readonly<Record<string, string | Readonly<Record<string, string>>>>;
  /** @default all of `secrets` */
  readonly rotated?: readonly string[];
}

export interface RunScriptOptions extends StepOptions {
  /** @default "create", or "destroy" if there are `outputs` */
  readonly step?: "create" | "update" | "read" | "destroy";
  /**
   * The value of `ACCESS_TOKEN`, or a broker's variables by name.
   * @default "fake-access-token"
   */
  readonly token?: string | Readonly<Record<string, string>>;
  readonly env?: Readonly<Record<string, string>>;
  /** @default 60 seconds */
  readonly timeout?: Duration;
}

export interface ScriptResult {
  /** Undefined if the script ran past its timeout, or a signal ended it. */
  readonly exitCode?: number;
  /** Its stdout and stderr, redacted. Only the last megabyte is kept. */
  readonly output: string;
  /** The JSON that create or update wrote to `OUTPUTS_FILE`, unchecked. Undefined if it wrote none, or something else. */
  readonly outputs?: unknown;
  /** The JSON that read wrote to `REMOTE_FILE`. */
  readonly remote?: unknown;
}

/** @internal */
export function trialOf(
  step: StepName,
  { inputs = {}, outputs = {}, previous, changed, secrets = {}, rotated }: StepOptions,
): StepTrial {
  return {
    step,
    inputs: inputs as JsonObject,
    outputs: outputs as JsonObject,
    previous: previous as JsonObject | undefined,
    changed,
    secrets,
    rotated,
  };
}

function settingOf({ token = "fake-access-token", env, timeout }: RunScriptOptions): TrialSetting {
  return {
    project: findProject(process.cwd()) ?? process.cwd(),
    token,
    env,
    timeout: toSeconds(timeout, "timeout") ?? 60,
  };
}

/** Runs one script under the script contract, with a fake token and no Terraform. */
export async function runScript(script: Script, options: RunScriptOptions = {}): Promise<ScriptResult> {
  const trial = trialOf(options.step ?? (options.outputs ? "destroy" : "create"), options);
  const setting = settingOf(options);
  const { result, output } = await tryScript(
    Script.pack(script, setting.project, "runScript's script"),
    trial,
    setting,
  );
  const isNew = trial.step === "create" || (trial.step === "update" && !sameJson(result.outputs, trial.outputs));
  return {
    exitCode: result.failure ? result.failure.exitCode : 0,
    output,
    outputs: isNew ? result.outputs : undefined,
    remote: result.remote,
  };
}

export interface RunStepOptions extends StepOptions {
  /** @default "fake-access-token" */
  readonly token?: string;
  /**
   * Where `fetch` sends the token.
   * @default nowhere
   */
  readonly origins?: readonly string[];
  /** Called with what create gives to `save`. */
  readonly onSave?: (outputs: unknown) => void;
  /**
   * When its `signal` fires.
   * @default 60 seconds
   */
  readonly timeout?: Duration;
}

/**
 * Calls one step of a `FunctionResource`'s module in this process, with a fake token and no Terraform. It gives what the
 * step returns, and rejects with what it throws.
 */
export async function runStep<Module extends StepsModule, Name extends keyof Module & StepName>(
  module: Module,
  step: Name,
  options: RunStepOptions = {},
): Promise<Module[Name] extends (context: never) => infer Result ? Awaited<Result> : never> {
  const { origins = [], onSave = (): void => undefined } = options;
  return (await tryFunction({ ...module } as Record<string, unknown>, trialOf(step, options), {
    ...settingOf(options),
    origins,
    onSave,
  })) as never;
}
