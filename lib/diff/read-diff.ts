import { outdatedIn } from "../protocol/digests";
import { foundKey } from "../protocol/look-up";
import { type Manifest, objectName } from "../protocol/manifest";
import { actionOf, type BlockChange, keyOf, type ShownPlan } from "../protocol/shown-plan";
import { BLOCK_TYPE, type BlockRole, COMMIT, GATE, idOfBlock, ROLES_OF_RESOURCE } from "../state/addresses";
import { brokerIn } from "../state/broker";
import { isFormerBlock } from "../state/upgrade";
import { valueAt } from "../values/field-path";
import { parseJson, toJson, toText } from "../values/json";
import { describeChange } from "./object-change";
import { driftOf } from "./object-drift";
import { PlannedObject } from "./planned-object";
import type { PlannedStack } from "./planned-stack";
import type { DescribedDiff, ObjectMove, OtherChange } from "./types";
import { warningsOf } from "./warnings";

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
  const has = (role: BlockRole, owners: (id: string) => boolean): boolean => owners(idOfBlock(name, role) ?? "");
  const input = valueAt(before ?? undefined, ["input"]);
  const wasBroker = !after && brokerIn(input) !== undefined;
  const isEmptyBlock = !after && !input && !valueAt(before ?? undefined, ["triggers_replace"]);
  return (
    [GATE, COMMIT].includes(name) ||
    wasBroker ||
    manifest.bookkeeping.includes(name) ||
    (isEmptyBlock && (["guard", "check", "salt"] as const).some((role) => has(role, Boolean))) ||
    (!after && ROLES_OF_RESOURCE.some((role) => has(role, (id) => ids.has(id))))
  );
}

/** As `renamedFrom` has them, and Terraform has followed them. */
function movesIn({ plan, manifest, state }: PlannedStack): ObjectMove[] {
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
        from: named(objectName(manifest, from, undefined, record?.destroy.name), formerKey),
        to: named(objectName(manifest, id), key),
      },
    ];
  });
}

/** What a plan does, object by object. */
export function readDiff(stack: PlannedStack): DescribedDiff {
  const { plan, manifest } = stack;
  const planned = plan.changes.flatMap((change) => {
    const id =
      change.type === BLOCK_TYPE && change.module_address === undefined ? idOfBlock(change.name, "create") : undefined;
    return id !== undefined && Object.hasOwn(manifest.resources, id) ? [{ id, key: keyOf(change) }] : [];
  });
  const objects = new Map([...plan.state.objects, ...planned].map(({ id, key }) => [foundKey(id, key), { id, key }]));
  const described = [...objects.values()]
    .map(({ id, key }) => new PlannedObject(stack, id, key))
    .map((object) => [object, describeChange(object)] as const);
  const changes = described.flatMap(([, change]) => change ?? []).sort((a, b) => (a.resource < b.resource ? -1 : 1));

  const renamed = manifest.moves.map(({ from }) => from.id);
  const ids = new Set([...plan.state.objects.map(({ id }) => id), ...renamed]);
  const other = plan.changes.flatMap((change) => {
    const action = OTHER_ACTIONS[actionOf(change)] ?? (change.change.importing === undefined ? undefined : "import");
    return action && !isOurs(change, ids, manifest) ? [{ address: change.address, action }] : [];
  });
  return {
    changes,
    other,
    moves: movesIn(stack),
    drift: described.flatMap(([object, change]) => driftOf(object, change)),
    warnings: warningsOf(stack, described),
    hasChanges: plan.hasChanges,
  };
}

/** Whether the plan was made for other resources than the manifest has. */
export function isOfAnotherSynth(plan: ShownPlan, manifest: Manifest): boolean {
  if (outdatedIn(plan, manifest) !== undefined) return true;
  const gate = valueAt(plan.changeOf(GATE, "record", undefined)?.change.after ?? undefined, ["input"]);
  return typeof gate === "string" && gate.replace(/\[\w*\]/g, "") !== Object.keys(manifest.resources).sort().join(" ");
}
