// A resource of apis/*.api.json, with what today's document says of the requests that it sends.
import type { StepName } from "../state/step";
import { joinPath, splitPath } from "../values/field-path";
import { falsePlaceholdersIn, namesId } from "../values/placeholders";
import {
  lastNoun,
  type Operation,
  type Operations,
  type Parameter,
  parametersIn,
  pathParameters,
  routeOf,
} from "./operations";
import { secretPathsIn } from "./proposal/secrets";
import type { ApiFile, RequestSettings, Settings } from "./settings";
import { type Shape, shapeAt, writableFields } from "./shapes";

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
  readonly requests: { readonly create: DescribedRequest } & Partial<Record<StepName, DescribedRequest>>;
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
  const objectPath = settings.objectPath ?? (namesId(path) ? path : path.replace(/\/?$/, "/{id}"));
  const request = (step: StepName, usualMethod: string, usualPath: string): DescribedRequest | undefined => {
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
  return secretPathsIn([create.body, update?.body], lastNoun(routeOf(create.path))).paths.filter(
    (path) => !isDecided(path),
  );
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

/** Whether it has fields, and no change that someone else makes to one is ever seen. */
export function comparesNothing({ requests: { create, read }, settings, secrets }: Described): boolean {
  const { compare = {}, ignoreChanges = [] } = settings;
  const fields = [...writableFields(create.body).keys()].filter((name) => !secrets.has(name));
  const isIgnored = (name: string): boolean =>
    (compare[joinPath([name])] ?? compare["*"]) === "ignore" || ignoreChanges.includes(name);
  return fields.length > 0 && (!read || fields.every(isIgnored));
}
