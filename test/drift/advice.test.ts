// What is said, and sent, when an object differs right after our own write.
import { Compare, Output, Secret, Type } from "cdktf-scripted";
import { isObject } from "../../lib/values/json";
import { restObject } from "../support/agent";

type Fields = Record<string, unknown>;

/** A server that keeps what it is sent, and shows it through `show`. */
async function showing(props: Fields, show: (kept: Fields, updates: number) => Fields, refuses = false) {
  const server = { kept: {} as Fields, updates: 0 };
  const object = await restObject({ read: true, retry: 1, ...props }, ({ method, body }) => {
    if (method !== "GET" && method !== "POST" && refuses) return [409, { error: "busy" }];
    if (method !== "GET") server.kept = method === "PATCH" ? patched(server.kept, JSON.parse(body)) : JSON.parse(body);
    if (method === "PUT" || method === "PATCH") server.updates++;
    return [200, { id: "7", ...show(server.kept, server.updates) }];
  });
  object.env.KEY = "planted-key-value";
  await object.create();
  return Object.assign(object, { server });
}

function patched(target: Fields, patch: Fields): Fields {
  const entries = Object.entries({ ...target, ...patch }).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([key, value]) => [
      key,
      isObject(patch[key]) ? patched((target[key] ?? {}) as Fields, value as Fields) : value,
    ]),
  );
}

const secrets = { password: { value: Secret.fromEnv("KEY"), version: "1" } };

test.each<[Fields, Fields, string, Fields]>([
  [
    { events: ["a", "b"] },
    { events: ["b", "a"] },
    "compare: { events: Compare.unordered() }",
    { compare: { events: Compare.unordered() } },
  ],
  [{ site: 3 }, { site: { id: 3, name: "x" } }, 'readAs: { site: "site.id" }', { readAs: { site: "site.id" } }],
  [
    { users: ["ci"] },
    { users: [{ username: "ci", login: "ci" }] },
    'readAs: { users: "users.*.login" }',
    { readAs: { users: "users.*.login" } },
  ],
  [{ value: "blue" }, { data: "blue" }, 'readAs: { value: "data" }', { readAs: { value: "data" } }],
  [
    { name: "a", value: "blue" },
    { name: "a", data: "blue" },
    'readAs: { value: "data" }',
    { readAs: { value: "data" } },
  ],
  [{ phone: "+1234567" }, { phone: "+1xxxx67" }, 'Compare.masked("x")', { compare: { phone: Compare.masked("x") } }],
  [{ name: "a" }, { data: { name: "a" } }, 'replyPath: "data"', { replyPath: "data" }],
  [{ color: "#00aabb" }, { color: "00aabb" }, 'write "00aabb"', { body: { color: "00aabb" } }],
])("%j that comes back as %j gets the line %s, which ends the diff", async (body, reply, line, cure) => {
  const object = await showing({ body }, () => reply);
  const before = await object.look();
  for (const text of [object.log, before.error ?? before.warnings])
    expect([text.includes(line), text.includes("Compare.ignore")]).toEqual([true, false]);
  await object.update(cure);
  expect(await object.look()).toMatchObject({ drifted: [], warnings: "" });
});

test("a field that create ignores is sent once more in the same apply, and if that fails the object is recorded all the same", async () => {
  const show = (kept: Fields, updates: number) => ({ ...kept, wiki: updates === 0 || kept.wiki });
  const object = await showing({ body: { name: "a", wiki: false } }, show);
  expect([object.server.updates, (await object.look()).drifted, object.log.includes("warning")]).toEqual([
    1,
    [],
    false,
  ]);
  const refused = await showing({ body: { name: "a", wiki: false } }, show, true);
  expect([refused.outputs().id, refused.log]).toEqual([
    "7",
    expect.stringMatching(/warning: it is recorded as it is.*busy/),
  ]);
});

test("a reply that agrees costs no more than the one read, and a field that is never returned is named once", async () => {
  const object = await showing({ body: { name: "a", seed: "text" } }, ({ name }) => ({ name }));
  expect(object.takeRequests()).toEqual(["GET /things", "POST /things", "GET /things/7"]);
  await object.update({ body: { name: "b", seed: "text" } });
  expect(object.log.match(/does not return seed.*never compared/g)).toHaveLength(1);
});

test("a rule for a field that the reply never has names readAs, with which a changed hash is seen", async () => {
  let hash = "first";
  const object = await showing(
    { body: { name: "a" }, secrets, compare: { password: Compare.opaqueHash() } },
    ({ name }) => ({ name, password_hash: hash }),
  );
  expect((await object.look()).warnings).toContain('readAs: { password: "password_hash" }');
  await object.update({ readAs: { password: "password_hash" } });
  expect((await object.look()).warnings).toBe("");
  hash = "second";
  expect(await object.look()).toMatchObject({
    lasting: [{ path: ["password"] }],
    warnings: expect.stringContaining("[hash-changed]"),
  });
});

test.each([{}, { send: "changes" }, { methods: { update: "PATCH" } }])(
  "with %j, a key that was added to a strict field is drift, and is removed",
  async (props) => {
    const body = { loose: { a: 1 }, rules: { a: { b: 1 } } };
    const object = await showing({ ...props, body, compare: { rules: Compare.strict() } }, (kept) => kept);
    object.server.kept = { loose: { a: 1, more: 1 }, rules: { a: { b: 1, admin: false }, added: [1], none: null } };
    expect((await object.look()).drifted).toEqual(["rules.a.admin", "rules.added"]);
    await object.update();
    expect(object.server.kept.rules).toEqual(body.rules);
  },
);

test("an empty body may be answered with an empty object, and a singleton whose one field is emptied has drift", async () => {
  const named = { id: "x", path: "/{id}", methods: { create: "PUT" }, read: true, ifExists: "overwrite" };
  const empty = await restObject({ ...named, body: {} }, () => [200, {}]);
  await empty.create();
  expect(await empty.look()).toEqual(expect.not.objectContaining({ error: expect.anything() }));

  let reply: object = { etag: "d", banner: "hello" };
  const singleton = await restObject({ ...named, body: { banner: "hello" } }, () => [200, reply]);
  await singleton.create();
  reply = { etag: "e" };
  expect((await singleton.look()).drifted).toEqual(["banner"]);
});

describe("a secret that the API repeats in another field", () => {
  const outputs = { url: Output.changing(Type.string) };

  test.each<[string, (object: Awaited<ReturnType<typeof showing>>) => unknown]>([
    ["can be read", () => undefined],
    ["cannot be read", ({ env }) => delete env.KEY],
  ])("is in no drift, output, kept value or advice if it %s", async (_, prepare) => {
    const props = { body: { name: "a", note: "n", owned: "o" }, ignoreChanges: ["owned"], secrets, outputs };
    const object = await showing(props, ({ name, note, owned, url = "u" }) => ({ name, note, owned, url }));
    const echo = "see planted-key-value";
    Object.assign(object.server.kept, { note: echo, owned: echo, url: echo });
    prepare(object);
    const found = await object.look();
    expect(found.drifted).toEqual(["note"]);
    expect(JSON.stringify(found) + object.log).not.toContainSecret("planted-key-value");
  });

  test("does not hide other drift where it can be checked", async () => {
    const object = await showing({ body: { name: "a" }, secrets }, ({ name }) => ({ name }));
    object.server.kept.name = "by hand";
    expect((await object.look()).drift).toEqual([{ path: ["name"], theirs: "by hand" }]);
  });
});
