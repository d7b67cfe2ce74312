// Which fields hold a credential, going by the document's marks, names, descriptions and examples.
import { credentialsIn } from "../../values/credentials";
import { joinPath } from "../../values/field-path";
import { isSecretName, wordsOf } from "../../values/names";
import { quoted, UniqueNames } from "../names";
import { type FoundPaths, isOnly, pathsIn, type Shape } from "../shapes";
import type { Facts, Proposed } from "./facts";

/** Within what is named like a secret, these are the secret. */
const CONTENT = /^(values?|data|contents?|text|plaintext|payload)$/;
/** A field whose name ends so says something about a secret, whatever its description starts with. */
const ABOUT = /^(ids?|names?|types?|refs?|arn|path|file|ttl|at|prefix|format|method|mode|label|description)$/;
/** What ends the subject of a description, as in "The password | for the proxy". */
const AFTER_SUBJECT =
  /[,;:(\n]|\.(?:\s|$)| - |\b(?:of|for|to|that|which|used|in|with|from|if|when|by|on|as|is|must|will|should)\b/i;
const SAID_TO_BE_SECRET =
  /\b(write.only|(never|not) (be )?(returned|shown|displayed) (again|after|in (any |api |the )?responses?|by the api)|never (be )?returned|(stored|kept) (encrypted|secret)|(is|as) (a )?(sensitive|secret)(?= value|[.,]|$))|\buser(name)?>?:<?pass(word)?\b|BEGIN [A-Z ]{0,20}PRIVATE KEY/i;
/** The address of one of these has the login in it. */
const DATA_STORE = /\b(database|db|[jo]dbc|\w*sql\w*|postgres|mongo\w*|redis|amqp|connection string)\b/i;

function lastWord(name: string): string {
  return wordsOf(name).at(-1) ?? "";
}

/** "The private key, as PEM" and "The value of the token" describe a secret, and "The name of the token" does not. */
function hasSecretSubject(description: string): boolean {
  const phrases = description.replace(/^\W*(\(?(optional|required)\W+)?/i, "").split(AFTER_SUBJECT, 2);
  const subject = phrases.find((phrase) => !CONTENT.test(lastWord(phrase))) ?? "";
  return wordsOf(subject).length <= 8 && isSecretName(subject);
}

function isDescribedAsSecret(name: string, { description = "", examples = [] }: Shape): boolean {
  const text = description.slice(0, 600);
  if (examples.some((example) => typeof example === "string" && credentialsIn(example.slice(0, 600)).length > 0))
    return true;
  if (/^ur[il]s?$/.test(lastWord(name)))
    return DATA_STORE.test(`${wordsOf(name).join(" ")} ${text}`) || SAID_TO_BE_SECRET.test(text);
  return (
    !ABOUT.test(lastWord(name)) &&
    (hasSecretSubject(text.replace(/<\/?\w[^<>]*>/g, "")) || SAID_TO_BE_SECRET.test(text))
  );
}

function canHoldText(shape: Shape): boolean {
  const isText = (one: Shape): boolean =>
    one.fields.size === 0 && !one.values && !isOnly(one, "boolean") && !isOnly(one, "number");
  return isText(shape) && isText(shape.items?.() ?? shape);
}

export function looksSecret(name: string, shape: Shape): boolean {
  if (shape.isMarkedSecret && isOnly(shape, "number")) return !/^(ids?|count)$/.test(lastWord(name));
  if (shape.isMarkedSecret && !isOnly(shape, "boolean")) return true;
  if (!canHoldText(shape)) return false;
  return isSecretName(name) || shape.items?.().isMarkedSecret === true || isDescribedAsSecret(name, shape);
}

/** The paths in some bodies that look like secrets. `kind` says what the bodies are, such as "secrets". */
export function secretPathsIn(bodies: readonly (Shape | undefined)[], kind: string): FoundPaths {
  return pathsIn(bodies, (shape, path) => {
    const name = path.at(-1) ?? "";
    const owner = path.slice(0, -1).findLast((step) => step !== "*") ?? kind;
    const isContent = CONTENT.test(lastWord(name)) && isSecretName(owner) && (canHoldText(shape) || owner === kind);
    return name !== "*" && (isContent || looksSecret(name, shape));
  });
}

export function secretsOf({ createBody, updateBody, fields, nouns }: Facts): Proposed {
  const { paths: all, isWhole } = secretPathsIn([createBody?.shape, updateBody?.shape], nouns.join(" "));
  const names = new UniqueNames([...fields.keys(), "__proto__"]);
  const entries = all.map((path) => {
    const last = path.at(-1) ?? "";
    if (path.length === 1 && last !== "__proto__") return [last, {}] as const;
    const wanted = names.has(last) ? path.filter((step) => step !== "*").join("_") : last;
    return [names.take(wanted), { at: joinPath(path) }] as const;
  });
  const taken = `secrets: ${quoted(all.map(joinPath))} looks secret, so it is given in secrets and never stored. Set one that is not to false, and add any that is missing.`;
  const cut = "secrets: the body is too large to search to its end. Add any secret that lies deep in it.";
  return {
    secrets: Object.fromEntries(entries),
    confirm: [...(all.length > 0 ? [taken] : []), ...(isWhole ? [] : [cut])],
  };
}
