// A create block with no record proves that a create was sent. This tells which object that has made.
import { hasOurFields, type Likeness } from "../contract/likeness";

/** An object that no record holds, and that is like the one that is looked for. */
export interface Candidate {
  readonly id: string;
  /** Ids repeat from one collection to the next, and this does not. */
  readonly key: string;
  readonly likeness: Likeness;
  /** It is under the name that create gave its object, so it needs no field to tell it from others. */
  readonly isNamed?: boolean;
}

export type Match<One> =
  | { readonly is: "found"; readonly object: One }
  | { readonly is: "none" }
  | { readonly is: "unclear"; readonly candidates: readonly One[] };

function isExact({ likeness, isNamed }: Candidate): boolean {
  return isNamed ? likeness.differing.length + likeness.emptied.length === 0 : hasOurFields(likeness);
}

/** For each lost object, what its candidates come to. One object is never given to two of them. */
export function matchUp<One extends Candidate>(all: readonly (readonly One[])[]): Match<One>[] {
  const claims = new Map<string, number>();
  for (const { key } of all.flat().filter(isExact)) claims.set(key, (claims.get(key) ?? 0) + 1);
  return all.map((own): Match<One> => {
    const exact = own.filter(isExact);
    const [only] = exact;
    if (only && exact.length === 1 && (only.isNamed || claims.get(only.key) === 1))
      return { is: "found", object: only };
    const candidates = only ? exact : own.filter(({ key }) => !claims.has(key));
    return candidates.length > 0 ? { is: "unclear", candidates } : { is: "none" };
  });
}

/** Whether an object that was there before a create may be the same thing. What has a name is told by that. */
export function looksLikeOwn(likeness: Likeness): boolean {
  return likeness.agreeing.includes("name") || hasOurFields(likeness);
}
