import { once, setMaxListeners } from "node:events";
import { type IncomingMessage, request as startRequest, validateHeaderName, validateHeaderValue } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { codeOf, TransientError, UserError } from "../../core/diagnostics";
import type { Transport } from "../../state/broker";
import { urlProblem } from "../../values/url-policy";
import type { Host } from "../processes/host";
import { type Body, chunksOf, lengthOf } from "./body";
import { addressOf, dial } from "./dial";
import { proxyFor, tunnel } from "./proxy";
import {
  NetworkError,
  type Patience,
  readReply,
  type Reply,
  REPLY_LIMIT,
  SentRequestError,
  SilenceError,
} from "./reply";
import { certificateProblem, startTls } from "./tls";

/** Node's own is 16 KiB, which long cookies and policies pass. */
const HEADER_LIMIT = 256 * 1024;
/** Seconds for the check of a host at which a request has timed out. */
const CHECK = { shortest: 2, longest: 10 };
const ENDLESS: Patience = { toConnect: Infinity, onceConnected: Infinity };
const NO_ANSWER = 'did not answer in time. Raise "timeout" if that is normal.';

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

async function exchange(socket: Socket, request: HttpRequest, onAnswer: () => void): Promise<Reply> {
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
  onAnswer();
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

/** The limits of one attempt. */
interface Bounds {
  readonly deadline: number;
  readonly stop: AbortSignal;
  readonly patience: Patience;
}

async function sendWithin(request: HttpRequest, transport: Transport, host: Host, bounds: Bounds): Promise<Reply> {
  const { deadline, stop, patience } = bounds;
  const url = new URL(request.url);
  const [proxy, liveness] = [proxyFor(url, host.env), host.origins.of(url)];
  const target = shownUrl(request.url) + (proxy ? ` (through the proxy ${proxy.shown})` : "");
  const over = new AbortController();
  const { signal } = over;
  setMaxListeners(0, signal, stop);
  const start = Date.now();
  let connected = false;
  const end = (): void => over.abort();
  const cut = (): void => over.abort(new SilenceError("timed-out", `${target} ${NO_ANSWER}`, connected));
  const timer = setTimeout(end, deadline - start);
  const connecting = patience.toConnect < Infinity ? setTimeout(cut, patience.toConnect * 1000) : undefined;
  const attempt = async (): Promise<Reply> => {
    stop.throwIfAborted();
    const address = addressOf(url);
    const plain = await (proxy ? tunnel(proxy, address, transport.caFile, host, signal) : dial(address, signal));
    const socket = url.protocol === "https:" ? await startTls(plain, serverName(request), transport, host) : plain;
    signal.throwIfAborted();
    connected = true;
    clearTimeout(connecting);
    if (patience.onceConnected < Infinity) socket.setTimeout(patience.onceConnected * 1000, cut);
    return exchange(socket, request, () => liveness.heard());
  };
  stop.addEventListener("abort", end);
  try {
    // A name's look-up cannot be stopped, only left behind.
    return await Promise.race([attempt(), once(signal, "abort").then(() => Promise.reject(new Error()))]);
  } catch (error) {
    if (stop.aborted) throw new NetworkError("stopped", `The request to ${target} was stopped.`, connected);
    if (signal.reason instanceof SilenceError) throw signal.reason;
    if (signal.aborted || codeOf(error) === "ETIMEDOUT") liveness.missed(start);
    if (!signal.aborted) throw failureOf(error, target, transport, connected);
    throw new NetworkError("timed-out", `${target} ${NO_ANSWER}`, connected);
  } finally {
    for (const one of [timer, connecting]) clearTimeout(one);
    stop.removeEventListener("abort", end);
    end();
  }
}

/** Asks for the host's root, with no credential. Any answer will do, and so will a failure that costs no wait. */
function isSilent(origin: string, transport: Transport, host: Host, deadline: number): Promise<boolean> {
  const seconds = Math.min(CHECK.longest, Math.max(CHECK.shortest, (deadline - Date.now()) / 2000));
  const bounds = { deadline: Date.now() + seconds * 1000, stop: host.closing.signal, patience: ENDLESS };
  return sendWithin({ url: `${origin}/`, method: "GET", headers: {}, replyLimit: 1 }, transport, host, bounds).then(
    () => false,
    (error: unknown) => codeOf(error) === "timed-out",
  );
}

/**
 * Makes one request and follows no redirect. Each has a connection of its own, since a reused one that the server had
 * closed would leave it unknown whether a POST arrived. Nothing is sent to a host that has stopped answering.
 */
export async function send(
  request: HttpRequest,
  transport: Transport,
  host: Host,
  deadline: number,
  stop: AbortSignal = host.closing.signal,
  patience: Patience = ENDLESS,
): Promise<Reply> {
  checkRequest(request, transport);
  const url = new URL(request.url);
  if (await host.origins.of(url).isDead(() => isSilent(url.origin, transport, host, deadline))) {
    throw new TransientError(
      "network",
      `${url.origin} answers nothing: an earlier request timed out, and so did a check of the host. This request was not sent. ` +
        "Check the server and the network, and run again.",
    );
  }
  return sendWithin(request, transport, host, { deadline, stop, patience });
}
