import * as v from "valibot";
import { idMayChange, kindOfRecord, placeOf, type Resource } from "../core/driver";
import { withoutMovedSecrets } from "../core/moved-secrets";
import type { Holder } from "../core/ownership/holders";
import { deletedImport, replacedImport } from "../core/ownership/imports";
import { baselineOf, plan, type PlannedChange, type Wanted } from "../core/plan";
import { lastApplied, type Status, statusOf } from "../core/status";
import { ImportCheckResultSchema, type LookedUp, ONLY_IMPORT } from "../protocol/look-up";
import { hiddenOutputs, isKnown, objectName } from "../protocol/manifest";
import { actionOf, type ShownPlan } from "../protocol/shown-plan";
import { type BlockRole, isAt, queryName } from "../state/addresses";
import { type Connection, ConnectionSchema, type Settings } from "../state/connection";
import { isRecordInput } from "../state/record";
import { SavedOutputsSchema } from "../state/saved-outputs";
import { rewrittenFrom } from "../state/state";
import type { Values } from "../state/tracked-values";
import { valueAt } from "../values/field-path";
import { encoded, type JsonObject, pick, toText } from "../values/json";
import { withoutLastSlash } from "../values/url-policy";
import { changedFields, changedSecrets, knownFields, type Planned, plannedAt } from "./fields";
import type { PlannedStack } from "./planned-stack";
import type { FieldChange } from "./types";

const NOTHING: Planned = { value: undefined, unknown: undefined };

/** One object's blocks in a plan, as the values that the core plans with. */
export class PlannedObject {
  readonly entry?: Resource;
  readonly status: Status;
  /** The record's input after the apply. */
  readonly after: Planned;
  readonly resource: string;
  readonly plan: ShownPlan;
  readonly found?: LookedUp;
  readonly holder?: Holder;

  constructor(
    readonly planned: PlannedStack,
    readonly id: string,
    readonly key: string | undefined,
  ) {
    const { plan, stack, state, holders, files } = planned;
    this.plan = plan;
    this.entry = stack.resources[id];
    this.found = plan.found(id, key);
    const record = state.blockAt({ id, key }, "record");
    const createId = toText(
      isRecordInput(record?.input) ? record.triggers : (state.blockAt({ id, key }, "create")?.id ?? ""),
    );
    this.status = statusOf(createId, state, files);
    this.holder = holders.find((holder) => holder.createId === createId);
    this.after = this.attribute("record", "input");
    this.resource = objectName(stack, id, key, this.status.object?.record?.destroy.name);
  }

  /** Whether the plan has a block that can send an update. -target may leave those out. */
  get mayUpdate(): boolean {
    return ["create", "replace"].includes(this.action("updateStep"));
  }

  action(role: BlockRole): string {
    const change = this.plan.changeOf(this.id, role, this.key);
    const isRewrite = role === "create" && rewrittenFrom(this.attribute(role, "input").value) !== undefined;
    return change && !(isRewrite && this.found?.rewrite) ? actionOf(change) : "no-op";
  }

  attribute(role: BlockRole, attribute: string): Planned {
    const change = this.plan.changeOf(this.id, role, this.key)?.change;
    return change
      ? plannedAt({ value: change.after ?? undefined, unknown: change.after_unknown ?? undefined }, [attribute])
      : NOTHING;
  }

  /** Undefined after an update that did not finish. */
  get lastApplied(): Values | undefined {
    const { status, found } = this;
    return found?.recorded ? (found.applied ?? undefined) : status.object && lastApplied(status.object);
  }

  /** What was last applied or, if that is unknown, what the record says. */
  get applied(): Values | undefined {
    const record = this.status.object?.record ?? this.holder?.record;
    const inputs = record && (this.entry ? withoutMovedSecrets(this.entry, record.inputs) : record.inputs);
    return this.lastApplied ?? (inputs && { inputs, versions: record?.secrets ?? {} });
  }

  /** What the code comes to. Where -target has left the record out, that is as much as synth knows. */
  get wanted(): Wanted {
    const { entry, after } = this;
    const place = entry && placeOf(entry, this.settings);
    if (after.value === undefined)
      return { place, inputs: entry?.inputs ?? {}, versions: this.applied?.versions ?? {} };
    return {
      place,
      inputs: knownFields(plannedAt(after, ["inputs"])),
      versions: knownFields(plannedAt(after, ["secrets"])),
    };
  }

  /** What the core makes of the code, whatever the flags ask for. Undefined if the object has left the code. */
  get change(): PlannedChange | undefined {
    const { entry, found, applied, status, holder } = this;
    if (!entry || !status.object || !applied) return entry && plan(entry, undefined, this.wanted);
    const stored = found?.recorded
      ? found
      : {
          recorded: status.createId,
          gone: false,
          drift: [],
          ...baselineOf(this.planned.stack, entry, status.object, holder ? [holder.record.access] : [], applied),
        };
    // A plan that changes how the object is reached does not believe that it is gone.
    const gone = stored.gone && this.attribute("create", "triggers_replace").unknown === true;
    return plan(entry, { ...stored, gone, applied: this.lastApplied ?? null }, this.wanted);
  }

  fields(before: Values | undefined): FieldChange[] {
    const inputs = plannedAt(this.after, ["inputs"]);
    if (inputs.value === undefined) return [];
    return [
      ...changedFields(before?.inputs, inputs),
      ...changedSecrets(before?.versions, plannedAt(this.after, ["secrets"])),
    ];
  }

  /** The recorded outputs that may be shown. */
  outputs(text?: string | null): JsonObject | undefined {
    const saved = text ? v.parse(SavedOutputsSchema, text) : this.holder?.record.outputs;
    return saved ? pick(saved.values, (name) => !hiddenOutputs(this.entry, saved.notes).includes(name)) : undefined;
  }

  request(name: "create" | "update", outputs?: JsonObject): string {
    const { entry } = this;
    const step = entry?.[name];
    if (!step) return name;
    const wanted = valueAt(this.after.value, ["inputs"]);
    if (name === "create") return entry.kind.describe({ name, step, settings: this.settings, inputs: wanted });
    // An update goes to where the object is, which the record says while the plan does not know.
    const settings = this.access ?? this.holder?.record.access ?? entry;
    return entry.kind.describe({ name, step, settings, inputs: this.applied?.inputs ?? wanted, outputs });
  }

  /** What the check at plan has given, unless that waits for the apply. */
  get importCheck(): unknown {
    return this.plan.resultOf(queryName(this.id, "importCheck"), this.key ?? ONLY_IMPORT);
  }

  /** Undefined unless the plan has read an object to import. */
  get imported(): v.InferOutput<typeof ImportCheckResultSchema> | undefined {
    const checked = v.safeParse(ImportCheckResultSchema, this.importCheck);
    return checked.success ? checked.output : undefined;
  }

  /** Where no check at plan has said so. */
  get isImportSpent(): boolean {
    const { imports, files, state } = this.planned;
    const values = imports.find((one) => isAt(one, this))?.values ?? {};
    return (deletedImport(files.list(), this, values) ?? replacedImport(state, this, values)) !== undefined;
  }

  /** The parts of its place that change. */
  placeChanges(): FieldChange[] {
    const { entry, holder } = this;
    const recorded = holder && kindOfRecord(this.planned.stack, holder.record).address?.placeOf(holder.record.access);
    const [before, after] = [recorded, this.wanted.place].map(
      (place) =>
        entry && place && [withoutLastSlash(place.base), place.path, idMayChange(entry) ? undefined : place.id],
    );
    if (!before || !after) return [];
    const fields = ["(baseUrl)", "(path)", "(id)"].flatMap((path, at): FieldChange[] =>
      before[at] === after[at]
        ? []
        : [{ path, before: before[at], ...(isKnown(after[at]) ? { after: after[at] } : { unknown: true }) }],
    );
    // Where all of its settings are unknown, a variable in its "baseUrl" is seldom the cause.
    return fields.filter(({ unknown, path }) => !(unknown && path === "(baseUrl)" && fields.length > 1));
  }

  private get access(): Connection | undefined {
    const connection = v.safeParse(encoded(ConnectionSchema), valueAt(this.after.value, ["access"]));
    return connection.success ? connection.output : undefined;
  }

  /** The code's stand in while only the apply can tell the real ones. */
  private get settings(): Settings {
    return this.access ?? this.entry ?? {};
  }
}
