import { Token } from "cdktf";
import { Construct } from "constructs";
import * as v from "valibot";
import { KEEP_SECRETS_OUT } from "../../synth/blocks/references";
import { hasReference } from "../../synth/terraform/capture";
import { isPlainObject } from "../../values/json";
import { urlProblem } from "../../values/url-policy";
import { isReserved, type Prefix, variableName } from "../../values/variables";
import type { Duration } from "./duration";
import { type Place, refuseCredentials } from "./plain-credentials";

/** A schema for each prop, so that a new prop without one does not compile. */
export type PropSchemas<Props> = { readonly [Name in keyof Required<Props>]: v.GenericSchema };

/** Text, or a Terraform reference. */
export const text: v.GenericSchema = v.custom(
  (value) => typeof value === "string" || Token.isUnresolved(value),
  "a string",
);
export const plainText: v.GenericSchema = v.string("a string");
export const flag: v.GenericSchema = v.boolean("true or false");
export const count: v.GenericSchema = v.message(
  v.pipe(v.number(), v.integer(), v.minValue(1)),
  "a whole number from 1",
);
export const names: v.GenericSchema = v.message(v.array(v.string()), "a list of strings");
export const list: v.GenericSchema = v.array(v.unknown(), "a list");
export const object: v.GenericSchema = v.custom(
  (value) => typeof value === "object" && !Array.isArray(value),
  "an object",
);
/** For a prop that the code which reads it checks, with a better message. */
export const checkedLater: v.GenericSchema = v.unknown();

export function oneOf(...words: string[]): v.GenericSchema {
  return v.picklist(words, words.map((word) => `"${word}"`).join(" or "));
}

/** For a prop that must be given. */
export function required(schema: v.GenericSchema): v.GenericSchema {
  return v.nonOptional(schema);
}

/** For a prop that is saved in state, where a credential in plain text is refused. `place` chooses the advice. */
export function saved(place: Place | ((value: unknown) => Place), schema = checkedLater): v.GenericSchema {
  return v.pipe(schema, v.metadata({ place }));
}

function parseProp(value: unknown, schema: v.GenericSchema, name: string, where: string): unknown {
  const [issue] = v.safeParse(schema, value).issues ?? [];
  if (issue) throw new Error(`${where}: "${name}" must be ${issue.message}, and is of type ${typeof value}.`);
  const { place } = v.getMetadata(schema) as { place?: Parameters<typeof saved>[0] };
  if (!place) return value;
  // A colon follows the construct's path, and a dot each prop.
  const path = where.includes(": ") ? `${where}.${name}` : `${where}: ${name}`;
  return refuseCredentials(value, path, typeof place === "function" ? place(value) : place);
}

/**
 * Checks props against their schemas, and gives them without those that are null or undefined. Apps are often run without
 * a type check, and neither a misspelt `retain` nor `retain: "false"` may pass. No message quotes a value.
 */
export function parseProps<Props extends object>(props: Props, schemas: PropSchemas<Props>, where: string): Props {
  if (props === null || !v.is(object, props)) throw new Error(`${where} must be an object of props.`);
  const known: Readonly<Record<string, v.GenericSchema>> = schemas;
  const stray = Object.entries(props).find(([name, value]) => value !== undefined && !Object.hasOwn(known, name));
  if (stray) {
    const near = Object.keys(known).find((name) => name.toLowerCase() === stray[0].toLowerCase());
    const help = near ? `Write "${near}"` : `It takes: ${Object.keys(known).join(", ")}`;
    throw new Error(`${where} has no prop "${stray[0]}". ${help}.`);
  }
  const given = Object.entries(known).flatMap(([name, schema]) => {
    const value: unknown = props[name as keyof Props] ?? undefined;
    if (value === undefined && schema.type === "non_optional") throw new Error(`${where} needs "${name}".`);
    return value === undefined ? [] : [[name, parseProp(value, schema, name, where)] as const];
  });
  return Object.fromEntries(given) as Props;
}

export const SECRET_MARK = Symbol.for("cdktf-scripted/Secret");
export const BROKER_MARK = Symbol.for("cdktf-scripted/TokenBroker");
export const UPLOAD_MARK = Symbol.for("cdktf-scripted/Upload");

export function isMarked(value: unknown, mark: symbol): boolean {
  return typeof value === "object" && value !== null && mark in value;
}

/** Refuses what is not JSON or a reference, and secrets above all. `where` is a construct's path and a prop. */
export function checkJson(value: unknown, where: string): void {
  if (isMarked(value, SECRET_MARK)) throw new Error(`${where} is a Secret, ${KEEP_SECRETS_OUT}.`);
  if (isMarked(value, UPLOAD_MARK))
    throw new Error(`${where} is an Upload, which can stand only in the "body" of a RestResource or of a call.`);
  if (value === undefined || value === null || Token.isUnresolved(value)) return;
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  if (!Array.isArray(value) && !isPlainObject(value)) {
    const advice = Construct.isConstruct(value) ? "Pass one of its attributes, such as .value" : "Convert it first";
    throw new Error(`${where} is not a JSON value or a Terraform reference. ${advice}.`);
  }
  for (const [key, item] of Object.entries(value)) checkJson(item, `${where}.${key}`);
}

/** Drops the fields that are undefined, so that they cover nothing when the rest is laid over other settings. */
export function defined<T extends object>(values: T | undefined): T {
  return Object.fromEntries(Object.entries(values ?? {}).filter(([, value]) => value !== undefined)) as T;
}

/** Checks an object whose keys must be known at synth, and drops its undefined fields. */
export function namedValues<T>(values: Readonly<Record<string, T | undefined>> = {}, where: string): Record<string, T> {
  if (!isPlainObject(values) || Token.isUnresolved(values) || Object.keys(values).some(hasReference)) {
    throw new Error(`${where} must be an object with fixed keys. Put a Terraform map under one key of it.`);
  }
  return defined(values) as Record<string, T>;
}

/** Refuses two names that would give a script one variable. */
export function checkVariableNames(prefix: Prefix, names: readonly string[], where: string): void {
  const taken = new Map<string, string>();
  for (const name of names) {
    const variable = variableName(prefix, name);
    const other = taken.get(variable);
    if (other !== undefined)
      throw new Error(`${where}: "${other}" and "${name}" would both be ${variable}. Rename one.`);
    taken.set(variable, name);
  }
}

/** Refuses a name that a user may not give a script's variable. */
export function checkOwnVariable(name: string, where: string): void {
  if (!/^[A-Za-z_]\w*$/.test(name))
    throw new Error(`${where}: "${name}" is not a valid name for an environment variable.`);
  if (isReserved(name)) throw new Error(`${where}: ${name} is reserved by the script contract. Choose another name.`);
}

const UNITS: Readonly<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600 };
/** Timers overflow a little above this. */
const LONGEST = 24 * 24 * 3600;

export function toSeconds(duration: Duration | undefined, where: string): number | undefined {
  if (duration === undefined) return undefined;
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)?$/.exec(String(duration).trim()) ?? [];
  const seconds = Number(amount) * (UNITS[unit] ?? NaN);
  if (seconds > 0 && seconds <= LONGEST) return seconds;
  throw new Error(
    `${where} must be a number of seconds or a text such as "90s" or "5m", above zero and up to 24 days.`,
  );
}

/** The agent checks a URL that only Terraform knows. */
export function checkUrl(url: string | undefined, allowHttp: boolean | undefined, where: string): void {
  const problem = hasReference(url) ? undefined : urlProblem(url ?? "", allowHttp);
  if (problem) throw new Error(`${where} ${problem}.`);
}
