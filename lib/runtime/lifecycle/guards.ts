// What is checked between a plan and its step, since the plan may rest on something that no longer holds.
import { notStarted, prefixed, stepError, stop, UserError } from "../../core/diagnostics";
import { asSettled, kindOfRecord } from "../../core/driver";
import { LEAVING, STATE } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import { decideDeparture, type Holder, isFoundGone } from "../../core/ownership/holders";
import type { Status } from "../../core/status";
import { foundKey } from "../../protocol/look-up";
import { isKnown } from "../../protocol/manifest";
import { isNamedIn } from "../../protocol/surroundings";
import { isAt } from "../../state/addresses";
import { createIdOfRecord, type StoredObject } from "../../state/state";
import { findObject } from "../drift/reading";
import { readSecret } from "../secrets/read-secret";
import { type Caller, entryOf, nameOf, objectAt } from "./run";

/** Stops where it cannot be known whether the plan took the object for deleted. It then shows a create, and no destroy. */
export async function requireKnownPlan({ run }: Caller, { id, key, name, createId }: Holder): Promise<void> {
  if (!run.stack.resources[id]?.read) return;
  const problem = await run.facts.planProblem();
  if (problem) throw prefixed("nothing was deleted, as the saved plan could not be read.", problem, name);
  const found = (await run.facts.intent()).lookedUp[foundKey(id, key)];
  if (found?.gone && found.recorded !== createId) throw stop(name, STATE.goneInOtherState);
}

async function requireStillGone(caller: Caller, { id, name, record }: Holder, { isVoid }: Status): Promise<void> {
  const { access, inputs, outputs } = record;
  const entry = caller.run.stack.resources[id];
  if (!entry || !outputs) return;
  const subject = { entry, name, connection: isVoid ? asSettled(access) : access, inputs, outputs };
  const found = await findObject(caller, subject, { isFresh: true }).catch((error: unknown) => {
    throw prefixed(
      "the plan found its object gone, and that could not be checked again, so nothing was created or deleted.",
      error,
      name,
    );
  });
  if (found) throw stop(name, STATE.backAgain);
}

/**
 * Before the first create or destroy of a run, reads each object again that its plan found gone. If one is back, its
 * dependants would be deleted for nothing, and create would make a second one.
 */
export function confirmGone(caller: Caller): Promise<void> {
  const { facts, journal } = caller.run;
  return (journal.goneConfirmed ??= facts.foundGone().then(async (isAny) => {
    if (!isAny) return;
    const known = (await facts.ofStack())();
    const gone = known.holders.filter(
      (holder) => isFoundGone(known, holder) && decideDeparture(known, holder).reason === "gone",
    );
    for (const holder of gone)
      await requireStillGone({ ...caller, signal: undefined }, holder, known.statusOf(holder.createId));
  }));
}

/** Stops a replace whose create is sure to fail for want of a secret, while the old object is still there. */
async function requireSecretsOfCreate({ run }: Caller, holder: Holder): Promise<void> {
  if (!(await run.facts.intent()).hasSuccessor(holder)) return;
  for (const ref of run.stack.resources[holder.id]?.secretsOfCreate ?? []) {
    await readSecret(ref, run.agent.host).catch((error: unknown) => {
      const needs = ref.$secret === "env" ? ref.name : "a secret";
      throw prefixed(
        `it is to be replaced, and create needs ${needs}, so the old object was not deleted.`,
        error,
        holder.name,
      );
    });
  }
}

/** Stops a delete that lacks something, or after which a replace could not go on. */
export async function requireReadyToDelete(caller: Caller, holder: Holder): Promise<void> {
  const { stack } = caller.run;
  const { name, record } = holder;
  const { outputs, access } = record;
  const kind = kindOfRecord(stack, record);
  await requireSecretsOfCreate(caller, holder);
  // A destroy provisioner sees only its own block, so the sensitive outputs come from state.
  const lacking = (outputs?.notes.sensitive ?? []).filter(
    (output) => outputs?.values[output] === undefined && kind.mayUse(access, output),
  );
  if (lacking.length > 0) {
    const { code, message } = STATE.lacksSensitive(lacking);
    throw stepError(name, "destroy", notStarted(new UserError(code, message)));
  }
  // Only the look-up can tell the agent addresses that are Terraform references, and -target may have left it out.
  if (kind.address && !isKnown(stack.relocations)) throw stop(name, STATE.addressUnknown);
}

/** Stops a create whose old object is still recorded and would then be dropped without its destroy step. */
export async function refuseToOrphan(caller: Caller, key: string | undefined): Promise<void> {
  const { stack, facts, journal } = caller.run;
  const [entry, here] = [entryOf(caller), objectAt(caller, key)];
  if (!stack.hasModules || entry.destroy.retain || isNamedIn(facts.forget, here.name)) return;
  const old = (await facts.backendState())?.objects.find((object) => isAt(object, here));
  if (old?.record?.outputs && old.block("record")?.createsBeforeDestroy && !journal.of(createIdOfRecord(old)).left)
    throw stop(here.name, STATE.wouldOrphan(old, shownOutputs(old.record.outputs, entry)));
}

/** The plan stops at the record of an object with `preventDestroy`. Under -target it may have only the create block. */
export async function refuseToSupersede(caller: Caller, object: StoredObject): Promise<void> {
  const { facts, stack } = caller.run;
  if (stack.resources[object.id]?.destroy.preventDestroy && !(await facts.intent()).records(object))
    throw stop(nameOf(caller, object.key), LEAVING.wouldSupersede);
}
