import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { dump } from "js-yaml";
import { readApiFile } from "../../lib/generate/apis-folder";
import { readDocument } from "../../lib/generate/document";
import { Operations } from "../../lib/generate/operations";
import { candidatesIn } from "../../lib/generate/proposal/candidates";
import { scratchFolder, writeFiles } from "../support/clean-up";
import { ROOT } from "../support/cli";
import { serve } from "../support/http";
import { ApiProject } from "./api-project";
import { ADD_HOOK, collection, documentOf, HOOKS, integer, object, ref, string } from "./documents";

const LABELS = collection("/labels", object({ name: string }), object({ id: integer, name: string }));
const SHOP = documentOf({ ...HOOKS, ...LABELS });

const fileWith = (content: string | Buffer) => join(scratchFolder({ file: content }), "file");
const candidatesOf = (content: string | Buffer) =>
  candidatesIn(new Operations(readDocument(fileWith(content), "the file"))).candidates;

test("a class is written once its guesses are confirmed, and --check sees stale code", async () => {
  const project = new ApiProject(SHOP);
  expect((await project.add(ADD_HOOK, "Label=POST /labels")).stdout).toMatch(
    /Hook has no class until you confirm:\n +secrets: 'password'/,
  );
  expect(project.code.match(/class \w+/g)).toEqual(["class Label"]);
  expect((await project.run("--check")).status).toBe(0);

  const before = project.code;
  project.edit(({ resources }) => (resources.Hook.confirm = []));
  expect(await project.run("--check")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("apis/shop.ts is out of date"),
  });
  expect(project.code).toBe(before);
  await project.mustRun();
  expect(project.code.match(/class \w+/g)).toEqual(["class Hook", "class Label"]);

  // As git and Notepad leave them on Windows.
  for (const name of ["shop.ts", "shop.api.json"])
    writeFiles(project.folder, { [`apis/${name}`]: `\ufeff${project.read(name).replaceAll("\n", "\r\n")}` });
  expect((await project.run("--check")).status).toBe(0);
});

test("--add keeps what a person has written, and adds all or nothing", async () => {
  const project = new ApiProject(SHOP);
  writeFiles(project.folder, { "apis/shop.ts": "export const mine = 1;\n" });
  expect((await project.add(ADD_HOOK)).stderr).toContain("apis/shop.ts is not generated code");
  writeFiles(project.folder, { "apis/shop.ts": "// Written by cdktf-scripted generate" });
  await project.add(ADD_HOOK);
  project.edit(({ resources }) => (resources.Hook = { path: resources.Hook.path, replaceOn: ["kind"] }));
  const edited = project.read("shop.api.json");
  for (const [additions, status, message] of [
    [[ADD_HOOK], 0, "has Hook already"],
    [["Label=POST /labels", "Hook=POST /labels"], 1, "has another Hook already"],
    [["Label=POST /labels", "Part=DELETE /labels/{id}"], 1, "is a part of Label"],
    [["label=POST /labels"], 2, "starts with a capital"],
  ] as const) {
    expect(await project.add(...additions)).toMatchObject({ status, output: expect.stringContaining(message) });
    expect(project.read("shop.api.json")).toBe(edited);
  }
  await project.add("Label=post /labels/");
  expect(project.settings.resources).toEqual({
    ...JSON.parse(edited).resources,
    Label: expect.objectContaining({ path: "/labels" }),
  });
});

test("a changed document changes types and is reported, and the code that runs stays the same", async () => {
  const project = await new ApiProject(SHOP).accept(ADD_HOOK, "Label=POST /labels");
  const running = () => transformSync(project.code, { loader: "ts" }).code;
  const [settings, before] = [project.read("shop.api.json"), running()];
  const body = object({ title: string, password: string, signing: string, api_token: string });
  const changed = documentOf(collection("/teams/{team}/hooks", body, object({ uuid: string }), "uuid"));
  Object.assign(changed.paths["/teams/{team}/hooks/{uuid}"], { put: {}, patch: undefined });
  project.setDocument(changed);
  const { status, stderr } = await project.run();
  expect([status, project.read("shop.api.json"), running()]).toEqual([0, settings, before]);
  expect(project.code).toContain("readonly title?:");
  expect(project.code).not.toContain("api_token");
  for (const line of [
    "Hook: update sends PATCH /teams/{team_id}/hooks/{id}, which the document does not have",
    "Hook: its id is read at 'id'",
    "Hook: its settings name 'events'",
    "Hook: 'api_token' looks secret",
    "Label: create sends POST /labels, which the document does not have",
  ])
    expect(stderr).toContain(line);
});

test("--check fails on each disagreement with the document, until that one is accepted", async () => {
  const project = await new ApiProject(SHOP).accept("Label=POST /labels");
  const check = async () => {
    await project.mustRun();
    const { status, stderr } = await project.run("--check");
    return [status, stderr];
  };
  const settings = { methods: { update: "PUT" }, replyPath: "data", compare: { hidden: "ignore" } };
  project.edit(({ resources }) => Object.assign(resources.Label, settings));
  expect(await check()).toEqual([1, expect.stringMatching(/PUT.*replyPath.*'hidden'.*generate --accept/s)]);
  const code = project.code;
  await project.mustRun("--accept");
  expect([await check(), project.code]).toEqual([[0, ""], code]);

  project.edit(({ resources }) => (resources.Label.replaceOn = ["other"]));
  expect(await check()).toEqual([1, expect.stringContaining("name 'other', which")]);
  project.edit(({ resources }) => Object.assign(resources.Label, { methods: { update: "PATCH" }, replaceOn: [] }));
  await project.mustRun("--accept");
  expect(project.settings.resources.Label.accepted).toEqual(["fields at: the top", "unknown field: hidden"]);
});

test("--check fails when the document wraps its reply, although the code stays the same", async () => {
  const project = await new ApiProject(SHOP).accept("Label=POST /labels");
  const label = object({ name: string });
  project.setDocument(documentOf(collection("/labels", label, object({ id: integer, result: label }))));
  expect(await project.run("--check")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("is up to date"),
    stderr: expect.stringContaining("has its fields at result"),
  });
});

test("a confirmed guess passes --check, and a class that compares nothing is named at every run", async () => {
  const document = documentOf(collection("/labels", object({ name: string }), object({ name: string })));
  const project = await new ApiProject(document).accept("Label=POST /labels");
  expect(await project.run("--check")).toMatchObject({ status: 0, stderr: "" });
  project.edit(({ resources }) => (resources.Label.compare = { name: "ignore" }));
  expect(await project.run()).toMatchObject({ status: 0, stderr: expect.stringContaining("Label: it compares none") });
});

test("--list shows the candidates, and what was skipped only when asked", async () => {
  const project = new ApiProject(documentOf({ ...LABELS, "/markdown": { post: {} } }));
  expect(await project.mustRun("the document", "--list")).toBe(
    "Label=POST /labels\n1 to choose from, and 1 skipped. Add --skipped to see why.\n",
  );
  expect(await project.mustRun("the document", "--list", "--skipped")).toBe(
    "skipped POST /markdown: nothing deletes what it makes\n",
  );
});

test("nothing that a document names is fetched or used", async () => {
  const { url, seen } = await serve(() => [200, string]);
  const body = object({ name: { $ref: `${url}/name.json` } });
  const project = new ApiProject({
    ...documentOf(collection("/labels", body, object({ id: integer }))),
    servers: [{ url }],
  });
  await project.accept("Label=POST /labels");
  expect(project.code).toContain("readonly name?: unknown;");
  expect([seen, project.code + project.read("shop.api.json")]).toEqual([[], expect.not.stringContaining(url)]);
});

test("a document that is refused leaves nothing behind", async () => {
  const project = new ApiProject("name: not an API\n");
  expect(await project.add(ADD_HOOK)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("the document is not an OpenAPI document"),
  });
  expect(existsSync(join(project.folder, "apis"))).toBe(false);
});

test("JSON, YAML and Swagger 2 give the same proposals, however they were saved", () => {
  const expected = candidatesOf(JSON.stringify(documentOf(LABELS)));
  const yaml = dump(documentOf(LABELS));
  const swagger = `swagger: 2.0
x-write: &write
  parameters: [{ in: body, name: label, schema: { properties: { name: { type: string } } } }]
  responses: { 200: { $ref: "#/responses/label" } }
responses:
  label: { schema: { $ref: "#/definitions/A%20label" } }
definitions:
  A label: { allOf: [{ properties: { id: { type: integer } } }, { properties: { name: { type: string } } }] }
paths:
  /labels: { post: *write }
  /labels/{id}: { get: { <<: *write, parameters: [] }, patch: *write, delete: {} }`;
  const saved = [
    yaml,
    `\ufeff${yaml.replaceAll("\n", "\r\n")}`,
    `\ufeff\r\n${JSON.stringify(documentOf(LABELS))}\r\n`,
    swagger,
    `---\n${yaml}---\n`,
    `%YAML 1.1\n---\n${yaml}...\n---\n# The end.\n`,
    `${yaml}x-day: !!timestamp 2024-01-01\nx-logo: !!binary aGk=\nx-tags: !!set { a }\nx-order: !!omap [a: 1]\n`,
  ];
  expect(expected).toHaveLength(1);
  for (const text of saved) expect(candidatesOf(text)).toEqual(expected);
});

const levels = (count: number, level: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => level(at + 1)).join("\n");

test.each([
  ["nothing", "", /not an OpenAPI document/],
  ["a list", "[]", /not an OpenAPI document/],
  ["an old version", "swagger: '1.2'\npaths: {}", /must be OpenAPI 3 or Swagger 2/],
  ["two documents", "openapi: 3.1.0\n---\nopenapi: 3.0.0", /several YAML documents/],
  ["no paths", "openapi: 3.1.0", /no "paths"/],
  [
    "a trailing comma",
    '{\r\n  "openapi": "planted",\r\n}',
    /^the file, line 3, column 1: this is not valid JSON[^"]*$/,
  ],
  [
    "a bad indentation",
    "openapi: planted\npaths:\n  a: 1\n b: 2",
    /^the file, line 4, column \d+: this cannot be read as YAML \(bad ind[^"]*$/,
  ],
  ["UTF-16", Buffer.from("\ufeffopenapi: 3.1.0", "utf16le"), /Save it as UTF-8/],
  ["too many bytes", Buffer.alloc(32 * 1024 * 1024 + 1, " "), /too large.*32 MB/],
  ["deep JSON", "[".repeat(100_000) + "]".repeat(100_000), /nested too deeply/],
  ["deep YAML", `a: ${"[".repeat(100_000)}`, /nested too deeply/],
  ["an alias of itself", "a: &a [*a]", /nested too deeply/],
  [
    "an alias bomb",
    `a0: &a0 [x]\n${levels(
      30,
      (at) =>
        `a${at}: &a${at} [${Array(9)
          .fill(`*a${at - 1}`)
          .join(", ")}]`,
    )}`,
    /too large, with any aliases/,
  ],
])("a document with %s gets a message that names the cause", (_, content, message) => {
  expect(() => candidatesOf(content)).toThrow(message);
});

test("schemas that multiply, go round or go on for ever still give a class", async () => {
  const chain = (name: string, count: number, link: (next: object) => object) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [name + at, link(ref(name + ((at + 1) % count)))]));
  const schemas = {
    ...chain("All", 60, (next) => ({ allOf: [next, next, object({ a: next })] })),
    ...chain("Any", 60, (next) => ({ oneOf: [next, next, { items: next }, { items: { items: next } }] })),
    ...chain("Wide", 40, (next) => object({ a: next, b: next, c: next, secret: string })),
    ...chain("Long", 5000, (next) => next),
  };
  const body = object({ all: ref("All0"), any: ref("Any0"), wide: ref("Wide0"), long: ref("Long0") });
  const project = new ApiProject(documentOf(collection("/things", body, body), schemas));
  expect((await project.list()).candidates[0].confirm).toContainEqual(expect.stringContaining("too large to search"));
  expect((await project.accept("Thing=POST /things")).code).toContain("readonly long?: unknown;");
});

test.each([
  ['{ "path": "/a", "idpath": "x" }', 'resources.A has no setting "idpath". Write "idPath".'],
  ["{}", 'resources.A needs "path".'],
  ["[]", "resources.A must be an object."],
  [
    '{ "path": "/a", "requests": { "update": { "omit": "x" } } }',
    "resources.A.requests.update.omit must be a list of strings.",
  ],
  ['{ "path": "/a", "compare": { "x": "sorted" } }', 'resources.A.compare.x must be "exact" or'],
  ['{ "path": "/a", "compare": { "constructor": "x();" } }', "resources.A has an unknown rule"],
  ['{ "path": "/a", "confirm": "done" }', "resources.A.confirm must be a list of strings."],
  ['{ "path": "/a", "id": "x", "idPath": "y" }', 'resources.A has "id" and "idPath". Keep one.'],
  ['{ "path": "/a/{id}/b" }', 'resources.A has {id} in "path"'],
  ['{ "path": "/a",\n"path": "/b" }', "line 2, column 2: this key is there twice"],
])("the mistake in %s gets a message that says where", (settings, message) => {
  const file = fileWith(`{ "document": "a.json", "resources": { "A": ${settings} } }`);
  expect(() => readApiFile(file, "apis/a.api.json")).toThrow(message);
});

test("the generator is in the command line's bundle, and in neither the agent's nor synth", () => {
  const hasIt = (path: string) => readFileSync(join(ROOT, "dist", path), "utf8").includes("YAMLException");
  expect(["bundles/cli.js", "bundles/agent.cjs", "agent/index.js"].map(hasIt)).toEqual([true, false, false]);
  expect(existsSync(join(ROOT, "dist/generate"))).toBe(false);
});
