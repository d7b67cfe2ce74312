// What a plan does to one object, in words. Terraform says which blocks run, and the core what their steps then do.
import { unsentChange } from "../core/contract/update";
import { destroyFor, kindOfRecord, type Resource } from "../core/driver";
import { IMPORT, whyLeft, whyStopped } from "../core/messages";
import { updateOf } from "../core/plan";
import { awaitsRecord, isUnfinishedImport, isUntracked } from "../core/status";
import { UNKNOWN } from "../protocol/manifest";
import { isAt } from "../state/addresses";
import { LOCK_FILE } from "../state/lock-file";
import { fromTracked } from "../state/tracked-values";
import { joinPath, splitPath, topField } from "../values/field-path";
import { toJson } from "../values/json";
import { changedSecrets, plannedAt, withDrift } from "./fields";
import type { PlannedObject } from "./planned-object";
import type { DescribedChange, FieldChange } from "./types";

const NOTHING_SENT = "nothing is sent";

/** What the update after an import is to put right. */
function importedFields({ imported, after }: PlannedObject): FieldChange[] {
  return withDrift([], imported?.drift ?? [], plannedAt(after, ["inputs"])).map((field) => ({
    ...field,
    drift: undefined,
  }));
}

function created(object: PlannedObject, reason?: string): DescribedChange {
  return {
    resource: object.resource,
    action: "create",
    request: object.request("create"),
    reason,
    fields: object.fields(undefined),
  };
}

function isImported(object: PlannedObject): boolean {
  const reason = object.attribute("create", "input");
  if ((reason.unknown !== true && typeof reason.value !== "string") || object.entry?.importFrom === undefined)
    return false;
  return object.importCheck === undefined ? !object.isImportSpent : object.imported !== undefined;
}

function entering(object: PlannedObject): DescribedChange {
  if (!isImported(object)) return created(object);
  const fields = object.mayUpdate ? importedFields(object) : [];
  const given = object.plan.imports.find((one) => isAt(one, object))?.values;
  const update = fields.length > 0 ? `, then ${object.request("update", given)}` : "";
  const { extra = [] } = object.imported ?? {};
  return {
    resource: object.resource,
    action: "import",
    request: `import ${given === undefined ? UNKNOWN : toJson(given)}${update}`,
    reason: fields.length === 0 && extra.length > 0 ? IMPORT.mayErase(extra) : undefined,
    fields,
  };
}

function lateFields(object: PlannedObject): FieldChange[] {
  const tracked = object.status.object?.created;
  const atCreate = tracked && fromTracked(tracked);
  if (object.imported || !atCreate)
    return [...importedFields(object), ...changedSecrets(atCreate?.versions, plannedAt(object.after, ["secrets"]))];
  return withDrift(object.fields(atCreate), object.found?.drift ?? [], plannedAt(object.after, ["inputs"]));
}

function recordedLate(object: PlannedObject): DescribedChange {
  const { resource, entry, status } = object;
  const late = {
    resource,
    action: "import",
    reason: "an earlier run created or imported it, and it is recorded now",
  } as const;
  if (!object.mayUpdate) return { ...late, request: NOTHING_SENT, fields: [] };
  const update = object.request("update", object.outputs() ?? entry?.importFrom ?? undefined);
  if (isUnfinishedImport(status) && entry?.read && !object.imported)
    return { ...late, request: `${update}, if it differs from the code`, fields: [] };
  const fields = lateFields(object);
  return { ...late, request: fields.length > 0 ? update : NOTHING_SENT, fields };
}

function destroyed(object: PlannedObject): DescribedChange {
  const { resource, entry, status, holder, planned } = object;
  const decision = planned.decisionOn(status.createId);
  const left = (reason: string): DescribedChange => ({
    resource,
    action: "forget",
    request: NOTHING_SENT,
    reason,
    fields: [],
  });
  if (isUntracked(planned.stack, status))
    return left(`${LOCK_FILE} lacks it, so its object is left behind: run "cdktf-scripted sync" first`);
  if (!holder || !decision)
    return left("its outputs were never recorded, so the apply may stop, or leave its object behind");
  if (decision.reason === "retained") return { resource, action: "forget", request: whyLeft("retained"), fields: [] };
  if (decision.action === "leave") return left(whyLeft(decision.reason, decision.rival));
  const { access: settings, inputs } = holder.record;
  const [{ step }, outputs] = [destroyFor(entry, holder.record), object.outputs()];
  const request = kindOfRecord(planned.stack, holder.record).describe({
    name: "destroy",
    step,
    settings,
    inputs,
    outputs,
  });
  if (decision.action === "delete") return { resource, action: "destroy", request, fields: [] };
  const who = decision.needsSavedPlan ? "only an apply of a saved plan can tell, and stop" : "the apply will stop";
  return {
    resource,
    action: "destroy",
    request,
    reason: `${who}: ${whyStopped(decision, resource, toJson(outputs)).message}`,
    fields: [],
  };
}

/** Why an object is replaced, where no field says. */
function otherCause({ plan, status, id, key }: PlannedObject): string {
  if (status.isUnsavedDeletion) return "an earlier run has deleted it";
  if (status.object?.block("create")?.tainted) return "it is tainted";
  const isAsked = (["create", "record"] as const).some(
    (role) => plan.changeOf(id, role, key)?.action_reason === "replace_by_request",
  );
  return isAsked ? "-replace asks for it" : "a value that cannot be updated has changed";
}

function replaced(object: PlannedObject): DescribedChange {
  const { change } = object;
  if (change?.action === "create" && change.isGone) return created(object, "deleted outside Terraform");
  const { moves = false, forcedBy = [] } = change?.action === "replace" ? change : {};
  const forcing = (field: FieldChange): FieldChange => ({ ...field, forcesReplacement: true });
  const fields = [
    ...(moves ? object.placeChanges() : []).map(forcing),
    ...object
      .fields(object.applied)
      .map((field) => (forcedBy.includes(splitPath(field.path)[0] ?? "") ? forcing(field) : field)),
  ];
  const old = destroyed(object);
  const reasons = [fields.some((field) => field.forcesReplacement) ? undefined : otherCause(object), old.reason];
  const request = `${old.request}, then ${object.request("create")}`;
  return { resource: object.resource, action: "replace", request, reason: reasons.filter(Boolean).join("; "), fields };
}

function updated(object: PlannedObject, entry: Resource): DescribedChange | undefined {
  const { resource, found } = object;
  const update = updateOf(entry, object.lastApplied, object.wanted, found?.drift ?? []);
  if (!update) return undefined;
  const { previous, drift } = update;
  const unsent = [...entry.replaceOn, ...entry.ignoreChanges];
  const changed = object.fields(object.applied).filter(({ path }) => !unsent.includes(topField(path)));
  const obstacle = object.applied && unsentChange(entry, entry, object.applied, object.wanted, found?.lasting ?? []);
  const doubt = previous ? undefined : "the last update did not finish";
  const fields = withDrift(changed, drift, plannedAt(object.after, ["inputs"]));
  const mayBeSame = previous && fields.length > 0 && fields.every((field) => field.unknown && !field.drift);
  return {
    resource,
    action: "update",
    request: object.request("update", object.outputs(found?.fresh)) + (mayBeSame ? ", if it differs by then" : ""),
    reason: obstacle ? `the apply will stop: ${obstacle.message}` : doubt,
    fields,
    dropped: Object.keys(object.lastApplied?.versions ?? {}).filter((name) => !Object.hasOwn(entry.secrets, name)),
    rewritten: drift.filter(({ isRewritten }) => isRewritten).map(({ path }) => joinPath(path)),
  };
}

/** Whether the plan takes an object out of state, and not just a block that stands for none. */
function isDestroyed({ status, plan }: PlannedObject): boolean {
  const hadObject = status.object?.record !== undefined || (awaitsRecord(status) && !status.isVoid);
  return hadObject && plan.removes(status.object);
}

/** Undefined if nothing happens to the object itself. */
export function describeChange(object: PlannedObject): DescribedChange | undefined {
  const { entry, status } = object;
  if (["create", "replace"].includes(object.action("create"))) {
    const importsAnew = isUnfinishedImport(status) && (entry?.read ? object.imported : entry?.importFrom) !== undefined;
    return isDestroyed(object) && !importsAnew ? replaced(object) : entering(object);
  }
  if (isDestroyed(object)) return destroyed(object);
  if (object.action("record") === "create") return status.isVoid ? entering(object) : recordedLate(object);
  return entry && object.mayUpdate && "record" in status ? updated(object, entry) : undefined;
}
