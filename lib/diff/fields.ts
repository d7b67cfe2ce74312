import type { Drift } from "../protocol/look-up";
import { UNKNOWN } from "../protocol/manifest";
import { joinPath, valueAt } from "../values/field-path";
import { isObject, type Json, type JsonObject, sameJson } from "../values/json";
import type { FieldChange } from "./types";

/** A planned value. `unknown` mirrors it, with `true` wherever only the apply will tell. */
export interface Planned {
  readonly value: Json | undefined;
  readonly unknown: Json | undefined;
}

export function plannedAt({ value, unknown }: Planned, path: readonly string[]): Planned {
  const isUnknown = path.some((_, at) => valueAt(unknown, path.slice(0, at)) === true);
  return { value: valueAt(value, path), unknown: isUnknown || valueAt(unknown, path) };
}

function hasUnknown(unknown: Json | undefined): boolean {
  return unknown === true || ((isObject(unknown) || Array.isArray(unknown)) && Object.values(unknown).some(hasUnknown));
}

/** The fields of a planned object, with UNKNOWN for each that only the apply will tell in full. */
export function knownFields(planned: Planned): JsonObject {
  const fields = keysOf(planned.value, planned.unknown).map((name) => [name, plannedAt(planned, [name])] as const);
  return Object.fromEntries(
    fields.map(([name, { value = null, unknown }]) => [name, hasUnknown(unknown) ? UNKNOWN : value]),
  );
}

function keysOf(...values: (Json | undefined)[]): string[] {
  return [...new Set(values.flatMap((value) => (isObject(value) ? Object.keys(value) : [])))].sort();
}

/** The fields that differ, down to those that are no object. A list is one value. */
export function changedFields(before: Json | undefined, after: Planned, path: readonly string[] = []): FieldChange[] {
  if (isObject(after.value) && (isObject(before) || hasUnknown(after.unknown) || path.length === 0)) {
    return keysOf(before, after.value, after.unknown).flatMap((key) =>
      changedFields(valueAt(before, [key]), plannedAt(after, [key]), [...path, key]),
    );
  }
  const field = { path: joinPath(path), ...(before !== undefined && { before }) };
  if (hasUnknown(after.unknown)) return [{ ...field, unknown: true }];
  return sameJson(before, after.value) ? [] : [{ ...field, ...(after.value !== undefined && { after: after.value }) }];
}

/** The secrets that are sent, by name alone. */
export function changedSecrets(before: JsonObject | undefined, after: Planned): FieldChange[] {
  return keysOf(before, after.value, after.unknown)
    .filter((name) => changedFields(valueAt(before, [name]), plannedAt(after, [name]), [name]).length > 0)
    .map((name) => ({ path: joinPath([name]), secret: true }));
}

/** Joins the API's own changes with the code's. Where both changed a field, its value before is the API's. */
export function withDrift(fields: readonly FieldChange[], drift: readonly Drift[], after: Planned): FieldChange[] {
  const drifted = drift.map(({ path, theirs }): FieldChange => {
    const ours = plannedAt(after, path);
    const field = { path: joinPath(path), drift: true } as const;
    if (theirs === undefined) return { ...field, secret: true };
    return {
      path: field.path,
      before: theirs,
      ...(hasUnknown(ours.unknown) ? { unknown: true } : ours.value !== undefined && { after: ours.value }),
      drift: true,
    };
  });
  // The code may have taken over the API's value.
  const news = drifted.filter(
    (field) => field.secret || !sameJson(field.before as Json, field.after as Json | undefined),
  );
  return [...fields.filter(({ path }) => !news.some((field) => field.path === path)), ...news];
}
