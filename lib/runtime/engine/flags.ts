import type { Environment } from "../processes/processes";

/** Those that take a value, which may be the next argument. After these, it may hold any text. */
export const TEXT_FLAGS =
  "-var -var-file -state -state-out -backup -out -target-file -exclude-file -generate-config-out".split(" ");
/** After these it has no space, but for a key in quotes. */
const WORD_FLAGS = "-target -exclude -replace -invoke -parallelism -lock-timeout -deprecation".split(" ");

export interface Flag {
  /** With one dash. */
  readonly name: string;
  readonly value?: string;
}

export interface ParsedArguments {
  readonly flags: readonly Flag[];
  readonly operands: readonly string[];
}

/** The arguments after the engine's command. A few flags, such as -no-color, may follow an operand. */
export function parseArguments(args: readonly string[]): ParsedArguments {
  const flags: Flag[] = [];
  const operands: string[] = [];
  const rest = args.values();
  for (const arg of rest) {
    const [, name, given] = /^-?(-[^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
    if (arg === "--") operands.push(...rest);
    else if (name === undefined) operands.push(arg);
    else if (TEXT_FLAGS.includes(name) || WORD_FLAGS.includes(name))
      flags.push({ name, value: given ?? rest.next().value });
    else flags.push({ name, value: given });
  }
  return { flags, operands };
}

/** What the environment adds to a command, in the order in which the engine puts it before the other arguments. */
export function argumentsInEnvironment(env: Environment, command: string): ParsedArguments {
  const words = [env[`TF_CLI_ARGS_${command}`], env.TF_CLI_ARGS].flatMap(
    (text = "") => text.match(/(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+/g) ?? [],
  );
  return parseArguments(
    words.map((word) =>
      word.replace(
        /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/g,
        (_, a?: string, b?: string, c?: string) => a ?? b?.replace(/\\(.)/g, "$1") ?? c ?? "",
      ),
    ),
  );
}

export function valuesOf(flags: readonly Flag[], ...names: string[]): string[] {
  return flags.flatMap(({ name, value = "" }) => (names.includes(name) ? [value] : []));
}

/** A flag that is on or off, as Go reads one. The last counts. */
export function switchOf(flags: readonly Flag[], name: string): boolean | undefined {
  const flag = flags.findLast((one) => one.name === name);
  return flag && /^(1|t|true)$/i.test(flag.value ?? "true");
}

/** Whether it leaves no resource out. */
export function targetsAll(flags: readonly Flag[]): boolean {
  return valuesOf(flags, "-target", "-target-file", "-exclude", "-exclude-file").length === 0;
}
