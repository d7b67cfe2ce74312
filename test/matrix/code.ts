// A stack's code as data, and the edits that the matrix and the soak make to it.
import { statSync } from "node:fs";
import { join } from "node:path";
import { Fn, TerraformIterator, type TerraformStack, Token } from "cdktf";
import {
  forget,
  type FormerAddress,
  FunctionResource,
  RestApi,
  Script,
  ScriptResource,
  Secret,
  Steps,
  TokenBroker,
  TokenSource,
  Type,
  Upload,
} from "cdktf-scripted";
import { CREATE, DESTROY, read, update } from "../support/world";

export const PASSWORD = "planted-matrix-password";

const UPLOADED = join(__dirname, "../../LICENSE");
export const UPLOADED_BYTES = statSync(UPLOADED).size;

export const KINDS = ["rest", "named", "listed", "script", "function"] as const;

/** One object. A change of `tier` replaces it, and one of `size` updates it. No two have one `name`. */
export interface Item {
  name: string;
  tier: number;
  size: number;
  importId?: string;
}

export interface Resource {
  id: string;
  kind: (typeof KINDS)[number];
  /** A function always reads. */
  read: boolean;
  /** It has only create and destroy, so any change replaces it. */
  bare?: boolean;
  /** Where it has a password, if it has one. */
  password?: "plain" | "secret";
  /** For a request: its body is a form with a file. */
  upload?: boolean;
  /** A field that may leave the code. */
  label?: string;
  ignoreChanges?: string[];
  /** Besides `tier`. */
  replaceOn?: string[];
  collection: string;
  /** By key. Without `forEach`, the only key is "". */
  items: Record<string, Item>;
  retain?: boolean;
  ifExists?: "overwrite";
  /** For requests: their headers, which may name another tenant. */
  headers?: Record<string, string>;
  /** The name of the object whose id it has in its body. */
  parent?: string;
  renamedFrom?: (string | FormerAddress)[];
}

export interface Code {
  resources: Resource[];
  forgotten?: { id: string; key?: string }[];
  /** Whether the API has moved to its second address. */
  moved?: boolean;
  /** Of each step, in seconds. */
  timeout?: number;
}

export function locate({ resources }: Code, name: string) {
  return resources.flatMap((resource) =>
    Object.entries(resource.items)
      .filter(([, item]) => item.name === name)
      .map(([key, item]) => ({ resource, key, item })),
  );
}

/** Each edit changes a copy of the code, at the object of that name. */
function edit<Args extends unknown[]>(
  change: (code: Code, at: ReturnType<typeof locate>[0], ...args: Args) => unknown,
) {
  return (before: Code, name: string, ...args: Args): Code => {
    const code = structuredClone(before);
    change(code, locate(code, name).at(-1), ...args);
    return code;
  };
}

function withoutMovesTo(formers: Resource["renamedFrom"], key: string): Resource["renamedFrom"] {
  const moves = formers.filter((former): former is FormerAddress => typeof former !== "string" && former.toKey === key);
  const rest = formers.filter((former) => !moves.includes(former as FormerAddress));
  return moves.flatMap((move) => (move.id === undefined && move.key ? [move.key] : [])).reduce(withoutMovesTo, rest);
}

function take(code: Code, { resource, key }: ReturnType<typeof locate>[0]) {
  delete resource.items[key];
  if (key === "") code.resources = code.resources.filter((other) => other !== resource);
  // A move to a key that has left would be a synth error.
  else resource.renamedFrom = resource.renamedFrom && withoutMovesTo(resource.renamedFrom, key);
}

export const EDITS = {
  change: edit((code, { item }) => locate(code, item.name).forEach((twin) => twin.item.size++)),
  drop: edit((code, { item }) => locate(code, item.name).forEach(({ resource }) => (resource.label = undefined))),
  replace: edit((_, { item }) => item.tier++),
  /** Its password moves to `secrets`. */
  hide: edit((code, { item }) => locate(code, item.name).forEach(({ resource }) => (resource.password = "secret"))),
  remove: edit(take),
  forget: edit((code, at) => {
    take(code, at);
    (code.forgotten ??= []).push({ id: at.resource.id, key: at.key || undefined });
  }),
  /** Its construct's id, and its key if it has one. */
  rename: edit((code, { resource, key, item }, id: string) => {
    const keyed = key === "" ? [] : [{ key, toKey: id }];
    for (const forgotten of code.forgotten ?? []) if (forgotten.id === resource.id) forgotten.id = id;
    resource.renamedFrom = [...(resource.renamedFrom ?? []), resource.id, ...keyed];
    resource.id = id;
    if (key !== "") resource.items = { ...resource.items, [id]: item };
    if (key !== "") delete resource.items[key];
  }),
  /** Into a forEach of its own, or out of one. */
  regroup: edit((code, at, id: string) => {
    const { resource, key, item } = at;
    const earlier = key === "" ? (resource.renamedFrom ?? []) : [];
    const chain = [...earlier, { id: resource.id, key: key || undefined }].map((former) => ({
      ...(typeof former === "string" ? { id: former } : former),
      toKey: key === "" ? id : undefined,
    }));
    if (key === "") take(code, at);
    else delete resource.items[key];
    code.resources.push({ ...resource, id, items: { [key === "" ? id : ""]: item }, renamedFrom: chain });
  }),
  /** A second resource imports it. */
  twin: edit((code, { resource, item }, id: string, importId: string | undefined) =>
    code.resources.push({ ...resource, id, items: { "": { ...item, importId } }, renamedFrom: undefined }),
  ),
  import: edit((_, { item }, importId: string | undefined) => (item.importId = importId)),
};

/** By `forget` and `importFrom`, as between two stacks. */
export function moved(before: Code, name: string, id: string, importId: string | undefined) {
  const code = EDITS.forget(before, name);
  code.resources.push(EDITS.twin(before, name, id, importId).resources.at(-1));
  return code;
}

export function declare(stack: TerraformStack, code: Code, hosts: string[]) {
  const auth = new TokenBroker(stack, "auth", { source: TokenSource.fromEnv("TOKEN") });
  const address = code.moved ? { baseUrl: hosts[1], formerBaseUrls: [hosts[0]] } : { baseUrl: hosts[0] };
  const api = new RestApi({ auth, ...address, retry: { attempts: 2, delay: 0.05, status: [423] } });
  const ids = new Map<string, string>();
  for (const { id, key } of code.forgotten ?? []) forget(stack, id, { key });
  for (const resource of code.resources.toSorted((a, b) => Number(!!a.parent) - Number(!!b.parent))) {
    const { id, kind, collection, items, retain, renamedFrom, replaceOn = [], ignoreChanges } = resource;
    const withNulls = Object.entries(items).map(([key, item]) => [key, { ...item, importId: item.importId ?? null }]);
    const forEach = "" in items ? undefined : TerraformIterator.fromMap(Object.fromEntries(withNulls));
    const field = (name: keyof Item) => (forEach ? forEach.getAny(name) : items[""][name]) as string;
    const importFrom = Object.values(items).some(({ importId }) => importId) ? { id: field("importId") } : undefined;
    const secrets =
      resource.password === "secret" ? { password: { value: Secret.fromEnv("PW"), version: "1" } } : undefined;
    const common = {
      forEach,
      retain,
      renamedFrom,
      importFrom,
      secrets,
      replaceOn: ["tier", ...replaceOn],
      ignoreChanges,
      timeout: code.timeout,
    };
    const body = {
      collection,
      name: field("name"),
      tier: field("tier"),
      size: field("size"),
      parent: ids.get(resource.parent) ?? "",
      label: resource.label,
      password: resource.password === "plain" ? Fn.nonsensitive(PASSWORD) : undefined,
    };
    const place = `${hosts[0]}/${collection}`;
    const program = { ...common, auth, inputs: { ...body, api: place }, outputs: { id: Type.string } };
    const steps = {
      create: Script.sh(CREATE),
      update: resource.bare ? undefined : update,
      destroy: Script.sh(DESTROY),
      read: resource.read ? read : undefined,
    };
    const form = () => ({
      encoding: "multipart",
      methods: { update: "PATCH" },
      body: { ...body, file: Upload.fromFile(UPLOADED) },
    });
    const own = {
      rest: resource.upload ? form() : {},
      named: { id: Token.asString(field("name")), path: `/${collection}/{id}`, methods: { create: "PUT" } },
      listed: { find: { in: "items", next: "next" } },
    }[kind];
    const made =
      kind === "script"
        ? new ScriptResource(stack, id, { ...program, ...steps })
        : kind === "function"
          ? new FunctionResource(stack, id, {
              ...program,
              secrets: secrets as never,
              origins: [place],
              steps: Steps.fromFile(join(__dirname, "../support/thing.steps.ts")),
            })
          : api.resource(stack, id, {
              ...common,
              path: `/${collection}`,
              body,
              read: resource.read,
              ifExists: resource.ifExists,
              headers: resource.headers,
              requests: resource.bare ? { update: false } : undefined,
              ...own,
            });
    for (const [key, { name }] of Object.entries(items)) ids.set(name, (forEach ? made.at(key) : made).outputs.id);
  }
}
