// What is checked between a plan and its destroy, since the plan may rest on something that no longer holds.
import { prefixed, UserError } from "../../core/errors";
import { type Holder, ruleOn } from "../../core/holders";
import { asSettled } from "../../core/relocation";
import { STATE_FILE_ADVICE } from "../../protocol/files";
import { foundKey } from "../../protocol/look-up";
import { isKnown } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import type { Step } from "../../state/step";
import { splitPath } from "../../values/field-path";
import { toJson } from "../../values/json";
import { placeholdersIn } from "../../values/placeholders";
import { variableName } from "../../values/variables";
import { readObject } from "../drift/observe";
import { readSecret } from "../secrets/read-secret";
import { notStarted, stepError } from "../steps/failure";
import type { Caller } from "./run";

/** Stops where it cannot be known whether the plan took the object for deleted. It then shows a create, and no destroy. */
export async function requireKnownPlan({ run }: Caller, { id, key, name, createId }: Holder): Promise<void> {
  if (!run.manifest.resources[id]?.read) return;
  const problem = await run.facts.planProblem();
  if (problem) throw prefixed(`${name}: nothing was deleted, as the saved plan could not be read.`, problem);
  const found = (await run.facts.intent()).found[foundKey(id, key)];
  if (!found?.gone || found.recorded === createId) return;
  throw new UserError(
    "state-stale",
    `${name}: the look-up read another state than Terraform did, and found its object gone. Nothing was deleted. ${STATE_FILE_ADVICE}`,
  );
}

async function requireStillGone(caller: Caller, { id, name, createId, record }: Holder): Promise<void> {
  const { access, inputs, outputs } = record;
  const connection = caller.run.journal.files.isVoid(createId) ? asSettled(access) : access;
  const entry = caller.run.manifest.resources[id];
  if (!entry || !outputs) return;
  const seen = await readObject(caller, { entry, name, connection, inputs, outputs }, { isFresh: true }).catch(
    (error: unknown) => {
      throw prefixed(
        `${name}: the plan found its object gone, and that could not be checked again, so nothing was created or deleted.`,
        error,
      );
    },
  );
  if (!seen) return;
  throw new UserError(
    "plan-outdated",
    `${name}: the plan found its object gone, but read finds it now. Nothing was created or deleted. Make a new plan.`,
  );
}

/**
 * Before the first create or destroy of a run, reads each object again that its plan found gone. If one is back, its
 * dependants would be deleted for nothing, and create would make a second one.
 */
export function confirmGone(caller: Caller): Promise<void> {
  const { facts, journal } = caller.run;
  return (journal.goneConfirmed ??= facts.foundGone().then(async (isAny) => {
    const scene = isAny ? (await facts.scene())() : undefined;
    const gone =
      scene?.holders.filter((holder) => scene.isGone(holder) && ruleOn(scene, holder).reason === "gone") ?? [];
    for (const holder of gone) await requireStillGone({ ...caller, signal: undefined }, holder);
  }));
}

/** Stops a replace whose create is sure to fail for want of a secret, while the old object is still there. */
export async function requireSecretsOfCreate({ run }: Caller, holder: Holder): Promise<void> {
  if (!(await run.facts.intent()).replaces(holder)) return;
  for (const ref of run.manifest.resources[holder.id]?.secretsOfCreate ?? []) {
    await readSecret(ref, run.agent.host).catch((error: unknown) => {
      const needs = ref.$secret === "env" ? ref.name : "a secret";
      throw prefixed(
        `${holder.name}: it is to be replaced, and create needs ${needs}, so the old object was not deleted.`,
        error,
      );
    });
  }
}

/** Whether destroy may use an output, as far as its text tells. */
function mayUse(step: Step, { endpoint }: Connection, output: string): boolean {
  if (step.kind === "function") return true;
  if (step.kind === "http")
    return output === "id" || placeholdersIn(endpoint).some((name) => splitPath(name)[1] === output);
  return [variableName("OUTPUT", output), "OUTPUTS_FILE"].some((word) => toJson(step.files).includes(word));
}

/** A destroy provisioner sees only its own block, so the sensitive outputs come from state. */
export function requireSensitiveOutputs({ run }: Caller, { id, name, record }: Holder): void {
  const { outputs, access } = record;
  const { step } = (run.manifest.resources[id] ?? record).destroy;
  const lacking = (outputs?.notes.sensitive ?? []).filter(
    (output) =>
      outputs?.values[output] === undefined && [step, record.destroy.step].some((one) => mayUse(one, access, output)),
  );
  if (lacking.length === 0) return;
  const cause = `It needs the sensitive output "${lacking.join('", "')}", and state could not be read. ${STATE_FILE_ADVICE}`;
  throw stepError(name, "destroy", notStarted(new UserError("state-unreadable", cause)));
}

/** Only the look-up can tell the agent addresses that are Terraform references, and -target may have left it out. */
export function requireKnownAddress({ run }: Caller, { name, record }: Holder): void {
  if (!record.access.endpoint || isKnown(run.manifest.relocations)) return;
  throw new UserError(
    "url-in-doubt",
    `${name}: this run has not worked out "formerBaseUrls", so nothing was deleted. Run it without -target.`,
  );
}
