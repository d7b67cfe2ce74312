// A plan prints all that was in a block's `input`, sensitive or not, as its old `output`. Triggers have no such echo.
import { blockName } from "../../state/addresses";
import { SENSITIVE_KEY } from "../../state/lock-file";
import type { ResolvedResource } from "../lifecycle/resolved-resource";
import type { Block } from "../terraform/block";
import { dataBlock, lifecycle, marked, unmarked } from "../terraform/common-blocks";
import { expr, type Expression } from "../terraform/expression";

/** The JSON text of this instance's sensitive outputs. */
export function storedSensitive(resource: ResolvedResource): Expression {
  return expr`${unmarked(expr`${resource.block("sensitive")}.triggers_replace`)}.values`;
}

export function sensitiveBlocks(resource: ResolvedResource): Block[] {
  const { id, entry, createId, found, registered } = resource;
  if (!registered.lockKeys.some((key) => key.startsWith(SENSITIVE_KEY)) && entry.sensitive.length === 0) return [];
  const created = expr`try(${resource.pendingField("sensitive")}, "{}")`;
  const moved = expr`${resource.isRecorded} && ${found}.sensitive != "" ? base64decode(strrev(${found}.sensitive)) : ${created}`;
  const triggers = marked({ create: createId, values: registered.usesLookUp ? moved : created });
  const marking = expr`merge(${triggers}, {for count in compact([${found}.marking]): "marking" => count})`;
  const attributes = { ...resource.instances, triggers_replace: registered.usesLookUp ? marking : triggers };
  return [dataBlock(blockName(id, "sensitive"), attributes, lifecycle(["triggers_replace.values"], []))];
}
