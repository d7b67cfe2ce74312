// What the rules go by: a group's operations, with the object found in each request and reply.
import { stemsOf } from "../names";
import { endsInParameter, lastNoun, type Parameter, pathParameters } from "../operations";
import type { Settings } from "../settings";
import { type Shape, shapeAt, writableFields } from "../shapes";
import { type Located, objectIn, objectInRequest } from "./envelopes";
import type { Group } from "./groups";

/** What one rule proposes. Each line of `confirm` starts with its setting, and says what was chosen and what else it could be. */
export type Proposed = Partial<Settings>;

export interface Facts extends Group {
  readonly createBody?: Located;
  readonly updateBody?: Located;
  /** The object in the replies to create and to read, where the document describes them. */
  readonly createReply?: Located;
  readonly readReply?: Located;
  readonly createFields: ReadonlyMap<string, Shape>;
  readonly updateFields: ReadonlyMap<string, Shape>;
  /** Those of both. */
  readonly fields: ReadonlyMap<string, Shape>;
  /** The parameter that names the object, if its path ends in one, with what each operation says of it. */
  readonly key?: Parameter;
  /** The words that say what kind of object it is, in the singular. */
  readonly nouns: readonly string[];
}

/** Update's body is wrapped as create's is, if it has that field. */
function bodiesOf({ create, update, read }: Group): Pick<Facts, "createBody" | "updateBody"> {
  const reply = read?.reply ?? create.reply;
  const createBody = objectInRequest(create, reply);
  const path = createBody?.path ?? [];
  const shape = path.length > 0 && shapeAt(update?.body?.shape, path);
  return { createBody, updateBody: shape ? { path, shape } : update && objectInRequest(update, reply) };
}

function keyOf({ create, update, read, destroy = create }: Group): Parameter | undefined {
  if (!endsInParameter(destroy.route)) return undefined;
  const keys = [destroy, read, update].flatMap((one) => (one && pathParameters(one).at(-1)) ?? []);
  return keys[0] && { ...keys[0], description: keys.map(({ description }) => description.slice(0, 60)).join(" ") };
}

export function factsOf(group: Group): Facts {
  const { create, read } = group;
  const { createBody, updateBody } = bodiesOf(group);
  const [createFields, updateFields] = [writableFields(createBody?.shape), writableFields(updateBody?.shape)];
  const fields = new Map([...createFields, ...[...updateFields].filter(([name]) => !createFields.has(name))]);
  const [createReply, readReply] = [create.reply, read?.reply].map((reply) => reply && objectIn(reply, create, fields));

  return {
    ...group,
    createBody,
    updateBody,
    createReply,
    readReply,
    createFields,
    updateFields,
    fields,
    key: keyOf(group),
    nouns: stemsOf(lastNoun(create.route)),
  };
}
