import { dirname, join, resolve, sep } from "node:path";
import { App } from "cdktf";
import type { Construct } from "constructs";
import { findProject } from "../../protocol/project";
import { LOCK_FILE } from "../../state/lock-file";
import { configPathOf, isFromTestingApp } from "../terraform/cdktf-internals";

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
