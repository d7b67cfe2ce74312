// What identifies an object: the field that fills the last parameter of its path, and those that are worth an output.
// A wrong id orphans the object, or deletes another.
import { joinPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import { orElse, plainName, singular, stemsOf } from "../names";
import { lastNoun, nounsIn, type Parameter } from "../operations";
import { fieldsOf, isOnly, isScalar, type Shape, shapeAt } from "../shapes";
import type { Facts, Proposed } from "./facts";
import { looksSecret } from "./secrets";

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

const IDENTIFIER = /(^| )(id|uid|uuid|guid|gid|sid|arn)$|^number$/;
const UNFIT = /token|secret|session|key|passw|credential|auth|last|current|updated|modified|version|revision/;

type Fields = ReadonlyMap<string, Shape>;

export interface Identified {
  readonly proposed: Proposed;
  /** The field that has the id, in the object or in the body. */
  readonly field?: string;
}

/** The fields that could fill `key`. An id is saved in state and printed, so a credential is never one. */
function namingFields(fields: Fields, key: Parameter, { nouns, createFields }: Facts): string[] {
  const isIssued = (name: string): boolean =>
    /^(key|value|code)$/.test(plainName(name)) &&
    /key|token|secret|credential|password|session/.test(nouns.join()) &&
    !createFields.has(name);
  return [...fields]
    .filter(([, shape]) => (isScalar(shape) || shape.kinds.length === 0) && !isOnly(shape, "boolean"))
    .filter(([, shape]) => !(isOnly(key.shape, "number") && isOnly(shape, "string")))
    .filter(([name, shape]) => !looksSecret(name, shape) && !isIssued(name))
    .map(([name]) => name);
}

/** Some operations answer with the parent that they have added to. */
function repliesWithParent({ create, createReply, nouns }: Facts): boolean {
  const names = stemsOf(`${createReply?.path.at(-1) ?? ""} ${createReply?.shape.name ?? ""}`);
  const parents = nounsIn(create.route)
    .slice(0, -1)
    .map((noun) => stemsOf(noun).at(-1));
  return parents.includes(names.at(-1) ?? "") && !nouns.some((noun) => names.includes(noun));
}

/** Whether one of these words says what the object is. */
function isOfKind(words: readonly string[], { create, destroy = create, createReply }: Facts): boolean {
  const noun = plainName(nounsIn(destroy.route).at(-1) ?? "-");
  const kind = noun + plainName(createReply?.shape.name ?? "");
  return words.some((word) => kind.includes(singular(word).replace(/y$/, "")) || word.includes(singular(noun)));
}

function sameName(fields: Fields, key: Parameter, facts: Facts): string | undefined {
  const fit = namingFields(fields, key, facts);
  return fit.find((name) => name === key.name) ?? fit.find((name) => plainName(name) === plainName(key.name));
}

/** `id` for `{hook_id}` of a hook, and not for `{user_id}` of a membership. */
function sameEnding(fields: Fields, key: Parameter, facts: Facts): string | undefined {
  const whole = plainName(key.name);
  return namingFields(fields, key, facts)
    .filter((name) => whole.endsWith(plainName(name)))
    .sort((a, b) => b.length - a.length)
    .find((name) => {
      const words = wordsOf(key.name.replace(new RegExp(`${wordsOf(name).join("[^a-z]*")}$`, "i"), ""));
      return (
        NAMING.flat()
          .concat("sid", "gid")
          .includes(wordsOf(name).at(-1) ?? "") && isOfKind(words, facts)
      );
    });
}

/** The fields that it could be, the likeliest first: by the parameter's name, then by its description. */
function likelyFields(fields: Fields, key: Parameter, facts: Facts): string[] {
  const hinted = [...wordsOf(key.name).toReversed(), ...wordsOf(key.description)].flatMap((word) =>
    NAMING.filter((row) => row.includes(word)).flatMap((row) => [word, ...row]),
  );
  const usable = namingFields(fields, key, facts);
  const current = [false, true].flatMap((is) =>
    usable.filter((name) => Boolean(fields.get(name)?.isDeprecated) === is),
  );
  const byWord = (word: string): string[] => [
    ...current.filter((name) => plainName(name) === word),
    ...current.filter((name) => {
      const words = wordsOf(name);
      if (words.at(-1) !== word) return false;
      return isOfKind(words.slice(0, -1), facts) || (word === "name" && facts.createFields.has(name));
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
export function keyFieldIn(fields: Fields, facts: Facts): { field?: string; others?: string[] } {
  const { key } = facts;
  const sure = key && (sameName(fields, key, facts) ?? sameEnding(fields, key, facts));
  if (!key || sure !== undefined) return { field: sure };
  const [field, ...others] = likelyFields(fields, key, facts);
  return { field, others };
}

/** An update may change an id that it takes, or one that the API makes from a name. */
function mayChange(field: string, { update, updateFields, createFields }: Facts): boolean {
  const last = wordsOf(field).at(-1) ?? "";
  if (!update || last.endsWith("id")) return false;
  const isDerived = !createFields.has(field) && /^(slug|name|path|key)$/.test(last);
  return updateFields.has(field) || (isDerived && ["name", "title"].some((name) => updateFields.has(name)));
}

function inReply(field: string, facts: Facts, replyPath: readonly string[]): Proposed {
  const path = joinPath([...((facts.createReply ?? facts.readReply)?.path ?? []), field]);
  return { idPath: path === joinPath([...replyPath, "id"]) ? undefined : path };
}

function inBody(field: string, facts: Facts): Proposed {
  const replaces = `id: the id is the body's '${field}', so a change of that replaces the object. If create's reply has it, set idPath in place of id.`;
  return { id: `{body.${field}}`, confirm: mayChange(field, facts) || !facts.update ? [] : [replaces] };
}

/** The fields of create's body that may name the object. It may have the id, which the API otherwise chooses. */
function sentFields({ createFields, createBody }: Facts): Fields {
  return new Map([...createFields].filter(([name]) => name !== "id" || createBody?.shape.required.has(name)));
}

/** The id of a collection's object, where the document leaves no doubt of it. */
function statedId(facts: Facts, key: Parameter, replyPath: readonly string[]): Identified | undefined {
  const { create, createReply, readReply } = facts;
  const isOfAnother = create.statuses.join() === "202" || repliesWithParent(facts);
  const returned = fieldsOf(isOfAnother ? undefined : createReply?.shape);
  for (const match of [sameName, sameEnding]) {
    const [theirs, ours] = [match(returned, key, facts), match(sentFields(facts), key, facts)];
    if (theirs !== undefined) return { field: theirs, proposed: inReply(theirs, facts, replyPath) };
    if (ours !== undefined) return { field: ours, proposed: inBody(ours, facts) };
  }
  if (createReply || isOfAnother || !create.replyHeaders.includes("location")) return undefined;
  return { field: keyFieldIn(fieldsOf(readReply?.shape), facts).field, proposed: { idHeader: "Location" } };
}

/** The likeliest id of a collection's object, with a line to confirm. */
function guessedId(facts: Facts, key: Parameter, replyPath: readonly string[]): Identified {
  const { createReply, readReply } = facts;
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
  if (createReply && isScalar(createReply.shape))
    return guess({ idPath: "" }, "It is taken to be the whole of create's reply.");
  if (createReply && shapeAt(createReply.shape, ["metadata", key.name])) {
    const idPath = joinPath([...createReply.path, "metadata", key.name]);
    return guess({ idPath }, `It is taken to be '${idPath}' in create's reply.`);
  }
  const [field, ...others] = likelyFields(fieldsOf((createReply ?? readReply)?.shape), key, facts);
  const [ours, ...alsoOurs] = likelyFields(sentFields(facts), key, facts).filter(
    (name) => !createReply && (field ?? name) === name,
  );
  if (ours !== undefined && wordsOf(key.name).at(-1) !== "id")
    return guess(inBody(ours, facts), `It is taken to be the body's '${ours}'.${orElse(alsoOurs)}`, ours);
  if (field !== undefined)
    return guess(
      inReply(field, facts, replyPath),
      `It is taken to be '${field}' in create's reply, which idPath can change.${orElse(others)}`,
      field,
    );
  return guess({}, "It is taken to be 'id' in create's reply, or else its Location. Otherwise set idPath or idHeader.");
}

export function idOf(facts: Facts, replyPath: readonly string[]): Identified {
  const { form, key, create, updateFields, updateBody, createFields } = facts;
  if (!key) return { proposed: { id: wordsOf(lastNoun(create.route)).join("-") || "root" } };
  if (form !== "collection") {
    const confirm = looksSecret(key.name, key.shape)
      ? [`id: {${key.name}} names the object and looks secret. An id is saved in state and printed.`]
      : [];
    return { proposed: { id: `{params.${key.name}}`, confirm } };
  }
  const { field, proposed } = statedId(facts, key, replyPath) ?? guessedId(facts, key, replyPath);
  if (field === undefined) return { proposed };
  if (mayChange(field, facts)) {
    const follows = `outputs.id: an update may change '${field}', so the id follows it. A rename replaces a resource with this id in its path, unless it has replaceOnMove: false. Take this out if it is never renamed.`;
    const confirm = [...(proposed.confirm ?? []), follows];
    return { field, proposed: { ...proposed, outputs: { id: "changing string" }, confirm } };
  }
  const repeated = updateBody?.shape.required.has(field) && !createFields.has(field) && updateFields.get(field);
  if (!repeated) return { field, proposed };
  const outputs = isOnly(repeated, "number") ? { id: "number" } : undefined;
  return { field, proposed: { ...proposed, outputs, requests: { update: { add: { [field]: "{id}" } } } } };
}

/** Outputs are saved in state, and any text in a reply may be a credential, a URL too. So only identifiers are proposed. */
export function outputsOf({ createReply, fields }: Facts, replyPath: readonly string[], idField?: string): Proposed {
  const returned =
    createReply && joinPath(createReply.path) === joinPath(replyPath) ? [...fieldsOf(createReply.shape)] : [];
  const entries = returned.flatMap(([name, shape]) => {
    const words = wordsOf(name).join(" ");
    const isFit = /^[A-Za-z]\w*$/.test(name) && IDENTIFIER.test(words) && !UNFIT.test(words) && !shape.isMarkedSecret;
    const isNews = name !== "id" && name !== idField && !fields.has(name);
    return isFit && isNews && (isOnly(shape, "string") || isOnly(shape, "number")) ? [[name, shape.kinds.join()]] : [];
  });
  return { outputs: Object.fromEntries(entries) as Record<string, string> };
}
