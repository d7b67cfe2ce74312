import { aliasOf, GATE } from "../../state/addresses";
import { lookUpBlocks, type LookUpNeeds } from "../drift/look-up-blocks";
import { provisioner } from "../lifecycle/agent-calls";
import { localAddress } from "../lifecycle/locals";
import { commitBlocks, pendingCheck } from "../lifecycle/without-look-up";
import { tombstones } from "../removal/tombstones";
import type { Block } from "../terraform/block";
import { dataBlock, shortDigest } from "../terraform/common-blocks";
import { expr, raw, template, type Value } from "../terraform/expression";

/** A resource, as the blocks that a stack has once need to know it. */
export interface LiveResource {
  readonly id: string;
  readonly repeated: boolean;
  /** Whether its `forEach` refers to nothing but variables, so that the gate can wait for it with no cycle. */
  readonly hasFixedKeys: boolean;
  /** The keys, if synth knows them. */
  readonly keys?: readonly string[];
  readonly usesLookUp: boolean;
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
export function stackBlocks(live: readonly LiveResource[], removed: readonly string[], needs: LookUpNeeds): Block[] {
  if (live.length + removed.length === 0) return [];
  const ids = live.map(({ id }) => id).sort();
  const lookedUp = live.filter(({ usesLookUp }) => usesLookUp);

  return [
    // Every create waits for the gate, and Terraform changes it only after removed resources are destroyed.
    // It is also the last block to be destroyed, when any pending object is one that state never knew.
    dataBlock(GATE, { input: gateInput(live) }, [
      provisioner({ id: GATE, verb: "review", when: "destroy", job: { recorded: "" } }),
    ]),
    ...(lookedUp.length > 0 ? lookUpBlocks(lookedUp, needs) : [...commitBlocks(live), pendingCheck()]),

    ...removed.flatMap(tombstones),
    ...[...ids, ...removed].map((id) => ({
      type: "provider",
      labels: ["terraform"],
      attributes: { alias: aliasOf(id) },
    })),
  ];
}
