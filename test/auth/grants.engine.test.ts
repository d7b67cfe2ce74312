import { generateKeyPairSync } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { Secret, TokenBroker, TokenSource, trackRemovals } from "cdktf-scripted";
import { Api } from "../support/api";
import { scratchFolder, writeFiles } from "../support/clean-up";
import { serve } from "../support/http";
import { logIn } from "../support/logins";
import { startOidc } from "../support/oidc";
import { failure, ONE_ENGINE, world } from "../support/world";

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const client = (grant: string, more = {}) => ({
  client_id: "cli",
  token_endpoint_auth_method: "none",
  grant_types: [grant],
  ...more,
});
const claims = { iss: "ci@acme.example", sub: "robot" };
const refreshing = (tokenUrl: string, file: string) =>
  TokenSource.oauth2({ tokenUrl, clientId: "cli", refreshToken: Secret.fromFile(file) });

function keyPair(kind: "rsa" | "ec") {
  const { publicKey, privateKey } = generateKeyPairSync(
    kind as "ec",
    { modulusLength: 2048, namedCurve: "P-256" } as never,
  );
  return {
    jwk: publicKey.export({ format: "jwk" }),
    pem: privateKey.export({ format: "pem", type: "pkcs8" }).toString(),
  };
}

test("each grant creates, and destroys from state after its token has expired, with no credential left anywhere", async () => {
  const key = keyPair("rsa");
  const grants = { grant_types: ["password", "refresh_token", JWT_BEARER], jwks: { keys: [key.jwk] } };
  const oidc = await startOidc(3, [client("", grants)]);
  const api = await Api.start(oidc.accepts);
  const { code, deployment, env, project } = await world(ONE_ENGINE[0]);
  Object.assign(env, { PW: oidc.password, KEY: key.pem });
  writeFiles(project, { refresh: oidc.refreshTokens[0] });
  const { tokenUrl } = oidc;
  const sources = {
    password: TokenSource.oauth2({ tokenUrl, clientId: "cli", username: "ci", password: Secret.fromEnv("PW") }),
    jwt: TokenSource.jwtBearer({ tokenUrl, clientId: "cli", privateKey: Secret.fromEnv("KEY"), claims }),
    refresh: refreshing(tokenUrl, "refresh"),
    twin: refreshing(`${tokenUrl}?twin`, "./refresh"),
  };
  await code(({ stack, rest }) => {
    for (const [name, source] of Object.entries(sources))
      rest(name, { baseUrl: api.url, read: true, auth: new TokenBroker(stack, `${name}-auth`, { source }) });
  }).deploy();
  expect(api.names()).toEqual(["jwt", "password", "refresh", "twin"]);
  await deployment.plan();
  await oidc.expiry();
  await code(({ stack }) => trackRemovals(stack)).deploy();
  expect(api.names()).toEqual([]);
  expect(deployment).not.toContainSecret(oidc.password, key.pem.split("\n")[1], ...oidc.issued, ...oidc.refreshTokens);
});

test("the password grant logs in as its user, and a wrong password is not shown", async () => {
  const oidc = await startOidc(600, [client("password")]);
  const source = TokenSource.oauth2({
    issuer: oidc.issuer,
    clientId: "cli",
    username: "ci",
    password: Secret.fromEnv("PW"),
  });
  const { ACCESS_TOKEN } = await logIn(source, { env: { PW: oidc.password } });
  expect(await oidc.introspect(ACCESS_TOKEN)).toMatchObject({ active: true, sub: "ci" });
  const message = await failure(logIn(source, { env: { PW: "planted-wrong-password" } }));
  expect(message).toContain("invalid_grant");
  expect(message).not.toContainSecret("planted-wrong-password");
});

test("a JWT bearer is signed by an RSA key, an EC key or Google's key file, and another key is refused", async () => {
  const [rsa, ec] = [keyPair("rsa"), keyPair("ec")];
  const oidc = await startOidc(600, [client(JWT_BEARER, { jwks: { keys: [rsa.jwk, ec.jwk] } })]);
  const source = TokenSource.jwtBearer({
    tokenUrl: oidc.tokenUrl,
    clientId: "cli",
    privateKey: Secret.fromFile("key"),
    claims,
  });
  const googles = `\uFEFF${JSON.stringify({ type: "service_account", private_key: rsa.pem }, null, 2)}\r\n`;
  for (const key of [rsa.pem, ec.pem.replaceAll("\n", "\r\n"), googles]) {
    const { ACCESS_TOKEN } = await logIn(source, { files: { key } });
    expect(await oidc.introspect(ACCESS_TOKEN)).toMatchObject({ active: true, sub: "robot" });
  }
  expect(await failure(logIn(source, { files: { key: keyPair("ec").pem } }))).toContain("invalid_grant");
});

test("without a client, a JWT bearer sends just its two parameters, as Google wants", async () => {
  const { url, seen } = await serve(() => [200, { access_token: "planted-token" }]);
  const source = TokenSource.jwtBearer({ tokenUrl: url, privateKey: Secret.fromEnv("KEY"), claims });
  await logIn(source, { env: { KEY: keyPair("ec").pem } });
  expect([...new URLSearchParams(seen[0].body).keys()].sort()).toEqual(["assertion", "grant_type"]);
  expect(seen[0].headers.authorization).toBeUndefined();
});

test("grant_type in params is sent", async () => {
  const oidc = await startOidc(600, [client("password")]);
  const params = { grant_type: "password", username: "ci", password: Secret.fromEnv("PW") };
  const source = TokenSource.oauth2({ tokenUrl: oidc.tokenUrl, clientId: "cli", params });
  expect(await oidc.accepts((await logIn(source, { env: { PW: oidc.password } })).ACCESS_TOKEN)).toBe(true);
});

describe("a refresh token that is good for one use", () => {
  async function start(text = (token: string) => `${token}\n`) {
    const oidc = await startOidc(600, [client("refresh_token")]);
    const folder = scratchFolder({ refresh: text(oidc.refreshTokens[0]) });
    const file = join(folder, "refresh");
    const works = async (path = file) => oidc.accepts((await logIn(refreshing(oidc.tokenUrl, path))).ACCESS_TOKEN);
    return { oidc, folder, file, works };
  }

  test("is spent by one of many runs at a time, also through a link, and its file keeps its mode and its form", async () => {
    const { oidc, folder, file, works } = await start((token) => `\uFEFF${token}\r\n`);
    chmodSync(file, 0o640);
    const link = join(scratchFolder(), "link");
    symlinkSync(file, link);
    expect(await Promise.all([file, link, file, link, file].map((path) => works(path)))).toEqual(Array(5).fill(true));
    expect(await works()).toBe(true);
    expect(readFileSync(file, "utf8")).toBe(`\uFEFF${oidc.refreshTokens[6]}\r\n`);
    expect([statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink(), readdirSync(folder)]).toEqual([
      0o640,
      true,
      ["refresh"],
    ]);
  });

  test("is saved even if the rest of the reply is of no use", async () => {
    const { url } = await serve(() => [200, { refresh_token: "planted-second", token_type: "Bearer" }]);
    const file = join(scratchFolder({ refresh: "planted-first" }), "refresh");
    expect(await failure(logIn(refreshing(url, file)))).not.toContainSecret("planted-first", "planted-second");
    expect(readFileSync(file, "utf8")).toBe("planted-second");
  });

  test("is not spent if its file cannot be replaced", async () => {
    const { oidc, folder, works } = await start();
    writeFiles(folder, { "refresh.new/in the way": "" });
    expect(await failure(works())).toContain("could not be replaced");
    expect(await oidc.accepts(oidc.refreshTokens[0])).toBe(true);
  });

  test("is not held up by the lock of a run that was killed", async () => {
    const { file, works } = await start();
    mkdirSync(`${file}.lock`);
    utimesSync(`${file}.lock`, 0, 0);
    expect(await works()).toBe(true);
  });

  test("must be in a file", async () => {
    const source = TokenSource.oauth2({
      tokenUrl: "https://a.example",
      clientId: "cli",
      refreshToken: Secret.fromEnv("R"),
    });
    expect(await failure(logIn(source))).toContain("must be a Secret.fromFile");
  });
});
