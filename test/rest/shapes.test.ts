// The API shapes of the manual's recipes, each against a server that has that shape.
import { Compare, Secret, Type } from "cdktf-scripted";
import { inTurn, restObject, routes } from "../support/agent";
import type { Answer, Seen } from "../support/http";
import { failure } from "../support/world";

/** A server with one object, which has a revision. `rule` may answer first. */
async function keeping(
  props: object,
  rule: (request: Seen, thing: Record<string, unknown>) => Answer | void = () => undefined,
) {
  const server = { thing: undefined as Record<string, unknown> };
  const object = await restObject({ body: { name: "a" }, retry: 1, ...props }, (request) => {
    const { method, url, body } = request;
    const answer = rule(request, server.thing);
    if (answer) return answer;
    if (method === "POST" && url === "/things") server.thing = { ...JSON.parse(body), id: 41, revision: 1 };
    else if (!server.thing) return [404, {}];
    else if (method === "PUT")
      server.thing = { ...JSON.parse(body), id: 41, revision: Number(server.thing.revision) + 1 };
    else if (method === "DELETE") return ((server.thing = undefined), [204]);
    return [200, server.thing, { etag: `W/"${server.thing.revision}"` }];
  });
  await object.create();
  object.takeRequests();
  return Object.assign(object, { server });
}

describe("{etag} and {current.x}", () => {
  const requests = { update: { add: { was: "{current.revision}" } }, destroy: { headers: { "If-Match": "{etag}" } } };

  test("have the revision of now, also if the object is edited between the read and the write", async () => {
    let edits = 1;
    const object = await keeping({ requests }, ({ method, headers }, thing) => {
      if (method === "DELETE" && edits-- > 0) thing.revision = 20;
      if (method === "DELETE" && headers["if-match"] !== `W/"${thing.revision}"`) return [412, {}];
    });
    object.server.thing.revision = 9;
    await object.update({ body: { name: "b" } });
    expect(object.server.thing).toMatchObject({ name: "b", was: 9 });
    await object.destroy();
    expect(object.server.thing).toBeUndefined();
    await object.destroy();
  });

  test("send nothing if the read fails, or has no ETag", async () => {
    const object = await keeping({ requests }, ({ method }, thing) =>
      method === "GET" ? (thing.revision === 1 ? [500, {}] : [200, thing]) : undefined,
    );
    expect(await failure(object.destroy())).toContain("500");
    object.server.thing.revision = 2;
    expect(await failure(object.destroy())).toContain("no ETag header");
    expect(object.takeRequests().join()).not.toContain("DELETE");
  });
});

describe('send: "merged"', () => {
  const body = { name: "a", dropped: 1, config: { ours: 1, dropped: 1 }, rules: { x: 1 } };

  test("keeps a secret that it sends back out of a refusal", async () => {
    const object = await keeping({ send: "merged" }, ({ method, body: sent }) =>
      method === "PUT" ? [422, { message: `invalid: ${sent}` }] : undefined,
    );
    object.server.thing.client_secret = "set by hand";
    const said = await failure(object.update({ body: { name: "b" } }));
    expect([said.includes("client_secret"), said.includes("set by hand")]).toEqual([true, false]);
  });

  test("keeps what others have set, drops what the code has dropped, and sends a strict field as it is", async () => {
    const object = await keeping({ send: "merged", body, compare: { rules: Compare.strict() } });
    Object.assign(object.server.thing, { priority: 5, config: { ...body.config, theirs: "*" }, rules: { x: 1, y: 2 } });
    await object.update({ body: { name: "b", config: { ours: 2 }, rules: { x: 1 } } });
    expect(object.server.thing).toEqual({
      id: 41,
      revision: 2,
      name: "b",
      priority: 5,
      config: { ours: 2, theirs: "*" },
      rules: { x: 1 },
    });
  });

  test("neither sends a mask back nor erases its value", async () => {
    const object = await keeping({ send: "merged" });
    object.server.thing.auth = { token: "ab****" };
    expect(await failure(object.update({ body: { name: "b" } }))).toMatch(/masks "auth.token".*\[masked-field\]/);
    expect(object.server.thing.name).toBe("a");
    object.env.KEY = "planted-key-value";
    await object.update({ secrets: { token: { value: Secret.fromEnv("KEY"), at: "auth.token", version: "1" } } });
    expect(object.server.thing).toMatchObject({ name: "b", auth: { token: "planted-key-value" } });
  });
});

test("before runs in order with its own wait, stops the destroy if it fails, and is no obstacle once the object is gone", async () => {
  const before = [
    { path: "/things/{id}/deactivate", wait: { until: { active: false } } },
    { method: "PATCH", body: { locked: false } },
  ];
  let refusals = 1;
  const object = await keeping({ requests: { destroy: { before } } }, ({ method, url }, thing) => {
    if (!thing) return;
    if (url.endsWith("deactivate")) setTimeout(() => (thing.active = false), 50);
    if (method === "PATCH")
      return thing.active !== false || refusals-- > 0 ? [409, { error: "busy" }] : void (thing.locked = false);
    if (method === "DELETE" && thing.locked !== false) return [400, {}];
  });
  expect(await failure(object.destroy())).toContain("busy");
  expect(object.takeRequests().join()).not.toContain("DELETE");
  await object.destroy();
  expect(object.server.thing).toBeUndefined();
  await object.destroy();
});

test("a text is sent, and compared, as it is", async () => {
  let text: string;
  const props = {
    id: "motd",
    path: "/files/{id}",
    methods: { create: "PUT" },
    encoding: "text",
    body: "one\ntwo e\u0301",
    read: true,
  };
  const object = await restObject(props, ({ method, body }) =>
    method === "PUT" ? ((text = body), [204]) : text === undefined ? [404] : [200, text],
  );
  await object.create();
  expect([text, object.seen[1].headers["content-type"], (await object.look()).drifted]).toEqual([
    props.body,
    "text/plain",
    [],
  ]);
  for (text of ["null", '{"errors":["a"]}', `${props.body}\n`]) expect((await object.look()).drifted).toEqual(["body"]);
  await object.update({ body: "<a/>", headers: { "Content-Type": "application/xml" } });
  expect([text, object.seen.findLast(({ method }) => method === "PUT").headers["content-type"]]).toEqual([
    "<a/>",
    "application/xml",
  ]);
});

test("a text that comes back inside JSON is never advised to be written so", async () => {
  const props = { id: "a", path: "/kv/{id}", methods: { create: "PUT" }, encoding: "text", body: "hello", read: true };
  const object = await restObject({ ...props, ifExists: "overwrite" }, () => [200, [{ Value: "aGVsbG8=" }]]);
  await object.create();
  expect(JSON.stringify(await object.look())).toContain("gives the text back inside JSON");
});

test("an id that is declared a number is sent as one, with all its digits", async () => {
  const props = {
    outputs: { id: Type.number },
    body: { n: 1 },
    requests: { update: { add: { id: "{id}", ref: "thing-{id}" } } },
  };
  const object = await restObject(props, routes({ POST: [201, '{"id":9007199254740993}'], PUT: [200, {}] }));
  expect(await object.create()).toEqual({ id: "9007199254740993" });
  await object.update({ body: { n: 2 } });
  expect(object.seen.at(-1).body).toBe('{"n":2,"id":9007199254740993,"ref":"thing-9007199254740993"}');
});

describe("find gives the id that create's reply lacks", () => {
  async function listing(items: object[], makes: boolean) {
    return restObject({ body: { name: "a" }, find: { where: { name: "{body.name}" } } }, ({ method }) => {
      if (method === "POST" && makes) items.push({ id: 2, name: "a" });
      return method === "GET" ? [200, items] : [204];
    });
  }

  test("of the new item, beside an old one that matches", async () => {
    const object = await listing([{ id: 1, name: "a" }], true);
    expect(await object.create()).toEqual({ id: "2" });
    await object.destroy();
    expect(object.takeRequests()).toContain("DELETE /things/2");
  });

  test("and never of one that was there before", async () => {
    const object = await listing([{ id: 1, name: "a" }], false);
    expect(await failure(object.create())).toMatch(/may exist.*\[no-id\]/);
    expect(object.takeRequests().join()).not.toContain("DELETE");
  });
});

describe("paging", () => {
  const all = [1, 2, 3, 4, 7].map((id) => ({ id, name: "a" }));
  const from = (start: number) => all.slice(start, start + 2);

  async function paged(next: string, page: (asked: number | undefined) => Answer) {
    const object = await restObject({ body: { name: "a" }, find: { in: "items", next } }, ({ method, url }) =>
      method === "POST" ? [201, all.at(-1)] : page(url.includes("=") ? Number(url.split("=")[1]) : undefined),
    );
    object.recorded({ id: "7", "//": { wasRead: true } });
    return object;
  }

  test.each<[string, string, (asked?: number) => object[]]>([
    ["from 1", "/things?page={page}", (page = 1) => from(2 * page - 2)],
    ["from 0", "/things?page={page}", (page = 0) => from(2 * page)],
    ["by offset", "/things?start={offset}", (start = 0) => from(start)],
  ])("%s finds an object on the last page, and ends at an empty one", async (_, next, items) => {
    const object = await paged(next, (asked) => [200, items(asked).length > 0 ? { items: items(asked) } : {}]);
    expect(await object.look()).toEqual(expect.not.objectContaining({ gone: true, error: expect.anything() }));
    expect((await object.look()).gone).toBeUndefined();
    object.recorded({ id: "9", "//": { wasRead: true } });
    expect(await object.look()).toMatchObject({ gone: true, warnings: "" });
  });

  test("that the API ignores ends at the repeat, and does not make the object gone", async () => {
    const object = await paged("/things?page={page}", () => [200, { items: from(0) }]);
    const { gone, error } = await object.look();
    expect([gone, error]).toEqual([undefined, expect.stringMatching(/-replace=.*\[list-incomplete\]/)]);
  });

  test("that fails half-way is not gone", async () => {
    const object = await paged("/things?start={offset}", (start = 0) =>
      start > 0 ? [403, {}] : [200, { items: from(0) }],
    );
    expect(await object.look()).toEqual(expect.objectContaining({ error: expect.stringContaining("403") }));
  });

  test("ends at a link that has no results, and a missing list is empty only beside no other list and no refusal", async () => {
    let reply: Answer = [200, { items: from(0) }, { link: '</things?c=1>; rel="next"; results="false"' }];
    const object = await paged(undefined, () => reply);
    expect([(await object.look()).gone, object.takeRequests().length]).toEqual([true, 2]);
    const goneFor = async (body: object) => ((reply = [200, body]), (await object.look()).gone);
    expect([await goneFor({ kind: "list" }), await goneFor({ things: all }), await goneFor({ ok: false })]).toEqual([
      true,
      undefined,
      undefined,
    ]);
  });
});

describe("tasks", () => {
  const until = { status: "Succeeded" };

  test.each(["operation-location", "azure-asyncoperation"])(
    "in %s are followed, and fail the step if they fail",
    async (header) => {
      const states = ["Running", "Succeeded", "Running", "Failed"];
      const object = await keeping({ wait: { until } }, ({ method, url }) => {
        if (url === "/ops/1") return [200, { id: "1", status: states.shift(), resourceLocation: "/things/41" }];
        return method === "GET" ? undefined : [202, { id: "1", status: "NotStarted" }, { [header]: "/ops/1" }];
      });
      expect(object.outputs()).toEqual({ id: "41" });
      expect(await failure(object.destroy())).toContain("[task-failed]");
    },
  );

  test("that lack the fields of until are passed over for the object", async () => {
    const object = await restObject(
      { wait: { until: { state: "ready" } }, timeout: 5 },
      routes({
        POST: [201, { id: "7" }, { "operation-location": "/ops/1" }],
        "GET /ops/1": [200, { status: "Running" }],
        "GET /things/7": inTurn([200, { state: "new" }], [200, { state: "ready" }]),
      }),
    );
    await object.create();
    expect(object.takeRequests().slice(-2)).toEqual(["GET /things/7", "GET /things/7"]);
  });

  test("a wait with no url polls with read's own request", async () => {
    const read = { method: "POST", path: "/graphql", body: { query: "host", variables: { id: "{id}" } } };
    const object = await restObject(
      { path: "/graphql", wait: { until: { state: "ready" } }, read: false, requests: { read } },
      ({ body }) => [200, { id: "7", state: body.includes('"variables":{"id":"7"}') ? "ready" : "new" }],
    );
    await object.create();
    expect(object.takeRequests()).toEqual(["POST /graphql", "POST /graphql"]);
  });

  test("after a destroy, a shared until that never matches ends once the object is gone", async () => {
    const wait = { url: "/ops/1", until: { status: "ready" } };
    const object = await keeping({ wait, timeout: 20 }, ({ url }, thing) =>
      url === "/ops/1" ? [200, { status: thing ? "ready" : "removed" }] : undefined,
    );
    await object.destroy();
    expect(object.takeRequests().at(-1)).toBe("GET /things/41");
  });
});

test("a merge patch that gets 415 is sent again under its own type, and long headers fail nothing", async () => {
  const object = await restObject({ body: { name: "a" }, send: "changes" }, ({ method, headers }) =>
    method === "POST"
      ? [201, { id: "7" }, { "set-cookie": "x".repeat(17_000) }]
      : [headers["content-type"] === "application/merge-patch+json" ? 200 : 415, {}],
  );
  await object.create();
  await object.update({ body: { name: "b" } });
  expect(object.takeRequests()).toEqual(["POST /things", "PATCH /things/7", "PATCH /things/7"]);
});
