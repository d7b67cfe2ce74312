// What synth refuses, so that no credential reaches cdktf.out, a plan or state, and no secret goes stale.
import { DataResource, Fn, TerraformIterator, type TerraformStack, TerraformVariable, Testing } from "cdktf";
import {
  FunctionResource,
  Output,
  RestApi,
  RestResource,
  Script,
  ScriptData,
  Secret,
  Steps,
  TokenBroker,
  TokenSource,
  Type,
} from "cdktf-scripted";
import { requestsOf } from "cdktf-scripted/testing";
import fc from "fast-check";
import { isSecretName } from "../../lib/values/names";
import { awkwardText, SEED } from "../support/awkward";
import { logIn } from "../support/logins";
import { broker, newStack, resource } from "../support/synth";

const MARKER = "planted-marker";
const baseUrl = "https://api.example";
const script = Script.sh("true");
const steps = Steps.fromFile(`${__dirname}/../support/thing.steps.ts`);
const api = (props = {}) => new RestApi({ baseUrl, ...props });
const rest = (stack: TerraformStack, props: object) =>
  new RestResource(stack, "a", { baseUrl, path: "/things", ...props });
const login = (stack: TerraformStack, source: TokenSource) => new TokenBroker(stack, "auth", { source });
const http = (stack: TerraformStack, props: object) => login(stack, TokenSource.http({ url: baseUrl, ...props }));
const provisioner = (stack: TerraformStack, props: object) =>
  new DataResource(stack, "host", { provisioners: [broker(stack).provisioner({ script, ...props })] });

function refusal(define: (stack: TerraformStack) => unknown) {
  const { stack } = newStack();
  try {
    define(stack);
    Testing.synth(stack, true);
  } catch (error) {
    return (error as Error).message.split("\n")[0];
  }
  return undefined;
}

const PLACES: [string, (stack: TerraformStack, text: string) => unknown, string][] = [
  ["headers.Authorization", (s, t) => rest(s, { headers: { Authorization: `Bearer ${t}` } }), '"auth"'],
  ["headers.X-Api-Key", (s, t) => api({ headers: { "X-Api-Key": t } }).data(s, "a", { path: "/a" }), "whole value"],
  ["headers.Cookie", (s, t) => rest(s, { requests: { destroy: { headers: { Cookie: t } } } }), "whole value"],
  ["query.api_key", (s, t) => api({ query: { api_key: t } }).call(s, "a", { path: "/a" }), "Secret.fromEnv"],
  ["path", (s, t) => rest(s, { path: `/things?v=1&access_token=${t}` }), '"headers"'],
  ["path", (s, t) => api().call(s, "a", { path: `/things?apikey=${t}` }), '"headers"'],
  ["baseUrl", (s, t) => rest(s, { baseUrl: `${baseUrl}?api_key=${t}` }), '"headers"'],
  ["body.users.0.db_password", (s, t) => rest(s, { body: { users: [{ db_password: t }] } }), '"secrets"'],
  ["body.0.clientSecret", (s, t) => rest(s, { body: [{ clientSecret: t }] }), '"secrets"'],
  ["body.tokens.0", (s, t) => rest(s, { body: { tokens: [t] } }), '"secrets"'],
  ["body.password.value", (s, t) => rest(s, { body: { password: { value: t } } }), '"secrets"'],
  ["body.env.0.value", (s, t) => rest(s, { body: { env: [{ name: "API_TOKEN", value: t }] } }), '"secrets"'],
  ["body.secrets.db", (s, t) => rest(s, { body: { secrets: { db: t } } }), '"secrets"'],
  ["body.url", (s, t) => rest(s, { body: { url: `postgres://bi:${t}@db/sales` } }), '"secrets"'],
  ["body.config", (s, t) => rest(s, { body: { config: JSON.stringify({ password: t }) } }), '"secrets"'],
  ["body.config.0.password", (s, t) => rest(s, { body: { config: Fn.jsonencode({ password: t }) } }), '"secrets"'],
  ["body.lines.0", (s, t) => rest(s, { body: { lines: [`X-Forwarded: Bearer ${t}`] } }), '"secrets"'],
  [
    "headers.authorization",
    (s, t) => rest(s, { headers: { authorization: `Basic ${Fn.base64encode(`ci:${t}`)}` } }),
    '"auth"',
  ],
  ["update.add.psk", (s, t) => rest(s, { requests: { update: { add: { psk: t } } } }), '"secrets"'],
  [
    "before[0].body.pwd",
    (s, t) => rest(s, { requests: { destroy: { before: [{ body: { pwd: t } }] } } }),
    '"variable"',
  ],
  ["body.passphrase", (s, t) => api().call(s, "a", { path: "/a", body: { passphrase: t } }), '"secrets"'],
  ["undo.body.token", (s, t) => api().call(s, "a", { path: "/a", undo: { body: { token: t } } }), '"variable"'],
  ["triggers.token", (s, t) => api().call(s, "a", { path: "/a", triggers: { token: t } }), '"version"'],
  ["body.token", (s, t) => api().data(s, "a", { path: "/a", body: { token: t } }), '"headers"'],
  ["inputs.privateKey", (s, t) => resource(s, "a", { inputs: { privateKey: t } }), '"secrets"'],
  ["env.API_TOKEN", (s, t) => resource(s, "a", { env: { API_TOKEN: t } }), '"variable"'],
  ["inputs.dsn", (s, t) => new FunctionResource(s, "a", { steps, inputs: { dsn: t } }), '"secrets"'],
  ["env.PGPASSWORD", (s, t) => new FunctionResource(s, "a", { steps, env: { PGPASSWORD: t } }), '"variable"'],
  ["inputs.token", (s, t) => new ScriptData(s, "a", { read: script, inputs: { token: t } }), '"variable"'],
  ["inputs.token", (s, t) => provisioner(s, { inputs: { token: t } }), '"variable"'],
  ["env.GH_TOKEN", (s, t) => provisioner(s, { env: { GH_TOKEN: t } }), '"variable"'],
  [
    "forEach.password",
    (s, t) => resource(s, "a", { forEach: TerraformIterator.fromMap({ ci: { password: t } }) }),
    '"secrets"',
  ],
  ["form.password", (s, t) => http(s, { form: { password: t } }), "fromEnv"],
  ["json.user.password", (s, t) => http(s, { json: { user: { password: t } } }), "fromEnv"],
  ["headers.X-Auth-Token", (s, t) => http(s, { headers: { "X-Auth-Token": t } }), "fromEnv"],
  ["source.url", (s, t) => http(s, { url: `${baseUrl}/login?password=${t}` }), '"form"'],
  ["params.actor_token", (s, t) => broker(s, "auth", { params: { actor_token: t } }), "fromEnv"],
  ["env.CLIENT_SECRET", (s, t) => login(s, TokenSource.command(["login"], { env: { CLIENT_SECRET: t } })), "fromEnv"],
  ["env.DB_PASS", (s, t) => login(s, TokenSource.script(script, { env: { DB_PASS: t } })), "fromEnv"],
];

test.each(PLACES)(
  "%s is refused as plain text, without being quoted, and passes where it is meant (%#)",
  (place, define, advice) => {
    const message = refusal((stack) => define(stack, MARKER));
    for (const part of [place, advice, "Secret", "rotate it", "Fn.nonsensitive"]) expect(message).toContain(part);
    expect(message).not.toContain(MARKER);
    expect(refusal((stack) => define(stack, Fn.nonsensitive(MARKER)))).toBeUndefined();
    expect(refusal((stack) => define(stack, new TerraformVariable(stack, "plain", {}).stringValue))).toBeUndefined();
  },
);

test("a name counts by its last words, in any style", () => {
  const secret =
    "db_password dbPassword X-Api-Key APIKEY API_TOKEN password2 passphrase pwd Set-Cookie connection_string bearer";
  const plain =
    "token_ttl public_key Idempotency-Key key token_url secret_name password_policy page_token max_tokens separatorTokens " +
    "routing_key imagePullSecret access_key_id bypass tokenizer auth";
  expect(secret.split(" ").filter((name) => !isSecretName(name))).toEqual([]);
  expect(plain.split(" ").filter(isSecretName)).toEqual([]);
});

test("what only looks like a credential passes", () => {
  const body = {
    password: "",
    require_password: "true",
    token: 7,
    credentials: { username: "ci", region: "eu" },
    secrets: [{ name: "DB", valueFrom: "arn:db" }],
    link: "https://example.org/reset?token={{.Token}}&page=2",
    remote: "ssh://git@example.org:22/a.git",
  };
  const define = (stack: TerraformStack) => {
    const auth = http(stack, { form: { grant_type: "password" }, variables: { API_TOKEN: "data.token" } });
    const requests = { destroy: { headers: { "X-Delete-Token": "{current.token}" }, query: { token: "{id}" } } };
    rest(stack, { auth, body, requests, path: "/secrets/{secret}/versions", params: { secret: "db" } });
    resource(stack, "b", { forEach: TerraformIterator.fromMap({ db_password: "Its description" }) });
  };
  expect(refusal(define)).toBeUndefined();
});

test("a text that is meant stays that text", () => {
  fc.assert(
    fc.property(awkwardText, (text) => {
      const made = rest(newStack().stack, {
        body: { password: Fn.nonsensitive(text), token: `a${Fn.nonsensitive(text)}` },
      });
      expect(requestsOf(made).create.body).toEqual({ password: text, token: `a${text}` });
    }),
    SEED,
  );
});

describe("an output that is named like a credential", () => {
  const KINDS = {
    script: (stack: TerraformStack, outputs) => resource(stack, "a", { outputs }),
    function: (stack: TerraformStack, outputs) => new FunctionResource(stack, "a", { steps, outputs }),
    request: (stack: TerraformStack, outputs) => rest(stack, { outputs }),
    call: (stack: TerraformStack, outputs) => api().call(stack, "a", { path: "/a", outputs }),
    data: (stack: TerraformStack, outputs) => api().data(stack, "a", { path: "/a", outputs }),
    "script data": (stack: TerraformStack, outputs) => new ScriptData(stack, "a", { read: script, outputs }),
  };

  test.each(Object.entries(KINDS))("of a %s must say what it is", (_, define) => {
    const nested = (type: Type) => ({ login: Type.list(Type.object({ user: Type.string, password: type })) });
    for (const outputs of [{ token: Type.string }, { apiKey: Type.optional(Type.json) }, nested(Type.string)])
      expect(refusal((stack) => define(stack, outputs))).toMatch(
        /Output\.sensitive.*Output\.sealed.*Output\.plain\(type\)/,
      );
    const plain = Output.plain(Type.string);
    const passing = {
      token: plain,
      max_tokens: Type.number,
      has_password: Type.boolean,
      token_url: Type.string,
      ...nested(plain),
    };
    expect(refusal((stack) => define(stack, passing))).toBeUndefined();
  });

  test("is refused when it changes, and when it is the id", () => {
    expect(refusal((stack) => rest(stack, { outputs: { token: Output.changing(Type.string) } }))).toContain(
      "Output.plain",
    );
    expect(
      refusal((stack) => rest(stack, { outputs: { token: Output.changing(Output.plain(Type.string)) } })),
    ).toBeUndefined();
    expect(refusal((stack) => rest(stack, { idPath: "auth.client_token" }))).toContain("id: Output.sensitive");
    expect(
      refusal((stack) => rest(stack, { idPath: "token", outputs: { id: Output.sensitive(Type.string) } })),
    ).toBeUndefined();
  });
});

test("a secret must say when it is sent again, unless it is a sealed output", () => {
  const value = Secret.fromEnv("PW");
  const sealed = (stack: TerraformStack) =>
    resource(stack, "maker", { outputs: { key: Output.sealed(value) } as never }).outputs["key"];
  for (const secret of [
    { value },
    { value, version: null },
    { value, rotateOnChange: false },
    { value: { a: value } },
  ]) {
    const secrets = { pw: secret };
    for (const define of [
      (stack) => resource(stack, "a", { secrets }),
      (stack) => rest(stack, { secrets }),
      (stack) => api().call(stack, "a", { path: "/a", secrets }),
      (stack) => new FunctionResource(stack, "a", { steps, secrets }),
    ])
      expect(refusal(define)).toMatch(/secrets\.pw .*"version".*"rotateOnChange"/);
  }
  expect(refusal((stack) => rest(stack, { secrets: { pw: { value: sealed(stack) } } }))).toBeUndefined();
  expect(refusal((stack) => rest(stack, { secrets: { pw: { value: { a: sealed(stack), b: value } } } }))).toContain(
    '"version"',
  );
});

test("a secret that is not UTF-8 is refused by name, wherever it comes from", async () => {
  const files = { "pw.txt": Buffer.from("pl\xe4nted", "latin1"), "good.txt": "\uFEFFpl\u00e4nted\uFFFD\r\n" } as never;
  const options = { files, env: { PW: "pl\uFFFDnted" } };
  const basic = (password: Secret) => logIn(TokenSource.basic({ username: "", password }), options);
  await expect(basic(Secret.fromFile("pw.txt"))).rejects.toThrow("The file pw.txt is not UTF-8 text");
  await expect(basic(Secret.fromCommand(["cat", "pw.txt"]))).rejects.toThrow('The output of "cat" is not UTF-8 text');
  await expect(basic(Secret.fromEnv("PW"))).rejects.toThrow("PW is not UTF-8 text");
  await expect(logIn(TokenSource.command(["cat", "pw.txt"]), options)).rejects.toThrow("is not UTF-8 text");
  const { ACCESS_TOKEN } = await basic(Secret.fromFile("good.txt"));
  expect(Buffer.from(ACCESS_TOKEN, "base64").toString()).toBe(":pl\u00e4nted\uFFFD");
});

describe("Terraform's syntax in a script", () => {
  const attached = (text: string) =>
    refusal((stack) => provisioner(stack, { when: "destroy", script: Script.bash(text) }));

  test("is refused with the inputs to write", () => {
    expect(attached(`rm '\${self.triggers.name}' "\${self.triggers["team-id"]}"`)).toContain(
      'inputs: { name: TerraformSelf.getString("triggers.name"), team_id: TerraformSelf.getString("triggers.team-id") }, ' +
        'and have the script read "$INPUT_NAME", "$INPUT_TEAM_ID"',
    );
    expect(refusal((stack) => provisioner(stack, { env: { NAME: "${self.triggers.name}" } }))).toContain(
      "TerraformSelf",
    );
    expect(refusal((stack) => resource(stack, "a", { destroy: Script.sh("rm ${var.name}") }))).toContain(
      "inputs: { name:",
    );
    expect(refusal((stack) => login(stack, TokenSource.script(Script.sh("cat ${path.module}/token"))))).toContain(
      "path.module",
    );
  });

  test.each([
    "echo ${ each.key }",
    "echo ${aws_instance.web.id}",
    "echo ${data.aws_region.here.name}",
    'echo ${lookup(self.triggers, "name")}',
    "cat <<'END'\n${self.id}\nEND",
    'echo "$${HOME}"',
    "curl -w %%{http_code}",
    "echo %{ if true }a%{ endif }",
  ])("%s is refused", (text) => expect(attached(text)).toMatch(/Terraform/));

  test.each([
    'echo "${NAME} ${self:-a.b} ${var%.txt} ${local[0]} ${#var} ${file_name%.*} ${a-b.c} $$"',
    "echo \\${var.name}",
    "# This was ${self.triggers.name}\ntrue",
    "node -e 'console.log(`${data.id} ${path.sep} ${reply.body.id}`)'",
    "cat > main.tf <<'END'\nname = \"${var.name} $${x}\"\nEND",
    "curl -w '%{http_code}'",
  ])("%s is the shell's own", (text) => expect(attached(text)).toBeUndefined());

  test("is looked for in no other language", () => {
    const { stack } = newStack({ "a.py": 'print(f"${self.price}")' });
    expect(resource(stack, "a", { create: Script.file("a.py") }).registered.entry.create).toMatchObject({
      main: "a.py",
    });
  });
});
