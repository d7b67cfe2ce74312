// What the agent and a process that runs a user's functions say to each other.
import type { StepName } from "../../state/step";

export interface StepCall {
  readonly step: StepName;
  /** The values of its context, as JSON text. */
  readonly context: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

export interface FetchRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  readonly redirect: "follow" | "manual" | "error";
}

export interface FetchReply {
  readonly url: string;
  readonly status: number;
  readonly statusText: string;
  readonly headers: [string, string][];
  readonly body: Uint8Array;
}

/** What a running step can ask of the agent. */
export interface StepServices {
  fetch(request: FetchRequest): Promise<FetchReply>;
  token(): Promise<string>;
  save(outputs: string): Promise<void>;
}

export type StepOutcome = { readonly returned?: string } | { readonly thrown: string };

export type ToWorker =
  | { readonly type: "call"; readonly call: StepCall }
  | { readonly type: "answer"; readonly number: number; readonly value?: unknown; readonly error?: string };

export type FromWorker =
  | { readonly type: "ask"; readonly number: number; readonly service: keyof StepServices; readonly argument?: unknown }
  | { readonly type: "done"; readonly outcome: StepOutcome; readonly reusable: boolean };
