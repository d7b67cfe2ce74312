// A `local-exec` command is a Terraform template. A script is not, so what was pasted from one would fail only when it runs.
import { basename } from "node:path";
import type { ScriptStep } from "../../state/step";
import { toJson } from "../../values/json";
import { printable } from "../../values/printable";
import { variableName } from "../../values/variables";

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
export function refuseTerraformSyntax({ interpreter, files, main, args }: ScriptStep, where: string): void {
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
