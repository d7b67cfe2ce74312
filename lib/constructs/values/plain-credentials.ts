// Refuses a credential that is given as plain text, or kept as a plain output, and says what works in that place.
import { isKnown, UNKNOWN } from "../../protocol/manifest";
import { withoutNonsensitive, writtenParts } from "../../synth/terraform/capture";
import { credentialsIn } from "../../values/credentials";
import { joinPath } from "../../values/field-path";
import { isSecretName } from "../../values/names";
import { placeholdersIn } from "../../values/placeholders";
import { printable } from "../../values/json";
import type { TypeSchema } from "../../values/schema";

const IN_SECRETS = 'Give it as a Secret in "secrets", as in { value: Secret.fromEnv("NAME"), version: "1" }';
const BY_BROKER =
  'a broker\'s "variable" in "auth", as in { source: TokenSource.fromEnv("NAME"), variable: "NAME" } or with any other Secret';
const IN_REQUEST = 'If the API takes it in a header or in the query, give it as a Secret in "headers" or "query".';
const WITHIN = "Secret.join puts a Secret inside a text.";

const ADVICE = {
  body: `${IN_SECRETS}, with its path in "at", such as "config.password", if it is nested.`,
  inputs: `${IN_SECRETS}. Only create and update get those, so if another step needs it, also add ${BY_BROKER}.`,
  variable: `Pass it by ${BY_BROKER}.`,
  header:
    'Give the whole value as a Secret, such as Secret.fromEnv("NAME"), or let "auth" send the token: a TokenBroker with TokenSource.fromEnv("NAME").',
  request: `${IN_REQUEST} Otherwise send this request from a function or a script, with ${BY_BROKER}.`,
  login: 'Give it as a Secret, such as Secret.fromEnv("NAME").',
  loginUrl: 'Take it out of the URL, and give it as a Secret in "headers", "form", "json" or "params".',
  triggers: 'Give it as a Secret in "secrets", whose "version" sends the call again, or put a version here.',
  forEach: `Put the name of a variable there, and give Secret.fromEnv of it in "secrets".`,
};

/** The kinds of place, by what a user can do there instead. */
export type Place = keyof typeof ADVICE;

/** Gives the value with each text that `Fn.nonsensitive` vouches for as plain text. No message quotes a value. */
export function refuseCredentials<T>(value: T, where: string, place: Place): T {
  const [found] = credentialsIn(
    writtenParts(value, UNKNOWN),
    (text) => isKnown(text) && placeholdersIn(text).length === 0,
  );
  if (!found) return withoutNonsensitive(value) as T;
  const path = printable([where, joinPath(found.path)].filter(Boolean).join("."));
  const takesJoin = found.isWithin && ["body", "inputs", "header", "login"].includes(place);
  throw new Error(
    `${path} ${found.isWithin ? "has a credential in it" : "is named like a credential"}, and as plain text it would be ` +
      `saved in state. ${ADVICE[place]}${takesJoin ? ` ${WITHIN}` : ""} If state has it already, rotate it. If it is no secret, write Fn.nonsensitive("…").`,
  );
}

/** The path to the first text in an output that is named like a credential, and not said to be plain. */
function exposedIn(schema: TypeSchema, path: readonly string[]): readonly string[] | undefined {
  if (schema.plain || schema.kind === "number" || schema.kind === "boolean") return undefined;
  if ("of" in schema) return exposedIn(schema.of, path);
  if (schema.kind !== "object") return isSecretName(path.at(-1) ?? "") ? path : undefined;
  return Object.entries(schema.fields)
    .map(([name, field]) => exposedIn(field, name === "value" ? path : [...path, name]))
    .find(Boolean);
}

/** `schemas` are those of the outputs that would be kept in clear. `canHide` is false for a data source. */
export function refuseCredentialOutputs(
  schemas: Readonly<Record<string, TypeSchema>>,
  where: string,
  canHide: boolean,
): void {
  const path = Object.entries(schemas)
    .map(([name, schema]) => exposedIn(schema, [name]))
    .find(Boolean);
  if (!path) return;
  const advice = canHide
    ? "every plan would print it. Declare the output with Output.sensitive(type), or with Output.sealed(key) to keep it out of state."
    : "it would be saved in state. A data source has no Output.sensitive or Output.sealed, so fetch it where it is needed, with Secret.fromCommand.";
  throw new Error(
    `${where}.${printable(joinPath(path))} is named like a credential, and ${advice} If state has it already, rotate it. ` +
      "If it is no secret, write Output.plain(type).",
  );
}
