import { Token } from "cdktf";
import { Construct } from "constructs";
import { KEEP_SECRETS_OUT } from "../../synth/secrets/stored-values";
import { hasReference } from "../../synth/terraform/capture";
import { isPlainObject } from "../../values/json";
import { urlProblem } from "../../values/url-policy";
import { isReserved, type Prefix, variableName } from "../../values/variables";

export const SECRET_MARK = Symbol.for("cdktf-scripted/Secret");

export function isMarked(value: unknown, mark: symbol): boolean {
  return typeof value === "object" && value !== null && mark in value;
}

/** Refuses what is not JSON or a reference, and secrets above all. `where` is a construct's path and a prop. */
export function checkJson(value: unknown, where: string): void {
  if (isMarked(value, SECRET_MARK)) throw new Error(`${where} is a Secret, ${KEEP_SECRETS_OUT}.`);
  if (value === undefined || value === null || Token.isUnresolved(value)) return;
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  if (!Array.isArray(value) && !isPlainObject(value)) {
    const advice = Construct.isConstruct(value) ? "Pass one of its attributes, such as .value" : "Convert it first";
    throw new Error(`${where} is not a JSON value or a Terraform reference. ${advice}.`);
  }
  for (const [key, item] of Object.entries(value)) checkJson(item, `${where}.${key}`);
}

/** Checks an object whose keys must be known at synth, and drops its undefined fields. */
export function namedValues<T>(values: Readonly<Record<string, T | undefined>> = {}, where: string): Record<string, T> {
  if (!isPlainObject(values) || Token.isUnresolved(values) || Object.keys(values).some(hasReference)) {
    throw new Error(`${where} must be an object with fixed keys. Put a Terraform map under one key of it.`);
  }
  return Object.fromEntries(Object.entries(values).filter((entry): entry is [string, T] => entry[1] !== undefined));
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

export function toSeconds(duration: number | string | undefined, where: string): number | undefined {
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
