import { createServer } from "node:http";
import { proxyFor } from "../../lib/runtime/http/proxy";
import { mayHaveArrived, NetworkError } from "../../lib/runtime/http/reply";
import { afterTest } from "../support/clean-up";
import { deadUrl, listen, serve } from "../support/http";
import { newCertificate, secureServer } from "./certificates";
import { forbidLookUps, httpProxy, socksProxy } from "./proxies";
import { ask, errorOf } from "./requests";

const API = "https://api.corp.test/things";
const PASSWORD = "planted p@ss/word";
const LOGIN = `ops:${encodeURIComponent(PASSWORD)}`;

beforeEach(() => forbidLookUps());

describe("the proxy is chosen as Terraform chooses it", () => {
  const chosen = (url: string, env: Record<string, string>) => {
    const proxy = proxyFor(new URL(url), env);
    return proxy ? `${proxy.scheme} ${proxy.host} ${proxy.port}` : "direct";
  };

  test.each<[string, Record<string, string>, string]>([
    [API, { HTTPS_PROXY: "gate.test:3128" }, "http gate.test 3128"],
    [API, { https_proxy: "gate.test" }, "http gate.test 80"],
    [API, { HTTPS_PROXY: "ops:pw@gate.test:3128" }, "http gate.test 3128"],
    [API, { HTTPS_PROXY: "[fd00::1]:3128" }, "http fd00::1 3128"],
    [API, { HTTPS_PROXY: "https://upper.test/", https_proxy: "lower.test" }, "https upper.test 443"],
    [API, { HTTPS_PROXY: "", https_proxy: "lower.test" }, "http lower.test 80"],
    [API, { HTTPS_PROXY: "socks5://gate.test" }, "socks5 gate.test 1080"],
    [API, { HTTPS_PROXY: "socks5h://gate.test:9050" }, "socks5 gate.test 9050"],
    [API, { HTTP_PROXY: "gate.test" }, "direct"],
    [API, { ALL_PROXY: "socks5://gate.test", all_proxy: "gate.test", npm_config_proxy: "gate.test" }, "direct"],
    [API, { HTTPS_PROXY: "gate.test", no_proxy: "corp.test" }, "direct"],
    [API, { HTTPS_PROXY: "gate.test", NO_PROXY: "other.test", no_proxy: "corp.test" }, "http gate.test 80"],
    ["http://api.corp.test", { http_proxy: "gate.test" }, "http gate.test 80"],
    ["http://api.corp.test", { HTTPS_PROXY: "gate.test" }, "direct"],
    ["https://localhost:8200", { HTTPS_PROXY: "gate.test" }, "direct"],
    ["https://127.8.9.1", { HTTPS_PROXY: "gate.test" }, "direct"],
    ["http://[::1]", { HTTP_PROXY: "gate.test" }, "direct"],
  ])("%s with %j: %s", (url, env, expected) => expect(chosen(url, env)).toBe(expected));

  test.each<[string, string[], string[]]>([
    ["corp.test", ["corp.test", "a.b.corp.test:8443"], ["notcorp.test", "corp.test.other.test"]],
    [".corp.test", ["api.corp.test"], ["corp.test"]],
    ["*.corp.test", ["api.corp.test"], ["corp.test"]],
    [" other.test , CORP.Test,", ["corp.test", "other.test"], ["third.test"]],
    ["corp.test:443", ["api.corp.test"], ["api.corp.test:8443"]],
    ["bücher.test", ["shop.bücher.test"], ["bucher.test"]],
    ["other.test,*", ["corp.test", "10.1.2.3"], []],
    ["10.0.0.0/8", ["10.1.2.3:8443"], ["11.1.2.3", "corp.test", "[fd00::1]"]],
    ["10.1.2.3:8443", ["10.1.2.3:8443"], ["10.1.2.3", "10.1.2.4:8443"]],
    ["fd00::/8", ["[fd00::1]"], ["[fc00::1]"]],
    ["fd00:0::1,[fd00::2]:443", ["[fd00::1]", "[fd00::2]"], ["[fd00::2]:8443"]],
    ["10.0.0.0/99,:443,.,2.3,a b", [], ["10.1.2.3", "corp.test"]],
  ])("NO_PROXY=%j exempts %j and not %j", (NO_PROXY, exempt, proxied) => {
    const isDirect = (host: string) => chosen(`https://${host}`, { HTTPS_PROXY: "gate.test", NO_PROXY }) === "direct";
    expect([...exempt, ...proxied].filter(isDirect)).toEqual(exempt);
  });

  test.each([
    "socks4://ops:planted-password@gate.test",
    "http://ops:planted-password/@gate.test",
    "ops:12/planted@gate.test",
  ])("%s is refused, and not quoted", (HTTPS_PROXY) =>
    expect(() => chosen(API, { HTTPS_PROXY })).toThrow(/^HTTPS_PROXY is not a proxy's address(?!.*planted)/),
  );
});

test("HTTPS goes through HTTPS_PROXY, which alone gets its password, and loopback does not", async () => {
  const { url, port, caFile } = await secureServer();
  const { address, asked } = await httpProxy(port);
  const options = { caFile, env: { HTTPS_PROXY: `${LOGIN}@${address}` } };
  await ask(url, options);
  expect(asked).toEqual([]);
  expect(JSON.parse((await ask(API, options)).text)).toMatchObject({
    servername: "api.corp.test",
    host: "api.corp.test",
  });
  expect(asked).toEqual([{ target: "api.corp.test:443", login: `ops:${PASSWORD}` }]);
  expect((await errorOf(ask("https://other.test", options))).message).toContain("it is for another name");
});

test("plain HTTP is tunnelled too, and the API's own 404 is a reply", async () => {
  const api = await serve(() => [404]);
  const { address, asked } = await httpProxy(Number(new URL(api.url).port));
  const reply = await ask("http://api.corp.test:8080/a?b=1", {
    allowHttp: true,
    env: { http_proxy: `${LOGIN}@${address}` },
  });
  expect([reply.status, asked[0].target]).toEqual([404, "api.corp.test:8080"]);
  expect(api.seen).toMatchObject([{ url: "/a?b=1", headers: { host: "api.corp.test:8080" } }]);
  expect(api.seen[0].headers["proxy-authorization"]).toBeUndefined();
});

test("a proxy may itself be behind TLS", async () => {
  const { port, caFile } = await secureServer();
  const tls = newCertificate("proxy");
  const env = { HTTPS_PROXY: `https://${(await httpProxy(port, { tls })).address}` };
  expect((await ask(API, { caFile, env: { ...env, SSL_CERT_FILE: tls.certFile } })).status).toBe(200);
  expect(await errorOf(ask(API, { caFile, env }))).toMatchObject({
    code: "network",
    message: expect.stringContaining("SELF_SIGNED"),
  });
});

test("a SOCKS 5 proxy gets the name to resolve, with or without a login", async () => {
  const { port, caFile } = await secureServer();
  const [open, guarded] = [await socksProxy(port), await socksProxy(port, { login: `ops:${PASSWORD}` })];
  for (const HTTPS_PROXY of [`socks5://${open.address}`, `socks5://${LOGIN}@${guarded.address}`])
    expect((await ask(API, { caFile, env: { HTTPS_PROXY } })).status).toBe(200);
  const plain = await socksProxy(Number(new URL((await serve(() => [201])).url).port));
  expect(
    (await ask("http://api.corp.test", { allowHttp: true, env: { HTTP_PROXY: `socks5://${plain.address}` } })).status,
  ).toBe(201);
  expect([open.asked, guarded.asked, plain.asked]).toEqual([
    ["api.corp.test:443"],
    ["api.corp.test:443"],
    ["api.corp.test:80"],
  ]);
});

test.each<[string, string, (port: number) => Promise<{ address: string }>]>([
  ["status 404", "http", (port) => httpProxy(port, { status: 404 })],
  ["status 204", "http", (port) => httpProxy(port, { status: 204 })],
  ["status 407). Check the user name", "http", (port) => httpProxy(port, { status: 407 })],
  ["status 502", "http", (port) => httpProxy(port, { status: 502 })],
  ["login refused", "socks5", (port) => socksProxy(port, { login: "ops:another" })],
  ["HostUnreachable", "socks5", (port) => socksProxy(port, { reply: 4 })],
  ["ECONNREFUSED", "http", async () => ({ address: new URL(await deadUrl()).host })],
])("a proxy's failure (%s) is never the API's reply, and names the proxy", async (cause, scheme, start) => {
  const api = await serve(() => [200]);
  const { address } = await start(Number(new URL(api.url).port));
  const proxy = `${scheme}://${LOGIN}@${address}`;
  for (const url of [API, "http://api.corp.test"]) {
    const error = await errorOf(
      ask(url, { method: "DELETE", allowHttp: true, env: { HTTPS_PROXY: proxy, HTTP_PROXY: proxy } }),
    );
    const isRetried = !/407|login/.test(cause);
    expect([error instanceof NetworkError, error.code, mayHaveArrived(error)]).toEqual([isRetried, "network", false]);
    expect(error.message).toContain(`The proxy ${scheme}://${address} (HTTP`);
    expect(error.message).toContain(cause);
    expect(error.message).not.toContainSecret(PASSWORD);
  }
  expect(api.seen).toEqual([]);
});

test("a proxy that never answers meets the time limit", async () => {
  const silent = createServer().on("connect", (_, socket) => afterTest(() => socket.destroy()));
  const error = await errorOf(ask(API, { seconds: 0.2, env: { HTTPS_PROXY: `127.0.0.1:${await listen(silent)}` } }));
  expect([error.code, mayHaveArrived(error)]).toEqual(["timed-out", false]);
  expect(error.message).toContain("through the proxy");
});
