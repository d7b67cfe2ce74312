import { type TerraformStack, Testing } from "cdktf";
import type { Step } from "../state/step";
import { StackSupport } from "../synth/stack/stack-support";
import { mapValues } from "../values/json";
import { describeType } from "../values/schema";
import { declarations } from "./declarations";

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
    if (step?.kind !== "script")
      return step ? [`--- ${title}: ${step.kind === "http" ? (step.method ?? "nothing") : "function"}`] : [];
    return Object.entries(step.files).map(([name, content]) => {
      const heading = name === step.main ? [...step.interpreter, name, ...step.args].join(" ") : `includes ${name}`;
      const text = typeof content === "string" ? content.trim() : "(binary)";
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
    `--- ${name}: ${JSON.stringify({ outputs: mapValues(outputs, describeType), ...destroy, step: undefined })}`,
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
