import fc from "fast-check";
import { constructIds } from "../../lib/cli/adopt";

test("a construct id is the object's name, with its id where that is taken or shared", () => {
  const names = ["Good First Issue", "Café/été", "2024", "日本語", "auth", "Bug", "bug", "bug_create"];
  const ids = constructIds(
    names.map((name, at) => ({ id: String(at + 1), name })),
    new Set(["auth"]),
  );
  expect([...ids.values()]).toEqual([
    "good-first-issue",
    "cafe-ete",
    "item-2024",
    "item-4",
    "auth-5",
    "bug-6",
    "bug-7",
    "bug-create",
  ]);
});

test("any names give ids that are valid, free, all different, and the same in any order", () => {
  const word = fc.oneof(
    fc.constantFrom("a", "A", "a-1", "a 2", "1", "2", "item-1", "__proto__"),
    fc.string({ unit: "binary" }),
  );
  const objects = fc.uniqueArray(fc.record({ id: word, name: word }), { selector: ({ id }) => id });
  fc.assert(
    fc.property(objects, (all) => {
      const taken = new Set(["a", "a-2"]);
      const ids = constructIds(all, taken);
      expect(new Set([...ids.values(), ...taken]).size).toBe(all.length + taken.size);
      expect([...ids.values()].filter((id) => !/^[a-z][a-z\d-]*$/.test(id))).toEqual([]);
      expect(constructIds(all.toReversed(), taken)).toEqual(ids);
    }),
    { seed: 25, numRuns: 300 },
  );
});

test("objects of two collections never get one id, whatever their names and their examples' are", () => {
  const objects = ["2", "admins", "b-admins"].map((name) => ({ id: name, name }));
  const examples = ["a", "a-b", "a_b", "A", "a/b", "2", "設定", "a[one]"];
  const ids = examples.flatMap((example) => [...constructIds(objects, new Set(), example).values()]);
  expect(ids.slice(0, 3)).toEqual(["a--2", "a--admins", "a--b-admins"]);
  expect(new Set(ids).size).toBe(objects.length * examples.length);
  expect(ids.filter((id) => !/^[a-z][a-z\d-]*$/.test(id))).toEqual([]);
});
