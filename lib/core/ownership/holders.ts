// Who holds which object. The agent and `diff` each gather the facts, and get the same decisions from them.
import { foundKey, type LookedUp, type PlannedImport } from "../../protocol/look-up";
import { isKnown, type Manifest, objectName } from "../../protocol/manifest";
import { isNamedIn } from "../../protocol/surroundings";
import { type Address, isAt } from "../../state/addresses";
import { type FolderNotes, isRecordable, type PendingEntry, type PendingObject } from "../../state/pending";
import type { ObjectRecord } from "../../state/record";
import type { StoredState } from "../../state/state";
import { sendsNothing } from "../../state/step";
import { chosenId, destroyFor, type Identity, kindOfRecord, type Stack } from "../driver";
import { type Status, statusesIn } from "../status";
import {
  type Departure,
  type DepartureVerdict,
  onDeparture,
  onPendingFile,
  type PendingFacts,
  type PendingVerdict,
} from "./decide";
import { differences, identityInCode, identityOf, outputsAgree, presumed, same, type Sameness } from "./identity";
import { wasImported } from "./imports";
import { currentAddress } from "./moves";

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

/** All that a decision on one object needs to know of the others. */
export interface StackFacts {
  readonly stack: Stack;
  /** Those that have not left state yet. */
  readonly holders: readonly Holder[];
  readonly imports: readonly PlannedImport[];
  /** Of all objects in the state that the run began with. Undefined if that cannot be read. */
  readonly addresses?: readonly Address[];
  /** The value of SCRIPTED_FORGET. */
  readonly forget: string | undefined;
  readonly lookedUp: Readonly<Record<string, Partial<LookedUp>>>;
  readonly statusOf: (createId: string) => Status;
  /** Whether the plan is known to destroy or replace it. */
  readonly isLeaving: (holder: Holder) => boolean;
  /** Of one that is leaving: whether the plan makes another in its place. */
  readonly hasSuccessor: (address: Address) => boolean;
}

/** A record where its API is now. */
export function relocated<Kept extends Pick<ObjectRecord, "access" | "outputs" | "destroy">>(
  stack: Stack,
  record: Kept,
): Kept {
  return kindOfRecord(stack, record).address?.relocated(stack, record) ?? record;
}

export function holderOf(
  stack: Stack,
  createId: string,
  { id, key }: Address,
  stored: ObjectRecord | PendingObject,
): Holder {
  const record = relocated(stack, stored);
  return {
    id,
    key,
    createId,
    record,
    name: objectName(stack, id, key, record.destroy.name),
    identity: identityOf(stack, { id, key }, record),
    isUnfinishedImport: "status" in record && record.status === "imported",
  };
}

/** A pending file as a holder, under the address that it has now. */
export function pendingHolder(stack: Stack, [id, pending]: PendingEntry): Holder {
  return holderOf(stack, id, currentAddress(stack.moves, { id: pending.resource, key: pending.key }), pending);
}

/** One that was let go of, and whose create block is left, holds its object again unless the plan `removes` that block too. */
export function holdersIn(
  stack: Stack,
  state: StoredState,
  folder: FolderNotes,
  removes: (createId: string, address: Address) => boolean = () => true,
): Holder[] {
  const comesBack = ({ createId, object }: Status): boolean =>
    object !== undefined && Object.hasOwn(stack.resources, object.id) && !removes(createId, object);
  return statusesIn(state, folder).flatMap((status) => {
    const isHeld = status.is === "pending" && (status.file.status !== "released" || comesBack(status));
    const record = "record" in status ? status.record : isHeld && status.file;
    return record && status.object ? [holderOf(stack, status.createId, status.object, record)] : [];
  });
}

/** The others that surely hold its object or, if that is asked for, are likely to. */
export function twinsOf(holder: Holder, holders: readonly Holder[], sameness: Sameness = "yes"): Holder[] {
  return holders.filter(
    (other) => other.createId !== holder.createId && same(holder.identity, other.identity) === sameness,
  );
}

/** Whether an item of a collection is a holder's object, whatever login each is reached with. */
export function hasOurId(holder: Identity, item: Identity): boolean {
  return holder.location === item.location && outputsAgree(holder.outputs, item.outputs) === true;
}

export function isForgottenInCode({ forgotten }: Manifest, { id, key }: Address): boolean {
  return forgotten.some((one) => one.id === id && (one.key ?? key) === key);
}

export function isFoundGone({ lookedUp }: Pick<StackFacts, "lookedUp">, { id, key, createId }: Holder): boolean {
  const found = lookedUp[foundKey(id, key)];
  return found?.gone === true && found.recorded === createId;
}

/** The resource that a decision rests on. `differing` is all that keeps it from surely holding the same object. */
export interface Rival {
  readonly name: string;
  readonly differing?: readonly string[];
  /** It imports an object that only Terraform knows. */
  readonly isUnknownImport?: boolean;
}

function plannedImporter({ stack, imports }: StackFacts, holder: Holder): Rival | undefined {
  const { identity } = holder;
  const planned = imports.find((one) => {
    const entry = stack.resources[one.id];
    if (!entry || isAt(one, holder) || (one.mayBeDone && holder.id !== one.id && stack.resources[holder.id]))
      return false;
    const theirs = identityInCode(stack, one, entry, one.values ?? {});
    // With no outputs to compare, any import would stop every destroy. Only its own resource's is taken for a move.
    const isComparable = outputsAgree(identity.outputs, theirs.outputs) !== undefined;
    const changesForm = one.id === holder.id && entry.repeated !== (holder.key !== undefined);
    return (isComparable || changesForm) && same(identity, theirs) !== "no";
  });
  return planned && { name: objectName(stack, planned.id, planned.key || undefined) };
}

/** An import under another login is as likely the same object as another tenant's. */
function earlierImporter(facts: StackFacts, { createId, identity }: Holder): Rival | undefined {
  const stays = (one: Holder): boolean => !facts.isLeaving(one) || onDeparture(ownFacts(facts, one)).action === "stop";
  for (const other of facts.holders.filter((one) => one.createId !== createId && stays(one))) {
    const isImported = other.record.outputs?.notes.importFrom !== undefined;
    const sameness = same(identity, isImported ? presumed(other.identity, identity) : other.identity);
    if (sameness === "likely") return { name: other.name, differing: differences(identity, other.identity) };
    if (sameness === "yes" && isImported) return { name: other.name };
  }
  return undefined;
}

/** Another stack is as often another environment. So what is unknown counts only against an object that has left this one's code. */
function foreignImporter({ stack }: StackFacts, { id, key, identity }: Holder): Rival | undefined {
  const own = stack.resources[id];
  const isRemoved = !own || (key !== undefined && own.keys?.includes(key) === false);
  for (const entry of stack.foreignImports) {
    const theirs = presumed(identityInCode(stack, { id: entry.name }, entry, entry.importFrom ?? {}), identity);
    const isPlain = isKnown(stack.kindOf(entry.destroy.step, entry).address?.placeOf(entry)?.base ?? entry.inputs);
    const sameness = isPlain || isRemoved ? same(identity, theirs) : "maybe";
    if (sameness === "yes") return { name: entry.name };
    if (sameness === "likely") return { name: entry.name, differing: differences(identity, theirs) };
  }
  return undefined;
}

/** A key of its resource that the code forgets, and that state lacks. It cannot mean a key that is still in the code. */
function strayKeyBeside({ stack, addresses }: StackFacts, { id, key = "" }: Address): string | undefined {
  if (stack.resources[id]?.keys?.includes(key)) return undefined;
  return stack.forgottenKeys.find((one) => one.id === id && addresses?.some((other) => isAt(other, one)) === false)
    ?.key;
}

/** While the construct is in the code, the code decides. Afterwards, what was last applied does. */
function ownFacts(facts: StackFacts, holder: Holder, retain?: boolean): Departure {
  const { id, createId, record, isUnfinishedImport } = holder;
  const entry = facts.stack.resources[id];
  const current = entry?.destroy ?? record.destroy;
  const hasSuccessor = facts.hasSuccessor(holder);
  // Without read, what has its name by now may be its replacement.
  const wasDeleted = !entry?.read && hasSuccessor && facts.statusOf(createId).isUnsavedDeletion;
  return {
    retain: retain ?? current.retain,
    preventDestroy: current.preventDestroy,
    isGone: isFoundGone(facts, holder) || wasDeleted,
    isUnfinishedImport,
    // Synth cannot always see that a forgotten key is back.
    forgottenInCode: isForgottenInCode(facts.stack, holder) && !hasSuccessor,
    forgottenInRun: isNamedIn(facts.forget, holder.name),
    canDestroy: !sendsNothing(destroyFor(entry, record).step),
    mayBeMeant: !hasSuccessor && strayKeyBeside(facts, holder) !== undefined,
    isHeld: false,
    isImported: false,
  };
}

/** The others at its own address that are likely to hold its object. No setting could settle that. */
function successorsOf(holder: Holder, holders: readonly Holder[]): Holder[] {
  return twinsOf(holder, holders, "likely").filter((other) => isAt(other, holder));
}

/** Who would go on holding the object. */
function keeperOf(facts: StackFacts, holder: Holder): Rival | undefined {
  const keeper = [...twinsOf(holder, facts.holders), ...successorsOf(holder, facts.holders)].find(
    (twin) =>
      !twin.isUnfinishedImport && !(facts.isLeaving(twin) && onDeparture(ownFacts(facts, twin)).action === "leave"),
  );
  return keeper && { name: keeper.name, differing: differences(holder.identity, keeper.identity) };
}

/**
 * After -target, its address may have a new create block already. One that has lost its outputs is no holder yet, but is about
 * to get those of "importFrom", which may name this very object.
 */
function importingSuccessorOf({ stack, statusOf, hasSuccessor }: StackFacts, holder: Holder): Rival | undefined {
  const next = statusOf(holder.createId).object?.block("create")?.id;
  const isLost = next !== undefined && next !== holder.createId && statusOf(next).is === "lost";
  const { importFrom } = stack.resources[holder.id] ?? {};
  const agrees = importFrom !== undefined && outputsAgree(importFrom, holder.identity.outputs);
  return isLost && agrees !== false && hasSuccessor(holder)
    ? { name: holder.name, isUnknownImport: !agrees }
    : undefined;
}

export type Decision = DepartureVerdict & { readonly rival?: Rival; readonly strayKey?: string };

/**
 * What becomes of an object that the plan destroys. Of several holders that leave, each hands it on to the next that
 * would delete it, so the last one does. `retain` is what the planned code says, if that may not be the manifest's.
 */
export function decideDeparture(facts: StackFacts, holder: Holder, retain?: boolean): Decision {
  const keeper = keeperOf(facts, holder) ?? importingSuccessorOf(facts, holder);
  const importer = plannedImporter(facts, holder) ?? earlierImporter(facts, holder) ?? foreignImporter(facts, holder);
  const departure = {
    ...ownFacts(facts, holder, retain),
    isHeld: keeper !== undefined,
    isImported: importer !== undefined,
  };
  return { ...onDeparture(departure), rival: keeper ?? importer, strayKey: strayKeyBeside(facts, holder) };
}

/** Ids repeat, so another resource's import stands for a pending object only if nothing that is known differs. */
function mayName(stack: Stack, planned: PlannedImport, holder: Holder): boolean {
  const { identity } = holder;
  const code = stack.resources[planned.id];
  const theirs = code && planned.values && identityInCode(stack, planned, code, planned.values);
  if (!theirs || outputsAgree(theirs.outputs, identity.outputs) !== true) return false;
  return isAt(planned, holder) ? same(theirs, identity) !== "no" : same(presumed(theirs, identity), identity) === "yes";
}

/** A holder that has no outputs, with the id that its create gave the object. Undefined if the API chooses that. */
export function withChosenId(stack: Stack, holder: Holder): Holder | undefined {
  const { createId, record } = holder;
  const id = chosenId(kindOfRecord(stack, record), record.access, record.inputs);
  return id === undefined
    ? undefined
    : holderOf(stack, createId, holder, { ...record, outputs: { values: { id }, notes: {} } });
}

/** What becomes of a pending file. `stateName` names the state that this run writes to. */
export function decidePending(
  { stack, holders, imports, forget }: StackFacts,
  entry: PendingEntry,
  { state, isOurs, stateName }: Pick<PendingFacts, "state" | "isOurs"> & { stateName: string },
): PendingVerdict {
  const [, { status, state: itsState, isHandedOver }] = entry;
  const holder = pendingHolder(stack, entry);
  const hasOutputs = holder.record.outputs !== null;
  const mayHoldIt = (other: Holder): boolean =>
    hasOutputs ? same(holder.identity, other.identity) === "likely" : other.createId !== holder.createId;
  const importers = holders.filter(
    (other) => (isHandedOver || isAt(other, holder)) && wasImported(other.record.outputs) && mayHoldIt(other),
  );
  // Where the caller names the object, a later create has made the same one.
  const named = hasOutputs ? holder : withChosenId(stack, holder);
  const isHeld = [...(named ? twinsOf(named, holders) : []), ...importers].some(
    (twin) => !twin.isUnfinishedImport || !isRecordable(status),
  );
  return onPendingFile({
    status,
    state,
    isOurs,
    isHandedOver,
    // Another state's record is of no use to the one that the file was made for.
    isHeld: itsState === stateName && isHeld,
    isDismissed: !isOurs && isNamedIn(forget, holder.name),
    isImported:
      status === "deleted"
        ? hasOutputs && stack.resources[holder.id]?.importFrom !== undefined
        : imports.some((planned) => mayName(stack, planned, holder)),
  });
}
