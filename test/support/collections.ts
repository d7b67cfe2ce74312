import { type Answer, type Seen, serve } from "./http";

export interface Stored {
  id: string;
  name: string;
  [field: string]: unknown;
}

/** A write that the API carried out. `url` is that of the object, and `request` is as `diff` would show it. */
export interface Write {
  request: string;
  kind: "create" | "update" | "delete";
  url: string;
  object: Stored;
}

/** A form as the JSON that it stands for, with its file's size. An empty label is none. */
async function asJson(request: Seen): Promise<Seen> {
  const type = request.headers["content-type"];
  if (!type?.startsWith("multipart/")) return request;
  const form = await new Response(request.body, { headers: { "content-type": type } }).formData();
  const fields = [...form].map(([name, value]) => {
    if (typeof value !== "string") return ["bytes", value.size];
    return [name, ["tier", "size"].includes(name) ? Number(value) : name === "label" ? value || null : value];
  });
  return { ...request, body: JSON.stringify(Object.fromEntries(fields)) };
}

/**
 * An API of many collections, each of which counts its ids from 1. In one whose name starts with "named", a PUT makes the
 * object that it names. It answers at two addresses.
 */
export class Collections {
  static async start() {
    const api = new Collections();
    const answer = (request: Seen) => api.answer(request);
    api.hosts = [await serve(answer), await serve(answer)];
    return api;
  }

  /** One that no server stands before. */
  static inMemory() {
    const hosts = ["https://api.example", "https://new.example"].map((url) => ({ url, seen: [] }));
    return Object.assign(new Collections(), { hosts });
  }

  hosts: { url: string; seen: Seen[] }[];
  /** By URL, as "/hooks/1". */
  objects = new Map<string, Stored>();
  writes: Write[] = [];
  /** Each request, as "DELETE /hooks/1", whatever came of it. */
  asked: string[] = [];
  intercept?: (request: Seen) => Answer | undefined | Promise<Answer | undefined>;
  private counts = new Map<string, number>();

  get url() {
    return this.hosts[0].url;
  }

  urls() {
    return [...this.objects.keys()].sort();
  }

  /** As a person does in the API's own pages. It is no write of a run's. */
  setByHand(url: string, fields: object) {
    this.objects.set(url, { ...this.objects.get(url), ...fields });
  }

  /** The requests that wrote since this was last asked. */
  takeRequests() {
    return this.writes.splice(0).map(({ request }) => request);
  }

  add(collection: string, fields: object, id?: string) {
    const count = (this.counts.get(collection) ?? 0) + 1;
    this.counts.set(collection, count);
    const object = { ...fields, id: id ?? String(count) } as Stored;
    this.objects.set(`/${collection}/${object.id}`, object);
    return object;
  }

  /** Scripts and functions put "/things" after their collection. */
  static parse(url: string) {
    const [, collection, id] = url.replace(/\?.*/, "").replace("/things", "").split("/");
    return { collection, id, url: `/${collection}/${id}` };
  }

  /** A list has two objects to a page, and the newest first. */
  page(collection: string, number: number) {
    const all = [...this.objects].filter(([url]) => url.startsWith(`/${collection}/`)).map(([, object]) => object);
    const items = all.reverse().slice(2 * number, 2 * number + 2);
    return { items, total: all.length, next: 2 * number + 2 < all.length ? `/${collection}?page=${number + 1}` : null };
  }

  async answer(sent: Seen) {
    const request = await asJson(sent);
    this.asked.push(`${request.method} ${Collections.parse(request.url).url}`);
    return (await this.intercept?.(request)) ?? this.handle(request);
  }

  handle({ method, url: path, body }: Seen): Answer {
    const { collection, id, url } = Collections.parse(path);
    const found = this.objects.get(url);
    const wrote = (kind: Write["kind"], object: Stored, status = 200): Answer => {
      this.writes.push({ request: `${method} ${path}`, kind, url: `/${collection}/${object.id}`, object });
      return [status, object];
    };
    if (method === "GET" && !id) return [200, this.page(collection, Number(/page=(\d+)/.exec(path)?.[1] ?? 0))];
    // A script whose files went with a killed agent.
    if (method !== "GET" && method !== "DELETE" && body === "") return [400, {}];
    if (method === "POST" || (method === "PUT" && !found && collection.startsWith("named")))
      return wrote("create", this.add(collection, JSON.parse(body), id), 201);
    if (!found) return [404, { error: "no such object" }];
    if (method === "GET") return [200, found];
    if (method === "DELETE") return (this.objects.delete(url), wrote("delete", found));
    this.objects.set(url, { ...(method === "PATCH" && found), ...JSON.parse(body), id });
    return wrote("update", this.objects.get(url));
  }
}
