import { type Endpoint, requestOf, type Wait } from "../../protocol/stored/endpoint";
import type { StepName } from "../../protocol/stored/step";
import { splitPath, valueAt } from "../../protocol/values/field-path";
import { type JsonObject, toJson } from "../../protocol/values/json";
import { fillJson, fillText, lonePlaceholder, placeholdersIn } from "../../protocol/values/placeholders";
import { UserError } from "../errors";
import { retryAfter } from "../http/rate-limits";
import { reasonIn } from "../http/refusals";
import { succeeded } from "../http/retries";
import { shownUrl } from "../http/send";
import { pause } from "../processes/waiting";
import { filledPath, type Named, targetOf, valuesNamed } from "./build-request";
import type { Answer, Exchange } from "./exchange";
import { findInList } from "./find";
import { hasGoneStatus, objectIn, replyMatches, saysGone } from "./matching";
import { isAbsoluteUrl, placeOfUrl, urlOf, urlToFollow } from "./urls";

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

function standing(answer: Answer, patterns: (JsonObject | undefined)[]): string {
  const paths = [...new Set(patterns.flatMap((pattern) => Object.keys(pattern ?? {})))];
  const seen = paths.flatMap((path) => {
    const value = valueAt(answer.json, splitPath(path));
    return value === undefined ? [] : [`${path} is ${toJson(value).slice(0, 80)}`];
  });
  return seen.length > 0 && succeeded(answer) ? ` (${seen.join(", ")})` : "";
}

/** Polls until the work that a write has started is done. `named` has the id, if that is known yet. */
export async function awaitWork(exchange: Exchange, wait: Wait, write: Answer, named: Named): Promise<Polled> {
  const { endpoint, request, runtime, deadline } = exchange;
  const task = taskUrl(endpoint, wait, write, named);
  const hasObject = (named.id !== undefined || task === undefined) && !(task !== undefined && endpoint.noId);
  const object = hasObject ? targetOf(endpoint, "read", named) : undefined;
  const watchesObject = task === undefined || (object !== undefined && placeOfUrl(task) === placeOfUrl(object.url));
  const planned = { method: "GET", url: task ?? object?.url ?? "", headers: object?.headers ?? endpoint.headers ?? {} };
  const find = task === undefined ? requestOf(endpoint, "read").find : undefined;
  const awaitsEnd = watchesObject && request.step === "destroy";
  // An object that is being deleted may still look ready, or failed, by what the resource says for all its writes.
  const [until, failOn] = [wait.until, wait.failOn].map((pattern) =>
    awaitsEnd && wait.shared
      ? undefined
      : pattern && (fillJson(pattern, valuesNamed({ ...named, reply: write.json })) as JsonObject),
  );

  const start = Date.now();
  for (let delay = FIRST_POLL; ; delay = Math.min(LONGEST_POLL, delay * 1.5)) {
    let answer = await exchange.send(planned, true);
    if (find && succeeded(answer))
      answer = { ...answer, json: await findInList(exchange, find, answer, planned, named) };
    const polled = { answer, isObject: watchesObject || answer.url !== planned.url };
    const missing = watchesObject ? saysGone(endpoint, answer) : hasGoneStatus(endpoint, answer);
    if (missing && awaitsEnd) return polled;
    if (replyMatches(endpoint, answer.json, failOn)) {
      const reason =
        reasonIn(answer.text, runtime.agent.host.redactor) ||
        reasonIn(toJson(objectIn(endpoint, answer.json)), runtime.agent.host.redactor);
      throw new UserError(
        "task-failed",
        `The work at ${shownUrl(answer.url)} failed${standing(answer, [failOn])}${reason}.`,
      );
    }
    const patience = NOT_YET[watchesObject ? "object" : "task"] * 1000;
    if (missing ? Date.now() - start > patience : !succeeded(answer))
      throw exchange.refused("GET", answer, 'Check "url" of "wait".');
    // A task that is done may redirect to its result, which has none of its fields.
    const hasMoved = !watchesObject && answer.url !== planned.url && standing(answer, [until]) === "";
    if (
      !missing &&
      (until ? hasMoved || replyMatches(endpoint, answer.json, until) : !awaitsEnd && answer.status !== 202)
    )
      return polled;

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

/** The wait that follows a write. A reply with nothing in it names no task, and so is the end of a shared wait. */
export function waitAfter(endpoint: Endpoint, step: StepName, write: Answer): Wait | undefined {
  const { wait } = requestOf(endpoint, step);
  if (!wait) return undefined;
  const needsReply = placeholdersIn(wait.url).some((name) => name.startsWith("reply."));
  return wait.shared && needsReply && write.status !== 202 && write.text.trim() === "" ? undefined : wait;
}
