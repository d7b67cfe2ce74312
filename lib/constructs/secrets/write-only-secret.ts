import { secretsIn } from "../../state/secret-ref";
import type { SecretSpec } from "../../synth/lifecycle/resource-spec";
import { isPlainObject, mapValues } from "../../values/json";
import { checkJson, isMarked, namedValues, SECRET_MARK } from "../validation/prop-checks";
import { checkedLater, flag, parseProps, type PropSchemas, text } from "../validation/props";
import { Secret } from "./secret";

/** A value that is sent to the API and never stored. It needs `version` or `rotateOnChange`, unless it is a sealed output. */
export interface WriteOnlySecret {
  /** One secret, or a map of them, which a script gets as JSON. Adding or removing a key counts as a new version. */
  readonly value: Secret | Readonly<Record<string, Secret>>;
  /** Any text or Terraform reference. The secret is sent again when this changes, and not when the value does. */
  readonly version?: string;
  /**
   * Sends the secret again when its value changes. Every plan then needs the value, and state holds a salted scrypt
   * fingerprint of it, against which a weak password can be guessed.
   * @default false
   */
  readonly rotateOnChange?: boolean;
}

const PROPS: PropSchemas<WriteOnlySecret> = { value: checkedLater, version: checkedLater, rotateOnChange: flag };

function checkSecret(secret: WriteOnlySecret, where: string, hasPlace: boolean): SecretSpec {
  if (!isPlainObject(secret) || isMarked(secret, SECRET_MARK)) {
    throw new Error(`${where} must look like { value: Secret.fromEnv("NAME"), version: "1" }.`);
  }
  const schemas = hasPlace ? { ...PROPS, at: text } : PROPS;
  const {
    value,
    rotateOnChange = false,
    at,
  }: WriteOnlySecret & { at?: string } = parseProps<WriteOnlySecret>(secret, schemas, where);
  // As it was given: state tells a null version from none.
  const { version } = secret;
  if (version !== undefined && rotateOnChange)
    throw new Error(`${where} has "version" and "rotateOnChange". Keep one.`);
  checkJson(version, `${where}.version`);
  const entries = isPlainObject(value) ? namedValues(value as Record<string, Secret>, `${where}.value`) : undefined;
  const refs = entries
    ? mapValues(entries, (entry, key) => Secret.refOf(entry, `${where}.value.${key}`))
    : Secret.refOf(value as Secret, `${where}.value`);
  if ((version ?? null) === null && !rotateOnChange && secretsIn(refs).some(({ $secret }) => $secret !== "sealed"))
    throw new Error(
      `${where} would never be sent again when its value changes. Give it a "version", such as "1", and change that with ` +
        'the value, or set "rotateOnChange". Adding either replaces nothing.',
    );
  return { ref: { value: refs, at }, version, rotateOnChange, keys: entries && Object.keys(entries).sort() };
}

/**
 * `hasPlace` allows `at`, for secrets that go in a request's body.
 * @internal
 */
export function checkSecrets(
  secrets: Readonly<Record<string, WriteOnlySecret>> | undefined,
  where: string,
  hasPlace = false,
): Record<string, SecretSpec> {
  return mapValues(namedValues(secrets, where), (secret, name) => checkSecret(secret, `${where}.${name}`, hasPlace));
}
