// Takes one stack, with every kind of a server, through its steps. Each is judged by what the server then holds.
import { isDeepStrictEqual } from "node:util";
import { TerraformStack } from "cdktf";
import { Deployment } from "cdktf-scripted/testing";
import { afterTest, scratchFolder } from "../../test/support/clean-up";
import { type Fields, isFields, type Kind, overlaid, type Props, type Server } from "./kind";

const STACK = "prod";
const FAILED = "FAILED";

/** One kind's code as it is now, what the server had at the last look, and its row of the table. */
interface Entry {
  readonly name: string;
  readonly kind: Kind;
  props: Props;
  body: Fields;
  held: Fields;
  readonly row: Record<string, string>;
}

function nested(path: string[], value: unknown): Fields {
  return path.reduceRight((inner, name) => ({ [name]: inner }), value) as Fields;
}

function differences(wanted: unknown, held: unknown, path: string[] = []): string[] {
  if (isFields(wanted) && isFields(held))
    return Object.keys({ ...wanted, ...held }).flatMap((name) =>
      differences(wanted[name], held[name], [...path, name]),
    );
  if (isDeepStrictEqual(wanted, held)) return [];
  return [`${path.join(".") || "the object"} is ${JSON.stringify(held)}, not ${JSON.stringify(wanted)}`];
}

export class Trial {
  private readonly entries: Entry[];
  private readonly deployment: Deployment;
  private hasFailed = false;

  constructor(
    private readonly server: Server,
    private readonly isVerbose: boolean,
  ) {
    this.entries = Object.entries(server.kinds).map(([name, kind]) => ({
      name,
      kind,
      props: kind.props,
      body: kind.body,
      held: {},
      row: {},
    }));
    const project = scratchFolder({ "cdktf.json": JSON.stringify({ sendCrashReports: false }) });
    this.deployment = new Deployment({ project, env: server.env });
    afterTest(() => this.deployment.remove());
  }

  /** Prints the table, and gives whether every step has passed. */
  async run(): Promise<boolean> {
    await this.create();
    await this.plan("plan 1");
    await this.setByHand();
    await this.write("update", ({ change, spelt }) => [change, spelt?.change ?? change]);
    await this.plan("plan 2");
    await this.write(
      "drop",
      ({ drop }) => drop && [nested(drop.path, undefined), nested(drop.spelt ?? drop.path, drop.leaves)],
    );
    await this.plan("plan 3");
    await this.destroy();
    console.table(Object.fromEntries(this.entries.map(({ name, row }) => [name, row])));
    return !this.hasFailed;
  }

  private async create(): Promise<void> {
    const stops = await this.engine("apply");
    for (const entry of this.entries) {
      const held = await entry.kind.look();
      entry.held = held ?? {};
      this.judge(entry, "create", [
        ...stops(entry),
        ...differences(overlaid(entry.held, entry.kind.spelt?.body ?? entry.body), held),
      ]);
    }
  }

  private async plan(step: string): Promise<void> {
    const plan = await this.deployment.plan().catch((error: Error) => error);
    if (plan instanceof Error) console.log(plan.message);
    const blocks = plan instanceof Error ? [] : Object.keys(plan.changes);
    const isIts = (block: string, { name }: Entry): boolean => new RegExp(`\\.${name}(_|$)`).test(block);
    const strays = blocks.filter((block) => !this.entries.some((entry) => isIts(block, entry)));
    for (const entry of this.entries) {
      const changes = [...blocks.filter((block) => isIts(block, entry)), ...strays].map(
        (block) => `${block} would change`,
      );
      this.judge(entry, step, plan instanceof Error ? ["the plan has failed"] : changes, "empty");
    }
  }

  private async setByHand(): Promise<void> {
    for (const entry of this.entries) {
      const { byHand } = entry.kind;
      entry.row["by hand"] = "no field";
      if (!byHand) continue;
      const whole = overlaid(entry.held, byHand.fields);
      const isNew = differences(whole, entry.held).length > 0;
      const refusal = await byHand.write(whole).then(
        () => [],
        (error: Error) => [error.message],
      );
      const problems = [
        ...refusal,
        ...(isNew ? [] : ["it had those values already"]),
        ...(await this.look(entry, whole)),
      ];
      this.judge(entry, "by hand", problems, "set");
    }
  }

  /**
   * `edit` gives what is laid over the code, and what that must lay over the object. Nothing else of it may change.
   * A stop is right only where the kind has a way out, and the server still has the object as it was.
   */
  private async write(step: "update" | "drop", edit: (kind: Kind) => [Fields, Fields] | undefined): Promise<void> {
    for (const entry of this.entries) entry.body = overlaid(entry.body, edit(entry.kind)?.[0] ?? {});
    const stops = await this.engine("apply");
    const stopped: [Entry, Fields][] = [];
    for (const entry of this.entries) {
      const { kind, held } = entry;
      const wanted = overlaid(held, edit(kind)?.[1] ?? {});
      const wayOut = kind.waysOut?.[step];
      if (!wayOut) {
        const logs = step === "drop" ? kind.drop?.logs : undefined;
        const unexpected = stops(entry).filter((line) => logs === undefined || !line.includes(logs));
        if (logs !== undefined && unexpected.length === stops(entry).length) unexpected.push(`the log lacks ${logs}`);
        const verdict = step === "update" ? (kind.byHand ? "changed, kept" : "changed") : "cleared";
        this.judge(
          entry,
          step,
          [...unexpected, ...(await this.look(entry, wanted))],
          edit(kind) ? verdict : "not tried",
        );
        continue;
      }
      const isTold = Object.keys(wayOut).every((setting) => stops(entry).join().includes(setting));
      const problems = isTold && stops(entry).length > 0 ? [] : ["no stop has given the way out", ...stops(entry)];
      this.judge(entry, step, [...problems, ...(await this.look(entry, held))]);
      entry.props = { ...entry.props, ...wayOut };
      stopped.push([entry, wanted]);
    }
    if (stopped.length === 0) return;
    const again = await this.engine("apply");
    for (const entry of this.entries) {
      const wanted = stopped.find(([one]) => one === entry)?.[1];
      const problems = [...again(entry), ...(await this.look(entry, wanted ?? entry.held))];
      this.judge(entry, step, problems, wanted ? "stop, way out" : entry.row[step]);
    }
  }

  private async destroy(): Promise<void> {
    const stops = await this.engine("destroy");
    for (const entry of this.entries)
      this.judge(entry, "destroy", [...stops(entry), ...differences(undefined, await entry.kind.look())], "gone");
  }

  /** Where the server's object is not as wanted. */
  private async look(entry: Entry, wanted: Fields): Promise<string[]> {
    const held = await entry.kind.look();
    entry.held = held ?? {};
    const moving = [...this.server.moving, ...(entry.kind.moving ?? [])];
    const without = Object.fromEntries(moving.map((name) => [name, undefined]));
    return differences(overlaid(wanted, without), held && overlaid(held, without));
  }

  /** Runs the engine on the code as it is now, and gives each kind's failures and warnings. A failure that names no kind is everyone's. */
  private async engine(command: "apply" | "destroy"): Promise<(entry: Entry) => string[]> {
    this.deployment.synth((app) => {
      const stack = new TerraformStack(app, STACK);
      const api = this.server.api(stack, this.server.url);
      for (const { name, kind, props, body } of this.entries) {
        const readAs =
          kind.readAs && Object.fromEntries(Object.entries(kind.readAs).filter(([field]) => field in body));
        api.resource(stack, name, { readAs, ...props, body } as Props);
      }
    });
    const { exitCode, output } = await this.deployment.run([command, "-auto-approve", "-no-color"]);
    console.log(this.isVerbose ? output : `  ${command} has exited with ${exitCode}`);
    const errors = output
      .split(/^Error: /m)
      .slice(1)
      .map((error) => error.replace(/\s+/g, " "));
    const of = ({ name }: Entry): string[] => errors.filter((error) => error.includes(`${STACK}/${name}: `));
    const strays = errors.filter((error) => !this.entries.some((entry) => of(entry).includes(error)));
    const unexplained = exitCode !== 0 && errors.length === 0 ? [output] : strays;
    const warnings = output.match(/\S+: warning: .*/g) ?? [];
    return (entry) => [
      ...of(entry),
      ...unexplained,
      ...warnings.filter((line) => line.startsWith(`${STACK}/${entry.name}: `)),
    ];
  }

  private judge({ name, row }: Entry, step: string, problems: string[], verdict = "ok"): void {
    for (const problem of problems) console.log(`${FAILED}: ${name}, ${step}: ${problem}`);
    if (problems.length > 0) this.hasFailed = true;
    if (row[step] !== FAILED) row[step] = problems.length > 0 ? FAILED : verdict;
  }
}
