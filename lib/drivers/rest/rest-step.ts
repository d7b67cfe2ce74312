import { UserError } from "../../core/errors";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import {
  outputsOf,
  type StepRequest,
  type StepResult,
  type StepRuntime,
  type UpdateRequest,
} from "../../runtime/steps/request";
import { type Endpoint, requestOf } from "../../state/endpoint";
import { pathsOf, withParams } from "../../state/paths";
import { withoutPath } from "../../values/field-path";
import { isObject, type JsonObject, pick } from "../../values/json";
import { UnfitPlaceholder } from "../../values/placeholders";
import { printable } from "../../values/printable";
import { buildRequest, type Named, namedBy, type PlannedRequest } from "./build-request";
import { createByRequest } from "./create-request";
import { Exchange } from "./exchange";
import { idInBody, idInReply, isInBody } from "./ids";
import { looksRefused, objectIn, replyMatches } from "./matching";
import { NothingThere, sendBefore, withCurrent } from "./preparing";
import { hasGoneStatus, requireSuccess, requireWorkingLogin } from "./proof";
import { readByRequest } from "./read-request";
import { requestFailure, sendToObject, sendWrite, warnOfUnfinished } from "./sending";
import { awaitWork, taskUrl, waitAfter } from "./wait";

/** The id after an update, as far as the request or its answer tells. */
function idAfter(endpoint: Endpoint, request: UpdateRequest, answer: Answer | undefined): string | undefined {
  const { inputs, changed } = request;
  if (endpoint.id !== undefined)
    return isInBody(
      pick(inputs, (name) => changed.includes(name)),
      endpoint.id,
    )
      ? endpoint.id
      : undefined;
  if (endpoint.idPath === "" || endpoint.idHeader !== undefined) return undefined;
  const sent = idInBody(endpoint, inputs);
  const renamed = sent && changed.includes(sent.path[0] ?? "") ? sent.id : undefined;
  return (answer && idInReply(endpoint, answer, namedBy(endpoint, request)).id) ?? renamed;
}

function builtWith({ endpoint, request, runtime }: Exchange, method: string, now: Named): PlannedRequest {
  return buildRequest(method, endpoint, request, runtime.secrets, now) as PlannedRequest;
}

async function updateByRequest(
  exchange: Exchange,
  { method }: PlannedRequest,
  request: UpdateRequest,
): Promise<StepResult> {
  const { endpoint, runtime } = exchange;
  const config = requestOf(endpoint, "update");
  await sendBefore(exchange);
  const answer = await withCurrent(exchange, config, (now) =>
    sendWrite(exchange, builtWith(exchange, method, now), method !== "POST" && !endpoint.noId),
  );
  requireSuccess(exchange, config, method, answer, namedBy(endpoint, request));
  exchange.inDoubt = true;
  exchange.endLine();
  const wait = waitAfter(config, answer);
  const isTask =
    answer.status === 202 ||
    (wait !== undefined && taskUrl(endpoint, wait, answer, namedBy(endpoint, request)) !== undefined);
  const id = endpoint.noId ? undefined : idAfter(endpoint, request, isTask ? undefined : answer);
  const named = namedBy(endpoint, request);
  const polled = wait && (await awaitWork(exchange, wait, answer, { ...named, id: id ?? named.id }));
  if (!wait && isTask) warnOfUnfinished(runtime.log);
  const replies = [
    ...(isTask && !endpoint.noId ? [] : [answer]),
    ...(polled && (polled.isObject || endpoint.noId) ? [polled.answer] : []),
  ];
  const object = Object.assign(
    {},
    ...replies.map(({ json }) => objectIn(endpoint, json)).filter(isObject),
  ) as JsonObject;
  if (endpoint.noId) return { outputs: object };
  return {
    outputs: { ...withoutPath(object, ["id"]), ...(id !== undefined && { id }) },
    partial: Object.keys(object).length === 0,
  };
}

/** A wrong new address looks just like an object that is gone. */
function refuseIfRelocated({ formerBaseUrl }: Endpoint, url: string): void {
  if (formerBaseUrl === undefined) return;
  throw new UserError(
    "url-in-doubt",
    `Nothing is at ${shownUrl(url)}, where "formerBaseUrls" has moved it from ${shownUrl(formerBaseUrl)}. Check "baseUrl".`,
  );
}

function nothingThere(exchange: Exchange, url: string): StepResult {
  const { endpoint, runtime } = exchange;
  refuseIfRelocated(endpoint, url);
  exchange.endLine("; nothing was there");
  if (endpoint.moves)
    runtime.log.warn("if a rename or a move of it has failed, it may still exist at its other address. Look there.");
  // After a lost reply, the request that is sent again finds the work of the first.
  return { unproven: exchange.inDoubt ? "not-said" : "nothing-there" };
}

async function destroyByRequest(exchange: Exchange, { method }: PlannedRequest): Promise<StepResult> {
  const { endpoint, request, runtime } = exchange;
  const [config, named] = [requestOf(endpoint, "destroy"), namedBy(endpoint, request)];
  let answer: Answer;
  try {
    await sendBefore(exchange);
    answer = await withCurrent(exchange, config, (now) =>
      sendToObject(exchange, builtWith(exchange, method, now), method !== "POST"),
    );
  } catch (error) {
    if (!(error instanceof NothingThere)) throw error;
    // Only read has said so, and an object that read has never found may well be there.
    const { notes } = outputsOf(request) ?? {};
    if (notes?.neverFound) throw error;
    return nothingThere(exchange, error.url);
  }
  if (
    succeeded(answer)
      ? looksRefused(answer.json) && replyMatches(endpoint, answer.json, endpoint.gone?.when)
      : hasGoneStatus(endpoint, answer)
  ) {
    await requireWorkingLogin(exchange, answer, named);
    return nothingThere(exchange, answer.url);
  }
  requireSuccess(exchange, config, method, answer, named);
  exchange.endLine();
  // A failure that "ok" lists stands for "done already".
  if (answer.status >= 400 && !endpoint.noId) return { unproven: "nothing-there" };
  const wait = waitAfter(config, answer);
  if (wait) await awaitWork(exchange, wait, answer, named, true);
  else if (answer.status === 202) warnOfUnfinished(runtime.log);
  const isSaid =
    method === "DELETE" &&
    succeeded(answer) &&
    !looksRefused(answer.json) &&
    (wait !== undefined || answer.status !== 202);
  return { unproven: isSaid || endpoint.noId ? undefined : "not-said" };
}

async function exchangeFor(
  endpoint: Endpoint,
  planned: PlannedRequest,
  request: StepRequest,
  runtime: StepRuntime,
): Promise<StepResult> {
  const exchange = new Exchange(endpoint, request, runtime);
  try {
    if (request.step === "update") return await updateByRequest(exchange, planned, request);
    if (request.step !== "read")
      return await (request.step === "create" ? createByRequest : destroyByRequest)(exchange, planned);
    const result = await readByRequest(exchange, planned, request);
    if (result.remote === null) refuseIfRelocated(endpoint, planned.url);
    return result;
  } catch (error) {
    return { failure: requestFailure(error, exchange) };
  } finally {
    exchange.endLine();
  }
}

/** The endpoint with the paths that are sent. */
export function endpointOf({ connection: { endpoint } }: Pick<StepRequest, "connection">): Endpoint {
  if (!endpoint) throw new UserError("plan-outdated", "State knows it as another kind of resource than the code does.");
  const cut = pathsOf(endpoint).find((path) => /^[^?]*\?[^=&]*\//.test(path));
  if (cut !== undefined)
    throw new UserError(
      "placeholder",
      `A "?" cuts the path ${printable(cut.replace(/\?.*/s, "?…"))} short, so the request could reach another object. Give that value in "params".`,
    );
  try {
    return withParams(endpoint);
  } catch (error) {
    throw error instanceof UnfitPlaceholder ? new UserError("placeholder", error.message) : error;
  }
}

/** Runs a step of a `RestResource`, a call or a data source. Without a method it sends nothing. */
export async function runRestStep(
  method: string | undefined,
  request: StepRequest,
  runtime: StepRuntime,
): Promise<StepResult> {
  const endpoint = method === undefined ? undefined : endpointOf(request);
  const planned = method && endpoint && buildRequest(method, endpoint, request, runtime.secrets);
  if (!endpoint || !planned) {
    runtime.log.say(`${request.step} has nothing to send`);
    return {};
  }
  const work = (): Promise<StepResult> => exchangeFor(endpoint, planned, request, runtime);
  const { writeTurns } = runtime.agent;
  writeTurns.limit(endpoint.baseUrl, endpoint.concurrency);
  return request.step === "read" ? work() : writeTurns.inTurn(endpoint.baseUrl, work);
}
