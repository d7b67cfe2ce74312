// A plan prints all that was in a block's `input`, sensitive or not, as its old `output`. Triggers have no such echo.
import { blockName } from "../../protocol/stored/addresses";
import { SENSITIVE_KEY } from "../../protocol/stored/lock-file";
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
  // An apply that stopped before the record may have left them in state, and its pending file in another folder.
  const left = registered.usesLookUp ? expr`${found}.unrecorded == ${createId} ? ${found}.sensitive : "{}"` : "{}";
  const created = expr`try(${resource.pendingField("sensitive")}, ${left})`;
  const values = registered.usesLookUp ? expr`${resource.isRecorded} ? ${found}.sensitive : ${created}` : created;
  return [
    dataBlock(
      blockName(id, "sensitive"),
      { ...resource.instances, triggers_replace: marked({ create: createId, values }) },
      lifecycle(registered.usesLookUp ? [] : ["triggers_replace.values"], []),
    ),
  ];
}
