import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { stringify } from "lossless-json";
import { survey, type SurveyedObject } from "../agent";
import { UserError } from "../core/diagnostics";
import type { Identity, Stack } from "../core/driver";
import { type Holder, holdersIn } from "../core/ownership/holders";
import { identityInCode, identityOf, outputsAgree, presumed, same } from "../core/ownership/identity";
import { afterMoves } from "../core/ownership/moves";
import type { Manifest, ManifestEntry } from "../protocol/manifest";
import { WHOLE_BODY } from "../state/endpoint";
import { LOCK_FILE, readLock } from "../state/lock-file";
import { PendingFolder } from "../state/pending";
import { type JsonObject, printable } from "../values/json";
import { resourceNamed, someOf, type SynthesizedStack } from "./stacks";

type Claim = Pick<Holder, "name" | "identity">;

/** The stack's holders, and the imports in its code that are still to be applied. */
function claimsIn(stack: Stack, holders: readonly Holder[]): Claim[] {
  const imports = Object.entries(stack.resources).flatMap(([id, entry]) =>
    entry.importFrom && !holders.some((holder) => holder.id === id)
      ? [{ name: entry.name, identity: identityInCode(stack, { id }, entry, entry.importFrom) }]
      : [],
  );
  return [...holders, ...imports];
}

/** The ids of the stack's own constructs, and of those that have left it. A construct's path may be in its blocks' metadata. */
function takenIds(stack: SynthesizedStack, { resources, data, brokers }: Manifest): Set<string> {
  const files = ["cdk.tf.json", "metadata.json"].map((name) => join(stack.folder, name)).filter(existsSync);
  const texts = files.map((file) => readFileSync(file, "utf8"));
  const blocks = texts.map((text) => JSON.parse(text) as Record<string, object | undefined>);
  const paths = [
    ...[...texts.join().matchAll(/"path": "([^"]+)"/g)].map(([, path = ""]) => path),
    ...Object.values({ ...resources, ...data }).map(({ name }) => name),
  ];
  return new Set([
    "backend",
    ...blocks.flatMap(({ variable, output, provider, locals }) =>
      Object.keys({ ...variable, ...output, ...provider, ...locals }),
    ),
    ...paths.map((path) => path.split("/")[1] ?? ""),
    ...Object.keys(brokers),
    ...readLock(join(stack.project, LOCK_FILE), stack.name).keys(),
  ]);
}

function propsOf({ id, outputs, inputs }: SurveyedObject, { record: { access } }: Holder): object {
  const { id: named, body } = access.endpoint ?? {};
  return {
    importFrom: outputs,
    id: named === undefined ? undefined : id,
    body: body === undefined ? inputs : inputs[WHOLE_BODY],
    retain: true,
  };
}

function leftOut(objects: readonly SurveyedObject[]): string[] {
  const reasons = {
    held: "which the stack has already",
    gone: "which read does not find",
    "secret-id": "whose id is a secret",
  };
  return Object.entries(reasons).flatMap(([state, why]) => {
    const names = objects.filter((object) => object.state === state).map(({ name }) => name);
    return names.length > 0 ? [`Left out ${names.length}, ${why}: ${someOf(names.sort())}.`] : [];
  });
}

/** One line for each thing that there is to say, with all the objects that it is said of. */
function remarks(
  adopted: readonly (readonly [string, SurveyedObject])[],
  remarksOn: (object: SurveyedObject) => string[],
): string[] {
  const byRemark = new Map<string, string[]>();
  for (const [id, object] of adopted)
    for (const remark of remarksOn(object)) if (!byRemark.get(remark)?.push(id)) byRemark.set(remark, [id]);
  return [...byRemark].map(([remark, ids]) => `${ids.join(", ")}: ${remark}`);
}

function fieldRemarks({ inputs, withheld }: SurveyedObject, example: Holder, entry: ManifestEntry): string[] {
  const secrets = [...new Set([...withheld, ...Object.keys(entry.secrets)])];
  const lacking = Object.keys(example.record.inputs).filter(
    (name) => !Object.hasOwn(inputs, name) && !withheld.includes(name),
  );
  const loss = entry.update ? "A first update could erase" : "A replace would lose";
  return [
    ...(lacking.length > 0
      ? [`left out ${lacking.join(", ")}, for which the API gives no value that can be used.`]
      : []),
    ...(secrets.length > 0
      ? [
          `may have a secret in ${secrets.join(", ")}, which is not printed. ${loss} it, so give the object "secrets" of its own.`,
        ]
      : []),
  ];
}

export async function adopt(args: string[]): Promise<number> {
  const { values: options, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { path: { type: "string" }, in: { type: "string" }, next: { type: "string" } },
  });
  const [name = ""] = positionals;
  const { synthesized, stack, id, entry, key } = resourceNamed(positionals, "adopt");
  if (!entry.endpoint || entry.endpoint.noId)
    throw new UserError(
      "set-up",
      `${name} is no RestResource, so there is no list to read. Import each object with "importFrom".`,
    );
  const state = afterMoves(await synthesized.state(), stack.moves);
  const holders = holdersIn(stack, state, new PendingFolder(synthesized.folder));
  const example = holders.find((holder) => holder.id === id && (key ?? holder.key) === holder.key);
  if (!example?.record.access.endpoint)
    throw new UserError(
      "set-up",
      `${name} is not applied yet, and its login and settings are taken from state. Deploy it, and run adopt again.`,
    );

  const claims = claimsIn(stack, holders);
  const identityWith = (values: JsonObject, inputs: JsonObject): Identity =>
    identityOf(stack, example, { ...example.record, inputs, outputs: { values, notes: {} } });
  // One that is reached with another login is as likely the same object, and leaving it out loses nothing.
  const isHeld = (outputs: JsonObject, inputs: JsonObject): boolean => {
    const identity = identityWith(outputs, inputs);
    return claims.some((claim) => same(identity, presumed(claim.identity, identity)) === "yes");
  };
  const doubts = ({ outputs, inputs }: SurveyedObject): string[] => {
    const identity = identityWith(outputs, { ...example.record.inputs, ...inputs });
    return claims
      .filter(
        (claim) => outputsAgree(identity.outputs, claim.identity.outputs) && same(identity, claim.identity) === "maybe",
      )
      .map(
        (claim) => `has the id of ${claim.name}, which is reached in another way. If they are one object, take it out.`,
      );
  };
  const { project } = synthesized;
  const objects = await survey({ ...options, project, manifest: stack, entry, record: example.record, isHeld });
  const ids = constructIds(objects, takenIds(synthesized, stack), nameAmong(holders, example));
  const adopted = objects
    .filter((object) => object.state === "free")
    .map((object) => [ids.get(object.id) ?? "", object] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));

  const json =
    stringify(Object.fromEntries(adopted.map(([key, object]) => [key, propsOf(object, example)])), null, 2) ?? "";
  console.log(json.split("\n").map(printable).join("\n"));
  const isListed = objects.some((object) => object.id === example.record.outputs?.values.id);
  const lines = [
    `${entry.name}: ${objects.length} listed, ${adopted.length} to adopt.`,
    ...(isListed ? [] : ["The example itself is not in the list, so the list may lack others too."]),
    ...leftOut(objects),
    ...remarks(adopted, (object) => [...fieldRemarks(object, example, entry), ...doubts(object)]),
    ...(adopted.length > 0
      ? ['Each has "retain", so that none is deleted. Keep that on any object that the API made itself.']
      : []),
  ];
  console.error(lines.map(printable).join("\n"));
  return 0;
}

// Construct ids for adopted objects, made from their names.

const LONGEST = 60;

/** It has no "_", so that it cannot be the name of another resource's block. */
function slugOf(text: string): string {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return plain
    .replace(/[^a-z\d]+/g, "-")
    .slice(0, LONGEST)
    .replace(/^-|-$/g, "");
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** No slug has two dashes in a row, so no two examples give one id. */
function startOf(example: string | undefined): string {
  if (example === undefined) return "";
  const slug = slugOf(example);
  return `${slug === example ? slug : slugOf(`${slug.slice(0, 40)} ${digest(example).slice(0, 6)}`)}--`;
}

/**
 * The example's name within its stack, if that has another collection. Its objects may have the same names and ids, and what
 * was adopted from it may not be in the code yet. One that the example's lies under does not count, since its own ids have a start.
 */
function nameAmong(holders: readonly Holder[], example: Holder): string | undefined {
  const own = example.record.access.endpoint;
  const placeOf = (one: typeof own): string | undefined =>
    stringify([one?.baseUrl, one?.path, one?.params, one?.query]);
  const hasAnother = holders
    .map(({ record }) => record.access.endpoint)
    .some(
      (endpoint) =>
        endpoint && !endpoint.noId && placeOf(endpoint) !== placeOf(own) && !own?.path.startsWith(`${endpoint.path}/{`),
    );
  return hasAnother ? example.name.replace(/^[^/]*\//, "") : undefined;
}

/**
 * By an object's id, its construct id, which starts with `example`. One that is `taken`, or that several names come to, gets the
 * object's id too. So none depends on the order of the list, as long as `objects` are all of it.
 */
export function constructIds(
  objects: readonly { id: string; name: string }[],
  taken: ReadonlySet<string>,
  example?: string,
): Map<string, string> {
  const base = ({ id, name }: (typeof objects)[0]): string =>
    (startOf(example) + (slugOf(name) || slugOf(id) || digest(id))).replace(/^(?=\d)/, "item-");
  const longer = [(id: string): string => (/^\d{1,20}$/.test(id) ? id : digest(id)), digest];
  return longer.reduce(
    (ids, suffix) => {
      const counts = new Map<string, number>();
      for (const one of ids.values()) counts.set(one, (counts.get(one) ?? 0) + 1);
      return new Map(
        [...ids].map(([id, one]) => [id, counts.get(one) === 1 && !taken.has(one) ? one : `${one}-${suffix(id)}`]),
      );
    },
    new Map(objects.map((object) => [object.id, base(object)])),
  );
}
