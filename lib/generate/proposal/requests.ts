// Each request's method and path, the body's fields that it leaves out, and what it needs besides them.
import { joinPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import { plainName, quoted, stemsOf, UniqueNames } from "../names";
import { nounsIn, type Operation, parametersIn, renamed, routeOf } from "../operations";
import type { RequestSettings } from "../settings";
import { takenFields } from "../shapes";
import { isEnvelopeName } from "./envelopes";
import type { Facts, Fields, Proposed } from "./facts";

const RESERVED = ["id", "etag", "page", "offset", "outputs", "body", "reply", "current", "__proto__"];
/** These need no header, or leave it to an upload. */
const USUAL_TYPE = /^(application\/(json|x-www-form-urlencoded|octet-stream)|text\/plain|multipart\/form-data|.*\*)$/;
const SENT_ANYWAY = /^(accept|content-type|content-length|authorization|host|user-agent)$/i;

/** By the document's name for a parameter, a placeholder that is free. */
function placeholdersFor(names: readonly string[], path: string): Map<string, string> {
  const isFree = (name: string): boolean => /^[A-Za-z_]\w*$/.test(name) && !RESERVED.includes(name);
  const taken = new UniqueNames([...RESERVED, ...names.filter(isFree)]);
  const entries = names.map((name): [string, string] => {
    if (isFree(name)) return [name, name];
    const owner = stemsOf(nounsIn(routeOf(path.split(`{${name}}`)[0] ?? "")).at(-1) ?? "parent");
    const words = [...(RESERVED.includes(name) ? owner : []), ...wordsOf(name)].join("_");
    return [name, taken.take(/^[a-z]/.test(words) ? words : `param_${words}`)];
  });
  return new Map(entries);
}

/** For each parameter of the object's path but its id, the one of create's that fills it. One that none fills stays itself. */
function parentsOf({ create, destroy = create, isElsewhere, key }: Facts): string[] {
  const ours = parametersIn(create.path);
  const theirs = parametersIn(destroy.path).slice(0, key ? -1 : undefined);
  if (!isElsewhere) return ours.slice(0, theirs.length);
  const start = (path: string, name: string): string => routeOf(path.split(`{${name}}`)[0] ?? "");
  const matched = theirs.map(
    (name) =>
      ours.find((one) => start(create.path, one) === start(destroy.path, name)) ??
      ours.find((one) => one === name && !RESERVED.includes(name)),
  );
  const spare = ours.filter((name) => !matched.includes(name));
  const isPaired = spare.length === matched.filter((name) => name === undefined).length;
  const taken = new UniqueNames(ours);
  return theirs.map((name, at) => matched[at] ?? (isPaired ? spare.shift() : undefined) ?? taken.take(name));
}

/** What the document says a request must have, and is no field of the body. */
function needsOf(step: string, operation: Operation): { request: RequestSettings; confirm: string[] } {
  const { parameters, body, statuses, name } = operation;
  const needed = parameters.filter(
    (one) => one.isRequired && (one.place === "query" || (one.place === "header" && !SENT_ANYWAY.test(one.name))),
  );
  const fixed = needed.flatMap((one) => {
    const [value, another] = one.shape.values ?? [];
    const isPlain = (typeof value === "string" || typeof value === "number") && /^[\w.-]+$/.test(`${one.name}${value}`);
    return isPlain && another === undefined ? [{ ...one, value: String(value) }] : [];
  });
  const at = (place: string): Record<string, string> =>
    Object.fromEntries(fixed.filter((one) => one.place === place).map((one) => [one.name, one.value]));
  const open = needed.map((one) => one.name).filter((one) => !fixed.some((other) => other.name === one));
  const isUsual = !body || USUAL_TYPE.test(body.mediaType);
  const lines = [
    open.length > 0 &&
      `${name} needs ${quoted(open)} in its query or headers, and none is sent. Give it here or in the code.`,
    step === "destroy" && body && `${name} needs a body, and none is sent. Give it here.`,
    step !== "read" &&
      statuses.join() === "202" &&
      `${name} answers before its work is done. If it gives a task, set wait.`,
  ];
  return {
    request: { query: at("query"), headers: { ...at("header"), ...(!isUsual && { "Content-Type": body.mediaType }) } },
    confirm: lines.flatMap((line) => (line ? [`requests.${step}: ${line}`] : [])),
  };
}

function differs<T>(value: T, usual: T): T | undefined {
  return value === usual ? undefined : value;
}

/** How the bodies are sent: create's where that is not the default, and update's where that is not as create's. */
function formatsOf({
  create,
  update,
  createBody,
  updateBody,
}: Facts): Record<"create" | "update", Pick<RequestSettings, "encoding" | "bodyPath">> {
  const encodingOf = (one?: Operation): RequestSettings["encoding"] =>
    one?.body?.encoding === "file" ? undefined : one?.body?.encoding;
  const [encoding, bodyPath] = [encodingOf(create) ?? "json", joinPath(createBody?.path ?? [])];
  return {
    create: { encoding: differs(encoding, "json"), bodyPath: differs(bodyPath, "") },
    update: {
      encoding: differs(encodingOf(update) ?? encoding, encoding),
      bodyPath: differs(joinPath(updateBody?.path ?? []), bodyPath),
    },
  };
}

/** An envelope that is not named as one may be a field of the object. */
function envelopeDoubts({ create, createBody, updateBody }: Facts): string[] {
  const names = new Set([createBody, updateBody].flatMap((body) => body?.path ?? []));
  return [...names]
    .filter((name) => !isEnvelopeName(name, create))
    .map(
      (name) =>
        `bodyPath: '${name}' is taken to be an envelope, and the body is sent inside it. Take this out if it is a field of the object.`,
    );
}

/** An update that is merged would otherwise send back all that read gives. */
function carryOf({ update, updateBody }: Facts, reader: Operation | undefined): string[] | undefined {
  const isMerged = reader && update?.body?.encoding === "json" && ["PUT", "POST"].includes(update.method);
  return isMerged ? takenFields(updateBody?.shape) : undefined;
}

/** `reader` is the operation that reads, which may be a list. `params` are the class's, under the document's names. */
export function requestsOf(facts: Facts, reader: Operation | undefined): { proposed: Proposed; params: string[] } {
  const { form, create, update, destroy, list, key, isElsewhere } = facts;
  const own = parametersIn(create.path);
  const isNamed = form !== "collection" && key !== undefined;
  const parents = parentsOf(facts);
  const free = placeholdersFor([...new Set([...own.slice(0, isNamed ? -1 : undefined), ...parents])], create.path);
  const ofCreate = own.map((name) => free.get(name) ?? "id");
  const ofObject = [...parents.map((name) => free.get(name) ?? name), "id"];
  const [path, objectPath] = [renamed(create.path, ofCreate), renamed((destroy ?? create).path, ofObject)];
  const formats = formatsOf(facts);
  const confirm = isElsewhere
    ? [
        `objectPath: ${objectPath} is taken to be where the object is, since ${destroy?.path} has the same fields as create's reply. Check it and its params, since destroy deletes what is there.`,
      ]
    : [];
  confirm.push(...envelopeDoubts(facts));
  const request = (step: string, operation: Operation | undefined): RequestSettings | undefined => {
    if (!operation) return undefined;
    const needs = needsOf(step, operation);
    const isAtCreate = step === "create" || operation === list;
    const its = renamed(operation.path, isAtCreate ? ofCreate : ofObject);
    if (step !== "update" || operation !== create) confirm.push(...needs.confirm);
    return { path: its === (isAtCreate ? path : objectPath) ? undefined : its, ...needs.request };
  };

  const requests = {
    create: request("create", create),
    read: request("read", reader),
    update: update && { ...request("update", update), ...formats.update, carry: carryOf(facts, reader) },
    destroy: request("destroy", destroy) ?? (false as const),
  };
  const mapped = [...free].filter(([name, placeholder]) => name !== placeholder);
  const proposed: Proposed = {
    path,
    objectPath: isNamed ? differs(objectPath, path) : objectPath,
    params: Object.fromEntries(mapped.map(([name, placeholder]) => [placeholder, `{params.${name}}`])),
    ...formats.create,
    ifExists: form === "setting" ? "overwrite" : undefined,
    requests,
    confirm,
  };
  return { proposed, params: [...new Set([...own, ...parents])] };
}

/** Whether an operation that takes a body, at the path of one object, reads as if that object had to be there. */
function mayOnlyUpdate({ create, key }: Facts): boolean {
  const summary = create.summary.slice(0, 200);
  const isSaidToMake = create.statuses.includes("201") || /\b(creat|add|upsert|regist)/i.test(summary);
  const seemsUpdate = /id$/.test(plainName(key?.name ?? "")) || /^(updat|edit|modif|chang|replac)/i.test(summary);
  return create.body !== undefined && seemsUpdate && !isSaidToMake;
}

function methodDoubts(facts: Facts): string[] {
  const { form, create, update, notUpdate, actions = [], key, destroy, isShared } = facts;
  const postsAgain = update === create && create.method === "POST";
  const doubts = {
    collection: [
      notUpdate &&
        create.body &&
        `methods.update: ${notUpdate.name} does not seem to take create's fields, so any change replaces the object. If it does take them, name its method.`,
      !notUpdate &&
        create.body &&
        actions.length > 0 &&
        `methods.update: no update was found, so any change deletes the object and makes it again. If ${quoted(actions.map(({ name }) => name))} can change it, name its method here and its path in requests.update. preventDestroy stops a replacement.`,
    ],
    setting: [
      postsAgain &&
        `methods: ${create.name} is taken to change a setting, and is sent at each change. If it makes a new object each time, do not use it.`,
    ],
    placed: [
      postsAgain &&
        "methods.update: a change sends create's POST again. If the API refuses that, set it to false, and a change replaces the object.",
      (mayOnlyUpdate(facts) || isShared || !key) &&
        `requests.destroy: ${create.name} is taken to make what ${destroy?.name} deletes. If that was there before, or is more than it made, set this to false.`,
    ],
  };
  return doubts[form].flatMap((line) => line || []);
}

/** What a change of each field does. Where that is a guess, it is the choice that cannot delete. */
export function updatingOf(facts: Facts): Proposed {
  const { create, update, createFields, updateFields, createBody } = facts;
  const onlyIn = (ours: Fields, theirs: Fields): string[] =>
    theirs.size === 0 ? [] : [...ours.keys()].filter((name) => !theirs.has(name));
  const paths = (names: string[]): string[] => names.map((name) => joinPath([name]));
  const fixed = onlyIn(createFields, updateFields);
  const later = createBody?.shape.isClosed ? onlyIn(updateFields, createFields) : [];
  const omitted = `requests.update.omit: only create takes ${quoted(fixed)}, so a later change of that stops the apply. Add to replaceOn each field whose change should delete the object and make it again.`;
  return {
    methods: { create: create.method, update: update?.method ?? false },
    requests: { create: { omit: paths(later) }, update: { omit: paths(fixed) } },
    confirm: [...methodDoubts(facts), ...(fixed.length > 0 ? [omitted] : [])],
  };
}
