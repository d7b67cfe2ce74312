// Of what the API has for an object, the part that may be printed: the example's fields, less all that could be secret.
import type { ManifestEntry } from "../../../protocol/manifest";
import { looksMasked } from "../../../values/masks";
import type { Redactor } from "../../../runtime/redaction/redactor";
import { placeOfSecret } from "../../../state/secret-ref";
import { fieldsIn, joinPath, splitPath, valueAt } from "../../../values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, toText } from "../../../values/json";
import { isSecretName } from "../../../values/names";

const DEEPEST = 100;
/** A reply under one of these rules does not have the value itself. */
const DISGUISED = ["masked", "sha256", "opaqueHash"];

type Path = readonly string[];

function hasCredentialInUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { username, password, searchParams } = new URL(text);
  const isCredential = (name: string): boolean => isSecretName(name) || /^(key|sig|signature|code|auth)$/i.test(name);
  return username + password !== "" || [...searchParams].some(([name, value]) => value !== "" && isCredential(name));
}

/** The texts in a reply that are named like secrets, as a field or as the `value` beside such a `name`. */
export function secretsIn(reply: Json): [Path, string][] {
  return fieldsIn(reply, DEEPEST, true).flatMap(([path, value]): [Path, string][] => {
    if (typeof value !== "string" || value === "") return [];
    const [last = "", owner = ""] = path.filter((step) => !/^\d+$/.test(step)).reverse();
    const beside = ["name", "key"].map((field) => toText(valueAt(reply, [...path.slice(0, -1), field]) ?? ""));
    const isInSecrets = isSecretName(owner) && owner.endsWith("s") && !/(id|name|type)$/i.test(last);
    return isSecretName(last) || isInSecrets || (last === "value" && beside.some(isSecretName)) ? [[path, value]] : [];
  });
}

/** A plain word such as "hidden" is as likely a value. */
function isMask(text: string): boolean {
  return looksMasked(text) && !/^[A-Z]?[a-wyz]+$/.test(text);
}

/** Where the example's settings say that a reply has a secret, or not the value itself. Another object's list may be in another order. */
function secretPatterns(example: JsonObject, { compare, secrets }: ManifestEntry): Path[] {
  const places = Object.entries(secrets).flatMap(([name, secret]) => {
    const place = placeOfSecret(name, secret);
    // A map of secrets joins the example's plain keys, and only those are printed.
    return secret.keys && !isEmpty(valueAt(example, place) ?? null) ? [] : [place];
  });
  const disguised = Object.entries(compare).filter(([, { kind }]) => DISGUISED.includes(kind));
  return [...places, ...disguised.map(([path]) => splitPath(path))].map((path) =>
    path.map((step) => (/^\d+$/.test(step) ? "*" : step)),
  );
}

export interface PrintableBody {
  readonly inputs: JsonObject;
  /** The paths that have a value in the API which is, or may be, a secret. */
  readonly withheld: readonly string[];
}

/** `remote` is keyed like the inputs and secrets. The redactor knows every secret that the run has seen. */
export function printableBody(
  example: JsonObject,
  remote: JsonObject,
  entry: ManifestEntry,
  redactor: Redactor,
): PrintableBody {
  const withheld = new Set([
    ...secretsIn(remote).map(([path]) => joinPath(path)),
    ...Object.keys(entry.secrets).filter((name) => !isEmpty(valueAt(remote, [name]) ?? null)),
  ]);
  const patterns = secretPatterns(example, entry);
  const isSecret = (value: Json, path: Path): boolean =>
    withheld.has(joinPath(path)) ||
    patterns.some(
      (rule) => rule.length <= path.length && rule.every((step, at) => step === "*" || step === path[at]),
    ) ||
    redactor.holds(toText(value)) ||
    (typeof value === "string" && (isMask(value) || hasCredentialInUrl(value)));

  /** `ours` are the example's values there. With none that has fields, any field is taken. */
  const shaped = (ours: readonly Json[], theirs: Json | undefined, path: Path): Json | undefined => {
    if (theirs === undefined || theirs === null || path.length > DEEPEST) return undefined;
    if (Array.isArray(theirs)) {
      const items = theirs.map((item, at) => (item === null ? null : shaped(ours.flat(), item, [...path, String(at)])));
      // A list with a gap in it would be another list.
      return items.every((item) => item !== undefined) ? items : undefined;
    }
    if (!isObject(theirs)) return isSecret(theirs, path) ? void withheld.add(joinPath(path)) : theirs;
    const objects = ours.filter(isObject);
    const isOpen =
      ours.every((one) => one === null) || (path.length > 0 && objects.length > 0 && objects.every(isEmpty));
    // The example has a plain value where the API has an object, which only `readAs` can map.
    if (!isOpen && objects.length === 0) return undefined;
    const names = [...new Set((isOpen ? [theirs] : objects).flatMap((one) => Object.keys(one)))];
    const entries = names.flatMap((name): [string, Json][] => {
      const inner = objects.flatMap((one) => (Object.hasOwn(one, name) ? [one[name] ?? null] : []));
      const value = redactor.holds(name) ? undefined : shaped(inner, valueAt(theirs, [name]), [...path, name]);
      return value === undefined ? [] : [[name, value]];
    });
    return Object.fromEntries(entries);
  };
  const inputs = shaped([example], remote, []) as JsonObject;
  return { inputs, withheld: [...withheld].sort() };
}
