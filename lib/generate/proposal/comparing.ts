// How each field of the body is compared with what read finds.
import { joinPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import { fieldsOf, isOnly, isScalar, type Shape } from "../document/shapes";
import { plainName, singular } from "../names";
import { orElse, type Proposed, quoted } from "./guesses";
import { looksSecret } from "./secrets";
import type { Subject } from "./subject";

/** What an object that is read back has for the value that was sent. */
const STANDS_FOR = ["value", "login", "name", "slug", "id", "gid", "number", "key"];
const CONTENT = /^(value|data|content)$/;

type Returned = ReadonlyMap<string, readonly [name: string, shape: Shape]>;

function scalarsOf(shape: Shape): Shape["kinds"] {
  return shape.kinds.filter((kind) => kind === "string" || kind === "number");
}

/** The paths below a field of the reply at which a scalar of ours may be, if that field is an object or a list of them. */
function innerSources(ours: Shape, theirs: Shape, wanted = STANDS_FOR): string[][] {
  if (isOnly(ours, "list") && isOnly(theirs, "list") && ours.items && theirs.items) {
    const [item, their] = [ours.items(), theirs.items()];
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
  { fields, inCreate }: Subject,
  returned: Returned,
  idField?: string,
): string | undefined {
  const last = wordsOf(name).at(-1) ?? "";
  const isLike = (other: string): boolean =>
    (other === idField && plainName(other) === last && last !== "id") || (CONTENT.test(name) && CONTENT.test(other));
  const others = inCreate?.shape.required.has(name) ? [...returned.values()] : [];
  return others.find(([other, shape]) => isLike(other) && !fields.has(other) && !looksSecret(other, shape))?.[0];
}

/** `fields` are those of the body that are no secrets, and `object` is what read finds. */
export function comparisonOf(
  subject: Subject,
  fields: ReadonlyMap<string, Shape>,
  object: Shape | undefined,
  idField: string | undefined,
): Proposed {
  const own = fieldsOf(object);
  const returned: Returned = new Map([...own].map(([name, shape]) => [plainName(name), [name, shape]]));
  if (returned.size === 0) return {};
  const [readAs, compare] = [new Map<string, string>(), new Map<string, "unordered" | "ignore">()];
  const confirm: string[] = [];
  let isAnyReturned = false;
  for (const [name, ours] of fields) {
    const theirs = own.get(name);
    const [source, ...others] = sourcesOf(
      name,
      ours,
      theirs ? new Map([[plainName(name), [name, theirs]]]) : returned,
    ).map(joinPath);
    const renamed = source === undefined && !theirs ? otherName(name, subject, returned, idField) : undefined;
    const chosen = source ?? (renamed && joinPath([renamed]));
    if (chosen) readAs.set(joinPath([name]), chosen);
    if (renamed ?? (others.length > 0 && !chosen?.endsWith(".value")))
      confirm.push(
        `readAs: '${name}' is taken to come back at '${chosen}'.${orElse(others) || " Take it out if it never does."}`,
      );
    if (!chosen && (!theirs || theirs.isMarkedSecret)) continue;
    isAnyReturned = true;
    if (isOnly(ours, "list") && ours.items && isScalar(ours.items())) compare.set(joinPath([name]), "unordered");
  }
  if (!isAnyReturned && fields.size > 0) {
    for (const name of fields.keys()) compare.set(joinPath([name]), "ignore");
    confirm.push(
      `compare: the reply has none of ${quoted([...fields.keys()])}, so read checks only that the object exists. If it has them under other names, set readAs in place of compare.`,
    );
  }
  return { readAs: Object.fromEntries(readAs), compare: Object.fromEntries(compare), confirm };
}
