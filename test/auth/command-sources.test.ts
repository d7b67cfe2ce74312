import { Script, Secret, TokenSource } from "cdktf-scripted";
import * as waiting from "../../lib/runtime/processes/waiting";
import { afterTest, writeFiles } from "../support/clean-up";
import { aboutSeconds, brokerProject, brokerRun, lifeOf, logIn } from "../support/logins";
import { failure } from "../support/world";

const TOKEN = "planted-token-value";
const inAnHour = () => new Date(Date.now() + 3600_000);
const epoch = (date: Date) => Math.floor(date.getTime() / 1000);
const jwt = (exp: number) => ["e30", Buffer.from(JSON.stringify({ exp })).toString("base64url"), "signature"].join(".");
const printing = (reply: unknown, options?) =>
  TokenSource.command(["printf", "%s", typeof reply === "string" ? reply : JSON.stringify(reply, null, 2)], options);
const plain = { ACCESS_TOKEN: TOKEN };

test.each<[string, () => unknown, Record<string, string>]>([
  [
    "AWS credential_process",
    () => ({
      Version: 1,
      AccessKeyId: "key-id",
      SecretAccessKey: "secret-key",
      SessionToken: TOKEN,
      Expiration: inAnHour(),
    }),
    { AWS_ACCESS_KEY_ID: "key-id", AWS_SECRET_ACCESS_KEY: "secret-key", AWS_SESSION_TOKEN: TOKEN },
  ],
  [
    "aws sts assume-role",
    () => ({
      Credentials: {
        AccessKeyId: "key-id",
        SecretAccessKey: "secret-key",
        SessionToken: TOKEN,
        Expiration: inAnHour(),
      },
      AssumedRoleUser: { AssumedRoleId: "role-id:ci" },
    }),
    { AWS_ACCESS_KEY_ID: "key-id", AWS_SECRET_ACCESS_KEY: "secret-key", AWS_SESSION_TOKEN: TOKEN },
  ],
  ["kubectl", () => ({ kind: "ExecCredential", status: { token: TOKEN, expirationTimestamp: inAnHour() } }), plain],
  ["az", () => ({ accessToken: TOKEN, expiresOn: "2001-01-01 00:00:00.000000", expires_on: epoch(inAnHour()) }), plain],
  ["gcloud", () => ({ configuration: {}, credential: { access_token: TOKEN, token_expiry: inAnHour() } }), plain],
  ["OAuth 2", () => ({ access_token: TOKEN, expires_in: "3600" }), plain],
  [
    "Vault",
    () => ({ lease_duration: 0, auth: { client_token: TOKEN, lease_duration: 3600 } }),
    { ...plain, VAULT_TOKEN: TOKEN },
  ],
  ["a GitHub App", () => ({ token: TOKEN, expires_at: inAnHour() }), plain],
])("the reply of %s gives its variables and its expiry", async (_, reply, variables) => {
  expect(await logIn(printing(reply()))).toEqual(variables);
  aboutSeconds(await lifeOf(printing(reply())), 3600);
});

test("the expiry of az before 2.54 is in local time", async () => {
  const expiresOn = new Date(Date.now() + 3 * 3600_000).toISOString().replace("T", " ").replace("Z", "000");
  const source = printing({ accessToken: TOKEN, expiresOn });
  const { stdout } = await brokerProject(source, { env: { TZ: "Etc/GMT-2" } }).run("check");
  aboutSeconds(Number(/\(in (\d+)s\)/.exec(stdout)[1]), 3600);
  expect(await logIn(printing({ accessToken: TOKEN, expiresOn: "2999-01-01 00:00:00.000000" }))).toEqual(plain);
});

test("a bare token lasts as its JWT says, as lifetime says, or five minutes", async () => {
  expect(await logIn(printing(`\uFEFF${TOKEN}\r\n`), { variable: "API_KEY" })).toEqual({ API_KEY: TOKEN });
  aboutSeconds(await lifeOf(printing(jwt(epoch(inAnHour())))), 3600);
  aboutSeconds(await lifeOf(printing(jwt(epoch(inAnHour())), { lifetime: "10m" })), 600);
  aboutSeconds(await lifeOf(printing(TOKEN, { lifetime: "2h" })), 7200);
  aboutSeconds(await lifeOf(printing(TOKEN)), 300);
});

test("any other JSON is mapped by path", async () => {
  const reply = { data: { keys: [{ id: 17, value: TOKEN }], until: inAnHour().getTime() } };
  const source = printing(reply, {
    variables: { KEY_ID: "data.keys[0].id", KEY: "data.keys.0.value" },
    expiresAt: "data.until",
  });
  expect(await logIn(source)).toEqual({ KEY_ID: "17", KEY: TOKEN });
  aboutSeconds(await lifeOf(source), 3600);
});

test.each<[string, () => TokenSource, string]>([
  [
    "unknown JSON",
    () => printing({ sessionKey: TOKEN }),
    'is JSON of no known kind (its fields: sessionKey). Say where the token is, in "variables".',
  ],
  ["broken JSON", () => printing(`{"access_token": "${TOKEN}"`), "is not valid JSON"],
  ["plain text where JSON is mapped", () => printing(TOKEN, { variables: { KEY: "a" } }), "is not JSON"],
  ["a log line before the token", () => printing(`Logging in\n${TOKEN}`), "is not a bare token"],
  ["jq's null", () => printing("null\n"), "a failed look-up"],
  ["an instant for a life", () => printing({ token: TOKEN, at: 2e9 }, { expiresIn: "at" }), 'Name it in "expiresAt"'],
  ["no output", () => printing(""), "is empty"],
  ["a path that leads nowhere", () => printing({ a: TOKEN }, { variables: { KEY: "b" } }), 'has nothing at "b"'],
  ["an expired token", () => printing(jwt(1000)), "The token expired at 1970"],
  ["endless output", () => TokenSource.command(["yes"]), "printed more than 1 MiB"],
  ["a program that hangs", () => TokenSource.command(["sleep", "100"], { timeout: "300ms" }), "ran past 0.3s"],
  ["a missing program", () => TokenSource.command(["no-such-helper"]), '"no-such-helper" could not be started'],
])("%s is an error, and never a token", async (_, source, message) => {
  const output = await failure(logIn(source()));
  expect(output).toContain(message);
  expect(output).toMatch(/^prod\/auth: /);
  expect(output).not.toContainSecret(TOKEN);
});

test("a login script gets its secrets, and the scripts that it serves do not", async () => {
  const source = TokenSource.script(Script.sh('echo "$USER_NAME-${PASSWORD%-*}"'), {
    env: { USER_NAME: "ops", PASSWORD: Secret.fromEnv("PW") },
  });
  const env = { PW: "planted-password" };
  expect(await logIn(source, { env })).toEqual({ ACCESS_TOKEN: "ops-planted" });
  expect((await brokerProject(source, { env }).run("exec", "--", "sh", "-c", 'echo "${PW-unset}"')).stdout).toBe(
    "unset\n",
  );
});

test("a token that is already in a variable is used as it is", async () => {
  expect(await logIn(TokenSource.fromEnv("CI_TOKEN"), { env: { CI_TOKEN: `${TOKEN}\r` } })).toEqual(plain);
});

test("a token file is read again when it changes under a running script", async () => {
  const { deployment, run } = brokerProject(TokenSource.fromFile("token"));
  writeFiles(deployment.folder, { token: "first-token\n" });
  const script =
    'echo second-token > token; for i in $(seq 100); do . "$TOKEN_ENV_FILE"; [ "$ACCESS_TOKEN" = second-token ] && exit 0; sleep 0.1; done; exit 1';
  expect((await run("exec", "--", "sh", "-c", script)).status).toBe(0);
});

test("a program that fails once at renewal costs the step nothing, and one that fails at first is not run again", async () => {
  const counting = (failing: number) =>
    brokerRun(
      TokenSource.script(Script.sh(`echo >> runs; n=$(($(wc -l < runs))); [ $n != ${failing} ]; echo token-number-$n`)),
    );
  const pause = jest.spyOn(waiting, "pause").mockResolvedValue();
  afterTest(() => pause.mockRestore());
  const tokens = await counting(2).open();
  await tokens.replace(tokens.variables);
  expect(tokens.variables).toEqual({ ACCESS_TOKEN: "token-number-3" });
  expect(pause.mock.calls.map(([seconds]) => Math.ceil(seconds))).toEqual([1]);

  const { open } = counting(1);
  for (const step of [open, open]) await expect(step()).rejects.toThrow("exited with status 1");
});
