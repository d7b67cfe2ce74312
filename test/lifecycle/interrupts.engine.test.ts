import { chmodSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { Script } from "cdktf-scripted";
import { onHttpBackend, startBackend } from "../support/backend";
import { scratchFolder } from "../support/clean-up";
import { interrupt } from "../support/interrupts";
import { until } from "../support/waiting";
import { CREATE, ENGINES, failure, type Scope, world } from "../support/world";

test.each(ENGINES)(
  "%s: after an interrupt, every object whose create wrote outputs is in state or deleted, and none is doubled",
  (engine) => expect(interrupt(engine, 2, 14)).resolves.toBeUndefined(),
);

test("a create is rolled back while OpenTofu's new local state is still empty, and again after a destroy", async () => {
  const { code, api, deployment } = await world("tofu");
  code(({ thing }) => thing("a", { create: Script.sh(`${CREATE}\nexit 1`) }));
  for (let round = 0; round < 2; round++) {
    expect(await failure(deployment.deploy())).toContain("was deleted again");
    expect(api.names()).toEqual([]);
    await deployment.destroy();
  }
});

/** Applies, and presses Ctrl-C in the provisioner that has this verb. A shell that stalls there holds the moment. */
async function interruptAt(verb: string, deployment) {
  const bin = scratchFolder({
    sh: `#!/bin/sh\ncase "$*" in *" ${verb}") : > "$0.held"; exec sleep 60 ;; esac\nexec /bin/sh "$@"\n`,
  });
  chmodSync(join(bin, "sh"), 0o755);
  const run = await deployment.start(["apply", "-auto-approve"], { env: { PATH: bin + delimiter + process.env.PATH } });
  await until(() => existsSync(join(bin, "sh.held")));
  process.kill(-run.process.pid, "SIGINT");
  expect((await run.result).exitCode).toBe(1);
}

test.each([...ENGINES.map((engine) => [engine, false] as const), ["terraform", true] as const])(
  "%s: after Ctrl-C in the update block that follows a create, no update is sent (read: %s)",
  async (engine, read) => {
    const { code, apply, api, pendingFiles } = await world(engine);
    const sized = (size: number) => (scope: Scope) => scope.rest("a", { body: { size }, read });
    await interruptAt("update", code(sized(1)));
    expect(api.names()).toContain("a");
    expect(await apply(sized(1))).toEqual([]);
    expect(await apply(sized(2))).toEqual(["PUT a"]);
    expect(pendingFiles()).toEqual([]);
  },
);

test("a change that comes after such a Ctrl-C is sent", async () => {
  const { code, apply, api } = await world();
  await interruptAt(
    "update",
    code(({ rest }) => rest("a", { body: { size: 1 } })),
  );
  expect([await apply(({ rest }) => rest("a", { body: { size: 2 } })), api.only().size]).toEqual([["PUT a"], 2]);
});

test("after Ctrl-C in the review that ends an apply without the look-up, nothing is made again", async () => {
  const { code, apply, api, pendingFiles } = await world();
  await interruptAt(
    "review",
    code(({ thing }) => thing("a")),
  );
  expect([await apply(({ thing }) => thing("a")), api.names(), pendingFiles()]).toEqual([[], ["a"], []]);
});

test.each(ENGINES)(
  "%s: a colleague's update that failed after it took effect is undone, though this folder last saw the object as created",
  async (engine) => {
    const { code, api, env, colleague } = await world(engine);
    env.TF_HTTP_ADDRESS = `${(await startBackend()).url}/prod`;
    const sized = (size: number, folder?) =>
      onHttpBackend(code(({ rest }) => rest("a", { body: { size }, retry: 1 }), folder));
    await sized(1).deploy();
    api.intercept = (request) => (api.handle(request), "drop");
    await failure(sized(2, colleague()).deploy());
    api.intercept = undefined;
    expect([...api.things.values()]).toMatchObject([{ size: 2 }]);
    await sized(1).deploy();
    expect([...api.things.values()]).toMatchObject([{ size: 1 }]);
  },
);

test("on a remote backend too, no update follows a create that Ctrl-C cut short", async () => {
  const { code, api, env } = await world();
  env.TF_HTTP_ADDRESS = `${(await startBackend()).url}/prod`;
  const deployment = onHttpBackend(code(({ rest }) => rest("a")));
  for (let round = 0; round < 2; round++) await interruptAt("update", deployment);
  await deployment.deploy();
  expect(api.writes).toEqual(["POST a"]);
});
