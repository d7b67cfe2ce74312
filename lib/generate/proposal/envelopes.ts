// Where the object is within a request or a reply.
import { wordsOf } from "../../values/names";
import { plainName, stemsOf } from "../names";
import { lastNoun, type Operation } from "../operations";
import { fieldsOf, isOnly, isScalar, type Shape, writableFields } from "../shapes";

const WRAPPER = /^(data|results?|items?|response|payload|object|resource|record|entity|value|content)$/;

export interface Located {
  readonly path: readonly string[];
  readonly shape: Shape;
}

function hasId(shape: Shape): boolean {
  return [...shape.fields.keys()].some((name) => /^(g?u?u?id|sid)$/.test(plainName(name)));
}

function innerObjects({ path, shape }: Located): Located[] {
  return [...fieldsOf(shape)]
    .filter(([, inner]) => inner.fields.size > 0)
    .map(([name, inner]) => ({ path: [...path, name], shape: inner }));
}

/** The object in a reply about what `create` makes. `sent` are the fields of its request. */
export function objectIn(reply: Shape, create: Operation, sent: ReadonlyMap<string, Shape>): Located {
  const ours = new Set([...sent.keys()].map(plainName));
  const noun = stemsOf(lastNoun(create.route)).at(-1);
  const shared = ({ shape }: Located): number =>
    [...shape.fields.keys()].filter((name) => ours.has(plainName(name))).length;
  const score = (one: Located): number => shared(one) + Number(hasId(one.shape));
  const wrapped = (outer: Located): Located[] =>
    hasId(outer.shape)
      ? []
      : innerObjects(outer).filter((inner) => {
          const name = inner.path.at(-1) ?? "";
          const isNamedSo = WRAPPER.test(plainName(name)) || stemsOf(name).at(-1) === noun;
          const holdsOurs = shared(inner) > 1 && shared(outer) === 0;
          return !ours.has(plainName(name)) && (isNamedSo || holdsOurs || outer.shape.fields.size === 1);
        });
  const top = { path: [], shape: reply };
  const first = wrapped(top).slice(0, 20);
  return [...first, ...first.flatMap(wrapped)].reduce((best, one) => (score(one) > score(best) ? one : best), top);
}

/** The object in a request. It is wrapped if a reply shows that its one field is none of the object's. */
export function objectInRequest(write: Operation, reply: Shape | undefined): Located | undefined {
  if (!write.body) return undefined;
  const whole = { path: [], shape: write.body.shape };
  const [[name, inner] = [], ...others] = writableFields(whole.shape);
  if (name === undefined || !inner || others.length > 0 || inner.fields.size === 0 || !reply) return whole;
  const { shape } = objectIn(reply, write, writableFields(inner));
  const isWrapped = !shape.fields.has(name) && [...inner.fields.keys()].some((field) => shape.fields.has(field));
  return isWrapped ? { path: [name], shape: inner } : whole;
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
