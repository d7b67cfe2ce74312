// A program: `bundler.cjs <JSON of a BundleRequest>`. It prints a Bundle, or the problems that stand in the way.
import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { build, type BuildFailure, type BuildOptions, type Metafile, type Plugin, transform } from "esbuild";
import { deflateSync } from "fflate";
import { READ_ROOM, RECORD_LIMIT } from "../../state/record";
import { pick } from "../../values/json";

export interface BundleRequest {
  readonly file: string;
  readonly project: string;
}

export interface Bundle {
  readonly exported: string[];
  /** All steps, with a source map. */
  readonly code: string;
  /** Destroy, and read if `isReadStored`: minified, deflated and in base64. */
  readonly stored: string;
  readonly isReadStored: boolean;
  /** What takes most room in that. */
  readonly largest: string[];
  readonly warnings: string[];
}

const SYNTH_ONLY = /^(cdktf|cdktn|constructs|cdktf-scripted(?!\/steps$)|@cdktf|@cdktn)(\/|$)/;

const refuseSynthCode: Plugin = {
  name: "steps",
  setup(bundler): void {
    bundler.onResolve({ filter: /^@?(cdktf|cdktn|constructs)/ }, ({ path }) =>
      SYNTH_ONLY.test(path)
        ? { errors: [{ text: `Steps run at deploy time, so they cannot import "${path}". Pass values in "inputs".` }] }
        : undefined,
    );
  },
};

/** An add-on cannot travel in a bundle. One that is optional falls back, as on a machine that it was not built for. */
const withoutAddOns: Plugin = {
  name: "add-ons",
  setup(bundler): void {
    bundler.onLoad({ filter: /\.node$/ }, () => ({
      contents: 'throw new Error("A .node add-on cannot be bundled with steps.");',
    }));
  },
};

function isPackage(path: string): boolean {
  return /(^|[\\/])node_modules[\\/]/.test(path);
}

/** What a file imports only for its effect, as in `import "x"`. */
function bareImports(path: string): (string | undefined)[] {
  return existsSync(path)
    ? [...readFileSync(path, "utf8").matchAll(/\bimport\s*["']([^"']+)["']/g)].map(([, imported]) => imported)
    : [];
}

/** The files that have such an import, or lead to one. */
function withEffects({ inputs }: Metafile, project: string): Set<string> {
  const found = new Set(Object.keys(inputs).filter((path) => bareImports(resolve(project, path)).length > 0));
  for (const path of found)
    for (const [importer, { imports }] of Object.entries(inputs))
      if (imports.some((one) => one.path === path)) found.add(importer);
  return new Set([...found].map((path) => resolve(project, path)));
}

/** Lets a file go that destroy uses nothing of, if `mayGo` says so. */
function dropUnusedImports(mayGo: (path: string, importer: string) => boolean): Plugin {
  return {
    name: "unused imports",
    setup(bundler): void {
      bundler.onResolve({ filter: /./ }, async ({ path, importer, resolveDir, kind, pluginData }) => {
        if (
          pluginData === true ||
          kind !== "import-statement" ||
          !isAbsolute(importer) ||
          bareImports(importer).includes(path)
        )
          return undefined;
        const resolved = await bundler.resolve(path, { importer, resolveDir, kind, pluginData: true });
        const isNeeded = resolved.errors.length > 0 || !(resolved.external || mayGo(resolved.path, importer));
        return isNeeded ? undefined : { ...resolved, pluginData: undefined, sideEffects: false };
      });
    },
  };
}

function largestInputs({ outputs }: Metafile): string[] {
  const sizes = new Map<string, number>();
  for (const [path, { bytesInOutput }] of Object.values(outputs).flatMap(({ inputs }) => Object.entries(inputs))) {
    const name = /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? path;
    sizes.set(name, (sizes.get(name) ?? 0) + bytesInOutput);
  }
  const sorted = [...sizes].sort(([, a], [, b]) => b - a).slice(0, 3);
  return sorted.map(([name, bytes]) => `${name} (${Math.ceil(bytes / 1024)} KB)`);
}

/** esbuild names a module's wrapper after its path, which differs from one install to the next. */
function withoutPaths(code: string, { inputs }: Metafile): string {
  return code.replace(/(?<=\((?:\{|\{async))"([^"]+)"(?=\()/g, (name, path: string) => (path in inputs ? '"m"' : name));
}

async function bundleFile({ file, project }: BundleRequest): Promise<Bundle | { problems: string[] }> {
  const common = {
    absWorkingDir: project,
    // Never written. It makes the source map's paths start at the project folder.
    outfile: join(project, "steps.cjs"),
    bundle: true,
    write: false,
    metafile: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    logLevel: "silent",
    // ES modules use it to find `require`.
    define: { "import.meta.url": "__moduleUrl" },
    banner: { js: 'const __moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
    plugins: [refuseSynthCode, withoutAddOns] as Plugin[],
  } as const satisfies BuildOptions;
  const { metafile } = await build({ ...common, entryPoints: [file], format: "esm" });
  const [{ exports: exported = [], entryPoint = file } = {}] = Object.values(metafile.outputs);
  const missing = ["create", "destroy"].filter((step) => !exported.includes(step));
  if (missing.length > 0) {
    return {
      problems: missing.map((step) => `${entryPoint}:1: it does not export "${step}". Add: export const ${step} = ...`),
    };
  }

  const all = await build({ ...common, entryPoints: [file], sourcemap: "inline", sourcesContent: false });
  const copyOfDestroy = async (
    mayGo: Parameters<typeof dropUnusedImports>[0],
    isReadStored = false,
  ): Promise<Omit<Bundle, "exported" | "code">> => {
    const destroy = await build({
      ...common,
      stdin: {
        contents: `export { destroy${isReadStored ? ", read" : ""} } from ${JSON.stringify(file)};`,
        resolveDir: dirname(file),
      },
      plugins: [...common.plugins, dropUnusedImports(mayGo)],
      minifySyntax: true,
      minifyWhitespace: true,
      keepNames: true,
      legalComments: "none",
    });
    const text = destroy.outputFiles[0]?.text ?? "";
    // Names are shortened in a pass of their own, because esbuild picks them by the letters of all the source that it reads.
    const { code } = await transform(withoutPaths(text, destroy.metafile), {
      minify: true,
      format: "cjs",
      target: "node20",
    });
    const used = Object.values(destroy.metafile.outputs).flatMap(({ inputs }) =>
      Object.keys(pick(inputs, (path) => Boolean(inputs[path]?.bytesInOutput))),
    );
    const ownText = (path: string): string =>
      isPackage(path) || !existsSync(resolve(project, path)) ? "" : readFileSync(resolve(project, path), "utf8");
    const loader = text.includes("createRequire")
      ? used.find((path) => ownText(path).includes("createRequire"))
      : undefined;
    return {
      // Not node:zlib, whose output depends on its version and the processor.
      stored: Buffer.from(deflateSync(Buffer.from(code), { level: 9 })).toString("base64"),
      isReadStored,
      largest: largestInputs(destroy.metafile),
      warnings: loader
        ? [
            `${loader} uses createRequire. What that loads is not in the copy of destroy, which has no project around it once the construct is removed. Use import.`,
          ]
        : [],
    };
  };
  const effects = withEffects(metafile, project);
  // The project's own files all stay, as in the code that was tested. Of packages, what destroy uses does.
  const isUnused = (path: string, importer: string): boolean =>
    isPackage(path) && (!isPackage(importer) || !effects.has(path));
  const withRead = exported.includes("read") ? await copyOfDestroy(isUnused, true) : undefined;
  const whole = withRead && withRead.stored.length <= READ_ROOM ? withRead : await copyOfDestroy(isUnused);
  const copy = whole.stored.length > RECORD_LIMIT ? await copyOfDestroy(() => true) : whole;
  const addOns = Object.keys(metafile.inputs).filter((path) => path.endsWith(".node"));
  const warnings = [
    ...copy.warnings,
    ...(copy === whole
      ? []
      : [
          "The copy of destroy leaves out the files that destroy uses nothing of, and what they do when loaded, to stay under 512 KB.",
        ]),
    ...addOns.map((path) => `${path} is an add-on, and is left out. A step that cannot do without it will fail.`),
  ];
  return { ...copy, warnings, exported, code: all.outputFiles[0]?.text ?? "" };
}

function problemsOf(error: unknown): { problems: string[] } {
  const { errors } = error as Partial<BuildFailure>;
  if (!errors) throw error;
  return {
    problems: errors.map(({ text, location }) =>
      location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text,
    ),
  };
}

void bundleFile(JSON.parse(process.argv[2] ?? "") as BundleRequest)
  .catch(problemsOf)
  .then((reply) => process.stdout.write(JSON.stringify(reply)));
