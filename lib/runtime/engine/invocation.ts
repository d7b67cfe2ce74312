import { resolve } from "node:path";
import { UserError } from "../../core/diagnostics";
import type { Environment } from "../processes/processes";
import { type CommandLine, isFile } from "./command-line";
import {
  argumentsInEnvironment,
  type Flag,
  parseArguments,
  type ParsedArguments,
  switchOf,
  targetsAll,
  TEXT_FLAGS,
  valuesOf,
} from "./flags";

export interface StackPlace {
  readonly stackFolder: string;
  /** Then every whole plan asks the agent, so a run that has not is applying a saved one. */
  readonly hasLookUp: boolean;
}

/** What the engine was told to do. Where that is in doubt, each answer is the one that deletes less. */
export class Invocation {
  private readonly command?: string;
  private readonly isCut: boolean;
  private readonly added: ParsedArguments;
  /** How the arguments read if the run makes its own plan. */
  private readonly own: ParsedArguments;
  private reading: ParsedArguments;
  private plan?: string | UserError;

  constructor({ args: [command, ...words], isCut = false }: CommandLine, env: Environment, place: StackPlace) {
    this.command = command;
    this.isCut = isCut;
    this.added = argumentsInEnvironment(env, command ?? "");
    this.reading = this.own = parseArguments(isCut ? regroup(words) : words);
    if (command === undefined) this.plan = unknownPlan();
    if (command === "apply") this.findPlan(words, place);
  }

  /** The saved plan that it applies, or an error if it may apply one that cannot be found. */
  get savedPlan(): string | UserError | undefined {
    return this.plan;
  }

  /** A run that is planning has no saved plan, whatever its arguments look like. */
  notePlanning(): void {
    [this.reading, this.plan] = [this.own, undefined];
  }

  get flags(): Flag[] {
    return [...this.added.flags, ...this.reading.flags];
  }

  /** The values of a flag such as `-replace`. */
  values(flag: string): string[] {
    return valuesOf(this.flags, flag);
  }

  /** Without those that may be only words in a variable's value. */
  sureValues(flag: string): string[] {
    return valuesOf(this.sureFlags, flag);
  }

  /** Whether it is known to destroy the stack. */
  get destroys(): boolean {
    return this.command === "destroy" || [this.flags, this.sureFlags].every((flags) => switchOf(flags, "-destroy"));
  }

  /** Whether it is known to apply all of the code. */
  get isWhole(): boolean {
    return this.command !== undefined && this.plan === undefined && targetsAll(this.flags);
  }

  /** Whether a plan should ask the APIs. A destroy need not, since it copes with an object that is gone. */
  get refreshes(): boolean {
    return !this.destroys && switchOf(this.flags, "-refresh") !== false;
  }

  /** How many reads may be under way at once. They cost the engine nothing, so the default is twice its own. */
  get parallelism(): number {
    return Math.max(1, Math.floor(Number(this.values("-parallelism").at(-1))) || 20);
  }

  private get sureFlags(): Flag[] {
    const { flags } = this.reading;
    const firstVariable = this.isCut ? flags.findIndex(({ name }) => name === "-var") : -1;
    return [...this.added.flags, ...(firstVariable === -1 ? flags : flags.slice(0, firstVariable))];
  }

  /** Takes the one way of reading the arguments that is left, and else leaves the saved plan unknown. */
  private findPlan(words: readonly string[], { stackFolder, hasLookUp }: StackPlace): void {
    const { own, added } = this;
    const isNamed = [...added.operands, ...own.operands].some(Boolean);
    const mayHaveSpaces = this.isCut && (own.operands.length > 0 || regroup(words).length < words.length);
    if (!isNamed && !mayHaveSpaces) return;

    const ways = mayHaveSpaces ? endingInFile(words, stackFolder) : [own];
    // If none is named for sure, the last words may be the end of a value.
    const wouldHaveAsked = hasLookUp && targetsAll(this.flags) && !switchOf(this.flags, "-destroy");
    if (!isNamed && !wouldHaveAsked && ways.length === 0) return;
    if (isNamed || wouldHaveAsked || !hasItsFiles(own, stackFolder)) this.takePlan(ways, stackFolder);
    else this.plan = unknownPlan();
  }

  /** For a run that does apply a saved plan. */
  private takePlan(ways: readonly ParsedArguments[], stackFolder: string): void {
    const [way = this.own] = ways;
    const path = resolve(stackFolder, [...this.added.operands, ...way.operands].findLast(Boolean) ?? "");
    if (ways.length <= 1 && isFile(path)) [this.reading, this.plan] = [way, path];
    else this.plan = unknownPlan();
  }
}

function unknownPlan(): UserError {
  return new UserError(
    "engine-failed",
    "Terraform's command line does not tell which file it is. Give it as a plain file, with a name of letters and digits, " +
      "and pass variables in TF_VAR_ or -var-file.",
  );
}

// Where there is no /proc, `ps` gives the arguments with spaces between them, and with spaces within them too.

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
function regroup(words: readonly string[]): string[] {
  const args: string[] = [];
  for (const word of words) args.push(continues(args, word) ? `${args.pop()} ${word}` : word);
  return args;
}

function hasItsFiles({ flags }: ParsedArguments, folder: string): boolean {
  return valuesOf(flags, "-var-file").every((path) => isFile(resolve(folder, path)));
}

/** Each way of reading the words by which they end with a file, as they do when a saved plan is applied. */
function endingInFile(words: readonly string[], folder: string): ParsedArguments[] {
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
