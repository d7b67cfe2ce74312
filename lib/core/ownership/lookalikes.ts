// A rename without `renamedFrom` is a destroy and a create. This tells when the two look like one object.
import { isKnown, type Manifest, objectName } from "../../protocol/manifest";
import { type Address, isAt } from "../../state/addresses";
import type { ObjectRecord } from "../../state/record";
import { type Json, type JsonObject, sameJson, toJson } from "../../values/json";
import { withoutLastSlash } from "../../values/url-policy";
import { kindOfRecord, type Place, type Stack } from "../driver";
import type { Holder } from "./holders";

/** A resource that has no object yet. It has UNKNOWN for what cannot be told. */
export interface Newcomer extends Address {
  readonly place?: Place;
  readonly inputs: JsonObject;
}

function looksLike(stack: Stack, record: ObjectRecord, newcomer: Newcomer): boolean {
  const { access, inputs, outputs } = record;
  const [ours, theirs] = [kindOfRecord(stack, record).address?.placeOf(access), newcomer.place];
  const mayEqual = (a: Json | undefined, b: Json | undefined): boolean => !isKnown(b) || sameJson(a, b);
  const [base, theirBase] = [ours, theirs].map((place) => place && withoutLastSlash(place.base));
  if (!mayEqual(base, theirBase) || !mayEqual(ours?.path, theirs?.path)) return false;
  if (theirs?.id !== undefined) return theirs.id === outputs?.values.id;
  const known = Object.keys({ ...inputs, ...newcomer.inputs }).filter((name) => isKnown(newcomer.inputs[name]));
  const telling = known.includes("name") ? ["name"] : known;
  return telling.length > 0 && telling.every((name) => sameJson(inputs[name], newcomer.inputs[name]));
}

/** What `renamedFrom` must say on the resource at `to`, or on any. */
function renamedFrom(manifest: Manifest, from: Holder, to?: Address): string {
  const pathOf = (name: string): string[] => name.split("/").slice(1);
  const path = pathOf(objectName(manifest, from.id, undefined, from.record.destroy.name));
  const scope = to ? pathOf(objectName(manifest, to.id)).slice(0, -1) : [];
  const id = path.slice(0, -1).join("/") === scope.join("/") ? path.at(-1) : `/${path.join("/")}`;
  const isWhole =
    from.key === to?.key && (from.key === undefined || (from.id !== to?.id && !manifest.resources[from.id]));
  if (isWhole) return `renamedFrom: ${toJson(id)}`;
  const fields = Object.entries({ id: from.id === to?.id ? undefined : id, key: from.key, toKey: to?.key }).filter(
    ([, value]) => value !== undefined,
  );
  return `renamedFrom: [{ ${fields.map(([name, value]) => `${name}: ${toJson(value)}`).join(", ")} }]`;
}

/** Undefined unless one of them looks like the object that is to be destroyed. */
export function lookalikeAdvice(manifest: Stack, holder: Holder, newcomers: readonly Newcomer[]): string | undefined {
  const like = newcomers.find((newcomer) => !isAt(newcomer, holder) && looksLike(manifest, holder.record, newcomer));
  const name = like && objectName(manifest, like.id, like.key);
  return (
    like && `It and ${name} look like one object. To keep it, give ${name} ${renamedFrom(manifest, holder, like)}.`
  );
}

/** For a destroy that has been refused, where no resource is known to look like it. */
export function renameAdvice(manifest: Manifest, holder: Holder): string {
  return `If it was only renamed, give the new resource ${renamedFrom(manifest, holder)}.`;
}
