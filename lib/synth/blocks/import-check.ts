import { ONLY_IMPORT } from "../../protocol/look-up";
import { blockName, queryAddress, queryName } from "../../state/addresses";
import { localAddress, localName } from "../resources/resource-spec";
import { addresses, type Block, dataBlock, locals, unmarked } from "../terraform/block";
import { expr, type Expression, type Fields, raw } from "../terraform/expression";
import { queryBlock, querySucceeded } from "./agent-calls";
import type { ResolvedResource } from "./resolved-resource";
import { foundFor } from "./stack-blocks";
import { afterTransfers, readTransfers } from "./transfers";

function isChecked({ importFrom, spec }: ResolvedResource): boolean {
  return importFrom !== undefined && spec.read !== undefined;
}

/** What the check gave for this instance, which is nothing if it is not to be imported. */
function resultOf({ id, key }: ResolvedResource): Expression {
  return expr`lookup(${raw(queryAddress(id, "importCheck"))}, ${key ?? ONLY_IMPORT}, {result: {}}).result`;
}

/** The outputs that the check has read, or else these. An object that an earlier run made is recorded in its place. */
export function checkedOutputsOr(resource: ResolvedResource, otherwise: Expression): Expression {
  if (!isChecked(resource)) return otherwise;
  const checked = expr`lookup(${resultOf(resource)}, "outputs", "")`;
  return expr`(${checked} != "" && ${resource.found}.unrecorded == "" ? ${checked} : ${otherwise})`;
}

/** Stops the plan if the object in `importFrom` cannot be read. */
export function importFound(resource: ResolvedResource): Block[] {
  return isChecked(resource) ? [querySucceeded(resultOf(resource))] : [];
}

/** Reads each object that is about to be imported, or to be made under a name. The look-up cannot, since it knows only what state has. */
export function importCheckBlocks(resource: ResolvedResource): Block[] {
  if (!isChecked(resource) && !resource.entry.kind.address?.looksFirst(resource.entry)) return [];
  const { id, key, inputs, importFrom } = resource;
  const job = {
    key,
    inputs,
    access: expr`jsonencode(${resource.connection})`,
    import: importFrom,
    workspace: raw("terraform.workspace"),
  };
  const keys = key ? expr`keys(${raw(localAddress(id, "import"))})` : [ONLY_IMPORT];
  const isNew = expr`${foundFor(id, key && raw("key"))}.recorded == ""`;
  return [
    // Through a local, or a change to the broker's block would put the check off until apply.
    locals({
      [localName(id, "import")]: afterTransfers(readTransfers(resource.registered), resource.perInstance(job)),
    }),
    queryBlock(queryName(id, "importCheck"), id, "import-check", resource.own(localAddress(id, "import")), {
      for_each: expr`{for key in ${keys}: key => key if ${isNew}}`,
      depends_on: addresses(resource.dependsOn),
    }),
  ];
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
