// Where there is no /proc, `ps` gives the arguments with spaces between them, and with spaces within them too.
import { resolve } from "node:path";
import { isFile } from "./command-line";
import { parseArguments, type ParsedArguments, TEXT_FLAGS, valuesOf } from "./flags";

const FLAG = /^--?[a-z][a-z-]*(=|$)/;
/** The most words that a saved plan's path is taken to have. */
const LONGEST_PATH = 64;

/** Whether a word belongs to the last of these arguments. */
function continues(args: readonly string[], word: string): boolean {
  const { flags, operands } = parseArguments(args);
  const { name = "", value } = flags.at(-1) ?? {};
  if (operands.length > 0) return !FLAG.test(word);
  if (value === undefined) return false;
  if (TEXT_FLAGS.includes(name)) return !FLAG.test(word);
  return value.replace(/"(?:\\.|[^"\\])*"/g, "").includes('"');
}

/** The arguments, if every value is as long as it can be. */
export function regroup(words: readonly string[]): string[] {
  const args: string[] = [];
  for (const word of words) args.push(continues(args, word) ? `${args.pop()} ${word}` : word);
  return args;
}

export function hasItsFiles({ flags }: ParsedArguments, folder: string): boolean {
  return valuesOf(flags, "-var-file").every((path) => isFile(resolve(folder, path)));
}

/** Each way of reading the words by which they end with a file, as they do when a saved plan is applied. */
export function endingInFile(words: readonly string[], folder: string): ParsedArguments[] {
  const found: ParsedArguments[] = [];
  const firstEnd = words.findLastIndex((word) => !FLAG.test(word)) + 1;
  for (let end = firstEnd; end <= words.length; end++) {
    for (let start = Math.max(0, firstEnd - LONGEST_PATH); start < firstEnd; start++) {
      const path = words.slice(start, end).join(" ");
      if (!isFile(resolve(folder, path))) continue;
      const parsed = parseArguments([...regroup(words.slice(0, start)), path, ...words.slice(end)]);
      if (parsed.operands.length === 1 && parsed.operands[0] === path && hasItsFiles(parsed, folder))
        found.push(parsed);
    }
  }
  return found;
}
