import { execFileSync } from "node:child_process";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { Redactor } from "../../lib/runtime/redaction/redactor";
import { awkwardText, SEED } from "../support/awkward";

const secret = fc.tuple(fc.stringMatching(/^[A-Za-z0-9+/=_-]{8,70}$/), awkwardText).map((parts) => parts.join(""));

function knowing(...secrets: string[]) {
  const redactor = new Redactor();
  for (const value of secrets) redactor.add(value);
  return redactor;
}

function streamed(redactor: Redactor, whole: string, sizes: number[]) {
  const stream = redactor.stream();
  const bytes = Buffer.from(whole);
  for (let at = 0, turn = 0; at < bytes.length;) stream.write(bytes.subarray(at, (at += sizes[turn++ % sizes.length])));
  return text(stream.end());
}

test("a secret is masked wherever the chunks are cut, and the text around it is kept", async () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(secret, sizes, async (value, cuts) => {
      expect(await streamed(knowing(value), `→ ${value} ← and →${value}`, cuts)).toBe("→ [redacted] ← and →[redacted]");
    }),
    SEED,
  );
});

test("streaming gives what redacting the whole gives, even for secrets that overlap", async () => {
  const word = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength });
  await fc.assert(
    fc.asyncProperty(
      fc.array(word(2, 6), { minLength: 1, maxLength: 3 }),
      word(0, 40),
      fc.integer({ min: 1, max: 7 }),
      async (secrets, output, size) => {
        const shown = await streamed(knowing(...secrets), output, [size]);
        expect(shown).toBe(knowing(...secrets).redact(output));
        for (const part of shown.split("[redacted]")) for (const value of secrets) expect(part).not.toContain(value);
      },
    ),
    { ...SEED, numRuns: 300 },
  );
});

test("a secret cannot be decoded from what is left of its base64, URL or JSON form", () => {
  fc.assert(
    fc.property(secret, fc.string({ maxLength: 5 }), (value, prefix) => {
      const redactor = knowing(value);
      for (const encoding of ["base64", "base64url"] as const) {
        const encoded = Buffer.from(`${prefix}${value}!`).toString(encoding);
        expect(redactor.redact(encoded).replaceAll("[redacted]", "").length).toBeLessThanOrEqual(
          Math.ceil((prefix.length * 4) / 3) + 7,
        );
        expect(redactor.holds(encoded)).toBe(true);
      }
      for (const form of [
        encodeURIComponent(value),
        new URLSearchParams({ a: value }).toString().slice(2),
        JSON.stringify(value).slice(1, -1),
      ]) {
        expect(redactor.redact(`→${form}←`)).toBe("→[redacted]←");
      }
    }),
    SEED,
  );
});

test("output that cannot be the start of a secret is passed on at once", () => {
  const stream = knowing("token-0123456789").stream();
  stream.write("Password: ");
  expect(String(stream.read())).toBe("Password: ");
  stream.write("see token-01");
  expect(String(stream.read())).toBe("see ");
});

test("each line of a key is masked, and a short secret is not found inside an id", () => {
  expect(knowing("first-line-of-key\nsecond-line-of-key").redact("2: second-line-of-key")).toBe("2: [redacted]");
  expect([knowing("abc").holds("id-abc1"), knowing("abc").holds("abc")]).toEqual([false, true]);
});

describe("however a secret is escaped", () => {
  /** Short plain stretches, so that no piece of it is masked by itself. */
  const dense = fc
    .array(fc.oneof(fc.stringMatching(/^[A-Za-z0-9]{1,3}$/), fc.constantFrom(..."/&%+ '\"\\$<>=;#\n\t\x1bü日😀")), {
      minLength: 8,
      maxLength: 24,
    })
    .map((parts) => parts.join(""));
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  const hex = (code: number, width: number) => code.toString(16).padStart(width, "0");
  const cased = (write: (digits: (code: number, width: number) => string) => string) => [
    write(hex),
    write((code, width) => hex(code, width).toUpperCase()),
  ];
  const json = (c: string) => [
    JSON.stringify(c).slice(1, -1),
    ...(c === "/" ? ["\\/"] : []),
    ...cased((digits) => c.replace(/[^]/g, (unit) => `\\u${digits(unit.charCodeAt(0), 4)}`)),
  ];
  const url = (c: string) => [
    c,
    ...(c === " " ? ["+"] : []),
    ...cased((digits) => [...Buffer.from(c)].map((byte) => `%${digits(byte, 2)}`).join("")),
  ];
  const html = (c: string) => [
    { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;" }[c] ?? c,
    `&#${c.codePointAt(0)};`,
    ...cased((digits) => `&#x${digits(c.codePointAt(0), 2)};`),
  ];
  const spelt = (value: string, ways: (c: string) => string[]) =>
    fc.tuple(...[...value].map((c) => fc.constantFrom(...ways(c)))).map((parts) => parts.join(""));
  const inJson = (form: string) => JSON.stringify(form).slice(1, -1);

  test.each<[string, (value: string) => fc.Arbitrary<string>, RegExp]>([
    ["JSON", (value) => spelt(value, json), /^→\[redacted\]←$/],
    ["a URL", (value) => spelt(value, url), /^→\[redacted\]←$/],
    ["HTML", (value) => spelt(value, html), /^→\[redacted\]←$/],
    ["JSON within JSON", (value) => spelt(value, json).map(inJson), /^→\\*\[redacted\]←$/],
    ["a URL within a URL", (value) => fc.constant(encodeURIComponent(encodeURIComponent(value))), /^→\[redacted\]←$/],
    ["base64 within JSON", (value) => spelt(Buffer.from(value).toString("base64"), json), /^→\[redacted\]←$/],
  ])("for %s, it is masked, in a stream too, and may not be stored", async (_, spell, expected) => {
    const forms = dense.chain((value) => fc.tuple(fc.constant(value), spell(value)));
    await fc.assert(
      fc.asyncProperty(forms, sizes, async ([value, form], cuts) => {
        const redactor = knowing(value);
        const shown = redactor.redact(`→${form}←`);
        expect(shown).toMatch(expected);
        expect(await streamed(redactor, `→${form}←`, cuts)).toBe(shown);
        expect(redactor.holds(`id-${form}-1`)).toBe(true);
      }),
      { ...SEED, numRuns: 150 },
    );
  });

  test.each(["C", "C.UTF-8"])("by bash in the locale %s, only quote marks are left of it", async (LC_ALL) => {
    const values = fc.sample(dense, { ...SEED, numRuns: 100 });
    const script = `for v; do printf '%q\\0' "$v"; (set -x; : "$v") 2>&1; printf '\\0%s\\0' "$(declare -p v)"; done`;
    const env = { PATH: process.env.PATH, LC_ALL, PS4: "+ " };
    const printed = execFileSync("bash", ["--norc", "-c", script, "bash", ...values], { env })
      .toString()
      .split("\0");
    for (const [index, value] of values.entries()) {
      for (const form of printed.slice(index * 3, index * 3 + 3)) {
        const shown = await streamed(knowing(value), form, [1, 3]);
        expect(shown).toMatch(/^(\++ : |declare -- v=)?[$'"\\]*\[redacted\]['"]*\n?$/);
        expect(knowing(value).holds(form)).toBe(true);
      }
    }
  });

  test.each([
    ["Python's shlex", `'it'"'"'s a\nkëy'`],
    ["coreutils", `'it'\\''s a'$'\\n''k'$'\\303\\253''y'`],
    ["zsh", `it\\'s\\ a$'\\n'këy`],
    ["Python's ascii()", `"it's a\\nk\\xeby"`],
    ["PowerShell", `'it''s a\nkëy'`],
  ])("as %s quotes it, it is masked", (_, form) => {
    expect(knowing("it's a\nkëy").redact(form)).toMatch(/^['"]?\[redacted\]['"]?$/);
  });

  test("a stream gives what the whole gives, in any jumble of escapes", async () => {
    const unit = fc.constantFrom(
      ..."\\\\%&+'\"$a ",
      "u",
      "00",
      "61",
      "25",
      "5c",
      "x",
      "#",
      ";",
      "amp",
      "141",
      "ud83d",
      "ude00",
    );
    const value = fc.string({ unit: fc.constantFrom(..."a\\%&' 😀"), minLength: 1, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(value, fc.string({ unit, maxLength: 60, size: "max" }), sizes, async (known, output, cuts) => {
        expect(await streamed(knowing(known), output, cuts)).toBe(knowing(known).redact(output));
      }),
      { ...SEED, numRuns: 1000 },
    );
  });

  test("other text with escapes is left alone, and a short secret counts only as a whole output", () => {
    const output = String.raw`C:\temp\u0074oken 100% a+b &amp; %74oken-0 'token'-"1" \xff \U99999999`;
    expect(knowing("token-0123456789").redact(output)).toBe(output);
    expect([knowing("a/b").holds("a\\/b"), knowing("a/b").holds("id-a\\/b")]).toEqual([true, false]);
  });
});

test.each(["\\", "'", "%25", "&amp", "token-01"])("a flood of %j is passed on, and never piles up", (flood) => {
  const stream = knowing("token-0123456789", "\\\\\\\\\\\\\\\\-").stream();
  const chunk = flood.repeat(1024 / flood.length);
  let [written, shown] = [0, 0];
  for (const part of ["token-01", ...Array(4).fill(chunk)]) {
    stream.write(part);
    written += part.length;
    shown += stream.read()?.length ?? 0;
    expect(written - shown).toBeLessThan(100);
  }
});
