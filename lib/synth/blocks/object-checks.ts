// What the import check and the login check share: a query at plan for some of a resource's objects.
import { ONLY_IMPORT } from "../../protocol/look-up";
import { queryAddress, queryName } from "../../state/addresses";
import { localAddress, localName } from "../resources/resource-spec";
import { addresses, type Block, locals } from "../terraform/block";
import { expr, type Expression, raw } from "../terraform/expression";
import { queryBlock } from "./agent-calls";
import type { ResolvedResource } from "./resolved-resource";
import { foundFor } from "./stack-blocks";
import { afterTransfers, readTransfers } from "./transfers";

type Check = "import" | "login";

/** An import is checked for each object that has no record yet, and a login for each that has one. */
export function checkBlocks(resource: ResolvedResource, check: Check): Block[] {
  const { id, key, spec, inputs, importFrom } = resource;
  const isImport = check === "import";
  const job = {
    key,
    inputs: !isImport && spec.endpoint ? {} : inputs,
    access: expr`jsonencode(${resource.connection})`,
    import: importFrom,
    workspace: raw("terraform.workspace"),
  };
  const local = localAddress(id, check);
  const keys = key ? expr`keys(${raw(local)})` : [ONLY_IMPORT];
  const isDue = expr`${foundFor(id, key && raw("key"))}.recorded ${raw(isImport ? "==" : "!=")} ""`;
  return [
    // Through a local, or a change to the broker's block would put the check off until apply.
    locals({ [localName(id, check)]: afterTransfers(readTransfers(resource.registered), resource.perInstance(job)) }),
    queryBlock(queryName(id, `${check}Check`), id, `${check}-check`, resource.own(local), {
      for_each: expr`{for key in ${keys}: key => key if ${isDue}}`,
      depends_on: addresses(isImport ? resource.dependsOn : []),
    }),
  ];
}

/** What the check gave for this instance, which is nothing if it was not due. */
export function checkResult({ id, key }: ResolvedResource, check: Check): Expression {
  return expr`lookup(${raw(queryAddress(id, `${check}Check`))}, ${key ?? ONLY_IMPORT}, {result: {}}).result`;
}
