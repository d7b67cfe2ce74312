import { tryFunction } from "../agent";
import type { StepsModule } from "../constructs/resources/steps";
import type { Duration } from "../constructs/values/duration";
import type { StepName } from "../state/step";
import { settingOf, type StepOptions, trialOf } from "./run-script";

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
