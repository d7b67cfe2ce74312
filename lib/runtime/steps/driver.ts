// What the runtime asks of a driver, and what it lends one.
import type { Writable } from "node:stream";
import type { Kind, Listed, ReadResult, Written } from "../../core/driver";
import type { Connection, Settings } from "../../state/connection";
import type { SavedOutputs } from "../../state/saved-outputs";
import type { SecretPlaces, WriteOnly } from "../../state/secret-ref";
import type { Retry, Step } from "../../state/step";
import type { Json, JsonObject } from "../../values/json";
import type { StepTokens } from "../auth/step-tokens";
import { TokenCaches } from "../auth/token-cache";
import type { Host } from "../processes/host";
import type { Environment } from "../processes/processes";
import { cleanSecret } from "../secrets/read-secret";
import { StepLog } from "./log";

type SecretRefs = Readonly<Record<string, WriteOnly>>;

interface CommonRequest {
  /** The object's, which starts each line and each error. */
  readonly name: string;
  readonly action: Step;
  readonly connection: Connection;
  readonly inputs: JsonObject;
  readonly timeout?: number;
  readonly retry?: Retry;
  /** The outputs whose values no log may show. */
  readonly hidden?: readonly string[];
}

export interface CreateRequest extends CommonRequest {
  readonly step: "create";
  readonly outputs?: undefined;
  readonly secrets: SecretRefs;
  /** The names of its outputs. */
  readonly declared?: readonly string[];
  /** Whether a read step checks it. */
  readonly isRead?: boolean;
  /** Told of outputs as soon as the step knows them. */
  readonly onClaim?: (outputs: Json) => void;
}

export interface UpdateRequest extends CommonRequest {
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
  /** The paths of the fields and secrets that have left the code. */
  readonly dropped?: readonly (readonly string[])[];
  /** Whether a read step checks it. */
  readonly isRead?: boolean;
  /** For a merged body: the fields not to carry, those to put back, the paths that are compared strictly, and where a reply has ours. */
  readonly leaveOut?: readonly string[];
  readonly putBack?: JsonObject;
  readonly strict?: readonly string[];
  readonly places?: SecretPlaces;
  readonly readAs?: Readonly<Record<string, string>>;
}

export interface ReadRequest extends CommonRequest {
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

export interface DestroyRequest extends CommonRequest {
  readonly step: "destroy";
  /** Whether a read checks it. */
  readonly isRead?: boolean;
  readonly outputs: SavedOutputs;
}

export type WriteRequest = CreateRequest | UpdateRequest | DestroyRequest;
export type StepRequest = WriteRequest | ReadRequest;

/** How one kind of resource reaches its objects. A step throws a `UserError` only before it has begun. */
export interface Driver extends Kind {
  /** Its steps are the user's own code. They may print anything, and do not try again by themselves. */
  readonly runsUserCode: boolean;
  create(request: CreateRequest, runtime: StepRuntime): Promise<Written>;
  read(request: ReadRequest, runtime: StepRuntime): Promise<ReadResult>;
  update(request: UpdateRequest, runtime: StepRuntime): Promise<Written>;
  delete(request: DestroyRequest, runtime: StepRuntime): Promise<Written>;
  /**
   * Every object of the collection that the request's own would belong to. It throws unless the list is whole. If `isThorough`,
   * it also asks for pages of which the first shows no sign.
   */
  readonly list?: (request: ReadRequest, runtime: StepRuntime, isThorough: boolean) => Promise<Listed[]>;
  /** A step in a form that still runs once the stack's folder has lost its files. */
  standalone?(step: Step): Step;
}

/** The drivers of one agent. */
export interface Drivers {
  readonly of: (step: Step, settings: Settings) => Driver;
  close(): Promise<void>;
}

/** What running steps takes. A Terraform run has one; the command line and the test kit borrow theirs. */
export class Agent {
  readonly caches: TokenCaches;
  /** What need be said only once in a run. */
  readonly said = new Set<string>();

  constructor(
    readonly host: Host,
    readonly drivers: Drivers,
  ) {
    this.caches = new TokenCaches(host);
  }

  /** Has these variables redacted from the start, since every step inherits those of the brokers that it does not use. */
  redactVariables(names: readonly string[]): void {
    const { env, redactor } = this.host;
    const fallbacks = Object.keys(env).filter((name) => name.startsWith("SCRIPTED_VALUE_"));
    for (const name of [...names, ...fallbacks]) redactor.add(cleanSecret(env[name] ?? ""));
  }

  async close(): Promise<void> {
    await this.drivers.close();
    await this.caches.revoke();
    await this.host.close();
  }
}

/** Who waits for a step. */
export interface StepCaller {
  readonly agent: Agent;
  /** Fires when the step should stop. Work that must finish regardless has none. */
  readonly signal?: AbortSignal;
  /** Redacts what it is given. */
  readonly output: Writable;
  /** Shows a line about a long wait at once, even where `output` is kept for an error. */
  readonly notify?: (line: string) => void;
}

/** What a step is given to run with. */
export interface StepRuntime extends StepCaller {
  readonly tokens: StepTokens;
  /** The values of the write-only secrets. */
  readonly secrets?: JsonObject;
  /** What a program inherits. */
  readonly env: Environment;
  readonly timeout: number;
  readonly log: StepLog;
}

export function logOf({ agent, output, notify }: StepCaller, name: string): StepLog {
  return new StepLog(name, output, agent.host.redactor, notify);
}
