// A resource of apis/*.api.json, with what today's document says of the requests that it sends.
import { joinPath, splitPath } from "../values/field-path";
import { falsePlaceholdersIn } from "../values/placeholders";
import { JSON_SYNTAX, literal } from "./code-text";
import { quoted } from "./names";
import { type Operation, type Operations, type Parameter, parametersIn, pathParameters } from "./operations";
import { secretPathsIn } from "./proposal/secrets";
import type { ApiFile, RequestSettings, Settings } from "./settings";
import { type Shape, shapeAt, takenFields, writableFields } from "./shapes";

type Step = "create" | "read" | "update" | "destroy";

export interface DescribedRequest {
  readonly method: string;
  readonly path: string;
  readonly own: RequestSettings;
  /** Undefined if the document has none for it. */
  readonly operation?: Operation;
  /** What its body has at `bodyPath`. */
  readonly body?: Shape;
}

export interface Described {
  readonly name: string;
  readonly own: Settings;
  /** With the file's defaults. */
  readonly settings: Settings;
  readonly requests: { readonly create: DescribedRequest } & Partial<Record<Step, DescribedRequest>>;
  /** By the name that the class takes it under. */
  readonly params: ReadonlyMap<string, Parameter | undefined>;
  /** By secret, its path in the body. */
  readonly secrets: ReadonlyMap<string, readonly string[]>;
  /** The paths in the body that look secret, and of which the settings say nothing. */
  readonly possibleSecrets: readonly (readonly string[])[];
}

/** The `x` of `{params.x}` or `{body.x}`. */
export function propNamedBy(value: string | undefined, prop: "params" | "body"): string | undefined {
  return value?.startsWith(`{${prop}.`) && value.endsWith("}") ? value.slice(prop.length + 2, -1) : undefined;
}

function requestsOf(settings: Settings, operations: Operations): Described["requests"] {
  const { path, methods = {}, requests = {}, bodyPath = "", find, send } = settings;
  const objectPath = settings.objectPath ?? (/\{\+?id\}/.test(path) ? path : path.replace(/\/?$/, "/{id}"));
  const request = (step: Step, usualMethod: string, usualPath: string): DescribedRequest | undefined => {
    const own = requests[step] ?? {};
    if (own === false || methods[step] === false) return undefined;
    const [method, its] = [(own.method ?? methods[step] ?? usualMethod).toUpperCase(), own.path ?? usualPath];
    const operation = operations.reachedBy(method, its);
    return {
      method,
      path: its,
      own,
      operation,
      body: shapeAt(operation?.body?.shape, splitPath(own.bodyPath ?? bodyPath)),
    };
  };
  return {
    create: request("create", "POST", path) as DescribedRequest,
    read:
      settings.read === false ? undefined : request("read", "GET", (find ?? requests.read?.find) ? path : objectPath),
    update: request("update", send === "changes" ? "PATCH" : "PUT", objectPath),
    destroy: request("destroy", "DELETE", objectPath),
  };
}

function paramsOf({ params = {}, id, wait }: Settings, requests: Described["requests"]): Described["params"] {
  const all = new Map<string, Parameter | undefined>();
  const add = (path: string, operation?: Operation): void => {
    const theirs = operation ? pathParameters(operation) : [];
    for (const [at, written] of parametersIn(path).entries()) {
      const placeholder = written.replace(/^\+/, "");
      const isOwn = falsePlaceholdersIn(`{${written}}`).length > 0 && !Object.hasOwn(params, placeholder);
      const name = isOwn ? placeholder : propNamedBy(placeholder === "id" ? id : params[placeholder], "params");
      if (name !== undefined && !all.get(name)) all.set(name, theirs[at]);
    }
  };
  const sent = Object.values(requests).filter((request) => request !== undefined);
  for (const { path, operation } of sent) add(path, operation);
  const others = sent.flatMap(({ own }) => [own, ...(own.before ?? [])]);
  for (const other of [{ wait, path: "{id}" }, ...others])
    add(`${other.path ?? ""} ${(other.wait && other.wait.url) || ""}`);
  return all;
}

function placeOf(secret: string, { at }: { readonly at?: string }): string[] {
  return at === undefined ? [secret] : splitPath(at);
}

function possibleSecretsOf(own: Settings, { create, update }: Described["requests"]): string[][] {
  const entries = Object.entries(own.secrets ?? {});
  const isDecided = (path: string[]): boolean =>
    entries.some(([name, place]) =>
      place === false
        ? [joinPath(path), path.at(-1), path.join("_")].includes(name)
        : joinPath(placeOf(name, place)) === joinPath(path),
    );
  return secretPathsIn([create.body, update?.body]).paths.filter((path) => !isDecided(path));
}

export function describe({ defaults, resources }: ApiFile, operations: Operations): Described[] {
  return Object.entries(resources).map(([name, own]) => {
    const settings = { ...defaults, ...own, methods: { ...defaults?.methods, ...own.methods } };
    const requests = requestsOf(settings, operations);
    const secrets = Object.entries(own.secrets ?? {}).flatMap(([secret, place]): [string, string[]][] =>
      place === false ? [] : [[secret, placeOf(secret, place)]],
    );
    return {
      name,
      own,
      settings,
      requests,
      params: paramsOf(settings, requests),
      secrets: new Map(secrets),
      possibleSecrets: possibleSecretsOf(own, requests),
    };
  });
}

function ofRequests({ requests }: Described): string[] {
  return Object.entries(requests).flatMap(([step, request]) => {
    if (!request || (step === "update" && request.operation === requests.create.operation && request.operation))
      return [];
    const { method, path, operation } = request;
    const sent = `${step} sends ${method} ${path}`;
    if (!operation) return [`${sent}, which the document does not have.`];
    if (operation.problem) return [`${sent}, whose types are unknown: ${operation.problem}.`];
    if (operation.body && !request.body && step !== "destroy") return [`${sent}, whose body has nothing at bodyPath.`];
    return operation.isDeprecated ? [`${sent}, which is deprecated.`] : [];
  });
}

function ofFields({ requests: { create, update }, settings, secrets }: Described): string[] {
  const [atCreate, atUpdate] = [writableFields(create.body), writableFields(update?.body)];
  if (atCreate.size === 0) return [];
  const { replaceOn = [], ignoreChanges = [], compare = {}, readAs = {}, id } = settings;
  const omitted = (update?.own.omit ?? []).map((path) => splitPath(path)[0] ?? "");
  const named = [
    ...[...Object.keys(compare), ...Object.keys(readAs)].map((path) => splitPath(path)[0] ?? "*"),
    ...replaceOn,
    ...ignoreChanges,
    ...omitted,
    propNamedBy(id, "body") ?? "*",
  ].filter((name) => name !== "*" && !secrets.has(name));
  const lacking = [...new Set([...named, ...[...secrets.values()].map(([first = ""]) => first)])].filter(
    (name) => !atCreate.has(name) && !atUpdate.has(name),
  );
  const decided = new Set([...omitted, ...replaceOn, ...ignoreChanges]);
  const fixed = [...atCreate.keys()].filter((name) => atUpdate.size > 0 && !atUpdate.has(name) && !decided.has(name));
  const freed = omitted.filter((name) => atUpdate.has(name) && update?.operation !== create.operation);
  return [
    lacking.length > 0 && `its settings name ${quoted(lacking)}, which the document's requests do not have.`,
    fixed.length > 0 &&
      `only create takes ${quoted(fixed)}, which update sends too. Add it to requests.update.omit or replaceOn.`,
    freed.length > 0 && `update takes ${quoted(freed)}, which requests.update.omit keeps out of it.`,
  ].filter((line) => line !== false);
}

function isMerged({ method, own }: DescribedRequest, settings: Settings): boolean {
  const { body, send = settings.send, encoding = settings.encoding ?? "json" } = own;
  return send ? send === "merged" : ["PUT", "POST"].includes(method) && encoding === "json" && body === undefined;
}

/** A merged update may erase a field that it does not carry, and be refused for one that it does. */
function ofCarried({ requests: { read, update }, settings }: Described): string[] {
  const taken = takenFields(update?.body);
  if (!read || !update || !taken?.length || !isMerged(update, settings)) return [];
  const { carry, omit = [], send = settings.send } = update.own;
  if (!carry) {
    const list = literal(taken, JSON_SYNTAX, "", 0, -Infinity);
    // Settings that ask for a merged update by name have always carried everything.
    return send ? [] : [`update sends back all that read gives. Set requests.update.carry to ${list}.`];
  }
  const lacking = taken.filter((name) => !carry.includes(name) && !omit.includes(joinPath([name])));
  return lacking.length > 0
    ? [`update takes ${quoted(lacking)}, and may erase it. Add it to requests.update.carry.`]
    : [];
}

function ofSecrets({ possibleSecrets }: Described): string[] {
  return possibleSecrets.length > 0
    ? [
        `${quoted(possibleSecrets.map(joinPath))} looks secret, so it is not in body's type. Add it to secrets, as false if it is not.`,
      ]
    : [];
}

function ofId({ requests: { create }, settings }: Described): string[] {
  const { id, idHeader, idPath, replyPath = "" } = settings;
  const reply = create.operation?.reply;
  if (id !== undefined || idHeader !== undefined || !reply?.fields.size) return [];
  const envelope = splitPath(replyPath);
  const path = idPath === undefined ? [...envelope, "id"] : splitPath(idPath);
  // A document may leave out the envelope that all of an API's replies have.
  const isThere = shapeAt(reply, path) ?? shapeAt(reply, path.slice(envelope.length));
  return isThere ? [] : [`its id is read at '${joinPath(path)}', which the document's reply to create does not have.`];
}

/** Where today's document says something else than a resource's settings. The settings stay as they are. */
export function disagreementsOf(resource: Described): string[] {
  return [ofRequests, ofId, ofFields, ofCarried, ofSecrets].flatMap((check) => check(resource));
}
