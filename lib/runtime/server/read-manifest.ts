import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { UserError } from "../../core/errors";
import { MANIFEST_FILE } from "../../protocol/files";
import { type Manifest, ManifestSchema } from "../../protocol/manifest";

export function readManifest(stackFolder: string): Manifest {
  const path = join(stackFolder, MANIFEST_FILE);
  if (!existsSync(path))
    throw new UserError("set-up", `${path}, which holds the scripts, is missing. Run "cdktf synth".`);
  try {
    return v.parse(ManifestSchema, JSON.parse(readFileSync(path, "utf8")));
  } catch {
    throw new UserError("set-up", `${path} is damaged, or from another version of cdktf-scripted. Run "cdktf synth".`);
  }
}

/**
 * The folder that scripts run in. If only the stack's folder was uploaded, the way to the project leads somewhere
 * unrelated, and the stack's folder stands in for it.
 */
export function projectOf(stackFolder: string, { project, fromProject }: Manifest): string {
  const here = realpathSync(stackFolder);
  const there = resolve(here, project);
  return resolve(there, fromProject) === here && existsSync(there) ? there : here;
}
