import { withoutLastSlash } from "../../values/url-policy";

/** Holds the writes to each API to the fewest at once that any of its resources asks for. */
export class WriteTurns {
  private readonly apis = new Map<string, { limit: number; active: number; readonly waiting: (() => void)[] }>();

  limit(baseUrl: string, most = Infinity): void {
    const api = this.of(baseUrl);
    api.limit = Math.min(api.limit, most);
  }

  async inTurn<T>(baseUrl: string, work: () => Promise<T>): Promise<T> {
    const api = this.of(baseUrl);
    while (api.active >= api.limit) await new Promise<void>((resolve) => api.waiting.push(resolve));
    api.active++;
    try {
      return await work();
    } finally {
      api.active--;
      api.waiting.shift()?.();
    }
  }

  private of(baseUrl: string): { limit: number; active: number; readonly waiting: (() => void)[] } {
    const key = withoutLastSlash(baseUrl);
    const api = this.apis.get(key) ?? { limit: Infinity, active: 0, waiting: [] };
    this.apis.set(key, api);
    return api;
  }
}
