import type { Drift } from "../protocol/look-up";
import { joinPath, valueAt } from "../values/field-path";
import { type Json, sameJson } from "../values/json";
import type { PlannedObject } from "./planned-object";
import type { DescribedChange, ObjectDrift } from "./types";

/** What read has found, beside what the plan does about it. */
export function driftOf(object: PlannedObject, change: DescribedChange | undefined): ObjectDrift[] {
  const { resource, found, entry } = object;
  const isMadeAnew = change?.action === "create" || change?.action === "replace";
  if (!found || (change && !isMadeAnew && object.plan.removes(object.before))) return [];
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
