import { type Holder, holdersIn, isFoundGone, plannedImports, ruleOn, type Ruling } from "../core/holders";
import { afterMoves } from "../core/moves";
import type { PlannedImport } from "../protocol/look-up";
import type { Manifest } from "../protocol/manifest";
import type { ShownPlan } from "../protocol/shown-plan";
import type { PendingFolder } from "../state/pending-folder";
import type { StoredState } from "../state/state";

/** `needsSavedPlan` if it rests on an import whose values neither synth nor a check at plan tells the agent. */
type PlannedRuling = Ruling & { readonly needsSavedPlan: boolean };

/** All that an apply of a plan would go by, with the verdict on each object that it destroys. */
export class PlannedStack {
  readonly state: StoredState;
  readonly holders: readonly Holder[];
  readonly imports: readonly PlannedImport[];
  private readonly rulings = new Map<string, PlannedRuling>();

  constructor(
    readonly plan: ShownPlan,
    readonly manifest: Manifest,
    readonly files: PendingFolder,
    /** The value of SCRIPTED_FORGET. */
    forget: string | undefined,
  ) {
    manifest.relocations = plan.relocations ?? manifest.relocations;
    const state = (this.state = afterMoves(plan.state, manifest.moves));
    const imports = (this.imports = plannedImports(plan, manifest));
    const isLeaving = ({ createId }: Holder): boolean => plan.removes(state.objectOf(createId));
    const isGone = (holder: Holder): boolean => isFoundGone(plan.lookedUp, holder);
    const isReplaced = (holder: Holder): boolean => plan.creates(holder);
    const wasDeleted = ({ createId }: Holder): boolean => files.isUnsavedDeletion(createId);
    let holders = (this.holders = holdersIn(manifest, state, files));
    const told = imports.map((one) => {
      const entry = manifest.resources[one.id];
      return entry?.read ? one : { ...one, values: entry?.importFrom ?? undefined };
    });
    for (const holder of holders.filter(isLeaving)) {
      const scene = { manifest, holders, imports, forget, isLeaving, isGone, wasDeleted, isReplaced };
      const ruling = ruleOn(scene, holder);
      const needsSavedPlan = ruling.action === "stop" && ruleOn({ ...scene, imports: told }, holder).action !== "stop";
      this.rulings.set(holder.createId, { ...ruling, needsSavedPlan });
      if (ruling.action !== "stop") holders = holders.filter((other) => other !== holder);
    }
  }

  /** Undefined unless the plan destroys it, and its outputs are known. */
  rulingOn(createId: string): PlannedRuling | undefined {
    return this.rulings.get(createId);
  }
}
