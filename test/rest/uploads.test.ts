import { RestResource, Secret, Upload } from "cdktf-scripted";
import fc from "fast-check";
import { encodeBody } from "../../lib/drivers/rest/encodings";
import { uploadText } from "../../lib/state/upload";
import { awkwardText, SEED } from "../support/awkward";
import { newStack } from "../support/synth";

test("whatever a name, a value or a file holds, Node's own parser finds just those in a multipart body", async () => {
  // A parser cannot tell these from the escapes that browsers write.
  const name = awkwardText.filter((text) => !/%(?:22|0[ad])|\\/i.test(text)).map((text) => `n${text}`);
  await fc.assert(
    fc.asyncProperty(name, name, awkwardText, fc.uint8Array(), async (field, filename, value, bytes) => {
      const file = uploadText({ name: filename, size: bytes.length, sha256: "0".repeat(64), contentType: "image/png" });
      const { type, body } = encodeBody({ [field]: `v${value}`, file, text: file }, "multipart", ["file"]);
      const sent = new Blob([body].flat().map((part) => (typeof part === "string" ? part : bytes)));
      const form = await new Response(sent, { headers: { "content-type": type } }).formData();
      const got = form.get("file") as File;
      expect([...form.keys()]).toEqual([field, "file", "text"]);
      expect([form.get(field), form.get("text"), got.name, got.type]).toEqual([
        `v${value}`,
        file,
        filename,
        "image/png",
      ]);
      expect(Buffer.from(await got.arrayBuffer()).equals(bytes)).toBe(true);
    }),
    SEED,
  );
});

const file = () => Upload.fromFile("my logo.png");
const secrets = { key: { value: Secret.fromEnv("KEY"), version: "1" } };

test.each([
  ["a missing file", { body: Upload.fromFile("logo.png") }, 'uploads "logo.png", which does not exist'],
  ["a folder", { body: Upload.fromFile(".") }, "is no file"],
  ["a file in a JSON body", { body: { file: file() } }, 'create needs encoding: "multipart"'],
  ["a whole file as multipart", { body: file(), encoding: "multipart" }, "its body is a file"],
  ["a secret beside a whole file", { body: file(), secrets }, 'no place for "secrets"'],
  ["a file in a path", { body: { file: file() }, encoding: "multipart", path: "/{body.file}" }, "would name an Upload"],
])("%s is a synth error", (_, props, message) => {
  const { stack } = newStack({ "my logo.png": "bytes" });
  expect(() => new RestResource(stack, "a", { baseUrl: "https://api.example", path: "/a", ...props } as never)).toThrow(
    message,
  );
});
