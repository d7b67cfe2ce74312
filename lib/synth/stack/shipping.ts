import { copyFileSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { MANIFEST_FILE, SHIPPED_FOLDER } from "../../protocol/files";
import type { Manifest } from "../../protocol/manifest";
import type { OwnNode } from "./own-node";

/** The same place from lib/ and from dist/. */
export const BUNDLES = join(__dirname, "../../../dist/bundles");

/** A stack's files may be written on Windows and used under WSL. */
export function portablePath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, "/");
}

/** A clone on Windows may have given it CRs, which no shell takes. */
function launcher(node: OwnNode | undefined): string {
  return readFileSync(join(BUNDLES, "hook.sh"), "utf8")
    .replaceAll("\r\n", "\n")
    .replace("scripted_shipped=''", `scripted_shipped='${node?.digest ?? ""}'`);
}

/** Writes the agent and the current steps into a stack's folder. `files` are by their path from there. */
export function ship(
  stackFolder: string,
  project: string,
  draft: Manifest,
  files: ReadonlyMap<string, string>,
  node?: OwnNode,
): void {
  const [here, there] = [realpathSync(stackFolder), realpathSync(project)];
  const manifest: Manifest = { ...draft, project: portablePath(here, there), fromProject: portablePath(there, here) };
  for (const [name, text] of [[MANIFEST_FILE, `${JSON.stringify(manifest, null, 2)}\n`], ...files] as const) {
    mkdirSync(dirname(join(stackFolder, name)), { recursive: true });
    writeFileSync(join(stackFolder, name), text);
  }
  const shipped = join(stackFolder, SHIPPED_FOLDER);
  writeFileSync(join(shipped, "hook.sh"), launcher(node));
  for (const name of ["client.cjs", "agent.cjs", "worker.cjs"]) copyFileSync(join(BUNDLES, name), join(shipped, name));
  if (node) copyFileSync(node.file, join(shipped, "node.gz"));
  else rmSync(join(shipped, "node.gz"), { force: true });
}
