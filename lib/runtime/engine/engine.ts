import { execFile } from "node:child_process";
import { devNull } from "node:os";
import { promisify } from "node:util";
import { codeOf, UserError } from "../../core/diagnostics";
import { pick, printable } from "../../values/json";
import type { Environment } from "../processes/processes";
import { withoutTokenLikeWords } from "../redaction/redactor";
import { commandLineOf, type Surroundings } from "./command-line";
import { Invocation, type StackPlace } from "./invocation";
import { Variables } from "./variables";

const COMMAND_TIMEOUT = 120_000;

/**
 * For an engine whose output is for us alone. The wrappers of GitHub's setup-terraform and setup-opentofu copy all of it
 * to the file that this names, or print it again if none is named.
 */
export const PRIVATE_OUTPUT = { GITHUB_OUTPUT: devNull };

/** The Terraform or OpenTofu that runs us, and how it was called. */
export class Engine extends Invocation {
  /** Its commands that are running for us. */
  readonly asking: string[] = [];

  static of(pid: number, around: Surroundings & StackPlace): Engine {
    const { program, args, isCut } = commandLineOf(pid, around);
    return new Engine(program, args, around.env, { ...around, isCut });
  }

  constructor(
    private readonly program: string | undefined,
    args: readonly string[],
    env: Environment,
    place: StackPlace & { readonly isCut?: boolean } = { stackFolder: ".", hasLookUp: false },
  ) {
    super({ args, isCut: place.isCut }, env, place);
  }

  /** Runs another of its commands, which only reads, and gives what that prints. */
  async ask(args: readonly string[], cwd: string, given: Environment): Promise<string> {
    const { program, savedPlan } = this;
    if (program === undefined)
      throw new UserError(
        "engine-failed",
        "Terraform's own file was not found. Start it from PATH, or by its full path.",
      );
    const variables = new Variables(this.flags, typeof savedPlan === "string" ? savedPlan : undefined);
    const inherited = pick(given, (name) => !/^TF_(CLI_ARGS|LOG)/.test(name));
    const command = `"${args.slice(0, 2).join(" ")}"`;
    return variables.ifNeeded(async (TF_CLI_ARGS) => {
      const env = { ...inherited, ...PRIVATE_OUTPUT, TF_CLI_ARGS, CHECKPOINT_DISABLE: "1" };
      const options = { cwd, env, maxBuffer: Infinity, timeout: COMMAND_TIMEOUT };
      this.asking.push(command);
      try {
        const running = promisify(execFile)(program, [...args, "-no-color"], options);
        // OpenTofu would wait for a missing variable to be typed.
        running.child.stdin?.end();
        return (await running).stdout;
      } catch (error) {
        const { stderr = "" } = error as { stderr?: string };
        const said = withoutTokenLikeWords(await variables.redact(stderr.replace(/\s+/g, " "))).trim();
        const advice = /input from user|No value for required/.test(said) ? " Give that variable in TF_VAR_." : "";
        const cause = printable(said.slice(0, 400) || codeOf(error));
        throw new UserError("engine-failed", `${command} failed (${cause}).${advice}`);
      } finally {
        this.asking.splice(this.asking.indexOf(command), 1);
      }
    });
  }
}
