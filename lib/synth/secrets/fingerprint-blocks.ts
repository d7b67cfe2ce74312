import { blockAddress, blockName, queryName } from "../../state/addresses";
import { pick } from "../../values/json";
import { queryBlock, querySucceeded } from "../lifecycle/agent-calls";
import { localAddress, localName } from "../lifecycle/locals";
import type { ResolvedResource } from "../lifecycle/resolved-resource";
import { addresses, type Block } from "../terraform/block";
import { dataBlock, locals } from "../terraform/common-blocks";
import { expr, type Fields, raw } from "../terraform/expression";
import { transferAddress } from "./transfers";

function watched({ spec, secrets = {} }: ResolvedResource): Fields | undefined {
  const refs = pick(secrets, (name) => spec.secrets[name]?.rotateOnChange ?? false);
  return Object.keys(refs).length > 0 ? refs : undefined;
}

export function fingerprintSucceeded(resource: ResolvedResource): Block[] {
  return watched(resource) ? [querySucceeded(resource.fingerprints)] : [];
}

/** The salt is the random id of a block of its own, so it survives a rename and differs between resources. */
export function fingerprintBlocks(resource: ResolvedResource): Block[] {
  const { id, instances, registered } = resource;
  const secrets = watched(resource);
  if (!secrets) return [];
  const job = { salt: expr`${resource.own(localAddress(id, "salt"))}.id`, secrets };
  return [
    dataBlock(blockName(id, "salt"), {
      ...instances,
      depends_on: addresses(registered.transfers.map(transferAddress)),
    }),
    locals({ [localName(id, "salt")]: raw(blockAddress(id, "salt")) }),
    queryBlock(queryName(id, "fingerprint"), id, "fingerprint", job, instances),
  ];
}
