import { UserError } from "../../core/errors";
import { isNamedIn } from "../../protocol/forget";
import { instanceAddress } from "../../state/addresses";
import type { StoredObject } from "../../state/state";
import { toText } from "../../values/json";
import { shownOutputs } from "../steps/outputs";
import { type Caller, entryOf, nameOf } from "./run";

export function inheritedFlagAdvice({ id, key }: StoredObject): string {
  return (
    "has create_before_destroy, passed on by something that depends on it, and under that Terraform skips destroy in a " +
    `replace. Remove the flag, or destroy it first with -target='${instanceAddress(id, "create", key)}'.`
  );
}

/** Stops a create whose old object is still recorded and would then be dropped without its destroy step. */
export async function refuseToOrphan(caller: Caller, key: string | undefined): Promise<void> {
  const { run, resource } = caller;
  const entry = entryOf(caller);
  const name = nameOf(caller, key);
  if (!run.manifest.hasModules || entry.destroy.retain || isNamedIn(run.facts.forget, name)) return;
  const state = await run.facts.backendState();
  const old = state?.objects.find((object) => object.id === resource && object.key === key);
  const record = old?.block("record");
  if (!old?.record?.outputs || !record?.createsBeforeDestroy || run.journal.of(toText(record.triggers)).left) return;
  throw new UserError(
    "would-orphan",
    `${name}: replacing it would orphan ${shownOutputs(old.record.outputs, entry)}. It ${inheritedFlagAdvice(old)} Nothing was created.`,
  );
}

/** The plan stops at the record of an object with `preventDestroy`. Under -target it may have only the create block. */
export async function refuseToSupersede(caller: Caller, object: StoredObject): Promise<void> {
  const { facts, manifest } = caller.run;
  if (!manifest.resources[object.id]?.destroy.preventDestroy || (await facts.intent()).records(object)) return;
  throw new UserError(
    "prevent-destroy",
    `${nameOf(caller, object.key)}: it has "preventDestroy", and this would replace it. Nothing was changed.`,
  );
}
