import { Secret, Type } from "cdktf-scripted";
import fc from "fast-check";
import { mergePatch } from "../../lib/drivers/rest/bodies";
import { fillJson, fillPath } from "../../lib/values/placeholders";
import { restObject, routes, TOKEN } from "../support/agent";
import { awkwardJson, awkwardText, SEED } from "../support/awkward";
import type { Answer } from "../support/http";
import { failure } from "../support/world";

const made = (): Answer => [200, { id: "7", port: 80 }];
const password = { value: Secret.fromEnv("PW"), version: "1" };

/** Creates, updates and destroys, and gives each request with its body. */
async function lifeOf(props: object, changed: object) {
  const object = await restObject(props, made);
  object.env.PW = "planted-password";
  await object.create();
  await object.update(changed);
  await object.destroy();
  return {
    ...object,
    log: object.log,
    sent: object.seen.map(({ method, url, body }) => `${method} ${url} ${body}`.trim()),
  };
}

test("paths, methods, headers, queries and the token's header are as asked", async () => {
  const props = {
    baseUrl: "@/v2/?tenant=a%20b",
    path: "things?version=1",
    query: { "api-version": 7, tag: "a&b c" },
    methods: { create: "put", update: "PATCH" },
    headers: { "X-Team": "${ops}", "X-Second": Secret.fromEnv("PW") },
    tokenHeader: "X-Api-Key",
    requests: { destroy: { query: { force: true, of: "{id}" }, headers: { "If-Match": "{outputs.port}" } } },
    outputs: { port: Type.number },
    body: { a: 1 },
  };
  const { sent, seen } = await lifeOf(props, { body: { a: 2 } });
  expect(sent).toEqual([
    'PUT /v2/things?version=1&api-version=7&tag=a%26b%20c&tenant=a%20b {"a":1}',
    'PATCH /v2/things/7?version=1&api-version=7&tag=a%26b%20c&tenant=a%20b {"a":2}',
    "DELETE /v2/things/7?version=1&api-version=7&tag=a%26b%20c&force=true&of=7&tenant=a%20b",
  ]);
  expect(seen[0].headers).toMatchObject({
    "x-team": "${ops}",
    "x-api-key": TOKEN,
    "x-second": "planted-password",
    "content-type": "application/json",
  });
  expect([seen[0].headers.authorization, seen[2].headers["if-match"]]).toEqual([undefined, "80"]);
});

test.each<[string, object, object, string[]]>([
  [
    "the id in a PUT, and no fixed field",
    {
      body: { name: "a", engine: "pg" },
      outputs: { port: Type.number },
      requests: { update: { omit: ["engine"], add: { id: "{id}", port: "{outputs.port}", at: "on {outputs.port}" } } },
    },
    { body: { name: "{id}", engine: "pg" } },
    [
      'POST /things {"name":"a","engine":"pg"}',
      'PUT /things/7 {"name":"{id}","id":"7","port":80,"at":"on 80"}',
      "DELETE /things/7",
    ],
  ],
  [
    "only what changed, with null for what was dropped",
    { body: { a: 1, b: 1, deep: { x: 1, y: 1 }, list: [1] }, send: "changes", secrets: { password } },
    { body: { a: 1, deep: { x: 1, y: 2 }, list: [1, 2] } },
    [
      'POST /things {"a":1,"b":1,"deep":{"x":1,"y":1},"list":[1],"password":"planted-password"}',
      'PATCH /things/7 {"b":null,"deep":{"y":2},"list":[1,2]}',
      "DELETE /things/7",
    ],
  ],
  [
    "only a rotated secret",
    { body: { a: 1 }, send: "changes", secrets: { password } },
    { secrets: { password: { ...password, version: "2" } } },
    [
      'POST /things {"a":1,"password":"planted-password"}',
      'PATCH /things/7 {"password":"planted-password"}',
      "DELETE /things/7",
    ],
  ],
  [
    "a list",
    { body: ["a"] },
    { body: ["a", "b"] },
    ['POST /things ["a"]', 'PUT /things/7 ["a","b"]', "DELETE /things/7"],
  ],
  [
    "a form",
    { body: { name: "a b&c", tags: [1, 2], meta: { k: true } }, encoding: "form" },
    { body: { name: "b" } },
    ["POST /things name=a+b%26c&tags=1&tags=2&meta%5Bk%5D=true", "PUT /things/7 name=b", "DELETE /things/7"],
  ],
  ["no body", {}, {}, ["POST /things", "DELETE /things/7"]],
  [
    "a body at destroy, and a path of the body's",
    {
      body: { name: "a/b" },
      requests: {
        update: false,
        destroy: { method: "POST", path: "/by-name/{body.name}/archive", body: { id: "{id}" } },
      },
    },
    undefined,
    ['POST /things {"name":"a/b"}', 'POST /by-name/a%2Fb/archive {"id":"7"}'],
  ],
  [
    "a wrapped body, in which a secret wins over a field",
    {
      body: { login: { user: "ops", key: "none" } },
      bodyPath: "data.attributes",
      secrets: { password: { ...password, at: "login.key" } },
      requests: { destroy: false },
    },
    {},
    ['POST /things {"data":{"attributes":{"login":{"user":"ops","key":"planted-password"}}}}'],
  ],
  [
    "an update where the object is, and not where its new name would put it",
    { body: { name: "a" }, objectPath: "/things/{body.name}" },
    { body: { name: "b" } },
    ['POST /things {"name":"a"}', 'PUT /things/a {"name":"b"}', "DELETE /things/b"],
  ],
])("the API takes %s", async (_, props, changed, sent) => {
  const object = await restObject(props, made);
  object.env.PW = "planted-password";
  await object.create();
  if (changed) await object.update(changed);
  await object.destroy();
  expect(object.seen.map(({ method, url, body }) => `${method} ${url} ${body}`.trim())).toEqual(sent);
});

test("an API that needs {} gets it only from a body that says so", async () => {
  const answer = ({ body }) => (body === "" ? ([400] as [number]) : made());
  const [without, empty] = [await restObject({}, answer), await restObject({ body: {} }, answer)];
  expect([await failure(without.create()), await empty.create()]).toEqual([
    expect.stringContaining("400"),
    { id: "7" },
  ]);
  expect([...without.seen, ...empty.seen].map(({ body }) => body)).toEqual(["", "{}"]);
});

test("a change that omit would keep back stops before anything is sent", async () => {
  const object = await restObject({ body: { engine: "pg" }, requests: { update: { omit: ["engine"] } } }, made);
  await object.create();
  expect(await failure(object.update({ body: { engine: "my" } }))).toMatch(/"engine" has changed.*\[not-written\]/);
  await object.update({ ignoreChanges: ["engine"] });
  expect(object.seen.map(({ body }) => body).join()).not.toContain("my");
});

test("a line break in a header is refused before any request", async () => {
  const object = await restObject({ headers: { "X-A": "1\r\nX-B: 2" } }, made);
  expect(await failure(object.create())).toMatch(/The header "X-A" holds a line break.*\[request-invalid\]/);
  expect(object.seen).toEqual([]);
});

test.each<[Answer[1], string]>([
  [{ errorMessage: "no quota" }, " (no quota)"],
  [{ errors: ["1 error occurred:\n\t* no name\n", "no size"] }, " (1 error occurred: * no name : no size)"],
  [{ errorSummary: "bad name", errorCauses: [] }, " (bad name)"],
  [{ title: "Invalid", detail: `token ${TOKEN}` }, " (Invalid: token [redacted])"],
  ["name is \u001b[31mtaken\n", " (name is \\u001b[31mtaken)"],
  ["<html>a page</html>", ""],
  ["long ".repeat(100), ""],
  [{ echo: "anything else" }, ""],
])("the reason in %j is shown as %j", async (reply, reason) => {
  const object = await restObject({ body: { a: 1 } }, routes({ POST: [400, reply] }));
  expect(await failure(object.create())).toContain(`status 400${reason}. Fix`);
});

describe("whatever a value holds", () => {
  test("it is one segment of a path, or is refused", () => {
    fc.assert(
      fc.property(fc.oneof(awkwardText, fc.constantFrom(".", "..", "a/b", "{id}", "%2e%2e", "?x", "#")), (id) => {
        const fill = () => new URL(`https://api.example${fillPath("/things/{id}/end", () => id)}`);
        if (["", ".", ".."].includes(id)) return void expect(fill).toThrow("cannot stand in a URL");
        expect(fill().pathname.split("/").map(decodeURIComponent)).toEqual(["", "things", id, "end"]);
      }),
      SEED,
    );
  });

  test("{+id} never leaves its prefix", () => {
    const id = fc
      .array(fc.constantFrom("a", ".", "..", "", "%2e", "\\", "?"), { minLength: 1 })
      .map((parts) => parts.join("/"));
    fc.assert(
      fc.property(id, (value) => {
        const path = ((): string | undefined => {
          try {
            return fillPath("/files/{+id}", () => value);
          } catch {
            return undefined;
          }
        })();
        if (path !== undefined) expect(new URL(`https://api.example${path}`).pathname).toBe(path);
      }),
      { ...SEED, numRuns: 500 },
    );
  });

  test("it keeps its type as a whole string, and is not filled again", () => {
    fc.assert(
      fc.property(fc.oneof(awkwardJson, fc.constant("{id}")), (value) => {
        expect(
          fillJson({ a: ["{body.x}"] }, (name) => (name === "body.x" ? (value as never) : "filled again")),
        ).toEqual({ a: [value] });
      }),
      SEED,
    );
  });

  test("a merge patch turns the old body into the new", () => {
    const body = fc.letrec((tie) => ({
      body: fc.dictionary(
        fc.constantFrom("a", "b", "c"),
        fc.oneof({ maxDepth: 3 }, fc.integer(), fc.array(fc.integer()), tie("body")),
        { noNullPrototype: true },
      ),
    })).body;
    const apply = (target, patch) =>
      typeof patch !== "object" || Array.isArray(patch)
        ? patch
        : Object.fromEntries(
            Object.entries({ ...(typeof target === "object" && !Array.isArray(target) && target), ...patch }).flatMap(
              ([key, value]) => (value === null ? [] : [[key, key in patch ? apply(target?.[key], value) : value]]),
            ),
          );
    fc.assert(
      fc.property(
        body,
        body,
        (before, after) => void expect(apply(before, mergePatch(before as never, after as never))).toEqual(after),
      ),
      SEED,
    );
  });
});
