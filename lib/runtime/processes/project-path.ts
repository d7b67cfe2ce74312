import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Host } from "./host";

/** A path as the user wrote it: from the project folder or, with `~/`, from the home folder. */
export function projectPath(path: string, { env, project }: Host): string {
  return resolve(
    project,
    path.replace(/^~(?=\/)/, () => env.HOME || homedir()),
  );
}
