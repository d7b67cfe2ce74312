// A record waits for every key of the blocks before it, so a step that failed its block would keep the other keys out of
// state. Instead it succeeds and leaves a file. This block puts that in state, and the key's own record fails.
import { blockName } from "../../state/addresses";
import { PENDING_FOLDER } from "../../state/format";
import { FAILURE_EXTENSION } from "../../state/pending";
import type { Block } from "../terraform/block";
import { condition, dataBlock, lifecycle } from "../terraform/common-blocks";
import { expr, type Expression, raw, template, toHcl, type Value } from "../terraform/expression";
import type { ResolvedResource } from "./resolved-resource";

function stepIds(resource: ResolvedResource): Partial<Record<"create" | "updateStep", Expression>> | undefined {
  const { key, spec } = resource;
  if (!key) return undefined;
  return { create: resource.createId, ...(spec.update && { updateStep: expr`${resource.block("updateStep")}.id` }) };
}

function failureFile(id: Expression): Expression {
  return template(`${PENDING_FOLDER}/`, id, FAILURE_EXTENSION);
}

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
