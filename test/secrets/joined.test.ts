import fc from "fast-check";
import { Secret } from "cdktf-scripted";
import { readSecret } from "../../lib/runtime/secrets/read-secret";
import { awkwardText, SEED } from "../support/awkward";
import { newHost } from "../support/logins";

test("whatever a password holds, it is just the password of its URL, and is redacted there", async () => {
  const host = newHost();
  const uri = Secret.refOf(Secret.join("postgresql://bi:", Secret.urlEncoded(Secret.fromEnv("PW")), "@db/sales"), "");
  await fc.assert(
    fc.asyncProperty(awkwardText, async (text) => {
      const password = (host.env.PW = `planted${text}end`);
      const joined = await readSecret(uri, host);
      const url = new URL(joined);
      expect([url.username, decodeURIComponent(url.password), url.host, url.pathname]).toEqual([
        "bi",
        password,
        "db",
        "/sales",
      ]);
      expect(host.redactor.redact(`at ${joined}`)).not.toContain("planted");
    }),
    SEED,
  );
});

test.each([
  ["only text", () => Secret.join("a", "b"), "at least one Secret"],
  ["a number", () => Secret.join(Secret.fromEnv("A"), 1 as never), "takes strings"],
  ["a password in its text", () => Secret.join("postgresql://bi:hunter22@db/", Secret.fromEnv("A")), "Secret"],
  ["text to encode", () => Secret.urlEncoded("text" as never), "must be a Secret"],
])("%s is refused", (_, make, message) => expect(make).toThrow(message));
