import { Fn, Token } from "cdktf";
import type { Construct } from "constructs";
import { capture, deferred, hasReference } from "../../synth/terraform/capture";
import { expr, type Expression, raw, type Value } from "../../synth/terraform/expression";
import { credentialsIn } from "../../values/credentials";
import { joinPath, splitPath, withValueAt } from "../../values/field-path";
import { isPlainObject, type Json, mapValues, pick } from "../../values/json";
import type { Compare } from "../values/compare";
import type { OutputTypes } from "../values/output";
import { defined } from "../values/props";
import { strayPlaceholder } from "./placeholder-checks";
import type { RestApi } from "./rest-api";
import type { RestResourceProps, RestSecret } from "./rest-options";
import { RestResource } from "./rest-resource";

/**
 * The props of a generated class, less its `params` and `body`. Any prop of `RestResource` may be given, and wins over the
 * class's own setting. Objects such as `compare` and `requests` are joined, and lists are replaced.
 *
 * @typeParam Field - The fields of its body.
 * @typeParam Known - The secrets that its settings name.
 * @typeParam Secrets - The secrets that are given.
 */
export interface GeneratedProps<
  Field extends PropertyKey,
  Known extends string,
  Outputs extends OutputTypes,
  Secrets extends string,
> extends Omit<
  Partial<RestResourceProps>,
  "params" | "body" | "outputs" | "secrets" | "replaceOn" | "ignoreChanges" | "compare" | "readAs"
> {
  readonly api: RestApi;
  /** What to keep of create's reply, besides the class's own outputs. */
  readonly outputs?: Outputs;
  /** Write-only values. One that is no field of the API's needs `at`. */
  readonly secrets?: { readonly [Name in Known]?: RestSecret } & {
    readonly [Name in Secrets]: Name extends Known | Field ? RestSecret : RestSecret & { readonly at: string };
  };
  /** The fields and secrets whose change replaces the object. */
  readonly replaceOn?: readonly ((Field & string) | Known | NoInfer<Secrets>)[];
  /** The fields that are sent at create, and whose later change is no diff. A secret that has left the code may be named too. */
  readonly ignoreChanges?: readonly ((Field & string) | Known)[];
  /** How read's reply is compared, by a path that starts with a field or a secret. */
  readonly compare?: {
    readonly [
      Path in `${(Field & string) | Known | NoInfer<Secrets> | "*"}${"" | `.${string}` | `[${string}`}`
    ]?: Compare;
  };
  /** By field or secret, where the object that read finds has it. */
  readonly readAs?: {
    readonly [Path in `${(Field & string) | Known | NoInfer<Secrets>}${"" | `.${string}`}`]?: string;
  };
}

type Layer = Partial<Omit<RestResourceProps<OutputTypes>, "secrets">> & {
  readonly secrets?: Readonly<Record<string, Partial<RestSecret>>>;
};

/** What a generated class says of itself. A secret that is false is a field that only looks like one. */
type ClassSettings = Omit<Layer, "secrets"> & {
  readonly secrets?: Readonly<Record<string, Partial<RestSecret> | false>>;
  /** The paths in the body at which a text is sent as a number. */
  readonly numbers?: readonly string[];
};

const JOINED = ["params", "methods", "query", "headers", "compare", "readAs", "outputs"];
const ID_PROPS = ["id", "idPath", "idHeader"] as const;

/** Where both have an object under one key, the upper one's fields are laid over the lower one's. */
function joined<T extends object>(lower: T | undefined, upper: T | undefined, keys?: readonly string[]): T {
  const under: Readonly<Record<string, unknown>> = { ...lower };
  return mapValues({ ...under, ...defined(upper) }, (value, key) =>
    isPlainObject(value) && isPlainObject(under[key]) && (keys?.includes(key) ?? true)
      ? { ...under[key], ...defined(value) }
      : value,
  ) as T;
}

/** The upper settings win, also over another prop that says the same thing. */
function overlay(lower: Layer, upper: Layer): Layer {
  const hasMethod = (step: string): boolean =>
    Object.entries(upper.requests ?? {}).some(([its, own]) => its === step && isPlainObject(own) && "method" in own);
  const without = (names?: readonly string[], others: readonly string[] = []): string[] | undefined =>
    names?.filter((name) => !others.includes(name));
  const kept: Layer = {
    ...lower,
    ...(ID_PROPS.some((prop) => upper[prop] !== undefined) && {
      id: undefined,
      idPath: undefined,
      idHeader: undefined,
    }),
    methods: pick({ ...lower.methods }, (step) => !hasMethod(step)),
    replaceOn: without(lower.replaceOn, upper.ignoreChanges),
    ignoreChanges: without(lower.ignoreChanges, upper.replaceOn),
  };
  return {
    ...joined(kept, upper, JOINED),
    requests: joined(lower.requests, upper.requests),
    secrets: joined(lower.secrets, upper.secrets),
  };
}

function holds(value: unknown, [step, ...rest]: readonly string[]): boolean {
  if (step === undefined) return value !== undefined;
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, item]) => (step === "*" || key === step) && holds(item, rest));
}

/** Fills the settings that stand for a prop, as `{params.x}` and `{body.x}` do, and takes those params out of the given ones. */
function withPropsFilled(own: Layer, given: Layer, name: string): [Layer, Layer] {
  const used = new Set<string>();
  const fill = (setting: string, isNeeded: boolean): string | undefined => {
    const [, prop, field = ""] = /^\{(params|body)\.(.+)\}$/s.exec(setting) ?? [];
    if (prop === undefined) return setting;
    if (prop === "params") used.add(field);
    const value: unknown = Object.entries(given[prop as "params"] ?? {}).find(([key]) => key === field)?.[1];
    if (typeof value === "string" || typeof value === "number") return String(value);
    if (Token.isUnresolved(value)) return Token.asString(value);
    if (isNeeded) throw new Error(`${name} needs ${prop}.${field}, as a string or a number.`);
    return undefined;
  };
  const needsId = ID_PROPS.every((prop) => given[prop] === undefined);
  const id = own.id === undefined ? undefined : fill(own.id, needsId);
  const params = mapValues(own.params ?? {}, (setting) => (typeof setting === "string" && fill(setting, true)) || "");
  return [
    { ...own, id, params },
    { ...given, params: pick(given.params ?? {}, (param) => !used.has(param)) },
  ];
}

/** The body with each field vouched for that the settings say only looks like a secret. */
function withPlainFields(body: Layer["body"], plain: readonly string[]): Layer["body"] {
  const isPlain = (path: readonly string[]): boolean => {
    const pattern = path.map((step) => step.replace(/^\d+$/, "*"));
    const keys = path.filter((step) => !/^\d+$/.test(step));
    return [joinPath(pattern), pattern.join("_"), keys.join("_"), keys.at(-1)].some((one) => plain.includes(one ?? ""));
  };
  return credentialsIn(body)
    .filter(({ path, text }) => !hasReference(text) && path.some((_, at) => isPlain(path.slice(0, at + 1))))
    .reduce(
      (tree, { path, text }) => withValueAt(tree, path, Fn.nonsensitive(text) as string),
      body as Json,
    ) as Layer["body"];
}

/** An id is empty while its object's record is lost, and that must not block a destroy. */
function toNumber(value: Value): Expression {
  return expr`tonumber(${value} == "" ? null : ${value})`;
}

/** A reference that Terraform converts. Its numbers are exact at any length, and JavaScript's are not. */
function converted(value: unknown, convert: (value: Value) => Expression): unknown {
  return deferred((context) => `\${${convert(capture(value, context, () => undefined)).source}}`);
}

function asNumber(value: unknown, where: string): unknown {
  if (typeof value === "number" || Array.isArray(value) || (isPlainObject(value) && !Token.isUnresolved(value)))
    return value;
  if (hasReference(value)) return converted(value, toNumber);
  if (typeof value !== "string") return value;
  if (!/^-?\d+(\.\d+)?$/.test(value))
    throw new Error(`${where} must be a number, its digits, or a reference such as another object's id.`);
  return String(Number(value)) === value ? Number(value) : converted(value, toNumber);
}

/** The value with a number for each text at a path. Of what is a reference as a whole, only a list of texts is converted. */
function withNumbersAt(value: unknown, [step, ...rest]: readonly string[], where: string): unknown {
  if (step === undefined) return asNumber(value, where);
  if (Token.isUnresolved(value)) {
    const isList = Array.isArray(value) && typeof value[0] === "string" && step === "*" && rest.length === 0;
    return isList ? converted(value, (list) => expr`[for item in ${list}: ${toNumber(raw("item"))}]`) : value;
  }
  const within = (item: unknown, key: string | number): unknown =>
    step === "*" || step === String(key) ? withNumbersAt(item, rest, `${where}.${key}`) : item;
  if (Array.isArray(value)) return value.map(within);
  return isPlainObject(value) ? mapValues(value, within) : value;
}

/** Refuses a secret of the class that is given in the body, or without its place in a list or a map. */
function checkSecretPlaces(own: Layer, given: Layer, all: Layer, name: string): void {
  for (const [secret, { at }] of Object.entries(own.secrets ?? {})) {
    if (holds(given.body, at === undefined ? [secret] : splitPath(at)))
      throw new Error(
        `${name}: body.${at ?? secret} is a secret, and would be saved in state. Give it as a Secret in secrets.${secret}. If state has it already, rotate it.`,
      );
    if (given.secrets?.[secret] && splitPath(all.secrets?.[secret]?.at ?? "").includes("*"))
      throw new Error(
        `${name}: secrets.${secret} is in a list or a map. Say where, as in at: "${at?.replace("*", "0")}".`,
      );
  }
}

/** A rule may name a field that this body lacks, which is then undefined in it. The compiler has checked its spelling. */
function bodyWithNamedFields({ body, compare, readAs, replaceOn, ignoreChanges, secrets = {} }: Layer): Layer["body"] {
  const ruled = Object.keys({ ...compare, ...readAs }).map((path) => splitPath(path)[0] ?? "*");
  const absent = [...ruled, ...(replaceOn ?? []), ...(ignoreChanges ?? [])].filter(
    (field) => field !== "*" && !Object.hasOwn(secrets, field),
  );
  const hasFields = body === undefined || (isPlainObject(body) && !Token.isUnresolved(body));
  if (!hasFields || absent.length === 0) return body;
  return { ...Object.fromEntries(absent.map((field) => [field, undefined])), ...body };
}

function resourceProps(
  props: object,
  settings: readonly ClassSettings[],
  name: string,
): RestResourceProps<OutputTypes> {
  const { api, ...rest } = (props ?? {}) as Layer & { api?: Partial<RestApi> };
  if (!api?.resourceProps) throw new Error(`${name} needs "api", which is a RestApi.`);
  const plain = settings.flatMap(({ secrets = {} }) =>
    Object.keys(secrets).filter((field) => secrets[field] === false),
  );
  const layers = settings.map(
    (one) =>
      ({ ...one, numbers: undefined, secrets: pick(one.secrets ?? {}, (field) => !plain.includes(field)) }) as Layer,
  );
  const [own, given] = withPropsFilled(layers.reduce(overlay, {}), rest, name);
  const sent = settings
    .flatMap(({ numbers = [] }) => numbers)
    .reduce<unknown>(
      (body, path) => withNumbersAt(body, splitPath(path), `${name}: body`),
      withPlainFields(given.body, plain),
    );
  const all = { ...overlay(own, given), body: sent as Layer["body"] };
  checkSecretPlaces(own, given, all, name);
  const missing = strayPlaceholder(`${all.path} ${all.objectPath}`, Object.keys(defined(all.params)));
  if (missing) throw new Error(`${name} needs params.${missing.replace(/[{+}]/g, "")}.`);

  const secrets = pick(all.secrets ?? {}, (secret) => given.secrets?.[secret] !== undefined);
  const reads = api.resourceProps({ path: "", read: all.read }).read;
  const compare = reads === false ? given.compare : all.compare;
  const body = bodyWithNamedFields({ ...all, compare, secrets });
  // A path that is given may have no use for the class's params.
  const paths = JSON.stringify([all.path, all.objectPath, all.requests, all.wait, all.find]);
  const params = pick(all.params ?? {}, (param) => given.path === undefined || paths.includes(`${param}}`));
  return api.resourceProps({ ...all, params, body, compare, secrets } as RestResourceProps<OutputTypes>);
}

/**
 * What the classes that `cdktf-scripted generate` writes extend. It is not for other subclasses.
 *
 * @example
 * new Label(stack, "bug", { api, params: { owner: "acme", repo: "shop" }, body: { name: "bug", color: "ee0701" } });
 */
export abstract class GeneratedResource<Own extends OutputTypes, Given extends OutputTypes> extends RestResource<
  Omit<Own, keyof Given> & Given
> {
  /** @hidden */
  protected constructor(scope: Construct, id: string, props: object, ...settings: ClassSettings[]) {
    super(scope, id, resourceProps(props, settings, `${scope.node.path}/${id}`) as never);
    let generated: object = new.target;
    while (Object.getPrototypeOf(generated) !== GeneratedResource)
      generated = Object.getPrototypeOf(generated) as object;
    this.registered.entry.className = (generated as { name: string }).name;
  }
}
