// Whether two records stand for one object, which must then not be deleted with just one of them.
import type { ObjectRecord } from "../stored/record";
import { nameOneObject } from "../stored/saved-outputs";
import type { StoredState } from "../stored/state";
import { splitPath, valueAt } from "../values/field-path";
import { toJson } from "../values/json";
import { placeholdersIn } from "../values/placeholders";
import { type Manifest, objectName } from "./manifest";

/** All that may say in which collection an object is. For a script or a function, that is any input. */
function placeOf({ access: { endpoint }, inputs }: ObjectRecord): string {
  if (!endpoint) return toJson(inputs);
  const { baseUrl, path, query, headers } = endpoint;
  const filled = placeholdersIn(endpoint).map((name) => valueAt({ body: inputs }, splitPath(name)));
  return toJson([baseUrl, path, query, headers, filled]);
}

/** Ids repeat from one collection to the next, so they do not tell by themselves. */
export function isOneObject(a: ObjectRecord, b: ObjectRecord): boolean {
  return nameOneObject(a.outputs?.values, b.outputs?.values) === true && placeOf(a) === placeOf(b);
}

/** The name of another resource in the code that has imported the object of resource `id`, as in a move under -target. */
export function recordedImporter(
  manifest: Manifest,
  state: StoredState,
  id: string,
  record: ObjectRecord,
): string | undefined {
  const other = state.objects.find(
    (object) =>
      object.record?.outputs?.notes.importFrom !== undefined &&
      Object.hasOwn(manifest.resources, object.id) &&
      !(object.id === id && object.key === record.key) &&
      isOneObject(record, object.record),
  );
  return other && objectName(manifest, other.id, other.key);
}
