import { join, resolve } from "node:path";
import {
  Annotations,
  App,
  type IResolvable,
  type IResolveContext,
  type ISynthesisSession,
  TerraformStack,
} from "cdktf";
import { Construct } from "constructs";
import { currentAddress, isWhole } from "../../core/ownership/moves";
import { DIGESTS_FILE, digestsFile } from "../../protocol/shown-plan";
import { emptyManifest, type Manifest, type OutputAddress, type Relocation, UNKNOWN } from "../../protocol/manifest";
import { nodeProblem } from "../../protocol/surroundings";
import { type Address, BLOCK_TYPE } from "../../state/addresses";
import { LOCK_FILE, type LockedStack, missingStacks, readLock, writeLock } from "../../state/lock-file";
import { secretVariablesIn } from "../../state/secret-ref";
import { variablesForLookUp } from "../blocks/login-check";
import { stored } from "../blocks/references";
import { stackBlocks } from "../blocks/stack-blocks";
import { StackGraph } from "../blocks/stack-graph";
import { readTransfers, storedForm } from "../blocks/transfers";
import { type Departures, departuresOf } from "../resources/departures";
import { foreignImportsOf, relocationsOf } from "../resources/manifest-entries";
import type { BrokerBlock, RegisteredResource } from "../resources/resource-spec";
import { addressesOf, type Block } from "../terraform/block";
import { hasReference, withReferencesAs } from "../terraform/capture";
import { appendHcl, onSynthesis, packageOf } from "../terraform/cdktf-internals";
import { type Emit, Emitter, hasModules } from "../terraform/elements";
import { ownNodeOf } from "./own-node";
import { lockFilePath, projectFolder, ship, shipUploads } from "./project";
import { ProviderRequirements } from "./providers";

const ID = "cdktf-scripted";

function refuseMixedPackages(stack: TerraformStack): void {
  if (packageOf(stack.constructor) === packageOf(TerraformStack)) return;
  throw new Error(
    `${stack.node.path}: this stack and cdktf-scripted use different packages, cdktf and cdktn. ` +
      'Import from cdktn, and make "cdktf" an alias of it: npm install cdktf@npm:cdktn',
  );
}

/** What a stack has once, however many of our constructs are in it: shared blocks, shipped files and lock entries. */
export class StackSupport extends Construct {
  static of(scope: Construct): StackSupport {
    const stack = TerraformStack.of(scope);
    return (stack.node.tryFindChild(ID) as StackSupport | undefined) ?? new StackSupport(stack);
  }

  readonly graph: StackGraph;
  readonly providers: ProviderRequirements;
  readonly project: string;
  readonly resources: RegisteredResource[] = [];
  /** What the user declared, by construct path, for the test kit's short snapshot. */
  readonly declared = new Map<string, object>();
  readonly manifest: Manifest;
  /** More files for the stack's folder, by their path from there. */
  readonly files = new Map<string, string>();
  /** By its SHA-256, the path of each file that a request uploads. */
  readonly uploads = new Map<string, string>();
  /** By their construct paths. */
  readonly brokers = new Map<string, BrokerBlock>();
  /** By its text, the resource whose local has a connection that others use too. */
  readonly connections = new Map<string, string>();
  /** Which output each of our references stands for. */
  readonly outputs = new Map<IResolvable, OutputAddress>();
  /** What `forget` names. */
  readonly forgotten: Address[] = [];
  private readonly emitters: Emitter[] = [];
  private readonly lockFile?: string;
  private lockedBefore?: LockedStack;
  private cached?: Departures & { readonly manifest: Manifest; readonly count: number };

  private constructor(readonly stack: TerraformStack) {
    const problem = nodeProblem();
    if (problem) throw new Error(problem);
    refuseMixedPackages(stack);
    super(stack, ID);
    this.graph = StackGraph.of(stack);
    this.providers = new ProviderRequirements(this, "providers");
    this.project = projectFolder(stack);
    this.lockFile = lockFilePath(stack);
    this.manifest = emptyManifest(stack.node.id);
    this.emit(this, "blocks", `${stack.node.path}'s ${LOCK_FILE} entries`, (context) => this.blocks(context));
    onSynthesis(this, (session) => this.write(session));
    appendHcl(stack, () => this.emitters.map((emitter) => emitter.renderHcl()).join("\n"));
  }

  /** Adds blocks to the stack. `owner` is named if their addresses are taken. */
  emit(scope: Construct, id: string, owner: string, emit: Emit): Emitter {
    const emitter = new Emitter(scope, id, (context) => {
      const blocks = emit(context);
      for (const address of blocks.flatMap(addressesOf)) this.graph.claim(address, owner, context);
      return blocks;
    });
    this.emitters.push(emitter);
    return emitter;
  }

  /** Has the variables that these settings read secrets from redacted in every run. */
  redact(settings: unknown): void {
    this.manifest.secretVariables.push(...secretVariablesIn(settings).filter((name) => !hasReference(name)));
  }

  get locked(): LockedStack {
    return (this.lockedBefore ??= this.lockFile ? readLock(this.lockFile, this.manifest.stack) : new Map());
  }

  /** What follows from all of the stack's constructs together. */
  settled(): Departures & { readonly manifest: Manifest } {
    const count = this.resources.length + this.forgotten.length;
    if (this.cached?.count === count) return this.cached;
    const departures = departuresOf(this.stack.node.path, this.resources, this.locked, this.forgotten);
    const moves = departures.moves.map(({ from, to }) => ({ from, to }));
    const keys = this.forgotten.filter(({ key }) => key !== undefined);
    const forgottenKeys = keys.map((address) => currentAddress(moves.filter(isWhole), address));
    const manifest = { ...this.manifest, moves, forgotten: [...departures.forgotten], forgottenKeys };
    this.cached = { ...departures, count, manifest };
    return this.cached;
  }

  private blocks(context: IResolveContext): Block[] {
    this.graph.refuseCreateBeforeDestroy(context);
    // A value that comes from a resource which waits for the look-up cannot be transferred before it.
    const waiting = this.resources.filter(({ usesLookUp }) => usesLookUp).map(({ name }) => name);
    const all = this.resources.flatMap(readTransfers);
    const late = all.filter(({ value }) =>
      this.graph.reachedFrom(value, context).some(({ name }) => waiting.includes(name)),
    );
    for (const transfer of late) {
      const parts = storedForm(transfer, this.outputs);
      if (parts) this.manifest.storedTransfers[transfer.name] = parts;
    }
    const transfers = all.filter((transfer) => !late.includes(transfer));
    const { removed } = this.settled();
    const relocations = relocationsOf(this.resources);
    const [source] = this.graph.reachedFrom(relocations, context).filter(({ name }) => waiting.includes(name));
    if (source)
      throw new Error(
        `${this.stack.node.path}: an API with "formerBaseUrls" needs its addresses at plan, and one comes from ${source.name}`,
      );
    const moved =
      relocations.length > 0 ? stored(relocations, context, `${this.stack.node.path}: formerBaseUrls`) : undefined;
    const { values, places } = variablesForLookUp(this.resources, context);
    Object.assign(this.manifest.fromVariables, places);
    return stackBlocks(this.resources, removed, { transfers, relocations: moved, variables: values });
  }

  /** Of the whole app. */
  private get stacks(): TerraformStack[] {
    const within = (scope: Construct): TerraformStack[] =>
      scope.node.children.flatMap((child) => (TerraformStack.isStack(child) ? [child] : within(child)));
    return within(this.node.root);
  }

  /** One for each stack of the app that uses this library. */
  private get all(): StackSupport[] {
    return this.stacks.flatMap((stack) => (stack.node.tryFindChild(ID) as StackSupport | undefined) ?? []);
  }

  private write(session: ISynthesisSession): void {
    const folder = join(session.outdir, session.manifest.forStack(this.stack).workingDirectory);
    const secretVariables = [...new Set(this.manifest.secretVariables)];
    const bookkeeping = this.graph.claimed.flatMap((address) =>
      address.startsWith(`${BLOCK_TYPE}.`) ? [address.slice(BLOCK_TYPE.length + 1)] : [],
    );
    const { manifest, locked } = this.settled();
    const relocations = withReferencesAs(relocationsOf(this.resources), UNKNOWN) as Relocation[];
    const files = new Map([...this.files, [DIGESTS_FILE, digestsFile(manifest)]]);
    ship(
      folder,
      this.project,
      {
        ...manifest,
        relocations,
        foreignImports: foreignImportsOf(this.all.flatMap((other) => (other === this ? [] : other.resources))),
        secretVariables,
        bookkeeping,
        hasModules: hasModules(this.stack),
      },
      files,
      ownNodeOf(this, this.project, session.outdir),
    );
    shipUploads(folder, this.uploads);
    // Testing.fullSynth writes to a folder of its own.
    if (!this.lockFile || resolve(session.outdir) !== resolve(App.of(this).outdir)) return;
    const present = this.stacks.map(({ node }) => node.id);
    const missing = this.all[0] === this ? missingStacks(this.lockFile, present) : [];
    for (const { stack, message } of missing) Annotations.of(this).addWarning(`${stack}: ${message}`);
    if (writeLock(this.lockFile, this.manifest.stack, locked)) {
      Annotations.of(this).addInfo(`${LOCK_FILE} changed. Commit it: removing a construct depends on it.`);
    }
  }
}
