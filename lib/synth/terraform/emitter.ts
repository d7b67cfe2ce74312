import { type IResolveContext, TerraformElement } from "cdktf";
import type { Construct } from "constructs";
import { type Block, blocksToHcl, blocksToJson } from "./block";
import { deferred, resolveIn } from "./capture";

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
