import { joinPath } from "../../values/field-path";
import { isObject, type Json, type JsonObject } from "../../values/json";
import { wordsOf } from "../../values/names";
import { isClassName, pascalCase, stemsOf, UniqueNames } from "../names";
import { nounsIn, type Operations, parametersIn } from "../operations";
import type { Settings } from "../settings";
import { factsOf, type Proposed } from "./facts";
import { type Group, groupsIn, type Skipped } from "./groups";
import { idOf, outputsOf } from "./ids";
import { comparisonOf, readingOf, readsWhole } from "./reading";
import { requestsOf, updatingOf } from "./requests";
import { secretsOf } from "./secrets";
import { typingOf } from "./typing";

/** A resource that a document seems to have. Its operations are each a method and a path. */
export interface Candidate {
  readonly name: string;
  readonly create: string;
  readonly read?: string;
  readonly update?: string;
  readonly destroy?: string;
  readonly params: readonly string[];
  readonly settings: Settings;
}

/** Those that a reader looks for first. */
const FIRST = ["path", "objectPath", "params", "id", "idPath", "idHeader", "methods"];

/** One object of what the rules propose, without what says nothing. An empty object says something only as a secret, or as `find`. */
function joined(parts: readonly JsonObject[], keepsEmpty = false): JsonObject {
  const entries = [...new Set(parts.flatMap((part) => Object.keys(part)))].flatMap((key): [string, Json][] => {
    const values = parts.flatMap((part) => (Object.hasOwn(part, key) && part[key] !== undefined ? [part[key]] : []));
    const [first] = values;
    if (Array.isArray(first)) return values.flat().length > 0 ? [[key, values.flat()]] : [];
    if (!isObject(first)) return first === undefined ? [] : [[key, first]];
    const inner = joined(values.filter(isObject), key === "secrets");
    return keepsEmpty || key === "find" || Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(entries);
}

function settingsFrom(parts: readonly Proposed[]): Settings {
  const { confirm = [], ...all } = joined(parts as JsonObject[]);
  const first = FIRST.filter((key) => key in all).map((key) => [key, all[key]]);
  return { ...Object.fromEntries(first), ...all, confirm } as Settings;
}

function proposalFor(group: Group): Omit<Candidate, "name"> {
  const facts = factsOf(group);
  const replyPath = (readsWhole(facts) ? (facts.readReply ?? facts.createReply) : facts.createReply)?.path ?? [];
  const id = idOf(facts, replyPath);
  const reading = readingOf(facts, id, replyPath);
  const { proposed, params } = requestsOf(facts, reading.operation);
  const secrets = secretsOf(facts);
  // These three cannot be the key of a rule.
  const plain = [...facts.fields].filter(
    ([name]) => !Object.hasOwn(secrets.secrets ?? {}, name) && !["", "*", "__proto__"].includes(name),
  );
  const settings = settingsFrom([
    id.proposed,
    { replyPath: joinPath(replyPath) || undefined },
    proposed,
    updatingOf(facts),
    reading.proposed,
    comparisonOf(facts, new Map(plain), reading, id.field),
    secrets,
    typingOf(facts),
    outputsOf(facts, replyPath, id.field),
  ]);
  const { create, update, destroy } = group;
  return {
    create: create.name,
    read: reading.operation?.name,
    update: update?.name,
    destroy: destroy?.name,
    params,
    settings,
  };
}

/** `RepoLabel` for `/repos/{owner}/{repo}/labels`. A setting keeps its plural. */
function nameOf({ create, form }: Group, names: UniqueNames): string {
  const nouns = nounsIn(create.route).filter((noun) => !/^(apis?|rest|v\d\w*|[\d.-]+)$/i.test(noun));
  const words = nouns.flatMap((noun, at) =>
    (form === "setting" && create.route.endsWith(noun) && at === nouns.length - 1 ? wordsOf : stemsOf)(noun),
  );
  const plain = pascalCase(words.filter((word, at) => word !== words[at - 1]).slice(-8));
  const name = isClassName(plain) ? plain : `Resource${plain}`;
  const key = pascalCase(wordsOf(parametersIn(create.path).at(-1) ?? ""));
  return names.take(names.has(name) && key ? `${name}By${key}` : name);
}

export function candidatesIn(operations: Operations): { candidates: Candidate[]; skipped: Skipped[] } {
  const { groups, skipped } = groupsIn(operations);
  const names = new UniqueNames();
  return { candidates: groups.map((group) => ({ name: nameOf(group, names), ...proposalFor(group) })), skipped };
}
