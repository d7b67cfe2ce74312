import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { afterTest } from "./clean-up";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}
/** Status, body and headers; or "drop" to break the connection. */
export type Answer = [number, unknown?, Record<string, string>?] | "drop";

export async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => {
    server.closeAllConnections();
    server.close();
  });
  return (server.address() as AddressInfo).port;
}

export async function serve(answer: (request: Seen) => Answer | Promise<Answer>) {
  const seen: Seen[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const entry = { method: request.method, url: request.url, headers: request.headers, body };
    seen.push(entry);
    const result = await answer(entry);
    if (result === "drop") return void response.destroy();
    const [status, reply, headers] = result;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof reply === "string" || Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, seen };
}

/** A loopback URL at which nothing listens. */
export async function deadUrl() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}
