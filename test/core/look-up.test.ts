import { doubtOfGone, whenFound, whenGone, whenUnreadable, workAfter } from "../../lib/core/look-up/from-read";
import { fromState, recordToRead, withCodeChanges, withoutReading } from "../../lib/core/look-up/from-state";
import { statusOf } from "../../lib/core/status";
import { BLOCKS, ENDPOINT, entry, folder, stackOf, stateOf } from "./fixtures";

const { create, record, step, sensitive } = BLOCKS;
const NO_SECRETS = { holds: () => false, redact: (text: string) => text };
const READ = '{"id":"1","//":{"unreturned":[]}}';

function examine(code: Record<string, unknown>, blocks: object[], more: object = {}, manifest?: object) {
  const stack = stackOf({ a: entry(code) }, manifest);
  const status = statusOf("c", stateOf(create(), ...blocks), folder());
  const { a } = stack.resources;
  return withCodeChanges(
    fromState(stack, { entry: a, status, object: status.object, updates: [], ...recordToRead(a, status), ...more }),
  );
}

const facts = (more: object) => ({
  remote: {},
  notes: {},
  drift: [],
  accepted: {},
  late: {},
  stale: [],
  followed: { values: {}, unchecked: [] },
  ...more,
});
const codes = ({ warnings }: { warnings: readonly { code: string }[] }) => warnings.map(({ code }) => code);

test("an update that may have been sent makes the next one due, and one that is proved gives the outputs", () => {
  const blocks = [record({ updated_by: "t" }), step()];
  const { isInDoubt, result } = examine({}, blocks);
  expect([isInDoubt, result.due, result.applied]).toEqual([true, true, undefined]);
  const updates = [{ id: "c", step: "u", outputs: { values: { id: "2" }, notes: {} } }];
  expect(examine({}, blocks, { updates })).toMatchObject({
    isInDoubt: false,
    subject: { outputs: { values: { id: "2" } } },
  });
});

test("an output that has become sensitive moves to its own block once", () => {
  const code = { sensitive: ["key"] };
  const first = examine(code, [record({ outputs: '{"id":"1","key":"k"}' })]).result;
  expect([first.marking, first.outputs, first.sensitive]).toEqual([
    "1",
    expect.not.stringContaining('"k"'),
    expect.any(String),
  ]);
  const second = examine(code, [record({ outputs: first.outputs }), sensitive({ key: "k" })]).result;
  expect([second.outputs, second.sensitive]).toEqual([first.outputs, undefined]);
});

test("a secret counts as changed by its version or its keys, and as possibly changed if only Terraform knows the version", () => {
  const stored = [record({ secrets: { pw: { version: "1" } } })];
  const secretsOf = (pw: object) => examine({ secrets: { pw } }, stored);
  expect(
    [{ version: "1" }, { version: "2" }, { version: "1", keys: ["a"] }, {}]
      .map(secretsOf)
      .map((one) => [one.changedSecrets, one.subject.secretsAre]),
  ).toEqual([
    [[], undefined],
    [["pw"], "rotated"],
    [["pw"], "rotated"],
    [[], "rotated"],
  ]);
});

test("the plan warns of what the code says and no step will do", () => {
  expect(codes(examine({ importFrom: { id: "2" } }, [record()]))).toEqual(["import-ignored"]);
  expect(codes(examine({}, [record({}, { createsBeforeDestroy: true })]))).toEqual(["would-orphan"]);
  const moved = { update: undefined, secrets: { key: { isVersioned: true } } };
  expect(codes(examine(moved, [record({ inputs: { password: "hunter-2000" } })]))).toEqual(["secret-moved"]);
});

test("a damaged record stops the plan, and a create block that Terraform has tainted is left to it", () => {
  const stack = stackOf({ a: entry() });
  const answer = (...blocks: object[]) => {
    const status = statusOf("c", stateOf(...blocks), folder());
    return withoutReading(stack, stack.resources.a, status.object, status);
  };
  expect(answer(create(), record({ inputs: 1 })).error).toMatch(/^prod\/a: .*\[record-unreadable\]$/);
  expect(answer(create({ tainted: true }), record())).toBeUndefined();
});

test("drift is repaired if an update can, and else warned of with the API's value", () => {
  const inputs = { name: "a", size: 1, tier: 1 };
  const examined = examine({ inputs, replaceOn: ["tier"] }, [record({ inputs })]);
  const drift = [
    { path: ["size"], theirs: 2 },
    { path: ["tier"], theirs: 3 },
  ];
  const { result, warnings } = whenFound(examined, facts({ drift, remote: { name: "a", size: 2, tier: 3 } }), {});
  expect([result.drift, result.lasting, result.repair]).toEqual([[drift[0]], [drift[1]], "1: size changed in the API"]);
  expect(warnings).toEqual([{ code: "lasting-drift", message: expect.stringContaining("It has 3 in tier.") }]);
});

test("an object that an earlier release never read is not repaired by the upgrade", () => {
  const code = { endpoint: ENDPOINT, inputs: { size: 1 } };
  const answer = whenFound(
    examine(code, [record({ ...code, scripted_format: 3 })]),
    facts({ drift: [{ path: ["size"], theirs: 2 }] }),
    {},
  );
  expect([answer.result.drift, answer.result.due, codes(answer)]).toEqual([[], undefined, ["first-read"]]);
});

test("a hash that the API has changed, and an output that could not be checked for secrets, are warned of", () => {
  const code = { secrets: { pw: {} }, compare: { pw: { kind: "opaqueHash" } } };
  const examined = examine(code, [record({ outputs: '{"id":"1","//":{"hashes":{"pw":"a"}}}' })]);
  const read = (pw: string, unchecked: string[]) =>
    facts({ remote: { pw }, notes: { hashes: { pw } }, followed: { values: {}, unchecked } });
  expect([codes(whenFound(examined, read("a", []), {})), codes(whenFound(examined, read("b", ["url"]), {}))]).toEqual([
    [],
    ["hash-changed", "secret-missing"],
  ]);
});

test("a read is made again if a repair, a dependant or a replace would rest on it", () => {
  const examined = examine({ inputs: { tier: 2 }, replaceOn: ["tier"] }, [record({ inputs: { tier: 1 } })]);
  const work = (more: object) => workAfter(examined, facts({ accepted: { tier: 2 }, ...more }));
  const followed = { values: { id: "2" }, unchecked: [] };
  expect([{}, { accepted: {} }, { drift: [{ path: ["size"] }] }, { followed }].map(work)).toEqual([
    "",
    "tier",
    "size",
    "id",
  ]);
});

test("an object is not taken for gone if it may be renamed, was never read, or is protected", () => {
  const doubt = (code: Record<string, unknown>, ...blocks: object[]) => doubtOfGone(examine(code, blocks))?.code;
  const rest = { endpoint: ENDPOINT };
  expect(doubt({ changing: ["id"] }, record({ updated_by: "t" }), step())).toBe("update-in-doubt");
  expect([doubt(rest, record(rest)), doubt(rest, record({ ...rest, outputs: READ })), doubt({}, record())]).toEqual([
    "url-in-doubt",
    undefined,
    undefined,
  ]);
  expect(doubt({ destroy: { ...entry().destroy, preventDestroy: true } }, record())).toBe("prevent-destroy");
  expect(whenGone(examine({}, [record()])).result.gone).toBe(true);
});

test("a failed read stops the plan with the advice that fits, but for a value that has yet to arrive", () => {
  const rest = { endpoint: ENDPOINT };
  const moved = { relocations: [{ from: ENDPOINT.baseUrl, to: { baseUrl: "https://new.example" } }] };
  const failing = (code: string, manifest?: object) =>
    whenUnreadable(
      examine(rest, [record(rest)], {}, manifest),
      { code, message: "read failed." } as never,
      "it said",
      NO_SECRETS,
    ).result;
  expect(failing("request-refused").error).toBe(
    "prod/a: read failed. If the API cannot read it, set read: false. [request-refused]\nIts output:\nit said",
  );
  expect(failing("url-in-doubt", moved)).toMatchObject({
    error: expect.stringContaining("If it is really gone"),
    reached: "",
  });
  expect(failing("value-not-transferred").error).toBeUndefined();
});
