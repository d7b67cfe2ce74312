// The rules of Go's httpproxy package, so that one environment serves Terraform, its providers and our requests.
import { BlockList, isIP } from "node:net";
import { unescape } from "node:querystring";
import { domainToASCII } from "node:url";
import { UserError } from "../../core/errors";
import { isLoopback } from "../../values/url-policy";
import type { Environment } from "../processes/processes";
import { addressOf, type HostAndPort } from "./dial";

export interface ProxyServer extends HostAndPort {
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
      "proxy",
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
