import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { toTfVarEnv } from "cdktf-scripted";
import { startApi } from "../../examples/queue/fake-api";
import { afterTest, scratchFolder, writeFiles } from "../support/clean-up";
import { mustRun, ROOT } from "../support/cli";
import { deadUrl } from "../support/http";
import { ExampleProject } from "../support/project";
import { asShown, tutorial } from "../support/tutorial";
import { failure, world } from "../support/world";

const NPM = {
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
};
const source = realpathSync(mkdtempSync(join(tmpdir(), "source-")));
let tarball: string;

// A copy of the source as a clone would have it, uncommitted changes included, since packing rebuilds dist/.
beforeAll(async () => {
  const files = await mustRun(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const name of files.split("\0").filter((file) => file && existsSync(join(ROOT, file))))
    cpSync(join(ROOT, name), join(source, name));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Source"]])
    await mustRun(["git", ...args], { cwd: source });
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  await mustRun(["npm", "pack"], { cwd: source, env: NPM });
  tarball = join(
    source,
    readdirSync(source).find((name) => name.endsWith(".tgz")),
  );
});
afterAll(() => rmSync(source, { recursive: true, force: true }));

/** Runs the page's commands in an empty folder, and holds their output against the page's. */
async function followTutorial(PACKAGE: string, until?: string) {
  const { script, shown } = tutorial(new URL(await deadUrl()).port, until);
  const cwd = join(scratchFolder({ "shop/.keep": "" }), "shop");
  // The command would otherwise ask the public registry about the provider, in spite of the mirror.
  const env = {
    ...NPM,
    PACKAGE,
    CDKTF_SKIP_PROVIDER_LOCK: "true",
    CDKTF_HOME: join(cwd, ".cdktf"),
    FORCE_COLOR: "0",
    TF_CLI_ARGS: "-no-color",
  };
  const { actual, expected } = asShown(await mustRun(["sh", "-c", script], { cwd, env }), shown);
  expect(actual).toEqual(expected);
  return cwd;
}

test("the packed package holds only what users need, and passes publint and arethetypeswrong", async () => {
  const files = (await mustRun(["tar", "-tzf", tarball])).trim().split("\n");
  expect(
    files.filter((name) => !/^package\/(dist\/.*\.(js|cjs|d\.ts|sh|txt)|package\.json|README\.md|LICENSE)$/.test(name)),
  ).toEqual([]);
  await Promise.all([mustRun(["publint", "run", tarball, "--strict"]), mustRun(["attw", tarball])]);
});

test("the tutorial runs from the packed package, whose test kit loads, and whose functions bundle under ts-node and as ES modules", async () => {
  const cwd = await followTutorial(tarball);
  expect(await mustRun(["node", "-p", 'typeof require("cdktf-scripted/testing").Deployment'], { cwd })).toBe(
    "function\n",
  );

  const main = `import { App, TerraformStack } from "cdktf"; import { FunctionResource, Steps } from "cdktf-scripted";
    const app = new App(); const steps = Steps.fromFile("a.steps.ts");
    new FunctionResource(new TerraformStack(app, process.argv[2]), "a", { steps }); app.synth();`;
  const steps =
    'import type { Create } from "cdktf-scripted/steps"; export const create: Create<object, object> = () => ({}); export const destroy = () => "planted";';
  writeFiles(cwd, {
    "a.steps.ts": steps,
    "app.ts": main,
    "esm/app.js": main,
    "esm/package.json": '{"type": "module"}',
  });
  await mustRun(
    [
      "ts-node",
      "--transpile-only",
      "--compiler-options",
      '{"module": "commonjs", "moduleResolution": "node"}',
      "app.ts",
      "by-ts-node",
    ],
    { cwd },
  );
  await mustRun(["node", "esm/app.js", "by-esm"], { cwd });
  const stored = ["by-ts-node", "by-esm"].map(
    (stack) =>
      JSON.parse(readFileSync(join(cwd, `cdktf.out/stacks/${stack}/cdk.tf.json`), "utf8")).resource.terraform_data.a
        .input.destroy,
  );
  expect(stored).toEqual([expect.stringContaining('"kind":"function"'), stored[0]]);
});

test("from a git URL, the same files are installed, and the tutorial deploys", async () => {
  const cwd = await followTutorial(`git+file://${source}`, "## Change it");
  await mustRun(["diff", "-r", join(source, "dist"), join(cwd, "node_modules/cdktf-scripted/dist")]);
});

test("cdktn on Node 22 deploys functions through the alias, and without the alias the error names it", async () => {
  const { tokens, credentials } = await world();
  const api = await startApi((header) => tokens.accepts(header));
  afterTest(() => api.close());
  const project = new ExampleProject("queue", {
    ...NPM,
    ...toTfVarEnv({ api_url: api.url, token_url: tokens.tokenUrl, client_id: tokens.clientId }),
    CLIENT_SECRET: tokens.clientSecret,
  });
  const node22 = realpathSync((await mustRun(["sh", "-c", "command -v node22"])).trim());
  project.env.PATH = [join(project.folder, "node_modules/.bin"), dirname(node22), process.env.PATH].join(delimiter);
  expect(await project.run(["node", "--version"])).toMatch(/^v22\./);
  await project.run([
    "npm",
    "install",
    tarball,
    "cdktn@0.24.0",
    "cdktn-cli@0.24.0",
    "cdktf@npm:cdktn@0.24.0",
    "constructs@10.7",
  ]);
  const main = "examples/queue/main.ts";
  writeFiles(project.folder, {
    [main]: readFileSync(join(ROOT, main), "utf8").replace('from "cdktf"', 'from "cdktn"'),
  });
  await project.run(["cdktn", "deploy", "--auto-approve", "--skip-provider-lock"]);
  expect(api.queues.size).toBe(1);
  for (const text of [project.state, project.transcript]) expect(text).not.toContainSecret(...credentials());
  tokens.expireAll();
  await project.run(["cdktn", "destroy", "--auto-approve", "--skip-provider-lock"]);
  expect(api.queues.size).toBe(0);

  rmSync(join(project.folder, "node_modules/cdktf"), { recursive: true });
  symlinkSync(join(ROOT, "node_modules/cdktf"), join(project.folder, "node_modules/cdktf"));
  expect(await failure(project.run(["tsx", main]))).toContain("npm install cdktf@npm:cdktn");
});
