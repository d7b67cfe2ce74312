import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator, TerraformOutput } from "cdktf";
import { Output, Script, Secret, TokenBroker, TokenSource, trackRemovals, Type } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import {
  actionsIn,
  CREATE,
  CURL,
  DESTROY,
  failure,
  ONE_ENGINE,
  read,
  type Scope,
  track,
  UPDATE,
  update,
  world,
} from "../support/world";

const KEY = "planted-api-key-0123";
const noisy = (script: string) => Script.sh(`${script}\ncat "$OUTPUTS_FILE"`);

/** Makes the API know its things by name. */
function byName(api) {
  api.intercept = (request) => {
    const name = request.url.split("/")[2];
    const [id] = [...api.things].find(([, thing]) => thing.name === name) ?? [];
    return request.method === "POST" ? undefined : api.handle({ ...request, url: `/things/${id}` });
  };
}

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a rename is followed by outputs, dependants, later steps and destroy, and replaces nothing", async () => {
    const { code, api, deployment } = await world(engine);
    byName(api);
    const named = (name: string) =>
      code(({ rest, stack }) => {
        const outputs = { id: Output.changing(Type.string), born: Type.string };
        const keys = TerraformIterator.fromList(["k"]);
        const repo = rest("repo", { forEach: keys, idPath: "name", body: { name, born: "then" }, outputs }).at(
          "k",
        ).outputs;
        rest("follows", { idPath: "name", body: { repo: repo.id } });
        rest("stays", { idPath: "name", requests: { update: false }, body: { born: repo["born"] } });
        new TerraformOutput(stack, "id", { value: repo.id });
      });
    await named("a").deploy();
    api.takeWrites();
    await deployment.run(["apply", (await named("b").plan()).file]);
    await named("c").deploy();
    expect(api.takeWrites()).toEqual(["PUT a", "PUT follows", "PUT b", "PUT follows"]);
    expect([await deployment.outputs(), [...api.things.values()].find(({ repo }) => repo).repo]).toEqual([
      { id: "c" },
      "c",
    ]);
    await code(({ stack }) => trackRemovals(stack), track(deployment.freshCheckout())).deploy();
    expect(api.names()).toEqual([]);
  });

  test("a sensitive output reaches later steps, and no plan or log, also when it is marked late", async () => {
    const { code, api, deployment, project, state } = await world(engine);
    api.present = (thing) => ({ ...thing, key: `${KEY}-${thing.name}` });
    const steps = {
      create: noisy(CREATE),
      update: Script.sh(`echo "$OUTPUT_KEY" | tee -a seen\n${UPDATE}`),
      destroy: Script.sh(`echo "$OUTPUT_KEY" | tee -a seen\n${DESTROY}`),
    };
    const sized =
      (size: number, late: Type | Output) =>
      ({ thing, stack }: Scope) => {
        thing("late", { ...steps, inputs: { size }, outputs: { id: Type.string, key: late } as never });
        const { outputs } = thing("born", {
          ...steps,
          inputs: { size },
          outputs: { id: Type.string, key: Output.sensitive(Type.string) } as never,
        });
        new TerraformOutput(stack, "key", { value: outputs["key"], sensitive: true });
      };
    await code(sized(1, Type.string)).deploy();

    await code(sized(1, Output.sensitive(Type.string))).deploy();
    expect([api.writes.length, deployment.transcript.includes(`${KEY}-born`)]).toEqual([2, false]);

    deployment.transcript = "";
    await code(sized(2, Output.sensitive(Type.string))).deploy();
    expect([await deployment.outputs(), state().includes(`${KEY}-late`)]).toEqual([{ key: `${KEY}-born` }, true]);
    const elsewhere = code(({ stack }) => trackRemovals(stack), track(deployment.freshCheckout()));
    await elsewhere.deploy();
    expect(deployment.transcript + elsewhere.transcript).not.toContainSecret(KEY);
    expect(readFileSync(join(project, "seen"), "utf8").trim().split("\n").sort()).toEqual(
      ["born", "born", "late", "late"].map((name) => `${KEY}-${name}`),
    );
    expect(api.names()).toEqual([]);
  });

  test("a sealed output reaches a secret and a token source, is sent again when it is new, and is nowhere in clear", async () => {
    const { code, api, deployment, env, tokens } = await world(engine);
    const made = [];
    api.present = (thing) =>
      String(thing.name).startsWith("token") ? { ...thing, token: (made[made.length] = tokens.issue()) } : thing;
    const named =
      (name: string) =>
      ({ thing, rest, stack }: Scope) => {
        const outputs = { id: Type.string, token: Output.sealed(Secret.fromEnv("SEAL_KEY")) };
        const token: Secret = thing("token", { create: noisy(CREATE), inputs: { name }, outputs: outputs as never })
          .outputs["token"];
        rest("user", { secrets: { data: { value: token } } });
        rest("client", { auth: new TokenBroker(stack, "made", { source: TokenSource.fromSecret(token) }) });
      };
    expect(await failure(code(named("token 1")).deploy())).toMatch(
      /key that seals "token".*Nothing was created. \[secret-missing\]/,
    );
    env.SEAL_KEY = "a passphrase";
    await deployment.deploy();
    const posted = api.seen.find(({ body }) => body.includes("client"));
    expect(posted.headers.authorization).toBe(`Bearer ${made[0]}`);

    api.takeWrites();
    await deployment.run(["apply", (await code(named("token 2")).plan()).file]);
    expect(api.takeWrites()).toEqual(["DELETE token 1", "POST token 2", "PUT user"]);
    expect([...api.things.values()].find(({ data }) => data).data).toBe(made[1]);
    expect(deployment).not.toContainSecret(...made, env.SEAL_KEY);

    expect(await failure(deployment.destroy({ env: { SEAL_KEY: "another" } }))).toContain("[secret-invalid]");
    await deployment.destroy({ args: ["-target=terraform_data.client_create"] });
    await deployment.destroy({ env: { SEAL_KEY: undefined } });
    expect(api.names()).toEqual([]);
  });

  test("an ignored input is no diff, and a secret in replaceOn replaces", async () => {
    const { code, api, env } = await world(engine);
    env.PW = "a-password";
    const with_ = (seats: number, size: number, version = "1") =>
      code(({ rest }) => {
        const props = { body: { seats, size }, ignoreChanges: ["seats"] };
        rest("plain", props);
        rest("reading", { ...props, read: true });
        rest("fixed", { body: { seats }, ignoreChanges: ["seats"], requests: { update: false } });
        rest("webhook", { secrets: { secret: { value: Secret.fromEnv("PW"), version } }, replaceOn: ["secret"] });
      });
    await with_(1, 1).deploy();
    const seats = () => Object.fromEntries([...api.things.values()].map((thing) => [thing.name, thing.seats]));
    [...api.things.values()].find(({ name }) => name === "reading").seats = 7;
    expect((await with_(2, 1).plan()).changes).toEqual({});

    api.takeWrites();
    expect(await with_(2, 2, "2").deploy()).not.toContain("Warning");
    expect(api.writes.sort()).toEqual(["DELETE webhook", "POST webhook", "PUT plain", "PUT reading"]);
    expect(seats()).toEqual({ plain: 1, reading: 7, fixed: 1, webhook: undefined });
  });
});

test("update gets the previous inputs and what changed, with and without read, and every step its name", async () => {
  const { apply, api, project } = await world();
  const logged = (script: string) =>
    Script.sh(
      `echo "$INPUT_NAME $SCRIPTED_STEP \${CHANGED_INPUTS-} $(jq -c 'del(.api, .name)' "\${PREVIOUS_INPUTS_FILE-/dev/null}")" >> log\n${script}`,
    );
  const steps = { create: logged(CREATE), update: logged(UPDATE), destroy: logged(DESTROY) };
  const both = (inputs: object) =>
    apply(({ thing }) => [thing("a", { ...steps, inputs }), thing("b", { ...steps, inputs, read })]);
  await both({ size: 1, colour: "red", old: true });
  [...api.things.values()].find(({ name }) => name === "b").colour = "by hand";
  await both({ size: 2, colour: "red" });
  await apply(({ auth }) => auth);
  const previous = '{"colour":"red","old":true,"size":1}';
  expect(
    readFileSync(join(project, "log"), "utf8")
      .split("\n")
      .map((line) => line.trim())
      .sort(),
  ).toEqual([
    "",
    ...["a create", "a destroy", `a update old size ${previous}`],
    ...["b create", "b destroy", `b update colour old size ${previous}`],
  ]);
});

test("a value that only read has changed makes no diff, a fixed one warns, and marking an output runs nothing", async () => {
  const { code, apply, api, deployment, project } = await world();
  api.present = (thing) => ({ seen: 1, url: "first", ...thing });
  const steps = {
    read,
    update: Script.sh(`${UPDATE}\necho '{"id": "other", "url": "second"}' > "$OUTPUTS_FILE"`),
    destroy: Script.sh(`echo "$OUTPUT_URL $OUTPUT_SEEN" > last\n${DESTROY}`),
  };
  const with_ =
    (wrap, size = 1) =>
    ({ thing, stack }: Scope) => {
      const { outputs } = thing("a", {
        ...steps,
        inputs: { size },
        outputs: { id: Type.string, url: wrap(Type.string), seen: wrap(Type.number) },
      });
      if (size === 1) thing("b", { inputs: { url: outputs["url"] } });
      new TerraformOutput(stack, "seen", { value: outputs["seen"] });
    };
  await apply(with_((type) => type));
  expect(await apply(with_(Output.changing))).toEqual([]);
  api.things.get("id-1").seen = 2;
  expect((await deployment.plan()).changes).toEqual({});
  await deployment.deploy();
  expect(await deployment.outputs()).toEqual({ seen: 2 });

  expect(await code(with_(Output.changing, 2)).deploy()).toContain(
    'prod/a: warning: update gave another value for the output "id"',
  );
  api.things.get("id-1").seen = 3;
  await deployment.destroy();
  expect([readFileSync(join(project, "last"), "utf8"), api.names()]).toEqual(["second 1\n", []]);
});

test("a sensitive output is refused as an input, and can be a secret by fromTerraform", async () => {
  const { code, api, deployment } = await world();
  api.present = (thing) => ({ key: KEY, ...thing });
  const made = ({ rest }: Scope) =>
    rest("a", { read: true, outputs: { key: Output.sensitive(Type.string) } }).outputs["key"];
  expect(() => code((scope) => scope.thing("b", { inputs: { key: made(scope) } }))).toThrow(
    "uses a sensitive output of prod/a",
  );
  await code((scope) =>
    scope.rest("b", { read: true, secrets: { copy: { value: Secret.fromTerraform(made(scope)), version: "1" } } }),
  ).deploy();
  expect([api.things.get("id-2").copy, actionsIn(await deployment.plan())]).toEqual([KEY, []]);
  expect(deployment.transcript).not.toContainSecret(KEY);
});

test("a script's destroy stops if its sensitive outputs cannot be read, and a request that names none goes on", async () => {
  const { code, api, deployment, project, state } = await world();
  api.present = (thing) => ({ ...thing, key: KEY });
  const outputs = { id: Type.string, key: Output.sensitive(Type.string) } as never;
  const destroy = Script.sh(
    `name=KEY; ${CURL} -X DELETE -H "X-Key: $(printenv OUTPUT_$name)" "$INPUT_API/things/$OUTPUT_ID"`,
  );
  await code(({ thing, rest }) => [thing("needs", { outputs, destroy, update }), rest("not", { outputs })]).deploy();
  expect(await failure(deployment.destroy({ env: { SCRIPTED_STATE_FILE: "missing" } }))).toMatch(
    /prod\/needs: .*Nothing was deleted. \[state-unreadable\]/,
  );
  expect(api.names()).toEqual(["needs"]);
  writeFiles(project, { pulled: state() });
  await deployment.destroy({ env: { SCRIPTED_STATE_FILE: "pulled" } });
  expect(api.seen.at(-1).headers["x-key"]).toBe(KEY);
});
