import * as v from "valibot";
import { currentAddress, isWhole } from "../../core/ownership/moves";
import type { Move } from "../../protocol/manifest";
import { type Address, blockAddress, blockName, type BlockRole, isAt, ROLES_OF_RESOURCE } from "../../state/addresses";
import { FORMER_KEY, LOCK_FILE, type LockedStack } from "../../state/lock-file";
import { UNCHECKED } from "../../state/upgrade";
import { encoded, toJson } from "../../values/json";
import { Bare, type Block } from "../terraform/block";
import { toHcl } from "../terraform/expression";
import type { RegisteredResource, Rename } from "./resource-spec";

/** A move, and the resource that asks for it. */
export interface OwnedMove extends Move {
  readonly owner: RegisteredResource;
}

const KeyedSchema = encoded(v.tuple([v.string(), v.nullable(v.string()), v.nullable(v.string())]));

/** Whether it names no key. */
export function isPlain({ key, toKey }: Rename): boolean {
  return (key ?? toKey) === undefined;
}

export function lockKeyOf(rename: Rename): string {
  const { id, key, toKey } = rename;
  return FORMER_KEY + (isPlain(rename) ? id : toJson([id, key ?? null, toKey ?? null]));
}

/** The renames that an entry of the lock file remembers. */
export function renamesIn(lockKeys: readonly string[] = []): Rename[] {
  return lockKeys
    .filter((lockKey) => lockKey.startsWith(FORMER_KEY))
    .map((lockKey) => {
      const text = lockKey.slice(FORMER_KEY.length);
      const keyed = v.safeParse(KeyedSchema, text);
      const [id, key, toKey] = keyed.success ? keyed.output : [text];
      return { id, key: key ?? undefined, toKey: toKey ?? undefined };
    });
}

export function shownAddress({ id, key }: Address): string {
  return key === undefined ? id : `${id}[${JSON.stringify(key)}]`;
}

function refusal({ name }: RegisteredResource, problem: string): Error {
  return new Error(`${name}: "renamedFrom" ${problem}`);
}

/** Terraform takes one source for each target, so former addresses of one object lead from each to the next. */
function chained(owner: RegisteredResource, locked: LockedStack): OwnedMove[] {
  const targetOf = ({ key, toKey }: Rename): Address => ({
    id: owner.id,
    key: owner.repeated ? (toKey ?? key) : undefined,
  });
  return owner.renames.map((rename, at) => {
    if (rename.toKey !== undefined && !owner.repeated)
      throw refusal(owner, 'has "toKey", and the resource has no "forEach"');
    const later = owner.renames.slice(at + 1);
    // Where one of them has changed its keys since, only the lock file knows that it was the next.
    const heir = later.find(
      ({ id }) => id !== rename.id && isPlain(rename) && locked.get(id)?.includes(lockKeyOf(rename)) === true,
    );
    const next = later.find((one) => isAt(targetOf(one), targetOf(rename)));
    const { id, key } =
      (next && isPlain(next) ? next : heir && { id: heir.id, key: undefined }) ?? next ?? targetOf(rename);
    return { owner, from: { id: rename.id, key: rename.key }, to: { id, key } };
  });
}

function checkMove(
  move: OwnedMove,
  all: readonly OwnedMove[],
  live: ReadonlyMap<string, RegisteredResource>,
  forgotten: readonly Address[],
): void {
  const { owner, from, to } = move;
  const source = live.get(from.id);
  const isInUse =
    source && (isWhole(move) || (from.key === undefined ? !source.repeated : source.keys?.includes(from.key)));
  if (isInUse || isAt(from, to) || all.some((other) => isAt(other.from, from) && !isAt(other.to, to)))
    throw refusal(owner, `names ${shownAddress(from)}, which is in use. Give it up in a deploy of its own`);
  const movesOn = all.some((other) => isAt(other.from, to)) || forgotten.some((one) => isAt(one, to));
  if (to.id === owner.id && to.key !== undefined && owner.keys && !owner.keys.includes(to.key) && !movesOn)
    throw refusal(
      owner,
      `leads to the key "${to.key}", which "forEach" lacks, so the object would be deleted. It has: ${owner.keys.join(", ")}`,
    );
}

/** The moves of a stack in the order in which Terraform makes them. It refuses one that cannot be right. */
export function movesOf(
  resources: readonly RegisteredResource[],
  locked: LockedStack,
  forgotten: readonly Address[],
): OwnedMove[] {
  const asked = resources.flatMap((resource) => chained(resource, locked));
  const whole = asked.filter(isWhole);
  // Terraform moves whole resources first, and so has a key under its resource's last name.
  const now = (address: Address): Address => (address.key === undefined ? address : currentAddress(whole, address));
  const rest = [
    ...whole,
    ...asked.filter((move) => !isWhole(move)).map((move) => ({ ...move, from: now(move.from), to: now(move.to) })),
  ];
  const live = new Map(resources.map((resource) => [resource.id, resource]));
  for (const move of rest) checkMove(move, rest, live, forgotten);
  const ordered: OwnedMove[] = [];
  while (rest[0]) {
    const at = rest.findIndex(({ from }) => !rest.some(({ to }) => isAt(to, from)));
    if (at === -1) throw refusal(rest[0].owner, "goes round in a circle");
    ordered.push(...rest.splice(at, 1));
  }
  return ordered;
}

/** A misspelt id would move nothing, and the object would be deleted and made again. `gone` have left the code unexplained. */
export function refuseUnknownIds(
  resources: readonly RegisteredResource[],
  locked: LockedStack,
  gone: readonly string[],
): void {
  for (const resource of gone.length > 0 ? resources : []) {
    const { id: own, renames } = resource;
    const remembered = [own, ...renames.map(({ id }) => id)].flatMap((id) => renamesIn(locked.get(id)));
    // The lock file of an earlier release may not remember former ids.
    const isOld = locked.get(own)?.includes(UNCHECKED) && renames.length === 1 && renames.every(isPlain);
    const unknown = renames.find(({ id }) => id !== own && !locked.has(id) && !remembered.some((one) => one.id === id));
    if (!unknown || isOld) continue;
    throw refusal(
      resource,
      `names ${unknown.id}, which ${LOCK_FILE} does not have. These have left the code: ${gone.join(", ")}. Correct it, or remove it if nothing was renamed`,
    );
  }
}

/** Makes each move for each of a resource's blocks. */
export function movedBlocks(moves: readonly Move[], id: string, blocks: readonly Block[]): Block[] {
  const names = blocks.filter(({ type }) => type === "resource").map(({ labels = [] }) => labels[1]);
  const roles = ROLES_OF_RESOURCE.filter((role) => role !== "createAgain" && names.includes(blockName(id, role)));
  const at = ({ id: its, key }: Address, role: BlockRole): Bare =>
    new Bare(blockAddress(its, role) + (key === undefined ? "" : `[${toHcl(key)}]`));
  return moves.flatMap(({ from, to }) =>
    roles.map((role) => ({ type: "moved", attributes: { from: at(from, role), to: at(to, role) } })),
  );
}
