import { type IResolveContext, TerraformElement, TerraformOutput, TerraformResource, TerraformStack } from "cdktf";
import { Construct, type IConstruct } from "constructs";
import { type Block, blocksToHcl, blocksToJson } from "./block";
import { deferred, resolveIn } from "./capture";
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

export function logicalId(construct: Construct): string {
  const id = TerraformStack.of(construct).getLogicalId(construct.node);
  if (/^[A-Za-z_]/.test(id)) return id;
  throw new Error(
    `${construct.node.path}: a Terraform name must start with a letter or "_". Change the construct's id.`,
  );
}

/** The logical id of a construct that is not there: with that id in a scope or, with a "/", at that path from the stack. */
export function formerLogicalId(within: Construct, former: string): string {
  const { scopes } = within.node;
  const enclosing = scopes.slice(scopes.indexOf(TerraformStack.of(within)) + 1).map(({ node }) => node.id);
  const path = former.includes("/") ? former.split("/").filter(Boolean) : [...enclosing, former];
  const scratch = new TerraformStack(new Construct(undefined as never, ""), "scratch");
  return logicalId(path.reduce((scope: Construct, id) => new Construct(scope, id), scratch));
}

export type Emit = (context: IResolveContext) => readonly Block[];

/** Puts any number of blocks into its stack. */
export class Emitter extends TerraformElement {
  constructor(
    scope: Construct,
    id: string,
    private readonly emit: Emit,
  ) {
    super(scope, id);
  }

  override addOverride(): void {
    throw this.refusal("addOverride");
  }

  override overrideLogicalId(): void {
    throw this.refusal("overrideLogicalId");
  }

  override toTerraform(): unknown {
    return deferred((context) => blocksToJson(this.emit(context)));
  }

  /** CDKTF's own HCL writer mangles strings and knows no `check` or `ephemeral` block, so it is given nothing. */
  renderHcl(): string {
    return resolveIn(
      this.cdktfStack,
      deferred((context) => blocksToHcl(this.emit(context))),
    ) as string;
  }

  private refusal(method: string): Error {
    return new Error(
      `${this.node.path}: ${method} cannot work here, as this element stands for several blocks, which find each other by name. Leave it out.`,
    );
  }
}
