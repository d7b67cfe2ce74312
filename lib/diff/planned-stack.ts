import { type Stack, withKinds } from "../core/driver";
import { decideDeparture, type Decision, type Holder, holdersIn, type StackFacts } from "../core/ownership/holders";
import { plannedImports } from "../core/ownership/imports";
import { afterMoves } from "../core/ownership/moves";
import { statusOf } from "../core/status";
import { kindOf } from "../drivers/kinds";
import type { PlannedImport } from "../protocol/look-up";
import type { Manifest } from "../protocol/manifest";
import type { ShownPlan } from "../protocol/shown-plan";
import type { PendingFolder } from "../state/pending";
import type { StoredState } from "../state/state";

/** `needsSavedPlan` if it rests on an import whose values neither synth nor a check at plan tells the agent. */
type PlannedDecision = Decision & { readonly needsSavedPlan: boolean };

/** All that an apply of a plan would go by, with the decision on each object that it destroys. */
export class PlannedStack {
  readonly stack: Stack;
  readonly state: StoredState;
  readonly holders: readonly Holder[];
  readonly imports: readonly PlannedImport[];
  private readonly decisions = new Map<string, PlannedDecision>();

  constructor(
    readonly plan: ShownPlan,
    manifest: Manifest,
    readonly files: PendingFolder,
    /** The value of SCRIPTED_FORGET. */
    forget: string | undefined,
  ) {
    const stack = (this.stack = withKinds(
      { ...manifest, relocations: plan.relocations ?? manifest.relocations },
      kindOf,
    ));
    const state = (this.state = afterMoves(plan.state, stack.moves));
    const imports = (this.imports = plannedImports(plan, stack));
    const removes = (createId: string): boolean => plan.removes(state.objectOf(createId));
    let facts: StackFacts = {
      stack,
      imports,
      forget,
      addresses: state.objects,
      holders: (this.holders = holdersIn(stack, state, files, removes)),
      lookedUp: plan.lookedUp,
      statusOf: (createId) => statusOf(createId, state, files),
      isLeaving: ({ createId }) => removes(createId),
      hasSuccessor: (address) => plan.creates(address),
    };
    const told = imports.map((one) => {
      const entry = stack.resources[one.id];
      return entry?.read ? one : { ...one, values: entry?.importFrom ?? undefined };
    });
    for (const holder of this.holders.filter(facts.isLeaving)) {
      const decision = decideDeparture(facts, holder);
      const needsSavedPlan =
        decision.action === "stop" && decideDeparture({ ...facts, imports: told }, holder).action !== "stop";
      this.decisions.set(holder.createId, { ...decision, needsSavedPlan });
      if (decision.action !== "stop") facts = { ...facts, holders: facts.holders.filter((other) => other !== holder) };
    }
  }

  /** Undefined unless the plan destroys it, and its outputs are known. */
  decisionOn(createId: string): PlannedDecision | undefined {
    return this.decisions.get(createId);
  }
}
