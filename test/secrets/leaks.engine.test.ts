import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Fn, ref, TerraformVariable, Token } from "cdktf";
import { Script, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { Api } from "../support/api";
import { writeFiles } from "../support/clean-up";
import { command } from "../support/cli";
import { startOidc } from "../support/oidc";
import { processes } from "../support/processes";
import { until } from "../support/waiting";
import { CREATE, DESTROY, ENGINES, failure, world } from "../support/world";

const NOISY = `set -x
echo "plain words stay: $ACCESS_TOKEN" > /dev/stderr
printf 'user:%s' "$ACCESS_TOKEN" | base64
cat "$TOKEN_ENV_FILE"; . "$TOKEN_ENV_FILE"
env`;

test.each(ENGINES)(
  "%s: no credential is in state, plans, files or the console, under set -x and on failure",
  async (engine) => {
    const { code, deployment, credentials, api } = await world(engine);
    code(({ thing }) => {
      thing("a", {
        create: Script.bash(`${NOISY}\n${CREATE}`),
        destroy: Script.bash(`${NOISY}\n[ -z "\${FAIL-}" ]\n${DESTROY}`),
      });
      // Without the broker, this script inherits the client secret.
      thing("b", { auth: undefined, outputs: {}, create: Script.sh("env"), destroy: Script.sh("env") });
    });
    await deployment.run(["apply", "-no-color", (await deployment.plan()).file]);
    await deployment.plan({ args: ["-destroy"] });
    expect(deployment.transcript).toContain("plain words stay: [redacted]");
    expect(deployment.transcript).toContain("CLIENT_SECRET=[redacted]");
    expect(deployment).not.toContainSecret(...credentials());

    await failure(deployment.destroy({ env: { FAIL: "1" } }));
    await deployment.destroy();
    expect(api.names()).toEqual([]);
    expect(existsSync(join(deployment.folder, "states/prod.tfstate.backup"))).toBe(true);
    expect(deployment).not.toContainSecret(...credentials());
    expect(readdirSync(join(deployment.folder, "tmp"))).toEqual([]);
  },
);

test("while a script runs its output is live, its token file is private, and no argument holds a credential", async () => {
  const { code, deployment, project, credentials, tokens } = await world();
  const create = Script.sh(`echo "half way"\nls -ld "$TOKEN_ENV_FILE" "\${TOKEN_ENV_FILE%/*/*}" > modes
    echo "\${CLIENT_SECRET-unset} $(tty || true)" > inherited\nuntil [ -e go ]; do sleep 0.05; done\n${CREATE}`);
  const deploying = code(({ thing }) => thing("a", { create })).deploy();
  await until(() => deployment.transcript.includes("half way") && existsSync(join(project, "inherited")));
  const ours = processes().filter(({ args }) => /hook\.sh|agent|cdktf-scripted/.test(args));
  expect(ours.length).toBeGreaterThanOrEqual(4);
  expect(JSON.stringify(ours)).not.toContainSecret(...credentials());
  // The search does find a token where there is one.
  expect(deployment).toContainSecret(...tokens.issued);
  writeFiles(project, { go: "" });
  await deploying;
  expect(readFileSync(join(project, "modes"), "utf8")).toMatch(/^drwx------.*\n-rw-------/);
  expect(readFileSync(join(project, "inherited"), "utf8")).toBe("unset not a tty\n");
});

test("an output that holds a token is refused, and its object is deleted", async () => {
  const { code, deployment, api, credentials } = await world();
  api.present = (thing) => ({ ...thing, echo: { header: api.seen.at(-1).headers.authorization } });
  code(({ thing }) => thing("a", { outputs: { id: Type.string, echo: Type.json } }));
  expect(await failure(deployment.deploy())).toContain('prod/a: create gave a secret in the output "echo"');
  expect(api.writes).toEqual(["POST a", "DELETE a"]);
  expect(deployment).not.toContainSecret(...credentials());
});

test("fields of a reply that are not declared are stored nowhere", async () => {
  const { apply, deployment, api } = await world();
  api.present = (thing) => ({
    ...thing,
    signingKey: "planted-signing-key",
    owner: { name: "ops", key: "planted-owner-key" },
  });
  await apply(({ thing }) => thing("a", { outputs: { id: Type.string, owner: Type.object({ name: Type.string }) } }));
  expect(deployment).not.toContainSecret("planted-signing-key", "planted-owner-key");
});

test("a login script that fails under set -x shows its reason and not the token that it had", async () => {
  const { code, deployment, env } = await world();
  env.PLANTED = "s3cr3t-Value-0123456789";
  const login = Script.bash(`set -x\ntoken=$PLANTED\necho "run az login first ($token)" >&2\nexit 3`);
  code(({ thing, stack }) =>
    thing("a", { auth: new TokenBroker(stack, "cli", { source: TokenSource.script(login) }) }),
  );
  expect(await failure(deployment.deploy())).toContain(
    "prod/cli: The login script exited with status 3. It said: run az login first",
  );
  expect(deployment).not.toContainSecret(env.PLANTED);
});

test("a client secret comes alike from a file with a BOM and CRLF, and from a command", async () => {
  const { apply, project, tokens, deployment, credentials } = await world();
  writeFiles(project, { "my secrets/client.txt": `\uFEFF${tokens.clientSecret}\r\n` });
  const secrets = {
    file: Secret.fromFile("my secrets/client.txt"),
    command: Secret.fromCommand(["cat", "my secrets/client.txt"]),
  };
  const writes = await apply(({ thing, stack }) =>
    Object.entries(secrets).map(([id, clientSecret]) => {
      const source = TokenSource.oauth2({ tokenUrl: tokens.tokenUrl, clientId: tokens.clientId, clientSecret });
      return thing(id, { auth: new TokenBroker(stack, `${id}_auth`, { source }) });
    }),
  );
  expect(writes.sort()).toEqual(["POST command", "POST file"]);
  expect(deployment).not.toContainSecret(...credentials());
});

test.each(ENGINES)("%s: a module's sensitive output in inputs is refused at plan, and not shown", async (engine) => {
  const { code, deployment, project, api, env } = await world(engine);
  env.TF_VAR_given = "planted-module-secret";
  writeFiles(project, {
    "module/main.tf": 'variable "in" {}\noutput "out" {\n  value = var.in\n  sensitive = true\n}\n',
  });
  const passing = (wrap: (reference: string) => string) =>
    code(({ thing, stack }) => {
      stack.addOverride("module.m", {
        source: `${project}/module`,
        in: new TerraformVariable(stack, "given", {}).stringValue,
      });
      thing("a", { inputs: { login: { password: wrap(Token.asString(ref("module.m.out"))) } } });
    });
  expect(await failure(passing(String).deploy())).toContain(
    'prod/a: "login" is sensitive, and would be saved in state',
  );
  expect(deployment).not.toContainSecret(env.TF_VAR_given);
  await passing(Fn.nonsensitive).deploy();
  expect(api.only().login).toEqual({ password: env.TF_VAR_given });
});

test("with revoke, the run's token is dead once the agent has ended", async () => {
  const { code, env } = await world();
  const oidc = await startOidc(600);
  const api = await Api.start(oidc.accepts);
  env.CLIENT_SECRET = oidc.secret;
  const source = TokenSource.oauth2({
    issuer: oidc.issuer,
    clientId: "my-app",
    clientSecret: Secret.fromEnv("CLIENT_SECRET"),
  });
  await code(({ thing, stack }) =>
    thing("a", { auth: new TokenBroker(stack, "auth", { source, revoke: true }), inputs: { api: api.url } }),
  ).deploy();
  expect(api.names()).toEqual(["a"]);
  expect(await Promise.all(oidc.issued.map(oidc.accepts))).toEqual([false]);
});

test("a client sends nothing to a run folder that is a link, and no agent starts in one that others can read", async () => {
  const { code, project } = await world();
  const cwd = join(code(({ thing }) => thing("a")).folder, "cdktf.out/stacks/prod");
  // The shell stands in for the engine, whose pid and start time name the folder.
  const linked = `ln -s "$TMPDIR" "$TMPDIR/cdktf-scripted-$$-$(cut -d ' ' -f 22 /proc/$$/stat)-1-\${#PWD}-prod"
    sh scripted/hook.sh a - create; exit $?`;
  const client = await command(["sh", "-c", linked], { cwd, env: { TMPDIR: project } });
  expect(client).toMatchObject({ status: 1, stderr: expect.stringContaining("Set TMPDIR to a folder of your own") });

  chmodSync(project, 0o755);
  const agent = await command(["node", "scripted/client.cjs", "start", project, String(process.pid)], { cwd });
  expect(agent).toMatchObject({ status: 1, stdout: expect.stringContaining("is not private to this user") });
});
