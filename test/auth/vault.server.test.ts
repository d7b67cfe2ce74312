import { generateKeyPairSync, sign } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { Secret, TokenSource } from "cdktf-scripted";
import { aboutSeconds, brokerRun, lifeOf, logIn } from "../support/logins";
import { startVault } from "../support/vault";
import { until } from "../support/waiting";
import { failure } from "../support/world";

const appRoleAt = (address: string) =>
  TokenSource.vaultAppRole({
    address,
    roleId: Secret.fromEnv("VAULT_ROLE_ID"),
    secretId: Secret.fromEnv("VAULT_SECRET_ID"),
  });

test("Vault takes an AppRole and a JWT, refuses a wrong one, and revokes when asked", async () => {
  const { address, call, env, liveTokens } = await startVault(600);
  const appRole = appRoleAt(address);
  await logIn(appRole, { env, revoke: true });
  expect(await liveTokens()).toBe(0);
  const policies = async ({ VAULT_TOKEN }: Record<string, string>) =>
    (await call("GET", "auth/token/lookup-self", undefined, VAULT_TOKEN)).body.data.policies;
  expect(await policies(await logIn(appRole, { env }))).toContain("deployer");
  aboutSeconds(await lifeOf(appRole, { env }), 600);
  expect(await failure(logIn(appRole, { env: { ...env, VAULT_SECRET_ID: "wrong-id" } }))).toContain(
    "invalid role or secret ID",
  );

  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  await call("POST", "sys/auth/ci/jwt", { type: "jwt" });
  await call("POST", "auth/ci/jwt/config", {
    jwt_validation_pubkeys: [publicKey.export({ format: "pem", type: "spki" })],
  });
  await call("POST", "auth/ci/jwt/role/deploy", {
    role_type: "jwt",
    user_claim: "sub",
    bound_audiences: ["vault"],
    token_policies: ["by-jwt"],
  });
  const claims = [{ alg: "RS256" }, { sub: "ci", aud: "vault", exp: Math.floor(Date.now() / 1000) + 60 }];
  const signed = claims.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const ID = `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
  const byJwt = TokenSource.vaultJwt({
    address: `${address}/`,
    mount: "ci/jwt",
    role: "deploy",
    jwt: Secret.fromEnv("ID"),
  });
  expect(await policies(await logIn(byJwt, { env: { ID } }))).toContain("by-jwt");
});

test("a 403 leads to one new login, and a forbidden path costs no other step its token", async () => {
  const { address, call, addRole, liveTokens } = await startVault(600);
  const write = (name: string) => ({ baseUrl: address, path: `/v1/auth/userpass/users/${name}`, id: name });
  const user = { password: "a-password" };

  const twice = brokerRun(appRoleAt(address), { env: await addRole("twice", { token_num_uses: 2 }) });
  for (const name of ["a", "b", "c"]) expect((await twice.create(write(name), user)).failure).toBeUndefined();
  expect((await call("LIST", "auth/userpass/users")).body.data.keys).toEqual(["a", "b", "c"]);

  const forbidden = { baseUrl: address, path: "/v1/sys/auth/more" };
  const before = await liveTokens();
  const plain = brokerRun(appRoleAt(address), { env: await addRole("plain", {}) });
  expect((await plain.create(forbidden)).failure.cause).toContain("status 403");
  expect(await liveTokens()).toBe(before + 2);

  const once = brokerRun(appRoleAt(address), { env: await addRole("once", { secret_id_num_uses: 1 }) });
  expect((await once.create(forbidden)).failure.cause).toContain("status 403");
  expect((await once.create(write("d"), user)).failure).toBeUndefined();
});

test("a token is extended, even between steps, and replaced when it can be no longer", async () => {
  const { address, call, addRole } = await startVault(600);
  const runWith = async (name: string, settings: object) => {
    const run = brokerRun(appRoleAt(address), { env: await addRole(name, { token_ttl: 4, ...settings }) });
    const token = async () => (await run.open()).variables.VAULT_TOKEN;
    return { token, first: await token() };
  };
  const works = async (token: string) => (await call("GET", "secret/config", undefined, token)).status === 200;
  const once = await runWith("once", { secret_id_num_uses: 1 });
  const others = [
    await runWith("capped", { token_max_ttl: 5 }),
    await runWith("batch", { token_type: "batch" }),
    await runWith("bare", { token_no_default_policy: true }),
  ];
  await setTimeout(4000);
  for (const { first } of others) await until(async () => !(await works(first)), 30, 200);

  expect(await once.token()).toBe(once.first);
  expect(await works(once.first)).toBe(true);
  for (const { token } of others) expect(await works(await token())).toBe(true);
});

test("a revocation that cannot work is told at login, and one that failed at the end", async () => {
  const { address, call, addRole, liveTokens } = await startVault(600);
  const allow = async (name: string, ...paths: string[]) => {
    const policy = paths.map((path) => `path "${path}" { capabilities = ["update"] }`).join("\n");
    await call("PUT", `sys/policies/acl/${name}`, { policy });
    return { token_no_default_policy: true, token_policies: [name] };
  };
  const outcome = async (name: string, settings: object, uses = 0) => {
    const before = await liveTokens();
    const { open, caches } = brokerRun(appRoleAt(address), { env: await addRole(name, settings), revoke: true });
    const tokens = await open();
    for (let use = 0; use < uses; use++) await call("GET", "secret/config", undefined, tokens.variables.VAULT_TOKEN);
    const [atLogin, atEnd] = [tokens.takeWarnings().join(), (await caches.revoke()).join()];
    return { atLogin, atEnd, left: (await liveTokens()) - before };
  };
  const saying = (pattern: RegExp) => expect.stringMatching(pattern);
  const quiet = { atLogin: "", atEnd: "", left: 0 };

  expect(await outcome("usual", {})).toEqual(quiet);
  expect(await outcome("own", await allow("own", "auth/token/revoke-self", "sys/capabilities-self"))).toEqual(quiet);
  expect(await outcome("batch", { token_type: "batch" })).toEqual({
    ...quiet,
    atLogin: saying(/^prod\/auth: The token cannot be revoked.* a batch token/),
  });
  expect(await outcome("bare", { token_no_default_policy: true })).toEqual({
    atLogin: saying(/lacks the default policy/),
    atEnd: saying(/^prod\/auth: A token could not be revoked.* status 403/),
    left: 1,
  });
  expect(await outcome("asks", await allow("asks", "sys/capabilities-self"))).toEqual({
    atLogin: saying(/its policies do not allow it/),
    atEnd: "",
    left: 1,
  });
  expect(await outcome("blind", await allow("blind", "auth/token/revoke-self"))).toEqual({
    ...quiet,
    atLogin: saying(/may not be allowed to revoke itself/),
  });
  expect(await outcome("spent", { token_num_uses: 1 }, 1)).toMatchObject({
    atLogin: saying(/^prod\/auth: Vault allows this token only 1 use,/),
    atEnd: "",
  });
});

test("a token that a step creates ends with the broker's, which the log says, unless it is an orphan", async () => {
  const { address, call, addRole } = await startVault(600);
  await call("PUT", "sys/policies/acl/minter", { policy: 'path "auth/token/create*" { capabilities = ["update"] }' });
  const env = await addRole("minter", { token_policies: ["minter"] });
  for (const [path, lasts] of [
    ["create", false],
    ["create-orphan", true],
  ] as const) {
    const run = brokerRun(appRoleAt(address), { env, revoke: true });
    await run.create({ baseUrl: address, path: `/v1/auth/token/${path}`, id: "a" }, { display_name: path });
    expect(run.log().includes("Create it at auth/token/create-orphan")).toBe(!lasts);
    await run.caches.revoke();
    const { keys } = (await call("LIST", "auth/token/accessors")).body.data;
    const nameOf = async (accessor: string) =>
      (await call("POST", "auth/token/lookup-accessor", { accessor })).body.data.display_name;
    expect((await Promise.all(keys.map(nameOf))).includes(`token-${path}`)).toBe(lasts);
  }
});
