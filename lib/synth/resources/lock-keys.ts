import {
  HAD_UPDATE_STEP,
  MOVES_OUTPUTS,
  MOVES_SECRETS,
  RELOCATED,
  SEALED_KEY,
  SENSITIVE_KEY,
} from "../../state/lock-file";
import { INPUT_KEY, SECRET_KEY } from "../../state/tracked-values";
import { UNCHECKED } from "../../state/upgrade";
import { isSecretName } from "../../values/names";
import { isForgetMark } from "./departures";
import { lockKeyOf } from "./renames";
import { outputsIn, type Rename, type ResourceSpec, type SecretSpec } from "./resource-spec";

function hiddenKeys(spec: ResourceSpec): string[] {
  return [
    ...outputsIn(spec, "sensitive").map((name) => SENSITIVE_KEY + name),
    ...outputsIn(spec, "sealed").map((name) => SEALED_KEY + name),
  ];
}

function movesOutputs(spec: ResourceSpec, remembered: readonly string[]): boolean {
  const before = new Set(remembered.filter((key) => key.startsWith(SENSITIVE_KEY) || key.startsWith(SEALED_KEY)));
  return [...before].sort().join() !== hiddenKeys(spec).sort().join();
}

/** The inputs that the lock file remembers, and that have left the code. */
export function formerInputs({ inputs }: ResourceSpec, lockKeys: readonly string[]): string[] {
  const known = lockKeys.filter((key) => key.startsWith(INPUT_KEY)).map((key) => key.slice(INPUT_KEY.length));
  return known.filter((name) => !Object.hasOwn(inputs, name));
}

/** A secret is new, or its version may be, or an input that was named like a credential has left. */
function movesSecrets(spec: ResourceSpec, remembered: readonly string[]): boolean {
  const isNew = ([name, { version, rotateOnChange }]: [string, SecretSpec]): boolean =>
    !remembered.includes(SECRET_KEY + name) ||
    (remembered.includes(UNCHECKED) && (version !== undefined || rotateOnChange));
  return Object.entries(spec.secrets).some(isNew) || formerInputs(spec, remembered).some((name) => isSecretName(name));
}

/** What the lock file must remember of a resource. `remembered` is undefined if it is new. */
export function lockKeysOf(
  spec: ResourceSpec,
  remembered: readonly string[] | undefined,
  renames: readonly Rename[],
): string[] {
  const keys = [
    ...(remembered ?? []).filter((key) => !isForgetMark(key)),
    ...renames.map(lockKeyOf),
    ...Object.keys(spec.inputs).map((name) => INPUT_KEY + name),
    ...Object.keys(spec.secrets).map((name) => SECRET_KEY + name),
    ...hiddenKeys(spec),
    ...(spec.update ? [HAD_UPDATE_STEP] : []),
    ...(spec.formerBaseUrls?.length ? [RELOCATED] : []),
    ...(remembered && movesOutputs(spec, remembered) ? [MOVES_OUTPUTS] : []),
    ...(remembered && movesSecrets(spec, remembered) ? [MOVES_SECRETS] : []),
  ];
  return [...new Set(keys)].sort();
}

/** Whether a resource reads state at plan. One that has only ever had create and destroy does not, and so needs no provider. */
export function needsLookUp(spec: ResourceSpec, lockKeys: readonly string[]): boolean {
  // An earlier release took a credential in an address too.
  const marks = [HAD_UPDATE_STEP, RELOCATED, MOVES_OUTPUTS, MOVES_SECRETS, ...(spec.endpoint ? [UNCHECKED] : [])];
  return (
    marks.some((key) => lockKeys.includes(key)) ||
    (spec.read ?? spec.forEach) !== undefined ||
    // The key's create may have been refused, which only the look-up makes good.
    spec.renamedFrom.some(({ key }) => key !== undefined) ||
    outputsIn(spec, "changing").length > 0
  );
}

/** Whether its create block may hold a credential that the code no longer has, and so may have to be written anew. */
export function mayNeedRewrite(lockKeys: readonly string[]): boolean {
  return lockKeys.includes(UNCHECKED) || lockKeys.includes(MOVES_SECRETS);
}
