import { createHash } from "node:crypto";
import { TerraformIterator, TerraformOutput, TerraformVariable } from "cdktf";
import { Compare, Script, ScriptData, Secret, TokenBroker, Type } from "cdktf-scripted";
import { CURL, ONE_ENGINE, failure, read, type Scope, track, unwrapped, world } from "../support/world";

const [FIRST, SECOND, KEY] = ["planted-first-p@ss'word", "planted-second-password", "planted-header-key"];
const BODY = `jq '. + {password: env.SECRET_PASSWORD, headers: (env.SECRET_HEADERS // "null" | fromjson), rotated: env.ROTATED_SECRETS}' "$INPUTS_FILE"`;
const create = Script.bash(
  `set -x; echo "\${SECRET_PASSWORD-}"\n${BODY} | ${CURL} -d @- "$INPUT_API/things" > "$OUTPUTS_FILE"`,
);
const update = Script.bash(`set -x; env | grep SECRET\n${BODY} | ${CURL} -X PUT -d @- "$INPUT_API/things/$OUTPUT_ID"`);
const value = Secret.fromEnv("PW");
const sha256 = (text: unknown) => createHash("sha256").update(String(text)).digest("hex");

async function withSecrets(engine = "terraform") {
  const all = await world(engine);
  Object.assign(all.env, { PW: FIRST, KEY });
  const user =
    (secrets, props = {}) =>
    ({ thing }: Scope) =>
      thing("a", { create, update, secrets, ...props });
  const noLeak = () => expect(all.deployment).not.toContainSecret(FIRST, SECOND, KEY, ...all.credentials());
  return { ...all, user, noLeak };
}

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a secret is sent at create and when its version changes, and destroy works without it", async () => {
    const { apply, user, api, env, deployment, noLeak } = await withSecrets(engine);
    await apply(user({ password: { value, version: "1" } }));
    expect(api.only().password).toBe(FIRST);

    env.PW = SECOND;
    expect((await deployment.plan()).changes).toEqual({});
    expect(await apply(user({ password: { value, version: "two" } }))).toEqual(["PUT a"]);
    expect(api.only()).toMatchObject({ password: SECOND, rotated: "password" });
    expect((await deployment.plan()).changes).toEqual({});
    noLeak();
    await deployment.destroy({ env: { PW: undefined } });
    expect(api.names()).toEqual([]);
  });

  test("rotateOnChange makes a diff only when the value changes, and survives a rename", async () => {
    const { apply, user, api, env, deployment, noLeak, state } = await withSecrets(engine);
    const secrets = { password: { value, rotateOnChange: true } };
    await apply(user(secrets));
    expect((await track(deployment.freshCheckout()).plan()).changes).toEqual({});
    env.PW = SECOND;
    expect(await apply(user(secrets))).toEqual(["PUT a"]);
    expect(api.only()).toMatchObject({ password: SECOND, rotated: "password" });
    expect(
      await apply(({ thing }) => thing("b", { create, update, secrets, inputs: { name: "a" }, renamedFrom: "a" })),
    ).toEqual([]);
    expect(state()).not.toContain(sha256(SECOND));
    noLeak();

    env.PW = undefined;
    expect(await failure(deployment.plan())).toContain('prod/b: "rotateOnChange" needs the value at every plan');
    await deployment.destroy();
    expect(api.names()).toEqual([]);
  });

  test("a SHA-256 that differs from ours is repaired, and is an attribute", async () => {
    const { apply, api, deployment, noLeak } = await withSecrets(engine);
    api.present = (thing) => ({ ...thing, password: sha256(thing.password) });
    await apply(({ thing, stack }) => {
      const { hashes } = thing("a", {
        create,
        update,
        read,
        secrets: { password: { value, version: "1" } },
        compare: { password: Compare.sha256() },
      });
      new TerraformOutput(stack, "hash", { value: hashes.password });
    });
    expect(await deployment.outputs()).toEqual({ hash: sha256(FIRST) });

    api.only().password = "changed by hand";
    expect((await deployment.plan()).diff.changes[0].fields).toEqual([{ path: "password", drift: true, secret: true }]);
    await deployment.deploy();
    expect(api.writes).toEqual(["PUT a"]);
    expect(api.only()).toMatchObject({ password: FIRST, rotated: "password" });
    expect((await deployment.plan()).output).toContain("No changes.");
    noLeak();
    await deployment.destroy({ env: { PW: undefined } });
    expect(api.names()).toEqual([]);
  });

  test("an opaque hash that changed outside is reported by name until the version changes", async () => {
    const { apply, user, api, deployment, env, noLeak } = await withSecrets(engine);
    let salt = 0;
    api.intercept = ({ method }) => void (method === "GET" || salt++);
    api.present = (thing) => ({ ...thing, password: `$2b$${salt}` });
    const versioned = (version: string, size = 1) =>
      user({ password: { value, version } }, { read, inputs: { size }, compare: { password: Compare.opaqueHash() } });
    const warning = "prod/a: the API's hash of password changed outside Terraform";
    const report = async () => unwrapped((await deployment.plan({ env: { PW: undefined } })).output);
    await apply(versioned("1"));
    await apply(versioned("1", 2));
    expect(await report()).not.toContain(warning);

    salt++;
    expect(await apply(versioned("1", 2))).toEqual([]);
    expect(await report()).toContain(warning);
    env.PW = SECOND;
    expect(await apply(versioned("2", 2))).toEqual(["PUT a"]);
    expect(await report()).not.toContain("Warning");
    noLeak();
  });

  test("ScriptData gives outputs, and secrets by hash only; a failed lookup stops a plan and not a destroy", async () => {
    const { apply, api, deployment, noLeak, source } = await withSecrets(engine);
    const id = api.add({ name: "existing", region: "north", apiKey: KEY });
    const lookup =
      (variable: string) =>
      ({ thing, stack }: Scope) => {
        const found = new ScriptData(stack, "found", {
          auth: new TokenBroker(stack, "reader", { source: source(), variable }),
          inputs: { url: `${api.url}/things/${id}` },
          read: Script.sh(
            `ACCESS_TOKEN=$${variable}\n${CURL} "$INPUT_URL" | tee "\${TARGET-$OUTPUTS_FILE}"\n[ -z "\${FAIL-}" ]`,
          ),
          outputs: { region: Type.string },
          secrets: ["apiKey"],
        });
        thing("a", { inputs: { place: `in ${found.outputs.region}`, keyHash: found.hashes.apiKey } });
      };
    await apply(lookup("TOKEN"));
    expect(api.things.get("id-2")).toMatchObject({ place: "in north", keyHash: sha256(KEY) });
    expect(await apply(lookup("RENAMED"))).toEqual([]);

    expect(await failure(deployment.plan({ env: { FAIL: "1" } }))).toContain("prod/found: read exited with status 1");
    expect(await failure(deployment.plan({ env: { TARGET: "/dev/null" } }))).toContain("not shown");
    await deployment.destroy({ env: { FAIL: "1" } });
    expect(api.names()).toEqual(["existing"]);
    noLeak();
  });
});

test("only the secret that was added or has a new version is named, and after a failed run all are", async () => {
  const { apply, code, user, api, deployment, env, noLeak } = await withSecrets();
  const both = (password: string, other: string) =>
    user({ password: { value, version: password }, other: { value: Secret.fromEnv("KEY"), version: other } });
  await apply(user({ password: { value, version: "1" } }));
  expect(await apply(both("1", "1"))).toEqual(["PUT a"]);
  expect(api.only().rotated).toBe("other");

  api.intercept = () => [500];
  await failure(code(both("2", "1")).deploy());
  api.intercept = undefined;
  await code(both("2", "2"), track(deployment.freshCheckout())).deploy({ env });
  expect(String(api.only().rotated).split(" ").sort()).toEqual(["other", "password"]);
  noLeak();
});

test("a version may be a reference, and without update a new one replaces the object", async () => {
  const { apply, api, env, deployment, noLeak } = await withSecrets();
  env.TF_VAR_revision = "1";
  await apply(({ thing, stack }) =>
    thing("a", {
      create,
      secrets: { password: { value, version: new TerraformVariable(stack, "revision", {}).stringValue } },
    }),
  );
  await deployment.deploy({ env: { TF_VAR_revision: "2", PW: SECOND } });
  expect(api.writes).toEqual(["DELETE a", "POST a"]);
  expect(api.only().password).toBe(SECOND);
  noLeak();
});

test("a secret whose version stays is not rotated, yet update gets it, and fails before any call without it", async () => {
  const { apply, code, user, api, env, deployment, noLeak } = await withSecrets();
  await apply(user({ password: { value, version: "1" } }));
  env.PW = SECOND;
  expect((await deployment.plan()).changes).toEqual({});
  await apply(user({ password: { value, version: "1" } }, { inputs: { size: 2 } }));
  expect(api.only()).toMatchObject({ size: 2, password: SECOND, rotated: "" });

  const requests = api.seen.length;
  code(user({ password: { value, version: "1" } }, { inputs: { size: 3 } }));
  expect(await failure(deployment.deploy({ env: { PW: undefined } }))).toContain(
    'prod/a: update could not start. The secret "password" could not be read. PW is not set',
  );
  expect(api.seen).toHaveLength(requests);
  noLeak();
});

test("a key that is added to a map of secrets, or removed, is a visible diff with hidden values", async () => {
  const { apply, code, user, api, noLeak } = await withSecrets();
  const headers = (map) => user({ headers: { value: map, version: "1" } });
  await apply(headers({ "X-Old": value }));
  expect((await code(headers({ "X-Old": value, "X-New": Secret.fromEnv("KEY") })).plan()).output).toMatch(/\+ "X-New"/);
  expect(await apply(headers({ "X-New": Secret.fromEnv("KEY") }))).toEqual(["PUT a"]);
  expect(api.only()).toMatchObject({ rotated: "headers" });
  expect(api.only().headers).toEqual({ "X-New": KEY });
  noLeak();
});

test("an import that does not differ sends nothing", async () => {
  const { apply, user, api } = await withSecrets();
  const importFrom = { id: api.add({ name: "a", size: 1 }) };
  expect(await apply(user({ password: { value, version: "1" } }, { importFrom, read, inputs: { size: 1 } }))).toEqual(
    [],
  );
  expect(JSON.stringify(api.seen)).not.toContainSecret(FIRST);
});

test("a reply that gives the secret in place of its hash is refused", async () => {
  const { code, user, noLeak } = await withSecrets();
  const deployment = code(
    user({ password: { value, version: "1" } }, { read, compare: { password: Compare.opaqueHash() } }),
  );
  expect(await failure(deployment.deploy())).toContain('read gave the secret "password" itself');
  noLeak();
});

test("with forEach, each object has its own secret, fingerprint and hash", async () => {
  const { apply, api, env, deployment, noLeak } = await withSecrets();
  Object.assign(env, { PW_x: FIRST, PW_y: FIRST });
  api.present = (thing) => ({ ...thing, password: sha256(thing.password) });
  const many = ({ thing, stack }: Scope) => {
    const each = TerraformIterator.fromList(["x", "y"]);
    const secrets = { password: { value: Secret.fromEnv(`PW_${each.key}`), rotateOnChange: true } };
    const users = thing("a", {
      forEach: each,
      create,
      update,
      read,
      secrets,
      inputs: { name: each.key },
      compare: { password: Compare.opaqueHash() },
    });
    new TerraformOutput(stack, "hash", { value: users.at("y").hashes.password });
  };
  await apply(many);
  env.PW_y = SECOND;
  expect(await apply(many)).toEqual(["PUT y"]);
  expect(await deployment.outputs()).toEqual({ hash: sha256(SECOND) });
  [...api.things.values()].find(({ name }) => name === "x").password = "by hand";
  expect(unwrapped((await deployment.plan()).output)).toContain("prod/a[x]: the API's hash of password changed");
  noLeak();
});
