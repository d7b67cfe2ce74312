// How an object is read (by its own path, from a list, or not at all), and how its body is compared with what is found.
import { joinPath, splitPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import { orElse, plainName, quoted, singular } from "../names";
import type { Operation } from "../operations";
import { ANYTHING, fieldsOf, isOnly, isScalar, type Shape } from "../shapes";
import { listIn } from "./envelopes";
import type { Facts, Fields, Proposed } from "./facts";
import { type Identified, keyFieldIn } from "./ids";
import { looksSecret } from "./secrets";

/** What an object that is read back has for the value that was sent. */
const STANDS_FOR = ["value", "login", "name", "slug", "id", "gid", "number", "key"];
const CONTENT = /^(value|data|content)$/;

/** The fields of what read finds, by their plain names. */
type Returned = ReadonlyMap<string, readonly [name: string, shape: Shape]>;

export interface Reading {
  readonly proposed: Proposed;
  readonly operation?: Operation;
  /** The object as read finds it, where the document describes that. */
  readonly shape?: Shape;
}

/** Whether the reply to a GET of the object can be compared with the body. */
export function readsWhole({ read, readReply, createBody, create }: Facts): boolean {
  if (!read) return false;
  if (read.statuses.join() === "204") return !createBody;
  if (!readReply) return true;
  if (create.body?.encoding === "text") return isScalar(readReply.shape);
  return (
    !isScalar(readReply.shape) &&
    isOnly(readReply.shape, "list") === Boolean(createBody && isOnly(createBody.shape, "list"))
  );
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

/** Without `where` the item is found by `idPath`, and so follows a correction of that. */
function whereOf(
  field: string,
  { proposed }: Identified,
  replyPath: readonly string[],
): Record<string, string> | undefined {
  const { id, idHeader, idPath = joinPath([...replyPath, "id"]) } = proposed;
  const isAtIdPath = (id ?? idHeader) === undefined && idPath === joinPath([...replyPath, field]);
  return isAtIdPath ? undefined : { [joinPath([field])]: "{id}" };
}

/** Undefined if no list has items that can be told apart. */
function fromList(facts: Facts, id: Identified, replyPath: readonly string[]): Reading | undefined {
  const { list, key } = facts;
  const items = list && listIn(list.reply);
  if (!items) return undefined;
  const shape = items.shape.items?.();
  const fields = fieldsOf(shape);
  const { field, others } =
    id.field !== undefined && fields.has(id.field) ? { field: id.field } : keyFieldIn(fields, facts);
  if (field === undefined) return undefined;
  const guess = `find: the object is read from a list, as the item whose '${field}' is its {${key?.name}}.${orElse(others ?? [])} With a wrong field it is taken to be gone.`;
  const find = { in: joinPath(items.path) || undefined, where: whereOf(field, id, replyPath), next: nextPage(list) };
  return { proposed: { find, confirm: others ? [guess] : [] }, operation: list, shape };
}

export function readingOf(facts: Facts, id: Identified, replyPath: readonly string[]): Reading {
  const { read, readReply, createBody } = facts;
  if (readsWhole(facts)) return { proposed: {}, operation: read, shape: readReply?.shape };
  const hasFields = !createBody || !(isOnly(createBody.shape, "list") || isScalar(createBody.shape));
  const unread =
    "read: the document has no way to read the object, so nothing is compared and drift is never seen. If the API has one, take this out and set requests.read or find.";
  return (
    (hasFields ? fromList(facts, id, replyPath) : undefined) ?? {
      proposed: { read: false, confirm: createBody ? [unread] : [] },
    }
  );
}

function scalarsOf(shape: Shape): Shape["kinds"] {
  return shape.kinds.filter((kind) => kind === "string" || kind === "number");
}

/** The paths below a field of the reply at which a scalar of ours may be, if that field is an object or a list of them. */
function innerSources(ours: Shape, theirs: Shape, wanted = STANDS_FOR): string[][] {
  if (isOnly(ours, "list") && ours.items) {
    // For a list, some documents give the schema of one item.
    const [item, their] = [ours.items(), isOnly(theirs, "list") ? (theirs.items?.() ?? ANYTHING) : theirs];
    return isOnly(item, "list") ? [] : innerSources(item, their, wanted).map((path) => ["*", ...path]);
  }
  const kinds = scalarsOf(ours);
  const fits = (name: string): boolean => {
    const inner = isOnly(theirs, "object") ? theirs.fields.get(name)?.() : undefined;
    return inner !== undefined && scalarsOf(inner).some((kind) => kinds.includes(kind));
  };
  return wanted.filter(fits).map((name) => [name]);
}

/** Where the reply has a field, if not as it was sent. The first is the likeliest. */
function sourcesOf(name: string, ours: Shape, returned: Returned): string[][] {
  const [same, theirs] = returned.get(plainName(name)) ?? [];
  if (same !== undefined && theirs) {
    const inner = innerSources(ours, theirs).map((path) => [same, ...path]);
    return inner.length > 0 || same === name ? inner : [[same]];
  }
  // `site_id` for `site.id`, and `tag_ids` for `tags.*.id`.
  const words = wordsOf(name);
  const last = (words.at(-1) ?? "").replace(/s$/, "");
  const stem = words.slice(0, -1).join("");
  const [owner, shape] = [...returned].find(([plain]) => plain === stem || singular(plain) === stem)?.[1] ?? [];
  return owner === undefined || !shape || !STANDS_FOR.includes(last)
    ? []
    : innerSources(ours, shape, [last]).map((path) => [owner, ...path]);
}

/** For a required field that the reply lacks: `name` for `new_name`, or `data` for `value`. */
function otherName(
  name: string,
  { fields, createBody }: Facts,
  returned: Returned,
  idField?: string,
): string | undefined {
  const last = wordsOf(name).at(-1) ?? "";
  const isLike = (other: string): boolean =>
    (other === idField && plainName(other) === last && last !== "id") || (CONTENT.test(name) && CONTENT.test(other));
  const others = createBody?.shape.required.has(name) ? [...returned.values()] : [];
  return others.find(([other, shape]) => isLike(other) && !fields.has(other) && !looksSecret(other, shape))?.[0];
}

/** Where the reply has a field that does not come back as it was sent, with the line to confirm if that is a guess. */
function readAsOf(
  name: string,
  ours: Shape,
  facts: Facts,
  returned: Returned,
  idField?: string,
): { at: string; confirm: string[] } | undefined {
  const [source, ...others] = sourcesOf(name, ours, returned).map(joinPath);
  const guess = (at: string): string =>
    `readAs: '${name}' is taken to come back at '${at}'.${orElse(others) || " Take it out if it never does."}`;
  if (source !== undefined) {
    const steps = splitPath(source);
    const isOneForMany = steps[1] === "*" && returned.get(plainName(steps[0] ?? ""))?.[1].kinds.includes("object");
    return {
      at: source,
      confirm: isOneForMany || (others.length > 0 && !source.endsWith(".value")) ? [guess(source)] : [],
    };
  }
  const other = otherName(name, facts, returned, idField);
  return other ? { at: joinPath([other]), confirm: [guess(joinPath([other]))] } : undefined;
}

/**
 * For a reply that has none of the body's fields. A wrong `ignore` hides drift for ever, whereas without it the first apply stops
 * and says where they are. So it is proposed only for an item of a list that has no part in which they could be, such as a member.
 */
function unreturned(names: readonly string[], { proposed, shape }: Reading): Proposed {
  const none = `the reply has none of ${quoted(names)}`;
  const mayHoldThem = (part: Shape): boolean =>
    !isScalar(part) && !isOnly(part, "list") && (part.fields.size === 0 || names.some((name) => part.fields.has(name)));
  if (!proposed.find || [...fieldsOf(shape).values()].some(mayHoldThem))
    return {
      confirm: [
        `compare: ${none}, and if that is so the first apply stops. Set replyPath or readAs if it has them elsewhere, and "ignore" in compare only for what it never has.`,
      ],
    };
  return {
    compare: Object.fromEntries(names.map((name) => [joinPath([name]), "ignore"])),
    confirm: [
      `compare: ${none}, so read checks only that the object is listed, and no other drift is ever seen. If it has them under other names, set readAs in place of compare.`,
    ],
  };
}

/** How the body is compared with what read finds. `fields` are those of the body that are no secrets. */
export function comparisonOf(facts: Facts, fields: Fields, reading: Reading, idField: string | undefined): Proposed {
  const own = fieldsOf(reading.shape);
  const returned: Returned = new Map([...own].map(([name, shape]) => [plainName(name), [name, shape]]));
  if (returned.size === 0) return {};
  const [readAs, compare] = [new Map<string, string>(), new Map<string, "unordered">()];
  const confirm: string[] = [];
  let isAnyReturned = false;
  for (const [name, ours] of fields) {
    const theirs = own.get(name);
    // A field of the very same name leaves no other to choose.
    const choices: Returned = theirs ? new Map([[plainName(name), [name, theirs]]]) : returned;
    const source = readAsOf(name, ours, facts, choices, idField);
    if (source) {
      readAs.set(joinPath([name]), source.at);
      confirm.push(...source.confirm);
    } else if (!theirs || theirs.isMarkedSecret) continue;
    isAnyReturned = true;
    if (isOnly(ours, "list") && ours.items && isScalar(ours.items())) compare.set(joinPath([name]), "unordered");
  }
  if (!isAnyReturned && fields.size > 0) return unreturned([...fields.keys()], reading);
  return { readAs: Object.fromEntries(readAs), compare: Object.fromEntries(compare), confirm };
}
