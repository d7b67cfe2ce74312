// A driver whose API is in memory. It declares what the real one of its kind does, and does no I/O.
import type { Kind, ReadResult, Written } from "../../lib/core/driver";
import { kindOf } from "../../lib/drivers/kinds";
import type { Driver, Drivers, StepRequest, StepRuntime } from "../../lib/runtime/steps/driver";
import { looksRefused } from "../../lib/drivers/rest/matching";
import { withoutPath } from "../../lib/values/field-path";
import type { JsonObject } from "../../lib/values/json";
import type { Answer, Seen } from "../support/http";

type Send = (request: Seen) => Promise<Answer>;

function memoryDriver(kind: Kind, send: Send): Driver {
  const runsUserCode = !kind.document;
  const nameOf = ({ connection }: StepRequest) => kind.address?.placeOf(connection)?.id;

  async function call(
    method: string,
    request: StepRequest,
    { secrets, signal }: StepRuntime,
    id?: unknown,
    carried?: object,
  ) {
    const { inputs, step } = request;
    const url = ["", inputs.collection, runsUserCode ? "things" : undefined, id]
      .filter((part) => part !== undefined)
      .join("/");
    const body = ["POST", "PUT"].includes(method) ? JSON.stringify({ ...carried, ...inputs, ...secrets }) : "";
    const answer = await send({ method, url, body, headers: {} });
    // After Ctrl-C a program is stopped at once, and a request for a create may still say what it made.
    const isCut = answer === "drop" || (signal?.aborted && (runsUserCode || step !== "create"));
    const [status, reply] = isCut ? [0] : (answer as [number, JsonObject]);
    const isUnknown = status === 0 || status >= 500;
    const failure =
      isUnknown || status >= 400 || (!runsUserCode && (typeof reply === "string" || looksRefused(reply)))
        ? ({
            code: runsUserCode ? "script-failed" : "request-refused",
            cause: `failed with status ${status}.`,
            reach: isUnknown ? "unknown" : "ended",
            mayExist: step === "create" && (isUnknown || runsUserCode),
          } as const)
        : undefined;
    return { status, reply, failure };
  }

  const afterMove = ({ connection }: StepRequest) =>
    connection.movedFrom
      ? ({ code: "url-in-doubt", cause: "found nothing at the new address.", reach: "ended" } as const)
      : undefined;

  return {
    ...kind,
    runsUserCode,
    async create(request, runtime): Promise<Written> {
      const name = nameOf(request);
      const { status, reply, failure } = await call(name ? "PUT" : "POST", request, runtime, name);
      if (failure) return { failure };
      if (!runsUserCode) request.onClaim?.(reply);
      return { outputs: reply, mayBeTheirs: status !== 201 };
    },
    async read(request, runtime): Promise<ReadResult> {
      const { status, reply, failure } = await call("GET", request, runtime, request.outputs.values.id);
      if (status === 404) return afterMove(request) ? { is: "unsure", failure: afterMove(request) } : { is: "gone" };
      return failure ? { is: "unsure", failure } : { is: "found", fields: reply, outputs: reply };
    },
    async update(request, runtime): Promise<Written> {
      const { id } = request.outputs.values;
      const now = request.isRead && !runsUserCode ? await call("GET", request, runtime, id) : undefined;
      if (now?.failure) return { failure: now.failure };
      const carried = now && [["id"], ...(request.dropped ?? [])].reduce(withoutPath, now.reply);
      const { status, reply, failure } = await call("PUT", request, runtime, id, carried);
      if (failure) return { failure };
      // A program does not say what its API has answered.
      return runsUserCode
        ? {}
        : { outputs: reply, isAccepted: status === 202, merged: now && { before: now.reply, leftOut: [] } };
    },
    async delete(request, runtime): Promise<Written> {
      const { status, reply, failure } = await call("DELETE", request, runtime, request.outputs.values.id);
      const isProven = status === 200 && reply.id === request.outputs.values.id;
      if (status !== 404) return runsUserCode ? { failure } : { failure, isProven, isAccepted: status === 202 };
      return runsUserCode ? {} : { failure: afterMove(request), unproven: "nothing-there" };
    },
  };
}

export function memoryDrivers(send: Send): Drivers {
  return { of: (step, settings) => memoryDriver(kindOf(step, settings), send), close: async () => undefined };
}
