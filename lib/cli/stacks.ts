import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { argumentsInEnvironment, PRIVATE_OUTPUT, readManifest, Variables } from "../agent";
import { codeOf, UserError } from "../core/diagnostics";
import { type Resource, type Stack, withKinds } from "../core/driver";
import { kindOf } from "../drivers/kinds";
import { emptyManifest, type Manifest } from "../protocol/manifest";
import { ShownPlan } from "../protocol/shown-plan";
import { COMMAND_PID, findProject, MANIFEST_FILE } from "../protocol/surroundings";
import { StoredState } from "../state/state";
import { valueAt } from "../values/field-path";
import { decodeText, isObject, jsonIn, parseJson } from "../values/json";
import { UsageError } from "./usage";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const MOST_NAMED = 20;

export function someOf(names: readonly string[]): string {
  return (
    names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "")
  );
}

/** For as long as the work takes, a signal goes to `onSignal` and does not end this process. */
export async function catchingSignals<T>(onSignal: () => void, work: () => Promise<T>): Promise<T> {
  for (const signal of SIGNALS) process.on(signal, onSignal);
  return work().finally(() => SIGNALS.forEach((signal) => process.off(signal, onSignal)));
}

export interface NamedResource {
  readonly synthesized: SynthesizedStack;
  readonly stack: Stack;
  readonly id: string;
  readonly entry: Resource;
  /** Of `forEach`. */
  readonly key?: string;
}

/** That of a command's one argument, which is <stack>/<resource> with any key in brackets. */
export function resourceNamed([name = "", extra]: readonly string[], command: string): NamedResource {
  if (!/^[^/]+\/./.test(name) || extra !== undefined)
    throw new UsageError(`${command} takes one resource, as <stack>/<resource>.`);
  const synthesized = SynthesizedStack.find([name.replace(/\/.*/s, "")])[0] as SynthesizedStack;
  const stack = withKinds(synthesized.manifest, kindOf);
  const all = Object.entries(stack.resources);
  const found = all.find(([, entry]) => entry.name === name || (entry.repeated && name.startsWith(`${entry.name}[`)));
  const others =
    all.length > 0 ? `It has: ${someOf(all.map(([, entry]) => entry.name))}.` : "Write one, and synthesize.";
  if (!found) throw new UsageError(`The last synth has no resource ${name}. ${others}`);
  const [id, entry] = found;
  return { synthesized, stack, id, entry, key: /^\[("?)(.*)\1\]$/s.exec(name.slice(entry.name.length))?.[2] };
}

/** A stack as the last synth left it. */
export class SynthesizedStack {
  /** The named stacks, or all of them. */
  static find(names: readonly string[]): SynthesizedStack[] {
    const project = findProject(process.cwd());
    if (!project)
      throw new UserError("set-up", "There is no cdktf.json here or in a folder above. Run this in your project.");
    const output = valueAt(parseJson(decodeText(readFileSync(join(project, "cdktf.json")))), ["output"]);
    const folder = resolve(
      project,
      process.env.CDKTF_OUTDIR ?? (typeof output === "string" ? output : "cdktf.out"),
      "stacks",
    );
    // A folder may be left of a stack that the last synth did not have.
    const listing = join(folder, "../manifest.json");
    const listed = existsSync(listing) ? valueAt(parseJson(readFileSync(listing, "utf8")), ["stacks"]) : undefined;
    const known = Object.keys(isObject(listed) ? listed : {})
      .filter((name) => existsSync(join(folder, name)))
      .sort();
    if (known.length === 0) throw new UserError("set-up", `There are no stacks in ${folder}. Run "cdktf synth" first.`);
    const stranger = names.find((name) => !known.includes(name));
    if (stranger !== undefined)
      throw new UsageError(`There is no stack "${stranger}". There are: ${known.join(", ")}.`);
    return (names.length > 0 ? names : known).map((name) => new SynthesizedStack(name, project, join(folder, name)));
  }

  private initialised = false;

  private constructor(
    readonly name: string,
    readonly project: string,
    readonly folder: string,
  ) {}

  /** Empty if the stack has none of our constructs. */
  get manifest(): Manifest {
    return existsSync(join(this.folder, MANIFEST_FILE)) ? readManifest(this.folder) : emptyManifest(this.name);
  }

  async workspaces(): Promise<string[]> {
    // Some backends, such as http, have only the one.
    const listed = (await this.engine(["workspace", "list"], {}, /workspaces not supported/)) || "* default";
    return (
      listed
        .split("\n")
        // Notes, such as that TF_WORKSPACE is set, are not indented.
        .flatMap((line) => /^[* ] (\S+)\s*$/.exec(line)?.[1] ?? [])
    );
  }

  /** From the given workspace, or the selected one. */
  async state(workspace?: string): Promise<StoredState> {
    const state = StoredState.parse(
      jsonIn(await this.engine(["state", "pull"], workspace === undefined ? {} : { TF_WORKSPACE: workspace })),
    );
    if (state) return state;
    throw new UserError(
      "state-unreadable",
      `${this.name}: "state pull" did not give a state that can be read. Nothing was changed.`,
    );
  }

  /** A saved plan, or else a new one. That holds the state, so it is kept in a private folder, and only for a moment. */
  async plan(saved: string | undefined, flags: readonly string[] = []): Promise<ShownPlan> {
    const folder = mkdtempSync(join(tmpdir(), "cdktf-scripted."));
    const file =
      saved === undefined ? join(folder, "plan") : [resolve(saved), resolve(this.folder, saved)].find(existsSync);
    try {
      if (!file)
        throw new UserError("set-up", `There is no saved plan at ${saved}, from here or from the stack's folder.`);
      if (saved === undefined) await this.engine(["plan", "-input=false", "-no-color", `-out=${file}`, ...flags]);
      const plan = ShownPlan.parse(await this.engine(["show", "-no-color", "-json", file]));
      if (plan) return plan;
      throw new UserError("engine-failed", `${this.name}: the engine did not show a plan that can be read.`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /** Runs the engine in the stack's folder, and gives what it prints. Every command gets the variables that a plan would. */
  private async engine(args: string[], env: Record<string, string> = {}, harmless?: RegExp): Promise<string> {
    const savedPlan = args[0] === "show" ? args.at(-1) : undefined;
    const variables = new Variables(argumentsInEnvironment(process.env, "plan").flags, savedPlan);
    if (!this.initialised) {
      this.initialised = true;
      // Without them it could succeed, with the backend that their defaults name.
      await variables.always((added) =>
        this.run(["init", "-input=false", "-no-color"], { TF_CLI_ARGS: `${added} ${process.env.TF_CLI_ARGS ?? ""}` }),
      );
    }
    if (args[0] === "plan") return this.run(args, env);
    return variables.ifNeeded((added) => this.run(args, { ...env, TF_CLI_ARGS: `-no-color ${added}` }, harmless));
  }

  private async run(args: string[], env: Record<string, string>, harmless?: RegExp): Promise<string> {
    const engine = process.env.TERRAFORM_BINARY_NAME ?? "terraform";
    // In a group of its own a plan gets one signal, ours. At a second it would exit and leave the state locked.
    const child = spawn(engine, args, {
      cwd: this.folder,
      env: { ...process.env, ...PRIVATE_OUTPUT, [COMMAND_PID]: String(process.pid), ...env },
      detached: args[0] === "plan",
      stdio: ["ignore", "pipe", "pipe"],
    });
    let isStopped = false;
    const stop = (): void => void (isStopped ||= child.kill("SIGINT") || true);
    const ending = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    const [stdout, stderr, ended] = await catchingSignals(stop, () => ending).catch((error: unknown) => {
      throw new UserError(
        "set-up",
        `"${engine}" could not be started (${codeOf(error)}). Install it, or set TERRAFORM_BINARY_NAME.`,
      );
    });
    if (isStopped) throw new UserError("stopped", `${this.name}: "${engine} ${args[0]}" was stopped.`);
    if (ended[0] === 0) return stdout;
    if (harmless?.test(stderr)) return "";
    throw new UserError("engine-failed", `${stderr}${this.name}: "${engine} ${args[0]}" failed.`);
  }
}
