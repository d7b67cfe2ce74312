// Shows what the manual's "What remains unsafe" says, where no other test does.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Output, Type } from "cdktf-scripted";
import { team, type Team } from "../support/team";
import { actionsIn, failure, type Scope, unwrapped, world } from "../support/world";

// Unsafe: "A resource without read"
test("an object that was never recorded has no name once its pending file is lost, and the plan stops", async () => {
  const { apply, api, here } = await team("terraform", { read: false });
  await apply((scope) => scope.rest("a"), { args: ["-target=terraform_data.a_create"] });
  rmSync(join(here.folder, "cdktf.out/stacks/prod/scripted-handoff"), { recursive: true });
  expect([await failure(here.deploy()), api.urls()]).toEqual([expect.stringContaining("[outputs-lost]"), ["/hooks/1"]]);
});

test.each([
  [false, ["replace prod/a"], ["DELETE /named/a", "PUT /named/a"]],
  [true, [], []],
])("a replace that state never learnt of, from another folder (read: %s)", async (read, planned, requests) => {
  const { apply, api, backend, code, other } = await team("terraform", { read, remote: true });
  const tiered = (tier: number) => (scope: Team) =>
    scope.rest("a", { id: "a", path: "/named/{id}", methods: { create: "PUT" }, body: { tier }, replaceOn: ["tier"] });
  await apply(tiered(1));
  const run = await code(tiered(2)).start(["apply", "-auto-approve", "-no-color"]);
  // An engine saves remote state only now and then. This one is killed as it first tries to save the new object.
  backend.onWrite = () => {
    if (api.objects.get("/named/a")?.tier === 2) run.process.kill("SIGKILL");
    return false;
  };
  await run.result;
  backend.onWrite = undefined;

  expect(actionsIn(await code(tiered(2), other).plan())).toEqual(planned);
  expect([await apply(tiered(2), { in: other }), api.objects.get("/named/a").tier]).toEqual([requests, 2]);
});

// Unsafe: "Holding one object at two addresses"
test("a resource at another host name deletes the object that both hold", async () => {
  const { apply, api } = await team("terraform", { read: false });
  const { id } = api.add("hooks", { name: "a" });
  const at = (scope: Team, host: number) =>
    scope.rest(`r${host}`, { baseUrl: api.hosts[host].url, importFrom: { id } });
  await apply((scope) => [at(scope, 0), at(scope, 1)]);
  expect(await apply((scope) => at(scope, 0))).toEqual(["DELETE /hooks/1"]);
});

// Unsafe: "Losing `cdktf.out` after a run that state never heard of"
test("a field that a failed update has added stays, from another folder", async () => {
  const { apply, api, other } = await team();
  const patched = (body: object) => (scope: Team) => scope.rest("a", { body, send: "changes" });
  await apply(patched({}));
  api.intercept = (request) => (request.method === "PATCH" ? (api.handle(request), [500, {}]) : undefined);
  await failure(apply(patched({ added: 1 })));
  api.intercept = undefined;
  await apply(patched({}), { in: other });
  expect(api.objects.get("/hooks/1").added).toBe(1);
});

test("an object whose rename was cut short is not taken for gone at its old name", async () => {
  const { code, api } = await world();
  const outputs = { id: Output.changing(Type.string) };
  const named = (name: string) => (scope: Scope) =>
    scope.rest("a", { idPath: "name", retry: 1, body: { name }, outputs });
  let name: string;
  api.intercept = ({ method, url, body }) => {
    if (method !== "POST" && url !== `/things/${name}`) return [404];
    name = body && JSON.parse(body).name;
    return method === "PUT" ? "drop" : [200, { name }];
  };
  await code(named("a")).deploy();
  await failure(code(named("b")).deploy());
  expect([await failure(code(({ auth }) => auth).deploy()), name]).toEqual([
    expect.stringContaining("[update-in-doubt]"),
    "b",
  ]);
});

// Unsafe: "An API that shows a wrong credential an empty collection"
test("objects that an empty collection hides leave state with their ids in the log, unless preventDestroy stops the plan", async () => {
  const { apply, api, code } = await team();
  await apply((scope) => scope.rest("a"));
  api.intercept = ({ url }) => (url === "/hooks" ? [200, []] : [404, {}]);
  expect(await failure(code((scope) => scope.rest("a", { preventDestroy: true })).plan())).toContain(
    "[prevent-destroy]",
  );
  expect(unwrapped(await code((scope) => scope.rest("a")).destroy())).toContain('Its outputs were {"id":"1"}');
  expect(api.urls()).toEqual(["/hooks/1"]);
});
