// A record waits for every key of the blocks before it. So one key's failed step would keep all the others out of state.
import { explain } from "../../core/diagnostics";
import { UNRECORDED } from "../../core/messages";
import type { Job } from "../../protocol/jobs";
import { FAILURE_EXTENSION } from "../../state/pending";
import { logOf } from "../steps/driver";
import { type Caller, entryOf, shownOutputsOf } from "./run";

/** Names the objects that this run has made and will not record. */
async function warnOfStranded(caller: Caller): Promise<void> {
  const { journal, facts } = caller.run;
  const { records } = await facts.intent();
  const hasFailed = journal.hasFailedIn(caller.resource);
  for (const holder of journal.made.filter(({ id }) => id === caller.resource)) {
    const entry = journal.of(holder.createId);
    if (entry.isWarnedOf || (!hasFailed && records(holder))) continue;
    entry.isWarnedOf = true;
    logOf(caller, holder.name).warn(UNRECORDED.stranded(shownOutputsOf(caller, holder), hasFailed));
  }
}

/**
 * Runs a create or an update. A key's failure is left in a file, and its record raises it. The next plan
 * then has the block replaced, as it would a tainted one.
 */
export async function sparingSiblings(
  caller: Caller,
  job: Job<"create"> | Job<"update">,
  work: () => Promise<void>,
): Promise<void> {
  const { journal, facts, agent } = caller.run;
  const { repeated } = entryOf(caller);
  const address = { id: caller.resource, key: job.key };
  try {
    await work();
  } catch (error) {
    if (!repeated || caller.isGone()) throw error;
    if (!(await facts.intent()).records(address)) {
      journal.of(job.id).failedAt = address;
      await warnOfStranded(caller);
      throw error;
    }
    const message = agent.host.redactor.redact(explain(error));
    // First, since it may have the only mention of an object, and the disk may be full.
    caller.output.write(`${message}\n`);
    journal.leave(("step" in job ? job.step : job.id) + FAILURE_EXTENSION, message);
    return journal.markDone(job.id, "update");
  }
  if (journal.of(job.id).made) await warnOfStranded(caller);
}
