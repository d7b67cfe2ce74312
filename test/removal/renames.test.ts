import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator, TerraformStack } from "cdktf";
import { forget, RestApi } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import { readLock } from "../../lib/state/lock-file";
import { scratchFolder, writeFiles } from "../support/clean-up";
import { resource } from "../support/synth";
import { track } from "../support/world";

/** Synthesizes against a lock file with these entries, and gives that file afterwards. */
function synthesized(entries: Record<string, string[]>, define: (stack: TerraformStack) => unknown) {
  const lines = Object.fromEntries(Object.entries(entries).map(([id, keys]) => [`prod/${id}`, keys]));
  const deployment = track(new Deployment({ project: scratchFolder() }));
  writeFiles(deployment.folder, { "scripted.lock.json": JSON.stringify({ ...lines, format: 4 }) });
  deployment.synth((app) => define(new TerraformStack(app, "prod")));
  return JSON.parse(readFileSync(join(deployment.folder, "scripted.lock.json"), "utf8"));
}

const keys = (...list: string[]) => ({ forEach: TerraformIterator.fromList(list) });
const moved = (baseUrl: string, ...formerBaseUrls: string[]) => new RestApi({ baseUrl, formerBaseUrls });

test.each<[string, (stack: TerraformStack) => unknown]>([
  [
    'names a["eu"], which is in use',
    (stack) => resource(stack, "a", { ...keys("eu", "europe"), renamedFrom: [{ key: "eu", toKey: "europe" }] }),
  ],
  [
    'names a["eu"], which is in use',
    (stack) => [resource(stack, "a", keys("eu")), resource(stack, "b", { renamedFrom: [{ id: "a", key: "eu" }] })],
  ],
  [
    "names a, which is in use",
    (stack) => [resource(stack, "a"), resource(stack, "b", { ...keys("x"), renamedFrom: [{ id: "a", toKey: "x" }] })],
  ],
  ["names a, which is in use", (stack) => ["b", "c"].map((id) => resource(stack, id, { renamedFrom: "a" }))],
  [
    'leads to the key "y", which "forEach" lacks',
    (stack) => resource(stack, "b", { ...keys("x"), renamedFrom: [{ id: "a", toKey: "y" }] }),
  ],
  [
    'has "toKey", and the resource has no "forEach"',
    (stack) => resource(stack, "b", { renamedFrom: [{ id: "a", toKey: "y" }] }),
  ],

  [
    "names typo, which scripted.lock.json does not have",
    (stack) => resource(stack, "b", { ...keys("x"), renamedFrom: [{ id: "typo", toKey: "x" }] }),
  ],
  ["names nothing", (stack) => resource(stack, "b", { renamedFrom: [{}] })],
  ['has no prop "to"', (stack) => resource(stack, "b", { renamedFrom: [{ to: "x" } as never] })],
  ["forget() names a, which the code still has", (stack) => [resource(stack, "a"), forget(stack, "a")]],
  [
    'forget() names a["x"], which the code still has',
    (stack) => [resource(stack, "a", keys("x")), forget(stack, "a", { key: "x" })],
  ],
  ["forget() names typo, which scripted.lock.json does not have", (stack) => forget(stack, "typo")],
  [
    'which is still the "baseUrl" of prod/b',
    (stack) => [
      moved("https://new", "https://old/").resource(stack, "a", { path: "/a" }),
      moved("https://old").resource(stack, "b", { path: "/b" }),
    ],
  ],
  [
    "Take out read: false",
    (stack) => moved("https://a").resource(stack, "a", { id: "x", path: "/{id}", read: false, ifExists: "fail" }),
  ],
  [
    "params.id has the name of a placeholder",
    (stack) => moved("https://a").resource(stack, "a", { path: "/a", params: { id: "1" } }),
  ],
  [
    "params.team is in no path",
    (stack) => moved("https://a").resource(stack, "a", { path: "/a", params: { team: "1" } }),
  ],
  [
    "Only the requests of update and destroy",
    (stack) => moved("https://a").resource(stack, "a", { path: "/a", requests: { create: { add: { a: "{etag}" } } } }),
  ],
])("synth refuses: %s", (message, define) => {
  expect(() => synthesized({ a: [] }, define)).toThrow(message);
});

test("the lock file remembers forget until the id or the key is used again", () => {
  const lock = synthesized({ a: [], b: [], c: ["forget"], d: ["forget.x", "forget.y"] }, (stack) => {
    forget(stack, "a");
    resource(stack, "c");
    resource(stack, "d", keys("x"));
  });
  expect(lock).toEqual({ "prod/a": ["forget"], "prod/b": [], "prod/c": [], "prod/d": ["forget.y"], format: 4 });
});

test("a former id that sync has pruned is not taken for a slip", () => {
  const define = (stack: TerraformStack) => resource(stack, "c", { renamedFrom: ["a", "b"] });
  const { "prod/c": remembered } = synthesized({ a: [], b: [] }, define);
  expect(synthesized({ c: remembered, removed: [] }, define)["prod/c"]).toEqual(remembered);
});

test("git merges two lock files by their union, and an id that both sides changed keeps all its keys", () => {
  const text = (...lines: string[]) => `{\n${lines.map((line) => `  ${line},\n`).join("")}  "format": 4\n}\n`;
  const folder = scratchFolder({
    base: text('"prod/a": []'),
    ours: text('"prod/a": ["input.x"]', '"prod/b": []'),
    theirs: text('"prod/a": ["input.y"]', '"prod/c": []'),
  });
  execFileSync("git", ["merge-file", "--union", "ours", "base", "theirs"], { cwd: folder });
  expect(Object.fromEntries(readLock(join(folder, "ours"), "prod"))).toEqual({
    a: ["input.x", "input.y"],
    b: [],
    c: [],
  });
});
