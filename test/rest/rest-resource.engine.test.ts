import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { TerraformOutput } from "cdktf";
import { Compare, RestApi, RestResource, type RestResourceProps, Secret, trackRemovals, Type } from "cdktf-scripted";
import { listen, serve } from "../support/http";
import { until } from "../support/waiting";
import { driftIn, ONE_ENGINE, failure, type Scope, track, world, asksForRead } from "../support/world";

async function rest(engine = "terraform") {
  const all = await world(engine);
  const webhook =
    (props: Partial<RestResourceProps> = {}) =>
    ({ stack, auth }: Scope) =>
      new RestResource(stack, "webhook", {
        auth,
        baseUrl: all.api.url,
        path: "/things",
        body: { name: "a" },
        read: asksForRead(props),
        ...props,
      });
  const requests = () => all.api.seen.map(({ method, url }) => `${method} ${url}`);
  return { ...all, webhook, requests };
}

test.each(ONE_ENGINE)("%s: it creates, updates, rotates, repairs and deletes without a script", async (engine) => {
  const { apply, webhook, api, env, deployment, credentials } = await rest(engine);
  env.PW = "planted-first-password";
  api.present = (thing) => ({ ...thing, login: { user: "ops", password: "*****" }, url: `/things/${thing.id}` });
  const version = (text: string, size: number) => (scope: Scope) => {
    const resource = webhook({
      body: { name: "a", size, login: { user: "ops" } },
      secrets: { password: { value: Secret.fromEnv("PW"), version: text, at: "login.password" } },
      compare: { password: Compare.masked() },
      outputs: { url: Type.string },
    })(scope);
    new TerraformOutput(scope.stack, "all", { value: resource.outputs });
  };
  expect(await apply(version("1", 1))).toEqual(["POST a"]);
  expect(await deployment.outputs()).toEqual({ all: { id: "id-1", url: "/things/id-1" } });
  expect(await apply(version("1", 2))).toEqual(["PUT a"]);
  env.PW = "planted-second-password";
  expect(await apply(version("2", 2))).toEqual(["PUT a"]);
  api.only().size = 9;
  expect(await apply(version("2", 2))).toEqual(["PUT a"]);
  expect(api.only()).toEqual({
    id: "id-1",
    name: "a",
    size: 2,
    login: { user: "ops", password: env.PW },
    url: "/things/id-1",
  });
  expect((await deployment.plan()).changes).toEqual({});
  expect(deployment).not.toContainSecret("planted-first-password", env.PW, ...credentials());
  expect(await apply(({ auth }) => auth)).toEqual(["DELETE a"]);
});

test("a new baseUrl deletes the object at the old one", async () => {
  const { apply, webhook } = await rest();
  const other = await serve(() => [201, { id: "new" }]);
  await apply(webhook());
  expect(await apply(webhook({ baseUrl: other.url }))).toEqual(["DELETE a"]);
  expect(other.seen.map(({ method }) => method)).toEqual(["POST"]);
});

test("on a 401 it renews the token once", async () => {
  const { apply, webhook, api, tokens, deployment, requests } = await rest();
  api.intercept = () => (api.seen.length === 1 ? [401] : undefined);
  expect(await apply(webhook())).toEqual(["POST a"]);
  expect(api.seen.map(({ headers }) => headers.authorization)).toEqual(tokens.issued.map((token) => `Bearer ${token}`));

  api.intercept = () => [401, { message: `bad token ${api.seen.at(-1).headers.authorization}` }];
  expect(await failure(deployment.destroy())).toContain("was answered with status 401 (bad token Bearer [redacted])");
  expect(requests().slice(2)).toEqual(["DELETE /things/id-1", "DELETE /things/id-1"]);
});

test("a POST that is under way at Ctrl-C is let finish and rolled back", async () => {
  const { code, webhook, api } = await rest();
  api.intercept = ({ method }) => setTimeout(method === "POST" ? 1000 : 0, undefined);
  const run = await code(webhook()).start(["apply", "-auto-approve"]);
  await until(() => api.seen.length > 0);
  process.kill(-run.process.pid, "SIGINT");
  await run.result;
  expect(api.writes).toEqual(["POST a", "DELETE a"]);
});

test("ids in Unicode NFD survive state, byte for byte", async () => {
  const { code, deployment } = await rest();
  const id = (name: string) => `${name}-e\u0301`;
  const held = new Map<string, object>();
  const { url, seen } = await serve(({ method, url: path, body }) => {
    const its = decodeURIComponent(path.slice(8)) || id("given");
    if (body) held.set(its, JSON.parse(body));
    return method === "DELETE" ? [204] : [200, { id: its, a: 1, ...held.get(its) }];
  });
  const with_ = (a: number) =>
    code(({ stack }) => {
      const props = { baseUrl: url, path: "/things", body: { a } };
      new RestResource(stack, "given", { ...props, read: true });
      new RestResource(stack, "named", { ...props, id: id("named"), path: "/things/{id}" });
      new RestResource(stack, "imported", { ...props, importFrom: { id: id("imported") } });
    });
  await with_(1).deploy();
  await with_(2).deploy();
  await deployment.destroy();
  const ids = seen
    .filter(({ url: path }) => path !== "/things")
    .map(({ url: path }) => decodeURIComponent(path.slice(8)));
  expect(new Set(ids)).toEqual(new Set(["given", "named", "imported"].map(id)));
});

test("a proxy's 404 is no proof that an object is gone", async () => {
  const { apply, webhook, deployment, state, env } = await rest();
  const proxy = createServer().on("connect", (_, socket) => socket.end("HTTP/1.1 404 Not Found\r\n\r\n"));
  env.HTTPS_PROXY = `http://127.0.0.1:${await listen(proxy)}`;
  env.NO_PROXY = env.no_proxy = "";
  await apply(webhook({ baseUrl: "https://api.corp.test", importFrom: { id: "7" }, retry: 1 }));
  expect(await failure(deployment.destroy())).toMatch(/proxy.*127\.0\.0\.1.*\[network\]/);
  expect(state()).toContain("scripted_format");
});

test.each(ONE_ENGINE)(
  "%s: a RestApi finds, creates and calls, and all is undone after the code is gone",
  async (engine) => {
    const { code, api, env, deployment } = await rest(engine);
    Object.assign(env, { SECOND: "planted-second-header" });
    const calls: string[] = [];
    api.intercept = ({ method, url, body, headers }) => {
      const { pathname, searchParams } = new URL(url, api.url);
      if (headers["x-second"] !== env.SECOND || !searchParams.has("api-version")) return [400];
      if (pathname === "/teams")
        return [
          200,
          {
            items: [
              { id: "t1", name: "dev" },
              { id: "t2", name: "ops" },
            ],
          },
        ];
      if (pathname.endsWith("/reindex")) return [200, { run: calls.push(`${method} ${pathname} ${body}`) }];
      if (pathname.endsWith("/archive"))
        return api.handle({ method: "DELETE", url: pathname.replace("/archive", ""), body, headers });
      return api.handle({ method, url: pathname, body, headers });
    };
    const with_ = (version: string, schema: number) =>
      code(({ stack, auth }) => {
        const service = new RestApi({
          auth,
          baseUrl: api.url,
          query: { "api-version": version },
          headers: { "X-Second": Secret.fromEnv("SECOND") },
        });
        const team = service.data(stack, "team", {
          path: "/teams",
          find: { in: "items", where: { name: "ops" } },
          outputs: { id: Type.string },
        });
        const requests = { destroy: { method: "POST", path: "/things/{id}/archive", body: { reason: "unused" } } };
        const db = service.resource(stack, "db", {
          path: "/things",
          body: { name: "db", team: team.outputs.id },
          requests,
        });
        const call = service.call(stack, "reindex", {
          path: "/things/{db}/reindex",
          params: { db: db.outputs.id },
          triggers: [schema],
          outputs: { run: Type.number },
          undo: { body: { run: "{outputs.run}" } },
        });
        new TerraformOutput(stack, "run", { value: call.outputs.run });
      });
    await with_("7", 1).deploy();
    expect(api.only().team).toBe("t2");
    await with_("8", 2).deploy();
    expect([api.writes, await deployment.outputs()]).toEqual([["POST db"], { run: 2 }]);

    await code(({ stack }) => trackRemovals(stack), track(deployment.freshCheckout())).deploy();
    expect(calls).toEqual([
      "POST /things/id-1/reindex ",
      "POST /things/id-1/reindex ",
      'DELETE /things/id-1/reindex {"run":2}',
    ]);
    const last = api.seen.findLast(({ method }) => method !== "GET");
    expect([api.names(), last.url]).toEqual([[], "/things/id-1/archive?api-version=8"]);
    expect(deployment).not.toContainSecret(env.SECOND);
  },
);

test("a data source that finds nothing stops the plan, and a moved object whose id changes is not taken for the same", async () => {
  const { code, api } = await rest();
  const missing = code(({ stack, auth }) =>
    new RestApi({ auth, baseUrl: api.url }).data(stack, "team", { path: "/teams/ops" }),
  );
  expect(await failure(missing.plan())).toContain("prod/team: read found nothing");
  const named = (id: string) => code(({ rest: resource }) => resource("a", { id, replaceOnMove: false }));
  await named("id-1").deploy();
  expect(await failure(named("id-2").plan())).toMatch(/-replace='terraform_data.a_create'.*\[id-would-change\]/);
});

test("each new object is read back once, so drift is seen in a field that it has shown, and in no other", async () => {
  const { code, api, deployment } = await world();
  const reads = () => api.seen.filter(({ method, url }) => method === "GET" && url !== "/things").length;
  const named = (names: string[]) =>
    code(({ rest }) => names.map((name) => rest(name, { read: true, body: { size: 1 } })));
  await named(["a", "b", "c"]).deploy({ args: ["-parallelism=1"] });
  expect(reads()).toBe(3);
  delete api.things.get("id-3").size;
  expect(driftIn(await deployment.plan())).toEqual(["size"]);

  await deployment.destroy();
  const before = reads();
  api.intercept = ({ method, url }) =>
    method === "GET" ? [200, { ...api.things.get(url.split("/").at(-1)), size: undefined }] : undefined;
  await named(["d", "e", "f"]).deploy({ args: ["-parallelism=1"] });
  expect([reads() - before, (await deployment.plan()).changes]).toEqual([3, {}]);
});

test("a data source takes a numeric id for a string", async () => {
  const { apply, api } = await world();
  api.intercept = ({ url }) => (url === "/teams/ops" ? [200, { id: 7 }] : undefined);
  await apply(({ stack, auth, rest }) => {
    const service = new RestApi({ auth, baseUrl: api.url });
    const team = service.data(stack, "team", { path: "/teams/ops", outputs: { id: Type.string } });
    rest("a", { body: { team: team.outputs.id } });
  });
  expect(api.only().team).toBe("7");
});
