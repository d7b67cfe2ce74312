import { type IResolvable, type ITerraformDependable, Token } from "cdktf";
import { Construct } from "constructs";
import { hashedSecrets } from "../../protocol/manifest";
import { blockAddress } from "../../state/addresses";
import { dependableAddress } from "../../synth/blocks/references";
import type { OutputSpec, RegisteredResource } from "../../synth/resources/resource-spec";
import { type DataSpec, registerData } from "../../synth/stack/register-data";
import { outputReference, outputsByKey, registerResource } from "../../synth/stack/register-resource";
import { typedReference } from "../../synth/terraform/typed-values";
import { mapValues } from "../../values/json";
import type { OutputTypes } from "../values/output";
import { refuseCredentialOutputs } from "../values/plain-credentials";
import { Secret } from "../values/secret";
import type { References, Types } from "../values/type";
import { kindContext, type KindContext, type KindDefinition, resourceSpec } from "./resource-checks";

/** What can be referred to of one object. */
export interface ResourceAttributes<Outputs extends OutputTypes> {
  /** The declared outputs, as Terraform references. A sealed one is a `Secret`. */
  readonly outputs: References<Outputs>;
  /** The hash that the API reports for each secret that has `Compare.sha256()` or `Compare.opaqueHash()`. */
  readonly hashes: Readonly<Record<string, string>>;
}

/** The lifecycle that every kind of resource shares. It is not for subclassing. */
export abstract class ManagedResource<Outputs extends OutputTypes = Types>
  extends Construct
  implements ResourceAttributes<Outputs>, ITerraformDependable
{
  /** For `dependsOn`, which then waits for an update too. */
  readonly fqn: string;
  /** @internal */
  readonly registered: RegisteredResource;
  /** Each sealed output's key as it was given, since every resource that uses one transfers it for itself. */
  private readonly outputSpecs: Readonly<Record<string, OutputSpec>>;

  /** @internal */
  protected constructor(scope: Construct, id: string, define: (context: KindContext) => KindDefinition) {
    super(scope, id);
    const context = kindContext(this);
    const spec = resourceSpec(define(context), context);
    this.outputSpecs = spec.outputs;
    this.registered = registerResource(this, spec);
    this.fqn = dependableAddress(this, blockAddress(this.registered.id));
  }

  get outputs(): References<Outputs> {
    return this.attributes([]).outputs;
  }

  get hashes(): Readonly<Record<string, string>> {
    return this.attributes([]).hashes;
  }

  /** With `forEach`, the attributes of the object with this key. */
  at(key: string): ResourceAttributes<Outputs> {
    return this.attributes([key]);
  }

  /** With `forEach`, a map from each key to one output of its object. */
  outputMap(name: keyof Outputs & string): IResolvable {
    this.requireForEach(true);
    const mode = this.outputSpecs[name]?.mode;
    if (mode === "sealed") throw new Error(`${this.node.path}: "${name}" is sealed. Use .at(key).outputs.${name}.`);
    return outputsByKey(this.registered, mode === "sensitive" ? "sensitive" : "outputs", name);
  }

  private requireForEach(expected: boolean): void {
    if (this.registered.repeated === expected) return;
    const advice = expected
      ? 'has no "forEach". Use .outputs'
      : 'has "forEach". Use .at(key).outputs or .outputMap(name)';
    throw new Error(`${this.node.path} ${advice}.`);
  }

  private attributes(key: string[]): ResourceAttributes<Outputs> {
    this.requireForEach(key.length > 0);
    const { registered } = this;
    const outputs = mapValues(this.outputSpecs, (output, name) => {
      const reference = outputReference(registered, output.mode === "sensitive" ? "sensitive" : "outputs", key, name);
      if (output.mode !== "sealed") return typedReference(reference, output.schema);
      return Secret.sealed(`"${name}" of ${this.node.path}`, Token.asString(reference), output.key);
    });
    return {
      outputs: outputs as References<Outputs>,
      hashes: hashReferences(this, hashedSecrets(registered.entry), (name) =>
        outputReference(registered, "hashes", key, name),
      ),
    };
  }
}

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

/** What CDKTF, promises and test frameworks ask any object for. */
const PROBES = /^(resolve|then|toJSON|length|node|nodeType|tagName|asymmetricMatch|_.*|[$@].*)$/;

/** References to hashes by name. Their type cannot know the names, so a misspelt one throws. */
function hashReferences(
  owner: Construct,
  names: readonly string[],
  reference: (name: string) => IResolvable,
): Record<string, string> {
  return new Proxy(Object.fromEntries(names.map((name) => [name, Token.asString(reference(name))])), {
    get(hashes, name): unknown {
      if (typeof name === "string" && !(name in hashes) && !PROBES.test(name)) {
        throw new Error(`${owner.node.path} has no hash "${name}". There are: ${names.join(", ") || "none"}.`);
      }
      return Reflect.get(hashes, name);
    },
  });
}
