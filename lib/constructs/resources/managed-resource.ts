import { Annotations, type IResolvable, type ITerraformDependable, Token } from "cdktf";
import { Construct } from "constructs";
import { hashedSecrets } from "../../protocol/manifest";
import { blockAddress } from "../../state/addresses";
import { RegisteredResource } from "../../synth/lifecycle/registry";
import type { KindSpec, OutputSpec } from "../../synth/lifecycle/resource-spec";
import { dependableAddress } from "../../synth/stack/dependable";
import { StackSupport } from "../../synth/stack/stack-support";
import { typedReference } from "../../synth/variables/typed-references";
import { mapValues } from "../../values/json";
import { Secret } from "../secrets/secret";
import { resourceSpec } from "../validation/resource-checks";
import type { References, Types } from "../variables/type";
import { hashReferences } from "./hashes";
import type { OutputTypes } from "./output";
import type { ResourceOptions } from "./resource-options";

/** What can be referred to of one object. */
export interface ResourceAttributes<Outputs extends OutputTypes> {
  /** The declared outputs, as Terraform references. A sealed one is a `Secret`. */
  readonly outputs: References<Outputs>;
  /** The hash that the API reports for each secret that has `Compare.sha256()` or `Compare.opaqueHash()`. */
  readonly hashes: Readonly<Record<string, string>>;
}

/** @internal */
export interface KindContext {
  /** The construct's path, which starts each error. */
  readonly name: string;
  readonly owner: Construct;
  readonly project: string;
  readonly warn: (message: string) => void;
}

/** @internal */
export function kindContext(owner: Construct): KindContext {
  const warn = (message: string): void => Annotations.of(owner).addWarning(message);
  return { name: owner.node.path, owner, project: StackSupport.of(owner).project, warn };
}

/**
 * A kind of resource is a function from its props to these.
 * @internal
 */
export interface KindDefinition {
  readonly options: ResourceOptions<OutputTypes>;
  readonly spec: KindSpec;
  /** The inputs that are undefined for now, and that other props may name all the same. */
  readonly absent?: readonly string[];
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
    this.registered = new RegisteredResource(this, spec);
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
    return this.registered.referenceByKey(mode === "sensitive" ? "sensitive" : "outputs", name);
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
      const reference = registered.reference(output.mode === "sensitive" ? "sensitive" : "outputs", key, name);
      if (output.mode !== "sealed") return typedReference(reference, output.schema);
      return Secret.sealed(`"${name}" of ${this.node.path}`, Token.asString(reference), output.key);
    });
    return {
      outputs: outputs as References<Outputs>,
      hashes: hashReferences(this, hashedSecrets(registered.entry), (name) =>
        registered.reference("hashes", key, name),
      ),
    };
  }
}
