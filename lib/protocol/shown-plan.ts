import * as v from "valibot";
import {
  type Address,
  BLOCK_TYPE,
  blockName,
  type BlockRole,
  DIGESTS_VARIABLE,
  idOfBlock,
  IMPORT_REASON,
  instanceAddress,
  LOOK_UP,
  QUERY_TYPE,
  queryName,
  ROLES_OF_RESOURCE,
} from "../state/addresses";
import { isRecordInput } from "../state/record";
import { type StoredObject, StoredState } from "../state/state";
import { valueAt } from "../values/field-path";
import {
  canonicalJson,
  encoded,
  isObject,
  type Json,
  jsonIn,
  type JsonObject,
  JsonSchema,
  parseJson,
  toJson,
  toText,
} from "../values/json";
import { sha256 } from "../values/masks";
import { DiagnosticsSchema, foundKey, type LookedUp, LookUpResultSchema, type PlannedImport } from "./look-up";
import { type Manifest, objectName, type Relocation } from "./manifest";

const AttributesSchema = v.nullish(v.looseObject({ id: v.nullish(JsonSchema) }));
const instance = { mode: v.string(), type: v.string(), name: v.string(), index: v.optional(v.unknown()) };

const ChangeSchema = v.object({
  ...instance,
  address: v.string(),
  module_address: v.optional(v.string()),
  previous_address: v.optional(v.string()),
  action_reason: v.optional(v.string()),
  change: v.object({
    actions: v.array(v.string()),
    before: v.nullish(JsonSchema),
    after: v.nullish(JsonSchema),
    after_unknown: v.nullish(JsonSchema),
    importing: v.optional(v.unknown()),
  }),
});
export type BlockChange = v.InferOutput<typeof ChangeSchema>;

const PlanSchema = v.object({
  format_version: v.string(),
  variables: v.optional(v.record(v.string(), v.object({ value: v.optional(JsonSchema) })), {}),
  errored: v.optional(v.boolean(), false),
  resource_changes: v.optional(v.array(ChangeSchema), []),
  output_changes: v.optional(v.record(v.string(), v.object({ actions: v.array(v.string()) })), {}),
  prior_state: v.optional(
    v.object({
      values: v.optional(
        v.object({
          root_module: v.object({
            resources: v.optional(
              v.array(
                v.object({
                  ...instance,
                  tainted: v.optional(v.boolean()),
                  deposed_key: v.optional(v.string()),
                  values: AttributesSchema,
                }),
              ),
              [],
            ),
          }),
        }),
      ),
    }),
  ),
});

/** "create", "update", "replace", "delete", "forget", "read" or "no-op". */
export function actionOf({ change: { actions } }: BlockChange): string {
  return actions.length > 1 ? "replace" : actions.join();
}

export function keyOf({ index }: { index?: unknown }): string | undefined {
  return typeof index === "string" ? index : undefined;
}

/** What `show -json` says of a plan. */
export class ShownPlan {
  /** Undefined if the text is no plan. */
  static parse(text: string): ShownPlan | undefined {
    const parsed = v.safeParse(encoded(PlanSchema), jsonIn(text));
    return parsed.success ? new ShownPlan(parsed.output) : undefined;
  }

  /** Of managed resources, with those that stay as they are. */
  readonly changes: readonly BlockChange[];
  /** The state that it starts from, after any rename. */
  readonly state: StoredState;
  /** Whether applying it would change anything at all. */
  readonly hasChanges: boolean;
  /** Whether planning failed. The engine saves what it had planned until then. */
  readonly hasFailed: boolean;
  /** What our data sources warn of. */
  readonly warnings: v.InferOutput<typeof DiagnosticsSchema>["diagnostics"];
  /** The objects that enter state with `importFrom`, or that may. */
  readonly imports: readonly PlannedImport[];
  /** What the look-up said, by its key for each object. */
  readonly lookedUp: Readonly<Record<string, LookedUp>>;
  /** By resource, of the steps that it was made with. */
  readonly digests?: JsonObject;
  /** Undefined if it has no look-up. */
  readonly relocations?: Relocation[];
  private readonly byAddress: ReadonlyMap<string, BlockChange>;
  private readonly results: ReadonlyMap<string, unknown>;

  private constructor(plan: v.InferOutput<typeof PlanSchema>) {
    const prior = plan.prior_state?.values?.root_module.resources ?? [];
    this.changes = plan.resource_changes.filter(({ mode }) => mode === "managed");
    const ours = this.changes.filter(({ type, module_address }) => type === BLOCK_TYPE && module_address === undefined);
    this.byAddress = new Map(ours.map((change) => [instanceAddress(change.name, "record", keyOf(change)), change]));
    this.imports = [...this.byAddress.values()].flatMap((block) => this.importIn(block));
    this.results = new Map(
      prior
        .filter(({ type }) => type === QUERY_TYPE)
        .map((query) => [toJson([query.name, keyOf(query)]), query.values?.result]),
    );
    const lookUp = v.safeParse(LookUpResultSchema, this.resultOf(LOOK_UP));
    this.lookedUp = lookUp.success ? lookUp.output.objects : {};
    this.relocations = lookUp.success ? lookUp.output.relocations : undefined;
    this.warnings = prior
      .filter(
        ({ type, name }) => type === QUERY_TYPE && (name === LOOK_UP || name.endsWith(queryName("", "importCheck"))),
      )
      .map(({ values }) => v.safeParse(DiagnosticsSchema, values?.result))
      .flatMap((parsed) => (parsed.success ? parsed.output.diagnostics : []));
    const blocks = prior
      .filter(({ type, deposed_key }) => type === BLOCK_TYPE && deposed_key === undefined)
      .map(({ name, index, tainted = false, values }) => ({
        name,
        key: keyOf({ index }),
        id: toText(values?.id ?? ""),
        tainted,
        input: (values?.input ?? null) as Json,
        triggers: (values?.triggers_replace ?? null) as Json,
      }));
    const digests = parseJson(toText(plan.variables[DIGESTS_VARIABLE]?.value ?? null));
    this.digests = isObject(digests) ? digests : undefined;
    this.hasFailed = plan.errored;
    this.state = new StoredState(blocks);
    this.hasChanges =
      this.changes.some(
        (change) =>
          actionOf(change) !== "no-op" ||
          change.previous_address !== undefined ||
          change.change.importing !== undefined,
      ) || Object.values(plan.output_changes).some(({ actions }) => actions.join() !== "no-op");
  }

  changeOf(id: string, role: BlockRole, key: string | undefined): BlockChange | undefined {
    return this.byAddress.get(instanceAddress(id, role, key));
  }

  creates({ id, key }: Address): boolean {
    return this.changeOf(id, "create", key)?.change.actions.includes("create") ?? false;
  }

  /** Whether the plan destroys an object that its state has, or replaces it. */
  removes(object: StoredObject | undefined): boolean {
    if (!object) return false;
    const { id, key, state } = object;
    const change = this.changeOf(id, state === "recorded" || state === "superseded" ? "record" : "create", key);
    return change?.change.actions.includes("delete") ?? false;
  }

  /** What the look-up said of an object. */
  found(id: string, key: string | undefined): LookedUp | undefined {
    return this.lookedUp[foundKey(id, key)];
  }

  /** What an `external` data source gave, unless it waits for the apply. */
  resultOf(name: string, key?: string): unknown {
    return this.results.get(toJson([name, key]));
  }

  private importIn(block: BlockChange): PlannedImport[] {
    const [id, key] = [idOfBlock(block.name, "create"), keyOf(block)];
    const { after, after_unknown } = block.change;
    if (id === undefined || !["create", "replace"].includes(actionOf(block))) return [];
    if (isRecordInput(valueAt(this.changeOf(id, "record", key)?.change.before ?? undefined, ["input"]))) return [];
    if (valueAt(after_unknown ?? undefined, ["input"]) === true) return [{ id, key }];
    const reason = valueAt(after ?? undefined, ["input"]);
    if (typeof reason !== "string" || !reason.startsWith(IMPORT_REASON)) return [];
    const values = parseJson(reason.slice(IMPORT_REASON.length));
    return isObject(values) ? [{ id, key, values }] : [];
  }
}

// A saved plan has the configuration of its own synth, and the agent has the steps of the last. A file of configuration
// with digests of the steps tells when the two differ. It is not in cdk.tf.json, so snapshots stay free of hashes.

export const DIGESTS_FILE = "scripted.tf.json";

function digestsOf({ resources, forgotten }: Manifest): Record<string, string> {
  const ids = new Set([...Object.keys(resources), ...forgotten.map(({ id }) => id)]);
  const digestOf = (id: string): string =>
    sha256(canonicalJson([resources[id]?.digest, forgotten.filter((one) => one.id === id)])).toString("hex", 0, 4);
  return Object.fromEntries([...ids].map((id) => [id, digestOf(id)]));
}

export function digestsFile(manifest: Manifest): string {
  const variable = { description: "Written by cdktf-scripted. Do not set it.", default: toJson(digestsOf(manifest)) };
  return `${toJson({ variable: { [DIGESTS_VARIABLE]: variable } })}\n`;
}

/** The name of a resource that the plan changes, and that the manifest has other steps for. */
export function outdatedIn({ digests, changes }: ShownPlan, manifest: Manifest): string | undefined {
  if (!digests) return undefined;
  const now = digestsOf(manifest);
  const changed = new Set(changes.filter((change) => actionOf(change) !== "no-op").map(({ name }) => name));
  const id = Object.keys({ ...digests, ...now }).find(
    (one) => digests[one] !== now[one] && ROLES_OF_RESOURCE.some((role) => changed.has(blockName(one, role))),
  );
  return id && objectName(manifest, id);
}
