import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator } from "cdktf";
import { Script, ScriptResource, trackRemovals, Type } from "cdktf-scripted";
import { Construct } from "constructs";
import { writeFiles } from "../support/clean-up";
import { cliIn } from "../support/cli";
import { CREATE, DESTROY, ENGINES, ONE_ENGINE, failure, type Scope, track, update, world } from "../support/world";

describe.each(ENGINES)("%s", (engine) => {
  const env = { TERRAFORM_BINARY_NAME: engine };

  test("removed constructs are destroyed with a fresh token, dependants first, though their broker and script went too", async () => {
    const { apply, code, api, project, tokens, deployment } = await world(engine);
    writeFiles(project, { "scripts/destroy.sh": '. "$SCRIPT_DIR/lib.sh"', "scripts/lib.sh": DESTROY });
    await apply(({ thing }) => {
      const destroy = Script.file("scripts/destroy.sh", { include: ["scripts/lib.sh"] });
      const parent = thing("parent", { destroy, update });
      const keys = TerraformIterator.fromList(["x"]);
      thing("child", { destroy, forEach: keys, inputs: { name: keys.key, parent: parent.outputs.id } });
    });
    rmSync(join(project, "scripts"), { recursive: true });
    tokens.expireAll();
    code(({ stack }) => trackRemovals(stack));
    const elsewhere = track(deployment.freshCheckout());
    await elsewhere.deploy();
    expect(api.writes).toEqual(["DELETE x", "DELETE parent"]);
    expect((await elsewhere.plan()).changes).toEqual({});
  });

  test("without its id in the lock file the plan stops, and sync fixes that and later prunes", async () => {
    const { apply, code, api, deployment, lockFile } = await world(engine);
    const keep = ({ thing }: Scope) => thing("kept");
    await apply((scope) => [keep(scope), scope.thing("dropped")]);
    rmSync(lockFile);
    expect(await failure(code(keep).deploy())).toContain(
      "to_destroy_dropped__run_cdktf-scripted_sync_to_fix_scripted_lock_json",
    );
    expect(api.names()).toEqual(["dropped", "kept"]);

    expect((await cliIn(deployment, ["sync"], { env })).stdout).toContain("prod: added dropped; pruned none");
    expect(await apply(keep)).toEqual(["DELETE dropped"]);
    expect((await cliIn(deployment, ["sync", "prod"], { env })).stdout).toContain("prod: added none; pruned dropped");
    expect(readFileSync(lockFile, "utf8")).toBe('{\n  "prod/kept": ["input.api", "input.name"],\n  "format": 4\n}\n');
    expect((await code(keep).plan()).changes).toEqual({});
  });

  test("removing the last construct stops the plan and names the way out", async () => {
    const { apply, code, api } = await world(engine);
    await apply(({ thing }) => thing("a"));
    expect(await failure(code(() => undefined).deploy())).toContain("call_trackRemovals_in_the_stack");
    expect(api.names()).toEqual(["a"]);
    expect(await apply(({ stack }) => trackRemovals(stack))).toEqual(["DELETE a"]);
  });
});

describe.each(ONE_ENGINE)("%s", (engine) => {
  const env = { TERRAFORM_BINARY_NAME: engine };

  test("workspaces hold their own objects, and sync prunes an id only when none has it", async () => {
    const { apply, code, api, deployment, lockFile } = await world(engine);
    await apply(({ thing }) => thing("a"));
    await deployment.run(["workspace", "new", "blue"]);
    await deployment.deploy();
    expect([...api.things.keys()]).toEqual(["id-1", "id-2"]);

    await code(({ auth }) => auth).deploy();
    expect([...api.things.keys()]).toEqual(["id-1"]);
    expect((await cliIn(deployment, ["sync"], { env })).stdout).toContain(
      "pruned none (workspaces read: default, blue)",
    );
    await code(({ auth }) => auth).deploy({ env: { TF_WORKSPACE: "default" } });
    expect(api.names()).toEqual([]);
    await cliIn(deployment, ["sync", "--no-prune"], { env });
    expect(readFileSync(lockFile, "utf8")).toContain("prod/a");
    const named = await cliIn(deployment, ["sync"], { env: { ...env, TF_WORKSPACE: "default" } });
    expect(named.output).toContain("pruned a (workspaces read: default, blue)");
    expect(readFileSync(lockFile, "utf8")).not.toContain("prod/a");
  });

  test("renamedFrom runs no script, also into another scope, and can be dropped afterwards", async () => {
    const { apply, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("old", { update, inputs: { name: "a" } }));
    expect(await apply(({ thing }) => thing("new", { update, inputs: { name: "a" }, renamedFrom: "old" }))).toEqual([]);
    const nested =
      (renamedFrom?: string) =>
      ({ stack, auth }: Scope) => {
        const props = { auth, inputs: { api: api.url, name: "a" }, outputs: { id: Type.string }, update, renamedFrom };
        new ScriptResource(new Construct(stack, "team"), "hook", {
          ...props,
          create: Script.sh(CREATE),
          destroy: Script.sh(DESTROY),
        });
      };
    expect(await apply(nested("/new"))).toEqual([]);
    expect(await apply(nested())).toEqual([]);
    await deployment.destroy();
    expect(api.writes).toEqual(["DELETE a"]);
  });

  test("a misspelt renamedFrom is refused, however often it is tried", async () => {
    const { code } = await world(engine);
    code(({ thing }) => thing("old"));
    const misspelt = () => code(({ thing }) => thing("new", { renamedFrom: "odl" }));
    expect(misspelt).toThrow('prod/new: "renamedFrom" names odl');
    expect(misspelt).toThrow("These have left the code: old");
  });

  test("an undeclared rename deletes the old object before it makes the new one", async () => {
    const { apply } = await world(engine);
    await apply(({ thing }) => thing("old", { destroy: Script.sh(`sleep 0.5\n${DESTROY}`) }));
    expect(await apply(({ thing }) => thing("new"))).toEqual(["DELETE old", "POST new"]);
  });

  test("retain keeps an object when its construct goes, and says so", async () => {
    const { apply, code, api, state } = await world(engine);
    await apply(({ thing }) => thing("a"));
    await apply(({ thing }) => thing("a", { retain: true }));
    expect(await code(({ auth }) => auth).deploy()).toContain(
      'prod/a: kept, because of "retain". Its outputs were {"id":"id-1"}.',
    );
    expect(api.names()).toEqual(["a"]);
    expect(state()).not.toContain("id-1");
  });

  test("an object whose destroy fails can be forgotten, and no other is", async () => {
    const { apply, code, api, deployment, state } = await world(engine);
    await apply(({ thing }) => [thing("gone", { destroy: Script.sh("exit 1") }), thing("other")]);
    api.things.delete([...api.things].find(([, thing]) => thing.name === "gone")[0]);
    expect(await failure(code(({ thing }) => thing("other")).deploy())).toContain("SCRIPTED_FORGET='prod/gone'");
    await deployment.destroy({ env: { SCRIPTED_FORGET: "prod/gone" } });
    expect(api.names()).toEqual([]);
    expect(JSON.parse(state()).resources).toEqual([]);
  });

  test("preventDestroy stops a destroy, a replace and a removal", async () => {
    const { apply, code, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a", { preventDestroy: true }));
    expect(await failure(deployment.destroy())).toContain("prevent_destroy");
    expect(
      await failure(code(({ thing }) => thing("a", { preventDestroy: true, inputs: { size: 2 } })).deploy()),
    ).toContain("prevent_destroy");
    expect(await failure(code(({ auth }) => auth).deploy())).toContain('prod/a: it has "preventDestroy"');
    expect(api.writes).toEqual([]);
    expect(await apply(({ thing }) => thing("a"))).toEqual([]);
    expect(await apply(({ auth }) => auth)).toEqual(["DELETE a"]);
  });
});

test("with only create and destroy, objects are created, removed and destroyed where state cannot be read", async () => {
  const { apply, api, deployment, env } = await world();
  env.SCRIPTED_STATE_FILE = "missing.json";
  await apply(({ thing }) => [thing("a"), thing("b")]);
  expect(await apply(({ thing }) => thing("a"))).toEqual(["DELETE b"]);
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});
