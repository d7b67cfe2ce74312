import { mayBeErased, whyLeft, whyStopped } from "../core/wording";
import { destroyFor, isUntracked, UNKNOWN } from "../protocol/manifest";
import { LOCK_FILE } from "../state/lock-file";
import { fromTracked } from "../state/tracked-values";
import { joinPath, splitPath } from "../values/field-path";
import { toJson } from "../values/json";
import { changedSecrets, plannedAt, withDrift } from "./fields";
import type { PlannedObject } from "./planned-object";
import { describeStep } from "./requests";
import type { DescribedChange, FieldChange } from "./types";

/** What the update after an import is to put right. */
function importedFields(object: PlannedObject): FieldChange[] {
  const fields = withDrift([], object.importDrift ?? [], plannedAt(object.after, ["inputs"]));
  return fields.map((field) => ({ ...field, drift: undefined }));
}

function created(object: PlannedObject): DescribedChange {
  const { resource, entry } = object;
  const reason = object.attribute("create", "input");
  const imports =
    (reason.unknown === true || typeof reason.value === "string") &&
    entry?.importFrom !== undefined &&
    (object.importCheck === undefined ? !object.isImportSpent : object.importDrift !== undefined);
  if (!imports)
    return { resource, action: "create", request: object.request("create"), fields: object.fields(undefined) };
  const fields = object.mayUpdate ? importedFields(object) : [];
  const given = object.plan.imports.find(({ id, key }) => id === object.id && key === object.key)?.values;
  const update = fields.length > 0 ? `, then ${object.request("update", given)}` : "";
  return {
    resource,
    action: "import",
    request: `import ${given === undefined ? UNKNOWN : toJson(given)}${update}`,
    reason: fields.length === 0 && object.erasable.length > 0 ? mayBeErased(object.erasable) : undefined,
    fields,
  };
}

function recordedLate(object: PlannedObject): DescribedChange {
  const { resource, entry, before } = object;
  const created = before?.created && fromTracked(before.created);
  const isRead = object.importDrift !== undefined;
  const update = object.request("update", object.outputs() ?? entry?.importFrom ?? undefined);
  const reason = "an earlier run created or imported it, and it is recorded now";
  if (!object.mayUpdate) return { resource, action: "import", request: "nothing is sent", reason, fields: [] };
  if (object.isUnfinishedImport && entry?.read && !isRead)
    return { resource, action: "import", request: `${update}, if it differs from the code`, reason, fields: [] };
  const fields =
    isRead || !created
      ? [...importedFields(object), ...changedSecrets(created?.versions, plannedAt(object.after, ["secrets"]))]
      : withDrift(object.fields(created), object.found?.drift ?? [], plannedAt(object.after, ["inputs"]));
  return { resource, action: "import", request: fields.length > 0 ? update : "nothing is sent", reason, fields };
}

function destroyed(object: PlannedObject): DescribedChange {
  const { resource, entry, before, holder, stack } = object;
  const ruling = stack.rulingOn(object.createId);
  const left = (reason: string): DescribedChange => ({
    resource,
    action: "forget",
    request: "nothing is sent",
    reason,
    fields: [],
  });
  if (before && isUntracked(stack.manifest, before))
    return left(`${LOCK_FILE} lacks it, so its object is left behind: run "cdktf-scripted sync" first`);
  if (!holder || !ruling) return left("its outputs were never recorded, so its object may be left behind");
  if (ruling.reason === "retained") return { resource, action: "forget", request: whyLeft("retained"), fields: [] };
  if (ruling.action === "leave") return left(whyLeft(ruling.reason, ruling.other));
  const { record } = holder;
  const target = { access: toJson(record.access), inputs: record.inputs, outputs: object.outputs() };
  const request = describeStep("destroy", destroyFor(entry, record).step, target);
  const obstacle =
    ruling.action === "stop" && whyStopped(ruling.reason, resource, toJson(object.outputs()), ruling.other);
  return {
    resource,
    action: "destroy",
    request,
    reason: obstacle
      ? `${ruling.needsSavedPlan ? "only an apply of a saved plan can tell, and stop" : "the apply will stop"}: ${obstacle.message}`
      : undefined,
    fields: [],
  };
}

function replaced(object: PlannedObject): DescribedChange {
  const { resource, entry, found } = object;
  if (found?.gone && object.attribute("create", "triggers_replace").unknown === true) {
    return {
      resource,
      action: "create",
      request: object.request("create"),
      reason: "deleted outside Terraform",
      fields: object.fields(undefined),
    };
  }
  const isFixed = (name: string): boolean =>
    entry?.update ? entry.replaceOn.includes(name) : !entry?.ignoreChanges.includes(name);
  const mark = (field: FieldChange): FieldChange =>
    isFixed(splitPath(field.path)[0] ?? "") ? { ...field, forcesReplacement: true } : field;
  const moves = entry?.replaceOnMove === false ? [] : object.addressChanges();
  const fields = [
    ...moves.map((field) => ({ ...field, forcesReplacement: true as const })),
    ...object.fields(object.applied).map(mark),
  ];
  const tainted = object.before?.block("create")?.tainted;
  const asked =
    object.plan.changeOf(object.id, "create", object.key)?.action_reason === "replace_by_request" || found?.replace;
  const unexplained = object.stack.files.isUnsavedDeletion(object.createId)
    ? "an earlier run has deleted it"
    : tainted
      ? "it is tainted"
      : asked
        ? "-replace asks for it"
        : "a value that cannot be updated has changed";
  const old = destroyed(object);
  const reasons = [fields.some((field) => field.forcesReplacement) ? undefined : unexplained, old.reason];
  return {
    resource,
    action: "replace",
    request: `${old.request}, then ${object.request("create")}`,
    reason: reasons.filter(Boolean).join("; "),
    fields,
  };
}

function updated(object: PlannedObject): DescribedChange | undefined {
  const { resource, found, before, applied } = object;
  if (!object.mayUpdate || !before?.record) return undefined;
  // A fixed input that changes without a replace has the value that the API has already.
  const changed = object
    .fields(applied)
    .filter(({ path }) => !object.entry?.replaceOn.includes(splitPath(path)[0] ?? ""));
  const fields = withDrift(changed, found?.drift ?? [], plannedAt(object.after, ["inputs"]));
  const isUnfinished = object.lastApplied === undefined;
  if (fields.length === 0 && !isUnfinished && !found?.due) return undefined;
  const reason = isUnfinished ? "the last update did not finish" : undefined;
  const mayBeSame = !isUnfinished && fields.length > 0 && fields.every(({ unknown, drift }) => unknown && !drift);
  const request = object.request("update", object.outputs(found?.fresh)) + (mayBeSame ? ", if it differs by then" : "");
  const rewritten = found?.drift.filter(({ isRewritten }) => isRewritten).map(({ path }) => joinPath(path));
  return { resource, action: "update", request, reason, fields, rewritten };
}

/** Undefined if nothing happens to the object itself. */
export function describeChange(object: PlannedObject): DescribedChange | undefined {
  const [create, record] = [object.action("create"), object.action("record")];
  const isVoid = !object.before?.record && object.stack.files.isVoid(object.createId);
  const hadObject = object.before?.record !== undefined || (object.before?.state === "unrecorded" && !isVoid);
  const destroys = hadObject && object.plan.removes(object.before);
  const importsAnew =
    object.isUnfinishedImport && (object.entry?.read ? object.importDrift : object.entry?.importFrom) !== undefined;
  if (create === "create" || create === "replace") return destroys && !importsAnew ? replaced(object) : created(object);
  if (destroys) return destroyed(object);
  if (record === "create") return isVoid ? created(object) : recordedLate(object);
  return updated(object);
}
