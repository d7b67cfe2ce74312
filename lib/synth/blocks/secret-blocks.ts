import { blockAddress, blockName, queryName } from "../../state/addresses";
import { SENSITIVE_KEY } from "../../state/lock-file";
import { pick } from "../../values/json";
import { localAddress, localName } from "../resources/resource-spec";
import { addresses, type Block, dataBlock, lifecycle, locals, marked, unmarked } from "../terraform/block";
import { expr, type Expression, type Fields, raw } from "../terraform/expression";
import { queryBlock, querySucceeded } from "./agent-calls";
import type { ResolvedResource } from "./resolved-resource";
import { transferAddress } from "./transfers";

/** The JSON text of this instance's sensitive outputs. */
export function storedSensitive(resource: ResolvedResource): Expression {
  return expr`${unmarked(expr`${resource.block("sensitive")}.triggers_replace`)}.values`;
}

/** A plan prints all that was in a block's `input`, sensitive or not, as its old `output`. Triggers have no such echo. */
export function sensitiveBlocks(resource: ResolvedResource): Block[] {
  const { id, entry, createId, found, registered } = resource;
  if (!registered.lockKeys.some((key) => key.startsWith(SENSITIVE_KEY)) && entry.sensitive.length === 0) return [];
  const created = expr`try(${resource.pendingField("sensitive")}, "{}")`;
  const moved = expr`${resource.isRecorded} && ${found}.sensitive != "" ? base64decode(strrev(${found}.sensitive)) : ${created}`;
  const triggers = marked({ create: createId, values: registered.usesLookUp ? moved : created });
  const marking = expr`merge(${triggers}, {for count in compact([${found}.marking]): "marking" => count})`;
  const attributes = { ...resource.instances, triggers_replace: registered.usesLookUp ? marking : triggers };
  return [dataBlock(blockName(id, "sensitive"), attributes, lifecycle(["triggers_replace.values"], []))];
}

function watched({ spec, secrets = {} }: ResolvedResource): Fields | undefined {
  const refs = pick(secrets, (name) => spec.secrets[name]?.rotateOnChange ?? false);
  return Object.keys(refs).length > 0 ? refs : undefined;
}

export function fingerprintSucceeded(resource: ResolvedResource): Block[] {
  return watched(resource) ? [querySucceeded(resource.fingerprints)] : [];
}

/** The salt is the random id of a block of its own, so it survives a rename and differs between resources. */
export function fingerprintBlocks(resource: ResolvedResource): Block[] {
  const { id, instances, registered } = resource;
  const secrets = watched(resource);
  if (!secrets) return [];
  const job = { salt: expr`${resource.own(localAddress(id, "salt"))}.id`, secrets };
  return [
    dataBlock(blockName(id, "salt"), {
      ...instances,
      depends_on: addresses(registered.transfers.map(transferAddress)),
    }),
    locals({ [localName(id, "salt")]: raw(blockAddress(id, "salt")) }),
    queryBlock(queryName(id, "fingerprint"), id, "fingerprint", job, instances),
  ];
}
