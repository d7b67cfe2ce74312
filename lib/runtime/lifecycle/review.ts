// What becomes of pending files: at plan, at the end of an apply, and once the engine has ended.
import { relative } from "node:path";
import { type Diagnostic, worded } from "../../core/diagnostics";
import { pendingWarning, STATE, UNRECORDED } from "../../core/messages";
import type { PendingFacts, PendingVerdict } from "../../core/ownership/decide";
import { decidePending, pendingHolder } from "../../core/ownership/holders";
import { awaitsRecord, isUntracked, statusesIn } from "../../core/status";
import type { Job } from "../../protocol/jobs";
import { objectName } from "../../protocol/manifest";
import { type Address, isAt } from "../../state/addresses";
import { AGAIN_EXTENSION, againFile, FAILURE_EXTENSION, type PendingEntry } from "../../state/pending";
import type { StoredState } from "../../state/state";
import { logOf } from "../steps/driver";
import { abandon } from "./roll-back";
import type { Caller } from "./run";

type StateOf = (id: string) => PendingFacts["state"];
type Decided = readonly [PendingEntry, PendingVerdict][];

export function shownPath({ agent }: Caller, path: string): string {
  return relative(agent.host.project, path);
}

function warningOn(caller: Caller, entry: PendingEntry, canForget = true): Diagnostic {
  const { stack, journal } = caller.run;
  return pendingWarning(stack, entry, shownPath(caller, journal.files.pathOf(entry[0])), canForget);
}

/** Warns once in a run. */
export function warnOfPending(caller: Caller, entry: PendingEntry): void {
  const { journal } = caller.run;
  const [id] = entry;
  const warning = warningOn(caller, entry);
  if (!journal.of(id).isWarnedOf) logOf(caller, warning.resource).warn(warning);
  journal.of(id).isWarnedOf = true;
}

/** Drops the files that have served, and gives all with what was decided. It never deletes an object. */
async function tidy({ run }: Caller, entries: readonly PendingEntry[], stateOf: StateOf): Promise<Decided> {
  if (entries.length === 0) return [];
  const { journal, facts } = run;
  const known = (await facts.ofStack())();
  return entries.map((entry) => {
    const [id] = entry;
    const verdict = decidePending(known, entry, {
      state: stateOf(id),
      isOurs: (journal.of(id).made ?? journal.of(id).left) !== undefined,
      stateName: facts.stateName,
    });
    if (verdict === "drop") journal.drop(id);
    return [entry, verdict];
  });
}

function having(wanted: PendingVerdict, decided: Decided): PendingEntry[] {
  return decided.filter(([, verdict]) => verdict === wanted).map(([entry]) => entry);
}

/** The files of objects that earlier runs may have left at an address, and that nothing holds. */
export async function leftAt(caller: Caller, address: Address): Promise<PendingEntry[]> {
  const { journal, stack } = caller.run;
  const here = journal.fromEarlierRuns().filter((entry) => isAt(pendingHolder(stack, entry), address));
  const left = here.filter(
    ([, { status, isHandedOver }]) => status !== "deleted" && (status !== "released" || isHandedOver),
  );
  const decided = await tidy(caller, left, () => "absent");
  return [...having("warn", decided), ...having("keep", decided).filter(([, { isHandedOver }]) => isHandedOver)];
}

function unreadableWarnings(caller: Caller): Diagnostic[] {
  const { journal, stack } = caller.run;
  return journal.files
    .unreadable()
    .map((path) => ({ resource: stack.stack, ...UNRECORDED.unreadableFile(shownPath(caller, path)) }));
}

/** Where no look-up has stopped the plan, these have been dropped by now. A remote backend has them until it is next written. */
async function untrackedWarnings({ run: { facts, journal, stack } }: Caller): Promise<Diagnostic[]> {
  const state = await facts.state();
  return (state ? statusesIn(state, journal.files) : [])
    .filter((status) => isUntracked(stack, status))
    .filter(({ createId }) => !journal.of(createId).isWarnedOf)
    .map(({ object }) => ({ resource: objectName(stack, object.id, object.key), ...STATE.leftUntracked }));
}

/**
 * At the end of an apply or a destroy, when Terraform has said which objects are recorded. It may still be killed before it
 * saves that, so the files of this run stay until it has ended.
 */
export async function review(caller: Caller, job: Job<"review">): Promise<void> {
  const { journal } = caller.run;
  for (const id of job.recorded.split(" ")) journal.of(id).isRecorded = true;
  const decided = await tidy(caller, journal.fromEarlierRuns(), (id) =>
    journal.of(id).isRecorded ? "recorded" : "absent",
  );
  for (const entry of having("warn", decided)) warnOfPending(caller, entry);
  for (const warning of [...unreadableWarnings(caller), ...(await untrackedWarnings(caller))])
    logOf(caller, warning.resource).warn(warning);
}

/** Goes by the state itself. */
async function tidyBy(caller: Caller, state: StoredState): Promise<Decided> {
  const { journal } = caller.run;
  for (const { id, step } of journal.files.updates())
    if (state.objectOf(id)?.record?.updated_by === step) journal.dropUpdates(id, step);
  for (const [id, { status, isSaved }] of journal.files.list())
    if (status === "deleted" && !isSaved && !state.objectOf(id)) journal.amend(id, { isSaved: true });
  const unmarked = state.objects
    .flatMap(({ block }) => [block("create"), block("updateStep")])
    .filter((block) => block && !block.tainted);
  journal.tidy(FAILURE_EXTENSION, (id) => unmarked.some((block) => block?.id === id));
  return tidy(caller, journal.files.list(), (id) => {
    const object = state.objectOf(id);
    return object?.state === "recorded" && !object.record?.outputs ? "unrecorded" : (object?.state ?? "absent");
  });
}

export async function reviewAtPlan(caller: Caller, state: StoredState): Promise<Diagnostic[]> {
  const doubtful = having("warn", await tidyBy(caller, state));
  return [...doubtful.map((entry) => warningOn(caller, entry)), ...unreadableWarnings(caller)];
}

/**
 * After the engine has ended. Ctrl-C can taint a create block just as its step succeeds, and a kill can lose all that the run
 * did. Only state shows that. If it cannot be read, Terraform's word is taken.
 */
export async function afterRun(caller: Caller): Promise<void> {
  const { journal, facts } = caller.run;
  if (!journal.hasWritten && journal.fromEarlierRuns().length === 0) return;
  const state = await facts.stateAfterRun();
  const byWord: StateOf = (id) => {
    if (journal.of(id).isRecorded) return "recorded";
    return journal.of(id).left ? "absent" : "unrecorded";
  };
  const decided = await (state ? tidyBy(caller, state) : tidy(caller, journal.files.list(), byWord));
  const failed = having("roll-back", decided);
  await Promise.all(
    failed.map(([id, pending]) =>
      abandon(caller, id, pending, { claimed: true, mayExist: true, storable: pending.outputs }),
    ),
  );
  // Each warning goes in its file, where a plan finds it that has no reason to start the agent.
  for (const entry of having("warn", state && failed.length > 0 ? await tidyBy(caller, state) : decided))
    journal.amend(entry[0], { warning: worded(warningOn(caller, entry, false)) });
  const stranded = (state ? statusesIn(state, journal.files) : []).filter(
    (status) => awaitsRecord(status) && status.isVoid,
  );
  journal.tidy(AGAIN_EXTENSION, (name) =>
    stranded.some(({ object }) => object && againFile(object.id) === name + AGAIN_EXTENSION),
  );
}
