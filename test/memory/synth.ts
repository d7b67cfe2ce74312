// What synth makes of a stack's code, without writing it.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { App, TerraformStack } from "cdktf";
import { withKinds } from "../../lib/core/driver";
import { kindOf } from "../../lib/drivers/kinds";
import type { Manifest } from "../../lib/protocol/manifest";
import { blockName, ROLES_OF_RESOURCE } from "../../lib/state/addresses";
import { LOCK_FILE, writeLock } from "../../lib/state/lock-file";
import { relocationsOf } from "../../lib/synth/resources/manifest-entries";
import { StackSupport } from "../../lib/synth/stack/stack-support";
import { type Code, declare } from "../matrix/code";

export type Configuration = ReturnType<typeof synthesize>;
export type Instance = Configuration["instances"][0];

/** `lock` is the lock file as it is committed. No file is shipped, so a script stands in for a function, and JSON for an upload. */
export function synthesize(code: Code, hosts: string[], folder: string, lock: string | undefined) {
  const lockFile = join(folder, LOCK_FILE);
  if (lock) writeFileSync(lockFile, lock);
  const context = { cdktfJsonPath: join(folder, "cdktf.json") };
  const stack = new TerraformStack(new App({ outdir: join(folder, "out"), stackTraces: false, context }), "prod");
  const resources = code.resources.map((one) => ({
    ...one,
    kind: one.kind === "function" ? ("script" as const) : one.kind,
    upload: false,
  }));
  declare(stack, { ...code, resources }, hosts);
  const support = StackSupport.of(stack);
  const { manifest: settled, locked, removed } = support.settled();
  writeLock(lockFile, "prod", locked);
  const known = [...Object.keys(settled.resources), ...removed];
  const bookkeeping = known.flatMap((id) => ROLES_OF_RESOURCE.map((role) => blockName(id, role)));
  const manifest: Manifest = JSON.parse(
    JSON.stringify({ ...settled, bookkeeping, relocations: relocationsOf(support.resources) }),
  );

  const entries = withKinds(manifest, kindOf).resources;
  const instances = support.resources.flatMap(({ id, spec }) => {
    const { items, parent } = resources.find((one) => one.id === id);
    const entry = entries[id];
    const imports = Object.values(items).some(({ importId }) => importId);
    const secrets = Object.entries(spec.secrets);
    return Object.entries(items).map(([key, { name, tier, size, importId }]) => ({
      id,
      key: key || undefined,
      entry,
      name,
      parent,
      inputs: { ...entry.inputs, name, tier, size },
      access: {
        brokers: [manifest.brokers.auth],
        endpoint: entry.endpoint && { ...entry.endpoint, id: entry.endpoint.id && name },
      },
      secrets: Object.fromEntries(secrets.map(([secret, { ref }]) => [secret, ref])),
      versions: Object.fromEntries(secrets.map(([secret, { version }]) => [secret, { version }])) as Record<
        string,
        never
      >,
      importFrom: imports ? { id: importId ?? null } : undefined,
    }));
  });
  return { manifest, known, instances, lock: existsSync(lockFile) ? readFileSync(lockFile, "utf8") : lock };
}
