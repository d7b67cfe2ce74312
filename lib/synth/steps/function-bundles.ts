import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { IConstruct } from "constructs";
import { SHIPPED_FOLDER, STORED_COPY_EXTENSION } from "../../protocol/surroundings";
import { RECORD_LIMIT } from "../../state/record";
import type { FunctionStep } from "../../state/step";
import { BUNDLES, portablePath } from "../stack/project";
import type { Bundle, BundleRequest } from "./bundler";

/** A module of steps, ready to ship. */
export interface BundledSteps {
  readonly exported: readonly string[];
  readonly step: FunctionStep;
  readonly storedDestroy: FunctionStep;
  readonly storedRead?: FunctionStep;
  readonly warnings: readonly string[];
  readonly files: ReadonlyMap<string, string>;
}

const bundled = new WeakMap<IConstruct, Map<string, BundledSteps>>();

/** In a process of its own, because esbuild has plugins only in its asynchronous API and synth cannot wait. */
function runBundler(request: BundleRequest, where: string): Bundle {
  const { stdout, status } = spawnSync(process.execPath, [join(BUNDLES, "bundler.cjs"), JSON.stringify(request)], {
    encoding: "utf8",
    maxBuffer: Infinity,
    // A loader such as tsx has no work there.
    env: { ...process.env, NODE_OPTIONS: undefined },
    stdio: ["ignore", "pipe", "inherit"],
  });
  if (status !== 0) throw new Error(`${where} could not be bundled. Install cdktf-scripted again, with esbuild.`);
  const reply = JSON.parse(stdout) as Bundle | { problems: string[] };
  if ("problems" in reply) throw new Error(`${where} could not be bundled:\n${reply.problems.join("\n")}`);
  return reply;
}

function bundle(file: string, project: string, where: string): BundledSteps {
  const path = portablePath(project, file);
  if (!existsSync(file)) {
    throw new Error(`${where} needs "${path}", which does not exist. Paths start at the project folder, ${project}.`);
  }
  const { exported, code, stored, isReadStored, largest, warnings } = runBundler({ file, project }, where);
  if (stored.length > RECORD_LIMIT) {
    throw new Error(
      `${where}: state keeps a copy of destroy, which takes ${Math.ceil(stored.length / 1024)} KB compressed, and the ` +
        `limit is 512 KB. Let destroy do without its largest imports: ${largest.join(", ")}. ` +
        "What the module calls at its top level counts too.",
    );
  }
  const name = `${SHIPPED_FOLDER}/steps/${createHash("sha256").update(path).digest("hex").slice(0, 12)}.cjs`;
  return {
    exported,
    warnings,
    step: { kind: "function", bundle: name },
    storedDestroy: { kind: "function", code: stored },
    storedRead: isReadStored ? { kind: "function" } : undefined,
    files: new Map([
      [name, code],
      [name + STORED_COPY_EXTENSION, stored],
    ]),
  };
}

/** Bundles a file once for each app. `where` starts each error. */
export function bundleSteps(path: string, app: IConstruct, project: string, where: string): BundledSteps {
  const file = resolve(project, path);
  const known = bundled.get(app) ?? new Map<string, BundledSteps>();
  const steps = known.get(file) ?? bundle(file, project, where);
  bundled.set(app, known.set(file, steps));
  return steps;
}
