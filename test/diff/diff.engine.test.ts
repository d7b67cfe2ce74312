import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { scratchFolder, writeFiles } from "../support/clean-up";
import { processes } from "../support/processes";
import { until } from "../support/waiting";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DataResource } from "cdktf";
import { Output, Secret, Type } from "cdktf-scripted";
import { cliIn, command, ROOT } from "../support/cli";
import { ONE_ENGINE, type Scope, update, world } from "../support/world";

function linesOfActions(output: string) {
  return /will perform the following actions:\n(.*?)\nPlan:/s.exec(output)[1].split("\n").length;
}

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("diff shows every action, by object, from a saved plan or its own", async () => {
    const { code, api, deployment, env, credentials } = await world(engine);
    Object.assign(env, { KEY: "planted-signing-key", TERRAFORM_BINARY_NAME: engine });
    api.present = (thing) => ({ ...thing, apiKey: "planted-api-key" });
    const signed = (version: string) => ({
      read: true,
      methods: { update: "PATCH" },
      secrets: { signingKey: { value: Secret.fromEnv("KEY"), version } },
      outputs: { apiKey: Output.sensitive(Type.string) },
    });
    await code(({ rest, thing, stack }: Scope) => {
      let last = [];
      for (const make of [
        () => rest("webhook", { ...signed("1"), body: { name: "orders", active: true }, dependsOn: last }),
        () => rest("old", { dependsOn: last }),
        () => rest("db", { body: { engine: "pg", size: 1 }, replaceOn: ["engine"], dependsOn: last }),
        () => rest("kept", { retain: true, dependsOn: last }),
      ])
        last = [make()];
      thing("script", { update, inputs: { deep: { a: 1, b: 1 } }, dependsOn: last });
      thing("same", { dependsOn: last });
      new DataResource(stack, "theirs_create", { input: { a: 1 } });
    }).deploy();
    api.things.get("id-1").active = false;
    api.things.set("found", { name: "imported" });

    code(({ rest, thing, stack }) => {
      rest("webhook", { ...signed("2"), body: { name: "sales", active: true } });
      const db = rest("db", { body: { engine: "my", size: 2 }, replaceOn: ["engine"] });
      rest("label", { path: "/dbs/{db}/labels", params: { db: db.outputs.id }, body: { db: db.outputs.id } });
      rest("imported", { importFrom: { id: "found" } });
      thing("script", { update, inputs: { deep: { a: 2 } } });
      thing("same", { timeout: 5 });
      new DataResource(stack, "theirs_update", {});
    });
    const plan = await deployment.plan();
    const text = await cliIn(deployment, ["diff", "--plan", plan.file, "--detailed-exitcode"], { env });
    expect([text.status, text.stdout.split("\n")]).toEqual([
      2,
      [
        "-/+ prod/db        DELETE /things/id-3, then POST /things",
        '    engine: "pg" -> "my"   (forces replacement)',
        "    size: 1 -> 2",
        '<- prod/imported   import {"id":"found"}',
        '. prod/kept        kept, because of "retain"',
        "+ prod/label       POST /dbs/(known after apply)/labels",
        "    db: (known after apply)",
        '    name: "label"',
        "- prod/old         DELETE /things/id-2",
        "~ prod/script      update script",
        "    deep.a: 1 -> 2",
        "    deep.b: 1 -> (none)",
        "~ prod/webhook     PATCH /things/id-1",
        '    name: "orders" -> "sales"',
        "    signingKey: new version",
        "    active: false -> true   (changed in the API)",
        "- terraform_data.theirs_create   (another resource)",
        "+ terraform_data.theirs_update   (another resource)",
        "1 to create, 2 to update, 1 to replace, 1 to destroy, 1 to import, 1 to forget. 2 changes to other resources.",
        "",
      ],
    ]);
    const json = await cliIn(deployment, ["diff", "prod", "--format", "json"], { env });
    expect([json.status, JSON.parse(json.stdout)]).toEqual([0, { ...plan.diff, moves: [], warnings: [] }]);
    expect(plan.diff.changes.at(-1)).toEqual({
      resource: "prod/webhook",
      action: "update",
      fields: [
        { path: "name", before: "orders", after: "sales" },
        { path: "signingKey", secret: true },
        { path: "active", before: false, after: true, drift: true },
      ],
    });
    expect(plan.diff.other).toEqual([
      { address: "terraform_data.theirs_create", action: "destroy" },
      { address: "terraform_data.theirs_update", action: "create" },
    ]);
    expect(text.output + json.output + plan.output).not.toContainSecret("planted-api-key", env.KEY, ...credentials());
  });

  test("the engine's own plan is short and has no warning, and the log has a line for each request", async () => {
    const { code, api } = await world(engine);
    const named = (name: string) =>
      code(({ rest }) =>
        rest("label", { read: true, body: { name, colour: "red", active: true, events: ["paid", "sent"] } }),
      ).deploy();
    const created = await named("orders");
    expect(linesOfActions(created)).toBeLessThanOrEqual(50);
    expect(created).toMatch(new RegExp(`: prod/label: POST ${api.url}/things 201 \\(\\d+ ms\\), id id-1\n`));
    expect(created.match(/: prod\/label: .*/g).filter((line) => !/: (GET|POST) /.test(line))).toEqual([]);

    const updated = await named("sales");
    expect(linesOfActions(updated)).toBeLessThanOrEqual(45);
    expect([updated.match(/"orders" -> "sales"/g).length, updated.match(/sales/g).length]).toEqual([1, 1]);
    expect(updated).toMatch(new RegExp(`: prod/label: PUT ${api.url}/things/id-1 200 \\(\\d+ ms\\)\n`));
    expect(created + updated).not.toMatch(/warning|suppressed due|drift|changed in the API/i);
  });
});

test("diff says when nothing, or only a record, changes, and fails with 1 where 2 would mean changes", async () => {
  const { code, deployment, env } = await world();
  const run = (...args: string[]) => cliIn(deployment, ["diff", "--detailed-exitcode", ...args], { env });
  await code(({ thing }) => thing("a")).deploy();
  expect(await run()).toMatchObject({ status: 0, stdout: "No changes.\n" });
  code(({ thing }) => thing("a", { retain: true }));
  expect(await run("--format", "markdown")).toMatchObject({
    status: 2,
    stdout: expect.stringContaining("only records"),
  });
  for (const args of [["--plan", "missing"], ["--format", "xml"], ["nope"]])
    expect((await run(...args)).status).toBe(1);
  const { file } = await deployment.plan();
  code(({ thing }) => [thing("a"), thing("b")]);
  expect((await run("--plan", file)).stderr).toContain("the plan is from another synth");
});

test("a plan that travels without the scripted folder says so, and with it applies in another job", async () => {
  const { code, api, deployment, colleague } = await world();
  const define = ({ rest }: Scope) => rest("a", { read: true });
  const { file } = await code(define).plan();
  const other = code(define, colleague());
  const scripted = ({ folder }) => join(folder, "cdktf.out/stacks/prod/scripted");
  rmSync(scripted(other), { recursive: true });
  expect((await other.run(["apply", "-no-color", file])).output).toContain("scripted/ is missing. Run cdktf synth.");

  const again = await deployment.plan();
  cpSync(scripted(deployment), scripted(other), { recursive: true });
  await other.run(["apply", again.file]);
  expect(api.writes).toEqual(["POST a"]);
});

test("Ctrl-C of diff unlocks the state, and leaves no plan and no process", async () => {
  const { code, api, deployment, env } = await world();
  await code(({ rest }) => rest("a", { read: true })).deploy();
  const TMPDIR = scratchFolder();
  writeFiles(deployment.folder, { "cdktf.json": "{}" });
  const options = { cwd: deployment.folder, env: { ...process.env, ...env, TMPDIR }, detached: true };
  const child = spawn(process.execPath, [join(ROOT, "dist/bundles/cli.js"), "diff"], options);
  api.intercept = () => (process.kill(-child.pid, "SIGINT"), setTimeout(500, undefined));
  expect((await once(child, "close"))[0]).not.toBe(0);
  await until(
    () => readdirSync(TMPDIR).length === 0 && !processes().some(({ args }) => args.includes(deployment.folder)),
  );
  expect(readdirSync(join(deployment.folder, "states")).filter((name) => name.includes("lock"))).toEqual([]);
});

test("diff says what a slow read waits for, that a secret is dropped, and which folder it lacks", async () => {
  const { apply, code, api, deployment, env } = await world();
  const secrets = { key: { value: Secret.fromEnv("CLIENT_SECRET"), version: "1" } };
  await apply(({ rest }) => rest("a", { read: true, secrets }));
  code(({ rest }) => rest("a", { read: true }));
  const lacking = await cliIn(deployment, ["diff"], { env: { ...env, TMPDIR: join(deployment.folder, "none") } });
  expect(lacking.output).toMatch(/none\/cdktf-scripted.*does not exist.*\[set-up\]/);

  let slow: Promise<undefined>;
  api.intercept = () => (slow ??= setTimeout(11_000, undefined));
  const piped = ["sh", "-c", '"$@" 2>&1 | cat', "sh", process.execPath, join(ROOT, "dist/bundles/cli.js"), "diff"];
  const { output } = await command(piped, { cwd: deployment.folder, env });
  expect(output).toMatch(/prod\/a: after 10s, still waiting for an answer to GET[^]*key: \(secret\) -> \(none\)/);
});
