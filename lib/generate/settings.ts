// What apis/*.api.json may say. Whatever a generated class sends comes from here, and nothing of it from the document.
import * as v from "valibot";
import { isObject } from "../values/json";

const RULES = ["exact", "strict", "ignore", "masked", "unordered", "json", "sha256", "opaqueHash"];
/** "masked" may be followed by its character. */
export const RULE = new RegExp(`^(${RULES.join("|")}|masked \\S)$`, "u");
export const OUTPUT = /^(?:(changing|sensitive) )?(plain )?(string|number|boolean|json)$/;

const oneOf = (words: readonly string[]): string => words.map((word) => `"${word}"`).join(" or ");

function word<Word extends string>(...words: Word[]): v.OptionalSchema<v.GenericSchema<Word>, undefined> {
  return v.optional(v.picklist(words, oneOf(words)));
}

/** Valibot takes a list for an object. */
function object<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.StrictObjectSchema<Entries, undefined>>> {
  return v.pipe(v.custom<object>(isObject, "an object"), v.strictObject(entries, Object.keys(entries).join(", ")));
}

function map<T>(of: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, Record<string, T>> {
  return v.pipe(v.custom<Record<string, unknown>>(isObject, "an object"), v.record(v.string(), of));
}

/** Unlike a union, it keeps the place of a mistake within the value. */
function falseOr<T>(schema: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, T | false> {
  return v.lazy((value) => (value === false ? v.literal(false) : schema));
}

const string = v.string("a string");
const text = v.optional(string);
const flag = v.optional(v.boolean("true or false"));
const names = v.optional(v.array(string, "a list of strings"));
const path = v.pipe(string, v.startsWith("/", 'a path that starts with "/"'));
const method = v.pipe(string, v.regex(/^[A-Za-z]+$/, 'an HTTP method, such as "PATCH"'));
const duration = v.optional(v.union([v.string(), v.number()], 'a number of seconds, or a text such as "5m"'));
const match = v.optional(map(v.unknown()));
const status = v.optional(v.union([v.number(), v.array(v.number())], "an HTTP status, or a list of them"));
const reply = object({ status, when: match });

const find = v.optional(object({ in: text, where: match, next: text }));

const OF_ANY_REQUEST = {
  query: v.optional(map(v.union([v.string(), v.number(), v.boolean()], "a string, a number or a boolean"))),
  headers: v.optional(map(string)),
  bodyPath: text,
  encoding: word("json", "form", "multipart", "text"),
  wait: v.optional(falseOr(object({ url: text, until: match, failOn: match }))),
  ok: v.optional(reply),
};
const send = word("all", "changes", "merged");
const OF_BEFORE = {
  ...OF_ANY_REQUEST,
  method: v.optional(method),
  path: text,
  body: v.optional(v.unknown()),
  add: match,
};
const request = object({
  ...OF_BEFORE,
  send,
  omit: names,
  carry: names,
  find,
  before: v.optional(v.array(object(OF_BEFORE), "a list of requests")),
});
export type RequestSettings = v.InferOutput<typeof request>;

const DEFAULTS = {
  ...OF_ANY_REQUEST,
  send,
  methods: v.optional(
    object({
      create: v.optional(method),
      update: v.optional(falseOr(method)),
      read: v.optional(method),
      destroy: v.optional(method),
    }),
  ),
  idPath: text,
  idHeader: text,
  replyPath: text,
  read: flag,
  gone: v.optional(v.lazy((value) => (Array.isArray(value) ? v.array(reply) : reply))),
  ifExists: word("fail", "overwrite"),
  replaceOnMove: flag,
  retain: flag,
  preventDestroy: flag,
  tokenHeader: text,
  tokenPrefix: text,
  timeout: duration,
  retry: v.optional(
    v.lazy((value) =>
      typeof value === "number"
        ? v.number()
        : object({ attempts: v.optional(v.number("a number")), delay: duration, status }),
    ),
  ),
};

const SettingsSchema = object({
  path,
  objectPath: v.optional(path),
  /** These two are a text, or stand for a prop of the class, as `{params.x}` and `{body.x}` do. */
  params: v.optional(map(string)),
  id: text,
  ...DEFAULTS,
  requests: v.optional(
    object({
      create: v.optional(request),
      read: v.optional(request),
      update: v.optional(falseOr(request)),
      destroy: v.optional(falseOr(request)),
    }),
  ),
  find,
  readAs: v.optional(map(string)),
  compare: v.optional(map(v.pipe(string, v.regex(RULE, oneOf(RULES))))),
  replaceOn: names,
  ignoreChanges: names,
  /** The paths in the body at which a text, such as another object's id, is sent as a number. */
  numbers: names,
  /** False says that a field only looks like a secret. */
  secrets: v.optional(map(falseOr(object({ at: text })))),
  outputs: v.optional(
    map(
      v.pipe(
        string,
        v.regex(
          OUTPUT,
          '"string", "number", "boolean" or "json", which "changing " or "sensitive ", and then "plain ", may come before',
        ),
      ),
    ),
  ),
  confirm: names,
  /** Where the settings are known to differ from the document, and are right. */
  accepted: names,
});
export type Settings = v.InferOutput<typeof SettingsSchema>;

export const ApiFileSchema = object({
  document: string,
  defaults: v.optional(object(DEFAULTS)),
  resources: map(SettingsSchema),
});
export type ApiFile = v.InferOutput<typeof ApiFileSchema>;
