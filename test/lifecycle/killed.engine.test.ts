import { existsSync } from "node:fs";
import { join } from "node:path";
import { Output, Script, Secret, Type } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { killEngine } from "../support/processes";
import { until } from "../support/waiting";
import { actionsIn, CREATE, DESTROY, ENGINES, failure, type Scope, track, world } from "../support/world";

/**
 * Kills an apply while two updates are under way, after a third has made Terraform write its state. The two never take
 * effect, unless `land` says so.
 */
async function killDuringUpdates(deployment, api, land = false) {
  let held = 0;
  api.intercept = async (request) => {
    if (request.method !== "PUT") return undefined;
    if (request.body.includes("quick")) return void (await until(() => held === 2));
    if (land) api.handle(request);
    held++;
    return new Promise(() => undefined);
  };
  deployment.transcript = "";
  const run = await deployment.start(["apply", "-auto-approve", "-no-color"]);
  await until(() => deployment.transcript.includes("quick_update_step: Creation complete"));
  await killEngine(run.process.pid, join(deployment.folder, "states/prod.tfstate"));
  await run.result;
  api.intercept = undefined;
}

describe.each(ENGINES)("%s", (engine) => {
  test("updates that Terraform was killed during are finished from a fresh checkout, with and without read", async () => {
    const { code, api, env, deployment } = await world(engine);
    const sized =
      (size: number) =>
      ({ rest }: Scope) => {
        const props = { body: { size }, secrets: { password: { value: Secret.fromEnv("PW"), version: String(size) } } };
        return [rest("plain", props), rest("reading", { ...props, read: true }), rest("quick", props)];
      };
    env.PW = "planted-first-password";
    await code(sized(1)).deploy();
    env.PW = "planted-second-password";
    await killDuringUpdates(code(sized(2)), api);

    const elsewhere = track(deployment.freshCheckout());
    expect(actionsIn(await elsewhere.plan())).toEqual(
      expect.arrayContaining(["update prod/plain", "update prod/reading"]),
    );
    await elsewhere.deploy();
    expect([...api.things.values()].map(({ size, password }) => [size, password])).toEqual(Array(3).fill([2, env.PW]));
    expect((await elsewhere.plan()).changes).toEqual({});
  });
});

test("a killed update that took effect is undone when the code goes back, its secret too", async () => {
  const { code, api, env, deployment } = await world();
  const versioned =
    (version: string) =>
    ({ rest }: Scope) => {
      const secrets = { password: { value: Secret.fromEnv("PW"), version } };
      return [rest("plain", { secrets }), rest("reading", { secrets, read: true }), rest("quick", { secrets })];
    };
  env.PW = "planted-first-password";
  await code(versioned("1")).deploy();
  env.PW = "planted-second-password";
  await killDuringUpdates(code(versioned("2")), api, true);

  env.PW = "planted-first-password";
  await code(versioned("1"), track(deployment.freshCheckout())).deploy();
  expect([...api.things.values()].map(({ password }) => password)).toEqual(Array(3).fill(env.PW));
});

test("a second kill, while the update is sent again, is finished by a plain apply", async () => {
  const { code, api, deployment } = await world();
  const sized = (size: number, quick: number) =>
    code(({ rest }) => [
      rest("plain", { body: { size } }),
      rest("reading", { body: { size }, read: true }),
      rest("quick", { body: { size: quick } }),
    ]);
  await sized(1, 1).deploy();
  await killDuringUpdates(sized(2, 2), api);
  await killDuringUpdates(sized(2, 3), api);

  await deployment.deploy();
  expect(Object.fromEntries([...api.things.values()].map(({ name, size }) => [name, size]))).toEqual({
    plain: 2,
    reading: 2,
    quick: 3,
  });
  expect((await deployment.plan()).changes).toEqual({});
});

test("a rename whose reply was lost does not make a second object", async () => {
  const { code, api, deployment } = await world();
  const named = (name: string) =>
    code(({ rest }) =>
      rest("a", {
        read: true,
        idPath: "name",
        retry: 1,
        body: { name },
        outputs: { id: Output.changing(Type.string) },
      }),
    );
  let name: string;
  api.intercept = ({ method, url, body }) => {
    if (method !== "POST" && url !== `/things/${name}`) return [404];
    if (method !== "GET") name = JSON.parse(body).name;
    return method === "PUT" ? "drop" : [200, { name }];
  };
  await named("a").deploy();
  await failure(named("b").deploy());
  expect(await failure(track(deployment.freshCheckout()).deploy())).toMatch(
    /may have renamed it.*importFrom.*\[update-in-doubt\]/,
  );
  expect(api.seen.filter(({ method }) => method === "POST")).toHaveLength(1);
});

test("a quick apply after a killed create never records the object that the rollback is deleting, and a plain apply makes it again", async () => {
  const { code, api, deployment, project, state } = await world();
  const create = Script.sh(`${CREATE}\n[ -e again ] || { touch made; sleep 60; }`);
  const destroy = Script.sh(`touch deleting; until [ -e again ]; do sleep 0.05; done; sleep 0.5\n${DESTROY}`);
  code(({ thing }) => [
    thing("a", { create, destroy }),
    thing("b", { create: Script.sh(`until [ -e made ]; do sleep 0.05; done\n${CREATE}`) }),
  ]);
  const run = await deployment.start(["apply", "-auto-approve", "-no-color"]);
  await until(() => deployment.transcript.includes("terraform_data.b: Creation complete"));
  await killEngine(run.process.pid, join(deployment.folder, "states/prod.tfstate"));
  await until(() => existsSync(join(project, "deleting")));
  writeFiles(project, { again: "" });
  await deployment.run(["apply", "-auto-approve"]);
  expect(state()).not.toContain("id-1");

  await deployment.deploy();
  expect(api.names()).toEqual(["a", "b"]);
});
