// When a value that an API gives stands for one of ours.
import { digestOf } from "../../protocol/look-up";
import type { ManifestEntry } from "../../protocol/manifest";
import type { Notes } from "../../state/saved-outputs";
import { fieldsIn, valueAt } from "../../values/field-path";
import { canonicalJson, isEmpty, isObject, type Json, type JsonObject, parseJson, toText } from "../../values/json";
import { isDigestOf, looksMasked } from "../../values/masks";

const SECONDS: Readonly<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };
const DURATION = /^(\d+(\.\d+)?(ms|[smhd]))+$/;
const TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/;

/** Absent, null, empty, `false` or 0. */
export function isBlank(value: Json | undefined): boolean {
  return isEmpty(value ?? null);
}

/** Whether a value says nothing of what the API holds: it is absent, null, empty or a mask. */
export function isSilent(value: Json | undefined): boolean {
  if (typeof value === "string" && looksMasked(value)) return true;
  return isBlank(value) && value !== false && value !== 0;
}

/** One spelling for a number, a duration, a time, or a text in any case and with any marks around it. */
function plainSpelling(value: Json): string {
  const text = toText(value).trim();
  if (/^-?\d{1,15}(\.\d+)?$/.test(text)) return String(Number(text));
  if (DURATION.test(text))
    return String(
      [...text.matchAll(/([\d.]+)([a-z]+)/g)].reduce(
        (sum, [, count, unit = ""]) => sum + Number(count) * (SECONDS[unit] ?? 0),
        0,
      ),
    );
  if (TIME.test(text) && !Number.isNaN(Date.parse(text))) return `at ${Date.parse(text)}`;
  const json = /^[[{]/.test(text) ? parseJson(text) : undefined;
  if (json !== undefined) return canonicalJson(json);
  return text
    .normalize()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/^#|[/.]$/g, "");
}

/** Whether the API's value is ours, or another spelling or order of it. A blank is no form of a value that is not. */
export function isFormOf(ours: Json | undefined, theirs: Json | undefined): boolean {
  if (isObject(ours) && isObject(theirs) && !isEmpty(ours))
    return Object.entries(ours).every(([key, item]) => isFormOf(item, valueAt(theirs, [key])));
  if (Array.isArray(ours) && Array.isArray(theirs))
    return (
      ours.every((item) => theirs.some((other) => isFormOf(item, other))) &&
      theirs.every((other) => ours.some((item) => isFormOf(item, other)))
    );
  if (isBlank(ours) && isBlank(theirs)) return true;
  return ours !== undefined && theirs !== undefined && plainSpelling(ours) === plainSpelling(theirs);
}

/** Whether read gives only a trace of a value that the API showed once: nothing, a mask, its ends or its digest. */
export function isTraceOf(value: Json | undefined, theirs: Json | undefined): boolean {
  if (theirs === undefined || theirs === null || theirs === "") return true;
  if (typeof value !== "string" || typeof theirs !== "string" || value === theirs) return false;
  const ends = theirs.split(/\.{3}|…|\*+/);
  const isCut = ends.length === 2 && value.startsWith(ends[0] ?? "") && value.endsWith(ends[1] ?? "");
  return isCut || looksMasked(theirs) || isDigestOf(value, theirs);
}

function shortDigest(value: Json | undefined): string {
  return digestOf(value ?? null).slice(0, 8);
}

/** Notes the fields that differ right after our own write, and what the API made of each. A secret gets no digest. */
export function rewrittenNotes({ secrets }: ManifestEntry, fields: readonly string[], remote: JsonObject): Notes {
  const rewritten = [...new Set(fields)];
  const plain = rewritten
    .filter((field) => !Object.hasOwn(secrets, field))
    .map((field) => [field, shortDigest(remote[field])] as const);
  return rewritten.length > 0 ? { rewritten, rewrittenAs: Object.fromEntries(plain) } : {};
}

/** Whether a field still has what the API made of our last write. Anything else is somebody's edit. */
export function isRewritten({ rewritten, rewrittenAs }: Notes, field: string, remote: JsonObject): boolean {
  const now = shortDigest(remote[field]);
  return rewritten?.includes(field) === true && (rewrittenAs?.[field] ?? now) === now;
}

/** The values that are no object of fields, each with its path. A list is one value. */
export function leavesOf(tree: JsonObject): [string[], Json][] {
  return fieldsIn(tree, 20).filter(([, value]) => !isObject(value) || isEmpty(value));
}

/** The paths of the inputs that are, or resemble, an object's id, and whose change may therefore rename it. */
export function namingPaths(inputs: JsonObject, id: Json | undefined): string[][] {
  const words = (text: string): string =>
    ` ${text
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .replace(/[^\p{L}\d]+/gu, " ")
      .trim()} `;
  const name = words(toText(id ?? ""));
  const resembles = (text: string): boolean =>
    text.trim() !== "" && (name.includes(text) || name.replaceAll(" ", "") === text.replaceAll(" ", ""));
  return leavesOf(inputs).flatMap(([path, value]) =>
    typeof value === "string" && resembles(words(value)) ? [path] : [],
  );
}
