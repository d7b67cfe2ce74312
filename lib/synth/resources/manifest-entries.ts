import { createHash } from "node:crypto";
import { type Manifest, type ManifestEntry, type Relocation, UNKNOWN } from "../../protocol/manifest";
import { type Endpoint, requestOf } from "../../state/endpoint";
import { type SecretRef, secretsIn, secretSourcesIn } from "../../state/secret-ref";
import { type JsonObject, mapValues, parseJson, pick, toJson, toText } from "../../values/json";
import { withoutLastSlash } from "../../values/url-policy";
import { hasReference, resolveIn, withReferencesAs } from "../terraform/capture";
import { writtenItems } from "../terraform/cdktf-internals";
import { formerInputs, mayNeedRewrite } from "./lock-keys";
import { outputsIn, type RegisteredResource, type ResourceSpec, sealKeysOf } from "./resource-spec";

/** The value, unless only Terraform knows it. */
function ifPlain<T>(value: T): T | undefined {
  return hasReference(value) ? undefined : value;
}

function secretsOfCreate({ secrets, outputs, brokers, endpoint, dependsOn }: ResourceSpec): SecretRef[] {
  const { headers, query, requests } = endpoint ?? {};
  const needs = [secrets, outputs, brokers.map(({ config }) => config), headers, query, requests?.create];
  // What it waits for may write a file, or install a command.
  const waits = dependsOn.length > 0 || Object.values(secrets).some(({ version }) => hasReference(version));
  const refs = secretSourcesIn(needs).filter(
    (ref) => !hasReference(ref) && ref.$secret !== "terraform" && (!waits || ref.$secret === "env"),
  );
  return [...new Map(refs.map((ref) => [toJson(ref), ref])).values()];
}

/** Of what a saved plan leaves to the manifest, and that says which writes are sent or what is kept secret. */
function stepsDigest(spec: ResourceSpec, usesLookUp: boolean): string {
  const { create, update, read, destroy, storedDestroy, outputs, ignoreChanges, compare, forEach } = spec;
  const modes = mapValues(outputs, ({ mode, schema }) => [mode, schema]);
  const code = [
    create,
    update,
    read,
    destroy,
    storedDestroy,
    modes,
    ignoreChanges,
    compare,
    usesLookUp,
    !forEach,
    spec.ifExists,
    spec.readAs,
    ...(spec.uploads?.keys() ?? []),
  ];
  return createHash("sha256").update(toJson(code)).digest("hex").slice(0, 16);
}

function droppedInputs(spec: ResourceSpec, lockKeys: readonly string[]): string[] | undefined {
  return spec.endpoint && requestOf(spec.endpoint, "update").send === "changes"
    ? formerInputs(spec, lockKeys)
    : undefined;
}

/** What the agent needs of a resource's current code. */
export function manifestEntry(
  spec: ResourceSpec,
  identity: Pick<ManifestEntry, "name" | "usesLookUp" | "keys">,
  impliedName: string,
  lockKeys: readonly string[],
): ManifestEntry {
  const { create, update, read, timeout, retry, retain, preventDestroy, compare, importFrom, endpoint } = spec;
  const sealKeys = sealKeysOf(spec);
  const refs = mapValues(spec.secrets, ({ ref }) => ref);
  const name = identity.name === impliedName ? undefined : identity.name;
  return {
    ...identity,
    create,
    update,
    read,
    destroy: { step: spec.destroy, read: spec.storedRead, timeout, retry, retain, preventDestroy, name },
    timeout,
    retry,
    outputs: mapValues(spec.outputs, ({ schema }) => schema),
    changing: outputsIn(spec, "changing"),
    sensitive: outputsIn(spec, "sensitive"),
    sealed: outputsIn(spec, "sealed"),
    env: pick(spec.env ?? {}, (variable) => !hasReference(spec.env?.[variable])),
    access: {
      ...(withReferencesAs({ env: spec.env, origins: spec.origins, transport: spec.transport }, UNKNOWN) as object),
      brokers: spec.brokers.map(({ id }) => id),
    },
    secrets: mapValues(spec.secrets, ({ ref, keys, version, rotateOnChange }) => ({
      at: ifPlain(ref.at),
      keys,
      version: ifPlain(version),
      isVersioned: version !== undefined || rotateOnChange,
    })),
    secretsOfCreate: secretsOfCreate(spec),
    secretRefs: hasReference(secretsIn(refs)) ? null : (withReferencesAs(refs, UNKNOWN) as typeof refs),
    sealKeys: pick(sealKeys, (output) => !hasReference(sealKeys[output])),
    mayRewrite: identity.usesLookUp && mayNeedRewrite(lockKeys),
    readAs: { ...spec.readAs },
    replaceOn: [...spec.replaceOn],
    ignoreChanges: [...spec.ignoreChanges],
    droppedInputs: droppedInputs(spec, lockKeys),
    compare,
    replaceOnMove: spec.replaceOnMove,
    ifExists: spec.ifExists,
    repeated: spec.forEach !== undefined,
    importFrom: hasReference(importFrom) ? null : (importFrom as JsonObject | undefined),
    endpoint: withReferencesAs(endpoint, UNKNOWN) as Endpoint | undefined,
    inputs: withReferencesAs(spec.inputs, UNKNOWN) as JsonObject,
    digest: stepsDigest(spec, identity.usesLookUp),
  };
}

/** What the stack's `formerBaseUrls` come to. Their URLs may be Terraform references. */
export function relocationsOf(resources: readonly RegisteredResource[]): Relocation[] {
  const current = new Map(
    resources.flatMap(({ name, spec: { endpoint } }) =>
      typeof endpoint?.baseUrl === "string" ? [[withoutLastSlash(endpoint.baseUrl), name]] : [],
    ),
  );
  const targets = new Map<string, Relocation["to"]>();
  for (const { name, spec } of resources) {
    const { endpoint, formerBaseUrls = [] } = spec;
    if (!endpoint) continue;
    const { baseUrl, allowHttp, caFile, certFile, keyFile } = endpoint;
    for (const url of formerBaseUrls.map(withoutLastSlash)) {
      const shown = withReferencesAs(url, "a Terraform reference") as string;
      if (current.has(url))
        throw new Error(
          `${name}: "formerBaseUrls" has ${shown}, which is still the "baseUrl" of ${current.get(url)}. Take it out`,
        );
      if (withoutLastSlash(targets.get(url)?.baseUrl ?? baseUrl) !== withoutLastSlash(baseUrl))
        throw new Error(`${name}: two APIs have ${shown} in "formerBaseUrls". Keep it in one`);
      targets.set(url, { baseUrl, allowHttp, caFile, certFile, keyFile });
    }
  }
  return [...targets].map(([from, to]) => ({ from, to }));
}

/** The values that an output may have, if it is a key or a value of `forEach`, or is looked up in a map that is written out. */
function writtenValues({ stack, spec }: RegisteredResource, reference: unknown): string[] {
  const source = String(resolveIn(stack, reference));
  const [, part] = /^\$\{each\.(key|value)\}$/.exec(source) ?? [];
  if (part !== undefined)
    return ((spec.forEach && writtenItems(spec.forEach)) ?? []).flatMap(([key, value]) => {
      const item = part === "key" ? key : value;
      return ["string", "number"].includes(typeof item) && !hasReference(item) ? [String(item)] : [];
    });
  const [, map = ""] = /^\$\{(?:lookup\()?\{(.*)\}(?:, |\[)[^{}]*each\.(?:key|value)\b[^{}]*\}$/s.exec(source) ?? [];
  return [...map.matchAll(/ = ("(?:[^"\\]|\\.)+"|\d+)(?=, |$)/g)].map(([, value = ""]) =>
    toText(parseJson(value) ?? ""),
  );
}

function importsOf(resource: RegisteredResource): JsonObject[] {
  if (resource.entry.importFrom) return [resource.entry.importFrom];
  const given = resource.spec.importFrom ?? {};
  const [name, another] = Object.keys(given).filter((output) => hasReference(given[output]));
  if (name === undefined || another !== undefined) return [];
  return writtenValues(resource, given[name]).map((value) => ({ ...(given as JsonObject), [name]: value }));
}

/** What other stacks of the app import, so that this one does not delete it. */
export function foreignImportsOf(resources: readonly RegisteredResource[]): Manifest["foreignImports"] {
  return resources.flatMap((resource) => {
    const { name, endpoint, inputs, env, changing, replaceOn } = resource.entry;
    const destroy = { step: resource.spec.storedDestroy ?? resource.spec.destroy };
    const described = { endpoint, inputs, env, destroy, changing, replaceOn };
    return importsOf(resource).map((importFrom) => ({ name, importFrom, ...described }));
  });
}
