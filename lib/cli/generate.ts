import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { CLASS_NAME_RULE } from "../generate/api-file";
import { type Addition, ApisFolder, type Generated } from "../generate/apis-folder";
import { readDocument } from "../generate/document/document";
import { Operations } from "../generate/document/operations";
import { isClassName } from "../generate/names";
import { candidatesIn } from "../generate/proposal/candidates";
import { findProject } from "../protocol/project";
import { printable } from "../values/printable";
import { UsageError } from "./usage";

const EXAMPLE = '--add "Label=POST /labels"';

function print(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

function list(document: string, format: string): void {
  const { candidates, skipped } = candidatesIn(new Operations(readDocument(document, document)));
  const shown = candidates.map(({ settings: { confirm = [] }, ...candidate }) => ({ ...candidate, confirm }));
  if (format === "json") return print(JSON.stringify({ candidates: shown, skipped }, null, 2).split("\n"));
  print([
    ...shown.map(
      ({ name, create, confirm }) =>
        `${name}=${create}${confirm.length > 0 ? `   (${confirm.length} to confirm)` : ""}`,
    ),
    ...skipped.map(({ operation, reason }) => `skipped ${operation}: ${reason}`),
    `${shown.length} to choose from, and ${skipped.length} skipped.`,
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
  { source, target, isStale, classes, unconfirmed, disagreements }: Generated,
  onlyChecks: boolean,
): void {
  print(
    disagreements.map((line) => `Warning: ${source}: ${line}`),
    process.stderr,
  );
  if (isStale && onlyChecks) print([`${target} is out of date. Run "cdktf-scripted generate".`], process.stderr);
  else print([`${target} ${isStale ? "now has" : "is up to date, with"} ${classes.join(", ") || "no class"}.`]);
  for (const [name, guesses] of unconfirmed)
    print([`${name} has no class until you confirm:`, ...guesses.map((line) => `  ${line}`)]);
  if (unconfirmed.size > 0)
    print([`Correct what is wrong in ${source}, delete each "confirm", and run "cdktf-scripted generate".`]);
}

export function generate(args: string[]): number {
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      list: { type: "boolean" },
      format: { type: "string" },
      name: { type: "string" },
      add: { type: "string", multiple: true },
      check: { type: "boolean" },
    },
  });
  const { name, add, check = false, format = "text" } = flags;
  const [document, extra] = positionals;
  if (extra !== undefined)
    throw new UsageError(`generate takes one document. Put quotes around each operation, as in ${EXAMPLE}.`);
  if ([flags.list, add, flags.check].filter(Boolean).length > 1)
    throw new UsageError("Give one of --list, --add and --check.");
  if (Boolean(flags.list ?? add) !== (document !== undefined))
    throw new UsageError(
      document === undefined ? "Name the document's file." : "With a document, give --list or --add.",
    );
  if (/^https?:\/\//i.test(document ?? ""))
    throw new UsageError("generate fetches nothing. Save the document as a file, and name that.");
  if (!["text", "json"].includes(format) || (flags.format && !flags.list))
    throw new UsageError("--format is for --list, and takes text or json.");
  if (add ? !/^[A-Za-z\d][\w-]*$/.test(name ?? "") : name !== undefined && !flags.list)
    throw new UsageError('--add goes with a --name for the API, of letters, digits, "-" and "_".');
  // On a large document, inlining takes a third of the processor time, and the run is over before it pays.
  setFlagsFromString("--no-turbo-inlining");
  if (flags.list && document !== undefined) return (list(document, format), 0);

  const here = process.cwd();
  const folder = new ApisFolder(existsSync("apis") ? here : (findProject(here) ?? here));
  const added = add && folder.add(name ?? "", document ?? "", additionsIn(add));
  const all = added ? [added.generated] : folder.names().map((api) => folder.generate(api));
  if (all.length === 0)
    throw new Error(`There is no apis/*.api.json. Start with "cdktf-scripted generate <document> --list".`);
  if (added?.kept.length)
    print([`${added.generated.source} has ${added.kept.join(", ")} already, which stays as it is.`]);
  for (const one of all) {
    if (one.isStale && !check) folder.write(one.target, one.code);
    report(one, check);
  }
  return Number(check && all.some(({ isStale }) => isStale));
}
