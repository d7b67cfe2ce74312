import { valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject } from "../../values/json";
import { jsonIn, readText, yamlIn } from "./files";

const LONGEST_CHAIN = 100;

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
