import { UserError } from "../../core/errors";
import { idInBody } from "../../drivers/rest/ids";
import type { Drift } from "../../protocol/look-up";
import type { ManifestEntry } from "../../protocol/manifest";
import type { Connection } from "../../state/connection";
import { requestOf } from "../../state/endpoint";
import { differingNames, type Values } from "../../state/tracked-values";
import { joinPath, splitPath, valueAt, withoutPath } from "../../values/field-path";
import { type Json, type JsonObject, sameJson, toText } from "../../values/json";
import type { StepLog } from "../steps/log";

export interface Changes {
  /** The inputs that changed or drifted. */
  readonly changed: string[];
  /** The secrets to send. */
  readonly rotated: string[];
}

/** What an update has to do, or undefined if it has nothing. If what was last applied is unknown, that is everything. */
export function changesBetween(
  previous: Values | undefined,
  wanted: Values,
  drift: readonly Drift[],
): Changes | undefined {
  if (!previous) return { changed: Object.keys(wanted.inputs), rotated: Object.keys(wanted.versions) };
  const drifted = drift.map(({ path: [name = ""] }) => name);
  const inputs = [
    ...differingNames(previous.inputs, wanted.inputs),
    ...drifted.filter((name) => Object.hasOwn(wanted.inputs, name)),
  ];
  const secrets = [
    ...differingNames(previous.versions, wanted.versions),
    ...drifted.filter((name) => Object.hasOwn(wanted.versions, name)),
  ];
  if (inputs.length + secrets.length === 0) return undefined;
  return {
    changed: [...new Set(inputs)].sort(),
    rotated: [...new Set(secrets)].filter((name) => Object.hasOwn(wanted.versions, name)),
  };
}

const NAME_LIKE = /^(name|slug|id|uid|key|username|login)$/i;

/** Refuses an update that would change an id which is fixed, and warns of one that may not do what the code says. */
export function checkRequestChanges(
  entry: ManifestEntry,
  { endpoint }: Connection,
  { before, after, drift }: { before: JsonObject; after: JsonObject; drift: readonly Drift[] },
  id: Json | undefined,
  log: StepLog,
): void {
  if (!endpoint || endpoint.noId) return;
  const omitted = (requestOf(endpoint, "update").omit ?? []).map(splitPath);
  const differs = (path: readonly string[]): boolean => !sameJson(valueAt(before, path), valueAt(after, path));
  for (const path of omitted.filter(differs))
    log.warn(`"${joinPath(path)}" changed, but "omit" keeps it out of the update. Put it in "replaceOn".`);
  if (entry.changing.includes("id")) return;
  const advice = (field: string): string =>
    `Declare outputs: { id: Output.changing(Type.string) }, or put "${field}" in "replaceOn".`;
  const sent = idInBody(endpoint, omitted.reduce(withoutPath, after));
  if (
    sent &&
    sent.id !== String(toText(id ?? "")).normalize() &&
    (differs(sent.path) || drift.some(({ path }) => joinPath(path) === joinPath(sent.path)))
  ) {
    throw new UserError(
      "id-would-change",
      `"${joinPath(sent.path)}" is the object's id, and destroy would go on using the old one. ${advice(sent.path[0] ?? "")}`,
    );
  }
  const renamed =
    endpoint.id === undefined
      ? undefined
      : Object.keys(after).find((name) => NAME_LIKE.test(name) && before[name] === id && differs([name]));
  if (renamed)
    log.warn(
      `"${renamed}" was the same as its id. If this renames the object, later steps will miss it. ${advice(renamed)}`,
    );
}
