import { UserError } from "../../core/errors";
import { pendingHolder } from "../../core/holders";
import { outputsAgree, same } from "../../core/identity";
import { deletedImport, isSpentOn, namedImport, replacedImport } from "../../core/spent-imports";
import { mayBeErased } from "../../core/wording";
import type { Job } from "../../protocol/jobs";
import type { Drift } from "../../protocol/look-up";
import { hiddenOutputs, type ManifestEntry } from "../../protocol/manifest";
import { isAt, REPLACE_RISK, replaceFlag } from "../../state/addresses";
import type { Connection } from "../../state/connection";
import { requestOf } from "../../state/endpoint";
import type { PendingObject } from "../../state/pending";
import type { SavedOutputs } from "../../state/saved-outputs";
import { canonicalJson, type JsonObject, mapValues, pick } from "../../values/json";
import { driftNames, driftOf, extraFields, splitDrift } from "../drift/drift-of";
import { learnEchoes } from "../drift/echoes";
import { keptInputs, notesOf, readObject } from "../drift/observe";
import { redactOutputs } from "../steps/hidden-outputs";
import { logOf } from "../steps/log";
import { checkOutputs, shownOutputs } from "../steps/outputs";
import { type Caller, entryOf, nameOf } from "./run";

type ImportJob = Pick<Job<"create">, "key" | "inputs" | "access" | "import">;

/** The plan's, in the code's own text if that is the same, since Terraform has normalised it. */
export function importValues({ importFrom }: ManifestEntry, job: ImportJob): JsonObject | undefined {
  const planned = namedImport(job.import);
  return planned && importFrom && canonicalJson(importFrom).normalize() === canonicalJson(planned)
    ? importFrom
    : planned;
}

/** What the record keeps of them. A plan prints it. */
export function notedImport({ sensitive }: ManifestEntry, values: JsonObject | undefined): JsonObject | undefined {
  return values && pick(values, (output) => !sensitive.includes(output));
}

/** What `importFrom` names, unless this resource has had that object, and has deleted or retained it. */
export async function importable(caller: Caller, job: ImportJob): Promise<JsonObject | undefined> {
  const { journal, facts } = caller.run;
  const entry = entryOf(caller);
  const address = { id: caller.resource, key: job.key };
  const values = importValues(entry, job);
  if (!values) return undefined;
  const left = journal.left.find(({ holder }) => isAt(holder, address));
  if (left) {
    const { outputs } = left.holder.record;
    // If the record does not say what "importFrom" was, a replace takes it to be what it is now.
    const isSpent = outputs && (isSpentOn(outputs, values) || (left.isDeleted && !outputs.notes.importFrom));
    return isSpent && (left.isDeleted || left.reason === "retained") ? undefined : values;
  }
  const earlier = journal.fromEarlierRuns().filter(([, { state }]) => state === facts.stateName);
  if (deletedImport(earlier, address, values)) return undefined;
  const last = replacedImport(await facts.state(), address, values);
  if (!last) return values;
  const name = nameOf(caller, job.key);
  const subject = { entry, name, connection: job.access, inputs: job.inputs, outputs: { values, notes: {} } };
  if (entry.read && !entry.destroy.retain) return (await readObject(caller, subject)) ? values : undefined;
  logOf(caller, name).warn(
    `it had ${shownOutputs(last, entry)} before a replace that did not finish, so "importFrom" has done its work, and a new object is made. ` +
      `If the old one still exists, state no longer has it.`,
  );
  return undefined;
}

export interface ImportedObject {
  readonly outputs: SavedOutputs;
  /** Where it differs from the code, and update can mend that. */
  readonly drift: Drift[];
  /** Says where no update can. */
  readonly warning?: string;
  /** The fields that the API has and the code lacks, if an update sends the whole object. */
  readonly extra: string[];
  /** The API's values of the ignored inputs. */
  readonly kept: JsonObject;
}

function mayErase({ update }: ManifestEntry, { endpoint }: Connection): boolean {
  return (
    update !== undefined &&
    !(update.kind === "http" && update.method === "PATCH") &&
    (!endpoint || (requestOf(endpoint, "update").send ?? "all") === "all")
  );
}

/** Checks the given outputs and, with `read`, finds the object and the rest of them. */
export async function findImported(
  caller: Caller,
  job: ImportJob,
  values: JsonObject,
  hasBegun = false,
): Promise<ImportedObject> {
  const { redactor } = caller.run.agent.host;
  const entry = entryOf(caller);
  const name = nameOf(caller, job.key);
  const notes = { importFrom: notedImport(entry, values) };
  const subject = { entry, name, connection: job.access, inputs: job.inputs, outputs: { values, notes } };
  redactOutputs(values, entry.sensitive, redactor);
  const seen = entry.read && (await readObject(caller, subject, { round: 1 }));
  if (seen) await learnEchoes(caller, subject, seen.outputs);
  if (seen === null) {
    const [risk, anew] = hasBegun
      ? [`${REPLACE_RISK} `, ` and apply with ${replaceFlag(caller.resource, job.key)}`]
      : ["", ""];
    throw new UserError(
      "import-not-found",
      `${name}: read finds no object for "importFrom", ${shownOutputs(subject.outputs, entry)}. ${risk}Correct it or, to create one, remove it${anew}.`,
    );
  }
  const given = { ...seen?.outputs, ...values };
  redactOutputs(given, hiddenOutputs(entry), redactor);
  // What the API gives only at create cannot be read.
  const schemas = mapValues(entry.outputs, (schema, output) =>
    entry.sealed.includes(output) || (seen && !(output in values)) ? { ...schema, optional: true } : schema,
  );
  const { outputs, failure } = checkOutputs(
    pick(given, (output) => !entry.sealed.includes(output)),
    schemas,
    redactor,
    entry.sensitive,
  );
  if (failure) throw new UserError(failure.code, `${name}: "importFrom" ${failure.cause}`);
  if (!seen) return { outputs: { values: outputs, notes }, drift: [], kept: {}, extra: [] };
  const learnt = await notesOf(caller, subject, seen.remote);
  const differences = async (unreturned?: string[]): Promise<ReturnType<typeof splitDrift>> =>
    splitDrift(entry, job.access, await driftOf(caller, subject, seen.remote, unreturned));
  const { repairable, lasting } = await differences();
  // Only sending a field that the reply lacks tells whether the object lacked it, or the API never returns it.
  const drift = learnt.unreturned?.length ? (await differences([])).repairable : repairable;
  return {
    outputs: { values: outputs, notes: { ...notes, ...learnt } },
    drift,
    warning:
      lasting.length > 0
        ? `the object to import differs from the code in ${driftNames(lasting)}, which no update can repair. Give the code the API's value. [lasting-drift]`
        : undefined,
    extra: mayErase(entry, job.access) ? extraFields(subject, seen.remote) : [],
    kept: keptInputs(subject, seen.remote, redactor),
  };
}

/** Takes an object over. Nothing is sent, but the update step follows with what differs. */
export async function importObject(
  caller: Caller,
  job: Job<"create">,
  started: PendingObject,
  values: JsonObject,
): Promise<PendingObject> {
  const { journal, manifest } = caller.run;
  const entry = entryOf(caller);
  const { outputs, drift, kept, warning, extra } = await findImported(caller, job, values);
  const pending = { ...started, status: "imported", outputs } as const;
  journal.write(job.id, pending, entry.sensitive);
  journal.of(job.id).imported = { drift, kept };
  const { name, identity } = pendingHolder(manifest, [job.id, pending]);
  const log = logOf(caller, name);
  log.say(`imported ${shownOutputs(outputs, entry)}`);
  if (warning) log.warn(warning);
  if (drift.length > 0 && extra.length > 0) log.say(mayBeErased(extra));
  const lost = journal.left.find(
    ({ holder, isDeleted }) =>
      isDeleted && outputsAgree(holder.identity.outputs, identity.outputs) && same(holder.identity, identity) !== "no",
  );
  if (lost && !entry.read) {
    log.warn(
      `this run has deleted ${lost.holder.name}, which had the same outputs. If that was this object, it is gone. ${REPLACE_RISK} ` +
        `To create it again, remove "importFrom" and apply with ${replaceFlag(caller.resource, job.key)}.`,
    );
  }
  return pending;
}
