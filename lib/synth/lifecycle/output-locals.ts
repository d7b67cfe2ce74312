import { hashedSecrets, type ManifestEntry } from "../../protocol/manifest";
import { blockAddress } from "../../state/addresses";
import { NOTES_KEY } from "../../state/saved-outputs";
import { mapValues, pick } from "../../values/json";
import { checkedOutputsOr } from "../drift/import-check";
import { storedSensitive } from "../secrets/sensitive-block";
import type { Block } from "../terraform/block";
import { locals } from "../terraform/common-blocks";
import { expr, type Expression, type Fields } from "../terraform/expression";
import { decodedOutputs } from "../variables/typed-references";
import { localName, type OutputLocal } from "./locals";
import type { ResolvedResource } from "./resolved-resource";

/** The outputs that never change. They stay known while an update is planned, so that no dependant is replaced. */
function fixedOutputs(resource: ResolvedResource): Expression {
  const recorded = expr`${resource.block("record")}.input.outputs`;
  if (!resource.registered.usesLookUp) return recorded;
  return expr`${resource.isRecorded} ? ${resource.found}.outputs : ${recorded}`;
}

/** Whether the plan sends the object nothing, whatever it does to its record. */
function isUntouched(resource: ResolvedResource): Expression {
  const { found, spec } = resource;
  const record = expr`${resource.block("record")}.input`;
  const planned = { inputs: expr`${record}.inputs`, versions: resource.secrets ? expr`${record}.secrets` : {} };
  const unchanged = expr`!${found}.due && jsonencode(${found}.applied) == jsonencode(${planned})`;
  return spec.update ? expr`${resource.isRecorded} && ${unchanged}` : resource.isRecorded;
}

/** What read found, unless an update is really going to be sent. */
function latestOutputs(resource: ResolvedResource): Expression {
  const { found } = resource;
  return expr`${isUntouched(resource)} ? coalesce(${found}.fresh, ${found}.outputs) : ${resource.block("record")}.input.outputs`;
}

function localValue(resource: ResolvedResource, local: OutputLocal): Fields {
  const { entry } = resource;
  const schemas = (keep: (name: string) => boolean): ManifestEntry["outputs"] => pick(entry.outputs, keep);
  // Unknown in a plan that creates or updates the object, and only then.
  if (local === "written")
    return {
      by: resource.spec.update
        ? expr`${isUntouched(resource)} ? "" : ${resource.block("updateStep")}.id`
        : resource.createId,
    };
  if (local === "hashes") {
    const notes = expr`lookup(jsondecode(coalesce(${latestOutputs(resource)}, "{}")), ${NOTES_KEY}, {})`;
    return Object.fromEntries(
      hashedSecrets(entry).map((name) => [name, expr`lookup(lookup(${notes}, "hashes", {}), ${name}, "")`]),
    );
  }
  if (local === "sensitive") {
    const both = expr`jsonencode(merge(jsondecode(coalesce(${fixedOutputs(resource)}, "{}")), jsondecode(${storedSensitive(resource)})))`;
    return mapValues(
      decodedOutputs(
        both,
        schemas((name) => entry.sensitive.includes(name)),
      ),
      (value) => expr`sensitive(${value ?? null})`,
    );
  }
  return {
    ...decodedOutputs(
      checkedOutputsOr(resource, fixedOutputs(resource)),
      schemas((name) => ![...entry.changing, ...entry.sensitive].includes(name)),
    ),
    ...(entry.changing.length > 0 &&
      decodedOutputs(
        latestOutputs(resource),
        schemas((name) => entry.changing.includes(name)),
      )),
  };
}

/** What dependants refer to. They never use the record's `output`, which is unknown during any change. */
export function outputLocal(resource: ResolvedResource, local: OutputLocal): Block {
  return locals({
    [localName(resource.id, local)]: resource.perInstance(localValue(resource, local), blockAddress(resource.id)),
  });
}
