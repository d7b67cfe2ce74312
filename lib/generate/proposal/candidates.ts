import { joinPath } from "../../values/field-path";
import { isObject, type Json, type JsonObject } from "../../values/json";
import { wordsOf } from "../../values/names";
import type { Operations } from "../document/operations";
import { nounsIn, parametersIn } from "../document/routes";
import { isClassName, pascalCase, stemsOf, UniqueNames } from "../names";
import type { Settings } from "../settings";
import { comparisonOf } from "./comparing";
import { type Group, groupsIn, type Skipped } from "./groups";
import type { Proposed } from "./guesses";
import { idOf } from "./ids";
import { outputsOf } from "./outputs";
import { readingOf, readsWhole } from "./reading";
import { requestsOf } from "./requests";
import { secretsOf } from "./secrets";
import { subjectOf } from "./subject";
import { updatingOf } from "./updating";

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
  const subject = subjectOf(group);
  const replyPath = (readsWhole(subject) ? (subject.found ?? subject.made) : subject.made)?.path ?? [];
  const id = idOf(subject, replyPath);
  const reading = readingOf(subject, id, replyPath);
  const { proposed, params } = requestsOf(subject, reading.operation);
  const secrets = secretsOf(subject);
  // These three cannot be the key of a rule.
  const plain = [...subject.fields].filter(
    ([name]) => !Object.hasOwn(secrets.secrets ?? {}, name) && !["", "*", "__proto__"].includes(name),
  );
  const settings = settingsFrom([
    id.proposed,
    { replyPath: joinPath(replyPath) || undefined },
    proposed,
    updatingOf(subject),
    reading.proposed,
    comparisonOf(subject, new Map(plain), reading.shape, id.field),
    secrets,
    outputsOf(subject, replyPath, id.field),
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
