// What becomes of pending files: at plan, at the end of an apply, and once the engine has ended.
import { relative } from "node:path";
import { onPendingFile, type PendingVerdict } from "../../core/decide";
import { pendingHolder, type Scene, twinsOf } from "../../core/holders";
import { identityInCode, outputsAgree, presumed, same } from "../../core/identity";
import { TAKE_OVER } from "../../core/wording";
import { forgetSetting, isNamedIn } from "../../protocol/forget";
import type { Job } from "../../protocol/jobs";
import type { PlannedImport } from "../../protocol/look-up";
import { isUntracked, objectName } from "../../protocol/manifest";
import { type Address, isAt } from "../../state/addresses";
import { LOCK_FILE } from "../../state/lock-file";
import { FAILURE_EXTENSION, isRecordable } from "../../state/pending";
import type { PendingEntry } from "../../state/pending-folder";
import type { ObjectState, StoredState } from "../../state/state";
import { shownOutputs } from "../steps/outputs";
import { withdrawOffers } from "./create-again";
import { abandon } from "./roll-back";
import type { Caller } from "./run";

type StateOf = (id: string) => ObjectState | "absent";

/** Says what a run has left, and what to do about it. */
function pendingWarning({ run }: Caller, [id, pending]: PendingEntry, canForget = true): string {
  const { manifest, agent, journal } = run;
  const { name } = pendingHolder(manifest, [id, pending]);
  const what = pending.outputs
    ? `${pending.status === "imported" ? "began to import" : "made"} ${shownOutputs(pending.outputs, manifest.resources[pending.resource])}, which this state has no record of. The object may exist, and is not deleted`
    : "was stopped during create, before it knew the outputs. The object may exist";
  const file = relative(agent.host.project, journal.files.pathOf(id));
  return (
    `${name}: warning: an earlier run in workspace "${pending.state.replace(/ \S+$/, "")}" ${what}. ${TAKE_OVER} ` +
    `To dismiss this, ${canForget ? `run with ${forgetSetting(name)} or ` : ""}delete ${file}. [pending-object]`
  );
}

/** Warns once in a run. A file without outputs has no more to tell after that. */
export function warnOfPending(caller: Caller, entry: PendingEntry): void {
  const { journal } = caller.run;
  const [id, pending] = entry;
  if (!journal.of(id).isWarnedOf) caller.output.write(`${pendingWarning(caller, entry)}\n`);
  journal.of(id).isWarnedOf = true;
  if (!pending.outputs) journal.drop(id);
}

function verdictOn({ run }: Caller, scene: Scene, entry: PendingEntry, state: ObjectState | "absent"): PendingVerdict {
  const { manifest, journal, facts } = run;
  const [id, { status, state: itsState }] = entry;
  const holder = pendingHolder(manifest, entry);
  const mayBeNamed = (one: PlannedImport): boolean => {
    const code = manifest.resources[one.id];
    const theirs = code && one.values && identityInCode(one, code, one.values);
    if (!theirs || outputsAgree(theirs.outputs, holder.identity.outputs) !== true) return false;
    // Ids repeat, so another resource's import silences the warning only if nothing that is known differs.
    return isAt(one, holder)
      ? same(theirs, holder.identity) !== "no"
      : same(presumed(theirs, holder.identity), holder.identity) === "yes";
  };
  return onPendingFile({
    status,
    state,
    isOurs: journal.of(id).made !== undefined,
    // Another state's record is of no use to the one that the file was made for.
    isHeld:
      holder.record.outputs !== null &&
      itsState === facts.stateName &&
      twinsOf(holder, scene.holders).some((twin) => !twin.isUnfinishedImport || !isRecordable(status)),
    isDismissed: isNamedIn(scene.forget, holder.name),
    isImported:
      status === "deleted"
        ? holder.record.outputs !== null && manifest.resources[holder.id]?.importFrom !== undefined
        : scene.imports.some(mayBeNamed),
  });
}

/** Drops the files that have served, and gives the others with their verdicts. It never deletes an object. */
async function sift(
  caller: Caller,
  entries: readonly PendingEntry[],
  stateOf: StateOf,
): Promise<[PendingEntry, PendingVerdict][]> {
  if (entries.length === 0) return [];
  const scene = (await caller.run.facts.scene())();
  return entries.map((entry) => {
    const verdict = verdictOn(caller, scene, entry, stateOf(entry[0]));
    if (verdict === "drop") caller.run.journal.drop(entry[0]);
    return [entry, verdict];
  });
}

function having(wanted: PendingVerdict, sifted: readonly [PendingEntry, PendingVerdict][]): PendingEntry[] {
  return sifted.filter(([, verdict]) => verdict === wanted).map(([entry]) => entry);
}

/** Before a create, which may be about to make a second one: warns of what earlier runs have left at its address. */
export async function reviewAt(caller: Caller, address: Address): Promise<void> {
  const { journal, manifest } = caller.run;
  const here = journal.fromEarlierRuns().filter((entry) => isAt(pendingHolder(manifest, entry), address));
  const left = here.filter(([, { status }]) => status !== "deleted" && status !== "released");
  for (const entry of having("warn", await sift(caller, left, () => "absent"))) warnOfPending(caller, entry);
}

function unreadableWarnings({ run }: Caller): string[] {
  const shown = run.journal.files.unreadable().map((path) => relative(run.agent.host.project, path));
  return shown.map(
    (file) =>
      `${run.manifest.stack}: warning: ${file} is damaged or from a later version. Deal with its object by hand, and delete it. [pending-object]`,
  );
}

/** Where no look-up has stopped the plan, these have been dropped by now. A remote backend has them until it is next written. */
async function untrackedWarnings({ run }: Caller): Promise<string[]> {
  const objects = (await run.facts.state())?.objects ?? [];
  const isSaid = (id = ""): boolean => run.journal.of(id).isWarnedOf === true || run.journal.files.isVoid(id);
  return objects
    .filter((object) => isUntracked(run.manifest, object) && !isSaid(object.block("create")?.id))
    .map(
      ({ id, key }) =>
        `${objectName(run.manifest, id, key)}: warning: it has left state without its destroy step, because ${LOCK_FILE} lacks it. ` +
        `The object may exist. ${TAKE_OVER} [not-in-lock-file]`,
    );
}

/**
 * At the end of an apply or a destroy, when Terraform has said which objects are recorded. It may still be killed before it
 * saves that, so the files of this run stay until it has ended.
 */
export async function review(caller: Caller, job: Job<"review">): Promise<void> {
  const { journal } = caller.run;
  for (const id of job.recorded.split(" ")) journal.of(id).isRecorded = true;

  const sifted = await sift(caller, journal.fromEarlierRuns(), (id) =>
    journal.of(id).isRecorded ? "recorded" : "absent",
  );
  for (const entry of having("warn", sifted)) warnOfPending(caller, entry);

  for (const warning of [...unreadableWarnings(caller), ...(await untrackedWarnings(caller))])
    caller.output.write(`${warning}\n`);
}

/** Goes by the state itself. */
async function siftBy(caller: Caller, state: StoredState): Promise<[PendingEntry, PendingVerdict][]> {
  const { journal } = caller.run;
  for (const { id, step } of journal.files.updates())
    if (state.objectOf(id)?.record?.updated_by === step) journal.dropUpdates(id, step);
  for (const [id, { status, isSaved }] of journal.files.list())
    if (status === "deleted" && !isSaved && !state.objectOf(id)) journal.amend(id, { isSaved: true });
  const unmarked = state.objects
    .flatMap(({ block }) => [block("create"), block("updateStep")])
    .filter((block) => block && !block.tainted);
  journal.tidy(FAILURE_EXTENSION, (id) => unmarked.some((block) => block?.id === id));
  const stateOf: StateOf = (id) => {
    const object = state.objectOf(id);
    return object?.state === "recorded" && !object.record?.outputs ? "unrecorded" : (object?.state ?? "absent");
  };
  return sift(caller, journal.files.list(), stateOf);
}

/** At plan. It gives the warnings. */
export async function reviewAtPlan(caller: Caller, state: StoredState): Promise<string[]> {
  const doubtful = having("warn", await siftBy(caller, state));
  return [...doubtful.map((entry) => pendingWarning(caller, entry)), ...unreadableWarnings(caller)].map((warning) =>
    warning.replace(" warning:", ""),
  );
}

/**
 * After the engine has ended. Ctrl-C can taint a create block just as its step succeeds, and a kill can lose all that the run
 * did. Only state shows that. If it cannot be read, Terraform's word is taken.
 */
export async function afterRun(caller: Caller): Promise<void> {
  const { journal, facts } = caller.run;
  if (!journal.hasWritten && journal.fromEarlierRuns().length === 0) return;
  const state = await facts.stateAfterRun();
  const byWord: StateOf = (id) =>
    journal.of(id).isRecorded ? "recorded" : journal.of(id).left ? "absent" : "unrecorded";
  const sifted = await (state ? siftBy(caller, state) : sift(caller, journal.files.list(), byWord));
  const failed = having("roll-back", sifted);
  await Promise.all(failed.map(([id, pending]) => abandon(caller, id, pending, { claimed: true, mayExist: true })));
  // Each warning goes in its file, where a plan finds it that has no reason to start the agent.
  for (const entry of having("warn", state && failed.length > 0 ? await siftBy(caller, state) : sifted))
    journal.amend(entry[0], { warning: pendingWarning(caller, entry, false).replace(" warning:", "") });
  withdrawOffers(journal, state);
}
