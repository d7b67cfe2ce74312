import { join } from "node:path";
import { RestApi, Upload } from "cdktf-scripted";
import { requestsOf } from "cdktf-scripted/testing";
import { typeErrors } from "../support/compile";
import { newStack } from "../support/synth";
import { ApiProject, classesIn } from "./api-project";

const [text, binary] = [{ type: "string" }, { type: "string", format: "binary" }];
const taking = (type: string, schema?: object) => ({ requestBody: { content: { [type]: { schema } } } });
const reply = {
  responses: { 200: { content: { "application/json": { schema: { properties: { id: text, name: text } } } } } },
};
const paths = {
  "/images": {
    post: {
      ...taking("multipart/form-data", { required: ["file"], properties: { name: text, file: binary } }),
      ...reply,
    },
  },
  "/images/{id}": {
    get: reply,
    delete: reply,
    patch: { ...taking("application/json", { properties: { name: text } }), ...reply },
  },
  "/policies/{name}": { put: { ...taking("application/wasm"), ...reply }, get: reply, delete: reply },
};

test("an operation that takes a file, as a field or as its body, gives a class that takes an Upload", async () => {
  const project = await new ApiProject({ openapi: "3.0.0", paths }).accept(
    "Image=POST /images",
    "Policy=PUT /policies/{name}",
  );
  const { Image, Policy } = classesIn(project.code);
  const { stack } = newStack({ logo: "bytes" });
  const [api, file] = [new RestApi({ baseUrl: "https://api.example" }), Upload.fromFile("logo")];
  const image = requestsOf(new Image(stack, "image", { api, body: { name: "logo", file } }));
  expect([image.create.headers["content-type"], image.update.body]).toEqual([
    expect.stringContaining("multipart/form-data"),
    { name: "logo" },
  ]);
  const policy = requestsOf(new Policy(stack, "policy", { api, params: { name: "a" }, body: file }));
  expect(JSON.stringify(policy.create)).toMatch(/PUT.*application\/wasm.*logo \(5 bytes/);

  const use = (
    value: string,
  ) => `import { Upload } from "cdktf-scripted"; import type { ImageBody, PolicyBody } from "./apis/shop";
export const bodies: [ImageBody, PolicyBody] = [{ file: ${value} }, ${value}]; void Upload;`;
  const errorsWith = (value: string) => typeErrors(new Map([[join(project.folder, "use.ts"), use(value)]]), []);
  expect([errorsWith('Upload.fromFile("logo")').length, errorsWith('"logo"').length]).toEqual([0, 2]);
});
