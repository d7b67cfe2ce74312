import { TerraformIterator, TerraformVariable } from "cdktf";
import { cliIn } from "../support/cli";
import { ONE_ENGINE, type Scope, world } from "../support/world";

test.each(ONE_ENGINE)(
  "%s: values come from a plan, state stays as it is, and its object is not taken for a scratch one",
  async (engine) => {
    const { code, api, deployment, env, state } = await world(engine);
    Object.assign(env, { TF_VAR_url: api.url, TERRAFORM_BINARY_NAME: engine });
    const define = (hasChild: boolean) => (scope: Scope) => {
      const baseUrl = new TerraformVariable(scope.stack, "url", { type: "string" }).stringValue;
      const parent = scope.rest("parent", { baseUrl, read: true });
      const forEach = TerraformIterator.fromList(["a", "b"]);
      if (hasChild)
        scope.rest("child", { baseUrl, read: true, forEach, body: { parent: parent.outputs.id, key: forEach.key } });
    };
    const verify = (name: string, create: string) => cliIn(deployment, ["verify", name, "--create", create], { env });
    code(define(true));
    expect((await verify("prod/child", "{}")).stderr).toContain("it refers to what is not deployed yet");
    await code(define(false)).deploy();
    const before = state();
    code(define(true));
    expect((await verify('prod/child["b"]', '{"name":"scratch"}')).status).toBe(0);
    expect(JSON.parse(api.seen.findLast(({ method }) => method === "POST").body)).toEqual({
      name: "scratch",
      parent: "id-1",
      key: "b",
    });

    // It has no list, and gives the object that it has for the same create.
    api.intercept = ({ method }) => (method === "POST" ? [200, api.only()] : undefined);
    expect((await verify("prod/parent", "{}")).status).toBe(1);
    expect([api.names(), state()]).toEqual([["parent"], before]);
  },
);
