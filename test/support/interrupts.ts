import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Script } from "cdktf-scripted";
import fc from "fast-check";
import { SEED } from "./awkward";
import { until } from "./waiting";
import { CREATE, unwrapped, update, world } from "./world";

/** Interrupts an apply of `count` objects at a seeded moment, `rounds` times. Every other round applies again. */
export async function interrupt(engine: string, rounds: number, count: number) {
  const { code, api, deployment, project, state } = await world(engine);
  const log = join(project, "claimed");
  const create = Script.sh(`${CREATE}\n{ cat "$OUTPUTS_FILE"; echo; } >> claimed`);
  code(({ thing }) =>
    Array.from({ length: count }, (_, index) => thing(`t${index}`, { create, update: index % 8 ? undefined : update })),
  );
  const claims = () => (existsSync(log) ? readFileSync(log, "utf8").match(/id-\d+/g) : undefined) ?? [];
  const moment = fc.record({
    claimed: fc.integer({ min: 1, max: count }),
    delay: fc.nat(60),
    wholeGroup: fc.boolean(),
  });

  let cutShort = 0;
  for (const [round, { claimed, delay, wholeGroup }] of fc
    .sample(moment, { ...SEED, numRuns: rounds, unbiased: true })
    .entries()) {
    rmSync(log, { force: true });
    api.things.clear();
    api.takeWrites();
    const run = await deployment.start(["apply", "-auto-approve"]);
    await until(() => claims().length >= claimed, 60, 2);
    await setTimeout(delay);
    if (run.process.exitCode === null) process.kill(wholeGroup ? -run.process.pid : run.process.pid, "SIGINT");
    const { exitCode, output } = await run.result;
    if (exitCode !== 0) cutShort++;

    // A script that was stopped between its request and the reply has claimed nothing, and is beyond the promise.
    const ours = claims();
    assert.ok(ours.length > 0, "no create wrote its outputs");
    const unclaimed = [...api.things.keys()].filter((id) => !ours.includes(id));
    const kept = () => [...api.things.keys()].filter((id) => !unclaimed.includes(id));
    if (round % 2 === 1) {
      // The next create of such a script stops, and says how to go on.
      const { output: again } = await deployment.run(["apply", "-auto-approve", "-no-color"]);
      const stopped = [...unwrapped(again).matchAll(/SCRIPTED_FORGET='([^']*)'/g)].map(([, name]) => name);
      await deployment.deploy({ env: { SCRIPTED_FORGET: stopped.join() } });
      const recorded = [...api.things].filter(([id]) => state().includes(`\\"${id}\\"`));
      assert.deepEqual(
        kept().filter((id) => !recorded.some(([other]) => other === id)),
        [],
        "objects are not in state",
      );
      assert.deepEqual([recorded.length, new Set(recorded.map(([, thing]) => thing.name)).size], [count, count]);
    }
    const said = await deployment.destroy();
    assert.deepEqual(kept(), [], `${kept()} left after destroy:\n${output}\n${said}`);
    assert.deepEqual(
      api.writes.filter((write) => write.startsWith("PUT")),
      [],
    );
  }
  assert.ok(cutShort >= Math.floor(rounds * 0.75), `only ${cutShort} applies were cut short`);
}
