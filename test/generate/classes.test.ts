import { Testing, TerraformVariable } from "cdktf";
import { Compare, RestApi, Secret, Type } from "cdktf-scripted";
import { codeOf } from "../../lib/generate/classes";
import { describe } from "../../lib/generate/described";
import { Operations } from "../../lib/generate/operations";
import type { Settings } from "../../lib/generate/settings";
import { newStack } from "../support/synth";
import { classesIn } from "./api-project";
import { documentOf } from "./documents";

const SETTINGS: Settings = {
  path: "/teams/{team_id}/users/{id}",
  params: { team_id: "{params.id}" },
  id: "{params.login}",
  methods: { create: "PUT", update: "PATCH" },
  requests: { update: { omit: ["seed"] } },
  replaceOn: ["kind"],
  compare: { roles: "unordered" },
  numbers: ["site", "teams.*.id"],
  secrets: { password: {}, key: { at: "signing.key" }, pin: { at: "cards.*.pin" }, token: false },
};
const value = Secret.fromEnv("VALUE");

function make(props: object | ((stack: ReturnType<typeof newStack>["stack"]) => object), apiProps = {}) {
  const file = { document: "a", defaults: { replyPath: "data" }, resources: { User: SETTINGS } };
  const { User } = classesIn(codeOf("a", file, describe(file, new Operations(documentOf({})))));
  const { stack } = newStack();
  const api = new RestApi({ baseUrl: "https://api.example", ...apiProps });
  const given = typeof props === "function" ? props(stack) : props;
  const user = new User(stack, "user", { api, params: { id: 7, login: "ci" }, body: { name: "CI" }, ...given });
  return { ...user.registered.entry, stack };
}

test("a class maps its params, and its rules may name fields that the body lacks", () => {
  expect(make({})).toMatchObject({
    endpoint: { params: { team_id: "7" }, id: "ci", replyPath: "data" },
    inputs: { name: "CI" },
    replaceOn: ["kind"],
    compare: {},
    secrets: {},
    read: { method: "GET" },
  });
  expect(make({ body: { roles: [], token: "plain" }, secrets: { key: { value, version: "1" } } })).toMatchObject({
    compare: { roles: { kind: "unordered" } },
    secrets: { key: { at: "signing.key" } },
  });
});

test("digits are sent as a number only where the settings say so", () => {
  const body = { site: "7", zip: "7", teams: [{ id: "-1.5" }, { id: 2 }, { id: null }] };
  expect(make({ body }).inputs).toEqual({ site: 7, zip: "7", teams: [{ id: -1.5 }, { id: 2 }, { id: null }] });
});

test("a Terraform reference can name the object", () => {
  const { stack } = make((scope) => {
    const [id, login] = ["team", "login"].map((name) => new TerraformVariable(scope, name, {}));
    return { params: { id: id.numberValue, login: login.value } };
  });
  expect(Testing.synth(stack)).toMatch(/var\.login.*var\.team|var\.team.*var\.login/s);
});

test("any prop wins over the class's own setting, also where that is said in another way", () => {
  const given = make({
    id: "other",
    params: { id: 7 },
    replyPath: "result",
    body: { kind: "a", roles: [] },
    ignoreChanges: ["kind"],
    compare: { roles: Compare.exact() },
    requests: { update: { method: "POST" } },
    outputs: { size: Type.number },
  });
  expect(given).toMatchObject({
    endpoint: { id: "other", replyPath: "result", requests: { update: { omit: ["seed"] } } },
    update: { method: "POST" },
    replaceOn: [],
    compare: { roles: { kind: "exact" } },
    outputs: { size: { kind: "number" } },
  });
  expect(make({ path: "/users", idPath: "uid" }).endpoint).toMatchObject({ id: undefined, params: undefined });
  expect(make({ body: { roles: [] } }, { read: false, methods: { update: "PUT" } })).toMatchObject({
    read: undefined,
    update: { method: "PATCH" },
  });
});

test.each([
  [
    { body: { password: "planted" } },
    "prod/user: body.password is a secret, and would be saved in state. Give it as a Secret in secrets.password.",
  ],
  [{ body: { signing: { key: "planted" } } }, "Give it as a Secret in secrets.key."],
  [{ body: { cards: [{}, { pin: "planted" }] } }, "Give it as a Secret in secrets.pin."],
  [{ secrets: { pin: { value } } }, 'at: "cards.0.pin"'],
  [{ params: { login: "ci" } }, "prod/user needs params.id"],
  [{ params: { id: 7, login: "ci", tema: 1 } }, "params.tema is in no path"],
  [{ body: { teams: [{ id: "staff" }] } }, "prod/user: body.teams.0.id must be a number"],
  [{ api: undefined }, 'prod/user needs "api"'],
  [{ retian: true }, 'no prop "retian"'],
])("without a type check, %j is still refused", (props, message) => {
  expect(() => make(props)).toThrow(message);
});
