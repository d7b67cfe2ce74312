import { promises as dns, type LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { pause } from "../processes/waiting";

export interface HostAndPort {
  /** A name, or an IP address without brackets. */
  readonly host: string;
  readonly port: number;
}

const PORTS: Readonly<Record<string, number>> = { "https:": 443, "socks5:": 1080, "socks5h:": 1080 };
/** Seconds that an IP address has to itself before the next is tried beside it. */
const HEAD_START = 0.25;

export function addressOf({ hostname, port, protocol }: URL): HostAndPort {
  return { host: hostname.replace(/^\[|\]$/g, ""), port: port === "" ? (PORTS[protocol] ?? 80) : Number(port) };
}

/** IPv6 and IPv4 in turn, so that a family without a route delays the other only once. */
function alternating(found: readonly LookupAddress[]): string[] {
  const rank = (entry: LookupAddress): number => found.filter(({ family }) => family === entry.family).indexOf(entry);
  return found.toSorted((a, b) => rank(a) - rank(b)).map(({ address }) => address);
}

/**
 * Connects to whichever of a host's IP addresses answers first. Node's own way gives up each but the last after 250 ms,
 * which a distant host never meets. The signal destroys the socket.
 */
export async function dial({ host, port }: HostAndPort, signal: AbortSignal): Promise<Socket> {
  const addresses = alternating(await dns.lookup(host, { all: true }));
  const decided = new AbortController();
  const sockets: Socket[] = [];
  const attempt = async (address: string, turn: Promise<unknown>): Promise<Socket> => {
    await turn;
    for (const reason of [signal, decided.signal]) reason.throwIfAborted();
    const socket = connect({ host: address, port, signal, noDelay: true }).on("error", () => undefined);
    sockets.push(socket);
    await once(socket, "connect");
    return socket;
  };
  let turn: Promise<unknown> = Promise.resolve();
  const attempts = addresses.map((address) => {
    const connecting = attempt(address, turn);
    const headStart = turn.then(() => pause(HEAD_START, decided.signal));
    turn = Promise.race([headStart, connecting.then(() => headStart).catch(() => undefined)]);
    return connecting;
  });
  try {
    const winner = await Promise.any(attempts);
    for (const socket of sockets) if (socket !== winner) socket.destroy();
    return winner;
  } catch (error) {
    throw (error as AggregateError).errors[0];
  } finally {
    decided.abort();
  }
}
