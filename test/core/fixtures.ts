// The plain values that the core decides on.
import { type Stack, withKinds } from "../../lib/core/driver";
import { holderOf, type StackFacts } from "../../lib/core/ownership/holders";
import { statusOf } from "../../lib/core/status";
import { kindOf } from "../../lib/drivers/kinds";
import { emptyManifest } from "../../lib/protocol/manifest";
import type { FolderNotes } from "../../lib/state/pending";
import { StoredState } from "../../lib/state/state";
import { FORMAT } from "../../lib/state/upgrade";

const script = { kind: "script", interpreter: ["sh"], main: "s", args: [], files: { s: "true" } };

/** Of a script with every step, unless `more` has an endpoint. */
export function entry(more: Record<string, unknown> = {}) {
  const step = (method: string) => (more.endpoint ? { kind: "http", method } : script);
  const lists = ["changing", "sensitive", "sealed", "secretsOfCreate", "replaceOn", "ignoreChanges"];
  const maps = ["env", "secrets", "secretRefs", "sealKeys", "readAs", "compare", "inputs"];
  return {
    ...Object.fromEntries([...lists.map((name) => [name, []]), ...maps.map((name) => [name, {}])]),
    create: step("POST"),
    update: step("PUT"),
    read: step("GET"),
    destroy: { step: step("DELETE") },
    outputs: { id: { kind: "string" } },
    repeated: false,
    usesLookUp: true,
    ...more,
  };
}

export const ENDPOINT = { baseUrl: "https://api.example", path: "/things" };

export function stackOf(entries: Record<string, object>, more: object = {}): Stack {
  const resources = Object.entries(entries).map(([id, one]) => [id, { name: `prod/${id}`, ...one }]);
  return withKinds({ ...emptyManifest("prod"), resources: Object.fromEntries(resources), ...more }, kindOf);
}

export const resource = (more?: Record<string, unknown>) => stackOf({ a: entry(more) }).resources.a;

/** As the agent has it. */
export function record({
  id = "1",
  inputs = {},
  endpoint = undefined,
  notes = {},
  ...more
}: Record<string, unknown> = {}) {
  const outputs = { values: { id }, notes };
  return { inputs, outputs, access: { brokers: [], endpoint }, destroy: entry({ endpoint }).destroy, ...more } as never;
}

export const holder = (stack: Stack, id: string, more?: Record<string, unknown>, key?: string) =>
  holderOf(stack, `${id}${key ?? ""} ${more?.createId ?? ""}`, { id, key }, record(more));

export function folder({
  file = undefined,
  hasFailed = false,
}: { file?: object; hasFailed?: boolean } = {}): FolderNotes {
  return { read: () => file as never, hasFailed: () => hasFailed, updates: () => [] };
}

export function facts(stack: Stack, more: Partial<StackFacts>): StackFacts {
  const none = { holders: [], imports: [], forget: undefined, lookedUp: {} };
  return {
    stack,
    ...none,
    statusOf: (id) => statusOf(id, undefined, folder()),
    isLeaving: () => false,
    hasSuccessor: () => false,
    ...more,
  };
}

const block = (name: string, more: object) => ({
  name,
  id: name,
  tainted: false,
  input: null,
  triggers: null,
  ...more,
});

/** The blocks of the resource "a", whose create block has the id "c". */
export const BLOCKS = {
  create: (more = {}) => block("a_create", { id: "c", triggers: { values: { format: "1" } }, ...more }),
  step: (more = {}) => block("a_update_step", { id: "u", ...more }),
  outcome: (input: string) => block("a_key_outcome", { input, triggers: { create: "c", updateStep: "u" } }),
  sensitive: (values: object) => block("a_sensitive_outputs", { triggers: { values: JSON.stringify(values) } }),
  record({ endpoint = undefined, ...input }: Record<string, unknown> = {}, more = {}) {
    const stored = {
      access: JSON.stringify({ brokers: [], endpoint }),
      destroy: JSON.stringify(entry({ endpoint }).destroy),
    };
    return block("a", {
      triggers: "c",
      input: { scripted_format: FORMAT, inputs: {}, outputs: '{"id":"1"}', ...stored, ...input },
      ...more,
    });
  },
};

export const stateOf = (...blocks: object[]) => new StoredState(blocks as never);
