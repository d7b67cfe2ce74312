import { hashedSecrets } from "../../protocol/manifest";
import { blockAddress } from "../../state/addresses";
import { NOTES_KEY } from "../../state/saved-outputs";
import { pick } from "../../values/json";
import { localName, type OutputLocal } from "../resources/resource-spec";
import { type Block, locals, marked } from "../terraform/block";
import { expr, type Expression, type Fields } from "../terraform/expression";
import { decodedOutputs } from "../terraform/typed-values";
import { checkedOutputsOr } from "./import-check";
import type { ResolvedResource } from "./resolved-resource";
import { storedSensitive } from "./secret-blocks";

/** The outputs that never change. They stay known while an update is planned, so that no dependant is replaced. */
function fixedOutputs(resource: ResolvedResource): Expression {
  const recorded = expr`${resource.block("record")}.input.outputs`;
  if (!resource.usesLookUp) return recorded;
  return expr`${resource.isRecorded} ? ${resource.found}.outputs : ${recorded}`;
}

/** Whether the plan sends the object nothing, whatever it does to its record. */
function plansNoWrite(resource: ResolvedResource): Expression {
  const { found, spec } = resource;
  const record = expr`${resource.block("record")}.input`;
  const planned = { inputs: expr`${record}.inputs`, versions: resource.secrets ? expr`${record}.secrets` : {} };
  const unchanged = expr`!${found}.due && jsonencode(${found}.applied) == jsonencode(${planned})`;
  return spec.update ? expr`${resource.isRecorded} && ${unchanged}` : resource.isRecorded;
}

/** What read found, unless an update is really going to be sent. */
function latestOutputs(resource: ResolvedResource): Expression {
  const { found } = resource;
  return expr`${plansNoWrite(resource)} ? coalesce(${found}.fresh, ${found}.outputs) : ${resource.block("record")}.input.outputs`;
}

/**
 * The same for a changing id, which stays known during an update unless a field changes that resembles it. An unknown id
 * would replace every child.
 */
function latestId(resource: ResolvedResource): Expression {
  const record = expr`${resource.block("record")}.input`;
  const planned = expr`try(jsonencode(${record}.inputs[n[0][0]][n[0][1]]), jsonencode(${record}.inputs[n[0][0]]), "null")`;
  const keepsName = expr`f.recorded == ${resource.createId} && alltrue([for n in try(f.naming, []): ${planned} == n[1]])`;
  return resource.withFound(expr`${keepsName} ? coalesce(f.fresh, f.outputs) : ${record}.outputs`);
}

function decoded({ entry }: ResolvedResource, json: Expression, keep: (name: string) => boolean): Fields {
  return decodedOutputs(json, pick(entry.outputs, keep));
}

const LOCALS: Readonly<Record<OutputLocal, (resource: ResolvedResource) => Fields>> = {
  outputs(resource) {
    const { changing, sensitive, kind } = resource.entry;
    const isId = (name: string): boolean => name === "id" && kind.hasObject;
    const fixed = checkedOutputsOr(resource, fixedOutputs(resource));
    return {
      ...decoded(resource, fixed, (name) => ![...changing, ...sensitive].includes(name)),
      ...decoded(resource, latestOutputs(resource), (name) => changing.includes(name) && !isId(name)),
      ...decoded(resource, latestId(resource), (name) => changing.includes(name) && isId(name)),
    };
  },
  sensitive(resource) {
    const both = expr`jsonencode(merge(jsondecode(coalesce(${fixedOutputs(resource)}, "{}")), jsondecode(${storedSensitive(resource)})))`;
    return marked(decoded(resource, both, (name) => resource.entry.sensitive.includes(name)));
  },
  hashes(resource) {
    const notes = expr`lookup(jsondecode(coalesce(${latestOutputs(resource)}, "{}")), ${NOTES_KEY}, {})`;
    return Object.fromEntries(
      hashedSecrets(resource.entry).map((name) => [name, expr`lookup(lookup(${notes}, "hashes", {}), ${name}, "")`]),
    );
  },
  // Unknown in a plan that creates or updates the object, and only then.
  written(resource) {
    if (!resource.spec.update) return { by: resource.createId };
    return { by: expr`${plansNoWrite(resource)} ? "" : ${resource.block("updateStep")}.id` };
  },
};

/** What dependants refer to. They never use the record's `output`, which is unknown during any change. */
export function outputLocal(resource: ResolvedResource, local: OutputLocal): Block {
  return locals({
    [localName(resource.id, local)]: resource.perInstance(LOCALS[local](resource), blockAddress(resource.id)),
  });
}
