import { isSafeNumber, LosslessNumber, parse, stringify } from "lossless-json";
import * as v from "valibot";

/** JSON whose large numbers stay exact: a rounded 64-bit id would name someone else's object. */
export type Json = null | boolean | number | LosslessNumber | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
}

/** A value's fields, of which anything but an object has none. */
export function fieldsOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  // Not compared with Object.prototype, because jest runs tests in a realm of its own.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isNumber(value: unknown): value is number | LosslessNumber {
  return typeof value === "number" || value instanceof LosslessNumber;
}

/** No number from here up is safe, so its multiples are free to stand in for those that are not. */
const STAND_IN = 1e16;

/** Where the string ends whose opening quote is at `start`. */
function afterString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** The text with a stand-in for each number that a double would round, and those numbers in their order. */
function withStandIns(text: string): { plain: string; long: LosslessNumber[] } {
  const [parts, long]: [string[], LosslessNumber[]] = [[], []];
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let from = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const { 0: token, index } = match;
    if (token === '"') tokens.lastIndex = afterString(text, index);
    else if (!isSafeNumber(token)) {
      // This throws for what is no number, and the space keeps a stray sign from joining the stand-in.
      parts.push(text.slice(from, index), ` ${long.push(new LosslessNumber(token))}e16`);
      from = tokens.lastIndex;
    }
  }
  return { plain: parts.join("") + text.slice(from), long };
}

/** Puts the numbers back, in place. It throws for a value that is too deep for anything else to walk. */
function restored(value: Json, long: readonly LosslessNumber[]): Json {
  if (typeof value === "number") return value < STAND_IN ? value : (long[Math.round(value / STAND_IN) - 1] ?? value);
  if (Array.isArray(value)) value.forEach((item, at) => (value[at] = restored(item, long)));
  else if (isObject(value)) for (const key of Object.keys(value)) value[key] = restored(value[key] as Json, long);
  return value;
}

/**
 * Gives undefined for anything else, because parsers' errors quote their input. Node's parser does the work, since that of
 * lossless-json takes up to 30 times the text's size in memory.
 */
export function parseJson(text: string): Json | undefined {
  try {
    const { plain, long } = withStandIns(text);
    return restored(JSON.parse(plain) as Json, long);
  } catch {
    return undefined;
  }
}

/** For a small text that may have a key twice. */
export function parseMerging(text: string, merge: (first: unknown, second: unknown) => unknown): Json | undefined {
  try {
    return parse(text, null, {
      parseNumber: (digits: string) => (isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits)),
      onDuplicateKey: ({ oldValue, newValue }) => merge(oldValue, newValue),
    }) as Json;
  } catch {
    return undefined;
  }
}

export function toJson(value: unknown): string {
  return stringify(value) ?? "null";
}

/** Terraform normalises every string to NFC; ASCII passes through it untouched. */
export function toAsciiJson(value: unknown): string {
  return toJson(value).replace(/[\u007f-\uffff]/g, unicodeEscape);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A value as an environment variable holds it: strings as they are, the rest as JSON. */
export function toText(value: Json): string {
  return typeof value === "string" ? value : toJson(value);
}

/** Decodes UTF-8, less a BOM. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

export function mapValues<A, B>(
  record: Readonly<Record<string, A>>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function pick<T>(record: Readonly<Record<string, T>>, keep: (name: string) => boolean): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([name]) => keep(name)));
}

/** Equal, whatever the order of keys. */
export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (isNumber(a) && isNumber(b)) return String(a) === String(b);
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, at) => sameJson(item, b[at]));
  if (!isObject(a) || !isObject(b)) return a === b;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && sameJson(a[key], b[key]))
  );
}

/** Whether lists and objects stand more than `limit` deep in each other. */
export function nestsDeeperThan(value: Json | undefined, limit: number): boolean {
  if (!Array.isArray(value) && !isObject(value)) return false;
  return limit === 0 || Object.values(value).some((item) => nestsDeeperThan(item, limit - 1));
}

export const JsonSchema = v.custom<Json>(() => true);
export const JsonObjectSchema = v.custom<JsonObject>(isObject);

/** A string that holds JSON of the given schema. */
export function encoded<T>(schema: v.GenericSchema<unknown, T>): v.GenericSchema<string, T> {
  return v.pipe(
    v.string(),
    v.transform<string, unknown>((text) => parseJson(text)),
    schema,
  );
}

/** The JSON object in an engine's output. Warnings about its own configuration may come first. */
export function jsonIn(output: string): string {
  const start = output.search(/^\{/m);
  return start === -1 ? "" : output.slice(start);
}

/** One text for equal values, as Terraform's jsonencode writes it: with sorted keys, and some characters escaped. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  if (typeof value === "number" && String(value).includes("e"))
    return value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 });
  if (!isObject(value)) return toJson(value).replace(/[<>&\u2028\u2029]/g, unicodeEscape);
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  return `{${names
    .sort()
    .map((name) => `${canonicalJson(name)}:${canonicalJson(value[name])}`)
    .join()}}`;
}

/** Whether a text is JSON of the same values as another, or as one that has been parsed already. */
export function isSameAsJson(text: string, other: Json): boolean {
  const [ours, theirs] = [parseJson(text), typeof other === "string" ? parseJson(other) : other];
  if (ours === undefined || theirs === undefined) return false;
  return canonicalJson(ours).normalize() === canonicalJson(theirs).normalize();
}

/** Null, or what APIs leave out of a reply. */
export function isEmpty(value: Json): boolean {
  return !value || (typeof value === "object" && !isNumber(value) && Object.keys(value).length === 0);
}

/** Text from outside, on one line, with nothing that a terminal would act on or that reorders what it shows. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, unicodeEscape);
}
