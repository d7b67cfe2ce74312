import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import type { ScriptStep } from "../../state/step";
import { decodeText, printable, toJson } from "../../values/json";
import { variableName } from "../../values/variables";
import { portablePath } from "../stack/project";
import { hasReference } from "../terraform/capture";

export type ScriptSource =
  | { readonly text: string; readonly interpreter: readonly string[] }
  | {
      readonly path: string;
      readonly include?: readonly string[];
      readonly interpreter?: string | readonly string[];
      readonly args?: readonly string[];
    };

export const STRICT_BASH = ["bash", "-euo", "pipefail"];
const BY_EXTENSION: Readonly<Record<string, readonly string[]>> = {
  ".sh": STRICT_BASH,
  ".bash": STRICT_BASH,
  ".py": ["python3"],
  ".ps1": ["pwsh", "-NoProfile", "-NonInteractive", "-File"],
  ".js": ["node"],
  ".cjs": ["node"],
  ".mjs": ["node"],
};
const SIZE_LIMIT = 8 * 1024 * 1024;

function cleanText(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/**
 * With bare CRs for line ends a script is one line, and after a `#` it does nothing and succeeds. Among other line ends a
 * CR may be meant, unless a comment would swallow what follows it.
 */
function scriptText(text: string): string {
  const clean = cleanText(text);
  return !clean.trimEnd().includes("\n") || /^\s*#[^\n]*\r./m.test(clean) ? clean.replaceAll("\r", "\n") : clean;
}

/** Whether a script has no line but comments. */
export function doesNothing({ files, main }: ScriptStep): boolean {
  const text = files[main];
  return typeof text === "string" && text.split("\n").every((line) => /^\s*(#|$)/.test(line));
}

function interpreterOf(path: string, text: string): readonly string[] | undefined {
  const [program, ...rest] = /^#!(.+)/.exec(text)?.[1]?.trim().split(/\s+/) ?? [];
  if (!program) return BY_EXTENSION[extname(path).toLowerCase()];
  return basename(program) === "env" ? rest.filter((word) => word !== "-S") : [program, ...rest];
}

/** Reads a script and its helpers into a step that needs no other file. `where` starts each error. */
export function packScript(source: ScriptSource, project: string, where: string): ScriptStep {
  const step = readScript(source, project, where);
  refuseTerraformSyntax(step, where);
  return step;
}

function readScript(source: ScriptSource, project: string, where: string): ScriptStep {
  if (hasReference(source)) {
    throw new Error(
      `${where} has a Terraform reference in its text, path or arguments. Pass the value in "inputs", and read $INPUT_<NAME>.`,
    );
  }
  if ("text" in source) {
    const files = { "script.sh": scriptText(source.text) };
    return { kind: "script", interpreter: [...source.interpreter], main: "script.sh", args: [], files };
  }

  const script = resolve(project, source.path);
  const main = basename(script);
  const files: ScriptStep["files"] = {};
  const origins = new Map<string, string>();
  let size = 0;
  const add = (path: string, name: string): void => {
    const shown = portablePath(project, path);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) {
      throw new Error(
        `${where} needs "${shown}", which does not exist. Paths start at the project folder, ${project}.`,
      );
    }
    if (stats.isDirectory()) {
      for (const entry of readdirSync(path).sort()) add(join(path, entry), `${name}/${entry}`.replace(/^\//, ""));
      return;
    }
    if (origins.get(name) === path) return;
    if (origins.has(name)) throw new Error(`${where} has two files that would be "${name}" in SCRIPT_DIR. Rename one.`);
    origins.set(name, path);
    size += stats.size;
    if (size > SIZE_LIMIT) throw new Error(`${where} passes the limit of 8 MB at "${shown}". Include fewer files.`);
    const bytes = readFileSync(path);
    const clean = name === main || extname(name) in BY_EXTENSION ? scriptText : cleanText;
    files[name] = isUtf8(bytes) && !bytes.includes(0) ? clean(decodeText(bytes)) : { base64: bytes.toString("base64") };
  };

  add(script, main);
  for (const path of (source.include ?? []).map((entry) => resolve(project, entry))) {
    const beside = portablePath(dirname(script), path);
    add(path, beside.split("/")[0] === ".." ? basename(path) : beside);
  }
  const text = files[main];
  if (typeof text !== "string")
    throw new Error(`${where}: "${source.path}" is not a UTF-8 text file. Save it as UTF-8.`);
  // An empty destroy script would succeed, and orphan its object.
  if (text.trim() === "")
    throw new Error(`${where}: "${source.path}" is empty. Write the script, or "true" if it has nothing to do.`);
  const interpreter = source.interpreter === undefined ? interpreterOf(main, text) : [source.interpreter].flat();
  if (!interpreter?.length) {
    throw new Error(
      `${where}: nothing says what runs "${source.path}". Start it with a #! line, or set "interpreter".`,
    );
  }
  return { kind: "script", interpreter: [...interpreter], main, args: [...(source.args ?? [])], files };
}

// A `local-exec` command is a Terraform template. A script is not, so what was pasted from one would fail only when it runs.

const ADDRESS = String.raw`(?:self|var|local|module\.[\w-]+|data\.[a-z\d]+_\w+|[a-z\d]+_\w+\.[\w-]+)(?:\.[\w-]+|\["[\w-]+"\]|\[\d+\])`;
const BUILT_IN = String.raw`each\.(?:key|value)|count\.index|path\.(?:module|root|cwd)|terraform\.workspace`;
/** An interpolation that starts with an address, or with a function that has one. No shell takes either. */
const INTERPOLATION = new RegExp(
  String.raw`(?<![\\$])\$\{~?\s*(?:\w+\((?:[^{}\n]{0,200}?[(,\s])?)?((?!\w+\[\d)(?:${ADDRESS}|${BUILT_IN})(?:\.[\w-]+|\["[\w-]+"\])*)`,
  "g",
);
const QUOTED_DOCUMENT = /<<-?\s*['"\\](\w+)['"]?.*\n[^]*?^\s*\1$/gm;

function inputFor(address: string): { name: string; value: string } {
  const [root, ...steps] = address.match(/[\w-]+/g) ?? [];
  const name = steps.at(-1)?.replaceAll("-", "_") ?? "value";
  return {
    name,
    value: root === "self" ? `TerraformSelf.getString("${steps.join(".")}")` : `<a reference to ${address}>`,
  };
}

function refusal(where: string, addresses: readonly string[]): Error {
  const inputs = [...new Set(addresses)].map(inputFor);
  return new Error(
    printable(
      `${where} has Terraform's \${${addresses[0]}}, which nothing fills in there. Write inputs: { ` +
        `${inputs.map(({ name, value }) => `${name}: ${value}`).join(", ")} }, and have the script read ` +
        `${inputs.map(({ name }) => `"$${variableName("INPUT", name)}"`).join(", ")}.`,
    ),
  );
}

function addressesIn(text: string): string[] {
  return [...text.matchAll(INTERPOLATION)].map(([, address = ""]) => address);
}

/** A quoted here-document is data, such as a Terraform file that the script writes. Only `self` cannot be meant there. */
function refuseTerraformSyntax({ interpreter, files, main, args }: ScriptStep, where: string): void {
  const text = files[main];
  const isShell = /^(ba|da|z|k|a)?sh$/.test(basename(interpreter[0] ?? "")) && typeof text === "string";
  const whole = [...args, isShell ? text.replace(/^\s*#.*/gm, "") : ""].join("\n");
  const code = whole.replace(QUOTED_DOCUMENT, "");
  const addresses = [...addressesIn(whole).filter((address) => /^self\b/.test(address)), ...addressesIn(code)];
  if (addresses.length > 0) throw refusal(where, addresses);

  const unquoted = code.replace(/'[^'\n]*'/g, "");
  const [escape] = /(?<![\\$])\$\$\{\w+|%%\{\w+/.exec(unquoted) ?? [];
  if (escape)
    throw new Error(`${where} has Terraform's escape ${escape}…}. A script needs none, so write ${escape.slice(1)}…}.`);
  if (/%\{~?\s*(if|for) /.test(unquoted))
    throw new Error(
      `${where} has a Terraform directive, %{ if } or %{ for }. Pass its values in "inputs", and use the shell's own.`,
    );
}

/** A provisioner's `inputs` and `env` are text too, where the `environment` of a `local-exec` is a template. */
export function refuseSelfAsText(values: object, where: string): void {
  const addresses = addressesIn(toJson(values).replaceAll('\\"', '"')).filter((address) => /^self\b/.test(address));
  if (addresses.length > 0) throw refusal(where, addresses);
}
