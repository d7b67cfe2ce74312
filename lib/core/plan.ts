// The one answer to "what does an apply do to this object?". The look-up, `diff` and the update step all take it from here.
// Only Terraform knows what the code's references come to, so synth/blocks/create-block.ts has `replacement` as an
// expression too. It works on the same `Baseline`, and the matrix holds the two to each other.
import { acceptedDigest, type Drift, type LookedUp } from "../protocol/look-up";
import { fixedKeys, type ManifestEntry, mayComeTo, UNKNOWN } from "../protocol/manifest";
import type { Settings } from "../state/connection";
import type { StoredObject } from "../state/state";
import { differingNames, INPUT_KEY, SECRET_KEY, type Values } from "../state/tracked-values";
import { credentialsIn, withoutCredentialsInQuery } from "../values/credentials";
import { type JsonObject, pick, sameJson } from "../values/json";
import { idMayChange, kindOfRecord, type Place, placeOf, type Resource, type Stack } from "./driver";
import { secretsTakenOver, withoutMovedSecrets } from "./moved-secrets";
import { placeMadeAt, relocatedPlace } from "./ownership/moves";

/** What a plan starts from: state, and what read has added. It is part of the look-up's result. */
type Baseline = Pick<LookedUp, "recorded" | "applied" | "places" | "fixed" | "accepted" | "replace" | "gone" | "drift">;

/** What the code says, with UNKNOWN for what only the apply will tell. */
export interface Wanted extends Values {
  readonly place?: Place;
}

export interface Update {
  readonly action: "update";
  /** What the object was last given, if that is known. */
  readonly previous?: Values;
  /** The inputs that changed or drifted. */
  readonly changed: string[];
  /** The secrets to send. */
  readonly rotated: string[];
  readonly drift: readonly Drift[];
}

export interface Replace {
  readonly action: "replace";
  /** Whether it is to be at another place. */
  readonly moves: boolean;
  /** The inputs and secrets whose change no update can make. */
  readonly forcedBy: string[];
}

export type PlannedChange =
  { readonly action: "none" } | { readonly action: "create"; readonly isGone: boolean } | Update | Replace;

export function plan(entry: Resource, baseline: Baseline | undefined, wanted: Wanted): PlannedChange {
  if (!baseline || baseline.gone) return { action: "create", isGone: baseline !== undefined };
  const update = entry.update && updateOf(entry, baseline.applied ?? undefined, wanted, baseline.drift);
  return replacement(entry, baseline, wanted) ?? update ?? { action: "none" };
}

/** Only a value that differs both from the last applied one and from the API's replaces the object. */
function replacement(entry: Resource, baseline: Baseline, wanted: Wanted): Replace | undefined {
  const { recorded, applied, places, fixed, accepted } = baseline;
  const values = trackedOf(wanted);
  const isOther = (key: string): boolean =>
    fixed !== null &&
    !sameJson(values[key] ?? null, fixed[key] ?? null) &&
    !accepted.includes(key) &&
    !accepted.includes(acceptedDigest(recorded, key, values[key] ?? null));
  const changed = fixedKeys(entry)
    .filter(isOther)
    .map((key) => key.slice(key.indexOf(".") + 1));
  const moves = places.length > 0 && wanted.place !== undefined && !places.includes(placeText(entry, wanted.place));
  if (!baseline.replace && !moves && changed.length === 0) return undefined;
  return { action: "replace", moves, forcedBy: [...changed, ...(applied ? droppedFixed(entry, applied) : [])] };
}

/** For an object that is not replaced. If what was last applied is unknown, everything is sent. */
export function updateOf(
  { replaceOn, ignoreChanges }: Pick<ManifestEntry, "replaceOn" | "ignoreChanges">,
  applied: Values | undefined,
  wanted: Values,
  drift: readonly Drift[],
): Update | undefined {
  if (!applied)
    return { action: "update", changed: Object.keys(wanted.inputs), rotated: Object.keys(wanted.versions), drift };
  // A fixed input or secret that has changed without a replace has the value that the API had already.
  const accepted = (values: JsonObject): JsonObject => pick(values, (name) => replaceOn.includes(name));
  const previous = {
    inputs: { ...applied.inputs, ...accepted(wanted.inputs) },
    versions: { ...applied.versions, ...accepted(wanted.versions) },
  };
  const ignored = pick(previous.inputs, (name) => ignoreChanges.includes(name));
  const differing = (before: JsonObject, after: JsonObject): string[] => [
    ...new Set([
      ...differingNames(before, after),
      ...drift.map(({ path: [name = ""] }) => name).filter((name) => Object.hasOwn(after, name)),
    ]),
  ];
  const changed = differing(previous.inputs, { ...wanted.inputs, ...ignored }).sort();
  const secrets = differing(previous.versions, wanted.versions).filter((name) => !ignoreChanges.includes(name));
  if (changed.length + secrets.length === 0) return undefined;
  const rotated = secrets.filter((name) => Object.hasOwn(wanted.versions, name));
  return { action: "update", previous, changed, rotated, drift };
}

function trackedOf({ inputs, versions }: Values): JsonObject {
  return Object.fromEntries([
    ...Object.entries(inputs).map(([name, value]) => [INPUT_KEY + name, value] as const),
    ...Object.entries(versions).map(([name, value]) => [SECRET_KEY + name, value] as const),
  ]);
}

/** The inputs and secrets that have left the code, and that no update can take back. */
function droppedFixed(entry: ManifestEntry, { inputs, versions }: Values): string[] {
  return Object.keys({ ...inputs, ...versions }).filter(
    (name) =>
      !Object.hasOwn({ ...entry.inputs, ...entry.secrets }, name) &&
      (entry.update ? entry.replaceOn.includes(name) : !entry.ignoreChanges.includes(name)),
  );
}

/** As create-block.ts writes the code's. */
function placeText(entry: Resource, { base, path, id = "" }: Place): string {
  return [base.replace(/\/$/, ""), path, idMayChange(entry) ? "" : id].join(" ");
}

/** A part of a stored address as the code has it, if that differs only in lacking a credential in its query. */
function inCodeIfMoved(stored: string, code = ""): string {
  const bare = withoutCredentialsInQuery(stored);
  return credentialsIn(code).length === 0 && !code.includes(`=${UNKNOWN}`) && mayComeTo(code, bare) ? bare : stored;
}

/** Where it is recorded and, since a revert of a move goes back there, where it was made. */
function placesOf(stack: Stack, entry: Resource, object: StoredObject, recorded: readonly Place[]): string[] {
  const code = placeOf(entry);
  if (!code || entry.replaceOnMove === false) return [];
  const made = placeMadeAt(object) ?? { base: "", path: "" };
  // An object that has no record yet moves with its API too.
  const places = [...recorded, made, relocatedPlace(stack, made)].map((place) =>
    placeText(entry, {
      ...place,
      base: inCodeIfMoved(place.base, code.base),
      path: inCodeIfMoved(place.path, code.path),
    }),
  );
  return [...new Set(places)];
}

/** Whether requests have taken the place of a script or a function, or the other way round. Neither knows the other's address. */
export function changesKind(stack: Stack, entry: Resource, object: StoredObject): boolean {
  const { record } = object;
  const hadPlace = object.block("create")
    ? placeMadeAt(object) !== undefined
    : record !== undefined && kindOfRecord(stack, record).address?.placeOf(record.access) !== undefined;
  return (placeOf(entry) !== undefined) !== hadPlace && entry.replaceOnMove !== false;
}

/** What state alone says of a replace. `accesses` are where it is recorded, before and after `formerBaseUrls`. */
export function baselineOf(
  stack: Stack,
  entry: Resource,
  object: StoredObject,
  accesses: readonly Settings[],
  applied: Values,
): Pick<Baseline, "places" | "fixed" | "accepted" | "replace"> {
  // A script may now get its credential from a broker. A document that drops one is another document.
  const values = { ...applied, inputs: withoutMovedSecrets(entry, applied.inputs, entry.kind.document && null) };
  const { address } = object.record ? kindOfRecord(stack, object.record) : entry.kind;
  const recorded = accesses.flatMap((access) => address?.placeOf(access) ?? []);
  const keys = fixedKeys(entry);
  return {
    places: placesOf(stack, entry, object, recorded),
    fixed: keys.length > 0 ? pick(trackedOf(values), (key) => keys.includes(key)) : null,
    accepted: secretsTakenOver(entry, applied)
      .map((name) => SECRET_KEY + name)
      .filter((key) => keys.includes(key)),
    replace: changesKind(stack, entry, object) || droppedFixed(entry, values).length > 0,
  };
}
