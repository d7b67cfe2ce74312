import { type IResolvable, type IResolveContext, propertyAccess, ref, type TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { blockAddress } from "../../state/addresses";
import { recordSizeProblem } from "../../state/record";
import { INPUT_KEY, SECRET_KEY } from "../../state/tracked-values";
import { mapValues } from "../../values/json";
import { createBlock } from "../blocks/create-block";
import { importCheckBlocks, lastOutputsBlocks } from "../blocks/import-check";
import { loginCheck, markOfLogin } from "../blocks/login-check";
import { outputLocal } from "../blocks/output-locals";
import { recordBlock } from "../blocks/record-block";
import { checkDependencies } from "../blocks/references";
import { ResolvedResource } from "../blocks/resolved-resource";
import { fingerprintBlocks, sensitiveBlocks } from "../blocks/secret-blocks";
import { createAgainBlock, outcomeBlocks, updateBlock } from "../blocks/step-blocks";
import { transferBlocks } from "../blocks/transfers";
import { lockKeysOf, needsLookUp } from "../resources/lock-keys";
import { manifestEntry } from "../resources/manifest-entries";
import { movedBlocks } from "../resources/renames";
import {
  localAddress,
  type OutputLocal,
  recordedDestroy,
  type RegisteredResource,
  type ResourceSpec,
  type Transfer,
} from "../resources/resource-spec";
import type { Block } from "../terraform/block";
import { hasReference, knownKeys } from "../terraform/capture";
import { formerLogicalId, logicalId } from "../terraform/elements";
import { expr, raw } from "../terraform/expression";
import { extractTransfers } from "./brokers";
import { StackSupport } from "./stack-support";

function withoutTransfers(spec: ResourceSpec, stack: TerraformStack, id: string, transfers: Transfer[]): ResourceSpec {
  return {
    ...spec,
    secrets: mapValues(spec.secrets, (secret, name) => ({
      ...secret,
      ref: extractTransfers(secret.ref, stack, `${id}_${name.replace(/\W/g, "_")}`, transfers),
    })),
    outputs: extractTransfers(spec.outputs, stack, `${id}_outputs`, transfers),
    endpoint: extractTransfers(spec.endpoint, stack, id, transfers),
  };
}

/** `ignoreChanges` may name what the lock file remembers the resource to have had. Any other name is a slip. */
function checkIgnored(
  { ignoreChanges, inputs, secrets, absent = [] }: ResourceSpec,
  lockKeys: readonly string[],
  name: string,
): void {
  const known = [...Object.keys(inputs), ...absent];
  const hasLeft = (field: string): boolean =>
    !Object.hasOwn(secrets, field) && [INPUT_KEY, SECRET_KEY].some((key) => lockKeys.includes(key + field));
  const unknown = ignoreChanges.find((field) => !known.includes(field) && !hasLeft(field));
  if (unknown !== undefined)
    throw new Error(`${name}: "ignoreChanges" names "${unknown}", which is not one of: ${known.join(", ")}.`);
}

function resourceOf(owner: Construct, given: ResourceSpec, support: StackSupport): RegisteredResource {
  const { stack, manifest, locked } = support;
  const [id, name] = [logicalId(owner), owner.node.path];
  if (Object.hasOwn(manifest.resources, id)) {
    throw new Error(`${name} and ${manifest.resources[id]?.name} would both be ${id} in Terraform. Rename one.`);
  }
  checkDependencies(owner, given.dependsOn);
  const renames = given.renamedFrom.map(({ id: former, key, toKey }) => ({
    id: former === undefined ? id : formerLogicalId(owner.node.scope ?? owner, former),
    key,
    toKey,
  }));
  const keys = given.forEach && knownKeys(given.forEach);
  const remembered = [{ id }, ...renames].map((one) => locked.get(one.id)).filter((entry) => entry !== undefined);
  const lockKeys = lockKeysOf(given, remembered.length > 0 ? remembered.flat() : undefined, renames);
  checkIgnored(given, lockKeys, name);
  const usesLookUp = needsLookUp(given, lockKeys);
  const transfers: Transfer[] = [];
  const spec = withoutTransfers(given, stack, id, transfers);
  const entry = manifestEntry(spec, { name, usesLookUp, keys }, `${manifest.stack}/${id}`, lockKeys);
  const tooLarge = recordSizeProblem(spec.inputs, recordedDestroy(spec, entry));
  if (tooLarge) throw new Error(`${name}: ${tooLarge}`);
  const { repeated } = entry;
  return {
    stack,
    id,
    name,
    spec,
    entry,
    renames,
    repeated,
    keys,
    usesLookUp,
    lockKeys,
    transfers,
    usedLocals: new Set(),
  };
}

/** A spec as the user would know it again. */
function asDeclared(spec: ResourceSpec): object {
  const [{ id, key, toKey } = {}, another] = spec.renamedFrom;
  const isOneId = id !== undefined && (key ?? toKey ?? another) === undefined;
  return {
    ...spec,
    files: undefined,
    uploads: undefined,
    absent: undefined,
    storedDestroy: undefined,
    storedRead: undefined,
    renamedFrom: isOneId ? id : spec.renamedFrom,
    brokers: spec.brokers.map(({ config }) => config.name),
  };
}

function blocksOf(registered: RegisteredResource, support: StackSupport, context: IResolveContext): Block[] {
  const { id, name, spec, usesLookUp, usedLocals, transfers } = registered;
  const resource = new ResolvedResource(registered, support.connections, context);
  const login = loginCheck(resource, context);
  const blocks = [
    createBlock(resource, login.conditions, markOfLogin(resource, context)),
    ...login.blocks,
    ...(usesLookUp ? [] : [createAgainBlock(resource)]),
    ...(spec.update ? [updateBlock(resource)] : []),
    ...outcomeBlocks(resource),
    ...sensitiveBlocks(resource),
    recordBlock(resource),
    ...fingerprintBlocks(resource),
    ...importCheckBlocks(resource),
    ...lastOutputsBlocks(resource),
  ];
  const moves = support.settled().moves.filter(({ owner }) => owner === registered);
  return [
    ...blocks,
    ...[...usedLocals].map((local) => outputLocal(resource, local)),
    resource.locals(),
    ...transferBlocks(transfers, name, context),
    ...movedBlocks(moves, id, blocks),
  ];
}

/** Gives the stack all that follows from a spec: blocks, manifest entry, files and providers. */
export function registerResource(owner: Construct, given: ResourceSpec): RegisteredResource {
  const support = StackSupport.of(owner);
  const resource = resourceOf(owner, given, support);
  const { id, name, spec } = resource;
  support.resources.push(resource);
  support.declared.set(name, asDeclared(given));
  support.manifest.resources[id] = resource.entry;
  support.redact([spec.secrets, spec.outputs, spec.endpoint]);
  for (const [path, text] of spec.files ?? []) support.files.set(path, text);
  for (const [digest, path] of spec.uploads ?? []) support.uploads.set(digest, path);
  if (resource.usesLookUp || Object.values(spec.secrets).some((secret) => secret.rotateOnChange))
    support.providers.needed.add("external");
  if (resource.transfers.length > 0) support.providers.needed.add("local");

  const element = support.emit(owner, "Default", name, (context) => blocksOf(resource, support, context));
  const node = { name, element, hasDestroyStep: true };
  const plainLocals = (["outputs", "hashes", "written"] as const).map((local) => localAddress(id, local));
  support.graph.add([blockAddress(id), ...plainLocals], node);
  support.graph.add([localAddress(id, "sensitive")], { ...node, secret: `a sensitive output of ${name}` });
  return resource;
}

/** The address of one of a resource's locals, which from now on is emitted. */
export function useLocal({ id, usedLocals }: RegisteredResource, local: OutputLocal): string {
  usedLocals.add(local);
  return localAddress(id, local);
}

/** One output or hash of the only object, or of the one with that key. */
export function outputReference(
  resource: RegisteredResource,
  local: OutputLocal,
  key: readonly string[],
  name: string,
): IResolvable {
  const { id, stack } = resource;
  const reference = propertyAccess(ref(useLocal(resource, local), stack), [...key, name]);
  if (local !== "hashes" && !hasReference(key))
    StackSupport.of(stack).outputs.set(reference, { id, key: key[0], output: name });
  return reference;
}

/** A map from each key to one output of its object. */
export function outputsByKey(resource: RegisteredResource, local: OutputLocal, name: string): IResolvable {
  const { source } = expr`{for key, outputs in ${raw(useLocal(resource, local))}: key => outputs[${name}]}`;
  return ref(source, resource.stack);
}
