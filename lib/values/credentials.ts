// Where a tree of values has a credential as plain text, going by the name that it stands under.
import { isPlainObject, parseJson } from "./json";
import { isSecretName } from "./names";

export interface Credential {
  readonly path: readonly string[];
  readonly text: string;
  /** The text is not one itself, and has one in it, as a URL, a form or JSON may. */
  readonly isWithin: boolean;
}

const DEEPEST = 100;
const PASSWORD_IN_URL = /^[a-z][\w+.:-]{0,40}:\/\/[^\s/:@]*:[^\s/@({$][^\s/@]*@/i;
/** A `name=value` whose value is written out, and is no slot of a template. */
const PAIR = /(?<=^|[?&;])([a-z][\w.-]{0,100})=[\w.~%+/-][^\s&;]*/gi;

/** These say what they are, under any name. */
const SELF_NAMED = /(^|: ?)Bearer [A-Za-z]*[\d._~+/=-][\w.~+/=-]*$|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/;
/** The value of a setting that is about a credential. */
const SWITCH = /^(true|false|yes|no|on|off|none|)$/i;

function hasOneWithin(text: string): boolean {
  return (
    PASSWORD_IN_URL.test(text) ||
    SELF_NAMED.test(text) ||
    [...text.matchAll(PAIR)].some(([, name = ""]) => isSecretName(name))
  );
}

/** The names that a field goes by: its own, that of a `name` beside a `value`, and that of a map of secrets. */
function namesOf(fields: Readonly<Record<string, unknown>>, key: string, owners: readonly string[]): string[] {
  if (/^value$/i.test(key)) {
    const beside = Object.entries(fields).filter(([other]) => /^(name|key)$/i.test(other));
    return [...owners, ...beside.flatMap(([, name]) => (typeof name === "string" ? [name] : []))];
  }
  const maps = owners.filter((owner) => /(secret|token|password|key)s$/i.test(owner));
  return /(id|name|type)$/i.test(key) ? [key] : [key, ...maps];
}

/** `isWritten` tells a text from what only stands in for one. */
export function credentialsIn(tree: unknown, isWritten: (text: string) => boolean = () => true): Credential[] {
  const walk = (value: unknown, path: readonly string[], names: readonly string[]): Credential[] => {
    if (typeof value === "string") {
      const isNamed = names.some(isSecretName) && !SWITCH.test(value) && isWritten(value);
      const isWithin = /^\s*[{[]/.test(value)
        ? credentialsIn(parseJson(value), isWritten).length > 0
        : hasOneWithin(value);
      return isNamed || isWithin ? [{ path, text: value, isWithin: !isNamed }] : [];
    }
    if (path.length > DEEPEST) return [];
    // An object in a list of secrets is as often a reference to one.
    if (Array.isArray(value))
      return value.flatMap((item, at) => walk(item, [...path, String(at)], isPlainObject(item) ? [] : names));
    const fields = isPlainObject(value) ? value : {};
    return Object.entries(fields).flatMap(([key, item]) => walk(item, [...path, key], namesOf(fields, key, names)));
  };
  return walk(tree, [], []);
}

/** A URL or a path, less the credentials in its query. */
export function withoutCredentialsInQuery(url: string): string {
  return url.replace(/\?(.*)/s, (_, query: string) => {
    const kept = query.split("&").filter((pair) => !hasOneWithin(pair));
    return kept.length > 0 ? `?${kept.join("&")}` : "";
  });
}
