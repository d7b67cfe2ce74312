import * as v from "valibot";
import { forgetSetting } from "../protocol/messages/forget";
import { type Drift, type Found, ImportCheckResultSchema, ONLY_IMPORT } from "../protocol/messages/look-up";
import {
  destroyFor,
  hiddenOutputs,
  isUntracked,
  type Manifest,
  type ManifestEntry,
  objectName,
  UNKNOWN,
} from "../protocol/messages/manifest";
import { recordedImporter } from "../protocol/messages/same-object";
import { actionOf, type ShownPlan } from "../protocol/messages/shown-plan";
import { type BlockRole, queryName } from "../protocol/stored/addresses";
import { lastApplied } from "../protocol/stored/last-applied";
import { LOCK_FILE } from "../protocol/stored/lock-file";
import { nameOneObject, SavedOutputsSchema } from "../protocol/stored/saved-outputs";
import { isUnfinishedImport, type StoredObject } from "../protocol/stored/state";
import { type DestroyConfig, sendsNothing } from "../protocol/stored/step";
import { fromTracked, type Values } from "../protocol/stored/tracked-values";
import { splitPath, valueAt } from "../protocol/values/field-path";
import { type JsonObject, parseJson, pick, sameJson, toJson, toText } from "../protocol/values/json";
import { changedFields, changedSecrets, type Planned, plannedAt, withDrift } from "./fields";
import { describeStep } from "./requests";
import type { DescribedChange, FieldChange } from "./types";

const NOTHING: Planned = { value: undefined, unknown: undefined };

/** One object's blocks in a plan, and what they come to. */
export class PlannedObject {
  private readonly entry?: ManifestEntry;
  private readonly before?: StoredObject;
  /** The record's input after the apply. */
  private readonly after: Planned;
  private readonly resource: string;

  constructor(
    private readonly plan: ShownPlan,
    private readonly manifest: Manifest,
    private readonly id: string,
    private readonly key: string | undefined,
    private readonly found: Found | undefined,
  ) {
    this.entry = manifest.resources[id];
    const block = plan.changeOf(id, "create", key)?.change.before ?? plan.changeOf(id, "record", key)?.change.before;
    this.before = plan.state.objectOf(
      toText(
        valueAt(plan.changeOf(id, "record", key)?.change.before ?? undefined, ["triggers_replace"]) ??
          valueAt(block ?? undefined, ["id"]) ??
          "",
      ),
    );
    this.after = this.planned("record", "input");
    this.resource = objectName(manifest, id, key, this.before?.record?.destroy.name);
  }

  /** Undefined if nothing happens to the object itself. */
  describe(): DescribedChange | undefined {
    const [create, record] = [this.action("create"), this.action("record")];
    const hadObject = this.before?.record !== undefined || this.before?.state === "unrecorded";
    const destroys = hadObject && [create, record].some((action) => action === "delete" || action === "replace");
    const importsAnew = this.isUnfinishedImport && this.importDrift !== undefined;
    if (create === "create" || create === "replace") return destroys && !importsAnew ? this.replaced() : this.created();
    if (destroys) return this.destroyed();
    if (record === "create") return this.recordedLate();
    return this.updated();
  }

  private get isUnfinishedImport(): boolean {
    return this.before !== undefined && isUnfinishedImport(this.before);
  }

  private action(role: BlockRole): string {
    const change = this.plan.changeOf(this.id, role, this.key);
    return change ? actionOf(change) : "no-op";
  }

  private planned(role: BlockRole, attribute: string): Planned {
    const change = this.plan.changeOf(this.id, role, this.key)?.change;
    return change
      ? plannedAt({ value: change.after ?? undefined, unknown: change.after_unknown ?? undefined }, [attribute])
      : NOTHING;
  }

  /** What was last applied or, if that is unknown, what the record says. */
  private get applied(): Values | undefined {
    const record = this.before?.record;
    return (
      this.before && (lastApplied(this.before) ?? (record && { inputs: record.inputs, versions: record.secrets ?? {} }))
    );
  }

  private fields(before: Values | undefined): FieldChange[] {
    const inputs = plannedAt(this.after, ["inputs"]);
    if (inputs.value === undefined) return [];
    return [
      ...changedFields(before?.inputs, inputs),
      ...changedSecrets(before?.versions, plannedAt(this.after, ["secrets"])),
    ];
  }

  /** The recorded outputs that may be shown. */
  private outputs(text?: string | null): JsonObject | undefined {
    const saved = text ? v.parse(SavedOutputsSchema, text) : this.before?.record?.outputs;
    return saved ? pick(saved.values, (name) => !hiddenOutputs(this.entry, saved.notes).includes(name)) : undefined;
  }

  private request(name: "create" | "update", outputs?: JsonObject): string {
    const step = this.entry?.[name];
    const inputs =
      name === "update"
        ? (this.applied?.inputs ?? valueAt(this.after.value, ["inputs"]))
        : valueAt(this.after.value, ["inputs"]);
    return step
      ? describeStep(name, step, { access: valueAt(this.after.value, ["access"]), inputs, outputs }, this.entry?.paths)
      : name;
  }

  private get importCheck(): unknown {
    return this.plan.resultOf(queryName(this.id, "importCheck"), this.key ?? ONLY_IMPORT);
  }

  /** Where the object to import differs from the code. Undefined unless the plan has read one. */
  private get importDrift(): Drift[] | undefined {
    const checked = v.safeParse(ImportCheckResultSchema, this.importCheck);
    return checked.success ? checked.output.drift : undefined;
  }

  /** What the update after an import is to put right. */
  private importedFields(): FieldChange[] {
    const fields = withDrift([], this.importDrift ?? [], plannedAt(this.after, ["inputs"]));
    return fields.map((field) => ({ ...field, drift: undefined }));
  }

  private created(): DescribedChange {
    const { resource, entry } = this;
    const reason = this.planned("create", "input");
    const imports =
      (reason.unknown === true || typeof reason.value === "string") &&
      entry?.importFrom !== undefined &&
      (this.importCheck === undefined || this.importDrift !== undefined);
    if (!imports)
      return { resource, action: "create", request: this.request("create"), fields: this.fields(undefined) };
    const fields = this.importedFields();
    const given = this.plan.imports.find(({ id, key }) => id === this.id && key === this.key)?.values;
    const update = fields.length > 0 ? `, then ${this.request("update", given)}` : "";
    return {
      resource,
      action: "import",
      request: `import ${given === undefined ? UNKNOWN : toJson(given)}${update}`,
      fields,
    };
  }

  private recordedLate(): DescribedChange {
    const { resource, entry, before } = this;
    const created = before?.created && fromTracked(before.created);
    const isRead = this.importDrift !== undefined;
    const update = this.request("update", entry?.importFrom ?? undefined);
    const reason = "an earlier run created or imported it, and it is recorded now";
    if (this.isUnfinishedImport && entry?.read && entry.update && !isRead)
      return { resource, action: "import", request: `${update}, if it differs from the code`, reason, fields: [] };
    const fields =
      isRead || !created
        ? [...this.importedFields(), ...changedSecrets(created?.versions, plannedAt(this.after, ["secrets"]))]
        : this.fields(created);
    return { resource, action: "import", request: fields.length > 0 ? update : "nothing is sent", reason, fields };
  }

  private destroyed(): DescribedChange {
    const { resource, entry } = this;
    const record = this.before?.record;
    const config = record ? destroyFor(entry, record) : entry?.destroy;
    if ((entry?.destroy ?? config)?.retain)
      return { resource, action: "forget", request: 'kept, because of "retain"', fields: [] };
    if (this.before && isUntracked(this.manifest, this.before)) {
      const reason = `${LOCK_FILE} lacks it, so its object is left behind: run "cdktf-scripted sync" first`;
      return { resource, action: "forget", request: "nothing is sent", reason, fields: [] };
    }
    if (config && sendsNothing(config.step))
      return { resource, action: "forget", request: "nothing is sent", fields: [] };
    const access = valueAt(this.before?.block("record")?.input, ["access"]);
    const request = config
      ? describeStep("destroy", config.step, { access, inputs: record?.inputs, outputs: this.outputs() }, entry?.paths)
      : "destroy";
    return { resource, action: "destroy", request, reason: this.move() ?? this.obstacle(config), fields: [] };
  }

  /** What may keep a planned destroy from deleting the object. */
  private obstacle(config: DestroyConfig | undefined): string | undefined {
    if (this.isUnfinishedImport) return "it was never recorded: if it was imported, it is left as it is";
    if (!this.before?.record) return "its outputs were never recorded";
    return config?.preventDestroy ? '"preventDestroy" will stop this' : undefined;
  }

  /** What to do if the plan also imports the object. */
  private move(): string | undefined {
    const { manifest, plan } = this;
    const record = this.before?.record;
    const importer = plan.imports.find(({ values }) => nameOneObject(values, record?.outputs?.values));
    const name = importer
      ? objectName(manifest, importer.id, importer.key)
      : record && recordedImporter(manifest, plan.state, this.id, record);
    return name && `${name} imports the same outputs: to move the object, apply with ${forgetSetting(this.resource)}`;
  }

  private replaced(): DescribedChange {
    const { resource, entry, found } = this;
    if (found?.gone && this.planned("create", "triggers_replace").unknown === true) {
      return {
        resource,
        action: "create",
        request: this.request("create"),
        reason: "deleted outside Terraform",
        fields: this.fields(undefined),
      };
    }
    const isFixed = (name: string): boolean =>
      entry?.update ? entry.replaceOn.includes(name) : !entry?.ignoreChanges.includes(name);
    const mark = (field: FieldChange): FieldChange =>
      isFixed(splitPath(field.path)[0] ?? "") ? { ...field, forcesReplacement: true } : field;
    const fields = [...this.moves(), ...this.fields(this.applied).map(mark)];
    const tainted = this.before?.block("create")?.tainted;
    const asked =
      this.plan.changeOf(this.id, "create", this.key)?.action_reason === "replace_by_request" || found?.replace;
    const unexplained = tainted
      ? "it is tainted"
      : asked
        ? "-replace asks for it"
        : "a value that cannot be updated differs from the one at create";
    const reason = fields.some((field) => field.forcesReplacement) ? undefined : unexplained;
    return {
      resource,
      action: "replace",
      request: `${this.destroyed().request}, then ${this.request("create")}`,
      reason,
      fields,
    };
  }

  /** The parts of a request's address that have changed. */
  private moves(): FieldChange[] {
    const place = plannedAt(this.planned("create", "triggers_replace"), ["place"]);
    const [before, after] = [valueAt(this.before?.block("create")?.triggers, ["place"]), place.value].map((text) =>
      typeof text === "string" ? parseJson(text) : undefined,
    );
    if (!Array.isArray(before) || this.entry?.replaceOnMove === false) return [];
    if (!Array.isArray(after))
      return this.found?.replace ? [] : [{ path: "(path)", before: before[1], unknown: true, forcesReplacement: true }];
    return ["(baseUrl)", "(path)", "(id)"].flatMap((path, at) =>
      sameJson(before[at], after[at])
        ? []
        : [{ path, before: before[at], after: after[at], forcesReplacement: true } as const],
    );
  }

  private updated(): DescribedChange | undefined {
    const { resource, found, before, applied } = this;
    const runs = (["updateStep", "updateAttempt", "update"] as const).some((role) =>
      ["create", "replace"].includes(this.action(role)),
    );
    if (!runs || !before?.record) return undefined;
    const fields = withDrift(this.fields(applied), found?.drift ?? [], plannedAt(this.after, ["inputs"]));
    const isUnfinished = found?.recorded ? found.applied === null : lastApplied(before) === undefined;
    if (fields.length === 0 && !isUnfinished && !found?.due) return undefined;
    const reason = isUnfinished ? "the last update did not finish" : undefined;
    return { resource, action: "update", request: this.request("update", this.outputs(found?.fresh)), reason, fields };
  }
}
