// The type of one resource's `body`.
import { joinPath, splitPath } from "../../values/field-path";
import { type Described, propNamedBy } from "../described";
import { ANYTHING, isOnly, isScalar, type Shape, writableFields } from "../document/shapes";
import { plainName } from "../names";
import type { Member, TypeWriter } from "./types";

export interface BodyType {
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

/** Undefined if the document says that it has none. */
export function bodyTypeOf(resource: Described, name: string, types: TypeWriter): BodyType | undefined {
  const { create, update } = resource.requests;
  const hidden = [...resource.secrets.values(), ...resource.possibleSecrets];
  const whole = (type: string, fields: string, isRequired: boolean): BodyType => ({
    declaration: [`export type ${name} = ${type};`],
    fields,
    isRequired,
  });
  if ((create.own.encoding ?? resource.settings.encoding) === "text") return whole("string", '"body"', true);
  if (create.body && isOnly(create.body, "list"))
    return whole(types.wholeOf(create.body, "list", `${resource.name}Item`, hidden), '"body"', true);
  const isKnown = create.operation !== undefined && !create.operation.problem;
  if (isKnown && !create.operation?.body && !update?.operation?.body) return undefined;
  const members = membersOf(resource);
  if (!isKnown || members.length === 0 || (create.operation?.body && !create.body?.fields.size))
    return whole(
      types.wholeOf({ ...ANYTHING, items: create.body?.items }, "object", `${resource.name}Value`, []),
      "string",
      false,
    );
  const declaration = types.interfaceOf(name, resource.name, members, hidden);
  const isRequired = members.some((member) => member.isRequired && !hidden.some(([first]) => first === member.name));
  return { declaration, fields: `keyof ${name}`, isRequired };
}
