// What comes after an update that failed: another try, going back in the code, or a destroy.
import { readFileSync, writeFileSync } from "node:fs";
import { Secret } from "cdktf-scripted";
import { failure, ONE_ENGINE, refuseUpdates, type Scope, world } from "../support/world";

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

describe('with send: "changes" and read', () => {
  const patched = (body: object) => (scope: Scope) => scope.rest("a", { send: "changes", read: true, retry: 1, body });

  test("a retry drops what the code has dropped, at any depth, and leaves a field that was let go of before", async () => {
    const { api, apply, code } = await world();
    await apply(patched({ note: "ours", limits: { cpu: 1 } }));
    await apply(patched({ limits: { cpu: 1, memory: 2 } }));
    api.only().note = "by hand";
    api.intercept = ({ method }) => (method === "PATCH" ? [503] : undefined);
    await failure(code(patched({ limits: { cpu: 1 } })).deploy());
    api.intercept = undefined;
    await apply(patched({ limits: { cpu: 1 } }));
    expect(api.only()).toEqual({ id: "id-1", name: "a", note: "by hand", limits: { cpu: 1, memory: null } });
  });

  test("a field that a lost update added is dropped when the lock file goes back with the code", async () => {
    const { api, apply, code, lockFile } = await world();
    await apply(patched({}));
    const locked = readFileSync(lockFile);
    api.intercept = (request) => (request.method === "PATCH" ? (api.handle(request), [500]) : undefined);
    await failure(code(patched({ public: true })).deploy());
    api.intercept = undefined;
    writeFileSync(lockFile, locked);
    await apply(patched({}));
    expect(api.only()).toEqual({ id: "id-1", name: "a", public: null });
  });
});
