import { readdirSync } from "node:fs";
import { join } from "node:path";
import { NullProvider } from "@cdktf/provider-null/lib/provider";
import { Resource as NullResource } from "@cdktf/provider-null/lib/resource";
import { DataResource, TerraformIterator } from "cdktf";
import { Script } from "cdktf-scripted";
import { CREATE, failure, ONE_ENGINE, type Scope, track, update, world } from "../support/world";

const ONLY_CREATE = { args: ["-target=terraform_data.a_create"] };

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a create that fails after writing outputs is rolled back, and one that wrote none deletes nothing", async () => {
    const { apply, code, api, deployment } = await world(engine);
    code(({ thing }) => {
      thing("late", { create: Script.sh(`${CREATE}\nexit 1`) });
      thing("early", { create: Script.sh("exit 1") });
      thing("clash", { create: Script.sh(`echo '{"error":"exists","id":""}' > "$OUTPUTS_FILE"\nexit 1`) });
    });
    expect(await failure(deployment.deploy())).toContain("The object that it had made was deleted again.");
    expect(api.seen.map(({ method }) => method)).toEqual(["POST", "DELETE"]);
    expect(await apply(({ thing }) => thing("late"))).toEqual(["POST late"]);
  });

  test.each<[string, (scope: Scope) => unknown, string, string[]]>([
    ["apply", ({ thing }) => thing("a"), "apply", []],
    ["destroy", ({ thing }) => thing("a"), "destroy", []],
    ["removal", ({ auth }) => auth, "apply", []],
  ])(
    "after a rollback that fails, the next %s names the object and deletes nothing",
    async (_, next, command, writes) => {
      const { code, api, deployment } = await world(engine);
      api.intercept = ({ method }) => (method === "DELETE" ? [500] : undefined);
      code(({ thing }) => thing("a", { create: Script.sh(`${CREATE}\nexit 1`) }));
      expect(await failure(deployment.deploy())).toContain('{"id":"id-1"}, could not be deleted');
      api.intercept = undefined;
      api.takeWrites();
      const { output } = await code(next).run([command, "-auto-approve"]);
      expect(output.match(/prod\/a: .*\{"id":"id-1"\}.*importFrom.*SCRIPTED_FORGET.*\[pending-object\]/g)).toHaveLength(
        1,
      );
      expect(api.writes).toEqual(writes);
    },
  );

  test("an object that was created but not recorded is recorded by an apply, and deleted by a destroy", async () => {
    const { code, api, deployment } = await world(engine);
    await code(({ thing }) => thing("a", { update })).deploy(ONLY_CREATE);
    await deployment.destroy();
    await deployment.deploy(ONLY_CREATE);
    await deployment.deploy();
    expect(api.writes).toEqual(["POST a", "DELETE a", "POST a"]);
    expect(readdirSync(join(deployment.folder, "cdktf.out/stacks/prod/scripted-handoff"))).toEqual([]);
  });

  test("lost outputs stop the plan and a destroy, and import is the way out", async () => {
    const { code, api, deployment } = await world(engine);
    await code(({ thing }) => thing("a")).deploy(ONLY_CREATE);
    const [stuck, abandoned] = [track(deployment.freshCheckout()), track(deployment.freshCheckout())];
    expect(await failure(stuck.deploy())).toMatch(
      /prod\/a: the object was created, but its outputs were never saved.*importFrom.*-replace='terraform_data.a_create'/,
    );
    expect(await failure(abandoned.destroy())).toMatch(/prod\/a: .*may exist.*\[outputs-lost\]/);

    await code(({ thing }) => thing("a", { importFrom: { id: "id-1" } }), stuck).deploy();
    await stuck.destroy();
    expect(api.writes).toEqual(["POST a", "DELETE a"]);
  });

  test("import takes an object over without a script, and a later replace really creates", async () => {
    const { apply, api, deployment } = await world(engine);
    const importFrom = { id: api.add({ name: "a" }) };
    const props = { importFrom, update, replaceOn: ["name"] };
    expect(await apply(({ thing }) => thing("a", props))).toEqual([]);
    expect(api.seen).toEqual([]);
    expect((await deployment.plan()).changes).toEqual({});
    expect(await apply(({ thing }) => thing("a", { ...props, inputs: { name: "b" } }))).toEqual(["DELETE a", "POST b"]);
    expect(await apply(({ thing }) => thing("a", { ...props, inputs: { name: "b" }, importFrom: undefined }))).toEqual(
      [],
    );
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });

  test("an object is not deleted from under the resource that imports it, and can be moved there", async () => {
    const { apply, code, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a"));
    code(({ thing }) => thing("b", { importFrom: { id: "id-1" } }));
    expect(await failure(deployment.deploy())).toContain(
      'prod/a: destroy would delete {"id":"id-1"}, which prod/b may have in "importFrom"',
    );
    await deployment.deploy({ env: { SCRIPTED_FORGET: "prod/a" } });

    const ids = TerraformIterator.fromMap({ x: "id-1" });
    code(({ thing }) => thing("b", { forEach: ids, importFrom: { id: ids.value } }));
    expect(await failure(deployment.deploy())).toContain("SCRIPTED_FORGET='prod/b'");
    await deployment.deploy({ env: { SCRIPTED_FORGET: "prod/b" } });
    expect(api.writes).toEqual([]);
    await deployment.destroy();
    expect(api.writes).toEqual(["DELETE a"]);
  });

  test("a wrong import is corrected by forgetting and replacing", async () => {
    const { apply, code, api } = await world(engine);
    const [wrong, right] = [api.add({ name: "wrong" }), api.add({ name: "right" })];
    await apply(({ thing }) => thing("a", { importFrom: { id: wrong } }));
    const deployment = code(({ thing }) => thing("a", { importFrom: { id: right } }));
    await deployment.deploy({ args: ["-replace=terraform_data.a_create"], env: { SCRIPTED_FORGET: "prod/a" } });
    await deployment.destroy();
    expect(api.writes).toEqual(["DELETE right"]);
  });

  test("a null_resource and a terraform_data with a token in their triggers migrate without a script", async () => {
    const { apply, api, deployment, state } = await world(engine);
    const token = "an-old-token-in-state";
    const ids = [api.add({ name: "a" }), api.add({ name: "b" })];
    const provisioners = [{ type: "local-exec" as const, when: "destroy" as const, command: "exit 1" }];
    await apply(({ stack }) => {
      new NullProvider(stack, "null");
      new NullResource(stack, "a", { triggers: { token }, provisioners });
      new DataResource(stack, "b", { triggersReplace: { token }, input: { token }, provisioners });
    });
    expect(state()).toContain(token);

    await apply(({ thing }) => [
      thing("a", { importFrom: { id: ids[0] } }),
      thing("b", { importFrom: { id: ids[1] } }),
    ]);
    expect(api.seen).toEqual([]);
    expect(state()).not.toContainSecret(token);
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });

  test("a tainted record stops the plan, and untaint is the way out", async () => {
    const { apply, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a"));
    await deployment.run(["taint", "terraform_data.a"]);
    expect(await failure(deployment.deploy())).toContain("terraform untaint");
    await deployment.run(["untaint", "terraform_data.a"]);
    await deployment.run(["taint", "terraform_data.a_create"]);
    await deployment.deploy();
    expect(api.writes).toEqual(["DELETE a", "POST a"]);
  });
});
