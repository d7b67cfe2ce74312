// What is checked between a plan and its destroy, since the plan may rest on something that no longer holds.
import { foundKey } from "../../protocol/messages/look-up";
import type { ManifestEntry } from "../../protocol/messages/manifest";
import type { ObjectRecord } from "../../protocol/stored/record";
import { readObject } from "../drift/observe";
import { explain, prefixed, UserError } from "../errors";
import type { Caller } from "../server/run";
import { STATE_FILE_ADVICE } from "../state/state-reader";
import { nameOneObject } from "../steps/outputs";
import { logOf } from "../steps/perform";

/** How long to wait for a state that can be read. */
const PATIENCE = 2;

/** Whether the plan took the object for deleted. It then shows a create, and no destroy. */
export async function plannedAsGone(
  caller: Caller,
  name: string,
  createId: string,
  key: string | undefined,
): Promise<boolean> {
  const { run, resource } = caller;
  if (!run.manifest.resources[resource]?.read) return false;
  if (run.savedPlan) {
    return run.savedPlan.foundGone(resource, key).catch((error: unknown) => {
      throw prefixed(`${name}: nothing was deleted, as the saved plan could not be read.`, error);
    });
  }
  const gone = run.foundGone.get(foundKey(resource, key));
  if (gone === undefined || gone === createId) return gone !== undefined;
  throw new UserError(
    "state-stale",
    `${name}: the look-up read another state than Terraform did, and found its object gone. Nothing was deleted. ${STATE_FILE_ADVICE}`,
  );
}

/** Stops the apply if an object that was gone is there after all, since create would then make a second one. */
export async function confirmGone(
  caller: Caller,
  name: string,
  entry: ManifestEntry,
  record: ObjectRecord,
): Promise<void> {
  const { access: connection, inputs, outputs } = record;
  const log = logOf(caller, name);
  const seen =
    outputs &&
    (await readObject(caller, { entry, name, connection, inputs, outputs }).catch((error: unknown) =>
      log.warn(`the plan found it gone, and that could not be checked again. ${explain(error)}`),
    ));
  if (!seen) return log.say("it is gone, so its destroy step does not run");
  throw new UserError(
    "plan-outdated",
    `${name}: the plan found its object gone, but read finds it now. Nothing was deleted. Make a new plan.`,
  );
}

/** The resource, if any, that is about to import the very object. */
export async function importerOf(
  { run, resource }: Caller,
  { key, outputs }: ObjectRecord,
): Promise<ManifestEntry | undefined> {
  const { resources } = run.manifest;
  const own = resources[resource];
  if (own && own.repeated !== (key !== undefined) && own.importFrom !== undefined) return own;
  const naming = Object.entries(resources).filter(
    ([id, { importFrom }]) => id !== resource && nameOneObject(importFrom, outputs?.values),
  );
  if (naming.length === 0 || run.engine.destroys) return undefined;
  // An importFrom that has done its work may name another object with the same id.
  const state = await run.stateBeforeCreates(PATIENCE);
  const isToCome = (id: string): boolean =>
    state ? !state.objects.some((object) => object.id === id && object.record) : own === undefined;
  return naming.find(([id]) => isToCome(id))?.[1];
}

/** Stops a replace whose create is sure to fail for want of a secret, while the old object is still there. */
export async function requireSecretsOfCreate(
  { run, resource }: Caller,
  name: string,
  key: string | undefined,
): Promise<void> {
  const entry = run.manifest.resources[resource];
  const missing = entry?.secretVariables.find((variable) => !run.agent.host.env[variable]);
  if (!entry || missing === undefined) return;
  // In a run that makes its own plan, nothing tells a replaced forEach key from a dropped one.
  const isReplaced = run.savedPlan
    ? await run.savedPlan.replaces(resource, key).catch(() => false)
    : !run.engine.destroys && !entry.repeated && key === undefined;
  if (!isReplaced) return;
  throw new UserError(
    "secret-missing",
    `${name}: it is to be replaced, and create needs ${missing}, which is not set. Nothing was deleted. Set it and run again.`,
  );
}
