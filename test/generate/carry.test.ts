import { RestApi } from "cdktf-scripted";
import { codeOf } from "../../lib/generate/classes";
import { type Described, describe } from "../../lib/generate/described";
import { disagreementsOf, remarksOn } from "../../lib/generate/disagreements";
import { Operations } from "../../lib/generate/operations";
import type { RequestSettings, Settings } from "../../lib/generate/settings";
import { newStack } from "../support/synth";
import { ApiProject, classesIn } from "./api-project";
import { documentOf, get, integer, list, object, operation, proposals, ref, remove, string } from "./documents";

const RULE = object({ name: string, note: string, hits: { ...integer, readOnly: true } });
const REPLY = object({ id: integer, name: string, note: string, hits: integer, created: string });

function rules(item: object, body: object = RULE): object {
  return { "/rules": { post: operation(body, REPLY) }, "/rules/{id}": { get: get(REPLY), delete: remove, ...item } };
}

function carryOf(paths: object): string[] | undefined {
  const { update } = proposals(paths).candidates[0].settings.requests ?? {};
  return update ? update.carry : undefined;
}

function described(settings: Partial<Settings>): Described[] {
  const file = { document: "a", resources: { Rule: { path: "/rules", ...settings } } };
  return describe(file, new Operations(documentOf(rules({ put: operation(RULE) }))));
}

test.each(["put", "post"])("an update by %s carries the fields that it may write", (method) => {
  expect(carryOf(rules({ [method]: operation(RULE) }))).toEqual(["name", "note"]);
});

test("the carried fields are those inside a wrapper, and those of every variant", () => {
  const wrapped = object({ rule: RULE });
  expect(carryOf(rules({ put: operation(wrapped) }, wrapped))).toEqual(["name", "note"]);
  const union = { oneOf: [RULE, object({ name: string, rank: integer })] };
  expect(carryOf(rules({ put: operation(union) }))).toEqual(["name", "note", "rank"]);
});

test.each([
  ["has no fields", { type: "object" }],
  ["takes any other field", { ...RULE, additionalProperties: true }],
  ["is a map too", { allOf: [RULE, { additionalProperties: string }] }],
  ["has a free-form variant", { oneOf: [RULE, { type: "object" }] }],
  ["has a part that cannot be read", { allOf: [RULE, ref("Missing")] }],
  ["is a list", list(RULE)],
])("nothing limits an update whose schema %s", (_, schema) => {
  expect(carryOf(rules({ put: operation(schema) }))).toBeUndefined();
});

test("an update that is not merged has no carry", () => {
  const form = { requestBody: { content: { "application/x-www-form-urlencoded": { schema: RULE } } } };
  expect(carryOf(rules({ patch: operation(RULE) }))).toBeUndefined();
  expect(carryOf(rules({ put: operation(undefined, undefined, form) }))).toBeUndefined();
  expect(carryOf(rules({ put: operation(RULE), get: undefined }))).toBeUndefined();
});

test("a proposed class has its carry, and leaves send to the default", async () => {
  const project = await new ApiProject(documentOf(rules({ put: operation(RULE) }))).accept("Rule=POST /rules");
  expect(await project.run("--check")).toMatchObject({ status: 0, stderr: "" });
  const { Rule } = classesIn(project.code);
  const api = new RestApi({ baseUrl: "https://api.example" });
  const { endpoint } = new Rule(newStack().stack, "rule", { api, body: { name: "a" } }).registered.entry;
  expect(endpoint?.requests?.update).toEqual({ carry: ["name", "note"] });

  project.edit(({ resources }) => delete resources.Rule.requests);
  await project.mustRun();
  expect(await project.run("--check")).toMatchObject({ status: 0, stderr: expect.stringContaining("carry") });
});

test("settings without carry give the class that they always gave, and the list to add", () => {
  const resources = described({});
  expect(codeOf("a", { document: "a", resources: {} }, resources)).not.toContain("carry");
  expect(remarksOn(resources[0])).toEqual([expect.stringContaining('carry to ["name", "note"]')]);
});

test.each<[RequestSettings, string[]]>([
  [{ carry: ["name"] }, ["update takes 'note', and may erase it. Add it to requests.update.carry."]],
  [{ carry: ["name", "note"] }, []],
  [{ carry: ["name"], send: "all" }, []],
  [{ send: "merged" }, []],
  [{ encoding: "form" }, []],
])("a field that update takes and %j would not carry is reported", (update, lines) => {
  const [resource] = described({ requests: { update } });
  expect([...disagreementsOf(resource), ...remarksOn(resource)]).toEqual(lines);
});
