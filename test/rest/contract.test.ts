// The contract as requests meet it. Each case is judged by what the server holds afterwards.
import { Output, Secret, Type } from "cdktf-scripted";
import fc from "fast-check";
import { isFormOf } from "../../lib/core/contract/forms";
import { namedFields } from "../../lib/drivers/rest/update-request";
import { restObject } from "../support/agent";
import { awkwardJson, SEED } from "../support/awkward";
import type { Answer } from "../support/http";
import { failure } from "../support/world";

type Thing = Record<string, unknown>;
type Rule = (sent: Thing, server: { thing: Thing }) => Answer | void;

const HOOK = "https://hooks.example/services/planted-hook";

/** A created object with a read. `rules` answer by method from then on, and may change what is held instead. */
async function made(props: object, byHand: Thing = {}) {
  const server = { thing: undefined as Thing, rules: {} as Record<string, Rule> };
  const object = await restObject({ read: true, retry: 1, timeout: "30s", ...props }, ({ method, body }) => {
    const sent = JSON.parse(body || "{}");
    const answer = server.rules[method]?.(sent, server);
    if (answer) return answer;
    if (method !== "POST" && !server.thing) return [404, {}];
    if (method === "DELETE") return ((server.thing = undefined), [204]);
    if (method !== "GET") server.thing = { ...(method === "PATCH" && server.thing), ...sent, id: "7" };
    return [200, server.thing];
  });
  object.env.HOOK = HOOK;
  await object.create();
  Object.assign(server.thing, byHand);
  const writes = () => object.seen.filter(({ method }) => /^P[UA]/.test(method)).map(({ body }) => JSON.parse(body));
  return Object.assign(object, { server, writes });
}

/** Holds what `held` makes of an update, and answers 204. */
const holding =
  (held: (sent: Thing, old: Thing) => Thing): Rule =>
  (sent, server) => ((server.thing = { ...held(sent, server.thing), id: "7" }), [204]);

describe("an update", () => {
  test("keeps what was set by hand, and sends neither the id nor an empty credential", async () => {
    const object = await made({ body: { size: 1 } }, { members: ["ann"], note: "", api_key: "" });
    await object.update({ body: { size: 2 } });
    expect(object.writes()).toEqual([{ size: 2, members: ["ann"], note: "" }]);
  });

  test("keeps what was set by hand in an item of our list, but for what the API refuses or the code has dropped", async () => {
    const rules = [{ port: 22 }, { port: 80, log: true }];
    const object = await made(
      { body: { rules } },
      { rules: rules.map((rule, key) => ({ ...rule, key, comment: `for ${rule.port}` })) },
    );
    object.server.rules.PUT = (sent) =>
      JSON.stringify(sent).includes('"key"') ? [400, { error: '"key" is read-only' }] : undefined;
    await object.update({ body: { rules: [{ port: 80 }, { port: 443 }] } });
    expect(object.server.thing.rules).toEqual([{ port: 80, comment: "for 80" }, { port: 443 }]);
  });

  test("gives the old value of what was set by hand in an item that the code changes", async () => {
    const group = (count: number) => ({ name: "web", count, tasks: [{ name: "run" }] });
    const object = await made(
      { body: { groups: [group(1), { name: "old" }] } },
      {
        groups: [
          { ...group(1), owner: "ops", tasks: [{ name: "run", zone: "north" }] },
          { name: "old", tag: "x" },
        ],
      },
    );
    await object.update({ body: { groups: [group(2), { name: "new" }] } });
    expect(object.log.match(/erased "[^"]*"|It was "[^"]*"/g)).toEqual([
      'erased "groups.0.tasks.0.zone"',
      'It was "north"',
      'erased "groups.0.owner"',
      'It was "ops"',
    ]);
  });

  test.each(["targets.0.hook", "targets.0.auth.hook"])(
    "of changes sends the secret at %s with its list",
    async (at) => {
      const secrets = { hook: { value: Secret.fromEnv("HOOK"), version: "1", at } };
      const object = await made({ body: { targets: [{ port: 1 }] }, secrets, send: "changes" });
      await object.update({ body: { targets: [{ port: 2 }] } });
      expect(JSON.stringify(object.server.thing)).toMatch(/"port":2.*planted-hook/);
    },
  );

  test("does not send the ends of a credential back in its place", async () => {
    const object = await made({ body: { size: 1 } }, { api_key: "sk-...abcd" });
    expect([await failure(object.update({ body: { size: 2 } })), object.writes()]).toEqual([
      expect.stringContaining("[masked-field]"),
      [],
    ]);
  });

  test("carries text that was read as ISO-8859-1", async () => {
    const object = await made({ body: { size: 1 } }, { owner: "Jürgen" });
    const headers = { "content-type": "application/json; charset=ISO-8859-1" };
    object.server.rules.GET = (_, { thing }) => [200, Buffer.from(JSON.stringify(thing), "latin1"), headers];
    await object.update({ body: { size: 2 } });
    expect(object.server.thing).toMatchObject({ size: 2, owner: "Jürgen" });
  });

  test("goes without the read-only fields that the API names one by one, and with all others", async () => {
    const object = await made({ body: { size: 1 } }, { key_bits: 2048, created_at: "then", note: "kept" });
    object.server.rules.PUT = (sent, server) => {
      const [name] = [
        ["key_bits", "keyBits"],
        ["created_at", "Created-At"],
      ].filter(([field]) => field in sent);
      return name
        ? [422, { message: `${name[1]} is read-only` }]
        : holding((_, old) => ({ ...old, ...sent }))(sent, server);
    };
    await object.update({ body: { size: 2 } });
    expect([object.writes().length, object.writes().at(-1)]).toEqual([3, { size: 2, note: "kept" }]);
  });

  test("fails with the old value of a field that it had to leave out, and that is then erased", async () => {
    const object = await made({ body: { size: 1 } }, { zone: "north" });
    object.server.rules.PUT = (sent) => ("zone" in sent ? [400, { error: '"zone" is not allowed' }] : undefined);
    expect(await failure(object.update({ body: { size: 2 } }))).toMatch(
      /erased "zone".*It was "north".*\[field-erased\]/,
    );
  });

  test("stops at a refusal that names no field, and omit is the way out", async () => {
    const object = await made({ body: { size: 1 } }, { stamp: 5 });
    object.server.rules.PUT = (sent) => ("stamp" in sent ? [400, { messages: ["locked"] }] : undefined);
    const said = await failure(object.update({ body: { size: 2 } }));
    expect([/locked.*"omit".*send: "all"/.test(said), said.includes("-replace"), object.writes().length]).toEqual([
      true,
      false,
      1,
    ]);
    await object.update({ requests: { update: { omit: ["stamp"] } } });
    expect([object.server.thing.size, (await object.look()).drifted]).toEqual([2, []]);
  });

  test("goes without the empty texts that it carries after a refusal that names no field", async () => {
    const object = await made({ body: { size: 1 } }, { plugin_version: "", note: "kept" });
    object.server.rules.PUT = (sent) =>
      "plugin_version" in sent ? [400, { errors: ['version "" is not valid'] }] : undefined;
    await object.update({ body: { size: 2 } });
    expect(object.server.thing).toEqual({ id: "7", size: 2, note: "kept" });
  });

  test("is sent once more without the twin whose old value won", async () => {
    const object = await made({ body: { policies: ["a"] } }, { token_policies: ["a"], ttl: 5 });
    object.server.rules.PUT = holding((sent) => {
      const policies = sent.token_policies ?? sent.policies;
      return { ...sent, policies, token_policies: policies };
    });
    await object.update({ body: { policies: ["b"] } });
    expect(object.server.thing).toEqual({ id: "7", policies: ["b"], token_policies: ["b"], ttl: 5 });
  });

  test("puts back a field that was equal to the twin by chance", async () => {
    const object = await made({ body: { ttl: 60 } }, { lease: 60, max_clients: 60 });
    object.server.rules.PUT = holding((sent) => ({
      max_clients: 1000,
      ...sent,
      ttl: sent.lease ?? sent.ttl,
      lease: sent.lease ?? sent.ttl,
    }));
    await object.update({ body: { ttl: 120 } });
    expect(object.server.thing).toEqual({ id: "7", ttl: 120, lease: 120, max_clients: 60 });
  });

  test("leaves out no field that a refusal of our own value only mentions", async () => {
    const object = await made({ body: { size: 1 } }, { visibility: "private" });
    object.server.rules.PUT = ({ visibility }) =>
      visibility ? [422, { message: "size may be at most 1 with private visibility" }] : undefined;
    expect(await failure(object.update({ body: { size: 2 } }))).toContain("at most 1");
    expect(object.server.thing.visibility).toBe("private");
  });

  test("gives the old value of a refused field that the API then sets itself", async () => {
    const object = await made({ body: { size: 1 } }, { zone: "north" });
    object.server.rules.PUT = (sent, server) =>
      "zone" in sent
        ? [400, { error: '"zone" is not allowed' }]
        : holding(() => ({ ...sent, zone: "any" }))(sent, server);
    await object.update({ body: { size: 2 } });
    expect(object.log).toMatch(/changed "zone".*It was "north"/);
  });

  test.each<[string, Answer | undefined, object]>([
    ["says yes", undefined, {}],
    ["refuses it", [200, { success: false }], {}],
    ["ignores it", [204], { outputs: { id: Output.changing(Type.string) } }],
  ])("whose new value is a stranger's id does not take that object from an API that %s", async (_, answer, props) => {
    const things: Record<string, Thing> = { b: { name: "b", user: "stranger" } };
    const object = await restObject(
      { read: true, idPath: "name", body: { name: "a" }, ...props },
      ({ method, url, body }) => {
        const id = url.split("/")[2];
        if (method === "POST") return [201, (things.a = JSON.parse(body))];
        if (method === "PUT") return answer ?? [200, {}];
        if (method === "DELETE") return (delete things[id], [204]);
        return things[id] ? [200, things[id]] : [404, {}];
      },
    );
    await object.create();
    await failure(object.update({ body: { name: "b" } }));
    await object.update({ body: { name: "a" } });
    await object.destroy();
    expect(things).toEqual({ b: { name: "b", user: "stranger" } });
  });

  test("says what a PUT of our fields alone has erased, but for a credential and a mirror of ours", async () => {
    const byHand = {
      note: "by hand",
      password: "planted-by-hand",
      url: "https://hooks.example/T0/planted-by-hand-1234",
      meta: { tags: ["x"] },
    };
    const object = await made({ body: { size: 1, tags: ["x"] }, send: "all" }, byHand);
    object.server.rules.PUT = holding((sent) => ({ ...sent, meta: { tags: [] } }));
    await object.update({ body: { size: 2 } });
    expect(object.log).toMatch(/erased "note".*It was "by hand".*send: "merged"[^]*erased "password"/);
    expect(object.log).not.toMatch(/planted-by-hand|meta/);
  });

  test.each<[string, Rule]>([
    ["takes one field and ignores another", holding((sent, old) => ({ ...sent, size: old.size }))],
    ["makes 0 of it", holding((sent) => ({ ...sent, size: 0 }))],
    ['answers {"Success":false}', () => [200, { Success: false }]],
    ["answers 202, and fails later", () => [202, { task: 1 }]],
  ])("is not recorded by an API that %s", async (_, rule) => {
    const object = await made({ body: { name: "a", size: 1 } });
    object.server.rules.PUT = rule;
    expect(await failure(object.update({ body: { name: "b", size: 2 } }))).toMatch(/\[(not-written|request-refused)\]/);
  });

  test.each([
    ["1h", "60m", "1h"],
    ["#00aabb", "#00AABB", "#00aabb"],
    ["10s", "30s", 30],
    [
      ["a", "b"],
      ["b", "a"],
      ["a", "b"],
    ],
    ["old", "New Name", "new-name"],
  ])("from %j to %j is done when the API has %j", async (was, ours, theirs) => {
    const object = await made({ body: { value: was } });
    object.server.rules.PUT = holding(() => ({ value: theirs }));
    await object.update({ body: { value: ours } });
    expect(object.writes()).toEqual([{ value: ours }]);
  });

  test.each([undefined, null, "", "********"])(
    "of a field that only ever reads as %j is done on its word",
    async (shown) => {
      const object = await made({ body: { name: "a", pin: "1" } });
      object.server.rules.GET = (_, { thing }) => [200, { ...thing, pin: shown }];
      await object.update({ body: { name: "a", pin: "2" } });
      expect(object.server.thing.pin).toBe("2");
    },
  );
});

describe("a field that leaves the code", () => {
  const patching = { body: { name: "a", users: ["ann"] }, methods: { update: "PATCH" } };

  test("is null in a PATCH, which goes without that if null is refused", async () => {
    const [cleared, kept] = [await made(patching), await made(patching)];
    kept.server.rules.PATCH = ({ users }) =>
      users === null ? [400, { users: ["This field may not be null."] }] : undefined;
    await cleared.update({ body: { name: "a" } });
    expect(await failure(kept.update({ body: { name: "b" } }))).toMatch(/"users" has left the code.*\[not-written\]/);
    expect([cleared.server.thing.users, kept.writes()]).toEqual([null, [{ name: "b", users: null }, { name: "b" }]]);
    await kept.update({ body: { name: "b", users: [] } });
    expect(kept.server.thing.users).toEqual([]);
  });

  test.each([
    ["from the start", { users: "Members" }, { users: "Members" }, "Members"],
    ["added later", undefined, { users: "Members" }, "Members"],
    ["never, since only its case differs", undefined, undefined, "Users"],
  ])("is not carried back under the name that read has for it, with readAs %s", async (_, readAs, later, name) => {
    const object = await made({ body: { name: "a", users: ["ann"] }, readAs });
    object.server.thing = { id: "7", name: "a", [name]: ["ann"] };
    object.server.rules.PUT = holding(({ users, ...sent }) => ({
      ...sent,
      ...(users !== undefined && { [name]: users }),
    }));
    await object.update({ readAs: later });
    await object.update({ body: { name: "b" }, readAs: undefined });
    expect(object.server.thing).toEqual({ id: "7", name: "b" });
  });

  test("takes along what others have set within it, which the log gives", async () => {
    const object = await made({ body: { name: "a", quota: { queues: 3 } } }, { quota: { queues: 3, owner: "ops" } });
    await object.update({ body: { name: "a" } });
    expect([object.server.thing, object.log.match(/erased "[^"]*"[^[]*?It was \S*/g)]).toEqual([
      { id: "7", name: "a" },
      [expect.stringMatching(/"quota.owner".*"ops"/)],
    ]);
  });

  test("is not logged if it was a secret", async () => {
    const secrets = { hook: { value: Secret.fromEnv("HOOK"), version: "1", at: "slack.url" } };
    const object = await made({ body: { name: "a" }, secrets });
    await object.update({ secrets: undefined });
    expect([JSON.stringify(object.server.thing), object.log].join()).not.toContain(HOOK);
  });

  test('is cleared too if it was a secret under send: "changes"', async () => {
    const secrets = { hook: { value: Secret.fromEnv("HOOK"), version: "1", at: "config.hook" } };
    const object = await made({ body: { name: "a" }, secrets, send: "changes" });
    await object.update({ secrets: undefined });
    expect(object.writes()).toEqual([{ config: { hook: null } }]);
  });
});

test("a field that reads as null after create gets one update", async () => {
  let thing: Thing;
  const object = await restObject({ read: true, body: { name: "a", size: 2 } }, ({ method, body }) => {
    if (method !== "GET") thing = { ...JSON.parse(body), id: "7", ...(method === "POST" && { size: null }) };
    return [200, thing];
  });
  await object.create();
  expect([thing.size, object.takeRequests().filter((request) => request.startsWith("PUT"))]).toEqual([
    2,
    ["PUT /things/7"],
  ]);
});

describe("a destroy", () => {
  const byPost = { requests: { destroy: { method: "POST", path: "/things/{id}/archive" } } };

  test.each<[object, string, Answer]>([
    [{}, "DELETE", [200, { result: "in use" }]],
    [{}, "DELETE", [203, "<html>Sign in</html>", { "content-type": "text/html" }]],
    [{}, "DELETE", [202, {}]],
    [{}, "DELETE", [200, { id: "7", name: "a", result: "in use" }]],
    [byPost, "POST", [200, {}]],
  ])("with %j fails while a %s that gets %j leaves the object", async (props, method, answer) => {
    const object = await made({ body: { name: "a" }, ...props }, { archived: true });
    object.server.rules[method] = () => answer;
    expect(await failure(object.destroy())).toMatch(/\[(not-deleted|request-refused)\]/);
  });

  test.each<Answer>([[204], [200, ""], [200, true], [200, { id: "7", name: "a" }]])(
    "that is answered %j %j is not read again",
    async (...answer) => {
      const object = await made({ body: { name: "a" } });
      object.server.rules.DELETE = () => answer.slice(0, 2) as Answer;
      object.takeRequests();
      await object.destroy();
      expect(object.takeRequests()).toEqual(["GET /things/7", "DELETE /things/7"]);
    },
  );

  test.each<[object, string, Thing]>([
    [{}, "DELETE", { deleted_at: "2026-01-01" }],
    [{}, "DELETE", { active: false }],
    [{}, "DELETE", { name: "" }],
    [byPost, "POST", { phase: 9 }],
  ])("with %j is done when its %s sets %j", async (props, method, change) => {
    const object = await made({ body: { name: "a" }, ...props }, { phase: 1 });
    object.server.rules[method] = (_, { thing }) => (Object.assign(thing, change), [200, { result: "done" }]);
    await object.destroy();
    expect(object.log).not.toContain("warning");
  });
});

test("a destroy whose task fails is no soft delete", async () => {
  const object = await made({ body: { name: "a" } }, { status: "ready" });
  object.server.rules.DELETE = (_, { thing }) => ((thing.status = "delete_failed"), [202, {}]);
  expect(await failure(object.destroy())).toContain("[not-deleted]");
});

test("any value is a form of itself, and no blank is a form of a value that is not", () => {
  const property = fc.property(awkwardJson, fc.constantFrom(null, "", [], {}, false, 0), (value, blank) => {
    expect(isFormOf(value as never, structuredClone(value) as never)).toBe(true);
    expect(isFormOf(["x", value] as never, blank)).toBe(false);
  });
  fc.assert(property, { seed: SEED });
});

test("a refusal that only repeats the request names no field", () => {
  const body = fc.dictionary(fc.stringMatching(/^[a-z]{3,8}_[a-z]{3,8}$/), fc.oneof(fc.integer(), fc.boolean()), {
    minKeys: 1,
  });
  const property = fc.property(body, (sent) => {
    const carried = Object.entries(sent).map(([name, value]) => [[name], value] as [string[], never]);
    for (const json of [{ request: sent }, { message: `bad: ${JSON.stringify(sent)}` }])
      expect(namedFields({ json, text: JSON.stringify(json) }, carried)).toEqual([]);
  });
  fc.assert(property, { seed: SEED });
});
