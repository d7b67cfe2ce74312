import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { UserError } from "../agent";
import { isOfAnotherSynth, readDiff } from "../diff/read-diff";
import { asMarkdown, asText } from "../diff/render";
import { type DescribedDiff, plainDiff } from "../diff/types";
import { emptyManifest } from "../protocol/messages/manifest";
import { ShownPlan } from "../protocol/messages/shown-plan";
import { toJson } from "../protocol/values/json";
import { printable } from "../protocol/values/printable";
import { SynthesizedStack } from "./stacks";
import { UsageError } from "./usage";

const FORMATS = ["text", "markdown", "json"];

/** A saved plan holds the state, so one that we make is kept in a private folder, and only for a moment. */
function shownPlan(stack: SynthesizedStack, saved: string | undefined): string {
  if (saved !== undefined) {
    const file = [resolve(saved), resolve(stack.folder, saved)].find(existsSync);
    if (!file)
      throw new UserError("set-up", `There is no saved plan at ${saved}, from here or from the stack's folder.`);
    return stack.engine(["show", "-no-color", "-json", file]);
  }
  const folder = mkdtempSync(join(tmpdir(), "cdktf-scripted."));
  try {
    stack.engine(["plan", "-input=false", "-no-color", `-out=${join(folder, "plan")}`]);
    return stack.engine(["show", "-no-color", "-json", join(folder, "plan")]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function diffOf(stack: SynthesizedStack, saved: string | undefined): DescribedDiff {
  const plan = ShownPlan.parse(shownPlan(stack, saved));
  if (!plan) throw new UserError("engine-failed", `${stack.name}: the engine did not show a plan that can be read.`);
  if (plan.hasFailed)
    throw new UserError("engine-failed", `${stack.name}: the plan is incomplete, as planning failed. Make a new one.`);
  const manifest = stack.manifest ?? emptyManifest(stack.name);
  if (isOfAnotherSynth(plan, manifest))
    throw new UserError("plan-outdated", `${stack.name}: the plan is from another synth. Make a new one.`);
  return readDiff(plan, manifest);
}

export function diff(args: string[]): number {
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      plan: { type: "string" },
      format: { type: "string", default: "text" },
      "detailed-exitcode": { type: "boolean" },
    },
  });
  if (!FORMATS.includes(flags.format)) throw new UsageError("--format takes text, markdown or json.");
  const stacks = SynthesizedStack.find(positionals);
  if (stacks.length > 1 && flags.plan !== undefined)
    throw new UsageError(`--plan needs one stack: ${stacks.map(({ name }) => name).join(", ")}.`);
  const diffs = stacks.map((stack) => diffOf(stack, flags.plan));
  const all = {
    changes: diffs.flatMap(({ changes }) => changes),
    other: diffs.flatMap(({ other }, at) =>
      other.map((one) => (stacks.length > 1 ? { ...one, stack: stacks[at]?.name } : one)),
    ),
    warnings: diffs.flatMap(({ warnings }) => warnings),
    hasChanges: diffs.some(({ hasChanges }) => hasChanges),
  };
  if (flags.format === "json") {
    for (const warning of all.warnings) console.error(`Warning: ${printable(warning)}`);
    console.log(printable(toJson(plainDiff(all))));
  } else {
    process.stdout.write(
      flags.format === "markdown" ? asMarkdown(all) : asText(all, process.stdout.isTTY && process.stdout.hasColors()),
    );
  }
  return flags["detailed-exitcode"] && all.hasChanges ? 2 : 0;
}
