// The objects beside one that is applied, as its read would find them. It sends nothing but reads.
import fastq from "fastq";
import { UserError } from "../../../core/diagnostics";
import type { Subject } from "../../../core/drift/subject";
import { asReadNow, type Resource } from "../../../core/driver";
import { hiddenOutputs, type Manifest, type ManifestEntry } from "../../../protocol/manifest";
import { findObject, learnEchoes } from "../../../runtime/drift/reading";
import type { ReadRequest, StepCaller } from "../../../runtime/steps/driver";
import { prepare } from "../../../runtime/steps/perform";
import { type Endpoint, requestOf } from "../../../state/endpoint";
import type { ObjectRecord } from "../../../state/record";
import { valueAt } from "../../../values/field-path";
import { fieldsOf, isObject, type Json, type JsonObject, pick, toText } from "../../../values/json";
import { looksMasked } from "../../../values/masks";
import { placeholdersIn } from "../../../values/placeholders";
import { Apis } from "../exchange";
import { isDeletedItem } from "../gone";
import { idAt, idPathIn, ListError, listedItems, type ListOptions } from "../listing";
import { comparable } from "../read-request";
import { printableBody, type PrintableBody, secretsIn } from "./printable-body";

const READS_AT_ONCE = 8;
/** A shorter text under a secret's name, such as "none", is in other fields by chance. */
const SHORTEST_SECRET = 8;
const NAME_FIELDS = ["name", "title", "login", "username", "slug", "display_name", "displayName", "label"];
const FLAG_ADVICE: Readonly<Record<keyof ListOptions, string>> = {
  path: 'If the API has one, give its path with --path. Otherwise import each object with "importFrom".',
  in: "Name one with --in.",
  next: 'So nothing is printed. Say with --next how to reach its other pages, as in --next "?cursor={reply.next_cursor}".',
};

export interface Survey extends ListOptions {
  readonly project: string;
  readonly manifest: Manifest;
  readonly entry: Resource;
  /** The example's. */
  readonly record: ObjectRecord;
  /** Whether an object needs no closer look. */
  readonly isHeld: (outputs: JsonObject, inputs: JsonObject) => boolean;
}

export interface SurveyedObject extends PrintableBody {
  readonly id: string;
  /** What people call it, or else its id. */
  readonly name: string;
  /** Those that an import needs. */
  readonly outputs: JsonObject;
  readonly state: "free" | "held" | "gone" | "secret-id";
}

interface Listed {
  readonly id: string;
  readonly item: Json;
  readonly remote: JsonObject;
  readonly outputs: JsonObject;
  readonly state: SurveyedObject["state"];
}

/** Without read, an import has only what it is given. With it, the outputs that read's own request names. */
function importedOutputs(entry: ManifestEntry, endpoint: Endpoint, id: string, item: Json): JsonObject {
  const named = placeholdersIn([endpoint.objectPath, requestOf(endpoint, "read")]);
  const isNeeded = (name: string): boolean =>
    Object.hasOwn(entry.outputs, name) &&
    !hiddenOutputs(entry).includes(name) &&
    (!entry.read || named.includes(`outputs.${name}`));
  return { id, ...pick(fieldsOf(item), (name) => name !== "id" && isNeeded(name)) };
}

async function examine(
  caller: StepCaller,
  example: Subject,
  request: ReadRequest,
  { isHeld }: Survey,
  [id, item]: [string, Json],
): Promise<Listed> {
  const { entry, connection } = example;
  const endpoint = connection.endpoint as Endpoint;
  const remote = isObject(item) ? comparable(endpoint, request, item) : {};
  const outputs = importedOutputs(entry, endpoint, id, item);
  const inputs = { ...example.inputs, ...pick(remote, (name) => Object.hasOwn(example.inputs, name)) };
  const listed = { id, item, remote, outputs };
  if (isHeld(outputs, inputs)) return { ...listed, state: "held" };
  if (isDeletedItem(endpoint, item)) return { ...listed, state: "gone" };
  if (requestOf(endpoint, "read").find ?? (!entry.read && isObject(item))) return { ...listed, state: "free" };
  // A list may have less of an object than its own read does.
  const subject = {
    ...example,
    inputs,
    outputs: { values: outputs, notes: {} },
    connection: { ...connection, endpoint: { ...endpoint, id: endpoint.id === undefined ? undefined : id } },
  };
  const found = await findObject(caller, subject, { action: request.action });
  return found ? { ...listed, remote: found.fields, state: "free" } : { ...listed, state: "gone" };
}

/** Makes known every secret that the replies have, since another field may repeat it. */
function learnSecrets({ agent }: StepCaller, entry: ManifestEntry, { item, remote }: Listed): void {
  const declared = [...Object.keys(entry.secrets), ...hiddenOutputs(entry)].map((name) => valueAt(remote, [name]));
  const texts = [...declared, ...secretsIn([item, remote]).map(([, text]) => text)].flatMap((value) =>
    isObject(value) ? Object.values(value) : [value],
  );
  for (const text of texts)
    if (typeof text === "string" && text.length >= SHORTEST_SECRET && !looksMasked(text)) agent.host.redactor.add(text);
}

export async function objectsBeside(caller: StepCaller, setting: Survey): Promise<SurveyedObject[]> {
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
  const items = await listedItems(request, await prepare(caller, request), new Apis(), setting).catch(
    (error: unknown) => {
      throw error instanceof ListError
        ? new UserError(error.code, `${error.message} ${FLAG_ADVICE[error.option]}`)
        : error;
    },
  );
  const idPath = idPathIn(items, example.connection.endpoint as Endpoint, toText(outputs.values.id ?? ""));
  // A list that shifts while it is read may show an item twice.
  const byId = new Map(items.map((item) => [idAt(item, idPath), item]));
  if (byId.has(undefined))
    throw new UserError("reply-invalid", "an item of the list has no id, so nothing is printed.");
  const listed = [...byId] as [string, Json][];
  const queue = fastq.promise((one: [string, Json]) => examine(caller, example, request, setting, one), READS_AT_ONCE);
  const all = await Promise.all(listed.map((one) => queue.push(one))).finally(() => void queue.kill());
  for (const one of all) learnSecrets(caller, entry, one);
  return all.map(({ id, item, remote, outputs: its, state }): SurveyedObject => {
    const isShown = (text: Json | undefined): text is string =>
      typeof text === "string" && text !== "" && !redactor.holds(text);
    const isSecretId = Object.values(its).some((value) => redactor.holds(toText(value)));
    const { inputs, withheld } = printableBody(example.inputs, remote, entry, redactor);
    const names = NAME_FIELDS.filter((field) => !withheld.includes(field)).map(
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
