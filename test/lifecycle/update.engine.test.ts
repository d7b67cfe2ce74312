import { DataResource, TerraformOutput } from "cdktf";
import { Script, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { CREATE, DESTROY, failure, ONE_ENGINE, track, UPDATE, UPDATE, update, world } from "../support/world";

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a changed input updates once, and only a replaceOn input replaces", async () => {
    const { apply, api, deployment } = await world(engine);
    const sized = (inputs) => apply(({ thing }) => thing("a", { update, replaceOn: ["name"], inputs }));

    expect(await sized({ size: 1 })).toEqual(["POST a"]);
    expect(await sized({ size: 2 })).toEqual(["PUT a"]);
    expect(api.only()).toMatchObject({ id: "id-1", size: 2 });
    expect(await sized({ size: 2, colour: "red" })).toEqual(["PUT a"]);
    expect(await sized({ colour: "red" })).toEqual(["PUT a"]);
    expect(api.only()).not.toHaveProperty("size");
    expect((await deployment.plan()).changes).toEqual({});
    expect(await sized({ name: "b", size: 3 })).toEqual(["DELETE a", "POST b"]);
  });

  test("a failed update is tried again from another folder, even one that goes back to the first values", async () => {
    const { apply, code, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a", { inputs: { size: 1 } }));
    await apply(({ thing }) => thing("a", { update, inputs: { size: 2 } }));
    api.intercept = () => [500];
    code(({ thing }) => thing("a", { update, inputs: { size: 1 } }));
    expect(await failure(deployment.deploy())).toContain("prod/a: update exited with status 22");

    api.intercept = undefined;
    await track(deployment.freshCheckout()).deploy();
    expect(api.only()).toMatchObject({ id: "id-1", size: 1 });
  });

  test("dependants are not replaced by an update, and dependsOn waits for it", async () => {
    const { apply, api } = await world(engine);
    const slowUpdate = Script.sh(`sleep 0.5\n${UPDATE}`);
    const sized = (size: number) =>
      apply(({ thing, stack }) => {
        const parent = thing("parent", { update: slowUpdate, inputs: { size } });
        thing("child", { inputs: { parent: parent.outputs.id } });
        thing("waiter", { update, dependsOn: [parent], inputs: { size } });
        new TerraformOutput(stack, "other", {
          value: new DataResource(stack, "plain", { triggersReplace: { id: parent.outputs.id } }).id,
        });
      });
    await sized(1);
    expect(await sized(2)).toEqual(["PUT parent", "PUT waiter"]);
    expect(api.names()).toEqual(["child", "parent", "waiter"]);
  });

  test("harmless changes replace nothing and run nothing", async () => {
    const { apply, api, project, tokens, env, deployment } = await world(engine);
    writeFiles(project, { "a/destroy.sh": DESTROY, "b/remove.sh": `# moved\n${DESTROY}` });
    env.OTHER_SECRET = tokens.clientSecret;
    const inputs = { size: 1 };
    await apply(({ thing }) => thing("a", { inputs, destroy: Script.file("a/destroy.sh") }));

    const edited = {
      inputs,
      create: Script.bash(`# edited\n${CREATE}`),
      destroy: Script.file("b/remove.sh"),
      timeout: 5,
      env: { A: "1" },
    };
    expect(await apply(({ thing }) => thing("a", edited))).toEqual([]);
    const source = TokenSource.oauth2({
      tokenUrl: tokens.tokenUrl,
      clientId: tokens.clientId,
      clientSecret: Secret.fromEnv("OTHER_SECRET"),
    });
    expect(
      await apply(({ thing, stack }) => thing("a", { inputs, auth: new TokenBroker(stack, "other", { source }) })),
    ).toEqual([]);
    expect(await apply(({ thing }) => thing("a", { inputs, update }))).toEqual([]);
    expect(await apply(({ thing }) => thing("a", { inputs, update, replaceOn: ["name"] }))).toEqual([]);
    expect(await apply(({ thing }) => thing("a", { inputs }))).toEqual([]);
    expect((await deployment.plan()).changes).toEqual({});
    expect(api.only().id).toBe("id-1");
  });

  test("an input that was there before update can be dropped, in the change that adds update", async () => {
    const { apply } = await world(engine);
    await apply(({ thing }) => thing("a", { inputs: { size: 1 } }));
    expect(await apply(({ thing }) => thing("a", { update, replaceOn: ["name"] }))).toEqual(["PUT a"]);
  });

  test("an output that is declared later is null or its fallback, and nothing is stuck", async () => {
    const { apply, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a"));
    const outputs = { id: Type.string, url: Type.string, tier: Type.optional(Type.string, "free") };
    expect(
      await apply(({ thing, stack }) => new TerraformOutput(stack, "all", { value: thing("a", { outputs }).outputs })),
    ).toEqual([]);
    expect(await deployment.outputs()).toEqual({ all: { id: "id-1", url: null, tier: "free" } });
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });

  test("retry repeats update and destroy with a growing wait, and never create", async () => {
    const { apply, code, api, deployment } = await world(engine);
    const retry = { attempts: 3, delay: "100ms" };
    const times: number[] = [];
    const failTwice = () => {
      times.length = 0;
      api.intercept = () => (times.push(Date.now()) <= 2 ? [503] : undefined);
    };
    failTwice();
    await failure(code(({ thing }) => thing("a", { update, retry })).deploy());
    expect(times).toHaveLength(1);

    api.intercept = undefined;
    await deployment.deploy();
    failTwice();
    expect(await apply(({ thing }) => thing("a", { update, retry, inputs: { size: 2 } }))).toEqual(["PUT a"]);
    expect(times[2] - times[1]).toBeGreaterThanOrEqual(200);
    failTwice();
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });
});

test("without read, the failed update of an object that is gone names the way out, and logs on a line of its own", async () => {
  const { code, api, deployment } = await world();
  const sized = (size: number) =>
    code(({ thing }) => thing("a", { inputs: { size }, update: Script.sh(`printf open; ${UPDATE} 2>/dev/null`) }));
  await sized(1).deploy();
  api.things.clear();
  const [, flag] = /If the object is gone, apply with (\S+)\. /.exec(await failure(sized(2).deploy()));
  expect(deployment.transcript).toContain("(local-exec): prod/a: update script exit 22");
  await deployment.deploy({ args: [flag.replaceAll("'", "")] });
  expect(api.only().size).toBe(2);
});
