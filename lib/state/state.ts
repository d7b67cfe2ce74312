import * as v from "valibot";
import { valueAt } from "../values/field-path";
import { encoded, fieldsOf, type Json, type JsonObject, parseJson, toText } from "../values/json";
import {
  type Address,
  BLOCK_TYPE,
  type BlockRole,
  idOfBlock,
  instanceAddress,
  LOOK_UP,
  QUERY_TYPE,
  REWRITTEN_FROM,
  type StoredBlock,
} from "./addresses";
import { isRecordInput, type ObjectRecord, RecordSchema } from "./record";
import { type SavedOutputs, withSensitive } from "./saved-outputs";
import { type Tracked, TrackedSchema } from "./tracked-values";
import { isFormerMarker, upgradedBlocks } from "./upgrade";

const wrapped = v.nullish(v.object({ value: v.unknown() }));
const InstanceSchema = v.object({
  index_key: v.optional(v.unknown()),
  status: v.optional(v.string()),
  deposed: v.optional(v.string()),
  create_before_destroy: v.optional(v.boolean()),
  sensitive_attributes: v.optional(v.array(v.array(v.unknown()))),
  attributes: v.object({ id: v.string(), input: wrapped, triggers_replace: wrapped, result: v.optional(v.unknown()) }),
});
const StateSchema = encoded(
  v.object({
    resources: v.array(
      v.object({ module: v.optional(v.string()), type: v.string(), name: v.string(), instances: v.array(v.unknown()) }),
    ),
  }),
);
const CreateTriggersSchema = v.object({
  values: v.pipe(
    TrackedSchema,
    v.check((values) => "format" in values),
  ),
});

/** What state can say of an object. */
export type ObjectState =
  /** Its create failed, or was stopped. It holds nothing. */
  | "failed"
  /** Its create block is whole, and it has no record. */
  | "unrecorded"
  | "recorded"
  /** Its create block has been replaced or is gone, so the next apply destroys it. */
  | "superseded";

/** The blocks at one resource's address and key. */
export interface StoredObject extends Address {
  readonly state: ObjectState;
  readonly block: (role: BlockRole) => StoredBlock | undefined;
  /** The block whose step failed without tainting it. Only the look-up can have it replaced. */
  readonly marked?: "create" | "updateStep";
  /** Undefined unless the record block holds one that this version can read. */
  readonly record?: ObjectRecord;
  /** The values as they were at create. */
  readonly created?: Tracked;
}

function stateOf(create: StoredBlock | undefined, record: StoredBlock | undefined): ObjectState {
  if (record && record.triggers !== create?.id) return "superseded";
  if (create?.tainted) return "failed";
  return record ? "recorded" : "unrecorded";
}

/** A create block that has been written anew has, in its input, the id that has always stood for its object. */
export function rewrittenFrom(input: Json | undefined): string | undefined {
  const id = valueAt(input, [REWRITTEN_FROM]);
  return typeof id === "string" ? id : undefined;
}

/** Such a block runs no step, so a taint says only that it is not there yet. */
function withObjectIds(blocks: readonly StoredBlock[]): StoredBlock[] {
  return blocks.flatMap((block) => {
    const id = rewrittenFrom(block.input);
    return id === undefined ? [block] : block.tainted ? [] : [{ ...block, id }];
  });
}

export function createIdOfRecord({ block }: StoredObject): string {
  return toText(block("record")?.triggers ?? "");
}

/** Our part of a Terraform state. */
export class StoredState {
  /** Undefined if the text is no state. An empty text is a stack that has none yet. */
  static parse(text: string): StoredState | undefined {
    if (text.trim() === "") return new StoredState([]);
    const parsed = v.safeParse(StateSchema, text);
    if (!parsed.success) return undefined;
    const instances = (
      isWanted: (type: string, name: string) => boolean,
    ): (v.InferOutput<typeof InstanceSchema> & { name: string })[] =>
      parsed.output.resources
        .filter(({ module, type, name }) => module === undefined && isWanted(type, name))
        .flatMap(({ name, instances: all }) =>
          all.filter((one) => v.is(InstanceSchema, one)).map((one) => ({ ...one, name })),
        )
        .filter(({ deposed }) => deposed === undefined);
    const blocks = [...instances(isFormerMarker), ...instances((type) => type === BLOCK_TYPE)].map(
      ({ name, index_key, status, create_before_destroy, sensitive_attributes, attributes }) => ({
        name,
        key: typeof index_key === "string" ? index_key : undefined,
        id: attributes.id,
        tainted: status === "tainted",
        createsBeforeDestroy: create_before_destroy,
        isSensitive: sensitive_attributes?.some((path) => path.length === 1),
        input: (attributes.input?.value ?? null) as Json,
        triggers: (attributes.triggers_replace?.value ?? null) as Json,
      }),
    );
    return new StoredState(
      blocks,
      instances((type, name) => type === QUERY_TYPE && name === LOOK_UP)[0]?.attributes.result,
    );
  }

  readonly blocks: readonly StoredBlock[];
  readonly objects: readonly StoredObject[];
  /** By the id of its create block. A superseded record and its successor are two. */
  readonly byCreateId: ReadonlyMap<string, StoredObject>;
  private readonly byAddress: ReadonlyMap<string, StoredBlock>;

  constructor(
    stored: readonly StoredBlock[],
    /** What the look-up gave in the last apply. */
    readonly lookUpResult?: unknown,
  ) {
    const blocks = (this.blocks = withObjectIds(upgradedBlocks(stored)));
    this.byAddress = new Map(blocks.map((block) => [instanceAddress(block.name, "record", block.key), block]));
    const found = blocks.flatMap(({ name, key, input, triggers }) => {
      const id = isRecordInput(input) ? name : v.is(CreateTriggersSchema, triggers) && idOfBlock(name, "create");
      return id ? [[instanceAddress(id, "record", key), { id, key }] as const] : [];
    });
    this.objects = [...new Map(found).values()].map(({ id, key }) => this.objectAt(id, key));
    // A record that awaits its destroy says nothing of the create block that has taken its own one's place.
    this.byCreateId = new Map(
      this.objects.flatMap((object): [string, StoredObject][] => {
        const create = object.block("create");
        if (object.state !== "superseded") return [[create?.id ?? "", object]];
        const successor = { ...object, state: stateOf(create, undefined), record: undefined };
        return [
          [createIdOfRecord(object), object],
          ...(create ? [[create.id, successor] as [string, StoredObject]] : []),
        ];
      }),
    );
  }

  /** The object that has, or whose record had, a create block with this id. */
  objectOf(createId: string): StoredObject | undefined {
    return this.byCreateId.get(createId);
  }

  blockAt({ id, key }: Address, role: BlockRole): StoredBlock | undefined {
    return this.byAddress.get(instanceAddress(id, role, key));
  }

  private objectAt(id: string, key: string | undefined): StoredObject {
    const outcome = this.blockAt({ id, key }, "outcome");
    const marked = (["create", "updateStep"] as const).find(
      (role) => outcome?.input === role && valueAt(outcome.triggers, [role]) === this.blockAt({ id, key }, role)?.id,
    );
    const block = (role: BlockRole): StoredBlock | undefined => {
      const found = this.blockAt({ id, key }, role);
      return found && role === marked ? { ...found, tainted: true } : found;
    };
    const recordBlock = isRecordInput(block("record")?.input) ? block("record") : undefined;
    const parsed = v.safeParse(RecordSchema, recordBlock?.input);
    const triggers = block("create")?.triggers;
    return {
      id,
      key,
      block,
      marked,
      state: stateOf(block("create"), recordBlock),
      record: parsed.success ? parsed.output : undefined,
      created: v.is(CreateTriggersSchema, triggers) ? triggers.values : undefined,
    };
  }
}

/** What an object's create block has in its triggers for where it was made. */
export function placeAtCreate({ block }: StoredObject): Json | undefined {
  return parseJson(toText(valueAt(block("create")?.triggers, ["place"]) ?? null));
}

/** An object's recorded outputs, with the sensitive ones. */
export function recordedOutputsOf(object: StoredObject): SavedOutputs | undefined {
  const outputs = object.record?.outputs;
  return outputs ? withSensitive(outputs, sensitiveOutputsOf(object)) : undefined;
}

/** What an object's block for sensitive outputs holds. */
export function sensitiveOutputsOf({ block }: StoredObject): JsonObject {
  const text = valueAt(block("sensitive")?.triggers, ["values"]);
  return typeof text === "string" ? fieldsOf(parseJson(text)) : {};
}
