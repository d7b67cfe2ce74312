import { join } from "node:path";
import { parseArgs } from "node:util";
import { afterMoves } from "../core/ownership/moves";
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
import { placeAtCreate, type StoredObject, type StoredState } from "../state/state";
import { fromTracked } from "../state/tracked-values";
import { UNCHECKED } from "../state/upgrade";
import { sameJson, toJson, toText } from "../values/json";
import { withoutLastSlash } from "../values/url-policy";
import { SynthesizedStack } from "./stacks";

/** Whether its API is at another address than the one that it was created at. */
function isRelocated(object: StoredObject): boolean {
  const { endpoint } = object.record?.access ?? {};
  if (!endpoint || endpoint.moves) return false;
  const [baseUrl] = [placeAtCreate(object)].flat();
  return withoutLastSlash(toText(baseUrl ?? "")) !== withoutLastSlash(endpoint.baseUrl);
}

/** Its create block may lack a version that it has been taken to have. */
function hasMovedSecrets({ record, created = {} }: StoredObject): boolean {
  return Object.entries(record?.secrets ?? {}).some(
    ([name, version]) => !sameJson(version, fromTracked(created).versions[name]),
  );
}

/** What the lock file must remember of an object in state. */
export function resourceIn(object: StoredObject): LockedStack {
  const { id, record, created = {}, block } = object;
  const { sensitive = [], sealed = [] } = record?.outputs?.notes ?? {};
  const keys = [
    ...Object.keys(created).filter((key) => key !== "format"),
    ...sensitive.map((name) => SENSITIVE_KEY + name),
    ...sealed.map((name) => SEALED_KEY + name),
    ...(record?.isUpgraded ? [UNCHECKED] : []),
    ...(hasMovedSecrets(object) ? [MOVES_SECRETS] : []),
    ...(isRelocated(object) ? [RELOCATED] : []),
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
    const deployed = mergeLocked(...stored.flatMap((state) => state.objects.map(resourceIn)));
    const { moves, resources: live } = stack.manifest;
    const objects = stored.flatMap((state) => afterMoves(state, moves).objects);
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
    const leaving = added.filter((id) => !Object.hasOwn(live, id));
    if (added.length > 0)
      console.log(
        `${stack.name}: synthesize again.${leaving.length > 0 ? ` The code lacks ${list(leaving)}, which will then be destroyed.` : ""}`,
      );
  }
  return 0;
}
