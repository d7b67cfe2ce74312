import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { toTfVarEnv } from "cdktf-scripted";
import { startApi } from "../../examples/queue/fake-api";
import { afterTest, writeFiles } from "../support/clean-up";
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
/** All of the development packages that the build needs. The rest would take a minute to install in npm's clone. */
const FOR_BUILD = [
  "@types/aws4",
  "@types/js-yaml",
  "@types/node",
  "@types/proper-lockfile",
  "aws4",
  "cdktf",
  "constructs",
  "fastq",
  "fflate",
  "jose",
  "js-yaml",
  "proper-lockfile",
  "set-cookie-parser",
  "socks",
  "typescript",
];
const read = (name: string) => readFileSync(join(ROOT, name), "utf8");
const [FOR_CDKTF, FOR_CDKTN] = read("README.md").match(/^npm install "\$PACKAGE".*/gm);

const folder = realpathSync(mkdtempSync(join(tmpdir(), "package-")));
const [source, shop] = [join(folder, "source"), join(folder, "my shop/shop")];
let tarball: string;
let followed: ReturnType<typeof asShown>;

/** A repository with the source as a clone would have it, uncommitted changes included, and the file that it packs to. */
async function makeSource() {
  const files = await mustRun(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const name of files.split("\0").filter((file) => file && existsSync(join(ROOT, file))))
    cpSync(join(ROOT, name), join(source, name));
  const settings = JSON.parse(read("package.json"));
  const setPackage = (changes: object) =>
    writeFiles(source, { "package.json": JSON.stringify({ ...settings, ...changes }) });
  setPackage({ devDependencies: Object.fromEntries(FOR_BUILD.map((name) => [name, settings.devDependencies[name]])) });
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Source"]])
    await mustRun(["git", ...args], { cwd: source });
  // The checkout's build stands in for another. The install from git shows that one gives the same files.
  cpSync(join(ROOT, "dist"), join(source, "dist"), { recursive: true });
  setPackage({ scripts: {} });
  tarball = join(source, (await mustRun(["npm", "pack"], { cwd: source, env: NPM })).trim());
}

/** Runs the page's commands in an empty folder, with git set up as on Windows. */
async function followTutorial() {
  const { script, shown } = tutorial(new URL(await deadUrl()).port);
  mkdirSync(shop, { recursive: true });
  const env = {
    ...NPM,
    PACKAGE: `git+file://${source}`,
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "core.autocrlf",
    GIT_CONFIG_VALUE_0: "true",
    // The command would otherwise ask the public registry about the provider, in spite of the mirror.
    CDKTF_SKIP_PROVIDER_LOCK: "true",
    CDKTF_HOME: join(shop, ".cdktf"),
    FORCE_COLOR: "0",
    TF_CLI_ARGS: "-no-color",
  };
  followed = asShown(await mustRun(["sh", "-c", script], { cwd: shop, env }), shown);
}

beforeAll(() => makeSource().then(followTutorial));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test("the packed package holds only what users need, and passes publint and arethetypeswrong", async () => {
  const files = (await mustRun(["tar", "-tzf", tarball])).trim().split("\n");
  expect(
    files.filter(
      (name) =>
        !/^package\/(dist\/.*\.(js|cjs|d\.ts|sh|txt)|package\.json|README\.md|CHANGELOG\.md|LICENSE)$/.test(name),
    ),
  ).toEqual([]);
  await Promise.all([mustRun(["publint", "run", tarball, "--strict"]), mustRun(["attw", tarball])]);
});

test("from a git URL, by the README's line and with core.autocrlf, the packed files are installed and the tutorial runs", async () => {
  expect(read("docs/tutorial.md")).toContain(FOR_CDKTF);
  expect(followed.actual).toEqual(followed.expected);
  await mustRun(["diff", "-r", join(source, "dist"), join(shop, "node_modules/cdktf-scripted/dist")]);
});

test("the installed test kit loads, and functions bundle under ts-node and as ES modules", async () => {
  const cwd = shop;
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

test("the README's line switches the tutorial's packages to cdktn, which deploys on Node 22, and the lack of its alias is named", async () => {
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
  for (const name of ["package.json", "package-lock.json"]) cpSync(join(shop, name), join(project.folder, name));
  project.env.PACKAGE = tarball;
  await project.run(["sh", "-c", `${FOR_CDKTN} && npm install cdktn-cli@0.24`]);
  const main = "examples/queue/main.ts";
  writeFiles(project.folder, {
    [main]: read(main).replace('from "cdktf"', 'from "cdktn"'),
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
