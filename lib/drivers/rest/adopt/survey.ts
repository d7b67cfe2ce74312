// The objects beside one that is applied, as its read would find them. It sends nothing but reads.
import { toUserError, UserError } from "../../../core/errors";
import { hiddenOutputs, type Manifest, type ManifestEntry } from "../../../protocol/manifest";
import { learnEchoes } from "../../../runtime/drift/echoes";
import { asReadNow, readObject } from "../../../runtime/drift/observe";
import type { Subject } from "../../../runtime/drift/subject";
import { Collector } from "../../../runtime/processes/output";
import { looksMasked } from "../../../runtime/redaction/masks";
import { withAgent } from "../../../runtime/steps/agent";
import { prepare } from "../../../runtime/steps/perform";
import type { ReadRequest, StepCaller } from "../../../runtime/steps/request";
import { type Endpoint, requestOf } from "../../../state/endpoint";
import type { ObjectRecord } from "../../../state/record";
import { valueAt } from "../../../values/field-path";
import { isObject, type Json, type JsonObject, pick, toText } from "../../../values/json";
import { placeholdersIn } from "../../../values/placeholders";
import { matches } from "../matching";
import { comparable } from "../read-request";
import { idAt, idPathIn } from "./item-ids";
import { listedItems, type ListOptions } from "./listing";
import { printableBody, type PrintableBody, secretsIn } from "./printable-body";

const READS_AT_ONCE = 8;
/** A shorter text under a secret's name, such as "none", is in other fields by chance. */
const SHORTEST_SECRET = 8;
const NAMING = ["name", "title", "login", "username", "slug", "display_name", "displayName", "label"];

export interface Survey extends ListOptions {
  readonly project: string;
  readonly manifest: Manifest;
  readonly entry: ManifestEntry;
  /** The example's. */
  readonly record: ObjectRecord;
  /** Whether an object needs no closer look. */
  readonly isHeld: (outputs: JsonObject, inputs: JsonObject) => boolean;
}

export interface FoundObject extends PrintableBody {
  readonly id: string;
  /** What people call it, or else its id. */
  readonly name: string;
  /** Those that an import needs. */
  readonly outputs: JsonObject;
  readonly state: "free" | "held" | "gone" | "secret-id";
}

interface Sighted {
  readonly id: string;
  readonly item: Json;
  readonly remote: JsonObject;
  readonly outputs: JsonObject;
  readonly state: FoundObject["state"];
}

/** Without read, an import has only what it is given. With it, the outputs that read's own request names. */
function importedOutputs(entry: ManifestEntry, endpoint: Endpoint, id: string, item: Json): JsonObject {
  const named = placeholdersIn([endpoint.objectPath, requestOf(endpoint, "read")]);
  const isNeeded = (name: string): boolean =>
    Object.hasOwn(entry.outputs, name) &&
    !hiddenOutputs(entry).includes(name) &&
    (!entry.read || named.includes(`outputs.${name}`));
  return { id, ...pick(isObject(item) ? item : {}, (name) => name !== "id" && isNeeded(name)) };
}

async function sight(
  caller: StepCaller,
  example: Subject,
  request: ReadRequest,
  { isHeld }: Survey,
  [id, item]: [string, Json],
): Promise<Sighted> {
  const { entry, connection } = example;
  const endpoint = connection.endpoint as Endpoint;
  const remote = isObject(item) ? comparable(endpoint, request, item, undefined) : {};
  const outputs = importedOutputs(entry, endpoint, id, item);
  const inputs = { ...example.inputs, ...pick(remote, (name) => Object.hasOwn(example.inputs, name)) };
  const listed = { id, item, remote, outputs };
  if (isHeld(outputs, inputs)) return { ...listed, state: "held" };
  if (endpoint.gone?.when && matches(item, endpoint.gone.when)) return { ...listed, state: "gone" };
  if (requestOf(endpoint, "read").find ?? (!entry.read && isObject(item))) return { ...listed, state: "free" };
  // A list may have less of an object than its own read does.
  const subject = {
    ...example,
    inputs,
    outputs: { values: outputs, notes: {} },
    connection: { ...connection, endpoint: { ...endpoint, id: endpoint.id === undefined ? undefined : id } },
  };
  const seen = await readObject(caller, subject, { action: request.action });
  return seen ? { ...listed, remote: seen.remote, state: "free" } : { ...listed, state: "gone" };
}

/** Makes known every secret that the replies have, since another field may repeat it. */
function learnSecrets({ agent }: StepCaller, entry: ManifestEntry, { item, remote }: Sighted): void {
  const declared = [...Object.keys(entry.secrets), ...hiddenOutputs(entry)].map((name) => valueAt(remote, [name]));
  const texts = [...declared, ...secretsIn([item, remote]).map(([, text]) => text)].flatMap((value) =>
    isObject(value) ? Object.values(value) : [value],
  );
  for (const text of texts)
    if (typeof text === "string" && text.length >= SHORTEST_SECRET && !looksMasked(text)) agent.host.redactor.add(text);
}

async function objectsBeside(caller: StepCaller, setting: Survey): Promise<FoundObject[]> {
  const { entry, record } = setting;
  const { redactor } = caller.agent.host;
  const outputs = record.outputs ?? { values: {}, notes: {} };
  const example = {
    entry,
    name: entry.name,
    connection: asReadNow(entry, record.access),
    inputs: record.inputs,
    outputs,
  };
  const { timeout, retry, readAs, secrets: places } = entry;
  const action = entry.read ?? { kind: "http", method: "GET" };
  const request: ReadRequest = { ...example, step: "read", action, timeout, retry, readAs, places };
  await learnEchoes(caller, example, undefined);
  const items = await listedItems(request, await prepare(caller, request), setting);
  const idPath = idPathIn(items, example.connection.endpoint as Endpoint, toText(outputs.values.id ?? ""));
  // A list that shifts while it is read may show an item twice.
  const byId = new Map(items.map((item) => [idAt(item, idPath), item]));
  if (byId.has(undefined))
    throw new UserError("reply-invalid", "an item of the list has no id, so nothing is printed.");
  const listed = [...byId] as [string, Json][];
  const all: Sighted[] = [];
  for (let at = 0; at < listed.length; at += READS_AT_ONCE)
    all.push(
      ...(await Promise.all(
        listed.slice(at, at + READS_AT_ONCE).map((one) => sight(caller, example, request, setting, one)),
      )),
    );
  for (const one of all) learnSecrets(caller, entry, one);
  return all.map(({ id, item, remote, outputs: its, state }): FoundObject => {
    const isShown = (text: Json | undefined): text is string =>
      typeof text === "string" && text !== "" && !redactor.holds(text);
    const isSecretId = Object.values(its).some((value) => redactor.holds(toText(value)));
    const { inputs, withheld } = printableBody(example.inputs, remote, entry, redactor);
    const names = NAMING.filter((field) => !withheld.includes(field)).map(
      (field) => valueAt(item, [field]) ?? remote[field],
    );
    return {
      id,
      name: [...names, id].find(isShown) ?? "an object",
      outputs: its,
      inputs,
      withheld: withheld.map((path) => redactor.redact(path)),
      state: isSecretId && state === "free" ? "secret-id" : state,
    };
  });
}

/** What it throws is redacted. */
export function survey(setting: Survey): Promise<FoundObject[]> {
  const { project, manifest, entry } = setting;
  return withAgent(project, process.env, async (agent) => {
    agent.redactVariables(manifest.secretVariables);
    try {
      return await objectsBeside({ agent, output: new Collector(1) }, setting);
    } catch (error) {
      const { code, message } = toUserError(error);
      const named = message.startsWith(entry.name) ? message : `${entry.name}: ${message}`;
      throw new UserError(code, agent.host.redactor.redact(named));
    }
  });
}
