import type { Broker } from "../../state/broker";
import { toJson } from "../../values/json";
import type { Host } from "../processes/host";
import { pause } from "../processes/waiting";
import { login } from "./sources";
import { type Clock, TokenCache } from "./token-cache";

/** One cache for each broker config. State may hold older configs than the code, and those get their own token. */
export class TokenCaches {
  private readonly caches = new Map<string, TokenCache>();

  constructor(private readonly host: Host) {}

  of(broker: Broker): TokenCache {
    const { host } = this;
    const key = toJson(broker);
    const clock: Clock = { now: Date.now, pause: (seconds) => pause(seconds, host.closing.signal) };
    const cache = this.caches.get(key) ?? new TokenCache(broker, () => login(broker, host), host.redactor, clock);
    this.caches.set(key, cache);
    return cache;
  }

  /** Revokes the tokens of the brokers that ask for it, and gives a warning for those that live on. It never throws. */
  async revoke(): Promise<string[]> {
    return (await Promise.all([...this.caches.values()].map((cache) => cache.revoke()))).flat();
  }
}
