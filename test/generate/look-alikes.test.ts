// What a document has that looks like an id, an envelope or a plain text, and is not.
import { boolean, collection, get, integer, list, object, only, operation, ref, remove, string } from "./documents";

const named = object({ name: string }, "name");
const thing = object({ id: integer, name: string });
const said = (description: string) => ({ ...string, description });

describe("a parent's id is never taken for the child's", () => {
  const project = object({ id: integer, name: string, archived: boolean });
  const members = (reply: object, key = "member_id") => ({
    "/projects/{project}/members": { post: operation(named, reply) },
    [`/projects/{project}/members/{${key}}`]: { delete: remove },
    "/projects/{project}": { get: get(project) },
  });

  test.each([
    ["what the parent's own read gives", project],
    ["that in an envelope", object({ data: project })],
    ["an object with a list of the children", object({ id: integer, members: list(thing) })],
  ])("where create answers with %s", (_, reply) => {
    const { settings, guesses } = only(members(reply));
    expect([settings.idHeader, settings.idPath, settings.outputs]).toEqual(["Location", undefined, undefined]);
    expect(guesses).toContain("id");
  });

  test("and the body then names the child, if it can", () => {
    expect(only(members(project, "name")).settings.id).toBe("{body.name}");
  });

  test.each([
    ["/accounts/{account}/sub-accounts", named],
    ["/sub-accounts", object({ name: string, account_id: integer })],
  ])("where its name is the end of the parameter's, at %s", (path, body) => {
    const reply = object({ id: integer, account_id: integer, name: string });
    const { settings, guesses } = only(collection(path, body, reply, "sub_account_id"));
    expect([settings.id, settings.idPath, guesses]).toEqual([undefined, undefined, []]);
  });

  test("where the child is inside the reply, beside it", () => {
    const { settings, guesses } = only(members(object({ id: integer, member: thing })));
    expect([settings.replyPath, settings.idPath]).toEqual(["member", undefined]);
    expect(guesses).toContain("id");
  });

  test.each([
    ["has another id that is named for the child", object({ id: integer, member_id: integer, name: string })],
    ["shows nothing of the child", object({ id: integer, seats: integer })],
  ])("without a line to confirm, where the reply %s", (_, reply) => {
    expect(only(members(reply, "id")).guesses).toContain("id");
    expect(only(members(thing, "id")).guesses).not.toContain("id");
  });
});

describe("envelopes", () => {
  const settings = object({ theme: string, size: integer, name: string });

  test.each([
    ["create takes it too", object({ name: string, settings }), object({ name: string, settings })],
    ["the reply has it", named, object({ uid: string, name: string, settings })],
    ["it shares just a name with the object", named, thing],
  ])("an update's one field is none where %s", (_, body, reply) => {
    const paths = collection("/sites", body, reply, "name");
    paths["/sites/{name}"].patch = operation(object({ settings }));
    const proposed = only(paths).settings;
    expect(proposed.methods.update).toBe("PATCH");
    expect(JSON.stringify(proposed)).not.toMatch(/bodyPath|replyPath/);
  });

  test("nor is create's one field, where the reply has it beside others", () => {
    const paths = collection("/sites", object({ settings }), object({ slug: string, settings }), "slug");
    expect(JSON.stringify(only(paths).settings)).not.toMatch(/bodyPath|replyPath/);
  });

  test.each([
    ["site", []],
    ["changes", ["bodyPath"]],
  ])(
    "an update that has create's fields in '%s' is wrapped, and that is a guess unless the name says so",
    (name, guesses) => {
      const paths = collection("/sites", named, thing);
      paths["/sites/{id}"].patch = operation(object({ [name]: named }));
      expect(only(paths)).toMatchObject({ settings: { requests: { update: { bodyPath: name } } }, guesses });
    },
  );

  test.each(["id", "pk"])("{ id, result } is one, whose id fills {%s}", (key) => {
    const paths = collection("/layers", named, object({ id: string, result: named }), key);
    paths[`/layers/{${key}}`].get = get(object({ id: string, title: string, result: thing }));
    const { settings: proposed, guesses } = only(paths);
    expect([proposed.replyPath, proposed.idPath, proposed.compare, guesses]).toEqual(["result", "id", undefined, []]);
  });

  test("what an object refers to is none, although it has a field like ours", () => {
    const body = object({ number: integer, owner: string, repo: string });
    const reply = object({ id: integer, content: object({ id: integer, number: integer }) });
    expect(only(collection("/cards", body, reply)).settings.replyPath).toBeUndefined();
  });
});

test("a class that would compare nothing has a line to confirm, and ignores fields only for a plain item of a list", () => {
  const role = object({ role: string });
  const listed = (item: object) => ({
    "/members/{name}": { put: operation(role), delete: remove },
    "/members": { get: get(list(item)) },
  });
  const outcome = (paths: object) => [only(paths).settings.compare, only(paths).guesses];
  expect(outcome(collection("/members", role, thing))).toEqual([undefined, ["compare"]]);
  expect(outcome(listed(object({ name: string, grant: role })))).toEqual([undefined, ["compare"]]);
  expect(outcome(listed(thing))).toEqual([{ role: "ignore" }, ["compare"]]);
  expect(outcome({ "/members/{name}": { put: operation(role), delete: remove } })).toEqual([undefined, ["read"]]);
});

test("a list of ids that the document gives back as one object is read as a list, as a guess", () => {
  const paths = collection("/charts", object({ owners: list(integer) }), object({ id: integer, owners: thing }));
  expect(only(paths)).toMatchObject({ settings: { readAs: { owners: "owners.*.id" } }, guesses: ["readAs"] });
});

describe("secrets", () => {
  const secretsIn = (body: object, schemas?: object) =>
    Object.entries(only(collection("/things", body, thing), schemas).settings.secrets ?? {}).map(
      ([name, place]) => (place && place.at) || name,
    );

  test.each([
    ["auth_header", string],
    ["custom_key", said("The private key of your own certificate, as PEM.")],
    ["custom_key", said("(Optional) The value of the API key.")],
    ["custom_key", { ...string, example: "-----BEGIN RSA PRIVATE KEY-----\nabc" }],
    ["signer", said("What requests are signed with. It is never returned.")],
    ["target", { ...string, examples: ["amqps://ci:hunter2@queue.example"] }],
    ["target", said("In the form scheme://user:password@host.")],
    ["sqlalchemy_uri", string],
    ["source_url", said("Where the database is.")],
  ])("%s is one, as %j", (name, schema) => {
    expect(secretsIn(object({ name: string, [name]: schema }))).toEqual([name]);
  });

  test.each([
    ["title", said("The name of the token.")],
    ["vault_name", said("The secret to mount.")],
    ["lifetime", said("How long a password lasts.")],
    ["homepage_url", { ...string, example: "https://example.org/a?b=c" }],
    ["public_key", said("The public key that goes with the private key.")],
    ["tags", list(object({ key: string, value: string }))],
  ])("%s is none, as %j", (name, schema) => {
    expect(secretsIn(object({ name: string, [name]: schema }))).toEqual([]);
  });

  test("the value within what is named like one is one", () => {
    const entry = object({ kind: string, value: string });
    const body = object({
      name: string,
      credentials: list(entry),
      api_key: entry,
      tokens: { additionalProperties: entry },
    });
    expect(secretsIn(body).sort()).toEqual(["api_key.value", "credentials.*.value", "tokens.*.value"]);
  });

  const base = object({ name: string, kind: string }, "kind");
  const children = {
    Basic: { allOf: [ref("Login"), object({ password: string })] },
    Cloud: { allOf: [ref("Login"), object({ region: string })] },
    Keyed: { allOf: [ref("Cloud"), object({ api_key: string })] },
  };

  test.each([
    ["name their parent", { ...base, discriminator: { propertyName: "kind" } }, children],
    ["name a parent that has one itself", { allOf: [base], discriminator: "kind" }, children],
    [
      "are in a mapping",
      { ...base, discriminator: { mapping: { basic: ref("Basic").$ref, keyed: "Keyed" } } },
      { Basic: object({ password: string }), Keyed: object({ api_key: string }) },
    ],
  ])("those of a discriminator's children are found where they %s", (_, Login, others) => {
    const schemas = { Login, ...others };
    expect(secretsIn(ref("Login"), schemas)).toEqual(["password", "api_key"]);
    expect(secretsIn(object({ name: string, login: { allOf: [ref("Login")] } }), schemas)).toEqual([
      "login.password",
      "login.api_key",
    ]);
    expect(secretsIn(ref("Basic"), schemas)).toEqual(["password"]);
  });
});

test.each([
  ["a field", object({ name: string, login: { $ref: "login.yaml" } }), thing, "'login'"],
  ["a list's item", object({ name: string, rules: list({ $ref: "a.yaml#/Rule" }) }), thing, "'rules.*'"],
  ["a reply", named, { $ref: "thing.yaml" }, "the reply to POST /things"],
])("%s in another file has a line to confirm", (_, body, reply, place) => {
  const lines = only(collection("/things", body, reply)).confirm.filter((line) => line.startsWith("document:"));
  expect(lines).toEqual([expect.stringContaining(place)]);
  expect(lines[0]).toContain("is not in this file");
});

test("with no update, a write that may change the object is a line to confirm, and one that makes a child is not", () => {
  const paths = {
    "/disks": { post: operation(named, thing) },
    "/disks/{id}": { get: get(thing), delete: remove },
    ...collection("/disks/{disk}/snapshots", named, thing),
  };
  expect(only(paths, {}, "/disks")).toMatchObject({ settings: { methods: { update: false } }, confirm: [] });
  expect(
    only({ ...paths, "/disks/{id}/resize": { post: operation(object({ size: integer })) } }, {}, "/disks").confirm,
  ).toEqual([expect.stringMatching(/^methods.update: .*deletes the object.*'POST \/disks\/\{id\}\/resize'/)]);
});

test("numbers has each place that takes nothing else", () => {
  const body = object({
    site: integer,
    owners: list(integer),
    rules: list(object({ rank: { type: "number" } })),
    quotas: { additionalProperties: integer },
    either: { oneOf: [integer, string] },
    mixed: { ...object({ note: string }), additionalProperties: integer },
    code: integer,
  });
  const paths = collection("/things", body, thing);
  paths["/things/{id}"].patch = operation(object({ ...body.properties, code: string }));
  expect(only(paths).settings.numbers.sort()).toEqual(["owners.*", "quotas.*", "rules.*.rank", "site"]);
});
