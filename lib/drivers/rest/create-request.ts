import type { Answer } from "../../runtime/http/reply";
import { shownUrl } from "../../runtime/http/send";
import { idSuffix } from "../../runtime/steps/log";
import type { StepResult } from "../../runtime/steps/request";
import { type Endpoint, objectPathOf, requestOf, type Wait } from "../../state/endpoint";
import { splitPath, valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject } from "../../values/json";
import { namesId } from "../../values/placeholders";
import { filledPath, type Named, namedBy, type PlannedRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { givenId, type GivenId, isInBody, noIdCause } from "./ids";
import { objectIn } from "./matching";
import { newItemFinder, noteGivesId } from "./new-item";
import { sendBefore } from "./preparing";
import { isIdOfTask, looksLikeTask, requireSuccess } from "./proof";
import { requestFailure, sendWrite, warnOfUnfinished } from "./sending";
import { lastSegment, ownUrl, placeOfUrl, urlOf } from "./urls";
import { awaitWork, operationUrl, type Polled, taskUrl, waitAfter } from "./wait";

/**
 * Whether the API has said that create made the object. One that the caller names, or that is not made by a POST, may have
 * been there before, and so may one that a 303 points to.
 */
function wasCreated(facts: { status: number; method: string; callerNamed: boolean }): boolean {
  return facts.status === 201 || (facts.method === "POST" && facts.status !== 303 && !facts.callerNamed);
}

/** A create is sent again only if it names its object, so that it cannot make two. */
function isRepeatableCreate(method: string, { id }: Endpoint): boolean {
  return id !== undefined && method !== "POST" && method !== "PATCH";
}

/** A 303 may as well lead to a login page, so it counts only if it leads to where our objects are. */
function leadsToObject(endpoint: Endpoint, answer: Answer, named: Named): boolean {
  const url = answer.status === 303 ? ownUrl(endpoint, answer.headers.location ?? "//", answer.url) : undefined;
  if (url === undefined) return false;
  const [start = ""] = objectPathOf(endpoint).pattern.split(/\{\+?(?:id|outputs\.[^}]*)\}/);
  return (
    endpoint.idHeader !== undefined ||
    endpoint.noId === true ||
    placeOfUrl(url).startsWith(placeOfUrl(urlOf(endpoint, filledPath(start, named))))
  );
}

/** The id in the first answer, unless that is a task's. */
function firstId(endpoint: Endpoint, answer: Answer, wait: Wait | undefined, named: Named): GivenId {
  if (endpoint.id !== undefined || endpoint.noId) return { id: endpoint.id };
  const given = givenId(endpoint, answer, named);
  const { id } = given;
  if (id === undefined || endpoint.idHeader !== undefined || namesId(wait?.url ?? "")) return given;
  const tasks = wait ? [operationUrl(endpoint, wait, answer), taskUrl(endpoint, wait, answer, named)] : [];
  const isTasks = tasks.some((task) => task !== undefined && isIdOfTask(endpoint, id, task, answer.json, named));
  return isTasks || looksLikeTask(endpoint, id, answer.json, named) ? {} : given;
}

/** The id that a finished task gives, which is never the task's own. */
function finalId(endpoint: Endpoint, { answer, isObject: moved }: Polled, named: Named): GivenId {
  const given = givenId(endpoint, answer, named);
  if (moved) return given.id === undefined ? { id: lastSegment(answer.url), url: answer.url } : given;
  const isOwnField = splitPath(endpoint.idPath ?? "").length < 2;
  const isTasks = given.id !== undefined && isOwnField && isIdOfTask(endpoint, given.id, answer.url, undefined, named);
  if (given.id !== undefined && !isTasks) return given;
  const result = valueAt(answer.json, ["resourceLocation"]);
  const headers = { location: typeof result === "string" ? result : answer.headers.location };
  return givenId({ ...endpoint, idHeader: "Location" }, { ...answer, headers }, named);
}

/** The URL that the API gave for the object, if it ends in its id and we would have guessed another. */
function noteworthyUrl(endpoint: Endpoint, { id, url }: GivenId, from: string, named: Named): string | undefined {
  const own = url === undefined ? undefined : ownUrl(endpoint, url, from);
  const { pattern, guessed } = objectPathOf(endpoint);
  if (own === undefined || !guessed || lastSegment(own) !== id) return undefined;
  return shownUrl(own) === shownUrl(urlOf(endpoint, filledPath(pattern, { ...named, id }))) ? undefined : shownUrl(own);
}

function fieldsOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export async function createByRequest(exchange: Exchange, planned: PlannedRequest): Promise<StepResult> {
  const { endpoint, request, runtime } = exchange;
  const { method } = planned;
  const named = namedBy(endpoint, request);
  const config = requestOf(endpoint, "create");
  await sendBefore(exchange);
  const findNew = await newItemFinder(exchange, named);
  const answer = await sendWrite(exchange, planned, isRepeatableCreate(method, endpoint));
  if (!leadsToObject(endpoint, answer, named)) {
    exchange.inDoubt ||= [301, 302, 303].includes(answer.status);
    requireSuccess(exchange, config, method, answer, named);
  }
  exchange.inDoubt = true;
  const wait = waitAfter(config, answer);
  let given = firstId(endpoint, answer, wait, named);
  let object = fieldsOf(objectIn(endpoint, answer.json));
  const outputs = (): JsonObject => (given.id === undefined ? object : { ...object, id: given.id });
  const isTheirs = (): boolean =>
    answer.status >= 400 ||
    !wasCreated({
      status: answer.status,
      method,
      callerNamed: endpoint.id !== undefined || endpoint.noId === true || isInBody(named.body, given.id ?? ""),
    });
  exchange.endLine(idSuffix({ id: given.id ?? null }));
  if (given.id !== undefined && request.step === "create") request.onClaim?.(outputs());
  let partial = answer.status === 202 || Object.keys(object).length === 0;

  if (wait) {
    try {
      // With no id and no task there is nothing to poll, until the list has given the id.
      if (
        given.id === undefined &&
        findNew &&
        !(operationUrl(endpoint, wait, answer) ?? taskUrl(endpoint, wait, answer, named))
      )
        given = { id: (await findNew())?.id };
      const polled = await awaitWork(exchange, wait, answer, { ...named, id: given.id, outputs: outputs() });
      const isNew = given.id === undefined && !endpoint.noId;
      if (isNew) given = finalId(endpoint, polled, named);
      exchange.endLine(isNew ? idSuffix({ id: given.id ?? null }) : "");
      object = { ...object, ...fieldsOf(objectIn(endpoint, polled.answer.json) ?? polled.answer.json) };
      partial = !polled.isObject;
    } catch (error) {
      // A task that has failed made nothing, or clashed with what was there. Only what the API says is new is claimed.
      const isClaimed = given.id !== undefined && !isTheirs();
      const failure = requestFailure(error, exchange);
      const isClash = failure.code === "task-failed" && !isClaimed && (wait.url !== undefined || answer.status === 202);
      if (isClash || given.id === undefined) return { failure: { ...failure, mayExist: !isClash } };
      return { failure, outputs: outputs(), mayBeTheirs: !isClaimed };
    }
  } else if (answer.status === 202) {
    warnOfUnfinished(runtime.log, endpoint.id === undefined && !endpoint.noId);
  }

  if (endpoint.noId) return { outputs: object, mayBeTheirs: true };
  if (given.id !== undefined) noteGivesId(exchange);
  const item = given.id === undefined ? await findNew?.() : undefined;
  if (item) [given, object, partial] = [{ id: item.id }, { ...object, ...item.fields }, false];
  if (given.id === undefined)
    return {
      failure: {
        code: "no-id",
        cause: noIdCause(endpoint, answer, named, findNew !== undefined),
        reach: "unknown",
        mayExist: true,
      },
    };
  return {
    outputs: outputs(),
    mayBeTheirs: isTheirs(),
    partial,
    url: noteworthyUrl(endpoint, given, answer.url, named),
  };
}
