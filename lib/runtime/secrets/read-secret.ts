import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { codeOf, prefixed, UserError } from "../../core/diagnostics";
import { isSecretRef, type JoinedSecret, type SecretRef, type WriteOnly } from "../../state/secret-ref";
import { valueAt } from "../../values/field-path";
import { canonicalJson, isPlainObject, type Json, type JsonObject, parseJson, toText } from "../../values/json";
import { variableName } from "../../values/variables";
import { refusal } from "../http/refusals";
import { REPLY_LIMIT } from "../http/reply";
import { succeeded, withRetries } from "../http/retries";
import { send } from "../http/send";
import { type Host, type Login, projectPath } from "../processes/host";
import { Collector } from "../processes/output";
import { withoutTokenLikeWords } from "../redaction/redactor";
import { isSealed, unseal } from "./sealing";

/** `origin` is the subject of the sentence. */
function notText(origin: string): UserError {
  return new UserError("secret-invalid", `${origin} is not UTF-8 text. Save it as UTF-8, or encode it as base64.`);
}

/** Strictly, since a garbled password would be set without a word. */
function decodeSecret(bytes: Uint8Array, origin: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw notText(origin);
  }
}

export const LOGIN_TIMEOUT = 60;

/** The last of what a failed helper said. Any secret in it is one that we never learned, so what could be one is cut. */
function lastWords(stderr: Collector, host: Host): string {
  const lines = host.redactor
    .redact(stderr.text)
    .split("\n")
    .slice(stderr.overflowed ? 1 : 0);
  const said = lines.filter((line) => line.trim() !== "" && !line.startsWith("+")).slice(-5);
  const text = withoutTokenLikeWords(said.join("\n"));
  return text === "" ? "" : ` It said: ${text}\n`;
}

/** Runs a program whose stdout is a secret. */
export async function runHelper(
  name: string,
  command: readonly string[],
  host: Host,
  env: Readonly<Record<string, string>> = {},
  timeout = LOGIN_TIMEOUT,
): Promise<string> {
  const flooded = new AbortController();
  const stdout = new Collector(REPLY_LIMIT, () => flooded.abort());
  const output = new Collector(16 * 1024);
  const signal = AbortSignal.any([flooded.signal, host.closing.signal]);
  const { problem } = await host.processes.run({
    command,
    env: { ...host.env, ...env },
    cwd: host.project,
    timeout,
    signal,
    stdout,
    output,
  });
  if (stdout.overflowed)
    throw new UserError(
      "too-large",
      `${name} printed more than 1 MiB, which is refused. It should print only the credential.`,
    );
  if (!problem) return decodeSecret(stdout.bytes, `The output of ${name.replace(/^The/, "the")}`);
  host.redactor.add(stdout.text.trim());
  throw new UserError("login-program", `${name} ${problem}.${lastWords(output, host)} Run it by hand to see why.`);
}

async function fromFile(path: string, host: Host): Promise<string> {
  const stream = createReadStream(projectPath(path, host), { end: REPLY_LIMIT });
  const bytes = await buffer(stream).catch((error: unknown) => {
    throw new UserError(
      "secret-missing",
      `The file ${path} could not be read (${codeOf(error)}). Paths start at the project folder.`,
    );
  });
  if (bytes.length > REPLY_LIMIT)
    throw new UserError("too-large", `The file ${path} is larger than 1 MiB, which is refused.`);
  return decodeSecret(bytes, `The file ${path}`);
}

function fromTerraform(name: string, host: Host): string {
  const variable = variableName("SCRIPTED_VALUE", name);
  const value = host.env[variable] ?? host.transferred.get(name);
  if (value !== undefined) return value;
  throw new UserError(
    "value-not-transferred",
    `Terraform has not passed on the value for fromTerraform. It does not when a saved plan destroys or replaces, once ` +
      `the value has left the code, or for check and exec. Use plain apply or destroy, or put the value in ${variable}.`,
  );
}

async function fromGitHub(audience: string | undefined, host: Host): Promise<string> {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: base = "", ACTIONS_ID_TOKEN_REQUEST_TOKEN: token } = host.env;
  if (!URL.canParse(base) || !token) {
    throw new UserError(
      "secret-missing",
      'ACTIONS_ID_TOKEN_REQUEST_URL or its token is not set. Give the GitHub Actions job "id-token: write".',
    );
  }
  const url = new URL(base);
  if (audience !== undefined) url.searchParams.set("audience", audience);
  const request = { url: url.href, method: "GET", headers: { authorization: `Bearer ${host.redactor.add(token)}` } };
  const deadline = Date.now() + LOGIN_TIMEOUT * 1000;
  const reply = await withRetries((patience) => send(request, {}, host, deadline, undefined, patience), {
    deadline,
    repeatable: true,
  });
  const value = valueAt(parseJson(reply.text), ["value"]);
  if (succeeded(reply) && typeof value === "string") return value;
  throw refusal(
    "login-refused",
    "GitHub Actions gave no identity token. It answered",
    reply,
    host.redactor,
    'Check that the job has "id-token: write".',
  );
}

async function fromSealed(ref: Extract<SecretRef, { $secret: "sealed" }>, host: Host): Promise<string> {
  if (!isSealed(ref.value)) {
    throw new UserError(
      "secret-missing",
      `${origin(ref)} has no sealed value, as its object was imported or made before it was sealed. Replace that object.`,
    );
  }
  const value = await unseal(ref.value, await readSecret(ref.key, host));
  if (value !== undefined) return value;
  throw new UserError(
    "secret-invalid",
    `${origin(ref)} was sealed with another key than ${origin(ref.key)} has now. Use that key, or replace its object.`,
  );
}

/** The logins that some secrets have come from, so that all which belong together come from the same. */
export type Logins = Map<string, Login>;

export function loginKey(broker: object): string {
  return canonicalJson(broker).normalize();
}

async function fromBroker(ref: Extract<SecretRef, { $secret: "broker" }>, host: Host, logins: Logins): Promise<string> {
  const key = loginKey(ref.broker);
  const login = logins.get(key) ?? (await host.loginOf?.(ref.broker));
  const { variables = {} } = login ?? {};
  if (!login || !Object.hasOwn(variables, ref.variable))
    throw new UserError("login-reply", `${origin(ref)} is not there. It has: ${Object.keys(variables).join(", ")}.`);
  logins.set(key, login);
  return variables[ref.variable] ?? "";
}

async function joined({ parts, urlEncoded }: JoinedSecret, host: Host, logins: Logins): Promise<string> {
  const text = ((await withSecrets(parts, host, logins)) as Json[]).map(toText).join("");
  const escape = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return urlEncoded ? encodeURIComponent(text).replace(/[!'()*]/g, escape) : text;
}

/** Where a secret comes from, as the subject of a sentence. */
export function origin(ref: SecretRef): string {
  if (ref.$secret === "join") return "The joined secret";
  if (ref.$secret === "broker") return `The variable ${ref.variable} of ${toText(ref.broker.name ?? "")}`;
  if (ref.$secret === "env") return ref.name;
  if (ref.$secret === "sealed") return `The sealed output ${ref.name}`;
  if (ref.$secret === "file") return `The file ${ref.path}`;
  if (ref.$secret === "command") return `The output of "${ref.command[0]}"`;
  return ref.$secret === "github" ? "GitHub Actions' identity token" : "The value for fromTerraform";
}

async function valueOf(ref: Exclude<SecretRef, JoinedSecret>, host: Host, logins: Logins): Promise<string> {
  switch (ref.$secret) {
    case "env": {
      const value = host.env[ref.name];
      // Node has decoded the environment already, with this mark for each byte that is not UTF-8.
      if (value?.includes("\uFFFD")) throw notText(ref.name);
      if (value !== undefined) return value;
      throw new UserError(
        "secret-missing",
        `${ref.name} is not set in the environment that runs Terraform. Set it and run again.`,
      );
    }
    case "file":
      return fromFile(ref.path, host);
    case "command":
      return runHelper(`"${ref.command[0]}"`, ref.command, host);
    case "terraform":
      return fromTerraform(ref.name, host);
    case "sealed":
      return fromSealed(ref, host);
    case "github":
      return fromGitHub(ref.audience, host);
    case "broker":
      return fromBroker(ref, host, logins);
  }
}

/** Drops what editors and shells add around a value. */
export function cleanSecret(text: string): string {
  return text.replace(/^\uFEFF|[\r\n]+$/g, "");
}

export async function readSecret(ref: SecretRef, host: Host, logins: Logins = new Map()): Promise<string> {
  if (ref.$secret === "join") {
    const whole = await joined(ref, host, logins);
    // Not hidden by its lines, as a secret is, since most of those may be the code's own text.
    return whole.includes("\n") ? whole : host.redactor.add(whole);
  }
  const value = cleanSecret(await valueOf(ref, host, logins));
  if (value === "") throw new UserError("secret-missing", `${origin(ref)} is empty. Give it a value and run again.`);
  if (value.includes("\0")) throw notText(origin(ref));
  return host.redactor.add(value);
}

/** A tree of settings with each secret read. */
export async function withSecrets(tree: unknown, host: Host, logins: Logins = new Map()): Promise<Json> {
  if (isSecretRef(tree)) return readSecret(tree, host, logins);
  if (!Array.isArray(tree) && !isPlainObject(tree)) return tree as Json;
  const entries: [string, Json][] = [];
  for (const [key, item] of Object.entries(tree)) entries.push([key, await withSecrets(item, host, logins)]);
  return Array.isArray(tree) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

export async function readFields(
  fields: Readonly<Record<string, string | SecretRef>> = {},
  host: Host,
  logins?: Logins,
): Promise<Record<string, string>> {
  return (await withSecrets(fields, host, logins)) as Record<string, string>;
}

export async function readWriteOnly(secrets: Readonly<Record<string, WriteOnly>>, host: Host): Promise<JsonObject> {
  const values: JsonObject = {};
  const logins: Logins = new Map();
  for (const [name, { value }] of Object.entries(secrets)) {
    values[name] = await withSecrets(value, host, logins).catch((error: unknown) => {
      throw prefixed(`The secret "${name}" could not be read.`, error);
    });
  }
  return values;
}
