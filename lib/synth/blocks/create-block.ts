import { idMayChange } from "../../core/driver";
import { IMPORT_CHANGED, LOCATING_PARTS } from "../../protocol/look-up";
import { fixedKeys, hiddenOutputs } from "../../protocol/manifest";
import { blockAddress, blockName, GATE, IMPORT_REASON, PENDING_FOLDER, REWRITTEN_FROM } from "../../state/addresses";
import { PENDING_EXTENSION } from "../../state/pending";
import { RECORD_LIMIT, SIZE_ADVICE } from "../../state/record";
import { INPUT_KEY } from "../../state/tracked-values";
import { pick } from "../../values/json";
import { addresses, type Block, condition, dataBlock, lifecycle, marked } from "../terraform/block";
import {
  definedEntries,
  expr,
  type Expression,
  fieldOf,
  type Fields,
  hasExpression,
  raw,
  template,
  toHcl,
  type Value,
} from "../terraform/expression";
import { provisioner, unrecordedProvisioner } from "./agent-calls";
import { importFound, importsNothing } from "./import-check";
import { type ResolvedResource, trackedValues } from "./resolved-resource";
import { fingerprintSucceeded } from "./secret-blocks";
import { transferAddress } from "./transfers";

/** Twice the limit of a record, since Terraform's JSON escapes `<`, `>` and `&`. The agent checks the limit itself. */
const LARGEST_INPUTS = 2.1 * RECORD_LIMIT;

/** Where the object is made. A change of it replaces the object. */
function placeOf({ endpoint: { baseUrl = "", id = null } = {}, placePath: path = "" }: ResolvedResource): Value[] {
  return [typeof baseUrl === "string" ? baseUrl.replace(/\/$/, "") : expr`trimsuffix(${baseUrl}, "/")`, path, id];
}

/** The create block stores every value. Without the look-up, which knows better, a change of any that is not ignored replaces it. */
function ignoredTriggers({ spec, usesLookUp }: ResolvedResource): string[] {
  if (usesLookUp) return ["triggers_replace.place", "triggers_replace.values"];
  // Only because `values` is a map: after an object, an index makes Terraform ignore all of it.
  const ignored = spec.ignoreChanges.map((name) => `triggers_replace.values[${toHcl(INPUT_KEY + name)}]`);
  return [...(spec.replaceOnMove === false ? ["triggers_replace.place"] : []), ...ignored];
}

/** Whether the object is gone, unless this plan changes where it is looked for, or by whom: APIs hide with a 404. */
function isGone({ connection, connectionParts }: ResolvedResource): Expression {
  const parts = connectionParts.filter((part) => LOCATING_PARTS.includes(part));
  const location =
    parts.length === connectionParts.length
      ? connection
      : Object.fromEntries(parts.map((part) => [part, fieldOf(connection, part)]));
  return expr`(f.gone ? f.reached == sha256(jsonencode(${location})) : false)`;
}

/** Whether the code's address, or a fixed value in `v`, is none of those that the look-up lets pass. */
function hasChanged(resource: ResolvedResource): Expression[] {
  const { endpoint, entry } = resource;
  const keys = fixedKeys(entry);
  const [baseUrl = null, path = null, id = null] = placeOf(resource);
  const parts = [baseUrl, " ", path, " ", idMayChange(entry) ? "" : (id ?? "")];
  const place = template(...parts.map((part) => (typeof part === "string" ? part : expr`${part}`)));
  const isOther = raw(
    'v[k] != jsonencode(try(f.fixed[k], null)) && !contains(f.accepted, sha256("${f.recorded}${k}${v[k]}"))',
  );
  return [
    ...(endpoint && entry.replaceOnMove !== false
      ? [expr`(length(f.places) == 0 ? false : !contains(f.places, ${place}))`]
      : []),
    ...(keys.length > 0
      ? [expr`(f.fixed == null ? false : anytrue([for k in setsubtract(${keys}, f.accepted): ${isOther}]))`]
      : []),
  ];
}

/** Whether the object is to be made again, given the look-up's `f` and the tracked values `v`. */
function isMadeAgain(resource: ResolvedResource): Expression {
  const reasons = [raw("f.replace"), ...(resource.spec.read ? [isGone(resource)] : []), ...hasChanged(resource)];
  return raw(reasons.map(toHcl).join(" || "));
}

/**
 * The triggers. With the look-up they are unknown at plan if the object is to be made again. That replaces the block once,
 * and stores nothing. So a look-up that misses an object can never replace it.
 */
function triggersOf(resource: ResolvedResource, login: Value | undefined): Value {
  const { endpoint, entry } = resource;
  const place = endpoint && expr`jsonencode(${placeOf(resource)})`;
  const values = trackedValues(resource.inputs, resource.versions, login);
  // They are marked only to keep the plan short: the record shows the same values.
  if (!resource.usesLookUp) return marked({ place, values });
  const isReplaced = entry.mayRewrite ? expr`f.rewrite || ${isMadeAgain(resource)}` : isMadeAgain(resource);
  const chosen = (tracked: Expression): Expression =>
    expr`[${marked({ place, values: tracked })}][${isReplaced} ? length(substr(timestamp(), 0, 0)) : 0]`;
  const planned = fixedKeys(entry).length > 0 ? expr`[for v in [${values}]: ${chosen(raw("v"))}]` : [chosen(values)];
  // A mark on the whole saves more lines. ignore_changes would pass it down in the next plan, so an old block gets none.
  return resource.withFound(expr`[for t in ${planned}: [sensitive(t), t][f.form]][0]`);
}

function importReason({ importFrom, entry }: ResolvedResource): Expression | undefined {
  if (!importFrom) return undefined;
  const shown = pick(importFrom, (name) => !hiddenOutputs(entry).includes(name));
  const reason = template(IMPORT_REASON, expr`jsonencode(${shown})`);
  if (entry.importFrom !== null) return reason;
  return expr`(${importsNothing(importFrom)} ? null : ${reason})`;
}

/** Stops a plan that would finish an import of one object while the code names another. */
function sameImport(resource: ResolvedResource): Block[] {
  const imports = importReason(resource);
  if (!imports || !resource.usesLookUp) return [];
  const isUnfinished = expr`${resource.found}.unrecorded == self.id && try(startswith(self.input, ${IMPORT_REASON}), false)`;
  const message = template(`${resource.name}: ${IMPORT_CHANGED}`, ...resource.replaceFlag, ". [import-unfinished]");
  return [condition("postcondition", expr`${isUnfinished} ? self.input == ${imports} : true`, message)];
}

/** Says in the plan why the block is created, if that is not simply to make a new object. */
function reasonOf(resource: ResolvedResource): Value | undefined {
  const { found, spec } = resource;
  const imports = importReason(resource);
  if (!spec.read) return imports;
  return imports ? expr`${found}.recorded == "" ? ${imports} : ${found}.reason` : expr`${found}.reason`;
}

/**
 * `ignore_changes` keeps a credential in the triggers for as long as the block lives. So the block is replaced, and says in its
 * input that it stands for the same object. Where the plan cannot tell yet whether the object is replaced too, it destroys that,
 * and the file which the destroy leaves has the apply make a new one.
 */
function inputOf(resource: ResolvedResource): Value | undefined {
  const reason = reasonOf(resource);
  if (!resource.entry.mayRewrite) return reason;
  const file = template(`${PENDING_FOLDER}/`, raw("f.recorded"), raw('other ? ".none" : ""'), PENDING_EXTENSION);
  const choices = [reason ?? null, { [REWRITTEN_FROM]: raw("f.recorded") }];
  const chosen = expr`[for other in [f.rewrite ? (${isMadeAgain(resource)}) : true]: ${choices}[other || fileexists(${file}) ? 0 : 1]][0]`;
  const hasFixed = fixedKeys(resource.entry).length > 0;
  return resource.withFound(
    hasFixed ? expr`[for v in [${trackedValues(resource.inputs, resource.versions)}]: ${chosen}][0]` : chosen,
  );
}

/**
 * Synth cannot see that a module's output or a provider's attribute is sensitive, and the record would print it in clear.
 * Terraform 1.5 has no issensitive(), but there nonsensitive() fails for any other value. Nor can synth see its size.
 */
function inputChecks({ name, inputs }: ResolvedResource): Block[] {
  const referring = definedEntries(inputs).filter(([, value]) => hasExpression(value));
  if (referring.length === 0) return [];
  // A condition must refer to something, and a function of constants does not.
  const encoded = (value: Value): Expression => expr`jsonencode([path.root, ${value}])`;
  return [
    ...referring.map(([input, value]) =>
      condition(
        "precondition",
        expr`[for v in [${encoded(value)}]: !try(issensitive(v), can(nonsensitive(v)))][0]`,
        `${name}: "${input}" is sensitive, and would be saved in state. Use "secrets", or Fn.nonsensitive.`,
      ),
    ),
    condition(
      "precondition",
      expr`length(${encoded(referring.map(([, value]) => value))}) < ${Math.round(LARGEST_INPUTS)}`,
      `${name}: its record (inputs, outputs and destroy step) is too large: ${SIZE_ADVICE} Nothing was created or changed. [too-large]`,
    ),
  ];
}

/** Raises the look-up's error for this object, unless the plan changes the login or the address that it failed with. */
function readSucceeded(resource: ResolvedResource): Block[] {
  const { found, connection, spec, inputs } = resource;
  if (!resource.usesLookUp) return [];
  // A script or a function may have its address in any input.
  const now = { access: connection, inputs: spec.endpoint ? undefined : withoutIgnored(resource, inputs) };
  const passes = expr`f.error == "" ? true : f.reached == "" ? false : f.reached != sha256(jsonencode(${now}))`;
  return [condition("precondition", resource.withFound(passes), expr`${found}.error`)];
}

export function withoutIgnored({ spec }: ResolvedResource, inputs: Fields): Fields {
  return pick(inputs, (name) => !spec.ignoreChanges.includes(name));
}

export function createJob(resource: ResolvedResource, id: Expression): Fields {
  const { key, inputs, secrets, sealKeys, importFrom } = resource;
  return {
    id,
    key,
    workspace: raw("terraform.workspace"),
    inputs,
    access: resource.connection,
    secrets,
    sealKeys,
    import: importFrom && resource.spec.read ? expr`${resource.found}.gone ? null : ${importFrom}` : importFrom,
  };
}

/** It has no prevent_destroy, which would also stop the retry of a create that made nothing. The record has that. */
export function createBlock(resource: ResolvedResource, loginChecks: readonly Block[], login?: Value): Block {
  const { id, registered, entry } = resource;
  const isRewrite = entry.mayRewrite ? raw(`can(self.input.${REWRITTEN_FROM})`) : undefined;
  const conditions = [
    ...fingerprintSucceeded(resource),
    ...inputChecks(resource),
    ...readSucceeded(resource),
    ...importFound(resource),
    ...sameImport(resource),
    ...loginChecks,
  ];
  return dataBlock(
    blockName(id, "create"),
    {
      ...resource.instances,
      input: inputOf(resource),
      triggers_replace: triggersOf(resource, login),
      depends_on: addresses([
        blockAddress(GATE),
        ...resource.sharedBrokers,
        ...resource.dependsOn,
        ...registered.transfers.map(transferAddress),
      ]),
    },
    [
      provisioner({ id, verb: "create", job: { ...createJob(resource, raw("self.id")), isRewrite } }),
      unrecordedProvisioner(id),
      ...lifecycle(["input", ...ignoredTriggers(resource)], conditions),
    ],
  );
}
