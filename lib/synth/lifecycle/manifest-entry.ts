import { type ManifestEntry, UNKNOWN } from "../../protocol/messages/manifest";
import { type Endpoint, pathOf, requestOf } from "../../protocol/stored/endpoint";
import { secretVariablesIn } from "../../protocol/stored/secret-ref";
import type { StepName } from "../../protocol/stored/step";
import { INPUT_KEY } from "../../protocol/stored/tracked-values";
import { type JsonObject, mapValues, pick } from "../../protocol/values/json";
import { hasReference, withReferencesAs } from "../terraform/capture";
import { outputsIn, type ResourceSpec } from "./resource-spec";

const STEP_NAMES = ["create", "update", "read", "destroy"] as const;

/** The value, unless only Terraform knows it. */
function ifPlain<T>(value: T): T | undefined {
  return hasReference(value) ? undefined : value;
}

function shownPaths(endpoint: Endpoint): Record<string, string> {
  if (typeof endpoint.path !== "string") return {};
  const shown = (step: StepName): string => withReferencesAs(pathOf(endpoint, step).pattern, UNKNOWN);
  return Object.fromEntries(STEP_NAMES.map((step) => [step, shown(step)]));
}

function secretVariablesOfCreate({ secrets, outputs, brokers, endpoint }: ResourceSpec): string[] {
  const needs = [secrets, outputs, brokers.map(({ config }) => config), endpoint?.headers, endpoint?.requests?.create];
  return [...new Set(secretVariablesIn(needs))].filter((variable) => !hasReference(variable));
}

function droppedInputs({ endpoint, inputs }: ResourceSpec, lockKeys: readonly string[]): string[] | undefined {
  if (!endpoint || requestOf(endpoint, "update").send !== "changes") return undefined;
  const known = lockKeys.filter((key) => key.startsWith(INPUT_KEY)).map((key) => key.slice(INPUT_KEY.length));
  return known.filter((name) => !Object.hasOwn(inputs, name));
}

/** What the agent needs of a resource's current code. */
export function manifestEntry(
  spec: ResourceSpec,
  identity: Pick<ManifestEntry, "name" | "usesLookUp" | "renamedFrom">,
  impliedName: string,
  lockKeys: readonly string[],
): ManifestEntry {
  const { create, update, read, timeout, retry, retain, preventDestroy, compare, importFrom, endpoint } = spec;
  const name = identity.name === impliedName ? undefined : identity.name;
  return {
    ...identity,
    create,
    update,
    read,
    destroy: { step: spec.destroy, timeout, retry, retain, preventDestroy, name },
    timeout,
    retry,
    outputs: mapValues(spec.outputs, ({ schema }) => schema),
    changing: outputsIn(spec, "changing"),
    sensitive: outputsIn(spec, "sensitive"),
    sealed: outputsIn(spec, "sealed"),
    env: pick(spec.env ?? {}, (variable) => !hasReference(spec.env?.[variable])),
    secrets: mapValues(spec.secrets, ({ ref, keys, version }) => ({
      at: ifPlain(ref.at),
      keys,
      version: ifPlain(version),
    })),
    secretVariables: secretVariablesOfCreate(spec),
    replaceOn: [...spec.replaceOn],
    ignoreChanges: [...spec.ignoreChanges],
    droppedInputs: droppedInputs(spec, lockKeys),
    compare,
    replaceOnMove: spec.replaceOnMove,
    repeated: spec.forEach !== undefined,
    importFrom: hasReference(importFrom) ? null : (importFrom as JsonObject | undefined),
    givenId: ifPlain(endpoint?.id),
    paths: endpoint && shownPaths(endpoint),
  };
}
