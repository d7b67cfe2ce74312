import {
  DefaultTokenResolver,
  type IResolvable,
  type IResolveContext,
  StringConcat,
  type TerraformIterator,
  type TerraformStack,
  Token,
  Tokenization,
} from "cdktf";
import { isPlainObject, mapValues } from "../../values/json";
import { ENCODED_TOKEN, functionCallIn, writtenItems } from "./cdktf-internals";
import { Expression, parseTemplate, raw, template, toHcl, type Value } from "./expression";

function isToken(part: string): boolean {
  return ENCODED_TOKEN.test(part) && (!part.startsWith("-") || Token.isUnresolved(Number(part)));
}

/** The written pieces of a text, and the tokens between them. */
function partsOf(text: string): string[] {
  return text.split(ENCODED_TOKEN).filter((part) => part !== "");
}

/** Changes each text in a value by its parts. A reference that is no text becomes `stand`, or stays without one. */
function mapTexts(value: unknown, change: (parts: string[]) => unknown, stand?: string): unknown {
  if (typeof value === "string") return change(partsOf(value));
  if (Token.isUnresolved(value)) return stand ?? value;
  const within = (item: unknown): unknown => mapTexts(item, change, stand);
  if (Array.isArray(value)) return value.map(within);
  return isPlainObject(value) ? mapValues(value, within) : value;
}

/** Whether any part of the value is a Terraform reference. */
export function hasReference(value: unknown): boolean {
  if (typeof value === "string") return value.split(ENCODED_TOKEN).some(isToken);
  if (Token.isUnresolved(value)) return true;
  return typeof value === "object" && value !== null && Object.entries(value).flat().some(hasReference);
}

/** A value with a text in place of each reference. */
export function withReferencesAs(value: unknown, stand: string): unknown {
  if (typeof value === "string")
    return value
      .split(ENCODED_TOKEN)
      .map((part) => (isToken(part) ? stand : part))
      .join("");
  if (Token.isUnresolved(value)) return stand;
  if (Array.isArray(value)) return value.map((item) => withReferencesAs(item, stand));
  if (!isPlainObject(value)) return value;
  return Object.keys(value).some(hasReference) ? stand : mapValues(value, (item) => withReferencesAs(item, stand));
}

/** A value with what is written out in `Fn.nonsensitive` as itself. CDKTF would mangle its quotes and backslashes. */
export function withoutNonsensitive(value: unknown): unknown {
  return mapTexts(value, (parts) => {
    const meant = parts.map((part) => {
      const call = isToken(part) ? functionCallIn(part) : undefined;
      const given = call?.name === "nonsensitive" ? call.args[0] : undefined;
      return given === undefined || hasReference(given) ? part : given;
    });
    return meant.length === 1 ? meant[0] : meant.map(String).join("");
  });
}

/**
 * What of a value is written out, with `stand` for the rest. A function of written texts counts as those, and one of objects as
 * those. What `Fn.nonsensitive` vouches for does not count, and `Fn.sensitive` has an error of its own.
 */
export function writtenParts(value: unknown, stand: string): unknown {
  const written = (part: string): unknown => {
    if (!isToken(part)) return part;
    const call = functionCallIn(part);
    if (!call || ["sensitive", "nonsensitive"].includes(call.name)) return stand;
    const args = (writtenParts(call.args, stand) as unknown[]).flat();
    const objects = args.filter(isPlainObject);
    return objects.length > 0 ? objects : args.map(String).join(" ");
  };
  const joined = (parts: unknown[]): unknown =>
    parts.every((part) => typeof part === "string") ? parts.join("") : parts.filter(Array.isArray).flat();
  return mapTexts(value, (parts) => joined(parts.map(written)), stand);
}

/** Terraform 1.5 refuses nonsensitive() for a value that is not sensitive. */
function forEveryEngine(value: Value): Value {
  if (Array.isArray(value)) return value.map(forEveryEngine);
  if (isPlainObject(value)) return mapValues(value as Record<string, Value>, forEveryEngine);
  if (!(value instanceof Expression)) return value;
  const [, whole] = /^\(nonsensitive\((.*)\)\)$/s.exec(value.source) ?? [];
  if (whole !== undefined) return raw(`nonsensitive(sensitive(${whole}))`);
  return raw(value.source.replace(/(?<![\w"])nonsensitive\(("(?:[^"\\]|\\.)*")\)/g, "nonsensitive(sensitive($1))"));
}

/** The keys of a `forEach`, if they are written out and Terraform takes them as they are. */
export function knownKeys(iterator: TerraformIterator): string[] | undefined {
  const keys = writtenItems(iterator)?.map(([key]) => key);
  const isPlain = (key: unknown): key is string =>
    typeof key === "string" && !hasReference(key) && !/[$%]\{|["\\]/.test(key);
  return keys?.every(isPlain) ? keys.map((key) => key.normalize()) : undefined;
}

/** Sees the source of each reference in a value, and throws if it may not stand there. */
export type Inspector = (source: string) => void;

/**
 * Separates a user's text from the Terraform references in it. CDKTF would pass both to Terraform as one template, where
 * `${HOME}` fails and `pa${1+1}ss` becomes `pa2ss`.
 */
export function capture(value: unknown, context: IResolveContext, inspect: Inspector): Value {
  const resolve = (token: unknown): Value => {
    const resolved = fromResolved(context.resolve(token));
    inspect(toHcl(resolved));
    return forEveryEngine(resolved);
  };
  const text = (whole: string): Value => {
    const parts = partsOf(whole);
    if (!parts.some(isToken)) return whole;
    if (parts.length === 1 && !whole.startsWith("-")) return resolve(whole);
    // The empty interpolation keeps a lone number token a string.
    const pieces = parts.map((part) => (isToken(part) ? raw(toHcl(resolve(part))) : part));
    return template(...pieces, ...(parts.length === 1 ? [raw('""')] : []));
  };
  const walk = (item: unknown): Value => {
    if (typeof item === "string") return text(item);
    if (Token.isUnresolved(item)) return resolve(item);
    if (Array.isArray(item)) return Array.from(item, walk);
    if (typeof item !== "object" || item === null) return (item ?? null) as Value;
    const entries = Object.entries(item).filter(([, field]) => field !== undefined);
    if (!entries.some(([key]) => hasReference(key))) return mapValues(Object.fromEntries(entries), walk);
    return raw(`{${entries.map(([key, field]) => `(${toHcl(text(key))}): ${toHcl(walk(field))}`).join(", ")}}`);
  };
  return walk(value);
}

function fromResolved(value: unknown): Value {
  if (typeof value === "string") return parseTemplate(value);
  if (Array.isArray(value)) return value.map(fromResolved);
  if (typeof value !== "object" || value === null) return (value ?? null) as Value;
  return mapValues(value as Record<string, unknown>, fromResolved);
}

/** A token whose value is worked out at synth, where references can be resolved. */
export function deferred(resolve: (context: IResolveContext) => unknown): IResolvable {
  // An empty creation stack keeps our messages from being followed by a trace of our own code.
  return new (class implements IResolvable {
    readonly creationStack: string[] = [];
    readonly resolve = resolve;
    toString(): string {
      return Token.asString(this);
    }
  })();
}

export function resolveIn(stack: TerraformStack, value: unknown): unknown {
  return Tokenization.resolve(value, { scope: stack, resolver: new DefaultTokenResolver(new StringConcat()) });
}
