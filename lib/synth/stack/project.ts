import { copyFileSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { App } from "cdktf";
import type { Construct } from "constructs";
import type { Manifest } from "../../protocol/manifest";
import { findProject, MANIFEST_FILE, SHIPPED_FOLDER, UPLOADS_FOLDER } from "../../protocol/surroundings";
import { LOCK_FILE } from "../../state/lock-file";
import { configPathOf, isFromTestingApp } from "../terraform/cdktf-internals";
import type { OwnNode } from "./own-node";

/** A context key that gives the lock file's path, for deployments that the test kit makes. */
export const LOCK_FILE_CONTEXT = "cdktf-scripted:lockFile";

function declaredProject(scope: Construct): string | undefined {
  const configured = configPathOf(scope);
  return configured !== undefined ? dirname(resolve(configured)) : findProject(process.cwd());
}

/** The folder that script paths start from, and that scripts run in. */
export function projectFolder(scope: Construct): string {
  return declaredProject(scope) ?? process.cwd();
}

/** Asks this process and not the environment, which a test passes on to the real `cdktf` that it starts. */
function isUnitTest(app: App, project: string): boolean {
  if (isFromTestingApp(app)) return true;
  const test = (globalThis as { expect?: { getState?(): { testPath?: string } } }).expect?.getState?.().testPath;
  return test !== undefined && (test.startsWith(project + sep) || !resolve(app.outdir).startsWith(project + sep));
}

/** Undefined outside a project and in unit tests, which neither read nor write the file. */
export function lockFilePath(scope: Construct): string | undefined {
  const configured: unknown = scope.node.tryGetContext(LOCK_FILE_CONTEXT);
  if (typeof configured === "string") return configured;
  const project = declaredProject(scope);
  const app = scope.node.root;
  return project && App.isApp(app) && !isUnitTest(app, project) ? join(project, LOCK_FILE) : undefined;
}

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

/** `uploads` are paths, by the SHA-256 of what they hold. */
export function shipUploads(stackFolder: string, uploads: ReadonlyMap<string, string>): void {
  const folder = join(stackFolder, UPLOADS_FOLDER);
  rmSync(folder, { recursive: true, force: true });
  for (const [digest, path] of uploads) {
    mkdirSync(folder, { recursive: true });
    copyFileSync(path, join(folder, digest));
  }
}
