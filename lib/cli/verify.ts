import { parseArgs } from "node:util";
import { type Verdict, verifyDefinition } from "../agent";
import type { Resource } from "../core/driver";
import { ApisFolder, type GeneratedClass } from "../generate/apis-folder";
import { withFieldsOf } from "../values/field-path";
import { isEmpty, type Json, type JsonObject, parseJson, printable, sameJson, toJson } from "../values/json";
import { asInputs, scratchDefinition } from "./scratch-definition";
import { catchingSignals, type NamedResource, resourceNamed } from "./stacks";
import { UsageError } from "./usage";

function jsonOf(text: string, flag: string): Json {
  const value = parseJson(text);
  if (value === undefined) throw new UsageError(`${flag} takes JSON, as in '{"name":"scratch-1"}'.`);
  return value;
}

function changesOf(entry: Resource, inputs: JsonObject, text: string): JsonObject {
  const given = asInputs(entry, jsonOf(text, "--update"), "--update");
  const all = withFieldsOf(inputs, given);
  const changed = Object.keys(given).filter((field) => !sameJson(inputs[field], all[field]));
  if (changed.length === 0 && !isEmpty(given))
    throw new UsageError("--update must give a field another value than create does.");
  return Object.fromEntries(changed.map((field) => [field, all[field] ?? null]));
}

function print(verdict: Verdict, format: string): void {
  if (format === "json") return console.log(printable(toJson(verdict)));
  for (const { ok, step, field, message } of verdict.checks)
    console.log(
      printable(`${(ok ? "ok" : "fail").padEnd(6)}${step.padEnd(10)}${[field, message].filter(Boolean).join(": ")}`),
    );
}

function classOf({ synthesized: { project }, entry }: NamedResource, isNeeded: boolean): GeneratedClass | undefined {
  const { className, endpoint, name } = entry;
  const found = className === undefined ? undefined : new ApisFolder(project).classNamed(className, endpoint?.path);
  if (found || !isNeeded) return found;
  throw new UsageError(`--write is for a class of apis/*.api.json, and ${name} is of none. Set its props by hand.`);
}

export async function verify(args: string[]): Promise<number> {
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      create: { type: "string" },
      update: { type: "string", default: "{}" },
      id: { type: "string" },
      format: { type: "string", default: "text" },
      write: { type: "boolean", default: false },
    },
  });
  if (!["text", "json"].includes(flags.format)) throw new UsageError("--format takes text or json.");
  if (flags.create === undefined)
    throw new UsageError(
      `verify makes and deletes a scratch object in the API. Say how it differs with --create '{"name":"scratch-1"}'.`,
    );
  const create = jsonOf(flags.create, "--create");
  const resource = resourceNamed(positionals, "verify");
  const { synthesized, stack, entry } = resource;
  const generated = classOf(resource, flags.write);
  const definition = await scratchDefinition(resource, create, flags.id);
  const changes = {
    values: changesOf(entry, definition.inputs, flags.update),
    otherWays: (field?: string): JsonObject[] => generated?.otherWays(field) ?? [],
  };
  const place = { project: synthesized.project, stackFolder: synthesized.folder, manifest: stack };
  const stop = new AbortController();
  const onSignal = (): void => {
    console.error("Stopping, once the scratch object is deleted.");
    stop.abort();
  };
  const verdict = await catchingSignals(onSignal, () =>
    verifyDefinition({ ...place, definition, changes, signal: stop.signal, progress: process.stderr }),
  );
  print(verdict, flags.format);
  if (flags.write && generated && !isEmpty(verdict.settings))
    console.error(`${generated.correct(verdict.settings)} now has these settings. Synthesize, and verify again.`);
  return Number(verdict.checks.some(({ ok }) => !ok));
}
