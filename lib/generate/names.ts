// Names from a document's text, as code and messages have them.
import { wordsOf } from "../values/names";

const MOST_NAMED = 12;

export const CLASS_NAME_RULE =
  'A class name starts with a capital letter, has only letters, digits and "_", and is not "Object".';

const PLURALS: readonly (readonly [RegExp, string])[] = [
  [/^(.{0,3}|.*(ss|us|is|ics|ias|series|species|news|https))$/, "$1"],
  [/(cache|cookie|movie)s$/, "$1"],
  [/ies$/, "y"],
  [/(ss|x|ch|sh|status|alias|bus)es$/, "$1"],
  [/s$/, ""],
];

export function singular(word: string): string {
  const [pattern, ending = ""] = PLURALS.find(([one]) => one.test(word)) ?? [];
  return pattern ? word.replace(pattern, ending) : word;
}

/** The same for `teamId`, `team_id` and `Team-ID`. */
export function plainName(name: string): string {
  return wordsOf(name).join("") || name;
}

export function stemsOf(name: string): string[] {
  return wordsOf(name).map(singular);
}

export function pascalCase(words: readonly string[]): string {
  return words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}

/** A class named `Object` would hide the one that compiled modules use. */
export function isClassName(name: string): boolean {
  return /^[A-Z]\w*$/.test(name) && name !== "Object";
}

/** Names for a sentence. */
export function quoted(names: readonly string[]): string {
  const shown = names.slice(0, MOST_NAMED).map((name) => `'${name.slice(0, 100)}'`);
  return shown.join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");
}

/** The sentence that follows a guess, if there are other choices. */
export function orElse(others: readonly string[]): string {
  return others.length > 0 ? ` It could also be ${quoted(others)}.` : "";
}

/** Gives each name once, and a number to one that is wanted again. */
export class UniqueNames {
  private readonly counts = new Map<string, number>();

  constructor(taken: Iterable<string> = []) {
    for (const name of taken) this.counts.set(name, 1);
  }

  has(name: string): boolean {
    return this.counts.has(name);
  }

  take(wanted: string): string {
    let [name, count] = [wanted, this.counts.get(wanted) ?? 1];
    while (this.counts.has(name)) name = `${wanted}${++count}`;
    this.counts.set(name, 1).set(wanted, count);
    return name;
  }
}
