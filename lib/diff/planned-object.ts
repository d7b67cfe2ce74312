import * as v from "valibot";
import type { Holder } from "../core/holders";
import type { Newcomer } from "../core/lookalikes";
import { withoutMovedSecrets } from "../core/moved-secrets";
import { deletedImport, replacedImport } from "../core/spent-imports";
import { type Drift, type Found, ImportCheckResultSchema, ONLY_IMPORT } from "../protocol/look-up";
import { hiddenOutputs, idMayChange, isKnown, type ManifestEntry, objectName, UNKNOWN } from "../protocol/manifest";
import { actionOf, type ShownPlan } from "../protocol/shown-plan";
import { type BlockRole, isAt, queryName } from "../state/addresses";
import { ConnectionSchema } from "../state/connection";
import { lastApplied } from "../state/last-applied";
import { placePath } from "../state/paths";
import { isRecordInput } from "../state/record";
import { SavedOutputsSchema } from "../state/saved-outputs";
import { isUnfinishedImport, rewrittenFrom, type StoredObject } from "../state/state";
import type { Values } from "../state/tracked-values";
import { valueAt } from "../values/field-path";
import { encoded, type JsonObject, mapValues, pick, toJson, toText } from "../values/json";
import { withoutLastSlash } from "../values/url-policy";
import { changedFields, changedSecrets, type Planned, plannedAt } from "./fields";
import type { PlannedStack } from "./planned-stack";
import { describeStep } from "./requests";
import type { FieldChange } from "./types";

const NOTHING: Planned = { value: undefined, unknown: undefined };

/** One object's blocks in a plan, and what they come to. */
export class PlannedObject {
  readonly entry?: ManifestEntry;
  readonly before?: StoredObject;
  /** The record's input after the apply. */
  readonly after: Planned;
  readonly resource: string;
  readonly plan: ShownPlan;
  readonly found?: Found;
  /** The id of the create block that `before` has, or had. */
  readonly createId: string;
  readonly holder?: Holder;

  constructor(
    readonly stack: PlannedStack,
    readonly id: string,
    readonly key: string | undefined,
  ) {
    const { plan, manifest, state, holders } = stack;
    this.plan = plan;
    this.entry = manifest.resources[id];
    this.found = plan.found(id, key);
    const record = state.blockAt({ id, key }, "record");
    this.createId = toText(
      isRecordInput(record?.input) ? record.triggers : (state.blockAt({ id, key }, "create")?.id ?? ""),
    );
    this.before = state.objectOf(this.createId);
    this.holder = holders.find(({ createId }) => createId === this.createId);
    this.after = this.attribute("record", "input");
    this.resource = objectName(manifest, id, key, this.before?.record?.destroy.name);
  }

  /** The fields that the update of an import may erase. */
  get erasable(): string[] {
    const checked = v.safeParse(ImportCheckResultSchema, this.importCheck);
    return checked.success ? checked.output.extra : [];
  }

  get isUnfinishedImport(): boolean {
    return this.before !== undefined && isUnfinishedImport(this.before);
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

  /** What was last applied or, if that is unknown, what the record says. */
  get applied(): Values | undefined {
    const record = this.before?.record ?? this.holder?.record;
    const inputs = record && (this.entry ? withoutMovedSecrets(this.entry, record.inputs) : record.inputs);
    return this.before && (this.lastApplied ?? (inputs && { inputs, versions: record?.secrets ?? {} }));
  }

  get lastApplied(): Values | undefined {
    const { before, found } = this;
    return found?.recorded ? (found.applied ?? undefined) : before && lastApplied(before);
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
    const step = this.entry?.[name];
    const inputs =
      name === "update"
        ? (this.applied?.inputs ?? valueAt(this.after.value, ["inputs"]))
        : valueAt(this.after.value, ["inputs"]);
    // An update goes to where the object is, which the record says while the plan does not know.
    const recorded = name === "update" && this.holder ? toJson(this.holder.record.access) : undefined;
    return step
      ? describeStep(
          name,
          step,
          { access: valueAt(this.after.value, ["access"]) ?? recorded, inputs, outputs },
          this.entry?.endpoint,
        )
      : name;
  }

  get importCheck(): unknown {
    return this.plan.resultOf(queryName(this.id, "importCheck"), this.key ?? ONLY_IMPORT);
  }

  /** Where the object to import differs from the code. Undefined unless the plan has read one. */
  get importDrift(): Drift[] | undefined {
    const checked = v.safeParse(ImportCheckResultSchema, this.importCheck);
    return checked.success ? checked.output.drift : undefined;
  }

  /** Where no check at plan has said so. */
  get isImportSpent(): boolean {
    const { id, key, stack } = this;
    const values = stack.imports.find((one) => isAt(one, { id, key }))?.values ?? {};
    return (
      (deletedImport(stack.files.list(), { id, key }, values) ?? replacedImport(stack.state, { id, key }, values)) !==
      undefined
    );
  }

  /** Its endpoint and inputs after the apply, as far as they are known. */
  get planned(): Newcomer {
    const { id, key, entry } = this;
    const connection = v.safeParse(encoded(ConnectionSchema), valueAt(this.after.value, ["access"]));
    const inputs = mapValues(entry?.inputs ?? {}, (_, name) => {
      const [field] = changedFields(undefined, plannedAt(this.after, ["inputs", name]), [name]);
      return field?.unknown ? UNKNOWN : (valueAt(this.after.value, ["inputs", name]) ?? null);
    });
    return { id, key, inputs, endpoint: connection.success ? connection.output.endpoint : entry?.endpoint };
  }

  /** The parts of a request's address that change. */
  addressChanges(): FieldChange[] {
    const [before, after] = [this.holder?.record.access.endpoint, this.planned.endpoint].map(
      (endpoint) =>
        endpoint && [
          withoutLastSlash(endpoint.baseUrl),
          placePath(endpoint),
          this.entry && idMayChange(this.entry) ? undefined : endpoint.id,
        ],
    );
    if (!before || !after) return [];
    const fields = ["(baseUrl)", "(path)", "(id)"].flatMap((path, at): FieldChange[] =>
      before[at] === after[at]
        ? []
        : [{ path, before: before[at], ...(isKnown(after[at]) ? { after: after[at] } : { unknown: true }) }],
    );
    // Where all of the endpoint is unknown, a variable in its "baseUrl" is seldom the cause.
    return fields.filter(({ unknown, path }) => !(unknown && path === "(baseUrl)" && fields.length > 1));
  }
}
