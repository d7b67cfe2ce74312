import type { IResolveContext, TerraformIterator } from "cdktf";
import type { Endpoint } from "../../state/endpoint";
import { pathsOf } from "../../state/paths";
import { printable } from "../../values/printable";
import { StackGraph, stackOf } from "../stack/stack-graph";
import { hasReference, resolveIn } from "../terraform/capture";
import { ENCODED_TOKEN, forEachExpression } from "../terraform/cdktf-internals";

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
