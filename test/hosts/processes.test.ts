import { Collector } from "../../lib/runtime/processes/output";
import { afterTest } from "../support/clean-up";
import { newHost } from "../support/logins";
import { isRunning } from "../support/processes";

test("a program has ended though its background child keeps the output open", async () => {
  const { processes, env, project } = newHost();
  const output = new Collector(100);
  const exit = await processes.run({ command: ["sh", "-c", "sleep 20 & echo $!"], env, cwd: project, output });
  const child = Number(output.text);
  expect([exit.code, child > 1]).toEqual([0, true]);
  afterTest(() => process.kill(child));
}, 10_000);

test("what a step leaves running is stopped, unless it has a session of its own", async () => {
  const { processes, env, project } = newHost();
  const [output, onLeftRunning] = [new Collector(100), jest.fn()];
  const command = ["sh", "-c", "sleep 20 >/dev/null 2>&1 & echo $!; setsid sleep 20 >/dev/null 2>&1 & echo $!"];
  await processes.run({ command, env, cwd: project, output, onLeftRunning });
  const children = output.text.trim().split("\n").map(Number);
  afterTest(() => process.kill(children[1]));
  expect([children.map(isRunning), onLeftRunning.mock.calls.length]).toEqual([[false, true], 1]);
});
