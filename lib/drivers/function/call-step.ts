import type { StepName } from "../../state/step";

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

// What the agent and a process that runs a user's functions say to each other.

export interface StepCall {
  readonly step: StepName;
  /** The values of its context, as JSON text. */
  readonly context: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

export interface FetchRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  readonly redirect: "follow" | "manual" | "error";
}

export interface FetchReply {
  readonly url: string;
  readonly status: number;
  readonly statusText: string;
  readonly headers: [string, string][];
  readonly body: Uint8Array;
}

/** What a running step can ask of the agent. */
export interface StepServices {
  fetch(request: FetchRequest): Promise<FetchReply>;
  token(): Promise<string>;
  save(outputs: string): Promise<void>;
}

export type StepOutcome = { readonly returned?: string } | { readonly thrown: string };

export type ToWorker =
  | { readonly type: "call"; readonly call: StepCall }
  | { readonly type: "answer"; readonly number: number; readonly value?: unknown; readonly error?: string };

export type FromWorker =
  | { readonly type: "ask"; readonly number: number; readonly service: keyof StepServices; readonly argument?: unknown }
  | { readonly type: "done"; readonly outcome: StepOutcome; readonly reusable: boolean };
