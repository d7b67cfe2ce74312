// What the rules go by: a group's operations, with the object found in each request and reply.
import { stemsOf } from "../names";
import { endsInParameter, lastNoun, type Operation, type Parameter, parentRoutes, pathParameters } from "../operations";
import type { Settings } from "../settings";
import { fieldsOf, isOnly, type Shape, writableFields } from "../shapes";
import { type Located, objectIn, objectInCreate, objectInUpdate } from "./envelopes";
import type { Group } from "./groups";

/** What one rule proposes. Each line of `confirm` starts with its setting, and says what was chosen and what else it could be. */
export type Proposed = Partial<Settings>;

export type Fields = ReadonlyMap<string, Shape>;

export interface Facts extends Group {
  readonly createBody?: Located;
  readonly updateBody?: Located;
  /** The object in the replies to create and to read, where the document describes them. */
  readonly createReply?: Located;
  readonly readReply?: Located;
  /** Create's reply is another object, so nothing is taken from it. */
  readonly repliesWithParent: boolean;
  readonly createFields: Fields;
  readonly updateFields: Fields;
  /** Those of both. */
  readonly fields: Fields;
  /** The parameter that names the object, if its path ends in one, with what each operation says of it. */
  readonly key?: Parameter;
  /** The words that say what kind of object it is, in the singular. */
  readonly nouns: readonly string[];
}

/** Some operations answer with the parent that they have added to. Its name shows that, its fields, or its list of children. */
function isParent({ path, shape }: Located, { create, read, parentReads = [] }: Group, sent: Fields): boolean {
  const kindAt = (route: string): string => stemsOf(lastNoun(route)).at(-1) ?? "-";
  const names = stemsOf(`${path.at(-1) ?? ""} ${shape.name ?? ""}`);
  if (stemsOf(lastNoun(create.route)).some((noun) => names.includes(noun))) return false;
  const isReadBy = (one?: Operation): boolean => {
    const fields = one?.reply && objectIn(one.reply, one, fieldsOf(shape)).shape.fields;
    return fields?.size === shape.fields.size && [...fields.keys()].every((name) => shape.fields.has(name));
  };
  if (
    parentRoutes(create.route)
      .map(kindAt)
      .includes(names.at(-1) ?? "")
  )
    return true;
  if (!create.route.includes("{}") || shape.fields.size < 2 || isReadBy(read)) return false;
  const listsChildren = [...fieldsOf(shape)].some(
    ([name, field]) => isOnly(field, "list") && !sent.has(name) && stemsOf(name).join() === kindAt(create.route),
  );
  return listsChildren || parentReads.some(isReadBy);
}

function keyOf({ create, update, read, destroy = create }: Group): Parameter | undefined {
  if (!endsInParameter(destroy.route)) return undefined;
  const keys = [destroy, read, update].flatMap((one) => (one && pathParameters(one).at(-1)) ?? []);
  return keys[0] && { ...keys[0], description: keys.map(({ description }) => description.slice(0, 60)).join(" ") };
}

export function factsOf(group: Group): Facts {
  const { create, read, update } = group;
  const reply = read?.reply ?? create.reply;
  const createBody = objectInCreate(create, reply);
  const createFields = writableFields(createBody?.shape);
  const updateBody = update && objectInUpdate(update, createBody, reply && objectIn(reply, create, createFields).shape);
  const updateFields = writableFields(updateBody?.shape);
  const fields = new Map([...createFields, ...[...updateFields].filter(([name]) => !createFields.has(name))]);
  const [createReply, readReply] = [create.reply, read?.reply].map((one) => one && objectIn(one, create, fields));
  const repliesWithParent =
    group.form === "collection" && createReply !== undefined && isParent(createReply, group, fields);

  return {
    ...group,
    createBody,
    updateBody,
    createReply: repliesWithParent ? undefined : createReply,
    readReply,
    repliesWithParent,
    createFields,
    updateFields,
    fields,
    key: keyOf(group),
    nouns: stemsOf(lastNoun(create.route)),
  };
}
