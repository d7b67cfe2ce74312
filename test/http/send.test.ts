import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { withRetries } from "../../lib/runtime/http/retries";
import { mayHaveArrived } from "../../lib/runtime/http/reply";
import { afterTest } from "../support/clean-up";
import { deadUrl, listen, serve } from "../support/http";
import { forbidLookUps } from "./proxies";
import { ask, errorOf } from "./requests";

/** Answers with these bytes, or with those of the request. */
async function serveBytes(reply?: Buffer, encoding = "identity") {
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    result.count++;
    response.writeHead(200, { "content-encoding": encoding }).end(reply ?? body);
  });
  const result = { url: `http://127.0.0.1:${await listen(server)}`, count: 0 };
  return result;
}

test("bytes go and come unchanged", async () => {
  const body = Uint8Array.of(0, 255, 0xc3, 10);
  expect([...(await ask((await serveBytes()).url, { method: "POST", body })).bytes]).toEqual([...body]);
});

test("of headers that differ only in case, the last is sent", async () => {
  const { url, seen } = await serve(() => [200]);
  const headers = { Accept: "text/csv", accept: "text/plain", "User-Agent": "mine", "Content-Length": "99" };
  await ask(url, { method: "POST", headers, body: "é" });
  expect(seen[0].headers).toMatchObject({ accept: "text/plain", "user-agent": "mine", "content-length": "2" });
});

test.each([
  ["gzip", gzipSync],
  ["X-GZIP", gzipSync],
  ["deflate", deflateSync],
  ["br", brotliCompressSync],
  ["utf-8", Buffer.from],
])("a reply marked as %s keeps its id", async (encoding, pack: (text: string) => Buffer) => {
  const { text, bytes } = await ask((await serveBytes(pack('{"id":"é"}'), encoding)).url);
  expect([text, bytes.toString()]).toEqual(['{"id":"é"}', '{"id":"é"}']);
});

test("an empty reply that is marked as gzip is empty, and the limit is on what comes out", async () => {
  expect((await ask((await serveBytes(Buffer.alloc(0), "gzip")).url)).text).toBe("");
  const { url } = await serveBytes(gzipSync(randomBytes(1000)), "gzip");
  expect((await ask(url, { replyLimit: 1000 })).bytes).toHaveLength(1000);
  expect((await errorOf(ask(url, { replyLimit: 999 }))).message).toContain("more than 999 bytes");
  const large = await serveBytes(Buffer.alloc(2 << 20));
  expect((await ask(large.url, { replyLimit: 2 << 20 })).bytes.length).toBe(2 << 20);
});

test.each([
  ["over the limit", Buffer.alloc((1 << 20) + 1), "identity", "too-large"],
  ["that unpacks to over the limit", gzipSync(Buffer.alloc(8 << 20)), "gzip", "too-large"],
  ["of gzip that is cut short", gzipSync("x".repeat(99)).subarray(0, -9), "gzip", "reply-invalid"],
  ["that is no gzip", Buffer.from("{}"), "gzip", "reply-invalid"],
])("after a reply %s, the request may have arrived and is not repeated", async (_, reply, encoding, code) => {
  const server = await serveBytes(reply, encoding);
  const error = await errorOf(withRetries(() => ask(server.url), { deadline: Infinity, repeatable: true }));
  expect([error.code, mayHaveArrived(error), server.count]).toEqual([code, true, 1]);
});

test("a failure says whether the request may have arrived", async () => {
  const outcome = async (...args: Parameters<typeof ask>) => {
    const error = await errorOf(ask(...args));
    return [error.code, mayHaveArrived(error)];
  };
  const stop = new AbortController();
  const stopping = await serve(() => new Promise(() => stop.abort()));
  const cut = createServer((_, response) => response.write("{", () => response.destroy()));
  expect(await outcome(await deadUrl())).toEqual(["network", false]);
  expect(await outcome((await serve(() => "drop")).url)).toEqual(["network", true]);
  expect(await outcome(`http://127.0.0.1:${await listen(cut)}`)).toEqual(["network", true]);
  expect(await outcome(stopping.url, { stop: stop.signal })).toEqual(["stopped", true]);
  expect(await outcome(stopping.url, { stop: stop.signal })).toEqual(["stopped", false]);
  expect(await outcome(stopping.url, { headers: { a: "b\n" } })).toEqual(["request-invalid", false]);
  expect([stopping.seen.length, mayHaveArrived(new Error()), mayHaveArrived(undefined)]).toEqual([1, false, false]);
});

describe("of a host's several addresses", () => {
  /** Each address takes its milliseconds to reach its server, or never does. */
  function withRoutes(routes: Record<string, { after: number; url: string } | "lost">) {
    forbidLookUps({ "api.corp.test": Object.keys(routes) });
    const { connect } = net;
    const spy = jest.spyOn(net, "connect").mockImplementation(((options: net.TcpNetConnectOpts) => {
      const route = routes[options.host];
      if (route === "lost") return connect({ ...options, host: "lost", lookup: () => undefined });
      const lookup = (_name: string, _options: unknown, found: (...args: unknown[]) => void) =>
        setTimeout(found, route.after, null, "127.0.0.1", 4);
      return connect({
        ...options,
        host: "slow",
        port: Number(new URL(route.url).port),
        autoSelectFamily: false,
        lookup,
      });
    }) as never);
    afterTest(() => spy.mockRestore());
    return ask("http://api.corp.test", { allowHttp: true });
  }

  test("a distant one is waited for, while the next is tried", async () => {
    const { url } = await serve(() => [201]);
    const routes = { "127.0.0.2": { after: 600, url }, "127.0.0.3": { after: 0, url: await deadUrl() } };
    expect((await withRoutes(routes)).status).toBe(201);
  });

  test("one that is lost does not hold up the next, and the request is sent once", async () => {
    const { url, seen } = await serve(() => [201]);
    const reply = await withRoutes({
      "127.0.0.2": "lost",
      "127.0.0.3": { after: 300, url },
      "127.0.0.4": { after: 0, url },
    });
    expect([reply.status, seen.length]).toEqual([201, 1]);
  });
});
