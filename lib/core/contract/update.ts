// An update is done when a read shows it, and changes only what `diff` showed.
import type { Drift } from "../../protocol/look-up";
import { isKnown, type ManifestEntry } from "../../protocol/manifest";
import type { Settings } from "../../state/connection";
import { type Notes, wasEverRead } from "../../state/saved-outputs";
import { placeOfSecret, secretPaths } from "../../state/secret-ref";
import type { Values } from "../../state/tracked-values";
import {
  fieldsIn,
  joinPath,
  type Path,
  splitPath,
  startsWith,
  topField,
  touches,
  valueAt,
  wholeList,
  withValueAt,
} from "../../values/field-path";
import { isEmpty, isObject, type Json, type JsonObject, pick, sameJson, toText } from "../../values/json";
import { wordsOf } from "../../values/names";
import type { Problem } from "../diagnostics";
import { adviceOn } from "../drift/advice";
import { extraFields, splitDrift } from "../drift/drift";
import type { Subject } from "../drift/subject";
import type { Resource } from "../driver";
import { CONTRACT } from "../messages";
import { isBlank, isFormOf, isRewritten, isSilent, leavesOf } from "./forms";

/** What an update has asked of the API. */
export interface Asked {
  /** The inputs and secrets that were to change. */
  readonly fields: readonly string[];
  /** The inputs that it was last given, if they are known. */
  readonly previous?: JsonObject;
  readonly dropped: readonly Path[];
}

/** How far a read shows an update. */
export interface UpdateCheck {
  /** The API has the old value, or a blank. */
  readonly unwritten: Drift[];
  /** The API has the old value of what has left the code. */
  readonly undropped: Path[];
  /** The API has its old spelling of a field that it is known to respell, so a read cannot tell. */
  readonly unsure: Drift[];
  /** The API has the value in its own way. */
  readonly respelt: Drift[];
}

function isNamedAlike(...paths: [Path, Path]): boolean {
  const [one = "", other = ""] = paths.map((path) => wordsOf(path.at(-1) ?? "").join(" "));
  return one.includes(other) || other.includes(one);
}

/** The shortest paths that `before` has and `after` lacks. A list is one value. */
function lackingPaths(before: JsonObject, after: JsonObject): string[][] {
  return Object.entries(before).flatMap(([key, was]) => {
    const is = valueAt(after, [key]);
    if (is === undefined) return [[key]];
    return isObject(was) && isObject(is) ? lackingPaths(was, is).map((path) => [key, ...path]) : [];
  });
}

/** Where a document has the secrets, and where read has our fields, for when one has left the code. */
export function placeNotes({ secrets, readAs, inputs }: ManifestEntry): Notes {
  const placed = Object.entries(secrets).flatMap(([name, { at }]) => (at === undefined ? [] : [[name, at] as const]));
  const current = pick(readAs, (path) => Object.hasOwn({ ...inputs, ...secrets }, topField(path)));
  return {
    secretsAt: placed.length > 0 ? Object.fromEntries(placed) : undefined,
    readAs: isEmpty(current) ? undefined : current,
  };
}

/** The fields and secrets that have left the code, and that it does not leave to the API. */
export function droppedPaths(entry: Resource, earlier: Values, inputs: JsonObject, { secretsAt = {} }: Notes): Path[] {
  const isOwned = (name = ""): boolean => !entry.ignoreChanges.includes(name);
  const secrets = Object.entries(earlier.versions)
    .filter(([name]) => isOwned(name))
    .flatMap(([name, version]) => {
      const keys = valueAt(version, ["keys"]);
      return secretPaths({ [name]: { at: secretsAt[name], keys: Array.isArray(keys) ? keys.map(toText) : undefined } });
    });
  const taken = secretPaths(entry.secrets);
  return [...lackingPaths(earlier.inputs, inputs).filter(([name]) => isOwned(name)), ...secrets].filter(
    (path) => valueAt(inputs, path) === undefined && !touches(taken, path),
  );
}

/** So that a field which has left the code is still read where it was. `learnt` is what plans have seen of `readAs` since the last write. */
export function withFormerReadAs(subject: Subject, dropped: readonly Path[], learnt: Notes["readAs"]): Subject {
  const { entry, outputs } = subject;
  const former = pick({ ...outputs.notes.readAs, ...learnt }, (path) =>
    dropped.some((one) => startsWith(splitPath(path), one)),
  );
  return { ...subject, entry: { ...entry, readAs: { ...former, ...entry.readAs } } };
}

/** A change that no request would carry. `lasting` is where the API differs, since the code may have taken that over. */
export function unsentChange(
  entry: Resource,
  settings: Settings,
  earlier: Values,
  wanted: Values,
  lasting: readonly Drift[],
): Problem | undefined {
  const names = Object.keys({ ...earlier.inputs, ...wanted.inputs });
  const unsent = entry.kind.hasObject ? (entry.kind.document?.unsent(settings, names) ?? []) : [];
  const remote = lasting.reduce<Json>(
    (all, { path, theirs }) => (theirs === undefined ? all : withValueAt(all, path, theirs)),
    earlier.inputs,
  );
  const isChanged = (path: Path): boolean => {
    const value = valueAt(wanted.inputs, path);
    const isOwned = ![...entry.ignoreChanges, ...entry.replaceOn].includes(path[0] ?? "");
    return (
      isOwned &&
      isKnown(value) &&
      [earlier.inputs, remote].every((old) => !sameJson(valueAt(old, path) ?? null, value ?? null))
    );
  };
  // A secret that gets its first version says nothing new of the object.
  const rotated = Object.entries(entry.secrets).filter(([name, secret]) => {
    const [was, is] = [earlier, wanted].map(({ versions }) => valueAt(versions, [name, "version"]) ?? null);
    return (
      was !== null &&
      is !== null &&
      !sameJson(was, is) &&
      unsent.some((path) => startsWith(placeOfSecret(name, secret), path))
    );
  });
  const changed = [...unsent.filter(isChanged).map(joinPath), ...rotated.map(([name]) => name)];
  return changed.length > 0 ? CONTRACT.unsent(changed) : undefined;
}

function verdictOn(
  subject: Subject,
  asked: Asked,
  before: JsonObject,
  after: JsonObject,
  drift: Drift,
): keyof UpdateCheck | undefined {
  const { path } = drift;
  const [field = ""] = path;
  const [ours, was, now] = [subject.inputs, before, after].map((values) => valueAt(values, path));
  if (now === undefined || (isSilent(now) && isSilent(was))) return "respelt";
  const isKnownToRespell = isRewritten(subject.outputs.notes, field, before);
  const isSame = sameJson(was, now);
  // It differed already, and this update was not about it.
  if (isSame && !asked.fields.includes(field)) return isKnownToRespell ? "respelt" : undefined;
  if (isAnotherForm(subject, after, drift)) return "respelt";
  if (isBlank(now) && !isBlank(ours)) return "unwritten";
  if (!isSame) return "respelt";
  if (!isKnownToRespell) return "unwritten";
  return sameJson(valueAt(asked.previous, path), ours) ? "respelt" : "unsure";
}

/** Whether the API's value is ours in another spelling, order, place or disguise. */
export function isAnotherForm(subject: Subject, remote: JsonObject, drift: Drift): boolean {
  const { path } = drift;
  if (adviceOn(subject, remote, [drift]).some(({ isOfForm }) => isOfForm)) return true;
  const whole = wholeList(subject.inputs, path);
  const ours = valueAt(subject.inputs, whole);
  return ours !== undefined && isFormOf(ours, valueAt(remote, whole));
}

/** `drift` is where `after` differs from the code, by the resource's rules. */
export function checkUpdate(
  subject: Subject,
  asked: Asked,
  before: JsonObject,
  after: JsonObject,
  drift: readonly Drift[],
): UpdateCheck {
  const { repairable, lasting } = splitDrift(subject, drift);
  const having = (verdict: keyof UpdateCheck): Drift[] =>
    repairable.filter((one) => verdictOn(subject, asked, before, after, one) === verdict);
  const isLeft = (path: Path): boolean =>
    !isBlank(valueAt(after, path)) && sameJson(valueAt(before, path), valueAt(after, path));
  const stillRespelt = lasting.filter(({ path: [field = ""] }) => isRewritten(subject.outputs.notes, field, after));
  return {
    unwritten: having("unwritten"),
    undropped: asked.dropped.filter(isLeft),
    unsure: having("unsure"),
    respelt: [...having("respelt"), ...stillRespelt],
  };
}

/** Whether a read has shown every part of an update, so that nothing rests on the word of its reply. */
export function isAllShown({ fields, dropped }: Asked, before: JsonObject, after: JsonObject): boolean {
  const paths = [...fields.map((field) => [field]), ...dropped];
  return paths.every((path) => !sameJson(valueAt(before, path), valueAt(after, path)));
}

/** Of the paths that a reply lacks, those that the API is taken never to return. One whose value has become null is lost. */
export function neverReturned(
  missing: readonly string[] | undefined,
  before: JsonObject,
  after: JsonObject,
): string[] | undefined {
  return missing?.filter(
    (path) => valueAt(after, splitPath(path)) !== null || isSilent(valueAt(before, splitPath(path))),
  );
}

/**
 * A field may have a twin under another name, whose old value a merged update carries, and which then wins. Those that are
 * named alike are tried alone, since a flag or a small number is in other fields by chance.
 */
export function twinFields(subject: Subject, untaken: readonly Path[], before: JsonObject): string[] {
  const carried = Object.keys(before).filter(
    (name) => !Object.hasOwn({ ...subject.inputs, ...subject.entry.secrets }, name) && name !== "id",
  );
  const twins = untaken.flatMap((one) => {
    const path = wholeList(subject.inputs, one);
    const old = valueAt(before, path);
    const equal = carried.filter((name) => name !== path[0] && sameJson(before[name], old));
    const alike = equal.filter((name) => isNamedAlike(path, [name]));
    return alike.length > 0 || isBlank(old) || old === true ? alike : equal;
  });
  return [...new Set(twins)];
}

/** The fields that others had set in an item of our list, and that went when the code changed that item in its place. */
function erasedInItems(ours: Json | undefined, previous: Json | undefined, was?: Json, now?: Json): string[][] {
  if (!isObject(was) && !Array.isArray(was)) return [];
  return Object.entries(was).flatMap(([key, value]): string[][] => {
    const [is, earlier, left] = [ours, previous, now].map((tree) => valueAt(tree, [key]));
    if (is === undefined)
      return isObject(was) && earlier === undefined && !isBlank(value) && isBlank(left) ? [[key]] : [];
    // It is the same item while one of our fields stays.
    const isKept = isObject(is) && Object.entries(is).some(([name, one]) => isFormOf(one, valueAt(value, [name])));
    return Array.isArray(was) && !isKept ? [] : erasedInItems(is, earlier, value, left).map((path) => [key, ...path]);
  });
}

/** What the code has never named and an update has erased. That may have gone with an object of ours. */
export function erasedFields(
  subject: Subject,
  { dropped, previous = {} }: Asked,
  before: JsonObject,
  after: JsonObject,
): Path[] {
  const secrets = Object.values(subject.outputs.notes.secretsAt ?? {}).map(splitPath);
  const former = [
    ...leavesOf(previous).map(([path]) => path),
    ...dropped.filter((path) => !isObject(valueAt(previous, path))),
    ...secrets,
  ];
  const wasOurs = (path: Path): boolean => touches(former, path);
  const others = extraFields(subject, before).map(splitPath);
  const isEmptied = (path: Path): boolean => !isBlank(valueAt(before, path)) && isBlank(valueAt(after, path));
  // An API may show one of our fields in a second place, and that goes with it.
  const ours = [...dropped, ...leavesOf(subject.inputs).map(([path]) => path)].filter(isEmptied);
  const isMirror = (path: Path): boolean =>
    ours.some((one) => isNamedAlike(one, path) && sameJson(valueAt(before, one), valueAt(before, path)));
  const isErased = (path: Path): boolean => isEmptied(path) && !isMirror(path);
  const erased = fieldsIn(before, 20)
    .map(([path]) => path)
    .filter((path) => isErased(path) && others.some((other) => startsWith(path, other)) && !wasOurs(path));
  const inItems = leavesOf(subject.inputs).flatMap(([path, list]) =>
    Array.isArray(list)
      ? erasedInItems(list, valueAt(previous, path), valueAt(before, path), valueAt(after, path)).map((inner) => [
          ...path,
          ...inner,
        ])
      : [],
  );
  return [
    ...erased.filter((path) => !erased.some((other) => other.length < path.length && startsWith(path, other))),
    ...inItems.filter((path) => !touches([...secrets, ...secretPaths(subject.entry.secrets)], path)),
  ];
}

/** What earlier reads taught no longer holds, but for that they found the object. */
export function notesAfterUpdate(entry: ManifestEntry, before: Notes, readBack: Notes): Notes {
  return {
    ...before,
    unreturned: undefined,
    hashes: undefined,
    rewritten: undefined,
    rewrittenAs: undefined,
    wasRead: (wasEverRead(before) && !wasEverRead(readBack)) || undefined,
    ...readBack,
    ...placeNotes(entry),
    updates: (before.updates ?? 0) + 1,
  };
}
