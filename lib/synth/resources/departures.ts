// What has left the code, and whether it is destroyed, moved or forgotten.
import { currentAddress, isWhole } from "../../core/ownership/moves";
import { type Address, isAt } from "../../state/addresses";
import { FORGOTTEN, LOCK_FILE, type LockedStack, mergeLocked } from "../../state/lock-file";
import { toJson } from "../../values/json";
import { isPlain, movesOf, type OwnedMove, refuseUnknownIds, renamesIn, shownAddress } from "./renames";
import type { RegisteredResource } from "./resource-spec";

export interface Departures {
  readonly moves: readonly OwnedMove[];
  /** The ids that need a tombstone. */
  readonly removed: readonly string[];
  readonly forgotten: readonly Address[];
  /** The stack's entries for the lock file. */
  readonly locked: LockedStack;
}

function markOf({ key }: Address): string {
  return key === undefined ? FORGOTTEN : `${FORGOTTEN}.${key}`;
}

export function isForgetMark(lockKey: string): boolean {
  return lockKey === FORGOTTEN || lockKey.startsWith(`${FORGOTTEN}.`);
}

/** Where an object still is in a state that has not had its renames applied. */
function formerAddresses(locked: LockedStack, { id, key }: Address): Address[] {
  return renamesIn(locked.get(id)).flatMap((former) => {
    if (isPlain(former)) return [{ id: former.id, key }];
    return key === undefined || key === (former.toKey ?? former.key) ? [{ id: former.id, key: former.key }] : [];
  });
}

/** `asked` is what the code forgets now. The lock file remembers that until the id or the key is used again. */
export function departuresOf(
  stack: string,
  resources: readonly RegisteredResource[],
  before: LockedStack,
  asked: readonly Address[],
): Departures {
  const live = new Map(resources.map((resource) => [resource.id, resource]));
  const remembered = [...before].flatMap(([id, keys]) =>
    keys
      .filter(isForgetMark)
      .map((mark) => ({ id, key: mark === FORGOTTEN ? undefined : mark.slice(FORGOTTEN.length + 1) })),
  );
  const moves = movesOf(resources, before, [...asked, ...remembered]);
  const renamed = moves.filter(isWhole);
  const isInUse = (address: Address): boolean =>
    address.key === undefined
      ? live.has(address.id) || renamed.some(({ from }) => from.id === address.id)
      : live.get(address.id)?.keys?.includes(address.key) === true || moves.some(({ from }) => isAt(from, address));
  const removed = [...before.keys()].filter((id) => !isInUse({ id }));
  const former = asked
    .filter((address) => !remembered.some((one) => isAt(one, address)))
    .flatMap((address) => formerAddresses(before, address));
  const isExplained = (id: string): boolean =>
    [...asked, ...former, ...remembered, ...moves.map(({ from }) => from)].some((address) => address.id === id);
  const gone = removed.filter((id) => !isExplained(id));
  refuseUnknownIds(resources, before, gone);
  for (const address of asked) {
    const { id } = address;
    const what = `${stack}: forget() names ${shownAddress(address)}`;
    if (isInUse(address)) throw new Error(`${what}, which the code still has. Take it out of the code, or the call`);
    if (!before.has(id) && !live.has(id) && gone.length > 0) {
      throw new Error(
        `${what}, which ${LOCK_FILE} does not have. These have left the code: ${gone.join(", ")}. Correct it, or remove it if its work is done`,
      );
    }
  }
  const named = [...asked, ...former, ...remembered].map((address) =>
    address.key === undefined ? address : currentAddress(renamed, address),
  );
  const unique = new Map(
    named.filter((address) => !isInUse(address)).map(({ id, key }) => [toJson([id, key]), { id, key }]),
  );
  const forgotten = [...unique].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, address]) => address);
  const all = mergeLocked(before, new Map(resources.map(({ id, lockKeys }) => [id, lockKeys])));
  const entries = [...all].map(([id, keys]) => {
    const marks = forgotten.filter((address) => address.id === id).map(markOf);
    return [id, [...keys.filter((key) => !isForgetMark(key)), ...marks].sort()] as const;
  });
  return { moves, removed, forgotten, locked: new Map(entries) };
}
