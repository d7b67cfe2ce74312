// The drivers for an API in memory. Requests go through the real one, and this stands in for scripts.
import type { ReadResult } from "../../lib/core/driver";
import { PROGRAM, kindOf } from "../../lib/drivers/kinds";
import { REST_STEPS, requestDriver } from "../../lib/drivers/rest/driver";
import { Apis } from "../../lib/drivers/rest/exchange";
import { REST } from "../../lib/drivers/rest/kind";
import { NetworkError } from "../../lib/runtime/http/reply";
import type { Driver, Drivers, StepRequest, StepRuntime } from "../../lib/runtime/steps/driver";
import type { JsonObject } from "../../lib/values/json";
import type { Answer, Seen } from "../support/http";

type Send = (request: Seen) => Promise<Answer>;

function scriptDriver(send: Send): Driver {
  async function call(method: string, { inputs, step, outputs }: StepRequest, { secrets, signal }: StepRuntime) {
    const url = ["", inputs.collection, "things", outputs?.values.id].filter((part) => part !== undefined).join("/");
    const body = ["POST", "PUT"].includes(method) ? JSON.stringify({ ...inputs, ...secrets }) : "";
    const answer = await send({ method, url, body, headers: {} });
    const [status, reply] = answer === "drop" ? [0] : (answer as [number, JsonObject]);
    // After Ctrl-C a program is stopped at once.
    const failure =
      signal?.aborted || status === 0 || status >= 400
        ? ({
            code: signal?.aborted ? "stopped" : "script-failed",
            cause: `failed with status ${status}.`,
            reach: signal?.aborted ? "unknown" : "ended",
            mayExist: step === "create",
          } as const)
        : undefined;
    return { status, reply, failure };
  }

  return {
    ...PROGRAM,
    runsUserCode: true,
    async create(request, runtime) {
      const { reply, failure } = await call("POST", request, runtime);
      return failure ? { failure } : { outputs: reply };
    },
    async read(request, runtime): Promise<ReadResult> {
      const { status, reply, failure } = await call("GET", request, runtime);
      if (status === 404) return { is: "gone" };
      return failure ? { is: "unsure", failure } : { is: "found", fields: reply, outputs: reply };
    },
    update: async (request, runtime) => ({ failure: (await call("PUT", request, runtime)).failure }),
    async delete(request, runtime) {
      const { status, failure } = await call("DELETE", request, runtime);
      return status === 404 ? {} : { failure };
    },
  };
}

/** In place of the network. */
function transport(send: Send): Apis["send"] {
  return async ({ method, url, headers, body = "" }, _transport, _host, _deadline, stop) => {
    const { pathname, search } = new URL(url);
    const lower = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    const answer = await send({ method, url: pathname + search, headers: lower, body: String(body) });
    if (answer === "drop" || stop?.aborted) throw new NetworkError("network", `${url} broke off the connection.`, true);
    const [status, reply = "", more] = answer;
    const text = typeof reply === "string" ? reply : JSON.stringify(reply);
    return { status, text, bytes: Buffer.from(text), headers: { "content-type": "application/json", ...more } };
  };
}

export function memoryDrivers(send: Send): Drivers {
  const [rest, script] = [requestDriver(REST, REST_STEPS, new Apis(".", transport(send))), scriptDriver(send)];
  return { of: (step, settings) => (kindOf(step, settings) === PROGRAM ? script : rest), close: async () => undefined };
}
