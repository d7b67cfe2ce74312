import {
  DataResource,
  Fn,
  TerraformIterator,
  TerraformLocal,
  TerraformSelf,
  TerraformStack,
  TerraformVariable,
} from "cdktf";
import {
  Compare,
  Output,
  RestResource,
  Script,
  ScriptData,
  Secret,
  TokenBroker,
  TokenSource,
  Type,
  TypedVariable,
} from "cdktf-scripted";
import { Construct } from "constructs";
import { broker, newStack, resource } from "../support/synth";

type Case = [title: string, define: (stack: TerraformStack) => unknown, message: string | RegExp];

const secret = Secret.fromEnv("PW");
const script = Script.sh("true");
const variable = (stack: Construct, config = {}) => new TerraformVariable(stack, "v", config).stringValue;
const otherStack = (stack: TerraformStack) => new TerraformStack(stack.node.root, "edge");
const rest = (stack: TerraformStack, props) =>
  new RestResource(stack, "a", { baseUrl: "https://api.example", path: "/things", ...props });
const sensitive = { sensitive: true };
const early = { lifecycle: { createBeforeDestroy: true } };

function refuses(...cases: Case[]) {
  test.each(cases)("%s", (_, define, message) => {
    const { app, stack } = newStack({
      "a.txt": "true",
      "empty.sh": "\r\n",
      "wide.sh": Buffer.from("\uFEFFtrue", "utf16le"),
      "big.sh": "#".repeat(9 << 20),
    });
    expect(() => {
      define(stack);
      app.synth();
    }).toThrow(message);
  });
}

describe("a secret is refused", () =>
  refuses(
    [
      "in inputs",
      (s) => resource(s, "a", { inputs: { deep: [{ pw: secret }] } }),
      "prod/a: inputs.deep.0.pw is a Secret",
    ],
    ["in env", (s) => resource(s, "a", { env: { PW: secret as never } }), "prod/a: env.PW is a Secret"],
    [
      "in a string",
      (s) => resource(s, "a", { inputs: { header: `Bearer ${secret}` } }),
      "A Secret was put in a string",
    ],
    ["in a body", (s) => rest(s, { body: { pw: secret } }), "prod/a: body.pw is a Secret"],
    [
      "as a sensitive variable",
      (s) => resource(s, "a", { inputs: { pw: `x${variable(s, sensitive)}` } }),
      "prod/a: inputs.pw uses the sensitive or ephemeral variable prod/v",
    ],
    [
      "through a function and a local",
      (s) =>
        resource(s, "a", { inputs: { pw: new TerraformLocal(s, "l", Fn.upper(variable(s, sensitive))).asString } }),
      "variable prod/v",
    ],
    [
      "from another stack",
      (s) => resource(otherStack(s), "a", { inputs: { pw: variable(s, sensitive) } }),
      "edge/a: inputs.pw uses the sensitive or ephemeral variable prod/v",
    ],
    ["as Fn.sensitive", (s) => resource(s, "a", { inputs: { pw: Fn.sensitive("x") } }), "a value marked sensitive"],
    [
      "as an ephemeral TypedVariable",
      (s) =>
        resource(s, "a", { inputs: { pw: new TypedVariable(s, "t", { type: Type.string, ephemeral: true }).value } }),
      "variable prod/t",
    ],
    [
      "in a broker's settings",
      (s) => broker(s, "auth", { clientId: variable(s, sensitive) }),
      "prod/auth: source.clientId uses the sensitive",
    ],
    [
      "in a provisioner",
      (s) =>
        new DataResource(s, "d", {
          provisioners: [broker(s).provisioner({ script, inputs: { pw: variable(s, sensitive) } })],
        }),
      "prod/d: inputs.pw uses",
    ],
    [
      "as plain text for a Secret",
      (s) => broker(s, "auth", { clientSecret: "plain" }),
      /^prod\/auth: source.clientSecret must be a Secret(?!.*plain")/,
    ],
    [
      "as plain text for a write-only value",
      (s) => resource(s, "a", { secrets: { pw: { value: "x" as never } } }),
      "prod/a: secrets.pw.value must be a Secret",
    ],
    ["as plain text for fromTerraform", () => Secret.fromTerraform("plain"), "takes a Terraform reference"],
    ["as a value for fromEnv", () => Secret.fromEnv("p@ss word"), "and not its value"],
    [
      "for fromTerraform from another stack",
      (s) => new TokenBroker(otherStack(s), "b", { source: TokenSource.fromTerraform(variable(s)) }),
      "edge/b: a value for fromTerraform comes from another stack",
    ],
    ["in a URL", (s) => broker(s, "auth", { tokenUrl: "https://u:p@auth.example" }), "tokenUrl has a credential in it"],
    [
      "over plain HTTP",
      (s) => broker(s, "auth", { tokenUrl: "http://auth.example" }),
      'unencrypted. Use HTTPS, or set "allowHttp"',
    ],
    [
      "as an output of ScriptData",
      (s) => new ScriptData(s, "d", { read: script, outputs: { k: Type.string }, secrets: ["k"] }),
      "cannot be an output",
    ],
  ));

describe("names may not clash", () =>
  refuses(
    [
      "two inputs",
      (s) => resource(s, "a", { inputs: { apiUrl: 1, api_url: 2 } }),
      '"apiUrl" and "api_url" would both be INPUT_API_URL',
    ],
    [
      "two brokers",
      (s) => resource(s, "a", { auth: [broker(s, "one"), broker(s, "two")] }),
      "prod/one and prod/two both set ACCESS_TOKEN",
    ],
    [
      "env and a broker",
      (s) => resource(s, "a", { auth: broker(s), env: { ACCESS_TOKEN: Fn.nonsensitive("x") } }),
      "both set ACCESS_TOKEN",
    ],
    ["a reserved name", (s) => resource(s, "a", { env: { OUTPUTS_FILE: "x" } }), "OUTPUTS_FILE is reserved"],
    [
      "a variable name with code in it",
      (s) => new TokenBroker(s, "b", { source: TokenSource.fromEnv("T"), variable: "A;id" }),
      "not a valid name",
    ],
    [
      "an inner block and a resource",
      (s) => [resource(s, "a"), new DataResource(s, "a_create")],
      "prod/a and prod/a_create would both be terraform_data.a_create",
    ],
    ["ids that differ in punctuation", (s) => [resource(s, "a.b"), resource(s, "ab")], "would both be ab"],
    [
      "variables at two depths",
      (s) => [s, new Construct(s, "in")].map((scope) => new TypedVariable(scope, "keys", { type: Type.string })),
      "prod/keys and prod/in/keys would both be var.keys",
    ],
    [
      "a TypedVariable and a TerraformVariable",
      (s) => [variable(s), new TypedVariable(new Construct(s, "in"), "v", { type: Type.string })],
      "would both be var.v",
    ],
    [
      "renamedFrom and a live resource",
      (s) => [resource(s, "a"), resource(s, "b", { renamedFrom: "a" })],
      'prod/b: "renamedFrom" names a, which is in use',
    ],
  ));

describe("what would skip a destroy or break the stack is refused, naming both sides", () =>
  refuses(
    [
      "create_before_destroy on a dependant",
      (s) => new DataResource(s, "d", { ...early, input: { id: resource(s, "a").outputs.id } }),
      /prod\/d has create_before_destroy.* prod\/a,/,
    ],
    [
      "the same further down, by override",
      (s) => {
        const middle = new DataResource(s, "m", { dependsOn: [resource(s, "a", { update: script })] });
        new DataResource(s, "d", { input: { id: new TerraformLocal(s, "l", middle.id).asString } }).addOverride(
          "lifecycle.create_before_destroy",
          true,
        );
      },
      /prod\/d has create_before_destroy.* prod\/a,/,
    ],
    [
      "the same on a provisioner's resource",
      (s) => new DataResource(s, "d", { ...early, provisioners: [broker(s).provisioner({ when: "destroy", script })] }),
      "prod/d has create_before_destroy",
    ],
    [
      "dependsOn another stack's resource",
      (s) => resource(otherStack(s), "b", { dependsOn: [new DataResource(s, "d")] }),
      'edge/b has "dependsOn" prod/d',
    ],
    [
      "dependsOn from another stack",
      (s) => new DataResource(otherStack(s), "d", { dependsOn: [resource(s, "a")] }),
      'edge/d has "dependsOn" prod/a',
    ],
    [
      "a reference in a destroy provisioner",
      (s) =>
        new DataResource(s, "d", {
          provisioners: [broker(s, "auth", { clientId: variable(s) }).provisioner({ when: "destroy", script })],
        }),
      "prod/d: the settings of prod/auth refer to var.v",
    ],
  ));

describe("bad props are refused", () =>
  refuses(
    ["a misspelt prop", (s) => resource(s, "a", { retian: true } as never), 'prod/a has no prop "retian". It takes: '],
    [
      "a misspelt option of a source",
      (s) => broker(s, "auth", { scopes: ["a"] }),
      /source has no prop "scopes".* scope,/,
    ],
    [
      "a flag as text",
      (s) => resource(s, "a", { retain: "false" as never }),
      'prod/a: "retain" must be true or false, and is of type string',
    ],
    [
      "a list as text",
      (s) => resource(s, "a", { replaceOn: "name" as never }),
      '"replaceOn" must be a list of strings',
    ],
    ["a flag of a request as text", (s) => rest(s, { read: "false" }), '"read" must be true or false'],
    [
      "a flag of a secret as text",
      (s) => resource(s, "a", { secrets: { pw: { value: secret, rotateOnChange: "no" as never } } }),
      '"rotateOnChange" must be',
    ],
    [
      "a flag of a broker as text",
      (s) => new TokenBroker(s, "b", { source: TokenSource.fromEnv("T"), revoke: "false" as never }),
      '"revoke" must be',
    ],
    [
      "a flag of a variable as text",
      (s) => new TypedVariable(s, "t", { type: Type.string, sensitive: "true" as never }),
      '"sensitive" must be',
    ],
    [
      "a misspelt ignoreChanges",
      (s) => resource(s, "a", { inputs: { name: 1 }, ignoreChanges: ["nmae"] }),
      '"ignoreChanges" names "nmae"',
    ],
    [
      "a field that is both fixed and ignored",
      (s) => resource(s, "a", { inputs: { a: 1 }, ignoreChanges: ["a"], replaceOn: ["a"] }),
      "Keep one",
    ],
    [
      "a misspelt prop of a request",
      (s) => rest(s, { requests: { update: { omti: [] } } }),
      'requests.update has no prop "omti"',
    ],
    [
      "an output that is not declared in a path",
      (s) => rest(s, { requests: { read: { path: "/a/{outputs.url}" } } }),
      "{outputs.url} cannot be filled here",
    ],
    [
      "the id before there is one",
      (s) => rest(s, { requests: { create: { add: { id: "{id}" } } } }),
      "{id} cannot be filled here",
    ],
    [
      "a reply outside a wait",
      (s) => rest(s, { requests: { destroy: { path: "/a/{reply.x}" } } }),
      "{reply.x} cannot be filled here",
    ],
    ["a misspelt placeholder", (s) => rest(s, { wait: { url: "/tasks/{repyl.x}" } }), "{repyl.x} is no placeholder"],
    ["a misspelt cursor", (s) => rest(s, { find: { next: "/a?c={repyl.c}" } }), "{repyl.c} is no placeholder"],
    ["an object in a query", (s) => rest(s, { query: { key: {} } }), "a boolean or a Secret"],
    ["a prop in the wrong case", (s) => rest(s, { idpath: "uid" }), 'has no prop "idpath". Write "idPath".'],
    ["a match that anything fits", (s) => rest(s, { gone: { when: {} } }), "would match anything"],
    ["an entry that anything fits", (s) => rest(s, { gone: [{}] }), "would match anything"],
    [
      "a status and a match that may mean both or either",
      (s) => rest(s, { gone: { status: [400], when: { code: "E005" } } }),
      "may mean both or either",
    ],
    ["a name in a path that nothing fills", (s) => rest(s, { path: "/teams/{team-id}/hooks" }), "{team-id}"],
    ["the same in an object's path", (s) => rest(s, { objectPath: "/{org}/hooks/{id}" }), "{org}"],
    ["the same in a base URL", (s) => rest(s, { baseUrl: "https://api.example/{org}" }), '{org} in "baseUrl"'],
    ["two ways to the id", (s) => rest(s, { idPath: "a", idHeader: "Location" }), '"idPath" and "idHeader". Keep one'],
    ["a sealed id", (s) => rest(s, { outputs: { id: Output.sealed(secret) } }), '"id" cannot be sealed'],
    [
      "a sealed output in importFrom",
      (s) => rest(s, { outputs: { t: Output.sealed(secret) }, importFrom: { id: "1", t: "x" } }),
      "would be saved in clear",
    ],
    [
      "a sealed output as an input",
      (s) => resource(s, "b", { inputs: { t: rest(s, { outputs: { t: Output.sealed(secret) } }).outputs["t"] } }),
      "inputs.t is a Secret",
    ],
    ["a token for fromEnv", () => TokenSource.fromEnv("ghp_A1b2C3d4E5f6G7h8I9j0K1l2"), "and not its value"],
    [
      "one import for every key",
      (s) => resource(s, "a", { forEach: TerraformIterator.fromList(["k"]), importFrom: { id: "1" } }),
      "every key the same object",
    ],
    [
      "a missing script",
      (s) => resource(s, "a", { create: Script.file("no.sh") }),
      'prod/a: create needs "no.sh", which does not exist',
    ],
    ["a script of unknown kind", (s) => resource(s, "a", { create: Script.file("a.txt") }), 'set "interpreter"'],
    ["an empty script", (s) => resource(s, "a", { destroy: Script.file("empty.sh") }), "is empty"],
    ["a UTF-16 script", (s) => resource(s, "a", { create: Script.file("wide.sh") }), "Save it as UTF-8"],
    ["a huge script", (s) => resource(s, "a", { create: Script.file("big.sh") }), "limit of 8 MB"],
    [
      "a reference in script text",
      (s) => resource(s, "a", { destroy: Script.bash(`rm ${variable(s)}`) }),
      /prod\/a: destroy has a Terraform reference.*"inputs"/,
    ],
    [
      "a number reference in script text",
      (s) => resource(s, "a", { create: Script.bash(`sleep ${TerraformSelf.getNumber("n")}`) }),
      "has a Terraform reference",
    ],
    ["a string for a script", (s) => resource(s, "a", { create: "echo" as never }), "must be a Script"],
    ["a Date in inputs", (s) => resource(s, "a", { inputs: { at: new Date() } }), "inputs.at is not a JSON value"],
    [
      "a reference for all inputs",
      (s) => resource(s, "a", { inputs: new TerraformVariable(s, "v", {}).value }),
      "fixed keys",
    ],
    [
      "a misspelt replaceOn",
      (s) => resource(s, "a", { inputs: { name: 1 }, replaceOn: ["nmae"] }),
      '"replaceOn" names "nmae"',
    ],
    [
      "a misspelt compare",
      (s) => resource(s, "a", { read: script, compare: { nmae: Compare.ignore() } }),
      "names no input or secret",
    ],
    [
      "compare without read",
      (s) => resource(s, "a", { inputs: { a: 1 }, compare: { a: Compare.ignore() } }),
      'Add "read"',
    ],
    ["a timeout in words", (s) => resource(s, "a", { timeout: "soon" }), "prod/a: timeout must be"],
    ["no attempts", (s) => resource(s, "a", { retry: 0 }), '"attempts" from 1 to 100'],
    [
      "version and rotateOnChange",
      (s) => resource(s, "a", { secrets: { pw: { value: secret, version: "1", rotateOnChange: true } } }),
      "Keep one",
    ],
    [
      "an import without the id",
      (s) => resource(s, "a", { importFrom: { ID: "1" } }),
      '"ID" is not an output; "id" is missing',
    ],
    [
      "outputs of a forEach",
      (s) => resource(s, "a", { forEach: TerraformIterator.fromList(["k"]) }).outputs,
      "Use .at(key)",
    ],
    ["an objectPath without the id", (s) => rest(s, { objectPath: "/things" }), "lacks {id}"],
    [
      "revoke without an endpoint",
      (s) => new TokenBroker(s, "b", { source: TokenSource.fromEnv("T"), revoke: true }),
      '"revoke" needs',
    ],
    [
      "a default of another type",
      (s) => new TypedVariable(s, "t", { type: Type.list(Type.string), default: "a" as never }),
      '"default" has type string, not list(string)',
    ],
  ));

test("create_before_destroy is allowed on what a resource depends on, and nonsensitive() lets a value in", () => {
  const { app, stack } = newStack();
  resource(stack, "a", {
    inputs: { up: new DataResource(stack, "d", early).id, shown: Fn.nonsensitive(variable(stack, sensitive)) },
  });
  expect(() => app.synth()).not.toThrow();
});

test("what is null or undefined is no prop, and a version may be a number", () => {
  const { app, stack } = newStack();
  resource(stack, "a", {
    auth: null,
    later: undefined,
    retry: 2,
    secrets: { pw: { value: secret, version: 2 } },
  } as never);
  expect(() => app.synth()).not.toThrow();
});
