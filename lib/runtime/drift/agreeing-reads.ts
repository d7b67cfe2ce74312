// One reply may be stale, or a stray 404. So nothing is written on the word of a single read.
import { UserError } from "../../core/errors";
import { pause } from "../processes/waiting";
import type { StepCaller } from "../steps/request";
import type { ReadOptions } from "./observe";

const MOST_READS = 3;
/** Before "gone" is asked again, for an API that is without the object for a moment. */
const MOMENT = 0.4;

/**
 * Reads until one shows nothing to do, or two in a row show the same. `work` names what a sighting would have to be done,
 * and is empty if that is nothing. Null is an object that is gone.
 */
export async function agreeingReads<Sight>(
  caller: StepCaller,
  name: string,
  look: (options: Pick<ReadOptions, "round" | "isFresh">) => Promise<Sight | null>,
  work: (sight: Sight) => string,
): Promise<Sight | null> {
  let last: string | null | undefined;
  for (let round = 1; round <= MOST_READS; round++) {
    if (last === null) await pause(MOMENT, caller.signal);
    const sight = await look({ round, isFresh: round > 1 });
    const now = sight === null ? null : work(sight);
    if (now === "" || now === last) return sight;
    last = now;
  }
  throw new UserError(
    "reads-disagree",
    `${name}: ${MOST_READS} reads in a row gave different answers, so none is believed. Run again.`,
  );
}
