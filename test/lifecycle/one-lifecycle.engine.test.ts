// What holds for every resource with update, read or forEach, and what one with only create and destroy does without.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator } from "cdktf";
import { Output, RestResource, Script, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { scratchFolder, writeFiles } from "../support/clean-up";
import { ExampleProject } from "../support/project";
import { team, type Team } from "../support/team";
import {
  actionsIn,
  DESTROY,
  driftIn,
  failure,
  NEW_ENGINES,
  ONE_ENGINE,
  refuseUpdates,
  type Scope,
  track,
  update,
  world,
} from "../support/world";

describe.each(ONE_ENGINE)("%s, without read", (engine) => {
  test("after a refused update, a fresh runner's destroy gets the last inputs that worked", async () => {
    const { apply, code, api, deployment, project } = await world(engine);
    const destroy = Script.sh(`echo "$INPUT_SIZE" > last\n${DESTROY}`);
    const sized = (size: number) => (scope: Scope) => scope.thing("a", { update, destroy, inputs: { size } });
    await apply(sized(1));
    await apply(sized(2));
    api.intercept = refuseUpdates;
    await failure(code(sized(3)).deploy());
    await track(deployment.freshCheckout()).destroy();
    expect([readFileSync(join(project, "last"), "utf8"), api.names()]).toEqual(["2\n", []]);
  });

  test("a refused key leaves its siblings recorded for a fresh runner, although there is no update step", async () => {
    const { code, api, deployment } = await world(engine);
    api.intercept = ({ body }) => (body.includes('"name":"y"') ? [400] : undefined);
    const forEach = () => TerraformIterator.fromList(["x", "y", "z"]);
    await failure(
      code(({ thing }) => ((keys) => thing("a", { forEach: keys, inputs: { name: keys.key } }))(forEach())).deploy(),
    );
    api.intercept = undefined;
    api.takeWrites();
    await track(deployment.freshCheckout()).deploy();
    expect([api.writes, api.names()]).toEqual([["POST y"], ["x", "y", "z"]]);
  });

  test("a replace that a killed engine never saved deletes nothing when its folder applies again", async () => {
    const { apply, api, backend, code } = await team(engine, { read: false, remote: true });
    const tiered = (tier: number) => (scope: Team) =>
      scope.rest("a", {
        id: "a",
        path: "/named/{id}",
        methods: { create: "PUT" },
        body: { tier },
        replaceOn: ["tier"],
      });
    await apply(tiered(1));
    const run = await code(tiered(2)).start(["apply", "-auto-approve", "-no-color"]);
    backend.onWrite = () => {
      if (api.objects.get("/named/a")?.tier === 2) run.process.kill("SIGKILL");
      return false;
    };
    await run.result;
    backend.onWrite = undefined;
    expect([await apply(tiered(2)), api.objects.get("/named/a").tier]).toEqual([["PUT /named/a"], 2]);
    expect((await code(tiered(2)).plan()).diff).toMatchObject({ changes: [], warnings: [] });
  });
});

test("a new object that its first read does not find stops that apply and the next plan, which offers read: false", async () => {
  const { apply, api, deployment } = await world();
  api.intercept = ({ method }) => (method === "GET" ? [404, {}] : undefined);
  expect(await failure(apply(({ rest }) => rest("a", { read: true })))).toContain("read does not show the object");
  expect(await failure(deployment.deploy())).toContain("set read: false");
  expect([await apply(({ rest }) => rest("a", { read: false })), api.names()]).toEqual([[], ["a"]]);
});

test("an object that is restored with its state after a destroy is not made again", async () => {
  const { apply, api, deployment, state } = await world();
  const importFrom = { id: api.add({ name: "a" }) };
  const imported = (scope: Scope) => scope.rest("a", { importFrom });
  await apply(imported);
  const [backup, things] = [state(), new Map(api.things)];
  await deployment.destroy();
  api.things = things;
  writeFiles(deployment.folder, { "states/prod.tfstate": backup });
  expect([await apply(imported), api.names()]).toEqual([[], ["a"]]);
});

test("a resource that loses its update step is compared with what was last applied, and not with its create", async () => {
  const { apply, api } = await world();
  for (const size of [1, 2]) await apply(({ thing }) => thing("a", { update, inputs: { size } }));
  expect(await apply(({ thing }) => thing("a", { inputs: { size: 2 } }))).toEqual([]);
  expect([await apply(({ thing }) => thing("a", { inputs: { size: 1 } })), api.only().size]).toEqual([
    ["DELETE a", "POST a"],
    1,
  ]);
});

test("new RestResource reads unless told not to, and an object that no read has found is not made twice", async () => {
  const { apply, code, api } = await world();
  const plain =
    (props: object) =>
    ({ stack, auth }: Scope) =>
      new RestResource(stack, "a", { auth, baseUrl: api.url, path: "/things", body: { name: "a" }, ...props });
  await apply(plain({ read: false }));
  expect(api.seen.map(({ method }) => method)).toEqual(["POST"]);

  api.intercept = ({ method }) => (method === "GET" ? [404, {}] : undefined);
  expect(await failure(code(plain({})).deploy())).toContain("set read: false");
  expect([await apply(plain({ read: false })), api.names()]).toEqual([[], ["a"]]);

  api.intercept = undefined;
  api.only().name = "by hand";
  expect(await apply(plain({}))).toEqual(["PUT by hand"]);
  api.things.clear();
  expect(await apply(plain({}))).toEqual(["POST a"]);
});

test.each(NEW_ENGINES)(
  "%s: a read logs in with the sensitive output of a resource that has an update step",
  async (engine) => {
    const { code, api, tokens } = await world(engine);
    const key = tokens.issue();
    api.present = (thing) => (thing.name === "maker" ? { key, ...thing } : thing);
    const deployment = code(({ rest, stack }) => {
      const maker = rest("maker", { outputs: { key: Output.sensitive(Type.string) } });
      const auth = new TokenBroker(stack, "made", { source: TokenSource.fromTerraform(maker.outputs["key"]) });
      rest("user", { auth, read: true });
      rest("other", {
        auth: undefined,
        read: true,
        headers: { Authorization: Secret.fromTerraform(`Bearer ${maker.outputs["key"]}`) },
      });
    });
    await deployment.deploy();
    for (const thing of api.things.values()) if (thing.name !== "maker") thing.name = "by hand";
    const plan = await deployment.plan();
    expect([actionsIn(plan), driftIn(plan), plan.diff.warnings]).toEqual([
      ["update prod/other", "update prod/user"],
      ["name", "name"],
      [],
    ]);
    await deployment.deploy();
    expect([api.names(), deployment.transcript.includes(key)]).toEqual([["maker", "other", "user"], false]);
  },
);

test("create and destroy alone, and a provisioner, deploy with no provider to be had, and no plan reads state", async () => {
  const { api, tokens } = await world();
  const mirror = scratchFolder();
  writeFiles(mirror, {
    "empty.tfrc": `provider_installation {\n  filesystem_mirror {\n    path = ${JSON.stringify(mirror)}\n  }\n}\n`,
  });
  const env = {
    TF_CLI_CONFIG_FILE: join(mirror, "empty.tfrc"),
    TOKEN: tokens.issue(),
    SCRIPTED_STATE_FILE: "no such file",
  };
  const project = new ExampleProject("bare", env).linked();
  writeFiles(project.folder, {
    "examples/bare/main.ts": `import { App, DataResource, TerraformStack } from "cdktf";
      import { RestResource, Script, Secret, TokenBroker, TokenSource } from "cdktf-scripted";
      const app = new App();
      const stack = new TerraformStack(app, "bare");
      const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
      const secrets = { password: { value: Secret.fromEnv("TOKEN"), version: "1" } };
      new RestResource(stack, "a", { auth, baseUrl: "${api.url}", path: "/things", body: { name: "a" }, secrets, read: false, requests: { update: false } });
      new DataResource(stack, "b", { provisioners: [auth.provisioner({ when: "destroy", script: Script.sh("touch destroyed") })] });
      app.synth();`,
  });
  await project.run(["cdktf", "deploy", "--auto-approve"]);
  await project.synth();
  expect([api.names(), await project.terraform("plan")]).toEqual([["a"], expect.stringContaining("No changes.")]);
  await project.terraform("destroy", "-auto-approve");
  expect([api.names(), existsSync(join(project.folder, "destroyed"))]).toEqual([[], true]);
});
