import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** In a stack's folder: the agent and the current steps. hook.sh repeats the name. */
export const SHIPPED_FOLDER = "scripted";
export const MANIFEST_FILE = `${SHIPPED_FOLDER}/stack.json`;
export const UPLOADS_FOLDER = `${SHIPPED_FOLDER}/uploads`;

/** After the name of a bundle of steps: the file with the copy of its destroy that state gets. */
export const STORED_COPY_EXTENSION = ".destroy";

/** The variable that names a file with the state, where the agent cannot pull it. */
export const STATE_FILE = "SCRIPTED_STATE_FILE";
export const STATE_FILE_ADVICE = `Unless state is encrypted, run "terraform state pull" into a file just before this run, and give its path in ${STATE_FILE}.`;

/** The variable with the pid of our command that runs the engine, and whose user is to hear of long waits. */
export const COMMAND_PID = "SCRIPTED_COMMAND_PID";

/** The variable that names the objects to drop from state without their destroy step. */
export const FORGET = "SCRIPTED_FORGET";

/** The setting for some objects. A plain key is quoted, since Terraform takes `[red]` in an error for a colour, and drops it. */
export function forgetSetting(...names: string[]): string {
  return `${FORGET}='${names.map((name) => name.replace(/\[([\w-]+)\]$/, '["$1"]')).join()}'`;
}

/** Whether the setting has the object. As in Terraform, a resource without a key stands for all its keys. */
export function isNamedIn(setting: string | undefined, name: string): boolean {
  return (setting ?? "")
    .split(",")
    .map((entry) => entry.trim())
    .some((entry) => [entry, entry.replace(/\["(.*)"\]$/, "[$1]")].includes(name) || name.startsWith(`${entry}[`));
}

/** hook.sh repeats it. */
export const OLDEST_NODE = 20;

/** Why this process must not go on, if so. An older Node gets far enough to fail for reasons that mislead. */
export function nodeProblem(): string | undefined {
  if (parseInt(process.versions.node) >= OLDEST_NODE) return undefined;
  return `cdktf-scripted needs Node ${OLDEST_NODE} or later, and this is ${process.version}.`;
}

/** The nearest folder, from `start` upwards, that has a cdktf.json. */
export function findProject(start: string): string | undefined {
  if (existsSync(join(start, "cdktf.json"))) return start;
  return dirname(start) === start ? undefined : findProject(dirname(start));
}
