import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as library from "cdktf-scripted";
import * as kit from "cdktf-scripted/testing";
import ts from "typescript";
import { ERROR_CODES } from "../../lib/core/diagnostics";
import { CELLS, excuseOf } from "../matrix/cells";
import { ROOT } from "../support/cli";
import { typeErrors } from "../support/compile";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

/** What a sample without imports of its own may take for granted. */
const IMPORTS = `import { ${Object.keys(library)} } from "cdktf-scripted"; import { ${Object.keys(kit)} } from "cdktf-scripted/testing"; import { DataResource, TerraformIterator, TerraformOutput, TerraformSelf, Testing, Fn } from "cdktf";
import { Resource } from "@cdktf/provider-null/lib/resource";`;
const GLOBALS = `import type { App, TerraformStack } from "cdktf"; import type { RestApi, Script, TokenBroker } from "cdktf-scripted";
declare global {
  const app: App, stack: TerraformStack, oldStack: TerraformStack, auth: TokenBroker, api: RestApi, MyStack: typeof TerraformStack;
  const create: Script, update: Script, destroy: Script, apiUrl: string, tokenUrl: string, address: string;
}`;

test("every sample in the manual, and every example, compiles against the built package", () => {
  const samples = new Map([[join(ROOT, "globals.ts"), GLOBALS]]);
  for (const page of PAGES) {
    for (const { 1: code, index } of read(page).matchAll(/^```ts\n(.*?)^```/gms)) {
      const [, name = `${basename(page)}.${index}.ts`] = /^\/\/ (\S+\.ts)\n/.exec(code) ?? [];
      // These pages use the classes that the example has generated.
      const folder = /README|generate|gitea/.test(page) ? "examples/gitea" : "";
      samples.set(
        join(ROOT, folder, folder && name === "main.ts" ? "tutorial.ts" : name),
        /^import /m.test(code) ? code : IMPORTS + code,
      );
    }
  }
  expect(samples.size).toBeGreaterThan(20);
  expect(typeErrors(samples, ts.sys.readDirectory(join(ROOT, "examples"), [".ts"]))).toEqual([]);
});

test("every link within the manual leads to a file and a heading", () => {
  const anchors = (path: string) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, file, anchor]) => {
        const path = file ? join(dirname(page), file) : page;
        return !existsSync(join(ROOT, path)) || (anchor !== "" && !anchors(path).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("troubleshooting has a row for every error code, and for no other", () => {
  const [coded] = read("docs/troubleshooting.md").split("## Messages without a code");
  expect([...coded.matchAll(/(?<=^\| (?:`[\w-]+`, )?)`([\w-]+)`/gm)].map(([, code]) => code).sort()).toEqual(
    ERROR_CODES.toSorted(),
  );
});

test("the README's diff is the one that the tutorial really prints", () => {
  const [, shown] = /\$ npx cdktf-scripted diff\n(.+?)```/s.exec(read("README.md"));
  expect(read("docs/tutorial-gitea.md")).toContain(shown);
});

test("each entry of what remains unsafe is named by a cell of the matrix or by a test that shows it", () => {
  const [, list] = read("docs/lifecycle.md").split("## What remains unsafe");
  const entries = [...list.matchAll(/^- \*\*(.*?)[.,]?\*\*/gm)].map(([, title]) => title);
  const tests = ts.sys
    .readDirectory(join(ROOT, "test"), [".ts"])
    .map((path) => readFileSync(path, "utf8"))
    .join();
  const named = [...tests.matchAll(/Unsafe: "(.*?)"/g)].map(([, title]) => title);
  const excuses = CELLS.flatMap((cell) => excuseOf(cell) ?? []);
  expect([...new Set([...named, ...excuses])].filter((title) => title !== "(.*?)").sort()).toEqual(entries.sort());
});
