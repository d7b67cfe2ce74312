// The TypeScript types of request bodies.
import { joinPath, splitPath } from "../values/field-path";
import { toJson } from "../values/json";
import { wordsOf } from "../values/names";
import { Code, docComment, propertyName, stringLiteral, WIDTH } from "./code-text";
import { type Described, type DescribedRequest, propNamedBy } from "./described";
import { pascalCase, plainName, stemsOf, type UniqueNames } from "./names";
import { ANYTHING, isOnly, isScalar, type Kind, type Shape, writableFields } from "./shapes";

/** Past these, a value's type is `unknown`. */
const MOST_OF_CLASS = 20_000;
const DEEPEST_INLINE = 8;
const MOST_VALUES = 100;
const UPLOAD = "scripted.Upload";

type Paths = readonly (readonly string[])[];

interface Member {
  readonly name: string;
  readonly shape: Shape;
  readonly isRequired: boolean;
  /** A sentence of our own, after its description. */
  readonly note?: string;
}

/** The paths within a shape that the settings say something of. */
interface Marks {
  /** Secrets, which its type lacks. */
  readonly hidden: Paths;
  /** Numbers that may be given as texts. */
  readonly numbers: Paths;
  /** A file is an `Upload` here, and in JSON only a string. */
  readonly takesFiles?: boolean;
}

const UNMARKED: Marks = { hidden: [], numbers: [] };

function below({ hidden, numbers, takesFiles }: Marks, step: string): Marks {
  const rest = (paths: Paths): Paths =>
    paths
      .filter(([first]) => first === step || (step === "*" && /^\d+$/.test(first ?? "")))
      .map((path) => path.slice(1));
  return { hidden: rest(hidden), numbers: rest(numbers), takesFiles };
}

function endsHere(paths: Paths): boolean {
  return paths.some(({ length }) => length === 0);
}

function scalarsFor(kind: Kind, { numbers }: Marks): string[] {
  return kind === "number" && endsHere(numbers) ? [kind, "string"] : [kind];
}

/** A field of an interface whose type is a union, on several lines if it must be. */
function withUnion(start: string, wrapper: string, parts: readonly string[]): string[] {
  const line = `  ${start}${wrapper}<${parts.join(" | ")}>;`;
  if (line.length <= WIDTH) return [line];
  const inner = `    ${parts.join(" | ")}`;
  const lines = inner.length <= WIDTH || parts.length === 1 ? [inner] : parts.map((part) => `    | ${part}`);
  return [`  ${start}${wrapper}<`, ...lines, "  >;"];
}

/** Writes each object as an interface of its own, once. */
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
  interfaceOf(name: string, owner: string, members: readonly Member[], marks: Marks = UNMARKED): string[] {
    const lines = members
      .filter((member) => !endsHere(below(marks, member.name).hidden))
      .flatMap(({ name: field, shape, isRequired, note }) => {
        const within = below(marks, field);
        const parts = this.partsOf(shape, owner + pascalCase(stemsOf(field)), within);
        // An object whose fields are all secrets has nothing left to give.
        const isNeeded = isRequired && (within.hidden.length === 0 || shape.required.size > within.hidden.length);
        const start = `readonly ${propertyName(field)}${isNeeded ? "" : "?"}: `;
        const tag = shape.isDeprecated === true && new Code("@deprecated");
        const comment = docComment(
          [
            shape.description,
            note,
            shape.problem && `Its type is unknown, since ${shape.problem.replace(/ ".*"/s, "")}.`,
            tag,
          ],
          "  ",
        );
        if (parts.length === 0) return [...comment, `  ${start}unknown;`];
        this.isValueUsed = true;
        return [...comment, ...withUnion(start, this.value, parts)];
      });
    const body = lines.length > 0 ? lines : ["  readonly [none: symbol]: never;"];
    return [`export interface ${name} {`, ...body, "}"];
  }

  /** The type of a list or a map that cannot itself be a reference. */
  wholeOf(shape: Shape, kind: Kind, wanted: string, marks: Marks): string {
    return this.ofKind(shape, kind, wanted, marks, 0).join(" | ");
  }

  /** The members of its union. None stand for anything. */
  private partsOf(shape: Shape, wanted: string, marks: Marks, depth = 0): string[] {
    if (++this.count > MOST_OF_CLASS || depth > DEEPEST_INLINE || shape.problem) return [];
    if (shape.isFile && marks.takesFiles) return [UPLOAD];
    const each = shape.variants
      ? shape.variants.map((variant) => this.partsOf(variant, wanted, marks, depth + 1))
      : shape.kinds.map((kind) => this.ofKind(shape, kind, wanted, marks, depth));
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

  private ofKind(shape: Shape, kind: Kind, wanted: string, marks: Marks, depth: number): string[] {
    if (kind === "string" && shape.values && shape.values.length <= MOST_VALUES) {
      // The list stays open, since a reference to a string is any string, and documents leave values out.
      const values = shape.values.filter((value) => typeof value === "string");
      return values.length > 0 ? [...values.map(stringLiteral), "(string & {})"] : ["string"];
    }
    if (kind !== "list" && kind !== "object") return scalarsFor(kind, marks);
    if (kind === "object" && writableFields(shape).size > 0) return [this.nameOf(shape, wanted, marks)];
    const parts = this.partsOf(shape.items?.() ?? ANYTHING, wanted, below(marks, "*"), depth + 1);
    this.isValueUsed ||= parts.length > 0;
    const item = parts.length > 0 ? `${this.value}<${parts.join(" | ")}>` : "unknown";
    return [kind === "list" ? `readonly ${item}[]` : `{ readonly [key: string]: ${item} }`];
  }

  private nameOf(shape: Shape, wanted: string, marks: Marks): string {
    const forms = this.known.get(shape.fields) ?? new Map<string, string>();
    const form = toJson([marks, [...shape.required]]);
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
    this.waiting.push(() => this.interfaceOf(name, name, members, marks));
    return name;
  }
}

interface BodyType {
  readonly declaration: string[];
  /** The type of the names that `replaceOn` and `compare` take. */
  readonly fields: string;
  readonly isRequired: boolean;
}

/** A field that is read back from within an object is compared as a scalar, so it cannot be given as that object. */
function asCompared(name: string, shape: Shape, { readAs = {} }: Described["settings"]): Shape {
  const source = Object.hasOwn(readAs, joinPath([name])) ? splitPath(readAs[joinPath([name])] ?? "") : [];
  const variants = shape.variants?.filter(isScalar) ?? [];
  return source.length > 1 && variants.length > 0 ? { ...shape, variants } : shape;
}

/** Such a field of update gives the object another name, under which it would be lost. */
function renames(name: string, { id, idPath }: Described["settings"]): boolean {
  const key = plainName(propNamedBy(id, "params") ?? propNamedBy(id, "body") ?? splitPath(idPath ?? "id").at(-1) ?? "");
  const field = plainName(name).replace(/^new/, "");
  return (
    field === key || (propNamedBy(id, "params") !== undefined && /^(name|slug|id)$/.test(field) && key.endsWith(field))
  );
}

function membersOf({ requests: { create, update }, settings }: Described): Member[] {
  const [atCreate, atUpdate] = [writableFields(create.body), writableFields(update?.body)];
  const idField = propNamedBy(settings.id, "body");
  const isFollowed = settings.outputs?.id?.startsWith("changing") && settings.id === undefined;
  const later = [...atUpdate].filter(
    ([name]) =>
      !atCreate.has(name) && !Object.hasOwn(update?.own.add ?? {}, name) && (isFollowed || !renames(name, settings)),
  );
  const noteOn = (name: string): string | undefined => {
    if (settings.replaceOn?.includes(name)) return "A change replaces the object.";
    if (update?.own.omit?.includes(joinPath([name]))) return "Only create sends it.";
    const isNeeded = update?.body?.required.has(name) && !create.body?.required.has(name);
    if (isNeeded) return "An update needs it.";
    return atCreate.has(name) ? undefined : "Only an update takes it.";
  };
  return [...atCreate, ...later].map(([name, shape]) => ({
    name,
    shape: asCompared(name, shape, settings),
    isRequired:
      name === idField || (create.body?.required.has(name) === true && !Object.hasOwn(create.own.add ?? {}, name)),
    note: noteOn(name),
  }));
}

/** Whether the document names the fields of a request's body, or says that it has no body. */
function hasKnownFields({ operation, body }: DescribedRequest): boolean {
  if (!operation || operation.problem) return false;
  return !operation.body || Boolean(body?.fields.size);
}

function isUpload({ operation }: DescribedRequest): boolean {
  return operation?.body?.encoding === "file";
}

/** The type of one resource's `body`. Undefined if the document says that it has none. */
export function bodyTypeOf(resource: Described, name: string, types: TypeWriter): BodyType | undefined {
  const { create, update } = resource.requests;
  const hidden = [...resource.secrets.values(), ...resource.possibleSecrets];
  const encoding = create.own.encoding ?? resource.settings.encoding;
  const marks = {
    hidden,
    numbers: (resource.settings.numbers ?? []).map(splitPath),
    takesFiles: encoding === "multipart",
  };
  const whole = (type: string, fields: string, isRequired: boolean): BodyType => ({
    declaration: [`export type ${name} = ${type};`],
    fields,
    isRequired,
  });
  const single = encoding === "text" ? "string" : isUpload(create) && UPLOAD;
  if (single) return whole(single, '"body"', true);
  if (create.body && isOnly(create.body, "list"))
    return whole(types.wholeOf(create.body, "list", `${resource.name}Item`, marks), '"body"', true);
  const isKnown = hasKnownFields(create);
  if (isKnown && [create, update].every((request) => !request?.operation?.body)) return undefined;
  const members = membersOf(resource);
  if (!isKnown || members.length === 0)
    return whole(
      types.wholeOf({ ...ANYTHING, items: create.body?.items }, "object", `${resource.name}Value`, {
        ...marks,
        hidden: [],
      }),
      "string",
      false,
    );
  const declaration = types.interfaceOf(name, resource.name, members, marks);
  const isRequired = members.some((member) => member.isRequired && !hidden.some(([first]) => first === member.name));
  return { declaration, fields: `keyof ${name}`, isRequired };
}
