import { Annotations, Token } from "cdktf";
import type { Construct } from "constructs";
import { type Broker, exportedVariables } from "../../state/broker";
import { type SecretRef, secretVariablesIn } from "../../state/secret-ref";
import { KEEP_SECRETS_OUT } from "../../synth/blocks/references";
import { hasReference } from "../../synth/terraform/capture";
import { isPlainObject, mapValues } from "../../values/json";
import { refuseCredentials } from "./plain-credentials";
import { BROKER_MARK, isMarked, SECRET_MARK } from "./props";

/**
 * Says where to find a value at deploy time. Only that is synthesized and stored, never the value. A BOM and trailing
 * line ends are not part of the value, and an empty value is an error.
 * @example
 * const clientSecret = Secret.fromEnv("CLIENT_SECRET");
 */
export class Secret {
  /** A variable in the environment that runs Terraform. */
  static fromEnv(name: string): Secret {
    checkSecretVariable(name);
    return new Secret({ $secret: "env", name });
  }

  /** A file, read each time it is needed. A relative path starts at the project folder, and `~/` at the home folder. */
  static fromFile(path: string): Secret {
    if (typeof path !== "string" || path === "") throw new Error("Secret.fromFile takes the path of a file.");
    return new Secret({ $secret: "file", path });
  }

  /** What a program prints. It runs in the project folder, without a shell or a terminal, for up to a minute. */
  static fromCommand(command: readonly string[]): Secret {
    return new Secret({ $secret: "command", command: commandWords(command, "Secret.fromCommand") });
  }

  /** A GitHub Actions job's identity token. The job needs the permission `id-token: write`. */
  static fromGitHubActions(audience?: string): Secret {
    return new Secret({ $secret: "github", audience });
  }

  /**
   * A value that Terraform makes, such as an ephemeral variable or resource. Needs Terraform 1.10 or OpenTofu 1.11 and
   * the hashicorp/local provider. A saved plan cannot use it to destroy.
   */
  static fromTerraform(reference: string): Secret {
    if (typeof reference !== "string" || !hasReference(reference)) {
      throw new Error(
        "fromTerraform takes a Terraform reference, such as a variable's .value. Plain text would be written to cdktf.out.",
      );
    }
    return new Secret({ $secret: "terraform", name: reference });
  }

  /** One variable of a `TokenBroker`'s login. All that one request takes from a broker comes from the same login. */
  static fromBroker(broker: Construct, variable: string): Secret {
    if (!isMarked(broker, BROKER_MARK) || typeof variable !== "string" || hasReference(variable))
      throw new Error('Secret.fromBroker takes a TokenBroker and the name of one of its variables, such as "SESSION".');
    const { config } = broker as Construct & { config: Broker };
    const names = exportedVariables(config);
    // A reply of a known kind may export more, such as AWS's keys.
    const isOpen = ["program", "http"].includes(config.source.kind) && names.join() === "ACCESS_TOKEN";
    if (!isOpen && !names.includes(variable))
      throw new Error(`Secret.fromBroker: ${config.name} has no variable "${variable}". It has: ${names.join(", ")}.`);
    return new Secret({ $secret: "broker", broker: config, variable });
  }

  /**
   * Texts and secrets, one after the other. The texts may be Terraform references, and are saved in state. In `secrets`, a
   * change of one counts as a new version.
   */
  static join(...parts: readonly (string | Secret)[]): Secret {
    const isSecret = (part: unknown): part is Secret => isMarked(part, SECRET_MARK);
    if (!parts.some(isSecret) || !parts.every((part) => isSecret(part) || typeof part === "string"))
      throw new Error("Secret.join takes strings and at least one Secret. The strings would be saved in state.");
    refuseCredentials(parts.map((part) => (isSecret(part) ? "{}" : part)).join(""), "A text in Secret.join", "login");
    return new Secret({ $secret: "join", parts: parts.map((part) => (isSecret(part) ? part.ref : part)) });
  }

  /** A secret with every character percent-encoded that could end a part of a URL. It is for `join`. */
  static urlEncoded(secret: Secret): Secret {
    const parts = [Secret.refOf(secret, "Secret.urlEncoded's argument")];
    return new Secret({ $secret: "join", parts, urlEncoded: true });
  }

  /** @internal */
  static refOf(secret: Secret | undefined, where: string): SecretRef {
    if (secret && isMarked(secret, SECRET_MARK)) return secret.ref;
    throw new Error(
      `${where} must be a Secret, such as Secret.fromEnv("NAME"). A plain value would be saved in state.`,
    );
  }

  /** @internal */
  static sealed(name: string, ciphertext: string, key: SecretRef): Secret {
    return new Secret({ $secret: "sealed", name, value: ciphertext, key } as SecretRef);
  }

  private constructor(private readonly ref: SecretRef) {
    Object.defineProperty(this, SECRET_MARK, { value: true });
    Object.defineProperty(this, Symbol.toPrimitive, {
      value: (): never => {
        throw new Error(`A Secret was put in a string, ${KEEP_SECRETS_OUT}.`);
      },
    });
  }
}

/**
 * A tree of settings with each `Secret` in it as its ref, which `mapSecrets` can find. A CDKTF token stays one.
 * @internal
 */
export function withSecretRefs(tree: unknown): unknown {
  if (isMarked(tree, SECRET_MARK)) return Secret.refOf(tree as Secret, "");
  if (Token.isUnresolved(tree)) return tree;
  if (Array.isArray(tree)) return tree.map(withSecretRefs);
  return isPlainObject(tree) ? mapValues(tree, withSecretRefs) : tree;
}

/** @internal */
export function commandWords(command: readonly string[], where: string): string[] {
  const words: unknown[] = Array.isArray(command) ? command : [];
  if (words.length > 0 && words.every((word) => typeof word === "string")) return [...words];
  throw new Error(`${where} takes a program and its arguments as a list of strings, such as ["pass", "show", "api"].`);
}

/** The tokens of GitHub, npm, Stripe, Hugging Face, DigitalOcean, Shopify, Grafana and the like. */
const KNOWN_TOKEN =
  /^(?:gh[opsur]|github_pat|npm|[rs]k_(?:live|test)|whsec|hf|do[opr]_v1|shp(?:at|ca|ss)|gl(?:sa|c)|lin_api|sbp)_([A-Za-z\d]{20,})/;

const SUSPECT_NAME =
  "A name given to fromEnv looks like a secret's value, and will be saved in state. If it is one, pass the variable's " +
  'name, such as "CLIENT_SECRET", and rotate the secret.';

/** Words are longer than the runs of one case, or of digits, that chance gives. */
function looksRandom(stretch: string): boolean {
  const runs = stretch.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  return stretch.length >= 20 && stretch.length / runs.length < 3.2;
}

function isKnownToken(name: string): boolean {
  const [, tail = ""] = KNOWN_TOKEN.exec(name) ?? [];
  return !(name in process.env) && (tail.length >= 36 || looksRandom(tail));
}

function isSuspect(name: string): boolean {
  if (hasReference(name) || name in process.env || !/[a-z]/.test(name)) return false;
  return name.split("_").some(looksRandom) || Object.values(process.env).includes(name);
}

/** Catches `fromEnv(process.env.TOKEN)`. No message quotes the name, since it may be a secret. */
function checkSecretVariable(name: string): void {
  const isName = typeof name === "string" && /^[A-Za-z_]\w*$/.test(name) && !isKnownToken(name);
  if (!isName && !hasReference(name))
    throw new Error('fromEnv takes the name of a variable, such as "CLIENT_SECRET", and not its value.');
  if (isSuspect(name)) console.warn(`Warning: ${SUSPECT_NAME}`);
}

/**
 * Repeats the warning for the secret refs in a construct's settings. The cdktf command shows a construct's warnings, and
 * not what an app that succeeds writes to stderr.
 * @internal
 */
export function warnOfSuspectNames(owner: Construct, settings: unknown): void {
  if (secretVariablesIn(settings).some(isSuspect)) Annotations.of(owner).addWarning(SUSPECT_NAME);
}
