import { UserError } from "../../core/diagnostics";
import { RateLimits, WriteTurns } from "../../runtime/http/rate-limits";
import { refusal } from "../../runtime/http/refusals";
import { type Answer, mayHaveArrived } from "../../runtime/http/reply";
import { withRetries } from "../../runtime/http/retries";
import { type HttpRequest, mergeHeaders, send as sendByHttp, shownUrl } from "../../runtime/http/send";
import { readFields } from "../../runtime/secrets/read-secret";
import type { StepRequest, StepRuntime } from "../../runtime/steps/driver";
import { elapsed } from "../../runtime/steps/log";
import type { Endpoint } from "../../state/endpoint";
import { isSecretRef } from "../../state/secret-ref";
import { parseJson, pick, toJson } from "../../values/json";
import { urlProblem } from "../../values/url-policy";
import { type Bodies, logBodies } from "../debug-log";
import type { PlannedRequest } from "./build-request";
import { ownUrl } from "./urls";

const REDIRECT_LIMIT = 5;
/** After Ctrl-C, a create that is under way has this many milliseconds to say what it made, so that it can be rolled back. */
const CREATE_GRACE = 30_000;
/** Some 100,000 small items. One object may have 1 MiB. */
const LIST_LIMIT = 32 * 1024 * 1024;
/** Vault's answer while a standby has not caught up. */
const VAULT_NOT_YET = 412;

type Sent = HttpRequest & Pick<PlannedRequest, "body" | "onlyReads" | "isAnonymous">;

/** What one agent has learnt of the APIs that it talks to. */
export class Apis {
  readonly rateLimits = new RateLimits();
  readonly writeTurns = new WriteTurns();
  /** The pages of lists that a plan has fetched, by request. Any write empties it. */
  readonly pages = new Map<string, Promise<Answer>>();
  /** The collections whose create has given an id. */
  readonly givingIds = new Set<string>();

  constructor(readonly send: typeof sendByHttp = sendByHttp) {}
}

/** The requests of one step, which share its time limit, its token and its log. */
export class Exchange {
  readonly deadline: number;
  /** Whether a request that writes may have been acted on without our being told. */
  inDoubt = false;
  /** The status of the last answer. */
  status?: number;
  /** The last request's line, which waits for what the step may add to it. */
  private line?: { readonly text: string; readonly bodies: Bodies };

  constructor(
    readonly endpoint: Endpoint,
    readonly request: StepRequest,
    readonly runtime: StepRuntime,
    readonly apis: Apis,
  ) {
    this.deadline = Date.now() + runtime.timeout * 1000;
  }

  /** Sends a request until it has an answer that is not worth another try. */
  async send(planned: PlannedRequest, repeatable: boolean): Promise<Answer> {
    const { request, apis } = this;
    if (!planned.isList || request.step !== "read" || request.round === undefined)
      return this.sendAnew(planned, repeatable);
    const key = toJson([request.round, planned, request.connection.brokers.map(({ source }) => source)]);
    const page = apis.pages.get(key) ?? this.sendAnew(planned, repeatable);
    apis.pages.set(key, page);
    return page;
  }

  private async sendAnew(planned: PlannedRequest, repeatable: boolean): Promise<Answer> {
    const { agent, tokens, signal } = this.runtime;
    const problem = urlProblem(planned.url, this.endpoint.allowHttp);
    if (problem) throw new UserError("request-invalid", `The URL ${problem}.`);
    const headers = await readFields(
      pick(planned.headers, (name) => !planned.isAnonymous || !isSecretRef(planned.headers[name])),
      agent.host,
    );
    const policy = {
      deadline: this.deadline,
      repeatable,
      signal,
      retry: this.request.retry,
      notYet: tokens.isVault ? [VAULT_NOT_YET] : [],
      limit: this.apis.rateLimits.of(planned.url),
      onRetry: (reason: string, seconds: number): void =>
        this.endLine(`; ${reason}, so trying again in ${Number(seconds.toFixed(2))}s`),
    };
    const attempt = (): Promise<Answer> =>
      this.attempt({ ...planned, headers, replyLimit: planned.isList ? LIST_LIMIT : undefined });
    const answer = (await withRetries(attempt, policy)) as Answer;
    const isDead = answer.status === 401 || (answer.status === 403 && tokens.isVault);
    if (!isDead || !tokens.credential || planned.isAnonymous || signal?.aborted) return answer;
    this.endLine("; renewing the token");
    await tokens.replace(tokens.variables);
    return (await withRetries(attempt, policy)) as Answer;
  }

  /** Logs the last request, with something after it. */
  endLine(more = ""): void {
    if (!this.line) return;
    this.runtime.log.say(this.line.text + more);
    logBodies(this.runtime, this.request, this.line.bodies);
    this.line = undefined;
  }

  refused(method: string, answer: Answer, advice = "Fix the cause, and run again."): UserError {
    const what = `${method} ${shownUrl(answer.url)} was answered`;
    const fix = answer.status === 405 ? `Set "methods.${this.request.step}".` : advice;
    return refusal("request-refused", what, answer, this.runtime.agent.host.redactor, fix);
  }

  private tokenHeader(): Record<string, string> {
    const { credential } = this.runtime.tokens;
    const { tokenHeader: name = "Authorization", tokenPrefix } = this.endpoint;
    if (!credential) return {};
    return {
      [name]:
        (tokenPrefix ?? (name.toLowerCase() === "authorization" ? `${credential.scheme} ` : "")) + credential.value,
    };
  }

  /** Follows the redirects that stay on the origin and keep the method. */
  private async attempt(first: Sent): Promise<Answer> {
    for (let request = first, count = 0; ; count++) {
      await this.runtime.tokens.refresh();
      const headers = mergeHeaders(request.headers, request.isAnonymous ? {} : this.tokenHeader());
      const answer = await this.once({ ...request, headers });
      const { location = "" } = answer.headers;
      const keepsMethod = [307, 308, ...(request.method === "GET" ? [301, 302, 303] : [])].includes(answer.status);
      const next = keepsMethod && location !== "" ? ownUrl(this.endpoint, location, request.url) : undefined;
      if (next === undefined || count === REDIRECT_LIMIT) return answer;
      request = { ...request, url: next };
    }
  }

  private async once(request: Sent): Promise<Answer> {
    const { agent, signal } = this.runtime;
    const { method, url, body } = request;
    const writes = method !== "GET" && !request.onlyReads;
    if (writes) this.apis.pages.clear();
    this.endLine();
    if (signal?.aborted) throw new UserError("stopped", "The run was stopped.");
    const stop = new AbortController();
    const onAbort = (): void =>
      void setTimeout(() => stop.abort(), writes && this.request.step === "create" ? CREATE_GRACE : 0).unref();
    signal?.addEventListener("abort", onAbort);
    const start = performance.now();
    try {
      const reply = await this.apis.send(request, this.endpoint, agent.host, this.deadline, stop.signal);
      this.line = {
        text: `${method} ${shownUrl(url)} ${reply.status} ${elapsed(start)}`,
        bodies: { sent: body, got: reply.text },
      };
      this.inDoubt ||= writes && reply.status >= 500;
      this.status = reply.status;
      return { ...reply, url, json: parseJson(reply.text) };
    } catch (error) {
      this.line = { text: `${method} ${shownUrl(url)} failed ${elapsed(start)}`, bodies: { sent: body } };
      this.inDoubt ||= writes && mayHaveArrived(error);
      throw error;
    } finally {
      signal?.removeEventListener("abort", onAbort);
    }
  }
}
