import { once, setMaxListeners } from "node:events";
import { type IncomingMessage, request as startRequest, validateHeaderName, validateHeaderValue } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { codeOf, UserError } from "../../core/diagnostics";
import type { Transport } from "../../state/broker";
import { urlProblem } from "../../values/url-policy";
import type { Host } from "../processes/host";
import { type Body, chunksOf, lengthOf } from "./body";
import { addressOf, dial } from "./dial";
import { proxyFor, tunnel } from "./proxy";
import { NetworkError, readReply, type Reply, REPLY_LIMIT, SentRequestError } from "./reply";
import { certificateProblem, startTls } from "./tls";

/** Node's own is 16 KiB, which long cookies and policies pass. */
const HEADER_LIMIT = 256 * 1024;

type HeaderFields = Readonly<Record<string, string>>;

export interface HttpRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: HeaderFields;
  readonly body?: Body;
  /**
   * The most bytes that the reply may have, after decompression.
   * @default 1 MiB
   */
  readonly replyLimit?: number;
  /** A longer reply is taken without its body, and is no error. */
  readonly mayBeLong?: boolean;
}

/** A URL as messages show it. A query may hold a credential. */
export function shownUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/** Of names that differ only in case, the last counts, as it is spelt. */
export function mergeHeaders(...layers: readonly (HeaderFields | undefined)[]): Record<string, string> {
  const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
  return Object.fromEntries(new Map(entries.map((entry) => [entry[0].toLowerCase(), entry])).values());
}

function checkRequest({ url, headers }: HttpRequest, { allowHttp }: Transport): void {
  const problem = urlProblem(url, allowHttp);
  if (problem) throw new UserError("request-invalid", `The URL ${problem}.`);
  for (const [name, value] of Object.entries(headers)) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw new UserError(
        "request-invalid",
        `The header ${JSON.stringify(name)} holds a line break or another character that HTTP does not allow.`,
      );
    }
  }
}

/** The name that the server's certificate must have. A Host header overrides the URL's. */
function serverName({ url, headers }: HttpRequest): string {
  const [, given = ""] = Object.entries(headers).findLast(([name]) => name.toLowerCase() === "host") ?? [];
  return addressOf(new URL(URL.canParse(`https://${given}`) ? `https://${given}` : url)).host;
}

async function exchange(socket: Socket, request: HttpRequest): Promise<Reply> {
  const { method, body, replyLimit = REPLY_LIMIT } = request;
  const { host, pathname, search } = new URL(request.url);
  const headers = mergeHeaders(
    { Host: host, "user-agent": "cdktf-scripted", accept: "application/json" },
    request.headers,
    body === undefined ? {} : { "content-length": String(lengthOf(body)) },
  );
  const sending = startRequest({
    method,
    path: pathname + search,
    headers,
    maxHeaderSize: HEADER_LIMIT,
    createConnection: () => socket,
  });
  sending.on("error", () => undefined);
  // A server may answer before it has it all, and the reply then says why.
  if (Array.isArray(body)) pipeline(chunksOf(body), sending).catch(() => undefined);
  else sending.end(body);
  const [message] = (await once(sending, "response")) as [IncomingMessage];
  return readReply(message, replyLimit, shownUrl(request.url)).catch((error: unknown) => {
    if (!request.mayBeLong || codeOf(error) !== "too-large") throw error;
    return { status: message.statusCode ?? 0, headers: message.headers, bytes: Buffer.alloc(0), text: "" };
  });
}

function failureOf(error: unknown, target: string, transport: Transport, connected: boolean): UserError {
  if (error instanceof UserError) return error;
  const code = codeOf(error);
  const problem = certificateProblem(code, target, transport);
  if (problem) return new (connected ? SentRequestError : UserError)("certificate", problem);
  const what = connected ? "broke off the connection" : "could not be reached";
  // Some servers hang up on a client certificate that they do not accept.
  const also = transport.certFile && code === "ECONNRESET" ? ', and that the server accepts "certFile"' : "";
  const message = `${target} ${what} (${code}). Check the URL and the network${also}, and run again.`;
  return new NetworkError("network", message, connected);
}

/**
 * Makes one request and follows no redirect. Each has a connection of its own, since a reused one that the server had
 * closed would leave it unknown whether a POST arrived.
 */
export async function send(
  request: HttpRequest,
  transport: Transport,
  host: Host,
  deadline: number,
  stop: AbortSignal = host.closing.signal,
): Promise<Reply> {
  checkRequest(request, transport);
  const url = new URL(request.url);
  const proxy = proxyFor(url, host.env);
  const target = shownUrl(request.url) + (proxy ? ` (through the proxy ${proxy.shown})` : "");
  const over = new AbortController();
  const { signal } = over;
  setMaxListeners(0, signal, stop);
  let connected = false;
  const attempt = async (): Promise<Reply> => {
    stop.throwIfAborted();
    const address = addressOf(url);
    const plain = await (proxy ? tunnel(proxy, address, transport.caFile, host, signal) : dial(address, signal));
    const socket = url.protocol === "https:" ? await startTls(plain, serverName(request), transport, host) : plain;
    signal.throwIfAborted();
    connected = true;
    return exchange(socket, request);
  };
  const end = (): void => over.abort();
  const timer = setTimeout(end, deadline - Date.now());
  stop.addEventListener("abort", end);
  try {
    // A name's look-up cannot be stopped, only left behind.
    return await Promise.race([attempt(), once(signal, "abort").then(() => Promise.reject(new Error()))]);
  } catch (error) {
    if (stop.aborted) throw new NetworkError("stopped", `The request to ${target} was stopped.`, connected);
    if (!signal.aborted) throw failureOf(error, target, transport, connected);
    const message = `${target} did not answer in time. Raise "timeout" if that is normal.`;
    throw new NetworkError("timed-out", message, connected);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", end);
    end();
  }
}
