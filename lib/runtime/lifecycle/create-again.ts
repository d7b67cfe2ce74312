// Without the look-up, nothing can have the create block of a deleted object replaced. A file brings on a block that runs its step again.
import { randomUUID } from "node:crypto";
import type { Manifest } from "../../protocol/manifest";
import { AGAIN_EXTENSION, againFile } from "../../state/pending";
import type { StoredObject, StoredState } from "../../state/state";
import type { Journal } from "./journal";

export function offerCreateAgain(journal: Journal, { resources }: Manifest, id: string): void {
  if (!resources[id]?.usesLookUp) journal.leave(againFile(id), randomUUID());
}

/** Removes those files again, unless state shows that one is needed. */
export function withdrawOffers(journal: Journal, state: StoredState | undefined): void {
  const isStranded = ([id, object]: [string, StoredObject]): boolean =>
    object.state === "unrecorded" && journal.files.isVoid(id);
  const needed = [...(state?.byCreateId ?? [])].filter(isStranded).map(([, { id }]) => againFile(id));
  journal.tidy(AGAIN_EXTENSION, (name) => needed.includes(name + AGAIN_EXTENSION));
}
