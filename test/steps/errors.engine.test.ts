import { rmSync } from "node:fs";
import { join } from "node:path";
import { Script, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { deadUrl } from "../support/http";
import { CREATE, failure, world } from "../support/world";

test("a missing secret is named, and the destroy can be run again", async () => {
  const { apply, deployment, api } = await world();
  await apply(({ thing }) => thing("a"));
  expect(await failure(deployment.destroy({ env: { CLIENT_SECRET: undefined } }))).toContain(
    "prod/a: destroy could not start. prod/auth: CLIENT_SECRET is not set in the environment that runs Terraform. Set it and run again. Nothing was deleted.",
  );
  expect(api.names()).toEqual(["a"]);
  await deployment.destroy();
  expect(api.names()).toEqual([]);
});

test("a refused login is explained, and not repeated by the other scripts", async () => {
  const { code, tokens, deployment } = await world();
  code(({ thing }) => ["a", "b", "c", "d"].map((id) => thing(id)));
  const output = await failure(
    deployment.deploy({ env: { CLIENT_SECRET: "a-wrong-secret" }, args: ["-parallelism=1"] }),
  );
  expect(output).toContain(
    `prod/d: create could not start. prod/auth: ${tokens.tokenUrl} refused the login with status 401 (invalid_client). Check the credentials`,
  );
  expect(tokens.attempts).toBe(1);
  expect(deployment).not.toContainSecret("a-wrong-secret");
});

test("an unreachable endpoint is named", async () => {
  const { code } = await world();
  const tokenUrl = `${await deadUrl()}/token`;
  const source = TokenSource.oauth2({ tokenUrl, clientId: "ci", clientSecret: Secret.fromEnv("CLIENT_SECRET") });
  const output = await failure(
    code(({ thing, stack }) => thing("a", { auth: new TokenBroker(stack, "far", { source }) })).deploy(),
  );
  expect(output).toContain(
    `prod/a: create could not start. prod/far: ${tokenUrl} could not be reached (ECONNREFUSED). Check the URL`,
  );
});

test("a missing interpreter, and scripts that have gone from the stack's folder, are named", async () => {
  const { code, project, deployment } = await world();
  writeFiles(project, { "create.rb": "puts 1" });
  code(({ thing }) => thing("a", { create: Script.file("create.rb", { interpreter: "no-such-ruby" }) }));
  expect(await failure(deployment.deploy())).toContain(
    'prod/a: create could not start. "no-such-ruby" could not be started (ENOENT). Install it',
  );
  rmSync(join(deployment.folder, "cdktf.out/stacks/prod/scripted/stack.json"));
  expect(await failure(deployment.deploy())).toMatch(
    /prod\/a: create could not start the agent\. .*which holds the scripts, is missing. Run "cdktf synth". \[set-up\]/,
  );
});

test.each([
  ["a failing script", "echo 'quota exceeded' >&2; exit 3", "prod/a: create exited with status 3. Fix the cause"],
  ["no outputs", "true", "prod/a: create gave no JSON object, and must give: id."],
  ["outputs that are not JSON", `echo 'id=7' > "$OUTPUTS_FILE"`, "prod/a: create gave no JSON object"],
  [
    "an absent output",
    `echo '{"ID":"7"}' > "$OUTPUTS_FILE"`,
    'prod/a: create gave outputs that do not fit: "id" is missing. It gave: ID. Change what it writes',
  ],
])("%s: the error names the construct, the step and the cause, and nothing is deleted", async (_, script, message) => {
  const { code, api } = await world();
  expect(await failure(code(({ thing }) => thing("a", { create: Script.sh(script) })).deploy())).toMatch(
    new RegExp(
      `${script.includes("quota") ? "quota exceeded .*" : ""}${message.replace(/[$.]/g, "\\$&")}.*may exist.*importFrom`,
    ),
  );
  expect(api.seen).toEqual([]);
});

test("an output of the wrong type is named, and its object is rolled back", async () => {
  const { code, api } = await world();
  api.things.set("7", { name: "numbered" });
  const output = await failure(
    code(({ thing }) =>
      thing("a", { outputs: { id: Type.number }, create: Script.sh(`echo '{"id":"7"}' > "$OUTPUTS_FILE"`) }),
    ).deploy(),
  );
  expect(output).toContain('prod/a: create gave outputs that do not fit: "id" has type string, not number.');
  expect(api.writes).toEqual(["DELETE numbered"]);
});

test("a destroy script that was wrong is corrected without an apply", async () => {
  const { apply, code, api, deployment } = await world();
  await apply(({ thing }) => thing("a", { create: Script.sh(CREATE), destroy: Script.sh("exit 1") }));
  expect(await failure(deployment.destroy())).toContain("prod/a: destroy exited with status 1");
  await code(({ thing }) => thing("a", { inputs: { api: "http://127.0.0.1:1" } })).destroy();
  expect(api.names()).toEqual([]);
});
