import type { StepName } from "../../state/step";
import type { FetchReply, StepServices } from "./messages";

/** Replies that may not have a body. */
const NO_BODY = [101, 204, 205, 304];

function fetchThrough(services: StepServices): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const { url, method, redirect, signal } = request;
    const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    signal.throwIfAborted();
    const reply = await new Promise<FetchReply>((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason as Error));
      services
        .fetch({ url, method, redirect, body, headers: Object.fromEntries(request.headers) })
        .then(resolve, (error: Error) => reject(new TypeError(`fetch failed: ${error.message}`)));
    });
    const response = new Response(NO_BODY.includes(reply.status) ? null : new Uint8Array(reply.body), {
      status: reply.status,
      statusText: reply.statusText,
      headers: reply.headers,
    });
    return Object.defineProperties(response, { url: { value: reply.url }, redirected: { value: reply.url !== url } });
  };
}

/** Calls one of a module's steps, in whatever process this is. */
export async function callStep(
  module: Readonly<Record<string, unknown>>,
  step: StepName,
  values: object,
  services: StepServices,
  signal: AbortSignal,
): Promise<unknown> {
  const run = module[step];
  if (typeof run !== "function") throw new Error(`The module exports no function "${step}".`);
  const save = (outputs: unknown): Promise<void> => services.save(JSON.stringify(outputs ?? {}));
  const context = {
    ...values,
    signal,
    fetch: fetchThrough(services),
    token: (): Promise<string> => services.token(),
    ...(step === "create" && { save }),
  };
  return await (run as (context: object) => unknown)(context);
}
