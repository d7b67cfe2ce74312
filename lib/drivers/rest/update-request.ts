// An update's own request. It is sent again only without what the API has just refused.
import { isBlank, isSilent } from "../../core/contract/forms";
import { UserError } from "../../core/diagnostics";
import { patternOf } from "../../core/drift/subject";
import type { Written } from "../../core/driver";
import type { Answer } from "../../runtime/http/reply";
import type { UpdateRequest } from "../../runtime/steps/driver";
import { requestOf, type Wait } from "../../state/endpoint";
import { credentialsIn } from "../../values/credentials";
import { fieldsIn, joinPath, splitPath, valueAt, withoutPath } from "../../values/field-path";
import {
  fieldsOf,
  isObject,
  type Json,
  type JsonObject,
  pick,
  printable,
  sameJson,
  toJson,
  toText,
} from "../../values/json";
import { looksMasked } from "../../values/masks";
import { isSecretName } from "../../values/names";
import { carriedFields, type UpdateParts } from "./bodies";
import { buildRequest, namedBy, type PlannedRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { idField, methodOf, sendOf } from "./kind";
import { type Now, sendBefore, withCurrent } from "./preparing";
import { seemingRefusal } from "./proof";
import { comparable } from "./read-request";
import { accepted, requestFailure, sendWrite } from "./sending";
import { taskUrl, waitAfter } from "./wait";

type Path = readonly string[];
type Send = (parts: UpdateParts) => Promise<Answer>;

/** The statuses by which an API refuses a field. */
const INVALID = [400, 422];

function spacedWords(text: string): string {
  const spaced = text.replace(/([a-z\d])([A-Z])/g, "$1 $2").replace(/([A-Z])([A-Z][a-z]{2})/g, "$1 $2");
  return ` ${spaced
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, " ")
    .trim()} `;
}

function squashed(name: string): string {
  return spacedWords(name).replaceAll(" ", "");
}

/**
 * The carried fields that a refusal names, in any case or punctuation. A plain word in a sentence, such as "type", counts
 * only if the refusal has no surer name, and is not about a field that has `changed`.
 */
export function namedFields(
  { json, text }: Pick<Answer, "json" | "text">,
  carried: readonly [Path, Json][],
  changed: readonly string[] = [],
): Path[] {
  // An API may repeat what it was sent.
  const isEcho = (path: Path, value: Json): boolean =>
    carried.some(([its, sent]) => its.at(-1) === path.at(-1) && sameJson(sent, value));
  const all = fieldsIn(json, 8, true);
  const echoes = all.filter(([path, value]) => isEcho(path, value)).map(([path]) => `${joinPath(path)}.`);
  const said = all.filter(([path]) => !echoes.some((echo) => `${joinPath(path)}.`.startsWith(echo)));
  const withoutEchoes = (sentence: string): string =>
    carried.reduce(
      (rest, [path, sent]) => rest.replaceAll(`${toJson(path.at(-1) ?? "")}:${toJson(sent)}`, ""),
      sentence.replaceAll('": ', '":'),
    );
  const sentences = (
    isObject(json) || Array.isArray(json)
      ? said.flatMap(([, value]) => (typeof value === "string" ? [value] : []))
      : [text]
  ).map(withoutEchoes);
  const keys = said
    .filter(([path, value]) => path.length > 1 || Array.isArray(value))
    .map(([path]) => path.at(-1) ?? "");
  const marked = sentences.flatMap((one) =>
    [...one.matchAll(/["'`[(]([\w./-]+)["'`\])]|^([\w./-]+)(?::|$)/g)].map(([, a, b]) => a ?? b ?? ""),
  );

  const sure = [...keys, ...marked.flatMap((name) => name.split(/[./]/))].map(squashed);
  const prose = sentences.map(spacedWords).join("");
  const isInProse = (name: string): boolean =>
    prose.includes(spacedWords(name)) || prose.includes(` ${squashed(name)} `);
  const isSure = (name: string): boolean =>
    sure.includes(squashed(name)) || (spacedWords(name).trim().includes(" ") && isInProse(name));
  for (const isNamed of changed.some(isInProse) ? [isSure] : [isSure, isInProse]) {
    const named = carried
      .map(([path]) => path)
      .filter((path) => squashed(path.at(-1) ?? "") !== "" && isNamed(path.at(-1) ?? ""));
    // Of "a.b", only b is meant. A b that stands at the top is meant before one in an object that is not named.
    const isMeant = (path: Path): boolean =>
      !named.some((other) => other.length > path.length && path.every((step, at) => other[at] === step)) &&
      (path.length === 1 || isNamed(path.at(-2) ?? "") || !named.some((other) => other.length < path.length));
    if (named.length > 0) return named.filter(isMeant);
  }
  return [];
}

/** A path as the object spells it. Some APIs take a name in any case, and give it back in their own. */
function spelledAsIn(object: JsonObject, path: Path): Path {
  return path.reduce<Path>((start, step) => {
    const names = Object.keys(fieldsOf(valueAt(object, start)));
    return [
      ...start,
      names.find((name) => name === step) ?? names.find((name) => squashed(name) === squashed(step)) ?? step,
    ];
  }, []);
}

/** What a merged update may carry of the object. */
function carriable({ endpoint, request, runtime }: Exchange<UpdateRequest>, { current, envelope }: Now): JsonObject {
  if (!isObject(current))
    throw new UserError(
      "reply-invalid",
      'A merged update has read a reply that is no JSON object, so nothing was sent. Check "replyPath", or set send: "all".',
    );
  // What looks secret is sent back, and so may be echoed in a refusal.
  for (const { text } of credentialsIn(current)) if (!looksMasked(text)) runtime.agent.host.redactor.hide(text);
  const [wrapper = ""] = splitPath(endpoint.replyPath ?? "");
  // A body may be wrapped just as the reply is.
  const isWrapped =
    Object.hasOwn(request.inputs, wrapper) && !Object.hasOwn(current, wrapper) && !requestOf(endpoint, "read").find;
  const object = {
    ...(isWrapped ? pick(fieldsOf(envelope), (name) => name === wrapper) : current),
    ...request.putBack,
  };
  const { carry } = requestOf(endpoint, "update");
  const id = [...(isWrapped ? [wrapper] : []), ...idField(endpoint)];
  const withheld = [
    ...(toText(valueAt(object, id) ?? null) === request.outputs.values.id ? [id] : []),
    // It may stand for a secret that the API does not show.
    ...fieldsIn(object, 20).flatMap(([path, value]) =>
      isSecretName(path.at(-1) ?? "") && isBlank(value) && isSilent(value) ? [path] : [],
    ),
    ...(request.dropped ?? []).map((path) => spelledAsIn(object, path)),
    ...(request.leaveOut ?? []).map((name) => [name]),
  ];
  return withheld.reduce(
    withoutPath,
    pick(object, (name) => carry?.includes(name) !== false || Object.hasOwn(request.inputs, name)),
  );
}

/** Sends the object as it is now with our fields over it, and again without the carried fields that the API refuses. */
async function sendMerged(exchange: Exchange<UpdateRequest>, now: Now, send: Send): Promise<[Answer, Path[]]> {
  const { endpoint, request } = exchange;
  const omitted = (requestOf(endpoint, "update").omit ?? []).map(splitPath);
  const whole = carriable(exchange, now);
  const leftOut: Path[] = [];
  for (;;) {
    const base = [...omitted, ...leftOut].reduce(withoutPath, whole);
    const answer = await send({ base });
    const carried = carriedFields(request, base);
    if (answer.status === 500 && carried.length > 0)
      exchange.endLine('; if that is how it refuses a field, name the field in "omit" of the update request');
    if (!INVALID.includes(answer.status) || carried.length === 0) return [answer, leftOut];
    const blamed = namedFields(answer, carried, request.changed);
    // An API may give an empty text that it does not take, and nothing is lost without that.
    const named = blamed.length > 0 ? blamed : carried.flatMap(([path, value]) => (value === "" ? [path] : []));
    if (named.length === 0) {
      const advice =
        'Fix the cause. If that is a field which only the API has, name it in "omit" of the update request, or set send: "all".';
      throw exchange.refused(methodOf(request.action) ?? "", answer, advice);
    }
    exchange.endLine(`; trying again without ${printable(named.map(joinPath).join(", "))}`);
    // An item may have another place in our list than in the API's.
    const patterns = named.map((path) => patternOf(request.inputs, path));
    leftOut.push(
      ...fieldsIn(base, 5, true).flatMap(([path]) => (patterns.includes(patternOf(base, path)) ? [path] : [])),
    );
  }
}

/** Sends an update, and throws unless the API has answered it with a 2xx. `isTask` if that answer is not the object. */
export async function sendUpdateRequest(
  exchange: Exchange<UpdateRequest>,
  method: string,
  isRepeatable: boolean,
): Promise<{ answer: Answer; wait?: Wait; isTask: boolean; written: Written }> {
  const { endpoint, request, runtime } = exchange;
  const [config, named] = [requestOf(endpoint, "update"), namedBy(endpoint, request)];
  const isMerged = sendOf(endpoint, method, request.isRead ?? false) === "merged";
  let merged: Written["merged"];
  const sendNow = async (now: Now): Promise<Answer> => {
    const build = (parts: UpdateParts): PlannedRequest | undefined =>
      buildRequest(method, endpoint, request, runtime.secrets, now, parts);
    const send: Send = (parts) => sendWrite(exchange, build(parts) as PlannedRequest, isRepeatable);
    if (isMerged) {
      const [answer, leftOut] = await sendMerged(exchange, now, send);
      const reply = requestOf(endpoint, "read").find ? undefined : now.envelope;
      merged = { leftOut, before: comparable(endpoint, request, now.current ?? null, reply) };
      return answer;
    }
    const answer = await send({});
    if (!INVALID.includes(answer.status) || !request.dropped?.length) return answer;
    const plain = build({ withoutNulls: true })?.body;
    if (plain === undefined || toJson(plain) === toJson(build({})?.body)) return answer;
    exchange.endLine("; trying again without null");
    return send({ withoutNulls: true });
  };
  await sendBefore(exchange);
  const answer = await withCurrent(exchange, config, sendNow, isMerged);
  const refused = seemingRefusal(exchange, config, method, answer, named);
  const refusal = refused && requestFailure(refused, exchange);
  exchange.inDoubt = true;
  exchange.endLine();
  const wait = refusal ? undefined : waitAfter(config, answer);
  const isTask = answer.status === 202 || (wait !== undefined && taskUrl(endpoint, wait, answer, named) !== undefined);
  return { answer, wait, isTask, written: { ...accepted(exchange, answer, wait), refusal, merged } };
}
