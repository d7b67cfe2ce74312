import { blockName } from "../../state/addresses";
import { type Block, dataBlock, unmarked } from "../terraform/block";
import { expr, type Expression, type Fields } from "../terraform/expression";
import { querySucceeded } from "./agent-calls";
import { checkBlocks, checkResult } from "./object-checks";
import type { ResolvedResource } from "./resolved-resource";

function isChecked({ importFrom, spec }: ResolvedResource): boolean {
  return importFrom !== undefined && spec.read !== undefined;
}

/** The outputs that the check has read, or else these. An object that an earlier run made is recorded in its place. */
export function checkedOutputsOr(resource: ResolvedResource, otherwise: Expression): Expression {
  if (!isChecked(resource)) return otherwise;
  const checked = expr`lookup(${checkResult(resource, "import")}, "outputs", "")`;
  return expr`(${checked} != "" && ${resource.found}.unrecorded == "" ? ${checked} : ${otherwise})`;
}

/** Stops the plan if the object in `importFrom` cannot be read. */
export function importFound(resource: ResolvedResource): Block[] {
  return isChecked(resource) ? [querySucceeded(checkResult(resource, "import"))] : [];
}

/** Reads each object that is about to be imported, or to be made under a name. The look-up cannot, since it knows only what state has. */
export function importCheckBlocks(resource: ResolvedResource): Block[] {
  const { entry } = resource;
  return isChecked(resource) || entry.kind.address?.looksFirst(entry) ? checkBlocks(resource, "import") : [];
}

/** Whether all values of `importFrom` are null, as they are for a key that is to be created. */
export function importsNothing(importFrom: Fields): Expression {
  return expr`length([for v in values(${unmarked(expr`${importFrom}`)}): v if v != null]) == 0`;
}

/** What tells a later create that `importFrom` has done its work, although the record is gone. */
export function lastOutputsBlocks(resource: ResolvedResource): Block[] {
  const { id, instances, importFrom } = resource;
  return importFrom
    ? [
        dataBlock(blockName(id, "lastOutputs"), {
          ...instances,
          input: expr`${resource.block("record")}.input.outputs`,
        }),
      ]
    : [];
}
