// Which object a record, a pending file or an import stands for. It is derived from what is stored, and never stored.
import { inflateRawSync } from "node:zlib";
import { isKnown, type ManifestEntry, UNKNOWN, withKnownParams } from "../protocol/manifest";
import { type Address, isAt } from "../state/addresses";
import { type Endpoint, objectPathOf, pathOf, requestOf, WHOLE_BODY } from "../state/endpoint";
import type { ObjectRecord } from "../state/record";
import type { Step } from "../state/step";
import { differingNames } from "../state/tracked-values";
import { splitPath, valueAt } from "../values/field-path";
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  parseJson,
  pick,
  sameJson,
  toJson,
  toText,
} from "../values/json";
import { fillJson, fillText, namesCurrent, namesId, type ValueOf } from "../values/placeholders";
import { variableName } from "../values/variables";

export type Sameness = "yes" | "no" | "maybe";

export type Identity = { readonly outputs: JsonObject; readonly login?: string } & (
  | { readonly kind: "call" }
  | {
      readonly kind: "request";
      /** The last segment of its collection. Like the next two, it is undefined where only Terraform knows it. */
      readonly collection?: string;
      readonly url?: string;
      /** All else in a request that may pick the object, such as a tenant's header. */
      readonly selectors?: string;
    }
  | {
      readonly kind: "program";
      readonly address: Address;
      readonly imported: boolean;
      readonly destroy: Step;
      readonly inputs: JsonObject;
      readonly env: Readonly<Record<string, string>>;
    }
);

type Kind<Name extends Identity["kind"]> = Extract<Identity, { kind: Name }>;
type SomeOutputs = JsonObject | null | undefined;

/** Whether two sets of outputs agree. Undefined if they have none in common. */
export function outputsAgree(a: SomeOutputs, b: SomeOutputs): boolean | undefined {
  const shared = Object.keys(a ?? {}).filter((name) => (a?.[name] ?? null) !== null && (b?.[name] ?? null) !== null);
  return shared.length === 0 ? undefined : shared.every((name) => sameJson(a?.[name], b?.[name]));
}

/** Where the object is. A destroy request that goes elsewhere than our guess knows better. */
function objectPattern(endpoint: Endpoint): string {
  const { pattern, guessed } = objectPathOf(endpoint);
  const destroy = pathOf(endpoint, "destroy").pattern;
  const isBelowGuess = destroy.startsWith(pattern) && requestOf(endpoint, "create").path === undefined;
  return guessed && namesId(destroy) && !isBelowGuess ? destroy : pattern;
}

function requestParts(endpoint: Endpoint, inputs: JsonObject, outputs: JsonObject): Omit<Kind<"request">, "outputs"> {
  const named = { id: outputs.id, outputs, body: endpoint.body ? inputs[WHOLE_BODY] : inputs };
  const valueOf: ValueOf = (name) => valueAt(named as JsonObject, splitPath(name)) ?? UNKNOWN;
  const known = (text: string | undefined): string | undefined => (isKnown(text) ? text : undefined);
  const [base = "", baseQuery] = endpoint.baseUrl.trim().split("?");
  const root = URL.canParse(base) && isKnown(base) ? new URL(base).href : base;
  const pattern = `${root.replace(/\/+$/, "")}/${objectPattern(endpoint).replace(/^\/+/, "")}`;
  const [start = "", ...afterId] = pattern.split(/\{\+?id\}/);
  const collection =
    afterId.length > 0
      ? fillText(start, valueOf)
          .replace(/\/*(\?.*)?$/, "")
          .split("/")
          .at(-1)
      : undefined;
  const { query, headers, body, add } = requestOf(endpoint, "destroy");
  // A revision says which version of the object is meant, and not which object.
  const lasting = (fields: Readonly<Record<string, unknown>>): object =>
    pick(fields, (name) => !namesCurrent(fields[name]));
  const fill = (fields: Readonly<Record<string, unknown>> = {}): Json =>
    fillJson(parseJson(toJson(lasting(fields))) ?? null, valueOf);
  const allHeaders = Object.entries({ ...endpoint.headers, ...(fill(headers) as JsonObject) });
  const selectors = [
    baseQuery,
    { ...endpoint.query, ...(fill(query) as JsonObject) },
    Object.fromEntries(allHeaders.map(([name, value]) => [name.toLowerCase(), value])),
    // One URL may serve every object, as with GraphQL.
    namesId(pathOf(endpoint, "destroy").pattern) ? null : [fill(isObject(body) ? body : { body }), fill(add)],
  ];
  return {
    kind: "request",
    collection: known(collection?.toLowerCase()),
    url: known(fillText(pattern, valueOf).replace(/\/+(?=\?|$)/, "")),
    selectors: known(canonicalJson(selectors)),
  };
}

/** `changing` are the outputs that two records of one object may have at different times. */
export function identityOf(
  address: Address,
  { access, inputs, destroy, outputs: saved }: Pick<ObjectRecord, "access" | "inputs" | "destroy" | "outputs">,
  changing: readonly string[] = [],
): Identity {
  const { endpoint, brokers, env = {} } = access;
  const { values, notes } = saved ?? { values: {}, notes: {} };
  const open = pick(values, (name) => !notes.sealed?.includes(name));
  const login = canonicalJson(brokers.map(({ source }) => source));
  if (endpoint?.noId) return { kind: "call", outputs: open };
  if (endpoint)
    return {
      ...requestParts(withKnownParams(endpoint), inputs, open),
      outputs: pick(open, (name) => name === "id"),
      login,
    };
  const lasting = pick(open, (name) => !changing.includes(name));
  return {
    kind: "program",
    outputs: Object.keys(lasting).length > 0 ? lasting : open,
    imported: notes.importFrom !== undefined && outputsAgree(notes.importFrom, values) !== false,
    destroy: destroy.step,
    address,
    inputs,
    env,
    login,
  };
}

/** The identity of what the code would import or make, as far as synth knows it. */
export function identityInCode(
  address: Address,
  { endpoint, inputs, destroy, env }: Pick<ManifestEntry, "endpoint" | "inputs" | "destroy" | "env">,
  values: JsonObject,
): Identity {
  const outputs = { values, notes: { importFrom: values } };
  return {
    ...identityOf(address, { access: { brokers: [], endpoint, env }, inputs, destroy, outputs }),
    login: undefined,
  };
}

/** Whether a destroy step names an input or a variable in which two programs differ, and so may reach two objects. */
function aimApart(a: Kind<"program">, b: Kind<"program">): boolean {
  const [inputs, variables] = [differingNames(a.inputs, b.inputs), differingNames(a.env, b.env)];
  if (inputs.length + variables.length === 0) return false;
  return [a.destroy, b.destroy].some((step) => {
    const isScript = step.kind === "script";
    const code =
      step.kind === "function" && step.code ? inflateRawSync(Buffer.from(step.code, "base64")).toString() : "";
    const words = new Set((isScript ? Object.values(step.files).map(toText).join("\n") : code).split(/\W+/));
    const names = isScript ? inputs.flatMap((name) => [variableName("INPUT", name), "INPUTS_FILE"]) : inputs;
    return [...names, ...variables].some((name) => words.has(name));
  });
}

/** Whether two stand for one object. Ids repeat from one collection to the next, so they alone never say "yes". */
export function same(a: Identity, b: Identity): Sameness {
  const agree = outputsAgree(a.outputs, b.outputs);
  if (agree === false) return "no";
  if (a.kind === "request" && b.kind === "request") {
    if (a.collection !== undefined && b.collection !== undefined && a.collection !== b.collection) return "no";
    const isAlike = (part: "url" | "selectors" | "login"): boolean => a[part] !== undefined && a[part] === b[part];
    return agree && isAlike("url") && isAlike("selectors") && isAlike("login") ? "yes" : "maybe";
  }
  if (a.kind !== "program" || b.kind !== "program") return "maybe";
  const isOneStep = (): boolean => canonicalJson(a.destroy) === canonicalJson(b.destroy);
  // A resource that gets the outputs of its former object once more has got that object.
  const isLinked = isAt(a.address, b.address) || (agree && (a.imported || b.imported) && isOneStep());
  return isLinked && a.login === b.login && !aimApart(a, b) ? "yes" : "maybe";
}

/** An identity in which the login, and all that is unknown, is taken to be as in another. */
export function presumed(partial: Identity, other: Identity): Identity {
  const { login } = other;
  if (partial.kind === "request" && other.kind === "request")
    return { ...partial, login, url: partial.url ?? other.url, selectors: partial.selectors ?? other.selectors };
  if (partial.kind !== "program" || other.kind !== "program") return partial;
  const inputs = mapValues(partial.inputs, (value, name) => (isKnown(value) ? value : (other.inputs[name] ?? null)));
  return { ...partial, login, inputs, env: { ...other.env, ...partial.env } };
}
