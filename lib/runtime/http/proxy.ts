// A proxy is chosen by the rules of Go's httpproxy package, so that one environment serves Terraform, its providers and us.
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { BlockList, isIP, isIPv6, type Socket } from "node:net";
import { unescape } from "node:querystring";
import { domainToASCII } from "node:url";
import { codeOf, UserError } from "../../core/diagnostics";
import { isLoopback } from "../../values/url-policy";
import type { Host } from "../processes/host";
import type { Environment } from "../processes/processes";
import { addressOf, dial, type HostAndPort } from "./dial";
import { NetworkError } from "./reply";
import { startTls } from "./tls";

interface ProxyServer extends HostAndPort {
  readonly scheme: "http" | "https" | "socks5";
  readonly login?: { readonly username: string; readonly password: string };
  /** For messages: its address and the variable that names it. */
  readonly shown: string;
}

const SCHEMES: Readonly<Record<string, ProxyServer["scheme"]>> = {
  "http:": "http",
  "https:": "https",
  "socks5:": "socks5",
  "socks5h:": "socks5",
};

/** The variable that counts, of the upper and the lower case one. */
function setting(env: Environment, upperCase: string): { name: string; value: string } {
  const name = env[upperCase] ? upperCase : upperCase.toLowerCase();
  return { name, value: env[name]?.trim() ?? "" };
}

function parseProxy(name: string, value: string): ProxyServer {
  const text = /^\w+:\/\//.test(value) ? value : `http://${value}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const scheme = url && SCHEMES[url.protocol];
  // An "@" past the host means that a password was cut at a "/", "?" or "#", and that the host is a part of the login.
  if (!url?.hostname || !scheme || (url.pathname + url.search + url.hash).includes("@")) {
    throw new UserError(
      "network",
      `${name} is not a proxy's address. Use host:port, or an http://, https:// or socks5:// URL whose password is URL-encoded.`,
    );
  }
  const login = { username: unescape(url.username), password: unescape(url.password) };
  return {
    ...addressOf(url),
    scheme,
    login: login.username || login.password ? login : undefined,
    shown: `${url.protocol}//${url.host} (${name})`,
  };
}

function inSubnet(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const width = version === 4 ? 32 : 128;
  if (version === 0 || isIP(host) !== version || (bits ?? width) > width) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const subnet = new BlockList();
  subnet.addSubnet(network, bits ?? width, family);
  return subnet.check(host, family);
}

/** Whether one entry of NO_PROXY covers an address. A name is never resolved to compare it with an IP address. */
function covers(entry: string, { host, port }: HostAndPort): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network !== undefined) return inSubnet(host, network, Number(bits));
  const [, name = entry, onlyPort] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  if (isIP(name) || isIP(host)) return inSubnet(host, name);
  const domain = domainToASCII(name.replace(/^\*?\./, ""));
  return domain !== "" && (host.endsWith(`.${domain}`) || (host === domain && !/^\*?\./.test(name)));
}

/** The proxy that a request to this URL goes through, if any. */
export function proxyFor(url: URL, env: Environment): ProxyServer | undefined {
  const { name, value } = setting(env, url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (value === "" || isLoopback(url)) return undefined;
  const exceptions = setting(env, "NO_PROXY").value.split(",");
  return exceptions.some((entry) => covers(entry.trim(), addressOf(url))) ? undefined : parseProxy(name, value);
}

const LOGIN_ADVICE = "Check the user name and password in that variable.";
const ROUTE_ADVICE = "Check the URL, or name the host in NO_PROXY.";

function authority({ host, port }: HostAndPort): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function refusal(proxy: ProxyServer, target: HostAndPort, answer: string, advice: string): UserError {
  const message = `The proxy ${proxy.shown} refused to connect to ${authority(target)} (${answer}). ${advice}`;
  // Repeating a rejected login is how accounts get locked.
  return advice === LOGIN_ADVICE ? new UserError("network", message) : new NetworkError("network", message, false);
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
    throw new NetworkError(
      "network",
      `The proxy ${proxy.shown} could not be used (${codeOf(error)}). ${advice}`,
      false,
    );
  }
}
