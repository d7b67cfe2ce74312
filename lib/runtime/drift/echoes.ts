// An API may repeat a secret inside another field. What cannot be checked for that is neither shown nor saved.
import type { SecretRef } from "../../state/secret-ref";
import { valueAt } from "../../values/field-path";
import { isNumber, isObject, type Json, type JsonObject, pick, sameJson, toText } from "../../values/json";
import { looksMasked } from "../redaction/masks";
import { readSecret } from "../secrets/read-secret";
import { isSealed } from "../secrets/sealing";
import type { StepCaller } from "../steps/request";
import { changingOutputs } from "./observe";
import type { Subject } from "./subject";

/**
 * Makes known to the redactor every secret of the object that a reply could repeat, and says whether that worked. `found`
 * are the outputs in that reply.
 */
export async function learnEchoes(
  { agent: { host } }: StepCaller,
  { entry, outputs, secretsAre }: Subject,
  found: Json | undefined,
): Promise<boolean> {
  const canRead = (ref: SecretRef | undefined): Promise<boolean> | boolean =>
    ref !== undefined &&
    readSecret(ref, host).then(
      () => true,
      () => false,
    );
  const known: boolean[] = [];
  for (const name of entry.sealed.filter((one) => isSealed(outputs.values[one]))) {
    const [given, key] = [valueAt(found, [name]), entry.sealKeys[name]];
    const isGiven = typeof given === "string" && given !== "" && !looksMasked(given) && host.redactor.add(given) !== "";
    const ref =
      key && key.$secret !== "sealed"
        ? ({ $secret: "sealed", name, value: toText(outputs.values[name] ?? ""), key } as const)
        : undefined;
    known.push((await canRead(ref)) || isGiven);
  }
  if (secretsAre !== "just-sent" && Object.keys(entry.secrets).length > 0)
    for (const ref of entry.echoes ?? [undefined]) known.push(await canRead(ref));
  return known.every(Boolean) && secretsAre !== "rotated";
}

/** Whether a value could hold a secret at all. */
export function hasText(value: Json | undefined): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length > 0;
  return typeof value === "string" ? value !== "" : isNumber(value) && toText(value).length > 3;
}

/** The changing outputs of a reply that may be saved, and the names of those that could not be checked. */
export async function followedOutputs(
  caller: StepCaller,
  subject: Subject,
  found: JsonObject,
): Promise<{ values: JsonObject; unchecked: string[] }> {
  const { entry, outputs } = subject;
  const isNews = (name: string): boolean =>
    name !== "id" && hasText(found[name]) && !sameJson(found[name], outputs.values[name]);
  const doubtful = entry.changing.filter(isNews);
  const unchecked = doubtful.length === 0 || (await learnEchoes(caller, subject, found)) ? [] : doubtful;
  return {
    values: changingOutputs(
      entry,
      pick(found, (name) => !unchecked.includes(name)),
      caller.agent.host.redactor,
    ),
    unchecked,
  };
}

export function notFollowed(names: readonly string[]): string {
  return (
    `the output "${names.join('", "')}" has a new value, which is not taken, since this run cannot check it for the object's secrets. ` +
    "Run with those secrets and seal keys. [not-followed]"
  );
}
