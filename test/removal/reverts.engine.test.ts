// An apply stops before an object's record is written, and then its commit is reverted, lock file and all.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onHttpBackend, startBackend } from "../support/backend";
import { cliIn } from "../support/cli";
import { actionsIn, failure, ONE_ENGINE, refuseUpdates, type Scope, unwrapped, world } from "../support/world";

const ONLY_CREATE = { args: ["-target=terraform_data.added_create"] };

test.each(ONE_ENGINE)("%s: with a look-up the plan stops, and after sync the object is deleted", async (engine) => {
  const { apply, code, deployment, lockFile } = await world(engine);
  const before = ({ rest }: Scope) => rest("kept", { read: true });
  await apply(before);
  const locked = readFileSync(lockFile);
  await code((scope) => [before(scope), scope.rest("added")]).deploy(ONLY_CREATE);
  writeFileSync(lockFile, locked);
  expect(unwrapped(await failure(code(before).deploy()))).toMatch(/prod\/added: .*sync.*\[not-in-lock-file\]/);
  await cliIn(deployment, ["sync"], { env: { TERRAFORM_BINARY_NAME: engine } });
  expect(await apply(before)).toEqual(["DELETE added"]);
});

test("a destroy goes on, and names what it leaves, also in a folder that has no pending file", async () => {
  const { apply, code, api, deployment, lockFile } = await world();
  const before = ({ rest }: Scope) => rest("kept", { read: true });
  await apply(before);
  const locked = readFileSync(lockFile);
  await code((scope) => [before(scope), scope.rest("added")]).deploy(ONLY_CREATE);
  writeFileSync(lockFile, locked);
  rmSync(join(deployment.folder, "cdktf.out/stacks/prod/scripted-handoff"), { recursive: true });
  expect(await code(before).destroy()).toMatch(/prod\/added: warning: .*may exist.*\[not-in-lock-file\]/);
  expect(api.names()).toEqual(["added"]);
});

test("a create that failed needs no sync", async () => {
  const { apply, code, api, lockFile } = await world();
  const before = ({ rest }: Scope) => rest("kept", { read: true });
  await apply(before);
  const locked = readFileSync(lockFile);
  api.intercept = ({ method }) => (method === "POST" ? [422] : undefined);
  await failure(code((scope) => [before(scope), scope.rest("added")]).deploy());
  writeFileSync(lockFile, locked);
  expect(await apply(before)).toEqual([]);
});

// Unsafe: "Losing a resource from both the code and the lock file"
test("without a look-up, diff and the apply say so, also in a folder that has no pending file", async () => {
  const { code, api, deployment, env, lockFile } = await world();
  env.TF_HTTP_ADDRESS = `${(await startBackend()).url}/prod`;
  const before = ({ thing }: Scope) => thing("kept");
  await onHttpBackend(code(before)).deploy();
  const locked = readFileSync(lockFile);
  await onHttpBackend(code((scope) => [before(scope), scope.rest("added")])).deploy(ONLY_CREATE);
  writeFileSync(lockFile, locked);
  rmSync(join(deployment.folder, "cdktf.out/stacks/prod/scripted-handoff"), { recursive: true });
  expect(actionsIn(await onHttpBackend(code(before)).plan())).toEqual(["forget prod/added"]);
  expect(await deployment.deploy()).toMatch(/prod\/added: warning: .*may exist.*\[not-in-lock-file\]/);
  expect(api.names()).toEqual(["added", "kept"]);
});

test("without a look-up, the object of an unfinished import is named", async () => {
  const { apply, code, api, lockFile } = await world();
  const before = ({ thing }: Scope) => thing("kept");
  await apply(before);
  const locked = readFileSync(lockFile);
  const importFrom = { id: api.add({ name: "theirs" }) };
  api.intercept = refuseUpdates;
  await failure(code((scope) => [before(scope), scope.rest("added", { read: true, importFrom })]).deploy());
  writeFileSync(lockFile, locked);
  expect(await code(before).deploy()).toMatch(/prod\/added: warning: .*began to import \{"id":"id-2"\}/);
});
