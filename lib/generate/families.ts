// Which schemas a discriminator chooses from.
import { isObject, type Json, type JsonObject } from "../values/json";
import { type ApiDocument, entriesOf, listOf, resolved, textOf, Unreadable } from "./document";

/** A parent may list its children in a union, name them in a mapping, or leave it to each to name its parent. */
export class Families {
  /** By schema, a `$ref` to each named one that has it in `allOf`. */
  private heirs?: Map<JsonObject, JsonObject[]>;
  private readonly known = new Map<JsonObject, ReadonlyMap<JsonObject, Json>>();

  constructor(private readonly document: ApiDocument) {}

  /** The children that a schema has although it lists none. */
  unlisted(schema: JsonObject): Json[] {
    return schema.discriminator && !(schema.oneOf ?? schema.anyOf) ? [...this.childrenOf(schema).values()] : [];
  }

  isChild(schema: JsonObject, parent: JsonObject): boolean {
    return Boolean(parent.discriminator) && this.childrenOf(parent).has(schema);
  }

  private targetOf(schema: Json): JsonObject {
    try {
      return resolved(this.document, schema);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      return {};
    }
  }

  private get named(): { prefix: string; schemas: Json | undefined } {
    const { components, definitions } = this.document;
    return isObject(components)
      ? { prefix: "#/components/schemas/", schemas: components.schemas }
      : { prefix: "#/definitions/", schemas: definitions };
  }

  private refTo(name: string): JsonObject {
    return { $ref: this.named.prefix + name.replaceAll("~", "~0").replaceAll("/", "~1").replaceAll("%", "%25") };
  }

  private heirsOf(parent: JsonObject): JsonObject[] {
    if (!this.heirs) {
      this.heirs = new Map();
      for (const [name, schema] of entriesOf(this.named.schemas))
        for (const part of listOf(isObject(schema) ? schema.allOf : undefined).map((one) => this.targetOf(one)))
          if (!this.heirs.get(part)?.push(this.refTo(name))) this.heirs.set(part, [this.refTo(name)]);
    }
    return this.heirs.get(parent) ?? [];
  }

  /** By child, how it is referred to. A child's own children count too. */
  private childrenOf(parent: JsonObject): ReadonlyMap<JsonObject, Json> {
    const known = this.known.get(parent);
    if (known) return known;
    const mapped = entriesOf(isObject(parent.discriminator) ? parent.discriminator.mapping : undefined)
      .map(([, target]) => textOf(target))
      .map((target) => (/[#/]|\.(json|ya?ml)$/.test(target) ? { $ref: target } : this.refTo(target)));
    const queue = [...listOf(parent.oneOf), ...listOf(parent.anyOf), ...mapped, ...this.heirsOf(parent)];
    const children = new Map<JsonObject, Json>();
    for (const given of queue) {
      const child = this.targetOf(given);
      if (child === parent || children.has(child)) continue;
      children.set(child, given);
      for (const heir of this.heirsOf(child)) queue.push(heir);
    }
    this.known.set(parent, children);
    return children;
  }
}
