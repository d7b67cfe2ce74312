// The names of our blocks. State is found by them, so none may change.
import type { Json } from "../values/json";

const SUFFIXES = {
  /** Holds all that destroy needs, and runs it. */
  record: "",
  /** Runs create. Its id stands for the object. */
  create: "_create",
  /** Runs update, before the record changes. */
  updateStep: "_update_step",
  /** With `forEach`: says which step of a key has failed, so that the other keys can be recorded. */
  outcome: "_key_outcome",
  /** Without the look-up: runs create for a create block whose object this folder has seen deleted. */
  createAgain: "_create_again",
  /** With `importFrom`: the outputs of the last record. It outlasts a replace that does not finish. */
  lastOutputs: "_last_outputs",
  sensitive: "_sensitive_outputs",
  salt: "_salt",
  /** Of a data source: raises its error. */
  guard: "_read",
  /** Of a sensitive variable: raises its error. */
  check: "_check",
} as const;
export type BlockRole = keyof typeof SUFFIXES;

export const ROLES_OF_RESOURCE = [
  "record",
  "create",
  "updateStep",
  "outcome",
  "createAgain",
  "lastOutputs",
  "sensitive",
  "salt",
  "guard",
] as const;

const QUERY_SUFFIXES = {
  data: "",
  fingerprint: "_fingerprint",
  importCheck: "_import_check",
  loginCheck: "_login_check",
} as const;
type QueryRole = keyof typeof QUERY_SUFFIXES;

export const BLOCK_TYPE = "terraform_data";
export const QUERY_TYPE = "external";

/** The blocks that a stack has once. */
export const GATE = "scripted_gate";
export const COMMIT = "scripted_commit";
export const LOOK_UP = "scripted_look_up";
export const CHECK = "scripted_objects";
export const DIGESTS_VARIABLE = "scripted_steps";

export function blockName(id: string, role: BlockRole): string {
  return id + SUFFIXES[role];
}

export function blockAddress(id: string, role: BlockRole = "record"): string {
  return `${BLOCK_TYPE}.${blockName(id, role)}`;
}

export function instanceAddress(id: string, role: BlockRole, key: string | undefined): string {
  return blockAddress(id, role) + (key === undefined ? "" : `[${JSON.stringify(key)}]`);
}

/** The id whose block of this role has that name. */
export function idOfBlock(name: string, role: BlockRole): string | undefined {
  return name.endsWith(SUFFIXES[role]) ? name.slice(0, name.length - SUFFIXES[role].length) : undefined;
}

export function queryName(id: string, role: QueryRole): string {
  return id + QUERY_SUFFIXES[role];
}

export function queryAddress(id: string, role: QueryRole = "data"): string {
  return `data.${QUERY_TYPE}.${queryName(id, role)}`;
}

/**
 * Each record has its own alias of the built-in provider. If a record leaves the code without a tombstone, so does the
 * alias, and Terraform stops with this name in its message.
 */
export function aliasOf(id: string): string {
  return `to_destroy_${id}__run_cdktf-scripted_sync_to_fix_scripted_lock_json__and_call_trackRemovals_in_the_stack`;
}

/** The flag that makes an object again, as a message gives it. */
export function replaceFlag({ id, key }: Address): string {
  return `-replace='${instanceAddress(id, "create", key)}'`;
}

/** Stands before any advice that has that flag. */
export const REPLACE_RISK = "Look in the API first, as -replace may make a second object.";

/** One object's place in the code and in state. */
export interface Address {
  readonly id: string;
  readonly key?: string;
}

export function isAt(a: Address, b: Address): boolean {
  return a.id === b.id && a.key === b.key;
}

// Texts that stand in state and in a stack's folder, and so may not change.

/** In a stack's folder: what steps have done that state may not hold yet. */
export const PENDING_FOLDER = "scripted-handoff";

/** Terraform prints a string that starts like JSON over many lines. After this it prints one, and it is still JSON. */
export const ONE_LINE = " ";

/** How the input of a create block starts if it was made with `importFrom`. The values follow, as JSON. */
export const IMPORT_REASON = "import of the existing object ";

/** In the input of a create block that was written anew for the same object: the key of the id that the first one had. */
export const REWRITTEN_FROM = "same_object_as";

/** One instance of a `terraform_data` in the root module. */
export interface StoredBlock {
  readonly name: string;
  readonly key?: string;
  readonly id: string;
  readonly tainted: boolean;
  readonly createsBeforeDestroy?: boolean;
  /** Whether one of its attributes is sensitive as a whole. */
  readonly isSensitive?: boolean;
  readonly input: Json;
  readonly triggers: Json;
}
