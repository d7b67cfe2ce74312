// Reads and writes apis/<name>.api.json.
import * as v from "valibot";
import { isObject } from "../values/json";
import { printable } from "../values/printable";
import { JSON_SYNTAX, literal } from "./code/text";
import { jsonIn, readText, requireJson } from "./document/files";
import { isClassName } from "./names";
import { type ApiFile, ApiFileSchema, RULES, type Settings } from "./settings";

export const CLASS_NAME_RULE =
  'A class name starts with a capital letter, has only letters, digits and "_", and is not "Object".';

function inWords({ path, type, expected, input, message }: v.GenericIssue): string {
  const keys = path?.map(({ key }) => String(key)) ?? [];
  const [owner, last] = [keys.slice(0, -1).join(".") || "the file", keys.at(-1)];
  if (type !== "strict_object") return `${keys.join(".") || "the file"} must be ${message}.`;
  if (expected !== "never" && input === undefined) return `${owner} needs "${last}".`;
  const near = message.split(", ").find((name) => name.toLowerCase() === last?.toLowerCase());
  return `${owner} has no setting "${last}". ${near ? `Write "${near}"` : `It takes: ${message}`}.`;
}

/** What the schema cannot see. It passes over a key such as `constructor`. */
function problemOf(name: string, settings: Settings): string | undefined {
  if (!isClassName(name) || !isObject(settings)) return `is no class. ${CLASS_NAME_RULE}`;
  const { id, idPath, idHeader, path, compare = {}, replaceOn = [], ignoreChanges = [] } = settings;
  const ways = Object.entries({ id, idPath, idHeader }).flatMap(([way, value]) => (value === undefined ? [] : [way]));
  const twice = replaceOn.find((field) => ignoreChanges.includes(field));
  if (ways.length > 1) return `has "${ways.join('" and "')}". Keep one.`;
  if (twice !== undefined) return `has "${twice}" in "replaceOn" and "ignoreChanges". Keep one.`;
  if (id === undefined && /\{\+?id\}/.test(path))
    return 'has {id} in "path", so it needs an "id", such as "{params.name}". Give a parent\'s id another name.';
  if (id !== undefined && /[{}]/.test(id.replace(/^\{(params|body)\..+\}$/s, "")))
    return 'has an "id" that is neither a plain text, "{params.x}" nor "{body.x}".';
  return Object.values(compare).every((rule) => RULES.includes(rule)) ? undefined : 'has an unknown rule in "compare".';
}

export function readApiFile(path: string, shown: string): ApiFile {
  const text = readText(path, shown);
  requireJson(text, shown);
  const file = jsonIn(text, shown) as ApiFile;
  const [issue] = v.safeParse(ApiFileSchema, file).issues ?? [];
  if (issue) throw new Error(printable(`${shown}: ${inWords(issue)}`));
  for (const [name, settings] of Object.entries(file.resources)) {
    const problem = problemOf(name, settings);
    if (problem) throw new Error(printable(`${shown}: resources.${name} ${problem}`));
  }
  return file;
}

export function apiFileText(file: ApiFile): string {
  return `${literal(file, JSON_SYNTAX, "", 3)}\n`;
}
