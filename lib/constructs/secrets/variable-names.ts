// Catches `fromEnv(process.env.TOKEN)`. No message quotes the name, since it may be a secret.
import { Annotations } from "cdktf";
import type { Construct } from "constructs";
import { secretVariablesIn } from "../../state/secret-ref";
import { hasReference } from "../../synth/terraform/capture";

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

/** @internal */
export function checkSecretVariable(name: string): void {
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
