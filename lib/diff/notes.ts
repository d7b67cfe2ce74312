import { basename, join } from "node:path";
import type { Problem } from "../core/diagnostics";
import { IMPORT, pendingWarning, whyStopped } from "../core/messages";
import { lookalikeAdvice, type Newcomer } from "../core/ownership/lookalikes";
import type { Drift } from "../protocol/look-up";
import { LOOK_UP, PENDING_FOLDER } from "../state/addresses";
import { joinPath, valueAt } from "../values/field-path";
import { type Json, sameJson, toJson } from "../values/json";
import type { PlannedObject } from "./planned-object";
import type { PlannedStack } from "./planned-stack";
import type { DescribedChange, DiffWarning, ObjectDrift } from "./types";

/** What read has found, beside what the plan does about it. */
export function driftBeside(object: PlannedObject, change: DescribedChange | undefined): ObjectDrift[] {
  const { resource, found, entry } = object;
  const isMadeAnew = change?.action === "create" || change?.action === "replace";
  if (!found || (change && !isMadeAnew && object.plan.removes(object.status.object))) return [];
  if (found.gone) return [{ resource, repaired: isMadeAnew }];
  const described =
    (repaired: boolean) =>
    ({ path, theirs }: Drift): ObjectDrift => {
      const isSecret = Object.hasOwn(entry?.secrets ?? {}, path[0] ?? "");
      const wanted = valueAt(object.after.value, ["inputs", ...path]) ?? valueAt(object.applied?.inputs, path);
      return { resource, path: joinPath(path), ...(!isSecret && { actual: theirs, wanted }), repaired };
    };
  const isRotated = ({ path: [name] }: Drift): boolean =>
    change?.fields.some((field) => field.secret && field.path === name) ?? false;
  const all = [
    ...found.drift.map(described(change !== undefined)),
    ...found.lasting.map((one) => described(isMadeAnew || isRotated(one))(one)),
  ];
  // The code may have taken over the API's value.
  return all.filter(
    ({ actual, wanted }) => actual === undefined || !sameJson(actual as Json, wanted as Json | undefined),
  );
}

function destroyWarning(
  { holder, planned, resource }: PlannedObject,
  newcomers: readonly Newcomer[],
): Problem | undefined {
  const lookalike = holder && lookalikeAdvice(planned.stack, holder, newcomers);
  if (lookalike) return { code: "looks-renamed", message: lookalike };
  const decision = holder && planned.decisionOn(holder.createId);
  return decision?.reason === "misspelt" ? whyStopped(decision, resource, "") : undefined;
}

function importWarning({ imported }: PlannedObject, { fields }: DescribedChange): Problem | undefined {
  if (!imported?.extra.length || fields.length === 0) return undefined;
  return {
    code: "import-may-erase",
    message: `${IMPORT.mayErase(imported.extra)}. Add what must stay to the code, or set send: "merged".`,
  };
}

function moveWarning(object: PlannedObject): Problem | undefined {
  const moves = object.entry?.replaceOnMove === false ? object.placeChanges().filter(({ unknown }) => !unknown) : [];
  if (moves.length === 0) return undefined;
  const what = moves.map(({ before, after }) => `from ${toJson(before)} to ${toJson(after)}`).join(" and ");
  return {
    code: "address-changes",
    message: `its address changes ${what}. With "replaceOnMove" off, the object must be there already.`,
  };
}

/** What the plan's data sources warn of, and what only the plan as a whole shows. */
export function warningsOf(
  { plan, stack, files }: PlannedStack,
  objects: readonly (readonly [PlannedObject, DescribedChange | undefined])[],
): DiffWarning[] {
  const newcomers = objects
    .filter(([, change]) => change?.action === "create")
    .map(([{ id, key, wanted }]) => ({ id, key, ...wanted }));
  const warningOn = (object: PlannedObject, change: DescribedChange | undefined): Problem | undefined => {
    if (!change || change.action === "update") return moveWarning(object);
    if (change.action === "import") return importWarning(object, change);
    return change.action === "destroy" ? destroyWarning(object, newcomers) : undefined;
  };
  const own = objects.flatMap(([object, change]) => {
    const warning = warningOn(object, change);
    return warning ? [{ resource: object.resource, ...warning }] : [];
  });
  // Without a look-up, no agent has looked at what earlier runs have left.
  const left = (plan.resultOf(LOOK_UP) ? [] : files.list())
    .filter(([, { warning }]) => warning !== undefined)
    .map((entry) =>
      pendingWarning(stack, entry, join(stack.fromProject, PENDING_FOLDER, basename(files.pathOf(entry[0]))), false),
    );
  return [...plan.warnings, ...left, ...own];
}
