import { UserError } from "../../core/errors";
import { hashedSecrets, hiddenOutputs, isKnown, type ManifestEntry, mayComeTo } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import { placePath } from "../../state/paths";
import type { Notes } from "../../state/saved-outputs";
import type { Step } from "../../state/step";
import { splitPath, valueAt } from "../../values/field-path";
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  nestsDeeperThan,
  pick,
  toJson,
  toText,
} from "../../values/json";
import type { Redactor } from "../redaction/redactor";
import { readWriteOnly } from "../secrets/read-secret";
import { redactOutputs } from "../steps/hidden-outputs";
import { checkOutputs, holdsSecret, outputsForStep, RESULT_ADVICE } from "../steps/outputs";
import { performOrFail } from "../steps/perform";
import type { ReadRequest, StepCaller } from "../steps/request";
import { comparedInputs, missingPaths, type Subject } from "./subject";

export interface Seen {
  /** Keyed like the inputs and the secrets. */
  readonly remote: JsonObject;
  readonly outputs: JsonObject;
}

export interface ReadOptions extends Pick<ReadRequest, "round" | "isFresh" | "retry"> {
  readonly action?: Step;
  /** Told why "gone" may be wrong. */
  readonly onDoubt?: (doubt: string) => void;
}

/** A recorded connection with what the code now says of replies, so that a correction counts in the plan that makes it. */
export function asReadNow({ endpoint: code }: ManifestEntry, connection: Connection): Connection {
  const { endpoint } = connection;
  if (
    !endpoint ||
    !code ||
    !mayComeTo(code.baseUrl, endpoint.baseUrl) ||
    !mayComeTo(placePath(code), placePath(endpoint))
  )
    return connection;
  const { replyPath, gone } = code;
  const isOther = canonicalJson([replyPath, gone]) !== canonicalJson([endpoint.replyPath, endpoint.gone]);
  return isOther && isKnown([replyPath, gone])
    ? { ...connection, endpoint: { ...endpoint, replyPath, gone } }
    : connection;
}

/** Runs read. Null if the object is gone. */
export async function readObject(
  caller: StepCaller,
  subject: Subject,
  options: ReadOptions = {},
): Promise<Seen | null> {
  const { entry, name, inputs } = subject;
  const { action = entry.read, retry = entry.retry, round, isFresh, onDoubt } = options;
  const connection = asReadNow(entry, subject.connection);
  if (!action)
    throw new UserError("plan-outdated", `${name}: read cannot run, because the plan is out of date. Make a new one.`);
  const hidden = hiddenOutputs(entry, subject.outputs.notes);
  const outputs = outputsForStep(subject.outputs, entry);
  const { redactor } = caller.agent.host;
  redactOutputs(outputs.values, hidden, redactor);
  const {
    remote,
    outputs: given,
    doubt,
  } = await performOrFail(caller, {
    name,
    step: "read",
    action,
    connection,
    inputs,
    outputs,
    places: entry.secrets,
    readAs: entry.readAs,
    round,
    isFresh,
    timeout: entry.timeout,
    retry,
    hidden,
  });
  if (doubt) onDoubt?.(doubt);
  if (remote === null) return null;
  if (!isObject(remote) || nestsDeeperThan(remote, 1000)) {
    const where =
      action.kind === "function"
        ? "returned neither an object nor null"
        : `wrote neither an object nor null to $REMOTE_FILE, which should hold ${RESULT_ADVICE}`;
    throw new UserError("reply-invalid", `${name}: read ${where}.`);
  }
  redactOutputs(given, hidden, redactor);
  return { remote, outputs: isObject(given) ? given : {} };
}

/** Whether a value has nothing in it that is known to be secret or sensitive. */
export function isShowable(value: Json, redactor: Redactor): boolean {
  return redactor.redact(toJson(value)) === toJson(value);
}

/** The changing outputs in what read has found. One that is missing, or does not fit, stays as it was. */
export function changingOutputs(entry: ManifestEntry, found: JsonObject, redactor: Redactor): JsonObject {
  const entries = entry.changing
    .filter((name) => Object.hasOwn(found, name))
    .flatMap((name) => {
      const { outputs, failure } = checkOutputs(
        found,
        pick(entry.outputs, (one) => one === name),
        redactor,
      );
      return failure || (name !== "id" && !isShowable(outputs, redactor)) ? [] : Object.entries(outputs);
    });
  return Object.fromEntries(entries);
}

async function hashesOf(
  { agent: { host } }: StepCaller,
  { entry, name, connection }: Subject,
  remote: JsonObject,
): Promise<Notes["hashes"]> {
  const names = hashedSecrets(entry);
  // Read only so that a reply which echoes the value is recognised. An opaque hash needs no value.
  await readWriteOnly(
    pick(connection.secrets ?? {}, (secret) => names.includes(secret)),
    host,
  ).catch(() => undefined);
  const entries = names.map((secret) => {
    const hash = valueAt(remote, [secret]) ?? "";
    if (!holdsSecret(hash, host.redactor)) return [secret, toText(hash)] as const;
    throw new UserError(
      "secret-in-output",
      `${name}: read gave the secret "${secret}" itself where its hash should be. Use Compare.exact() for it.`,
    );
  });
  return names.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** What one reply teaches of an object. */
export async function notesOf(caller: StepCaller, subject: Subject, remote: JsonObject): Promise<Notes> {
  const unreturned = subject.connection.endpoint ? missingPaths(comparedInputs(subject), remote) : undefined;
  return { unreturned, hashes: await hashesOf(caller, subject, remote) };
}

/** The API's values of the ignored inputs, unless it only shows a mask or a digest of them. */
export function keptInputs({ entry }: Subject, remote: JsonObject, redactor: Redactor): JsonObject {
  const hasRule = (name: string): boolean =>
    Object.keys(entry.compare).some((path) => [name, "*"].includes(splitPath(path)[0] ?? ""));
  return pick(
    remote,
    (name) => entry.ignoreChanges.includes(name) && !hasRule(name) && !holdsSecret(remote[name] ?? null, redactor),
  );
}
