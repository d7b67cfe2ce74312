// Whose object it is, against an API whose ids repeat, with two folders on one state.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Fn, TerraformIterator } from "cdktf";
import { Script, Secret, Type } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { type Team, team } from "../support/team";
import { actionsIn, CREATE, failure, ONE_ENGINE, type Scope, unwrapped, update, world } from "../support/world";

const keyed = (scope: Team, props: object = {}) => {
  const forEach = TerraformIterator.fromList(["a", "b", "c"]);
  return scope.rest("each", { forEach, body: { name: forEach.key }, ...props });
};

test.each(ONE_ENGINE)(
  "%s: a refused key strands no sibling, holds back dependants, and is retried from a fresh folder",
  async (engine) => {
    const { apply, refuse, api, other } = await team(engine, { remote: true });
    const code = (scope: Team) =>
      scope.rest("child", { path: "/kids", body: { of: keyed(scope, { preventDestroy: true }).at("c").outputs.id } });
    refuse("c");
    expect(await failure(apply(code))).toMatch(/prod\/each\[c\]: create failed.*400/);
    expect(api.takeRequests()).toEqual(["POST /hooks", "POST /hooks"]);
    refuse();
    expect(await apply(code, { in: other })).toEqual(["POST /hooks", "POST /kids"]);
    expect((await other.plan()).changes).toEqual({});
    expect(await failure(other.plan({ args: ["-destroy"] }))).toContain("prevent_destroy");
  },
);

test("a refused update of one key strands no new sibling, and a refused key that is dropped sends nothing", async () => {
  const { apply, refuse, api, other } = await team();
  const code = (keys: string[], size: number) => (scope: Team) => {
    const forEach = TerraformIterator.fromList(keys);
    scope.rest("each", {
      forEach,
      id: forEach.key,
      path: "/named/{id}",
      methods: { create: "PUT" },
      body: { name: forEach.key, size },
    });
  };
  api.add("named", { name: "theirs" }, "z");
  await apply(code(["a"], 1));
  refuse("a", "z");
  await failure(apply(code(["a", "b", "z"], 2)));
  refuse();
  expect(await apply(code(["a", "b"], 2), { in: other })).toEqual(["PUT /named/a"]);
  await other.destroy();
  expect(api.urls()).toEqual(["/named/z"]);
});

test("under -target, the run names each key that it cannot record, and its way out works in a fresh folder", async () => {
  const { apply, code, refuse, api, other } = await team("terraform", { read: false });
  refuse("c");
  const output = await failure(code((scope) => keyed(scope)).deploy({ args: ["-target=terraform_data.each_create"] }));
  const stranded = [
    ...output.matchAll(/prod\/each\[(\w)\]: warning: its object, \{"id":"(\d)"\}, exists.*?importFrom/g),
  ];
  const ids = Object.fromEntries(stranded.map(([, key, id]) => [key, id]));
  expect(Object.keys(ids).sort()).toEqual(["a", "b"]);

  refuse();
  const importing = (scope: Team) => {
    const forEach = TerraformIterator.fromList(["a", "b", "c"]);
    scope.rest("each", {
      forEach,
      body: { name: forEach.key },
      importFrom: { id: Fn.lookup({ ...ids, c: "" }, forEach.key) },
    });
  };
  expect(await apply(importing, { in: other })).toEqual(["POST /hooks"]);
  await other.destroy();
  expect(api.urls()).toEqual([]);
});

test.each(ONE_ENGINE)(
  "%s: a stranded key is still recovered after another folder has stopped at it",
  async (engine) => {
    const { apply, refuse, api, here, other } = await team(engine, { read: false });
    refuse("c");
    await failure(apply((scope) => keyed(scope), { args: ["-target=terraform_data.each_create"] }));
    refuse();
    expect(await failure(apply((scope) => keyed(scope), { in: other }))).toContain("[outputs-lost]");
    await apply((scope) => keyed(scope), { in: here });
    await other.destroy();
    expect(api.urls()).toEqual([]);
  },
);

test("an import that only may be a pending object does not silence its warning", async () => {
  const { code } = await world();
  await failure(code(({ thing }) => thing("a", { create: Script.sh(`${CREATE}\nexit 1`), retain: true })).deploy());
  const { diff } = await code(({ rest }) => rest("b", { read: true, importFrom: { id: "id-1" } })).plan();
  expect(diff.warnings).toContainEqual(expect.objectContaining({ resource: "prod/a", code: "pending-object" }));
});

describe.each([true, false])("with read %s", (read) => {
  test("of two records of one object, the first to leave spares it and the last deletes it", async () => {
    const { apply, api, here, code } = await team("terraform", { read });
    const first = (scope: Team, preventDestroy = true) => scope.rest("a", { preventDestroy });
    const second = (scope: Team) => scope.rest("b", { importFrom: { id: "1" }, body: { name: "a" } });
    await apply(first);
    expect(unwrapped(await code((scope) => [first(scope), second(scope)]).deploy())).toMatch(
      /same object as prod\/a.*\[held-twice\]/,
    );
    if (read) expect((await here.plan()).diff.warnings).toEqual([expect.objectContaining({ code: "held-twice" })]);
    expect(actionsIn(await code(first).plan())).toEqual(["forget prod/b"]);
    expect(await apply(first)).toEqual([]);
    await apply((scope) => [first(scope, false), second(scope)]);
    await here.destroy();
    expect(api.takeRequests()).toEqual(["DELETE /hooks/1"]);
  });

  test("an id in another collection is another object, for a removal and for a pending file", async () => {
    const { apply, api, code } = await team("terraform", { read });
    api.add("labels", { name: "label" });
    await failure(
      apply((scope) => [
        scope.rest("hook"),
        scope.rest("db", { path: "/dbs", retain: true, outputs: { size: Type.number } }),
      ]),
    );
    api.takeRequests();
    const output = await code((scope) => scope.rest("label", { path: "/labels", importFrom: { id: "1" } })).deploy();
    expect([api.takeRequests(), unwrapped(output)]).toEqual([
      ["DELETE /hooks/1"],
      expect.stringMatching(/prod\/db: .*\[pending-object\]/),
    ]);
    expect(unwrapped((await code((scope) => scope.rest("label", { path: "/labels" })).plan()).output)).toContain(
      "[pending-object]",
    );
  });

  test("a refused create with preventDestroy is retried, and a replace still stops, also under -target", async () => {
    const { apply, refuse, code } = await team("terraform", { read });
    const sized = (size: number) => (scope: Team) =>
      scope.rest("a", { preventDestroy: true, body: { size }, replaceOn: ["size"] });
    refuse("a");
    await failure(apply(sized(1)));
    refuse();
    expect(await apply(sized(1))).toEqual(["POST /hooks"]);
    expect(await failure(code(sized(2)).plan())).toContain("prevent_destroy");
    expect(await failure(apply(sized(2), { args: ["-target=terraform_data.a_create"] }))).toContain(
      "[prevent-destroy]",
    );
    expect(await apply(sized(1))).toEqual([]);
  });

  test("after a destroy that stopped between its two halves, a revert makes the object again with a plain apply", async () => {
    const { apply, api, code, here } = await team("terraform", { read });
    const define = (scope: Team) => [scope.rest("kept"), scope.rest("a", { path: "/dbs" })];
    await apply(define);
    // The record goes, and its create block stays.
    await code((scope) => scope.rest("kept")).deploy({ args: ["-target=terraform_data.a"] });
    expect(api.urls()).toEqual(["/hooks/1"]);
    expect(actionsIn(await code(define).plan())).toEqual(["create prod/a"]);
    expect(await apply(define)).toEqual(["POST /dbs"]);
    await here.destroy();
    expect(api.urls()).toEqual([]);
  });

  test("importFrom that is left in does not bring back what an unfinished replace has deleted", async () => {
    const { apply, refuse, api, other } = await team("terraform", { read });
    const importFrom = { id: api.add("hooks", { name: "a", size: 1 }).id };
    const sized = (size: number) => (scope: Team) =>
      scope.rest("a", { importFrom, body: { size }, replaceOn: ["size"] });
    await apply(sized(1));
    refuse("a");
    await failure(apply(sized(2)));
    refuse();
    expect([await apply(sized(2), { in: other }), api.urls()]).toEqual([["POST /hooks"], ["/hooks/2"]]);
  });
});

test("an API that gives overlapping creates one id is warned of", async () => {
  const { api, code } = await team("terraform", { read: false });
  api.intercept = ({ method }) => (method === "POST" ? [201, { id: "1" }] : undefined);
  const output = await code((scope) => keyed(scope)).deploy();
  expect(output.match(/\[held-twice\]/g).length).toBeGreaterThanOrEqual(2);
});

test("a named object that -target has given a new resource is not deleted with the old one", async () => {
  const { apply, api } = await team();
  const named = (id: string) => (scope: Team) =>
    scope.rest(id, { id: "x", path: "/named/{id}", methods: { create: "PUT" }, body: { name: "x" } });
  await apply(named("old"));
  await apply(named("new"), { args: ["-target=terraform_data.new"] });
  expect([await apply(named("new")), api.urls()]).toEqual([[], ["/named/x"]]);
});

test("a saved plan imports what it showed after a later synth, and stops at one with other steps", async () => {
  const { api, code, here } = await team();
  for (const name of ["h1", "h2"]) api.add("hooks", { name });
  const importing = (id: string, props = {}) => code((scope) => scope.rest("a", { importFrom: { id }, ...props }));
  const { file } = await importing("1").plan();
  importing("2");
  await here.run(["apply", file]);
  expect(api.takeRequests()).toEqual(["PUT /hooks/1"]);
  const keeping = await importing("1", { requests: { destroy: false } }).plan({ args: ["-destroy"] });
  importing("1");
  expect(unwrapped((await here.run(["apply", keeping.file])).output)).toContain("[plan-outdated]");
  expect(api.takeRequests()).toEqual([]);
});

test("an object that is edited by hand between its create and its record is put right by the apply that records it", async () => {
  const { apply, api, here } = await team();
  await apply((scope) => scope.rest("a"), { args: ["-target=terraform_data.a_create"] });
  api.objects.get("/hooks/1").name = "by hand";
  expect([await apply((scope) => scope.rest("a")), (await here.plan()).changes]).toEqual([["PUT /hooks/1"], {}]);
});

test("diff knows of SCRIPTED_FORGET, and shows no update that a folder which made the object does not send", async () => {
  const { apply, code, here } = await team("terraform", { read: false });
  await apply((scope) => scope.rest("db"), { args: ["-target=terraform_data.db"] });
  expect([actionsIn(await here.plan()), await apply((scope) => scope.rest("db"))]).toEqual([[], []]);
  expect(actionsIn(await code(() => undefined).plan({ env: { SCRIPTED_FORGET: "prod/db" } }))).toEqual([
    "forget prod/db",
  ]);
});

test("a replace of a key stops while its object is there if a secret's file is missing, and dropping a key needs none", async () => {
  const { apply, project } = await team("terraform", { read: false });
  const code = (keys: string[], size: number) => (scope: Team) => {
    const forEach = TerraformIterator.fromList(keys);
    scope.rest("each", {
      forEach,
      body: { size },
      replaceOn: ["size"],
      secrets: { key: { value: Secret.fromFile("key.txt"), version: "1" } },
    });
  };
  writeFiles(project, { "key.txt": "planted-key-value" });
  await apply(code(["a", "b"], 1));
  rmSync(join(project, "key.txt"));
  expect(await apply(code(["a"], 1))).toEqual([expect.stringContaining("DELETE")]);
  expect(await failure(apply(code(["a"], 2)))).toMatch(/old object was not deleted.*key\.txt.*\[secret-missing\]/);
});

describe("a script that was imported with the id of another, and differs from it in an input", () => {
  async function stopped() {
    const scene = await world();
    const { api, apply, code } = scene;
    const second =
      (props = {}) =>
      (scope: Scope) =>
        scope.thing("b", { importFrom: { id: "id-1" }, update, ...props });
    await apply(({ thing }) => thing("a", { update }));
    await apply((scope) => [scope.thing("a", { update }), second()(scope)]);
    expect(await failure(code(second()).deploy())).toMatch(
      /prod\/a: .*differ in "name".*not deleted. \[imported-elsewhere\]/,
    );
    expect(api.things.size).toBe(1);
    return { ...scene, second };
  }

  test("keeps the object when the other is forgotten, as the stop advises if they are one", async () => {
    const { api, deployment } = await stopped();
    await deployment.deploy({ env: { SCRIPTED_FORGET: "prod/a" } });
    expect([api.things.size, (await deployment.plan()).changes]).toEqual([1, {}]);
  });

  test("lets the other's destroy run once that input is in replaceOn, as the stop advises if they are two", async () => {
    const { api, code, second } = await stopped();
    await code(second({ replaceOn: ["name"] })).deploy();
    expect(api.writes.at(-1)).toMatch(/^DELETE/);
  });
});
