import { withKinds } from "../../lib/core/driver";
import { identityOf as identityIn, same } from "../../lib/core/ownership/identity";
import { kindOf } from "../../lib/drivers/kinds";
import { emptyManifest, UNKNOWN } from "../../lib/protocol/manifest";

const code = { create: { kind: "script" }, changing: ["seen"], replaceOn: ["kind"] } as never;
const stack = withKinds({ ...emptyManifest("prod"), resources: { a: code, b: code } }, kindOf);
const identityOf = identityIn.bind(undefined, stack);

const login = (name: string) => [
  { name: `prod/${name}`, source: { kind: "secret", secret: { $secret: "env", name } } },
];
const A = { id: "a" };

function request({ id = "1", brokers = login("TOKEN"), inputs = {}, ...endpoint }: Record<string, unknown> = {}) {
  const access = { brokers, endpoint: { baseUrl: "https://api.example/v1", path: "/hooks", ...endpoint } };
  return identityOf(A, {
    access,
    inputs,
    destroy: { step: { kind: "http" } },
    outputs: { values: { id }, notes: {} },
  } as never);
}

const graphql = (query: string) => ({
  path: "/graphql",
  requests: { destroy: { path: "/graphql", body: { query, id: "{id}" } } },
});

test.each<[string, object, object?]>([
  ["yes", {}],
  ["yes", { baseUrl: "https://API.example:443/v1/", path: "hooks/" }],
  ["yes", { baseUrl: "https://api.example", path: "/v1/hooks" }],
  ["yes", { path: "/orgs/acme/hooks", objectPath: "/hooks/{id}" }],
  ["yes", { path: "/{body.kind}", inputs: { kind: "hooks", size: 2 } }],
  ["yes", { requests: { destroy: { path: "/hooks/{id}/archive", body: { why: "unused" } } } }],
  ["yes", { brokers: [{ ...login("TOKEN")[0], name: "other/auth" }] }],
  ["yes", { headers: { "X-Tenant": "a" } }, { headers: { "x-tenant": "a" } }],
  ["yes", graphql("deleteUser"), graphql("deleteUser")],
  ["no", { id: "2" }],
  ["no", { path: "/labels" }],
  ["no", { path: "/hooks", objectPath: "/labels/{id}" }],
  ["maybe", { baseUrl: "https://other.example/v1" }],
  ["maybe", { baseUrl: "https://api.example/v2" }],
  ["maybe", { path: "/repos/a/hooks" }, { path: "/repos/b/hooks" }],
  ["maybe", { objectPath: "/hooks/{id}/settings" }],
  ["maybe", { headers: { "X-Tenant": "a" } }, { headers: { "X-Tenant": "b" } }],
  ["maybe", { query: { tenant: "a" } }],
  ["maybe", { brokers: login("OTHER") }],
  ["maybe", { path: `/${UNKNOWN}` }, { path: `/${UNKNOWN}` }],
  ["maybe", graphql("deleteUser"), graphql("deleteTeam")],
  ["maybe", { noId: true }, { noId: true }],
])("requests: %s for %j", (...[answer, one, other]) => {
  expect([same(request(one), request(other)), same(request(other), request(one))]).toEqual([answer, answer]);
});

function script(
  id: string,
  { text = "rm $INPUT_KIND/$OUTPUT_ID", inputs = {}, values = { id: "1" } as object, imported = false },
) {
  const step = { kind: "script", interpreter: ["sh"], main: "s", args: [], files: { s: text } };
  const outputs = { values, notes: { importFrom: imported ? values : undefined } };
  const record = { access: { brokers: [] }, inputs: { kind: "hooks", size: 1, ...inputs }, destroy: { step }, outputs };
  return identityOf({ id }, record as never);
}

test.each<[string, string, object]>([
  ["yes", "b", { imported: true }],
  ["yes", "b", { imported: true, values: { id: "1", seen: "later" } }],
  ["yes", "a", {}],
  ["likely", "b", { imported: true, inputs: { size: 2 } }],
  ["likely", "a", { inputs: { size: 2 } }],
  ["likely", "a", { inputs: { kind: "labels" } }],
  ["likely", "a", { inputs: { size: 2 }, values: {} }],
  ["maybe", "a", { inputs: { kind: "labels" }, values: {} }],
  ["no", "b", { imported: true, values: { id: "2" } }],
  ["maybe", "b", {}],
  ["maybe", "b", { imported: true, text: "rmdir $OUTPUT_ID" }],
  ["maybe", "b", { imported: true, inputs: { kind: "labels" } }],

  ["maybe", "b", { imported: true, values: { other: "1" } }],
])("scripts: %s for resource %s with %j", (answer, id, other) => {
  expect(same(script("a", { values: { id: "1", seen: "first" } }), script(id, other))).toBe(answer);
});

test("a script and a request are never surely one object", () => {
  expect([same(script("a", { imported: true }), request()), same(script("a", {}), request({ id: "2" }))]).toEqual([
    "maybe",
    "no",
  ]);
});

test.each(["rm $OUTPUT_ID", "rm $OUTPUT_ID # was $INPUT_SIZE", 'rm "$(printenv INPUT_"$which")"'])(
  "what a script says does not change the answer: %s",
  (text) => {
    const imported = (inputs: object) => same(script("a", { text }), script("b", { text, inputs, imported: true }));
    expect([imported({}), imported({ size: 2 }), imported({ kind: "labels" })]).toEqual(["yes", "likely", "maybe"]);
  },
);
