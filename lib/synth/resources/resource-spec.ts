import type { ITerraformDependable, TerraformIterator, TerraformStack } from "cdktf";
import type { ManifestEntry, Rule } from "../../protocol/manifest";
import type { Address } from "../../state/addresses";
import type { Broker, Transport } from "../../state/broker";
import type { Endpoint } from "../../state/endpoint";
import type { SecretRef, WriteOnly } from "../../state/secret-ref";
import type { Retry, Step } from "../../state/step";
import type { TypeSchema } from "../../values/schema";

/** A value that Terraform makes and passes to the agent through an ephemeral block, so that it is never stored. */
export interface Transfer {
  readonly name: string;
  readonly value: string;
  /** Its block is a broker's. */
  readonly isBorrowed?: boolean;
}

/** A broker as one stack has it. */
export interface BrokerBlock {
  readonly id: string;
  readonly address: string;
  readonly config: Broker;
  readonly transfers: readonly Transfer[];
}

/** One entry of `renamedFrom`, with its id as Terraform has it. */
export interface Rename extends Address {
  readonly toKey?: string;
}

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
  /** What read has in place of that copy, if state is to keep it. */
  readonly storedRead?: Step;
  /** What its steps need in the stack's folder, by path. */
  readonly files?: ReadonlyMap<string, string>;
  /** By its SHA-256, the path of each file that it uploads. */
  readonly uploads?: ReadonlyMap<string, string>;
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
  /** The inputs that are undefined for now, and that other props may name all the same. */
  readonly absent?: readonly string[];
  readonly forEach?: TerraformIterator;
  readonly dependsOn: readonly ITerraformDependable[];
  readonly renamedFrom: readonly Partial<Rename>[];
  readonly importFrom?: Readonly<Record<string, unknown>>;
  readonly retain?: boolean;
  readonly preventDestroy?: boolean;
}

/** A resource in its stack: its spec, and what follows from that and from the lock file. */
export interface RegisteredResource {
  readonly stack: TerraformStack;
  readonly id: string;
  readonly name: string;
  /** Its Terraform values have been taken out, and are in `transfers`. */
  readonly spec: ResourceSpec;
  readonly entry: ManifestEntry;
  readonly renames: readonly Rename[];
  readonly repeated: boolean;
  /** The keys of its `forEach`, if synth knows them. */
  readonly keys?: readonly string[];
  readonly usesLookUp: boolean;
  readonly lockKeys: readonly string[];
  readonly transfers: readonly Transfer[];
  /** A local is left out unless it is used: the engine's time grows with every node. */
  readonly usedLocals: Set<OutputLocal>;
}

export function outputsIn({ outputs }: KindSpec, mode: OutputSpec["mode"]): string[] {
  return Object.keys(outputs).filter((name) => outputs[name]?.mode === mode);
}

/** Destroy as the record keeps it. */
export function recordedDestroy(spec: KindSpec, { destroy }: ManifestEntry): ManifestEntry["destroy"] {
  return { ...destroy, step: spec.storedDestroy ?? spec.destroy };
}

/** By sealed output, its key. */
export function sealKeysOf({ outputs }: KindSpec): Record<string, SecretRef> {
  return Object.fromEntries(
    Object.entries(outputs).flatMap(([name, one]) => (one.mode === "sealed" ? [[name, one.key]] : [])),
  );
}

export type OutputLocal = "outputs" | "sensitive" | "hashes" | "written";

type LocalRole = OutputLocal | "instances" | "create_id" | "connection" | "salt" | "import" | "login";

export function localName(id: string, role: LocalRole): string {
  return `${id}_${role}`;
}

export function localAddress(id: string, role: LocalRole): string {
  return `local.${localName(id, role)}`;
}
