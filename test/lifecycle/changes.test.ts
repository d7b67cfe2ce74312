import { changesBetween } from "../../lib/runtime/lifecycle/changes";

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
