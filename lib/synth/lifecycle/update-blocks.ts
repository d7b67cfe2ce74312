// Update runs in a block that is replaced on every change. With the look-up that block comes before the record, and
// without it after. The two have different names, because state remembers what a block depended on: turning the order
// round under one name is a cycle.
import { blockName } from "../../protocol/stored/addresses";
import { HAD_UPDATE_STEP } from "../../protocol/stored/lock-file";
import { mapValues } from "../../protocol/values/json";
import { tombstone } from "../removal/tombstones";
import { storedSensitive } from "../secrets/sensitive-block";
import { RUN } from "../stack/stack-blocks";
import { addresses, type Block } from "../terraform/block";
import { condition, dataBlock, lifecycle, unmarked } from "../terraform/common-blocks";
import { expr, type Expression, type Fields, raw, template } from "../terraform/expression";
import { provisioner } from "./agent-calls";
import { withoutIgnored } from "./create-block";
import { type ResolvedResource, shortDigest, trackedValues } from "./resolved-resource";

function updateJob(resource: ResolvedResource): Fields {
  const { key, secrets, sealKeys, versions, importFrom } = resource;
  return {
    id: resource.createId,
    step: raw("self.id"),
    key,
    secrets,
    sealKeys,
    versions: secrets && versions,
    created: expr`${unmarked(expr`${resource.block("create")}.triggers_replace`)}.values`,
    import: importFrom,
  };
}

function digestOf(resource: ResolvedResource): Expression {
  return shortDigest([resource.createId, withoutIgnored(resource, resource.inputs), resource.versions]);
}

function updateStep(resource: ResolvedResource): Block {
  const { id, found, inputs, createId } = resource;
  const job = { ...updateJob(resource), inputs, access: expr`jsonencode(${resource.connection})`, found };
  const triggers = expr`[for d in [${digestOf(resource)}]: [d, {values: d, repair: ${found}.repair}][${found}.repair == "" ? 0 : 1]][0]`;
  return dataBlock(
    blockName(id, "updateStep"),
    { ...resource.instances, triggers_replace: triggers, depends_on: addresses(resource.dependsOn) },
    [provisioner({ id, verb: "update", object: createId, job })],
  );
}

/** Tells the agent what was last applied. It does not run for a tainted block, and so not after a failed update. */
function previousProvisioner(id: string): Block {
  return provisioner({
    id,
    verb: "previous",
    when: "destroy",
    job: { step: raw("self.id"), triggers: unmarked(raw("self.triggers_replace")) },
  });
}

/**
 * Terraform may save a block as created while its provisioner is still running, so after a kill the attempt proves nothing.
 * The block after it does, and runs the update itself if the agent has not seen the attempt end.
 */
function attemptAndWitness(resource: ResolvedResource): Block[] {
  const { id, name, spec, createId, entry } = resource;
  const record = expr`${resource.block("record")}.input`;
  const attempt = resource.block("updateAttempt");
  const job = (digest: Expression, witness?: Expression): Fields => ({
    ...updateJob(resource),
    inputs: expr`${record}.inputs`,
    access: expr`${record}.access`,
    sensitive: entry.sensitive.length > 0 ? storedSensitive(resource) : undefined,
    record: {
      outputs: expr`${record}.outputs`,
      first: expr`${record}.updatable_since == ${raw(`local.${RUN}`)}`,
      digest,
      witness,
    },
  });
  const sent = mapValues(resource.inputs, (value, input) =>
    spec.ignoreChanges.includes(input) ? expr`${record}.inputs[${input}]` : value,
  );
  const triggers = { create: createId, attempt: expr`${attempt}.id`, values: trackedValues(sent, resource.versions) };
  const confirm = { ...job(expr`${attempt}.triggers_replace`, raw("self.id")), step: expr`${attempt}.id` };
  const cutShort = template(
    `${name}: its update was cut short. To send it again, apply with `,
    ...resource.replaceFlag("updateAttempt"),
    ". [update-in-doubt]",
  );
  return [
    dataBlock(
      blockName(id, "updateAttempt"),
      { ...resource.instances, triggers_replace: digestOf(resource), depends_on: addresses(resource.dependsOn) },
      [provisioner({ id, verb: "update", object: createId, job: job(raw("self.triggers_replace")) })],
    ),
    dataBlock(blockName(id, "update"), { ...resource.instances, triggers_replace: expr`sensitive(${triggers})` }, [
      provisioner({ id, verb: "confirm", object: createId, job: confirm }),
      previousProvisioner(id),
      // A kill can also come while this block runs the update.
      ...lifecycle(
        [],
        [condition("postcondition", expr`!fileexists(${resource.updateFile(raw("self.id"))})`, cutShort)],
      ),
    ]),
  ];
}

export function updateBlocks(resource: ResolvedResource): Block[] {
  const { id, spec, registered } = resource;
  if (!spec.update) return [];
  if (registered.usesLookUp) return [updateStep(resource)];
  const former = registered.lockKeys.includes(HAD_UPDATE_STEP)
    ? [tombstone(id, "updateStep", previousProvisioner(id))]
    : [];
  return [...attemptAndWitness(resource), ...former];
}
