// What comes before a step's own write: the requests in `before`, and a read of the object as it is now.
import { UserError } from "../../core/diagnostics";
import type { Doubt } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import { objectPathOf, type RequestConfig, requestOf } from "../../state/endpoint";
import { fieldAt } from "../../values/field-path";
import type { Json } from "../../values/json";
import { namesCurrent } from "../../values/placeholders";
import { type Named, namedInPaths, plainRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { hasGoneStatus } from "./gone";
import { requireSuccess } from "./proof";
import { currentObject } from "./read-request";
import { awaitWork, waitAfter } from "./wait";

const PRECONDITION_FAILED = 412;
const TRIES = 3;

/** The object is not there to be read or prepared. */
export class NothingThere extends UserError {
  constructor(
    readonly url: string,
    readonly doubt?: Doubt,
  ) {
    super("request-refused", `Nothing is at ${shownUrl(url)}, so the object may be gone.`);
  }
}

/** The object as placeholders name it, and the reply that it came in. */
export type Now = Named & { readonly envelope?: Json };

async function readCurrent(exchange: Exchange): Promise<Now> {
  const { answer, object, doubt } = await currentObject(exchange, namedInPaths(exchange.endpoint, exchange.request));
  if (object === null) throw new NothingThere(answer.url, doubt);
  // The header of a list is not that of its item.
  const header = requestOf(exchange.endpoint, "read").find ? undefined : answer.headers.etag;
  return {
    envelope: answer.json,
    current: object ?? null,
    etag: header ?? fieldAt(object, "etag") ?? fieldAt(object, "@odata.etag"),
  };
}

/** Sends a request with what it names of the object. If someone changes that between the two, it starts again. */
export async function withCurrent(
  exchange: Exchange,
  config: RequestConfig,
  send: (now: Now) => Promise<Answer>,
  isMerged = false,
): Promise<Answer> {
  const { path, query, headers, body, add } = config;
  const isConditional = namesCurrent([path, query, headers, body, add]);
  if (!isConditional && !isMerged) return send({});
  for (let count = 1; ; count++) {
    const answer = await exchange.whileBusy(async () => send(await readCurrent(exchange)));
    if (!isConditional || answer.status !== PRECONDITION_FAILED || count === TRIES) return answer;
    exchange.endLine("; it has changed meanwhile, so reading it again");
  }
}

/** Sends the requests in `before`, in order. A destroy goes on at one that finds nothing, since its own must prove that. */
export async function sendBefore(exchange: Exchange): Promise<void> {
  const { endpoint, request } = exchange;
  const named = namedInPaths(endpoint, request);
  const usual = request.step === "create" ? endpoint.path : objectPathOf(endpoint).pattern;
  for (const config of requestOf(endpoint, request.step).before ?? []) {
    const { method = "POST", path = usual } = config;
    const answer = await withCurrent(exchange, config, (now) =>
      exchange.send(plainRequest(endpoint, config, method, path, { ...named, ...now }), true),
    );
    if (
      request.step === "destroy" &&
      !succeeded(answer) &&
      hasGoneStatus(endpoint, answer) &&
      !config.ok?.status?.includes(answer.status)
    )
      return;
    requireSuccess(exchange, config, method, answer, named);
    const wait = waitAfter(config, answer);
    if (wait) await awaitWork(exchange, wait, answer, named);
  }
  exchange.inDoubt = false;
}
