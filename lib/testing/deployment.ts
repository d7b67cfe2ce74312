import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, LocalBackend, TerraformBackend, TerraformStack } from "cdktf";
import { isWindows, NEEDS_WSL, PRIVATE_OUTPUT, readManifest, waitUntil } from "../agent";
import { PlannedStack } from "../diff/planned-stack";
import { readDiff } from "../diff/read-diff";
import { type Diff, plainDiff } from "../diff/types";
import { emptyManifest } from "../protocol/manifest";
import { findProject, FORGET, MANIFEST_FILE } from "../protocol/surroundings";
import { actionOf, ShownPlan } from "../protocol/shown-plan";
import { LOCK_FILE } from "../state/lock-file";
import { PendingFolder } from "../state/pending";
import { LOCK_FILE_CONTEXT } from "../synth/stack/project";
import { elementsOf } from "../synth/terraform/elements";
import { jsonIn, mapValues, toJson } from "../values/json";

export interface DeploymentOptions {
  /** @default `TERRAFORM_BINARY_NAME`, or `terraform` */
  readonly engine?: string;
  /** Added to the engine's environment. `undefined` takes a variable out. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /**
   * The folder that scripts are found and run in.
   * @default the nearest one with a cdktf.json
   */
  readonly project?: string;
}

export interface RunOptions {
  /** More arguments for the engine, such as `-target=...`. */
  readonly args?: readonly string[];
  /** Added to the engine's environment, for this command only. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** @default for `deploy` and `destroy` every stack, in the order of their dependencies; otherwise the last in that order */
  readonly stack?: string;
}

export interface EngineResult {
  /** Null if a signal ended the engine. */
  readonly exitCode: number | null;
  /** Its stdout and stderr. */
  readonly output: string;
}

export interface EngineRun {
  /** It leads a process group of its own, so `process.kill(-pid, "SIGINT")` is Ctrl-C. */
  readonly process: ChildProcess;
  /** Settles when the engine and the agent have both ended. */
  readonly result: Promise<EngineResult>;
}

export interface Plan {
  readonly output: string;
  /** What would happen to each block that changes: "create", "update", "replace" or "delete". */
  readonly changes: Readonly<Record<string, string>>;
  /** What would happen to each object, as `cdktf-scripted diff --format json` gives it. */
  readonly diff: Diff;
  /** The saved plan, for `run(["apply", file])`. */
  readonly file: string;
}

const STATES = "states";

/**
 * Your stacks on a real engine, in a scratch folder. Their backends are swapped for local state in that folder.
 *
 * @example
 * await new Deployment().synth((app) => new MyStack(app, "prod")).deploy();
 */
export class Deployment {
  /** Holds cdktf.out, the lock file, state, saved plans and temporary files. */
  readonly folder: string = realpathSync(mkdtempSync(join(tmpdir(), "deployment-")));
  /** Everything that the engine has printed. */
  transcript = "";
  private stacks: string[] = [];
  /** By stack, the providers and modules that it was last initialised for. */
  private readonly initialised = new Map<string, string>();
  private define?: (app: App) => void;
  private plans = 0;

  constructor(private readonly options: DeploymentOptions = {}) {
    for (const name of ["tmp", STATES]) mkdirSync(join(this.folder, name));
  }

  /** Synthesizes the stacks that `define` adds. Call it again to change the code. */
  synth(define: (app: App) => void): this {
    const project = this.options.project ?? findProject(process.cwd()) ?? process.cwd();
    const context = { cdktfJsonPath: join(project, "cdktf.json"), [LOCK_FILE_CONTEXT]: join(this.folder, LOCK_FILE) };
    const app = new App({ outdir: join(this.folder, "cdktf.out"), stackTraces: false, context });
    define(app);
    const stacks = app.node.findAll().filter((construct) => TerraformStack.isStack(construct));
    for (const stack of stacks) {
      for (const { node } of elementsOf(stack).filter((element) => TerraformBackend.isBackend(element)))
        node.scope?.node.tryRemoveChild(node.id);
      const base = join(this.folder, STATES, stack.node.id);
      new LocalBackend(stack, { path: `${base}.tfstate`, workspaceDir: `${base}.workspaces` });
    }
    app.synth();
    const depth = (stack: TerraformStack): number =>
      Math.max(0, ...stack.dependencies.map((other) => depth(other) + 1));
    this.stacks = stacks.sort((a, b) => depth(a) - depth(b)).map((stack) => stack.node.id);
    this.define = define;
    return this;
  }

  /** Applies, and gives the output. Rejects with it if the engine fails. */
  async deploy(options: RunOptions = {}): Promise<string> {
    return this.inEach(this.stacks, "apply", options);
  }

  /** Destroys, and gives the output. Rejects with it if the engine fails. */
  async destroy(options: RunOptions = {}): Promise<string> {
    return this.inEach(this.stacks.toReversed(), "destroy", options);
  }

  /** Rejects with the output if the engine fails. */
  async plan(options: RunOptions = {}): Promise<Plan> {
    const file = join(this.folder, `${this.plans++}.tfplan`);
    const output = await this.mustRun(["plan", "-no-color", `-out=${file}`], options);
    const shown = ShownPlan.parse(
      await this.mustRun(["show", "-json", file], { stack: options.stack, env: options.env }),
    );
    if (!shown) throw new Error("The engine did not show a plan that can be read.");
    const changes = shown.changes
      .map((change) => [change.address, actionOf(change)] as const)
      .filter(([, action]) => action !== "no-op");
    const stack = options.stack ?? this.stacks.at(-1) ?? "";
    const folder = this.folderOf(stack);
    const manifest = existsSync(join(folder, MANIFEST_FILE)) ? readManifest(folder) : emptyManifest(stack);
    const forget = { ...process.env, ...this.options.env, ...options.env }[FORGET];
    const diff = plainDiff(readDiff(new PlannedStack(shown, manifest, new PendingFolder(folder), forget)));
    return { output, changes: Object.fromEntries(changes), diff: JSON.parse(toJson(diff)) as Diff, file };
  }

  /** The values of a stack's Terraform outputs. */
  async outputs(stack?: string): Promise<Record<string, unknown>> {
    const printed = await this.mustRun(["output", "-json"], { stack });
    const outputs = JSON.parse(jsonIn(printed)) as Record<string, { value: unknown }>;
    return mapValues(outputs, ({ value }) => value);
  }

  /** Runs any engine command in a stack's folder, whatever its exit code. */
  async run(command: readonly string[], options: RunOptions = {}): Promise<EngineResult> {
    return (await this.start(command, options)).result;
  }

  /** Starts such a command, to interrupt it. */
  async start(command: readonly string[], options: RunOptions = {}): Promise<EngineRun> {
    const { args = [], env, stack = this.stacks.at(-1) } = options;
    if (stack === undefined) throw new Error("There is no stack yet. Call synth() first.");
    const cwd = this.folderOf(stack);
    const { terraform, module } = JSON.parse(readFileSync(join(cwd, "cdk.tf.json"), "utf8")) as Record<string, unknown>;
    const needs = JSON.stringify([terraform, module]);
    if (this.initialised.get(stack) !== needs) {
      this.initialised.set(stack, needs);
      await this.mustRun(["init", "-no-color"], { stack });
    }
    const temporary = join(this.folder, "tmp");
    const fixed = { CHECKPOINT_DISABLE: "1", TF_INPUT: "0", TF_IN_AUTOMATION: "1", TMPDIR: temporary };
    const engine = spawn(
      this.options.engine ?? process.env.TERRAFORM_BINARY_NAME ?? "terraform",
      [...command, ...args],
      {
        cwd,
        env: { ...process.env, ...fixed, ...PRIVATE_OUTPUT, ...this.options.env, ...env },
        detached: true,
        stdio: ["ignore", "pipe", "pipe"],
      },
    );
    let output = "";
    for (const stream of [engine.stdout, engine.stderr]) {
      stream.setEncoding("utf8").on("data", (chunk: string) => {
        output += chunk;
        // What "show" and "output" print is asked for, and is not the console of a deployment.
        if (!command.includes("-json")) this.transcript += chunk;
      });
    }
    const result = once(engine, "close").then(async ([exitCode]) => {
      await waitUntil(() => !readdirSync(temporary).some((name) => name.startsWith("cdktf-scripted-")), 30);
      return { exitCode: exitCode as number | null, output };
    });
    return { process: engine, result };
  }

  /** The same code in another folder that has only the state and the lock file, as a colleague or CI would. */
  freshCheckout(): Deployment {
    const copy = new Deployment(this.options);
    for (const name of [STATES, LOCK_FILE].filter((kept) => existsSync(join(this.folder, kept)))) {
      cpSync(join(this.folder, name), join(copy.folder, name), { recursive: true });
    }
    return this.define ? copy.synth(this.define) : copy;
  }

  /** Deletes the folder. It destroys nothing. */
  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async inEach(stacks: readonly string[], command: string, options: RunOptions): Promise<string> {
    if (stacks.length === 0) throw new Error("There is no stack yet. Call synth() first.");
    let output = "";
    for (const stack of options.stack === undefined ? stacks : [options.stack]) {
      output += await this.mustRun([command, "-auto-approve", "-no-color"], { ...options, stack });
    }
    return output;
  }

  private async mustRun(command: readonly string[], options: RunOptions): Promise<string> {
    const { exitCode, output } = await this.run(command, options);
    if (exitCode !== 0) throw new Error(`"${command[0]}" failed:\n${output}${isWindows() ? NEEDS_WSL : ""}`);
    return output;
  }

  private folderOf(stack: string): string {
    return join(this.folder, "cdktf.out", "stacks", stack);
  }
}
