import { type TerraformIterator, type TerraformStack, Testing, Token } from "cdktf";
import { Construct } from "constructs";
import * as v from "valibot";
import { isSecretRef } from "../state/secret-ref";
import { ScriptStepSchema, StepSchema } from "../state/step";
import { StackSupport } from "../synth/stack/stack-support";
import { hasReference, resolveIn } from "../synth/terraform/capture";
import { forEachExpression } from "../synth/terraform/cdktf-internals";
import { isPlainObject, mapValues } from "../values/json";
import { describeType, TypeSchemaSchema } from "../values/schema";

/** A value with each reference as Terraform would read it, and each of ours as the user wrote it. */
export function withReferencesResolved(stack: TerraformStack, value: unknown): unknown {
  const tidy = (text: string): string =>
    text
      .replace(/local\.([\w-]+)_(?:outputs|sensitive)\b/g, "$1.outputs")
      .replace(/local\.([\w-]+)_value\b/g, "var.$1");
  const walk = (item: unknown): unknown => {
    if (Construct.isConstruct(item)) return item.node.path;
    if (typeof item === "string" && !hasReference(item)) return item;
    if (typeof item === "string" || Token.isUnresolved(item))
      return JSON.parse(tidy(JSON.stringify(resolveIn(stack, item)))) as unknown;
    if (Array.isArray(item)) return item.map(walk);
    return isPlainObject(item) ? mapValues(item, walk) : item;
  };
  return walk(value);
}

/** The stored forms of what a user writes in one word. */
function inBrief(key: string, value: unknown): unknown {
  if (isSecretRef(value))
    return `secret from ${value.$secret} ${Object.values(value).slice(1, 2).flat().join(" ")}`.trim();
  if (!isPlainObject(value)) return value === false && key === "rotateOnChange" ? undefined : value;
  if (v.is(StepSchema, value) && value.kind !== "script")
    return value.kind === "http" ? (value.method ?? "nothing") : "function";
  if (v.is(ScriptStepSchema, value))
    return mapValues(value.files, (content) => (typeof content === "string" ? content.trim() : "(binary)"));
  if (v.is(v.object({ mode: v.string(), schema: TypeSchemaSchema }), value))
    return `${value.mode === "fixed" ? "" : `${value.mode} `}${describeType(value.schema)}`;
  return value;
}

function lines(key: string, given: unknown, indent: string): string[] {
  const value = inBrief(key, given);
  if (typeof value === "string" && value.includes("\n"))
    return [`${indent}${key}:`, ...value.split("\n").map((line) => `${indent}  ${line}`.trimEnd())];
  if (!isPlainObject(value))
    return value === undefined || (Array.isArray(value) && value.length === 0 && indent === "  ")
      ? []
      : [`${indent}${key}: ${typeof given === "string" || typeof value !== "string" ? JSON.stringify(value) : value}`];
  const fields = Object.entries(value)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, field]) => lines(name, field, `${indent}  `));
  return fields.length > 0 ? [`${indent}${key}:`, ...fields] : [];
}

/** What the user has declared with our constructs. It says nothing of the blocks that we make of it. */
export function declarations(stack: TerraformStack): string {
  Testing.synth(stack, true);
  const { declared } = StackSupport.of(stack);
  const sections = [...declared].map(([name, props]) => {
    const { forEach, ...rest } = props as { forEach?: TerraformIterator };
    return lines(
      name,
      withReferencesResolved(stack, { ...rest, forEach: forEach && forEachExpression(forEach) }),
      "",
    ).join("\n");
  });
  return `${sections.join("\n\n")}\n`;
}
