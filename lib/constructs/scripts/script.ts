import type { ScriptStep } from "../../state/step";
import { packScript, type ScriptSource, STRICT_BASH } from "../../synth/steps/script-files";
import { isMarked } from "../validation/prop-checks";
import { checkedLater, names, parseProps } from "../validation/props";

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
