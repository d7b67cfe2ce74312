import fc from "fast-check";
import { Comparison } from "../../lib/core/drift/comparison";
import { fitsMask, hidesAll } from "../../lib/values/masks";
import { awkwardJson, SEED } from "../support/awkward";

const digits = fc.stringMatching(/^[0-9+.()[\]\\$^]{3,20}$/);
const differences = async (ours, theirs, rules = {}) =>
  (await new Comparison(rules, () => Promise.reject(new Error("no script"))).of(ours, theirs)).map((path) =>
    path.join("."),
  );

test("any masking of a value fits it, and stops fitting when a visible character changes", () => {
  fc.assert(
    fc.property(digits, fc.infiniteStream(fc.boolean()), (value, hide) => {
      const masked = [...value].map((character) => (hide.next().value ? "x" : character)).join("");
      expect(fitsMask(value, masked, "x")).toBe(true);
      const visible = masked.search(/[^x]/);
      if (visible !== -1)
        expect(fitsMask(`${value.slice(0, visible)}#${value.slice(visible + 1)}`, masked, "x")).toBe(false);
    }),
    SEED,
  );
});

test("a mask of another length fits exactly when the pattern that it stands for does", () => {
  const word = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  fc.assert(
    fc.property(word("a", "b"), word("a", "b", "*"), (ours, theirs) => {
      fc.pre(ours.length !== theirs.length);
      expect(fitsMask(ours, theirs, "*")).toBe(new RegExp(`^${theirs.replace(/\*+/g, ".+")}$`).test(ours));
    }),
    { ...SEED, numRuns: 2000 },
  );
});

test("a full mask of any length, or a placeholder, cannot tell; an empty reply can", () => {
  for (const theirs of ["x", "xxxxxxxx", "*****", "[REDACTED]", "<hidden>", "n/a"])
    expect(hidesAll(theirs, "x", ["n/a"])).toBe(true);
  for (const theirs of ["", "xx1", "hidden valley"]) expect(hidesAll(theirs, "x", [])).toBe(false);
});

test("a value equals itself, whatever else the server adds", async () => {
  await fc.assert(
    fc.asyncProperty(awkwardJson, async (value) => {
      expect(await differences({ field: { value } }, { added: 1, field: { added: 2, value } })).toEqual([]);
    }),
    SEED,
  );
});

test("an unordered list pairs items even where a mask fits several", async () => {
  const rules = { keys: { kind: "unordered" }, "keys.*": { kind: "masked", mask: "*", placeholders: [] } };
  expect(await differences({ keys: ["ab", "ac"] }, { keys: ["a*", "ab"] }, rules)).toEqual([]);
  expect(await differences({ keys: ["ab", "ac"] }, { keys: ["ab", "*b"] }, rules)).toEqual(["keys"]);
});

test("a field that the reply lacks is drift only below the top, or where a rule names it", async () => {
  const ours = { api: "url", note: "a", tags: { a: "1" }, none: [] };
  expect(await differences(ours, { tags: {}, none: null })).toEqual(["tags.a"]);
  expect(await differences(ours, {}, { note: { kind: "exact" } })).toEqual(["note"]);
  expect(await differences({ port: 80 }, { port: "80" })).toEqual(["port"]);
});
