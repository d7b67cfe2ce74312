import { setTimeout } from "node:timers/promises";
import { locate } from "../matrix/code";
import type { Code } from "../matrix/code";
import { Collections, type Stored } from "../support/collections";
import type { Answer, Seen } from "../support/http";
import type { LIES } from "./story";

export type Lie = (typeof LIES)[number];

/** These are told by the reply alone, so they need no read. A script or a function judges its own replies. */
const IN_THE_REPLY: Lie[] = ["Success false", "sign-in page"];
export const HONEST: Lie[] = ["202 later", "lagging reads"];

/** Whether anything can tell this lie about the object of that name: `codes` are all that have had it. */
export function canTell(lie: Lie, codes: Code[], name: string) {
  const holders = codes.flatMap((code) => locate(code, name));
  const isRequest = (kind: string) => !["script", "function"].includes(kind);
  return holders.every(({ resource: { kind, read } }) => read || (isRequest(kind) && IN_THE_REPLY.includes(lie)));
}

/** Has the API lie about each update and delete of the objects that `isIt` picks. What it gives ends that, and says whether it lied. */
export function lieAbout(api: Collections, lie: Lie, isIt: (url: string, object: Stored) => boolean) {
  const late: Promise<unknown>[] = [];
  const behind = new Map<string, { object: Stored; reads: number }>();
  let hasLied = false;

  function miswrite(request: Seen, url: string, object: Stored): Answer | undefined {
    const isDelete = request.method === "DELETE";
    const sent = JSON.parse(request.body || "{}");
    const instead = (fields: object): Answer => (
      api.handle({ ...request, body: JSON.stringify(fields) }),
      [200, { ...sent, id: object.id }]
    );
    const lies: Record<Lie, () => Answer | undefined> = {
      "ignores a field": () => (isDelete ? undefined : instead({ ...sent, size: object.size })),
      "keeps a dropped field": () => (isDelete ? undefined : instead({ ...object, ...sent })),
      "says yes": () => [200, isDelete ? { result: "in use" } : { ...sent, id: object.id }],
      "Success false": () => [200, { Success: false }],
      "sign-in page": () => [203, "<!doctype html><html><form>Sign in</form></html>", { "content-type": "text/html" }],
      "202 never": () => [202, {}],
      "202 later": () => (late.push(setTimeout(LATE).then(() => api.handle(request))), [202, {}]),
      "lagging reads": () => (behind.set(url, { object, reads: 2 }), api.handle(request)),
    };
    return lies[lie]();
  }

  /** The next reads of an object that has just been written give it as it was. */
  function misread(url: string): Answer | undefined {
    const old = behind.get(url);
    return old && old.reads-- > 0 ? [200, old.object] : undefined;
  }

  api.intercept = (request) => {
    const { url } = Collections.parse(request.url);
    const object = api.objects.get(url);
    if (request.method === "GET") return misread(url);
    // A field that read has never shown may be one that is only written, so its update is done on the reply's word.
    const isNewField = object && !object.label && JSON.parse(request.body || "{}").label;
    // Under -target, the create of a replacement may be a PUT over the old object.
    const isCreate = object && request.method === "PUT" && JSON.parse(request.body).tier !== object.tier;
    if (!object || !isIt(url, object) || isNewField || isCreate) return void behind.delete(url);
    const answer = miswrite(request, url, object);
    hasLied ||= answer !== undefined;
    return answer;
  };
  return async () => {
    api.intercept = undefined;
    await Promise.all(late);
    return hasLied;
  };
}

/** Milliseconds. In jest's own process, the waits between reads are a hundredth of the real ones. */
const LATE = process.env.JEST_WORKER_ID ? 20 : 600;
