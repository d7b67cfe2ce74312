import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { joinPath, splitPath } from "../../lib/values/field-path";
import { exportLines, variableName } from "../../lib/values/variables";
import { toHcl, toJsonSyntax } from "../../lib/synth/terraform/expression";
import { parseTemplate } from "../../lib/synth/terraform/expression";
import { awkwardJson, awkwardText, SEED } from "../support/awkward";

test("data in HCL opens no template, stays on one line, and reads back as the same JSON", () => {
  fc.assert(
    fc.property(awkwardJson, (value) => {
      const hcl = toHcl(value as never);
      expect(hcl).not.toMatch(/[$%]\{|[\r\n]/);
      expect(JSON.parse(hcl)).toEqual(value);
    }),
    { ...SEED, numRuns: 500 },
  );
});

test("text in JSON syntax is itself, or one interpolation of itself", () => {
  fc.assert(
    fc.property(awkwardText, (text) => {
      const parsed = parseTemplate(toJsonSyntax(text) as string);
      expect(typeof parsed === "string" ? parsed : JSON.parse(parsed.source.slice(1, -1))).toBe(text);
    }),
    { ...SEED, numRuns: 500 },
  );
});

test.each([
  ["${var.a}", "var.a"],
  ['${f("}", {a = "${b}"})}', '(f("}", {a = "${b}"}))'],
  ['"${a}\\${b}$${c}', '"\\"${a}\\\\${b}\\u0024{c}"'],
])("the template %s is the expression %s", (template, source) => {
  expect(parseTemplate(template)).toEqual({ source });
});

test.each(["sh", "bash"])("%s reads an env file back unchanged", (shell) => {
  const values = fc.sample(awkwardText, { ...SEED, numRuns: 300 });
  const script = `${exportLines(Object.fromEntries(values.map((value, index) => [`V${index}`, value])))}printf '%s\\0' ${values.map((_, index) => `"$V${index}"`).join(" ")}`;
  expect(execFileSync(shell, { input: script, encoding: "utf8" }).split("\0").slice(0, -1)).toEqual(values);
});

test("a path of any keys splits back into them", () => {
  fc.assert(
    fc.property(fc.array(awkwardText.map((key) => `${key}.`)), (keys) => {
      expect(splitPath(joinPath(keys))).toEqual(keys);
    }),
    SEED,
  );
});

test("variable names follow the script contract", () => {
  const names = ["apiUrl", "api-url", "APIUrl", "userIDs", "s3Bucket", "NAME"].map((name) =>
    variableName("INPUT", name),
  );
  expect(names).toEqual([
    "INPUT_API_URL",
    "INPUT_API_URL",
    "INPUT_API_URL",
    "INPUT_USER_IDS",
    "INPUT_S3_BUCKET",
    "INPUT_NAME",
  ]);
});
