import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { UserError } from "../../core/diagnostics";
import { type Manifest, ManifestSchema } from "../../protocol/manifest";
import { MANIFEST_FILE } from "../../protocol/surroundings";
import { writeFile } from "../processes/files";
import { isAlive, requireUnix } from "../processes/system";
import { waitUntil } from "../processes/waiting";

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

/** As hook.sh makes it: the engine's pid and start time, the election, and the stack. */
const NAME = /^cdktf-scripted-(\d+)-[^-]+-\d+-(.+)$/s;
const LONGEST_WAIT = 120;

/** Checks that the folder is ours alone, and signs it. */
export function takeRunFolder(folder: string): void {
  requireUnix();
  const stats = lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
    throw new UserError(
      "set-up",
      `${folder} is not private to this user. Set TMPDIR to a folder on a file system that keeps permissions.`,
    );
  }
  writeFile(join(folder, "pid"), String(process.pid));
}

function agentIn(folder: string): number {
  try {
    return Number(readFileSync(join(folder, "pid"), "utf8"));
  } catch {
    return NaN;
  }
}

/** After Ctrl-C an agent outlives its engine to roll back. A run that started meanwhile would race it for the same objects. */
export async function earlierRunsEnded(folder: string): Promise<void> {
  const stack = NAME.exec(basename(folder))?.[2];
  const earlier = readdirSync(dirname(folder)).filter((name) => {
    const [, engine, itsStack] = NAME.exec(name) ?? [];
    return engine !== undefined && itsStack === stack && !isAlive(Number(engine));
  });
  const others = earlier.map((name) => join(dirname(folder), name)).filter((other) => other !== folder);
  await waitUntil(() => !others.some((other) => isAlive(agentIn(other))), LONGEST_WAIT);
}
