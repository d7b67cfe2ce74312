import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { TerraformVariable } from "cdktf";
import type { Deployment } from "cdktf-scripted/testing";
import { scratchFolder, writeFiles } from "../support/clean-up";
import { cliIn } from "../support/cli";
import { binWith, pathOf } from "../support/programs";
import { startConsul, startMinio, startPostgres } from "../support/state-servers";
import { ENGINES, failure, unwrapped, world } from "../support/world";
import { IS_BACK, whileGone } from "./gone-but-back";

function addFiles({ folder }: Deployment, files: Record<string, string>) {
  writeFiles(join(folder, "cdktf.out/stacks/prod"), files);
}

test.each([
  ["pg", startPostgres],
  ["s3", startMinio],
])("on the %s backend, state is read under the run's lock", async (_, start) => {
  const [{ code, api, env }, backend] = await Promise.all([world(), start()]);
  Object.assign(env, { AWS_EC2_METADATA_DISABLED: "true", HOME: scratchFolder() });
  const deployment = code(({ rest }) => rest("a", { read: true }));
  addFiles(deployment, { "override.tf.json": JSON.stringify({ terraform: { backend } }) });
  await deployment.deploy();
  api.only().name = "by hand";
  await deployment.deploy();
  expect(api.only().name).toBe("a");
  expect(await deployment.destroy()).not.toContain("warning");
  expect(api.writes).toEqual(["POST a", "PUT by hand", "DELETE a"]);
});

test.each(ENGINES)(
  "%s: in a named Consul workspace, state is read under the run's lock, which still holds",
  async (engine) => {
    const [{ code, api }, backend] = await Promise.all([world(engine), startConsul()]);
    const sized = (size: number) => {
      const deployment = code(({ rest }) => rest("a", { body: { size } }));
      addFiles(deployment, { "override.tf.json": JSON.stringify({ terraform: { backend } }) });
      return deployment;
    };
    await sized(1).run(["workspace", "new", "staging"]);
    await sized(1).deploy();
    let locks: string[];
    api.intercept = async () => {
      const reply = await fetch(`http://${backend.consul.address}/v1/kv/states?recurse`);
      locks = ((await reply.json()) as { Key: string; Session?: string }[])
        .filter(({ Session }) => Session)
        .map(({ Key }) => Key);
      return undefined;
    };
    await sized(2).deploy();
    expect([api.only().size, locks]).toEqual([2, ["states/prod-env:staging/.lock"]]);
    expect(await sized(2).destroy()).not.toContain("warning");
    expect(api.writes).toEqual(["POST a", "PUT a", "DELETE a"]);
  },
);

const ENCRYPTED = `terraform {
  backend "local" { path = var.state }
  encryption {
    key_provider "pbkdf2" "main" {
      passphrase = var.passphrase
      iterations = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
    state { method = method.aes_gcm.main }
    plan { method = method.aes_gcm.main }
  }
}`;

/** Does with the engine's output what the wrappers of setup-terraform and setup-opentofu do, and notes its arguments. */
const wrapper = (program: string, log: string) => `#!/bin/sh
echo "$*" >>'${log}'
output=$('${program}' "$@")
status=$?
printf '%s\\n' "$output"
if [ -n "$GITHUB_OUTPUT" ]; then echo "stdout=$output" >>"$GITHUB_OUTPUT"; else echo "::set-output name=stdout::$output"; fi
exit $status
`;

test("OpenTofu's encryption and a backend's variable work by -var and -var-file, in runs and under a wrapper", async () => {
  const { code, api, env, project, lockFile } = await world("tofu");
  const passphrase = `it's a "planted" pass\\phrase $HOME`;
  const quoted = `-var='passphrase=${passphrase.replace("'", "'\\''")}'`;
  const deployment = code(({ rest, stack }) => {
    new TerraformVariable(stack, "passphrase", { sensitive: true });
    new TerraformVariable(stack, "state", { default: "another.tfstate" });
    rest("a", { read: true });
  });
  const [log, GITHUB_OUTPUT, state] = ["arguments", "step outputs", "my.tfstate"].map((name) => join(project, name));
  writeFiles(project, { "step outputs": "" });
  addFiles(deployment, { "override.tf": ENCRYPTED, "my vars.tfvars": `state = "${state}"\r\n` });
  env.TF_CLI_ARGS_init = `${quoted} -var-file 'my vars.tfvars'`;
  const args = ["-var", `passphrase=${passphrase}`, "-var-file=my vars.tfvars"];
  await deployment.deploy({ args });
  expect(Object.keys(JSON.parse(readFileSync(state, "utf8")))).toContain("encrypted_data");

  const TF_CLI_ARGS = env.TF_CLI_ARGS_init;
  const { file } = await whileGone(api, () => deployment.plan({ env: { TF_CLI_ARGS } }));
  expect(unwrapped((await deployment.run(["apply", "-no-color", ...args, file])).output)).toContain(IS_BACK);

  api.only().name = "by hand";
  const step = {
    CLIENT_SECRET: env.CLIENT_SECRET,
    TF_CLI_ARGS_plan: TF_CLI_ARGS,
    TERRAFORM_BINARY_NAME: "tofu",
    PATH: [binWith({ tofu: wrapper(pathOf("tofu"), log) }), process.env.PATH].join(delimiter),
    GITHUB_OUTPUT,
  };
  expect((await cliIn(deployment, ["diff"], { env: step })).output).toContain('name: "by hand" -> "a"');
  writeFiles(deployment.folder, { "scripted.lock.json": readFileSync(lockFile, "utf8").replace(/.*prod\/a.*\n/, "") });
  expect((await cliIn(deployment, ["sync"], { env: step })).output).toContain("prod: added a;");
  expect([readFileSync(GITHUB_OUTPUT, "utf8"), readFileSync(log, "utf8")]).toEqual(["", expect.stringMatching(/pull/)]);
  for (const text of [deployment.transcript, readFileSync(log, "utf8")]) expect(text).not.toContain("planted");
  expect(api.writes).toEqual(["POST a"]);
});

test("a const variable reaches the look-up from -var, and a saved plan is read by its own", async () => {
  const { code, api, env } = await world();
  const deployment = code(({ rest }) => rest("a", { read: true }));
  const source = "./a module whose name is over 31 bytes";
  addFiles(deployment, {
    "more.tf": `variable "from" {\n const = true\n type = string\n}\nvariable "text" { type = any }\nmodule "m" { source = var.from }`,
    [`${source}/main.tf`]: "",
  });
  env.TF_CLI_ARGS_init = `-var 'from=${source}'`;
  const args = ["-var", `from=${source}`, "-var", 'text="not {{ HCL"'];
  await deployment.deploy({ args });
  await whileGone(api, () => deployment.run(["plan", "-out=saved", ...args]));
  const shown = await cliIn(deployment, ["diff", "--plan", "saved"]);
  expect(shown).toMatchObject({ status: 0, stdout: expect.stringContaining("prod/a") });
  expect(await failure(deployment.deploy({ args: ["saved"] }))).toContain(IS_BACK);
  expect(api.writes).toEqual(["POST a"]);
});
