import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "../../core/errors";
import { quoteForShell } from "../../values/variables";
import { Redactor } from "../redaction/redactor";
import { type Flag, valuesOf } from "./flags";
import { variablesOfPlan } from "./plan-variables";

/** A shorter value turns up in the engine's own words by chance. */
const DISTINCTIVE = 8;

/** Runs a command with this in TF_CLI_ARGS. Any user can list a process's arguments, but not its environment. */
type Command = (added: string) => Promise<string>;

/** The variables of a run, for the engine's other commands. Encryption, a backend or a module's source may need them. */
export class Variables {
  private readonly given: readonly Flag[];
  private read?: Readonly<Record<string, string>>;

  constructor(
    flags: readonly Flag[],
    private readonly savedPlan?: string,
  ) {
    this.given = flags.filter(({ name }) => name === "-var" || name === "-var-file");
  }

  async always(run: Command): Promise<string> {
    const given = this.given.map(({ name, value }) => quoteForShell(`${name}=${value}`)).join(" ");
    if (Object.keys(this.saved).length === 0) return run(given);
    // Only a file keeps a string a string, whatever the variable's type. The plan's own file has them in clear too.
    const folder = mkdtempSync(join(tmpdir(), "cdktf-scripted."));
    try {
      const file = join(folder, "saved.tfvars.json");
      writeFileSync(file, JSON.stringify(this.saved));
      return await run(`${given} ${quoteForShell(`-var-file=${file}`)}`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /**
   * For a command that only reads: with them if it fails without. Terraform before 1.15 refuses them, and a file such as
   * /dev/stdin cannot be read twice. An engine that needs one fails, and never reads another state for want of it.
   */
  async ifNeeded(run: Command): Promise<string> {
    return run("").catch((first: unknown) => {
      const isRefusal = first instanceof UserError && first.code === "engine-failed";
      if (!isRefusal || this.given.length + Object.keys(this.saved).length === 0) throw first;
      return this.always(run).catch((second: Error) => {
        throw /flag provided but not defined/.test(second.message) ? first : second;
      });
    });
  }

  redact(text: string): string {
    const redactor = new Redactor();
    const given = valuesOf(this.given, "-var").map((one) => one.slice(one.indexOf("=") + 1));
    for (const value of [...given, ...Object.values(this.saved)]) if (value.length >= DISTINCTIVE) redactor.hide(value);
    return redactor.redact(text);
  }

  private get saved(): Readonly<Record<string, string>> {
    return (this.read ??= this.savedPlan === undefined ? {} : variablesOfPlan(this.savedPlan));
  }
}
