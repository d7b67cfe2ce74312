import { changesBetween } from "../../lib/agent/lifecycle/changes";
import {
  afterFailedCreate,
  mayTakeOver,
  onPendingFile,
  onPlannedDestroy,
  onUnrecordedDestroy,
} from "../../lib/agent/lifecycle/decisions";
import { PENDING_STATUSES } from "../../lib/protocol/stored/pending";

/** Every way to set these flags, each as the names that are set. */
function combinations(...names: string[]) {
  return Array.from({ length: 2 ** names.length }, (_, bits) => names.filter((__, at) => bits & (1 << at)));
}

function verdicts(names: string[], decide: (flags: never) => string) {
  const table: Record<string, string[]> = {};
  for (const set of combinations(...names)) {
    const flags = Object.fromEntries(names.map((name) => [name, set.includes(name)]));
    (table[decide(flags as never)] ??= []).push(set.join(" "));
  }
  return table;
}

test("a failed create is rolled back only if it claimed an object that is new, unprotected and can be deleted", () => {
  const table = verdicts(
    ["claimed", "canDestroy", "mayExist", "mayBeTheirs", "retain", "preventDestroy"],
    afterFailedCreate,
  );
  expect(table["roll-back"]).toEqual(["claimed canDestroy", "claimed canDestroy mayExist"]);
  expect([table.leave.length, table.leave.every((flags) => flags.includes("claimed"))]).toEqual([30, true]);
  expect([table["may-exist"].length, table["may-exist"].every((flags) => flags.includes("mayExist"))]).toEqual([
    16,
    true,
  ]);
  expect(table["nothing-made"].filter((flags) => /claimed|mayExist/.test(flags))).toEqual([]);
});

test("a planned destroy deletes only when nothing says otherwise", () => {
  const table = verdicts(["forget", "importedElsewhere", "preventDestroy", "retain"], onPlannedDestroy);
  expect(table).toEqual({
    delete: [""],
    forget: ["forget", "forget importedElsewhere", "forget importedElsewhere preventDestroy"],
    "refuse-imported": ["importedElsewhere", "importedElsewhere preventDestroy"],
    "refuse-protected": ["preventDestroy", "forget preventDestroy"],
    keep: combinations("forget", "importedElsewhere", "preventDestroy").map((set) => [...set, "retain"].join(" ")),
  });
});

test.each([
  // The columns: the outputs agree, cannot be compared, differ.
  [{ from: "plan" }, [true, false, false]],
  [{ from: "own-resource" }, [true, true, false]],
  [{ from: "code", isRecorded: false, isRemoval: true }, [true, false, false]],
  [{ from: "code", isRecorded: false, isRemoval: false }, [true, false, false]],
  [{ from: "code", isRecorded: true, isRemoval: true }, [false, false, false]],
  [{ from: "code", isRecorded: true, isRemoval: false }, [false, false, false]],
  [{ from: "code", isRecorded: undefined, isRemoval: true }, [true, false, false]],
  [{ from: "code", isRecorded: undefined, isRemoval: false }, [false, false, false]],
] as const)("an import like %j stops a destroy: %j", (nearby, row) => {
  expect([true, undefined, false].map((same) => mayTakeOver({ ...nearby, same }))).toEqual(row);
});

test("a create block without a record takes only an object that its own pending file says was created", () => {
  expect([...PENDING_STATUSES, undefined].map((status) => `${status}: ${onUnrecordedDestroy(status)}`)).toEqual([
    "started: warn",
    "left: warn",
    "created: destroy",
    "imported: leave",
    "deleted: dismiss",
    "undefined: warn",
  ]);
});

test.each([
  // The columns: absent, failed in an earlier run, failed in this run, unrecorded, recorded, superseded.
  ["started", "warn warn warn warn dismiss dismiss"],
  ["left", "warn warn warn warn dismiss dismiss"],
  ["created", "warn warn failed-create keep dismiss dismiss"],
  ["imported", "warn dismiss dismiss keep dismiss dismiss"],
  ["deleted", "keep keep keep keep keep keep"],
] as const)("a pending file that says %s: %s", (status, row) => {
  const columns = [
    ["absent", true],
    ["failed", false],
    ["failed", true],
    ["unrecorded", true],
    ["recorded", true],
    ["superseded", true],
  ] as const;
  expect(columns.map(([state, sameRun]) => onPendingFile(status, state, sameRun)).join(" ")).toBe(row);
});

test("an update has what changed, what was dropped and what drifted, and everything if the past is unknown", () => {
  const before = { inputs: { a: { x: 1, y: 2 }, b: 1, c: 1 }, versions: { pw: { version: "1" }, key: {} } };
  const reordered = { inputs: { c: 1, b: 1, a: { y: 2, x: 1 } }, versions: before.versions };
  expect(changesBetween(before, reordered, [])).toBeUndefined();
  expect(changesBetween(before, reordered, [{ path: ["a", "x"] }, { path: ["key"] }])).toEqual({
    changed: ["a"],
    rotated: ["key"],
  });
  expect(
    changesBetween(before, { inputs: { a: before.inputs.a, b: 2 }, versions: { pw: { version: "2" } } }, []),
  ).toEqual({ changed: ["b", "c"], rotated: ["pw"] });
  expect(changesBetween(undefined, before, [])).toEqual({ changed: ["a", "b", "c"], rotated: ["pw", "key"] });
});
