import { TerraformElement, TerraformOutput, TerraformResource, TerraformStack } from "cdktf";
import type { IConstruct } from "constructs";
import { resolveIn } from "./capture";
import { CROSS_STACK_OUTPUT, elementTypeOf, overrideAt } from "./cdktf-internals";

export function elementsOf(scope: IConstruct): TerraformElement[] {
  return scope.node.children
    .filter((child) => !TerraformStack.isStack(child))
    .flatMap((child) => [...(TerraformElement.isTerraformElement(child) ? [child] : []), ...elementsOf(child)]);
}

/** The user's own resources, data sources, modules, variables and locals, by address. */
export function indexElements(stack: TerraformStack): Map<string, TerraformElement> {
  const addressable = elementsOf(stack).filter((element) => elementTypeOf(element) !== undefined);
  return new Map(addressable.map((element) => [`${elementTypeOf(element)}.${element.friendlyUniqueId}`, element]));
}

export function hasModules(stack: TerraformStack): boolean {
  return overrideAt(stack, "module") !== undefined || elementsOf(stack).some((one) => elementTypeOf(one) === "module");
}

/** Everything in some Terraform source that looks like an address. */
export function addressesIn(source: string): string[] {
  return source.match(/(?<![\w.-])(?:data\.|ephemeral\.)?[A-Za-z][\w-]*\.[\w-]+/g) ?? [];
}

/** False in doubt. */
export function refersOnlyToVariables(stack: TerraformStack, value: unknown): boolean {
  const resolved = resolveIn(stack, value);
  const [, source] = (typeof resolved === "string" && /^\$\{([^]*)\}$/.exec(resolved)) || [];
  // A text in quotes may look like an address, and is none unless it has an interpolation.
  const searched = source === undefined || /[$%]\{/.test(source) ? undefined : source.replace(/"(?:[^"\\]|\\.)*"/g, "");
  return addressesIn(searched ?? JSON.stringify(resolved)).every((address) => address.startsWith("var."));
}

export function sourceOf(element: TerraformElement): string {
  return JSON.stringify(resolveIn(element.cdktfStack, element.toTerraform()));
}

export function createsBeforeDestroy(element: TerraformElement): boolean {
  if (!TerraformResource.isTerraformResource(element)) return false;
  return (overrideAt(element, "lifecycle", "create_before_destroy") ?? element.lifecycle?.createBeforeDestroy) === true;
}

/** The outputs of other stacks that CDKTF made to carry the references in this source. */
export function crossStackOutputs(stack: TerraformStack, source: string): TerraformOutput[] {
  const names: string[] = source.match(CROSS_STACK_OUTPUT) ?? [];
  if (names.length === 0) return [];
  return stack.dependencies
    .flatMap((origin) => origin.node.children)
    .filter((child) => TerraformOutput.isTerraformOutput(child))
    .filter((output) => names.includes(output.friendlyUniqueId));
}
