import { readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { ROOT } from "./cli";

/** Runs the first sample under a heading of the manual. */
export function runSample(page: string, heading: string, globals: Record<string, unknown>) {
  const [, code] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs", page), "utf8").split(heading)[1]);
  const { code: script } = transformSync(code, { loader: "ts", format: "cjs" });
  new Function(...Object.keys(globals), script)(...Object.values(globals));
}
