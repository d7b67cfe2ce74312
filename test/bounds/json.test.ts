import fc from "fast-check";
import { parseJson, parseMerging, toJson } from "../../lib/values/json";
import { SEED } from "../support/awkward";

const byLibrary = (text: string) => parseMerging(text, (_, second) => second);

test("any text is read as lossless-json reads it", () => {
  const number = fc.oneof(
    fc.bigInt().map(String),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
    fc.constantFrom(
      "1e16",
      "2e16",
      "-1e16",
      "10000000000000000",
      "9007199254740993",
      "1e400",
      "1e-400",
      "0.10000000000000000001",
      "1.0",
    ),
  );
  const noise = fc.constantFrom(
    '"',
    "\\",
    '\\"',
    "\\\\",
    ",",
    ":",
    "[",
    "]",
    "{",
    "}",
    "-",
    "0",
    "e",
    ".",
    " ",
    "true",
  );
  const string = fc.array(fc.oneof(number, noise)).map((parts) => JSON.stringify(parts.join("")));
  const valid = fc
    .array(fc.tuple(string, fc.oneof(number, string)))
    .map((pairs) => `[${pairs.map(([key, value]) => `{${key}:${value}}`)}]`);
  const any = fc.array(fc.oneof(number, noise, string), { maxLength: 5 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(fc.oneof(valid, any), (text) => {
      const [ours, theirs] = [parseJson(text), byLibrary(text)];
      expect(ours === undefined ? "none" : toJson(ours)).toBe(
        theirs === undefined || !isJson(text) ? "none" : toJson(theirs),
      );
    }),
    { ...SEED, numRuns: 1000 },
  );
});

function isJson(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

test("a field named __proto__ stays a field", () => {
  const text = '{"__proto__":{"id":12345678901234567890}}';
  expect(Object.entries(parseJson(text)).map(([key, value]) => key + toJson(value))).toEqual([
    '__proto__{"id":12345678901234567890}',
  ]);
});

test.each(
  ["{12345678901234567890:1}", "012345678901234567890", "[".repeat(100_000) + "]".repeat(100_000)].map(
    (text, at) => [at, text] as const,
  ),
)("a long number does not make JSON of what is not, and nor is endless nesting JSON (%d)", (_, text) =>
  expect(parseJson(text)).toBeUndefined(),
);
