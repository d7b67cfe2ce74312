import { hiddenOutputs, type ManifestEntry } from "../protocol/manifest";
import type { SavedOutputs } from "../state/saved-outputs";
import { valueAt } from "../values/field-path";
import {
  fieldsOf,
  isNumber,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  nestsDeeperThan,
  pick,
  printable,
  toJson,
  toText,
} from "../values/json";
import { fieldNames } from "../values/names";
import { type TypeSchema, validate } from "../values/schema";
import type { ErrorCode, StepFailure } from "./diagnostics";

/** Deeper values overflow the stack, ours or Terraform's. */
const DEEPEST = 500;

export const RESULT_ADVICE = "one JSON value, as UTF-8 and of at most 16 MB";

/** The secrets that a run has come across. */
export interface KnownSecrets {
  holds(text: string): boolean;
  redact(text: string): string;
}

export interface CheckedOutputs {
  /** The declared outputs, as well as they could be read. */
  readonly outputs: JsonObject;
  /** The same, less those that hold a secret. */
  readonly storable: JsonObject;
  /** Whether the step said that an object is its own. */
  readonly claimed: boolean;
  readonly failure?: StepFailure;
}

export function holdsSecret(value: Json, redactor: Pick<KnownSecrets, "holds">): boolean {
  if (typeof value !== "object" || value === null || isNumber(value)) return redactor.holds(toText(value));
  return Object.entries(value).some(
    ([key, item]) => (isObject(value) && redactor.holds(key)) || holdsSecret(item, redactor),
  );
}

function invalid(cause: string, code: ErrorCode = "outputs-invalid"): StepFailure {
  return { code, cause, reach: "ended" };
}

/** Keeps what is declared of what a step gave. Those in `hidden` are not searched for secrets, since they are one. */
export function checkOutputs(
  given: Json | undefined,
  schemas: Readonly<Record<string, TypeSchema>>,
  redactor: KnownSecrets,
  hidden: readonly string[] = [],
): CheckedOutputs {
  const names = Object.keys(schemas);
  const tooDeep = names.filter((name) => nestsDeeperThan(valueAt(given, [name]), DEEPEST));
  const problems = tooDeep.map((name) => `"${name}" is nested more than ${DEEPEST} deep`);
  const readable = pick(fieldsOf(given), (name) => !tooDeep.includes(name));
  // An id is a string for us, and often a number for the API.
  const id: JsonObject = schemas.id?.kind === "string" && isNumber(readable.id) ? { id: toText(readable.id) } : {};
  const outputs = validate({ ...readable, ...id }, { kind: "object", fields: schemas }, "", problems) as JsonObject;
  const leaking = names.filter((name) => !hidden.includes(name) && holdsSecret(outputs[name] ?? null, redactor));
  const storable = mapValues(outputs, (value, name) => (leaking.includes(name) ? null : value));
  // An error reply, or an id that a failed call left empty, must not lead to a delete.
  const isGiven = (name: string): boolean => (valueAt(given, [name]) ?? "") !== "" && outputs[name] !== null;
  const required = names.filter((name) => !schemas[name]?.optional);
  const claimed =
    names.length === 0
      ? isObject(given) && Object.keys(given).length === 0
      : (required.length > 0 ? required : names).some(isGiven);

  const checked = { outputs, storable, claimed };
  if (leaking.length > 0) {
    const cause = `gave a secret in the output "${leaking.join('", "')}", which would be saved in state. Leave it out of "outputs".`;
    return { ...checked, failure: invalid(cause, "secret-in-output") };
  }
  if (problems.length === 0) return checked;
  const cause = isObject(given)
    ? `gave outputs that do not fit: ${redactor.redact(problems.slice(0, 5).join("; "))}. It gave: ${fieldNames(given)}. Change what it writes, or the "outputs" prop.`
    : `gave no JSON object, and must give: ${required.join(", ")}. A function returns it. A script writes it to $OUTPUTS_FILE, which should hold ${RESULT_ADVICE}.`;
  return { ...checked, failure: invalid(cause) };
}

/**
 * What a step gets of the saved outputs. One that was declared since is null, so that a script cannot inherit its variable,
 * and so is one that is sealed.
 */
export function outputsForStep({ values, notes }: SavedOutputs, entry: ManifestEntry | undefined): SavedOutputs {
  const declared = mapValues(entry?.outputs ?? {}, (schema) => schema.default ?? null);
  return {
    values: { ...declared, ...mapValues(values, (value, name) => (notes.sealed?.includes(name) ? null : value)) },
    notes,
  };
}

export function withoutSealed({ sealed }: ManifestEntry, outputs: JsonObject): JsonObject {
  return pick(outputs, (name) => !sealed.includes(name));
}

/** Outputs as a message shows them. */
export function shownOutputs({ values, notes }: SavedOutputs, entry?: ManifestEntry): string {
  const hidden = hiddenOutputs(entry, notes);
  return printable(toJson(pick(values, (name) => !hidden.includes(name) && values[name] !== null)));
}

/** Whether a value has nothing in it that is known to be secret or sensitive. */
export function isShowable(value: Json, secrets: KnownSecrets): boolean {
  return secrets.redact(toJson(value)) === toJson(value);
}

/** The changing outputs in what read has found. One that is missing, or does not fit, stays as it was. */
export function changingOutputs(entry: ManifestEntry, found: JsonObject, secrets: KnownSecrets): JsonObject {
  const entries = entry.changing
    .filter((name) => Object.hasOwn(found, name))
    .flatMap((name) => {
      const { outputs, failure } = checkOutputs(
        found,
        pick(entry.outputs, (one) => one === name),
        secrets,
      );
      return failure || (name !== "id" && !isShowable(outputs, secrets)) ? [] : Object.entries(outputs);
    });
  return Object.fromEntries(entries);
}
