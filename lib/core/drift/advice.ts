// Why an object differs although we have just written it, and the line that ends that. We hold both sides, so we can tell.
import type { Drift } from "../../protocol/look-up";
import { fieldsIn, gatheredAt, joinPath, splitPath, topField, valueAt, wholeList } from "../../values/field-path";
import {
  canonicalJson,
  fieldsOf,
  isEmpty,
  isObject,
  isSameAsJson,
  type Json,
  type JsonObject,
  parseJson,
  pick,
  printable,
  sameJson,
  toJson,
  toText,
} from "../../values/json";
import { fitsMask, hidesAll, isDigestOf } from "../../values/masks";
import { fieldNames } from "../../values/names";
import type { Problem } from "../diagnostics";
import { hasText, type Subject } from "./subject";

interface Fix {
  readonly text: string;
  /** What the text says to set, in the words of a generated class's settings. */
  readonly settings?: JsonObject;
}

export interface Advice extends Fix {
  /** The input or secret that it is about. */
  readonly field: string;
  /** The API has our value in another form, so no update would help. */
  readonly isOfForm: boolean;
}

const MASKS = ["*", "•", "x", "X", "#"];
/** Where several fields of an object have our value, the likeliest to name it come first. */
const NAMING = ["id", "value", "login", "name"];

/** A path as the key of a TypeScript object. */
function keyOf(path: readonly string[]): string {
  return /^[A-Za-z_]\w*$/.test(joinPath(path)) ? joinPath(path) : toJson(joinPath(path));
}

function inAnyOrder(ours: Json, theirs: Json | undefined): boolean {
  const sorted = (list: Json[]): string =>
    list
      .map((item) =>
        canonicalJson(isObject(item) && isObject(sample) ? pick(item, (key) => Object.hasOwn(sample, key)) : item),
      )
      .sort()
      .join();
  const [sample] = Array.isArray(ours) ? ours : [];
  return Array.isArray(ours) && Array.isArray(theirs) && sorted(ours) === sorted(theirs);
}

/** The paths below a value of the API at which ours could be. */
function innerPaths(theirs: Json | undefined): string[][] {
  const [prefix, object] = Array.isArray(theirs) ? [["*"], theirs[0]] : [[], theirs];
  const rank = (key: string): number => NAMING.concat(key).indexOf(key);
  return Object.keys(fieldsOf(object))
    .sort((a, b) => rank(a) - rank(b))
    .map((key) => [...prefix, key]);
}

function readAsAdvice(
  { entry }: Subject,
  path: readonly string[],
  sources: readonly string[][],
  ours: Json,
  remote: JsonObject,
): Fix | undefined {
  const source = sources.find(
    (one) => sameJson(ours, gatheredAt(remote, one)) || inAnyOrder(ours, gatheredAt(remote, one)),
  );
  if (!source) return undefined;
  const [field, place] = [joinPath(path), joinPath(source)];
  const seen = `The API gives "${field}" back at "${place}".`;
  if (!entry.kind.document) return { text: `${seen} Have read give it under our name.` };
  const isReordered = Array.isArray(ours) && !sameJson(ours, gatheredAt(remote, source));
  const order = isReordered ? ` and compare: { ${keyOf(path)}: Compare.unordered() }` : "";
  return {
    text: `${seen} Set readAs: { ${keyOf(path)}: ${toJson(place)} }${order}.`,
    settings: { readAs: { [field]: place }, ...(isReordered && { compare: { [field]: "unordered" } }) },
  };
}

/** For a field that the reply lacks, if it has our value under another name. A flag or a small number may be anywhere by chance. */
export function otherNameAdvice(subject: Subject, remote: JsonObject, path: readonly string[]): Fix | undefined {
  const ours = valueAt(subject.inputs, path) ?? null;
  const isLike = ([first = ""]: string[]): boolean =>
    first.length > 2 && (path.at(-1) ?? "").toLowerCase().includes(first.toLowerCase());
  const places = fieldsIn(remote, 2)
    .map(([its]) => its)
    .filter(([first = ""]) => !Object.hasOwn(subject.inputs, first) && first.toLowerCase() !== "id");
  const all = [
    ...places,
    ...places.flatMap((place) => innerPaths(valueAt(remote, place)).map((inner) => [...place, ...inner])),
  ];
  return isEmpty(ours)
    ? undefined
    : readAsAdvice(subject, path, [...all.filter(isLike), ...(hasText(ours) ? all : [])], ours, remote);
}

function isJson(value: Json): value is string {
  return typeof value === "string" && /^\s*[[{]/.test(value) && parseJson(value) !== undefined;
}

function formAdvice(subject: Subject, remote: JsonObject, path: readonly string[]): Fix | undefined {
  const [ours, theirs] = [subject.inputs, remote].map((object) => valueAt(object, path) ?? null) as [Json, Json];
  const rule = (why: string, kind: string, mask?: string): Fix => ({
    text: `The API gives "${joinPath(path)}" back ${why}. Set compare: { ${keyOf(path)}: Compare.${kind}(${mask ? toJson(mask) : ""}) }.`,
    settings: { compare: { [joinPath(path)]: mask ? `${kind} ${mask}` : kind } },
  });
  if (inAnyOrder(ours, theirs)) return rule("in another order", "unordered");
  if (isJson(ours) && isSameAsJson(ours, theirs)) return rule("as the same JSON in another layout", "json");
  if (typeof theirs !== "string")
    return readAsAdvice(
      subject,
      path,
      innerPaths(theirs).map((inner) => [...path, ...inner]),
      ours,
      remote,
    );
  const isWhole = subject.entry.kind.document?.root(subject.connection).length === path.length;
  if (isWhole && typeof ours === "string" && isJson(theirs) && !isJson(ours))
    return {
      text: 'The API gives the text back inside JSON. Say where with "replyPath", or have read ask for the bare text, in "requests.read".',
    };
  if (isDigestOf(ours, theirs)) return rule("as its SHA-256", "sha256");
  const mask = MASKS.find(
    (one) => hidesAll(theirs, one, []) || (theirs.includes(one.repeat(2)) && fitsMask(toText(ours), theirs, one)),
  );
  return mask && theirs.length > 1 ? rule("masked", "masked", mask.replace("*", "")) : undefined;
}

/** One piece of advice for each field, or list, that differs. It has no value that `drift` does not show. */
export function adviceOn(subject: Subject, remote: JsonObject, drift: readonly Drift[]): Advice[] {
  const { inputs, entry } = subject;
  const advice = drift.map(({ path, theirs }): Advice => {
    const [field = ""] = path;
    const isSecret = Object.hasOwn(entry.secrets, field);
    const form = isSecret
      ? undefined
      : [wholeList(inputs, path), path].map((one) => formAdvice(subject, remote, one)).find(Boolean);
    if (form) return { field, ...form, isOfForm: true };
    const [name, ours] = [`"${joinPath(path)}"`, valueAt(inputs, path)];
    const ignore = `As a last resort, set compare: { ${keyOf(isSecret ? [field] : path)}: Compare.ignore() }, after which no change of it is ever seen.`;
    const text =
      theirs === undefined || theirs === null
        ? `The API does not give ${name} back as it was sent. ${ignore}`
        : `The API keeps ${toJson(theirs)} in ${name}${ours === undefined ? "" : ` when it is sent ${toJson(ours)}`}, so write ${toJson(theirs)}.`;
    return { field, text, isOfForm: false };
  });
  return [...new Map(advice.map((one) => [one.text, { ...one, text: printable(one.text) }])).values()];
}

/** Of the fields that the reply lacks, those that it has under another name. */
export function renamedFields(subject: Subject, remote: JsonObject, unreturned: readonly string[] = []): Advice[] {
  return unreturned.map(splitPath).flatMap((path) => {
    const fix = Object.hasOwn(subject.entry.compare, joinPath(path))
      ? undefined
      : otherNameAdvice(subject, remote, path);
    return fix ? [{ ...fix, field: path[0] ?? "", text: printable(fix.text), isOfForm: true }] : [];
  });
}

/** A rule for a field that the reply never has either finds drift for ever, or does nothing. */
export function idleRules({ entry }: Subject, remote: JsonObject, unreturned: readonly string[] = []): Problem[] {
  const idle = Object.entries(entry.compare).filter(([path, { kind }]) => {
    const field = topField(path);
    const isAwaited = Object.hasOwn(entry.secrets, field) || unreturned.includes(joinPath([field]));
    return kind !== "ignore" && isAwaited && !Object.hasOwn(remote, field);
  });
  return idle.map(([path]) => {
    const field = topField(path);
    const like = Object.keys(remote).find((name) => name.toLowerCase().includes(field.toLowerCase())) ?? "…";
    const fix = entry.kind.document
      ? `Say where it is, as in readAs: { ${keyOf([field])}: ${toJson(like)} }`
      : "Have read give it under that name";
    const message = `"compare" has a rule for "${path}", which the reply never has (its fields: ${fieldNames(remote)}). ${fix}.`;
    return { code: "api-rewrites", message: printable(message) };
  });
}

export function asWarning({ text }: Advice, isProven: boolean): Problem {
  const why = isProven
    ? "it differs right after our own write, so the API did that."
    : "if someone has edited it, just apply. Otherwise the API did that.";
  return { code: "api-rewrites", message: `${why} ${text}` };
}
