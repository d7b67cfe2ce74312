// What the core asks of a kind of resource. It knows none of them by name.
import type { LookedUp } from "../protocol/look-up";
import type { Manifest, ManifestEntry } from "../protocol/manifest";
import type { Address } from "../state/addresses";
import type { Connection, Settings } from "../state/connection";
import type { ObjectRecord } from "../state/record";
import type { Notes, SavedOutputs } from "../state/saved-outputs";
import type { DestroyConfig, Step, StepName } from "../state/step";
import { type Json, type JsonObject, mapValues } from "../values/json";
import type { Problem, StepFailure } from "./diagnostics";

/** Where an object is made, for a kind whose settings say so. A change of it replaces the object. */
export interface Place {
  readonly base: string;
  readonly path: string;
  /** The name that the code gives the object, if it does. */
  readonly id?: string;
}

/** What tells one object from another. It is derived from what is stored, and never stored. */
export interface Identity {
  /** The outputs that name it. */
  readonly outputs: JsonObject;
  /** Objects of two collections are never one. */
  readonly collection?: string;
  /** All else that picks it, with UNKNOWN for what only Terraform knows. Without them, nothing is surely this object. */
  readonly selectors?: JsonObject;
  /** Where it is, for a kind whose objects lie within each other. That of one within it starts with this. */
  readonly location?: string;
  readonly login?: string;
  /** For a kind that cannot see what its steps do with their values. */
  readonly origin?: Origin;
}

/** How a resource came by its object, and the values that may pick that or only describe it. */
export interface Origin {
  readonly address: Address;
  readonly isImported: boolean;
  readonly destroy: Step;
  readonly inputs: JsonObject;
  readonly env: JsonObject;
  /** The inputs that the code says make another object. */
  readonly replaceOn: readonly string[];
}

/** An object as its record has it, or as the code would record it. */
export interface Described extends Address, Pick<ObjectRecord, "inputs" | "destroy"> {
  readonly access: Settings;
  /** Less the sealed ones. */
  readonly outputs: SavedOutputs;
  readonly code?: Pick<ManifestEntry, "changing" | "replaceOn">;
}

/** A step, with what is known of its object at plan. */
export interface PlannedStep {
  readonly name: StepName;
  readonly step: Step;
  readonly settings: Settings;
  readonly inputs: Json | undefined;
  readonly outputs?: JsonObject;
}

/** The half of a driver that does no I/O, and so serves `diff` too. */
export interface Kind {
  /** False if a step only has an effect, and leaves nothing to read, import or roll back. */
  readonly hasObject: boolean;
  identity(object: Described): Identity;
  /** What a step sends where, or what it runs. */
  describe(planned: PlannedStep): string;
  /** Whether a step may use one of its object's outputs. */
  mayUse(settings: Settings, output: string): boolean;
  /** What its update does with the fields that the code does not name: carry them, leave them alone, or perhaps erase them. */
  otherFields(entry: ManifestEntry, settings: Settings): "carried" | "untouched" | "unsafe";

  /** A record's inputs with those that the release which wrote it did not keep. */
  upgradedInputs?(entry: ManifestEntry, record: ObjectRecord): JsonObject;
  /** Without this, its inputs are only arguments of the user's steps, and read gives what its author chose. */
  readonly document?: DocumentRules;
  /** Without this, any input may say where the object is. */
  readonly address?: AddressRules;
}

/** For a kind whose inputs and secrets are the fields of one document, which read gives whole. */
export interface DocumentRules {
  /** The path among the inputs at which the document starts. */
  root(settings: Settings): string[];
  /** The paths that no update carries, of a document with these fields. */
  unsent(settings: Settings, fields: readonly string[]): string[][];
  /** The paths of the inputs that stand for what no read gives back. */
  unreadable(settings: Settings): string[][];
  /** The field that the API takes for the id, and its value, if the document has one. */
  idIn(settings: Settings, inputs: JsonObject): { path: string[]; id: string } | undefined;
  /** How to read the object where the code has no read step. */
  readStep(settings: Settings): Step | undefined;
  /** What to set if a reply has these fields inside another. */
  unwrapAdvice(settings: Settings, reply: JsonObject, fields: readonly string[]): string | undefined;
}

/** For a kind whose settings say where the object is. */
export interface AddressRules {
  placeOf(settings: Settings): Place | undefined;
  /** Whether create looks for an object of that name first. */
  looksFirst(entry: ManifestEntry): boolean;
  /** Whether an update can give the object another id. */
  mayRename(settings: Settings): boolean;
  /** All besides the brokers that goes with a read, and that may say whose objects are meant. */
  tenancy(settings: Settings): unknown;
  /** The code's settings as they were for a create at that place. Undefined if they do not fit it. */
  madeAt(code: Connection, place: Place): Connection | undefined;
  /** Whether all of the code's destroy step suits an object that is recorded with these settings. */
  suits(entry: ManifestEntry, recorded: Settings): boolean;
  /** A recorded connection with what the code now says of replies, so that a correction counts in the plan that makes it. */
  corrected(entry: ManifestEntry, recorded: Connection): Connection;
  /** A recorded connection with the code's address, as far as synth knows that. */
  planned(entry: ManifestEntry, recorded: Connection): Connection;
  /** A job's values byte for byte as the code has them, since Terraform normalises text. */
  asWritten(
    entry: ManifestEntry,
    job: Pick<ObjectRecord, "access" | "inputs">,
  ): Pick<ObjectRecord, "access" | "inputs">;
  /** A record at the address to which `formerBaseUrls` has moved its API. */
  relocated<Kept extends Pick<ObjectRecord, "access" | "outputs">>(manifest: Manifest, record: Kept): Kept;

  /** Its address as the look-up's result may keep it, and a connection with such an address. */
  noted(settings: Settings): LookedUp["seenAt"];
  at(noted: NonNullable<LookedUp["seenAt"]>, connection: Connection): Connection;
}

export interface Found {
  readonly is: "found";
  /** Keyed like the inputs and the secrets. */
  readonly fields: JsonObject;
  /** Unchecked. */
  readonly outputs?: Json;
}

/** Why "not found" may be wrong. It is the problem at which the run stops, unless there is a witness. */
export interface Doubt extends Problem {
  /** Asks the API for one. Without this, there can be none. */
  readonly isWitnessed?: () => Promise<boolean>;
  /** The answer may be a refusal, so it proves nothing that the login has worked earlier. */
  readonly mayBeRefusal?: boolean;
}

export interface Gone {
  readonly is: "gone";
  readonly doubt?: Doubt;
}

/** An item of the collection that an object belongs to. */
export interface Listed {
  readonly id: string;
  /** Keyed like the inputs. A list may have fewer of them than read gives. */
  readonly fields: JsonObject;
}

export interface Unsure {
  readonly is: "unsure";
  readonly failure: StepFailure;
  readonly outputs?: Json;
}

export type ReadResult = Found | Gone | Unsure;

/** What a create, an update or a delete came to. */
export interface Written {
  readonly failure?: StepFailure;
  /** Unchecked. A failed create gives them only to claim its object. */
  readonly outputs?: Json;
  /** Nothing has said that create made the object, and it may have been there before. */
  readonly mayBeTheirs?: boolean;
  /** The reply was not the object, so the outputs may need a read. */
  readonly partial?: boolean;
  /** What the driver wants to find in the record later. */
  readonly notes?: Notes;
  /** The API has only taken the work on, and nothing has waited for its end. */
  readonly isAccepted?: boolean;
  /** What the reply gave as a reason, for when a read shows that the write did not happen. */
  readonly said?: string;
  /** The reply looks like a refusal. That counts unless a read shows all of the write. */
  readonly refusal?: StepFailure;
  /** Of an update that carries the object's other fields: the object as it read that, and what the API made it leave out. */
  readonly merged?: { readonly before: JsonObject; readonly leftOut: readonly (readonly string[])[] };
  /** A delete whose answer needs no read. */
  readonly isProven?: boolean;
  /** A delete that succeeded without proof: nothing was there, or the reply does not say. */
  readonly unproven?: "nothing-there" | "not-said";
  /** Of a delete that found nothing. */
  readonly doubt?: Doubt;
}

type KindOf = (step: Step, settings: Settings) => Kind;

/** A resource of the code. */
export interface Resource extends ManifestEntry {
  readonly kind: Kind;
}

/** The code of a stack, with the drivers that interpret it. */
export interface Stack extends Manifest {
  readonly resources: Readonly<Record<string, Resource>>;
  readonly kindOf: KindOf;
}

export function withKinds(manifest: Manifest, kindOf: KindOf): Stack {
  const resources = mapValues(manifest.resources, (entry) => ({ ...entry, kind: kindOf(entry.create, entry) }));
  return { ...manifest, resources, kindOf };
}

export function kindOfRecord({ kindOf }: Stack, { destroy, access }: Pick<ObjectRecord, "destroy" | "access">): Kind {
  return kindOf(destroy.step, access);
}

/** The code's own place, or that of other settings of the same resource. */
export function placeOf(entry: Resource, settings: Settings = entry): Place | undefined {
  return entry.kind.address?.placeOf(settings);
}

/** The id of an object that the caller names, by a setting or by a field. Any other comes from a reply. */
export function chosenId(kind: Kind, settings: Settings, inputs: JsonObject): string | undefined {
  return kind.hasObject
    ? (kind.address?.placeOf(settings)?.id ?? kind.document?.idIn(settings, inputs)?.id)
    : undefined;
}

/** Whether a change of the name that the code gives the object is a rename, and not another object. */
export function idMayChange(entry: Resource): boolean {
  return placeOf(entry)?.id !== undefined && entry.changing.includes("id");
}

/**
 * The destroy step for a recorded object. It is the current one, so that a fix needs no apply, unless that is written for
 * another kind of resource or another address than the record has.
 */
export function destroyFor(entry: Resource | undefined, { destroy, access }: ObjectRecord): DestroyConfig {
  if (entry?.destroy.step.kind !== destroy.step.kind) return destroy;
  return entry.kind.address?.suits(entry, access) === false ? { ...entry.destroy, step: destroy.step } : entry.destroy;
}

/** A recorded connection as read uses it. */
export function asReadNow(entry: Resource, recorded: Connection): Connection {
  return entry.kind.address?.corrected(entry, recorded) ?? recorded;
}

/** A job's values as a step gets them. */
export function asWritten(
  entry: Resource,
  job: Pick<ObjectRecord, "access" | "inputs">,
): { connection: Connection; inputs: JsonObject } {
  const { access, inputs } = entry.kind.address?.asWritten(entry, job) ?? job;
  return { connection: access, inputs };
}

/** For an object that has been seen at its new address, where nothing therefore means gone. */
export function asSettled(connection: Connection): Connection {
  return { ...connection, movedFrom: undefined };
}
