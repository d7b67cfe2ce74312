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

test("a function's fetch sends a FormData that a server can read", async () => {
  const files = new Map<string, string>();
  const { url } = await serve(async ({ headers, body }) => {
    const form = await new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
    const file = form.get("file") as File;
    return (files.set(file.name, await file.text()), [201, {}]);
  });
  const body = new FormData();
  body.set("file", new Blob(["one\ntwo"]), "a.txt");
  await runStep({ create: async ({ fetch }) => void (await fetch(url, { method: "POST", body })) }, "create", {
    inputs: {},
  });
  expect([...files]).toEqual([["a.txt", "one\ntwo"]]);
});
