import type { Construct } from "constructs";
import { StackSupport } from "../../synth/stack/stack-support";
import { hasReference } from "../../synth/terraform/capture";
import { formerLogicalId } from "../../synth/terraform/elements";
import { parseProps, plainText } from "../values/props";

/**
 * Lets a stack destroy the resources that were deleted from its code. Any construct of this library does the same, so
 * the call is needed only once the last one is gone.
 */
export function trackRemovals(stack: Construct): void {
  StackSupport.of(stack);
}

export interface ForgetOptions {
  /**
   * One key that has left a `forEach`.
   * @default the whole resource
   */
  readonly key?: string;
}

/**
 * Lets a resource that has left the code leave state too, while its object stays. `id` is the one that it had in `scope`, or
 * its path from the stack. The lock file remembers this, so the call can go with the next commit.
 *
 * @example
 * forget(stack, "queue");
 */
export function forget(scope: Construct, id: string, options: ForgetOptions = {}): void {
  const where = `${scope.node.path}: forget()`;
  const { key } = parseProps(options, { key: plainText }, `${where}'s last argument`);
  if (typeof id !== "string" || id === "" || hasReference([id, key]))
    throw new Error(`${where} takes the id of a construct that has left the code. Write it and its key out.`);
  StackSupport.of(scope).forgotten.push({ id: formerLogicalId(scope, id), key: key?.normalize() });
}
