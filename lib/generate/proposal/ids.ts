// Which field fills the last parameter of an object's path. A wrong one orphans the object, or deletes another.
import { joinPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import type { Parameter } from "../document/operations";
import { nounsIn } from "../document/routes";
import { fieldsOf, isOnly, isScalar, type Shape, shapeAt } from "../document/shapes";
import { plainName, singular, stemsOf } from "../names";
import { orElse, type Proposed } from "./guesses";
import { looksSecret } from "./secrets";
import type { Subject } from "./subject";

/** What may name an object, the likeliest first. Each row has words for one thing. */
const NAMING = [
  ["id", "uid", "uuid", "guid"],
  ["slug"],
  ["name"],
  ["username", "login"],
  ["number", "index", "iid"],
  ["key"],
  ["code"],
];

type Fields = ReadonlyMap<string, Shape>;

export interface Identified {
  readonly proposed: Proposed;
  /** The field that has the id, in the object or in the body. */
  readonly field?: string;
}

/** An id is saved in state and printed, so a credential is never one. */
function namingFields(fields: Fields, { nouns, createFields }: Subject): string[] {
  const isIssued = (name: string): boolean =>
    /^(key|value|code)$/.test(plainName(name)) &&
    /key|token|secret|credential|password|session/.test(nouns.join()) &&
    !createFields.has(name);
  return [...fields]
    .filter(([, shape]) => (isScalar(shape) || shape.kinds.length === 0) && !isOnly(shape, "boolean"))
    .filter(([name, shape]) => !looksSecret(name, shape) && !isIssued(name))
    .map(([name]) => name);
}

function fitsType(key: Parameter, shape: Shape | undefined): boolean {
  return !(isOnly(key.shape, "number") && shape && isOnly(shape, "string"));
}

/** Some operations answer with the parent that they have added to. */
function repliesWithParent({ create, made, nouns }: Subject): boolean {
  const names = stemsOf(`${made?.path.at(-1) ?? ""} ${made?.shape.name ?? ""}`);
  const parents = nounsIn(create.route)
    .slice(0, -1)
    .map((noun) => stemsOf(noun).at(-1));
  return parents.includes(names.at(-1) ?? "") && !nouns.some((noun) => names.includes(noun));
}

/** Whether one of these words says what the object is. */
function isOfKind(words: readonly string[], { create, destroy = create, made }: Subject): boolean {
  const noun = plainName(nounsIn(destroy.route).at(-1) ?? "-");
  const kind = noun + plainName(made?.shape.name ?? "");
  return words.some((word) => kind.includes(singular(word).replace(/y$/, "")) || word.includes(singular(noun)));
}

function sameName(fields: Fields, key: Parameter, subject: Subject): string | undefined {
  const fit = namingFields(fields, subject).filter((name) => fitsType(key, fields.get(name)));
  return fit.find((name) => name === key.name) ?? fit.find((name) => plainName(name) === plainName(key.name));
}

/** `id` for `{hook_id}` of a hook, and not for `{user_id}` of a membership. */
function sameEnding(fields: Fields, key: Parameter, subject: Subject): string | undefined {
  const whole = plainName(key.name);
  return namingFields(fields, subject)
    .filter((name) => whole.endsWith(plainName(name)) && fitsType(key, fields.get(name)))
    .sort((a, b) => b.length - a.length)
    .find((name) => {
      const words = wordsOf(key.name.replace(new RegExp(`${wordsOf(name).join("[^a-z]*")}$`, "i"), ""));
      return (
        NAMING.flat()
          .concat("sid", "gid")
          .includes(wordsOf(name).at(-1) ?? "") && isOfKind(words, subject)
      );
    });
}

/** The fields that it could be, the likeliest first: by the parameter's name, then by its description. */
function likelyFields(fields: Fields, key: Parameter, subject: Subject): string[] {
  const hinted = [...wordsOf(key.name).toReversed(), ...wordsOf(key.description)].flatMap((word) =>
    NAMING.filter((row) => row.includes(word)).flatMap((row) => [word, ...row]),
  );
  const usable = namingFields(fields, subject).filter((name) => fitsType(key, fields.get(name)));
  const current = [false, true].flatMap((is) =>
    usable.filter((name) => Boolean(fields.get(name)?.isDeprecated) === is),
  );
  const byWord = (word: string): string[] => [
    ...current.filter((name) => plainName(name) === word),
    ...current.filter((name) => {
      const words = wordsOf(name);
      if (words.at(-1) !== word) return false;
      return isOfKind(words.slice(0, -1), subject) || (word === "name" && subject.createFields.has(name));
    }),
  ];
  const longer = current.filter(
    (name) => wordsOf(key.name).length > 1 && plainName(name).endsWith(plainName(key.name)),
  );
  const usual = NAMING.flat().flatMap(byWord);
  const alike = usual.filter((name) => fields.get(name)?.kinds.join() === key.shape.kinds.join());
  return [...new Set([...longer, ...[...new Set(hinted)].flatMap(byWord), ...alike, ...usual])];
}

/** The field of an object that has the value of its path's parameter. `others` is undefined if that is sure. */
export function keyFieldIn(fields: Fields, subject: Subject): { field?: string; others?: string[] } {
  const { key } = subject;
  const sure = key && (sameName(fields, key, subject) ?? sameEnding(fields, key, subject));
  if (!key || sure !== undefined) return { field: sure };
  const [field, ...others] = likelyFields(fields, key, subject);
  return { field, others };
}

/** An update may change an id that it takes, or one that the API makes from a name. */
function mayChange(field: string, { update, updateFields, createFields }: Subject): boolean {
  const last = wordsOf(field).at(-1) ?? "";
  if (!update || last.endsWith("id")) return false;
  const isDerived = !createFields.has(field) && /^(slug|name|path|key)$/.test(last);
  return updateFields.has(field) || (isDerived && ["name", "title"].some((name) => updateFields.has(name)));
}

function inReply(field: string, subject: Subject, replyPath: readonly string[]): Proposed {
  const path = joinPath([...((subject.made ?? subject.found)?.path ?? []), field]);
  return { idPath: path === joinPath([...replyPath, "id"]) ? undefined : path };
}

function inBody(field: string, subject: Subject): Proposed {
  const replaces = `id: the id is the body's '${field}', so a change of that replaces the object. If create's reply has it, set idPath in place of id.`;
  return { id: `{body.${field}}`, confirm: mayChange(field, subject) || !subject.update ? [] : [replaces] };
}

function ofCollection(subject: Subject, key: Parameter, replyPath: readonly string[]): Identified {
  const { create, made, found, createFields } = subject;
  const returned = fieldsOf(made?.shape);
  // A body may name the id, which the API otherwise chooses.
  const sent = new Map(
    [...createFields].filter(([name]) => name !== "id" || subject.inCreate?.shape.required.has(name)),
  );
  const isOfAnother = create.statuses.join() === "202" || repliesWithParent(subject);
  for (const match of [sameName, sameEnding]) {
    const [theirs, ours] = [isOfAnother ? undefined : match(returned, key, subject), match(sent, key, subject)];
    if (theirs !== undefined) return { field: theirs, proposed: inReply(theirs, subject, replyPath) };
    if (ours !== undefined) return { field: ours, proposed: inBody(ours, subject) };
  }
  const later = keyFieldIn(fieldsOf(found?.shape), subject).field;
  if (!made && !isOfAnother && create.replyHeaders.includes("location"))
    return { field: later, proposed: { idHeader: "Location" } };
  const guess = (proposed: Proposed, chosen: string, field?: string): Identified => ({
    field,
    proposed: {
      ...proposed,
      confirm: [
        `id: the document does not say what fills {${key.name}}. ${chosen} A wrong id orphans the object, or deletes another.`,
        ...(proposed.confirm ?? []),
      ],
    },
  });
  if (made && isScalar(made.shape)) return guess({ idPath: "" }, "It is taken to be the whole of create's reply.");
  const nested =
    shapeAt(made?.shape, ["metadata", key.name]) && joinPath([...(made?.path ?? []), "metadata", key.name]);
  if (nested) return guess({ idPath: nested }, `It is taken to be '${nested}' in create's reply.`);
  const [field, ...others] = likelyFields(made ? returned : fieldsOf(found?.shape), key, subject);
  const [ours, ...alsoOurs] = likelyFields(sent, key, subject).filter((name) => !made && (field ?? name) === name);
  if (ours !== undefined && wordsOf(key.name).at(-1) !== "id")
    return guess(inBody(ours, subject), `It is taken to be the body's '${ours}'.${orElse(alsoOurs)}`, ours);
  if (field !== undefined)
    return guess(
      inReply(field, subject, replyPath),
      `It is taken to be '${field}' in create's reply, which idPath can change.${orElse(others)}`,
      field,
    );
  return guess({}, "It is taken to be 'id' in create's reply, or else its Location. Otherwise set idPath or idHeader.");
}

export function idOf(subject: Subject, replyPath: readonly string[]): Identified {
  const { form, key, create, updateFields, inUpdate, createFields } = subject;
  if (!key) return { proposed: { id: wordsOf(nounsIn(create.route).at(-1) ?? "").join("-") || "root" } };
  if (form !== "collection") {
    const confirm = looksSecret(key.name, key.shape)
      ? [`id: {${key.name}} names the object and looks secret. An id is saved in state and printed.`]
      : [];
    return { proposed: { id: `{params.${key.name}}`, confirm } };
  }
  const { field, proposed } = ofCollection(subject, key, replyPath);
  if (field === undefined) return { proposed };
  if (mayChange(field, subject)) {
    const follows = `outputs.id: an update may change '${field}', so the id follows it, and is unknown in any plan that updates the object. That replaces a resource with this id in its path, unless it has replaceOnMove: false. Take this out if it is never renamed.`;
    const confirm = [...(proposed.confirm ?? []), follows];
    return { field, proposed: { ...proposed, outputs: { id: "changing string" }, confirm } };
  }
  const repeated = inUpdate?.shape.required.has(field) && !createFields.has(field) && updateFields.get(field);
  if (!repeated) return { field, proposed };
  const outputs = isOnly(repeated, "number") ? { id: "number" } : undefined;
  return { field, proposed: { ...proposed, outputs, requests: { update: { add: { [field]: "{id}" } } } } };
}
