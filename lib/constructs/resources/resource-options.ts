import type { ITerraformDependable, TerraformIterator } from "cdktf";
import { secretsIn } from "../../state/secret-ref";
import type { Retry } from "../../state/step";
import type { SecretSpec } from "../../synth/resources/resource-spec";
import { isPlainObject, mapValues } from "../../values/json";
import type { TokenBroker } from "../auth/token-broker";
import type { Compare } from "../values/compare";
import type { Duration } from "../values/duration";
import type { OutputTypes } from "../values/output";
import {
  checkedLater,
  checkJson,
  flag,
  isMarked,
  list,
  namedValues,
  names,
  object,
  parseProps,
  type PropSchemas,
  SECRET_MARK,
  text,
  toSeconds,
} from "../values/props";
import { Secret } from "../values/secret";

/** Where one object was, for a move into a `forEach`, out of one, or from one key to another. */
export interface FormerAddress {
  /**
   * The construct that had it.
   * @default this one
   */
  readonly id?: string;
  /** Its key there, if that had a `forEach`. */
  readonly key?: string;
  /**
   * Its key here.
   * @default with `forEach`, the same key
   */
  readonly toKey?: string;
}

/** What every kind of resource takes. */
export interface ResourceOptions<Outputs extends OutputTypes> {
  /**
   * Whose tokens the steps get.
   * @default none
   */
  readonly auth?: TokenBroker | readonly TokenBroker[];
  /** What to keep of create's result, in state. One that is declared later comes from read, and without read is null. */
  readonly outputs?: Outputs;
  /** The inputs and secrets whose change replaces the object although it can be updated. */
  readonly replaceOn?: readonly string[];
  /**
   * The inputs that are sent at create, and whose later change, in the code or in the API, is no diff. It may also name an
   * input or a secret that has left the code, which then stays as the API has it.
   */
  readonly ignoreChanges?: readonly string[];
  /**
   * How read's reply is compared, by path. A path starts with the name of an input or a secret, and `*` stands for any
   * key or index: `"headers.*"`, `"members.*.phone"`.
   * @default the inputs that the reply has are compared exactly, and secrets are not compared
   */
  readonly compare?: Readonly<Record<string, Compare>>;
  /** Makes one object for each key. Outputs are then read with `at(key)` and `outputMap(name)`. */
  readonly forEach?: TerraformIterator;
  /** What must be complete, updates included, before this is created or updated. It must be in the same stack. */
  readonly dependsOn?: readonly ITerraformDependable[];
  /**
   * The construct's former id, or its former path from the stack, such as `"/team/webhook"`. A list has several, oldest first,
   * and can move single keys. No step runs.
   */
  readonly renamedFrom?: string | readonly (string | FormerAddress)[];
  /**
   * The outputs of an object that exists, to take it over without running create. With `read`, only those that identify
   * it. Remove this once it is applied.
   */
  readonly importFrom?: Readonly<Record<string, unknown>>;
  /**
   * Leaves the object in place when the resource is destroyed, replaced or removed, and after a create that failed. Apply it
   * before removing the construct.
   * @default false
   */
  readonly retain?: boolean;
  /**
   * Fails any plan that would destroy or replace the object, and the apply if the construct is removed. A create that
   * failed is not rolled back.
   * @default false
   */
  readonly preventDestroy?: boolean;
}

/** @internal */
export const RESOURCE_PROPS: PropSchemas<ResourceOptions<OutputTypes>> = {
  auth: checkedLater,
  outputs: checkedLater,
  replaceOn: names,
  ignoreChanges: names,
  compare: checkedLater,
  forEach: object,
  dependsOn: list,
  renamedFrom: checkedLater,
  importFrom: checkedLater,
  retain: flag,
  preventDestroy: flag,
};

export interface RetryOptions {
  /** How often the step may run in all, up to 100. */
  readonly attempts: number;
  /**
   * The wait before the second run. It doubles each time, up to a minute.
   * @default 1 second
   */
  readonly delay?: Duration;
}

/** @internal */
export function checkRetry(retry: number | RetryOptions | undefined, where: string): Retry | undefined {
  if (retry === undefined) return undefined;
  const { attempts, delay }: RetryOptions =
    typeof retry === "number"
      ? { attempts: retry }
      : parseProps(retry, { attempts: checkedLater, delay: checkedLater }, where);
  if (!Number.isInteger(attempts) || attempts < 1 || attempts > 100)
    throw new Error(`${where} needs "attempts" from 1 to 100.`);
  return { attempts, delay: toSeconds(delay, `${where}.delay`) ?? 1 };
}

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

const SECRET_PROPS: PropSchemas<WriteOnlySecret> = { value: checkedLater, version: checkedLater, rotateOnChange: flag };

function checkSecret(secret: WriteOnlySecret, where: string, hasPlace: boolean): SecretSpec {
  if (!isPlainObject(secret) || isMarked(secret, SECRET_MARK)) {
    throw new Error(`${where} must look like { value: Secret.fromEnv("NAME"), version: "1" }.`);
  }
  const schemas = hasPlace ? { ...SECRET_PROPS, at: text } : SECRET_PROPS;
  const parsed: WriteOnlySecret & { at?: string } = parseProps<WriteOnlySecret>(secret, schemas, where);
  const { value, rotateOnChange = false, at } = parsed;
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
