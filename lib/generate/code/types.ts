// The TypeScript types of request bodies.
import { toJson } from "../../values/json";
import { wordsOf } from "../../values/names";
import { ANYTHING, type Kind, type Shape, writableFields } from "../document/shapes";
import { pascalCase, stemsOf, type UniqueNames } from "../names";
import { Code, docComment, propertyName, stringLiteral, WIDTH } from "./text";

/** Past these, a value's type is `unknown`. */
const MOST_OF_CLASS = 20_000;
const DEEPEST_INLINE = 8;
const MOST_VALUES = 100;

type Paths = readonly (readonly string[])[];

export interface Member {
  readonly name: string;
  readonly shape: Shape;
  readonly isRequired: boolean;
  /** A sentence of our own, after its description. */
  readonly note?: string;
}

function below(paths: Paths, step: string): Paths {
  return paths
    .filter(([first]) => first === step || (step === "*" && /^\d+$/.test(first ?? "")))
    .map((path) => path.slice(1));
}

/** A declaration that ends in a union, on several lines if it must be. */
function withUnion(start: string, wrapper: string, parts: readonly string[], indent = ""): string[] {
  const line = `${indent}${start}${wrapper}<${parts.join(" | ")}>;`;
  if (line.length <= WIDTH) return [line];
  const inner = `${indent}  ${parts.join(" | ")}`;
  const lines = inner.length <= WIDTH || parts.length === 1 ? [inner] : parts.map((part) => `${indent}  | ${part}`);
  return [`${indent}${start}${wrapper}<`, ...lines, `${indent}>;`];
}

/** Writes each object as an interface of its own, once. `hidden` are always the paths of the secrets within a shape. */
export class TypeWriter {
  /** The name of the type that adds Terraform references to another. */
  readonly value: string;
  private isValueUsed = false;
  private readonly known = new Map<Shape["fields"], Map<string, string>>();
  private readonly waiting: (() => string[])[] = [];
  private count = 0;

  constructor(private readonly names: UniqueNames) {
    this.value = names.take("Value");
  }

  /** What the other declarations need. Ask for it last. */
  get preamble(): string[] {
    return this.isValueUsed
      ? ["/** A value, or a Terraform reference to one. */", `type ${this.value}<T> = T | cdktf.IResolvable;`]
      : [];
  }

  /** The interfaces that have been named since this was last asked. */
  takeDeclarations(): string[][] {
    const all: string[][] = [];
    for (const write of this.waiting) all.push(write());
    [this.waiting.length, this.count] = [0, 0];
    return all;
  }

  /** `owner` starts the names of the types within it. */
  interfaceOf(name: string, owner: string, members: readonly Member[], hidden: Paths = [], about?: string): string[] {
    const lines = members
      .filter((member) => !below(hidden, member.name).some(({ length }) => length === 0))
      .flatMap(({ name: field, shape, isRequired, note }) => {
        const within = below(hidden, field);
        const parts = this.partsOf(shape, owner + pascalCase(stemsOf(field)), within);
        // An object whose fields are all secrets has nothing left to give.
        const isNeeded = isRequired && (within.length === 0 || shape.required.size > within.length);
        const start = `readonly ${propertyName(field)}${isNeeded ? "" : "?"}: `;
        const tag = shape.isDeprecated === true && new Code("@deprecated");
        const comment = docComment([shape.description, note, tag], "  ");
        if (parts.length === 0) return [...comment, `  ${start}unknown;`];
        this.isValueUsed = true;
        return [...comment, ...withUnion(start, this.value, parts, "  ")];
      });
    const body = lines.length > 0 ? lines : ["  readonly [none: symbol]: never;"];
    return [...docComment([about]), `export interface ${name} {`, ...body, "}"];
  }

  /** The type of a list or a map that cannot itself be a reference. */
  wholeOf(shape: Shape, kind: Kind, wanted: string, hidden: Paths): string {
    return this.ofKind(shape, kind, wanted, hidden, 0).join(" | ");
  }

  /** The members of its union. None stand for anything. */
  private partsOf(shape: Shape, wanted: string, hidden: Paths, depth = 0): string[] {
    if (++this.count > MOST_OF_CLASS || depth > DEEPEST_INLINE || shape.problem) return [];
    const each = shape.variants
      ? shape.variants.map((variant) => this.partsOf(variant, wanted, hidden, depth + 1))
      : shape.kinds.map((kind) => this.ofKind(shape, kind, wanted, hidden, depth));
    if (each.length === 0 || each.some(({ length }) => length === 0)) return [];
    const parts = [...new Set(each.flat())];
    const isLast = (part: string): boolean => part === "null" || part.endsWith("& {})");
    return [
      ...new Set([
        ...parts.filter((part) => !isLast(part)),
        ...parts.filter(isLast),
        ...(shape.isNullable ? ["null"] : []),
      ]),
    ];
  }

  private ofKind(shape: Shape, kind: Kind, wanted: string, hidden: Paths, depth: number): string[] {
    if (kind === "string" && shape.values && shape.values.length <= MOST_VALUES) {
      // The list stays open, since a reference to a string is any string, and documents leave values out.
      const values = shape.values.filter((value) => typeof value === "string");
      return values.length > 0 ? [...values.map(stringLiteral), "(string & {})"] : ["string"];
    }
    if (kind !== "list" && kind !== "object") return [kind];
    if (kind === "object" && writableFields(shape).size > 0) return [this.nameOf(shape, wanted, hidden)];
    const parts = this.partsOf(shape.items?.() ?? ANYTHING, wanted, below(hidden, "*"), depth + 1);
    this.isValueUsed ||= parts.length > 0;
    const item = parts.length > 0 ? `${this.value}<${parts.join(" | ")}>` : "unknown";
    return [kind === "list" ? `readonly ${item}[]` : `{ readonly [key: string]: ${item} }`];
  }

  private nameOf(shape: Shape, wanted: string, hidden: Paths): string {
    const forms = this.known.get(shape.fields) ?? new Map<string, string>();
    const form = toJson([hidden, [...shape.required]]);
    const known = forms.get(form);
    if (known !== undefined) return known;
    const own = pascalCase(wordsOf(shape.name ?? ""));
    const name = this.names.take((/^[A-Z]/.test(own) ? own : wanted).slice(0, 80));
    this.known.set(shape.fields, forms.set(form, name));
    const members = [...writableFields(shape)].map(([field, inner]) => ({
      name: field,
      shape: inner,
      isRequired: shape.required.has(field),
    }));
    this.waiting.push(() => this.interfaceOf(name, name, members, hidden));
    return name;
  }
}
