import { join } from "node:path";
import { Secret, TokenSource } from "cdktf-scripted";
import { StepTokens } from "../../lib/runtime/auth/step-tokens";
import { secureServer } from "../http/certificates";
import { writeFiles } from "../support/clean-up";
import { command, ROOT } from "../support/cli";
import { serve } from "../support/http";
import { brokerProject, brokerRun, fromState } from "../support/logins";

const printing = (reply: object, options?) => TokenSource.command(["printf", "%s", JSON.stringify(reply)], options);
const clientSecret = Secret.fromEnv("PW");
const env = { PW: "planted pass:wörd" };

describe("of several variables", () => {
  const mapped = (names: string[]) =>
    printing(Object.fromEntries(names.map((name) => [name, `value-of-${name}`])), {
      variables: Object.fromEntries(names.map((name) => [name, name])),
    });

  test.each([
    ["TOKEN", "ACCOUNT"],
    ["KEY", "ACCOUNT"],
    ["API_KEY", "REFRESH_TOKEN"],
  ])("a request carries %s, which was written before %s", async (...names) => {
    const { url, seen } = await serve(() => [200, { id: 1 }]);
    await brokerRun(mapped(names)).create({ baseUrl: url, path: "/things" });
    expect(seen[0].headers.authorization).toBe(`Bearer value-of-${names[0]}`);
  });

  test.each([
    ["TOKEN", ["TOKEN", "ACCOUNT"]],
    ["my_token", ["A_TOKEN_ID", "my_token"]],
    ["TOKEN_VALUE", ["ACCOUNT", "TOKEN_VALUE"]],
    ["ACCOUNT", ["KEY", "ACCOUNT"]],
  ])("a stored config that does not say gives %s of %j", async (token, names) => {
    const { broker, caches } = brokerRun(mapped(names));
    const older = fromState({ ...broker, source: { ...broker.source, tokenVariable: undefined } });
    expect((await StepTokens.open([caches.of(older)])).credential.value).toBe(`value-of-${token}`);
  });

  test("a config that already gave the right one is stored as it was", () => {
    expect(brokerRun(mapped(["TOKEN", "ACCOUNT"])).broker.source).not.toHaveProperty("tokenVariable");
  });
});

test("a step without a broker has no credential, and a Vault reply is known from any source", async () => {
  expect(await StepTokens.open([])).toMatchObject({ credential: undefined, isVault: false, hidden: [], envFile: "" });
  const reply = { auth: { client_token: "a-vault-token" } };
  const sources = [
    printing(reply),
    printing(reply, { variables: { T: "auth.client_token" } }),
    printing({ token: "a-token" }),
  ];
  const opened = await Promise.all(sources.map((source) => brokerRun(source).open()));
  expect(opened.map(({ isVault }) => isVault)).toEqual([true, true, false]);
});

describe("AWS keys", () => {
  const keys = { AccessKeyId: "key-id", SecretAccessKey: "secret-key" };

  test("are not sent as a token", async () => {
    const tokens = await brokerRun(printing(keys)).open();
    expect(() => tokens.credential).toThrow("AWS keys sign requests");
  });

  test("never meet what belongs to other keys, in the environment or after sourcing the token file", async () => {
    const variables = { AWS_ACCESS_KEY_ID: "AccessKeyId", AWS_SECRET_ACCESS_KEY: "SecretAccessKey" };
    const stale = { AWS_SESSION_TOKEN: "old", AWS_SECURITY_TOKEN: "old", AWS_CREDENTIAL_EXPIRATION: "old" };
    const show = 'echo "${AWS_SESSION_TOKEN-no} ${AWS_SECURITY_TOKEN-no} ${AWS_CREDENTIAL_EXPIRATION-no} $AWS_REGION"';
    const script = `${show}; AWS_SECURITY_TOKEN=old; . "$TOKEN_ENV_FILE"; ${show}`;
    const { run } = brokerProject(printing(keys, { variables }), { env: { ...stale, AWS_REGION: "north" } });
    expect((await run("exec", "--", "sh", "-c", script)).stdout).toBe("no no no north\n".repeat(2));

    expect((await brokerRun(printing(keys)).open()).hidden).toEqual([
      "AWS_SECURITY_TOKEN",
      "AWS_CREDENTIAL_EXPIRATION",
    ]);
    expect((await brokerRun(printing({ token: "a-token" })).open()).hidden).toEqual([]);
  });
});

test.each<[string | Secret, string]>([
  ["ops@example.com", "ops@example.com"],
  ["", ""],
  [Secret.fromEnv("NAME"), "a-secret-name"],
])("HTTP Basic for %j gives scripts the base64, and requests the header", async (username, name) => {
  const { url, seen } = await serve(() => [200, { id: 1 }]);
  const run = brokerRun(TokenSource.basic({ username, password: clientSecret }), { env: { ...env, NAME: name } });
  const token = Buffer.from(`${name}:${env.PW}`).toString("base64");
  await run.create({ baseUrl: url, path: "/things" });
  expect([(await run.open()).variables, seen[0].headers.authorization]).toEqual([
    { ACCESS_TOKEN: token },
    `Basic ${token}`,
  ]);
  expect(run.host.redactor.redact(`${token} ${env.PW}`)).toBe("[redacted] [redacted]");
  expect(JSON.stringify(run.broker)).not.toContainSecret(env.PW);
});

test("HTTP Basic refuses a colon in a name that is known only at deploy time", async () => {
  const source = TokenSource.basic({ username: clientSecret, password: clientSecret });
  await expect(brokerRun(source, { env }).open()).rejects.toThrow('"username" holds a colon');
});

describe("with revoke", () => {
  test("a warning is given once in a run, however many steps and logins there are", async () => {
    const { url, seen } = await serve(() => [200, { auth: { client_token: "a-token", token_type: "batch" } }]);
    const source = TokenSource.vaultJwt({ address: url, role: "ci", jwt: clientSecret });
    expect((await brokerRun(source, { env }).open()).takeWarnings()).toEqual([]);
    const { open } = brokerRun(source, { env, revoke: true });
    const [first, second] = [await open(), await open()];
    expect(first.takeWarnings()).toEqual([expect.stringContaining("a batch token")]);
    await second.replace(second.variables);
    expect([seen.length, first.takeWarnings(), second.takeWarnings()]).toEqual([3, [], []]);
  });

  async function refusing() {
    const { url, seen } = await serve((request) =>
      request.url === "/token" ? [200, { access_token: "planted-token" }] : [400, { error: `keeps ${request.body}` }],
    );
    const urls = { tokenUrl: `${url}/token`, revocationUrl: `${url}/revoke` };
    return { seen, source: TokenSource.oauth2({ ...urls, clientId: "ci", clientSecret }) };
  }

  test.each([[["check"]], [["exec", "--", "true"]]])(
    "%j reports a revocation that fails, and succeeds",
    async (args) => {
      const { status, stderr } = await brokerProject((await refusing()).source, { env, revoke: true }).run(...args);
      expect(stderr).toMatch(/^Warning: prod\/auth: A token could not be revoked.* 400 \(keeps token=\[redacted\]\)/);
      expect(status).toBe(0);
    },
  );

  test("a run that was interrupted still asks for it", async () => {
    const { source, seen } = await refusing();
    const { open, host, caches } = brokerRun(source, { env, revoke: true });
    await open();
    host.closing.abort();
    await caches.revoke();
    expect(seen.map(({ url }) => url)).toEqual(["/token", "/revoke"]);
  });
});

// Node's fetch reserves more address space than this for its parser. macOS has no such limit.
(process.platform === "linux" ? test : test.skip)("an OAuth 2 login works with 4 GB of address space", async () => {
  const { url, caFile, key } = await secureServer();
  const source = TokenSource.oauth2({ tokenUrl: url, caFile, clientId: "ci", privateKey: Secret.fromEnv("KEY") });
  const { folder } = brokerProject(source).deployment;
  writeFiles(folder, { "cdktf.json": "{}" });
  const check = [process.execPath, join(ROOT, "dist/bundles/cli.js"), "check"];
  expect(
    await command(["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", ...check], { cwd: folder, env: { KEY: key } }),
  ).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("good until"),
    stderr: "",
  });
});
