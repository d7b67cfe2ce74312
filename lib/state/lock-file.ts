import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import * as v from "valibot";
import { decodeText, isObject, parseMerging, toJson } from "../values/json";
import { FORMAT, isEarlier, isLater, upgradedLockKeys } from "./upgrade";

export const LOCK_FILE = "scripted.lock.json";

// Besides the keys of tracked values, an entry may have these.

/** It has had an update step, so its values at create may be outdated. */
export const HAD_UPDATE_STEP = "update-step";
/** Before the name of each output that has been sensitive. */
export const SENSITIVE_KEY = "sensitive.";
/** Before the name of each output that has been sealed. */
export const SEALED_KEY = "sealed.";

/** A credential may have moved out of its plain values. Only the look-up can tell that from a change that replaces it. */
export const MOVES_SECRETS = "moves-secrets";
/** An output became sensitive or sealed, or ceased to be, after the resource was added. Only the look-up can move its value. */
export const MOVES_OUTPUTS = "moves-outputs";
/** It has had `formerBaseUrls`. Only the look-up knows its object by the recorded address, and not by the one at create. */
export const RELOCATED = "relocated";
/**
 * Before each former id, or the JSON of a former id, its key and the new key. So an id which `sync` has pruned is not taken
 * for a slip, and `forget` also covers a state that has not been through the rename.
 */
export const FORMER_KEY = "from.";
/** The resource is to leave state without its destroy step. With a dot and a key after it, only that key is. */
export const FORGOTTEN = "forget";

/** By logical id, the keys of every input and secret that the resource has had. */
export type LockedStack = ReadonlyMap<string, readonly string[]>;

const EntriesSchema = v.record(v.pipe(v.string(), v.includes("/")), v.array(v.string()));

function readFile(path: string): { isCurrent: boolean; entries: Entry[] } {
  if (!existsSync(path)) return { isCurrent: true, entries: [] };
  const text = decodeText(readFileSync(path));
  if (/^<{7} /m.test(text)) {
    throw new Error(`${LOCK_FILE} has merge conflict markers. Keep the lines of both sides and delete the markers.`);
  }
  // A merge that keeps both sides may have an id twice.
  const parsed = parseMerging(text, (first, second) =>
    Array.isArray(first) && Array.isArray(second) ? [...new Set<unknown>([first, second].flat())] : second,
  );
  const { format, ...entries } = isObject(parsed) ? parsed : { format: undefined };
  if (isLater(format)) {
    throw new Error(`${LOCK_FILE} has format ${toJson(format)}, from a later cdktf-scripted. Upgrade the library.`);
  }
  if ((format !== FORMAT && !isEarlier(format)) || !v.is(EntriesSchema, entries)) {
    throw new Error(
      `${LOCK_FILE} is damaged. Restore it from version control, or delete it, synthesize and run "cdktf-scripted sync".`,
    );
  }
  return {
    isCurrent: format === FORMAT,
    entries: Object.entries(entries).map(([id, keys]) => [id, upgradedLockKeys(format, keys)]),
  };
}

export function readLock(path: string, stack: string): LockedStack {
  const own = readFile(path).entries.filter(([key]) => key.startsWith(`${stack}/`));
  return new Map(own.map(([key, keys]) => [key.slice(stack.length + 1), keys]));
}

/** The stacks that have left the code while the file lists resources of theirs, each with what to do. */
export function missingStacks(path: string, present: readonly string[]): { stack: string; message: string }[] {
  const listed = readFile(path).entries.filter(([, keys]) => !keys.includes(FORGOTTEN));
  const stacks = new Set(listed.map(([key]) => key.replace(/\/[^/]*$/, "")));
  const message =
    `this stack is not in the code, and ${LOCK_FILE} lists resources of it, whose objects nothing will delete. ` +
    "Put it back and destroy it. If that is done, delete its lines from the file.";
  return [...stacks].filter((stack) => !present.includes(stack)).map((stack) => ({ stack, message }));
}

/** Adds ids and keys to what a stack already has. */
export function mergeLocked(...stacks: LockedStack[]): LockedStack {
  const merged = new Map<string, string[]>();
  for (const [id, keys] of stacks.flatMap((stack) => [...stack])) {
    merged.set(id, [...new Set([...(merged.get(id) ?? []), ...keys])].sort());
  }
  return merged;
}

/** Replaces one stack's entries, and says whether that changed anything. */
export function writeLock(path: string, stack: string, locked: LockedStack): boolean {
  const { isCurrent, entries: before } = readFile(path);
  const text = render([
    ...before.filter(([key]) => !key.startsWith(`${stack}/`)),
    ...[...locked].map(([id, keys]): Entry => [`${stack}/${id}`, keys]),
  ]);
  if (isCurrent && text === render(before)) return false;
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, text);
  renameSync(draft, path);
  return true;
}

type Entry = [key: string, keys: readonly string[]];

/** "format" comes last so that every entry is one whole line with a comma, and any union of lines is valid. */
function render(entries: Entry[]): string {
  const lines = entries.map(
    ([key, keys]) => `  ${JSON.stringify(key)}: [${keys.map((name) => JSON.stringify(name)).join(", ")}],\n`,
  );
  return `{\n${lines.sort().join("")}  "format": ${FORMAT}\n}\n`;
}
