import { type IResolvable, type IResolveContext, propertyAccess, ref } from "cdktf";
import type { Construct } from "constructs";
import { comparedSecrets, type ManifestEntry } from "../../protocol/manifest";
import { blockAddress } from "../../state/addresses";
import { MOVES_OUTPUTS } from "../../state/lock-file";
import { recordSizeProblem } from "../../state/record";
import { secretsIn } from "../../state/secret-ref";
import { mapValues } from "../../values/json";
import { importCheckBlocks, lastOutputsBlocks } from "../drift/import-check";
import { lockKeysOf, needsLookUp } from "../removal/lock-keys";
import { movedBlocks, type Rename } from "../removal/renames";
import { fingerprintBlocks } from "../secrets/fingerprint-blocks";
import { sensitiveBlocks } from "../secrets/sensitive-block";
import { checkDependencies } from "../secrets/stored-values";
import { extractTransfers, isTransferOf, type Transfer, transferBlock } from "../secrets/transfers";
import type { LiveResource } from "../stack/stack-blocks";
import { StackSupport } from "../stack/stack-support";
import type { Block } from "../terraform/block";
import { hasReference, knownKeys } from "../terraform/capture";
import { forEachExpression } from "../terraform/cdktf-internals";
import { refersOnlyToVariables } from "../terraform/element-index";
import { expr, raw } from "../terraform/expression";
import { formerLogicalId, logicalId } from "../terraform/logical-id";
import { createBlock } from "./create-block";
import { outcomeBlocks } from "./key-outcome";
import { localAddress, type OutputLocal } from "./locals";
import { manifestEntry } from "./manifest-entry";
import { outputLocal } from "./output-locals";
import { recordBlock } from "./record-block";
import { ResolvedResource } from "./resolved-resource";
import type { ResourceSpec } from "./resource-spec";
import { updateBlock } from "./update-block";
import { createAgainBlock } from "./without-look-up";

/** A resource in its stack. Making one derives all that the stack needs from its spec. */
export class RegisteredResource implements LiveResource {
  readonly id: string;
  readonly name: string;
  readonly renames: readonly Rename[];
  readonly keys?: string[];
  readonly repeated: boolean;
  readonly usesLookUp: boolean;

  readonly lockKeys: readonly string[];
  readonly entry: ManifestEntry;
  /** Its Terraform values have been taken out, and are in `transfers`. */
  readonly spec: ResourceSpec;
  readonly transfers: Transfer[] = [];
  /** The values that the look-up needs from Terraform, to read it or to seal an output. */
  readonly readTransfers: readonly Transfer[];
  /** A local is left out unless it is used: the engine's time grows with every node. */
  private readonly usedLocals = new Set<OutputLocal>();
  readonly support: StackSupport;

  constructor(owner: Construct, given: ResourceSpec) {
    const support = (this.support = StackSupport.of(owner));
    const { manifest, locked } = support;
    const id = (this.id = logicalId(owner));
    const name = (this.name = owner.node.path);
    if (Object.hasOwn(manifest.resources, id)) {
      throw new Error(`${name} and ${manifest.resources[id]?.name} would both be ${id} in Terraform. Rename one.`);
    }
    checkDependencies(owner, given.dependsOn);
    this.renames = given.renamedFrom.map(({ id: former, key, toKey }) => ({
      id: former === undefined ? id : formerLogicalId(owner.node.scope ?? owner, former),
      key,
      toKey,
    }));
    const keys = (this.keys = given.forEach && knownKeys(given.forEach));
    const formerIds = this.renames.map((rename) => rename.id).filter((former) => former !== id);
    const remembered = [id, ...formerIds].map((known) => locked.get(known)).filter((entry) => entry !== undefined);
    const lockKeys = lockKeysOf(given, remembered.length > 0 ? remembered.flat() : undefined, this.renames);
    const usesLookUp = needsLookUp(given, lockKeys);
    const spec = (this.spec = this.withoutTransfers(given));
    this.repeated = spec.forEach !== undefined;
    this.usesLookUp = usesLookUp;
    this.lockKeys = lockKeys;

    this.entry = manifestEntry(spec, { name, usesLookUp, keys }, `${manifest.stack}/${id}`, lockKeys);
    const tooLarge = recordSizeProblem(spec.inputs, spec.storedDestroy ?? spec.destroy);
    if (tooLarge) throw new Error(`${name}: ${tooLarge}`);
    const forRead = secretsIn([spec.endpoint, comparedSecrets(this.entry).map((secret) => spec.secrets[secret])]);
    const own = this.transfers.filter((transfer) => forRead.some((secret) => isTransferOf(transfer, secret)));
    const sealKeys = lockKeys.includes(MOVES_OUTPUTS) ? secretsIn(spec.outputs) : [];
    this.readTransfers = [
      ...(spec.read ? [...spec.brokers.flatMap((broker) => broker.transfers), ...own] : []),
      ...this.transfers.filter((transfer) => sealKeys.some((key) => isTransferOf(transfer, key))),
    ];

    support.resources.push(this);
    support.declared.set(name, {
      ...given,
      files: undefined,
      storedDestroy: undefined,
      renamedFrom:
        given.renamedFrom.length === 1 &&
        given.renamedFrom[0]?.id !== undefined &&
        (given.renamedFrom[0].key ?? given.renamedFrom[0].toKey) === undefined
          ? given.renamedFrom[0].id
          : given.renamedFrom,
      brokers: given.brokers.map(({ config }) => config.name),
    });
    manifest.resources[id] = this.entry;
    support.redact([spec.secrets, spec.outputs, spec.endpoint]);
    for (const [path, text] of spec.files ?? []) support.files.set(path, text);
    if (usesLookUp || Object.values(spec.secrets).some((secret) => secret.rotateOnChange))
      support.providers.needed.add("external");
    if (this.transfers.length > 0) support.providers.needed.add("local");

    const node = {
      name,
      element: support.emit(owner, "Default", name, (context) => this.blocks(context)),
      hasDestroyStep: true,
    };
    support.graph.add(
      [blockAddress(id), ...(["outputs", "hashes", "written"] as const).map((local) => localAddress(id, local))],
      node,
    );
    support.graph.add([localAddress(id, "sensitive")], { ...node, secret: `a sensitive output of ${name}` });
  }

  get hasFixedKeys(): boolean {
    const { forEach } = this.spec;
    return forEach !== undefined && refersOnlyToVariables(this.support.stack, forEachExpression(forEach));
  }

  /** One output or hash of the only object, or of the one with that key. */
  reference(local: OutputLocal, key: readonly string[], name: string): IResolvable {
    this.usedLocals.add(local);
    const reference = propertyAccess(ref(localAddress(this.id, local), this.support.stack), [...key, name]);
    if (local !== "hashes" && !hasReference(key))
      this.support.outputs.set(reference, { id: this.id, key: key[0], output: name });
    return reference;
  }

  /** What a data source waits for. With `depends_on` it would wait for any change of the record, such as an upgrade's. */
  get written(): string {
    this.usedLocals.add("written");
    return localAddress(this.id, "written");
  }

  /** A map from each key to one output of its object. */
  referenceByKey(local: OutputLocal, name: string): IResolvable {
    this.usedLocals.add(local);
    const { source } = expr`{for key, outputs in ${raw(localAddress(this.id, local))}: key => outputs[${name}]}`;
    return ref(source, this.support.stack);
  }

  private withoutTransfers(spec: ResourceSpec): ResourceSpec {
    const { id, transfers } = this;
    return {
      ...spec,
      secrets: mapValues(spec.secrets, (secret, name) => ({
        ...secret,
        ref: extractTransfers(secret.ref, `${id}_${name.replace(/\W/g, "_")}`, transfers),
      })),
      outputs: extractTransfers(spec.outputs, `${id}_outputs`, transfers),
      endpoint: extractTransfers(spec.endpoint, id, transfers),
    };
  }

  private blocks(context: IResolveContext): Block[] {
    const resource = new ResolvedResource(this, context);
    const blocks = [
      ...resource.locals(),
      createBlock(resource),
      ...(this.usesLookUp ? [] : [createAgainBlock(resource)]),
      ...(this.spec.update ? [updateBlock(resource)] : []),
      ...outcomeBlocks(resource),
      ...sensitiveBlocks(resource),
      recordBlock(resource),
      ...fingerprintBlocks(resource),
      ...importCheckBlocks(resource),
      ...lastOutputsBlocks(resource),
    ];
    return [
      ...blocks,
      ...[...this.usedLocals].map((local) => outputLocal(resource, local)),
      ...this.transfers.map((transfer) => transferBlock(transfer, this.name, context)),
      ...movedBlocks(
        this.support.settled().moves.filter(({ owner }) => owner === this),
        this.id,
        blocks,
      ),
    ];
  }
}
