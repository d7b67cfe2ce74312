import type { Construct } from "constructs";
import type { ScriptStep, StepName } from "../../state/step";
import { doesNothing } from "../../synth/steps/script-files";
import { brokerList } from "../auth/token-broker";
import { type KindContext, type KindDefinition, ManagedResource } from "../resources/managed-resource";
import { Output, type OutputTypes } from "../resources/output";
import { RESOURCE_PROPS, type ResourceOptions } from "../resources/resource-options";
import { checkRetry, type RetryOptions } from "../resources/retry";
import { checkSecrets, type WriteOnlySecret } from "../secrets/write-only-secret";
import { checkVariableNames } from "../validation/prop-checks";
import { checkedLater, parseProps, type PropSchemas } from "../validation/props";
import type { Type, Types } from "../variables/type";
import { Script } from "./script";
import { checkScriptOptions, SCRIPT_PROPS, type ScriptOptions } from "./script-options";

export interface ScriptResourceProps<Outputs extends OutputTypes = Types>
  extends ResourceOptions<Outputs>, ScriptOptions {
  /** Makes the object and writes its outputs to `OUTPUTS_FILE`. If it fails after writing them, destroy runs at once. */
  readonly create: Script;
  /**
   * Runs when an input or a secret's version changes, and to repair drift.
   * @default a change destroys the object and creates it again
   */
  readonly update?: Script;
  /**
   * Runs at plan, and writes what the API holds to `REMOTE_FILE`. Needs the hashicorp/external provider.
   * @default drift goes unseen
   */
  readonly read?: Script;
  /** Deletes the object. It should succeed if that is already gone. A copy of it is saved in state. */
  readonly destroy: Script;
  /** Write-only values, which create and update get as `SECRET_<NAME>`. */
  readonly secrets?: Readonly<Record<string, WriteOnlySecret>>;
  /**
   * Runs a failed update or destroy again; a number is `attempts`. Create is never repeated.
   * @default no retry
   */
  readonly retry?: number | RetryOptions;
}

const PROPS: PropSchemas<ScriptResourceProps<OutputTypes>> = {
  ...RESOURCE_PROPS,
  ...SCRIPT_PROPS,
  create: checkedLater,
  update: checkedLater,
  read: checkedLater,
  destroy: checkedLater,
  secrets: checkedLater,
  retry: checkedLater,
};

function define(given: ScriptResourceProps<OutputTypes>, { name, project }: KindContext): KindDefinition {
  const props = parseProps(given, PROPS, name);
  const outputs = Output.specsOf(props.outputs, `${name}: outputs`);
  const secrets = checkSecrets(props.secrets, `${name}: secrets`);
  checkVariableNames("OUTPUT", Object.keys(outputs), `${name}: outputs`);
  checkVariableNames("SECRET", Object.keys(secrets), `${name}: secrets`);
  const spaced = Object.keys(secrets).find((secret) => /\s/.test(secret));
  if (spaced !== undefined)
    throw new Error(`${name}: ROTATED_SECRETS cannot hold "${spaced}". Name it without spaces.`);
  const pack = (step: StepName, script: Script): ScriptStep => {
    const packed = Script.pack(script, project, `${name}: ${step}`);
    if (doesNothing(packed))
      throw new Error(`${name}: the ${step} script is empty. Write it, or "true" if it has nothing to do.`);
    return packed;
  };
  const spec = {
    ...checkScriptOptions(props, brokerList(props.auth, name), name, true),
    create: pack("create", props.create),
    update: props.update && pack("update", props.update),
    read: props.read && pack("read", props.read),
    destroy: pack("destroy", props.destroy),
    retry: checkRetry(props.retry, `${name}: retry`),
    outputs,
    secrets,
  };
  return { options: props, spec };
}

/**
 * An object in an API, managed by your scripts as a provider would manage it.
 *
 * @example
 * new ScriptResource(stack, "webhook", {
 *   auth,
 *   inputs: { name: "orders" },
 *   outputs: { id: Type.string },
 *   create: Script.file("scripts/create.sh"),
 *   destroy: Script.file("scripts/destroy.sh"),
 * });
 */
export class ScriptResource<Outputs extends OutputTypes = Record<never, Type>> extends ManagedResource<Outputs> {
  constructor(scope: Construct, id: string, props: ScriptResourceProps<Outputs>) {
    super(scope, id, (context) => define(props, context));
  }
}
