import { prefixed, UserError } from "../../core/diagnostics";
import { outputsForStep } from "../../core/outputs";
import { hiddenOutputs, type ManifestEntry } from "../../protocol/manifest";
import { type SavedOutputs, withSensitive } from "../../state/saved-outputs";
import type { SecretRef } from "../../state/secret-ref";
import { valueAt } from "../../values/field-path";
import { isNumber, type Json, type JsonObject, nestsDeeperThan, pick, toText } from "../../values/json";
import type { Host } from "../processes/host";
import { Collector } from "../processes/output";
import { type Redactor, withoutUnknownSecrets } from "../redaction/redactor";
import { readSecret } from "../secrets/read-secret";
import { isSealed, seal } from "../secrets/sealing";
import type { StepCaller } from "./driver";

/** Has the values of these outputs redacted from now on. */
export function redactOutputs(values: Json | undefined, names: readonly string[], redactor: Redactor): void {
  const add = (value: Json | undefined): void => {
    if (typeof value === "string" || isNumber(value)) redactor.hide(toText(value));
    else if (typeof value === "object" && value !== null && !nestsDeeperThan(value, 100))
      Object.values(value).forEach(add);
  };
  for (const name of names) add(valueAt(values, [name]));
}

type SealKeys = Readonly<Record<string, SecretRef>>;

/** Reads the keys, so that a missing one is found before anything is made, and gives what seals outputs with them. */
export async function sealerFor(refs: SealKeys, host: Host): Promise<(outputs: JsonObject) => Promise<SavedOutputs>> {
  const keys = new Map<string, string>();
  for (const [name, ref] of Object.entries(refs)) {
    const key = await readSecret(ref, host).catch((error: unknown) => {
      throw prefixed(`The key that seals "${name}" could not be read.`, error);
    });
    keys.set(name, key);
  }
  return async (outputs) => {
    const values = { ...outputs };
    for (const [name, key] of keys) {
      const value = values[name] ?? null;
      if (value !== null) values[name] = await seal(host.redactor.add(toText(value)), key);
    }
    return { values, notes: { sealed: keys.size > 0 ? [...keys.keys()] : undefined } };
  };
}

/** Recorded outputs, with each one sealed that the code has come to seal since. `sensitive` are those that stand apart. */
export async function withLaterSeals(
  entry: ManifestEntry,
  saved: SavedOutputs,
  sensitive: JsonObject,
  host: Host,
): Promise<SavedOutputs> {
  const { values, notes } = withSensitive(saved, sensitive);
  const open = entry.sealed.filter((name) => (values[name] ?? null) !== null && !notes.sealed?.includes(name));
  if (open.length === 0) return saved;
  const lacking = open.find((name) => !Object.hasOwn(entry.sealKeys, name));
  if (lacking !== undefined)
    throw new UserError(
      "secret-missing",
      `The key that seals "${lacking}" is needed at plan, so write out where it is.`,
    );
  const isOpen = (name: string): boolean => open.includes(name);
  const sealed = await (await sealerFor(pick(entry.sealKeys, isOpen), host))(pick(values, isOpen));
  return {
    values: { ...saved.values, ...sealed.values },
    notes: {
      ...notes,
      sealed: [...(notes.sealed ?? []), ...open],
      sensitive: notes.sensitive?.filter((name) => !isOpen(name)),
      importFrom: notes.importFrom && pick(notes.importFrom, (name) => !isOpen(name)),
    },
  };
}

/** What a step gets of saved outputs, and the names of those that no log may show, whose values are redacted from now on. */
export function outputsToPass(
  saved: SavedOutputs,
  entry: ManifestEntry | undefined,
  redactor: Redactor,
): { outputs: SavedOutputs; hidden: string[] } {
  const [outputs, hidden] = [outputsForStep(saved, entry), hiddenOutputs(entry, saved.notes)];
  redactOutputs(outputs.values, hidden, redactor);
  return { outputs, hidden };
}

/**
 * A later step may print a reply that holds a sealed value. If its key is available, that is redacted; no step needs it.
 */
export async function redactSealed({ values }: SavedOutputs, refs: SealKeys, host: Host): Promise<void> {
  for (const [name, key] of Object.entries(refs)) {
    const ref = sealedRef(name, values[name], key);
    if (ref) await readSecret(ref, host).catch(() => undefined);
  }
}

/** What opens a sealed output. */
export function sealedRef(name: string, value: Json | undefined, key: SecretRef | undefined): SecretRef | undefined {
  return key && isSealed(value) ? ({ $secret: "sealed", name, value, key } as SecretRef) : undefined;
}

/** Runs a step whose output may hold secrets that are known only afterwards. `work` says whether they are by then. */
export async function withHeldOutput<T>(
  caller: StepCaller,
  work: (held: StepCaller) => Promise<T>,
  areKnown: (result: T) => boolean,
): Promise<T> {
  const output = new Collector(1024 * 1024);
  const result = await work({ ...caller, output });
  const text = output.text.slice(output.overflowed ? output.text.indexOf("\n") + 1 : 0);
  caller.output.write(areKnown(result) ? text : withoutUnknownSecrets(caller.agent.host.redactor.redact(text)));
  return result;
}
