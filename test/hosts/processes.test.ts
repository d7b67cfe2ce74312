import { Collector } from "../../lib/runtime/processes/output";
import { afterTest } from "../support/clean-up";
import { newHost } from "../support/logins";

test("a program has ended though its background child keeps the output open", async () => {
  const { processes, env, project } = newHost();
  const output = new Collector(100);
  const exit = await processes.run({ command: ["sh", "-c", "sleep 20 & echo $!"], env, cwd: project, output });
  const child = Number(output.text);
  expect([exit.code, child > 1]).toEqual([0, true]);
  afterTest(() => process.kill(child));
}, 10_000);
