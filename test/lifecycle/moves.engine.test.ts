// An object that goes from one resource to another, by importFrom and SCRIPTED_FORGET.
import { TerraformIterator } from "cdktf";
import { Output, Script, Type } from "cdktf-scripted";
import { cliIn } from "../support/cli";
import { actionsIn, failure, ONE_ENGINE, type Scope, unwrapped, world } from "../support/world";

const keyed =
  (keys: string[], props = {}) =>
  (scope: Scope) => {
    const forEach = TerraformIterator.fromList(keys);
    return scope.rest("each", { forEach, body: { name: forEach.key }, ...props });
  };

const importing = (ids: Record<string, string>, read: boolean) => (scope: Scope) => {
  const forEach = TerraformIterator.fromMap(ids);
  return scope.rest("each", { forEach, read, importFrom: { id: forEach.value }, body: { name: forEach.key } });
};

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("an object is not deleted from under a forEach resource that imports it", async () => {
    const { apply, code, api, deployment } = await world(engine);
    await apply(({ rest }) => rest("eu", { read: true }));
    expect(await failure(code(importing({ eu: "id-1" }, true)).deploy())).toMatch(
      /prod\/each\[eu\] may have in "importFrom".*\[imported-elsewhere\]/,
    );
    const { output } = await code(importing({ eu: "id-1" }, false))
      .plan()
      .then(({ file }) => deployment.run(["apply", "-no-color", file]));
    expect(output).toContain("[imported-elsewhere]");
    const moved = await code(importing({ eu: "id-1" }, true)).deploy({ env: { SCRIPTED_FORGET: "prod/eu" } });
    expect([api.writes, api.names()]).toEqual([[], ["eu"]]);
    expect(moved).toContain('Its outputs were {"id":"id-1"}');
    expect(moved).not.toContain("outputs-lost");
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });

  test("the children of an object that moves stay as they are", async () => {
    const { apply, code, api, deployment } = await world(engine);
    const family = (id: string, props: object) => (scope: Scope) => {
      const parent = scope.rest(id, { read: true, body: { name: "parent" }, ...props });
      scope.rest("child", { body: { of: parent.outputs.id }, replaceOn: ["of"] });
    };
    await apply(family("old", {}));
    const plan = await code(family("new", { importFrom: { id: "id-1" } })).plan();
    expect(actionsIn(plan)).toEqual(["import prod/new", "destroy prod/old"]);
    expect(await failure(deployment.deploy())).toContain("[imported-elsewhere]");
    await deployment.deploy({ env: { SCRIPTED_FORGET: "prod/old" } });
    expect(api.writes).toEqual([]);
    expect((await deployment.plan()).changes).toEqual({});
    const changed = family("new", { importFrom: { id: "id-1" }, body: { name: "parent", size: 2 } });
    expect(await apply(changed)).toEqual(["PUT parent"]);
    await deployment.destroy();
    expect(api.writes).toEqual(["DELETE child", "DELETE parent"]);
  });
});

test("a dropped key is not deleted from under the resource that imports its object", async () => {
  const { apply, code, api } = await world();
  await apply(keyed(["a"]));
  const moved = code((scope) => [keyed([])(scope), scope.rest("a", { importFrom: { id: "id-1" } })]);
  expect(await failure(moved.deploy())).toContain("[imported-elsewhere]");
  await moved.deploy({ env: { SCRIPTED_FORGET: "prod/each[a]" } });
  expect([api.writes, api.names()]).toEqual([[], ["a"]]);
});

test("a key that is renamed keeps its object, by the very setting that the error gives", async () => {
  const { apply, code, api } = await world();
  // Terraform takes this key for a colour.
  await apply(keyed(["red"], { read: true }));
  const renamed = code(importing({ crimson: "id-1" }, true));
  const [, setting] = [...(await failure(renamed.deploy())).matchAll(/SCRIPTED_FORGET='(.*?)'/g)].at(-1);
  expect(setting).toBe('prod/each["red"]');
  await renamed.deploy({ env: { SCRIPTED_FORGET: setting } });
  expect(api.writes).toEqual(["PUT red"]);
});

test("dropping forEach moves the imported key's object, and deletes the others", async () => {
  const { apply, code, api } = await world();
  await apply(keyed(["eu", "us"]));
  const [id] = [...api.things].find(([, { name }]) => name === "eu");
  const one = code(({ rest }) => rest("each", { importFrom: { id }, body: { name: "eu" } }));
  await one.deploy({ env: { SCRIPTED_FORGET: "prod/each[eu]" } });
  expect([api.writes, api.names()]).toEqual([["DELETE us"], ["eu"]]);
});

// Unsafe: "A resource without read"
test("where the apply cannot know of the import in time, diff says so before, and the import after", async () => {
  const { apply, code, deployment, env } = await world();
  await apply(({ rest }) => rest("eu"));
  const { file } = await code(importing({ eu: "id-1" }, false)).plan();
  expect((await cliIn(deployment, ["diff", "--plan", file], { env })).stdout).toMatch(
    /only an apply of a saved plan can tell, and stop: .*prod\/each\[eu\] may have.*SCRIPTED_FORGET='prod\/eu'/,
  );
  expect(unwrapped(await deployment.deploy())).toContain(
    "warning: this run has deleted prod/eu, which had the same outputs",
  );
});

test("what an import reads at plan holds no sensitive output", async () => {
  const { code, api, deployment } = await world();
  const id = api.add({ name: "a", key: "planted-api-key" });
  const plan = await code(({ rest }) => {
    const a = rest("a", { read: true, importFrom: { id }, outputs: { key: Output.sensitive(Type.string) } });
    rest("b", { body: { of: a.outputs.id } });
  }).plan();
  expect(plan.diff.changes.at(-1).fields).toContainEqual({ path: "of", after: id });
  const { output } = await deployment.run(["show", "-json", plan.file]);
  expect([output.includes(id), output.includes("planted-api-key")]).toEqual([true, false]);
});

test("a rename that drops a key deletes that object, and warns of nothing", async () => {
  const { apply, code, api } = await world();
  await apply(keyed(["eu", "us"]));
  const output = await code(({ rest }) => {
    const forEach = TerraformIterator.fromList(["eu"]);
    rest("renamed", { renamedFrom: "each", forEach, body: { name: forEach.key } });
  }).deploy();
  expect(api.writes).toEqual(["DELETE us"]);
  expect(output).not.toContain("warning");
});

const movedTo = (props: object) => (scope: Scope) => scope.rest("each", { body: { name: "db" }, ...props });
const IMPORTING = { read: true, importFrom: { id: "id-1" } };

test.each([
  ["stays in the code", movedTo(IMPORTING), movedTo(IMPORTING)],
  ["is then removed", movedTo(IMPORTING), movedTo({ read: true })],
  ["comes from an iterator", importing({ db: "id-1" }, true), importing({ db: "id-1" }, true)],
])("the rest of a move under -target deletes nothing, if importFrom %s", async (_, first, then) => {
  const { apply, code, api, deployment, env } = await world();
  const forgetting = { env: { SCRIPTED_FORGET: "prod/old" } };
  await apply(({ rest }) => rest("old", { read: true, body: { name: "db" } }));
  await code(first).deploy({ args: ["-target=terraform_data.each"], ...forgetting });
  expect((await cliIn(code(then), ["diff"], { env })).stdout).toContain("holds the same object");
  await deployment.deploy();
  expect([api.writes, api.names(), (await deployment.plan()).changes]).toEqual([[], ["db"], {}]);
});

test("a script's object is not deleted with its old record, if -target has made it again first", async () => {
  const { apply, code, api, deployment } = await world();
  const id = api.add({ name: "shop" });
  const create = Script.sh(`echo '{"id":"${id}"}' > "$OUTPUTS_FILE"`);
  await apply(({ thing }) => thing("a", { create }));
  code(({ thing }) => thing("a", { create, inputs: { size: 2 } }));
  await deployment.deploy({ args: ["-target=terraform_data.a_create"] });
  expect(await deployment.deploy()).toContain("holds the same object");
  expect(api.names()).toEqual(["shop"]);
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});

test("a named object that -target has made again is not deleted with its old record", async () => {
  const { apply, code, api, deployment } = await world();
  api.add({ name: "a" });
  const named = { id: "id-1", path: "/things/{id}", methods: { create: "PUT" }, replaceOn: ["size"] };
  await apply(({ rest }) => rest("a", { ...named, body: { size: 1 } }));
  await code(({ rest }) => rest("a", { ...named, body: { size: 2 } })).deploy({
    args: ["-target=terraform_data.a_create"],
  });
  await deployment.deploy();
  expect(api.only().size).toBe(2);
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});
