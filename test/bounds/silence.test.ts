import { closeSync, openSync, truncateSync, writeSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTcpServer, type AddressInfo } from "node:net";
import { once } from "node:events";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { Secret, TokenSource } from "cdktf-scripted";
import { stepServices } from "../../lib/drivers/function/step-services";
import { mayHaveArrived, type Patience, SilenceError } from "../../lib/runtime/http/reply";
import { type RetryPolicy, withRetries } from "../../lib/runtime/http/retries";
import { send } from "../../lib/runtime/http/send";
import type { Host } from "../../lib/runtime/processes/host";
import { prepare } from "../../lib/runtime/steps/perform";
import { errorOf } from "../http/requests";
import { agentOn, restObject, routes } from "../support/agent";
import { afterTest, scratchFolder } from "../support/clean-up";
import { type Answer, listen, serve } from "../support/http";
import { logIn, newHost } from "../support/logins";

const never = () => new Promise<never>(() => undefined);

function lostOnce(answer: Answer) {
  let count = 0;
  return () => (count++ === 0 ? never() : answer);
}

function ask(host: Host, method: string, url: string, seconds = 60, patience?: Patience) {
  return send({ url, method, headers: {} }, {}, host, Date.now() + seconds * 1000, undefined, patience);
}

test("a read, a delete, a login and a function's GET are sent again if their reply is lost, and a POST is not", async () => {
  const thing = { id: "1", name: "a" };
  const props = { body: { name: "a" }, timeout: "8s" };
  const read = async () => {
    const object = await restObject(
      { ...props, read: true },
      routes({ POST: [201, thing], "GET /things/1": lostOnce([200, thing]) }),
    );
    await object.create();
    expect(object.takeRequests().filter((one) => one.endsWith("/1"))).toHaveLength(2);
    expect(object.log).toContain("no reply came, so trying again");
  };
  const destroy = async () => {
    const object = await restObject(props, routes({ POST: [201, thing], DELETE: lostOnce([204]) }));
    await object.create();
    await object.destroy();
    expect(object.takeRequests()).toEqual(["POST /things", "DELETE /things/1", "DELETE /things/1"]);
  };
  const create = async () => {
    const object = await restObject(props, routes({ POST: () => setTimeout<Answer>(2500, [201, thing]) }));
    await object.create();
    expect(object.takeRequests()).toEqual(["POST /things"]);
  };
  const login = async () => {
    const { url } = await serve(lostOnce([200, { access_token: "a-token" }]));
    const source = TokenSource.oauth2({
      tokenUrl: url,
      clientId: "ci",
      clientSecret: Secret.fromEnv("S"),
      timeout: "8s",
    });
    expect(await logIn(source, { env: { S: "a-secret" } })).toEqual({ ACCESS_TOKEN: "a-token" });
  };
  const fetch = async () => {
    const { url } = await serve(lostOnce([200]));
    const request = { name: "a", step: "read", connection: { brokers: [] }, inputs: {}, timeout: 3 } as never;
    const runtime = await prepare({ agent: agentOn(newHost()), output: new PassThrough() }, request);
    const services = stepServices(request, runtime, new AbortController().signal, () => undefined);
    expect((await services.fetch({ url, method: "GET", headers: {} } as never)).status).toBe(200);
  };
  await Promise.all([read(), destroy(), create(), login(), fetch()]);
});

test.each<[string, Partial<RetryPolicy>, number[]]>([
  ["a read", { onlyReads: true }, [30, 60, 120, 240, Infinity]],
  ["a write that can be repeated", { repeatable: true }, [300, 300, Infinity]],
  ["a write with one attempt", { repeatable: true, retry: { attempts: 1, delay: 0 } }, [Infinity]],
  ["any other write", {}, [Infinity]],
])("of 20 minutes, %s leaves at least half to its last attempt", async (_, policy, expected) => {
  let now = 0;
  const clock = jest.spyOn(Date, "now").mockImplementation(() => now);
  afterTest(() => clock.mockRestore());
  const limits: number[] = [];
  const attempt = async ({ onceConnected }: Patience) => {
    limits.push(onceConnected);
    if (onceConnected === Infinity) return { status: 200, headers: {} } as never;
    now += onceConnected * 1000;
    throw new SilenceError("timed-out", "", true);
  };
  await withRetries(attempt, { deadline: 1_200_000, repeatable: false, retry: { attempts: 4, delay: 0 }, ...policy });
  expect(limits).toEqual(expected);
});

test("a reply that keeps coming is not cut, and a handshake that is lost is, with nothing in doubt", async () => {
  const dripping = createServer(async (_, response) => {
    for (let count = 0; count < 30; count++) await setTimeout(40, response.write("x"));
    response.end();
  });
  const mute = createTcpServer((socket) => socket.resume());
  await once(mute.listen(0, "127.0.0.1"), "listening");
  afterTest(() => mute.close());
  const [reply, error] = await Promise.all([
    ask(newHost(), "GET", `http://127.0.0.1:${await listen(dripping)}`, 60, { toConnect: 30, onceConnected: 1 }),
    errorOf(
      ask(newHost(), "POST", `https://127.0.0.1:${(mute.address() as AddressInfo).port}`, 60, {
        toConnect: 0.2,
        onceConnected: Infinity,
      }),
    ),
  ]);
  expect([reply.text.length, error instanceof SilenceError, mayHaveArrived(error)]).toEqual([30, true, false]);
});

test("an upload of 50 MB is read from its file only as the server takes it", async () => {
  const [path, size] = [join(scratchFolder({ upload: "" }), "upload"), 50_000_000];
  truncateSync(path, size);
  const server = createServer(async (request, response) => {
    let [length, last] = [0, 0];
    for await (const chunk of request as AsyncIterable<Buffer>) {
      if (length === 0) {
        const file = openSync(path, "r+");
        writeSync(file, "!", size - 1);
        closeSync(file);
      }
      [length, last] = [length + chunk.length, chunk.at(-1)];
    }
    response.end(`${length}${String.fromCharCode(last)}`);
  });
  const request = {
    url: `http://127.0.0.1:${await listen(server)}`,
    method: "PUT",
    headers: {},
    body: [{ path, size }],
  };
  expect((await send(request, {}, newHost(), Date.now() + 60_000)).text).toBe(`${size}!`);
});

describe("after a request has timed out", () => {
  test("at a host that answers nothing, the rest are not sent, until it is checked again", async () => {
    let isDead = true;
    const [host, { url, seen }] = [newHost(), await serve(() => (isDead ? never() : [200]))];
    expect((await errorOf(ask(host, "GET", `${url}/a`, 0.6))).code).toBe("timed-out");
    const post = () =>
      errorOf(withRetries(() => ask(host, "POST", `${url}/b`, 4), { deadline: Infinity, repeatable: false }));
    const errors = [...(await Promise.all([post(), post()])), await post()];
    expect(errors.map((error) => [error.message.includes("answers nothing"), mayHaveArrived(error)])).toEqual(
      Array(3).fill([true, false]),
    );
    expect(seen.map((one) => `${one.method} ${one.url}`)).toEqual(["GET /a", "GET /"]);
    expect((await ask(host, "GET", (await serve(() => [200])).url)).status).toBe(200);

    isDead = false;
    const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
    afterTest(() => clock.mockRestore());
    expect((await ask(host, "POST", `${url}/b`)).status).toBe(200);
  });

  test("one slow endpoint does not make its host dead, even if nothing else was asked of it", async () => {
    const [host, { url, seen }] = [newHost(), await serve(routes({ "GET /slow": never, POST: [201] }))];
    await errorOf(ask(host, "GET", `${url}/slow`, 0.6));
    for (const path of ["/a", "/b"]) expect((await ask(host, "POST", url + path)).status).toBe(201);
    expect(seen.map((one) => one.url)).toEqual(["/slow", "/", "/a", "/b"]);
  });
});
