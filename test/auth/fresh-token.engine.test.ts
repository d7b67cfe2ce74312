import { NullProvider } from "@cdktf/provider-null/lib/provider";
import { Resource as NullResource } from "@cdktf/provider-null/lib/resource";
import { DataResource, TerraformOutput, TerraformSelf, TerraformStack, TerraformVariable } from "cdktf";
import { Script, ScriptResource, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { Api } from "../support/api";
import { startOidc } from "../support/oidc";
import { until } from "../support/waiting";
import { CREATE, CURL, DESTROY, ONE_ENGINE, type Scope, track, world } from "../support/world";

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("after the token has expired, a replace, a saved plan and another folder can each destroy", async () => {
    const { code, deployment, env } = await world(engine);
    const oidc = await startOidc(4);
    const api = await Api.start(oidc.accepts);
    env.CLIENT_SECRET = oidc.secret;
    const named =
      (name: string) =>
      ({ stack, thing }: Scope) => {
        const source = TokenSource.oauth2({
          tokenUrl: oidc.tokenUrl,
          clientId: "my-app",
          clientSecret: Secret.fromEnv("CLIENT_SECRET"),
        });
        const auth = new TokenBroker(stack, "oidc", { source });
        thing("a", { auth, inputs: { api: api.url, name } });
        thing("b", { auth, inputs: { api: api.url } });
      };
    await code(named("first")).deploy();
    await oidc.expiry();
    await code(named("second")).deploy();
    expect(api.names()).toEqual(["b", "second"]);

    const { file } = await deployment.plan({ args: ["-destroy", "-target=terraform_data.b_create"] });
    await oidc.expiry();
    await deployment.run(["apply", file]);
    expect(api.names()).toEqual(["second"]);

    const elsewhere = track(deployment.freshCheckout());
    await oidc.expiry();
    await elsewhere.destroy();
    expect(api.names()).toEqual([]);
    expect(oidc.issued.length).toBeGreaterThanOrEqual(4);
    for (const place of [deployment, elsewhere]) expect(place).not.toContainSecret(oidc.secret, ...oidc.issued);
  });

  test("the server's id reaches a dependant and destroy, and a new client secret changes no plan", async () => {
    const { apply, api, deployment, tokens, env } = await world(engine);
    await apply(({ thing, stack }) => {
      const parent = thing("parent");
      thing("child", { inputs: { link: `/things/${parent.outputs.id}` } });
      new TerraformOutput(stack, "id", { value: parent.outputs.id });
    });
    expect(api.things.get("id-2")).toMatchObject({ name: "child", link: "/things/id-1" });
    expect(await deployment.outputs()).toEqual({ id: "id-1" });

    env.CLIENT_SECRET = tokens.clientSecret = "a-rotated-client-secret";
    expect((await deployment.plan()).output).toContain("No changes.");
    expect(tokens.attempts).toBe(1);
    await deployment.destroy();
    expect(api.takeWrites()).toEqual(["DELETE child", "DELETE parent"]);
  });

  test("twenty parallel resources log in once", async () => {
    const { code, api, tokens } = await world(engine, { delay: 0.3 });
    const deployment = code(({ thing }) => Array.from({ length: 20 }, (_, index) => thing(`t${index}`)));
    await deployment.deploy({ args: ["-parallelism=20"] });
    expect([api.things.size, tokens.attempts]).toEqual([20, 1]);
    await deployment.destroy({ args: ["-parallelism=20"] });
    expect([api.things.size, tokens.attempts]).toEqual([0, 2]);
  });

  test("a provisioner gives a null_resource and a terraform_data a fresh token at destroy", async () => {
    const { code, api, tokens, credentials } = await world(engine);
    const deployment = code(({ stack, auth }) => {
      new NullProvider(stack, "null");
      const steps = (id: string, name: string) => [
        auth.provisioner({ script: Script.sh(CREATE), inputs: { api: api.url, name } }),
        auth.provisioner({
          when: "destroy",
          script: Script.sh(`${CURL} -X DELETE "$API/things/$INPUT_ID"`),
          inputs: { id },
          env: { API: api.url },
        }),
      ];
      const first = new NullResource(stack, "legacy", {
        triggers: { id: "id-1", name: 'a "$HOME"' },
        provisioners: steps(TerraformSelf.getString("triggers.id"), TerraformSelf.getString("triggers.name")),
      });
      new DataResource(stack, "data", {
        input: { id: "id-2" },
        dependsOn: [first],
        provisioners: steps(TerraformSelf.getString("input.id"), "${b}"),
      });
    });
    await deployment.deploy();
    expect(api.names()).toEqual(["${b}", 'a "$HOME"']);
    expect((await deployment.run(["graph"])).output).toMatch(/null_resource\.legacy.* -> .*terraform_data\.auth/);
    tokens.expireAll();
    await deployment.destroy();
    expect(api.names()).toEqual([]);
    expect(deployment).not.toContainSecret(...credentials());
  });
});

test("a token that expires between resources, or inside one script, is renewed", async () => {
  const { apply, tokens } = await world("terraform", { lifetime: 4 });
  const writes = await apply(({ thing }) => {
    const first = thing("first", { create: Script.sh(`${CREATE}\nsleep 4.2`) });
    thing("second", { dependsOn: [first] });
    thing("long", {
      create: Script.sh(`old=$ACCESS_TOKEN\nsleep 6\n. "$TOKEN_ENV_FILE"\n[ "$old" != "$ACCESS_TOKEN" ]\n${CREATE}`),
    });
  });
  expect(writes.sort()).toEqual(["POST first", "POST long", "POST second"]);
  expect(tokens.attempts).toBeLessThan(12);
});

test("scripts that get a 401 share one forced renewal", async () => {
  const { code, api, tokens } = await world();
  let waiting = 0;
  api.intercept = async ({ method }) => {
    if (method !== "GET") return undefined;
    if (++waiting === 5) tokens.expireAll();
    await until(() => waiting === 5);
    return [200, {}];
  };
  const create = Script.bash(`${CURL} "$INPUT_API/wait"\n${CREATE} || { . "$TOKEN_RENEW_FILE"; ${CREATE}; }`);
  await code(({ thing }) => ["a", "b", "c", "d", "e"].map((id) => thing(id, { create }))).deploy();
  expect([api.things.size, tokens.attempts]).toEqual([5, 2]);
});

test("one broker serves two stacks, with settings that are references, and shows in the graph", async () => {
  const { code, api, tokens, env, deployment } = await world();
  env.TF_VAR_token_url = tokens.tokenUrl;
  code(({ app, stack, thing }) => {
    const tokenUrl = new TerraformVariable(stack, "token_url", { type: "string" }).stringValue;
    const source = TokenSource.oauth2({
      tokenUrl,
      clientId: tokens.clientId,
      clientSecret: Secret.fromEnv("CLIENT_SECRET"),
    });
    const auth = new TokenBroker(stack, "shared", { source });
    const { outputs } = thing("a", { auth });
    const inputs = { api: api.url, name: "b", parent: outputs.id };
    new ScriptResource(new TerraformStack(app, "edge"), "b", {
      auth,
      inputs,
      outputs: { id: Type.string },
      create: Script.sh(CREATE),
      destroy: Script.sh(DESTROY),
    });
  });
  await deployment.deploy();
  expect(api.things.get("id-2")).toMatchObject({ name: "b", parent: "id-1" });
  expect((await deployment.run(["graph"], { stack: "prod" })).output).toContain(
    '"terraform_data.a_create" -> "terraform_data.shared"',
  );
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});

test("a move from staging to prod sends each API only its own token", async () => {
  const [staging, prod] = [await world(), await world()];
  staging.env.PROD_SECRET = prod.tokens.clientSecret;
  await staging.apply(({ thing }) => thing("a"));
  await staging.apply(({ thing, stack }) => {
    const source = TokenSource.oauth2({
      tokenUrl: prod.tokens.tokenUrl,
      clientId: prod.tokens.clientId,
      clientSecret: Secret.fromEnv("PROD_SECRET"),
    });
    thing("a", { auth: new TokenBroker(stack, "auth", { source }), inputs: { api: prod.api.url } });
  });
  expect([staging.api.names(), prod.api.names()]).toEqual([[], ["a"]]);
  expect(JSON.stringify(staging.api.seen)).not.toContainSecret(...prod.tokens.issued);
});
