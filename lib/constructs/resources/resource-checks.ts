import { Annotations } from "cdktf";
import type { Construct } from "constructs";
import type { Rule } from "../../protocol/manifest";
import type { KindSpec, ResourceSpec } from "../../synth/resources/resource-spec";
import { StackSupport } from "../../synth/stack/stack-support";
import { hasReference } from "../../synth/terraform/capture";
import { writtenItems } from "../../synth/terraform/cdktf-internals";
import { splitPath } from "../../values/field-path";
import { type Json, mapValues, pick } from "../../values/json";
import { validate } from "../../values/schema";
import { brokerBlocks } from "../auth/token-broker";
import { Compare } from "../values/compare";
import type { OutputTypes } from "../values/output";
import { refuseCredentials } from "../values/plain-credentials";
import { checkJson, namedValues, parseProps, plainText } from "../values/props";
import { warnOfSuspectNames } from "../values/secret";
import type { FormerAddress, ResourceOptions } from "./resource-options";

/** @internal */
export interface KindContext {
  /** The construct's path, which starts each error. */
  readonly name: string;
  readonly owner: Construct;
  readonly project: string;
  readonly warn: (message: string) => void;
}

/** @internal */
export function kindContext(owner: Construct): KindContext {
  const warn = (message: string): void => Annotations.of(owner).addWarning(message);
  return { name: owner.node.path, owner, project: StackSupport.of(owner).project, warn };
}

/**
 * A kind of resource is a function from its props to these.
 * @internal
 */
export interface KindDefinition {
  readonly options: ResourceOptions<OutputTypes>;
  readonly spec: KindSpec;
  /** The inputs that are undefined for now, and that other props may name all the same. */
  readonly absent?: readonly string[];
}

function compareRules(
  { options, spec, absent = [] }: KindDefinition,
  { name, project }: KindContext,
): Record<string, Rule> {
  const { inputs, secrets, read } = spec;
  const rules = pick(
    namedValues(options.compare, `${name}: compare`),
    (path) => !absent.includes(splitPath(path)[0] ?? ""),
  );
  return mapValues(rules, (compare, path) => {
    const where = `${name}: compare["${path}"]`;
    if (!read) throw new Error(`${where} has nothing to compare with. Add "read".`);
    const rule = Compare.pack(compare, project, where);
    const [field = ""] = splitPath(path);
    if (field !== "*" && !Object.hasOwn(inputs, field) && !Object.hasOwn(secrets, field)) {
      throw new Error(
        `${where} names no input or secret. There are: ${Object.keys({ ...inputs, ...secrets }).join(", ")}.`,
      );
    }
    if (rule.kind === "opaqueHash" && !Object.hasOwn(secrets, path)) {
      throw new Error(`${where}: Compare.opaqueHash() is only for the name of a secret.`);
    }
    return rule;
  });
}

function checkImport(
  { options: { importFrom, forEach }, spec: { outputs, read, endpoint } }: KindDefinition,
  name: string,
): void {
  if (!importFrom) return;
  const given = namedValues(importFrom, `${name}: importFrom`);
  checkJson(given, `${name}: importFrom`);
  const problems = Object.keys(given).flatMap((key) =>
    Object.hasOwn(outputs, key) ? [] : [`"${key}" is not an output`],
  );
  for (const [key, { schema, mode }] of Object.entries(outputs)) {
    const isRead = read !== undefined && !(endpoint && key === "id");
    if (mode === "sealed" && key in given) problems.push(`"${key}" is sealed, and would be saved in clear`);
    if (mode === "sealed" || hasReference(given[key]) || (given[key] === undefined && isRead)) continue;
    validate(given[key] as Json, schema, key, problems);
  }
  if (problems.length > 0) throw new Error(`${name}: "importFrom" does not fit "outputs": ${problems.join("; ")}.`);
  if (forEach && Object.keys(given).length > 0 && !hasReference(given)) {
    throw new Error(`${name}: "importFrom" would give every key the same object. Take its values from the iterator.`);
  }
}

function checkIgnorable({ replaceOn = [], ignoreChanges = [] }: KindDefinition["options"], name: string): void {
  for (const field of ignoreChanges) {
    if (replaceOn.includes(field))
      throw new Error(`${name}: "${field}" is in "replaceOn" and "ignoreChanges". Keep one.`);
    if (!/^[A-Za-z_][\w-]*$/.test(field))
      throw new Error(`${name}: Terraform can ignore only a name of letters, digits, "_" and "-", and not "${field}".`);
  }
}

function checkFieldNames({ options, spec, absent }: KindDefinition, name: string): void {
  const { replaceOn = [] } = options;
  const { inputs: given, secrets, readAs = {} } = spec;
  const known = [...(absent ?? []), ...Object.keys({ ...given, ...secrets })];
  const advice = absent ? ' To name a field that is not set, give it as undefined in "body".' : "";
  const mapped = Object.keys(readAs).map((path) => splitPath(path)[0] ?? "");
  for (const [prop, named] of Object.entries({ replaceOn, readAs: mapped })) {
    const unknown = named.find((field) => !known.includes(field));
    if (unknown !== undefined)
      throw new Error(`${name}: "${prop}" names "${unknown}", which is not one of: ${known.join(", ")}.${advice}`);
  }
  for (const [field, source] of Object.entries(readAs))
    if (typeof source !== "string" || source === "" || hasReference(source) || splitPath(field).includes("*"))
      throw new Error(
        `${name}: readAs["${field}"] must give one field a path in the reply, such as "site.id" or "users.*.login".`,
      );
  checkIgnorable(options, name);
  const twice = Object.keys(secrets).find((secret) => Object.hasOwn(given, secret));
  if (twice !== undefined) throw new Error(`${name}: "${twice}" is both a secret and a plain value. Rename one.`);
}

function checkRenames(given: ResourceOptions<OutputTypes>["renamedFrom"], name: string): FormerAddress[] {
  const where = `${name}: renamedFrom`;
  return [given ?? []].flat().map((entry) => {
    const { id, key, toKey } = parseProps(
      typeof entry === "string" ? { id: entry } : entry,
      { id: plainText, key: plainText, toKey: plainText },
      where,
    );
    if (hasReference([id, key, toKey]))
      throw new Error(`${where} has a Terraform reference. Write the ids and keys out.`);
    if (id === "" || (id ?? key ?? toKey) === undefined) throw new Error(`${where} has an entry that names nothing.`);
    return { id, key: key?.normalize(), toKey: toKey?.normalize() };
  });
}

/**
 * Checks the props that every kind has against what its own kind has made, and joins the two.
 * @internal
 */
export function resourceSpec(definition: KindDefinition, context: KindContext): ResourceSpec {
  const { name, owner } = context;
  const { options, spec, absent } = definition;
  const { forEach, importFrom, retain, preventDestroy } = options;
  warnOfSuspectNames(owner, [spec.secrets, spec.endpoint, spec.outputs]);
  // A key of a forEach names an object, so only what stands below it counts.
  for (const [, value] of (forEach && writtenItems(forEach)) ?? [])
    refuseCredentials(value, `${name}: forEach`, "forEach");
  checkFieldNames(definition, name);
  checkImport(definition, name);
  return {
    ...spec,
    compare: compareRules(definition, context),
    brokers: brokerBlocks(options.auth, owner),
    replaceOn: options.replaceOn ?? [],
    ignoreChanges: options.ignoreChanges ?? [],
    absent,
    dependsOn: options.dependsOn ?? [],
    forEach,
    renamedFrom: checkRenames(options.renamedFrom, name),
    importFrom,
    retain,
    preventDestroy,
  };
}
