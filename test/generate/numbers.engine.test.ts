import { Fn, TerraformStack } from "cdktf";
import { RestApi } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import { serve } from "../support/http";
import { track } from "../support/world";
import { ApiProject, classesIn } from "./api-project";
import { collection, documentOf, integer, list, object, string } from "./documents";

const LONG = "9007199254740993";
const LONGER = "123456789012345678901234567890";

test("an id reaches the API as an exact number wherever the document wants one, and as a text elsewhere", async () => {
  // Texts, since JSON.parse would round the ids.
  const held = new Map<string, string>();
  const { url, seen } = await serve(({ method, url: path, body }) => {
    const at = method === "POST" ? `${path}/${LONG}` : path;
    if (method === "POST" || method === "PATCH") held.set(at, `{"id":${LONG},${body.slice(1)}`);
    if (method === "DELETE") return (held.delete(at), [204, ""]);
    return held.has(at) ? [200, held.get(at), { "content-type": "application/json" }] : [404, {}];
  });
  const fields = {
    database: integer,
    label: string,
    owners: list(integer),
    sources: list(integer),
    link: object({ to: integer }),
  };
  const project = await new ApiProject(
    documentOf({
      ...collection("/databases", object({ name: string }), object({ id: integer, name: string })),
      ...collection("/tables", object(fields), object({ id: integer, ...fields })),
    }),
  ).accept("Database=POST /databases", "Table=POST /tables");
  const { Database, Table } = classesIn(project.code);
  const deployment = track(new Deployment({ project: project.folder }));
  const api = new RestApi({ baseUrl: url });
  const synth = (digits: string) =>
    deployment.synth((app) => {
      const stack = new TerraformStack(app, "prod");
      const { id } = new Database(stack, "db", { api, body: { name: "sales" } }).outputs;
      const body = {
        database: id,
        label: id,
        link: { to: id },
        owners: [id, digits, 3],
        sources: Fn.split(",", `${id},4`),
      };
      new Table(stack, "table", { api, body });
    });
  const table = (digits: string) =>
    `{"id":${LONG},"database":${LONG},"label":"${LONG}","link":{"to":${LONG}},"owners":[${LONG},${digits},3],"sources":[${LONG},4]}`;

  for (const digits of ["7", LONGER]) {
    await synth(digits).deploy();
    expect(held.get(`/tables/${LONG}`)).toBe(table(digits));
    expect((await deployment.plan()).changes).toEqual({});
  }
  expect(seen.map(({ method }) => method).filter((method) => method !== "GET")).toEqual(["POST", "POST", "PATCH"]);
  await deployment.destroy();
  expect(held.size).toBe(0);
});
