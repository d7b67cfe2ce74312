import fc from "fast-check";
import ts from "typescript";
import { codeOf } from "../../lib/generate/classes";
import { docComment, JSON_SYNTAX, literal, TYPESCRIPT } from "../../lib/generate/code-text";
import { describe } from "../../lib/generate/described";
import { Operations } from "../../lib/generate/operations";
import { candidatesIn } from "../../lib/generate/proposal/candidates";
import { collection, documentOf, list, object, string } from "./documents";

const PIECES = [
  "*/",
  "/*",
  "*",
  "/",
  "//",
  "\\",
  '"',
  "'",
  "`",
  "${",
  "}",
  "\n",
  "\r",
  "\u2028",
  "\u202e",
  "\u001b",
  "\ud800",
  "@internal",
  "__proto__",
  " ",
  "\u200b",
];
const text = fc.string({
  unit: fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: "binary", maxLength: 2 })),
  maxLength: 12,
});
const RUNS = { seed: 25, numRuns: 300 };

test("any value, written as code or as JSON, reads back as itself", () => {
  const value = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.dictionary(text, tie("value"), { maxKeys: 4 }),
    ),
  })).value;
  fc.assert(
    fc.property(value, (given) => {
      const [code, json] = [literal(given, TYPESCRIPT), literal(given, JSON_SYNTAX)];
      const read = [new Function(`return (${code});`)(), JSON.parse(json)];
      expect(read.map((one) => JSON.stringify(one))).toEqual([JSON.stringify(given), JSON.stringify(given)]);
      expect(code.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028]/u);
    }),
    RUNS,
  );
});

test("any description stays within its comment, as plain text that a file can hold", () => {
  fc.assert(
    fc.property(text, fc.nat(80), (piece, times) => {
      const comment = docComment([`a${piece.repeat(times)}`]).join("\n");
      expect(comment.indexOf("*/")).toBe(comment.length - 2);
      expect(comment.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028]|\s@|@internal/u);
    }),
    RUNS,
  );
});

/** The kinds of a file's nodes, which text cannot change for as long as it is only text. */
function skeletonOf(said: string) {
  const body = object({
    [`a ${said}`]: { ...list({ enum: [`a${said}`] }), description: said },
    [`b ${said}`]: { ...string, writeOnly: true, description: said },
    inner: { $ref: `#/components/schemas/${encodeURIComponent(`c${said.toWellFormed()}`.replace(/[/~]/g, ""))}` },
  });
  const paths = collection(`/a/{p ${said.replace(/[{}?]/g, "")}}/things`, body, body);
  Object.assign(Object.values(paths)[0].post, { summary: said });
  const operations = new Operations(
    documentOf(paths, { [`c${said.toWellFormed()}`.replace(/[/~]/g, "")]: object({ a: string }) }),
  );
  const file = {
    document: "a",
    resources: { Thing: { ...candidatesIn(operations).candidates[0].settings, confirm: [] } },
  };
  const kinds: number[] = [];
  const visit = (node: ts.Node): void => void (kinds.push(node.kind), ts.forEachChild(node, visit));
  visit(ts.createSourceFile("a.ts", codeOf("a", file, describe(file, operations)), ts.ScriptTarget.ES2022));
  return kinds;
}

test("no name, value or description in a document becomes code", () => {
  const plain = skeletonOf("x");
  expect(plain).toContain(ts.SyntaxKind.ClassDeclaration);
  fc.assert(
    fc.property(text, (said) => void expect(skeletonOf(said)).toEqual(plain)),
    { ...RUNS, numRuns: 100 },
  );
});
