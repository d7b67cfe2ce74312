import { setTimeout } from "node:timers/promises";
import type { Signal, Stage } from "../matrix/stage";
import { Collections, type Stored } from "../support/collections";
import type { Answer, Seen } from "../support/http";

import { READ_FAULTS, type Round } from "./story";

/** Has a fault strike once, at the first request about the object of that name. What it gives ends that, and says whether it struck. */
export function arm(stage: Stage, { fault, delay }: Round, name: string | undefined) {
  const { api } = stage;

  let striking: Promise<unknown>;

  function misread(request: Seen): Answer | undefined {
    const answer = api.handle(request) as [number, Stored & { items?: Stored[] }];
    const { items } = answer[1];
    const isIt = (object: Stored) => object.name === name;
    if (!(items ?? [answer[1]]).some(isIt)) return undefined;
    striking = Promise.resolve();
    const stale = (object: Stored) => (isIt(object) ? { ...object, size: 0 } : object);
    if (fault === "stale read") return [200, items ? { ...answer[1], items: items.map(stale) } : stale(answer[1])];
    return items && fault === "short page"
      ? [200, { ...answer[1], items: items.filter((one) => !isIt(one)) }]
      : [404, {}];
  }

  async function miswrite(request: Seen): Promise<Answer | undefined> {
    const object =
      request.method === "DELETE"
        ? api.objects.get(Collections.parse(request.url).url)
        : JSON.parse(request.body || "{}");
    // What a script or a function makes of a reply is its own affair.
    const isOfReply = fault === "refusal with 200" || fault === "busy";
    if (object?.name !== name || (isOfReply && request.url.includes("/things"))) return undefined;
    striking = Promise.resolve();
    if (fault === "500 before") return [500, { error: "planned" }];
    if (fault === "refusal with 200") return [200, { ok: false, error: "planned" }];
    if (fault === "busy") return [423, { error: "locked for now" }, { "retry-after": "0" }];
    const answer = api.handle(request);
    if (fault === "500 after") return [500, { error: "planned" }];
    if (fault === "lost reply") return "drop";
    // The process may have ended in the meantime.
    striking = stage.signal(fault as Signal, delay).catch(() => undefined);
    return setTimeout(60, answer);
  }

  const isOfReads = (READ_FAULTS as readonly string[]).includes(fault);
  api.intercept = (request) =>
    !fault || striking || isOfReads !== (request.method === "GET")
      ? undefined
      : (isOfReads ? misread : miswrite)(request);
  return async () => {
    api.intercept = undefined;
    await striking;
    return striking !== undefined;
  };
}
