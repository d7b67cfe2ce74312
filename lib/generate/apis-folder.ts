// The folder apis/ of a project: what is added to it, and the code that follows from it.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import * as v from "valibot";
import { withFieldsOf } from "../values/field-path";
import { decodeText, isObject, type JsonObject, printable } from "../values/json";
import { namesId } from "../values/placeholders";
import { codeOf, MARK } from "./classes";
import { JSON_SYNTAX, literal } from "./code-text";
import { describe, type Described } from "./described";
import { disagreementsOf, remarksOn, toAccept } from "./disagreements";
import { type ApiDocument, jsonIn, readDocument, readText, requireJson } from "./document";
import { CLASS_NAME_RULE, isClassName } from "./names";
import { Operations } from "./operations";
import { otherUpdates, unlockings } from "./other-ways";
import { type Candidate, candidatesIn } from "./proposal/candidates";
import { type ApiFile, ApiFileSchema, RULE, type Settings } from "./settings";

const FOLDER = "apis";
const SETTINGS = ".api.json";

export interface Addition {
  readonly name: string;
  readonly method: string;
  readonly path: string;
}

/** The code of one API, which is not written yet. */
export interface Generated {
  /** These two are paths from the project. */
  readonly source: string;
  readonly target: string;
  readonly code: string;
  readonly isStale: boolean;
  readonly classes: readonly string[];
  /** By resource that has no class yet, its guesses. */
  readonly unconfirmed: ReadonlyMap<string, readonly string[]>;
  /** With the document, less those that the settings have accepted. */
  readonly disagreements: readonly string[];
  readonly remarks: readonly string[];
}

/** A resource of a settings file, for `verify`. */
export interface GeneratedClass {
  /** What else the document offers for the update of a field or, without one, for destroy. */
  otherWays(field?: string): JsonObject[];
  /** Lays settings over its own, writes its code again, and gives the name of the file. */
  correct(settings: JsonObject): string;
}

function filesOf(api: string): Pick<Generated, "source" | "target"> {
  return { source: `${FOLDER}/${api}${SETTINGS}`, target: `${FOLDER}/${api}.ts` };
}

function candidatesFor(additions: readonly Addition[], document: ApiDocument, shown: string): Candidate[] {
  const operations = new Operations(document);
  const { candidates, skipped } = candidatesIn(operations);
  return additions.map(({ method, path }) => {
    const { name = `${method} ${path}` } = operations.reachedBy(method, path) ?? {};
    const candidate = candidates.find(({ create }) => create === name);
    if (candidate) return candidate;
    const reason = skipped.find(({ operation }) => operation === name)?.reason;
    const owner = candidates.find(({ read, update, destroy }) => [read, update, destroy].includes(name));
    if (owner) throw new Error(printable(`${name} is a part of ${owner.name}. Name its create, ${owner.create}.`));
    const problem = reason
      ? `${name} is no resource: ${reason}. You can write its settings by hand, or use api.call.`
      : `${shown} has no resource that ${name} creates. --list shows those that it has.`;
    throw new Error(printable(problem));
  });
}

/** Has each of those resources accept its disagreements with the document, and no others. Says whether that changed any. */
function acceptIn(file: ApiFile, document: ApiDocument, isMeant: (name: string) => boolean): boolean {
  const before = JSON.stringify(file);
  for (const resource of describe(file, new Operations(document)).filter(({ name }) => isMeant(name))) {
    const accepted = toAccept(resource);
    resource.own.accepted = accepted.length > 0 ? accepted : undefined;
  }
  return JSON.stringify(file) !== before;
}

export class ApisFolder {
  constructor(private readonly project: string) {}

  names(): string[] {
    const folder = join(this.project, FOLDER);
    const files = existsSync(folder) ? readdirSync(folder) : [];
    // macOS leaves a hidden twin of each file on some disks.
    return files
      .filter((file) => file.endsWith(SETTINGS) && !file.startsWith("."))
      .map((file) => file.slice(0, -SETTINGS.length))
      .sort();
  }

  /** Adds all of them or none, and gives the names that were there already, which stay as they are. */
  add(api: string, documentPath: string, additions: readonly Addition[]): { generated: Generated; kept: string[] } {
    const { source, target } = filesOf(api);
    const document = relative(this.project, resolve(documentPath)).replaceAll(sep, "/");
    const isNew = !existsSync(join(this.project, source));
    if (isNew && this.textOf(target)?.startsWith(MARK) === false)
      throw new Error(`${target} is not generated code, and would be overwritten. Choose another --name.`);
    const file: ApiFile = isNew ? { document, defaults: {}, resources: {} } : this.settingsIn(source);
    if (this.documentPath(file) !== resolve(documentPath))
      throw new Error(printable(`${source} reads ${file.document}. Change its "document", or choose another --name.`));
    const contents = readDocument(documentPath, documentPath);
    const candidates = candidatesFor(additions, contents, documentPath);
    const existing = describe(file, new Operations(contents));
    const kept: string[] = [];
    for (const [at, { name }] of additions.entries()) {
      const { create, settings } = candidates[at] as Candidate;
      const there = existing.find((one) => one.name === name);
      if (there && there.requests.create.operation?.name !== create)
        throw new Error(`${source} has another ${name} already. Nothing was changed. Choose another name.`);
      if (there) kept.push(name);
      else file.resources[name] = settings;
    }
    // Where a proposal goes beyond the document, it has a line to confirm.
    acceptIn(file, contents, (name) => !existing.some((one) => one.name === name));
    const generated = this.codeFrom(api, file, contents);
    if (kept.length < additions.length) this.save(source, file);
    return { generated, kept };
  }

  /** With `accepts`, the settings of the resources that it picks are first recorded as right where the document differs. */
  generate(api: string, accepts?: (resource: string) => boolean): Generated {
    const { source } = filesOf(api);
    const file = this.settingsIn(source);
    const shown = printable(file.document);
    if (!existsSync(this.documentPath(file)))
      throw new Error(`${source}: there is no file ${shown}. "document" is a path from the project's folder.`);
    const document = readDocument(this.documentPath(file), shown);
    if (accepts && acceptIn(file, document, accepts)) this.save(source, file);
    return this.codeFrom(api, file, document);
  }

  /** `path` tells classes of one name apart. */
  classNamed(name: string, path: string | undefined): GeneratedClass | undefined {
    const all = this.names()
      .map((api) => ({ api, file: this.settingsIn(filesOf(api).source) }))
      .filter(({ file }) => Object.hasOwn(file.resources, name));
    const [found, another] = all.length > 1 ? all.filter(({ file }) => file.resources[name]?.path === path) : all;
    if (!found || another) return undefined;
    const { api, file } = found;
    const operations = new Operations(readDocument(this.documentPath(file), printable(file.document)));
    const resource = describe(file, operations).find((one) => one.name === name) as Described;
    return {
      otherWays: (field) =>
        field === undefined ? unlockings(resource, operations) : otherUpdates(resource, operations, field),
      correct: (settings): string => {
        const { source, target } = filesOf(api);
        file.resources[name] = withFieldsOf(resource.own as JsonObject, settings) as Settings;
        // It has one way to its id.
        if (settings.idPath !== undefined) delete file.resources[name].idHeader;
        this.save(source, file);
        this.write(target, this.generate(api, (one) => one === name).code);
        return source;
      },
    };
  }

  /** By a rename, so that a run which is cut short leaves the file as it was. */
  write(path: string, text: string): void {
    const file = join(this.project, path);
    mkdirSync(join(this.project, FOLDER), { recursive: true });
    writeFileSync(`${file}.new`, text);
    renameSync(`${file}.new`, file);
  }

  private save(source: string, file: ApiFile): void {
    this.write(source, `${literal(file, JSON_SYNTAX, "", 3)}\n`);
  }

  private documentPath({ document }: ApiFile): string {
    return resolve(this.project, document.replaceAll("\\", "/"));
  }

  private settingsIn(source: string): ApiFile {
    return readApiFile(join(this.project, source), source);
  }

  /** Git may have given it CRLF. */
  private textOf(path: string): string | undefined {
    const file = join(this.project, path);
    return existsSync(file) ? decodeText(readFileSync(file)).replaceAll("\r\n", "\n") : undefined;
  }

  private codeFrom(api: string, file: ApiFile, document: ApiDocument): Generated {
    const { source, target } = filesOf(api);
    const resources = describe(file, new Operations(document));
    const code = codeOf(printable(source), file, resources);
    const confirmed = resources.filter(({ own }) => !own.confirm?.length);
    return {
      source,
      target,
      code,
      isStale: this.textOf(target) !== code,
      classes: confirmed.map(({ name }) => name),
      unconfirmed: new Map(
        resources.flatMap(({ name, own: { confirm = [] } }) => (confirm.length > 0 ? [[name, confirm]] : [])),
      ),
      disagreements: confirmed.flatMap((one) => disagreementsOf(one).map((line) => `${one.name}: ${line}`)),
      remarks: confirmed.flatMap((one) => remarksOn(one).map((line) => `${one.name}: ${line}`)),
    };
  }
}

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
  if (id === undefined && namesId(path))
    return 'has {id} in "path", so it needs an "id", such as "{params.name}". Give a parent\'s id another name.';
  if (id !== undefined && /[{}]/.test(id.replace(/^\{(params|body)\..+\}$/s, "")))
    return 'has an "id" that is neither a plain text, "{params.x}" nor "{body.x}".';
  return Object.values(compare).every((rule) => RULE.test(rule)) ? undefined : 'has an unknown rule in "compare".';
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
