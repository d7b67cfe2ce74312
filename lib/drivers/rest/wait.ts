import { UserError } from "../../core/diagnostics";
import { retryAfter } from "../../runtime/http/rate-limits";
import { reasonIn } from "../../runtime/http/refusals";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import { pause } from "../../runtime/processes/waiting";
import { type Endpoint, type Find, pathOf, type RequestConfig, requestOf, type Wait } from "../../state/endpoint";
import { wasEverRead } from "../../state/saved-outputs";
import { fieldAt, splitPath, valueAt } from "../../values/field-path";
import { fieldsOf, type JsonObject, pick, toJson } from "../../values/json";
import { fillJson, fillText, lonePlaceholder, placeholdersIn } from "../../values/placeholders";
import { filledPath, type Named, type PlannedRequest, readRequest, urlAt, valuesNamed } from "./build-request";
import type { Exchange } from "./exchange";
import { findInList } from "./find";
import { hasGoneStatus, saysGone } from "./gone";
import { looksRefused, matches, objectIn, replyMatches } from "./matching";
import { currentObject } from "./read-request";
import { isAbsoluteUrl, ownUrl, placeOfUrl, urlToFollow } from "./urls";

const FIRST_POLL = 0.1;
const LONGEST_POLL = 5;
/** For this many seconds, what a write has promised may still answer 404. */
const NOT_YET = { object: 30, task: 5 };

export interface Polled {
  readonly answer: Answer;
  /** Whether that is the object, and not a task. */
  readonly isObject: boolean;
}

/** The URL of the task that a write has started. Undefined if there is only the object to watch. */
export function taskUrl(endpoint: Endpoint, { url }: Wait, write: Answer, named: Named): string | undefined {
  const values = { ...named, reply: write.json };
  const { location } = write.headers;
  if (url === undefined)
    return write.status === 202 && location
      ? urlToFollow(endpoint, location, write.url, "The task's Location")
      : undefined;
  const isGiven = lonePlaceholder(url)?.startsWith("reply.") || isAbsoluteUrl(url);
  if (!isGiven) return urlAt(endpoint, url, values);
  return urlToFollow(
    endpoint,
    isAbsoluteUrl(url) ? filledPath(url, values) : fillText(url, valuesNamed(values)),
    write.url,
    "The task's URL",
  );
}

/** The URL in the headers by which Azure's guidelines name a task. */
export function operationUrl(
  endpoint: Endpoint,
  { url, until }: Wait,
  { headers, url: from }: Answer,
): string | undefined {
  const given = headers["azure-asyncoperation"] ?? headers["operation-location"];
  return url === undefined && until && typeof given === "string" ? ownUrl(endpoint, given, from) : undefined;
}

/** What an answer has at the paths of a pattern, for a message. */
function valuesShown(answer: Answer, pattern: JsonObject = {}): string {
  const seen = Object.keys(pattern).flatMap((path) => {
    const value = valueAt(answer.json, splitPath(path));
    return value === undefined ? [] : [`${path} is ${toJson(value).slice(0, 80)}`];
  });
  return seen.length > 0 && succeeded(answer) ? ` (${seen.join(", ")})` : "";
}

/** A task may end in words that a shared `until` does not have. Then it counts that the object is gone. */
async function isGoneAnyway(exchange: Exchange, named: Named): Promise<boolean> {
  const { endpoint, request } = exchange;
  // Read's URL is known to be the object's if it has been found there, or if its delete was accepted there.
  const [read, destroy] = (["read", "destroy"] as const).map((step) => pathOf(endpoint, step).pattern);
  if (endpoint.noId || !(wasEverRead(request.outputs?.notes ?? {}) || read === destroy)) return false;
  return currentObject(exchange, named).then(
    ({ object }) => object === null,
    () => false,
  );
}

/** What is polled, and how its end is known. */
interface Watch {
  readonly planned: PlannedRequest;
  /** Whether that is the object, and not a task. */
  readonly isObject: boolean;
  /** The object is to go. */
  readonly awaitsEnd: boolean;
  readonly find?: Find;
  readonly until?: JsonObject;
  readonly failOn?: JsonObject;
}

/** Of a task or, with no `task`, of the object. */
function watchOf(endpoint: Endpoint, wait: Wait, task: string | undefined, named: Named, deletes: boolean): Watch {
  const patterns = (isObject: boolean): Omit<Watch, "planned"> => {
    // An object that is being deleted may still look ready, or failed, by what the resource says for all its writes.
    const [until, failOn] = (isObject && deletes && wait.shared ? [] : [wait.until, wait.failOn]).map(
      (pattern) => pattern && (fillJson(pattern, valuesNamed(named)) as JsonObject),
    );
    return { isObject, awaitsEnd: isObject && deletes, until, failOn };
  };
  if (task === undefined)
    return { planned: readRequest(endpoint, named), find: requestOf(endpoint, "read").find, ...patterns(true) };
  const object = named.id === undefined || endpoint.noId ? undefined : readRequest(endpoint, named);
  const headers = pick(object?.headers ?? endpoint.headers ?? {}, (name) => name !== "content-type");
  return {
    planned: { method: "GET", url: task, headers },
    ...patterns(object !== undefined && placeOfUrl(task) === placeOfUrl(object.url)),
  };
}

function isDone(endpoint: Endpoint, { planned, isObject, awaitsEnd, until }: Watch, answer: Answer): boolean {
  if (!succeeded(answer)) return false;
  if (!until) return !awaitsEnd && answer.status !== 202;
  // A task that is done may redirect to its result, which has none of its fields.
  const hasMoved = !isObject && answer.url !== planned.url && valuesShown(answer, until) === "";
  return hasMoved || replyMatches(endpoint, answer.json, until);
}

/** It throws if the answer says that the work has failed. */
function progressIn(
  { endpoint, runtime }: Exchange,
  watch: Watch,
  { answer, isObject }: Polled,
): "done" | "missing" | "under-way" {
  const { failOn } = watch;
  const isMissing = watch.isObject ? saysGone(endpoint, answer) : hasGoneStatus(endpoint, answer);
  if (isMissing && watch.awaitsEnd) return "done";
  const done = !isMissing && isDone(endpoint, watch, answer);
  // Some tasks say only that they are done, and have an error beside that.
  const hasError =
    !isObject && !failOn && looksRefused(answer.json) && !replyMatches(endpoint, answer.json, endpoint.ok?.when);
  if (replyMatches(endpoint, answer.json, failOn) || (done && hasError)) {
    const { redactor } = runtime.agent.host;
    const reason = reasonIn(answer.text, redactor) || reasonIn(toJson(objectIn(endpoint, answer.json)), redactor);
    throw new UserError(
      "task-failed",
      `The work at ${shownUrl(answer.url)} failed${valuesShown(answer, failOn)}${reason}.`,
    );
  }
  if (done) return "done";
  return isMissing ? "missing" : "under-way";
}

async function pollOnce(exchange: Exchange, { planned, find, isObject }: Watch, named: Named): Promise<Polled> {
  const reply = await exchange.send(planned, true);
  const answer =
    find && succeeded(reply)
      ? { ...reply, json: (await findInList(exchange, find, reply, planned, named)).item }
      : reply;
  return { answer, isObject: isObject || answer.url !== planned.url };
}

/** Waits before the next poll, or throws if there is no time for one. */
async function pauseAfter(
  exchange: Exchange,
  { awaitsEnd, until }: Watch,
  answer: Answer,
  delay: number,
): Promise<void> {
  const { runtime, deadline } = exchange;
  const seconds = Math.max(delay, retryAfter(answer) ?? 0);
  const state = awaitsEnd ? "not gone yet" : `not done yet${valuesShown(answer, until)}`;
  if (Date.now() + seconds * 1000 >= deadline) {
    throw new UserError(
      "timed-out",
      `The work at ${shownUrl(answer.url)} was ${state} after ${runtime.timeout}s. ` +
        `${until ? `"until" is ${toJson(until)}. ` : ""}Raise "timeout" if that is normal.`,
    );
  }
  exchange.endLine(`; ${state}, so waiting ${Number(seconds.toFixed(2))}s`);
  await runtime.log.waitingFor(`the work at ${shownUrl(answer.url)}, which is ${state}`, () =>
    pause(seconds, runtime.signal),
  );
}

/** Polls a task or, with no `task`, the object. Undefined if `isWrong` says of a reply that this is not the one to poll. */
async function poll(
  exchange: Exchange,
  wait: Wait,
  task: string | undefined,
  named: Named,
  deletes: boolean,
  isWrong?: (answer: Answer) => boolean,
): Promise<Polled | undefined> {
  const watch = watchOf(exchange.endpoint, wait, task, named, deletes);
  const mayEndUnsaid = deletes && wait.shared && !watch.isObject;
  const patience = Date.now() + NOT_YET[watch.isObject ? "object" : "task"] * 1000;
  for (let delay = FIRST_POLL; ; delay = Math.min(LONGEST_POLL, delay * 1.5)) {
    const polled = await pollOnce(exchange, watch, named);
    const { answer } = polled;
    const progress = progressIn(exchange, watch, polled);
    if (progress === "done") return polled;
    if (isWrong?.(answer)) return undefined;
    if (mayEndUnsaid && delay > FIRST_POLL && (await isGoneAnyway(exchange, named))) return polled;
    if (progress === "missing" ? Date.now() > patience : !succeeded(answer))
      throw exchange.refused(watch.planned.method, answer, 'Check "url" of "wait".');
    await pauseAfter(exchange, watch, answer, delay);
  }
}

/** Polls until the work that a write has started is done. `named` has the id, if that is known yet. */
export async function awaitWork(
  exchange: Exchange,
  wait: Wait,
  write: Answer,
  named: Named,
  deletes = false,
): Promise<Polled> {
  const { endpoint } = exchange;
  const values = { ...named, reply: write.json };
  const operation = operationUrl(endpoint, wait, write);
  // An "until" that such a task does not fit is meant for the object.
  const isWrong = (answer: Answer): boolean =>
    !succeeded(answer) ||
    !Object.keys(wait.until ?? {}).every((path) =>
      [answer.json, objectIn(endpoint, answer.json)].some((reply) => fieldAt(reply, path) !== undefined),
    ) ||
    matches(answer.json, { status: ["Succeeded", "succeeded"] });
  const failOn = wait.failOn ?? { status: ["Failed", "failed", "Canceled", "canceled"] };
  const done = operation && (await poll(exchange, { ...wait, failOn }, operation, values, deletes, isWrong));
  return done || ((await poll(exchange, wait, taskUrl(endpoint, wait, write, named), values, deletes)) as Polled);
}

/** The wait that follows a write. A reply with nothing in it names no task, and so is the end of a shared wait. */
export function waitAfter({ wait }: RequestConfig, write: Answer): Wait | undefined {
  // One that "ok" lets pass as done already has started no work.
  if (!wait || write.status >= 400) return undefined;
  const needsReply = placeholdersIn(wait.url).some((name) => name.startsWith("reply."));
  return wait.shared && needsReply && write.status !== 202 && write.text.trim() === "" ? undefined : wait;
}

/** The fields of the object, or of the task, with which a wait has ended. */
export function polledFields(endpoint: Endpoint, { answer }: Polled): JsonObject {
  return fieldsOf(objectIn(endpoint, answer.json) ?? answer.json);
}
