// What a plan needs to tell whether the code replaces an object: only a value that differs both from the last applied one
// and from the API's does. Terraform compares, since only it knows what the code's references come to.
import { holdsMovedSecret, secretsTakenOver, withoutMovedSecrets } from "../../core/moved-secrets";
import { relocationOf } from "../../core/relocation";
import type { Found } from "../../protocol/look-up";
import {
  fixedKeys,
  idMayChange,
  isKnown,
  type Manifest,
  type ManifestEntry,
  mayComeTo,
  UNKNOWN,
} from "../../protocol/manifest";
import type { Endpoint } from "../../state/endpoint";
import { placePath } from "../../state/paths";
import type { StoredObject } from "../../state/state";
import { fromTracked, INPUT_KEY, SECRET_KEY, type Values } from "../../state/tracked-values";
import { credentialsIn, withoutCredentialsInQuery } from "../../values/credentials";
import { splitPath, valueAt } from "../../values/field-path";
import { isObject, type Json, type JsonObject, mapValues, parseJson, pick, sameJson, toText } from "../../values/json";
import { differsIn } from "../drift/drift-of";
import { missingPaths, type Subject } from "../drift/subject";
import type { StepCaller } from "../steps/request";

type Basis = Pick<Found, "places" | "fixed" | "accepted" | "replace">;

/** As create-block.ts writes the code's. */
function placeText(entry: ManifestEntry, [baseUrl, path, id]: readonly (Json | undefined)[]): string {
  return [toText(baseUrl ?? "").replace(/\/$/, ""), path, idMayChange(entry) ? "" : id]
    .map((part) => toText(part ?? ""))
    .join(" ");
}

/** A part of a stored address as the code has it, if that differs only in lacking a credential in its query. */
function inCodeIfMoved(stored: Json | undefined, code = ""): Json | undefined {
  const bare = typeof stored === "string" ? withoutCredentialsInQuery(stored) : undefined;
  const isMoved =
    bare !== undefined && credentialsIn(code).length === 0 && !code.includes(`=${UNKNOWN}`) && mayComeTo(code, bare);
  return isMoved ? bare : stored;
}

/** `endpoints` are where it is recorded, before and after `formerBaseUrls`. */
export function basisOf(
  manifest: Manifest,
  entry: ManifestEntry,
  object: StoredObject,
  endpoints: readonly (Endpoint | undefined)[],
  applied: Values,
): Basis {
  // A script may now get its credential from a broker. A body that drops one is another body.
  const inputs = withoutMovedSecrets(entry, applied.inputs, entry.endpoint && null);
  const { versions } = applied;
  // A revert of a move goes back to where it was made.
  const atCreate = parseJson(toText(valueAt(object.block("create")?.triggers, ["place"]) ?? null));
  const recorded = endpoints.flatMap((endpoint) =>
    endpoint ? [[endpoint.baseUrl, placePath(endpoint), endpoint.id]] : [],
  );
  const [madeAt = "", ...rest] = Array.isArray(atCreate) ? atCreate : [];
  // An object that has no record yet moves with its API too.
  const hosts = [madeAt, relocationOf(manifest, toText(madeAt))?.baseUrl ?? madeAt];
  const places = [...recorded, ...hosts.map((host) => [host, ...rest])].map(([baseUrl, path, id]) =>
    placeText(entry, [
      inCodeIfMoved(baseUrl, entry.endpoint?.baseUrl),
      inCodeIfMoved(path, entry.endpoint && placePath(entry.endpoint)),
      id,
    ]),
  );
  const tracked = Object.fromEntries([
    ...Object.entries(inputs).map(([name, value]) => [INPUT_KEY + name, value] as const),
    ...Object.entries(versions).map(([name, value]) => [SECRET_KEY + name, value] as const),
  ]);
  const keys = fixedKeys(entry);
  const dropped = Object.keys({ ...inputs, ...versions }).filter(
    (name) => !Object.hasOwn(entry.inputs, name) && !Object.hasOwn(entry.secrets, name),
  );
  const changesKind =
    (entry.endpoint !== undefined) !== (object.block("create") ? Array.isArray(atCreate) : recorded.length > 0);
  return {
    places: entry.endpoint && entry.replaceOnMove !== false ? [...new Set(places)] : [],
    fixed: keys.length > 0 ? pick(tracked, (key) => keys.includes(key)) : null,
    accepted: secretsTakenOver(entry, applied)
      .map((name) => SECRET_KEY + name)
      .filter((key) => keys.includes(key)),
    replace:
      (changesKind && entry.replaceOnMove !== false) ||
      dropped.some((name) => !entry.update || entry.replaceOn.includes(name)),
  };
}

/** Whether a create block still holds a credential that the code has moved. */
export function holdsPlainCredential(entry: ManifestEntry, { block, created = {} }: StoredObject): boolean {
  const values = fromTracked(created);
  const place = parseJson(toText(valueAt(block("create")?.triggers, ["place"]) ?? null));
  const inCode = entry.endpoint && [entry.endpoint.baseUrl, placePath(entry.endpoint)];
  const hasMoved = credentialsIn(place).length > credentialsIn(inCode).length;
  return hasMoved || holdsMovedSecret(entry, values.inputs);
}

/** The API's value, with just the fields that ours has. */
function inShapeOf(ours: Json | undefined, theirs: Json | undefined): Json {
  if (isObject(ours) && isObject(theirs))
    return mapValues(ours, (item, key) => inShapeOf(item, valueAt(theirs, [key])));
  if (Array.isArray(ours) && Array.isArray(theirs))
    return theirs.map((item, at) => inShapeOf(ours[at] ?? ours[0], item));
  return theirs ?? null;
}

/**
 * By fixed input, the values other than the last applied one that the API is known to have. A masked, ignored or missing
 * value is not the API's.
 */
export async function acceptedValues(
  caller: StepCaller,
  subject: Subject,
  remote: JsonObject,
): Promise<[string, Json][]> {
  const { entry, inputs } = subject;
  const isOpen = (name: string): boolean =>
    Object.entries(entry.compare).every(
      ([path, { kind }]) =>
        ![name, "*"].includes(splitPath(path)[0] ?? "") || ["exact", "unordered", "strict"].includes(kind),
    );
  const accepted: [string, Json][] = [];
  for (const name of Object.keys(entry.inputs).filter(
    (one) => fixedKeys(entry).includes(INPUT_KEY + one) && isOpen(one),
  )) {
    const [applied, wanted = null] = [inputs[name], entry.inputs[name]];
    const isWhole = (value: Json): boolean => missingPaths({ [name]: value }, remote).length === 0;
    const dropsNothing = applied === undefined || missingPaths({ [name]: applied }, { [name]: wanted }).length === 0;
    // The code's own value can be compared by the rules, where synth knows it.
    const isTheirs =
      isKnown(wanted) &&
      !sameJson(applied, wanted) &&
      dropsNothing &&
      isWhole(wanted) &&
      !(await differsIn(caller, subject, { [name]: wanted }, remote));
    const theirs = isTheirs ? wanted : inShapeOf(applied, valueAt(remote, [name]));
    if (isWhole(theirs) && !sameJson(applied, theirs)) accepted.push([name, theirs]);
  }
  return accepted;
}
