import { TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { blockAddress } from "../../state/addresses";
import type { Broker } from "../../state/broker";
import { ONE_LINE } from "../../state/format";
import { storedFields } from "../secrets/stored-values";
import { extractTransfers, type Transfer, transferAddress, transferBlock } from "../secrets/transfers";
import { StackSupport } from "../stack/stack-support";
import { addresses } from "../terraform/block";
import { hasReference } from "../terraform/capture";
import { dataBlock } from "../terraform/common-blocks";
import { expr, template } from "../terraform/expression";
import { logicalId } from "../terraform/logical-id";

/** A broker as one stack has it. */
export interface BrokerBlock {
  readonly address: string;
  readonly config: Broker;
  readonly transfers: readonly Transfer[];
}

/** Every stack that uses a broker gets a block of its own, so that none needs another's state to log in. */
export function addBrokerBlock(owner: Construct, broker: Broker, stack: TerraformStack): BrokerBlock {
  const support = StackSupport.of(stack);
  const isHome = owner.node.scopes.findLast((scope) => TerraformStack.isStack(scope)) === stack;
  const id = isHome ? logicalId(owner) : `broker_${owner.node.path.replace(/[^\w-]/g, "_")}`;
  const transfers: Transfer[] = [];
  const config = { ...broker, source: extractTransfers(broker.source, id, transfers) };
  const element = support.emit(isHome ? owner : support, isHome ? "Default" : id, broker.name, (context) => {
    const settings = { ...config, source: storedFields(config.source, context, `${broker.name}: source`) };
    return [
      dataBlock(id, {
        input: template(ONE_LINE, expr`jsonencode(${settings})`),
        depends_on: addresses(transfers.map(transferAddress)),
      }),
      ...transfers.map((transfer) => transferBlock(transfer, broker.name, context)),
    ];
  });
  const address = blockAddress(id);
  support.graph.add([address], { name: broker.name, element });
  support.manifest.brokers[id] = hasReference(config) ? null : config;
  support.declared.set(broker.name, { ...broker, name: undefined });
  support.redact(config);
  if (transfers.length > 0) support.providers.needed.add("local");
  return { address, config, transfers };
}
