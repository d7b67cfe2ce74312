import { type LocalExecProvisioner, TerraformResource, type TerraformStack, Token } from "cdktf";
import type { Construct } from "constructs";
import { blockAddress, ONE_LINE } from "../../state/addresses";
import type { Broker } from "../../state/broker";
import { mapSecrets } from "../../state/secret-ref";
import type { ScriptStep } from "../../state/step";
import { toAsciiJson } from "../../values/json";
import { jobEnvironment, PROVISIONER_COMMAND } from "../blocks/agent-calls";
import { storedFields } from "../blocks/references";
import { StackGraph, stackOf } from "../blocks/stack-graph";
import { transferAddress, transferBlocks } from "../blocks/transfers";
import type { BrokerBlock, Transfer } from "../resources/resource-spec";
import { addresses, dataBlock } from "../terraform/block";
import { deferred, hasReference, type Inspector } from "../terraform/capture";
import { addressesIn, elementsOf, logicalId } from "../terraform/elements";
import { expr, type Fields, template, toJsonSyntax } from "../terraform/expression";
import { StackSupport } from "./stack-support";

/**
 * Takes the values out of `Secret.fromTerraform` refs, and leaves in their place a name made from their path. A broker that a
 * secret comes from keeps the names of its own block, since it would log in once more under any others.
 */
export function extractTransfers<T>(settings: T, stack: TerraformStack, owner: string, found: Transfer[]): T {
  return mapSecrets(settings, (secret, path) => {
    const name = [owner, ...path.map((key) => key.replace(/\W/g, "_"))].join("_");
    if (secret.$secret === "sealed") return { ...secret, key: extractTransfers(secret.key, stack, name, found) };
    if (secret.$secret === "broker") {
      const { config, transfers } = brokerBlock(secret.broker as Broker, stack);
      found.push(...transfers.map((transfer) => ({ ...transfer, isBorrowed: true })));
      return { ...secret, broker: config };
    }
    if (secret.$secret !== "terraform") return secret;
    // Until here the reference stands in for the name.
    found.push({ name, value: secret.name });
    return { ...secret, name };
  }) as T;
}

/**
 * Every stack that uses a broker gets a block of its own, so that none needs another's state to log in. `home` is the broker
 * itself, as it adds the block to the stack that it stands in.
 */
export function brokerBlock(broker: Broker, stack: TerraformStack, home?: Construct): BrokerBlock {
  const { brokers } = StackSupport.of(stack);
  const block = brokers.get(broker.name) ?? addBrokerBlock(broker, stack, home);
  brokers.set(broker.name, block);
  return block;
}

function addBrokerBlock(broker: Broker, stack: TerraformStack, home: Construct | undefined): BrokerBlock {
  const support = StackSupport.of(stack);
  const id = home ? logicalId(home) : `broker_${broker.name.replace(/[^\w-]/g, "_")}`;
  const transfers: Transfer[] = [];
  const config = { ...broker, source: extractTransfers(broker.source, stack, id, transfers) };
  const element = support.emit(home ?? support, home ? "Default" : id, broker.name, (context) => {
    const settings = { ...config, source: storedFields(config.source, context, `${broker.name}: source`) };
    return [
      dataBlock(id, {
        input: template(ONE_LINE, expr`jsonencode(${settings})`),
        depends_on: addresses(transfers.map(transferAddress)),
      }),
      ...transferBlocks(transfers, broker.name, context),
    ];
  });
  const address = blockAddress(id);
  support.graph.add([address], { name: broker.name, element });
  support.manifest.brokers[id] = hasReference(config) ? null : config;
  support.declared.set(broker.name, { ...broker, name: undefined });
  support.redact(config);
  if (transfers.length > 0) support.providers.needed.add("local");
  return { id, address, config, transfers };
}

interface AttachedStep {
  readonly when: "create" | "destroy";
  readonly step: ScriptStep;
  readonly inputs: object;
  readonly env: object;
  readonly timeout?: number;
}

function onlySelf(name: string, what: string): Inspector {
  return (source) => {
    const unquoted = source.replace(/"(?:[^"\\$]|\\.)*"/g, "");
    const other = addressesIn(unquoted).find((address) => !/^(self|count|each|path|terraform|key|val)\./.test(address));
    if (other === undefined) return;
    throw new Error(
      `${name}: ${what} refer to ${other}, but Terraform lets a destroy provisioner refer only to its own resource. ` +
        'Use TerraformSelf or plain values, or move to a ScriptResource with "importFrom"',
    );
  };
}

/** A provisioner for a resource that is not ours. Which resource that is can be found only at synth. */
export function attachedProvisioner(
  { when, step, inputs, env, timeout }: AttachedStep,
  broker: Broker,
): LocalExecProvisioner {
  const environment: Record<string, string> = Token.asStringMap(
    deferred((context) => {
      const stack = stackOf(context);
      const { address, config } = brokerBlock(broker, stack);
      const hosts = elementsOf(stack)
        .filter((element) => TerraformResource.isTerraformResource(element))
        .filter((resource) =>
          resource.provisioners?.some((entry) => "environment" in entry && entry.environment === environment),
        );
      const name = (hosts.length === 1 ? hosts[0] : undefined)?.node.path ?? stack.node.path;
      // A resource reads its dependsOn before this runs, so only a synth's first pass can add to it.
      for (const host of context.preparing ? hosts : []) {
        host.dependsOn = [...new Set([...(host.dependsOn ?? []), address])];
        const node = { name: host.node.path, element: host, hasDestroyStep: true };
        if (when === "destroy")
          StackGraph.of(stack).add([`${host.terraformResourceType}.${host.friendlyUniqueId}`], node);
      }
      const fields = (values: object, what: string): Fields =>
        storedFields(values, context, `${name}: ${what}`, when === "destroy" ? onlySelf(name, what) : undefined);
      const access = { brokers: [fields(config, `the settings of ${config.name}`)], env: fields(env, "env") };
      const job = { name, when, timeout, step: toAsciiJson(step), inputs: fields(inputs, "inputs") };
      return toJsonSyntax(jobEnvironment({ ...job, access: expr`jsonencode(${access})` }));
    }),
  );
  // CDKTF's type lacks "quiet", but passes it on.
  const provisioner: LocalExecProvisioner & { quiet: boolean } = {
    type: "local-exec",
    when,
    interpreter: [...PROVISIONER_COMMAND, "provisioner", "-"],
    command: "provision",
    quiet: true,
    environment,
  };
  return provisioner;
}
