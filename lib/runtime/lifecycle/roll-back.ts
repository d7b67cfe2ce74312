import { onFailedCreate } from "../../core/decide";
import { toUserError } from "../../core/errors";
import { pendingHolder, twinsOf } from "../../core/holders";
import { TAKE_OVER, whyNotRolledBack } from "../../core/wording";
import type { PendingObject } from "../../state/pending";
import type { SavedOutputs } from "../../state/saved-outputs";
import { sendsNothing } from "../../state/step";
import { shownOutputs } from "../steps/outputs";
import { offerCreateAgain } from "./create-again";
import { deleteObject } from "./delete-object";
import type { Caller } from "./run";

/** Notes that a create block stands for no object. If Terraform hears of the failure, it taints the block, which says so. */
function noteVoid(caller: Caller, id: string, pending: PendingObject): void {
  const { journal, manifest } = caller.run;
  if (!caller.isGone()) return journal.drop(id);
  journal.write(id, { ...pending, status: "deleted", outputs: null });
  offerCreateAgain(journal, manifest, pending.resource);
}

/**
 * Deals with the object of a create that this run cannot record, and says what became of it. It runs to its end even if the
 * caller has gone. The pending file stays unless the object is deleted, or the user is told all that is known.
 */
export async function abandon(
  caller: Caller,
  id: string,
  pending: PendingObject,
  {
    claimed,
    mayExist,
    storable = pending.outputs,
  }: { claimed: boolean; mayExist: boolean; storable?: SavedOutputs | null },
): Promise<string | undefined> {
  const { journal, facts, manifest } = caller.run;
  const entry = manifest.resources[pending.resource];
  if (pending.access.endpoint?.noId) {
    noteVoid(caller, id, pending);
    return claimed || mayExist ? "The request may have had its effect, and the next apply sends it again." : undefined;
  }
  // First of all, so that no other run can record an object that is being deleted.
  if (claimed) journal.write(id, { ...pending, status: "left", outputs: storable }, entry?.sensitive);
  journal.of(id).made = undefined;
  const holder = pendingHolder(manifest, [id, pending]);
  const [twin] = claimed ? twinsOf(holder, (await facts.scene())().holders) : [];
  const verdict = onFailedCreate({
    ...pending.destroy,
    claimed,
    mayExist,
    mayBeTheirs: pending.mayBeTheirs ?? false,
    canDestroy: !sendsNothing(pending.destroy.step),
    isHeld: twin !== undefined,
    isChecked: claimed && (await facts.state()) !== undefined,
  });
  if (verdict.action === "none") {
    if (verdict.reason === "nothing-made") noteVoid(caller, id, pending);
    else if (!caller.isGone()) journal.drop(id);
    return undefined;
  }
  const shown = storable ? shownOutputs(storable, entry) : "";
  const advice = `The object may exist. ${TAKE_OVER}`;
  if (verdict.action === "leave")
    return `${shown} was not rolled back, ${whyNotRolledBack(verdict.reason, twin?.name)}. ${twin ? "" : advice}`;
  try {
    const deletion = await deleteObject({ ...caller, signal: undefined }, holder, { isNew: true });
    if (deletion === "unproven") return `The object that it had made, ${shown}, was not seen to be deleted. ${advice}`;
    noteVoid(caller, id, pending);
    return "The object that it had made was deleted again.";
  } catch (error) {
    return `The object that it had made, ${shown}, could not be deleted. ${advice} ${toUserError(error).message}`;
  }
}
