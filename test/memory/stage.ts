// A stage with no engine and no server: the real core and runtime, between a model of the engine and a driver in memory.
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { resourceIn } from "../../lib/cli/sync";
import { PlannedStack } from "../../lib/diff/planned-stack";
import { readDiff } from "../../lib/diff/read-diff";
import { ShownPlan } from "../../lib/protocol/shown-plan";
import { PENDING_FOLDER } from "../../lib/state/addresses";
import { LOCK_FILE, mergeLocked, readLock, writeLock } from "../../lib/state/lock-file";
import { PendingFolder } from "../../lib/state/pending";
import { StoredState } from "../../lib/state/state";
import { type Code, PASSWORD } from "../matrix/code";
import { type Outcome, type Play, type Signal, Stage } from "../matrix/stage";
import { scratchFolder } from "../support/clean-up";
import { Collections } from "../support/collections";
import { LocalAgent } from "./agent";
import { Apply, type Cut } from "./apply";
import { Blocks } from "./blocks";
import { memoryDrivers } from "./driver";
import { Plan } from "./plan";
import { type Configuration, synthesize } from "./synth";

export class MemoryStage extends Stage {
  /** A remote backend gets the state only at the end of a run. */
  static async start(_engine: string, remote: boolean) {
    return new MemoryStage(remote);
  }

  private readonly folders = [scratchFolder(), scratchFolder()];
  private readonly stateFile = join(this.folders[0], "state");
  private blocks = new Blocks();
  private configuration: Configuration;
  private strike: (signal: Signal, delay: number) => void;

  private constructor(private readonly remote: boolean) {
    super("memory", Collections.inMemory());
    this.save(this.blocks);
  }

  checkOut(code: Code, at = 0) {
    if (code !== this.code || this.lock !== this.configuration.lock)
      this.configuration = synthesize(
        code,
        this.api.hosts.map(({ url }) => url),
        this.folders[at],
        this.lock,
      );
    [this.code, this.lock] = [code, this.configuration.lock];
  }

  get state() {
    return this.blocks.asState();
  }

  async nextChanges(at: number) {
    const agent = this.agentIn(at, ["plan"], {});
    const plan = new Plan(this.configuration, this.blocks.copy(), []);
    await plan.make(agent).finally(() => agent.end());
    if (plan.error) throw new Error(plan.error);
    return readDiff(this.planned(plan, at)).changes;
  }

  async signal(signal: Signal, delay: number) {
    this.strike(signal, delay);
  }

  loseFolder(at: number) {
    rmSync(join(this.folders[at], PENDING_FOLDER), { recursive: true, force: true });
  }

  protected async sync(at: number) {
    const file = join(this.folders[at], LOCK_FILE);
    writeFileSync(file, this.lock);
    writeLock(
      file,
      "prod",
      mergeLocked(readLock(file, "prod"), ...StoredState.parse(this.state).objects.map(resourceIn)),
    );
    this.lock = readFileSync(file, "utf8");
  }

  protected async run(code: Code, { command, folder = 0, args = [], env, saved, diff }: Play): Promise<Outcome> {
    this.checkOut(code, folder);
    const flags = [...args, ...(command === "destroy" ? ["-destroy"] : [])];
    const planner = this.agentIn(folder, [saved ? "plan" : "apply", ...flags], env);
    const plan = new Plan(this.configuration, this.blocks.copy(), flags);
    await plan.make(planner);
    if (plan.error || saved) await planner.end();
    if (plan.error) return { ok: false, output: `${planner.output}\n${plan.error}` };
    const shown = diff ? this.diffOf(this.planned(plan, folder)) : undefined;
    if (!saved) return { ok: await this.apply(plan, planner, folder), output: planner.output, shown };

    const [from, to] = [folder, 1 - folder].map((at) => join(this.folders[at], PENDING_FOLDER));
    if (existsSync(from)) cpSync(from, to, { recursive: true });
    writeFileSync(join(this.folders[1 - folder], "plan"), plan.blocks.asPlan(plan.changes, plan.queries));
    const agent = this.agentIn(1 - folder, ["apply", "plan"], env);
    return { ok: await this.apply(plan, agent, 1 - folder), output: planner.output + agent.output, shown };
  }

  private async apply(plan: Plan, agent: LocalAgent, at: number) {
    let isEngineKilled = false;
    let last: Blocks;
    const apply = new Apply(plan, agent, this.folders[at], (blocks) =>
      this.remote ? (last = blocks) : this.save(blocks),
    );
    this.strike = (signal, delay) => {
      const cuts: Record<Signal, Cut[]> = {
        SIGINT: ["tainted", "tainted", "whole"],
        "kill engine": [delay % 2 ? "absent" : "whole", "absent", "whole"],
        "kill agent": ["tainted", "tainted", "tainted"],
      };
      // The step is under way, has just ended, or has been noted by the engine.
      const moment = [60, 120, Infinity].findIndex((end) => delay < end);
      apply.cut = cuts[signal][moment];
      isEngineKilled = signal === "kill engine";
      if (signal === "kill agent") agent.kill();
      else if (moment === 0) agent.interrupt();
    };
    const ok = await apply.run();
    if (last && !isEngineKilled) this.save(last);
    await agent.end();
    return ok;
  }

  private save(blocks: Blocks) {
    this.blocks = blocks.copy();
    writeFileSync(this.stateFile, this.state);
  }

  private planned(plan: Plan, at: number) {
    const shown = ShownPlan.parse(plan.blocks.asPlan(plan.changes, plan.queries));
    return new PlannedStack(shown, this.configuration.manifest, new PendingFolder(this.folders[at]), undefined);
  }

  private agentIn(at: number, [command, ...flags]: string[], env: Record<string, string>) {
    const agent: LocalAgent = new LocalAgent({
      folder: this.folders[at],
      manifest: this.configuration.manifest,
      // An agent that is killed hears no answer.
      drivers: memoryDrivers((request) =>
        this.api.answer(request).then((answer) => (agent.isKilled ? new Promise(() => undefined) : answer)),
      ),
      args: [command, `-state=${this.stateFile}`, ...flags],
      env: { TOKEN: "a-token-in-memory", PW: PASSWORD, ...env },
    });
    return agent;
  }
}
