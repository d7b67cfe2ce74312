// A stage whose runs are those of a real engine.
import { copyFileSync, cpSync, existsSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { TerraformStack } from "cdktf";
import { Deployment, type EngineRun } from "cdktf-scripted/testing";
import { PlannedStack } from "../../lib/diff/planned-stack";
import { ShownPlan } from "../../lib/protocol/shown-plan";
import { readManifest } from "../../lib/runtime/server/folders";
import { PendingFolder } from "../../lib/state/pending";
import { onHttpBackend, startBackend } from "../support/backend";
import { scratchFolder } from "../support/clean-up";
import { cliIn } from "../support/cli";
import { Collections } from "../support/collections";
import { agentOf, killEngine } from "../support/processes";
import { track } from "../support/world";
import { type Code, declare, PASSWORD } from "./code";
import { type Outcome, type Play, type Signal, Stage } from "./stage";

const stackFolder = ({ folder }: Deployment) => join(folder, "cdktf.out/stacks/prod");

export class EngineStage extends Stage {
  static async start(engine: string, remote: boolean) {
    return new EngineStage(engine, await Collections.start(), remote ? await startBackend() : undefined);
  }

  folders: Deployment[];
  stateFile: string;
  private env: Record<string, string>;
  private running: [EngineRun, Deployment];

  private constructor(
    engine: string,
    api: Collections,
    private readonly backend?: Awaited<ReturnType<typeof startBackend>>,
  ) {
    super(engine, api);
    this.env = {
      TOKEN: "a-token-for-the-matrix",
      PW: PASSWORD,
      TF_HTTP_ADDRESS: `${backend?.url}/state`,
      TERRAFORM_BINARY_NAME: engine,
    };
    const project = scratchFolder();
    this.folders = [0, 1].map(() => track(new Deployment({ engine, project, env: this.env })));
    const [states, other] = this.folders.map(({ folder }) => join(folder, "states"));
    rmSync(other, { recursive: true });
    symlinkSync(states, other);
    this.stateFile = join(states, "prod.tfstate");
  }

  checkOut(code: Code, at = 0) {
    const folder = this.folders[at];
    const lockFile = join(folder.folder, "scripted.lock.json");
    if (this.lock) writeFileSync(lockFile, this.lock);
    folder.synth((app) =>
      declare(
        new TerraformStack(app, "prod"),
        code,
        this.api.hosts.map(({ url }) => url),
      ),
    );
    [this.code, this.lock] = [code, readFileSync(lockFile, "utf8")];
    return this.backend ? onHttpBackend(folder) : folder;
  }

  get state() {
    const text = this.backend
      ? this.backend.states.get("/state")
      : existsSync(this.stateFile) && readFileSync(this.stateFile, "utf8");
    return text || "{}";
  }

  async nextChanges(at: number) {
    return (await this.folders[at].plan()).diff.changes;
  }

  async signal(signal: Signal, delay: number) {
    const [{ process: child }, folder] = this.running;
    await setTimeout(delay);
    if (child.exitCode !== null) return;
    if (signal === "SIGINT") process.kill(-child.pid, "SIGINT");
    else if (signal === "kill engine") await killEngine(child.pid, this.stateFile);
    else process.kill(agentOf(folder), "SIGKILL");
  }

  /** After SIGINT, OpenTofu may exit while it is rewriting a local state. That loses all of it, whatever the provider. */
  override restoreIfEmptied() {
    const { stateFile } = this;
    const isEmptied = existsSync(`${stateFile}.backup`) && statSync(stateFile).size === 0;
    if (isEmptied) copyFileSync(`${stateFile}.backup`, stateFile);
    return isEmptied;
  }

  loseFolder(at: number) {
    rmSync(new PendingFolder(stackFolder(this.folders[at])).path, { recursive: true, force: true });
  }

  protected async sync(at: number) {
    await cliIn(this.folders[at], ["sync", "--no-prune"], { env: this.env });
    this.lock = readFileSync(join(this.folders[at].folder, "scripted.lock.json"), "utf8");
  }

  protected async run(code: Code, { command, folder: at = 0, args = [], env, saved, diff }: Play): Promise<Outcome> {
    let folder = this.checkOut(code, at);
    const flags = [...args, ...(command === "destroy" ? ["-destroy"] : [])];
    const file = join(stackFolder(folder), "plan");
    const plan = saved || diff ? await folder.run(["plan", "-no-color", `-out=${file}`, ...flags], { env }) : undefined;
    const shown = diff && plan.exitCode === 0 ? this.diffOf(await this.planned(folder, file)) : undefined;
    if (saved && plan.exitCode !== 0) return { ok: false, output: plan.output };
    if (saved) {
      const other = this.checkOut(code, 1 - at);
      cpSync(stackFolder(folder), stackFolder(other), {
        recursive: true,
        // The configuration names its own folder's way to the state.
        filter: (path) => !/^(\.terraform|cdk\.tf\.json)/.test(basename(path)),
      });
      folder = other;
    }
    const run = await folder.start(["apply", "-auto-approve", "-no-color", ...(saved ? ["plan"] : flags)], { env });
    this.running = [run, folder];
    const { exitCode, output } = await run.result;
    return { ok: exitCode === 0, output: (saved ? plan.output : "") + output, shown };
  }

  private async planned(folder: Deployment, file: string) {
    const plan = ShownPlan.parse((await folder.run(["show", "-json", file])).output);
    const here = stackFolder(folder);
    return new PlannedStack(plan, readManifest(here), new PendingFolder(here), undefined);
  }
}
