import { statSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../core/diagnostics";
import { UPLOADS_FOLDER } from "../../protocol/surroundings";
import { treeWarning } from "../../runtime/auth/vault";
import type { Body } from "../../runtime/http/body";
import { RateLimits, WriteTurns } from "../../runtime/http/rate-limits";
import { reasonIn, refusal } from "../../runtime/http/refusals";
import { type Answer, mayHaveArrived, type Patience } from "../../runtime/http/reply";
import { delayAfter, withRetries } from "../../runtime/http/retries";
import { send as sendByHttp, shownUrl } from "../../runtime/http/send";
import { pause } from "../../runtime/processes/waiting";
import type { StepRequest, StepRuntime } from "../../runtime/steps/driver";
import { elapsed } from "../../runtime/steps/log";
import type { Endpoint } from "../../state/endpoint";
import { parseJson, printable, toJson } from "../../values/json";
import { urlProblem } from "../../values/url-policy";
import { type Bodies, logBodies } from "../debug-log";
import type { PlannedRequest } from "./build-request";
import { Credentials, type Unsigned } from "./credentials";
import type { PlannedBody } from "./encodings";
import { ownUrl } from "./urls";

const REDIRECT_LIMIT = 5;
/** After Ctrl-C, a create that is under way has this many milliseconds to say what it made, so that it can be rolled back. */
const CREATE_GRACE = 30_000;
/** Some 100,000 small items. One object may have 1 MiB. */
const LIST_LIMIT = 32 * 1024 * 1024;
/** Vault's answer while a standby has not caught up. */
const VAULT_NOT_YET = 412;
/** Seconds, for an API that asks for no wait at all. */
const SHORTEST_WAIT = 0.1;

type Sent = Unsigned & Pick<PlannedRequest, "onlyReads">;

function isWrite({ method, onlyReads }: Pick<Sent, "method" | "onlyReads">): boolean {
  return method !== "GET" && !onlyReads;
}

/** Keeps a page as bytes, outside the heap. Its readers share one parse of it, for as long as there is room for that. */
function keptPage(answer: Answer): () => Answer {
  const { status, headers, url } = answer;
  const bytes = Buffer.from(answer.text);
  let parsed = new WeakRef(answer);
  const parse = (text: string): Answer => ({ status, headers, url, bytes, text, json: parseJson(text) });
  return () => {
    const page = parsed.deref() ?? parse(bytes.toString());
    parsed = new WeakRef(page);
    return page;
  };
}

/** What one agent has learnt of the APIs that it talks to. */
export class Apis {
  readonly rateLimits = new RateLimits();
  readonly writeTurns = new WriteTurns();
  /** The pages of lists that a plan has fetched, by request. Any write empties it. */
  readonly pages = new Map<string, Promise<() => Answer>>();
  /** The collections whose create has given an id. */
  readonly givingIds = new Set<string>();

  constructor(
    private readonly stackFolder = ".",
    readonly send: typeof sendByHttp = sendByHttp,
  ) {}

  /** With the place of each upload in the stack's folder. */
  bodyOf(planned: PlannedBody | undefined): Body | undefined {
    if (typeof planned !== "object") return planned;
    return planned.map((part) => {
      if (typeof part === "string") return part;
      const [path, { size }] = [join(this.stackFolder, UPLOADS_FOLDER, part.sha256), part];
      if (statSync(path, { throwIfNoEntry: false })?.size === size) return { path, size };
      throw new UserError(
        "plan-outdated",
        `The last synth has not left these bytes of ${printable(part.name)} in ${UPLOADS_FOLDER}. Synthesize, and make a new plan. If ` +
          'its field is in "ignoreChanges", name it in "omit" of the update request too.',
      );
    });
  }
}

/** The requests of one step, which share its time limit, its token and its log. */
export class Exchange<Request extends StepRequest = StepRequest> {
  readonly deadline: number;
  /** Whether a request that writes may have been acted on without our being told. */
  inDoubt = false;
  /** The status of the last answer. */
  status?: number;
  /** The last request's line, which waits for what the step may add to it. */
  private line?: { readonly text: string; readonly bodies: Bodies };
  private readonly credentials: Credentials;

  constructor(
    readonly endpoint: Endpoint,
    readonly request: Request,
    readonly runtime: StepRuntime,
    readonly apis: Apis,
  ) {
    this.deadline = Date.now() + runtime.timeout * 1000;
    this.credentials = new Credentials(endpoint, runtime);
  }

  /** Sends a request until it has an answer that is not worth another try. */
  async send(planned: PlannedRequest, repeatable: boolean): Promise<Answer> {
    const { request, apis } = this;
    if (!planned.isList || request.step !== "read" || request.round === undefined)
      return this.sendAnew(planned, repeatable);
    const login = [request.connection.brokers.map(({ source }) => source), this.endpoint.certFile];
    const key = toJson([request.round, planned, login]);
    const page = apis.pages.get(key) ?? this.sendAnew(planned, repeatable).then(keptPage);
    apis.pages.set(key, page);
    return (await page)();
  }

  /** Has a request made and sent again for as long as the API says that it is busy, and there is time. */
  async whileBusy(send: () => Promise<Answer>): Promise<Answer> {
    const [{ retry }, { signal }] = [this.request, this.runtime];
    for (let count = 1; ; count++) {
      const answer = await send();
      if (!retry || !this.isBusy(answer.status)) return answer;
      const seconds = Math.max(SHORTEST_WAIT, delayAfter(answer, count, retry));
      if (Date.now() + seconds * 1000 >= this.deadline || signal?.aborted) return answer;
      const reason = reasonIn(answer.text, this.runtime.agent.host.redactor);
      this.endLine(`; the API is busy${reason}, so trying again in ${Number(seconds.toFixed(2))}s`);
      await this.runtime.log.waitingFor(`${shownUrl(answer.url)}, which says that it is busy`, () =>
        pause(seconds, signal),
      );
    }
  }

  private isBusy(status: number): boolean {
    return this.request.retry?.status?.includes(status) === true;
  }

  private sendAnew(planned: PlannedRequest, repeatable: boolean): Promise<Answer> {
    const send = (): Promise<Answer> => this.sendLoggedIn(planned, repeatable);
    return planned.restsOnRead ? send() : this.whileBusy(send);
  }

  private async sendLoggedIn(planned: PlannedRequest, repeatable: boolean): Promise<Answer> {
    const { tokens, signal, log } = this.runtime;
    const problem = urlProblem(planned.url, this.endpoint.allowHttp);
    if (problem) throw new UserError("request-invalid", `The URL ${problem}.`);
    const sent = {
      ...planned,
      body: this.apis.bodyOf(planned.body),
      replyLimit: planned.isList ? LIST_LIMIT : undefined,
    };
    const policy = {
      deadline: this.deadline,
      repeatable,
      onlyReads: !isWrite(planned),
      signal,
      retry: this.request.retry,
      notYet: tokens.isVault ? [VAULT_NOT_YET] : [],
      limit: this.apis.rateLimits.of(planned.url),
      onRetry: (reason: string, seconds: number): void =>
        this.endLine(`; ${reason}, so trying again in ${Number(seconds.toFixed(2))}s`),
    };
    const tries = (): Promise<Answer> =>
      log.waitingFor(
        () =>
          `${policy.limit.isHolding ? "the API's rate limit to allow" : "the next try of"} ${planned.method} ${shownUrl(planned.url)}`,
        () => withRetries((patience) => this.attempt(sent, patience), policy) as Promise<Answer>,
      );
    const answer = await tries();
    if (!this.credentials.mayHaveEnded(answer.status) || signal?.aborted) return answer;
    this.endLine("; renewing the token");
    await log.waitingFor("a new login", () => this.credentials.renew());
    return tries();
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
    const usual = answer.status === 405 ? `Set "methods.${this.request.step}".` : advice;
    const fix = this.isBusy(answer.status) ? 'It stayed busy for as long as "timeout" allows.' : usual;
    return refusal("request-refused", what, answer, this.runtime.agent.host.redactor, fix);
  }

  /** Follows the redirects that stay on the origin and keep the method. */
  private async attempt(first: Sent, patience: Patience): Promise<Answer> {
    for (let request = first, count = 0; ; count++) {
      const answer = await this.once(request, patience);
      const { location = "" } = answer.headers;
      const keepsMethod = [307, 308, ...(request.method === "GET" ? [301, 302, 303] : [])].includes(answer.status);
      const next = keepsMethod && location !== "" ? ownUrl(this.endpoint, location, request.url) : undefined;
      if (next === undefined || count === REDIRECT_LIMIT) return answer;
      request = { ...request, url: next };
    }
  }

  private noteWrite({ status, json }: Answer): void {
    this.inDoubt ||= status >= 500 && !this.isBusy(status);
    const warning = this.runtime.tokens.isVault && treeWarning(json);
    if (warning) this.runtime.log.warn(warning);
  }

  private async once(request: Sent, patience: Patience): Promise<Answer> {
    const { agent, signal, log } = this.runtime;
    const { method, url } = request;
    const body = typeof request.body === "string" ? request.body : undefined;
    const whole = await log.waitingFor("its login", () => this.credentials.on(request));
    const writes = isWrite(request);
    if (writes) this.apis.pages.clear();
    this.endLine();
    if (signal?.aborted) throw new UserError("stopped", "The run was stopped.");
    const stop = new AbortController();
    const onAbort = (): void =>
      void setTimeout(() => stop.abort(), writes && this.request.step === "create" ? CREATE_GRACE : 0).unref();
    signal?.addEventListener("abort", onAbort);
    const start = performance.now();
    try {
      const reply = await log.waitingFor(`an answer to ${method} ${shownUrl(url)}`, () =>
        this.apis.send(whole, this.endpoint, agent.host, this.deadline, stop.signal, patience),
      );
      this.line = {
        text: `${method} ${shownUrl(url)} ${reply.status} ${elapsed(start)}`,
        bodies: { sent: body, got: reply.text },
      };
      this.status = reply.status;
      const answer = { ...reply, url, json: parseJson(reply.text) };
      if (writes) this.noteWrite(answer);
      return answer;
    } catch (error) {
      this.line = { text: `${method} ${shownUrl(url)} failed ${elapsed(start)}`, bodies: { sent: body } };
      this.inDoubt ||= writes && mayHaveArrived(error);
      throw error;
    } finally {
      signal?.removeEventListener("abort", onAbort);
    }
  }
}
