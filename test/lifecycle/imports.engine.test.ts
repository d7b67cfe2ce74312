// Imports that fail, differ from the code, or whose importFrom stays in it.
import { TerraformOutput } from "cdktf";
import { Output, Script, Type } from "cdktf-scripted";
import { cliIn } from "../support/cli";
import {
  actionsIn,
  failure,
  NEW_ENGINES,
  ONE_ENGINE,
  read,
  refuseUpdates,
  type Scope,
  unwrapped,
  UPDATE,
  world,
} from "../support/world";

async function failedImport(engine = "terraform") {
  const all = await world(engine);
  const id = all.api.add({ name: "theirs" });
  const define = ({ rest }: Scope) => rest("a", { read: true, importFrom: { id } });
  all.api.intercept = refuseUpdates;
  await failure(all.code(define).deploy());
  all.api.intercept = undefined;
  return { ...all, define };
}

describe("when the update that follows an import is refused", () => {
  test.each(ONE_ENGINE)("%s: the next apply shows it and sends it", async (engine) => {
    const { api, deployment } = await failedImport(engine);
    const { diff, file } = await deployment.plan();
    expect(diff.changes).toEqual([
      { resource: "prod/a", action: "import", fields: [{ path: "name", before: "theirs", after: "a" }] },
    ]);
    await deployment.run(["apply", file]);
    expect([api.writes, api.names(), (await deployment.plan()).changes]).toEqual([["PUT theirs"], ["a"], {}]);
  });

  test("so does a colleague's, and the object is then theirs to destroy", async () => {
    const { api, code, colleague, define } = await failedImport();
    const other = code(define, colleague());
    await other.deploy();
    expect([api.names(), (await other.plan()).changes]).toEqual([["a"], {}]);
    await other.destroy();
    expect(api.names()).toEqual([]);
  });

  test.each(ONE_ENGINE)(
    "%s: a corrected id stops the plan in any folder, and its way out takes the right object",
    async (engine) => {
      const { api, code, colleague, deployment } = await failedImport(engine);
      const id = api.add({ name: "mine" });
      const corrected = ({ rest }: Scope) => rest("a", { read: true, importFrom: { id } });
      for (const folder of [colleague(), deployment]) {
        expect(unwrapped(await failure(code(corrected, folder).deploy()))).toMatch(
          /-replace='terraform_data.a_create'\. \[import-unfinished\]/,
        );
      }
      await deployment.deploy({ args: ["-replace=terraform_data.a_create"] });
      expect((await deployment.plan()).changes).toEqual({});
      await deployment.destroy();
      expect([api.writes, api.names()]).toEqual([["PUT mine", "DELETE a"], ["theirs"]]);
    },
  );

  test("a corrected id also stops an import that began with -replace", async () => {
    const { api, apply, code, deployment } = await world();
    const [first, wrong, right] = ["a", "theirs", "mine"].map((name) => api.add({ name }));
    const from = (id: string) => (scope: Scope) => scope.rest("a", { read: true, importFrom: { id } });
    const again = { args: ["-replace=terraform_data.a_create"], env: { SCRIPTED_FORGET: "prod/a" } };
    await apply(from(first));
    api.intercept = refuseUpdates;
    await failure(code(from(wrong)).deploy(again));
    api.intercept = undefined;
    expect(await failure(code(from(right)).deploy())).toContain("[import-unfinished]");
    await deployment.deploy({ args: again.args });
    expect(api.writes).toEqual(["PUT mine"]);
  });

  test.each(NEW_ENGINES)("%s: diff refuses the plan that such a stop has saved", async (engine) => {
    const { api, code, deployment } = await failedImport(engine);
    code(({ rest }) => rest("a", { read: true, importFrom: { id: api.add({ name: "mine" }) } }));
    await deployment.run(["plan", "-out=stopped"]);
    const { stderr } = await cliIn(deployment, ["diff", "--plan", "stopped"], {
      env: { TERRAFORM_BINARY_NAME: engine },
    });
    expect(stderr).toContain("planning failed");
  });

  test("a colleague's apply keeps its sensitive outputs", async () => {
    const { api, code, colleague } = await world();
    const importFrom = { id: api.add({ name: "theirs" }) };
    api.present = (thing) => ({ ...thing, key: "planted-key-0123456789" });
    const define = ({ stack, rest }: Scope) => {
      const { outputs } = rest("a", { read: true, importFrom, outputs: { key: Output.sensitive(Type.string) } });
      new TerraformOutput(stack, "key", { value: outputs["key"], sensitive: true });
    };
    api.intercept = refuseUpdates;
    await failure(code(define).deploy());
    api.intercept = undefined;
    const other = code(define, colleague());
    await other.deploy();
    expect((await other.run(["output", "-raw", "key"])).output).toBe("planted-key-0123456789");
  });

  test("what it would have sent does not count as applied", async () => {
    const { api, code, deployment } = await world();
    const importFrom = { id: api.add({ name: "a", owner: "ops" }) };
    const owned = (body: object) => (scope: Scope) =>
      scope.rest("a", { read: true, send: "changes", importFrom, body });
    api.intercept = refuseUpdates;
    expect(unwrapped(await failure(code(owned({ owner: "dev" })).deploy()))).toContain("Its import is not finished");
    api.intercept = undefined;
    expect((await code(owned({})).plan()).diff.changes).toEqual([{ resource: "prod/a", action: "import", fields: [] }]);
    await deployment.deploy();
    expect([api.writes, api.only().owner]).toEqual([[], "ops"]);
  });

  test("diff owns up to the update once importFrom is gone, and calls a new import no replace", async () => {
    const { code, deployment } = await failedImport();
    code(({ rest }) => rest("a", { read: true }));
    expect((await cliIn(deployment, ["diff"])).stdout).toContain("PUT /things/id-1, if it differs from the code");
    code(({ rest }) => rest("a", { read: true, importFrom: { id: "id-1" }, body: { size: 1 }, replaceOn: ["size"] }));
    expect(actionsIn(await deployment.plan())).toEqual(["import prod/a"]);
  });

  test("and the object is then deleted by hand, the error's way out creates one", async () => {
    const { api, code, deployment } = await failedImport();
    api.things.clear();
    const output = await failure(code(({ rest }) => rest("a", { read: true })).deploy());
    expect(unwrapped(output)).toContain("remove it and apply with -replace='terraform_data.a_create'");
    await deployment.deploy({ args: ["-replace=terraform_data.a_create"] });
    expect(api.names()).toEqual(["a"]);
  });

  test.each(["removing the construct", "a destroy"])("%s leaves the object, and names it", async (action) => {
    const { api, code, deployment } = await failedImport();
    const output = await (action === "a destroy" ? deployment.destroy() : code(({ auth }) => auth).deploy());
    expect(unwrapped(output)).toMatch(/prod\/a: warning: its import never finished, so it is left .*\{"id":"id-1"\}/);
    expect(api.names()).toEqual(["theirs"]);
  });
});

test("an import sends the fields that the object lacks, once, and does not complain of those that it cannot send", async () => {
  const { api, code, deployment } = await world();
  const id = api.add({ name: "a" });
  api.present = (thing) => ({ ...thing, hidden: undefined });
  const body = { region: "eu", hidden: "x", template: "bare", paused: false };
  code(({ rest }) => rest("a", { read: true, importFrom: { id }, send: "changes", body, replaceOn: ["template"] }));
  expect(await deployment.deploy()).not.toMatch(/warning/i);
  expect(api.only()).toEqual({ id, name: "a", region: "eu", hidden: "x" });
  expect((await deployment.plan()).changes).toEqual({});
});

test("a script's first update gets what differs, and no previous inputs", async () => {
  const { api, code } = await world();
  const update = Script.sh(`echo "changed=$CHANGED_INPUTS previous=\${PREVIOUS_INPUTS_FILE-unset}"\n${UPDATE}`);
  const importFrom = { id: api.add({ name: "theirs", api: api.url }) };
  const output = await code(({ thing }) => thing("a", { read, update, importFrom })).deploy();
  expect(output).toContain("changed=name previous=unset");
  expect(api.names()).toEqual(["a"]);
});

test("the warning of a difference that no update can repair says how to take it into the code", async () => {
  const { api, apply, code, deployment } = await world();
  const db =
    (engine: string, props = {}) =>
    (scope: Scope) =>
      scope.rest("a", { read: true, body: { engine }, replaceOn: ["engine"], ...props });
  await apply(db("pg15"));
  api.only().engine = "pg16";
  expect(unwrapped(await deployment.deploy())).toContain("give the code the API's value");
  expect(await code(db("pg16")).deploy()).not.toMatch(/warning/i);
  expect([api.writes, api.only().id]).toEqual([[], "id-1"]);
});

describe("with importFrom left in the code", () => {
  test("each replace of a retained object creates, and none warns", async () => {
    const { api, code } = await world();
    const importFrom = { id: api.add({ name: "a", size: 1 }) };
    for (const size of [1, 2, 3, 3]) {
      const props = { read: true, retain: true, importFrom, body: { size }, replaceOn: ["size"] };
      expect(await code(({ rest }) => rest("a", props)).deploy()).not.toMatch(/warning/i);
    }
    expect([...api.things.values()].map(({ size }) => size)).toEqual([1, 2, 3]);
  });

  test("a replace does not print a sensitive output that it names", async () => {
    const { api, apply, code } = await world();
    const key = "planted-key-0123456789";
    api.present = (thing) => ({ ...thing, key });
    const importFrom = { id: api.add({ name: "a" }), key };
    const outputs = { key: Output.sensitive(Type.string) };
    const sized = (size: number) => (scope: Scope) =>
      scope.rest("a", { importFrom, outputs, body: { size }, replaceOn: ["size"] });
    await apply(sized(1));
    expect(await apply(sized(2))).toEqual(["DELETE a", "POST a"]);
    expect(await code(sized(2)).destroy()).not.toContainSecret(key);
  });

  test("a change of it is warned of, and changes nothing", async () => {
    const { api, apply, code } = await world();
    const [first, second] = [api.add({ name: "a" }), api.add({ name: "b" })];
    await apply(({ rest }) => rest("a", { read: true, importFrom: { id: first } }));
    const output = await code(({ rest }) => rest("a", { read: true, importFrom: { id: second } })).deploy();
    expect(unwrapped(output)).toContain('"importFrom" names another object than state has, {"id":"id-1"}');
    expect(api.writes).toEqual([]);
  });
});
