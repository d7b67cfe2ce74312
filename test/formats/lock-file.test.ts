import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readLock, writeLock } from "../../lib/state/lock-file";
import { scratchFolder } from "../support/clean-up";

const ids = (...names: string[]) => new Map(names.map((name) => [name, []]));

function lockFile(...names: string[]) {
  const path = join(scratchFolder(), "scripted.lock.json");
  writeLock(path, "prod", ids(...names));
  return path;
}

test("entries are sorted, one a line, and other stacks are left alone", () => {
  const path = lockFile("b", "a");
  writeLock(path, "dev", new Map([["z", ["input.name"]]]));
  expect(readFileSync(path, "utf8")).toBe(
    '{\n  "dev/z": ["input.name"],\n  "prod/a": [],\n  "prod/b": [],\n  "format": 4\n}\n',
  );
});

test("two branches merge cleanly, or by keeping both sides where they added at the same place", () => {
  const [ours, base, theirs] = [lockFile("a", "m", "n"), lockFile("m", "n"), lockFile("m", "n", "z")];
  execFileSync("git", ["merge-file", ours, base, theirs]);
  expect([...readLock(ours, "prod").keys()]).toEqual(["a", "m", "n", "z"]);

  const clashing = lockFile("m", "n", "y");
  expect(() => execFileSync("git", ["merge-file", clashing, base, theirs])).toThrow();
  expect(() => readLock(clashing, "prod")).toThrow("Keep the lines of both sides");
  writeFileSync(clashing, readFileSync(clashing, "utf8").replace(/^[<=>]{7}.*\n/gm, ""));
  expect([...readLock(clashing, "prod").keys()]).toEqual(["m", "n", "y", "z"]);
});

test("a BOM and CRLF read the same, and are no reason to write", () => {
  const path = lockFile("a");
  writeFileSync(path, `\uFEFF${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
  expect(readLock(path, "prod")).toEqual(ids("a"));
  expect(writeLock(path, "prod", ids("a"))).toBe(false);
});

test("a file of format 1 is read whole, and written in the current format, which an older library refuses", () => {
  const path = lockFile();
  writeFileSync(path, '{\n  "prod/a": ["input.name"],\n  "format": 1\n}\n');
  expect(writeLock(path, "prod", readLock(path, "prod"))).toBe(true);
  expect(readFileSync(path, "utf8")).toBe('{\n  "prod/a": ["input.name", "unchecked"],\n  "format": 4\n}\n');
});

test.each([
  ['{"prod/a": [', "is damaged"],
  ['{"format": 5}', "from a later cdktf-scripted"],
])("%s is refused and not overwritten", (text, message) => {
  const path = lockFile();
  writeFileSync(path, text);
  expect(() => writeLock(path, "prod", ids("a"))).toThrow(message);
  expect(readFileSync(path, "utf8")).toBe(text);
});
