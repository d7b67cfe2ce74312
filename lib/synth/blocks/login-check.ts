// The look-up checks a new login by itself, if it can know that. It is told the parts of connections that variables alone
// decide. A login that comes from anything else gets a check of its own, since the look-up cannot wait for that.
import { type IResolveContext, Token } from "cdktf";
import { loginAt, loginMark, loginOf } from "../../core/ownership/logins";
import type { Manifest } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import { joinPath } from "../../values/field-path";
import { isPlainObject } from "../../values/json";
import type { RegisteredResource } from "../resources/resource-spec";
import { lockFilePath } from "../stack/project";
import { type Block, condition } from "../terraform/block";
import { capture, hasReference } from "../terraform/capture";
import { expr, hasExpression, raw, toHcl, type Value } from "../terraform/expression";
import { objectIdOf } from "./agent-calls";
import { checkBlocks, checkResult } from "./object-checks";
import type { ResolvedResource } from "./resolved-resource";
import { StackGraph, stackOf } from "./stack-graph";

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
    for (const broker of spec.brokers) if (hasReference(broker.config)) add(broker.id, [], broker.config);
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

function needsOwnCheck(resource: ResolvedResource, context: IResolveContext): boolean {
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
  if (!needsOwnCheck(resource, context)) return { blocks: [], conditions: [] };
  const { found } = resource;
  const error = expr`lookup(${checkResult(resource, "login")}, "error", "")`;
  return {
    blocks: checkBlocks(resource, "login"),
    conditions: [
      condition("postcondition", expr`${found}.recorded != ${objectIdOf(raw("self"))} || ${error} == ""`, error),
    ],
  };
}
