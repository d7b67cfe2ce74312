import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { type DataSpec, registerData } from "../../synth/drift/data-source";
import { typedReference } from "../../synth/variables/typed-references";
import { mapValues } from "../../values/json";
import { refuseCredentialOutputs } from "../secrets/plain-credentials";
import type { References, Types } from "../variables/type";
import { hashReferences } from "./hashes";
import { kindContext, type KindContext } from "./managed-resource";

/** Something that is read at every plan and never written. It is not for subclassing. */
export abstract class DataSource<Outputs extends Types = Types, Hashed extends string = never>
  extends Construct
  implements ITerraformDependable
{
  /** The declared outputs, as Terraform references. */
  readonly outputs: References<Outputs>;
  /** The SHA-256 of each secret, in hex. One can serve as another secret's `version`. */
  readonly hashes: Readonly<Record<Hashed, string>>;
  /** For `dependsOn`. */
  readonly fqn: string;

  /** @internal */
  protected constructor(scope: Construct, id: string, define: (context: KindContext) => DataSpec) {
    super(scope, id);
    const spec = define(kindContext(this));
    refuseCredentialOutputs(spec.outputs, `${this.node.path}: outputs`, false);
    const { fqn, reference } = registerData(this, spec);
    this.fqn = fqn;
    this.outputs = mapValues(spec.outputs, (schema, name) =>
      typedReference(reference("outputs", name), schema),
    ) as References<Outputs>;
    this.hashes = hashReferences(this, spec.hashed, (name) => reference("hashes", name)) as Record<Hashed, string>;
  }
}
