import { type StepFailure, toUserError, UserError } from "../../core/diagnostics";
import type { Written } from "../../core/driver";
import { reasonIn } from "../../runtime/http/refusals";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import type { StepRequest } from "../../runtime/steps/driver";
import { pathOf, requestOf, type Wait } from "../../state/endpoint";
import { type SavedOutputs, wasEverRead } from "../../state/saved-outputs";
import { type Json, toText } from "../../values/json";
import { fitsPath, namesId } from "../../values/placeholders";
import { namedBy, type PlannedRequest, readRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { hasGoneStatus, saysGone } from "./gone";
import { isAbsoluteUrl, isDoubtful, otherUrls, placeOfUrl } from "./urls";

export function requestFailure(error: unknown, { inDoubt, request, status = 404 }: Exchange): StepFailure {
  const { code, message } = toUserError(error);
  const isUnanswered = inDoubt && code !== "task-failed";
  return {
    code,
    cause: `failed. ${message}`,
    reach: isUnanswered ? "unknown" : "ended",
    mayExist: inDoubt && request.step === "create",
    isRefusal: ![404, 410].includes(status),
    mayBeVacant: status === 400 || code === "url-in-doubt",
  };
}

/** For a 202 that nothing has waited for. With a read step, the core does. */
export function accepted({ request, runtime }: Exchange, answer: Answer, wait: Wait | undefined): Written {
  const said = ` with status ${answer.status}${reasonIn(answer.text, runtime.agent.host.redactor, true)}`;
  if (answer.status !== 202 || wait) return { said };
  const ofId = request.step === "create" ? ", and the id may be a job's" : "";
  if (!("isRead" in request && request.isRead))
    runtime.log.warn(`the API answered 202, so the work may not be done${ofId}. Set "wait".`);
  return { said, isAccepted: true };
}

/** Sends a create or an update. */
export async function sendWrite(exchange: Exchange, planned: PlannedRequest, repeatable: boolean): Promise<Answer> {
  const answer = await sendToObject(exchange, planned, repeatable);
  if (answer.status !== 415 || planned.method !== "PATCH" || planned.headers["content-type"] !== "application/json")
    return answer;
  exchange.endLine("; trying again as a merge patch");
  const headers = { ...planned.headers, "content-type": "application/merge-patch+json" };
  return exchange.send({ ...planned, url: answer.url, headers }, repeatable);
}

/** An id as a path would have it that keeps its slashes. */
function withSlashes(id: Json | undefined): string | undefined {
  return typeof id === "string" && !isAbsoluteUrl(id) && fitsPath(id, true)
    ? encodeURI(id).replace(/[?#]/g, encodeURIComponent)
    : undefined;
}

/** Read's request, and the same with the id in another encoding. */
function otherReads({ endpoint, request }: Exchange, id: string, unencoded: string | undefined): PlannedRequest[] {
  if (!namesId(pathOf(endpoint, "read").pattern)) return [];
  const read = readRequest(endpoint, namedBy(endpoint, request));
  return unencoded ? [read, { ...read, url: read.url.replace(encodeURIComponent(id), () => unencoded) }] : [read];
}

/** A misspelt path, or an id that the API wants unencoded, answers a destroy just as a deleted object does. */
async function confirmNothingThere(
  exchange: Exchange,
  answer: Answer,
  { values: { id }, notes }: SavedOutputs,
): Promise<void> {
  const { endpoint } = exchange;
  const doubt = (why: string, advice = "Correct its path, and apply."): UserError =>
    new UserError("url-in-doubt", `Nothing is at ${shownUrl(answer.url)}, ${why}. ${advice}`);
  if (notes.neverFound) throw doubt("but read has never found the object either");
  if (endpoint.noId || requestOf(endpoint, "read").find) return;
  const unencoded = wasEverRead(notes) ? undefined : withSlashes(id);
  const reads = otherReads(exchange, toText(id ?? ""), unencoded);
  const others = new Map(reads.map((one) => [placeOfUrl(one.url), one]));
  others.delete(placeOfUrl(answer.url));
  for (const other of others.values()) {
    const object = await exchange.send(other, true);
    if (succeeded(object) && !saysGone(endpoint, object))
      throw doubt(`but the object is still at ${shownUrl(object.url)}`);
  }
  if (unencoded?.includes("/") && /%2F/.test(answer.url))
    throw doubt(
      'but its id holds a "/", and it has never been seen with that encoded',
      'To keep slashes, write "{+id}" in its path, and apply.',
    );
}

/** Sends a request to its URL. If that is our guess and nothing is there, it tries where else the object may be. */
export async function sendToObject(
  exchange: Exchange,
  planned: PlannedRequest,
  repeatable: boolean,
  step = exchange.request.step,
): Promise<Answer> {
  const { endpoint, request } = exchange;
  const { outputs } = request;
  let answer = await exchange.send(planned, repeatable);
  if (!outputs) return answer;
  const { guessed } = pathOf(endpoint, step);
  const isElsewhere = (): boolean => [301, 404, 405].includes(answer.status) || hasGoneStatus(endpoint, answer);
  for (const url of guessed ? otherUrls(endpoint, planned.url, outputs, requestOf(endpoint, step).query) : []) {
    if (isElsewhere()) answer = await exchange.send({ ...planned, url }, repeatable);
  }
  if (!hasGoneStatus(endpoint, answer)) return answer;
  if (!guessed || !(isDoubtful(outputs.values.id) || outputs.notes.neverFound)) {
    if (step === "destroy" && !succeeded(answer)) await confirmNothingThere(exchange, answer, outputs);
    return answer;
  }
  const why = outputs.notes.neverFound ? "the object has never been found there" : 'its id holds a "/"';
  throw new UserError(
    "url-in-doubt",
    `Nothing is at ${shownUrl(answer.url)}, but that URL is a guess, and ${why}. Set "objectPath", such as "/things/{id}" or, ` +
      'to keep slashes, "/things/{+id}", and apply.',
  );
}

/** A wrong new address looks just like an object that is gone. */
export function refuseIfRelocated({ connection: { movedFrom } }: StepRequest, url: string): void {
  if (movedFrom === undefined) return;
  throw new UserError(
    "url-in-doubt",
    `Nothing is at ${shownUrl(url)}, where "formerBaseUrls" has moved it from ${shownUrl(movedFrom)}. Check "baseUrl".`,
  );
}
