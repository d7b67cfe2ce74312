import { isUnfinishedImport, isUntracked, lastApplied, statusesIn, statusOf } from "../../lib/core/status";
import { IMPORT_REASON } from "../../lib/state/addresses";
import { BLOCKS, folder, stackOf, stateOf } from "./fixtures";

const { create, record, outcome, step } = BLOCKS;
const file = (status: string, more = {}) => ({ file: { status, ...more } });

test.each<[string, object[], object?]>([
  ["absent", []],
  ["recorded", [create(), record()]],
  ["recorded", [create(), record()], file("deleted")],
  ["tainted", [create({ tainted: true }), record()]],
  ["superseded", [record()]],
  ["superseded", [create({ id: "next" }), record()]],
  ["damaged", [create(), record({ scripted_format: 99 })]],
  ["failed", [create({ tainted: true })], file("created")],
  ["refused", [create(), outcome("create")]],
  ["deleted", [create()], file("deleted")],
  ["deleted", [create()], { hasFailed: true }],
  ["pending", [create()], file("created")],
  ["pending", [create(), record({ outputs: null })], file("imported")],
  ["pending", [], file("released")],
  ["lost", [create()]],
  ["lost", [create()], file("started")],
  ["lost", [create(), record({ outputs: null })]],
])("case %#: an object is %s", (...[is, blocks, notes]) => {
  expect(statusOf("c", stateOf(...blocks), folder(notes)).is).toBe(is);
});

test("a record that awaits its destroy and the create block in its place are two objects", () => {
  const statuses = statusesIn(stateOf(create({ id: "next" }), record()), folder());
  expect(statuses.map(({ createId, is }) => `${createId} ${is}`)).toEqual(["c superseded", "next lost"]);
});

test("a deletion is unsaved until state has been seen without the object, and an earlier release's never is", () => {
  const isUnsaved = (more: object) => statusOf("c", undefined, folder(file("deleted", more))).isUnsavedDeletion;
  expect([{}, { isSaved: true }, { isUpgraded: true }].map(isUnsaved)).toEqual([true, false, false]);
});

test("an import is unfinished, and a block that the lock file lacks is untracked, only until there is a record", () => {
  const importing = create({ input: `${IMPORT_REASON}{"id":"1"}` });
  const both = (...blocks: object[]) => {
    const status = statusOf("c", stateOf(...blocks), folder());
    return [
      isUnfinishedImport(status),
      isUntracked(stackOf({}), status),
      isUntracked(stackOf({}, { bookkeeping: ["a_create"] }), status),
    ];
  };
  expect([both(importing), both(create()), both(importing, record())]).toEqual([
    [true, true, false],
    [false, true, false],
    [false, false, false],
  ]);
});

test("what was last applied is unknown while there is a whole update block that the record did not follow", () => {
  const applied = (...blocks: object[]) => lastApplied(stateOf(create(), ...blocks).objectOf("c"))?.inputs;
  const recorded = record({ inputs: { size: 1 }, updated_by: "u" });
  expect([applied(recorded, step()), applied(recorded, step({ id: "v", tainted: true }))]).toEqual([
    { size: 1 },
    { size: 1 },
  ]);
  expect([applied(recorded, step({ id: "v" })), applied()]).toEqual([undefined, undefined]);
});
