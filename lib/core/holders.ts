// Who holds which object. The agent and `diff` each fill in a scene, and get the same verdicts from it.
import { isNamedIn } from "../protocol/forget";
import { type Found, foundKey, type PlannedImport } from "../protocol/look-up";
import { destroyFor, isKnown, type Manifest, objectName } from "../protocol/manifest";
import type { ShownPlan } from "../protocol/shown-plan";
import { type Address, isAt } from "../state/addresses";
import type { PendingObject } from "../state/pending";
import type { PendingEntry, PendingFolder } from "../state/pending-folder";
import type { ObjectRecord } from "../state/record";
import { withSensitive } from "../state/saved-outputs";
import { sensitiveOutputsOf, type StoredState } from "../state/state";
import { sendsNothing } from "../state/step";
import { type Departure, type DepartureVerdict, onDeparture } from "./decide";
import { type Identity, identityInCode, identityOf, outputsAgree, presumed, same } from "./identity";
import { currentAddress } from "./moves";
import { relocated } from "./relocation";

/** A record, or a pending file whose create block is whole. */
export interface Holder extends Address {
  /** The id of its create block. */
  readonly createId: string;
  /** As messages name it. */
  readonly name: string;
  /** With its sensitive outputs, where they are known. */
  readonly record: ObjectRecord;
  readonly identity: Identity;
  readonly isUnfinishedImport: boolean;
}

export interface Scene {
  readonly manifest: Manifest;
  /** Those that have not left state yet. */
  readonly holders: readonly Holder[];
  readonly imports: readonly PlannedImport[];
  /** The value of SCRIPTED_FORGET. */
  readonly forget: string | undefined;
  /** Whether the plan is known to destroy or replace it. */
  readonly isLeaving: (holder: Holder) => boolean;
  readonly isReplaced: (holder: Holder) => boolean;
  readonly isGone: (holder: Holder) => boolean;
  /** This folder has seen it deleted, and state has not. Without read, what has its name by now may be its replacement. */
  readonly wasDeleted: (holder: Holder) => boolean;
}

export function holderOf(
  manifest: Manifest,
  createId: string,
  { id, key }: Address,
  stored: ObjectRecord | PendingObject,
): Holder {
  const record = relocated(manifest, stored);
  return {
    id,
    key,
    createId,
    record,
    name: objectName(manifest, id, key, record.destroy.name),
    identity: identityOf({ id, key }, record, manifest.resources[id]?.changing),
    isUnfinishedImport: "status" in record && record.status === "imported",
  };
}

/** A pending file as a holder, under the address that it has now. */
export function pendingHolder(manifest: Manifest, [id, pending]: PendingEntry): Holder {
  return holderOf(manifest, id, currentAddress(manifest.moves, { id: pending.resource, key: pending.key }), pending);
}

export function holdersIn(manifest: Manifest, state: StoredState, files: PendingFolder): Holder[] {
  return [...state.byCreateId].flatMap(([createId, object]) => {
    const { record } = object;
    if (record?.outputs) {
      const outputs = withSensitive(record.outputs, sensitiveOutputsOf(object));
      return [holderOf(manifest, createId, object, { ...record, outputs })];
    }
    const pending = object.state === "failed" ? undefined : files.read(createId);
    const holds = pending?.status === "created" || pending?.status === "imported";
    return holds ? [holderOf(manifest, createId, object, pending)] : [];
  });
}

/** A plan's imports, with the values that it hides as far as the code has them. */
export function plannedImports({ imports }: ShownPlan, { resources }: Manifest): PlannedImport[] {
  return imports.map((one) => ({ ...one, values: { ...resources[one.id]?.importFrom, ...one.values } }));
}

/** The others that surely hold its object. */
export function twinsOf(holder: Holder, holders: readonly Holder[]): Holder[] {
  return holders.filter(
    (other) => other.createId !== holder.createId && same(holder.identity, other.identity) === "yes",
  );
}

export function isForgottenInCode({ forgotten }: Manifest, { id, key }: Address): boolean {
  return forgotten.some((one) => one.id === id && (one.key ?? key) === key);
}

/** Who may be about to take the object over, if anyone. */
function importerOf({ manifest, imports, holders, isLeaving }: Scene, holder: Holder): string | undefined {
  const { identity } = holder;
  const planned = imports.find((one) => {
    const entry = manifest.resources[one.id];
    if (!entry || isAt(one, holder) || (one.mayBeDone && holder.id !== one.id && manifest.resources[holder.id]))
      return false;
    const theirs = identityInCode(one, entry, one.values ?? {});
    // With no outputs to compare, any import would stop every destroy. Only its own resource's is taken for a move.
    const isComparable = outputsAgree(identity.outputs, theirs.outputs) !== undefined;
    const changesForm = one.id === holder.id && entry.repeated !== (holder.key !== undefined);
    return (isComparable || changesForm) && same(identity, theirs) !== "no";
  });
  if (planned) return objectName(manifest, planned.id, planned.key || undefined);
  // An import under another login is as likely the same object as another tenant's.
  const earlier = holders.find(
    (other) =>
      other.createId !== holder.createId &&
      other.record.outputs?.notes.importFrom !== undefined &&
      !isLeaving(other) &&
      same(identity, presumed(other.identity, identity)) === "yes",
  );
  const own = manifest.resources[holder.id];
  const isRemoved = !own || (holder.key !== undefined && own.keys?.includes(holder.key) === false);
  // Another stack is as often another environment, so nothing that is known may differ. And what is unknown counts against
  // a destroy only where the object has left this stack's code.
  const foreign = manifest.foreignImports.find((entry) => {
    const theirs = identityInCode({ id: entry.name }, entry, entry.importFrom ?? {});
    const isPlain = isKnown(entry.endpoint?.baseUrl ?? entry.inputs);
    return (isPlain || isRemoved) && same(identity, presumed(theirs, identity)) === "yes";
  });
  return (earlier ?? foreign)?.name;
}

/** While the construct is in the code, the code decides. Afterwards, what was last applied does. */
function ownFacts(scene: Scene, holder: Holder, retain?: boolean): Departure {
  const { id, record, isUnfinishedImport } = holder;
  const entry = scene.manifest.resources[id];
  const current = entry?.destroy ?? record.destroy;
  return {
    retain: retain ?? current.retain,
    preventDestroy: current.preventDestroy,
    isGone: scene.isGone(holder) || (scene.wasDeleted(holder) && !entry?.read && scene.isReplaced(holder)),
    isUnfinishedImport,
    // Synth cannot always see that a forgotten key is back.
    forgottenInCode: isForgottenInCode(scene.manifest, holder) && !scene.isReplaced(holder),
    forgottenInRun: isNamedIn(scene.forget, holder.name),
    canDestroy: !sendsNothing(destroyFor(entry, record).step),
    isHeld: false,
    isImported: false,
  };
}

/** A verdict, with the other resource that it rests on. */
export type Ruling = DepartureVerdict & { readonly other?: string };

/**
 * What becomes of an object that the plan destroys. Of several holders that leave, each hands it on to the next that
 * would delete it, so the last one does. `retain` is what the planned code says, if that may not be the manifest's.
 */
export function ruleOn(scene: Scene, holder: Holder, retain?: boolean): Ruling {
  const keeper = twinsOf(holder, scene.holders).find(
    (twin) =>
      !twin.isUnfinishedImport && !(scene.isLeaving(twin) && onDeparture(ownFacts(scene, twin)).action === "leave"),
  );
  const importer = importerOf(scene, holder);
  const facts = {
    ...ownFacts(scene, holder, retain),
    isHeld: keeper !== undefined,
    isImported: importer !== undefined,
  };
  return { ...onDeparture(facts), other: keeper?.name ?? importer };
}

export function isFoundGone(
  lookedUp: Readonly<Record<string, Partial<Found>>>,
  { id, key, createId }: Holder,
): boolean {
  const found = lookedUp[foundKey(id, key)];
  return found?.gone === true && found.recorded === createId;
}
