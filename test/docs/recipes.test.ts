// The recipes of the manual that no other test is written from.
import { runStep } from "cdktf-scripted/testing";
import { restObject } from "../support/agent";
import { runSample } from "../support/samples";
import { serve } from "../support/http";

test("the recipe for GraphQL creates, reads, updates and destroys, and takes errors for a failure", async () => {
  let props: object;
  runSample("rest-resource.md", "### If the API is GraphQL", {
    stack: {},
    api: { resource: (...args) => (props = args[2]) },
  });
  const server = { host: null as object, isLocked: false };
  const object = await restObject({ ...props, read: true, retry: 1 }, ({ body }) => {
    const { query, variables } = JSON.parse(body);
    if (server.isLocked && query.startsWith("mutation")) return [200, { data: null, errors: [{ message: "locked" }] }];
    if (/addHost|setHost/.test(query)) server.host = { id: variables.id ?? "h1", name: variables.name };
    if (query.includes("deleteHost") && variables.id === "h1") server.host = null;
    return [200, { data: query.includes("deleteHost") ? { deleteHost: true } : { host: server.host } }];
  });
  await object.create();
  await object.update({ body: { name: "db" } });
  expect([server.host, (await object.look()).drifted]).toEqual([{ id: "h1", name: "db" }, []]);
  server.isLocked = true;
  await expect(object.destroy()).rejects.toThrow("locked");
  server.isLocked = false;
  await object.destroy();
  expect([server.host, (await object.look()).gone]).toEqual([null, true]);
});

test("the recipe for an upload sends a form that a server can read, and fails with the server", async () => {
  const module = { exports: {} as { create: () => unknown; destroy: () => unknown } };
  runSample("functions.md", "## If the API takes a multipart upload", { module });
  const files = new Map<string, string>();
  const { url } = await serve(async ({ method, url: path, headers, body }) => {
    if (method === "DELETE") return [files.delete(path.split("/")[2]) ? 204 : 404];
    const form = await new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
    const file = form.get("file") as File;
    return files.has(file.name) ? [409] : (files.set(file.name, await file.text()), [201, { id: file.name }]);
  });
  const inputs = { api: url, name: "a.txt", content: "one\ntwo" };
  const outputs = (await runStep(module.exports, "create", { inputs })) as { id: string };
  expect([...files]).toEqual([["a.txt", "one\ntwo"]]);
  await expect(runStep(module.exports, "create", { inputs })).rejects.toThrow("409");
  await runStep(module.exports, "destroy", { inputs, outputs });
  expect(files.size).toBe(0);
});
