import fc from "fast-check";
import { placeOf } from "../../lib/core/driver";
import { baselineOf, plan, updateOf } from "../../lib/core/plan";
import { acceptedDigest } from "../../lib/protocol/look-up";
import { UNKNOWN } from "../../lib/protocol/manifest";
import { BLOCKS, ENDPOINT, entry, stackOf, stateOf } from "./fixtures";

/** What an apply does to an object that has these inputs, at ENDPOINT if the code has an endpoint. */
function planned(inputs: object, code: Record<string, unknown>, remote: object = {}, more: object = {}) {
  const stack = stackOf({ a: entry(code) }, more);
  const endpoint = code.endpoint && ENDPOINT;
  const place = endpoint && JSON.stringify([ENDPOINT.baseUrl, ENDPOINT.path, null]);
  const create = BLOCKS.create({ triggers: { place, values: { format: "1" } } });
  const object = stateOf(create, BLOCKS.record({ inputs, endpoint })).objectOf("c");
  const applied = { inputs, versions: {} } as never;
  const { a } = stack.resources;
  const baseline = {
    recorded: "c",
    applied,
    gone: false,
    drift: [],
    ...baselineOf(stack, a, object, [object.record.access], applied),
  };
  return plan(a, { ...baseline, ...remote }, { inputs: a.inputs, versions: {}, place: placeOf(a) });
}

const NAMES = ["a", "b", "c"];
const values = fc.dictionary(fc.constantFrom(...NAMES), fc.constantFrom(1, 2, "x", [1], { k: 1 }), {
  noNullPrototype: true,
});

test("an object is replaced exactly when a value differs that no update can change, and else updated in just what differs", () => {
  const property = fc.property(
    values,
    values,
    fc.subarray(NAMES),
    fc.boolean(),
    (before, inputs, replaceOn, canUpdate) => {
      const differing = NAMES.filter((name) => JSON.stringify(before[name]) !== JSON.stringify(inputs[name]));
      const fixed = differing.filter((name) => !canUpdate || replaceOn.includes(name));
      const change = planned(before, { inputs, replaceOn, ...(!canUpdate && { update: undefined }) });
      if (fixed.length > 0) expect(change.action === "replace" && change.forcedBy.toSorted()).toEqual(fixed);
      else
        expect(change).toMatchObject(
          differing.length > 0 ? { action: "update", changed: differing } : { action: "none" },
        );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a fixed value that the API has already replaces nothing and is not sent, but one that only the apply can tell does replace", () => {
  const code = (tier: unknown) => ({ inputs: { tier }, replaceOn: ["tier"] });
  const accepted = [acceptedDigest("c", "input.tier", 2)];
  const actions = [2, 3, UNKNOWN].map((tier) => planned({ tier: 1 }, code(tier), { accepted }).action);
  expect(actions).toEqual(["none", "replace", "replace"]);
});

test("an ignored value is neither sent nor a reason to replace", () => {
  const code = { inputs: { size: 2 }, ignoreChanges: ["size"] };
  expect([planned({ size: 1 }, code), planned({ size: 1 }, { ...code, update: undefined })]).toEqual([
    { action: "none" },
    { action: "none" },
  ]);
});

test("an object that is gone, or that state lacks, is created", () => {
  expect(planned({}, {}, { gone: true })).toEqual({ action: "create", isGone: true });
  expect(plan(stackOf({ a: entry() }).resources.a, undefined, { inputs: {}, versions: {} })).toEqual({
    action: "create",
    isGone: false,
  });
});

test("another address replaces an object, unless the code says that it has moved there", () => {
  const baseUrl = "https://new.example";
  const endpoint = { ...ENDPOINT, baseUrl };
  expect(planned({}, { endpoint })).toEqual({ action: "replace", moves: true, forcedBy: [] });
  expect(planned({}, { endpoint: { ...ENDPOINT, baseUrl: `${ENDPOINT.baseUrl}/` } }).action).toBe("none");
  expect(planned({}, { endpoint, replaceOnMove: false }).action).toBe("none");
  expect(planned({}, { endpoint }, {}, { relocations: [{ from: ENDPOINT.baseUrl, to: { baseUrl } }] }).action).toBe(
    "none",
  );
});

test("an update has what changed, what was dropped and what drifted, and everything if the past is unknown", () => {
  const changes = (...[applied, wanted, drift]: [object | undefined, object, object[]]) => {
    const update = updateOf({ replaceOn: [], ignoreChanges: [] }, applied as never, wanted as never, drift as never);
    return update && { changed: update.changed, rotated: update.rotated };
  };
  const before = { inputs: { a: { x: 1, y: 2 }, b: 1, c: 1 }, versions: { pw: { version: "1" }, key: {} } };
  const reordered = { inputs: { c: 1, b: 1, a: { y: 2, x: 1 } }, versions: before.versions };
  expect(changes(before, reordered, [])).toBeUndefined();
  expect(changes(before, reordered, [{ path: ["a", "x"] }, { path: ["key"] }])).toEqual({
    changed: ["a"],
    rotated: ["key"],
  });
  const edited = { inputs: { a: before.inputs.a, b: 2 }, versions: { pw: { version: "2" } } };
  expect(changes(before, edited, [])).toEqual({ changed: ["b", "c"], rotated: ["pw"] });
  expect(changes(undefined, before, [])).toEqual({ changed: ["a", "b", "c"], rotated: ["pw", "key"] });
});
