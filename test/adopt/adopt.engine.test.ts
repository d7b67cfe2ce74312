import { Script, ScriptResource, Secret } from "cdktf-scripted";
import { cliIn } from "../support/cli";
import { type Team, team } from "../support/team";

test("adopt prints what the stack lacks, from every page, and that imports with no write", async () => {
  const { api, env, here, code, apply } = await team();
  env.SIGNING_KEY = "planted-our-key";
  const hook = { path: "/hooks", readAs: { site: "place.id" } };
  const example = ({ rest, stack }: Team) => {
    const secrets = { key: { value: Secret.fromEnv("SIGNING_KEY"), at: "config.key", version: "1" } };
    rest("orders", { ...hook, body: { site: 1, place: { id: 1 }, config: { url: "a" } }, secrets });
    // Its id is that of a hook which is not in the stack.
    rest("user", { path: "/named-users/{id}", id: "2", methods: { create: "PUT" } });
    new ScriptResource(stack, "script", { create: Script.sh("true"), destroy: Script.sh("true") });
  };
  const adopt = (name: string) => cliIn(here, ["adopt", name], { env });
  code(example);
  expect((await adopt("prod/orders")).stderr).toContain("prod/orders is not applied yet");
  expect((await adopt("prod/script")).stderr).toContain('no list to read. Import each object with "importFrom"');
  await apply(example);

  api.add("hooks", { name: "Sales EU", place: { id: 2 }, config: { url: "b", key: "planted-their-key" }, unasked: 1 });
  api.add("hooks", { name: "user", place: { id: 3 }, config: { url: "c?planted-their-key" } });
  api.add("hooks", {
    name: "basic",
    config: { url: "https://ci:planted-in-url@example.org" },
    password: "planted-password",
  });
  api.add("hooks", { name: "${echo}", place: { id: 5 }, config: { url: `d/${env.TOKEN}` } });
  api.add("named-users", { name: "Reporting" }, "ci");
  const [first, users] = [await adopt("prod/orders"), await adopt("prod/user")];
  const props = (id: string, body: object) => ({ importFrom: { id }, body, retain: true });
  expect(JSON.parse(first.stdout)).toEqual({
    "orders--sales-eu": props("2", { name: "Sales EU", site: 2, place: { id: 2 }, config: { url: "b" } }),
    "orders--user": props("3", { name: "user", site: 3, place: { id: 3 }, config: {} }),
    "orders--basic": props("4", { name: "basic", config: {} }),
    "orders--echo": props("5", { name: "${echo}", site: 5, place: { id: 5 }, config: {} }),
  });
  expect(JSON.parse(users.stdout)).toEqual({ "user--reporting": { ...props("ci", { name: "Reporting" }), id: "ci" } });
  expect(first.stderr).toContain("Left out 1, which the stack has already: orders.");
  expect(first.stderr).toMatch(
    /basic: may have a secret in config.url, password, key, .* A first update could erase it/,
  );
  expect(first.output).not.toMatch(/planted/);

  const before = structuredClone([...api.objects]);
  const adopted = (scope: Team) => {
    example(scope);
    for (const [id, own] of Object.entries<object>(JSON.parse(first.stdout)))
      scope.api.resource(scope.stack, id, { ...hook, readAs: "site" in own["body"] ? hook.readAs : undefined, ...own });
  };
  code(adopted);
  expect(JSON.parse((await adopt("prod/orders")).stdout)).toEqual({});
  await here.deploy();
  expect((await here.plan()).changes).toEqual({});
  expect([api.takeRequests(), [...api.objects]]).toEqual([[], before]);

  api.add("hooks", { name: "late" });
  expect(Object.keys(JSON.parse((await adopt("prod/orders")).stdout))).toEqual(["orders--late"]);
  await here.destroy();
  expect(api.urls()).toEqual(["/hooks/2", "/hooks/3", "/hooks/4", "/hooks/5", "/hooks/6", "/named-users/ci"]);
});
