import {
  dependable,
  type IResolveContext,
  type ITerraformDependable,
  ref,
  type TerraformIterator,
  TerraformStack,
  Token,
} from "cdktf";
import { Construct } from "constructs";
import { type Endpoint, pathsOf } from "../../state/endpoint";
import { printable } from "../../values/json";
import { capture, deferred, hasReference, type Inspector, resolveIn } from "../terraform/capture";
import { dependsOnConstruct, ENCODED_TOKEN, forEachExpression } from "../terraform/cdktf-internals";
import { elementsOf } from "../terraform/elements";
import type { Fields, Value } from "../terraform/expression";
import { StackGraph, stackOf } from "./stack-graph";

export const KEEP_SECRETS_OUT = 'which would be saved in state. Pass it as a Secret, to a TokenSource or in "secrets"';

/** Captures a value that Terraform will store, and so refuses sensitive references. `where` starts each error. */
export function stored(value: unknown, context: IResolveContext, where: string, inspect?: Inspector): Value {
  return capture(value, context, (source) => {
    const secret = StackGraph.of(stackOf(context)).secretIn(source, context);
    if (secret) throw new Error(`${where} uses ${secret}, ${KEEP_SECRETS_OUT}; Secret.fromTerraform makes one of it`);
    inspect?.(source);
  });
}

export function storedFields(fields: object, context: IResolveContext, where: string, inspect?: Inspector): Fields {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([key, value]) => [key, stored(value, context, `${where}.${key}`, inspect)]));
}

function crossStackDependency(dependant: string, dependency: Construct): Error {
  return new Error(
    `${dependant} has "dependsOn" ${dependency.node.path}, which is in another stack. ` +
      "Use one of its outputs, or addDependency() between the stacks",
  );
}

export function checkDependencies(owner: Construct, dependencies: readonly ITerraformDependable[]): void {
  for (const dependency of dependencies) {
    if (Construct.isConstruct(dependency) && TerraformStack.of(dependency) !== TerraformStack.of(owner)) {
      throw crossStackDependency(owner.node.path, dependency);
    }
  }
}

export function dependencyAddresses(dependencies: readonly ITerraformDependable[], context: IResolveContext): string[] {
  return dependencies.map((dependency) => String(context.resolve(dependable(dependency))));
}

/** A construct's `fqn`. From another stack CDKTF would turn it into invalid JSON, so there it is an error. */
export function dependableAddress(owner: Construct, address: string): string {
  return Token.asString(
    deferred((context) => {
      const stack = stackOf(context);
      if (stack === TerraformStack.of(owner)) return ref(address);
      const dependant = elementsOf(stack).find((element) => dependsOnConstruct(element, owner));
      throw crossStackDependency((dependant ?? stack).node.path, owner);
    }),
  );
}

/**
 * What is written into a path is not encoded, so an API's value could end it early or lead out of it. A variable, or a key
 * that the code has, is the user's own text.
 */
export function refuseOutputsInPaths(
  endpoint: Endpoint,
  forEach: TerraformIterator | undefined,
  context: IResolveContext,
  name: string,
): void {
  const stack = stackOf(context);
  const isOutput = (piece: unknown): boolean => {
    const source = JSON.stringify(resolveIn(stack, piece));
    const isOfKeys = typeof piece === "string" && forEach !== undefined && /\beach\.(key|value)/.test(source);
    return StackGraph.of(stack).isComputed(source, context) || (isOfKeys && isOutput([forEachExpression(forEach)]));
  };
  for (const path of pathsOf(endpoint).filter(hasReference)) {
    const params: string[] = [];
    const pieces = path.split(ENCODED_TOKEN).map((piece) => {
      if (!hasReference(piece)) return piece;
      return isOutput(piece)
        ? `{${params[params.push(`parent${params.length > 0 ? params.length + 1 : ""}`) - 1]}}`
        : "${…}";
    });
    if (params.length === 0) continue;
    throw new Error(
      `${name}: an output is written into a path, where it is not encoded. Write "${printable(pieces.join(""))}" with ` +
        `params: { ${params.map((param) => `${param}: <that output>`).join(", ")} }, or {+${params[0]}} to keep its slashes. That replaces nothing`,
    );
  }
}
