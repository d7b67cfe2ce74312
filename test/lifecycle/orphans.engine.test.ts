import { Script } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { DESTROY, ENGINES, failure, read, world } from "../support/world";

const MODULE = `variable "in" {}
resource "terraform_data" "early" {
  triggers_replace = var.in
  lifecycle {
    create_before_destroy = true
  }
}`;

test.each(ENGINES)(
  "%s: create_before_destroy from a module stops a replace that would orphan, and names a way out",
  async (engine) => {
    const { code, api, deployment, project } = await world(engine);
    writeFiles(project, { "module/main.tf": MODULE });
    const sized = (size: number) =>
      code(({ thing, stack }) =>
        stack.addOverride("module.m", { source: `${project}/module`, in: thing("a", { inputs: { size } }).outputs.id }),
      );
    await sized(1).deploy();
    const [, flag] = /would orphan \{"id":"id-1"\}.*(-target=\S+)\. Nothing was created. \[would-orphan\]/.exec(
      await failure(sized(2).deploy()),
    );
    await deployment.destroy({ args: [flag.replaceAll("'", "")] });
    await deployment.deploy();
    expect(api.writes).toEqual(["POST a", "DELETE a", "POST a"]);
  },
);

test("a tainted record stops a plan that has the look-up, and a destroy deletes its object", async () => {
  const { code, deployment, api } = await world();
  await code(({ thing }) => [thing("plain"), thing("reading", { read })]).deploy();
  for (const name of ["plain", "reading"]) await deployment.run(["taint", `terraform_data.${name}`]);
  code(({ thing }) => [thing("plain", { inputs: { size: 2 } }), thing("reading", { read, inputs: { size: 2 } })]);
  expect(await failure(deployment.plan())).toMatch(
    /prod\/reading: its record is tainted.*terraform untaint.*\[would-orphan\]/,
  );
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});

test("a destroy script whose line ends are bare CRs runs as meant", async () => {
  const { apply, api, project, deployment } = await world();
  writeFiles(project, { "destroy.sh": `#!/bin/sh\n# Deletes it.\n${DESTROY}\n`.replaceAll("\n", "\r") });
  await apply(({ thing }) => [
    thing("a", { destroy: Script.file("destroy.sh") }),
    thing("b", { destroy: Script.sh(`# Inline.\r${DESTROY}`) }),
  ]);
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});
