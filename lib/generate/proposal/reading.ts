// How an object is read: by its own path, from a list, or not at all.
import { joinPath } from "../../values/field-path";
import type { Operation } from "../document/operations";
import { fieldsOf, isOnly, isScalar, type Shape } from "../document/shapes";
import { plainName } from "../names";
import { listIn } from "./envelopes";
import { orElse, type Proposed } from "./guesses";
import { type Identified, keyFieldIn } from "./ids";
import type { Subject } from "./subject";

export interface Reading {
  readonly proposed: Proposed;
  readonly operation?: Operation;
  /** The object as read finds it, where the document describes that. */
  readonly shape?: Shape;
}

/** Whether the reply to a GET of the object can be compared with the body. */
export function readsWhole({ read, found, inCreate, create }: Subject): boolean {
  if (!read) return false;
  if (read.statuses.join() === "204") return !inCreate;
  if (!found) return true;
  if (create.body?.encoding === "text") return isScalar(found.shape);
  return !isScalar(found.shape) && isOnly(found.shape, "list") === Boolean(inCreate && isOnly(inCreate.shape, "list"));
}

function nextPage({ reply, replyHeaders, parameters }: Operation): string | undefined {
  if (replyHeaders.includes("link")) return undefined;
  const query = (pattern: RegExp): string | undefined =>
    parameters.find(
      ({ name, place }) => place === "query" && /^[\w.$[\]-]+$/.test(name) && pattern.test(plainName(name)),
    )?.name;
  const texts = [...fieldsOf(reply)]
    .flatMap(([name, shape]): [string[], Shape][] => [
      [[name], shape],
      ...[...fieldsOf(shape)].slice(0, 50).map(([inner, its]): [string[], Shape] => [[name, inner], its]),
    ])
    .filter(([path, shape]) => isOnly(shape, "string") && path.every((step) => /^[\w@.-]+$/.test(step)));
  const field = (pattern: RegExp): string | undefined =>
    texts.filter(([path]) => pattern.test(plainName(path.at(-1) ?? ""))).map(([path]) => joinPath(path))[0];
  const [cursor, given] = [query(/^(cursor|(page|next|continuation)token)$/), field(/^next(page)?(cursor|token)$/)];
  const [page, offset] = [query(/^page(number)?$/), query(/^(offset|skip)$/)];
  if (cursor && given) return `?${cursor}={reply.${given}}`;
  return field(/^(odata)?next(page)?(link|url|uri)?$/) ?? (page ? `?${page}={page}` : offset && `?${offset}={offset}`);
}

export function readingOf(subject: Subject, id: Identified, replyPath: readonly string[]): Reading {
  const { read, found, list, key, inCreate } = subject;
  if (readsWhole(subject)) return { proposed: {}, operation: read, shape: found?.shape };
  const items = listIn(list?.reply);
  const shape = items?.shape.items?.();
  const fields = fieldsOf(shape);
  const { field, others } =
    id.field !== undefined && fields.has(id.field) ? { field: id.field } : keyFieldIn(fields, subject);
  const hasFields = !inCreate || !(isOnly(inCreate.shape, "list") || isScalar(inCreate.shape));
  if (!items || !list || field === undefined || !hasFields) return { proposed: { read: false } };
  const guess = `find: the object is read from a list, as the item whose '${field}' is its {${key?.name}}.${orElse(others ?? [])} With a wrong field it is taken to be gone.`;
  // Without `where` the item is found by `idPath`, and so follows a correction of that.
  const { id: named, idHeader, idPath = joinPath([...replyPath, "id"]) } = id.proposed;
  const isAtIdPath = (named ?? idHeader) === undefined && idPath === joinPath([...replyPath, field]);
  const where = isAtIdPath ? undefined : { [joinPath([field])]: "{id}" };
  const find = { in: joinPath(items.path) || undefined, where, next: nextPage(list) };
  return { proposed: { find, confirm: others ? [guess] : [] }, operation: list, shape };
}
