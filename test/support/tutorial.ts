import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quoteForShell } from "../../lib/values/variables";
import { ROOT } from "./cli";

const MARK = "@@ next command";

/** The tutorial as one shell script, and for each of its commands the lines that the page shows. */
export function tutorial(port: string, name = "tutorial") {
  const page = readFileSync(join(ROOT, `docs/${name}.md`), "utf8").replaceAll("4010", port);
  const script = ["set -e", "trap 'kill $! 2>/dev/null || true' EXIT"];
  const shown: string[][] = [];
  for (const [, kind, text] of page.slice(0, page.indexOf("## Next")).matchAll(/^```(\w+)\n(.*?)^```/gms)) {
    if (kind === "sh") script.push(text);
    if (kind === "js" || kind === "ts") script.push(`printf %s ${quoteForShell(text)} > ${/^\/\/ (.*)/.exec(text)[1]}`);
    if (kind === "diff") {
      const [before, after = ""] = text.split("\n").map((line) => quoteForShell(line.slice(1)));
      const edit = `const [, a, b] = process.argv, text = fs.readFileSync("main.ts", "utf8"); assert(text.includes(a)); fs.writeFileSync("main.ts", text.replace(a, b))`;
      script.push(`node -e '${edit}' ${before} ${after}`);
    }
    for (const part of kind === "console" ? text.split(/^\$ /m).slice(1) : []) {
      const [command, ...lines] = part.trimEnd().split("\n");
      script.push(`echo '${MARK}'`, command);
      shown.push(lines);
    }
  }
  return { script: script.join("\n"), shown };
}

const timeless = (line: string) => line.replace(/\(\d+ ms\)/, "(ms)").trimEnd();

/** Each command's lines as the page would show them: all of them or, where it has "...", those that it has too. */
export function asShown(output: string, shown: string[][]) {
  const printed = output.split(`${MARK}\n`).slice(1);
  const actual = printed.map((text, at) => {
    const lines = text.split("\n").map(timeless).filter(Boolean);
    if (!shown[at].includes("...")) return lines;
    return shown[at].map(timeless).filter((line) => line === "..." || lines.some((other) => other.endsWith(line)));
  });
  return { actual, expected: shown.map((lines) => lines.map(timeless)) };
}
