// Following the advice of a synth error replaces nothing, and takes the plain value out of state.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type App, Fn, TerraformIterator, TerraformStack } from "cdktf";
import {
  Output,
  RestApi,
  RestResource,
  Script,
  ScriptResource,
  Secret,
  TokenBroker,
  TokenSource,
  trackRemovals,
  Type,
} from "cdktf-scripted";
import { Deployment, TokenServer } from "cdktf-scripted/testing";
import { program } from "../fixtures/plain-values/program";
import { Api } from "../support/api";
import { afterTest, scratchFolder, writeFiles } from "../support/clean-up";
import { actionsIn, ENGINES, failure, ONE_ENGINE, type Scope, track, unwrapped, world } from "../support/world";

const PLANTED = ["client-secret", "env-token", "input-password", "header-token", "body-password", "output-token"].map(
  (name) => `planted-${name}`,
);
const RELEASES = ["ed334bb", "d1debaf", "744cb79"];

async function released(release: string, engine: string) {
  const tokens = await TokenServer.start();
  afterTest(() => tokens.close());
  tokens.clientSecret = "planted-client-secret";
  const api = await Api.start((header) => tokens.accepts(header) || /^Bearer planted-(env|header)-token$/.test(header));
  api.add({ name: "script" });
  api.add({ name: "rest", parent: "id-1", config: { user: "ci", password: "planted-body-password" } });
  api.add({ name: "unversioned", parent: "id-2" });
  const env = {
    CLIENT_SECRET: "planted-client-secret",
    API_TOKEN: "planted-env-token",
    HEADER: "Bearer planted-header-token",
    PW: "planted-body-password",
    SEAL_KEY: "a-key-that-seals-the-token",
  };
  const deployment = track(new Deployment({ engine, project: scratchFolder(), env }));
  const fixture = (name: string) => readFileSync(join(__dirname, "../fixtures/plain-values", release, name), "utf8");
  writeFiles(deployment.folder, {
    "scripted.lock.json": fixture("scripted.lock.json"),
    "states/prod.tfstate": fixture("prod.tfstate")
      .replaceAll("http://127.0.0.1:1/token", tokens.tokenUrl)
      .replace(/http:\/\/127\.0\.0\.1:2(?=[\\"])/g, api.url),
  });
  return { api, tokens, deployment, state: () => readFileSync(join(deployment.folder, "states/prod.tfstate"), "utf8") };
}

/** The fixture's program, as its errors say to write it. */
function mended(app: App, api: string, url: string) {
  const stack = new TerraformStack(app, "prod");
  const form = {
    grant_type: "client_credentials",
    client_id: "test-client",
    client_secret: Secret.fromEnv("CLIENT_SECRET"),
  };
  const auth = new TokenBroker(stack, "auth", { source: TokenSource.http({ url, form }) });
  const curl = 'curl -fsS -H "Authorization: Bearer $API_TOKEN"';
  const password = { value: Secret.fromEnv("PW"), version: "1" };
  const script = new ScriptResource(stack, "script", {
    auth: new TokenBroker(stack, "token", { source: TokenSource.fromEnv("API_TOKEN"), variable: "API_TOKEN" }),
    inputs: { api, name: "script" },
    secrets: { password },
    outputs: { id: Type.string, token: Output.sealed(Secret.fromEnv("SEAL_KEY")) },
    create: Script.sh(`${curl} -d @"$INPUTS_FILE" "$INPUT_API/things" > "$OUTPUTS_FILE"`),
    destroy: Script.sh(`${curl} -X DELETE "$INPUT_API/things/$OUTPUT_ID"`),
  });
  const rest = new RestResource(stack, "rest", {
    baseUrl: api,
    headers: { Authorization: Secret.fromEnv("HEADER") },
    path: "/things",
    body: { name: "rest", parent: script.outputs.id, config: { user: "ci" } },
    secrets: { password: { ...password, at: "config.password" } },
  });
  new RestResource(stack, "unversioned", {
    auth,
    baseUrl: api,
    path: "/things",
    methods: { update: false },
    body: { name: "unversioned", parent: rest.outputs.id },
    secrets: { password: { value: password.value, rotateOnChange: true } },
  });
}

describe.each(RELEASES.map((release, at) => [release, ENGINES[at]]))(
  "plain credentials in a state of %s, on %s",
  (release, engine) => {
    test("the advice replaces nothing, takes every value out of state, and the objects can be destroyed", async () => {
      const { api, tokens, deployment, state } = await released(release, engine);
      expect(() => deployment.synth((app) => program(app, api.url, tokens.tokenUrl))).toThrow("rotate it");
      const plan = await deployment.synth((app) => mended(app, api.url, tokens.tokenUrl)).plan();
      expect(actionsIn(plan)).toEqual(["update prod/rest"]);
      expect(JSON.stringify(plan.diff)).not.toContainSecret(...PLANTED);
      expect(await deployment.run(["apply", plan.file])).toMatchObject({ exitCode: 0 });
      expect([api.takeWrites(), api.things.get("id-2").config]).toEqual([
        ["PUT rest"],
        { user: "ci", password: "planted-body-password" },
      ]);
      expect(state()).not.toContainSecret(...PLANTED);

      const fresh = track(deployment.freshCheckout());
      expect((await fresh.plan()).changes).toEqual({});
      await fresh.destroy();
      expect([api.names(), fresh.transcript]).toEqual([[], expect.not.stringContaining("planted")]);
    });

    test("its objects are destroyed from state and lock file alone", async () => {
      const { api, deployment } = await released(release, engine);
      await deployment.synth((app) => trackRemovals(new TerraformStack(app, "prod"))).deploy();
      expect(api.writes).toEqual(["DELETE unversioned", "DELETE rest", "DELETE script"]);
    });
  },
);

const PASSWORD = "planted-moved-password";
const plain = { inputs: { password: Fn.nonsensitive(PASSWORD) } };
const moved = (version = "1") => ({ secrets: { password: { value: Secret.fromEnv("PW"), version } } });

async function withPassword(engine?: string) {
  const all = await world(engine);
  all.env.PW = PASSWORD;
  return all;
}

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a password leaves keys that have no update, and nothing under them is replaced until its version changes", async () => {
    const { apply, state, deployment } = await withPassword(engine);
    const keyed =
      (props: { inputs?: object }, preventDestroy = true) =>
      ({ thing }: Scope) => {
        const forEach = TerraformIterator.fromList(["x"]);
        const parent = thing("a", {
          ...props,
          forEach,
          preventDestroy,
          inputs: { ...props.inputs, name: forEach.key },
        });
        thing("child", { inputs: { parent: parent.at("x").outputs.id } });
      };
    await apply(keyed(plain));
    expect([await apply(keyed(moved() as object)), state().includes(PASSWORD)]).toEqual([[], false]);
    expect(unwrapped(deployment.transcript)).toContain("[secret-moved]");
    expect(await apply(keyed(moved("2") as object, false))).toEqual([
      "DELETE child",
      "DELETE x",
      "POST x",
      "POST child",
    ]);
  });

  test("a move in the same deploy as a replace, which only the apply can tell from none, leaves one recorded object", async () => {
    const { apply, api, deployment, state } = await withPassword(engine);
    const under =
      (tier: number, props: { inputs?: object }) =>
      ({ thing }: Scope) => {
        const parent = thing("parent", { inputs: { tier }, outputs: { id: Type.string, name: Type.string } });
        thing("a", { ...props, inputs: { ...props.inputs, parent: parent.outputs["name"] } });
      };
    await apply(under(1, plain));
    await apply(under(2, moved() as object));
    expect([api.names(), state().includes(PASSWORD), (await deployment.plan()).changes]).toEqual([
      ["a", "parent"],
      false,
      {},
    ]);
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });

  test("marking an output of a resource that has no update replaces nothing, and sealing it takes it out of state", async () => {
    const { apply, api, env, state, deployment } = await world(engine);
    env.SEAL_KEY = "a-key-that-seals-the-token";
    api.present = (thing) => ({ token: "planted-output-token", ...thing });
    const marked =
      (token: Type | Output) =>
      ({ thing, rest, stack, auth }: Scope) => {
        const outputs = { id: Type.string, token };
        const made = thing("a", { outputs } as object);
        rest("b", { outputs, read: false, methods: { update: false } });
        new RestApi({ auth, baseUrl: api.url }).call(stack, "call", {
          path: "/things",
          body: { name: "call" },
          outputs,
        });
        thing("child", { inputs: { parent: made.outputs.id } });
        const value: unknown = made.outputs["token"];
        if (value instanceof Secret) rest("user", { secrets: { data: { value } } });
      };
    await apply(marked(Output.plain(Type.string)));
    expect(await apply(marked(Output.sensitive(Type.string)))).toEqual([]);
    expect((await deployment.plan()).output).not.toContain("planted");
    api.present = (thing) => thing;
    expect(await apply(marked(Output.sealed(Secret.fromEnv("SEAL_KEY"))))).toEqual(["POST user"]);
    expect([api.things.get("id-5").data, (await deployment.plan()).changes]).toEqual(["planted-output-token", {}]);
    expect(state()).not.toContainSecret("planted-output-token");
  });
});

test.each(["missing", "tainted"])(
  "a run that left the create block %s while it took a password out is finished elsewhere",
  async (how) => {
    const { apply, state, deployment, code } = await withPassword();
    await apply(({ thing }) => thing("a", plain));
    await apply(({ thing }) => thing("a", moved()));
    const stopped = JSON.parse(state());
    const { instances } = stopped.resources.find(({ name }) => name === "a_create");
    if (how === "missing") instances.pop();
    else instances[0].status = "tainted";
    writeFileSync(join(deployment.folder, "states/prod.tfstate"), JSON.stringify(stopped));
    const fresh = code(({ thing }) => thing("a", moved()), track(deployment.freshCheckout()));
    expect(actionsIn(await fresh.plan())).toEqual([]);
    expect(await fresh.deploy()).not.toMatch(/(create|destroy) script/);
    expect([(await fresh.plan()).changes, await fresh.destroy()]).toEqual([
      {},
      expect.stringContaining("destroy script exit 0"),
    ]);
  },
);

test("a key in the query of an address, and a header of an object that fails to be read, leave state too", async () => {
  const { apply, api, env, state } = await world();
  env.HEADER = "planted-second-key";
  const path = `/things?v=1&api_key=${Fn.nonsensitive("planted-query-key")}`;
  await apply(({ rest }) =>
    rest("a", { read: true, path, headers: { "X-Api-Key": Fn.nonsensitive("planted-first-key") } }),
  );
  api.intercept = ({ headers }) => (headers["x-api-key"] === env.HEADER ? undefined : [403]);
  const secrets = { secrets: { password: { value: Secret.fromEnv("HEADER"), version: "1" } } };
  const mendedProps = {
    read: true,
    path: "/things?v=1",
    headers: { "X-Api-Key": Secret.fromEnv("HEADER") },
    ...secrets,
  };
  expect(await apply(({ rest }) => rest("a", mendedProps))).toEqual(["PUT a"]);
  expect(state()).not.toContainSecret("planted-query-key", "planted-first-key");
});

test("only what has moved is taken over: another new secret, or a password that a body drops, still replaces", async () => {
  const { apply } = await withPassword();
  const { password } = moved().secrets;
  const code =
    (isAfter: boolean) =>
    ({ thing, rest }: Scope) => {
      const body = isAfter ? {} : plain.inputs;
      const renamed = thing("renamed", { inputs: body, secrets: isAfter ? { pw: password } : {} });
      const added = thing("added", {
        inputs: body,
        secrets: isAfter ? { password, key: password } : {},
        dependsOn: [renamed],
      });
      rest("dropped", { body, methods: { update: false }, dependsOn: [added] });
    };
  await apply(code(false));
  expect(await apply(code(true))).toEqual(["DELETE dropped", "DELETE added", "POST added", "POST dropped"]);
});

test.each(ONE_ENGINE)("%s: a password leaves an input that is ignored, which stays ignored", async (engine) => {
  const { apply, api, state, deployment } = await withPassword(engine);
  const ignored =
    (config: object, secrets = {}) =>
    (scope: Scope) =>
      scope.rest("a", { read: true, body: { config }, ignoreChanges: ["config"], secrets });
  const secrets = { password: { ...moved().secrets.password, at: "config.password" } };
  await apply(ignored({ size: 1, ...plain.inputs }));
  await apply(ignored({ size: 1 }, secrets));
  expect([state().includes(PASSWORD), api.only().config]).toEqual([false, { size: 1, password: PASSWORD }]);
  await apply(ignored({ size: 2 }, secrets));
  expect([api.writes, (await deployment.plan()).changes]).toEqual([[], {}]);
});

test("a key leaves the path of a resource that has only create and destroy, and is from an earlier release", async () => {
  const { apply, state, lockFile } = await world();
  const at = (path: string) => (scope: Scope) => scope.rest("a", { path, methods: { update: false } });
  await apply(at(`/things?api_key=${Fn.nonsensitive(PASSWORD)}`));
  writeFileSync(lockFile, readFileSync(lockFile, "utf8").replace(/"format": \d/, '"format": 3'));
  expect([await apply(at("/things")), state().includes(PASSWORD)]).toEqual([[], false]);
});

test("an output is not sealed without its key, and the plan says so", async () => {
  const { apply, code, api } = await world();
  const named =
    (name: Type | Output) =>
    ({ thing }: Scope) =>
      thing("a", { outputs: { id: Type.string, name } } as object);
  await apply(named(Type.string));
  expect(await failure(code(named(Output.sealed(Secret.fromEnv("SEAL_KEY")))).deploy())).toContain(
    "SEAL_KEY is not set",
  );
  expect([api.writes, api.names()]).toEqual([[], ["a"]]);
});
