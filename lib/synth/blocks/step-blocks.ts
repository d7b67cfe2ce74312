import { blockName, PENDING_FOLDER } from "../../state/addresses";
import { againFile, FAILURE_EXTENSION } from "../../state/pending";
import { addresses, type Block, condition, dataBlock, lifecycle, shortDigest, unmarked } from "../terraform/block";
import { expr, type Expression, raw, template, toHcl, type Value } from "../terraform/expression";
import { provisioner } from "./agent-calls";
import { createJob, withoutIgnored } from "./create-block";
import type { ResolvedResource } from "./resolved-resource";
import { storedSensitive } from "./secret-blocks";

/**
 * For a resource with only create and destroy, which reads no state and needs no provider, this does what the look-up would:
 * it runs create again where this folder knows that the create block stands for no object. A file by address could be stale,
 * and so must never replace that block. This one asks the agent, which goes by the block's id.
 */
export function createAgainBlock(resource: ResolvedResource): Block {
  const { id, createId } = resource;
  const file = `${PENDING_FOLDER}/${againFile(id)}`;
  return dataBlock(
    blockName(id, "createAgain"),
    {
      for_each: expr`{for key in [""]: key => key if can(file(${file}))}`,
      input: createId,
      triggers_replace: expr`try(file(${file}), "")`,
    },
    [provisioner({ id, verb: "create-again", job: createJob(resource, createId) })],
  );
}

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

function stepIds(resource: ResolvedResource): Partial<Record<"create" | "updateStep", Expression>> | undefined {
  const { key, spec } = resource;
  if (!key) return undefined;
  return { create: resource.createId, ...(spec.update && { updateStep: expr`${resource.block("updateStep")}.id` }) };
}

function failureFile(id: Expression): Expression {
  return template(`${PENDING_FOLDER}/`, id, FAILURE_EXTENSION);
}

/**
 * A record waits for every key of the blocks before it, so a step that failed its block would keep the other keys out of
 * state. Instead it succeeds and leaves a file. This block puts that in state, and the key's own record fails.
 */
export function outcomeBlocks(resource: ResolvedResource): Block[] {
  const ids = stepIds(resource);
  if (!ids) return [];
  const failed = Object.entries(ids).reduceRight<Value>(
    (rest, [role, id]) => expr`can(file(${failureFile(id)})) ? ${role} : ${rest}`,
    "",
  );
  const attributes = { ...resource.instances, triggers_replace: ids, input: failed };
  return [dataBlock(blockName(resource.id, "outcome"), attributes, lifecycle(["input"], []))];
}

export function keySucceeded(resource: ResolvedResource): Block[] {
  const ids = stepIds(resource);
  if (!ids) return [];
  const reasons = Object.values(ids).map((id) => toHcl(expr`jsondecode(file(${failureFile(id)}))`));
  const message = expr`try(${raw(reasons.join(", "))}, ${`${resource.name}: a step of this key has failed.`})`;
  return [condition("precondition", expr`${resource.block("outcome")}.input == ""`, message)];
}
