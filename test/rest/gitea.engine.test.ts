import { TerraformIterator, TerraformStack } from "cdktf";
import { Compare, RestApi, TokenBroker, TokenSource } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import { onHttpBackend, startBackend } from "../support/backend";
import { scratchFolder } from "../support/clean-up";
import { cliIn } from "../support/cli";
import { startGitea } from "../support/servers";
import { failure, track, unwrapped } from "../support/world";

async function gitea() {
  const { url, call } = await startGitea();
  const { sha1 } = (await call("POST", "/users/operator/tokens", { name: "tests", scopes: ["all"] })).body;
  const env = { TOKEN: sha1, TF_HTTP_ADDRESS: `${(await startBackend()).url}/prod` };
  const project = scratchFolder();
  const folder = () => track(new Deployment({ project, env }));
  const code = (target: Deployment, define: (api: RestApi, stack: TerraformStack) => unknown) =>
    onHttpBackend(
      target.synth((app) => {
        const stack = new TerraformStack(app, "prod");
        const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
        define(new RestApi({ auth, baseUrl: `${url}/api/v1`, read: true, methods: { update: "PATCH" } }), stack);
      }),
    );
  return { call, env, folder, code };
}

test("a forEach of labels in which one is refused converges from a fresh folder, and is destroyed whole", async () => {
  const { call, folder, code } = await gitea();
  await call("POST", "/user/repos", { name: "shop" });
  const path = "/repos/operator/shop/labels";
  const labels = (docs: string) => (api: RestApi, stack: TerraformStack) => {
    const forEach = TerraformIterator.fromMap({ bug: "ee0701", docs, feature: "00aabb" });
    api.resource(stack, "label", { forEach, path, body: { name: forEach.key, color: forEach.value } });
  };
  const held = async () => (await call("GET", path)).body.map(({ id, name }) => `${name} ${id}`).sort();
  expect(await failure(code(folder(), labels("no colour")).deploy())).toContain("prod/label[docs]: create");
  const siblings = await held();
  const fresh = code(folder(), labels("0000ff"));
  await fresh.deploy();
  expect(await held()).toEqual([siblings[0], "docs 3", siblings[1]]);
  expect((await fresh.plan()).changes).toEqual({});
  await fresh.destroy();
  expect(await held()).toEqual([]);
});

test("five resources reach an empty plan by the lines that are printed, and a change by hand to each then fails diff", async () => {
  const { call, env, folder, code } = await gitea();
  const at = "/repos/operator/shop";
  const resources = (advised: Record<string, { body?: object }>) => (api: RestApi, stack: TerraformStack) => {
    const repo = api.resource(stack, "repo", {
      path: "/user/repos",
      objectPath: "/repos/operator/{id}",
      idPath: "name",
      body: { name: "shop", has_wiki: false },
    });
    const config = { url: "http://127.0.0.1:9/unused", content_type: "json" };
    const own = {
      label: { path: `${at}/labels`, body: { name: "bug", color: "#00aabb" } },
      hook: { path: `${at}/hooks`, body: { type: "gitea", config, events: ["release", "push", "create"] } },
      variable: {
        id: "MODE",
        path: `${at}/actions/variables/{id}`,
        methods: { create: "POST", update: "PUT" },
        body: { value: "fast" },
      },
      issue: { path: `${at}/issues`, idPath: "number", body: { title: "Ship", assignees: ["operator"] } },
    };
    for (const [id, props] of Object.entries(own))
      api.resource(stack, id, {
        ...props,
        ...advised[id],
        body: { ...props.body, ...advised[id]?.body },
        dependsOn: [repo],
      } as never);
  };
  const here = folder();
  const diff = async () => {
    const { status, stdout } = await cliIn(
      here,
      ["diff", "--plan", (await here.plan()).file, "--fail-on", "drift", "--format", "json"],
      { env },
    );
    return { status, ...JSON.parse(stdout) };
  };
  // Gitea's order of events differs from one reply to the next, so it may be the code's at first.
  let printed = unwrapped(await code(here, resources({})).deploy());
  for (let tries = 0; tries < 8 && !printed.includes("Compare.unordered()"); tries++)
    printed += unwrapped((await here.run(["plan", "-no-color"])).output);
  for (const line of [
    'write "00aabb"',
    "compare: { events: Compare.unordered() }",
    'readAs: { value: "data" }',
    'readAs: { assignees: "assignees.*.login" }',
  ])
    expect(printed).toContain(line);
  expect((await call("GET", at)).body.has_wiki).toBe(false);
  const advised = {
    label: { body: { color: "00aabb" } },
    hook: { compare: { events: Compare.unordered() } },
    variable: { readAs: { value: "data" } },
    issue: { readAs: { assignees: "assignees.*.login" } },
  };
  await code(here, resources(advised as never)).deploy();
  expect(await diff()).toMatchObject({ status: 0, changes: [], drift: [], warnings: [] });

  await call("PATCH", at, { has_wiki: true });
  await call("PATCH", `${at}/labels/1`, { color: "ffffff" });
  await call("PATCH", `${at}/hooks/1`, { events: ["push"] });
  await call("PUT", `${at}/actions/variables/MODE`, { value: "slow" });
  await call("PATCH", `${at}/issues/1`, { assignees: [] });
  const { status, drift } = await diff();
  expect([status, drift.map(({ path }) => path).sort()]).toEqual([
    3,
    ["assignees", "color", "events", "has_wiki", "value"],
  ]);
  expect(drift).toContainEqual({
    resource: "prod/label",
    path: "color",
    actual: "ffffff",
    wanted: "00aabb",
    repaired: true,
  });
  await here.deploy();
  expect(await diff()).toMatchObject({ status: 0, changes: [] });
});
