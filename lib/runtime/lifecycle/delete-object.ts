import type { Holder } from "../../core/holders";
import { destroyFor, hiddenOutputs } from "../../protocol/manifest";
import { requestOf } from "../../state/endpoint";
import { wasEverRead } from "../../state/saved-outputs";
import type { Json } from "../../values/json";
import { agreeingReads } from "../drift/agreeing-reads";
import { readObject } from "../drift/observe";
import { pause } from "../processes/waiting";
import { stepError } from "../steps/failure";
import { redactOutputs, withHeldOutput } from "../steps/hidden-outputs";
import { logOf } from "../steps/log";
import { outputsForStep } from "../steps/outputs";
import { perform, performOrFail } from "../steps/perform";
import type { StepCaller, StepRequest, StepResult } from "../steps/request";
import type { Caller } from "./run";

/** A new object may take a moment to be where its destroy looks. */
const PAUSES_FOR_NEW = [0.3, 1];

/** "deleted" has proof. "gone" was so already, as far as can be told. "unproven" may still be there. */
export type Deletion = "deleted" | "gone" | "unproven";

function destroyRequest({ run }: Caller, { id, name, record }: Holder): Extract<StepRequest, { step: "destroy" }> {
  const current = run.manifest.resources[id];
  const entry = current?.destroy.step.kind === record.destroy.step.kind ? current : undefined;
  const { step: action, timeout, retry } = destroyFor(current, record);
  const connection = { ...record.access, env: { ...entry?.env, ...record.access.env } };
  const saved = record.outputs ?? { values: {}, notes: {} };
  const [outputs, hidden] = [outputsForStep(saved, entry), hiddenOutputs(entry, saved.notes)];
  redactOutputs(outputs.values, hidden, run.agent.host.redactor);
  return {
    name,
    step: "destroy",
    action,
    connection,
    inputs: record.inputs,
    outputs,
    timeout,
    retry,
    hidden,
  };
}

/** Reads the object, if it is known that read can find it. A request needs no code for that. */
function readerOf(
  caller: Caller,
  { id, record }: Holder,
  request: ReturnType<typeof destroyRequest>,
): (() => Promise<Json>) | undefined {
  const entry = caller.run.manifest.resources[id];
  const { connection, inputs, name, outputs, action } = request;
  if (outputs.notes.neverFound) return undefined;
  if (entry?.read?.kind === action.kind)
    return () =>
      readObject(
        caller,
        { entry, name, connection, inputs, outputs: record.outputs ?? outputs },
        { isFresh: true },
      ).then((seen) => seen && seen.remote);
  if (!connection.endpoint || !wasEverRead(outputs.notes)) return undefined;
  const method = requestOf(connection.endpoint, "read").method ?? "GET";
  return () =>
    performOrFail(caller, { ...request, step: "read", action: { kind: "http", method }, isFresh: true }).then(
      ({ remote = {} }) => remote,
    );
}

/** Runs the current destroy step, or its copy once the construct has left the code, with the recorded values. */
export async function deleteObject(
  caller: Caller,
  holder: Holder,
  { advice, isNew }: { advice?: string; isNew?: boolean },
): Promise<Deletion> {
  const { name } = holder;
  const request = destroyRequest(caller, holder);
  const log = logOf(caller, name);
  const work = (held: StepCaller): Promise<StepResult> => perform(held, request);
  caller.run.journal.noteWrite();
  // Destroy has no key, so a sealed value in what it prints could not be recognised.
  let result = await (request.outputs.notes.sealed && request.action.kind !== "http"
    ? withHeldOutput(caller, work, () => false)
    : work(caller));
  for (const seconds of isNew ? PAUSES_FOR_NEW : [])
    if (result.unproven === "nothing-there") result = await pause(seconds).then(() => work(caller));
  const { failure, unproven } = result;
  if (failure?.reach === "not-started") throw stepError(name, "destroy", failure);
  if (!failure && !unproven) return "deleted";
  if (isNew && unproven === "nothing-there") return "unproven";
  const look = caller.signal?.aborted ? undefined : readerOf(caller, holder, request);
  const seen = await (look && agreeingReads(caller, name, look, () => "").catch(() => undefined));
  if (seen === null && failure) log.say("destroy failed, but two reads agree that the object is gone");
  if (seen === null) return unproven === "not-said" ? "deleted" : "gone";
  if (failure) throw stepError(name, "destroy", failure, advice);
  if (seen && unproven === "nothing-there") {
    const cause = `found nothing to delete, but read finds the object. Run again or, if that stays so, correct the path of destroy, or its "ok".`;
    throw stepError(name, "destroy", { code: "url-in-doubt", cause, reach: "ended" });
  }
  if (seen)
    log.warn(
      'destroy succeeded, but read still finds the object. If the API keeps what it has deleted, say how that looks in "gone".',
    );
  return unproven === "nothing-there" ? "gone" : "unproven";
}
