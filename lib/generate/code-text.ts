// The only ways in which someone else's text gets into generated code: as a string, a key or a comment.
import { isObject, printable } from "../values/json";

export const WIDTH = 120;
const LONGEST_DESCRIPTION = 600;

/** Code of our own, among values. */
export class Code {
  constructor(readonly text: string) {}
}

export function stringLiteral(text: string): string {
  return printable(JSON.stringify(text));
}

/** A field's name in a type. */
export function propertyName(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : stringLiteral(name);
}

/** On one line, with nothing that ends a comment, or that a compiler takes for a tag. */
function commentText(text: string): string {
  const cut =
    text.length > LONGEST_DESCRIPTION ? `${text.slice(0, LONGEST_DESCRIPTION).replace(/\S{0,40}$/, "")}…` : text;
  return cut
    .replace(/[\s\p{Cc}\p{Bidi_Control}\p{Cs}]+/gu, " ")
    .trim()
    .replaceAll("*/", "*\\/")
    .replace(/(?<!\w)@|@(?=internal)/g, "&#64;");
}

function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** The lines of a doc comment with these paragraphs, or none. */
export function docComment(paragraphs: readonly (string | Code | undefined | false)[], indent = ""): string[] {
  const texts = paragraphs.map((one) => (one instanceof Code ? one.text : commentText(one || ""))).filter(Boolean);
  const single = `${indent}/** ${texts[0]} */`;
  if (texts.length === 0) return [];
  if (texts.length === 1 && single.length <= WIDTH) return [single];
  const lines = texts.flatMap((text) => ["", ...wrapped(text, WIDTH - indent.length - 3)]).slice(1);
  return [`${indent}/**`, ...lines.map((line) => `${indent} * ${line}`.trimEnd()), `${indent} */`];
}

interface Syntax {
  readonly key: (name: string) => string;
  /** After the last of several lines. */
  readonly comma: string;
}

/** As a plain key, `__proto__` would set the prototype. */
export const TYPESCRIPT: Syntax = {
  key: (name) => (name === "__proto__" ? '["__proto__"]' : propertyName(name)),
  comma: ",",
};
export const JSON_SYNTAX: Syntax = { key: stringLiteral, comma: "" };

function partsOf(value: object, syntax: Syntax): [prefix: string, value: unknown][] {
  return Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => [Array.isArray(value) ? "" : `${syntax.key(key)}: `, item]);
}

function onOneLine(value: unknown, syntax: Syntax): string {
  if (value instanceof Code) return value.text;
  if (typeof value === "string") return stringLiteral(value);
  if (!Array.isArray(value) && !isObject(value)) return String(value);
  const parts = partsOf(value, syntax).map(([prefix, item]) => prefix + onOneLine(item, syntax));
  if (Array.isArray(value)) return `[${parts.join(", ")}]`;
  return parts.length > 0 ? `{ ${parts.join(", ")} }` : "{}";
}

/** A value as code. Objects have a line for each field down to the depth `open`, and below it where one line is too short. */
export function literal(value: unknown, syntax: Syntax, indent = "", open = 1, column = indent.length): string {
  const line = onOneLine(value, syntax);
  const parts = !(value instanceof Code) && (Array.isArray(value) || isObject(value)) ? partsOf(value, syntax) : [];
  if (parts.length === 0 || ((open <= 0 || Array.isArray(value)) && column + line.length < WIDTH)) return line;
  const inner = `${indent}  `;
  const lines = parts.map(
    ([prefix, item]) => inner + prefix + literal(item, syntax, inner, open - 1, inner.length + prefix.length),
  );
  return `${line[0]}\n${lines.join(",\n")}${syntax.comma}\n${indent}${line.at(-1)}`;
}
