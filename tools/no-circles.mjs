// An ESLint rule. Imports of types count too, which the published rules against circles pass over.
import { existsSync, readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import ts from "typescript";

const known = new Map();

function targetOf(file, specifier) {
  const path = resolve(dirname(file), specifier);
  return specifier.startsWith(".") ? [`${path}.ts`, `${path}/index.ts`].find(existsSync) : undefined;
}

function importsOf(file) {
  if (!known.has(file)) {
    const { importedFiles } = ts.preProcessFile(readFileSync(file, "utf8"));
    known.set(file, importedFiles.map(({ fileName }) => targetOf(file, fileName)).filter(Boolean));
  }
  return known.get(file);
}

/** The shortest way of imports from one file to another, if there is one. */
function way(from, to) {
  const ways = new Map([[from, [from]]]);
  for (const [file, trail] of ways)
    for (const next of importsOf(file)) if (!ways.has(next)) ways.set(next, [...trail, next]);
  return ways.get(to);
}

export default {
  create: ({ filename, cwd, report }) => ({
    "ImportDeclaration, ExportNamedDeclaration[source], ExportAllDeclaration"(node) {
      const target = targetOf(filename, node.source.value);
      const circle = target && way(target, filename)?.map((file) => relative(cwd, file));
      if (circle) report({ node, message: `Imports form a circle: ${circle.join(" > ")}.` });
    },
  }),
};
