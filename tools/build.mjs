// Compiles the library, and bundles the programs that run where no node_modules can be assumed.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { buildSync } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { stdio: "inherit" });

// The stack folder may lie under a package.json with "type": "module", hence .cjs for what is shipped there.
const bundles = {
  "bundles/agent.cjs": "agent/main.ts",
  "bundles/client.cjs": "agent/client.ts",
  "bundles/worker.cjs": "drivers/function/worker.ts",
  "bundles/bundler.cjs": "synth/steps/bundler.ts",
  "bundles/cli.js": "cli/main.ts",
  // The test kit's modules that use a package which users need not install.
  "agent/index.js": "agent/index.ts",
  "testing/unzip.js": "testing/unzip.ts",
};
// What these folders have is in the bundles, but for the drivers' kinds, which synth and the test kit load.
for (const folder of ["agent", "drivers", "runtime"])
  for (const name of readdirSync(`dist/${folder}`, { recursive: true }))
    if (/(?<!kinds?|made-at)\.js$/.test(name)) rmSync(`dist/${folder}/${name}`);
const inputs = Object.entries(bundles).flatMap(([name, entry]) => {
  const { metafile } = buildSync({
    entryPoints: [`lib/${entry}`],
    outfile: `dist/${name}`,
    bundle: true,
    preserveSymlinks: true,
    platform: "node",
    target: "node20",
    // The test kit hands the agent values that these packages have made.
    external: ["esbuild", ...(name.startsWith("bundles/") ? [] : ["lossless-json", "valibot"])],
    // Node parses the agent in every run.
    minifyWhitespace: name === "bundles/agent.cjs",
    metafile: true,
  });
  return Object.keys(metafile.inputs);
});
copyFileSync("lib/agent/hook.sh", "dist/bundles/hook.sh");

const packages = new Set(inputs.map((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]).filter(Boolean));
const notices = [...packages].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/bundles/THIRD-PARTY-NOTICES.txt", notices.join("\n\n----\n\n"));
