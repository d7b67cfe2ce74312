import { type Answer, type Seen, serve } from "./http";

type Stored = Record<string, unknown>;

/** A JSON API of things, which is what the lifecycle tests are judged by. */
export class Api {
  static async start(accepts: (authorization?: string) => boolean | Promise<boolean>) {
    const api = new Api();
    const { url, seen } = await serve(async (request) => {
      if (!(await accepts(request.headers.authorization))) return [401, { error: "the token is not valid" }];
      return (await api.intercept?.(request)) ?? api.handle(request);
    });
    return Object.assign(api, { url, seen });
  }

  url: string;
  seen: Seen[];
  things = new Map<string, Stored>();
  /** Each change that went through, as "POST name". */
  writes: string[] = [];
  /** Answers in the API's place, if it gives anything. */
  intercept?: (request: Seen) => Answer | undefined | Promise<Answer | undefined>;
  /** How a thing looks in replies. */
  present = (thing: Stored): Stored => thing;
  private count = 0;

  names() {
    return [...this.things.values()].map((thing) => thing.name).sort();
  }

  /** The writes since this was last asked. */
  takeWrites() {
    return this.writes.splice(0);
  }

  only() {
    if (this.things.size !== 1) throw new Error(`The API holds ${this.things.size} things.`);
    return [...this.things.values()][0];
  }

  add(thing: Stored) {
    const id = `id-${++this.count}`;
    this.things.set(id, { ...thing, id });
    return id;
  }

  handle({ method, url, body }: Seen): Answer {
    if (method === "POST") {
      const thing = this.things.get(this.add(JSON.parse(body)));
      this.writes.push(`POST ${thing.name}`);
      return [201, this.present(thing)];
    }
    const id = decodeURIComponent(url.replace(/\?.*/, "").split("/").at(-1));
    const thing = this.things.get(id);
    if (!thing) return [404, { error: "no such thing" }];
    if (method === "GET") return [200, this.present(thing)];
    this.writes.push(`${method} ${thing.name}`);
    if (method === "DELETE") this.things.delete(id);
    else this.things.set(id, { ...(method === "PATCH" && thing), ...JSON.parse(body), id });
    return [200, {}];
  }
}
