// What of the API shapes and the proofs only an engine shows.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { TerraformIterator, TerraformVariable } from "cdktf";
import { Output, RestApi, Secret, TokenBroker, TokenSource, trackRemovals, Type } from "cdktf-scripted";
import { onHttpBackend, startBackend } from "../support/backend";
import { writeFiles } from "../support/clean-up";
import { team, type Team } from "../support/team";
import { startVault } from "../support/vault";
import { failure, type Scope, unwrapped, world } from "../support/world";

test("a transit key of Vault is deleted after its before request, once its construct is gone", async () => {
  const vault = await startVault(60);
  await vault.call("POST", "sys/mounts/transit", { type: "transit" });
  const { code, env } = await world();
  env.TOKEN = "root";
  await code(({ stack }) => {
    const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
    const before = [{ method: "POST", path: "/transit/keys/{id}/config", body: { deletion_allowed: true } }];
    new RestApi({ auth, baseUrl: `${vault.address}/v1` }).resource(stack, "key", {
      id: "orders",
      path: "/transit/keys/{id}",
      body: { type: "aes256-gcm96" },
      requests: { create: { method: "POST" }, destroy: { before } },
    });
  }).deploy();
  expect((await vault.call("DELETE", "transit/keys/orders")).status).toBe(400);
  await code(({ stack }) => trackRemovals(stack)).deploy();
  expect((await vault.call("GET", "transit/keys/orders")).status).toBe(404);
});

test("concurrency holds past a refused write, and with a revision and a numeric id for the stored destroy", async () => {
  const { apply, api, settings, other } = await team();
  settings.concurrency = 1;
  const sent = { now: 0, most: 0, deletes: [] as unknown[] };
  let refused = "b";
  api.intercept = async (request) => {
    const { method, headers, body } = request;
    if (method === "GET") return [...(api.handle(request) as [number, object]), { etag: '"now"' }];
    sent.most = Math.max(sent.most, ++sent.now);
    await setTimeout(60);
    sent.now--;
    if (method === "DELETE") sent.deletes.push([headers["if-match"], typeof JSON.parse(body).id]);
    return body.includes(`"name":"${refused}"`) ? [400, {}] : undefined;
  };
  const many = (scope: Team) => {
    const forEach = TerraformIterator.fromList(["a", "b", "c"]);
    const destroy = { headers: { "If-Match": "{etag}" }, body: { id: "{id}" } };
    scope.rest("each", { forEach, body: { name: forEach.key }, outputs: { id: Type.number }, requests: { destroy } });
  };
  await failure(apply(many));
  refused = undefined;
  expect(await apply(many)).toEqual(["POST /hooks"]);
  await apply(({ stack }) => trackRemovals(stack), { in: other });
  expect([sent.most, sent.deletes, api.urls()]).toEqual([1, Array(3).fill(['"now"', "number"]), []]);
});

test("an output in a path is refused, and going over to params replaces nothing and cuts no path short", async () => {
  const { apply, api, code, deployment } = await world();
  api.intercept = (request) =>
    request.url === "/teams" ? [201, { id: "c#" }] : request.url === "/teams/c%23" ? [200, {}] : undefined;
  const member = (byParams: boolean) => (scope: Scope) => {
    const { id } = scope.rest("team", { path: "/teams" }).outputs;
    scope.rest(
      "member",
      byParams ? { path: "/teams/{team}/members", params: { team: id } } : { path: `/teams/${id}/members` },
    );
  };
  expect(() => code(member(false))).toThrow('Write "/teams/{parent}/members" with params: { parent:');
  // A variable leaves the same record as an output did where that was allowed.
  await apply(({ rest, stack }) => {
    const { stringValue } = new TerraformVariable(stack, "team_id", { default: "c#" });
    rest("member", { path: `/teams/${stringValue}/members`, dependsOn: [rest("team", { path: "/teams" })] });
  });
  await code(member(true)).deploy();
  await deployment.destroy();
  expect(api.seen.map(({ method, url }) => `${method} ${url}`)).toEqual([
    "POST /teams",
    "POST /teams/c%23/members",
    "DELETE /teams/c%23/members/id-1",
    "DELETE /teams/c%23",
  ]);
});

test("a parent that is gone for the plan, and back or unreadable for the apply, loses no child and gets no double", async () => {
  const { apply, api, here } = await team();
  const family = (scope: Team) => {
    const parent = scope.rest("parent").outputs.id;
    scope.rest("child", { path: "/kids", body: { parent }, replaceOn: ["parent"] });
  };
  await apply(family);
  for (const [answers, succeeds] of [
    [[404], true],
    [[404, 404], false],
    [[404, 404, 503], false],
  ] as [number[], boolean][]) {
    api.intercept = ({ url }) => (url === "/hooks/1" && answers.length > 0 ? [answers.shift(), {}] : undefined);
    const { exitCode } = await here.run(["apply", "-auto-approve"]);
    expect([exitCode === 0, api.takeRequests(), api.urls()]).toEqual([succeeds, [], ["/hooks/1", "/kids/1"]]);
  }
});

test("a plan fetches each page of a list once, and names what an import may erase", async () => {
  const { apply, api, code } = await team();
  const listed = (scope: Team) =>
    ["a", "b", "c", "d"].map((id) => scope.rest(id, { find: { in: "items", next: "next" } }));
  await apply(listed);
  const { id } = api.add("dbs", { name: "old", priority: 5 });
  const { seen } = api.hosts[0];
  seen.length = 0;
  const { diff } = await code((scope) => [
    listed(scope),
    scope.rest("db", { path: "/dbs", importFrom: { id }, send: "all" }),
  ]).plan();
  expect(seen.map(({ url }) => url).sort()).toEqual(["/dbs/1", "/hooks", "/hooks?page=1"]);
  expect(diff.warnings).toMatchObject([
    { resource: "prod/db", code: "import-may-erase", message: expect.stringContaining("priority") },
  ]);
});

test("-state beside a remote backend is not believed, and an empty state file only before the first apply", async () => {
  const { code, api, env, project } = await world();
  env.TF_HTTP_ADDRESS = `${(await startBackend()).url}/prod`;
  writeFiles(project, { empty: "" });
  const given = { env: { SCRIPTED_STATE_FILE: join(project, "empty") } };
  const deployment = onHttpBackend(code(({ rest }) => rest("a", { read: true })));
  await deployment.deploy(given);
  expect((await deployment.plan({ args: [`-state=${join(project, "empty")}`] })).changes).toEqual({});
  const output = await failure(deployment.deploy(given));
  expect([output.includes("[state-stale]"), output.includes("-replace"), api.writes]).toEqual([
    true,
    false,
    ["POST a"],
  ]);
});

test("neither state nor terraform show has a hidden output in clear, and a failed read still shows its URL", async () => {
  const { code, api, deployment, env, state } = await world();
  env.SEAL_KEY = "planted-seal-key-of-thirty-two-bytes";
  const more = { token: "planted-sealed-token", key: "planted-sensitive-key", link: "none" };
  api.present = (thing) => ({ ...thing, ...more });
  const outputs = {
    token: Output.sealed(Secret.fromEnv("SEAL_KEY")),
    key: Output.sensitive(Type.string),
    link: Output.changing(Type.string),
  };
  await code(({ rest }) => rest("a", { read: true, retry: 1, outputs })).deploy();
  more.link = `https://example.org/?token=${more.token}`;
  await deployment.deploy();
  expect(state()).not.toContain(more.token);
  expect((await deployment.run(["show", "-no-color"])).output).not.toMatch(/planted/);
  api.intercept = () => [500, { error: "the disk is full" }];
  const output = unwrapped(await failure(deployment.plan()));
  expect([output.includes(`${api.url}/things/id-1`), output.includes("the disk is full")]).toEqual([true, true]);
});
