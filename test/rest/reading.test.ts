import { Compare, Secret } from "cdktf-scripted";
import { restObject, routes } from "../support/agent";
import { type Answer, type Seen, serve } from "../support/http";

/** An object that has been created, and what the API gives for it from then on. */
async function readable(props: object, reply: unknown) {
  const api = { answer: (() => [200, reply]) as (request: Seen) => Answer };
  const object = await restObject({ read: true, ...props }, ({ method, ...rest }) =>
    method === "GET" ? api.answer({ method, ...rest }) : [200, { id: "7", data: { id: "7" }, policy: { id: "7" } }],
  );
  object.env.PW = "planted-password";
  await object.create();
  const after = (now: unknown, status = 200) => {
    api.answer = () => [status, now];
    return object.look();
  };
  return { object, api, after };
}

test("false, 0 and the empty string may be left out, and are drift only when the API has something else", async () => {
  const body = { name: "a", on: false, size: 0, note: "", deep: { off: false } };
  const { after } = await readable({ body }, { id: "7", name: "a" });
  expect((await after({ name: "a" })).drifted).toEqual([]);
  expect((await after({ name: "a", on: true, deep: { off: true } })).drift).toEqual([
    { path: ["on"], theirs: true },
    { path: ["deep", "off"], theirs: true },
  ]);
});

test("a field that was returned and is now missing is drift, and one that never was is not", async () => {
  const body = { name: "a", on: true, invite: "sent once", config: { url: "u", salt: "never shown" } };
  const { after } = await readable({ body }, { id: "7", name: "a", on: true, config: { url: "u" } });
  expect((await after({ name: "a", on: true, config: { url: "u" } })).drifted).toEqual([]);
  expect((await after({ name: "a", config: {} })).drifted).toEqual(["on", "config.url"]);
  await after({ name: "a", on: true, invite: "sent once", config: { url: "u" } });
  expect((await after({ name: "a", on: true, config: { url: "u" } })).drifted).toEqual(["invite"]);
});

test.each<[string, object, unknown, unknown, string[]]>([
  ["a list", { body: ["a", "b"] }, ["a", "b"], ["a"], ["body"]],
  [
    "a list in any order",
    { body: ["a", "b"], compare: { body: Compare.unordered() } },
    ["b", "a"],
    ["c", "a"],
    ["body"],
  ],
  ["a request that is wrapped", { body: { size: 1 }, bodyPath: "data" }, { size: 1 }, { size: 2 }, ["size"]],
  [
    "a body that is wrapped as the reply is",
    { body: { policy: { size: 1 } }, replyPath: "policy" },
    { policy: { id: "7", size: 1 } },
    { policy: { id: "7", size: 2 } },
    ["policy.size"],
  ],
  [
    "a rule within an ignored field",
    {
      body: { settings: { tls: true, tuning: 1 } },
      compare: { settings: Compare.ignore(), "settings.tls": Compare.exact() },
    },
    { settings: { tls: true, tuning: 9 } },
    { settings: { tls: false, tuning: 9 } },
    ["settings.tls"],
  ],
  [
    "a field that a secret wins over",
    {
      body: { login: { user: "ops", key: "none" } },
      secrets: { pw: { value: Secret.fromEnv("PW"), at: "login.key", version: "1" } },
    },
    { login: { user: "ops", key: "****" } },
    { login: { user: "dev", key: "****" } },
    ["login.user"],
  ],
  ["an ignored field", { body: { a: 1, b: 1 }, ignoreChanges: ["a"] }, { a: 2, b: 1 }, { a: 2, b: 2 }, ["b"]],
  [
    "text that the API keeps in another normal form",
    { body: { name: "caf\u00e9" } },
    { name: "cafe\u0301" },
    { name: "cafe" },
    ["name"],
  ],
])("drift is seen in %s", async (_, props, same, other, drifted) => {
  const { after } = await readable(props, same);
  expect(await after(same)).not.toHaveProperty("error");
  expect([(await after(same)).drifted, (await after(other)).drifted]).toEqual([[], drifted]);
});

test("a value of the API that holds a secret is named and not shown", async () => {
  const { after } = await readable({ body: { note: "a" } }, { note: "a" });
  expect((await after({ note: "now planted-access-token" })).drift).toEqual([{ path: ["note"] }]);
});

test.each<[string, object, unknown, RegExp]>([
  ["{}", { body: { name: "a" } }, {}, /got an empty object/],
  [
    "none of our fields",
    { body: { policy: { size: 1 } } },
    { id: "7", size: 1 },
    /found none of the fields policy.*"bodyPath"/,
  ],
  [
    "an envelope",
    { body: { name: "a" } },
    { data: { id: "7", name: "a" } },
    /found none of the fields name.*"replyPath"/,
  ],
  [
    "null beside errors",
    { body: { name: "a" }, replyPath: "data" },
    { data: null, errors: [{ message: "denied" }] },
    /denied/,
  ],
])('a reply of %s is never "No changes", and never gone', async (_, props, reply, message) => {
  const found = await (await readable(props, reply)).after(reply);
  expect([found.error, found.gone]).toEqual([expect.stringMatching(message), undefined]);
});

test.each<[string, object, number, unknown, boolean]>([
  ["404", {}, 404, {}, true],
  ["410", {}, 410, {}, true],
  ["200 and null", {}, 200, "null", true],
  ["200 and null in its envelope", { replyPath: "data" }, 200, { data: null }, true],
  ["a status of its own", { gone: { status: 400 } }, 400, {}, true],
  ["404, where that is not its status", { gone: { status: [400] } }, 404, {}, false],
  [
    "a soft deletion",
    { gone: { when: { status: ["archived", "purged"] } } },
    200,
    { id: "7", status: "archived" },
    true,
  ],
  ["403", {}, 403, {}, false],
])("%s, with %j: gone is as it should be", async (_, props, status, reply, gone) => {
  const { after } = await readable(props, { id: "7", data: { id: "7" } });
  expect((await after(reply, status)).gone ?? false).toBe(gone);
});

test("drift in a field that update leaves out is reported, and not repaired for ever", async () => {
  const { after } = await readable(
    { body: { engine: "pg" }, requests: { update: { omit: ["engine"] } } },
    { engine: "pg" },
  );
  expect(await after({ engine: "my" })).toMatchObject({
    drifted: [],
    warnings: expect.stringContaining("differs from the code in engine, which no update can repair"),
  });
});

describe("find", () => {
  const ours = { id: 7, name: "a" };
  const listed = (find: object, pages: Record<string, Answer>, props = {}) =>
    restObject({ body: { name: "a" }, find, ...props }, routes({ POST: [201, ours], ...pages }));

  test.each<[string, object, Record<string, Answer>]>([
    [
      "the Link header",
      {},
      {
        "GET /things": [200, [{ id: 1 }], { link: '</things?page=9>; rel="last", </things?page=2>; rel="next"' }],
        "GET /things?page=2": [200, [ours]],
      },
    ],
    [
      "a URL in the reply",
      { in: "items", next: "links.next" },
      {
        "GET /things": [200, { items: [], links: { next: "?page=2" } }],
        "GET /things?page=2": [200, { items: [ours], links: { next: null } }],
      },
    ],
    [
      "a cursor",
      { in: "items", next: "/things?after={reply.cursor}", where: { name: "{body.name}" } },
      {
        "GET /things": [200, { items: null, cursor: "a b" }],
        "GET /things?after=a%20b": [200, { items: [ours], cursor: "" }],
      },
    ],
  ])("an object on page two, by %s, is not gone, until it has left that page", async (_, find, pages) => {
    const object = await listed(find, pages);
    await object.create();
    expect(await object.look()).toEqual(expect.not.objectContaining({ gone: true }));
    const edited = (fields: object) => {
      Object.assign(ours, fields);
      return object.look().finally(() => Object.assign(ours, { id: 7, name: "a" }));
    };
    expect((await edited({ name: "b" })).drifted).toEqual(["name"]);
    expect((await edited({ id: 8, name: "b" })).gone).toBe(true);
  });

  test.each<[string, object, Record<string, Answer>, string]>([
    ["two matches", { where: { name: "a" } }, { GET: [200, [ours, { id: 8, name: "a" }]] }, "no-single-match"],
    ["a page that fails", {}, { "GET /things": [200, [], { link: "</things?page=2>; rel=next" }] }, "request-refused"],
    ["pages that go round", {}, { GET: [200, [], { link: '</things>; rel="next"' }] }, "reply-invalid"],
    ["no list", { in: "itmes" }, { GET: [200, { items: [ours] }] }, "reply-invalid"],
    ["a field that no item has", { where: { nmae: "a" } }, { GET: [200, [ours]] }, "reply-invalid"],
    [
      "a cursor where a URL should be",
      { in: "items", next: "cursor" },
      { GET: [200, { items: [], cursor: "abc" }] },
      "reply-invalid",
    ],
  ])("%s is an error, and not gone", async (_, find, pages, code) => {
    const object = await listed(find, pages);
    await object.create();
    const found = await object.look();
    expect([found.error, found.gone]).toEqual([expect.stringContaining(`[${code}]`), undefined]);
  });

  test("a next page on another origin gets no token", async () => {
    const other = await serve(() => [200, []]);
    const object = await listed({}, { GET: [200, [], { link: `<${other.url}/things>; rel="next"` }] });
    await object.create();
    expect((await object.look()).error).toContain("[redirect]");
    expect(other.seen).toEqual([]);
  });
});

test("an item that is found by a field of the body is still ours after a rename, and a namesake is not", async () => {
  const props = { body: { name: "a" }, find: { where: { name: "{body.name}" } } };
  const { after } = await readable(props, [{ id: 7, name: "a" }]);
  expect((await after([{ id: 7, name: "by hand" }])).drifted).toEqual(["name"]);
  expect((await after([{ id: 8, name: "a" }])).error).toContain("has the id 8, so it is another object than ours");
  expect((await after([{ id: 9, name: "b" }])).gone).toBe(true);
});

test("a reply that lacks replyPath names it, and its own fields", async () => {
  const { after } = await readable({ body: { name: "a" }, replyPath: "data" }, { data: { id: "7", name: "a" } });
  expect((await after({ result: {} })).error).toContain('no "data" (its fields: result)');
});

test("a destroy whose own path answers 404 succeeds only if the object is gone", async () => {
  let isThere = true;
  const object = await restObject(
    { requests: { destroy: { method: "POST", path: "/things/{id}/archiv" } } },
    routes({ "POST /things": [201, { id: "7" }], "GET /things/7": () => (isThere ? [200, { id: "7" }] : [404, {}]) }),
  );
  await object.create();
  await expect(object.destroy()).rejects.toThrow(/the object is still at \S+\/things\/7\..*\[url-in-doubt\]/);
  isThere = false;
  await object.destroy();
  expect(object.log).toContain("nothing was there");
});

test.each([
  [{ replaceOnMove: false }, true],
  [{}, false],
])("a 404 at destroy with %j warns of a failed move: %s", async (props, warns) => {
  const object = await restObject(props, routes({ POST: [201, { id: "7" }] }));
  await object.create();
  await object.destroy();
  expect(object.log.includes("may still exist at its other address")).toBe(warns);
});
