import { TerraformStack } from "cdktf";
import { RestApi, Secret } from "cdktf-scripted";
import { Deployment } from "cdktf-scripted/testing";
import { Collections } from "../support/collections";
import { track } from "../support/world";
import { ApiProject, classesIn } from "./api-project";
import { boolean, collection, documentOf, object, operation, string } from "./documents";

test("as proposed, a field that only create takes stops the apply; once confirmed, adding or dropping it replaces", async () => {
  const server = await Collections.start();
  server.intercept = (request) => {
    const [status, reply] = server.handle(request) as [number, object];
    return [status, { ...reply, token: "planted-issued-token" }];
  };
  const fields = { name: string, password: string };
  const paths = collection(
    "/repos",
    object({ ...fields, seeded: boolean }),
    object({ id: string, name: string, token: string }),
  );
  paths["/repos/{id}"].patch = operation(object(fields));
  const project = await new ApiProject(documentOf(paths)).accept("Repo=POST /repos");
  const deployment = track(new Deployment({ project: project.folder, env: { PASSWORD: "planted-password" } }));
  const apply = async (body: object) => {
    const { Repo } = classesIn(project.code);
    const secrets = { password: { value: Secret.fromEnv("PASSWORD"), version: "1" } };
    const api = new RestApi({ baseUrl: server.url });
    await deployment.synth((app) => new Repo(new TerraformStack(app, "prod"), "repo", { api, body, secrets })).deploy();
    return [...server.objects.values()];
  };
  await apply({ name: "shop" });
  await expect(apply({ name: "store", seeded: true })).rejects.toThrow("not-written");
  expect([...server.objects.values()]).toEqual([{ id: "1", name: "shop", password: "planted-password" }]);

  project.edit(({ resources }) => (resources.Repo.replaceOn = ["seeded"]));
  await project.mustRun();
  expect(await apply({ name: "store", seeded: true })).toMatchObject([{ id: "2" }]);
  expect(await apply({ name: "store" })).toMatchObject([{ id: "3" }]);
  expect(deployment).not.toContainSecret("planted-password", "planted-issued-token");
});
