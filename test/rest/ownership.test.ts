// Only our own object is written or deleted. Each case is judged by the requests that wrote.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Secret, Type } from "cdktf-scripted";
import { matchUp } from "../../lib/core/ownership/lost";
import { endpointAt } from "../../lib/drivers/rest/made-at";
import { UNKNOWN } from "../../lib/protocol/manifest";
import { inTurn, restObject, routes } from "../support/agent";
import type { Answer, Seen } from "../support/http";
import { failure } from "../support/world";

const writesOf = ({ takeRequests }: { takeRequests: () => string[] }) =>
  takeRequests().filter((one) => !one.startsWith("GET"));

describe("a create that names its object", () => {
  const named = { read: true, retry: 1, id: "a", path: "/things/{id}", methods: { create: "PUT" }, body: { size: 1 } };
  const secrets = { password: { value: Secret.fromEnv("TOKEN"), version: "1" } };

  /** Its API has `before` under the name, until a write. */
  async function meeting(props: object, before: Answer) {
    let now = before;
    return restObject({ ...named, ...props }, ({ method, body }) => {
      if (method !== "GET") now = [200, method === "DELETE" ? {} : body];
      return now;
    });
  }

  test.each<[string, object, Answer]>([
    ["another value", {}, [200, { size: 2 }]],
    ["other fields altogether", {}, [200, { owner: "them" }]],
    ["our name, and no more", { body: { name: "a", size: 1 } }, [200, { name: "a" }]],
    ["a flag that is off", { body: { admin: true } }, [200, { admin: false }]],
    ["a secret that we cannot see", { body: { name: "a" }, secrets }, [200, { name: "a" }]],
    [
      "the name in a POST's body",
      { id: undefined, path: "/things", methods: {}, idPath: "name", body: { name: "a", size: 1 } },
      [200, { name: "a", size: 2 }],
    ],
    ["our values, under ifExists: fail", { ifExists: "fail" }, [200, { size: 1 }]],
  ])("stops at an object with %s", async (_, props, before) => {
    const object = await meeting(props, before);
    expect(await failure(object.create())).toMatch(/"importFrom".*ifExists: "overwrite".*\[already-exists\]/);
    expect(writesOf(object)).toEqual([]);
  });

  test("goes on at an empty list in which the object would be", async () => {
    const table = { GET: inTurn([200, []], [200, [{ size: 1 }]]), PUT: [204] as Answer };
    expect(await (await restObject({ ...named, replyPath: "0" }, routes(table))).create()).toEqual({ id: "a" });
  });

  test.each([403, 500])("stops if the look gets a %d", async (status) => {
    const object = await meeting({}, [status, {}]);
    expect([await failure(object.create()), writesOf(object)]).toEqual([
      expect.stringContaining('ifExists: "overwrite"'),
      [],
    ]);
  });

  test.each<[string, object, Answer]>([
    ["a 404", {}, [404, {}]],
    ["a 400", {}, [400, { errors: ["no such mount"] }]],
    ["an empty object", {}, [200, {}]],
    ["an empty list of topics", { body: { topics: ["a"] } }, [200, { topics: [], total: 0 }]],
    ["an empty list", { body: ["a"] }, [200, []]],
    ["settings that are never deleted", { requests: { destroy: false } }, [200, { size: 2 }]],
    ["settings that are patched", { methods: { create: "PATCH" } }, [200, { size: 2 }]],
    ["settings that are set back", { requests: { destroy: { method: "PUT", body: { size: 2 } } } }, [200, { size: 2 }]],
    ["an object that is meant to be overwritten", { ifExists: "overwrite" }, [200, { size: 2 }]],
  ])("goes on at %s, with no warning", async (_, props, before) => {
    const object = await meeting(props, before);
    await object.create();
    expect([writesOf(object).length, object.log.includes("warning")]).toEqual([1, false]);
  });

  test("goes on at an object that is as the code says, says so, and never rolls that back", async () => {
    const object = await restObject(
      { ...named, outputs: { count: Type.number } },
      routes({ GET: [200, { size: 1 }], PUT: [201, { count: "many" }] }),
    );
    expect(await failure(object.create())).toContain("may have been there before");
    expect([object.log, writesOf(object)]).toEqual([expect.stringContaining("is as the code says"), ["PUT /things/a"]]);
  });
});

test("a create block's place and the code give the endpoint that it was made at, and never another API's", () => {
  const code = { baseUrl: "https://a.example/", path: "/teams/{team}/hooks", params: { team: UNKNOWN } };
  const at = (base: string, path: string) => endpointAt(code as never, { base, path });
  expect(at("https://a.example", "/teams/7/hooks")).toMatchObject({ params: { team: "7" } });
  expect([at("https://b.example", "/teams/7/hooks"), at("https://a.example", "/orgs/7/hooks")]).toEqual([
    undefined,
    undefined,
  ]);
});

test("one object is never given to two that were lost, and a near match that another has claimed is none", () => {
  const likeness = (...differing: string[]) => ({ agreeing: ["name"], differing, emptied: [], unseen: [] });
  const [exact, near] = [likeness(), likeness("size")].map((one) => (id: string) => ({ id, key: id, likeness: one }));
  const all = [[exact("1")], [exact("1")], [exact("2"), near("3")], [near("2")], [near("3")], []];
  expect(matchUp(all).map(({ is }) => is)).toEqual(["unclear", "unclear", "found", "none", "unclear", "none"]);
});

describe("an id from a reply", () => {
  const ours = { name: "a", size: 1, open: true };
  const props = { read: true, retry: 1, timeout: 2, body: ours };
  const strangers = { "GET /things/1": [200, { id: 1, name: "theirs", size: 5, open: true }] as Answer };

  test.each<[string, Parameters<typeof routes>[0]]>([
    ["a task's in a 202", { POST: [202, { id: 1 }] }],
    ["a task's in Location", { POST: [201, "", { location: "/tasks/1" }] }],
    ["a task's behind a 307", { "POST /things": [307, "", { location: "/tasks" }], POST: [200, { id: 1 }] }],
    ["a parent's", { POST: [201, { id: 1, title: "the team" }] }],
  ])("that is %s leads to no write, names the real object, and holds back a second", async (_, table) => {
    let items = [];
    const answer = routes({ ...strangers, ...table, "GET /things": () => [200, items], "GET /things/7": [200, ours] });
    const object = await restObject(props, (request) => {
      if (request.method === "POST") items = [{ id: 7, ...ours }];
      return answer(request);
    });
    expect(await failure(object.create())).toMatch(
      /differs from ours in "name", "size".*may exist as \{"id":"7"\}.*\[not-ours\]/,
    );
    expect(writesOf(object).filter((request) => !request.startsWith("POST"))).toEqual([]);
    expect([await failure(object.create()), writesOf(object)]).toEqual([
      expect.stringMatching(/\{"id":"7"\}.*\[pending-object\]/),
      [],
    ]);
  });

  test("that the collection had before is not believed for being nearly ours", async () => {
    const cousin = { ...ours, id: 1, name: "theirs" };
    const object = await restObject(
      props,
      routes({ POST: [202, { id: 1 }], "GET /things": [200, [cousin]], GET: [200, cousin] }),
    );
    expect([await failure(object.create()), writesOf(object)]).toEqual([
      expect.stringContaining("[not-ours]"),
      ["POST /things"],
    ]);
  });

  test("at which a stranger turns up later is never updated or deleted", async () => {
    const table = { POST: [200, { id: 1 }] as Answer };
    const object = await restObject(props, routes(table));
    await object.create();
    Object.assign(table, strangers);
    expect((await object.look()).error).toContain("[not-ours]");
    expect(await failure(object.update({ body: { ...ours, size: 2 } }))).toContain("[not-ours]");
    expect([await failure(object.destroy()), writesOf(object)]).toEqual([
      expect.stringContaining("[not-ours]"),
      ["POST /things"],
    ]);
  });

  test("is not rolled back by, when the wait for it fails", async () => {
    const wait = { url: "/status", until: { done: true } };
    const object = await restObject(
      { ...props, wait },
      routes({ ...strangers, POST: [202, { id: 1 }], "GET /status": [400, {}] }),
    );
    expect([await failure(object.create()), writesOf(object)]).toEqual([
      expect.stringContaining("may exist"),
      ["POST /things"],
    ]);
  });

  test.each<[string, object, number, object]>([
    ["a slug of our one field", { name: "My Hook" }, 200, { name: "my-hook" }],
    ["nothing to compare", {}, 200, { state: "new" }],
    ["most fields ignored, as its 201 shows too", ours, 201, { name: "a", size: 5, open: false }],
  ])("is believed with %s", async (_, body, status, stored) => {
    const thing = { id: 7, ...stored };
    const object = await restObject(
      { ...props, body },
      routes({ POST: [status, thing], "GET /things/7": [200, thing], PUT: [200, thing] }),
    );
    expect(await object.create()).toEqual({ id: "7" });
  });

  test.each(["null", "undefined"])("that is %j is none", async (id) => {
    const object = await restObject(props, routes({ POST: [201, { id }] }));
    expect([await failure(object.create()), writesOf(object)]).toEqual([
      expect.stringContaining("[no-id]"),
      ["POST /things"],
    ]);
  });
});

describe("after a POST that got a 504", () => {
  async function timedOut(props: object, list: Answer) {
    const table = {
      POST: [504, {}] as Answer,
      "GET /things": [200, []] as Answer,
      GET: [200, { id: 7, name: "a" }] as Answer,
    };
    const object = await restObject({ body: { name: "a" }, retry: 1, ...props }, routes(table));
    await failure(object.create());
    Object.assign(table, { POST: [201, { id: 7 }], "GET /things": list });
    object.takeRequests();
    return object;
  }

  test.each<[string, object, Answer]>([
    ["the list has the object", { read: true }, [200, [{ id: 7, name: "a" }]]],
    ["the API may still be at work", { read: true }, [200, [{ id: 3, name: "other" }]]],
    ["the list is partial", { read: true }, [206, []]],
    ["there is no list", { read: true }, [405, {}]],
    ["there is no read", {}, [200, []]],
  ])("no second is sent while %s, until the note is dismissed", async (_, props, list) => {
    const object = await timedOut(props, list);
    for (let run = 0; run < 2; run++)
      expect(await failure(object.create())).toMatch(/SCRIPTED_FORGET='prod\/a'.*\[pending-object\]/);
    expect(writesOf(object)).toEqual([]);
    object.env.SCRIPTED_FORGET = "prod/a";
    expect(await object.create()).toEqual({ id: "7" });
  });
});

test("a create warns of an object that looks like its own, and takes none", async () => {
  const items = [1, 2].map((id) => ({ id, name: id === 1 ? "a" : "other", size: 1 }));
  const table = { "GET /things": [200, { items }], POST: [201, { id: 7 }], GET: [200, { name: "a", size: 1 }] };
  const object = await restObject({ read: true, body: { name: "a", size: 1 } }, routes(table as never));
  expect([await object.create(), object.log]).toEqual([
    { id: "7" },
    expect.stringContaining('the API has {"id":"1"} already'),
  ]);
});

test.each([
  [{}, ["POST /things", "DELETE /things/7"], "was deleted again"],
  [{ retain: true }, ["POST /things"], '{"id":"7"} was not rolled back'],
])("a folder that cannot be written once the POST is under way loses no id, with %j", async (props, writes, said) => {
  const answer = ({ method }: Seen): Answer => {
    const file = join(object.folder, "scripted-handoff/c1.json.new");
    if (method === "POST") mkdirSync(file);
    if (method === "DELETE") rmSync(file, { recursive: true });
    return method === "DELETE" ? [204] : [200, { id: 7, name: "a" }];
  };
  const object = await restObject({ read: true, body: { name: "a" }, ...props }, answer);
  const message = await failure(object.create());
  expect([message.includes("could not be saved in"), message, writesOf(object)]).toEqual([
    true,
    expect.stringContaining(said),
    writes,
  ]);
});
