import type { Writable } from "node:stream";
import type { Connection } from "../../state/connection";
import type { SavedOutputs } from "../../state/saved-outputs";
import type { SecretPlaces, WriteOnly } from "../../state/secret-ref";
import type { Retry, Step } from "../../state/step";
import type { Json, JsonObject } from "../../values/json";
import type { StepTokens } from "../auth/step-tokens";
import type { Environment } from "../processes/processes";
import type { Agent } from "./agent";
import type { StepFailure } from "./failure";
import type { StepLog } from "./log";

type SecretRefs = Readonly<Record<string, WriteOnly>>;

/** One run of a step, be it a script, a function or an HTTP request. */
export type StepRequest = {
  /** The object's, which starts each line and each error. */
  readonly name: string;
  readonly action: Step;
  readonly connection: Connection;
  readonly inputs: JsonObject;
  readonly timeout?: number;
  readonly retry?: Retry;
  /** The outputs whose values no log may show. */
  readonly hidden?: readonly string[];
} & (
  | {
      readonly step: "create";
      readonly secrets: SecretRefs;
      /** The names of its outputs. */
      readonly declared?: readonly string[];
      /** Told of outputs as soon as the step knows them. */
      readonly onClaim?: (outputs: Json) => void;
    }
  | {
      readonly step: "update";
      readonly outputs: SavedOutputs;
      readonly secrets: SecretRefs;
      readonly rotated: readonly string[];
      readonly previous?: JsonObject;
      /** Without `previous`: the fields that the object may have from earlier. Only their paths count. */
      readonly earlier?: JsonObject;
      readonly changed: readonly string[];
      /** The paths that differ in the API. */
      readonly drifted?: readonly (readonly string[])[];
      /** For a merged body: the paths that are compared strictly, and where a reply has our fields. */
      readonly strict?: readonly string[];
      readonly readAs?: Readonly<Record<string, string>>;
    }
  | {
      readonly step: "read";
      /** A data source has none. */
      readonly outputs?: SavedOutputs;
      /** By secret, where it is in a reply. */
      readonly places?: SecretPlaces;
      readonly readAs?: Readonly<Record<string, string>>;
      /** At plan: which read of the object this is. Those of one number share their lists. */
      readonly round?: number;
      /** It is to confirm another, and so must not come from a cache. */
      readonly isFresh?: boolean;
    }
  | { readonly step: "destroy"; readonly outputs: SavedOutputs }
);

export interface StepResult {
  readonly failure?: StepFailure;
  /** What the step gave as outputs, unchecked. A failed create gives them only to claim its object. */
  readonly outputs?: Json;
  /** What read found, keyed like the inputs. Null if the object is gone. */
  readonly remote?: Json;
  readonly exitCode?: number;
  /** Nothing has said that create made the object, and it may have been there before. */
  readonly mayBeTheirs?: boolean;
  /** The reply was not the object, so the outputs may need a read. */
  readonly partial?: boolean;
  /** The object's URL as the API gave it, if that is not the one we would guess. */
  readonly url?: string;
  /** A destroy that succeeded without proof that it deleted the object: nothing was there, or the reply does not say. */
  readonly unproven?: "nothing-there" | "not-said";
  /** Why the result may be wrong, as a sentence. */
  readonly doubt?: string;
}

/** Who waits for a step. */
export interface StepCaller {
  readonly agent: Agent;
  /** Fires when the step should stop. Work that must finish regardless has none. */
  readonly signal?: AbortSignal;
  /** Redacts what it is given. */
  readonly output: Writable;
}

/** What a step is given to run with. */
export interface StepRuntime extends StepCaller {
  readonly tokens: StepTokens;
  /** The values of the write-only secrets. */
  readonly secrets?: JsonObject;
  /** What a script or a function inherits. */
  readonly env: Environment;
  readonly timeout: number;
  readonly log: StepLog;
}

export function outputsOf(request: StepRequest): SavedOutputs | undefined {
  return request.step === "create" ? undefined : request.outputs;
}

/** The names of the secrets that a step should send. */
export function rotatedIn(request: StepRequest): readonly string[] | undefined {
  if (request.step === "update") return request.rotated;
  return request.step === "create" ? Object.keys(request.secrets) : undefined;
}

export type UpdateRequest = Extract<StepRequest, { step: "update" }>;
export type ReadRequest = Extract<StepRequest, { step: "read" }>;
