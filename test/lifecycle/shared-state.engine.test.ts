// A pending file is a hint. Each case leaves one behind in a folder, and then lets the state move on without it.
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DataResource } from "cdktf";
import { Type } from "cdktf-scripted";
import type { Deployment } from "cdktf-scripted/testing";
import { onHttpBackend, startBackend } from "../support/backend";
import { failure, ONE_ENGINE, type Scope, unwrapped, world } from "../support/world";

const folderOf = ({ folder }: Deployment) => join(folder, "cdktf.out/stacks/prod/scripted-handoff");

/** After `resource` is recorded, saves its pending file and then fails the apply. */
function thenFail({ stack }: Scope, resource) {
  const provisioners = [{ type: "local-exec" as const, command: "cp -R scripted-handoff saved; exit 1" }];
  return new DataResource(stack, "fails", { dependsOn: [resource], provisioners });
}

/** As if the agent had been killed before it could tidy up, or CI had cached the folder. */
function restoreSaved(deployment: Deployment) {
  cpSync(join(folderOf(deployment), "../saved"), folderOf(deployment), { recursive: true });
}

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("an object that a colleague has retained or renamed stays, and a warning names it", async () => {
    const { code, api, deployment, colleague, pendingFiles } = await world(engine);
    const named = { id: "id-2", requests: { update: false }, body: { name: "named" } };
    code((scope) => {
      const db = scope.thing("db", { retain: true });
      thenFail(scope, scope.rest("old", { ...named, dependsOn: [db] }));
    });
    await failure(deployment.deploy());
    expect(pendingFiles()).toEqual([]);
    restoreSaved(deployment);

    // The API gives the new object the old one's id, as one that names its objects would.
    api.intercept = ({ method }) =>
      method === "POST" && !api.things.has("id-2") ? (api.things.set("id-2", { name: "named" }), [201, {}]) : undefined;
    await code(({ rest }) => rest("new", named), colleague()).deploy();
    api.takeWrites();
    const output = await code(({ rest, thing }) => [rest("new", named), thing("more")]).deploy();
    expect([api.writes, api.names()]).toEqual([["POST more"], ["db", "more", "named"]]);
    expect(output).toMatch(/prod\/db: warning: .*\{"id":"id-1"\}.*is not deleted/);

    await deployment.destroy({ env: { SCRIPTED_FORGET: "prod/db, prod/old" } });
    expect([api.names(), pendingFiles()]).toEqual([["db"], []]);
  });

  test("prod's object stays when the same folder is pointed at staging", async () => {
    const { code, api, deployment, env } = await world(engine);
    const backend = await startBackend();
    env.TF_HTTP_ADDRESS = `${backend.url}/prod`;
    await failure(onHttpBackend(code((scope) => thenFail(scope, scope.thing("db")))).deploy());
    restoreSaved(deployment);

    env.TF_HTTP_ADDRESS = `${backend.url}/staging`;
    await code(({ thing }) => thing("db")).deploy();
    await deployment.destroy();
    expect([...api.things.keys()]).toEqual(["id-1"]);
  });

  test("an object stays through -target, state rm and an import under a new id", async () => {
    const { code, api, deployment } = await world(engine);
    await code(({ thing }) => thing("old")).deploy({ args: ["-target=terraform_data.old_create"] });
    cpSync(folderOf(deployment), join(folderOf(deployment), "../saved"), { recursive: true });
    await deployment.deploy({ args: ["-target=terraform_data.old"] });
    restoreSaved(deployment);
    await deployment.run(["state", "rm", "terraform_data.old", "terraform_data.old_create"]);
    const importing = { importFrom: { id: "id-1" }, inputs: { name: "old" } };
    expect(await code(({ thing }) => thing("new", importing)).deploy()).not.toContain("warning");
    expect(api.writes).toEqual(["POST old"]);
  });
});

test("what a run made is checked against its own workspace, though another is selected as it ends", async () => {
  const { code, api, deployment, pendingFiles } = await world();
  code(({ rest }) => rest("a", { read: true }));
  for (const name of ["staging", "live"]) await deployment.run(["workspace", "new", name]);
  const selected = join(folderOf(deployment), "../.terraform/environment");
  api.intercept = ({ method }) => void (method === "POST" && writeFileSync(selected, "staging"));
  await deployment.deploy();
  expect([api.writes, pendingFiles()]).toEqual([["POST a"], []]);
});

test("with the look-up, the plan warns of a pending object until a colleague has imported it", async () => {
  const { code, api, deployment, colleague, pendingFiles } = await world();
  api.present = (thing) => ({ ...thing, size: "large" });
  await failure(code(({ rest }) => rest("a", { read: true, retain: true, outputs: { size: Type.number } })).deploy());
  const plan = await code(({ rest }) => rest("a", { read: true })).plan();
  expect(unwrapped(plan.output)).toMatch(/Warning: .* prod\/a: an earlier run .*"id":"id-1".*\[pending-object\]/);

  await code(({ rest }) => rest("a", { read: true, importFrom: { id: "id-1" } }), colleague()).deploy();
  expect((await deployment.plan()).output).not.toContain("Warning");
  expect([api.writes, pendingFiles()]).toEqual([["POST a"], []]);
});

test("a create that is not recorded is named when a colleague replaces it, and is deleted where its file is", async () => {
  const { code, api, deployment, colleague } = await world();
  const ONLY_CREATE = { args: ["-target=terraform_data.a_create", "-target=terraform_data.kept_create"] };
  await code(({ thing }) => thing("a")).deploy(ONLY_CREATE);
  const output = await code(({ thing }) => thing("a", { inputs: { size: 2 } }), colleague()).deploy();
  expect(output).toMatch(/prod\/a: warning: .*may still exist.*\[outputs-lost\]/);

  await code(({ thing }) => [thing("a", { inputs: { size: 2 } }), thing("kept", { retain: true })]).deploy(ONLY_CREATE);
  expect(await deployment.destroy()).toContain('prod/kept: kept, because of "retain"');
  expect([...api.things.keys()]).toEqual(["id-1", "id-3"]);
});

test("importFrom is spent only on the object that was destroyed", async () => {
  const { apply, api, deployment } = await world();
  const [one, two, three] = ["one", "two", "three"].map((name) => api.add({ name }));
  const importing = (id: string, size = 1) =>
    apply(({ thing }) => thing("a", { importFrom: { id }, inputs: { size } }));
  await importing(one);
  await deployment.destroy();
  expect(await importing(two)).toEqual([]);
  expect(await importing(three, 2)).toEqual(["DELETE two"]);
  expect(await importing(three, 3)).toEqual(["DELETE three", "POST a"]);
  await deployment.destroy();
  expect(await importing(three, 3)).toEqual(["POST a"]);
});

test.each(ONE_ENGINE)(
  "%s: an object whose state was never saved is named by the next plan, even one that changes nothing",
  async (engine) => {
    const { code, api, deployment, env, colleague, pendingFiles } = await world(engine);
    const backend = await startBackend();
    env.TF_HTTP_ADDRESS = `${backend.url}/prod`;
    const define = ({ thing }: Scope) => thing("db");
    onHttpBackend(code(define));
    const run = await deployment.start(["apply", "-auto-approve"]);
    backend.onWrite = () => (process.kill(run.process.pid, "SIGKILL"), false);
    await run.result;
    backend.onWrite = undefined;
    await onHttpBackend(code(define, colleague())).deploy();

    const { changes, output } = await deployment.plan();
    expect([changes, api.names()]).toEqual([{}, ["db", "db"]]);
    expect(unwrapped(output)).toMatch(/prod\/db: an earlier run .*\{"id":"id-1"\}.*\[pending-object\]/);
    rmSync(join(folderOf(deployment), pendingFiles()[0]));
    expect(await deployment.deploy()).not.toContain("Warning");
  },
);
