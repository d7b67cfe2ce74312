import { STATUS_CODES } from "node:http";
import { UserError } from "../../core/diagnostics";
import { mayHaveArrived, type Patience, type Reply } from "../../runtime/http/reply";
import { withRetries } from "../../runtime/http/retries";
import { send, shownUrl } from "../../runtime/http/send";
import type { StepRequest, StepRuntime } from "../../runtime/steps/driver";
import { elapsed } from "../../runtime/steps/log";
import { withoutRepeats } from "../../state/step";
import { decodeText, type Json, parseJson, pick } from "../../values/json";
import { logBodies } from "../debug-log";
import type { FetchReply, FetchRequest, StepServices } from "./call-step";

const REDIRECT_LIMIT = 20;
const LARGEST_REPLY = 16 * 1024 * 1024;

/** What the standard `fetch` sends after a redirect. No credential follows one to another origin. */
function redirected(request: FetchRequest, status: number, url: string, secrets: readonly string[]): FetchRequest {
  const toGet = status === 303 ? request.method !== "HEAD" : [301, 302].includes(status) && request.method === "POST";
  const leaves = new URL(url).origin !== new URL(request.url).origin;
  const isCredential = (name: string): boolean =>
    ["authorization", "cookie", "proxy-authorization"].includes(name) ||
    secrets.some((secret) => secret !== "" && request.headers[name]?.includes(secret));
  const headers = pick(
    request.headers,
    (name) => !(leaves && isCredential(name)) && !(toGet && name.startsWith("content-")),
  );
  return toGet ? { ...request, url, headers, method: "GET", body: undefined } : { ...request, url, headers };
}

/** What the agent does for a running function. `stop` ends the requests that are under way. */
export function stepServices(
  step: StepRequest,
  runtime: StepRuntime,
  stop: AbortSignal,
  save: (outputs: Json | undefined) => void,
  /** Told of a write that may have made an object without the step hearing so, or that has. */
  onDoubt: () => void = (): void => undefined,
): StepServices {
  const { origins = [], transport = {} } = step.connection;
  const { tokens, log, timeout } = runtime;
  const deadline = Date.now() + timeout * 1000 + 5000;
  const trusted = origins.filter((origin) => URL.canParse(origin)).map((origin) => new URL(origin).origin);

  const once = async ({ url, method, headers, body }: FetchRequest, isOurs: boolean): Promise<Reply> => {
    await tokens.refresh();
    const credential = isOurs && headers.authorization === undefined ? tokens.credential : undefined;
    const all = {
      accept: "*/*",
      ...headers,
      ...(credential && { authorization: `${credential.scheme} ${credential.value}` }),
    };
    const start = performance.now();
    const trust = isOurs ? transport : { caFile: transport.caFile, allowHttp: true };
    const request = { url, method, headers: all, body, replyLimit: LARGEST_REPLY };
    const attempt = (patience: Patience): Promise<Reply> =>
      send(request, trust, runtime.agent.host, deadline, stop, patience);
    // The function sees every answer and every failure. Only a silence, which it cannot see, has a request sent again.
    const policy = {
      deadline,
      repeatable: false,
      onlyReads: ["GET", "HEAD"].includes(method),
      retry: withoutRepeats(undefined),
    };
    const reply = await log
      .waitingFor(`an answer to ${method} ${shownUrl(url)}`, () => withRetries(attempt, policy))
      .catch((error: unknown) => {
        if (method === "POST" && mayHaveArrived(error)) onDoubt();
        throw error;
      });
    if (method === "POST" && (reply.status >= 500 || reply.status === 201)) onDoubt();
    const lacksToken = reply.status === 401 && !isOurs && tokens.credential && headers.authorization === undefined;
    const hint = lacksToken ? '; no token was sent, as this origin is not in "origins"' : "";
    log.say(`${method} ${shownUrl(url)} ${reply.status} ${elapsed(start)}${hint}`);
    logBodies(runtime, step, { sent: body && decodeText(body), got: reply.text });
    return reply;
  };

  return {
    async fetch(first): Promise<FetchReply> {
      for (let request = first, count = 0; ; count++) {
        const isOurs = trusted.includes(new URL(request.url).origin);
        let reply = await once(request, isOurs);
        if (reply.status === 401 && isOurs && request.headers.authorization === undefined && tokens.credential) {
          await tokens.replace(tokens.variables);
          reply = await once(request, isOurs);
        }
        const { status } = reply;
        const { location } = reply.headers;
        if (![301, 302, 303, 307, 308].includes(status) || location === undefined || request.redirect === "manual") {
          const headers = Object.entries(reply.headers).flatMap(([name, values = []]) =>
            [values].flat().map((value): [string, string] => [name, value]),
          );
          return { url: request.url, status, statusText: STATUS_CODES[status] ?? "", headers, body: reply.bytes };
        }
        if (request.redirect === "error" || count === REDIRECT_LIMIT || !URL.canParse(location, request.url)) {
          throw new UserError(
            "redirect",
            `${shownUrl(request.url)} redirects, which is not allowed here, or does so too often.`,
          );
        }
        request = redirected(request, status, new URL(location, request.url).href, Object.values(tokens.variables));
      }
    },
    async token(): Promise<string> {
      await tokens.refresh();
      if (tokens.credential) return tokens.credential.value;
      throw new UserError(
        "secret-missing",
        'There is no token, because the resource has no "auth", or that has only cookies.',
      );
    },
    save: (outputs): Promise<void> => Promise.resolve(save(parseJson(outputs))),
  };
}
