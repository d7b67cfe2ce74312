import type { IResolvable } from "cdktf";
import { type Json, mapValues } from "../../values/json";
import type { TypeSchema } from "../../values/schema";
import { isMarked } from "./props";

/** Types by name, as in `outputs` and `Type.object`. */
export type Types = Readonly<Record<string, Type>>;

/** How a value of this type is referred to in a program: as a CDKTF token. */
export type ReferenceOf<T extends { readonly _reference: unknown }> = T["_reference"];

/** The references to each of a set of types. */
export type References<T extends Readonly<Record<string, { readonly _reference: unknown }>>> = {
  readonly [Name in keyof T]: ReferenceOf<T[Name]>;
};

type ListOf<Item> = Item extends string ? string[] : Item extends number ? number[] : IResolvable;
type MapOf<Item> = Item extends string | number ? Record<string, Item> : IResolvable;
type Optional<Reference> = Reference extends string | number | unknown[]
  ? Reference
  : string extends keyof Reference
    ? Reference
    : IResolvable;
type OptionalNames<T extends Types> = {
  [Name in keyof T]: undefined extends T[Name]["_plain"] ? Name : never;
}[keyof T];
type PlainObject<T extends Types> = { readonly [Name in Exclude<keyof T, OptionalNames<T>>]: T[Name]["_plain"] } & {
  readonly [Name in OptionalNames<T>]?: T[Name]["_plain"];
};

const MARK = Symbol.for("cdktf-scripted/Type");

/**
 * The type of an output or a variable.
 *
 * @example
 * Type.object({ port: Type.number, tags: Type.optional(Type.list(Type.string)) });
 */
export class Type<Reference = unknown, Plain = unknown> {
  static readonly string: Type<string, string> = new Type({ kind: "string" });
  static readonly number: Type<number, number> = new Type({ kind: "number" });
  static readonly boolean: Type<IResolvable, boolean> = new Type({ kind: "boolean" });
  /** Any JSON value, kept whole. As an output, all of it is saved in state. */
  static readonly json: Type<IResolvable, NonNullable<unknown>> = new Type({ kind: "json" });

  static list<R, P>(of: Type<R, P>): Type<ListOf<R>, readonly P[]> {
    return new Type({ kind: "list", of: Type.schemaOf(of, "Type.list's argument") });
  }

  /** As a variable, a Terraform set: sorted, without duplicates, and fit for `forEach`. As an output, a list. */
  static set<R, P>(of: Type<R, P>): Type<ListOf<R>, readonly P[]> {
    return new Type({ kind: "set", of: Type.schemaOf(of, "Type.set's argument") });
  }

  static map<R, P>(of: Type<R, P>): Type<MapOf<R>, Readonly<Record<string, P>>> {
    return new Type({ kind: "map", of: Type.schemaOf(of, "Type.map's argument") });
  }

  /** Other fields are dropped from an output, and refused in a variable. */
  static object<T extends Types>(fields: T): Type<References<T>, PlainObject<T>> {
    return new Type({ kind: "object", fields: Type.schemasOf(fields, "Type.object") });
  }

  /** May be missing or null, and is then `fallback`, or null without one. */
  static optional<R, P>(of: Type<R, P>, fallback?: P): Type<Optional<R>, P | null | undefined> {
    return new Type({ ...Type.schemaOf(of, "Type.optional's argument"), optional: true, default: fallback as Json });
  }

  /** @internal */
  static plain<R, P>(type: Type<R, P>): Type<R, P> {
    return new Type({ ...Type.schemaOf(type, "Output.plain's argument"), plain: true });
  }

  /** @internal */
  static schemaOf(type: Type, where: string): TypeSchema {
    if (!isMarked(type, MARK)) throw new Error(`${where} must be a Type, such as Type.string.`);
    return type.schema;
  }

  /** @internal */
  static schemasOf(types: Types | undefined, where: string): Record<string, TypeSchema> {
    if (Array.isArray(types)) throw new Error(`${where} must be an object, such as { id: Type.string }.`);
    return mapValues(types ?? {}, (type, name) => Type.schemaOf(type, `${where}.${name}`));
  }

  /** @hidden For the compiler only. */
  declare readonly _reference: Reference;
  /** @hidden For the compiler only. */
  declare readonly _plain: Plain;

  private constructor(private readonly schema: TypeSchema) {
    Object.defineProperty(this, MARK, { value: true });
  }
}
