import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DataResource } from "cdktf";
import { Script } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { agentOf, isRunning } from "../support/processes";
import { until } from "../support/waiting";
import { CREATE, ONE_ENGINE, failure, unwrapped, world } from "../support/world";

/** Makes its object, and then hangs, deaf to SIGTERM, with a child. */
const HANGS = `trap '' TERM\n${CREATE}\nsleep 300 &\necho "$$ $!" > pids.new; mv pids.new pids\nwait`;

async function hanging(engine: string) {
  const all = await world(engine);
  const run = await all
    .code(({ thing }) => thing("a", { create: Script.sh(HANGS) }))
    .start(["apply", "-auto-approve", "-no-color"]);
  const file = join(all.project, "pids");
  await until(() => existsSync(file));
  const pids = [...readFileSync(file, "utf8").trim().split(" ").map(Number), agentOf(all.deployment)];
  expect(pids.filter(isRunning)).toHaveLength(3);
  const ended = async () => {
    const { exitCode, output } = await run.result;
    await until(() => !pids.some(isRunning), 5);
    expect(exitCode).not.toBe(0);
    expect(readdirSync(join(all.deployment.folder, "tmp"))).toEqual([]);
    expect(all.deployment).not.toContainSecret(...all.credentials());
    return unwrapped(output);
  };
  return { ...all, engine: run.process.pid, agent: pids[2], ended };
}

describe.each(ONE_ENGINE)("%s", (name) => {
  test.each([
    ["Ctrl-C", -1, "SIGINT"],
    ["SIGINT to the engine alone", 1, "SIGINT"],
    ["a killed engine", 1, "SIGKILL"],
  ])("%s stops the script and deletes what it had made", async (_, sign, signal) => {
    const { engine, ended, api } = await hanging(name);
    process.kill(sign * engine, signal);
    await ended();
    expect(api.writes).toEqual(["POST a", "DELETE a"]);
  });
});

test("a killed agent stops the script, leaves no token, and says what may be left", async () => {
  const { agent, ended } = await hanging("terraform");
  process.kill(agent, "SIGKILL");
  expect(await ended()).toContain("prod/a: create was stopped, because the agent was killed");
});

test("an agent that is asked to end rolls back first", async () => {
  const { agent, ended, api } = await hanging("terraform");
  process.kill(agent, "SIGTERM");
  expect(await ended()).toContain("prod/a: create was stopped");
  expect(api.names()).toEqual([]);
});

test("an agent that is killed between scripts is replaced", async () => {
  const { code, deployment, api, project } = await world();
  code(({ thing, stack }) => {
    const command = `touch '${project}/between'; until [ -e '${project}/go' ]; do sleep 0.05; done`;
    const pause = new DataResource(stack, "pause", {
      dependsOn: [thing("a")],
      provisioners: [{ type: "local-exec", command }],
    });
    thing("b", { dependsOn: [pause] });
  });
  const deploying = deployment.deploy();
  await until(() => existsSync(join(project, "between")));
  process.kill(agentOf(deployment), "SIGKILL");
  writeFiles(project, { go: "" });
  await deploying;
  expect(api.names()).toEqual(["a", "b"]);
});

test("a timeout stops the script and its children, and rolls back", async () => {
  const { code, project, api } = await world();
  const output = await failure(code(({ thing }) => thing("a", { create: Script.sh(HANGS), timeout: 2 })).deploy());
  expect(output).toContain('prod/a: create ran past 2s and was stopped. Raise "timeout" if that is normal.');
  expect(readFileSync(join(project, "pids"), "utf8").trim().split(" ").map(Number).filter(isRunning)).toEqual([]);
  expect(api.names()).toEqual([]);
});

test("a background child that keeps the output open does not hold up the apply, or outlive it", async () => {
  const { apply, project } = await world();
  expect(
    await apply(({ thing }) => thing("a", { create: Script.sh(`sleep 300 &\necho $! > pid\n${CREATE}`) })),
  ).toEqual(["POST a"]);
  expect(isRunning(Number(readFileSync(join(project, "pid"), "utf8")))).toBe(false);
});

test("a run that starts during an earlier one's rollback waits for it", async () => {
  const { engine, api, code, deployment } = await hanging("terraform");
  process.kill(engine, "SIGKILL");
  await until(() => !isRunning(engine));
  await code(({ thing }) => thing("a")).deploy();
  expect(api.writes).toEqual(["POST a", "DELETE a", "POST a"]);
  expect((await deployment.plan()).changes).toEqual({});
});
