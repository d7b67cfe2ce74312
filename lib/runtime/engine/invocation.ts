import { resolve } from "node:path";
import { UserError } from "../../core/errors";
import type { Environment } from "../processes/processes";
import { type CommandLine, isFile } from "./command-line";
import {
  argumentsInEnvironment,
  type Flag,
  parseArguments,
  type ParsedArguments,
  switchOf,
  targetsAll,
  valuesOf,
} from "./flags";
import { endingInFile, hasItsFiles, regroup } from "./regroup";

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
    const isSaved = isNamed || wouldHaveAsked || !hasItsFiles(own, stackFolder);
    const [way = own] = ways;
    const path = resolve(stackFolder, [...added.operands, ...way.operands].findLast(Boolean) ?? "");
    [this.reading, this.plan] = isSaved && ways.length <= 1 && isFile(path) ? [way, path] : [own, unknownPlan()];
  }
}

function unknownPlan(): UserError {
  return new UserError(
    "engine-failed",
    "Terraform's command line does not tell which file it is. Give it as a plain file, with a name of letters and digits, " +
      "and pass variables in TF_VAR_ or -var-file.",
  );
}
