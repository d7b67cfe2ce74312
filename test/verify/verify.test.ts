import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Output, Script, ScriptResource, Secret, Type } from "cdktf-scripted";
import { ApiProject, classesIn } from "../generate/api-project";
import type { Api } from "../support/api";
import { cli, ROOT } from "../support/cli";
import type { Answer, Seen } from "../support/http";
import { until } from "../support/waiting";
import { CREATE, DESTROY, read, update } from "../support/world";
import { ENV, synthIn, verifying, verifyIn } from "./project";

type Quirk = (request: Seen, api: Api) => Answer | undefined;
const NAME = { name: "scratch" };
const COLOR = { color: "00aabb" };
const idOf = ({ url }: Seen) => url.split("/")[2];

const keepsName: Quirk = (request, api) => {
  if (request.method !== "PUT") return undefined;
  const { name } = api.things.get(idOf(request));
  return api.handle({ ...request, body: JSON.stringify({ ...JSON.parse(request.body), name }) });
};
/** Changes the reply to each request for one object. */
const replying =
  (change: (thing: Record<string, unknown>, method: string) => unknown): Quirk =>
  (request, api) => {
    if (request.method === "GET" && !idOf(request)) return undefined;
    const [status, thing] = api.handle(request) as [number, Record<string, unknown>];
    return [status, status < 300 ? change(thing, request.method) : thing];
  };

test("a definition that holds exits with 0, and its secret reaches only the API", async () => {
  const secrets = { password: { value: Secret.fromEnv("PW"), version: "1" } };
  const { api, verify } = await verifying({ secrets, replaceOn: ["name"], retain: true, preventDestroy: true });
  const { status, stdout } = await verify(NAME, { ...COLOR, name: "other" }, "--format", "text");
  expect(stdout.split("\n")).toEqual([
    "ok    create    POST /things",
    "ok    update    color",
    "ok    update    name: skipped, since a change of it replaces the object.",
    "ok    destroy   DELETE /things/id-2",
    "",
  ]);
  expect([status, api.takeWrites(), api.names()]).toEqual([
    0,
    ["POST scratch", "PUT scratch", "DELETE scratch"],
    ["stranger"],
  ]);
  expect(api.seen.find(({ method }) => method === "POST").body).toContain(ENV.PW);
});

const QUIRKS: [string, object, Quirk, object][] = [
  ["keeps the name", {}, keepsName, { replaceOn: ["name"] }],
  [
    "has no place for a field in update",
    { requests: { update: { omit: ["color"] } } },
    () => undefined,
    { replaceOn: ["color"] },
  ],
  [
    "takes only PATCH, and keeps the name there too",
    {},
    (request, api) =>
      request.method === "PUT"
        ? [405, {}]
        : keepsName({ ...request, method: request.method.replace("PATCH", "PUT") }, api),
    { methods: { update: "PATCH" }, replaceOn: ["name"] },
  ],
  [
    "wants the id in an update",
    {},
    ({ method, body }) => (method === "PUT" && !JSON.parse(body).id ? [400, { error: "no good" }] : undefined),
    { requests: { update: { add: { id: "{id}" } } } },
  ],
  [
    "erases what a PUT lacks",
    { send: "all" },
    (request, api) =>
      request.method === "POST"
        ? api.handle({ ...request, body: request.body.replace("{", '{"owner":"ops",') })
        : undefined,
    { send: "merged" },
  ],
  ["wraps its replies", {}, replying((data) => ({ data })), { replyPath: "data" }],
  [
    "has the id beside the envelope",
    {},
    replying(({ id, ...result }) => ({ id, result })),
    { replyPath: "result", idPath: "id" },
  ],
  [
    "names the id otherwise, after a parent's",
    {},
    replying(({ id, ...rest }) => ({ owner_id: "id-1", thing_id: id, ...rest })),
    { idPath: "thing_id" },
  ],
  [
    "gives no id",
    {},
    replying((thing, method) => (method === "POST" ? {} : thing)),
    { find: { in: "items", where: { name: "{body.name}" } } },
  ],
  [
    "answers 400 for what is gone",
    {},
    (request, api) =>
      request.method === "GET" && idOf(request) && !api.things.has(idOf(request)) ? [400, { code: "E005" }] : undefined,
    { gone: [{ status: [400], when: { code: "E005" } }] },
  ],
  [
    "changes an output",
    { outputs: { rev: Type.string, label: Output.changing(Type.string) } },
    replying((thing) => ({ ...thing, rev: `r-${thing.color}`, label: `l-${thing.color}` })),
    { outputs: { rev: "changing string" } },
  ],
];

test.each(QUIRKS)(
  "for an API that %s, one run finds just the settings that it needs",
  async (_, props, quirk, settings) => {
    const { api, verify } = await verifying(props, quirk);
    const found = await verify(NAME, { ...COLOR, name: "other" });
    expect([found.status, found.settings, found.left]).toEqual([1, settings, []]);
    expect([...api.things.values()]).toEqual([{ id: "id-1", name: "stranger", color: "ffffff" }]);
  },
);

test("each field that comes back in another form gets its rule, and one that no rule fits its value", async () => {
  const body = {
    name: "bug",
    tags: ["b", "a"],
    owners: ["ci"],
    phone: "+1123456",
    params: '{"a": 1}',
    color: "#ee0701",
  };
  const { api, verify } = await verifying({ body });
  api.present = (thing) => ({
    ...thing,
    tags: ["a", "b"],
    owners: [{ login: "ci" }],
    phone: "+1xxxx56",
    params: '{"a":1}',
    color: "ee0701",
  });
  const { settings, failed } = await verify();
  expect(settings).toEqual({
    compare: { tags: "unordered", phone: "masked x", params: "json" },
    readAs: { owners: "owners.*.login" },
  });
  expect(failed).toContain('The API keeps "ee0701" in "color" when it is sent "#ee0701", so write "ee0701".');
});

test("a soft delete is named in gone", async () => {
  const { verify } = await verifying({}, (request, api) =>
    request.method === "DELETE"
      ? [204, Object.assign(api.things.get(idOf(request)), { at: "2026-12-31", status: "archived" }) && ""]
      : undefined,
  );
  expect((await verify()).settings).toEqual({ gone: { when: { status: "archived" } } });
});

test("a value that the API refuses at create too gets no setting", async () => {
  const { api, verify } = await verifying({}, ({ body }) =>
    body.includes("no colour") ? [422, { error: "not a hex" }] : undefined,
  );
  const { settings, failed } = await verify(NAME, { color: "no colour" });
  expect([settings, failed, api.names()]).toEqual([{}, [expect.stringContaining("not a hex")], ["stranger"]]);
});

test("nor does one that only an update refuses, if that takes another", async () => {
  const { verify } = await verifying({}, ({ method, body }) =>
    method === "PUT" && body.includes("no colour") ? [422, {}] : undefined,
  );
  expect(await verify(NAME, { color: "no colour" })).toMatchObject({
    status: 1,
    settings: expect.not.objectContaining({ replaceOn: ["color"] }),
  });
});

test("an update that makes a second object leaves neither", async () => {
  const { api, verify } = await verifying({}, (request, own) =>
    request.method === "PUT" ? own.handle({ ...request, method: "POST" }) : undefined,
  );
  expect(await verify(NAME, COLOR)).toMatchObject({ settings: { replaceOn: ["color"] }, left: [] });
  expect(api.names()).toEqual(["stranger"]);
});

test.each([
  ["refused", [409, { error: "in use" }]],
  ["only said", [204, ""]],
])("a scratch object whose delete is %s is named, and no second one is made", async (_, answer) => {
  const { api, verify } = await verifying({}, (request, own) =>
    request.method === "DELETE" ? (answer as Answer) : keepsName(request, own),
  );
  const { status, left, settings, failed } = await verify(NAME, { name: "other" });
  expect([status, left, settings, api.names()]).toEqual([1, ["id-2"], {}, ["scratch", "stranger"]]);
  expect(failed.at(-1)).toContain("Its id is id-2");
});

describe("a stranger's object is not written", () => {
  const named = { id: "bug", path: "/things/{id}", methods: { create: "PUT" }, ifExists: "overwrite" };

  test.each([
    [
      "under the scratch object's name",
      named,
      [NAME, {}, "--id", "id-1"],
      "Something is at the scratch object's address",
    ],
    ["that looks like it", {}, [{ name: "stranger" }], "The object id-1 looks like the scratch object"],
  ])("%s", async (_, props, args, message) => {
    const { api, verify } = await verifying(props);
    const { status, failed } = await verify(...(args as [object]));
    expect([status, failed, api.takeWrites()]).toEqual([1, [expect.stringContaining(message)], []]);
  });

  /** Its create overwrites the object that has the same value in that field. */
  const upserting =
    (field: string, hasList: boolean): Quirk =>
    ({ method, url, body }, api) => {
      if (method === "GET" && url === "/things" && !hasList) return [405, {}];
      const taken =
        body &&
        [...api.things.values()].find((one) => one[field] === JSON.parse(body)[field] && !url.endsWith(`${one.id}`));
      if (!taken) return undefined;
      return method === "POST" ? [200, Object.assign(taken, JSON.parse(body))] : [409, {}];
    };

  test.each([
    [
      "whose name --create leaves as it is, where there is no list",
      { name: "stranger" },
      upserting("name", false),
      COLOR,
      {},
    ],
    ["whose name an update is refused", {}, upserting("name", false), NAME, { name: "stranger" }],
    ["whose e-mail address --create leaves as it is", { email: "a@example.org" }, upserting("email", true), NAME, {}],
  ])("%s", async (_, body, quirk, create, changes) => {
    const { api, verify } = await verifying({ body: { name: "bug", ...body } }, quirk);
    api.only().email = "a@example.org";
    const before = { ...api.only() };
    const { status, settings } = await verify(create, changes);
    expect([status, settings, api.only()]).toEqual([1, {}, before]);
  });

  test("but by a create that matches it by a field of its own, which is then said, and deletes nothing", async () => {
    const { api, verify } = await verifying({ body: { name: "bug", color: "ffffff" } }, upserting("color", true));
    const { failed, settings } = await verify();
    expect([failed, settings]).toEqual([[expect.stringContaining("may have overwritten it")], {}]);
    expect([api.things.size, api.seen.filter(({ method }) => method === "DELETE")]).toEqual([1, []]);
  });

  test("whose id create gives, although nothing else leads to ours", async () => {
    const { api, verify } = await verifying({}, ({ method }, own) =>
      method === "POST" ? [200, own.things.get("id-1")] : undefined,
    );
    const { status, left } = await verify(NAME, COLOR);
    expect([status, left, api.takeWrites()]).toEqual([1, [], []]);
  });
});

test.each([
  [{}, ["prod/bug"], "--create"],
  [{}, ["prod/bug", "--create", "name=x"], "takes JSON"],
  [{}, ["prod/bug", "--create", "{}", "--update", '{"name":"bug"}'], "another value"],
  [{}, ["prod/bug", "--create", "{}", "--write"], "--write is for a class"],
  [{}, ["prod/bugs", "--create", "{}"], "It has: prod/bug"],
  [{ id: "mine", path: "/things/{id}" }, ["prod/bug", "--create", "{}"], "--id"],
  [{ read: false }, ["prod/bug", "--create", "{}"], "no read step"],
  [{ requests: { destroy: false } }, ["prod/bug", "--create", "{}"], "would stay"],
])("with %j, %j sends nothing", async (props, args, message) => {
  const { api, folder } = await verifying(props);
  const { status, stderr } = await cli(["verify", ...args], { cwd: folder, env: ENV });
  expect([status > 0, stderr, api.seen]).toEqual([true, expect.stringContaining(message), []]);
});

test.each(["POST", "PUT"])("Ctrl-C during a %s deletes the scratch object", async (method) => {
  let release: () => void;
  const { api, folder } = await verifying({ timeout: 60 }, (request) =>
    request.method === method ? new Promise((resolve) => (release = () => resolve(undefined))) : undefined,
  );
  const words = ["verify", "prod/bug", "--create", JSON.stringify(NAME), "--update", JSON.stringify(COLOR)];
  const child = spawn(process.execPath, [join(ROOT, "dist/bundles/cli.js"), ...words], {
    cwd: folder,
    env: { ...process.env, ...ENV },
  });
  let said = "";
  child.stderr.on("data", (chunk) => (said += chunk));
  await until(() => release);
  child.kill("SIGINT");
  await until(() => said.includes("Stopping"));
  release();
  expect([(await once(child, "close"))[0], api.names(), api.writes.at(-1)]).toEqual([
    1,
    ["stranger"],
    "DELETE scratch",
  ]);
});

test("scripts are held to the same contract", async () => {
  const { api, folder, verify } = await verifying({}, keepsName);
  synthIn(folder, api.url, (_, stack, auth) => {
    const steps = { create: Script.sh(CREATE), update, read, destroy: Script.sh(DESTROY) };
    new ScriptResource(stack, "bug", {
      auth,
      ...steps,
      timeout: 2,
      inputs: { api: api.url, name: "bug", color: "ee0701" },
      outputs: { id: Type.string },
    });
  });
  const { settings, failed } = await verify(NAME, { ...COLOR, name: "other" });
  expect([settings, failed, api.names()]).toEqual([
    { replaceOn: ["name"] },
    ['the API keeps the old value. Set replaceOn: ["name"].'],
    ["stranger"],
  ]);
});

test("--write corrects a generated class, by the document's other operations too, and it then holds", async () => {
  const json = (schema: object) => ({ content: { "application/json": { schema } } });
  const fields = (...names: string[]) =>
    json({ properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])) });
  const write = (status: number, ...names: string[]) => ({
    requestBody: fields(...names),
    responses: { [status]: fields("id", "name", "color") },
  });
  const project = await new ApiProject({
    openapi: "3.0.0",
    paths: {
      "/things": { post: write(201, "name", "color") },
      "/things/{id}": {
        get: { responses: { 200: fields("id", "name", "color") } },
        put: write(200, "name", "color"),
        delete: { responses: { 204: {} } },
      },
      "/things/{id}/copy": { post: write(201, "color") },
      "/things/{id}/paint": { post: write(200, "color") },
    },
  }).accept("Thing=POST /things");
  const { api } = await verifying({}, (request) => {
    if (request.method === "PUT") return [405, {}];
    if (!request.url.endsWith("/paint")) return request.method === "PATCH" ? [405, {}] : undefined;
    return [200, Object.assign(api.things.get(idOf(request)), { color: JSON.parse(request.body).color })];
  });
  const run = (...flags: string[]) => {
    const props = { timeout: 1, body: { name: "bug", color: "ee0701" } };
    class Own extends classesIn(project.code).Thing {}
    synthIn(project.folder, api.url, (rest, stack) => new Own(stack, "bug", { api: rest, ...props }));
    return verifyIn(project.folder, NAME, { ...COLOR, name: "other" }, ...flags);
  };
  expect((await run("--write")).status).toBe(1);
  expect(project.settings.resources.Thing).toMatchObject({
    replaceOn: ["name"],
    requests: { update: { path: "/things/{id}/paint" } },
  });
  expect([(await run()).status, (await project.run("--check")).status, api.names()]).toEqual([0, 0, ["stranger"]]);
  expect(api.seen.map(({ url }) => url).join()).not.toContain("copy");
});
