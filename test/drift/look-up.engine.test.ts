import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator } from "cdktf";
import { Script, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { onHttpBackend, startBackend } from "../support/backend";
import { writeFiles } from "../support/clean-up";
import { deadUrl } from "../support/http";
import { until } from "../support/waiting";
import { actionsIn, CURL, failure, ONE_ENGINE, read, type Scope, track, update, world } from "../support/world";

const idOf = (api, name: string) => [...api.things].find(([, thing]) => thing.name === name)[0];

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("objects that were deleted by hand are made again by one saved plan, with what depends on them", async () => {
    const { code, api, deployment } = await world(engine);
    // This destroy fails for an object that is gone.
    const destroy = Script.sh(`${CURL} -X DELETE "$INPUT_API/things/$OUTPUT_ID"`);
    code(({ thing, rest }) => {
      const parent = thing("parent", { read, destroy });
      const keys = TerraformIterator.fromList(["x", "y"]);
      rest("each", { read: true, forEach: keys, body: { name: keys.key, parent: parent.outputs.id } });
      thing("fixed", { inputs: { parent: parent.outputs.id } });
    });
    await deployment.deploy();
    for (const name of ["parent", "x"]) api.things.delete(idOf(api, name));
    api.takeWrites();

    const elsewhere = track(deployment.freshCheckout());
    const plan = await elsewhere.plan();
    expect(actionsIn(plan)).toEqual([
      "create prod/each[x]",
      "update prod/each[y]",
      "replace prod/fixed",
      "create prod/parent",
    ]);
    expect(plan.output).toContain("deleted outside Terraform");
    expect(plan.output).not.toContain("Warning");
    expect((await elsewhere.run(["apply", plan.file])).exitCode).toBe(0);
    expect(api.writes.sort()).toEqual(["DELETE fixed", "POST fixed", "POST parent", "POST x", "PUT y"]);
    expect([...api.things.values()].flatMap(({ parent }) => parent ?? [])).toEqual(Array(3).fill(idOf(api, "parent")));
    expect((await elsewhere.plan()).changes).toEqual({});
  });

  test("after a refused update, going back sends nothing and destroy has the values that succeeded", async () => {
    const { code, api, deployment } = await world(engine);
    const destroy = Script.sh(`${CURL} -X DELETE "$INPUT_API/things/$OUTPUT_ID?size=$INPUT_SIZE"`);
    const sized = (size: number, target = deployment) =>
      code(({ thing }) => thing("a", { read, update, destroy, inputs: { size } }), target);
    await sized(1).deploy();
    api.intercept = ({ method }) => (method === "PUT" ? [422] : undefined);
    await failure(sized(2).deploy());
    expect(deployment.transcript).not.toMatch(/changed in the API|drift/i);

    const back = sized(1, track(deployment.freshCheckout()));
    await back.deploy();
    await deployment.run(["destroy", "-auto-approve"]);
    expect(api.seen.filter(({ method }) => method !== "GET").map(({ method, url }) => `${method} ${url}`)).toEqual([
      "POST /things",
      "PUT /things/id-1",
      "DELETE /things/id-1?size=1",
    ]);
  });

  test("an import needs only the id: a wrong one stops the plan, the rest is read, and one apply converges", async () => {
    const { code, api, deployment } = await world(engine);
    api.add({ name: "a", size: 9, url: "https://a.example" });
    const importing = (id: string) =>
      code(({ rest, thing }) => {
        const { outputs } = rest("a", {
          read: true,
          methods: { update: "PATCH" },
          body: { size: 1 },
          outputs: { url: Type.string },
          importFrom: { id },
        });
        thing("b", { inputs: { url: outputs["url"] } });
      });
    expect(await failure(importing("id-7").plan())).toContain("[import-not-found]");
    const plan = await importing("id-1").plan();
    expect(plan.diff.changes[0]).toEqual({
      resource: "prod/a",
      action: "import",
      fields: [{ path: "size", before: 9, after: 1 }],
    });
    expect(plan.output).toContain("import of the existing object");
    await deployment.run(["apply", plan.file]);
    expect([api.writes, api.things.get("id-1").size, api.things.get("id-2").url]).toEqual([
      ["PATCH a", "POST b"],
      1,
      "https://a.example",
    ]);
    expect((await deployment.plan()).changes).toEqual({});
  });

  test("an object that was made again and repaired is not replaced by a rename, a flag, or read being taken out", async () => {
    const { code, api, deployment } = await world(engine);
    const keys = () => TerraformIterator.fromList(["k"]);
    const as = (id: string, props: object) =>
      code(({ rest }) => rest(id, { forEach: keys(), body: { name: "a", size: 2 }, replaceOn: ["name"], ...props }));
    await as("old", { read: true, body: { name: "a", size: 1 } }).deploy();
    api.things.clear();
    await deployment.deploy();
    api.only().size = 9;
    await as("old", { read: true }).deploy();
    expect(api.takeWrites()).toEqual(["POST a", "POST a", "PUT a"]);

    expect(actionsIn(await as("new", { read: true, renamedFrom: "old" }).plan({ args: ["-refresh=false"] }))).toEqual(
      [],
    );
    await deployment.deploy();
    await deployment.deploy({ args: ["-target=terraform_data.new"] });
    expect(actionsIn(await as("new", {}).plan())).toEqual([]);
    await deployment.deploy();
    await as("new", { read: true }).deploy();
    expect([api.writes, (await deployment.plan()).changes]).toEqual([[], {}]);
  });

  test("where state cannot be read the plan stops and names the way out, and a destroy goes on", async () => {
    const { code, api, deployment, env, project } = await world(engine);
    const backend = await startBackend();
    env.TF_HTTP_ADDRESS = `${backend.url}/prod`;
    await onHttpBackend(code(({ rest }) => rest("a", { read: true }))).deploy();
    api.only().name = "by hand";
    // The engine reads the state before the look-up starts.
    backend.answers = () => !deployment.transcript.slice(since).includes("scripted_look_up: Reading");
    let since = deployment.transcript.length;
    expect(await failure(deployment.deploy())).toMatch(
      /prod: a resource with .* needs the stack's state.*SCRIPTED_STATE_FILE.*\[state-unreadable\]/,
    );

    backend.answers = () => true;
    writeFiles(project, { "pulled state": backend.states.get("/prod") });
    await deployment.deploy({ env: { SCRIPTED_STATE_FILE: "pulled state" } });
    expect(api.only().name).toBe("a");

    since = deployment.transcript.length;
    backend.answers = () =>
      !/scripted_look_up: Reading[^]*$/.test(deployment.transcript.slice(since)) ||
      deployment.transcript.slice(since).includes("Read complete");
    await deployment.destroy();
    expect(api.writes).toEqual(["POST a", "PUT by hand", "DELETE a"]);
  });
});

test("each workspace, and a state that -state names, has its own objects looked up", async () => {
  const { code, api, deployment } = await world();
  const named = { args: [`-state=${join(deployment.folder, "named.tfstate")}`] };
  await code(({ rest }) => rest("a", { read: true })).deploy();
  await deployment.deploy(named);
  await deployment.run(["workspace", "new", "blue"]);
  await deployment.deploy();
  api.things.delete("id-1");
  await deployment.deploy();
  await deployment.deploy({ ...named, env: { TF_WORKSPACE: "default" } });
  expect([...api.things.keys()]).toEqual(["id-2", "id-3"]);
  await deployment.deploy({ env: { TF_WORKSPACE: "default" } });
  expect([...api.things.keys()]).toEqual(["id-2", "id-3", "id-4"]);
});

test("a stale, empty or wrong SCRIPTED_STATE_FILE never replaces a live object", async () => {
  const { code, api, deployment, project, state } = await world();
  await code(({ rest }) => rest("a", { read: true })).deploy();
  writeFiles(project, { old: state(), empty: "", broken: "{" });
  api.things.clear();
  const given = (name: string) => ({ env: { SCRIPTED_STATE_FILE: join(project, name) } });
  await deployment.deploy(given("old"));
  expect(await failure(deployment.plan(given("old")))).toContain("[state-stale]");
  rmSync(join(deployment.folder, "cdktf.out/stacks/prod/scripted-handoff"), { recursive: true });
  const soon = new Date(Date.now() + 60_000);
  for (const name of ["old", "empty"]) utimesSync(join(project, name), soon, soon);
  expect(await failure(deployment.deploy(given("empty")))).toMatch(/empty or another's.*\[state-stale\]/);
  expect(await failure(deployment.plan(given("broken")))).toContain("[state-unreadable]");
  expect(await failure(deployment.deploy(given("old")))).toContain("Nothing was deleted");
  await deployment.deploy();
  expect([api.writes, api.names()]).toEqual([["POST a", "POST a"], ["a"]]);
});

test("a login that fails stops the plan, unless that plan changes the login or the address", async () => {
  const { code, api, deployment, env, tokens } = await world();
  await code(({ rest }) => rest("a", { read: true })).deploy();
  env.CLIENT_SECRET = "no longer valid";
  env.NEW_SECRET = tokens.clientSecret;
  expect(await failure(deployment.plan())).toContain("[login-refused]");

  const moved =
    (baseUrl: string) =>
    ({ rest, stack }: Scope) => {
      const source = TokenSource.oauth2({
        tokenUrl: tokens.tokenUrl,
        clientId: tokens.clientId,
        clientSecret: Secret.fromEnv("NEW_SECRET"),
      });
      rest("a", { read: true, replaceOnMove: false, baseUrl, auth: new TokenBroker(stack, "auth", { source }) });
    };
  expect(await failure(code(moved(await deadUrl())).deploy())).toMatch(/prod\/a: its login, .* new ones .*\[network\]/);
  await code(moved(`${api.url}/v1`)).deploy();
  api.intercept = ({ url }) => (url.startsWith("/v1") ? [404] : undefined);
  await code(moved(`${api.url}/v2`)).deploy();
  expect([api.writes, (await deployment.plan()).changes]).toEqual([["POST a"], {}]);
});

test("a gone object with preventDestroy stops the plan, and -replace of a record replaces its object", async () => {
  const { code, api, deployment } = await world();
  await code(({ rest }) => [rest("a", { read: true, preventDestroy: true }), rest("b", { read: true })]).deploy();
  api.takeWrites();
  await deployment.deploy({ args: ["-replace=terraform_data.b"] });
  expect(api.takeWrites()).toEqual(["DELETE b", "POST b"]);
  api.things.delete(idOf(api, "a"));
  expect(await failure(deployment.deploy())).toMatch(/prod\/a: the object is gone.*\[prevent-destroy\]/);
  expect(api.writes).toEqual([]);
});

test("a stack reads through one look-up, side by side up to -parallelism, and needs no hashicorp/local", async () => {
  const { code, api, deployment, tokens } = await world();
  await code(({ rest }) => Array.from({ length: 8 }, (_, index) => rest(`t${index}`, { read: true }))).deploy();
  let [open, most] = [0, 0];
  api.intercept = async () => {
    most = Math.max(most, ++open);
    await until(() => most >= 4);
    open--;
    return undefined;
  };
  const { output } = await deployment.plan({ args: ["-parallelism=4"] });
  expect([most, output.match(/: Reading/g).length, tokens.attempts]).toEqual([4, 1, 2]);
  expect((await deployment.run(["providers"])).output).not.toContain("hashicorp/local");
});
