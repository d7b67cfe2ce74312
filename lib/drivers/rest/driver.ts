// The driver of a `RestResource`.
import type { Kind, Listed, ReadResult, Unsure, Written } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import type {
  CreateRequest,
  DestroyRequest,
  Driver,
  ReadRequest,
  StepRequest,
  StepRuntime,
  UpdateRequest,
  WriteRequest,
} from "../../runtime/steps/driver";
import { type Endpoint, requestOf } from "../../state/endpoint";
import { withoutPath } from "../../values/field-path";
import { fieldsOf, isEmpty, isObject, pick } from "../../values/json";
import { buildRequest, endpointOf, type Named, namedBy, type PlannedRequest } from "./build-request";
import { createByRequest } from "./create-request";
import { type Apis, Exchange } from "./exchange";
import { doubtOf, hasGoneContent, hasGoneStatus } from "./gone";
import { hasIdField, idInReply, isInBody } from "./ids";
import { idInBody, methodOf } from "./kind";
import { listObjects } from "./listing";
import { hasOurFields, looksRefused, objectIn } from "./matching";
import { NothingThere, sendBefore, withCurrent } from "./preparing";
import { isTheObject, requireSuccess } from "./proof";
import { readByRequest } from "./read-request";
import { accepted, refuseIfRelocated, requestFailure, sendToObject } from "./sending";
import { sendUpdateRequest } from "./update-request";
import { awaitWork, waitAfter } from "./wait";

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
  if (!hasIdField(endpoint)) return undefined;
  const sent = idInBody(endpoint, inputs);
  const renamed = sent && changed.includes(sent.path[0] ?? "") ? sent.id : undefined;
  return (answer && idInReply(endpoint, answer, namedBy(endpoint, request)).id) ?? renamed;
}

async function updateByRequest(exchange: Exchange<UpdateRequest>, { method }: PlannedRequest): Promise<Written> {
  const { endpoint, request } = exchange;
  const { answer, wait, isTask, written } = await sendUpdateRequest(exchange, method, method !== "POST");
  const id = idAfter(endpoint, request, isTask ? undefined : answer);
  const named = namedBy(endpoint, request);
  const polled = wait && (await awaitWork(exchange, wait, answer, { ...named, id: id ?? named.id }));
  const object = {
    ...(!isTask && fieldsOf(objectIn(endpoint, answer.json))),
    ...(polled?.isObject && fieldsOf(objectIn(endpoint, polled.answer.json))),
  };
  return {
    ...written,
    outputs: { ...withoutPath(object, ["id"]), ...(id !== undefined && { id }) },
    partial: isEmpty(object),
  };
}

function nothingThere(exchange: Exchange, { url, doubt }: NothingThere): Written {
  const { endpoint, request, runtime } = exchange;
  refuseIfRelocated(request, url);
  exchange.endLine("; nothing was there");
  if (endpoint.moves)
    runtime.log.warn("if a rename or a move of it has failed, it may still exist at its other address. Look there.");
  // After a lost reply, the request that is sent again finds the work of the first.
  return { unproven: exchange.inDoubt ? "not-said" : "nothing-there", doubt };
}

async function sendDestroy(exchange: Exchange<DestroyRequest>, method: string): Promise<Answer | NothingThere> {
  const { endpoint, request } = exchange;
  const build = (now: Named): PlannedRequest =>
    buildRequest(method, endpoint, request, exchange.runtime.secrets, now) as PlannedRequest;
  try {
    await sendBefore(exchange);
    const answer = await withCurrent(exchange, requestOf(endpoint, "destroy"), (now) =>
      sendToObject(exchange, build(now), method !== "POST"),
    );
    const isGone =
      hasGoneStatus(endpoint, answer) ||
      (hasGoneContent(endpoint, answer) && (!succeeded(answer) || looksRefused(answer.json)));
    return isGone ? new NothingThere(answer.url, doubtOf(exchange, answer, namedBy(endpoint, request))) : answer;
  } catch (error) {
    // Only read has said so, and an object that read has never found may well be there.
    if (error instanceof NothingThere && !request.outputs.notes.neverFound) return error;
    throw error;
  }
}

export async function destroyByRequest(
  exchange: Exchange<DestroyRequest>,
  { method }: PlannedRequest,
): Promise<Written> {
  const { endpoint, request } = exchange;
  const [config, named] = [requestOf(endpoint, "destroy"), namedBy(endpoint, request)];
  const answer = await sendDestroy(exchange, method);
  if (answer instanceof NothingThere) return nothingThere(exchange, answer);
  requireSuccess(exchange, config, method, answer, named);
  exchange.endLine();
  const wait = waitAfter(config, answer);
  if (wait) await awaitWork(exchange, wait, answer, named, true);
  const written = accepted(exchange, answer, wait);
  // A call has no object whose end needs proof.
  if (endpoint.noId) return {};
  // A failure that "ok" lists stands for "done already".
  if (answer.status >= 400) return { unproven: "nothing-there" };
  const isSaid =
    method === "DELETE" &&
    succeeded(answer) &&
    !looksRefused(answer.json) &&
    (wait !== undefined || answer.status !== 202);
  return {
    ...written,
    outputs: objectIn(endpoint, answer.json),
    unproven: isSaid ? undefined : "not-said",
    isProven: isSaid && isPlainYes(endpoint, answer, named),
  };
}

/** Whether a DELETE was answered with 204, or with 200 and nothing, `true` or the object. */
function isPlainYes(endpoint: Endpoint, answer: Answer, named: Named): boolean {
  const { status, text, json } = answer;
  const isEmptyReply = text.trim() === "" || json === true || json === null || (isObject(json) && isEmpty(json));
  return (
    status === 204 ||
    (status === 200 &&
      (isEmptyReply || (isTheObject(endpoint, answer, named) && hasOurFields(objectIn(endpoint, json), named.body))))
  );
}

/** What a step does once its first request is built. */
type Sender<Request extends StepRequest, Result = Written> = (
  exchange: Exchange<Request>,
  planned: PlannedRequest,
) => Promise<Result>;

export interface RequestSteps {
  readonly create: Sender<CreateRequest>;
  readonly read: Sender<ReadRequest, ReadResult>;
  readonly update: Sender<UpdateRequest>;
  readonly delete: Sender<DestroyRequest>;
}

export const REST_STEPS: RequestSteps = {
  create: createByRequest,
  read: readByRequest,
  update: updateByRequest,
  delete: destroyByRequest,
};

export function requestDriver(kind: Kind, steps: RequestSteps, apis: Apis): Driver {
  const exchanging = async <Request extends StepRequest, Result>(
    step: Sender<Request, Result>,
    planned: PlannedRequest,
    request: Request,
    runtime: StepRuntime,
  ): Promise<Result | Unsure> => {
    const exchange = new Exchange(endpointOf(request), request, runtime, apis);
    return runtime.log
      .waitingFor("the API", () => step(exchange, planned))
      .catch((error: unknown): Unsure => ({ is: "unsure", failure: requestFailure(error, exchange) }))
      .finally(() => exchange.endLine());
  };
  /** Undefined if the step has no method, or is an update of changes with none to send. */
  const firstRequest = (request: StepRequest, { secrets }: StepRuntime): PlannedRequest | undefined => {
    const method = methodOf(request.action);
    return method === undefined ? undefined : buildRequest(method, endpointOf(request), request, secrets);
  };
  const writing =
    <Request extends WriteRequest>(step: Sender<Request>) =>
    async (request: Request, runtime: StepRuntime): Promise<Written> => {
      const planned = firstRequest(request, runtime);
      if (!planned) return {};
      const { baseUrl, concurrency } = endpointOf(request);
      apis.writeTurns.limit(baseUrl, concurrency);
      const write = (): Promise<Written> =>
        apis.writeTurns.inTurn(baseUrl, () => exchanging(step, planned, request, runtime));
      return runtime.log.waitingFor('its turn to write, as "concurrency" is set', write);
    };
  return {
    ...kind,
    runsUserCode: false,
    create: writing(steps.create),
    read: async (request, runtime) =>
      exchanging(steps.read, firstRequest(request, runtime) as PlannedRequest, request, runtime),
    update: writing(steps.update),
    delete: writing(steps.delete),
    list: kind.hasObject
      ? (request, runtime, isThorough): Promise<Listed[]> => listObjects(request, runtime, apis, isThorough)
      : undefined,
  };
}
