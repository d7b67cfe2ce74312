// Each stop that keeps a run from a stranger's object or from a second one of ours, and its way out to an empty plan.
import { TerraformIterator, TerraformVariable } from "cdktf";
import { forget, Script, Secret } from "cdktf-scripted";
import { Collections } from "../support/collections";
import { team, type Team } from "../support/team";
import { CREATE, ENGINES, failure, NO_DIFF, ONE_ENGINE, world } from "../support/world";

const EMPTY_PLAN = expect.objectContaining({ diff: NO_DIFF });

const TENANTS: Record<string, (scope: Team, tenant: string) => string> = {
  "the code": (_, tenant) => tenant,
  "a variable": ({ stack }, tenant) => new TerraformVariable(stack, "tenant", { default: tenant }).stringValue,
  "an output": ({ rest }, tenant) => {
    const [a, b] = ["a", "b"].map((id) =>
      rest(`tenant_${id}`, { id, path: "/named/{id}", methods: { create: "PUT" } }),
    );
    return (tenant === "a" ? a : b).outputs.id;
  },
};

test.each(Object.keys(TENANTS).map((source, at) => [source, ENGINES[at]]))(
  "another tenant from %s stops the plan on %s, until importFrom vouches for its object",
  async (source, engine) => {
    const { api, apply, code } = await team(engine);
    const second = Collections.inMemory();
    api.intercept = (request) => (request.headers["x-tenant"] === "b" ? second.handle(request) : undefined);
    const at =
      (tenant: string, size: number, props = {}) =>
      (scope: Team) =>
        scope.rest("it", { headers: { "X-Tenant": TENANTS[source](scope, tenant) }, body: { size }, ...props });
    await apply(at("a", 1));
    expect(await failure(apply(at("b", 1)))).toMatch(/is not found.*-replace=.*\[login-changed\]/);
    second.add("hooks", { name: "it", size: 9 });
    expect(await failure(apply(at("b", 2)))).toMatch(/differs in "size".*importFrom: \{"id":"1"\}.*\[login-changed\]/);
    expect([second.writes, api.writes]).toEqual([[], []]);

    // A new version of the API is no other tenant, even while the object has drifted.
    api.setByHand("/hooks/1", { size: 5 });
    expect(await apply(at("a", 1, { query: { "api-version": 2 } }))).toEqual(["PUT /hooks/1?api-version=2"]);
    await apply(at("b", 2, { importFrom: { id: "1" } }));
    expect([second.objects.get("/hooks/1").size, await code(at("b", 2)).plan()]).toEqual([2, EMPTY_PLAN]);
  },
);

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("an importFrom that was left in the code vouches for no tenant, and -replace moves the object", async () => {
    const { api, apply, code } = await team(engine);
    const second = Collections.inMemory();
    for (const one of [api, second]) one.add("hooks", { name: "it", size: one === api ? 1 : 9 });
    api.intercept = (request) => (request.url.includes("tenant=b") ? second.handle(request) : undefined);
    const at =
      (tenant: string) =>
      ({ rest }: Team) =>
        rest("it", { query: { tenant }, body: { size: 1 }, importFrom: { id: "1" } });
    await apply(at("a"));
    expect(await failure(apply(at("b")))).toContain("[login-changed]");
    await apply(at("b"), { args: ["-replace=terraform_data.it_create"] });
    expect([api.urls(), second.takeRequests(), await code(at("b")).plan()]).toEqual([
      [],
      ["POST /hooks?tenant=b"],
      EMPTY_PLAN,
    ]);
  });

  test("another tenant's object that has all of our fields is told from ours by its others", async () => {
    const { api, apply, here } = await team(engine);
    const second = Collections.inMemory();
    let clock = 0;
    api.intercept = (request) => {
      const [status, object] = (request.url.includes("tenant=b") ? second : api).handle(request) as [number, object];
      const isNewer = request.url.includes("version=2");
      const asked = { self: request.url, role: isNewer ? "writer" : "owner", admin: !isNewer };
      return [status, { ...object, ...asked, time: ++clock, trace: `t${clock}` }];
    };
    const at =
      (query: object) =>
      ({ rest }: Team) =>
        rest("it", { query });
    await apply(at({ tenant: "a" }));
    api.setByHand("/hooks/1", { made: 1001, author: "ci" });
    second.add("hooks", { name: "it", made: 77, author: "ann" });
    expect(await apply(at({ tenant: "a", version: 2 }))).toEqual([]);
    expect(await failure(apply(at({ tenant: "b", version: 2 })))).toMatch(
      /differs in "made", "author".*\[login-changed\]/,
    );
    await here.destroy();
    expect([api.urls(), second.urls()]).toEqual([[], ["/hooks/1"]]);
  });

  test("a create with a secret stops at an object that has all of our fields, if it would erase others", async () => {
    const { api, apply, env } = await team(engine);
    const secrets = { password: { value: Secret.fromEnv("TOKEN"), version: "1" } };
    const named = ({ rest }: Team) =>
      rest("a", { id: "a", path: "/named/{id}", methods: { create: "PUT" }, body: { size: 1 }, secrets });
    for (const theirs of [{ members: ["x"] }, { password: "a-colleague's" }]) {
      const object = api.add("named", { name: "a", size: 1, ...theirs }, "a");
      for (let run = 0; run < 2; run++) expect(await failure(apply(named))).toContain("[already-exists]");
      expect(api.objects.get("/named/a")).toEqual(object);
    }
    // As a killed runner would have left it.
    api.add("named", { name: "a", size: 1, password: env.TOKEN }, "a");
    expect(await apply(named)).toEqual(["PUT /named/a"]);
  });

  test("a blind credential stops plan and destroy, and a real deletion passes by another object, or once the API is vouched for", async () => {
    const { api, apply, code, here, settings } = await team(engine);
    const both = ({ rest }: Team) => [rest("a"), rest("b")];
    await apply(both);
    api.intercept = () => [404, {}];
    for (const command of [() => here.plan(), () => here.destroy()])
      expect(await failure(command())).toContain("[login-in-doubt]");
    api.intercept = ({ method, url }) => (method === "GET" && url === "/hooks" ? [404, {}] : undefined);
    api.objects.delete("/hooks/1");
    expect(await apply(both)).toEqual(["POST /hooks"]);
    api.objects.clear();
    expect(await failure(here.plan())).toContain("[login-in-doubt]");
    settings.gone = { status: [404] };
    expect([await apply(both), await code(both).plan()]).toEqual([["POST /hooks", "POST /hooks"], EMPTY_PLAN]);
  });

  test.each<[string, [number, object]]>([
    ["a 504", [504, {}]],
    ["a task's id", [202, { id: 1 }]],
  ])("after %s no second object is made, and the import that is offered ends it", async (_, answer) => {
    const { api, apply, code, other } = await team(engine);
    api.add("hooks", { name: "theirs" });
    api.intercept = (request) => (request.method === "POST" ? (api.handle(request), answer) : undefined);
    await failure(apply(({ rest }) => rest("a")));
    api.intercept = undefined;
    for (const folder of [{ in: other }, {}])
      expect(await failure(apply(({ rest }) => rest("a"), folder))).toMatch(/may be \{"id":"2"\}.*\[pending-object\]/);
    expect(await apply(({ rest }) => rest("a", { importFrom: { id: "2" } }))).toEqual([]);
    expect([await code(({ rest }) => rest("a")).plan(), api.objects.get("/hooks/1").name]).toEqual([
      EMPTY_PLAN,
      "theirs",
    ]);
  });

  test("a PUT whose reply was lost is finished by another runner, even with newer code", async () => {
    const { api, apply, other } = await team(engine);
    const named =
      (size: number) =>
      ({ rest }: Team) =>
        rest("a", { id: "a", path: "/named/{id}", methods: { create: "PUT" }, body: { size } });
    api.intercept = (request) => (request.method === "PUT" ? (api.handle(request), "drop") : undefined);
    await failure(apply(named(1)));
    api.intercept = undefined;
    expect([await apply(named(2), { in: other }), await other.plan()]).toEqual([["PUT /named/a"], EMPTY_PLAN]);
  });

  test("settings within an object that the run has made are no stranger's, and its child waits until that shows", async () => {
    const { api, apply } = await team(engine);
    let [shownAt, size] = [Infinity, 5];
    api.intercept = ({ method, url, body }) => {
      if (method === "POST") shownAt = Date.now() + 3000;
      if (url.startsWith("/hooks/1") && Date.now() < shownAt) return [404, {}];
      if (method === "PUT") size = JSON.parse(body).size;
      return url.endsWith("/settings") ? [200, { size }] : undefined;
    };
    await apply(({ rest }) =>
      rest("settings", {
        id: rest("a").outputs.id,
        path: "/hooks/{id}/settings",
        methods: { create: "PUT" },
        body: { size: 1 },
      }),
    );
    expect(size).toBe(1);
  });

  test("a stranger's object that has only our name stops a create, and one that is as the code says keeps the rest", async () => {
    const { api, apply, code } = await team(engine);
    api.add("named", { name: "a", size: 1, members: ["x"] }, "a");
    const named =
      (body: object) =>
      ({ rest }: Team) =>
        rest("a", { id: "a", path: "/named/{id}", methods: { create: "PUT" }, body });
    for (let run = 0; run < 2; run++) expect(await failure(apply(named({})))).toContain("[already-exists]");
    expect([await apply(named({ size: 1 })), api.objects.get("/named/a").members]).toEqual([[], ["x"]]);
    expect(await code(named({ size: 1 })).plan()).toEqual(EMPTY_PLAN);
  });

  test("an object that a POST has overwritten is not recorded, and so never deleted", async () => {
    const { api, apply, code, here } = await team(engine);
    api.add("hooks", { name: "a", size: 9 });
    api.intercept = (request) =>
      request.method === "POST" ? api.handle({ ...request, method: "PUT", url: "/hooks/1" }) : undefined;
    const sized =
      (props = {}) =>
      ({ rest }: Team) =>
        rest("a", { body: { size: 1 }, ...props });
    expect(await failure(apply(sized()))).toMatch(
      /\{"id":"1"\}, which was there before, with \{"size":9\}.*\[not-ours\]/,
    );
    await here.destroy();
    expect(api.urls()).toEqual(["/hooks/1"]);
    await apply(sized({ importFrom: { id: "1" } }));
    expect(await code(sized()).plan()).toEqual(EMPTY_PLAN);
  });

  test("a 504 stops the next create while the API may be at work, until that is dismissed", async () => {
    const { api, apply, code } = await team(engine);
    const one = ({ rest }: Team) => rest("a");
    api.intercept = ({ method }) => (method === "POST" ? [504, {}] : undefined);
    await failure(apply(one));
    api.intercept = undefined;
    expect(await failure(apply(one))).toMatch(/SCRIPTED_FORGET='prod\/a'.*\[pending-object\]/);
    expect([await apply(one, { env: { SCRIPTED_FORGET: "prod/a" } }), await code(one).plan()]).toEqual([
      ["POST /hooks"],
      EMPTY_PLAN,
    ]);
  });

  test("an object that was let go of for an import that failed is not made again by the revert", async () => {
    const { api, apply, code } = await team(engine);
    await apply(({ rest }) => rest("old"));
    api.intercept = ({ method }) => (method === "PUT" ? [400, {}] : undefined);
    await failure(
      apply(({ rest }) => rest("new", { importFrom: { id: "1" } }), { env: { SCRIPTED_FORGET: "prod/old" } }),
    );
    api.intercept = undefined;
    expect(await failure(apply(({ rest }) => rest("old")))).toMatch(/has left \{"id":"1"\}.*\[pending-object\]/);
    await apply(({ rest }) => rest("old", { importFrom: { id: "1" } }));
    expect([api.urls(), await code(({ rest }) => rest("old")).plan()]).toEqual([["/hooks/1"], EMPTY_PLAN]);
  });

  test("a misspelt key in forget deletes nothing, and the right one lets the object go", async () => {
    const { api, apply, code } = await team(engine);
    const keyed =
      (keys: string[], key?: string) =>
      ({ stack, rest }: Team) => {
        const forEach = TerraformIterator.fromList(keys);
        rest("each", { forEach, body: { name: forEach.key } });
        if (key) forget(stack, "each", { key });
      };
    await apply(keyed(["eu", "asia"]));
    expect(await failure(apply(keyed(["eu"], "apac")))).toContain("[looks-forgotten]");
    expect([await apply(keyed(["eu"], "asia")), api.urls().length]).toEqual([[], 2]);
    expect(await code(keyed(["eu"])).plan()).toEqual(EMPTY_PLAN);
    expect(await apply(keyed([]))).toHaveLength(1);
  });

  test.each(["", "null", "undefined"])(
    "a script's id of %j is none: nothing is recorded or deleted by it, and no second is made",
    async (id) => {
      const { code, api, deployment } = await world(engine);
      const create = Script.sh(`${CREATE}\necho '{"id":"${id}"}' > "$OUTPUTS_FILE"`);
      expect(await failure(code(({ thing }) => thing("a", { create })).deploy())).toMatch(/may exist.*\[no-id\]/);
      expect(await failure(deployment.deploy())).toContain("[pending-object]");
      await code(({ thing }) => thing("a", { importFrom: { id: "id-1" } })).deploy();
      expect([api.takeWrites(), await deployment.plan()]).toEqual([["POST a"], EMPTY_PLAN]);
    },
  );
});

test.each(ENGINES)(
  "%s: a resource that gives up read and update is not replaced for the digest of its login",
  async (engine) => {
    const { apply } = await team(engine);
    await apply(({ rest }) => rest("a"));
    expect(await apply(({ rest }) => rest("a", { read: false, requests: { update: false } }))).toEqual([]);
  },
);

test("a create that has failed is sent again from another folder with a warning, where the list is partial", async () => {
  const { api, code, other } = await team("terraform");
  const one = ({ rest }: Team) => rest("a");
  api.intercept = ({ method }) => (method === "POST" ? [400, {}] : undefined);
  await failure(code(one).deploy());
  api.intercept = ({ method, url }) =>
    method === "GET" && !url.includes("/1") ? [200, { items: [], next: "abc" }] : undefined;
  expect([await code(one, other).deploy(), api.urls()]).toEqual([
    expect.stringContaining("no whole list"),
    ["/hooks/1"],
  ]);
});

// Unsafe: "An id that has come to be another's"
test("a stranger at our id stops the last delete of a run as it does the first", async () => {
  const { apply, api, here } = await team();
  await apply(({ rest }) =>
    rest("child", { body: { size: 1, parent: rest("parent", { body: { size: 1 } }).outputs.id } }),
  );
  api.setByHand("/hooks/1", { name: "a colleague's", size: 2 });
  expect(await failure(here.destroy())).toMatch(/none of our values/);
  expect(api.urls()).toEqual(["/hooks/1"]);
});

test("an object that has none of our values at our id is not deleted, and a plan warns before it repairs that", async () => {
  const { apply, api, code, deployment } = await world();
  await apply(({ rest }) => rest("a", { read: true, body: { size: 1 } }));
  api.things.set("id-1", { id: "id-1", name: "a colleague's", size: 2 });
  expect((await deployment.plan()).diff.warnings).toMatchObject([{ code: "not-ours" }]);
  expect(await failure(code(({ auth }) => auth).deploy())).toMatch(/none of our values.*SCRIPTED_FORGET/);
  await deployment.deploy({ env: { SCRIPTED_FORGET: "prod/a" } });
  expect(api.names()).toEqual(["a colleague's"]);
});
