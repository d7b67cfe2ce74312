import { type Broker, exportedVariables } from "../../state/broker";
import type { ScriptStep } from "../../state/step";
import { packScript, type ScriptSource, STRICT_BASH } from "../../synth/steps/script-files";
import type { Duration } from "./duration";
import { type Place, refuseCredentials } from "./plain-credentials";
import {
  checkedLater,
  checkJson,
  checkOwnVariable,
  checkVariableNames,
  isMarked,
  namedValues,
  names,
  parseProps,
  type PropSchemas,
  toSeconds,
} from "./props";

export interface ScriptFileOptions {
  /**
   * Files and folders, from the project folder, to put in `SCRIPT_DIR`. Those in or below the script's folder keep
   * their place; others go beside the script.
   */
  readonly include?: readonly string[];
  /**
   * The program that runs the file, alone or with its arguments.
   * @default the `#!` line, or else by extension: .sh, .bash, .py, .ps1, .js, .cjs, .mjs
   */
  readonly interpreter?: string | readonly string[];
  /** Passed to the script. They are visible to other processes, and cannot be Terraform references. */
  readonly args?: readonly string[];
}

const MARK = Symbol.for("cdktf-scripted/Script");

/**
 * Code that runs at deploy time. Its text reaches the interpreter unchanged, and values reach it as variables.
 *
 * @example
 * Script.bash(`curl -fsS -X DELETE -H "Authorization: Bearer $ACCESS_TOKEN" "$INPUT_API/hooks/$OUTPUT_ID"`);
 */
export class Script {
  /** Runs with `bash -euo pipefail`. */
  static bash(text: string): Script {
    return new Script({ text, interpreter: STRICT_BASH });
  }

  /** Runs with `sh -eu`. */
  static sh(text: string): Script {
    return new Script({ text, interpreter: ["sh", "-eu"] });
  }

  /** A file, by its path from the folder that has cdktf.json. It is read at synth, and needs no run bit. */
  static file(path: string, options: ScriptFileOptions = {}): Script {
    const schemas = { include: names, interpreter: checkedLater, args: names };
    return new Script({ path, ...parseProps(options, schemas, `Script.file("${path}")`) });
  }

  /** @internal */
  static pack(script: Script, project: string, where: string): ScriptStep {
    if (!isMarked(script, MARK))
      throw new Error(`${where} must be a Script, such as Script.bash("...") or Script.file("...").`);
    return packScript(script.source, project, where);
  }

  private constructor(private readonly source: ScriptSource) {
    Object.defineProperty(this, MARK, { value: true });
  }
}

export interface ScriptOptions {
  /** JSON values and Terraform references. They may be saved in state, so secrets are refused. */
  readonly inputs?: Readonly<Record<string, unknown>>;
  /** More variables for the script. They may be saved in state, and a change of them alone runs nothing. */
  readonly env?: Readonly<Record<string, string>>;
  /**
   * The longest that one run of a script may take.
   * @default 20 minutes
   */
  readonly timeout?: Duration;
}

/** @internal */
export const SCRIPT_PROPS: PropSchemas<ScriptOptions> = {
  inputs: checkedLater,
  env: checkedLater,
  timeout: checkedLater,
};

/** @internal */
export interface CheckedOptions {
  readonly inputs: Record<string, unknown>;
  readonly env: Record<string, string>;
  readonly timeout?: number;
}

/** @internal */
export function savedValues<T>(
  given: Readonly<Record<string, T>> | undefined,
  where: string,
  place: Place,
): Record<string, T> {
  const values = refuseCredentials(namedValues(given, where), where, place);
  checkJson(values, where);
  return values;
}

/** @internal */
export function checkScriptOptions(
  options: ScriptOptions,
  brokers: readonly { readonly config: Broker }[],
  where: string,
  hasSecrets = false,
): CheckedOptions {
  const inputs = savedValues(options.inputs, `${where}: inputs`, hasSecrets ? "inputs" : "variable");
  checkVariableNames("INPUT", Object.keys(inputs), `${where}: inputs`);

  const env = savedValues(options.env, `${where}: env`, "variable");
  const setters = new Map<string, string>();
  for (const [name, value] of Object.entries(env)) {
    checkOwnVariable(name, `${where}: env`);
    if (typeof value !== "string") throw new Error(`${where}: env.${name} must be a string.`);
    setters.set(name, '"env"');
  }
  for (const { config } of brokers) {
    for (const name of exportedVariables(config)) {
      const other = setters.get(name);
      if (other)
        throw new Error(`${where}: ${other} and ${config.name} both set ${name}. Give the broker a "variable".`);
      setters.set(name, config.name);
    }
  }
  return { inputs, env, timeout: toSeconds(options.timeout, `${where}: timeout`) };
}
