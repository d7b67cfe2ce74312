import { LOST_ENDING, OUTPUTS_LOST } from "../../protocol/look-up";
import { aliasOf, blockAddress, ONE_LINE, REPLACE_RISK } from "../../state/addresses";
import { PLAIN_DELETE } from "../../state/record";
import { FORMAT } from "../../state/upgrade";
import { mapValues, toAsciiJson } from "../../values/json";
import { recordedDestroy } from "../resources/resource-spec";
import { addresses, Bare, type Block, condition, dataBlock, lifecycle } from "../terraform/block";
import { expr, type Expression, type Fields, raw, template, type Value } from "../terraform/expression";
import { destroyProvisioner } from "./agent-calls";
import { importsNothing } from "./import-check";
import type { ResolvedResource } from "./resolved-resource";
import { NOT_READ_BACK_TEXT } from "./stack-blocks";
import { keySucceeded } from "./step-blocks";

/** What stands in for outputs that never reached state. */
function importedOutputs({ importFrom, entry }: ResolvedResource): Value {
  if (importFrom === undefined) return null;
  if (entry.importFrom) return ONE_LINE + toAsciiJson(entry.importFrom);
  return expr`(${importsNothing(importFrom)} ? null : ${template(ONE_LINE, expr`jsonencode(${importFrom})`)})`;
}

/** Without the look-up they are read once, and then ignored. With it, state gives them until an update has. */
function recordedOutputs(resource: ResolvedResource): Expression {
  const { found, spec } = resource;
  const [created, imported] = [resource.pendingField("outputs"), importedOutputs(resource)];
  if (!resource.usesLookUp) return expr`try(${created}, ${imported})`;
  const recovered =
    imported === null ? raw("null") : expr`${found}.unrecorded == ${resource.createId} ? ${imported} : null`;
  if (!spec.update) return expr`${resource.isRecorded} ? ${found}.outputs : try(${created}, ${recovered})`;
  const step = expr`${resource.block("updateStep")}.id`;
  const updated = expr`jsondecode(file(${resource.updateFile(step)})).outputs`;
  return expr`${found}.step == ${step} ? ${found}.outputs : try(${updated}, ${created}, ${recovered})`;
}

/** `ignore_changes` would keep a credential that has moved out of an ignored input. The look-up gives that input without it. */
function recordedInputs(resource: ResolvedResource): Fields {
  const { inputs, spec, entry, createId } = resource;
  return mapValues(inputs, (value = null, name) => {
    if (!entry.mayRewrite || !spec.ignoreChanges.includes(name)) return value;
    const applied = expr`lookup(f.applied == null ? {} : {for k, v in f.applied.inputs: k => jsonencode(v)}, ${name}, "")`;
    return resource.withFound(
      expr`[for last in [${applied}]: jsondecode(last == "" ? jsonencode(${value}) : f.recorded == ${createId} ? last : jsonencode(${value}))][0]`,
    );
  });
}

function outputChecks(resource: ResolvedResource): Block[] {
  const { name, endpoint, spec, entry } = resource;
  const message = resource.usesLookUp
    ? template(`${name}: `, expr`${resource.found}.lost`)
    : template(`${name}: ${OUTPUTS_LOST}`, ...resource.replaceFlag, LOST_ENDING);
  // For each mention of `self`, Terraform decodes all instances of the block.
  const outputs = resource.key ? expr`(${recordedOutputs(resource)})` : raw("self.input.outputs");
  // The record is written all the same, which keeps its id. From then on the look-up decides.
  const isFound = expr`${resource.isRecorded} || !strcontains(coalesce(${outputs}, "-"), ${'"neverFound":true'})`;
  const checks = [
    condition("postcondition", expr`${outputs} != null`, message),
    ...(spec.read ? [condition("postcondition", isFound, template(`${name}: `, NOT_READ_BACK_TEXT))] : []),
  ];
  if (endpoint?.id === undefined || spec.replaceOnMove !== false || entry.changing.includes("id")) return checks;
  const renamed = template(
    `${name}: "id" names another object than state does. ${REPLACE_RISK} To replace it, apply with `,
    ...resource.replaceFlag,
    ". [id-would-change]",
  );
  const id = expr`tostring(${endpoint.id})`;
  return [
    ...checks,
    condition(
      "postcondition",
      expr`lookup(jsondecode(coalesce(self.input.outputs, "{}")), "id", ${id}) == ${id}`,
      renamed,
    ),
  ];
}

/** It has no create provisioner, because Ctrl-C during one taints the block, and a tainted block is never destroyed. */
export function recordBlock(resource: ResolvedResource): Block {
  const { id, key, versions, spec, entry, usesLookUp } = resource;
  const destroy = ONE_LINE + toAsciiJson(recordedDestroy(spec, entry));
  const input = {
    scripted_format: FORMAT,
    key,
    inputs: recordedInputs(resource),
    secrets: resource.secrets && versions,
    outputs: recordedOutputs(resource),
    access: template(ONE_LINE, expr`jsonencode(${resource.connection})`),
    destroy: destroy === PLAIN_DELETE ? undefined : destroy,
    updated_by: spec.update && expr`${resource.block("updateStep")}.id`,
  };
  const ignored = [
    ...(usesLookUp ? [] : ["input.outputs"]),
    ...(entry.mayRewrite ? [] : spec.ignoreChanges)
      .filter((name) => Object.hasOwn(resource.inputs, name))
      .map((name) => `input.inputs.${name}`),
  ];
  return dataBlock(
    id,
    {
      ...resource.instances,
      provider: new Bare(`terraform.${aliasOf(id)}`),
      // Not replace_triggered_by, which misses a replacement made under -target.
      triggers_replace: resource.createId,
      input,
      // So that state still has the sensitive outputs while the record is being destroyed.
      depends_on: addresses(entry.sensitive.length > 0 ? [blockAddress(id, "sensitive")] : []),
    },
    [
      destroyProvisioner(id, { retain: spec.retain }),
      ...lifecycle(ignored, [...keySucceeded(resource), ...outputChecks(resource)], spec.preventDestroy),
    ],
  );
}
