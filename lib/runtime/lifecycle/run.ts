import { UserError } from "../../core/errors";
import type { Holder } from "../../core/holders";
import type { Job } from "../../protocol/jobs";
import { type Manifest, type ManifestEntry, objectName } from "../../protocol/manifest";
import { isText, WHOLE_BODY } from "../../state/endpoint";
import type { Json } from "../../values/json";
import type { Engine } from "../engine/engine";
import type { Agent } from "../steps/agent";
import { shownOutputs } from "../steps/outputs";
import type { StepCaller, StepRequest } from "../steps/request";
import { Facts } from "./facts";
import { Journal } from "./journal";

/** All that the agent has for the length of one Terraform run. */
export class Run {
  readonly journal: Journal;
  readonly facts: Facts;

  constructor(
    readonly agent: Agent,
    readonly manifest: Manifest,
    engine: Engine,
  ) {
    // A record from before "concurrency" was set keeps to it too.
    for (const { endpoint } of Object.values(manifest.resources))
      if (endpoint) agent.writeTurns.limit(endpoint.baseUrl, endpoint.concurrency);
    this.journal = new Journal(agent);
    this.facts = new Facts(agent, manifest, engine, this.journal);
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
  return objectName(run.manifest, resource, key);
}

/** What the last synth has of the caller's resource or data source. */
export function codeFor<Entry>(caller: Caller, entries: Readonly<Record<string, Entry>>): Entry {
  const entry = entries[caller.resource];
  if (entry) return entry;
  throw new UserError(
    "plan-outdated",
    `${nameOf(caller)}: the plan has it, but the last synth does not. Make a new plan.`,
  );
}

export function entryOf(caller: Caller): ManifestEntry {
  return codeFor(caller, caller.run.manifest.resources);
}

/** A holder's outputs, as a message shows them. */
export function outputsShown({ run }: Caller, { id, record }: Holder): string {
  return record.outputs ? shownOutputs(record.outputs, run.manifest.resources[id]) : "never recorded";
}

/** A job's id and text as they are in the code, since Terraform has normalised them. */
export function asWritten(
  entry: ManifestEntry,
  { access, inputs }: Pick<Job<"create">, "access" | "inputs">,
): Pick<StepRequest, "connection" | "inputs"> {
  const { endpoint } = access;
  const inCode = <T extends Json | undefined>(planned: T, code: Json | undefined): T | string =>
    typeof code === "string" && code.normalize() === planned ? code : planned;
  if (!endpoint) return { connection: access, inputs };
  const text = isText(endpoint)
    ? { [WHOLE_BODY]: inCode(inputs[WHOLE_BODY] ?? null, entry.inputs[WHOLE_BODY]) }
    : undefined;
  return {
    connection: { ...access, endpoint: { ...endpoint, id: inCode(endpoint.id, entry.endpoint?.id) } },
    inputs: { ...inputs, ...text },
  };
}
