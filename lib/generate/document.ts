// An OpenAPI document or a file of settings as data, or a message that says where it is wrong.
// No message quotes the file, which may be any file.
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { CORE_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import { parse } from "lossless-json";
import { valueAt } from "../values/field-path";
import { isObject, type Json, type JsonObject, printable } from "../values/json";

const MEGABYTES = 32;
const MOST_BYTES = MEGABYTES * 1024 * 1024;
const DEEPEST = 200;
const LONGEST_CHAIN = 100;
/** A value takes at least this much of a file, with its key and punctuation, in all but a made-up document. */
const BYTES_OF_VALUE = 8;

const TAGS = {
  timestamp: "scalar",
  binary: "scalar",
  value: "scalar",
  set: "mapping",
  omap: "sequence",
  pairs: "sequence",
} as const;

/** With merge keys. YAML's other types, such as dates, stay as they are written, since a document means JSON. */
const YAML_SCHEMA = CORE_SCHEMA.extend({
  implicit: [new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text): boolean => text === "<<" })],
  explicit: Object.entries(TAGS).map(([tag, kind]) => new Type(`tag:yaml.org,2002:${tag}`, { kind })),
});

/** `shown` is the file's name in messages. */
export function readText(path: string, shown: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Error(`There is no file ${shown}.`);
  if (stats.size > MOST_BYTES) throw new Error(`${shown} is too large. The limit is ${MEGABYTES} MB.`);
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${shown} is not UTF-8 text. Save it as UTF-8.`);
  // TextDecoder takes several times as long.
  return bytes.toString().replace(/^\ufeff/, "");
}

function tooDeep(shown: string): Error {
  return new Error(`${shown} is nested too deeply. The limit is ${DEEPEST} levels.`);
}

/** Counts what an alias stands for each time that it is used, and stops at the limit. */
function withinLimits(root: unknown, shown: string): unknown {
  const large = new Map<unknown, { size: number; depth: number }>();
  let total = 0;
  const add = (size: number): void => {
    total += size;
    if (total > MOST_BYTES)
      throw new Error(`${shown} is too large, with any aliases written out. The limit is ${MEGABYTES} MB.`);
  };
  const visit = (value: unknown, depth: number): void => {
    add(typeof value === "string" && value.length > BYTES_OF_VALUE ? value.length : BYTES_OF_VALUE);
    if (typeof value !== "object" || value === null) return;
    if (depth >= DEEPEST) throw tooDeep(shown);
    const [known, before] = [large.get(value), total];
    if (known && depth <= known.depth) return add(known.size);
    for (const item of Object.values(value)) visit(item, depth + 1);
    if (total - before > 10_000) large.set(value, { size: total - before, depth });
  };
  visit(root, 0);
  return root;
}

function mistakeIn(text: string, parserMessage: string): string {
  if (parserMessage.startsWith("Duplicate key")) return "this key is there twice. Keep one.";
  return /^\s*[[{/]/.test(text)
    ? "this is not valid JSON, which has no comments or trailing commas."
    : 'this is not valid JSON, which starts with "{".';
}

/** Node's parser does not always say where it stopped, and takes a key twice without a word. */
export function requireJson(text: string, shown: string, onTwice?: () => undefined): void {
  try {
    parse(text, null, { onDuplicateKey: onTwice });
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(shown);
    const { message } = error as Error;
    const lines = text.slice(0, Number(/at position (\d+)$/.exec(message)?.[1] ?? 0)).split(/\r\n?|\n/);
    const what = mistakeIn(text, message);
    // eslint-disable-next-line preserve-caught-error -- It quotes the file.
    throw new Error(`${shown}, line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${what}`);
  }
}

export function jsonIn(text: string, shown: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    requireJson(text, shown, () => undefined);
  }
  return withinLimits(value, shown);
}

function yamlIn(text: string, shown: string): unknown {
  const options = { schema: YAML_SCHEMA, json: true, maxDepth: DEEPEST, maxTotalMergeKeys: 500_000 };
  try {
    const [root, another] = loadAll(text, null, options).filter((part) => part !== null);
    if (another !== undefined)
      throw new Error(`${shown} has several YAML documents, with "---" between them. Keep the one that has the API.`);
    return withinLimits(root, shown);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (error.reason.includes("maxDepth")) throw tooDeep(shown);
    const where = error.mark ? `, line ${error.mark.line + 1}, column ${error.mark.column + 1}` : "";
    // eslint-disable-next-line preserve-caught-error -- It quotes the file.
    throw new Error(`${shown}${where}: this cannot be read as YAML (${printable(error.reason.slice(0, 100))}).`);
  }
}

/** An OpenAPI or Swagger document. Nothing in it is known to be as the specification says. */
export type ApiDocument = JsonObject & { readonly paths: JsonObject };

/** A part of a document that cannot be used. Its message is the reason that an operation is skipped. */
export class Unreadable extends Error {}

export function readDocument(path: string, shown: string): ApiDocument {
  const text = readText(path, shown);
  const isJson = /\.json$/i.test(path) || /^\s*[{[]/.test(text);
  const root = text.trim() === "" ? undefined : (isJson ? jsonIn : yamlIn)(text, shown);
  const version = isObject(root) ? (root.openapi ?? root.swagger) : undefined;
  if (!isObject(root) || version === undefined)
    throw new Error(`${shown} is not an OpenAPI document: it has no "openapi" or "swagger" field at its top.`);
  if (!/^[23](\.|$)/.test(typeof version === "number" ? String(version) : textOf(version)))
    throw new Error(`${shown} is of a version that cannot be read. It must be OpenAPI 3 or Swagger 2.`);
  if (!isObject(root.paths)) throw new Error(`${shown} has no "paths" object, and so no operations.`);
  return root as ApiDocument;
}

export function textOf(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function entriesOf(value: Json | undefined): [string, Json][] {
  return isObject(value) ? Object.entries(value) : [];
}

function decoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}

/** What a `$ref` points to, and its last step. */
export function targetOf(document: ApiDocument, ref: string): { target: Json; name: string } {
  const unreadable = (why: string): Unreadable =>
    new Unreadable(`its $ref ${JSON.stringify(ref.slice(0, 200))} ${why}`);
  if (!ref.startsWith("#/")) throw unreadable("is not in this file, and is never fetched");
  const steps = ref
    .split("/")
    .slice(1)
    .map((step) => (/[%~]/.test(step) ? decoded(step).replaceAll("~1", "/").replaceAll("~0", "~") : step));
  const target = valueAt(document, steps);
  if (target === undefined) throw unreadable("leads nowhere");
  return { target, name: steps.at(-1) ?? "" };
}

/** A path, parameter, request or response, which may be a `$ref`. */
export function resolved(document: ApiDocument, given: Json | undefined): JsonObject {
  for (let node = given, count = 0; count < LONGEST_CHAIN; count++) {
    if (!isObject(node)) return {};
    if (typeof node.$ref !== "string") return node;
    node = targetOf(document, node.$ref).target;
  }
  throw new Unreadable("its $refs go round in a circle");
}
