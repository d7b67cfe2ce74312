import { type LocalExecProvisioner, TerraformResource, type TerraformStack, Token } from "cdktf";
import type { ScriptStep } from "../../state/step";
import { toAsciiJson } from "../../values/json";
import { jobEnvironment, PROVISIONER_COMMAND } from "../lifecycle/agent-calls";
import { storedFields } from "../secrets/stored-values";
import { StackGraph, stackOf } from "../stack/stack-graph";
import { deferred, type Inspector } from "../terraform/capture";
import { addressesIn, elementsOf } from "../terraform/element-index";
import { expr, toJsonSyntax } from "../terraform/expression";
import type { BrokerBlock } from "./broker-block";

export interface AttachedStep {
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
  brokerIn: (stack: TerraformStack) => BrokerBlock,
): LocalExecProvisioner {
  const environment: Record<string, string> = Token.asStringMap(
    deferred((context) => {
      const stack = stackOf(context);
      const { address, config } = brokerIn(stack);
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
      const fields = (values: object, what: string): ReturnType<typeof storedFields> =>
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
