// A delete is done when its answer proves it, or a read shows it. core/contract/delete.ts has the rules.
import { changedBetween, type Deleted, isRidOfOurs, signsOfDeletion } from "../../core/contract/delete";
import { stepError } from "../../core/diagnostics";
import type { Written } from "../../core/driver";
import { CONTRACT } from "../../core/messages";
import type { JsonObject } from "../../values/json";
import type { DestroyRequest, StepCaller } from "../steps/driver";
import { driverFor } from "../steps/perform";
import { BETWEEN_READS, wait } from "./patience";
import { type ReadOutcome, readUntil } from "./reads";

const TRANSIENT = ["server-busy", "network", "timed-out", "stopped"];

export type Read = () => Promise<ReadOutcome>;

/** "deleted" has proof. "gone" was so already, as far as can be told. "unproven" may still be there. */
export type Deletion = "deleted" | "gone" | "unproven";

interface DeleteCheck extends Omit<Deleted, "isAccepted"> {
  readonly read: Read;
  /** Whether a create of this run may take its name. */
  readonly isFollowed: boolean;
}

async function isDeletedSoftly(
  caller: StepCaller,
  check: DeleteCheck,
  deleted: Deleted,
  fields: JsonObject,
): Promise<boolean> {
  if (isRidOfOurs(deleted, fields)) return true;
  // Work that is under way would end after the create, and take its object.
  const signs = deleted.isAccepted && check.isFollowed ? [] : signsOfDeletion(deleted, fields);
  if (signs.length === 0) return false;
  const again = await wait(BETWEEN_READS, caller.signal).then(check.read);
  if (again.is !== "found") return again.is === "gone";
  const moving = changedBetween(fields, again.fields);
  return signs.some((field) => !moving.includes(field));
}

/** For a delete that was not refused. It throws if read shows the object as it was. */
export async function confirmDelete(
  caller: StepCaller,
  request: DestroyRequest,
  written: Written,
  check: DeleteCheck,
): Promise<Deletion> {
  const { isAccepted = false } = written;
  const read = async (): Promise<ReadOutcome> => {
    const shown = await check.read();
    return shown.is === "found" && (await isDeletedSoftly(caller, check, { ...check, isAccepted }, shown.fields))
      ? { is: "gone" }
      : shown;
  };
  const { runsUserCode, document } = driverFor(caller, request);
  // Some APIs fail for what they no longer have. A program has judged its own destroy, which a broken read must not block.
  const cannotTell = (shown: ReadOutcome): boolean =>
    shown.is === "unread" && !TRANSIENT.includes(shown.error.code) && (runsUserCode || check.before !== undefined);
  const shown = await readUntil(
    caller,
    request,
    read,
    (one) => one.is === "gone" || cannotTell(one),
    ({ is }) => isAccepted && is === "found",
  );
  if (shown.is === "gone") return "deleted";
  if (cannotTell(shown)) return "unproven";
  const seen =
    shown.is === "unread"
      ? `read cannot tell whether the object is gone: ${shown.error.problem.message}`
      : "read still finds the object.";
  throw stepError(
    request.name,
    "destroy",
    { code: "not-deleted", cause: CONTRACT.notShown(written, seen), reach: "ended" },
    CONTRACT.notDeleted(request.name, document !== undefined),
  );
}
