// npm run bench [-- --size 100 --rounds 1 --only Rest]. Prints the figures of docs/performance.md.
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { Script, ScriptResource } from "cdktf-scripted";
import { cleanUp } from "../../test/support/clean-up";
import useTools from "../environment.cjs";
import { BARE, broker, CONTENDERS, FOR_EACH, REST, RESTAPI, type Scene } from "./contenders";
import { type Cycle, cycle, LIMIT, type Setting, setUp } from "./cycle";

const { values: flags } = parseArgs({
  options: { size: { type: "string" }, rounds: { type: "string", default: "3" }, only: { type: "string" } },
});

const row = (...cells: (string | number)[]): void => console.log(`| ${cells.join(" | ")} |`);
const total = ({ apply, plan, destroy }: Cycle): number => apply + plan + destroy;

function median<T>(values: T[], by: (value: T) => number): T {
  return values.toSorted((a, b) => by(a) - by(b))[Math.floor(values.length / 2)];
}

async function compare(setting: Setting, names: string[], rounds = Number(flags.rounds)): Promise<void> {
  const base = setting.remote ? RESTAPI : BARE;
  const chosen = names.filter((name) => name === base || new RegExp(flags.only ?? "").test(name));
  const cycles = new Map(chosen.map((name) => [name, [] as Cycle[]]));
  // Round by round, so that a slow minute on the machine falls on all alike.
  for (let round = 0; round < rounds; round++)
    for (const [name, all] of cycles) all.push(await cycle(CONTENDERS[name], setting));

  console.log(
    `\n${setting.size} objects, ${setting.remote ? "http backend, 200 ms API" : "local state, instant API"}\n`,
  );
  const columns = ["Apply", "Plan", "Destroy", "Total", `Ratio to ${base}`, "Logins", "Requests", "State for each, KB"];
  row("How", ...columns, "Engine, MB", "Agent, MB");
  row(...Array<string>(columns.length + 3).fill("---"));
  for (const [name, all] of cycles) {
    const middle = median(all, total);
    const { apply, plan, destroy, logins, requests, stateBytes, peaks } = middle;
    const times = [apply, plan, destroy, total(middle)].map((time) =>
      time === Infinity ? `over ${LIMIT}` : time.toFixed(1),
    );
    const ratio = total(middle) / total(median(cycles.get(base), total));
    const sizes = [(stateBytes / setting.size / 1000).toFixed(1), peaks.engine.toFixed(0), peaks.agent.toFixed(0)];
    row(name, ...times, ratio.toFixed(2), logins, requests, ...sizes);
  }
}

/** Reads the agent's peak from /proc, so it needs Linux. A script's parent is the agent. */
async function agentPeak(script: string): Promise<string> {
  const create = Script.sh(`${script}; grep VmHWM "/proc/$PPID/status"`);
  const contender = (scene: Scene): void =>
    void new ScriptResource(scene.stack, "loud", { auth: broker(scene), create, destroy: Script.sh("true") });
  const { deployment } = await setUp(contender, { remote: true, size: 1 });
  const output = await deployment.deploy();
  await cleanUp();
  return (Number(/\): VmHWM:\s*(\d+) kB/.exec(output.slice(-5000))[1]) / 1000).toFixed(0);
}

async function synthSeconds(size: number): Promise<string> {
  const times: number[] = [];
  for (let round = 0; round < 5; round++) times.push((await setUp(CONTENDERS[REST], { remote: false, size })).synth);
  await cleanUp();
  return median(times, Number).toFixed(2);
}

async function main(): Promise<void> {
  useTools();
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}`;
  console.log(`${machine}. Seconds, of the median round of ${flags.rounds}.`);
  for (const remote of [true, false])
    await compare({ remote, size: Number(flags.size ?? 100) }, Object.keys(CONTENDERS));
  if (flags.size !== undefined || flags.only !== undefined) return;

  console.log(`\nSynth: ${await synthSeconds(100)} s for 100 resources, and ${await synthSeconds(1000)} s for 1,000`);
  const flood = 'yes "$(printf %0999d 0) and $ACCESS_TOKEN" | head -c 50000000; echo';
  console.log(`The agent's peak memory while a script prints 50 MB: ${await agentPeak(flood)} MB`);
  await compare({ remote: true, size: 1000 }, [RESTAPI, REST, FOR_EACH], 1);
}

void main();
