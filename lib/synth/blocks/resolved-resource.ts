import type { IResolveContext } from "cdktf";
import type { Resource } from "../../core/driver";
import { kindOf } from "../../drivers/kinds";
import { comparedSecrets } from "../../protocol/manifest";
import { blockAddress, blockName, type BlockRole, PENDING_FOLDER, queryAddress } from "../../state/addresses";
import { placePath } from "../../state/endpoint";
import { PENDING_EXTENSION, UPDATE_EXTENSION } from "../../state/pending";
import { isSecretRef, mapSecrets, secretsIn } from "../../state/secret-ref";
import { INPUT_KEY, LOGIN_KEY, SECRET_KEY } from "../../state/tracked-values";
import { mapValues, pick } from "../../values/json";
import {
  localAddress,
  localName,
  type RegisteredResource,
  type ResourceSpec,
  sealKeysOf,
  type SecretSpec,
} from "../resources/resource-spec";
import { type Block, locals, shortDigest } from "../terraform/block";
import { forEachExpression } from "../terraform/cdktf-internals";
import { addressesIn } from "../terraform/elements";
import {
  definedEntries,
  expr,
  Expression,
  type Fields,
  raw,
  template,
  toHcl,
  type Value,
} from "../terraform/expression";
import { brokerConfigIn, objectIdOf, resultField } from "./agent-calls";
import { dependencyAddresses, refuseOutputsInPaths, stored, storedFields } from "./references";
import { foundFor } from "./stack-blocks";

/** A registered resource with its references resolved, and the expressions that its blocks share. */
export class ResolvedResource {
  readonly id: string;
  readonly name: string;
  readonly spec: ResourceSpec;
  readonly entry: Resource;
  readonly usesLookUp: boolean;
  readonly inputs: Fields;
  readonly endpoint?: Fields;
  /** The path that create goes to, with its params. */
  readonly placePath?: Value;
  /** The write-only secrets' refs, and the keys of sealed outputs. */
  readonly secrets?: Fields;
  readonly sealKeys?: Fields;
  /** By secret, what says when it is sent again. */
  readonly versions: Fields;
  readonly importFrom?: Fields;
  readonly dependsOn: readonly string[];
  /** In a block of the resource, its instance's key. */
  readonly key?: Expression;
  private readonly mentioned = new Set<BlockRole>();
  private readonly forEach?: Value;
  private readonly connectionFields: Fields;
  /** The resource whose local holds the connection. */
  private readonly connectionOwner: string;

  /** `connections` has, by its text, the resource whose local has a connection that others may use too. */
  constructor(
    readonly registered: RegisteredResource,
    connections: Map<string, string>,
    private readonly context: IResolveContext,
  ) {
    const { id, name, spec, entry, usesLookUp } = registered;
    [this.id, this.name, this.spec, this.usesLookUp] = [id, name, spec, usesLookUp];
    this.entry = { ...entry, kind: kindOf(entry.create, entry) };
    if (spec.forEach) {
      this.key = raw("each.key");
      this.forEach = this.resolve(forEachExpression(spec.forEach), "forEach");
    }
    if (spec.endpoint) {
      refuseOutputsInPaths(spec.endpoint, spec.forEach, context, name);
      this.endpoint = storedFields(spec.endpoint, context, name);
      this.placePath = this.resolve(placePath(spec.endpoint), "path");
    }
    this.inputs = this.resolveFields(spec.inputs, spec.endpoint ? "body" : "inputs") ?? {};
    const refs = mapValues(spec.secrets, (secret) => secret.ref);
    this.secrets = this.resolveFields(refs, "secrets");
    this.sealKeys = this.resolveFields(sealKeysOf(spec), "outputs");
    this.versions = mapValues(spec.secrets, (secret, secretName) => this.resolveVersion(secret, secretName));
    this.importFrom = spec.importFrom && this.resolveImport(spec.importFrom);
    this.dependsOn = dependencyAddresses(spec.dependsOn, context);
    this.connectionFields = this.resolveConnection();
    this.connectionOwner = this.shareConnection(connections);
  }

  private resolve(value: unknown, prop: string): Value {
    return stored(value, this.context, `${this.name}: ${prop}`);
  }

  private resolveFields(values: object | undefined, prop: string): Fields | undefined {
    return values && Object.keys(values).length > 0
      ? storedFields(values, this.context, `${this.name}: ${prop}`)
      : undefined;
  }

  private resolveVersion({ ref, version, rotateOnChange, keys }: SecretSpec, secret: string): Fields {
    // A sealed output's ciphertext changes when its resource is replaced, and only then.
    const sealed = secretsIn(ref).flatMap((one) => (one.$secret === "sealed" ? [one.value] : []));
    // The texts that a secret is joined with are the code's, so a change of them is seen.
    const isJoined = (isSecretRef(ref.value) ? [ref.value] : Object.values(ref.value)).some(
      (one) => one.$secret === "join",
    );
    const texts = isJoined ? mapSecrets(ref.value, () => null) : undefined;
    const given = version === undefined ? undefined : this.resolve(version, `secrets.${secret}.version`);
    return {
      version: rotateOnChange ? expr`lookup(${resultField(this.fingerprints, "fingerprints")}, ${secret}, "")` : given,
      keys,
      sealed: sealed.length > 0 ? shortDigest(this.resolve(sealed, `secrets.${secret}`)) : undefined,
      texts: texts === undefined ? undefined : shortDigest(this.resolve(texts, `secrets.${secret}`)),
    };
  }

  /** CDKTF drops a null from most expressions, so a key that is to be created may give "" instead. */
  private resolveImport(importFrom: object): Fields {
    return mapValues(this.resolveFields(importFrom, "importFrom") ?? {}, (value) =>
      this.key && value instanceof Expression ? expr`[for v in [${value}]: v == "" ? null : v][0]` : value,
    );
  }

  private resolveConnection(): Fields {
    const { spec } = this;
    const compared = spec.read ? comparedSecrets(this.entry) : [];
    return {
      brokers: spec.brokers.map(brokerConfigIn),
      env: this.resolveFields(spec.env, "env"),
      endpoint: this.endpoint,
      origins: spec.origins && this.resolve(spec.origins, "origins"),
      transport: this.resolveFields(spec.transport, "connection"),
      secrets: compared.length > 0 ? pick(this.secrets ?? {}, (secret) => compared.includes(secret)) : undefined,
    };
  }

  /** A connection that refers to nothing but variables and brokers belongs to the first resource that has it. */
  private shareConnection(connections: Map<string, string>): string {
    const text = toHcl(this.connectionFields);
    const brokers = this.spec.brokers.map(({ address }) => address);
    if (this.key || !addressesIn(text).every((one) => one.startsWith("var.") || brokers.includes(one))) return this.id;
    const owner = connections.get(text) ?? this.id;
    connections.set(text, owner);
    return owner;
  }

  get connectionParts(): string[] {
    return definedEntries(this.connectionFields).map(([part]) => part);
  }

  /** Its brokers, if only another resource's local names them. */
  get sharedBrokers(): string[] {
    return this.connectionOwner === this.id ? [] : this.spec.brokers.map(({ address }) => address);
  }

  /** The meta-argument that every block of the resource shares. A local keeps data sources from being deferred. */
  get instances(): Block["attributes"] {
    return { for_each: this.key && raw(localAddress(this.id, "instances")) };
  }

  /** This instance of a block, a data source or a local. */
  own(address: string): Expression {
    return raw(this.key ? `${address}[each.key]` : address);
  }

  /** For each mention of a repeated block, Terraform decodes all of its instances. A local does that once. */
  block(role: BlockRole): Expression {
    if (!this.key) return raw(blockAddress(this.id, role));
    this.mentioned.add(role);
    return this.own(`local.${blockName(this.id, role)}_blocks`);
  }

  get createId(): Expression {
    return this.own(localAddress(this.id, "create_id"));
  }

  /** What the look-up says of this instance. */
  get found(): Expression {
    return foundFor(this.id, this.key);
  }

  /** An expression in which `f` is that. Terraform parses it some twenty times in a run, so shorter is faster. */
  withFound(body: Expression): Expression {
    return expr`[for f in [${this.found}]: ${body}][0]`;
  }

  /** Whether state has the record of the very object that the create block stands for. */
  get isRecorded(): Expression {
    return expr`${this.found}.recorded == ${this.createId}`;
  }

  /** The result of the query for `rotateOnChange`. */
  get fingerprints(): Expression {
    return expr`${this.own(queryAddress(this.id, "fingerprint"))}.result`;
  }

  get connection(): Expression {
    return this.own(localAddress(this.connectionOwner, "connection"));
  }

  /** A value that may refer to `each`, for a local: with `forEach`, a map of it by key. */
  perInstance(value: Value, instances = localAddress(this.id, "instances")): Value {
    if (!this.key) return value;
    const each = raw("[{key: key, value: value}]");
    return expr`{for key, value in ${raw(instances)}: key => [for each in ${each}: ${value}][0]}`;
  }

  /** A field of the file that create has left for the record. */
  pendingField(field: "outputs" | "sensitive"): Expression {
    const id = this.usesLookUp ? this.createId : this.unlessCreatedAgain;
    return expr`jsondecode(file(${template(`${PENDING_FOLDER}/`, id, PENDING_EXTENSION)})).${raw(field)}`;
  }

  /** The create block's id, but unknown for as long as its step is to run again. */
  private get unlessCreatedAgain(): Expression {
    return expr`try(${raw(blockAddress(this.id, "createAgain"))}[""].output, ${this.createId})`;
  }

  updateFile(stepId: Expression): Expression {
    return template(`${PENDING_FOLDER}/`, this.createId, ".", stepId, UPDATE_EXTENSION);
  }

  /** The flag that replaces this instance's object, as parts of a message. */
  get replaceFlag(): (string | Expression)[] {
    const key = this.key ? ["[", expr`jsonencode(${this.key})`, "]"] : [];
    return [`-replace='${blockAddress(this.id, "create")}`, ...key, "'"];
  }

  /** Ask for it last. */
  locals(): Block {
    const create = raw(blockAddress(this.id, "create"));
    const blocks = [...this.mentioned].map(
      (role) => [`${blockName(this.id, role)}_blocks`, raw(blockAddress(this.id, role))] as const,
    );
    return locals({
      ...Object.fromEntries(blocks),
      [localName(this.id, "create_id")]: this.key
        ? expr`{for key, b in ${create}: key => ${objectIdOf(raw("b"))}}`
        : objectIdOf(create),
      // Terraform goes through it again for each instance, and sorts a set each time.
      [localName(this.id, "instances")]: this.key && expr`{for key, value in ${this.forEach ?? null}: key => value}`,
      [localName(this.id, "connection")]:
        this.connectionOwner === this.id ? this.perInstance(this.connectionFields) : undefined,
    });
  }
}

/** Every input and secret version, as JSON so that a change of Terraform type alone is no change. */
export function trackedValues(inputs: Fields, versions: Fields, login?: Value): Expression {
  const encoded = (prefix: string, values: Fields): [string, Expression][] =>
    definedEntries(values).map(([name, value]) => [prefix + name, expr`jsonencode(${value})`]);
  // The constant entry keeps the type map(string) when there is nothing else. It does not follow FORMAT, since a change
  // of it would replace every object.
  const entries = [["format", "1"], ...encoded(INPUT_KEY, inputs), ...encoded(SECRET_KEY, versions)] as const;
  return expr`tomap(${{ ...Object.fromEntries<Value>(entries), ...(login && { [LOGIN_KEY]: login }) }})`;
}
