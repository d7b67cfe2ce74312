// What another stack of the app imports, so that this one does not delete it.
import type { TerraformStack } from "cdktf";
import type { Manifest } from "../../protocol/manifest";
import { type JsonObject, parseJson, toText } from "../../values/json";
import type { RegisteredResource } from "../lifecycle/registry";
import { hasReference, resolveIn } from "../terraform/capture";
import { writtenItems } from "../terraform/cdktf-internals";

/** The values that an output may have, if it is a key or a value of `forEach`, or is looked up in a map that is written out. */
function writtenValues(stack: TerraformStack, { spec }: RegisteredResource, reference: unknown): string[] {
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

function importsOf(stack: TerraformStack, resource: RegisteredResource): JsonObject[] {
  if (resource.entry.importFrom) return [resource.entry.importFrom];
  const given = resource.spec.importFrom ?? {};
  const [name, another] = Object.keys(given).filter((output) => hasReference(given[output]));
  if (name === undefined || another !== undefined) return [];
  return writtenValues(stack, resource, given[name]).map((value) => ({ ...(given as JsonObject), [name]: value }));
}

export function foreignImportsOf(
  stack: TerraformStack,
  resources: readonly RegisteredResource[],
): Manifest["foreignImports"] {
  return resources.flatMap((resource) => {
    const { name, endpoint, inputs, env } = resource.entry;
    const destroy = { step: resource.spec.storedDestroy ?? resource.spec.destroy };
    return importsOf(stack, resource).map((importFrom) => ({ name, importFrom, endpoint, inputs, env, destroy }));
  });
}
