import js from "@eslint/js";
import tseslint from "typescript-eslint";
import noCircles from "./tools/no-circles.mjs";

const SHARED = ["values", "state", "protocol", "core"];

/** Imports point one way. For each folder of lib/, the others that it may import. */
const ARROWS = {
  values: [],
  state: ["values"],
  protocol: ["values", "state"],
  core: ["values", "state", "protocol"],
  runtime: SHARED,
  drivers: [...SHARED, "runtime"],
  agent: [...SHARED, "runtime", "drivers"],
  // Of the drivers, these reach only the half that does no I/O. They reach the rest through the agent's index.
  diff: [...SHARED, "drivers/kinds"],
  synth: [...SHARED, "drivers/kinds"],
  steps: [],
  tfvars: ["values"],
  generate: ["values", "state"],
  constructs: [...SHARED, "synth", "steps", "tfvars"],
  cli: [...SHARED, "drivers/kinds", "agent$", "diff", "generate", "tfvars"],
  testing: [...SHARED, "drivers/kinds", "agent$", "diff", "synth", "constructs", "steps"],
};

/** The folders of lib/runtime. Each may import only those before it. */
const RUNTIME = "redaction processes http secrets auth steps drift contract engine lifecycle plan server".split(" ");

/** The folders that load CDKTF, and those that may do no I/O. */
const WITH_CDKTF = ["synth", "constructs", "testing"];
const PURE = ["values", "core"];

/** `depth` is the number of folders between lib/ and the file. */
function arrows(folder, depth, more = []) {
  const allowed = ARROWS[folder].map((name) => `(?!${name}(/|$))`).join("");
  const patterns = [
    `^(\\.\\./){${depth}}${allowed}[^.]`,
    ...(WITH_CDKTF.includes(folder) ? [] : ["^(cdktf|constructs)(/|$)"]),
    ...(PURE.includes(folder) ? ["^node:(?!crypto$)"] : []),
    ...more,
  ];
  return {
    "no-restricted-imports": [
      "error",
      { patterns: [{ regex: patterns.join("|"), message: "Imports point one way." }] },
    ],
  };
}

/** What only a driver may know. */
const KINDS = [
  "Identifier[name=/^[eE]ndpoint/]",
  "BinaryExpression[left.property.name='kind'] > Literal[value=/^(http|function|script)$/]",
  "BinaryExpression[left.property.name='kind'][left.object.name=/^(step|action)$/] > Literal",
];

export default tseslint.config(
  { ignores: ["dist", ".tools", "**/cdktf.out"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["lib/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { layout: { rules: { "no-circles": noCircles } } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": "error",
      "layout/no-circles": "error",
      // An import() within a type would pass both of the rules on imports.
      "@typescript-eslint/consistent-type-imports": ["error", { fixStyle: "inline-type-imports" }],
      complexity: ["error", 15],
    },
  },
  ...Object.keys(ARROWS).flatMap((folder) =>
    [1, 2, 3].map((depth) => ({
      files: [`lib/${folder}/${"*/".repeat(depth - 1)}*.ts`],
      rules: arrows(folder, depth),
    })),
  ),
  ...RUNTIME.map((folder, at) => ({
    files: [`lib/runtime/${folder}/*.ts`],
    rules: arrows(
      "runtime",
      2,
      RUNTIME.slice(at + 1).map((name) => `^\\.\\./${name}/`),
    ),
  })),
  {
    files: ["lib/{core,diff,runtime}/**/*.ts"],
    // A login has kinds of its own.
    ignores: ["lib/runtime/auth/**"],
    rules: {
      "no-restricted-syntax": ["error", { selector: KINDS.join(), message: "Ask the driver. Only it knows its kind." }],
    },
  },
  {
    files: ["**/*.cjs", "**/*.mjs"],
    languageOptions: {
      globals: {
        process: "readonly",
        console: "readonly",
        __dirname: "readonly",
        require: "readonly",
        module: "writable",
      },
    },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
);
