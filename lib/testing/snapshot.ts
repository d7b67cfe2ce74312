import { type TerraformIterator, type TerraformStack, Testing, Token } from "cdktf";
import { Construct } from "constructs";
import * as v from "valibot";
import { isSecretRef } from "../state/secret-ref";
import { type Step, StepSchema } from "../state/step";
import { StackSupport } from "../synth/stack/stack-support";
import { hasReference, resolveIn } from "../synth/terraform/capture";
import { forEachExpression } from "../synth/terraform/cdktf-internals";
import { isPlainObject, mapValues } from "../values/json";
import { describeType, TypeSchemaSchema } from "../values/schema";

export interface SnapshotOptions {
  /**
   * Shows only what you have declared with this library's constructs, so that an upgrade of it changes nothing.
   * @default false
   */
  readonly short?: boolean;
}

/** By key, how to know the parts of our blocks that say nothing of the user's program. */
const PLUMBING = new Map([
  ["provisioner", /"hook\.sh","(?!provisioner")/],
  ["destroy", /^" .*step/],
  ["precondition", /issensitive\(v\)|\.result, \\"error\\"|scripted_found/],
  ["postcondition", /self\.input\.outputs|self\.result/],
]);

/** Leaves those out, since they would make a library upgrade a diff. */
function withoutPlumbing(key: string, value: unknown): unknown {
  return PLUMBING.get(key)?.test(JSON.stringify(value)) ? undefined : value;
}

/** Shows each step. A file that several share is shown once. */
function stepLister(): (title: string, step: Step | undefined) => string[] {
  const seen = new Map<string, string>();
  return (title, step) => {
    if (!step) return [];
    if (step.kind !== "script") return [`--- ${title}: ${stepLabel(step)}`];
    return Object.entries(step.files).map(([name, content]) => {
      const heading = name === step.main ? [...step.interpreter, name, ...step.args].join(" ") : `includes ${name}`;
      const text = fileText(content);
      const first = seen.get(text);
      if (first === undefined && text.includes("\n")) seen.set(text, title);
      return `--- ${title}: ${heading}\n${first === undefined ? text : `(as in ${first})`}`;
    });
  };
}

/** A stack as text for `toMatchSnapshot`: its Terraform, and then each script as you wrote it. Validations are run. */
export function snapshot(stack: TerraformStack, options: SnapshotOptions = {}): string {
  if (options.short) return declarations(stack);
  const terraform = JSON.stringify(JSON.parse(Testing.synth(stack, true), withoutPlumbing), null, 2);
  const { resources, data } = StackSupport.of(stack).manifest;
  const shown = stepLister();
  const scripts = Object.values(resources).flatMap(({ name, create, update, read, destroy, compare, outputs }) => [
    `--- ${name}: ${JSON.stringify({ outputs: mapValues(outputs, describeType), ...destroy, step: undefined, read: undefined })}`,
    ...Object.entries({ create, update, read, destroy: destroy.step }).flatMap(([stepName, step]) =>
      shown(`${name} ${stepName}`, step),
    ),
    ...Object.entries(compare).flatMap(([path, rule]) =>
      rule.kind === "script"
        ? shown(`${name} compare ${path}`, rule.step)
        : [`--- ${name} compare ${path}: ${JSON.stringify(rule)}`],
    ),
  ]);
  const reads = Object.values(data).flatMap(({ name, read }) => shown(`${name} read`, read));
  return `${[terraform, ...scripts, ...reads].join("\n\n")}\n`;
}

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

/** A step that has no script to show. */
function stepLabel(step: Exclude<Step, { kind: "script" }>): string {
  return step.kind === "http" ? (step.method ?? "nothing") : step.kind;
}

function fileText(content: unknown): string {
  return typeof content === "string" ? content.trim() : "(binary)";
}

/** The stored forms of what a user writes in one word. */
function inBrief(key: string, value: unknown): unknown {
  if (isSecretRef(value))
    return `secret from ${value.$secret} ${Object.values(value).slice(1, 2).flat().join(" ")}`.trim();
  if (!isPlainObject(value)) return value === false && key === "rotateOnChange" ? undefined : value;
  if (v.is(StepSchema, value)) return value.kind === "script" ? mapValues(value.files, fileText) : stepLabel(value);
  if (v.is(v.object({ mode: v.string(), schema: TypeSchemaSchema }), value))
    return `${value.mode === "fixed" ? "" : `${value.mode} `}${describeType(value.schema)}`;
  return value;
}

function lines(key: string, given: unknown, indent: string): string[] {
  const value = inBrief(key, given);
  if (typeof value === "string" && value.includes("\n"))
    return [`${indent}${key}:`, ...value.split("\n").map((line) => `${indent}  ${line}`.trimEnd())];
  const isEmptyProp = Array.isArray(value) && value.length === 0 && indent === "  ";
  if (value === undefined || isEmptyProp) return [];
  if (typeof value === "string" && typeof given !== "string") return [`${indent}${key}: ${value}`];
  if (!isPlainObject(value)) return [`${indent}${key}: ${JSON.stringify(value)}`];
  const fields = Object.entries(value)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, field]) => lines(name, field, `${indent}  `));
  return fields.length > 0 ? [`${indent}${key}:`, ...fields] : [];
}

/** What the user has declared with our constructs. It says nothing of the blocks that we make of it. */
function declarations(stack: TerraformStack): string {
  Testing.synth(stack, true);
  const { declared } = StackSupport.of(stack);
  const sections = [...declared].map(([name, props]) => {
    const { forEach, ...rest } = props as { forEach?: TerraformIterator };
    const shown = withReferencesResolved(stack, { ...rest, forEach: forEach && forEachExpression(forEach) });
    return lines(name, shown, "").join("\n");
  });
  return `${sections.join("\n\n")}\n`;
}
