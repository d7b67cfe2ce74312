// How JSON, shells, URLs and HTML write a character. All text here has one character for each byte, as Latin-1 gives it.

/** One way to read the text at some place: the bytes that it stands for, and how long it is. */
export interface Reading {
  readonly bytes: string;
  readonly length: number;
}

/** What an escape can start with. */
export const ESCAPE_STARTS = "\\%&+";

const CONTROLS: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  e: "\x1b",
  E: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", apos: "'", gt: ">", lt: "<", quot: '"' };

// Text that was escaped twice has up to three backslashes before a character, and "%25" for "%".
const BACKSLASH = /\\{1,3}(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|x([\da-fA-F]{2})|([0-3][0-7]{2})|([^\\]))/y;
const SURROGATES = /\\{1,3}u(d[89ab][\da-f]{2})\\{1,3}u(d[c-f][\da-f]{2})/iy;
const PERCENT = /%([\da-f]{2})([\da-f]{2})?/iy;
const ENTITY = /&(?:#(\d{1,7})|#[xX]([\da-fA-F]{1,6})|(amp|apos|gt|lt|quot));/y;

const UNFINISHED =
  /(?:\\{1,3}(?:[0-3][0-7]?|x[\da-f]?|u[\da-f]{0,7}|ud[89ab][\da-f]{2}\\{1,3}(?:u[\da-f]{0,3})?)?|%(?:25)?[\da-f]?|&(?:#x?[\da-f]{0,7}|[a-z]{0,4}))$/iy;
const LONGEST_ESCAPE = 16;

export function toBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** By code, since encoding each \u escape again would slow output that is full of them. */
const known: Record<number, string> = {};

function character(digits: string, radix: number): string {
  const code = parseInt(digits, radix);
  return code > 0xffff
    ? toBytes(String.fromCodePoint(Math.min(code, 0x10ffff)))
    : (known[code] ??= toBytes(String.fromCharCode(code)));
}

function byte(digits: string, radix: number): string {
  return String.fromCharCode(parseInt(digits, radix));
}

function afterBackslash(text: string, at: number): Reading[] {
  const readings: Reading[] = [];
  if (text.startsWith("\\\\", at)) readings.push({ bytes: "\\", length: 2 });
  if (text.startsWith("\\\\\\\\", at)) readings.push({ bytes: "\\", length: 4 });
  const match = matchAt(BACKSLASH, text, at);
  if (!match) return readings;
  const { 0: whole, 1: short, 2: long, 3: hex, 4: octal, 5: single } = match;
  const { length } = whole;
  const pair = short && matchAt(SURROGATES, text, at);
  if (pair) {
    const units = pair.slice(1).map((digits) => parseInt(digits, 16));
    readings.push({ bytes: toBytes(String.fromCharCode(...units)), length: pair[0].length });
  }
  // \xfc is a byte to a shell, and a character to Python and JavaScript.
  const code = short ?? long ?? hex;
  if (code) readings.push({ bytes: character(code, 16), length });
  if (hex) readings.push({ bytes: byte(hex, 16), length });
  if (octal) readings.push({ bytes: byte(octal, 8), length });
  const plain = single && (CONTROLS[single] ?? (/[a-z\d]/i.test(single) ? undefined : single));
  if (plain) readings.push({ bytes: plain, length });
  return readings;
}

function afterPercent(text: string, at: number): Reading[] {
  const { 1: first, 2: second } = matchAt(PERCENT, text, at) ?? [];
  if (first === undefined) return [];
  const once = { bytes: byte(first, 16), length: 3 };
  return first === "25" && second ? [once, { bytes: byte(second, 16), length: 5 }] : [once];
}

function afterAmpersand(text: string, at: number): Reading[] {
  const { 0: whole, 1: decimal, 2: hex = "", 3: name } = matchAt(ENTITY, text, at) ?? [];
  if (whole === undefined) return [];
  const { length } = whole;
  if (name) return [{ bytes: ENTITIES[name] as string, length }];
  return [{ bytes: decimal ? character(decimal, 10) : character(hex, 16), length }];
}

/** Every way to read an escape that starts at this place. */
export function readingsAt(text: string, at: number): Reading[] {
  switch (text[at]) {
    case "\\":
      return afterBackslash(text, at);
    case "%":
      return afterPercent(text, at);
    case "&":
      return afterAmpersand(text, at);
    case "+":
      return [{ bytes: " ", length: 1 }];
    default:
      return [];
  }
}

/** How an escape for text that starts with this byte can begin. One that was escaped twice is found by its last backslash. */
export function openingsFor(first: string): string[] {
  const code = first.charCodeAt(0);
  const digit = (code >> 4).toString(16);
  const namesIn = (table: Readonly<Record<string, string>>): string[] =>
    Object.keys(table).filter((name) => table[name] === first);
  return [
    ...["u", "U", "x", code >> 6, first, ...namesIn(CONTROLS)].map((next) => `\\${next}`),
    ...["25", digit, digit.toUpperCase()].map((next) => `%${next}`),
    ...["#", ...namesIn(ENTITIES)].map((next) => `&${next}`),
    ...(first === " " ? ["+"] : []),
  ];
}

/** Whether the text ends inside what may be an escape that starts at this place. */
export function isUnfinishedAt(text: string, at: number): boolean {
  return text.length - at < LONGEST_ESCAPE && matchAt(UNFINISHED, text, at) !== null;
}
