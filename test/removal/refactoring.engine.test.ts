// The refactorings of docs/lifecycle.md. Each change is applied from the other folder than the one before it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Fn, TerraformIterator, TerraformOutput, TerraformStack, TerraformVariable } from "cdktf";
import { forget, Output, RestApi, Secret, type TokenBroker, toTfVarEnv, Type } from "cdktf-scripted";
import { cliIn } from "../support/cli";
import type { Stored } from "../support/collections";
import { team, type Team } from "../support/team";
import { actionsIn, failure, ONE_ENGINE, world } from "../support/world";

test.each(ONE_ENGINE.flatMap((engine, at) => [[engine, at !== 1]] as const))(
  "%s, read %s: renames, and moves into, within and out of forEach, send nothing and keep dependants and secrets",
  async (engine, read) => {
    const { apply, api, code, here, other, env } = await team(engine, { read });
    Object.assign(env, { KEY: "planted-key-value", SEAL: "planted-seal-key" });
    api.intercept = (request) => {
      const [status, reply] = api.handle(request) as [number, Stored];
      return [status, { ...reply, key: undefined, pin: "planted-pin-value", token: `planted-token-${reply.id}` }];
    };
    const odd = 'a "b" ${c} \\ é.';
    const shaped =
      (id: string, key: string | undefined, renamedFrom: unknown, size = 1) =>
      (scope: Team) => {
        const forEach =
          key === undefined
            ? undefined
            : TerraformIterator.fromList(
                new TerraformVariable(scope.stack, "keys", { type: "list(string)" }).listValue,
              );
        env.TF_VAR_keys = toTfVarEnv({ keys: [key ?? ""] }).TF_VAR_keys;
        const it = scope.rest(id, {
          forEach,
          renamedFrom,
          preventDestroy: true,
          body: { name: "it", size },
          secrets: { key: { value: Secret.fromEnv("KEY"), rotateOnChange: true } },
          outputs: { pin: Output.sensitive(Type.string), token: Output.sealed(Secret.fromEnv("SEAL")) },
        });
        const { outputs } = (forEach ? it.at(Fn.element(forEach.keys(), 0)) : it) as never as {
          outputs: Record<string, string>;
        };
        scope.rest("child", {
          path: "/kids",
          body: { of: outputs.id },
          replaceOn: ["of"],
          secrets: { key: { value: outputs.token } },
        });
        new TerraformOutput(scope.stack, "pin", { value: outputs.pin, sensitive: true });
      };
    await apply(shaped("db", undefined, undefined));
    code(shaped("orders", undefined, "db"));
    const into = shaped("hooks", "eu", [
      { id: "db", toKey: "eu" },
      { id: "orders", toKey: "eu" },
    ]);
    const { diff, file } = await code(into, other).plan();
    expect([diff.changes, diff.moves]).toEqual([[], [{ from: "prod/db", to: 'prod/hooks["eu"]' }]]);
    await other.run(["apply", file]);
    expect(await apply(shaped("all", odd, ["hooks", { key: "eu", toKey: odd }]))).toEqual([]);
    expect(await apply(shaped("one", undefined, [{ id: "all", key: odd }], 2), { in: other })).toEqual([
      "PUT /hooks/1",
    ]);
    expect([(await code(shaped("one", undefined, undefined, 2)).plan()).changes, await here.outputs()]).toEqual([
      {},
      { pin: "planted-pin-value" },
    ]);
  },
);

test("forget keeps an object, even once the call has gone, and with importFrom moves it between stacks in either order", async () => {
  const { apply, api, code, here, other } = await team();
  const keyed = (scope: Team, keys: string[]) =>
    scope.rest("each", { path: "/keys", forEach: TerraformIterator.fromList(keys) });
  await apply((scope) => [
    scope.rest("queue", { preventDestroy: true }),
    scope.rest("label", { path: "/labels" }),
    keyed(scope, ["eu", "us"]),
  ]);
  const taking = (scope: Team, ...names: string[]) => {
    const next = new TerraformStack(scope.app, "next");
    for (const name of names)
      scope.rest(name, { path: name === "queue" ? "/hooks" : "/labels", importFrom: { id: "1" } }, next);
  };
  const dropped = (scope: Team) => [
    keyed(scope, ["eu", "us"]),
    scope.rest("queue", { preventDestroy: true }),
    taking(scope, "label"),
  ];
  expect(await apply(dropped, { stack: "next" })).toEqual([]);
  expect(await failure(here.deploy({ stack: "prod" }))).toMatch(
    /next\/label may have in "importFrom".*forget\(\).*\[imported-elsewhere\]/,
  );

  const after = (scope: Team) => [keyed(scope, ["us"]), taking(scope, "label", "queue")];
  code((scope) => [
    after(scope),
    forget(scope.stack, "queue"),
    forget(scope.stack, "label"),
    forget(scope.stack, "each", { key: "eu" }),
  ]);
  expect(actionsIn(await code(after, other).plan({ stack: "prod" }))).toEqual([
    "forget prod/each[eu]",
    "forget prod/label",
    "forget prod/queue",
  ]);
  for (const stack of ["prod", "next"]) await other.deploy({ stack });
  expect(api.takeRequests()).toEqual([]);
  await other.destroy();
  expect(api.urls()).toEqual([expect.stringContaining("/keys/")]);
});

test("a new host replaces nothing, is read and deleted at from the first plan, and leaves no diff once the prop has gone", async () => {
  const { apply, api, code, here, other, settings, env } = await team();
  const [old, next] = api.hosts;
  const kept = (scope: Team) => [scope.rest("a"), scope.rest("blind", { path: "/dbs", read: false })];
  await apply((scope) => [kept(scope), scope.rest("removed", { path: "/keys" })]);
  old.seen.length = 0;
  Object.assign(settings, { baseUrl: `${next.url}/wrong`, formerBaseUrls: [`${old.url}/`] });
  api.intercept = ({ url }) => (url.startsWith("/wrong") ? [404, {}] : undefined);
  expect(await failure(apply(kept))).toContain("[url-in-doubt]");

  const byVariable = (scope: Team) => {
    const baseUrl = new TerraformVariable(scope.stack, "url", {}).stringValue;
    const moved = new RestApi({
      auth: scope.stack.node.findChild("auth") as TokenBroker,
      baseUrl,
      formerBaseUrls: [old.url],
      retry: 1,
    });
    moved.resource(scope.stack, "a", { path: "/hooks", body: { name: "a" } });
    moved.resource(scope.stack, "blind", { path: "/dbs", read: false, body: { name: "blind" } });
  };
  env.TF_VAR_url = next.url;
  await other.run(["apply", (await code(byVariable, other).plan()).file]);
  expect([api.takeRequests(), old.seen]).toEqual([["DELETE /keys/1"], []]);
  Object.assign(settings, { baseUrl: next.url, formerBaseUrls: undefined });
  expect((await code(kept).plan()).changes).toEqual({});
  await here.destroy();
  expect([api.urls(), old.seen]).toEqual([[], []]);
});

test("a new host does not replace an object that another folder has yet to record", async () => {
  const { apply, api, here, other, settings } = await team();
  await apply((scope) => scope.rest("a"), { args: ["-target=terraform_data.a_create"] });
  Object.assign(settings, { baseUrl: api.hosts[1].url, formerBaseUrls: [api.url] });
  expect(await apply((scope) => scope.rest("a"), { in: other })).toEqual([]);
  expect(await apply((scope) => scope.rest("a"), { in: here })).toEqual([]);
  expect(api.urls()).toEqual(["/hooks/1"]);
});

test("a replaceOn field replaces only for a value that neither the last apply nor the API has", async () => {
  const { apply, api, code, here, env } = await team();
  const db =
    (engine: string, path = "/hooks", more = {}) =>
    (scope: Team) => {
      env.TF_VAR_engine = engine;
      const variable = new TerraformVariable(scope.stack, "engine", {}).stringValue;
      scope.rest("a", { path, body: { engine: variable }, replaceOn: ["engine"], ...more });
    };
  await apply(db("pg<15>"));
  api.objects.get("/hooks/1").engine = "pg<16>";
  const { diff } = await here.plan();
  expect([diff.changes, diff.drift]).toEqual([
    [],
    [{ resource: "prod/a", path: "engine", actual: "pg<16>", wanted: "pg<15>", repaired: false }],
  ]);
  expect(await apply(db("pg<16>"))).toEqual([]);
  expect(actionsIn(await here.plan({ args: ["-refresh=false"] }))).toEqual([]);
  expect(await apply(db("pg<16>", "/hooks/things", { replaceOnMove: false }))).toEqual([]);
  expect(actionsIn(await code(db("pg<16>", "/hooks/things")).plan())).toEqual([]);
  expect(await apply(db("pg<15>", "/hooks/things"))).toEqual(["DELETE /hooks/things/1", "POST /hooks/things"]);
});

test("a path that has really changed under replaceOnMove: false is warned of, and never leads to a second object", async () => {
  const { apply, code, api } = await team();
  const at = (path: string) => (scope: Team) => scope.rest("a", { path, replaceOnMove: false });
  await apply(at("/hooks"));
  expect((await code(at("/labels")).plan()).diff.warnings).toEqual([
    expect.objectContaining({ code: "address-changes" }),
  ]);
  await apply(at("/labels"));
  expect(await failure(apply(at("/labels")))).toMatch(/\{"id":"1"\} may still exist at \S+\/hooks.*\[url-in-doubt\]/);
  expect([await apply(at("/hooks")), api.urls()]).toEqual([[], ["/hooks/1"]]);
});

test("a create under a name that is taken stops, as diff says, and goes on if it is meant to overwrite", async () => {
  const { apply, api, code } = await team();
  api.add("named", { name: "theirs" }, "x");
  const named = (ifExists?: string) => (scope: Team) =>
    scope.rest("a", { id: "x", path: "/named/{id}", methods: { create: "PUT" }, ifExists });
  expect((await code(named()).plan()).diff.warnings).toEqual([expect.objectContaining({ code: "already-exists" })]);
  expect(await failure(apply(named()))).toContain("[already-exists]");
  await code(named()).destroy();
  expect(api.objects.get("/named/x").name).toBe("theirs");
  expect([await apply(named("overwrite")), (await code(named()).plan()).changes]).toEqual([["PUT /named/x"], {}]);
});

test('with ifExists "fail", a replace stops while the old object is still in state if its new name is taken', async () => {
  const { apply, api, other } = await team();
  api.add("named", { name: "theirs" }, "x");
  const named = (id: string, size: number, retain?: boolean) => (scope: Team) =>
    scope.rest("a", {
      id,
      path: "/named/{id}",
      methods: { create: "PUT" },
      ifExists: "fail",
      body: { size },
      replaceOn: ["size"],
      retain,
    });
  await apply(named("a", 1));
  for (const taken of [named("x", 1), named("a", 2, true)]) {
    expect(await failure(apply(taken, { in: other }))).toMatch(/old object was left as it is.*\[already-exists\]/);
    expect(api.takeRequests()).toEqual([]);
  }
  expect(await apply(named("a", 2))).toEqual(["DELETE /named/a", "PUT /named/a"]);
});

test("a state that has skipped a rename keeps its object when the next one changes keys, or forgets one", async () => {
  const { apply, api, code, other } = await team();
  const over = (...keys: string[]) => TerraformIterator.fromList(keys);
  await apply((scope) => [scope.rest("a"), scope.rest("p", { forEach: over("x") }), scope.rest("u")]);
  code((scope) => [
    scope.rest("b", { renamedFrom: "a" }),
    scope.rest("q", { forEach: over("x"), renamedFrom: "p" }),
    scope.rest("u"),
  ]);
  const last = (scope: Team) => [
    scope.rest("c", {
      forEach: over("x"),
      renamedFrom: ["a", { id: "b", toKey: "x" }, { id: "u", toKey: "y" }],
      body: { name: "a" },
    }),
    forget(scope.stack, "c", { key: "y" }),
    scope.rest("r", { renamedFrom: ["p", { id: "q", key: "x" }], body: { name: "p" } }),
  ];
  expect(await apply(last, { in: other })).toEqual([]);
  await other.destroy();
  expect([...api.objects.values()].map(({ name }) => name)).toEqual(["u"]);
});

test("a key is not deleted from under another stack that imports it by key, and diff notices a misspelt forget", async () => {
  const { apply, api, code } = await team();
  await apply((scope) => scope.rest("each", { forEach: TerraformIterator.fromList(["eu-west"]) }));
  const forEach = () => TerraformIterator.fromMap({ eu: "1" });
  for (const idOf of [
    (it) => Fn.lookup({ us: "", eu: "1" }, it.key),
    (it) => Fn.lookup({ eu: 1 }, it.key, ""),
    (it) => it.value,
  ]) {
    const moved = code((scope) => {
      const keys = forEach();
      scope.rest("stays", { path: "/labels" });
      scope.rest("each", { forEach: keys, importFrom: { id: idOf(keys) } }, new TerraformStack(scope.app, "next"));
    });
    expect(await failure(moved.deploy({ stack: "prod" }))).toContain("[imported-elsewhere]");
  }
  expect(api.urls()).toContain("/hooks/1");
  const slip = code((scope) => [
    scope.rest("stays", { path: "/labels" }),
    forget(scope.stack, "each", { key: "eu_west" }),
  ]);
  expect((await slip.plan()).diff.warnings).toEqual([expect.objectContaining({ code: "looks-forgotten" })]);
});

test("a reverted rename is explained by diff and by preventDestroy, and the renamedFrom that they give keeps the object", async () => {
  const { apply, code, here, lockFile, env } = await team();
  const db = (id: string, renamedFrom?: string) => (scope: Team) =>
    scope.rest(id, { renamedFrom, preventDestroy: true, body: { name: "db" } });
  await apply(db("old"));
  const locked = readFileSync(lockFile);
  await apply(db("new", "old"));
  writeFileSync(lockFile, locked);
  const stopped = await cliIn(code(db("old")), ["diff"], { env });
  expect([stopped.status, stopped.stderr]).toEqual([
    1,
    expect.stringMatching(/^prod: state has new, .*sync --no-prune.*\[not-in-lock-file\]\n$/),
  ]);
  await cliIn(here, ["sync", "--no-prune"], { env });
  const advice = 'look like one object. To keep it, give prod/old renamedFrom: "new".';
  const gated = await cliIn(code(db("old")), ["diff", "--fail-on", "destroy"], { env });
  expect([gated.status, gated.stdout]).toEqual([3, expect.stringContaining(advice)]);
  expect(await failure(here.deploy())).toContain(advice);
  expect(await apply(db("old", "new"))).toEqual([]);
});

test("a generated token is rotated with no gap by keeping two generations", async () => {
  const { apply, api, other } = await team();
  const generation = (now: number) => (scope: Team) => {
    const forEach = TerraformIterator.fromList([now - 1, now].filter(Boolean).map(String));
    const tokens = scope.rest("token", { forEach, path: "/tokens", body: { name: forEach.key } });
    scope.rest("user", { body: { token: tokens.at(String(now)).outputs.id } });
  };
  const gaps: string[] = [];
  api.intercept = (request) => {
    const answer = api.handle(request);
    const user = api.objects.get("/hooks/1");
    if (user && !api.objects.has(`/tokens/${user.token}`)) gaps.push(request.url);
    return answer;
  };
  await apply(generation(1));
  await apply(generation(2), { in: other });
  await apply(generation(3));
  expect([gaps, api.urls(), api.objects.get("/hooks/1").token]).toEqual([
    [],
    ["/hooks/1", "/tokens/2", "/tokens/3"],
    "3",
  ]);
});

// Unsafe: "Losing a resource from both the code and the lock file"
test("diff shows the stacks that it can plan, names the one that it cannot, and warns of one that has left the code", async () => {
  const { code, env } = await team("terraform", { read: false });
  code((scope) => scope.rest("a", {}, new TerraformStack(scope.app, "retired")));
  const both = code((scope) =>
    scope.rest("b", { body: { of: scope.rest("a").outputs.id } }, new TerraformStack(scope.app, "next")),
  );
  const { status, stdout, stderr } = await cliIn(both, ["diff"], { env });
  expect([status, stdout, stderr]).toEqual([
    1,
    expect.stringMatching(/^\+ prod\/a [^]*retired: this stack is not in the code/),
    expect.stringMatching(/^next: it cannot be planned yet.*the stack prod .*\[not-planned\]\n$/),
  ]);
  expect(readFileSync(join(both.folder, "cdktf.out/manifest.json"), "utf8")).toContain(
    "retired: this stack is not in the code",
  );
});

test("forget also keeps an object in a state that has skipped its renames, until such an address is used again", async () => {
  const { apply, api, code } = await team("terraform", { read: false });
  const keyed = (scope: Team, keys: string[]) => scope.rest("each", { forEach: TerraformIterator.fromList(keys) });
  await apply((scope) => [scope.rest("old"), keyed(scope, ["a", "b"])]);
  code((scope) => [
    scope.rest("new", { renamedFrom: "old" }),
    keyed(scope, ["b"]),
    scope.rest("single", { renamedFrom: [{ id: "each", key: "a" }] }),
  ]);
  const forgetting = (scope: Team) => [keyed(scope, ["b"]), forget(scope.stack, "new"), forget(scope.stack, "single")];
  expect(await apply(forgetting)).toEqual([]);
  await apply((scope) => [forgetting(scope), scope.rest("old")]);
  expect([await apply(forgetting), api.urls().length]).toEqual([["DELETE /hooks/4"], 3]);
});

test("a script that becomes requests keeps its object under a new id, and is never replaced against importFrom or renamedFrom", async () => {
  const { apply, code, api } = await world();
  const importFrom = { id: "id-1" };
  await apply(({ thing }) => thing("a"));
  for (const [id, props] of [
    ["a", { importFrom }],
    ["b", { renamedFrom: "a" }],
  ] as const)
    expect(await failure(apply(({ rest }) => rest(id, { read: true, ...props })))).toMatch(
      /forget\(\).*\[other-kind\]/,
    );
  const { diff } = await code(({ rest }) => rest("a", { read: true })).plan();
  expect([diff.changes[0].action, diff.warnings.map(({ code }) => code)]).toEqual(["replace", ["other-kind"]]);
  await apply(({ rest, stack }) => [rest("c", { read: true, importFrom }), forget(stack, "a")]);
  expect([...api.things.keys()]).toEqual(["id-1"]);
});
