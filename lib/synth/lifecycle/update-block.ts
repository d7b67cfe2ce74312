import { blockName } from "../../state/addresses";
import { storedSensitive } from "../secrets/sensitive-block";
import { addresses, type Block } from "../terraform/block";
import { dataBlock, shortDigest, unmarked } from "../terraform/common-blocks";
import { expr, raw } from "../terraform/expression";
import { provisioner } from "./agent-calls";
import { withoutIgnored } from "./create-block";
import type { ResolvedResource } from "./resolved-resource";

/** Update runs in a block that is replaced on every change, and that comes before the record. */
export function updateBlock(resource: ResolvedResource): Block {
  const { id, key, found, inputs, secrets, sealKeys, versions, createId } = resource;
  const job = {
    id: createId,
    step: raw("self.id"),
    key,
    secrets,
    sealKeys,
    versions: secrets && versions,
    created: expr`${unmarked(expr`${resource.block("create")}.triggers_replace`)}.values`,
    import: resource.importFrom,
    sensitive: resource.entry.sensitive.length > 0 ? storedSensitive(resource) : undefined,
    inputs,
    access: resource.connection,
    found,
  };
  const digest = shortDigest([createId, withoutIgnored(resource, inputs), versions]);
  const triggers = expr`[for d in [${digest}]: [d, {values: d, repair: ${found}.repair}][${found}.repair == "" ? 0 : 1]][0]`;
  return dataBlock(
    blockName(id, "updateStep"),
    { ...resource.instances, triggers_replace: triggers, depends_on: addresses(resource.dependsOn) },
    [provisioner({ id, verb: "update", object: createId, job })],
  );
}
