import type { StepFailure } from "../../core/diagnostics";
import type { Written } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import { shownUrl } from "../../runtime/http/send";
import type { CreateRequest } from "../../runtime/steps/driver";
import { idSuffix } from "../../runtime/steps/log";
import { type Endpoint, objectPathOf, requestOf, type Wait } from "../../state/endpoint";
import { splitPath, valueAt } from "../../values/field-path";
import { fieldsOf, isEmpty, type JsonObject } from "../../values/json";
import { namesId } from "../../values/placeholders";
import { type Named, namedBy, type PlannedRequest, urlAt } from "./build-request";
import type { Exchange } from "./exchange";
import { type NewItem, newItemFinder, noteGivesId } from "./find";
import { givenId, type GivenId, isInBody, noIdCause } from "./ids";
import { objectIn } from "./matching";
import { sendBefore } from "./preparing";
import { isIdOfTask, requireSuccess } from "./proof";
import { accepted, requestFailure, sendWrite } from "./sending";
import { lastSegment, ownUrl, placeOfUrl } from "./urls";
import { awaitWork, operationUrl, type Polled, polledFields, taskUrl, waitAfter } from "./wait";

/** A create is sent again only if it names its object, so that it cannot make two. */
function isRepeatableCreate(method: string, { id }: Endpoint): boolean {
  return id !== undefined && method !== "POST" && method !== "PATCH";
}

/** A 303 may as well lead to a login page, so it counts only if it leads to where our objects are. */
function leadsToObject(endpoint: Endpoint, answer: Answer, named: Named): boolean {
  const url = answer.status === 303 ? ownUrl(endpoint, answer.headers.location ?? "//", answer.url) : undefined;
  if (url === undefined) return false;
  const [start = ""] = objectPathOf(endpoint).pattern.split(/\{\+?(?:id|outputs\.[^}]*)\}/);
  return (
    endpoint.idHeader !== undefined ||
    endpoint.noId === true ||
    placeOfUrl(url).startsWith(placeOfUrl(urlAt(endpoint, start, named)))
  );
}

/** The id in the first answer, unless that is a task's. */
function firstId(endpoint: Endpoint, answer: Answer, wait: Wait | undefined, named: Named): GivenId {
  if (endpoint.id !== undefined) return { id: endpoint.id };
  const given = givenId(endpoint, answer, named);
  const { id } = given;
  if (id === undefined || endpoint.idHeader !== undefined || namesId(wait?.url ?? "")) return given;
  const tasks = wait ? [operationUrl(endpoint, wait, answer), taskUrl(endpoint, wait, answer, named)] : [];
  const isTasks = tasks.some((task) => task !== undefined && isIdOfTask(endpoint, id, task, answer.json, named));
  return isTasks ? {} : given;
}

/** The id that a finished task gives, which is never the task's own. */
function finalId(endpoint: Endpoint, { answer, isObject: moved }: Polled, named: Named): GivenId {
  const given = givenId(endpoint, answer, named);
  if (moved) return given.id === undefined ? { id: lastSegment(answer.url), url: answer.url } : given;
  const isOwnField = splitPath(endpoint.idPath ?? "").length < 2;
  const isTasks = given.id !== undefined && isOwnField && isIdOfTask(endpoint, given.id, answer.url, undefined, named);
  if (given.id !== undefined && !isTasks) return given;
  const result = valueAt(answer.json, ["resourceLocation"]);
  const headers = { location: typeof result === "string" ? result : answer.headers.location };
  return givenId({ ...endpoint, idHeader: "Location" }, { ...answer, headers }, named);
}

/** The URL that the API gave for the object, if it ends in its id and we would have guessed another. */
function noteworthyUrl(endpoint: Endpoint, { id, url }: GivenId, from: string, named: Named): string | undefined {
  const own = url === undefined ? undefined : ownUrl(endpoint, url, from);
  const { pattern, guessed } = objectPathOf(endpoint);
  if (own === undefined || !guessed || lastSegment(own) !== id) return undefined;
  return shownUrl(own) === shownUrl(urlAt(endpoint, pattern, { ...named, id })) ? undefined : shownUrl(own);
}

/** Sends a create or a call, and throws unless the API has accepted it. */
export async function sendCreate(exchange: Exchange, planned: PlannedRequest): Promise<Answer> {
  const { endpoint, request } = exchange;
  const named = namedBy(endpoint, request);
  const answer = await sendWrite(exchange, planned, isRepeatableCreate(planned.method, endpoint));
  if (!leadsToObject(endpoint, answer, named)) {
    exchange.inDoubt ||= [301, 302, 303].includes(answer.status);
    requireSuccess(exchange, requestOf(endpoint, "create"), planned.method, answer, named);
  }
  exchange.inDoubt = true;
  return answer;
}

/** A task that has failed made nothing, or clashed with what was there. */
export function isFailedTask({ code }: StepFailure, wait: Wait, { status }: Answer): boolean {
  return code === "task-failed" && (wait.url !== undefined || status === 202);
}

/** An accepted create, as its object's id and fields become known. */
class Creation {
  given: GivenId;
  private fields: JsonObject;
  private partial: boolean;
  private readonly named: Named;

  constructor(
    private readonly exchange: Exchange,
    private readonly method: string,
    private readonly answer: Answer,
    wait: Wait | undefined,
    private readonly findNew?: () => Promise<NewItem | undefined>,
  ) {
    const { endpoint, request } = exchange;
    this.named = namedBy(endpoint, request);
    this.given = firstId(endpoint, answer, wait, this.named);
    this.fields = fieldsOf(objectIn(endpoint, answer.json));
    this.partial = answer.status === 202 || isEmpty(this.fields);
  }

  get outputs(): JsonObject {
    return this.given.id === undefined ? this.fields : { ...this.fields, id: this.given.id };
  }

  /**
   * Unless the API has said that create made the object. One that the caller names, or that is not made by a POST, may have
   * been there before, and so may one that a 303 points to.
   */
  private get mayBeTheirs(): boolean {
    const { status } = this.answer;
    const isNamed = this.exchange.endpoint.id !== undefined || isInBody(this.named.body, this.given.id ?? "");
    return status !== 201 && (status >= 400 || status === 303 || this.method !== "POST" || isNamed);
  }

  async follow(wait: Wait): Promise<void> {
    const { exchange, answer, named, findNew } = this;
    const { endpoint } = exchange;
    // With no id and no task there is nothing to poll, until the list has given the id.
    if (
      this.given.id === undefined &&
      findNew &&
      !(operationUrl(endpoint, wait, answer) ?? taskUrl(endpoint, wait, answer, named))
    )
      this.given = { id: (await findNew())?.id };
    const polled = await awaitWork(exchange, wait, answer, { ...named, id: this.given.id, outputs: this.outputs });
    const isNew = this.given.id === undefined;
    if (isNew) this.given = finalId(endpoint, polled, named);
    exchange.endLine(isNew ? idSuffix({ id: this.given.id ?? null }, exchange.request) : "");
    this.fields = { ...this.fields, ...polledFields(endpoint, polled) };
    this.partial = !polled.isObject;
  }

  /** Only what the API says is new is claimed. */
  failed(error: unknown, wait: Wait): Written {
    const failure = requestFailure(error, this.exchange);
    const isClaimed = this.given.id !== undefined && !this.mayBeTheirs;
    const isClash = !isClaimed && isFailedTask(failure, wait, this.answer);
    if (isClash || this.given.id === undefined)
      return { failure: { ...failure, mayExist: !isClash }, isAccepted: !isClash };
    return { failure, outputs: this.outputs, mayBeTheirs: !isClaimed };
  }

  async result(): Promise<Written> {
    const { exchange, answer, named, findNew } = this;
    if (this.given.id !== undefined) noteGivesId(exchange);
    else {
      const item = await findNew?.();
      if (!item) {
        const cause = noIdCause(exchange.endpoint, answer, named, findNew !== undefined);
        return { failure: { code: "no-id", cause, reach: "unknown", mayExist: true }, isAccepted: true };
      }
      [this.given, this.fields, this.partial] = [{ id: item.id }, { ...this.fields, ...item.fields }, false];
    }
    const url = noteworthyUrl(exchange.endpoint, this.given, answer.url, named);
    const { outputs, mayBeTheirs, partial } = this;
    return { outputs, mayBeTheirs, partial, notes: { url } };
  }
}

export async function createByRequest(exchange: Exchange<CreateRequest>, planned: PlannedRequest): Promise<Written> {
  const { endpoint, request } = exchange;
  await sendBefore(exchange);
  const findNew = await newItemFinder(exchange, namedBy(endpoint, request));
  const answer = await sendCreate(exchange, planned);
  const wait = waitAfter(requestOf(endpoint, "create"), answer);
  const creation = new Creation(exchange, planned.method, answer, wait, findNew);
  const { id = null } = creation.given;
  exchange.endLine(idSuffix({ id }, request));
  if (id !== null) request.onClaim?.(creation.outputs);
  if (wait) {
    const failed = await creation.follow(wait).catch((error: unknown) => creation.failed(error, wait));
    if (failed) return failed;
  }
  return { ...accepted(exchange, answer, wait), ...(await creation.result()) };
}
