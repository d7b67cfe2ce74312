// A schema as the values that it allows, with its `$ref`, `allOf` and unions worked out. What is within it is worked out
// only when it is asked for, so that cycles cost nothing.
import { joinPath } from "../values/field-path";
import { isObject, type Json, type JsonObject } from "../values/json";
import { type ApiDocument, entriesOf, listOf, targetOf, textOf, Unreadable } from "./document";
import { Families } from "./families";

const DEEPEST = 100;
const MOST_PARTS = 2000;
const MOST_SEARCHED = 3000;

export type Kind = "string" | "number" | "boolean" | "list" | "object";
type Inner = () => Shape;

export interface Shape {
  /** None if it may be anything. */
  readonly kinds: readonly Kind[];
  /** Of a union, those of all its variants. */
  readonly fields: ReadonlyMap<string, Inner>;
  readonly required: ReadonlySet<string>;
  /** The items of a list, or the values of a map. */
  readonly items?: Inner;
  /** Its `enum`. */
  readonly values?: readonly Json[];
  /** If it is a union and nothing else. */
  readonly variants?: readonly Shape[];
  /** The last step of the `$ref` that led to it. */
  readonly name?: string;
  readonly description?: string;
  readonly examples?: readonly Json[];
  readonly isNullable?: boolean;
  readonly isReadOnly?: boolean;
  readonly isDeprecated?: boolean;
  /** The document marks it as write-only, a password or sensitive. */
  readonly isMarkedSecret?: boolean;
  readonly isFile?: boolean;
  /** It refuses fields that it does not name. */
  readonly isClosed?: boolean;
  /** It says that it takes such fields. */
  readonly isOpen?: boolean;
  /** Why it, or a part of it, cannot be read. */
  readonly problem?: string;
}

export const ANYTHING: Shape = { kinds: [], fields: new Map(), required: new Set() };

const KINDS = new Map<unknown, Kind>([
  ["string", "string"],
  ["integer", "number"],
  ["number", "number"],
  ["boolean", "boolean"],
  ["array", "list"],
  ["object", "object"],
]);

export function isScalar({ kinds }: Shape): boolean {
  return kinds.length > 0 && !kinds.includes("list") && !kinds.includes("object");
}

export function isOnly({ kinds }: Shape, kind: Kind): boolean {
  return kinds.length === 1 && kinds[0] === kind;
}

/** What is at a path of fields, if anything is. */
export function shapeAt(shape: Shape | undefined, path: readonly string[]): Shape | undefined {
  return path.reduce((inner, step) => (step === "*" ? inner?.items?.() : inner?.fields.get(step)?.()), shape);
}

export function fieldsOf(shape: Shape | undefined): Map<string, Shape> {
  return new Map([...(shape?.fields ?? [])].map(([name, inner]) => [name, inner()]));
}

/** The fields that a request may have. */
export function writableFields(shape: Shape | undefined): Map<string, Shape> {
  return new Map([...fieldsOf(shape)].filter(([, field]) => !field.isReadOnly));
}

function isFreeForm(shape: Shape): boolean {
  const { fields, isOpen = false, problem, variants = [] } = shape;
  return !isOnly(shape, "object") || fields.size === 0 || isOpen || problem !== undefined || variants.some(isFreeForm);
}

/** The names of all the fields that a request may have. Undefined if the document does not tell them all. */
export function takenFields(shape: Shape | undefined): string[] | undefined {
  return shape && !isFreeForm(shape) ? [...writableFields(shape).keys()] : undefined;
}

export interface FoundPaths {
  /** With `*` for any item. */
  readonly paths: string[][];
  /** False if the bodies were too large to search. */
  readonly isWhole: boolean;
}

/** The shortest paths in some bodies at which a value that may be sent fits. */
export function pathsIn(
  bodies: readonly (Shape | undefined)[],
  fits: (shape: Shape, path: readonly string[]) => boolean,
): FoundPaths {
  const found = new Map<string, string[]>();
  const queue = bodies.flatMap((shape) => (shape ? [{ shape, path: [] as string[], above: [] as unknown[] }] : []));
  for (const { shape, path, above } of queue) {
    if (queue.length > MOST_SEARCHED) break;
    const mark = shape.fields.size > 0 ? shape.fields : shape.items;
    if (above.includes(mark) || path.length > 20) continue;
    const inner = [...writableFields(shape), ...(shape.items ? [["*", shape.items()] as const] : [])];
    for (const [name, field] of inner) {
      const its = [...path, name];
      if (fits(field, its)) found.set(joinPath(its), its);
      else if (field.fields.size > 0 || field.items) queue.push({ shape: field, path: its, above: [...above, mark] });
    }
  }
  return { paths: [...found.values()], isWhole: queue.length <= MOST_SEARCHED };
}

export function once<T extends object>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

function restricts({ kinds, required }: Shape): boolean {
  return kinds.length + required.size > 0;
}

/** What `allOf` and a union have in common. A field that several parts have is joined in the same way as they are. */
function joined(parts: readonly Shape[], join: (parts: Shape[]) => Shape): Shape {
  const inner = (all: Inner[]): Inner | undefined =>
    new Set(all).size > 1 ? once(() => join([...new Set(all.map((one) => one()))])) : all[0];
  const maps = [...new Set(parts.map(({ fields }) => fields).filter(({ size }) => size > 0))];
  const byName = new Map<string, Inner[]>();
  for (const [name, field] of maps.length > 1 ? maps.flatMap((map) => [...map]) : [])
    if (!byName.get(name)?.push(field)) byName.set(name, [field]);
  if (byName.size > MOST_PARTS) return { ...ANYTHING, problem: `a schema has more than ${MOST_PARTS} fields` };
  const values = [...new Set(parts.flatMap((part) => part.values ?? []))];
  return {
    ...ANYTHING,
    fields: maps.length === 1 && maps[0] ? maps[0] : new Map([...byName].map(([name, all]) => [name, inner(all)!])),
    items: inner(parts.flatMap(({ items }) => items ?? [])),
    values: values.length > 0 ? values : undefined,
    description: parts.findLast(({ description }) => description)?.description,
    examples: parts.findLast(({ examples }) => examples?.length)?.examples,
    isNullable: parts.some(({ isNullable }) => isNullable),
    isMarkedSecret: parts.some(({ isMarkedSecret }) => isMarkedSecret),
    isOpen: parts.some(({ isOpen }) => isOpen),
    isFile: parts.some(({ isFile }) => isFile),
    problem: parts.find(({ problem }) => problem)?.problem,
  };
}

function allOf(parts: readonly Shape[]): Shape {
  const telling = parts.filter(restricts);
  const [only] = telling.length === 1 ? telling : [];
  return {
    ...joined(parts, allOf),
    kinds: parts.findLast(({ kinds }) => kinds.length > 0)?.kinds ?? [],
    required: only?.required ?? new Set(parts.flatMap(({ required }) => [...required])),
    name: only?.name,
    variants: only?.variants,
    isReadOnly: parts.some(({ isReadOnly }) => isReadOnly),
    isDeprecated: parts.some(({ isDeprecated }) => isDeprecated),
    isClosed: parts.some(({ isClosed }) => isClosed),
  };
}

function anyOf(parts: readonly Shape[]): Shape {
  const variants = parts.filter((part) => restricts(part) || !part.isNullable);
  const common = joined(parts, anyOf);
  if (variants.length === 1 && variants[0]) return { ...variants[0], isNullable: common.isNullable };
  const objects = variants.filter(({ kinds }) => kinds.length === 0 || kinds.includes("object"));
  const isOpen = variants.some(({ kinds }) => kinds.length === 0);
  return {
    ...common,
    kinds: isOpen ? [] : [...new Set(variants.flatMap(({ kinds }) => kinds))],
    required: new Set(
      [...(objects[0]?.required ?? [])].filter((name) => objects.every((one) => one.required.has(name))),
    ),
    variants: isOpen ? undefined : variants,
    isReadOnly: variants.length > 0 && variants.every(({ isReadOnly }) => isReadOnly),
  };
}

function isMarkedSecret(schema: JsonObject): boolean {
  const isMark = ([key, value]: [string, Json]): boolean => value === true && /(sensitive|secret)$/i.test(key);
  const extensions = Object.keys(schema).filter((key) => key.startsWith("x-"));
  return (
    schema.writeOnly === true ||
    schema.format === "password" ||
    extensions.some((key) => isMark([key, schema[key] ?? null]) || entriesOf(schema[key]).some(isMark))
  );
}

/** The types that a schema names, or else those that the rest of it implies. `values` are those of its `enum`. */
function typesOf(schema: JsonObject, values: readonly Json[]): Json[] {
  const named = [schema.type ?? []].flat();
  if (named.length > 0) return named;
  return [
    ...(entriesOf(schema.properties).length > 0 || isObject(schema.additionalProperties) ? ["object"] : []),
    ...(schema.items === undefined ? [] : ["array"]),
    ...values.map((value) => typeof value),
  ];
}

/** As Swagger 2, OpenAPI 3.0 and OpenAPI 3.1 say it. */
function isFile({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return type === "file" || format === "binary" || (contentMediaType !== undefined && contentEncoding === undefined);
}

function examplesOf({ example, examples, "x-example": extension }: JsonObject): Json[] | undefined {
  return (example ?? examples ?? extension) === undefined
    ? undefined
    : [example ?? extension ?? null, ...listOf(examples)];
}

/** The shapes of one document's schemas. */
export class Shapes {
  private readonly known = new Map<JsonObject, Shape>();
  private readonly bases = new Map<JsonObject, Shape>();
  private readonly families: Families;
  private depth = 0;

  constructor(private readonly document: ApiDocument) {
    this.families = new Families(document);
  }

  of(schema: Json | undefined): Shape {
    if (!isObject(schema)) return ANYTHING;
    const isBareRef = typeof schema.$ref === "string" && Object.keys(schema).length === 1;
    const known = this.known.get(schema);
    if (known) return known;
    if (this.depth >= DEEPEST) return { ...ANYTHING, problem: `its schemas stand more than ${DEEPEST} deep` };
    const own = isBareRef ? ANYTHING : this.ownShape(schema);
    // A schema that is a part of itself adds only its own fields there.
    this.known.set(schema, own);
    this.depth++;
    const parts = this.partsOf(schema);
    this.depth--;
    const shape = isBareRef || parts.length === 0 ? (parts[0] ?? own) : allOf([...parts, own]);
    this.known.set(schema, shape);
    return shape;
  }

  private partsOf(schema: JsonObject): Shape[] {
    if ((schema.$ref ?? schema.allOf ?? schema.oneOf ?? schema.anyOf ?? schema.discriminator) === undefined) return [];
    const unions = [listOf(schema.oneOf), listOf(schema.anyOf), this.families.unlisted(schema)].filter(
      ({ length }) => length > 0,
    );
    if ([...unions, listOf(schema.allOf)].some(({ length }) => length > MOST_PARTS))
      return [{ ...ANYTHING, problem: `a schema has more than ${MOST_PARTS} parts` }];
    return [
      ...(typeof schema.$ref === "string" ? [this.referred(schema.$ref)] : []),
      ...listOf(schema.allOf).map((part) => this.inherited(part, schema)),
      // What the variants say of themselves does not describe the whole.
      ...unions.map((union) => ({ ...anyOf(union.map((variant) => this.of(variant))), description: undefined })),
    ];
  }

  private referred(ref: string, read = (target: Json): Shape => this.of(target)): Shape {
    try {
      const { target, name } = targetOf(this.document, ref);
      return { ...read(target), name };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      return { ...ANYTHING, problem: error.message };
    }
  }

  /** A parent gives each of its children its own fields, and not those of the others. */
  private inherited(part: Json, child: JsonObject): Shape {
    if (!isObject(part) || typeof part.$ref !== "string") return this.of(part);
    return this.referred(part.$ref, (target) =>
      isObject(target) && this.families.isChild(child, target) ? this.childless(target) : this.of(part),
    );
  }

  private childless(parent: JsonObject): Shape {
    const known = this.bases.get(parent);
    if (known) return known;
    const own = this.ownShape(parent);
    this.bases.set(parent, own);
    if (this.depth >= DEEPEST) return own;
    this.depth++;
    const parts = listOf(parent.allOf)
      .slice(0, MOST_PARTS)
      .map((part) => this.inherited(part, parent));
    this.depth--;
    const shape = parts.length > 0 ? allOf([...parts, own]) : own;
    this.bases.set(parent, shape);
    return shape;
  }

  private ownShape(schema: JsonObject): Shape {
    const inner = (part: Json | undefined): Inner => once(() => this.of(part));
    const properties = entriesOf(schema.properties);
    const given = "const" in schema ? [schema.const ?? null] : listOf(schema.enum).slice(0, MOST_PARTS);
    const values = given.filter((value) => typeof value !== "object");
    if (properties.length > MOST_PARTS) return { ...ANYTHING, problem: `a schema has more than ${MOST_PARTS} fields` };
    const types = typesOf(schema, values);
    const items = schema.items ?? schema.additionalProperties;
    const description = textOf(schema.description);
    return {
      kinds: [...new Set(types.flatMap((type) => KINDS.get(type) ?? []))],
      fields:
        properties.length > 0 ? new Map(properties.map(([name, field]) => [name, inner(field)])) : ANYTHING.fields,
      required: Array.isArray(schema.required)
        ? new Set(schema.required.slice(0, MOST_PARTS).map(textOf))
        : ANYTHING.required,
      items: isObject(items) ? inner(items) : undefined,
      values: values.length > 0 ? values : undefined,
      description,
      examples: examplesOf(schema),
      isNullable:
        schema.nullable === true || schema["x-nullable"] === true || types.includes("null") || given.includes(null),
      isReadOnly: schema.readOnly === true,
      isDeprecated: schema.deprecated === true || /^\W{0,3}deprecated\b/i.test(description),
      isMarkedSecret: isMarkedSecret(schema),
      isFile: isFile(schema),
      isClosed: schema.additionalProperties === false,
      isOpen: Boolean(schema.additionalProperties ?? schema.patternProperties),
    };
  }
}
