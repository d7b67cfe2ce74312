import { updatedOutputs } from "../../lib/core/contract/outputs";
import { lostFields, lostSecretKeys, stillUnreturned, unrelatedReply } from "../../lib/core/drift/drift";
import { checkOutputs } from "../../lib/core/outputs";
import { resource } from "./fixtures";

const NO_SECRETS = { holds: () => false, redact: (text: string) => text };
const text = { kind: "string" };

test("an update changes only the outputs that may change, and warns of any other", () => {
  const outputs = { id: text, url: text, key: text, seal: text, note: { ...text, optional: true } };
  const entry = resource({ outputs, changing: ["url", "note"], sensitive: ["key"], sealed: ["seal"] });
  const before = { id: "1", url: "old", key: "k", seal: "s", note: "n" };
  const { values, warnings } = updatedOutputs(
    entry,
    before,
    { id: "2", url: "new", key: "l", seal: "t", note: null },
    NO_SECRETS,
  );
  expect(values).toEqual({ ...before, url: "new", note: null });
  expect(warnings.map((warning) => warning.includes("Output.changing"))).toEqual([false]);
  expect(() => updatedOutputs(entry, before, { url: [] }, NO_SECRETS)).toThrow('"url" has type list');
});

test("a step claims an object only by giving a required output, or {} where it has none", () => {
  const claims = (given: unknown, schemas: object) =>
    checkOutputs(given as never, schemas as never, NO_SECRETS).claimed;
  expect([
    claims({ id: 7 }, { id: text }),
    claims({}, {}),
    claims({ note: "n" }, { note: { ...text, optional: true } }),
  ]).toEqual([true, true, true]);
  expect([claims({ id: "" }, { id: text }), claims({ error: "no" }, {}), claims(undefined, { id: text })]).toEqual([
    false,
    false,
    false,
  ]);
});

test("an output that holds a secret, in a value or a key, is refused and not stored", () => {
  const secrets = { ...NO_SECRETS, holds: (one: string) => one === "planted" };
  for (const tags of [{ a: ["planted"] }, { planted: 1 }]) {
    const { failure, storable } = checkOutputs({ tags }, { tags: { kind: "json" } }, secrets);
    expect([failure.code, storable]).toEqual(["secret-in-output", { tags: null }]);
  }
});

test("a script's read must give one of our fields, or nothing at all", () => {
  const subject = {
    entry: resource(),
    name: "a",
    connection: { brokers: [] },
    inputs: { size: 1 },
    outputs: { values: {}, notes: {} },
  };
  const problems = [{}, { size: 2 }, { id: "1" }, { data: { size: 2 } }].map(
    (reply) => unrelatedReply(subject, reply, lostFields(subject, undefined))?.code,
  );
  expect(problems).toEqual([undefined, undefined, undefined, "reply-invalid"]);
});

test("a key that has left a map of secrets is drift, unless the code has just changed that secret", () => {
  const entry = resource({ secrets: { headers: { keys: ["a", "b"] } } });
  const lost = (skipped: string[]) => lostSecretKeys(entry, { headers: { a: "***" } }, skipped);
  expect([lost([]), lost(["headers"])]).toEqual([[["headers", "b"]], []]);
});

test("a field stops counting as never returned once the API gives it", () => {
  expect(stillUnreturned(["a", "b.x", "c"], ["a.x", "b", "d"])).toEqual(["a.x", "b.x"]);
  expect(stillUnreturned(undefined, ["a", "b.x"])).toEqual(["a"]);
});
