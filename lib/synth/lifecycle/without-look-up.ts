// A resource with only create and destroy reads no state and needs no provider. These blocks do what the look-up would.
import { blockAddress, blockName, CHECK, COMMIT, GATE } from "../../state/addresses";
import { PENDING_FOLDER } from "../../state/format";
import { againFile, PENDING_EXTENSION } from "../../state/pending";
import type { LiveResource } from "../stack/stack-blocks";
import { addresses, type Block } from "../terraform/block";
import { condition, dataBlock, locals } from "../terraform/common-blocks";
import { expr, raw, template } from "../terraform/expression";
import { provisioner } from "./agent-calls";
import { createJob } from "./create-block";
import type { ResolvedResource } from "./resolved-resource";

/**
 * Where this folder knows that a create block stands for no object, runs its step again. A file by address could be stale,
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

/**
 * Without the look-up, this tells the agent which objects are recorded, so that it can warn of any other that a run made.
 * A failed or interrupted create leaves it out of state, so it runs in the next apply.
 */
export function commitBlocks(live: readonly LiveResource[]): Block[] {
  const recorded = live.map(({ id }) => raw(`${blockAddress(id)}.triggers_replace`));
  const ids = raw(`local.${COMMIT}`);
  return [
    dataBlock(
      COMMIT,
      {
        // Digested, so that a plan that adds one resource does not list them all.
        triggers_replace: expr`sha256(${template(raw(`${blockAddress(GATE)}.input`), " ", ids)})`,
      },
      [
        provisioner({ id: COMMIT, verb: "review", job: { recorded: ids } }),
        // After a failed apply and a revert, the digest is the old one again.
        { type: "lifecycle", attributes: { replace_triggered_by: addresses([blockAddress(GATE)]) } },
      ],
    ),
    locals({ [COMMIT]: expr`join(" ", sort(${recorded}))` }),
  ];
}

/** Without the look-up, a run that changes nothing starts no agent. This shows the warnings that an earlier one left. */
export function pendingCheck(): Block {
  const folder = template(raw("path.root"), `/${PENDING_FOLDER}`);
  // Not the record's spelling of the path: Terraform fails a call of file() that gave something else at plan.
  const warningIn = expr`try(jsondecode(file(${template(raw("path.root"), `/${PENDING_FOLDER}/`, raw("name"))})).warning, "")`;
  const warnings = expr`try(join("\\n", compact([for name in fileset(${folder}, ${`*${PENDING_EXTENSION}`}): ${warningIn}])), "")`;
  return { type: "check", labels: [CHECK], blocks: [condition("assert", expr`${warnings} == ""`, warnings)] };
}
