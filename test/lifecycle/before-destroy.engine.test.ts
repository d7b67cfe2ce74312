import { TerraformIterator, TerraformVariable } from "cdktf";
import { Secret, TokenBroker, TokenSource } from "cdktf-scripted";
import { actionsIn, failure, ONE_ENGINE, type Scope, unwrapped, world } from "../support/world";

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("an object that a saved plan found gone is neither deleted nor doubled when it is back", async () => {
    const { apply, api, deployment } = await world(engine);
    await apply(({ rest }) => rest("a", { read: true }));
    const hide = () => (api.intercept = ({ method }) => (method === "GET" ? [404, {}] : undefined));
    hide();
    const plan = await deployment.plan();
    expect(actionsIn(plan)).toEqual(["create prod/a"]);
    api.intercept = undefined;
    const { exitCode, output } = await deployment.run(["apply", "-no-color", plan.file]);
    expect([exitCode, unwrapped(output)]).toEqual([1, expect.stringContaining("[plan-outdated]")]);
    await deployment.deploy();
    expect([api.writes, api.names()]).toEqual([[], ["a"]]);

    api.things.clear();
    await deployment.run(["apply", (await deployment.plan()).file]);
    expect(api.seen.filter(({ method }) => method === "DELETE")).toEqual([]);
    expect(api.writes).toEqual(["POST a"]);
  });

  test("a key that moves to another resource is deleted before it is made again", async () => {
    const { code, api, deployment } = await world(engine);
    code(({ stack, rest }) => {
      for (const id of ["from", "to"]) {
        const keys = TerraformIterator.fromList(
          new TerraformVariable(stack, `${id}_keys`, { type: "list(string)" }).listValue,
        );
        rest(id, { forEach: keys, body: { name: keys.key } });
      }
    });
    await deployment.deploy({ env: { TF_VAR_from_keys: '["a.example"]', TF_VAR_to_keys: "[]" } });
    api.intercept = ({ method }) =>
      method === "DELETE" ? new Promise((resolve) => setTimeout(() => resolve(undefined), 1000)) : undefined;
    await deployment.deploy({ env: { TF_VAR_from_keys: "[]", TF_VAR_to_keys: '["a.example"]' } });
    expect(api.writes).toEqual(["POST a.example", "DELETE a.example", "POST a.example"]);
  });
});

test("the keys of a forEach may come from another of our resources", async () => {
  const { apply } = await world();
  const writes = await apply(({ rest }) => {
    const keys = TerraformIterator.fromMap({ child: rest("parent").outputs.id });
    rest("each", { forEach: keys, body: { name: keys.key, parent: keys.value } });
  });
  expect(writes).toEqual(["POST parent", "POST child"]);
});

test("a 404 that only the old login gets does not make a second object when the plan changes the login", async () => {
  const { apply, api, source } = await world();
  const loggedIn =
    (id: string) =>
    ({ stack, rest }: Scope) =>
      rest("a", { read: true, auth: new TokenBroker(stack, id, { source: source() }) });
  await apply(loggedIn("old"));
  api.intercept = ({ method }) => (method === "GET" ? [404, {}] : undefined);
  expect(await apply(loggedIn("new"))).toEqual([]);
});

test("a saved plan that keeps an object keeps it, whatever was synthesized since", async () => {
  const { apply, code, api, deployment } = await world();
  const sized = (size: number, retain: boolean) => (scope: Scope) =>
    scope.rest("a", { retain, body: { size }, replaceOn: ["size"] });
  await apply(sized(1, true));
  const plan = await code(sized(2, true)).plan();
  code(sized(2, false));
  await deployment.run(["apply", plan.file]);
  expect(api.writes).toEqual(["POST a"]);
});

test("a replace stops while the old object is there if its new login or header lacks a variable", async () => {
  const { apply, code, api } = await world();
  await apply(({ rest }) => rest("a", { body: { size: 1 }, replaceOn: ["size"] }));
  const value = Secret.fromEnv("UNSET");
  for (const props of [
    () => ({ headers: { "X-App": value } }),
    () => ({ requests: { create: { headers: { "X-App": value } } } }),
    ({ stack }: Scope) => ({ auth: new TokenBroker(stack, "other", { source: TokenSource.fromEnv("UNSET") }) }),
  ]) {
    const replaced = code((scope) => scope.rest("a", { body: { size: 2 }, replaceOn: ["size"], ...props(scope) }));
    expect(await failure(replaced.deploy())).toMatch(/create needs UNSET.*\[secret-missing\]/);
  }
  expect([api.writes, api.names()]).toEqual([[], ["a"]]);
});

test("a replace whose create lacks a secret stops while the old object is there, and a destroy needs none", async () => {
  const { apply, code, api, deployment, env } = await world();
  const sized = (size: number) => (scope: Scope) =>
    scope.rest("a", {
      body: { size },
      replaceOn: ["size"],
      secrets: { pw: { value: Secret.fromEnv("PW"), version: "1" } },
    });
  env.PW = "planted-password";
  await apply(sized(1));
  delete env.PW;
  expect(await failure(code(sized(2)).deploy())).toMatch(/create needs PW.*\[secret-missing\]/);
  expect((await deployment.run(["apply", (await deployment.plan()).file])).exitCode).toBe(1);
  expect(api.writes).toEqual([]);
  await deployment.destroy();
  expect(api.writes).toEqual(["DELETE a"]);
});

test("a new destroy method goes with its new path, and is not sent to the old one", async () => {
  const { apply, code, api } = await world();
  await apply(({ rest }) => rest("a"));
  const requests = { destroy: { method: "POST", path: "/things/{id}/archive" } };
  await code(({ rest }) => rest("a", { requests })).destroy();
  expect(api.writes).toEqual(["DELETE a"]);
});

test("replacing a retained object makes a new one, though importFrom still names the old", async () => {
  const { apply, api } = await world();
  const id = api.add({ name: "a", size: 1 });
  const sized = (size: number) => (scope: Scope) =>
    scope.rest("a", { importFrom: { id }, retain: true, body: { size }, replaceOn: ["size"] });
  await apply(sized(1));
  expect(await apply(sized(2))).toEqual(["POST a"]);
  expect([...api.things.values()].map(({ size }) => size)).toEqual([1, 2]);
});

test("an import keeps the API's value of an ignored field, and warns of what no update can repair", async () => {
  const { code, api } = await world();
  const id = api.add({ name: "old", size: 9, engine: "my" });
  const props = { importFrom: { id }, read: true, ignoreChanges: ["size"], replaceOn: ["engine"] };
  const output = await code(({ rest }) => rest("a", { ...props, body: { size: 1, engine: "pg" } })).deploy();
  expect(unwrapped(output)).toContain("differs from the code in engine, which no update can repair");
  expect(api.only()).toMatchObject({ name: "a", size: 9 });
});

test("an object that read has never found is not made twice, and the message names a way out that works", async () => {
  const { apply, api, deployment } = await world();
  await failure(apply(({ rest }) => rest("a", { read: true, objectPath: "/things/{id}/misspelt" })));
  const [, flag] = /(-replace=\S+) and SCRIPTED_FORGET='prod\/a'\. If .*, set read: false\. \[url-in-doubt\]/.exec(
    await failure(deployment.plan()),
  );
  expect(await failure(deployment.destroy())).toContain("[url-in-doubt]");
  expect(api.names()).toEqual(["a"]);
  api.things.clear();
  // Its path is still misspelt, so the new object is not found either.
  await failure(deployment.deploy({ args: [flag.replaceAll("'", "")], env: { SCRIPTED_FORGET: "prod/a" } }));
  await apply(({ rest }) => rest("a", { read: true }));
  await deployment.destroy();
  expect(api.writes).toEqual(["DELETE a"]);
});
