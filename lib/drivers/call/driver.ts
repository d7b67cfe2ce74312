// The driver of `api.call` and `api.data`. With no object to read back, the reply is all there is.
import type { ReadResult, Written } from "../../core/driver";
import type { ReadRequest, UpdateRequest } from "../../runtime/steps/driver";
import { requestOf } from "../../state/endpoint";
import { fieldsOf } from "../../values/json";
import { namedBy, type PlannedRequest } from "../rest/build-request";
import { isFailedTask, sendCreate } from "../rest/create-request";
import { destroyByRequest, type RequestSteps } from "../rest/driver";
import type { Exchange } from "../rest/exchange";
import { objectIn } from "../rest/matching";
import { sendBefore } from "../rest/preparing";
import { sendRead } from "../rest/read-request";
import { accepted, requestFailure } from "../rest/sending";
import { sendUpdateRequest } from "../rest/update-request";
import { awaitWork, polledFields, waitAfter } from "../rest/wait";

async function send(exchange: Exchange, planned: PlannedRequest): Promise<Written> {
  const { endpoint, request } = exchange;
  await sendBefore(exchange);
  const answer = await sendCreate(exchange, planned);
  exchange.endLine();
  const outputs = fieldsOf(objectIn(endpoint, answer.json));
  const wait = waitAfter(requestOf(endpoint, "create"), answer);
  if (!wait) return { ...accepted(exchange, answer, wait), outputs };
  return awaitWork(exchange, wait, answer, { ...namedBy(endpoint, request), outputs }).then(
    (polled) => ({ outputs: { ...outputs, ...polledFields(endpoint, polled) } }),
    (error: unknown) => {
      const failure = requestFailure(error, exchange);
      return { failure: { ...failure, mayExist: !isFailedTask(failure, wait, answer) } };
    },
  );
}

async function sendAgain(exchange: Exchange<UpdateRequest>, { method }: PlannedRequest): Promise<Written> {
  const { endpoint, request } = exchange;
  const { answer, wait, written } = await sendUpdateRequest(exchange, method, false);
  if (written.refusal) return { failure: written.refusal };
  const polled = wait && (await awaitWork(exchange, wait, answer, namedBy(endpoint, request)));
  return {
    outputs: { ...fieldsOf(objectIn(endpoint, answer.json)), ...fieldsOf(objectIn(endpoint, polled?.answer.json)) },
  };
}

async function readReply(exchange: Exchange<ReadRequest>, planned: PlannedRequest): Promise<ReadResult> {
  const { answer, object } = await sendRead(exchange, planned);
  if (object !== null && answer.text.trim() === "" && exchange.endpoint.body === "none")
    return { is: "found", fields: {}, outputs: {} };
  return object === undefined || object === null ? { is: "gone" } : { is: "found", fields: {}, outputs: object };
}

export const CALL_STEPS: RequestSteps = { create: send, read: readReply, update: sendAgain, delete: destroyByRequest };
