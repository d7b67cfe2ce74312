// Where the object is within a request or a reply.
import { wordsOf } from "../../values/names";
import { plainName, stemsOf } from "../names";
import { lastNoun, type Operation } from "../operations";
import { fieldsOf, isOnly, isScalar, type Shape, shapeAt, writableFields } from "../shapes";

/** These name an envelope even beside an id. The other wrappers are as often a part of an object. */
const RESULT = /^(data|result|response)$/;
const WRAPPER = /^(data|results?|items?|response|payload|object|resource|record|entity|value|content)$/;

export interface Located {
  readonly path: readonly string[];
  readonly shape: Shape;
}

function isId(name: string): boolean {
  return /^(g?u?u?id|sid)$/.test(plainName(name));
}

export function hasId(shape: Shape): boolean {
  return [...shape.fields.keys()].some(isId);
}

function innerObjects({ path, shape }: Located): Located[] {
  return [...fieldsOf(shape)]
    .filter(([, inner]) => inner.fields.size > 0)
    .map(([name, inner]) => ({ path: [...path, name], shape: inner }));
}

/** Whether a field is named as an envelope is: `data`, or `user` at `/users`. */
export function isEnvelopeName(name: string, { route }: Operation): boolean {
  return WRAPPER.test(plainName(name)) || stemsOf(name).at(-1) === stemsOf(lastNoun(route)).at(-1);
}

/** The object in a reply about what `create` makes: the part that has the most of `sent`, the fields of its request. */
export function objectIn(reply: Shape, create: Operation, sent: ReadonlyMap<string, Shape>): Located {
  const ours = new Set([...sent.keys()].filter((name) => !isId(name)).map(plainName));
  const shared = ({ shape }: Located): number =>
    [...shape.fields.keys()].filter((name) => ours.has(plainName(name))).length;
  const top = { path: [], shape: reply };
  const isResult = ({ path }: Located): boolean => RESULT.test(plainName(path.at(-1) ?? ""));
  const score = (one: Located): number =>
    shared(one) * 3 + (hasId(one.shape) ? 1 + Number(isResult(one) && shared(top) === 0) : 0);
  const wrapped = (outer: Located): Located[] =>
    innerObjects(outer).filter((inner) => {
      const name = inner.path.at(-1) ?? "";
      if (ours.has(plainName(name))) return false;
      if (hasId(outer.shape) && !isResult(inner) && shared(inner) * 2 <= ours.size) return false;
      if (isEnvelopeName(name, create) || outer.shape.fields.size === 1) return true;
      // Under any other name, what has an id of its own is another object, such as an owner.
      return shared(inner) > 1 && shared(outer) === 0 && !(hasId(outer.shape) && hasId(inner.shape));
    });
  const first = wrapped(top).slice(0, 20);
  return [...first, ...first.flatMap(wrapped)].reduce((best, one) => (score(one) > score(best) ? one : best), top);
}

/** The one field of a request, if that is an object, and so may be an envelope. */
function loneObjectIn({ body }: Operation): { name: string; shape: Shape } | undefined {
  const [[name, shape] = [], another] = writableFields(body?.shape);
  return name !== undefined && shape?.fields.size && !another ? { name, shape } : undefined;
}

/** `known` are fields of the object itself. An envelope is none of them, and holds them. */
function isEnvelope(name: string, shape: Shape, write: Operation, known: ReadonlySet<string>): boolean {
  const held = [...shape.fields.keys()];
  const shared = held.filter((field) => known.has(field)).length;
  return !known.has(name) && shared > (isEnvelopeName(name, write) ? 0 : held.length / 2);
}

/** The object in the request that creates it. Where a reply leaves a doubt it is the whole, which sends just what the code has. */
export function objectInCreate(create: Operation, reply: Shape | undefined): Located | undefined {
  const whole = create.body && { path: [], shape: create.body.shape };
  const lone = loneObjectIn(create);
  if (!lone || !reply) return whole;
  const { name, shape } = lone;
  const object = objectIn(reply, create, fieldsOf(shape));
  const outer = object.path.at(-1) === name ? shapeAt(reply, object.path.slice(0, -1)) : undefined;
  const isField =
    outer && (hasId(outer) || !(outer.fields.size === 1 || hasId(object.shape) || isEnvelopeName(name, create)));
  return !isField && isEnvelope(name, shape, create, new Set(object.shape.fields.keys()))
    ? { path: [name], shape }
    : whole;
}

/** The object in an update. It is wrapped as in create, if it has that field. `returned` is the object in a reply. */
export function objectInUpdate(update: Operation, created?: Located, returned?: Shape): Located | undefined {
  const path = created?.path ?? [];
  const same = path.length > 0 && shapeAt(update.body?.shape, path);
  if (same) return { path, shape: same };
  const lone = loneObjectIn(update);
  const known = new Set([created?.shape, returned].flatMap((one) => [...(one?.fields.keys() ?? [])]));
  return lone && isEnvelope(lone.name, lone.shape, update, known)
    ? { path: [lone.name], shape: lone.shape }
    : update.body && { path: [], shape: update.body.shape };
}

/** The list in a reply that is little else. */
export function listIn(reply: Shape | undefined): Located | undefined {
  if (!reply || isOnly(reply, "list")) return reply && { path: [], shape: reply };
  const top = { path: [], shape: reply };
  const lists = [top, ...innerObjects(top).slice(0, 20)].flatMap(({ path, shape }) =>
    [...fieldsOf(shape)]
      .filter(([name, inner]) => isOnly(inner, "list") && !/^(error|message|warning|link)s$/.test(wordsOf(name).join()))
      .filter(([, inner]) => !inner.items || !isScalar(inner.items()))
      .map(([name, inner]) => ({ path: [...path, name], shape: inner })),
  );
  const named = lists.filter(({ path }) => WRAPPER.test(plainName(path.at(-1) ?? "")));
  const [list, another] = named.length > 0 ? named : lists;
  return another || hasId(reply) ? undefined : list;
}
