// `importFrom` counts when a resource enters state. Left in the code, it must not bring back what the resource has
// deleted or let go of since.
import * as v from "valibot";
import type { PlannedImport } from "../../protocol/look-up";
import type { Manifest, ManifestEntry } from "../../protocol/manifest";
import type { ShownPlan } from "../../protocol/shown-plan";
import { type Address, isAt } from "../../state/addresses";
import type { PendingEntry } from "../../state/pending";
import { type SavedOutputs, SavedOutputsSchema } from "../../state/saved-outputs";
import type { StoredState } from "../../state/state";
import { canonicalJson, type JsonObject, pick } from "../../values/json";
import { outputsAgree } from "./identity";

/** Whether `importFrom` names an object that the resource has had, or was already there while it had that. */
export function isSpentOn({ values: outputs, notes: { importFrom } }: SavedOutputs, values: JsonObject): boolean {
  // A record keeps nothing of an import by sensitive outputs alone.
  return (
    outputsAgree(outputs, values) === true || (importFrom !== undefined && outputsAgree(importFrom, values) !== false)
  );
}

/** The object that this folder has seen deleted at an address, and on which the import is spent. */
export function deletedImport(
  files: readonly PendingEntry[],
  address: Address,
  values: JsonObject,
): SavedOutputs | undefined {
  return files
    .filter(([, { status, resource, key }]) => status === "deleted" && isAt({ id: resource, key }, address))
    .flatMap(([, { outputs }]) => outputs ?? [])
    .find((outputs) => isSpentOn(outputs, values));
}

/** The same from state, which still tells after a replace that did not finish. */
export function replacedImport(
  state: StoredState | undefined,
  address: Address,
  values: JsonObject,
): SavedOutputs | undefined {
  const last = v.safeParse(SavedOutputsSchema, state?.blockAt(address, "lastOutputs")?.input);
  return last.success && isSpentOn(last.output, values) ? last.output : undefined;
}

/** What `importFrom` names. A key of a `forEach` whose values are all null names nothing, and is created. */
export function namedImport(values: JsonObject | null | undefined): JsonObject | undefined {
  const all = Object.values(values ?? {});
  return values && (all.length === 0 || all.some((value) => value !== null)) ? values : undefined;
}

/** A plan's imports, with the values that it hides as far as the code has them. */
export function plannedImports({ imports }: ShownPlan, { resources }: Manifest): PlannedImport[] {
  return imports.map((one) => ({ ...one, values: { ...resources[one.id]?.importFrom, ...one.values } }));
}

/** What a plan gives for `importFrom`, in the code's own text if that is the same, since Terraform has normalised it. */
export function importValues(
  { importFrom }: ManifestEntry,
  given: JsonObject | null | undefined,
): JsonObject | undefined {
  const planned = namedImport(given);
  return planned && importFrom && canonicalJson(importFrom).normalize() === canonicalJson(planned)
    ? importFrom
    : planned;
}

/** What the record keeps of them. A plan prints it. */
export function notedImport({ sensitive }: ManifestEntry, values: JsonObject | undefined): JsonObject | undefined {
  return values && pick(values, (output) => !sensitive.includes(output));
}

/** Whether `importFrom` has been given or changed since the object entered state, and is not that object. */
export function namesAnother({ importFrom }: ManifestEntry, { values, notes }: SavedOutputs): boolean {
  return outputsAgree(importFrom, values) === false && outputsAgree(importFrom, notes.importFrom) !== true;
}

/** Whether the object with these outputs is the one that `importFrom` named. */
export function wasImported(outputs: SavedOutputs | null): boolean {
  return outputs?.notes.importFrom !== undefined && outputsAgree(outputs.notes.importFrom, outputs.values) !== false;
}
