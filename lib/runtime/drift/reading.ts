// Reading an object, and what a reply teaches besides its drift.
import { stepError, stop, UserError } from "../../core/diagnostics";
import { comparedInputs, hasText, missingPaths, type Subject } from "../../core/drift/subject";
import { asReadNow, type Found, type Gone, type Unsure } from "../../core/driver";
import type { ReadFacts } from "../../core/look-up/from-read";
import { READ, STATE } from "../../core/messages";
import { changingOutputs, holdsSecret } from "../../core/outputs";
import { hashedSecrets } from "../../protocol/manifest";
import type { Notes } from "../../state/saved-outputs";
import { type SecretRef, secretsIn } from "../../state/secret-ref";
import type { Step } from "../../state/step";
import { valueAt } from "../../values/field-path";
import { fieldsOf, type Json, type JsonObject, nestsDeeperThan, pick, sameJson, toText } from "../../values/json";
import { looksMasked } from "../../values/masks";
import { pause } from "../processes/waiting";
import { readSecret, readWriteOnly } from "../secrets/read-secret";
import { isSealed } from "../secrets/sealing";
import type { ReadRequest, StepCaller } from "../steps/driver";
import { outputsToPass, redactOutputs, sealedRef } from "../steps/hidden-outputs";
import { performRead } from "../steps/perform";

const MOST_READS = 3;
/** Before "gone" is asked again, for an API that is without the object for a moment. */
const MOMENT = 0.4;
/** A deeper reply would overflow the stack. */
const DEEPEST = 1000;

export interface ReadOptions extends Pick<ReadRequest, "round" | "isFresh" | "retry"> {
  readonly action?: Step;
}

export type FoundObject = Found & { readonly outputs: JsonObject };

export async function readResult(
  caller: StepCaller,
  subject: Subject,
  options: ReadOptions = {},
): Promise<FoundObject | Gone | Unsure> {
  const { entry, name, inputs } = subject;
  const { action = entry.read, retry = entry.retry, round, isFresh } = options;
  if (!action) throw stop(name, STATE.stepNotInCode("read"));
  const { redactor } = caller.agent.host;
  const { outputs, hidden } = outputsToPass(subject.outputs, entry, redactor);
  const { secrets: places, readAs, timeout } = entry;
  const connection = asReadNow(entry, subject.connection);
  const request = { name, action, connection, inputs, outputs, hidden, places, readAs, timeout, retry, round, isFresh };
  const result = await performRead(caller, { ...request, step: "read" });
  if (result.is !== "found") return result;
  if (nestsDeeperThan(result.fields, DEEPEST))
    throw new UserError("reply-invalid", `read gave a value that is nested more than ${DEEPEST} deep.`, name);
  redactOutputs(result.outputs, hidden, redactor);
  return { ...result, outputs: fieldsOf(result.outputs) };
}

/** Runs read, and throws unless that shows the object or that it is gone. */
export async function readObject(
  caller: StepCaller,
  subject: Subject,
  options?: ReadOptions,
): Promise<FoundObject | Gone> {
  const result = await readResult(caller, subject, options);
  if (result.is === "unsure") throw stepError(subject.name, "read", result.failure);
  return result;
}

/** The object, if it is there. */
export async function findObject(
  caller: StepCaller,
  subject: Subject,
  options?: ReadOptions,
): Promise<FoundObject | undefined> {
  const result = await readObject(caller, subject, options);
  return result.is === "found" ? result : undefined;
}

/**
 * One reply may be stale, or a stray 404, so nothing is written on the word of a single read. This reads until one shows
 * nothing to do, or two in a row show the same. `work` names what would have to be done, and is empty if that is nothing.
 */
export async function agreeingReads<Shown extends { readonly is: "found" }>(
  caller: StepCaller,
  name: string,
  read: (options: ReadOptions) => Promise<Shown | Gone>,
  work: (shown: Shown) => string,
): Promise<Shown | Gone> {
  let last: string | null | undefined;
  for (let round = 1; round <= MOST_READS; round++) {
    if (last === null) await pause(MOMENT, caller.signal);
    const result = await read({ round, isFresh: round > 1 });
    const now = result.is === "gone" ? null : work(result);
    if (now === "" || now === last) return result;
    last = now;
  }
  throw stop(name, READ.disagrees(MOST_READS));
}

/**
 * An API may repeat a secret inside another field. This makes known to the redactor every secret of the object that a reply
 * could repeat, and says whether that worked. If not, the reply is neither shown nor saved. `found` are its outputs.
 */
export async function learnEchoes(
  { agent: { host } }: StepCaller,
  { entry, outputs, secretsAre }: Subject,
  found: Json | undefined,
): Promise<boolean> {
  const canRead = async (ref: SecretRef | undefined): Promise<boolean> =>
    ref !== undefined && (await readSecret(ref, host).catch(() => undefined)) !== undefined;
  const known: boolean[] = [];
  for (const name of entry.sealed.filter((one) => isSealed(outputs.values[one]))) {
    const given = valueAt(found, [name]);
    const isGiven = typeof given === "string" && given !== "" && !looksMasked(given) && host.redactor.add(given) !== "";
    known.push((await canRead(sealedRef(name, outputs.values[name], entry.sealKeys[name]))) || isGiven);
  }
  if (secretsAre !== "just-sent" && Object.keys(entry.secrets).length > 0)
    for (const ref of entry.secretRefs ? secretsIn(entry.secretRefs) : [undefined]) known.push(await canRead(ref));
  return known.every(Boolean) && secretsAre !== "rotated";
}

/** The changing outputs of a reply that may be saved, and the names of those that could not be checked. */
export async function followedOutputs(
  caller: StepCaller,
  subject: Subject,
  found: JsonObject,
): Promise<ReadFacts["followed"]> {
  const { entry, outputs } = subject;
  const isNews = (name: string): boolean =>
    name !== "id" && hasText(found[name]) && !sameJson(found[name], outputs.values[name]);
  const doubtful = entry.changing.filter(isNews);
  const unchecked = doubtful.length === 0 || (await learnEchoes(caller, subject, found)) ? [] : doubtful;
  const checked = pick(found, (name) => !unchecked.includes(name));
  return { values: changingOutputs(entry, checked, caller.agent.host.redactor), unchecked };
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
    if (holdsSecret(hash, host.redactor)) throw stop(name, READ.secretForHash(secret));
    return [secret, toText(hash)] as const;
  });
  return names.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** What one reply teaches of an object. */
export async function notesOf(caller: StepCaller, subject: Subject, remote: JsonObject): Promise<Notes> {
  const unreturned = subject.entry.kind.document && missingPaths(comparedInputs(subject), remote);
  return { unreturned, hashes: await hashesOf(caller, subject, remote) };
}
