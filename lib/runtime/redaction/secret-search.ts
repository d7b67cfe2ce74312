import { ESCAPE_STARTS, isUnfinishedAt, openingsFor, readingsAt, toBytes } from "./escapes";

/** A shell changes its quoting within a word, as in 'a'\''b' and a$'\n'b. These are the marks, and the most in a row. */
const QUOTES = "'\"$";
const MOST_QUOTES = 4;

/** The characters that may mean something other than themselves, and the same by byte. */
const SPECIAL = ESCAPE_STARTS + QUOTES;
const IS_SPECIAL = Uint8Array.from({ length: 256 }, (_, code) => Number(SPECIAL.includes(String.fromCharCode(code))));

/** The outcome of a match whose end depends on text that has not come yet. */
const UNDECIDED = Infinity;

export interface Findings {
  /** From and to, in order of their starts. They may overlap, and reach past `decided`. */
  readonly spans: readonly (readonly [number, number])[];
  /** From here on, the text may be the start of a secret. */
  readonly decided: number;
}

function isQuoteAt(text: string, at: number): boolean {
  return text[at] === "$" ? (text[at + 1] ?? "'") === "'" : QUOTES.includes(text.charAt(at));
}

/** A match under way: its place in the text, the bytes of the secret found so far, and the quote marks just skipped. */
interface Way {
  readonly at: number;
  readonly found: number;
  readonly quotes: number;
}

/** How a match may go on if its next character is not itself, but an escape or a shell's quote mark. */
function waysPastSpecial(text: string, wanted: string, { at, found, quotes }: Way): Way[] {
  const ways: Way[] = [];
  for (const { bytes, length } of readingsAt(text, at))
    if (wanted.startsWith(bytes, found)) ways.push({ at: at + length, found: found + bytes.length, quotes: 0 });
  if (found > 0 && quotes < MOST_QUOTES && isQuoteAt(text, at)) ways.push({ at: at + 1, found, quotes: quotes + 1 });
  return ways;
}

/** Where the longest spelling of `wanted` that starts at `start` ends, or 0. An escape may be read in several ways. */
function endOfMatch(text: string, start: number, wanted: string, isWhole: boolean): number {
  const ways: Way[] = [{ at: start, found: 0, quotes: 0 }];
  let tried: Set<number> | undefined;
  let longest = 0;
  for (let way = ways.pop(); way; way = ways.pop()) {
    let { at, found, quotes } = way;
    for (; found < wanted.length && at < text.length; at++, found++, quotes = 0) {
      const code = text.charCodeAt(at);
      if (IS_SPECIAL[code]) {
        const state = ((at - start) * wanted.length + found) * (MOST_QUOTES + 1) + quotes;
        if ((tried ??= new Set()).has(state)) break;
        tried.add(state);
        if (!isWhole && isUnfinishedAt(text, at)) return UNDECIDED;
        ways.push(...waysPastSpecial(text, wanted, { at, found, quotes }));
      }
      if (code !== wanted.charCodeAt(found)) break;
    }
    if (found === wanted.length) longest = Math.max(longest, at);
    else if (at === text.length && !isWhole) return UNDECIDED;
  }
  return longest;
}

/** Finds texts however any of their characters are escaped, in one pass over the bytes. */
export class SecretSearch {
  private readonly byFirstByte = new Map<number, Set<string>>();
  /** By two bytes: whether a match can start with them. It passes over nearly all output at one look-up a byte. */
  private readonly canStart = new Uint8Array(256 * 256);

  add(text: string): void {
    const wanted = toBytes(text);
    const first = wanted.charCodeAt(0);
    this.byFirstByte.set(first, (this.byFirstByte.get(first) ?? new Set<string>()).add(wanted));
    const literal = [wanted.slice(0, 2), ...[...SPECIAL].map((next) => wanted.charAt(0) + next)];
    for (const opening of [...literal, ...openingsFor(wanted.charAt(0))]) {
      const row = opening.charCodeAt(0) << 8;
      if (opening.length === 1) this.canStart.fill(1, row, row + 256);
      else this.canStart[row | opening.charCodeAt(1)] = 1;
    }
  }

  /** Unless the bytes are the whole text, it stops where more of it could change the answer. */
  find(bytes: Buffer, isWhole: boolean): Findings {
    const text = bytes.toString("latin1");
    const spans: [number, number][] = [];
    for (let at = this.nextStart(bytes, 0); at < bytes.length; at = this.nextStart(bytes, at + 1)) {
      const end = this.endAt(text, at, isWhole);
      if (end === UNDECIDED) return { spans, decided: at };
      if (end > 0) spans.push([at, end]);
    }
    return { spans, decided: bytes.length };
  }

  private nextStart(bytes: Buffer, from: number): number {
    const { canStart } = this;
    const last = bytes.length - 1;
    let at = from;
    while (at < last && canStart[((bytes[at] as number) << 8) | (bytes[at + 1] as number)] === 0) at++;
    return at;
  }

  private endAt(text: string, at: number, isWhole: boolean): number {
    if (!isWhole && this.byFirstByte.size > 0 && isUnfinishedAt(text, at)) return UNDECIDED;
    let end = this.endAmong(text.charCodeAt(at), text, at, isWhole);
    for (const { bytes } of readingsAt(text, at))
      end = Math.max(end, this.endAmong(bytes.charCodeAt(0), text, at, isWhole));
    return end;
  }

  private endAmong(firstByte: number, text: string, at: number, isWhole: boolean): number {
    const candidates = this.byFirstByte.get(firstByte);
    let end = 0;
    if (candidates) for (const wanted of candidates) end = Math.max(end, endOfMatch(text, at, wanted, isWhole));
    return end;
  }
}
