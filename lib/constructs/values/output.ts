import { NOTES_KEY } from "../../state/saved-outputs";
import type { OutputSpec } from "../../synth/resources/resource-spec";
import { mapValues, pick } from "../../values/json";
import { refuseCredentialOutputs } from "./plain-credentials";
import { Secret } from "./secret";
import { isMarked } from "./props";
import { Type } from "./type";

const MARK = Symbol.for("cdktf-scripted/Output");

/** Outputs by name. A plain `Type` is fixed at create, so dependants never see it change. */
export type OutputTypes = Readonly<Record<string, Type | Output>>;

/**
 * An output that is not simply fixed at create.
 *
 * @example
 * const outputs = {
 *   url: Output.changing(Type.string),
 *   password: Output.sensitive(Type.string),
 *   token: Output.sealed(Secret.fromEnv("SEAL_KEY")),
 * };
 */
export class Output<Reference = unknown, Plain = unknown> {
  /** Follows update and read. Destroy gets what the last write returned. The resource then reads state at plan. */
  static changing<R, P>(type: Type<R, P>): Output<R, P> {
    return new Output({ mode: "changing", schema: Type.schemaOf(type, "Output.changing's argument") });
  }

  /** Is in state, as a provider's sensitive attribute is, and in no plan's or log's text. */
  static sensitive<R, P>(type: Type<R, P>): Output<R, P> {
    return new Output({ mode: "sensitive", schema: Type.schemaOf(type, "Output.sensitive's argument") });
  }

  /** A string that state holds only encrypted with `key`. It is a `Secret`, for other resources and for token sources. */
  static sealed(key: Secret): Output<Secret, string> {
    const ref = Secret.refOf(key, "Output.sealed's key");
    if (!["env", "file", "command", "terraform"].includes(ref.$secret)) {
      throw new Error(
        "Output.sealed takes a key that stays the same: from a variable, a file, a command or Terraform.",
      );
    }
    return new Output({ mode: "sealed", schema: { kind: "string" }, key: ref });
  }

  /** Says that an output is no secret, although it is named like one. Plans print it. It can stand wherever a `Type` does. */
  static plain<R, P>(type: Type<R, P>): Type<R, P> {
    return Type.plain(type);
  }

  /** @internal */
  static specsOf(outputs: OutputTypes = {}, where: string): Record<string, OutputSpec> {
    if (Array.isArray(outputs)) throw new Error(`${where} must be an object, such as { id: Type.string }.`);
    if (Object.hasOwn(outputs, NOTES_KEY)) throw new Error(`${where}: "${NOTES_KEY}" cannot name an output.`);
    const specs = mapValues(outputs, (output, name): OutputSpec =>
      isMarked(output, MARK)
        ? (output as Output).spec
        : { mode: "fixed", schema: Type.schemaOf(output as Type, `${where}.${name}`) },
    );
    const shown = pick(specs, (name) => specs[name]?.mode === "fixed" || specs[name]?.mode === "changing");
    refuseCredentialOutputs(
      mapValues(shown, ({ schema }) => schema),
      where,
      true,
    );
    return specs;
  }

  /** @hidden For the compiler only. */
  declare readonly _reference: Reference;
  /** @hidden For the compiler only. */
  declare readonly _plain: Plain;

  private constructor(private readonly spec: OutputSpec) {
    Object.defineProperty(this, MARK, { value: true });
  }
}
