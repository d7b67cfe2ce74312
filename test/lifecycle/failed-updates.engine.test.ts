// What comes after an update that failed: another try, going back in the code, or a destroy.
import { Secret } from "cdktf-scripted";
import { ENGINES, failure, ONE_ENGINE, type Scope, unwrapped, world } from "../support/world";

const refuseUpdates = ({ method }) => (["PUT", "PATCH"].includes(method) ? ([409] as [number]) : undefined);

async function failedImport(engine = "terraform") {
  const all = await world(engine);
  const id = all.api.add({ name: "theirs" });
  const define = ({ rest }: Scope) => rest("a", { read: true, importFrom: { id } });
  all.api.intercept = refuseUpdates;
  await failure(all.code(define).deploy());
  all.api.intercept = undefined;
  return { ...all, define };
}

describe("when the update that follows an import is refused", () => {
  test.each(ENGINES)("%s: the next apply shows it and sends it", async (engine) => {
    const { api, deployment } = await failedImport(engine);
    const { diff, file } = await deployment.plan();
    expect(diff.changes).toEqual([
      { resource: "prod/a", action: "import", fields: [{ path: "name", before: "theirs", after: "a" }] },
    ]);
    await deployment.run(["apply", file]);
    expect([api.writes, api.names(), (await deployment.plan()).changes]).toEqual([["PUT theirs"], ["a"], {}]);
  });

  test("so does a colleague's, and the object is then theirs to destroy", async () => {
    const { api, code, colleague, define } = await failedImport();
    const other = code(define, colleague());
    await other.deploy();
    expect([api.names(), (await other.plan()).changes]).toEqual([["a"], {}]);
    await other.destroy();
    expect(api.names()).toEqual([]);
  });

  test.each(["removing the construct", "a destroy"])("%s leaves the object, and names it", async (action) => {
    const { api, code, deployment } = await failedImport();
    const output = await (action === "a destroy" ? deployment.destroy() : code(({ auth }) => auth).deploy());
    expect(unwrapped(output)).toMatch(/prod\/a: warning: its import never finished, so \{"id":"id-1"\} is not deleted/);
    expect(api.names()).toEqual(["theirs"]);
  });
});

test("an import sends the fields that the object lacks, once, and does not complain of those that it cannot send", async () => {
  const { api, code, deployment } = await world();
  const id = api.add({ name: "a" });
  api.present = (thing) => ({ ...thing, hidden: undefined });
  const body = { region: "eu", hidden: "x", template: "bare", paused: false };
  code(({ rest }) => rest("a", { read: true, importFrom: { id }, send: "changes", body, replaceOn: ["template"] }));
  expect(await deployment.deploy()).not.toMatch(/warning/i);
  expect(api.only()).toEqual({ id, name: "a", region: "eu", hidden: "x" });
  expect((await deployment.plan()).changes).toEqual({});
});

describe.each(ONE_ENGINE)('%s: with send: "changes" and no read', (engine) => {
  const patched = (body: object) => (scope: Scope) => scope.rest("a", { send: "changes", retry: 1, body });

  test("a field is still dropped when the update is tried again, also by a colleague", async () => {
    const { api, apply, code, colleague } = await world(engine);
    await apply(patched({ limits: { cpu: 1, memory: 2 } }));
    await apply(patched({ limits: { cpu: 1, memory: 2 }, admin: true }));
    api.intercept = refuseUpdates;
    await failure(code(patched({ limits: { cpu: 1 } })).deploy());
    api.intercept = undefined;
    await code(patched({ limits: { cpu: 1 } }), colleague()).deploy();
    expect(api.only()).toEqual({ id: "id-1", name: "a", admin: null, limits: { cpu: 1, memory: null } });
  });

  test("a field that a lost update added is dropped when the code goes back", async () => {
    const { api, apply, code } = await world(engine);
    await apply(patched({}));
    api.intercept = (request) => (api.handle(request), "drop");
    await failure(code(patched({ admin: true })).deploy());
    api.intercept = undefined;
    await apply(patched({}));
    expect(api.only()).toEqual({ id: "id-1", name: "a", admin: null });
  });
});

test.each([500, 504])("an update that took effect and got a %i is undone when the code goes back", async (status) => {
  const { api, apply, code, env } = await world();
  const versioned = (version: string, body: object) => (scope: Scope) => {
    env.PW = `planted-password-${version}`;
    scope.rest("a", { read: true, retry: 1, body, secrets: { password: { value: Secret.fromEnv("PW"), version } } });
  };
  await apply(versioned("1", {}));
  api.intercept = (request) => (request.method === "PUT" ? (api.handle(request), [status]) : undefined);
  await failure(code(versioned("2", { admin: true })).deploy());
  api.intercept = undefined;
  await apply(versioned("1", {}));
  expect(api.only()).toEqual({ id: "id-1", name: "a", password: "planted-password-1" });
});
