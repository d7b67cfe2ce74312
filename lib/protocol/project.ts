import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** The nearest folder, from `start` upwards, that has a cdktf.json. */
export function findProject(start: string): string | undefined {
  if (existsSync(join(start, "cdktf.json"))) return start;
  return dirname(start) === start ? undefined : findProject(dirname(start));
}
