// What becomes of the object of a create that this run cannot record.
import { toUserError } from "../../core/diagnostics";
import { kindOfRecord } from "../../core/driver";
import { ADVICE, whyNotRolledBack } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import { type CreateVerdict, type FailedCreate, onFailedCreate } from "../../core/ownership/decide";
import { type Holder, pendingHolder, twinsOf } from "../../core/ownership/holders";
import type { PendingObject } from "../../state/pending";
import type { SavedOutputs } from "../../state/saved-outputs";
import { sendsNothing } from "../../state/step";
import { deleteObject } from "./delete-object";
import type { Caller } from "./run";

/** Notes that a create block stands for no object. If Terraform hears of the failure, it taints the block, which says so. */
function noteVoid(caller: Caller, id: string, pending: PendingObject): void {
  const { journal, stack } = caller.run;
  if (!caller.isGone()) return journal.drop(id);
  journal.write(id, { ...pending, status: "deleted", outputs: null });
  journal.offerCreateAgain(stack, pending.resource);
}

async function rollBack(caller: Caller, holder: Holder, pending: PendingObject, shown: string): Promise<string> {
  try {
    const deletion = await deleteObject({ ...caller, signal: undefined }, holder, true);
    if (deletion === "unproven")
      return `The object that it had made, ${shown}, was not seen to be deleted. ${ADVICE.mayExist}`;
    noteVoid(caller, holder.createId, pending);
    return "The object that it had made was deleted again.";
  } catch (error) {
    return `The object that it had made, ${shown}, could not be deleted. ${ADVICE.mayExist} ${toUserError(error).message}`;
  }
}

/** What is known of a create that cannot be recorded. */
interface Abandoned extends Pick<FailedCreate, "claimed" | "mayExist"> {
  /** Its outputs, less any that hold a secret. */
  readonly storable: SavedOutputs | null;
  /** The API has accepted it. */
  readonly isMade?: boolean;
  /** Nobody has said whether it has made an object, so the next create must not simply make another. */
  readonly isInDoubt?: boolean;
}

function noteLeft({ run }: Caller, id: string, pending: PendingObject, { claimed, isMade, storable }: Abandoned): void {
  const file = { ...pending, status: "left", outputs: claimed ? storable : null } as const;
  if (claimed || isMade) run.journal.tryWrite(id, file, run.stack.resources[pending.resource]?.sensitive);
}

async function decide(
  { run: { facts } }: Caller,
  holder: Holder,
  pending: PendingObject,
  known: Abandoned,
): Promise<CreateVerdict & { twin?: Holder }> {
  const holders = known.claimed ? (await facts.ofStack())().holders : [];
  const [twin] = [...twinsOf(holder, holders), ...twinsOf(holder, holders, "likely")];
  const verdict = onFailedCreate({
    ...pending.destroy,
    ...known,
    mayBeTheirs: pending.mayBeTheirs ?? false,
    canDestroy: !sendsNothing(pending.destroy.step),
    isHeld: twin !== undefined,
    isChecked: known.claimed && (await facts.state()) !== undefined,
  });
  return { ...verdict, twin };
}

/**
 * Deals with the object of a create that this run cannot record, and says what became of it. It runs to its end even if the
 * caller has gone. The pending file stays for as long as the object may exist.
 */
export async function abandon(
  caller: Caller,
  id: string,
  pending: PendingObject,
  known: Abandoned,
): Promise<string | undefined> {
  const { journal, stack } = caller.run;
  const { claimed, mayExist, storable } = known;
  const entry = stack.resources[pending.resource];
  if (!kindOfRecord(stack, pending).hasObject) {
    noteVoid(caller, id, pending);
    return claimed || mayExist ? "The request may have had its effect, and the next apply sends it again." : undefined;
  }
  // First of all, so that no other run can record an object that is being deleted.
  noteLeft(caller, id, pending, known);
  journal.of(id).made = undefined;
  const holder = pendingHolder(stack, [id, pending]);
  const { action, reason, twin } = await decide(caller, holder, pending, known);
  const shown = storable ? shownOutputs(storable, entry) : "";
  if (action === "delete") return rollBack(caller, holder, pending, shown);
  if (action === "leave")
    return `${shown} was not rolled back, ${whyNotRolledBack(reason, twin?.name)}. ${twin ? "" : ADVICE.mayExist}`;
  if (reason === "nothing-made") noteVoid(caller, id, pending);
  else if (!caller.isGone() && !known.isInDoubt) journal.drop(id);
  return undefined;
}
