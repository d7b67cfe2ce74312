import {
  boolean,
  collection,
  get,
  HOOKS,
  integer,
  list,
  object,
  only,
  operation,
  proposals,
  ref,
  remove,
  string,
} from "./documents";

const named = object({ name: string }, "name");
const thing = object({ id: integer, name: string });

test("a plain collection has nothing to confirm", () => {
  expect(only(collection("/api/v2/repos/{owner}/labels", named, thing, "label_id"))).toEqual({
    name: "RepoLabel",
    create: "POST /api/v2/repos/{owner}/labels",
    read: "GET /api/v2/repos/{owner}/labels/{label_id}",
    update: "PATCH /api/v2/repos/{owner}/labels/{label_id}",
    destroy: "DELETE /api/v2/repos/{owner}/labels/{label_id}",
    params: ["owner"],
    settings: {
      path: "/api/v2/repos/{owner}/labels",
      objectPath: "/api/v2/repos/{owner}/labels/{id}",
      methods: { create: "POST", update: "PATCH" },
    },
    guesses: [],
    confirm: [],
  });
});

test("a parent's {id} gets a free name, secrets are guesses, and only identifiers become outputs", () => {
  const { params, settings, guesses } = only(HOOKS);
  expect([params, guesses]).toEqual([["id"], ["secrets"]]);
  expect(settings).toEqual({
    path: "/teams/{team_id}/hooks",
    objectPath: "/teams/{team_id}/hooks/{id}",
    params: { team_id: "{params.id}" },
    methods: { create: "POST", update: "PATCH" },
    compare: { events: "unordered" },
    secrets: { password: {}, secret: { at: "signing.secret" } },
    outputs: { node_id: "string" },
  });
});

test.each([
  ["slug", object({ id: integer, slug: string }), "slug", false],
  ["thing_number", object({ id: integer, number: integer }), "number", false],
  ["thing", object({ id: integer, name: string }), "name", true],
  ["index", object({ id: integer, number: integer }), "number", true],
  ["user_id", object({ id: integer }), undefined, true],
  ["name", object({ id: integer, owner_name: string }), undefined, true],
  ["token", object({ id: integer, token: string }), undefined, true],
  ["id", undefined, undefined, true],
])("{%s} is filled from the right field, and is a guess unless its name says so", (key, reply, idPath, isGuess) => {
  const paths = {
    "/things": { post: operation(object({ size: integer }), reply) },
    [`/things/{${key}}`]: { delete: remove, parameters: [{ in: "path", name: key, schema: string }] },
  };
  const { settings, guesses } = only(paths);
  expect([settings.idPath, guesses.includes("id")]).toEqual([idPath, isGuess]);
});

test("a key that the API issues is never the id, nor is the id of a parent or a task sure", () => {
  expect(
    only(collection("/keys", named, object({ uid: string, key: string, name: string }), "key")).settings.idPath,
  ).toBe("uid");
  const parent = collection("/triggers/{trigger}/services", named, object({ trigger: thing }), "service_id");
  expect(only(parent).guesses).toContain("id");
  const slow = collection("/things", named, thing);
  slow["/things"].post.responses = { 202: slow["/things"].post.responses[200] } as never;
  expect(only(slow).guesses).toEqual(["id", "requests.create"]);
});

test("an id that update can change follows it, and one that only the body has comes from there", () => {
  expect(only(collection("/repos", named, thing, "name"))).toMatchObject({
    settings: { idPath: "name", outputs: { id: "changing string" } },
    guesses: ["outputs.id"],
  });
  const silent = { "/users": { post: operation(named) }, "/users/{name}": { get: get(thing), delete: remove } };
  expect(only(silent).settings).toMatchObject({ id: "{body.name}", methods: { update: false } });
});

test("a field that only create takes is a guess, and is not proposed to replace", () => {
  const paths = collection("/repos", object({ name: string, auto_init: boolean }), thing);
  paths["/repos/{id}"].patch = operation(object({ id: integer, name: string }, "id"));
  const { settings, confirm } = only(paths);
  expect(settings.replaceOn).toBeUndefined();
  expect(settings).toMatchObject({
    requests: { update: { omit: ["auto_init"], add: { id: "{id}" } } },
    outputs: { id: "number" },
  });
  expect(confirm).toEqual([expect.stringMatching(/auto_init.*replaceOn/)]);
});

test("where the caller names an object, POST creates and PUT updates, and a lone POST is sent again", () => {
  const item = { post: operation(named), get: get(thing), delete: remove };
  expect(only({ "/roles/{role}": { ...item, put: operation(named) } })).toMatchObject({
    params: ["role"],
    settings: { path: "/roles/{id}", id: "{params.role}", methods: { create: "POST", update: "PUT" } },
    guesses: [],
  });
  expect(only({ "/roles/{role}": item })).toMatchObject({
    settings: { methods: { update: "POST" } },
    guesses: ["methods.update"],
  });
});

test("an object at another path is found by its schema, and a copy is never taken for its original", () => {
  const { candidates, skipped } = proposals(
    {
      "/orgs/{org}/teams": { post: operation(named, ref("Team")) },
      "/teams/{id}": { get: get(ref("Team")), delete: remove },
      "/teams/{id}/teams": { post: operation(named, ref("Team")) },
      "/old/teams/{id}": { get: get(object({ id: integer, rank: integer })), delete: remove },
    },
    { Team: thing },
  );
  expect(candidates).toMatchObject([
    { settings: { objectPath: "/teams/{id}", confirm: [expect.stringMatching(/^objectPath/)] } },
  ]);
  expect(skipped.map(({ operation }) => operation)).toEqual(["POST /teams/{id}/teams", "DELETE /old/teams/{id}"]);
});

test("with only a list, the object is found in it, page by page", () => {
  const page = { parameters: [{ name: "page", in: "query" }] };
  const paths = {
    "/keys": { post: operation(named, thing), get: get(object({ total: integer, keys: list(thing) }), page) },
    "/keys/{id}": { delete: remove },
  };
  expect([only(paths).read, only(paths).settings.find]).toEqual(["GET /keys", { in: "keys", next: "?page={page}" }]);
  const byName = { "/keys": { get: get(list(thing)) }, "/keys/{key_name}": { put: operation(), delete: remove } };
  expect(only(byName).settings).toMatchObject({
    find: { where: { name: "{id}" } },
    requests: { read: { path: "/keys" } },
  });
  delete paths["/keys"].get;
  expect(only(paths).settings.read).toBe(false);
});

test("envelopes are found, and an object's own inner object is none", () => {
  expect(
    only(collection("/users", object({ user: named }), object({ ok: boolean, data: thing }))).settings,
  ).toMatchObject({
    bodyPath: "user",
    replyPath: "data",
  });
  const { settings } = only(collection("/users", object({ data: named }), object({ id: integer, data: named })));
  expect([settings.bodyPath, settings.replyPath]).toEqual([undefined, undefined]);
});

test("a field that comes back in another form gets readAs", () => {
  const body = object({ site: integer, tags: list(string), rack_id: integer, FullName: string });
  const reply = object({ id: integer, site: thing, tags: list(thing), rack: thing, full_name: string });
  expect(only(collection("/devices", body, reply))).toMatchObject({
    settings: {
      readAs: { site: "site.id", tags: "tags.*.name", rack_id: "rack.id", FullName: "full_name" },
      compare: { tags: "unordered" },
    },
    guesses: [],
  });
});

test("secrets are found by a mark, by a name, in a list, and as the value of a secret", () => {
  const body = object({
    pin: { ...string, writeOnly: true },
    phrase: { ...string, "x-ui": { sensitive: true } },
    apiKey: string,
    value: string,
    users: list(object({ password: string })),
    token_ttl: string,
    has_password: boolean,
  });
  expect(only({ "/secrets/{name}": { put: operation(body), delete: remove } }).settings.secrets).toEqual({
    pin: {},
    phrase: {},
    apiKey: {},
    value: {},
    password: { at: "users.*.password" },
  });
});

test("a setting's destroy sends nothing, and a DELETE that names no object is never sent unasked", () => {
  const item = { get: get(named), put: operation(named) };
  expect(only({ "/repos/{repo}/settings": item })).toMatchObject({
    name: "RepoSettings",
    settings: {
      id: "settings",
      objectPath: "/repos/{repo}/settings",
      ifExists: "overwrite",
      requests: { destroy: false },
    },
  });
  expect(only({ "/account": { ...item, delete: remove } }).guesses).toEqual(["requests.destroy"]);
  const all = { get: get(list(thing)), post: operation(named, thing), put: operation(named), delete: remove };
  expect(proposals({ "/messages": all }).candidates).toEqual([]);
});

test("each write is a candidate, a part of one or skipped, however bad the others are", () => {
  const { candidates, skipped } = proposals(
    {
      ...collection("/things", named, thing),
      ...collection("/remote", { $ref: "https://example.invalid/a.json" }, thing),
      "/markdown": { post: operation(named) },
      "/old/{id}": { put: operation(named, thing, { deprecated: true }), delete: remove },
      "/lost/{id}": { put: { requestBody: { $ref: "#/nowhere" } }, patch: 7 },
      "/round/{id}": { put: { requestBody: { $ref: "#/paths/~1round~1{id}/put/requestBody" } } },
      "/files": { post: { requestBody: { content: { "multipart/form-data": {} } } } },
      "/../{id}": { put: operation(named) },
      "/elsewhere": { $ref: "other.yaml" },
    },
    {},
  );
  expect(candidates.map(({ name }) => name)).toEqual(["Thing"]);
  expect(Object.fromEntries(skipped.map(({ operation, reason }) => [operation, reason]))).toEqual({
    "POST /remote": expect.stringContaining("never fetched"),
    "PATCH /remote/{id}": expect.stringContaining("never fetched"),
    "DELETE /remote/{id}": expect.stringContaining("no operation was found that makes"),
    "POST /markdown": "nothing deletes what it makes",
    "PUT /old/{id}": "it is deprecated",
    "DELETE /old/{id}": expect.stringContaining("no operation was found that makes"),
    "PUT /lost/{id}": expect.stringContaining("leads nowhere"),
    "PATCH /lost/{id}": expect.stringContaining("no object"),
    "PUT /round/{id}": expect.stringContaining("circle"),
    "POST /files": "nothing deletes what it makes",
    "PUT /../{id}": expect.stringContaining("not a plain path"),
    "/elsewhere": expect.stringContaining("never fetched"),
  });
});

test("every candidate has a class name of its own", () => {
  const paths = ["/sys/policies", "/sys/policy", "/statuses", "/3d-models", "/objects", "/設定"];
  const root = { "/": { post: operation(named, thing) }, "/{id}": { delete: remove } };
  const { candidates } = proposals(Object.assign(root, ...paths.map((path) => collection(path, named, thing))));
  expect(candidates.map(({ name }) => name)).toEqual([
    "Resource",
    "SysPolicy",
    "SysPolicy2",
    "Status",
    "Resource3DModel",
    "ResourceObject",
    "Resource2",
  ]);
});
