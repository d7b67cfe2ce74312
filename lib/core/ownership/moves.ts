import { isKnown, type Manifest, type Move, type Relocation } from "../../protocol/manifest";
import { type Address, blockName, ROLES_OF_RESOURCE, type StoredBlock } from "../../state/addresses";
import { isRecordInput } from "../../state/record";
import { placeAtCreate, type StoredObject, StoredState } from "../../state/state";
import { toText } from "../../values/json";
import { withoutLastSlash } from "../../values/url-policy";
import type { Place } from "../driver";

export function isWhole({ from, to }: Move): boolean {
  return from.key === undefined && to.key === undefined;
}

/** Where a move takes an address. Undefined if it is not one of those that move. */
function moved({ from, to }: Move, { id, key }: Address): Address | undefined {
  if (id !== from.id) return undefined;
  if (isWhole({ from, to })) return { id: to.id, key };
  return key === from.key ? to : undefined;
}

/** Where an address of any time is now. */
export function currentAddress(moves: readonly Move[], address: Address): Address {
  return moves.reduce((now, move) => moved(move, now) ?? now, address);
}

/** The state as Terraform sees it once it has followed the `moved` blocks. It passes over one whose target is taken. */
export function afterMoves(state: StoredState, moves: readonly Move[]): StoredState {
  if (moves.length === 0) return state;
  const byName = new Map<string, StoredBlock[]>();
  const named = (name: string): StoredBlock[] => byName.get(name) ?? [];
  for (const block of state.blocks) byName.set(block.name, [...named(block.name), block]);
  for (const move of moves) {
    const whole = isWhole(move);
    for (const role of ROLES_OF_RESOURCE) {
      const [from, to] = [blockName(move.from.id, role), blockName(move.to.id, role)];
      if (named(to).some(({ key }) => whole || key === move.to.key)) continue;
      // Another resource's id may end like one of this one's blocks.
      const going = named(from).filter(
        ({ key, input }) => (whole || key === move.from.key) && (role === "record" || !isRecordInput(input)),
      );
      byName.set(
        from,
        named(from).filter((block) => !going.includes(block)),
      );
      byName.set(to, [
        ...named(to),
        ...going.map((block) => ({ ...block, name: to, key: whole ? block.key : move.to.key })),
      ]);
    }
  }
  return new StoredState([...byName.values()].flat(), state.lookUpResult);
}

/** Where the API is now that was at this address, if `formerBaseUrls` has moved it. */
export function relocationOf({ relocations }: Manifest, base: string): Relocation["to"] | undefined {
  const from = withoutLastSlash(base);
  const { to } = relocations.find((one) => withoutLastSlash(one.from) === from) ?? {};
  return to && isKnown(to) && withoutLastSlash(to.baseUrl) !== from ? to : undefined;
}

/** Where its create block says that it was made. */
export function placeMadeAt(object: StoredObject): Place | undefined {
  const made = placeAtCreate(object);
  if (!Array.isArray(made)) return undefined;
  const [base = "", path = "", id] = made.map((part) => (part === null ? undefined : toText(part)));
  return { base, path, id };
}

export function relocatedPlace(manifest: Manifest, place: Place): Place {
  return { ...place, base: relocationOf(manifest, place.base)?.baseUrl ?? place.base };
}
