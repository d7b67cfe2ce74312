// The only reader of state, of the saved plan, of the engine's arguments and of SCRIPTED_FORGET. It gathers, and decides
// nothing.
import { toUserError, UserError } from "../../core/diagnostics";
import type { Stack } from "../../core/driver";
import { type Holder, holdersIn, type StackFacts } from "../../core/ownership/holders";
import { plannedImports } from "../../core/ownership/imports";
import { afterMoves } from "../../core/ownership/moves";
import { type Status, statusOf } from "../../core/status";
import type { LookedUp, PlannedImport } from "../../protocol/look-up";
import { outdatedIn, ShownPlan } from "../../protocol/shown-plan";
import { FORGET } from "../../protocol/surroundings";
import { type Address, blockAddress, type BlockRole, instanceAddress, ROLES_OF_RESOURCE } from "../../state/addresses";
import type { StoredState } from "../../state/state";
import type { Json } from "../../values/json";
import type { Engine } from "../engine/engine";
import { Backend, StateReader } from "../engine/state-reader";
import type { Host } from "../processes/host";
import type { Journal } from "./journal";

/** What the plan that is being applied is known to do. */
interface Intent extends Pick<StackFacts, "lookedUp" | "imports" | "hasSuccessor"> {
  readonly removes: (createId: string, address: Address) => boolean;
  readonly records: (address: Address) => boolean;
}

export class Facts {
  readonly forget: string | undefined;
  /** Known from the first job that tells. Another may be selected as soon as the engine has ended. */
  workspace?: string;
  /** What this run's own plan has found, if it made one. */
  readonly planned = {
    lookedUp: {} as Record<string, Partial<LookedUp>>,
    imports: [] as PlannedImport[],
    keys: {} as Readonly<Record<string, readonly string[]>>,
    variables: [] as readonly Json[],
  };
  private readonly backend: Backend;
  private readonly reader: StateReader;
  private shown?: Promise<ShownPlan | UserError>;
  private started?: Promise<StoredState | undefined>;
  private pulled?: Promise<StoredState | undefined>;
  private holders?: Holder[];
  private mismatch?: { readonly name?: string };

  constructor(
    private readonly stackFolder: string,
    private readonly host: Host,
    private readonly stack: Stack,
    private readonly engine: Engine,
    private readonly journal: Journal,
  ) {
    this.forget = host.env[FORGET];
    this.backend = new Backend(stackFolder, host.env);
    this.reader = new StateReader(engine, this.backend, stackFolder, host);
  }

  get refreshes(): boolean {
    return this.engine.refreshes;
  }

  get destroys(): boolean {
    return this.engine.destroys;
  }

  /** Whether the run is known to have no -target. */
  get isWhole(): boolean {
    return this.engine.isWhole;
  }

  get parallelism(): number {
    return this.engine.parallelism;
  }

  /** Names the state that this run seems to write to. */
  get stateName(): string {
    return this.backend.stateName(this.workspace ?? "");
  }

  /** Whether `-replace` names a block. */
  isToReplace({ id, key }: Address, role: BlockRole): boolean {
    const address = withoutSpaces(instanceAddress(id, role, key));
    const isNamed = this.flagged("-replace").includes(address);
    // Only for a record do we add to what the engine replaces.
    if (!isNamed || role !== "record" || this.engine.sureValues("-replace").map(withoutSpaces).includes(address))
      return isNamed;
    throw new UserError("set-up", `-replace=${address} may be part of a variable's value. Put it before every -var.`);
  }

  /** At plan, when nothing is writing it. */
  async stateAtPlan(): Promise<StoredState> {
    this.engine.notePlanning();
    const state = afterMoves(await this.reader.atPlan(this.journal.lastWrite, this.workspace), this.stack.moves);
    this.started = Promise.resolve(state);
    return state;
  }

  /** The state that this run began with, or one from part of the way through. Undefined if there is none to be read. */
  state(): Promise<StoredState | undefined> {
    return (this.started ??= this.savedPlan().then((plan) =>
      plan instanceof ShownPlan ? afterMoves(plan.state, this.stack.moves) : this.backendState(),
    ));
  }

  /** The same as the backend has it, with what a saved plan does not show. */
  backendState(): Promise<StoredState | undefined> {
    return (this.pulled ??= this.reader
      .duringApply(this.workspace)
      .then((state) => state && afterMoves(state, this.stack.moves)));
  }

  /** Once the engine has ended. */
  async stateAfterRun(): Promise<StoredState | undefined> {
    const read = this.reader.isLive ? await this.reader.read(this.workspace).catch(() => undefined) : undefined;
    const state = read && afterMoves(read, this.stack.moves);
    if (state) [this.started, this.holders] = [Promise.resolve(state), undefined];
    return state;
  }

  /** Why the saved plan cannot be read, if that is so. */
  async planProblem(): Promise<UserError | undefined> {
    const plan = await this.savedPlan();
    return plan instanceof UserError ? plan : undefined;
  }

  /** The name of a resource that the saved plan changes, and whose steps a later synth has changed. */
  async outdated(): Promise<string | undefined> {
    const plan = await this.savedPlan();
    return (this.mismatch ??= { name: plan instanceof ShownPlan ? outdatedIn(plan, this.stack) : undefined }).name;
  }

  /** Whether the plan has found any object gone. It reads no state. */
  async foundGone(): Promise<boolean> {
    const plan = await this.savedPlan();
    return Object.values(plan instanceof ShownPlan ? plan.lookedUp : this.planned.lookedUp).some(({ gone }) => gone);
  }

  async intent(): Promise<Intent> {
    const [plan, state] = [await this.savedPlan(), await this.state()];
    if (!(plan instanceof ShownPlan)) return this.ownIntent(state);

    return {
      lookedUp: plan.lookedUp,
      imports: plannedImports(plan, this.stack),
      removes: (createId) => plan.removes(state?.objectOf(createId)),
      hasSuccessor: (address) => plan.creates(address),
      records: ({ id, key }) => plan.changeOf(id, "record", key) !== undefined,
    };
  }

  async statusOf(createId: string): Promise<Status> {
    return statusOf(createId, await this.state(), this.journal.files);
  }

  /** After a plan has written pending files for objects that it has found. */
  forgetHolders(): void {
    this.holders = undefined;
  }

  /** The result gives the facts as they are when it is called, so that no other step runs between that and a decision. */
  async ofStack(): Promise<() => StackFacts> {
    const { stack, journal, forget } = this;
    const { lookedUp, imports, removes, hasSuccessor } = await this.intent();
    const state = await this.state();
    const before = (this.holders ??= state ? holdersIn(stack, state, journal.files, removes) : []);
    return () => ({
      stack,
      forget,
      lookedUp,
      hasSuccessor,
      addresses: state?.objects,
      holders: journal.holdersNow(before),
      imports: journal.stillToMake(imports),
      isLeaving: (holder) => removes(holder.createId, holder),
      statusOf: (createId) => statusOf(createId, state, journal.files),
    });
  }

  /** A run that makes its own plan tells us nothing of it, so this goes by the code, the flags and state. */
  private ownIntent(state: StoredState | undefined): Intent {
    const { engine, planned, stack } = this;
    const targets = this.flagged("-target");
    const isInCode = ({ id, key }: Address): boolean | undefined => {
      const entry = stack.resources[id];
      if (entry?.repeated !== (key !== undefined)) return false;
      return key === undefined || (entry.keys ?? planned.keys[id])?.includes(key);
    };
    const { isWhole } = engine;
    const isTargeted = ({ id, key }: Address, role: BlockRole): boolean =>
      [undefined, key].some((one) => targets.includes(withoutSpaces(instanceAddress(id, role, one))));
    const ownTargets = (id: string): string[] =>
      targets.filter((target) =>
        ROLES_OF_RESOURCE.some((role) => target.replace(/\[.*/, "") === blockAddress(id, role)),
      );
    return {
      lookedUp: planned.lookedUp,
      imports: engine.destroys ? [] : [...planned.imports, ...this.importsInCode(state)],
      removes: (createId, address) =>
        isWhole &&
        (engine.destroys || isInCode(address) === false || state?.objectOf(createId)?.state === "superseded"),
      hasSuccessor: (address) => !engine.destroys && isInCode(address) === true,
      records: (address) => ownTargets(address.id).length === 0 || isTargeted(address, "record"),
    };
  }

  /** Those of the code's imports that may not have done their work yet. */
  private importsInCode(state: StoredState | undefined): PlannedImport[] {
    return Object.entries(this.stack.resources).flatMap(([id, { importFrom, repeated }]) => {
      if (importFrom === undefined || this.planned.imports.some((checked) => checked.id === id)) return [];
      const isRecorded = state?.objects.some(
        (one) => one.id === id && one.record && repeated === (one.key !== undefined),
      );
      return isRecorded
        ? []
        : [{ id, key: repeated ? "" : undefined, values: importFrom ?? undefined, mayBeDone: !state }];
    });
  }

  private flagged(flag: string): string[] {
    return this.engine.values(flag).map(withoutSpaces);
  }

  /** Undefined if the run has made its own plan. */
  private async savedPlan(): Promise<ShownPlan | UserError | undefined> {
    const file = this.engine.savedPlan;
    if (typeof file !== "string") return file;
    const { stackFolder, host } = this;
    return (this.shown ??= this.engine.ask(["show", "-json", file], stackFolder, host.env).then((text) => {
      const plan = ShownPlan.parse(text);
      this.stack.relocations = plan?.relocations ?? this.stack.relocations;
      return plan ?? new UserError("engine-failed", '"show" did not give a plan that can be read.');
    }, toUserError));
  }
}

function withoutSpaces(address: string): string {
  return address.replace(/\s/g, "");
}
