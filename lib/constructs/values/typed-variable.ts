import { type IResolvable, ref, Token } from "cdktf";
import { Construct } from "constructs";
import { blockAddress, blockName } from "../../state/addresses";
import { StackSupport } from "../../synth/stack/stack-support";
import { after, type Block, condition, Constant, dataBlock, lifecycle, locals } from "../../synth/terraform/block";
import { hasReference } from "../../synth/terraform/capture";
import { expr, raw, type Value } from "../../synth/terraform/expression";
import { exampleOf, typedReference, typedValue } from "../../synth/terraform/typed-values";
import { type Json, toJson } from "../../values/json";
import { describeType, validate } from "../../values/schema";
import { checkedLater, checkJson, flag, parseProps, plainText, type PropSchemas } from "./props";
import { type ReferenceOf, Type } from "./type";

export interface TypedVariableProps<T extends Type = Type> {
  readonly type: T;
  /** @default the variable is required, unless its type is optional */
  readonly default?: T["_plain"];
  readonly description?: string;
  /**
   * Hides the value in plans. It is then refused in `inputs`; pass it with `Secret.fromTerraform`.
   * @default false
   */
  readonly sensitive?: boolean;
  /**
   * Keeps the value out of saved plans too. Needs Terraform 1.10 or OpenTofu 1.11.
   * @default false
   */
  readonly ephemeral?: boolean;
}

const PROPS: PropSchemas<TypedVariableProps> = {
  type: checkedLater,
  default: checkedLater,
  description: plainText,
  sensitive: flag,
  ephemeral: flag,
};

const RESERVED = ["source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals"];

/**
 * A variable whose Terraform name is exactly its id, and that takes its value or the JSON text of it by any channel.
 *
 * @example
 * const keys = new TypedVariable(stack, "fingerprints", { type: Type.list(Type.string) });
 */
export class TypedVariable<T extends Type = Type> extends Construct {
  /** The value in its type, as a Terraform reference. */
  readonly value: ReferenceOf<T>;
  private readonly reference: IResolvable;

  constructor(scope: Construct, id: string, props: TypedVariableProps<T>) {
    super(scope, id);
    const name = this.node.path;
    if (!/^[A-Za-z_][\w-]*$/.test(id) || RESERVED.includes(id)) {
      throw new Error(`${name}: Terraform does not allow a variable named "${id}". Change the id.`);
    }
    const { description, sensitive, ephemeral } = parseProps<TypedVariableProps>(props, PROPS, name);
    const schema = Type.schemaOf(props.type, `${name}: type`);
    const fallback = (props.default as Json | undefined) ?? schema.default ?? (schema.optional ? null : undefined);
    if (hasReference(fallback)) throw new Error(`${name}: Terraform does not allow a reference in "default".`);
    checkJson(fallback, `${name}: default`);
    const problems: string[] = [];
    if (fallback !== undefined) validate(fallback, schema, "default", problems);
    if (problems.length > 0) throw new Error(`${name}: ${problems.join("; ")}.`);

    const isSecret = sensitive === true || ephemeral === true;
    const typed = typedValue(raw(`var.${id}`), schema);
    const fits = expr`can(${typed})`;
    const message =
      `The variable "${id}" must be ${describeType(schema)}, as a value or as JSON text. ` +
      `For example: ${toJson(exampleOf(schema))}.`;
    // A variable without a type is the only kind that takes any text from TF_VAR_ and --var without parsing it.
    const attributes = {
      default: fallback === undefined ? undefined : new Constant(fallback as Value),
      description: description === undefined ? undefined : new Constant(description),
      nullable: schema.optional ? undefined : false,
      sensitive,
      ephemeral,
    };
    const variable = { type: "variable", labels: [id], attributes };
    const local = (value: Value): Block => locals({ [`${id}_value`]: value });
    // A failed validation prints the value or its tfvars line, sensitive or not. A precondition does not.
    const blocks = isSecret
      ? [
          variable,
          dataBlock(blockName(id, "check"), {}, lifecycle([], [condition("precondition", fits, message)])),
          local(after(blockAddress(id, "check"), expr`sensitive(try(${typed}, null))`)),
        ]
      : [{ ...variable, blocks: [condition("validation", fits, message)] }, local(typed)];

    const support = StackSupport.of(this);
    support.declared.set(name, { type: describeType(schema), default: fallback, description, sensitive, ephemeral });
    const element = support.emit(this, "Default", name, () => blocks);
    support.graph.add([`var.${id}`, `local.${id}_value`], {
      name,
      element,
      isVariable: true,
      secret: isSecret ? `the sensitive or ephemeral variable ${name}` : undefined,
    });
    this.reference = ref(`local.${id}_value`, support.stack);
    this.value = typedReference(this.reference, schema);
  }

  /** In a template string, the variable stands for its value. */
  override toString(): string {
    return Token.asString(this.reference);
  }
}
