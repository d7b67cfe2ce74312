// The look-up checks a new login by itself, if it can know that. It is told the parts of connections that variables alone
// decide. A login that comes from anything else gets a check of its own, since the look-up cannot wait for that.
import { type IResolveContext, Token } from "cdktf";
import { loginAt, loginMark, loginOf } from "../../core/ownership/logins";
import type { Manifest } from "../../protocol/manifest";
import { ONLY_IMPORT } from "../../protocol/look-up";
import { BLOCK_TYPE, queryAddress, queryName } from "../../state/addresses";
import type { Connection } from "../../state/connection";
import { joinPath } from "../../values/field-path";
import { isPlainObject } from "../../values/json";
import { localAddress, localName, type RegisteredResource } from "../resources/resource-spec";
import { lockFilePath } from "../stack/project";
import { type Block, condition, locals } from "../terraform/block";
import { capture, hasReference } from "../terraform/capture";
import { expr, hasExpression, raw, toHcl, type Value } from "../terraform/expression";
import { objectIdOf, queryBlock } from "./agent-calls";
import type { ResolvedResource } from "./resolved-resource";
import { foundFor } from "./stack-blocks";
import { StackGraph, stackOf } from "./stack-graph";
import { afterTransfers, readTransfers } from "./transfers";

/** Undefined if it refers to more than variables. */
function ofVariables(value: unknown, context: IResolveContext): Value | undefined {
  const sources: string[] = [];
  const captured = capture(value, context, (source) => sources.push(source));
  const graph = StackGraph.of(stackOf(context));
  return sources.every((source) => graph.isOfVariables(source, context)) ? captured : undefined;
}

/** The values in a tree that have a reference, each with its path. */
function referringParts(tree: unknown, path: string[] = []): [string[], unknown][] {
  if (!hasReference(tree)) return [];
  const isOpen = isPlainObject(tree) && !Token.isUnresolved(tree) && !Object.keys(tree).some(hasReference);
  return isOpen ? Object.entries(tree).flatMap(([key, item]) => referringParts(item, [...path, key])) : [[path, tree]];
}

/** The values for the look-up's job, and where each belongs in the manifest. */
export function variablesForLookUp(
  resources: readonly RegisteredResource[],
  context: IResolveContext,
): { values: Value[]; places: Manifest["fromVariables"] } {
  const values = new Map<string, { at: number; value: Value }>();
  const places: Manifest["fromVariables"] = {};
  const add = (owner: string, path: string[], part: unknown): void => {
    const value = ofVariables(part, context);
    if (value === undefined) return;
    const known = values.get(toHcl(value)) ?? { at: values.size, value };
    values.set(toHcl(value), known);
    (places[owner] ??= {})[joinPath(path)] = known.at;
  };
  for (const { id, spec } of resources.filter((one) => one.spec.read)) {
    const { endpoint, env, origins, transport, inputs } = spec;
    // A script or a function may have its address in any input.
    const parts = { endpoint, access: { env, origins, transport }, inputs: endpoint ? undefined : inputs };
    for (const [path, part] of referringParts(parts)) add(id, path, part);
    for (const { address, config } of spec.brokers)
      if (hasReference(config)) add(address.slice(BLOCK_TYPE.length + 1), [], config);
  }
  return { values: [...values.values()].map(({ value }) => value), places };
}

function connectionOf({ spec }: ResolvedResource): Connection {
  return { brokers: spec.brokers.map(({ config }) => config), env: spec.env, endpoint: spec.endpoint };
}

/** For the create block, so that an object whose record is lost is not looked for with another login. Its change replaces nothing. */
export function markOfLogin(resource: ResolvedResource, context: IResolveContext): Value | undefined {
  const login = resource.spec.read && ofVariables(loginOf(resource.entry.kind, connectionOf(resource)), context);
  if (login === undefined) return undefined;
  // Working it out here saves the engine's time, but a unit test's snapshot must hold no hash.
  const isUnitTest = lockFilePath(context.scope) === undefined;
  return hasExpression(login) || isUnitTest ? expr`sha256(jsonencode(${login}))` : loginMark(login as unknown[]);
}

function isCheckedApart(resource: ResolvedResource, context: IResolveContext): boolean {
  const { spec, entry } = resource;
  const login = loginAt(entry.kind, connectionOf(resource));
  return (
    spec.read !== undefined && (entry.importFrom === null || (hasReference(login) && !ofVariables(login, context)))
  );
}

/** The check's blocks, and the condition by which the create block raises its error. A new object needs none. */
export function loginCheck(
  resource: ResolvedResource,
  context: IResolveContext,
): { blocks: Block[]; conditions: Block[] } {
  if (!isCheckedApart(resource, context)) return { blocks: [], conditions: [] };
  const { id, key, spec, inputs, importFrom, found } = resource;
  const job = {
    key,
    inputs: spec.endpoint ? {} : inputs,
    access: expr`jsonencode(${resource.connection})`,
    import: importFrom,
    workspace: raw("terraform.workspace"),
  };
  const local = localAddress(id, "login");
  const keys = key ? expr`keys(${raw(local)})` : [ONLY_IMPORT];
  const isRecorded = expr`${foundFor(id, key && raw("key"))}.recorded != ""`;
  const result = expr`lookup(${raw(queryAddress(id, "loginCheck"))}, ${key ?? ONLY_IMPORT}, {result: {}}).result`;
  const error = expr`lookup(${result}, "error", "")`;
  return {
    blocks: [
      locals({
        [localName(id, "login")]: afterTransfers(readTransfers(resource.registered), resource.perInstance(job)),
      }),
      queryBlock(queryName(id, "loginCheck"), id, "login-check", resource.own(local), {
        for_each: expr`{for key in ${keys}: key => key if ${isRecorded}}`,
      }),
    ],
    conditions: [
      condition("postcondition", expr`${found}.recorded != ${objectIdOf(raw("self"))} || ${error} == ""`, error),
    ],
  };
}
