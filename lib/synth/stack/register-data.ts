import { type IResolvable, type ITerraformDependable, propertyAccess, ref } from "cdktf";
import { Construct } from "constructs";
import type { DataEntry } from "../../protocol/manifest";
import { blockAddress, blockName, queryAddress, queryName } from "../../state/addresses";
import type { Endpoint } from "../../state/endpoint";
import { brokerConfigIn, queryBlock, querySucceeded, resultField } from "../blocks/agent-calls";
import {
  checkDependencies,
  dependableAddress,
  dependencyAddresses,
  refuseOutputsInPaths,
  storedFields,
} from "../blocks/references";
import { afterTransfers, transferBlocks } from "../blocks/transfers";
import {
  type BrokerBlock,
  localAddress,
  localName,
  type RegisteredResource,
  type Transfer,
} from "../resources/resource-spec";
import { addresses, after, dataBlock, lifecycle, locals } from "../terraform/block";
import { logicalId } from "../terraform/elements";
import { expr, raw } from "../terraform/expression";
import { decodedOutputs } from "../terraform/typed-values";
import { extractTransfers } from "./brokers";
import { useLocal } from "./register-resource";
import { StackSupport } from "./stack-support";

/** All that there is to say of a `ScriptData` or an `api.data`. */
export interface DataSpec extends Omit<DataEntry, "name"> {
  readonly brokers: readonly BrokerBlock[];
  readonly inputs: Record<string, unknown>;
  readonly env?: Record<string, string>;
  readonly endpoint?: Endpoint;
  readonly dependsOn: readonly ITerraformDependable[];
}

interface RegisteredData {
  readonly fqn: string;
  readonly reference: (local: "outputs" | "hashes", name: string) => IResolvable;
}

export function registerData(owner: Construct, spec: DataSpec): RegisteredData {
  const { read, outputs, hashed, timeout, retry } = spec;
  const support = StackSupport.of(owner);
  const [id, name] = [logicalId(owner), owner.node.path];
  const transfers: Transfer[] = [];
  const endpoint = extractTransfers(spec.endpoint, support.stack, id, transfers);
  checkDependencies(owner, spec.dependsOn);
  const entry: DataEntry = { name, read, outputs, hashed, timeout, retry };
  support.manifest.data[id] = entry;
  support.declared.set(name, { ...spec, brokers: spec.brokers.map(({ config }) => config.name) });
  support.redact(endpoint);
  support.providers.needed.add("external");
  if (transfers.length > 0) support.providers.needed.add("local");

  const oursOf = (dependency: ITerraformDependable): RegisteredResource | undefined =>
    support.resources.find((resource) => Construct.isConstruct(dependency) && resource.name === dependency.node.path);
  // With `depends_on` it would wait for any change of a record, such as an upgrade's.
  const waits = spec.dependsOn
    .flatMap((dependency) => oursOf(dependency) ?? [])
    .map((resource) => raw(useLocal(resource, "written")));
  const guard = blockAddress(id, "guard");
  const result = raw(`${queryAddress(id)}.result`);
  const element = support.emit(owner, "Default", name, (context) => {
    if (endpoint) refuseOutputsInPaths(endpoint, undefined, context, name);
    const access = {
      brokers: raw(localAddress(id, "connection")),
      env: spec.env && storedFields(spec.env, context, `${name}: env`),
      endpoint: endpoint && storedFields(endpoint, context, name),
    };
    const job = { inputs: storedFields(spec.inputs, context, `${name}: inputs`), access: expr`jsonencode(${access})` };
    const hashes = Object.fromEntries(
      hashed.map((key) => [key, expr`lookup(${resultField(result, "hashes")}, ${key}, "")`]),
    );
    const dependsOn = dependencyAddresses(
      spec.dependsOn.filter((dependency) => !oursOf(dependency)),
      context,
    );
    const more = waits.length > 0 ? { after: expr`sha256(jsonencode(${waits}))` } : undefined;
    return [
      queryBlock(queryName(id, "data"), id, "data", job, { depends_on: addresses(dependsOn) }, more),
      dataBlock(blockName(id, "guard"), {}, lifecycle([], [querySucceeded(result)])),
      locals({
        // Through a local, or a change to a broker would put the read off and so replace its dependants.
        [localName(id, "connection")]: afterTransfers(transfers, spec.brokers.map(brokerConfigIn)),
        [localName(id, "outputs")]: after(guard, decodedOutputs(expr`lookup(${result}, "outputs", "")`, outputs)),
        [localName(id, "hashes")]: after(guard, hashes),
      }),
      ...transferBlocks(transfers, name, context),
    ];
  });
  support.graph.add([guard, localAddress(id, "outputs"), localAddress(id, "hashes")], { name, element });
  return {
    fqn: dependableAddress(owner, guard),
    reference: (local, key) => propertyAccess(ref(localAddress(id, local), support.stack), [key]),
  };
}
