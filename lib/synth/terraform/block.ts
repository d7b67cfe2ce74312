import { definedEntries, expr, type Expression, type Fields, raw, toHcl, toJsonSyntax, type Value } from "./expression";

/** Addresses or a keyword, which Terraform reads without evaluating them. */
export class Bare {
  constructor(readonly text: string | readonly string[]) {}
}

/** Data in a place where Terraform's JSON syntax does not read strings as templates. */
export class Constant {
  constructor(readonly value: Value) {}
}

export interface Block {
  readonly type: string;
  readonly labels?: readonly string[];
  readonly attributes?: Readonly<Record<string, Value | Bare | Constant | undefined>>;
  readonly blocks?: readonly Block[];
}

/** Leaves out an empty list, which Terraform would accept but a reader would have to skip. */
export function addresses(list: readonly string[]): Bare | undefined {
  return list.length > 0 ? new Bare(list) : undefined;
}

/** The addresses by which other blocks would refer to this one. */
export function addressesOf({ type, labels = [], attributes = {} }: Block): string[] {
  if (type === "locals") return Object.keys(attributes).map((name) => `local.${name}`);
  if (type === "variable") return [`var.${labels.join(".")}`];
  if (type === "resource") return [labels.join(".")];
  return type === "data" || type === "ephemeral" ? [[type, ...labels].join(".")] : [];
}

type Tree = Record<string, unknown>;
const REPEATABLE = new Set([
  "provider",
  "moved",
  "provisioner",
  "precondition",
  "postcondition",
  "validation",
  "assert",
]);

function attributeToJson(value: Value | Bare | Constant): unknown {
  if (value instanceof Bare) return value.text;
  return value instanceof Constant ? value.value : toJsonSyntax(value);
}

export function blocksToJson(blocks: readonly Block[]): Tree {
  const tree: Tree = {};
  for (const { type, labels = [], attributes = {}, blocks: nested = [] } of blocks) {
    const entries = definedEntries(attributes as Fields).map(([name, value]) => [name, attributeToJson(value)]);
    const body: Tree = { ...(Object.fromEntries(entries) as Tree), ...blocksToJson(nested) };
    // Provisioners keep their order, so there the list is outside the label.
    const [path, item] = type === "provisioner" ? [[type], { [labels.join()]: body }] : [[type, ...labels], body];
    const last = path.pop() as string;
    const parent = path.reduce((node: Tree, key) => (node[key] ??= {}) as Tree, tree);
    if (REPEATABLE.has(type)) ((parent[last] ??= []) as unknown[]).push(item);
    else parent[last] = { ...(parent[last] as Tree | undefined), ...item };
  }
  return tree;
}

function attributeToHcl(value: Value | Bare | Constant): string {
  if (value instanceof Bare) return typeof value.text === "string" ? value.text : `[${value.text.join(", ")}]`;
  return toHcl(value instanceof Constant ? value.value : value);
}

export function blocksToHcl(blocks: readonly Block[], indent = ""): string {
  return blocks
    .map(({ type, labels = [], attributes = {}, blocks: nested = [] }) => {
      const lines = definedEntries(attributes as Fields).map(
        ([name, value]) => `${indent}  ${name} = ${attributeToHcl(value)}\n`,
      );
      const head = [type, ...labels.map(toHcl)].join(" ");
      return `${indent}${head} {\n${lines.join("")}${blocksToHcl(nested, `${indent}  `)}${indent}}\n`;
    })
    .join("");
}

export function dataBlock(name: string, attributes: Block["attributes"], blocks: readonly Block[] = []): Block {
  return { type: "resource", labels: ["terraform_data", name], attributes, blocks };
}

export function locals(attributes: Fields): Block {
  return { type: "locals", attributes };
}

export function condition(
  type: "precondition" | "postcondition" | "validation" | "assert",
  holds: Expression,
  message: Value,
): Block {
  return { type, attributes: { condition: holds, error_message: message } };
}

export function lifecycle(ignore: readonly string[], conditions: readonly Block[], preventDestroy?: boolean): Block[] {
  if (ignore.length + conditions.length === 0 && !preventDestroy) return [];
  const attributes = { ignore_changes: addresses(ignore), prevent_destroy: preventDestroy || undefined };
  return [{ type: "lifecycle", attributes, blocks: conditions }];
}

/** `value`, but only once the block at that address has been planned or applied, and its conditions have passed. */
export function after(address: string, value: Value): Expression {
  return expr`[${raw(address)}, ${value}][1]`;
}

/** Fields that a plan shows as "(sensitive value)". */
export function marked(fields: Fields): Fields {
  return Object.fromEntries(definedEntries(fields).map(([name, value]) => [name, expr`sensitive(${value})`]));
}

/**
 * The value without its marks, which would hide a provisioner's output. Terraform 1.5 refuses nonsensitive() for a value
 * that has none.
 */
export function unmarked(value: Expression): Expression {
  return expr`jsondecode(nonsensitive(sensitive(jsonencode(${value}))))`;
}

export function shortDigest(value: Value): Expression {
  return expr`substr(sha256(jsonencode(${value})), 0, 16)`;
}
