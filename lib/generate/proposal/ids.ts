// What identifies an object: the field that fills the last parameter of its path, and those that are worth an output.
// A wrong id orphans the object, or deletes another.
import { joinPath } from "../../values/field-path";
import { wordsOf } from "../../values/names";
import { orElse, plainName, singular, stemsOf } from "../names";
import { lastNoun, nounsIn, type Parameter, parametersIn, parentRoutes } from "../operations";
import { fieldsOf, isOnly, isScalar, type Shape, shapeAt } from "../shapes";
import { hasId, type Located } from "./envelopes";
import type { Facts, Fields, Proposed } from "./facts";
import { looksSecret } from "./secrets";

/** What may name an object, the likeliest first. Each row has words for one thing. */
const ID_WORDS = [
  ["id", "pk", "uid", "uuid", "guid"],
  ["slug"],
  ["name"],
  ["username", "login"],
  ["number", "index", "iid"],
  ["key"],
  ["code"],
];

const WRONG_ID = "A wrong id orphans the object, or deletes another.";
const IDENTIFIER = /(^| )(id|uid|uuid|guid|gid|sid|arn)$|^number$/;
const UNFIT = /token|secret|session|key|passw|credential|auth|last|current|updated|modified|version|revision/;

export interface Identified {
  readonly proposed: Proposed;
  /** The field that has the id, in the object or in the body. */
  readonly field?: string;
}

/** Documents often give an id as a number in the path and as a text in the reply. */
function isIdOf(name: string, key: Parameter): boolean {
  return name === "id" && /^(id|pk)$/.test(key.name);
}

/** Whether a field is named for what the object is made under, as `account_id` is at `/accounts/{account}/sub-accounts`. */
function isParents(name: string, { create, nouns }: Facts): boolean {
  const owner = stemsOf(name).slice(0, -1).join("");
  const parents = parentRoutes(create.route).map((route) => stemsOf(lastNoun(route)).join(""));
  const isParameter = parametersIn(create.path).some((one) => plainName(one) === plainName(name));
  return owner !== "" && owner !== nouns.join("") && (isParameter || parents.includes(owner));
}

/** The fields that could fill `key`. An id is saved in state and printed, so a credential is never one. */
function namingFields(fields: Fields, key: Parameter, facts: Facts): string[] {
  const { nouns, createFields, form } = facts;
  const isIssued = (name: string): boolean =>
    /^(key|value|code)$/.test(plainName(name)) &&
    /key|token|secret|credential|password|session/.test(nouns.join()) &&
    !createFields.has(name);
  return [...fields]
    .filter(([, shape]) => (isScalar(shape) || shape.kinds.length === 0) && !isOnly(shape, "boolean"))
    .filter(([name, shape]) => isIdOf(name, key) || !(isOnly(key.shape, "number") && isOnly(shape, "string")))
    .filter(([name, shape]) => !looksSecret(name, shape) && !isIssued(name))
    .map(([name]) => name)
    .filter((name) => form !== "collection" || plainName(name) === plainName(key.name) || !isParents(name, facts));
}

/** Whether one of these words says what the object is. */
function isOfKind(words: readonly string[], { create, destroy = create, createReply }: Facts): boolean {
  const noun = plainName(nounsIn(destroy.route).at(-1) ?? "-");
  const kind = noun + plainName(createReply?.shape.name ?? "");
  return words.some((word) => kind.includes(singular(word).replace(/y$/, "")) || word.includes(singular(noun)));
}

function lastIsId(name: string): boolean {
  return wordsOf(name).at(-1) === "id";
}

function sameName(fields: Fields, key: Parameter, facts: Facts): string | undefined {
  const fit = namingFields(fields, key, facts);
  const spellings = [plainName(key.name), plainName(key.name).replace(/^pk$/, "id")];
  return (
    fit.find((name) => name === key.name) ??
    spellings.flatMap((one) => fit.filter((name) => plainName(name) === one))[0]
  );
}

/** `id` for `{hook_id}` of a hook, and not for `{user_id}` of a membership. Nor is `account_id` for `{sub_account_id}`. */
function sameEnding(fields: Fields, key: Parameter, facts: Facts): string | undefined {
  const whole = plainName(key.name);
  return namingFields(fields, key, facts)
    .filter((name) => whole.endsWith(plainName(name)))
    .filter((name) => wordsOf(name).length === 1 || !facts.createFields.has(name) || !lastIsId(name))
    .sort((a, b) => b.length - a.length)
    .find((name) => {
      const words = wordsOf(key.name.replace(new RegExp(`${wordsOf(name).join("[^a-z]*")}$`, "i"), ""));
      return (
        ID_WORDS.flat()
          .concat("sid", "gid")
          .includes(wordsOf(name).at(-1) ?? "") && isOfKind(words, facts)
      );
    });
}

/** The fields that it could be, the likeliest first: by the parameter's name, then by its description. */
function likelyFields(fields: Fields, key: Parameter, facts: Facts): string[] {
  const hinted = [...wordsOf(key.name).toReversed(), ...wordsOf(key.description)].flatMap((word) =>
    ID_WORDS.filter((row) => row.includes(word)).flatMap((row) => [word, ...row]),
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
  const usual = ID_WORDS.flat().flatMap(byWord);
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

/** The envelope around the object in a reply, if it has an id, as `{ id, result }` does. */
function envelopeOf(reply: Shape | undefined, object: Located | undefined): Located | undefined {
  const path = object?.path.slice(0, -1) ?? [];
  const shape = object?.path.length ? shapeAt(reply, path) : undefined;
  return shape && hasId(shape) ? { path, shape } : undefined;
}

/** `within` is the path of what has the field. */
function inReply(within: readonly string[], field: string, replyPath: readonly string[]): Proposed {
  const path = joinPath([...within, field]);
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

/** The paths in create's reply that are named as the object's id too, so that one of them and `field` is another's. */
function rivalsOf(field: string, { path, shape }: Located, facts: Facts): string[] {
  const { create, createReply, nouns } = facts;
  const isOwn = (name: string): boolean => [nouns.join(""), nouns.at(-1)].includes(stemsOf(name).join(""));
  const envelope = shape === createReply?.shape ? envelopeOf(create.reply, createReply) : undefined;
  const within = [...fieldsOf(shape)].flatMap(([name, inner]) => {
    if (isOwn(name) && inner.fields.has(field)) return [[...path, name, field]];
    const words = wordsOf(name);
    return create.route.includes("{}") &&
      !isParents(name, facts) &&
      words.at(-1) === plainName(field) &&
      isOwn(words.slice(0, -1).join(" "))
      ? [[...path, name]]
      : [];
  });
  return [...within, ...(envelope?.shape.fields.has(field) ? [[...envelope.path, field]] : [])].map(joinPath);
}

/** Below a parent, a reply must show that it is the object: by a field that was sent, or by one that read gives. */
function mayBeParent({ shape }: Located, { create, createReply, readReply, fields, nouns }: Facts): boolean {
  const names = [...(createReply ?? { shape }).shape.fields.keys()];
  const isShown = names.some((name) => fields.has(name) || (!lastIsId(name) && readReply?.shape.fields.has(name)));
  const isNamedSo = stemsOf(shape.name ?? "").includes(nouns.at(-1) ?? "");
  return create.route.includes("{}") && fields.size > 0 && names.length > 1 && !isShown && !isNamedSo;
}

function returnedId(field: string, place: Located, facts: Facts, replyPath: readonly string[]): Identified {
  const rivals = rivalsOf(field, place, facts);
  const isBare = wordsOf(field).length === 1;
  const doubt = `id: '${joinPath([...place.path, field])}' in create's reply is taken to fill {${facts.key?.name}}, and may be the id of something else, such as a parent.${orElse(rivals)} Correct it with idPath. ${WRONG_ID}`;
  const confirm = isBare && (rivals.length > 0 || mayBeParent(place, facts)) ? [doubt] : [];
  return { field, proposed: { ...inReply(place.path, field, replyPath), confirm } };
}

/** The id of a collection's object, where the document names it. */
function statedId(facts: Facts, key: Parameter, replyPath: readonly string[]): Identified | undefined {
  const { create, createReply, readReply } = facts;
  const isOfTask = create.statuses.join() === "202";
  const places = isOfTask
    ? []
    : [createReply, envelopeOf(create.reply, createReply)].filter((one) => one !== undefined);
  for (const match of [sameName, sameEnding]) {
    for (const place of places) {
      const theirs = match(fieldsOf(place.shape), key, facts);
      if (theirs !== undefined) return returnedId(theirs, place, facts, replyPath);
    }
    const ours = match(sentFields(facts), key, facts);
    if (ours !== undefined) return { field: ours, proposed: inBody(ours, facts) };
  }
  if (createReply || isOfTask || !create.replyHeaders.includes("location")) return undefined;
  return { field: keyFieldIn(fieldsOf(readReply?.shape), facts).field, proposed: { idHeader: "Location" } };
}

/** The likeliest fields of create's reply. Where it shows none, it is taken to be wrapped as read's is. */
function likelyInReply(facts: Facts, key: Parameter): { within: readonly string[]; fields: string[] } {
  const { create, read, createReply, readReply } = facts;
  const places = [createReply ?? readReply, envelopeOf(create.reply, createReply), envelopeOf(read?.reply, readReply)];
  const all = places.flatMap((one) =>
    one ? { within: one.path, fields: likelyFields(fieldsOf(one.shape), key, facts) } : [],
  );
  return all.find(({ fields }) => fields.length > 0) ?? { within: [], fields: [] };
}

/** The likeliest id of a collection's object, with a line to confirm. */
function guessedId(facts: Facts, key: Parameter, replyPath: readonly string[]): Identified {
  const { createReply, repliesWithParent } = facts;
  const guess = (proposed: Proposed, chosen: string, field?: string): Identified => ({
    field,
    proposed: {
      ...proposed,
      confirm: [
        `id: the document does not say what fills {${key.name}}. ${chosen} ${WRONG_ID}`,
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
  const { within, fields } = likelyInReply(facts, key);
  const [field, ...others] = fields;
  const [ours, ...alsoOurs] = likelyFields(sentFields(facts), key, facts).filter(
    (name) => !createReply && (field ?? name) === name,
  );
  if (ours !== undefined && !lastIsId(key.name))
    return guess(inBody(ours, facts), `It is taken to be the body's '${ours}'.${orElse(alsoOurs)}`, ours);
  if (repliesWithParent)
    return guess(
      { idHeader: "Location" },
      "Create answers with the parent, so it is taken to be in the Location header. Otherwise set id or idPath.",
      field,
    );
  if (field !== undefined)
    return guess(
      inReply(within, field, replyPath),
      `It is taken to be '${joinPath([...within, field])}' in create's reply, which idPath can change.${orElse(others)}`,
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
