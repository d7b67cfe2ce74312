import { join } from "node:path";
import { parseArgs } from "node:util";
import { afterMoves } from "../core/moves";
import {
  FORGOTTEN,
  HAD_UPDATE_STEP,
  LOCK_FILE,
  type LockedStack,
  mergeLocked,
  MOVES_SECRETS,
  readLock,
  RELOCATED,
  SEALED_KEY,
  SENSITIVE_KEY,
  writeLock,
} from "../state/lock-file";
import type { StoredObject, StoredState } from "../state/state";
import { fromTracked } from "../state/tracked-values";
import { UNCHECKED } from "../state/upgrade";
import { valueAt } from "../values/field-path";
import { parseJson, sameJson, toJson, toText } from "../values/json";
import { withoutLastSlash } from "../values/url-policy";
import { SynthesizedStack } from "./stacks";

/** What the lock file must remember of an object in state. */
function resourceIn({ id, record, created = {}, block }: StoredObject): LockedStack {
  const sensitive = record?.outputs?.notes.sensitive?.map((name) => SENSITIVE_KEY + name) ?? [];
  const [baseUrl] = [parseJson(toText(valueAt(block("create")?.triggers, ["place"]) ?? null))].flat();
  const { endpoint } = record?.access ?? {};
  const isRelocated =
    endpoint && !endpoint.moves && withoutLastSlash(toText(baseUrl ?? "")) !== withoutLastSlash(endpoint.baseUrl);
  const keys = [
    ...Object.keys(created).filter((key) => key !== "format"),
    ...sensitive,
    ...(record?.outputs?.notes.sealed ?? []).map((name) => SEALED_KEY + name),
    ...(record?.isUpgraded ? [UNCHECKED] : []),
    // Its create block may lack a version that it has been taken to have.
    ...(Object.keys(record?.secrets ?? {}).some(
      (name) => !sameJson(record?.secrets?.[name], fromTracked(created).versions[name]),
    )
      ? [MOVES_SECRETS]
      : []),
    ...(isRelocated ? [RELOCATED] : []),
    ...(block("updateStep") ? [HAD_UPDATE_STEP] : []),
  ];
  return new Map([[id, keys]]);
}

export async function sync(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { "no-prune": { type: "boolean" } },
  });
  for (const stack of SynthesizedStack.find(positionals)) {
    const path = join(stack.project, LOCK_FILE);
    const before = readLock(path, stack.name);
    const workspaces = await stack.workspaces();
    const stored: StoredState[] = [];
    for (const workspace of workspaces) stored.push(await stack.state(workspace));
    const deployed = mergeLocked(...stored.flatMap(({ objects: all }) => all.map(resourceIn)));
    const objects = stored.flatMap((state) => afterMoves(state, stack.manifest?.moves ?? []).objects);
    const live = stack.manifest?.resources ?? {};
    const pruned = values["no-prune"]
      ? []
      : [...before.keys()].filter((id) => !deployed.has(id) && !Object.hasOwn(live, id));
    const added = [...deployed.keys()].filter((id) => !before.has(id));
    // A key stays forgotten for as long as a workspace has it.
    const marks = objects.map(({ id, key }) => toJson([id, `${FORGOTTEN}.${key}`]));
    const isSpent = (id: string, key: string): boolean =>
      !values["no-prune"] && key.startsWith(`${FORGOTTEN}.`) && !marks.includes(toJson([id, key]));
    const kept = [...mergeLocked(before, deployed)].filter(([id]) => !pruned.includes(id));
    writeLock(path, stack.name, new Map(kept.map(([id, keys]) => [id, keys.filter((key) => !isSpent(id, key))])));
    const list = (ids: string[]): string => ids.join(", ") || "none";
    console.log(`${stack.name}: added ${list(added)}; pruned ${list(pruned)} (workspaces read: ${list(workspaces)})`);
    if (added.length > 0)
      console.log(
        `${stack.name}: synthesize again. A resource that is in state but not in the code will then be destroyed.`,
      );
  }
  return 0;
}
