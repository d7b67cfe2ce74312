import { stop } from "../../core/diagnostics";
import type { Sought } from "../../core/drift/subject";
import { asWritten, type Resource, type Stack, withKinds } from "../../core/driver";
import { type NamedObject, STATE } from "../../core/messages";
import { shownOutputs } from "../../core/outputs";
import type { Holder } from "../../core/ownership/holders";
import type { Job } from "../../protocol/jobs";
import { type Manifest, objectName } from "../../protocol/manifest";
import type { Engine } from "../engine/engine";
import type { Agent, StepCaller } from "../steps/driver";
import { Facts } from "./facts";
import { Journal } from "./journal";

/** All that the agent has for the length of one Terraform run. */
export class Run {
  readonly stack: Stack;
  readonly journal: Journal;
  readonly facts: Facts;

  constructor(
    readonly agent: Agent,
    stackFolder: string,
    manifest: Manifest,
    readonly engine: Engine,
  ) {
    this.stack = withKinds(manifest, agent.drivers.of);
    this.journal = new Journal(stackFolder, agent.host);
    this.facts = new Facts(stackFolder, agent.host, this.stack, engine, this.journal);
  }
}

/** One provisioner or data source that waits for its answer. */
export interface Caller extends StepCaller {
  readonly run: Run;
  /** The logical id of the resource that it is for. */
  readonly resource: string;
  /** Looks at once whether it or the engine has gone, and not at the next poll. */
  readonly isGone: () => boolean;
}

export function nameOf({ run, resource }: Caller, key?: string): string {
  return objectName(run.stack, resource, key);
}

/** The caller's object with that key. */
export function objectAt(caller: Caller, key: string | undefined): NamedObject {
  return { id: caller.resource, key, name: nameOf(caller, key) };
}

/** What the last synth has of the caller's resource or data source. */
export function codeFor<Entry>(caller: Caller, entries: Readonly<Record<string, Entry>>): Entry {
  const entry = entries[caller.resource];
  if (entry) return entry;
  throw stop(nameOf(caller), STATE.notInCode);
}

export function entryOf(caller: Caller): Resource {
  return codeFor(caller, caller.run.stack.resources);
}

/** What a create, an update or a check at plan is told of its object. */
export type ObjectJob = Pick<Job<"create">, "key" | "inputs" | "access" | "import">;

export function soughtBy(caller: Caller, job: ObjectJob): Sought {
  const entry = entryOf(caller);
  return { entry, name: nameOf(caller, job.key), ...asWritten(entry, job) };
}

/** A holder's outputs, as a message shows them. */
export function shownOutputsOf({ run }: Caller, { id, record }: Holder): string {
  return record.outputs ? shownOutputs(record.outputs, run.stack.resources[id]) : "never recorded";
}
