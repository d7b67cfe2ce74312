import { join } from "node:path";
import { parseArgs } from "node:util";
import { type ErrorCode, explain, toUserError, UserError } from "../core/diagnostics";
import { PlannedStack } from "../diff/planned-stack";
import { isOfAnotherSynth, readDiff } from "../diff/read-diff";
import { asMarkdown, asText, warningLines } from "../diff/render";
import { type DescribedDiff, type Diff, joinedDiff, plainDiff } from "../diff/types";
import { FORGET } from "../protocol/surroundings";
import { LOCK_FILE, missingStacks } from "../state/lock-file";
import { PendingFolder } from "../state/pending";
import { printable, toJson } from "../values/json";
import { SynthesizedStack } from "./stacks";
import { UsageError } from "./usage";

const FORMATS = ["text", "markdown", "json"];

const GATES: Readonly<Record<string, (diff: Diff) => boolean>> = {
  destroy: ({ changes, other }) =>
    [...changes, ...other].some(({ action }) => action === "destroy" || action === "replace"),
  drift: ({ drift }) => drift.length > 0,
  warning: ({ warnings }) => warnings.length > 0,
};

async function diffOf(stack: SynthesizedStack, saved: string | undefined): Promise<DescribedDiff> {
  const plan = await stack.plan(saved);
  if (plan.hasFailed)
    throw new UserError("engine-failed", `${stack.name}: the plan is incomplete, as planning failed. Make a new one.`);
  const { manifest } = stack;
  if (isOfAnotherSynth(plan, manifest))
    throw new UserError("plan-outdated", `${stack.name}: the plan is from another synth. Make a new one.`);
  return readDiff(new PlannedStack(plan, manifest, new PendingFolder(stack.folder), process.env[FORGET]));
}

/** Why a stack could not be planned, in our own words where we know the engine's. */
function planFailure({ name }: SynthesizedStack, error: unknown): UserError {
  const { message } = toUserError(error);
  const lacking = new Set(
    [...message.replace(/\s+/g, "").matchAll(/to_destroy_([\w-]+?)__run_cdktf/g)].map(([, id]) => id),
  );
  if (lacking.size > 0) {
    return new UserError(
      "not-in-lock-file",
      `${name}: state has ${[...lacking].join(", ")}, which neither the code nor ${LOCK_FILE} has. Nothing is lost. If this checkout is behind, pull. ` +
        'After a revert, run "cdktf-scripted sync --no-prune" and synthesize again, and the plan will destroy it. If the stack has no construct of this library left, call trackRemovals(stack) first.',
    );
  }
  const [, source] = /cross-stack-reference-input-([\w-]+)/.exec(message) ?? [];
  if (source === undefined || !/Unable to find remote state|Unsupported attribute/.test(message))
    return toUserError(error);
  return new UserError(
    "not-planned",
    `${name}: it cannot be planned yet, because it uses an output that the stack ${source} has not applied. Deploy that first.`,
  );
}

function warningOnly(resource: string, code: ErrorCode, message: string): DescribedDiff {
  return { ...joinedDiff([]), warnings: [{ resource, code, message }] };
}

/** A stack that cannot be planned keeps no other from being shown. */
async function diffOfAll(
  stacks: readonly SynthesizedStack[],
  saved: string | undefined,
): Promise<{ all: DescribedDiff; failures: UserError[] }> {
  const failures: UserError[] = [];
  const diffs: DescribedDiff[] = [];
  for (const stack of stacks) {
    try {
      const one = await diffOf(stack, saved);
      diffs.push(
        stacks.length > 1 ? { ...one, other: one.other.map((change) => ({ ...change, stack: stack.name })) } : one,
      );
    } catch (error) {
      const failure = planFailure(stack, error);
      if (stacks.length === 1 || failure.code === "stopped") throw failure;
      failures.push(failure);
      diffs.push(warningOnly(stack.name, "not-planned", "it could not be planned, so its changes are not shown."));
    }
  }
  const present = SynthesizedStack.find([]).map(({ name }) => name);
  const missing = missingStacks(join(stacks[0]?.project ?? "", LOCK_FILE), present);
  return {
    all: joinedDiff([...diffs, ...missing.map(({ stack, message }) => warningOnly(stack, "stack-missing", message))]),
    failures,
  };
}

function print(all: DescribedDiff, format: string): void {
  if (format === "markdown") process.stdout.write(asMarkdown(all));
  else if (format === "text") process.stdout.write(asText(all, process.stdout.isTTY && process.stdout.hasColors()));
  else {
    for (const line of warningLines(all)) console.error(line);
    console.log(printable(toJson(plainDiff(all))));
  }
}

export async function diff(args: string[]): Promise<number> {
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      plan: { type: "string" },
      format: { type: "string", default: "text" },
      "detailed-exitcode": { type: "boolean" },
      "fail-on": { type: "string", multiple: true, default: [] },
    },
  });
  if (!FORMATS.includes(flags.format)) throw new UsageError("--format takes text, markdown or json.");
  const gates = flags["fail-on"].flatMap((list) => list.split(",").map((name) => name.trim()));
  if (!gates.every((name) => Object.hasOwn(GATES, name)))
    throw new UsageError("--fail-on takes destroy, drift and warning, with commas between.");
  const stacks = SynthesizedStack.find(positionals);
  if (stacks.length > 1 && flags.plan !== undefined)
    throw new UsageError(`--plan needs one stack: ${stacks.map(({ name }) => name).join(", ")}.`);
  const { all, failures } = await diffOfAll(stacks, flags.plan);
  print(all, flags.format);
  for (const failure of failures) console.error(explain(failure));
  if (failures.length > 0) return 1;
  const failed = gates.filter((name) => GATES[name]?.(all));
  if (failed.length > 0) {
    console.error(`Failed on: ${failed.join(", ")}.`);
    return 3;
  }
  return flags["detailed-exitcode"] && all.hasChanges ? 2 : 0;
}
