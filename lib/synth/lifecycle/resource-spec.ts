import type { ITerraformDependable, TerraformIterator } from "cdktf";
import type { Rule } from "../../protocol/manifest";
import type { Transport } from "../../state/broker";
import type { Endpoint } from "../../state/endpoint";
import type { SecretRef, WriteOnly } from "../../state/secret-ref";
import type { Retry, Step } from "../../state/step";
import type { TypeSchema } from "../../values/schema";
import type { BrokerBlock } from "../auth/broker-block";
import type { Rename } from "../removal/renames";

export type OutputSpec = { readonly schema: TypeSchema } & (
  { readonly mode: "fixed" | "changing" | "sensitive" } | { readonly mode: "sealed"; readonly key: SecretRef }
);

export interface SecretSpec {
  readonly ref: WriteOnly;
  readonly version?: string;
  readonly rotateOnChange: boolean;
  /** The keys, if the secret is a map. */
  readonly keys?: string[];
}

/** What a kind of resource makes of its own props. Values may hold Terraform references. */
export interface KindSpec {
  readonly inputs: Record<string, unknown>;
  readonly create: Step;
  readonly update?: Step;
  readonly read?: Step;
  readonly destroy: Step;
  /** The copy of destroy for state, if that is not the step itself. */
  readonly storedDestroy?: Step;
  /** What its steps need in the stack's folder, by path. */
  readonly files?: ReadonlyMap<string, string>;
  readonly timeout?: number;
  readonly retry?: Retry;
  readonly outputs: Record<string, OutputSpec>;
  readonly secrets: Record<string, SecretSpec>;
  readonly env?: Record<string, string>;
  readonly origins?: readonly string[];
  readonly transport?: Transport;
  readonly endpoint?: Endpoint;
  readonly replaceOnMove?: boolean;
  readonly readAs?: Readonly<Record<string, string>>;
  readonly ifExists?: "fail" | "overwrite";
  readonly formerBaseUrls?: readonly string[];
}

/** All that there is to say of a resource. Its blocks, manifest entry, providers and lock keys follow from it. */
export interface ResourceSpec extends KindSpec {
  readonly brokers: readonly BrokerBlock[];
  readonly compare: Record<string, Rule>;
  readonly replaceOn: readonly string[];
  readonly ignoreChanges: readonly string[];
  readonly forEach?: TerraformIterator;
  readonly dependsOn: readonly ITerraformDependable[];
  readonly renamedFrom: readonly Partial<Rename>[];
  readonly importFrom?: Readonly<Record<string, unknown>>;
  readonly retain?: boolean;
  readonly preventDestroy?: boolean;
}

export function outputsIn({ outputs }: Pick<KindSpec, "outputs">, mode: OutputSpec["mode"]): string[] {
  return Object.keys(outputs).filter((name) => outputs[name]?.mode === mode);
}
