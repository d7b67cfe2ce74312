import { foundKey, NOT_FOUND } from "../../protocol/look-up";
import { blockAddress, CHECK, LOOK_UP, queryAddress } from "../../state/addresses";
import { queryBlock, querySucceeded, resultField } from "../lifecycle/agent-calls";
import { localAddress } from "../lifecycle/locals";
import { afterTransfers, type Transfer } from "../secrets/transfers";
import type { LiveResource } from "../stack/stack-blocks";
import type { Block } from "../terraform/block";
import { after, condition, dataBlock, lifecycle, locals } from "../terraform/common-blocks";
import { expr, type Expression, fieldOf, raw, template, type Value } from "../terraform/expression";

const FOUND = "scripted_found";
const NONE = "scripted_not_found";

export interface LookUpNeeds {
  /** The ephemeral blocks that give it credentials. */
  readonly transfers: readonly Transfer[];
  readonly relocations?: Value;
}

/** What the look-up says of an object. */
export function foundFor(id: string, key: Expression | undefined): Expression {
  const all = raw(`local.${FOUND}`);
  return key ? expr`try(${all}[${template(foundKey(id, ""), key)}], ${raw(`local.${NONE}`)})` : fieldOf(all, id);
}

/**
 * The one data source that reads the stack's state and then its objects. It refers to no managed resource, so it is read
 * at plan and may feed any block.
 */
export function lookUpBlocks(resources: readonly LiveResource[], { transfers, relocations }: LookUpNeeds): Block[] {
  const result = raw(`${queryAddress(LOOK_UP)}.result`);
  const none = raw(`local.${NONE}`);
  const single = resources.filter(({ repeated }) => !repeated).map(({ id }) => id);
  // The ids pass through the query, because a plan parses this local again for every block that refers to it.
  const query = queryBlock(LOOK_UP, LOOK_UP, "look-up", raw(`local.${LOOK_UP}`), {}, { ids: single.join(" ") });
  const ids = raw(`split(" ", ${queryAddress(LOOK_UP)}.query.ids)`);
  const found = expr`merge({for id in ${ids}: id => ${none}}, {for id, one in ${resultField(result, "objects")}: id => merge(${none}, one)})`;
  const keys = resources
    .filter((resource) => resource.hasFixedKeys && !resource.keys)
    .map(({ id }) => [id, expr`[for key, value in ${raw(localAddress(id, "instances"))}: key]`] as const);
  const job = {
    workspace: raw("terraform.workspace"),
    relocations,
    keys: keys.length > 0 ? Object.fromEntries(keys) : undefined,
  };
  const warnings = expr`lookup(${result}, "warnings", "")`;
  return [
    // A condition of its own gives one error for the stack. But then it would wait for all that its transfers depend on,
    // so with those the error is raised by each resource.
    {
      ...query,
      blocks: lifecycle([], transfers.length > 0 ? [] : [querySucceeded(raw("self.result"), "postcondition")]),
    },
    // If the look-up were ever put off until apply, every trigger would be unknown. An unknown count stops the plan.
    dataBlock(LOOK_UP, { count: expr`length(${result}) < 0 ? 1 : 0` }),
    locals({
      [LOOK_UP]: afterTransfers(transfers, job),
      [NONE]: { ...NOT_FOUND, error: expr`lookup(${result}, "error", "")` },
      [FOUND]: after(blockAddress(LOOK_UP), found),
    }),
    { type: "check", labels: [CHECK], blocks: [condition("assert", expr`${warnings} == ""`, warnings)] },
  ];
}
