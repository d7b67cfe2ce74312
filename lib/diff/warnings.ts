import { lookalikeAdvice, misspeltForget } from "../core/lookalikes";
import { mayBeErased } from "../core/wording";
import { LOOK_UP } from "../state/addresses";
import { toJson } from "../values/json";
import type { PlannedObject } from "./planned-object";
import type { PlannedStack } from "./planned-stack";
import type { DescribedChange, DiffWarning } from "./types";

/** A data source gives each warning as one line: a name, a message and a code. */
function parsed(line: string, stack: string): DiffWarning {
  const [, resource = stack, message = line, code = "warning"] =
    /^(?:([^[]*?(?:\[.*?\])?): )?(.*?)(?: \[([\w-]+)\])?$/.exec(line) ?? [];
  return { resource, code, message };
}

/** What the plan's data sources warn of, and what only the plan as a whole shows. */
export function warningsOf(
  { plan, manifest, files }: PlannedStack,
  objects: readonly (readonly [PlannedObject, DescribedChange | undefined])[],
): DiffWarning[] {
  const newcomers = objects.filter(([, change]) => change?.action === "create").map(([object]) => object.planned);
  const own = objects.flatMap(([object, change]): DiffWarning[] => {
    const { resource, holder } = object;
    const lookalike = holder && change?.action === "destroy" && lookalikeAdvice(manifest, holder, newcomers);
    if (lookalike) return [{ resource, code: "looks-renamed", message: lookalike }];
    const meant = holder && change?.action === "destroy" && misspeltForget(manifest, holder, plan.state.objects);
    if (meant) return [{ resource, code: "looks-forgotten", message: meant }];
    if (change?.action === "import" && change.fields.length > 0 && object.erasable.length > 0)
      return [
        {
          resource,
          code: "import-may-erase",
          message: `${mayBeErased(object.erasable)}. Add what must stay to the code, or set send: "merged".`,
        },
      ];
    const stays =
      holder && manifest.resources[holder.id]?.replaceOnMove === false && (change?.action ?? "update") === "update";
    const moves = stays ? object.addressChanges().filter(({ unknown }) => !unknown) : [];
    if (moves.length === 0) return [];
    const what = moves.map(({ before, after }) => `from ${toJson(before)} to ${toJson(after)}`).join(" and ");
    return [
      {
        resource,
        code: "address-changes",
        message: `its address changes ${what}. With "replaceOnMove" off, the object must be there already.`,
      },
    ];
  });
  const left = plan.resultOf(LOOK_UP) ? [] : files.list().flatMap(([, { warning }]) => warning ?? []);
  return [...[...plan.warnings, ...left].map((line) => parsed(line, manifest.stack)), ...own];
}
