// A saved plan has the configuration of its own synth, and the agent has the steps of the last. A file of configuration
// with digests of the steps tells when the two differ. It is not in cdk.tf.json, so snapshots stay free of hashes.
import { createHash } from "node:crypto";
import { blockName, DIGESTS_VARIABLE, ROLES_OF_RESOURCE } from "../state/addresses";
import { canonicalJson, toJson } from "../values/json";
import { type Manifest, objectName } from "./manifest";
import { actionOf, type ShownPlan } from "./shown-plan";

export const DIGESTS_FILE = "scripted.tf.json";

function digestsOf({ resources, forgotten }: Manifest): Record<string, string> {
  const ids = new Set([...Object.keys(resources), ...forgotten.map(({ id }) => id)]);
  const digestOf = (id: string): string =>
    createHash("sha256")
      .update(canonicalJson([resources[id]?.digest, forgotten.filter((address) => address.id === id)]))
      .digest("hex")
      .slice(0, 8);
  return Object.fromEntries([...ids].map((id) => [id, digestOf(id)]));
}

export function digestsFile(manifest: Manifest): string {
  const variable = { description: "Written by cdktf-scripted. Do not set it.", default: toJson(digestsOf(manifest)) };
  return `${toJson({ variable: { [DIGESTS_VARIABLE]: variable } })}\n`;
}

/** The name of a resource that the plan changes, and that the manifest has other steps for. */
export function outdatedIn({ digests, changes }: ShownPlan, manifest: Manifest): string | undefined {
  if (!digests) return undefined;
  const now = digestsOf(manifest);
  const changed = new Set(changes.filter((change) => actionOf(change) !== "no-op").map(({ name }) => name));
  const id = Object.keys({ ...digests, ...now }).find(
    (one) => digests[one] !== now[one] && ROLES_OF_RESOURCE.some((role) => changed.has(blockName(one, role))),
  );
  return id && objectName(manifest, id);
}
