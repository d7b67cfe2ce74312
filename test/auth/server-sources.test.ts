import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { Secret, TokenSource } from "cdktf-scripted";
import { scratchFolder } from "../support/clean-up";
import { type Answer, serve } from "../support/http";
import { aboutSeconds, brokerRun, lifeOf, logIn } from "../support/logins";
import { failure } from "../support/world";

const clientSecret = Secret.fromEnv("CLIENT_SECRET");
const form = (body: string) => Object.fromEntries(new URLSearchParams(body));

describe("OAuth servers with habits of their own", () => {
  const env = { CLIENT_SECRET: "p+s:w rd" };
  const client = (tokenUrl: string, options = {}) =>
    TokenSource.oauth2({ tokenUrl, clientId: "my-app", clientSecret, ...options });

  test("get Basic encoded or raw, an audience and extra parameters", async () => {
    const { url, seen } = await serve(() => [200, { access_token: "a-token" }]);
    await logIn(client(url), { env });
    await logIn(client(url, { clientAuth: "basic-raw", audience: "https://api", params: { resource: "a&b=c" } }), {
      env,
    });
    expect(seen.map(({ headers }) => atob(headers.authorization.slice(6)))).toEqual([
      "my-app:p%2Bs%3Aw%20rd",
      "my-app:p+s:w rd",
    ]);
    expect(form(seen[1].body)).toEqual({
      grant_type: "client_credentials",
      audience: "https://api",
      resource: "a&b=c",
    });
  });

  test.each([
    [{ expires_in: "900" }, 900],
    [{}, 300],
    [{ expires_in: -1 }, 300],
    [{ expires_in: 0 }, 300],
    [{ expires_in: 1e15 }, 300],
  ])("may leave out token_type, and give %j", async (expiry, seconds) => {
    const { url } = await serve(() => [200, { access_token: "a-token", ...expiry }]);
    aboutSeconds(await lifeOf(client(url), { env }), seconds);
  });

  test("may refuse with status 200, and echo the secret", async () => {
    const { url } = await serve(() => [
      200,
      { error: "bad_client", error_description: `${env.CLIENT_SECRET} is wrong` },
    ]);
    expect(await failure(logIn(client(url), { env }))).toContain(
      "refused the login with status 200 (bad_client: [redacted] is wrong)",
    );
  });

  test.each([
    ['{"access_token": "planted-token-value", "expi', "is not valid JSON: it starts as JSON does"],
    ["<html>planted-token-value</html>", "is not JSON: it is HTML"],
    ["", "is not JSON: it is empty"],
  ])("may answer %j, and the error says what is wrong with it", async (reply, cause) => {
    const { url } = await serve(() => [200, reply]);
    const message = await failure(logIn(client(url), { env }));
    expect(message).toContain(cause);
    expect(message).toMatch(/\[login-reply\]$/);
    expect(message).not.toContainSecret("planted-token-value");
  });

  test("may keep their metadata where RFC 8414 says, and name a revocation URL that is not safe", async () => {
    const { url, seen } = await serve((request): Answer => {
      if (request.url === "/token") return [200, { access_token: "a-token" }];
      if (request.url !== "/.well-known/oauth-authorization-server/tenant") return [404];
      return [200, { issuer: `${url}/tenant`, token_endpoint: `${url}/token`, revocation_endpoint: "revoke" }];
    });
    const source = TokenSource.oauth2({ issuer: `${url}/tenant/`, clientId: "my-app", clientSecret });
    const tokens = await brokerRun(source, { env, revoke: true }).open();
    expect(seen[0].url).toBe("/tenant/.well-known/openid-configuration");
    expect(tokens.variables).toEqual({ ACCESS_TOKEN: "a-token" });
    expect(tokens.takeWarnings()).toEqual([expect.stringContaining("the revocation URL is not a URL")]);
  });

  test("may have a token endpoint of its own for a client with a certificate", async () => {
    const { url } = await serve((request): Answer => {
      if (request.method === "POST") return [200, { access_token: `from${request.url}` }];
      const mtls_endpoint_aliases = { token_endpoint: `${url}/mtls` };
      return [200, { issuer: url, token_endpoint: `${url}/token`, mtls_endpoint_aliases }];
    });
    const tokenWith = async (options: object) =>
      (await logIn(TokenSource.oauth2({ issuer: url, clientId: "my-app", clientSecret, ...options }), { env }))
        .ACCESS_TOKEN;
    expect([await tokenWith({}), await tokenWith({ certFile: "ci.pem" })]).toEqual(["from/token", "from/mtls"]);
  });

  test("get an assertion for the issuer, or for the token URL without one, and a new one for each try", async () => {
    const { url, seen } = await serve(() => (seen.length === 1 ? [503] : [200, { access_token: "a-token" }]));
    const { privateKey } = generateKeyPairSync("ed25519");
    const env = { KEY: privateKey.export({ format: "pem", type: "pkcs8" }).toString() };
    const signer = (options = {}) =>
      client(url, { clientSecret: undefined, privateKey: Secret.fromEnv("KEY"), ...options });
    await logIn(signer(), { env });
    await logIn(signer({ issuer: "an-issuer" }), { env });
    const claims = seen.map(({ body }) =>
      JSON.parse(Buffer.from(form(body).client_assertion.split(".")[1], "base64url").toString()),
    );
    expect(claims.map(({ aud }) => aud)).toEqual([url, url, "an-issuer"]);
    expect(new Set(claims.map(({ jti }) => jti)).size).toBe(3);

    for (const [options, KEY, cause] of [
      [{ algorithm: "RS256" }, env.KEY, 'KEY is a key of the kind ed25519, which does not suit "algorithm"'],
      [{}, "not-a-key", "KEY is not an unencrypted PEM private key"],
    ] as const)
      expect(await failure(logIn(signer(options), { env: { KEY } }))).toContain(cause);
    expect(seen).toHaveLength(3);
  });

  test("may publish metadata for another issuer, and then get no secret", async () => {
    const { url, seen } = await serve(() => [200, { issuer: "https://other.example", token_endpoint: `${url}/token` }]);
    expect(
      await failure(logIn(TokenSource.oauth2({ issuer: url, clientId: "my-app", clientSecret }), { env })),
    ).toContain("is for another issuer");
    expect(seen.map(({ method }) => method)).toEqual(["GET"]);
  });
});

describe("a workload identity", () => {
  test("from a file, a variable or GitHub Actions is exchanged by RFC 8693", async () => {
    const github = await serve(({ url, headers }) =>
      headers.authorization === "Bearer runner-token" ? [200, { value: `id-for${url}` }] : [403],
    );
    const sts = await serve(({ body }) => [
      200,
      { access_token: `for-${form(body).subject_token}`, token_type: "Bearer" },
    ]);
    const env = {
      ID: "from-env",
      ACTIONS_ID_TOKEN_REQUEST_URL: `${github.url}/?v=2`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: "runner-token",
    };
    const exchanged = async (subjectToken: Secret) =>
      (await logIn(TokenSource.tokenExchange({ tokenUrl: sts.url, subjectToken, audience: "api" }), { env }))
        .ACCESS_TOKEN;

    expect(await exchanged(Secret.fromFile(join(scratchFolder({ id: "from-file\n" }), "id")))).toBe("for-from-file");
    expect(await exchanged(Secret.fromEnv("ID"))).toBe("for-from-env");
    expect(await exchanged(Secret.fromGitHubActions("a&b"))).toBe("for-id-for/?v=2&audience=a%26b");
    expect(sts.seen[1].headers.authorization).toBeUndefined();
    expect(form(sts.seen[1].body)).toEqual({
      grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
      subject_token: "from-env",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      audience: "api",
    });
  });

  test("that GitHub Actions does not offer names the permission", async () => {
    const source = TokenSource.tokenExchange({
      tokenUrl: (await serve(() => [500])).url,
      subjectToken: Secret.fromGitHubActions(),
    });
    expect(await failure(logIn(source, { env: { ACTIONS_ID_TOKEN_REQUEST_URL: undefined } }))).toContain(
      '"id-token: write"',
    );
  });
});

test("a plain HTTP login sends JSON, a form, headers or Basic, and its reply is mapped", async () => {
  const { url, seen } = await serve(() => [200, { session: { key: "a-session", ttl: 120 } }]);
  const [password, env] = [Secret.fromEnv("PW"), { PW: 'p"w&d' }];
  const mapping = { url, variables: { SESSION: "session.key" }, expiresIn: "session.ttl" };
  expect(await logIn(TokenSource.http({ ...mapping, json: { user: { name: "ops", password } } }), { env })).toEqual({
    SESSION: "a-session",
  });
  await logIn(TokenSource.http({ ...mapping, form: { password }, headers: { "X-Key": password } }), { env });
  aboutSeconds(
    await lifeOf(TokenSource.http({ ...mapping, method: "GET", basicAuth: { username: "ops", password } }), { env }),
    120,
  );
  expect(JSON.parse(seen[0].body)).toEqual({ user: { name: "ops", password: env.PW } });
  expect([form(seen[1].body), seen[1].headers["x-key"]]).toEqual([{ password: env.PW }, env.PW]);
  expect([seen[2].method, seen[2].headers.authorization]).toEqual(["GET", `Basic ${btoa(`ops:${env.PW}`)}`]);
});

describe("a Vault standby", () => {
  const vault = (address: string, options = {}) =>
    TokenSource.vaultJwt({ address, role: "ci", jwt: Secret.fromEnv("ID"), namespace: "team", ...options });
  const env = { ID: "an-identity" };
  const LOGGED_IN: Answer = [200, { auth: { client_token: "a-vault-token", lease_duration: 60 } }];
  const BEHIND: Answer = [412, { errors: ["required index state not present"] }];

  test("that is behind is asked again, for a login and for a create", async () => {
    const answers: Answer[] = [BEHIND, LOGGED_IN, BEHIND, [200, { id: "1" }]];
    const { url, seen } = await serve(() => answers.shift());
    expect(await brokerRun(vault(url), { env }).create({ baseUrl: url, path: "/v1/things" })).toMatchObject({
      outputs: { id: "1" },
    });
    expect(seen.map((request) => request.url)).toEqual([
      "/v1/auth/jwt/login",
      "/v1/auth/jwt/login",
      "/v1/things",
      "/v1/things",
    ]);
    expect(seen[1].headers["x-vault-namespace"]).toBe("team");
  });

  test("that stays behind is busy, and has not refused the login", async () => {
    const { url } = await serve(() => [412, {}, { "retry-after": "0" }]);
    expect(await failure(logIn(vault(url), { env }))).toContain("status 412. Try again later. [server-busy]");
  });

  test.each([403, 412])("is the only one whose %d is tried again", async (status) => {
    const { url, seen } = await serve(() => [status]);
    const { failure: failed } = await brokerRun(TokenSource.fromEnv("ID"), { env }).create({
      baseUrl: url,
      path: "/things",
    });
    expect([failed.cause, seen.length]).toEqual([expect.stringContaining(`status ${status}`), 1]);
  });

  test.each([
    ["OK", "is not JSON: it is plain text"],
    [{ auth: { client_token: "", mfa_requirement: {} } }, "has no token (its fields: auth)"],
  ])("that answers %j has given no token", async (reply, cause) => {
    const { url } = await serve(() => [200, reply]);
    expect(await failure(logIn(vault(url), { env }))).toContain(cause);
  });
});
