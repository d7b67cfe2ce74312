import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script, Secret, TokenBroker, TokenSource, trackRemovals } from "cdktf-scripted";
import { Api } from "../support/api";
import { writeFiles } from "../support/clean-up";
import { serve } from "../support/http";
import { aboutSeconds, lifeOf, logIn } from "../support/logins";
import { failure, ONE_ENGINE, world } from "../support/world";

const PASSWORD = "planted-session-password";

/** A session lasts for `uses` requests, and its CSRF token is good for no other. */
async function sessionApi(uses: number) {
  const sessions = new Map<string, { csrf: string; left: number }>();
  const mismatches: string[] = [];
  const api = await Api.start(() => true);
  api.intercept = ({ url, body, headers }) => {
    if (url === "/login") {
      if (new URLSearchParams(body).get("password") !== PASSWORD) return [200, {}];
      const [id, csrf] = [`${randomUUID()}%3D`, randomUUID()];
      sessions.set(id, { csrf, left: uses });
      return [200, { csrf }, { "set-cookie": ["theme=dark", `session=${id}; HttpOnly; Max-Age=900`] as never }];
    }
    const session = sessions.get(headers.cookie?.replace("session=", ""));
    if (headers.authorization || (session && session.csrf !== headers["x-csrf"])) mismatches.push(url);
    return session && session.left-- > 0 ? undefined : [403, { error: "sign in" }];
  };
  const source = TokenSource.http({
    url: `${api.url}/login`,
    form: { username: "ci", password: Secret.fromEnv("PW") },
    cookies: { SESSION: "session" },
    variables: { CSRF: "csrf" },
  });
  const secrets = () => [PASSWORD, ...[...sessions].flatMap(([id, { csrf }]) => [id, csrf])];
  return { api, source, sessions, mismatches, secrets };
}

test.each(ONE_ENGINE)(
  "%s: a cookie and its CSRF token are renewed together, also for a destroy from state",
  async (engine) => {
    const { api, source, sessions, mismatches, secrets } = await sessionApi(5);
    const { code, deployment, env } = await world(engine);
    env.PW = PASSWORD;
    const things = (size: number) =>
      code(({ stack, rest }) => {
        const auth = new TokenBroker(stack, "session", { source });
        const headers = {
          Cookie: Secret.join("session=", Secret.fromBroker(auth, "SESSION")),
          "X-CSRF": Secret.fromBroker(auth, "CSRF"),
        };
        rest("a", { baseUrl: api.url, auth, headers, read: true, body: { size } });
        rest("b", { baseUrl: api.url, auth, headers, read: true, body: { size } });
        rest("c", { baseUrl: api.url, auth: undefined, headers, read: true, body: { size } });
      }).deploy({ env: { SCRIPTED_LOG: "debug" } });
    await things(1);
    expect(sessions.size).toBeGreaterThan(1);
    await things(2);
    expect([...api.things.values()].map(({ size }) => size)).toEqual([2, 2, 2]);
    expect((await deployment.plan()).changes).toEqual({});
    await code(({ stack }) => trackRemovals(stack)).deploy();
    expect([api.names(), mismatches]).toEqual([[], []]);
    expect(deployment).not.toContainSecret(...secrets());
  },
);

test("a session lasts as its cookie does, and a login that sets none says so", async () => {
  const { source } = await sessionApi(1);
  aboutSeconds(await lifeOf(source, { env: { PW: PASSWORD } }), 900);
  expect(await failure(logIn(source, { env: { PW: "wrong-password" } }))).toContain('sets no cookie "session"');
});

test("a sign-in form may answer with a redirect, which is not followed", async () => {
  const { url, seen } = await serve(() => [302, "", { location: "/home", "set-cookie": "sid=planted-sid; Path=/" }]);
  expect(await logIn(TokenSource.http({ url, form: {}, cookies: { SID: "sid" } }))).toEqual({ SID: "planted-sid" });
  expect(seen).toHaveLength(1);
});

test.each(ONE_ENGINE)(
  "%s: a key in the query is in no log, message or state, and a destroy from state sends it",
  async (engine) => {
    const key = "planted key/with+signs&more";
    const { code, deployment, env } = await world(engine);
    const api = await Api.start(() => true);
    let isRefusing = true;
    api.intercept = ({ url }) => {
      if (new URL(url, api.url).searchParams.get("key") !== key) return [401, {}];
      return isRefusing ? [400, { error: `no good: ${url}` }] : undefined;
    };
    Object.assign(env, { API_KEY: key, SCRIPTED_LOG: "debug" });
    code(({ rest }) =>
      rest("a", { baseUrl: api.url, auth: undefined, read: true, query: { v: 2, key: Secret.fromEnv("API_KEY") } }),
    );
    expect(await failure(deployment.deploy())).toContain("no good");
    isRefusing = false;
    await deployment.deploy();
    // That it is gone has a witness: the same read without the key is refused.
    api.things.clear();
    await deployment.deploy();
    expect(api.names()).toEqual(["a"]);
    await code(({ stack }) => trackRemovals(stack)).deploy();
    expect(api.names()).toEqual([]);
    expect(deployment).not.toContainSecret(key, encodeURIComponent(key), "with%2Bsigns");
  },
);

test.each(ONE_ENGINE)(
  "%s: a password reaches the API inside a URL, and new text around it is an update",
  async (engine) => {
    const password = "planted p@ss/wörd:#1";
    const { apply, api, deployment, env } = await world(engine);
    env.PW = password;
    api.present = (thing) => ({ ...thing, uri: undefined });
    const database = (host: string) =>
      apply(({ rest }) => {
        const value = Secret.join(
          "postgresql://bi:",
          Secret.urlEncoded(Secret.fromEnv("PW")),
          "@",
          host,
          "/",
          rest("db").outputs.id as string,
        );
        rest("a", { read: true, secrets: { uri: { value, version: "1" } } });
      });
    const held = () => new URL(api.things.get("id-2").uri as string);
    await database("one");
    expect([decodeURIComponent(held().password), held().host, held().pathname]).toEqual([password, "one", "/id-1"]);
    expect(await database("one")).toEqual([]);
    expect(await database("two")).toEqual(["PUT a"]);
    expect(held().host).toBe("two");
    await deployment.destroy();
    expect(deployment).not.toContainSecret(password, encodeURIComponent(password));
  },
);

test.each(ONE_ENGINE)("%s: a PEM key is a broker's variable, whole, and no line of it is shown", async (engine) => {
  const pem = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
    format: "pem",
    type: "pkcs8",
  }) as string;
  const { code, deployment, project } = await world(engine);
  writeFiles(project, { "key.pem": pem.replaceAll("\n", "\r\n") });
  const script = Script.sh(`printf '%s\\n' "$SSH_KEY" | tee got.pem | sed -n 2,3p`);
  await code(({ stack, thing }) => {
    const auth = new TokenBroker(stack, "key", { source: TokenSource.fromFile("key.pem"), variable: "SSH_KEY" });
    thing("a", { auth, outputs: {}, create: script, destroy: script });
  }).deploy();
  expect(readFileSync(join(project, "got.pem"), "utf8")).toBe(pem);
  await deployment.destroy();
  expect(deployment).not.toContainSecret(...pem.split("\n").slice(1, 3));
  expect(await failure(logIn(TokenSource.fromEnv("KEY"), { env: { KEY: pem } }))).toContain('"variable"');
});
