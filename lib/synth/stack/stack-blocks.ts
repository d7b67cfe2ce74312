import { aliasOf, blockAddress, CHECK, COMMIT, GATE } from "../../protocol/stored/addresses";
import { PENDING_FOLDER } from "../../protocol/stored/format";
import { PENDING_EXTENSION } from "../../protocol/stored/pending";
import { lookUpBlocks } from "../drift/look-up-blocks";
import { provisioner } from "../lifecycle/agent-calls";
import { localAddress, shortDigest } from "../lifecycle/resolved-resource";
import { tombstones } from "../removal/tombstones";
import type { Transfer } from "../secrets/transfers";
import { addresses, type Block } from "../terraform/block";
import { condition, dataBlock, locals } from "../terraform/common-blocks";
import { expr, raw, template, type Value } from "../terraform/expression";

/** A resource, as the blocks that a stack has once need to know it. */
export interface LiveResource {
  readonly id: string;
  readonly repeated: boolean;
  /** Whether its `forEach` refers to nothing but variables, so that the gate can wait for it with no cycle. */
  readonly hasFixedKeys: boolean;
  readonly usesLookUp: boolean;
  /** The address of the block that ends an apply of it. */
  readonly last: string;
}

/** A value that differs in every apply. */
export const RUN = "scripted_run";

/**
 * Without the look-up, this tells the agent which objects are recorded, so that it can warn of any other that a run made.
 * A failed or interrupted create leaves it out of state, so it runs in the next apply.
 */
function commitBlocks(live: readonly LiveResource[]): Block[] {
  const recorded = live.map(({ id, repeated }) =>
    raw(repeated ? `values(${blockAddress(id)})[*].triggers_replace` : `${blockAddress(id)}.triggers_replace`),
  );
  const ids = raw(`local.${COMMIT}`);
  return [
    dataBlock(
      COMMIT,
      {
        // Digested, so that a plan that adds one resource does not list them all.
        triggers_replace: expr`sha256(${template(raw(`${blockAddress(GATE)}.input`), " ", ids)})`,
        depends_on: addresses(live.flatMap(({ id, last }) => (last === blockAddress(id) ? [] : [last]))),
      },
      [
        provisioner({ id: COMMIT, verb: "review", job: { recorded: ids } }),
        // After a failed apply and a revert, the digest is the old one again.
        { type: "lifecycle", attributes: { replace_triggered_by: addresses([blockAddress(GATE)]) } },
      ],
    ),
    locals({ [COMMIT]: expr`join(" ", sort(flatten(${recorded})))` }),
  ];
}

/** Without the look-up, a run that changes nothing starts no agent. This shows the warnings that an earlier one left. */
function pendingCheck(): Block {
  const folder = template(raw("path.root"), `/${PENDING_FOLDER}`);
  const warningIn = expr`try(jsondecode(file(${template(`${PENDING_FOLDER}/`, raw("name"))})).warning, "")`;
  const warnings = expr`try(join("\\n", compact([for name in fileset(${folder}, ${`*${PENDING_EXTENSION}`}): ${warningIn}])), "")`;
  return { type: "check", labels: [CHECK], blocks: [condition("assert", expr`${warnings} == ""`, warnings)] };
}

/** The live ids, each with a digest of its keys where it can have one. So a key that moves to another resource goes first. */
function gateInput(live: readonly LiveResource[]): Value {
  const parts = [...live]
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .flatMap(({ id, hasFixedKeys }, at) => {
      const keys = expr`[for key, value in ${raw(localAddress(id, "instances"))}: key]`;
      return [at === 0 ? id : ` ${id}`, ...(hasFixedKeys ? ["[", shortDigest(keys), "]"] : [])];
    });
  return live.some(({ hasFixedKeys }) => hasFixedKeys) ? template(...parts) : (parts as string[]).join("");
}

/** The blocks that a stack has once, whatever the number of its resources. */
export function stackBlocks(
  live: readonly LiveResource[],
  removed: readonly string[],
  transfers: readonly Transfer[],
): Block[] {
  if (live.length + removed.length === 0) return [];
  const ids = live.map(({ id }) => id).sort();
  const lookedUp = live.filter(({ usesLookUp }) => usesLookUp);
  const needsRun = live.some(({ id, last }) => last === blockAddress(id, "update"));
  return [
    // Every create waits for the gate, and Terraform changes it only after removed resources are destroyed.
    // It is also the last block to be destroyed, when any pending object is one that state never knew.
    dataBlock(GATE, { input: gateInput(live) }, [
      provisioner({ id: GATE, verb: "review", when: "destroy", job: { recorded: "" } }),
    ]),
    ...(lookedUp.length > 0 ? lookUpBlocks(lookedUp, transfers) : [...commitBlocks(live), pendingCheck()]),
    ...(needsRun ? [locals({ [RUN]: raw("uuid()") })] : []),
    ...removed.flatMap(tombstones),
    ...[...ids, ...removed].map((id) => ({
      type: "provider",
      labels: ["terraform"],
      attributes: { alias: aliasOf(id) },
    })),
  ];
}
