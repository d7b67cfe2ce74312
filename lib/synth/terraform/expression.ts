import { unicodeEscape } from "../../values/json";

/** Terraform source text, as opposed to data. */
export class Expression {
  constructor(readonly source: string) {}
}

/** Data in which every string is plain text. Only an `Expression` means anything to Terraform. */
export type Value = null | boolean | number | string | Expression | readonly Value[] | Fields;
export interface Fields {
  readonly [key: string]: Value | undefined;
}

export function raw(source: string): Expression {
  return new Expression(source);
}

/** Builds an expression. What is interpolated is quoted as data, unless it is an `Expression`. */
export function expr(source: TemplateStringsArray, ...values: Value[]): Expression {
  return raw(String.raw({ raw: source }, ...values.map(toHcl)));
}

const SHORT_ESCAPES: Readonly<Record<string, string>> = {
  "\n": "\\n",
  "\r": "\\r",
  "\t": "\\t",
  '"': '\\"',
  "\\": "\\\\",
};

/**
 * Text for the inside of a quoted string. `\u0024{` is used in place of `$${` because it is also valid JSON, and cannot
 * merge with a `$` before it or an interpolation after it.
 */
function escapeText(text: string): string {
  return text.replace(/[\p{Cc}"\\]|[$%](?=\{|$)/gu, (found) => SHORT_ESCAPES[found] ?? unicodeEscape(found));
}

/** Joins text and expressions into one string. */
export function template(...parts: (string | Expression)[]): Expression {
  return raw(`"${parts.map((part) => (typeof part === "string" ? escapeText(part) : `\${${part.source}}`)).join("")}"`);
}

export function definedEntries(fields: Fields): [string, Value][] {
  return Object.entries(fields).filter((entry): entry is [string, Value] => entry[1] !== undefined);
}

function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

/** Whether it needs no quotes. Terraform parses a JSON configuration's expressions dozens of times, and a name is quicker. */
function isName(text: string): boolean {
  return /^[A-Za-z_]\w*$/.test(text) && !["for", "null", "true", "false"].includes(text);
}

/** A field of an object. */
export function fieldOf(object: Expression, name: string): Expression {
  return isName(name) ? raw(`${object.source}.${name}`) : expr`${object}[${name}]`;
}

/** One line of HCL. Without expressions in it, that line is JSON too. */
export function toHcl(value: Value): string {
  if (value instanceof Expression) return value.source;
  if (typeof value === "string") return `"${escapeText(value)}"`;
  if (typeof value !== "object" || value === null) return String(value);
  if (isList(value)) return `[${value.map(toHcl).join(", ")}]`;
  const isJson = !hasExpression(value);
  return `{${definedEntries(value)
    .map(([key, item]) => `${!isJson && isName(key) ? key : toHcl(key)}: ${toHcl(item)}`)
    .join(", ")}}`;
}

/** The value in Terraform's JSON syntax, where every string is a template. */
export function toJsonSyntax(value: Value): unknown {
  if (typeof value === "string" && !/[$%]\{/.test(value)) return value;
  if (typeof value !== "string" && !(value instanceof Expression)) {
    if (typeof value !== "object" || value === null) return value;
    if (isList(value)) return value.map(toJsonSyntax);
    // CDKTF gives meanings to keys such as "//" and "_children", and merges others into Object.prototype.
    if (Object.keys(value).every((key) => /^[A-Za-z][\w.-]*$/.test(key) && !(key in Object.prototype))) {
      return Object.fromEntries(definedEntries(value).map(([key, item]) => [key, toJsonSyntax(item)]));
    }
  }
  return `\${${toHcl(value)}}`;
}

export function hasExpression(value: Value | undefined): boolean {
  return (
    value instanceof Expression ||
    (typeof value === "object" &&
      value !== null &&
      Object.values<Value | undefined>(value as Fields).some(hasExpression))
  );
}

/** The index just past the `}` that closes the brace at `open`. */
function endOfBraces(text: string, open: number): number {
  for (let at = open + 1; at < text.length;) {
    if (text[at] === "}") return at + 1;
    if (text[at] === "{") at = endOfBraces(text, at);
    else at = text[at] === '"' ? endOfString(text, at) : at + 1;
  }
  return text.length;
}

function endOfString(text: string, open: number): number {
  for (let at = open + 1; at < text.length;) {
    if (text[at] === '"') return at + 1;
    if (text.startsWith("$${", at) || text.startsWith("%%{", at)) at += 3;
    else if (text.startsWith("${", at) || text.startsWith("%{", at)) at = endOfBraces(text, at + 1);
    else at += text[at] === "\\" ? 2 : 1;
  }
  return text.length;
}

/** Turns a string as CDKTF resolves it, a template in JSON syntax, into text or an expression. */
export function parseTemplate(text: string): string | Expression {
  if (!/[$%]\{/.test(text)) return text;
  if (text.startsWith("${") && endOfBraces(text, 1) === text.length) {
    const source = text.slice(2, -1);
    return raw(/^[\w.-]+$/.test(source) ? source : `(${source})`);
  }
  let quoted = "";
  let at = 0;
  const opening = /\$\$\{|%%\{|[$%]\{/g;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    const isEscape = found[0].length === 3;
    const end = isEscape ? opening.lastIndex : endOfBraces(text, found.index + 1);
    quoted += escapeText(text.slice(at, found.index));
    quoted += isEscape ? escapeText(found[0].slice(1)) : text.slice(found.index, end);
    opening.lastIndex = at = end;
  }
  return raw(`"${quoted}${escapeText(text.slice(at))}"`);
}
