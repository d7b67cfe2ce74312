import { foundKey } from "../protocol/look-up";
import { type Manifest, objectName } from "../protocol/manifest";
import { actionOf, type BlockChange, keyOf, outdatedIn, type ShownPlan } from "../protocol/shown-plan";
import { BLOCK_TYPE, COMMIT, GATE, idOfBlock, ROLES_OF_RESOURCE } from "../state/addresses";
import { brokerIn } from "../state/broker";
import { isFormerBlock } from "../state/upgrade";
import { valueAt } from "../values/field-path";
import { type Json, parseJson, toJson, toText } from "../values/json";
import { driftBeside, warningsOf } from "./notes";
import { describeChange } from "./object-change";
import { PlannedObject } from "./planned-object";
import type { PlannedStack } from "./planned-stack";
import type { DescribedDiff, ObjectMove, OtherChange } from "./types";

const OTHER_ACTIONS: Readonly<Record<string, OtherChange["action"]>> = {
  create: "create",
  update: "update",
  replace: "replace",
  delete: "destroy",
  forget: "forget",
};

/** Whether a block is ours. A user's own `terraform_data` may have any name, so its name alone does not tell. */
function isOurs(change: BlockChange, ids: ReadonlySet<string>, manifest: Manifest): boolean {
  const {
    type,
    name,
    module_address,
    change: { before, after },
  } = change;
  if (module_address !== undefined) return false;
  if (!after && isFormerBlock(type, name, ids)) return true;
  if (type !== BLOCK_TYPE) return false;
  if ([GATE, COMMIT].includes(name) || manifest.bookkeeping.includes(name)) return true;
  return !after && hasLeftCode(name, before ?? undefined, ids);
}

/** Whether a block that the plan destroys was a broker's, or one of a resource that has left the code. */
function hasLeftCode(name: string, before: Json | undefined, ids: ReadonlySet<string>): boolean {
  const input = valueAt(before, ["input"]);
  if (brokerIn(input) || ROLES_OF_RESOURCE.some((role) => ids.has(idOfBlock(name, role) ?? ""))) return true;
  const isEmptyBlock = !input && !valueAt(before, ["triggers_replace"]);
  return isEmptyBlock && (["guard", "check", "salt"] as const).some((role) => idOfBlock(name, role));
}

/** As `renamedFrom` has them, and Terraform has followed them. */
function movesIn({ plan, stack, state }: PlannedStack): ObjectMove[] {
  const named = (name: string, key: string | undefined): string =>
    key === undefined ? name : `${name}[${toJson(key)}]`;
  return state.objects.flatMap(({ id, key, record }) => {
    const previous = plan.changeOf(id, "create", key)?.previous_address;
    const [, block = "", index] = /^\w+\.([\w-]+)(?:\[(.*)\])?$/s.exec(previous ?? "") ?? [];
    const from = idOfBlock(block, "create");
    if (!from) return [];
    const formerKey = record ? record.key : index && toText(parseJson(index) ?? index);
    return [
      {
        from: named(objectName(stack, from, undefined, record?.destroy.name), formerKey),
        to: named(objectName(stack, id), key),
      },
    ];
  });
}

/** What a plan does, object by object. */
export function readDiff(whole: PlannedStack): DescribedDiff {
  const { plan, stack } = whole;
  const planned = plan.changes.flatMap((change) => {
    const id =
      change.type === BLOCK_TYPE && change.module_address === undefined ? idOfBlock(change.name, "create") : undefined;
    return id !== undefined && Object.hasOwn(stack.resources, id) ? [{ id, key: keyOf(change) }] : [];
  });
  const objects = new Map([...plan.state.objects, ...planned].map(({ id, key }) => [foundKey(id, key), { id, key }]));
  const described = [...objects.values()]
    .map(({ id, key }) => new PlannedObject(whole, id, key))
    .map((object) => [object, describeChange(object)] as const);
  const changes = described.flatMap(([, change]) => change ?? []).sort((a, b) => (a.resource < b.resource ? -1 : 1));

  const renamed = stack.moves.map(({ from }) => from.id);
  const ids = new Set([...plan.state.objects.map(({ id }) => id), ...renamed]);
  const other = plan.changes.flatMap((change) => {
    const action = OTHER_ACTIONS[actionOf(change)] ?? (change.change.importing === undefined ? undefined : "import");
    return action && !isOurs(change, ids, stack) ? [{ address: change.address, action }] : [];
  });
  return {
    changes,
    other,
    moves: movesIn(whole),
    drift: described.flatMap(([object, change]) => driftBeside(object, change)),
    warnings: warningsOf(whole, described),
    hasChanges: plan.hasChanges,
  };
}

/** Whether the plan was made for other resources than the manifest has. */
export function isOfAnotherSynth(plan: ShownPlan, manifest: Manifest): boolean {
  if (outdatedIn(plan, manifest) !== undefined) return true;
  const gate = valueAt(plan.changeOf(GATE, "record", undefined)?.change.after ?? undefined, ["input"]);
  return typeof gate === "string" && gate.replace(/\[\w*\]/g, "") !== Object.keys(manifest.resources).sort().join(" ");
}
