import { type IResolveContext, type TerraformElement, TerraformStack } from "cdktf";
import { resolveIn } from "../terraform/capture";
import { isMarkedSecret } from "../terraform/cdktf-internals";
import { addressesIn, createsBeforeDestroy, crossStackOutputs, indexElements, sourceOf } from "../terraform/elements";

/** One of our constructs, as others refer to it. */
interface GraphNode {
  readonly name: string;
  /** What it depends on is found in here. */
  readonly element: TerraformElement;
  readonly hasDestroyStep?: boolean;
  readonly isVariable?: boolean;
  /** How a message names it, if its value must not be stored. */
  readonly secret?: string;
}

const GRAPH = Symbol.for("cdktf-scripted/StackGraph");

/** Who has which address in a stack, and what follows from who refers to whom. */
export class StackGraph {
  static of(stack: TerraformStack): StackGraph {
    return ((stack as { [GRAPH]?: StackGraph })[GRAPH] ??= new StackGraph(stack));
  }

  private readonly nodes = new Map<string, GraphNode>();
  private readonly owners = new Map<string, string>();
  private cached?: { readonly preparing: boolean; readonly index: Map<string, TerraformElement> };

  private constructor(private readonly stack: TerraformStack) {}

  /** Built once for each pass of a synth. Aspects run between the two. */
  private theirs({ preparing }: IResolveContext): Map<string, TerraformElement> {
    if (this.cached?.preparing !== preparing) this.cached = { preparing, index: indexElements(this.stack) };
    return this.cached.index;
  }

  add(addresses: readonly string[], node: GraphNode): void {
    for (const address of addresses) this.nodes.set(address, node);
  }

  /** CDKTF would merge two blocks of one address without a word. */
  claim(address: string, owner: string, context: IResolveContext): void {
    const other = this.theirs(context).get(address)?.node.path ?? this.owners.get(address) ?? owner;
    if (other !== owner) throw new Error(`${owner} and ${other} would both be ${address} in Terraform. Rename one`);
    this.owners.set(address, owner);
  }

  /** The addresses of all our blocks. The first pass of a synth claims them. */
  get claimed(): string[] {
    return [...this.owners.keys()];
  }

  /** Names a sensitive or ephemeral value that the source draws on, through locals and other stacks too. */
  secretIn(source: string, context: IResolveContext): string | undefined {
    if (source.startsWith("(nonsensitive(")) return undefined;
    if (/(?<![\w"])sensitive\(/.test(source)) return "a value marked sensitive";
    for (const address of addressesIn(source)) {
      const element = this.theirs(context).get(address);
      if (address.startsWith("ephemeral.")) return address;
      const secret = this.nodes.get(address)?.secret;
      if (secret) return secret;
      if (!element) continue;
      if (address.startsWith("var.") && isMarkedSecret(element)) {
        return `the sensitive or ephemeral variable ${element.node.path}`;
      }
      const found = address.startsWith("local.") ? this.secretIn(sourceOf(element), context) : undefined;
      if (found) return found;
    }
    for (const { cdktfStack, value } of crossStackOutputs(this.stack, source)) {
      const found = StackGraph.of(cdktfStack).secretIn(JSON.stringify(resolveIn(cdktfStack, value)), context);
      if (found) return found;
    }
    return undefined;
  }

  /** Whether the source draws on a resource, a data source or a module, through locals too. */
  isComputed(source: string, context: IResolveContext): boolean {
    return addressesIn(source).some((address) => {
      const [node, element] = [this.nodes.get(address), this.theirs(context).get(address)];
      if (node) return !node.isVariable;
      if (!element || address.startsWith("var.")) return false;
      return !address.startsWith("local.") || this.isComputed(sourceOf(element), context);
    });
  }

  /** Whether the source draws on variables alone, through locals too, and so is known from the start of a plan. False in doubt. */
  isOfVariables(source: string, context: IResolveContext): boolean {
    return (
      !/\b(timestamp|uuid|bcrypt)\(/.test(source) &&
      addressesIn(source).every((address) => {
        const local = address.startsWith("local.") ? this.theirs(context).get(address) : undefined;
        if (local) return this.isOfVariables(sourceOf(local), context);
        return address.startsWith("var.") || address === "terraform.workspace";
      })
    );
  }

  /** Our constructs that a value depends on, however indirectly. */
  reachedFrom(value: unknown, context: IResolveContext): GraphNode[] {
    return this.reached(addressesIn(JSON.stringify(resolveIn(this.stack, value))), new Set(), context);
  }

  /** Terraform passes the flag up to all that a resource depends on, and under it skips destroy provisioners. */
  refuseCreateBeforeDestroy(context: IResolveContext): void {
    const seen = new Set<string>();
    for (const [start, flagged] of this.theirs(context)) {
      const node =
        createsBeforeDestroy(flagged) && this.reached([start], seen, context).find((one) => one.hasDestroyStep);
      if (!node) continue;
      throw new Error(
        `${flagged.node.path} has create_before_destroy, and Terraform passes that on to ${node.name}, whose ` +
          "destroy step would then be skipped in a replace. Remove the flag, or move one of them to another stack",
      );
    }
  }

  private reached(pending: string[], seen: Set<string>, context: IResolveContext): GraphNode[] {
    const found: GraphNode[] = [];
    for (const address of pending) {
      if (seen.has(address)) continue;
      seen.add(address);
      const node = this.nodes.get(address);
      if (node) found.push(node);
      const element = node?.element ?? this.theirs(context).get(address);
      if (element) pending.push(...addressesIn(sourceOf(element)));
    }
    return found;
  }
}

export function stackOf(context: IResolveContext): TerraformStack {
  return TerraformStack.of(context.scope);
}
