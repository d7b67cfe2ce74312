// The settings that may mend a request which has failed, the likeliest first. None is advised until it has been tried.
import type { Subject } from "../../../core/drift/subject";
import type { Resource } from "../../../core/driver";
import { succeeded } from "../../../runtime/http/retries";
import { type Endpoint, type Find, type Replies, type RequestConfig, requestOf } from "../../../state/endpoint";
import type { Step } from "../../../state/step";
import { fieldsIn, joinPath } from "../../../values/field-path";
import { isNumber, type Json, type JsonObject, pick, toText } from "../../../values/json";
import { isSecretName, wordsOf } from "../../../values/names";
import { namedBy } from "../build-request";
import { idInReply } from "../ids";
import { envelopeIn, idField, methodOf, sendOf, usableId } from "../kind";
import { placeOfList } from "../listing";
import { namedFields } from "../update-request";
import type { Heard, Tape } from "./tape";

const MOST_IDS = 4;
const WRONG_METHOD = [404, 405, 501];

/** What the remedies set, as a generated class's settings spell it. */
interface RequestSettings {
  readonly replyPath?: string;
  readonly idPath?: string;
  readonly find?: Find;
  readonly gone?: Endpoint["gone"];
  readonly send?: RequestConfig["send"];
  readonly methods?: { readonly create?: string; readonly update?: string };
  readonly requests?: { readonly update?: RequestConfig; readonly destroy?: RequestConfig };
}

/** A resource as it would be with those settings. */
export function withRequestSettings(entry: Resource, settings: JsonObject): Resource {
  const { endpoint } = entry;
  if (!endpoint) return entry;
  const { find, send, methods = {}, requests: { update, destroy } = {}, ...rest } = settings as RequestSettings;
  const step = (own: Step, method: string | undefined): Step => (method ? { kind: "http", method } : own);
  const requests = {
    ...endpoint.requests,
    read: { ...requestOf(endpoint, "read"), ...(find && { find }) },
    update: { ...requestOf(endpoint, "update"), ...(send && { send }), ...update },
    destroy: { ...requestOf(endpoint, "destroy"), ...destroy },
  };
  return {
    ...entry,
    create: step(entry.create, methods.create),
    update: entry.update && step(entry.update, methods.update),
    endpoint: { ...endpoint, ...pick(rest, (name) => ["replyPath", "idPath", "gone"].includes(name)), requests },
  };
}

function idPaths(json: Json | undefined, { inputs }: Subject): string[] {
  const isOurs = (value: Json): boolean => Object.values(inputs).includes(value);
  const isNamedId = (name: string): boolean => /^(u?u?id|guid|pk|key|slug|number)$/.test(wordsOf(name).at(-1) ?? "");
  const fitting = fieldsIn(json, 3).filter(
    ([path, value]) =>
      usableId(value) !== undefined &&
      !isSecretName(path.at(-1) ?? "") &&
      (isNamedId(path.at(-1) ?? "") || isOurs(value)),
  );
  // A name that is sent back can change, so an id of the API's own comes first.
  const rank = ([path, value]: [string[], Json]): number => path.length + (isOurs(value) ? 10 : 0);
  return fitting.sort((a, b) => rank(a) - rank(b)).map(([path]) => joinPath(path));
}

/** For an API whose object can be found only in its collection. `given` are the fields that tell the scratch object apart. */
function findRemedies(endpoint: Endpoint, tape: Tape, given: JsonObject, hasId: boolean): JsonObject[] {
  const list = tape.before.find((one) => one.method === "GET" && succeeded(one));
  const texts = Object.keys(given).filter((name) => typeof given[name] === "string");
  const field = texts.find((name) => /name|title/i.test(name)) ?? texts[0];
  if (!list || requestOf(endpoint, "read").find || (!hasId && field === undefined)) return [];
  try {
    const place = placeOfList(endpoint, list);
    const where = hasId ? undefined : { [joinPath([field ?? ""])]: `{body.${field}}` };
    return [{ find: { ...(place !== undefined && { in: place }), ...(where && { where }) } }];
  } catch {
    return [];
  }
}

/** For a create that was refused, or whose object is not read back as ours. `isFound` if a read has shown something. */
export function createRemedies(subject: Subject, tape: Tape, given: JsonObject, isFound: boolean): JsonObject[] {
  const { entry, inputs, outputs } = subject;
  const { endpoint } = entry;
  const method = methodOf(entry.create);
  const [write, read] = [tape.heard.find((one) => one.method === method), tape.lastWith("GET")];
  if (!endpoint || !write) return [];
  if (!tape.hasCreated)
    return write.status === 405 && endpoint.id !== undefined
      ? [{ methods: { create: method === "PUT" ? "POST" : "PUT" } }]
      : [];
  const fields = [...Object.keys(inputs), ...(isFound ? [] : ["id"])];
  const envelopes = [isFound ? read : undefined, write].flatMap((one) => envelopeIn(one?.json, fields) ?? []);
  const isNamed = endpoint.id !== undefined;
  const ids = isNamed || isFound ? [] : idPaths(write.json, subject).filter((path) => path !== endpoint.idPath);
  return [
    ...[...new Set(envelopes)].filter((path) => path !== endpoint.replyPath).map((replyPath) => ({ replyPath })),
    ...ids.slice(0, MOST_IDS).map((idPath) => ({ idPath })),
    ...(isFound ? [] : findRemedies(endpoint, tape, given, outputs.values.id !== undefined)),
  ];
}

function refusalRemedies({ entry, inputs }: Subject, endpoint: Endpoint, write: Heard, field: string): JsonObject[] {
  const { omit = [], add } = requestOf(endpoint, "update");
  const others = Object.entries(inputs).flatMap(([name, value]): [string[], Json][] =>
    name === field ? [] : [[[name], value]],
  );
  const blamed = namedFields(write, others, [field]).map(joinPath);
  const isMerged = sendOf(endpoint, methodOf(entry.update), true) === "merged";
  return [
    ...(blamed.length > 0 ? [{ requests: { update: { omit: [...omit, ...blamed] } } }] : []),
    ...(isMerged ? [{ send: "all" }] : []),
    ...(add ? [] : [{ requests: { update: { add: { [idField(endpoint).at(-1) ?? "id"]: "{id}" } } } }]),
    ...(write.method === "PATCH" ? [{ send: "changes" }] : []),
  ];
}

/** For an update of one field that has failed with that code. */
export function updateRemedies(subject: Subject, tape: Tape, field: string, code: string): JsonObject[] {
  const { endpoint, update } = subject.entry;
  const method = methodOf(update);
  const write = tape.lastWith(method);
  if (!endpoint) return [];
  const otherMethods = ["PATCH", "PUT"].filter((one) => one !== method).map((one) => ({ methods: { update: one } }));
  if (code === "masked-field") return [{ send: "all" }, ...otherMethods];
  if (code === "field-erased") return [...(endpoint.body ? [] : [{ send: "merged" }]), ...otherMethods];
  if (!write || succeeded(write)) return [];
  if (WRONG_METHOD.includes(write.status)) return otherMethods;
  return [400, 409, 422].includes(write.status) ? refusalRemedies(subject, endpoint, write, field) : [];
}

/** The id in the answer to an update, which may have made another object. */
export function idAfterUpdate({ entry, name, connection, inputs, outputs }: Subject, tape: Tape): string | undefined {
  const { endpoint, update: action } = entry;
  const write = tape.lastWith(methodOf(action));
  if (!endpoint || !action || !write || !succeeded(write)) return undefined;
  return idInReply(endpoint, write, namedBy(endpoint, { step: "read", name, action, connection, inputs, outputs })).id;
}

/** For a read after a destroy that has not said "gone". `changed` are the fields that the destroy has changed. */
export function goneRemedies({ entry: { endpoint } }: Subject, tape: Tape, changed: JsonObject): JsonObject[] {
  const read = tape.heard.at(-1);
  if (!endpoint || !read || read.status === 401 || read.status === 429 || read.status >= 500) return [];
  // A time, or a text that names the object, would fit no other.
  const isWord = (value: Json | undefined): boolean =>
    typeof value === "boolean" || /^[a-z_ -]{1,30}$/i.test(toText(value ?? 0));
  const codes = fieldsIn(read.json, 3).filter(
    ([path, value]) => /code$/i.test(path.at(-1) ?? "") && (typeof value === "string" || isNumber(value)),
  );
  const status = [read.status];
  const entries: Replies[] = succeeded(read)
    ? Object.entries(changed).flatMap(([path, value]) => (isWord(value) ? [{ when: { [path]: value } }] : []))
    : [...codes.map(([path, value]) => ({ status, when: { [joinPath(path)]: value } })), { status }];
  const earlier = [endpoint.gone ?? []].flat();
  return entries.map((one) => ({ gone: earlier.length > 0 || (one.status && one.when) ? [...earlier, one] : one }));
}
