import { type LocalExecProvisioner, TerraformStack } from "cdktf";
import { Construct } from "constructs";
import { type Broker, cookiesOf } from "../../state/broker";
import { recordSizeProblem } from "../../state/record";
import type { BrokerBlock } from "../../synth/resources/resource-spec";
import { attachedProvisioner, brokerBlock } from "../../synth/stack/brokers";
import { projectFolder } from "../../synth/stack/project";
import { refuseSelfAsText } from "../../synth/steps/script-files";
import {
  BROKER_MARK,
  checkedLater,
  checkOwnVariable,
  flag,
  isMarked,
  oneOf,
  parseProps,
  plainText,
} from "../values/props";
import { checkScriptOptions, Script, SCRIPT_PROPS, type ScriptOptions } from "../values/script";
import { warnOfSuspectNames } from "../values/secret";
import { TokenSource } from "./token-source";

export interface TokenBrokerProps {
  readonly source: TokenSource;
  /**
   * The variable in which scripts find the token.
   * @default "ACCESS_TOKEN", or "VAULT_TOKEN" for Vault
   */
  readonly variable?: string;
  /**
   * Revokes the run's tokens when it ends, as far as the server can be reached. For OAuth 2 and Vault, where it also
   * ends the leases that were made with them.
   * @default false
   */
  readonly revoke?: boolean;
}

export interface ProvisionerOptions extends ScriptOptions {
  /**
   * At destroy, Terraform allows no reference but `TerraformSelf`, neither in `inputs` nor in the broker's settings.
   * @default "create"
   */
  readonly when?: "create" | "destroy";
  readonly script: Script;
}

function checkRevoke({ source }: Broker, name: string): void {
  if (source.kind === "oauth2" && source.refreshToken)
    throw new Error(
      `${name}: a server may end "refreshToken" along with the token that is revoked. Take out "revoke".`,
    );
  if (source.kind !== "vault" && !(source.kind === "oauth2" && (source.revocationUrl ?? source.issuer)))
    throw new Error(`${name}: "revoke" needs a Vault source, or an OAuth 2 source with "issuer" or "revocationUrl".`);
}

/**
 * Gives steps a fresh token. It logs in when one first needs it, once for a whole run, and serves any stack.
 *
 * @example
 * const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("API_TOKEN") });
 */
export class TokenBroker extends Construct {
  /** @internal */
  readonly config: Broker;

  constructor(scope: Construct, id: string, props: TokenBrokerProps) {
    super(scope, id);
    Object.defineProperty(this, BROKER_MARK, { value: true });
    const name = this.node.path;
    const { variable, revoke } = parseProps(props, { source: checkedLater, variable: plainText, revoke: flag }, name);
    const source = TokenSource.pack(props.source, projectFolder(this), `${name}: source`);
    if (variable !== undefined) {
      checkOwnVariable(variable, `${name}: variable`);
      const other = cookiesOf(source) ? "cookies" : "variables" in source && source.variables && "variables";
      if (other) throw new Error(`${name} has "variable" and "${other}". Keep one.`);
    }
    this.config = { name, source, variable, revoke };
    if (revoke) checkRevoke(this.config, name);
    warnOfSuspectNames(this, source);
    if (this.node.scopes.some((parent) => TerraformStack.isStack(parent)))
      brokerBlock(this.config, TerraformStack.of(this), this);
  }

  /**
   * A provisioner that runs a script with this broker's token, for a resource that you already have. Terraform does not
   * run it when that resource is deleted from the code; it does for a `ScriptResource`.
   */
  provisioner(options: ProvisionerOptions): LocalExecProvisioner {
    const where = `${this.node.path}: provisioner`;
    const {
      when = "create",
      script,
      ...rest
    } = parseProps(options, { ...SCRIPT_PROPS, when: oneOf("create", "destroy"), script: checkedLater }, where);
    const step = Script.pack(script, projectFolder(this), `${where}'s script`);
    const { inputs, env, timeout } = checkScriptOptions(rest, [this], where);
    refuseSelfAsText({ inputs, env }, where);
    const tooLarge = recordSizeProblem(inputs, step);
    if (tooLarge) throw new Error(`${where}: ${tooLarge}`);
    return attachedProvisioner({ when, step, inputs, env, timeout }, this.config);
  }
}

/** @internal */
export function brokerList(auth: TokenBroker | readonly TokenBroker[] | undefined, where: string): TokenBroker[] {
  const brokers = [...new Set([auth ?? []].flat())];
  if (brokers.every((broker) => isMarked(broker, BROKER_MARK))) return brokers;
  throw new Error(`${where}: "auth" must be a TokenBroker or a list of them.`);
}

/**
 * The brokers as the owner's stack has them.
 * @internal
 */
export function brokerBlocks(auth: TokenBroker | readonly TokenBroker[] | undefined, owner: Construct): BrokerBlock[] {
  return brokerList(auth, owner.node.path).map(({ config }) => brokerBlock(config, TerraformStack.of(owner)));
}
