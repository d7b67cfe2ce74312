import { aliasOf, blockName, type BlockRole } from "../../state/addresses";
import { destroyProvisioner, unrecordedProvisioner } from "../lifecycle/agent-calls";
import { Bare, type Block } from "../terraform/block";
import { dataBlock } from "../terraform/common-blocks";
import { raw } from "../terraform/expression";

/** Terraform runs a destroy provisioner only while its block is there. `count = 0` would block -target. */
export function tombstone(id: string, role: BlockRole, destroyProvisioner: Block): Block {
  const provider = role === "record" ? new Bare(`terraform.${aliasOf(id)}`) : undefined;
  return dataBlock(blockName(id, role), { for_each: raw("{}"), provider }, [destroyProvisioner]);
}

/** What stands in for a resource that has left the code. */
export function tombstones(id: string): Block[] {
  return [tombstone(id, "record", destroyProvisioner(id)), tombstone(id, "create", unrecordedProvisioner(id))];
}
