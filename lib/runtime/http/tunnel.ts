import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIPv6, type Socket } from "node:net";
import { codeOf, UserError } from "../../core/errors";
import type { Host } from "../processes/host";
import { dial, type HostAndPort } from "./dial";
import type { ProxyServer } from "./proxy-rules";
import { NetworkError } from "./request-errors";
import { startTls } from "./tls";

const LOGIN_ADVICE = "Check the user name and password in that variable.";
const ROUTE_ADVICE = "Check the URL, or name the host in NO_PROXY.";

function authority({ host, port }: HostAndPort): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function refusal(proxy: ProxyServer, target: HostAndPort, answer: string, advice: string): UserError {
  const message = `The proxy ${proxy.shown} refused to connect to ${authority(target)} (${answer}). ${advice}`;
  // Repeating a rejected login is how accounts get locked.
  return advice === LOGIN_ADVICE ? new UserError("proxy", message) : new NetworkError("proxy", message, false);
}

async function askByConnect(socket: Socket, proxy: ProxyServer, target: HostAndPort): Promise<void> {
  const path = authority(target);
  const login = proxy.login && Buffer.from(`${proxy.login.username}:${proxy.login.password}`).toString("base64");
  const headers = { host: path, connection: "keep-alive", ...(login && { "proxy-authorization": `Basic ${login}` }) };
  const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(asking, "connect")) as [IncomingMessage];
  if (statusCode === 200) return;
  throw refusal(proxy, target, `status ${statusCode}`, statusCode === 407 ? LOGIN_ADVICE : ROUTE_ADVICE);
}

async function askBySocks(socket: Socket, proxy: ProxyServer, target: HostAndPort): Promise<void> {
  const { SocksClient } = await import("socks");
  const { host, port, login } = proxy;
  await SocksClient.createConnection({
    command: "connect",
    existing_socket: socket,
    proxy: { type: 5, host, port, userId: login?.username, password: login?.password },
    destination: target,
  }).catch(({ message }: Error) => {
    if (/authentication/i.test(message)) throw refusal(proxy, target, "login refused", LOGIN_ADVICE);
    throw refusal(proxy, target, /rejected connection - (\w+)$/.exec(message)?.[1] ?? "no SOCKS 5 reply", ROUTE_ADVICE);
  });
}

/**
 * A connection to the target through a proxy, which resolves the target's name. Plain HTTP is tunnelled too, since a
 * proxy's own 404 could otherwise pass for the API's, and an object would be taken for deleted.
 */
export async function tunnel(
  proxy: ProxyServer,
  target: HostAndPort,
  caFile: string | undefined,
  host: Host,
  signal: AbortSignal,
): Promise<Socket> {
  try {
    const plain = await dial(proxy, signal);
    const socket = proxy.scheme === "https" ? await startTls(plain, proxy.host, { caFile }, host) : plain;
    await (proxy.scheme === "socks5" ? askBySocks : askByConnect)(socket, proxy, target);
    return socket;
  } catch (error) {
    if (error instanceof UserError) throw error;
    const advice = "Check that variable, and that the proxy is running and trusted.";
    throw new NetworkError("proxy", `The proxy ${proxy.shown} could not be used (${codeOf(error)}). ${advice}`, false);
  }
}
