import type { ITerraformDependable } from "cdktf";
import type { Construct } from "constructs";
import { READ_ROOM } from "../../state/record";
import type { ScriptStep, StepName } from "../../state/step";
import { doesNothing } from "../../synth/steps/script-files";
import { toJson } from "../../values/json";
import { brokerBlocks, brokerList, type TokenBroker } from "../auth/token-broker";
import { Output, type OutputTypes } from "../values/output";
import { checkedLater, checkVariableNames, list, names, parseProps, type PropSchemas } from "../values/props";
import { checkScriptOptions, Script, SCRIPT_PROPS, type ScriptOptions } from "../values/script";
import { Type, type Types } from "../values/type";
import { DataSource, ManagedResource } from "./managed-resource";
import type { KindContext, KindDefinition } from "./resource-checks";
import {
  checkRetry,
  checkSecrets,
  RESOURCE_PROPS,
  type ResourceOptions,
  type RetryOptions,
  type WriteOnlySecret,
} from "./resource-options";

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
  const storedRead = toJson([spec.read, spec.destroy]).length <= READ_ROOM ? spec.read : undefined;
  return { options: props, spec: { ...spec, storedRead } };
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

export interface ScriptDataProps<Outputs extends Types = Types, Hashed extends string = string> extends ScriptOptions {
  /**
   * Whose tokens the script gets.
   * @default none
   */
  readonly auth?: TokenBroker | readonly TokenBroker[];
  /** Runs at every plan, and writes one JSON object to `OUTPUTS_FILE`. */
  readonly read: Script;
  /** The fields of that object to keep. They are saved in state. */
  readonly outputs?: Outputs;
  /** The fields of that object that are secret. Only the SHA-256 of each is kept, in `hashes`. */
  readonly secrets?: readonly Hashed[];
  /** While one of these has a pending change, the script waits for the apply. */
  readonly dependsOn?: readonly ITerraformDependable[];
}

const DATA_PROPS: PropSchemas<ScriptDataProps> = {
  ...SCRIPT_PROPS,
  auth: checkedLater,
  read: checkedLater,
  outputs: checkedLater,
  secrets: names,
  dependsOn: list,
};

/**
 * A data source whose read is your script, with a fresh token. Needs the hashicorp/external provider.
 *
 * @example
 * const tenant = new ScriptData(stack, "tenant", { auth, read: Script.file("tenant.sh"), outputs: { region: Type.string } });
 */
export class ScriptData<Outputs extends Types = Record<never, Type>, Hashed extends string = never> extends DataSource<
  Outputs,
  Hashed
> {
  constructor(scope: Construct, id: string, props: ScriptDataProps<Outputs, Hashed>) {
    super(scope, id, ({ name, owner, project }) => {
      const parsed = parseProps<ScriptDataProps>(props, DATA_PROPS, name);
      const { auth, read, secrets = [], dependsOn = [] } = parsed;
      const brokers = brokerList(auth, name);
      const outputs = Type.schemasOf(parsed.outputs, `${name}: outputs`);
      const exposed = secrets.find((secret) => Object.hasOwn(outputs, secret));
      if (exposed !== undefined) throw new Error(`${name}: "${exposed}" is a secret, so it cannot be an output.`);
      return {
        ...checkScriptOptions(parsed, brokers, name),
        brokers: brokerBlocks(auth, owner),
        read: Script.pack(read, project, `${name}: read`),
        outputs,
        hashed: [...secrets],
        dependsOn,
      };
    });
  }
}
