import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { type Addition, ApisFolder, type Generated } from "../generate/apis-folder";
import { readDocument } from "../generate/document";
import { CLASS_NAME_RULE, isClassName } from "../generate/names";
import { Operations } from "../generate/operations";
import { candidatesIn } from "../generate/proposal/candidates";
import { findProject } from "../protocol/surroundings";
import { printable } from "../values/json";
import { UsageError } from "./usage";

const EXAMPLE = '--add "Label=POST /labels"';

type Shown = "candidates" | "skipped" | "json";

type Task =
  | { readonly kind: "list"; readonly document: string; readonly shows: Shown }
  | { readonly kind: "add"; readonly document: string; readonly api: string; readonly additions: readonly Addition[] }
  | { readonly kind: "write" | "check" | "accept" };

function print(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

function list(document: string, shows: Shown): void {
  const { candidates, skipped } = candidatesIn(new Operations(readDocument(document, document)));
  const shown = candidates.map(({ settings: { confirm = [] }, ...candidate }) => ({ ...candidate, confirm }));
  if (shows === "json") return print(JSON.stringify({ candidates: shown, skipped }, null, 2).split("\n"));
  if (shows === "skipped") return print(skipped.map(({ operation, reason }) => `skipped ${operation}: ${reason}`));
  print([
    ...shown.map(
      ({ name, create, confirm }) =>
        `${name}=${create}${confirm.length > 0 ? `   (${confirm.length} to confirm)` : ""}`,
    ),
    `${shown.length} to choose from, and ${skipped.length} skipped.${skipped.length > 0 ? " Add --skipped to see why." : ""}`,
  ]);
}

function additionsIn(given: readonly string[]): Addition[] {
  const additions = given.map((text) => {
    const [, name, method = "", path = ""] = /^([^=]*)=\s*([A-Za-z]+)\s+(\/.*)$/s.exec(text.trim()) ?? [];
    if (name === undefined) throw new UsageError(`--add takes a class name and an operation, as in ${EXAMPLE}.`);
    if (!isClassName(name.trim())) throw new UsageError(CLASS_NAME_RULE);
    return { name: name.trim(), method: method.toUpperCase(), path };
  });
  const twice = additions.find(({ name }, at) => additions.findIndex((other) => other.name === name) < at);
  if (twice) throw new UsageError(`--add names ${twice.name} twice.`);
  return additions;
}

function report(
  { source, target, isStale, classes, unconfirmed, disagreements, remarks }: Generated,
  onlyChecks: boolean,
): void {
  print(
    [...remarks, ...disagreements].map((line) => `Warning: ${source}: ${line}`),
    process.stderr,
  );
  if (disagreements.length > 0)
    print(
      [`${source} disagrees with its document. Correct it or, if it is right, run "cdktf-scripted generate --accept".`],
      process.stderr,
    );
  if (isStale && onlyChecks) print([`${target} is out of date. Run "cdktf-scripted generate".`], process.stderr);
  else print([`${target} ${isStale ? "now has" : "is up to date, with"} ${classes.join(", ") || "no class"}.`]);
  for (const [name, guesses] of unconfirmed)
    print([`${name} has no class until you confirm:`, ...guesses.map((line) => `  ${line}`)]);
  if (unconfirmed.size > 0)
    print([`Correct what is wrong in ${source}, delete each "confirm", and run "cdktf-scripted generate".`]);
}

/** Empty for a task that takes none. */
function documentFor(kind: Task["kind"], document: string | undefined): string {
  const isNeeded = kind === "list" || kind === "add";
  if (document === undefined) {
    if (isNeeded) throw new UsageError("Name the document's file.");
    return "";
  }
  if (!isNeeded) throw new UsageError("With a document, give --list or --add.");
  if (/^https?:\/\//i.test(document))
    throw new UsageError("generate fetches nothing. Save the document as a file, and name that.");
  return document;
}

function shownBy(kind: Task["kind"], { format, skipped }: { format?: string; skipped?: boolean }): Shown {
  if (format !== undefined && !(kind === "list" && ["text", "json"].includes(format)))
    throw new UsageError("--format is for --list, and takes text or json.");
  if (skipped && kind !== "list") throw new UsageError("--skipped is for --list.");
  if (format === "json") return "json";
  return skipped ? "skipped" : "candidates";
}

function taskIn(args: string[]): Task {
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      list: { type: "boolean" },
      format: { type: "string" },
      name: { type: "string" },
      add: { type: "string", multiple: true },
      check: { type: "boolean" },
      accept: { type: "boolean" },
      skipped: { type: "boolean" },
    },
  });
  const { name, add = [] } = flags;
  if (positionals.length > 1)
    throw new UsageError(`generate takes one document. Put quotes around each operation, as in ${EXAMPLE}.`);
  const [given, another] = (["list", "add", "check", "accept"] as const).filter((flag) => flags[flag]);
  if (another) throw new UsageError("Give one of --list, --add, --check and --accept.");
  const kind = given ?? "write";
  const document = documentFor(kind, positionals[0]);
  const shows = shownBy(kind, flags);
  if (kind === "list") return { kind, document, shows };
  if (kind !== "add" && name === undefined) return { kind };
  if (kind !== "add" || !name?.match(/^[A-Za-z\d][\w-]*$/))
    throw new UsageError('--add goes with a --name for the API, of letters, digits, "-" and "_".');
  return { kind, document, api: name, additions: additionsIn(add) };
}

function added(folder: ApisFolder, { api, document, additions }: Task & { kind: "add" }): Generated {
  const { generated, kept } = folder.add(api, document, additions);
  if (kept.length > 0) print([`${generated.source} has ${kept.join(", ")} already, which stays as it is.`]);
  return generated;
}

export function generate(args: string[]): number {
  const task = taskIn(args);
  // On a large document, inlining takes a third of the processor time, and the run is over before it pays.
  setFlagsFromString("--no-turbo-inlining");
  if (task.kind === "list") {
    list(task.document, task.shows);
    return 0;
  }
  const here = process.cwd();
  const folder = new ApisFolder(existsSync("apis") ? here : (findProject(here) ?? here));
  const accepts = task.kind === "accept" ? (): boolean => true : undefined;
  const all = task.kind === "add" ? [added(folder, task)] : folder.names().map((api) => folder.generate(api, accepts));
  if (all.length === 0)
    throw new Error(`There is no apis/*.api.json. Start with "cdktf-scripted generate <document> --list".`);
  const onlyChecks = task.kind === "check";
  for (const one of all) {
    if (one.isStale && !onlyChecks) folder.write(one.target, one.code);
    report(one, onlyChecks);
  }
  return Number(onlyChecks && all.some(({ isStale, disagreements }) => isStale || disagreements.length > 0));
}
