import { isObject, type Json, mapValues, toText } from "./json";

const NAME = String.raw`id|etag|(?:outputs|body|reply|current)\.[^{}]+`;
const PLACEHOLDER = new RegExp(String.raw`\{(\+?)(${NAME})\}`, "g");
const ALONE = new RegExp(String.raw`^\{\+?(${NAME})\}$`);

/** Gives the value of a placeholder's name, such as `outputs.url`, and throws if there is none. */
export type ValueOf = (name: string) => Json;

/** A value cannot stand where its placeholder does. */
export class UnfitPlaceholder extends Error {}

/** The names of the placeholders in a text, or in all the strings of a value. */
export function placeholdersIn(value: unknown): string[] {
  if (typeof value === "string") return [...value.matchAll(PLACEHOLDER)].map(([, , name = ""]) => name);
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(placeholdersIn) : [];
}

/** What looks like a placeholder and is none. */
export function falsePlaceholdersIn(text: string): string[] {
  return text.replace(PLACEHOLDER, "").match(/(?<![$#])\{\+? *[A-Za-z_][\w.-]* *\}/g) ?? [];
}

export function namesId(path: string): boolean {
  return placeholdersIn(path).includes("id");
}

/** The name, if the text is one placeholder and nothing else. */
export function lonePlaceholder(text: string): string | undefined {
  return ALONE.exec(text)?.[1];
}

/** Replaces each placeholder in one pass, so that a value which looks like another stays text. */
export function replacePlaceholders(text: string, replace: (name: string, keepsSlashes: boolean) => string): string {
  return text.replace(PLACEHOLDER, (_, plus: string, name: string) => replace(name, plus !== ""));
}

export function fillText(text: string, valueOf: ValueOf): string {
  return replacePlaceholders(text, (name) => toText(valueOf(name)));
}

/** A string that is one placeholder gives its value in its type. */
export function fillJson(template: Json, valueOf: ValueOf): Json {
  if (Array.isArray(template)) return template.map((item) => fillJson(item, valueOf));
  if (isObject(template)) return mapValues(template, (item) => fillJson(item, valueOf));
  if (typeof template !== "string") return template;
  const name = lonePlaceholder(template);
  return name === undefined ? fillText(template, valueOf) : valueOf(name);
}

/** URLs resolve "." and ".." even when they are encoded, so those, like "", would name the collection or its parent. */
export function isSegment(text: string): boolean {
  return !["", ".", ".."].includes(text);
}

function segmentsOf(value: Json, keepsSlashes: boolean): string[] {
  const text = value === null || Array.isArray(value) || isObject(value) ? "" : toText(value);
  return keepsSlashes ? text.replace(/^\//, "").split("/") : [text];
}

export function fitsPath(value: Json, keepsSlashes: boolean): boolean {
  // A slash at the end is part of some names.
  return segmentsOf(value, keepsSlashes).every(
    (segment, at, all) => isSegment(segment) || (segment === "" && at > 0 && at === all.length - 1),
  );
}

/** `{x}` is encoded as one segment, and `{+x}` as several. */
export function asSegments(value: Json, name: string, keepsSlashes: boolean): string {
  if (fitsPath(value, keepsSlashes)) return segmentsOf(value, keepsSlashes).map(encodeURIComponent).join("/");
  throw new UnfitPlaceholder(`{${name}} is empty, "." or "..", or is no text, and so cannot stand in a URL.`);
}

export function fillPath(pattern: string, valueOf: ValueOf): string {
  return replacePlaceholders(pattern, (name, keepsSlashes) => asSegments(valueOf(name), name, keepsSlashes));
}

/** Whether a value has a placeholder that takes a read of the object. */
export function namesCurrent(value: unknown): boolean {
  return placeholdersIn(value).some((name) => name === "etag" || name.startsWith("current."));
}
