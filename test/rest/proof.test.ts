// What a reply proves. Each case is judged by what the server holds, or by whether the plan would act.
import { Type } from "cdktf-scripted";
import fc from "fast-check";
import { withParams } from "../../lib/state/endpoint";
import { fillPath } from "../../lib/values/placeholders";
import { inTurn, restObject, routes } from "../support/agent";
import { SEED } from "../support/awkward";
import type { Answer } from "../support/http";
import { failure } from "../support/world";

const LOCKED = { ok: false, error: "locked" };
const THING = { id: "7", name: "a" };

/** A created object. Its server deletes and answers as usual, but for what `table` says from then on. */
async function made(props: object = {}, thing: object = THING) {
  const server = { table: {} as Parameters<typeof routes>[0], holds: true };
  const usual = routes({
    POST: [201, thing],
    PUT: [200, thing],
    GET: ({ url }) =>
      url === "/things" ? [200, server.holds ? [thing] : []] : server.holds ? [200, thing] : [404, {}],
    DELETE: () => ((server.holds = false), [204]),
  });
  const object = await restObject({ body: { name: "a" }, retry: 1, ...props }, (request) =>
    (`${request.method} ${request.url}` in server.table || request.method in server.table
      ? routes(server.table)
      : usual)(request),
  );
  await object.create();
  object.takeRequests();
  return Object.assign(object, { server });
}

describe("a 200 that is a refusal", () => {
  test.each<[object, string]>([
    [LOCKED, "locked"],
    [{ success: false, message: "locked" }, "locked"],
    [{ data: null, errors: [{ message: "locked" }] }, "locked"],
    [{ error: { code: 5, message: "locked" } }, "locked"],
    [{ id: "a-request's-id", error: "locked" }, "locked"],
  ])("%j fails update and destroy with its reason", async (reply, reason) => {
    const object = await made();
    object.server.table = { PUT: [200, reply], DELETE: [200, reply] };
    expect(await failure(object.update({ body: { name: "b" } }))).toContain(reason);
    expect(await failure(object.destroy())).toMatch(/locked.*\[request-refused\]/);
  });

  test.each([{ errors: [] }, { error: null }, { error: "" }, { ok: true }, { id: 7, error: "its last run failed" }])(
    "%j is none",
    async (reply) => {
      const object = await made();
      object.server.table = { PUT: [200, reply] };
      await object.update({ body: { name: "b" } });
      expect(object.takeRequests()).toEqual(["PUT /things/7"]);
    },
  );

  test("fails a create that names its object, which is then not recorded", async () => {
    const object = await restObject(
      { id: "a", path: "/things/{id}", methods: { create: "PUT" } },
      routes({ PUT: [200, LOCKED] }),
    );
    expect(await failure(object.create())).toMatch(/locked\)\. Its reply is a refusal(?!.*may exist)/);
    expect([object.takeRequests(), object.pendingStatuses()]).toEqual([["PUT /things/a"], []]);
  });

  test("fails a read, with the reason that GraphQL gives", async () => {
    const object = await made({ read: true, replyPath: "data.host" }, { data: { host: THING } });
    object.server.table = { GET: [200, { data: { host: null }, errors: [{ message: "denied" }] }] };
    expect(await object.look()).toMatchObject({ error: expect.stringContaining("denied") });
  });

  test("fails a task that says only that it is done", async () => {
    const wait = { url: "/tasks/{reply.task}", until: { done: true } };
    const object = await made({ requests: { update: { wait } } });
    object.server.table = { PUT: [202, { task: 1 }], GET: [200, { done: true, error: { message: "no room" } }] };
    expect(await failure(object.update({ body: { name: "b" } }))).toMatch(/no room.*\[task-failed\]/);
  });
});

test("ok says what a success has, and a create that passes by another status is never rolled back", async () => {
  const object = await made({ requests: { destroy: { ok: { when: { result: "done" } } } } });
  object.server.table = { DELETE: inTurn([200, { result: "busy" }], [200, { result: "done", errors: ["a note"] }]) };
  expect(await failure(object.destroy())).toContain('{"result":"done"}');
  await object.destroy();

  const props = {
    id: "a",
    path: "/things/{id}",
    outputs: { size: Type.number },
    requests: { create: { ok: { status: [422] } } },
  };
  const met = await restObject(props, routes({ POST: [422, { size: "large" }] }));
  expect(await failure(met.create())).toContain("may have been there before");
  expect(met.takeRequests().filter((request) => request.startsWith("DELETE"))).toEqual([]);
});

describe("destroy", () => {
  test("does not succeed after a 409 because one list was empty", async () => {
    const object = await made({ find: {} });
    object.server.table = { DELETE: [409, { error: "in use" }], GET: inTurn([200, []], [200, [THING]]) };
    expect(await failure(object.destroy())).toContain("in use");
    expect(object.seen.at(-1).headers["cache-control"]).toBe("no-cache");
    object.server.table.GET = [200, []];
    await object.destroy();
    expect(object.log).toContain('Its outputs were {"id":"7"}');
  });

  test("does not take a stray 404 for the end of an object that read finds", async () => {
    const object = await made({ read: true });
    object.server.table = { DELETE: [404, {}] };
    expect(await failure(object.destroy())).toContain("[url-in-doubt]");
  });

  test("by another method fails for an object that is still there", async () => {
    const object = await made({ read: true, requests: { destroy: { method: "POST", path: "/things/{id}/archive" } } });
    expect(await failure(object.destroy())).toMatch(/read still finds the object.*\[not-deleted\]/);
  });

  test.each([
    ["monitor:ping/QUJD", {}],
    ["monitor:ping/QUJD", { "GET /things/monitor:ping/QUJD": [200, {}] }],
    ["monitor:ping", { "GET /things/monitor:ping": [200, {}] }],
  ])("of %s is not done by a 404 for its encoded form", async (id, table) => {
    const object = await made({ objectPath: "/things/{id}" }, { id });
    object.server.table = { DELETE: [404, {}], GET: [404, {}], ...(table as object) };
    expect(await failure(object.destroy())).toContain("[url-in-doubt]");
  });

  test("in a rollback that finds nothing keeps the pending file, and does not say that the object was deleted", async () => {
    const object = await restObject(
      { outputs: { size: Type.number } },
      routes({ POST: [201, { id: "7", size: "large" }] }),
    );
    expect(await failure(object.create())).toMatch(/"id":"7".*was not seen to be deleted\. The object may exist/);
    expect(object.pendingStatuses()).toEqual(["left"]);
  });
});

test("a failure that ok lists does not destroy an object that read still finds", async () => {
  const object = await made({ read: true, ok: { status: [409] } });
  object.server.table = { DELETE: [409, { message: "in use" }] };
  expect(await failure(object.destroy())).toContain("read finds the object");
  object.server.holds = false;
  await object.destroy();
});

describe("gone", () => {
  const hiding = { read: true, gone: { status: [403, 404] } };

  test("needs a login that works, at plan and at destroy", async () => {
    const object = await made(hiding);
    object.server.table = { GET: [403, {}], DELETE: [403, {}] };
    expect(await object.look()).toEqual(expect.not.objectContaining({ gone: true }));
    expect(await failure(object.destroy())).toContain("[login-in-doubt]");
    object.server.table["GET /things"] = [200, []];
    expect((await object.look()).gone).toBe(true);
  });

  test("needs two reads that agree, and drift does too, while an unchanged object is read once", async () => {
    const object = await made({ read: true });
    await object.look();
    expect(object.takeRequests()).toEqual(["GET /things/7"]);
    for (const stray of [
      [404, {}],
      [200, { ...THING, name: "stale" }],
    ] as Answer[]) {
      object.server.table = { GET: inTurn(stray, [200, THING]) };
      const { gone, drifted, error } = await object.look();
      expect([gone, drifted, error]).toEqual([undefined, [], undefined]);
    }
    object.server.table = { GET: inTurn([404, {}], [503, {}]) };
    expect((await object.look()).error).toContain("503");
  });

  const other = { id: "8", name: "b" };
  test.each<[object, object, Record<string, string>?]>([
    [{}, { nextPageToken: "abc" }],
    [{}, { has_more: true }],
    [{}, { meta: { total: 2 } }],
    [{}, { pagination: { total_pages: 2 } }],
    [{}, { per_page: 1 }],
    [{}, {}, { "x-total-count": "2" }],
    [{}, {}, { "x-next-page": "2" }],
    [{ next: "nxet" }, { next_cursor: "abc" }],
  ])("is not said with find %j while the list has %j, or the headers %j", async (...[find, more, headers]) => {
    const object = await made({ find: { in: "items", ...find } }, { ...THING, items: [THING] });
    object.server.table = { GET: [200, { items: [other], ...more }, headers] };
    const { gone, error } = await object.look();
    expect([gone, error]).toEqual([undefined, expect.stringContaining("[list-incomplete]")]);
  });

  test.each<[object, string]>([
    [{ next: "@odata.nextLink" }, "@odata.nextLink"],
    [{}, "nextLink"],
  ])("is not said with find %j of an object on the page that %s leads to", async (find, field) => {
    const object = await made({ find: { in: "value", ...find } });
    object.server.table = {
      "GET /things": [200, { value: [other], [field]: "/things?skip=1" }],
      "GET /things?skip=1": [200, { value: [THING] }],
    };
    const { gone, error } = await object.look();
    expect([gone, error]).toEqual([undefined, undefined]);
  });

  test.each([{ has_more: false, cursor: "abc" }, { total: 1, next: null }, { next_run: "soon" }])(
    "is said of a last page with %j",
    async (more) => {
      const object = await made({ find: { in: "items" } });
      object.server.table = { GET: inTurn([200, { items: [THING] }], [200, { items: [{ ...THING, name: "b" }] }]) };
      await object.update({ body: { name: "b" } });
      object.server.table = { GET: [200, { items: [other], ...more }] };
      expect((await object.look()).gone).toBe(true);
    },
  );
});

test("a list of 5,000 items is read, and one past the limit is refused by that limit", async () => {
  const object = await made({ find: {} });
  const items = Array.from({ length: 5000 }, (_, at) => ({ id: `other-${at}`, text: "x".repeat(300) }));
  object.server.table = { GET: [200, [...items, { ...THING, name: "b" }]] };
  expect((await object.look()).drifted).toEqual(["name"]);
  object.server.table = { GET: [200, `["${"x".repeat(33 << 20)}"]`] };
  expect((await object.look()).error).toMatch(/more than 32 MiB.*\[too-large\]/);
});

describe("the id of a task", () => {
  const task = { name: "p/operations/op-1" };
  const props = { path: "/p/dbs", objectPath: "/{+id}", body: { size: 1 }, idPath: "name" };
  const wait = { url: "/{+reply.name}", until: { done: true } };
  const table = { POST: [200, task], GET: [200, { ...task, done: true, response: { name: "p/dbs/a" } }] } as never;

  test("that is polled is never recorded", async () => {
    const object = await restObject({ ...props, wait }, routes(table));
    expect(await failure(object.create())).toMatch(/a task.*"response\.name".*may exist.*\[no-id\]/);
    expect(object.takeRequests().join()).not.toContain("DELETE");
  });

  test("gives way to the object's, where the message says", async () => {
    expect(await (await restObject({ ...props, wait, idPath: "response.name" }, routes(table))).create()).toEqual({
      id: "p/dbs/a",
    });
  });
});

test("any param reaches the server as one segment, and one that cannot is refused", async () => {
  const urlOf = (team: string) =>
    withParams({ baseUrl: "", path: "/teams/{team}/members/{id}", params: { team } }).path;
  fc.assert(
    fc.property(
      fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("c#", "a?b", "a/b", "{id}", "%2e%2e", "..\\x", "$&")),
      (team) => {
        fc.pre(!["", ".", ".."].includes(team));
        const { pathname, search, hash } = new URL(`http://api${fillPath(urlOf(team), () => "7")}`);
        expect([pathname.split("/").map(decodeURIComponent), search, hash]).toEqual([
          ["", "teams", team, "members", "7"],
          "",
          "",
        ]);
      },
    ),
    SEED,
  );
  for (const team of ["", ".", ".."]) expect(() => urlOf(team)).toThrow("cannot stand in a URL");
});
