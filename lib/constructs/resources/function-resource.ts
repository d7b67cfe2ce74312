import type { Construct } from "constructs";
import { hasReference } from "../../synth/terraform/capture";
import { CONNECTION_PROPS, transportOf } from "../auth/connection";
import { brokerList } from "../auth/token-broker";
import type { ConnectionOptions } from "../auth/token-source-options";
import { Output, type OutputTypes } from "../values/output";
import { checkedLater, checkUrl, list, parseProps, type PropSchemas } from "../values/props";
import { checkScriptOptions, savedValues, SCRIPT_PROPS, type ScriptOptions } from "../values/script";
import type { Type } from "../values/type";
import { ManagedResource } from "./managed-resource";
import type { KindContext, KindDefinition } from "./resource-checks";
import {
  checkRetry,
  checkSecrets,
  RESOURCE_PROPS,
  type ResourceOptions,
  type RetryOptions,
  type WriteOnlySecret,
} from "./resource-options";
import { type StepOutputTypes, Steps, type StepsModule, type StepValues } from "./steps";

export interface FunctionOptions<Module extends StepsModule = StepsModule>
  extends Omit<ResourceOptions<OutputTypes>, "outputs">, Omit<ScriptOptions, "inputs">, ConnectionOptions {
  /** Only `create` and `destroy` are required. A copy of destroy and read is saved in state. */
  readonly steps: Steps<Module>;
  /**
   * The URLs to whose origins `fetch` sends the token.
   * @default it sends the token nowhere
   */
  readonly origins?: readonly string[];
  /**
   * Runs a failed update or destroy again; a number is `attempts`. Create is never repeated.
   * @default no retry
   */
  readonly retry?: number | RetryOptions;
}

/** `inputs`, `secrets` and `outputs` are checked against the module. */
export type FunctionResourceProps<
  Module extends StepsModule = StepsModule,
  Outputs extends OutputTypes = OutputTypes,
> = FunctionOptions<Module> & StepValues<NoInfer<Module>> & StepOutputTypes<NoInfer<Module>, Outputs>;

type UncheckedProps = FunctionOptions &
  ResourceOptions<OutputTypes> &
  ScriptOptions & { readonly secrets?: Readonly<Record<string, WriteOnlySecret>> };

const PROPS: PropSchemas<UncheckedProps> = {
  ...RESOURCE_PROPS,
  ...SCRIPT_PROPS,
  ...CONNECTION_PROPS,
  steps: checkedLater,
  origins: list,
  secrets: checkedLater,
  retry: checkedLater,
};

/** Whether two words differ only in case, in the order of their letters, or in one letter too many or too few. */
function isSlipFor(step: string, name: string): boolean {
  const letters = (word: string): string => [...word.toLowerCase()].sort().join("");
  const lessOne = (word: string): string[] => [...word].map((_, at) => word.slice(0, at) + word.slice(at + 1));
  return letters(name) === letters(step) || lessOne(name).includes(step) || lessOne(step).includes(name);
}

function define(given: UncheckedProps, context: KindContext): KindDefinition {
  const { name } = context;
  const props = parseProps(given, PROPS, name);
  const { origins, env, timeout } = props;
  const brokers = brokerList(props.auth, name);
  const inputs = savedValues(props.inputs, `${name}: inputs`, "inputs");
  if (!hasReference(origins))
    for (const origin of origins ?? []) checkUrl(origin, props.allowHttp, `${name}: each of "origins"`);
  const { exported, step, storedDestroy, storedRead, files, warnings } = Steps.bundle(props.steps, context);
  warnings.forEach(context.warn);
  for (const lacking of ["update", "read"].filter((one) => !exported.includes(one))) {
    const slip = exported.find((one) => isSlipFor(lacking, one));
    if (slip) context.warn(`Its module exports "${slip}", which is no step, and no "${lacking}".`);
  }
  const spec = {
    ...checkScriptOptions({ env, timeout }, brokers, name),
    inputs,
    origins,
    transport: transportOf(props),
    create: step,
    update: exported.includes("update") ? step : undefined,
    read: exported.includes("read") ? step : undefined,
    destroy: step,
    storedDestroy,
    storedRead,
    files,
    retry: checkRetry(props.retry, `${name}: retry`),
    outputs: Output.specsOf(props.outputs, `${name}: outputs`),
    secrets: checkSecrets(props.secrets, `${name}: secrets`),
  };
  return { options: props, spec };
}

/**
 * An object whose steps are TypeScript functions.
 *
 * @example
 * new FunctionResource(stack, "webhook", {
 *   auth,
 *   steps: Steps.fromFile<typeof import("./webhook.steps")>("webhook.steps.ts"),
 *   origins: [apiUrl],
 *   inputs: { api: apiUrl, name: "orders" },
 *   outputs: { id: Type.string },
 * });
 */
export class FunctionResource<
  Module extends StepsModule = StepsModule,
  Outputs extends OutputTypes = Record<never, Type>,
> extends ManagedResource<Outputs> {
  constructor(scope: Construct, id: string, props: FunctionResourceProps<Module, Outputs>) {
    super(scope, id, (context) => define(props, context));
  }
}
