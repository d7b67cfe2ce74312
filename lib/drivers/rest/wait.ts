import { UserError } from "../../core/errors";
import { retryAfter } from "../../runtime/http/rate-limits";
import { reasonIn } from "../../runtime/http/refusals";
import type { Answer } from "../../runtime/http/reply";
import { succeeded } from "../../runtime/http/retries";
import { shownUrl } from "../../runtime/http/send";
import { pause } from "../../runtime/processes/waiting";
import { outputsOf } from "../../runtime/steps/request";
import { type Endpoint, type RequestConfig, requestOf, type Wait } from "../../state/endpoint";
import { wasEverRead } from "../../state/saved-outputs";
import { fieldAt, splitPath, valueAt } from "../../values/field-path";
import { type JsonObject, pick, toJson } from "../../values/json";
import { fillJson, fillText, lonePlaceholder, placeholdersIn } from "../../values/placeholders";
import { filledPath, type Named, readRequest, valuesNamed } from "./build-request";
import type { Exchange } from "./exchange";
import { findInList } from "./find";
import { looksRefused, matches, objectIn, replyMatches } from "./matching";
import { hasGoneStatus, saysGone } from "./proof";
import { currentObject } from "./read-request";
import { isAbsoluteUrl, ownUrl, placeOfUrl, urlOf, urlToFollow } from "./urls";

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
  if (!isGiven) return urlOf(endpoint, filledPath(url, values));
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

function standing(answer: Answer, patterns: (JsonObject | undefined)[]): string {
  const paths = [...new Set(patterns.flatMap((pattern) => Object.keys(pattern ?? {})))];
  const seen = paths.flatMap((path) => {
    const value = valueAt(answer.json, splitPath(path));
    return value === undefined ? [] : [`${path} is ${toJson(value).slice(0, 80)}`];
  });
  return seen.length > 0 && succeeded(answer) ? ` (${seen.join(", ")})` : "";
}

const UNDER_WAY = /"(done|completed?)":false|:"[^"]*(pend|runn|progress|queue|process|start|wait|deleting|accepted)/i;

/** A task may end in words that a shared `until` does not have. Then it counts that the object is gone. */
async function isGoneAnyway(exchange: Exchange, task: Answer, named: Named): Promise<boolean> {
  // An object that has never been read may have no URL at which it could be.
  const wasRead = wasEverRead(outputsOf(exchange.request)?.notes ?? {});
  if (exchange.endpoint.noId || (!wasRead && succeeded(task) && UNDER_WAY.test(toJson(task.json)))) return false;
  return currentObject(exchange, named).then(
    ({ object }) => object === null,
    () => false,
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
  const { endpoint, runtime, deadline } = exchange;
  const { redactor } = runtime.agent.host;
  const hasObject = (named.id !== undefined || task === undefined) && !(task !== undefined && endpoint.noId);
  const object = hasObject ? readRequest(endpoint, named) : undefined;
  const watchesObject = task === undefined || (object !== undefined && placeOfUrl(task) === placeOfUrl(object.url));
  const planned =
    task === undefined && object
      ? object
      : {
          method: "GET",
          url: task ?? "",
          headers: pick(object?.headers ?? endpoint.headers ?? {}, (name) => name !== "content-type"),
        };
  const find = task === undefined ? requestOf(endpoint, "read").find : undefined;
  const awaitsEnd = watchesObject && deletes;
  // An object that is being deleted may still look ready, or failed, by what the resource says for all its writes.
  const [until, failOn] = [wait.until, wait.failOn].map((pattern) =>
    awaitsEnd && wait.shared ? undefined : pattern && (fillJson(pattern, valuesNamed(named)) as JsonObject),
  );
  const start = Date.now();
  for (let delay = FIRST_POLL; ; delay = Math.min(LONGEST_POLL, delay * 1.5)) {
    let answer = await exchange.send(planned, true);
    if (find && succeeded(answer))
      answer = { ...answer, json: (await findInList(exchange, find, answer, planned, named)).item };
    const polled = { answer, isObject: watchesObject || answer.url !== planned.url };
    const missing = watchesObject ? saysGone(endpoint, answer) : hasGoneStatus(endpoint, answer);
    if (missing && awaitsEnd) return polled;
    // A task that is done may redirect to its result, which has none of its fields.
    const hasMoved = !watchesObject && answer.url !== planned.url && standing(answer, [until]) === "";
    const isDone =
      !missing &&
      succeeded(answer) &&
      (until ? hasMoved || replyMatches(endpoint, answer.json, until) : !awaitsEnd && answer.status !== 202);
    // Some tasks say only that they are done, and have an error beside that.
    const endsBadly =
      isDone &&
      !polled.isObject &&
      !failOn &&
      looksRefused(answer.json) &&
      !replyMatches(endpoint, answer.json, endpoint.ok?.when);
    if (replyMatches(endpoint, answer.json, failOn) || endsBadly) {
      const reason = reasonIn(answer.text, redactor) || reasonIn(toJson(objectIn(endpoint, answer.json)), redactor);
      throw new UserError(
        "task-failed",
        `The work at ${shownUrl(answer.url)} failed${standing(answer, [failOn])}${reason}.`,
      );
    }
    if (isDone) return polled;
    if (isWrong?.(answer)) return undefined;
    if (deletes && wait.shared && !watchesObject && delay > FIRST_POLL && (await isGoneAnyway(exchange, answer, named)))
      return polled;
    const patience = NOT_YET[watchesObject ? "object" : "task"] * 1000;
    if (missing ? Date.now() - start > patience : !succeeded(answer))
      throw exchange.refused(planned.method, answer, 'Check "url" of "wait".');
    const seconds = Math.max(delay, retryAfter(answer) ?? 0);
    const state = awaitsEnd ? "not gone yet" : `not done yet${standing(answer, [until])}`;
    if (Date.now() + seconds * 1000 >= deadline) {
      throw new UserError(
        "timed-out",
        `The work at ${shownUrl(answer.url)} was ${state} after ${runtime.timeout}s. ` +
          `${until ? `"until" is ${toJson(until)}. ` : ""}Raise "timeout" if that is normal.`,
      );
    }
    exchange.endLine(`; ${state}, so waiting ${Number(seconds.toFixed(2))}s`);
    await pause(seconds, runtime.signal);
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
