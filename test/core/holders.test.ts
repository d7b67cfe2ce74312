import { whyLeft, whyStopped } from "../../lib/core/messages";
import { decideDeparture, decidePending } from "../../lib/core/ownership/holders";
import { lookalikeAdvice, renameAdvice } from "../../lib/core/ownership/lookalikes";
import { UNKNOWN } from "../../lib/protocol/manifest";
import { ENDPOINT, entry, facts, holder, record, stackOf } from "./fixtures";

const IMPORTED = { notes: { importFrom: { id: "1" } } };

describe("of two scripts with one id, of which one was imported", () => {
  function removing(inputs: object, replaceOn: string[] = []) {
    const stack = stackOf({ b: entry({ replaceOn }) });
    const [a, b] = [holder(stack, "a", { inputs: { team: "red" } }), holder(stack, "b", { ...IMPORTED, inputs })];
    return decideDeparture(facts(stack, { holders: [a, b], isLeaving: (one) => one === a }), a);
  }

  test("the first to leave spares the object if their inputs are equal", () => {
    expect(removing({ team: "red" })).toMatchObject({ action: "leave", reason: "held" });
  });

  test("each deletes its own if they differ in an input that replaces", () => {
    expect(removing({ team: "blue" }, ["team"]).action).toBe("delete");
  });

  test("the removal of both stops if one has preventDestroy", () => {
    const stack = stackOf({});
    const destroy = { ...entry().destroy, preventDestroy: true };
    const holders = [holder(stack, "a"), holder(stack, "b", { ...IMPORTED, inputs: { size: 2 }, destroy })];
    expect(decideDeparture(facts(stack, { holders, isLeaving: () => true }), holders[0]).action).toBe("stop");
  });

  test("a destroy stops if they differ in any other, and names it and both ways out", () => {
    const decision = removing({ team: "blue" });
    expect(decision.action).toBe("stop");
    expect(whyStopped(decision, "prod/a", "{}").message).toMatch(
      /differ in "team".*"replaceOn" of prod\/b.*SCRIPTED_FORGET='prod\/a'/,
    );
  });
});

test("a replacement that was made first and has the same id is not deleted with the old record, which says so", () => {
  const stack = stackOf({ a: entry({ replaceOn: ["tier"] }) });
  const [old, made] = [1, 2].map((tier) => holder(stack, "a", { inputs: { tier }, createId: tier }));
  const decision = decideDeparture(facts(stack, { holders: [old, made], isLeaving: (one) => one === old }), old);
  expect(decision.action === "leave" && whyLeft(decision.reason, decision.rival)).toMatch(
    /If "tier" makes them two objects, delete the old one/,
  );
});

describe("an import in another stack", () => {
  const decide = (
    own: Record<string, object>,
    theirs: Record<string, unknown>,
    stored: Record<string, unknown>,
    key?: string,
  ) => {
    const stack = stackOf(own, { foreignImports: [{ ...entry(theirs), name: "other/b", importFrom: { id: "1" } }] });
    return decideDeparture(facts(stack, {}), holder(stack, "a", stored, key)).action;
  };
  const unknown = { endpoint: { ...ENDPOINT, baseUrl: UNKNOWN } };

  test("stops a destroy if nothing that is known differs", () => {
    const stored = { endpoint: ENDPOINT };
    expect(decide({ a: entry(stored) }, stored, stored)).toBe("stop");
    expect(decide({ a: entry() }, {}, {})).toBe("stop");
    expect(decide({}, { endpoint: { ...ENDPOINT, baseUrl: "https://staging.example" } }, stored)).toBe("delete");
  });

  test("counts in doubt only against an object that has left this stack's code", () => {
    const stored = { endpoint: ENDPOINT };
    expect([decide({}, unknown, stored), decide({ a: entry(stored) }, unknown, stored)]).toEqual(["stop", "delete"]);
    expect(decide({ a: entry({ ...stored, keys: ["x"] }) }, unknown, stored, "y")).toBe("stop");
  });

  test("stops a script's destroy unless they differ in an input that replaces", () => {
    const sized = { inputs: { size: 2 } };
    expect([decide({ a: entry() }, sized, {}), decide({}, { ...sized, replaceOn: ["size"] }, {})]).toEqual([
      "stop",
      "delete",
    ]);
  });
});

test("a pending file goes once its own resource has imported its id, but not for another resource that only may hold it", () => {
  const stack = stackOf({ a: entry(), b: entry() });
  const file = record({ inputs: { size: 1 }, resource: "a", status: "left", state: "here" });
  const verdict = (id: string) =>
    decidePending(facts(stack, { holders: [holder(stack, id, { ...IMPORTED, inputs: { size: 2 } })] }), ["c", file], {
      state: "absent",
      isOurs: false,
      stateName: "here",
    });
  expect([verdict("a"), verdict("b")]).toEqual(["drop", "warn"]);
});

describe("a destroy beside a create", () => {
  const stack = stackOf({ b: entry(), c: { ...entry(), name: "prod/team/c" }, each: entry() });
  const advice = (stored: Record<string, unknown>, newcomer: object, id = "a", key?: string) =>
    lookalikeAdvice(stack, holder(stack, id, stored, key), [{ id: "b", inputs: {}, ...newcomer }])?.replace(
      /.*renamedFrom: /,
      "",
    );
  const named = { inputs: { name: "db" } };
  const place = { base: `${ENDPOINT.baseUrl}/`, path: ENDPOINT.path };

  test("looks like a rename if the name, the id or else all known inputs are the same", () => {
    expect(advice({ inputs: { name: "db", size: 1 } }, { inputs: { name: "db", size: 2 } })).toBe('"a".');
    expect(advice({ inputs: { size: 1, parent: "7" } }, { inputs: { size: 1, parent: UNKNOWN } })).toBe('"a".');
    expect(advice({ endpoint: ENDPOINT }, { place: { ...place, id: "1" } })).toBe('"a".');
  });

  test("does not if they are at other places, have other names, or have nothing to compare", () => {
    const elsewhere = [
      { ...place, path: "/others" },
      { ...place, base: "https://other.example" },
      { ...place, id: "2" },
      undefined,
    ];
    expect(
      elsewhere.flatMap((one) => advice({ ...named, endpoint: ENDPOINT }, { ...named, place: one }) ?? []),
    ).toEqual([]);
    expect([advice(named, { inputs: { name: "other" } }), advice({}, {})]).toEqual([undefined, undefined]);
  });

  test("is advised the renamedFrom that fits its scope and its keys", () => {
    expect(advice(named, { ...named, id: "c" })).toBe('"/a".');
    expect(advice(named, { ...named, key: "x" })).toBe('[{ id: "a", toKey: "x" }].');
    expect(advice(named, { ...named, id: "each", key: "y" }, "each", "x")).toBe('[{ key: "x", toKey: "y" }].');
    expect(advice(named, { ...named, key: "x" }, "a", "x")).toBe('"a".');
    expect(renameAdvice(stack, holder(stack, "a"))).toContain('renamedFrom: "a"');
  });
});

test("a key that forget names, and that state lacks, stops the destroy of its siblings", () => {
  const reason = (forgotten: object, ...keys: string[]) => {
    const stack = stackOf({}, { forgottenKeys: [forgotten] });
    const addresses = ["orders", ...keys].map((key) => ({ id: "a", key }));
    return decideDeparture(facts(stack, { addresses }), holder(stack, "a", {}, "orders")).reason;
  };
  expect([
    reason({ id: "a", key: "users" }),
    reason({ id: "a", key: "users" }, "users"),
    reason({ id: "b", key: "users" }),
  ]).toEqual(["misspelt", "planned", "planned"]);
});
