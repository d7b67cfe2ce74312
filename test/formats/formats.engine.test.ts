import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator, TerraformOutput } from "cdktf";
import { Compare, forget, Output, RestApi, Secret, trackRemovals, Type } from "cdktf-scripted";
import { program as formatOneProgram } from "../fixtures/format-1/program";
import { program as formatTwoProgram } from "../fixtures/format-2/program";
import { program as withoutReadProgram } from "../fixtures/format-3-without-read/program";
import { program as formatThreeProgram } from "../fixtures/format-3/program";
import { program as formatFourProgram } from "../fixtures/format-4/program";
import { writeFiles } from "../support/clean-up";
import { NO_DIFF, actionsIn, ENGINES, failure, type Scope, unwrapped, update, world } from "../support/world";

/** Lays out a fixture as if this world's servers had been the ones that it was deployed against. */
async function laidOut(format: number | string, engine: string, edit = (state: string) => state) {
  const all = await world(engine);
  const { api, tokens, deployment, env } = all;
  const fixture = (name: string) => readFileSync(join(__dirname, `../fixtures/format-${format}`, name), "utf8");
  const state = fixture("prod.tfstate")
    .replaceAll("http://127.0.0.1:1/token", tokens.tokenUrl)
    .replace(/http:\/\/127\.0\.0\.1:2(?=[\\"])/g, api.url);
  writeFiles(deployment.folder, {
    "states/prod.tfstate": edit(state),
    "scripted.lock.json": fixture("scripted.lock.json"),
  });
  env.PW = "the-fixture's-password";
  return { ...all, lock: fixture("scripted.lock.json") };
}

async function formatOne(engine: string, edit?: (state: string) => string) {
  const all = await laidOut(1, engine, edit);
  for (const name of ["plain", "keyed", "rest"]) all.api.add({ name, password: "a-hash" });
  all.api.present = (thing) => ({ ...thing, password: thing.password === all.env.PW ? "a-hash" : thing.password });
  return {
    ...all,
    upgraded: () => all.deployment.synth((app) => formatOneProgram(app, all.api.url, all.tokens.tokenUrl)),
  };
}

/** The fixture's program, with changes. */
function changed({ each = {}, rest: own = {} }: { each?: object; rest?: object }) {
  return ({ thing, rest }: Scope) => {
    const keys = TerraformIterator.fromList(["keyed"]);
    const inputs = { name: keys.key, parent: thing("plain").outputs.id, ...each };
    const password = { value: Secret.fromEnv("PW"), version: "1" };
    const keyed = thing("each", { forEach: keys, inputs, replaceOn: ["name"], update, secrets: { password } });
    const secrets = { password: { value: password.value, rotateOnChange: true } };
    rest("rest", { secrets, compare: { password: Compare.opaqueHash() }, dependsOn: [keyed], ...own });
  };
}

describe.each(ENGINES)("format 1 on %s", (engine) => {
  test("an upgrade alone writes to no API, the plan after it is empty, and the API's hash is still watched", async () => {
    const { upgraded, deployment, api } = await formatOne(engine);
    const plan = await upgraded().plan();
    expect(plan.diff).toEqual(NO_DIFF);
    expect((await deployment.run(["apply", plan.file])).exitCode).toBe(0);
    expect(api.seen.filter(({ method }) => method !== "GET")).toEqual([]);
    api.things.get("id-3").password = "another hash";
    const after = await deployment.plan();
    expect([after.changes, unwrapped(after.output)]).toEqual([
      {},
      expect.stringContaining("hash of password changed outside"),
    ]);
  });

  test("a change in the same commit as the upgrade runs just its own steps", async () => {
    const { apply, deployment } = await formatOne(engine);
    expect(await apply(changed({ each: { size: 2 }, rest: { body: { size: 2 } } }))).toEqual(["PUT keyed", "PUT rest"]);
    expect((await deployment.plan()).changes).toEqual({});
  });

  test("its objects are destroyed from state and lock file alone", async () => {
    const { apply } = await formatOne(engine);
    expect(await apply(({ stack }) => trackRemovals(stack))).toEqual(["DELETE rest", "DELETE keyed", "DELETE plain"]);
  });

  test("a destroy can be the first run after the upgrade", async () => {
    const { upgraded, api } = await formatOne(engine);
    await upgraded().destroy();
    expect(api.writes).toEqual(["DELETE rest", "DELETE keyed", "DELETE plain"]);
  });
});

test("a replace, a gone object and a marked output in the same commit as the upgrade do what they would after it", async () => {
  const replaced = await formatOne("terraform");
  expect(await replaced.apply(changed({ rest: { path: "/v2/things" } }))).toEqual(["DELETE rest", "POST rest"]);
  const gone = await formatOne("terraform");
  gone.api.things.delete("id-3");
  expect(actionsIn(await gone.upgraded().plan())).toEqual(["create prod/rest"]);
  const marked = await formatOne("terraform");
  expect(await marked.apply(changed({ rest: { outputs: { id: Output.sensitive(Type.string) } } }))).toEqual([]);
  expect(await marked.deployment.destroy()).not.toContain("id-3");
  expect(marked.api.names()).toEqual([]);
});

test("an update that had failed before the upgrade is still sent", async () => {
  const taint = (state: string) =>
    state.replace(/("name": "(each|rest)_update",[^]*?"instances": \[\s*\{)/g, '$1"status": "tainted",');
  const { upgraded, api } = await formatOne("terraform", taint);
  await upgraded().deploy();
  expect(api.writes).toEqual(["PUT keyed", "PUT rest"]);
});

async function formatTwo(engine: string) {
  const all = await laidOut(2, engine);
  all.env.SEAL_KEY = "the-fixture's-seal-key-of-thirty-two-bytes";
  all.api.add({ name: "keyed", size: 2 });
  all.api.add({ name: "maker", size: 2, password: "a-hash" });
  all.api.add({ name: "user" });
  all.api.present = (thing) => (thing.password ? { ...thing, password: "a-hash" } : thing);
  return {
    ...all,
    atSize: (size: number) =>
      all.deployment.synth((app) => formatTwoProgram(app, all.api.url, all.tokens.tokenUrl, size)),
  };
}

describe.each(ENGINES)("format 2 on %s", (engine) => {
  test("its program changes no object, its sealed output opens, and it can be updated", async () => {
    const { atSize, deployment, api } = await formatTwo(engine);
    expect((await atSize(2).plan()).diff).toEqual(NO_DIFF);
    await deployment.deploy();
    expect(api.seen.filter(({ method }) => method !== "GET")).toEqual([]);
    expect((await deployment.plan()).changes).toEqual({});
    await atSize(3).deploy({ args: ["-replace=terraform_data.user_create"] });
    expect(api.writes).toEqual(["DELETE user", "PUT keyed", "PUT maker", "POST user"]);
    expect(api.things.get("id-4").token).toBe("a-generated-token");
  });

  test("its objects are destroyed from state and lock file alone, with no key", async () => {
    const { apply, api, env } = await formatTwo(engine);
    delete env.SEAL_KEY;
    expect(await apply(({ stack }) => trackRemovals(stack))).toEqual(["DELETE user", "DELETE maker", "DELETE keyed"]);
    expect(api.seen).toContainEqual(expect.objectContaining({ url: "/things/id-2?v=7", body: '{"reason":"unused"}' }));
  });
});

test("a rename and a change of keys can be the first run after either upgrade, and send nothing", async () => {
  const one = await formatOne("terraform");
  const renamed = ({ thing, rest }: Scope) => {
    const inputs = {
      name: "keyed",
      parent: thing("parent", { renamedFrom: "plain", inputs: { name: "plain" } }).outputs.id,
    };
    const password = { value: Secret.fromEnv("PW"), version: "1" };
    const renamedFrom = [{ id: "each", key: "keyed" }];
    thing("single", { renamedFrom, inputs, replaceOn: ["name"], update, secrets: { password } });
    rest("keys", {
      forEach: TerraformIterator.fromList(["a key/é"]),
      renamedFrom: [{ id: "rest", toKey: "a key/é" }],
      body: { name: "rest" },
      secrets: { password: { value: password.value, rotateOnChange: true } },
      compare: { password: Compare.opaqueHash() },
    });
  };
  expect([await one.apply(renamed), (await one.deployment.plan()).changes]).toEqual([[], {}]);

  const { code, api, deployment } = await formatTwo("terraform");
  await code(({ stack, auth }) => {
    const forEach = TerraformIterator.fromList(["one"]);
    new RestApi({ auth, baseUrl: api.url, query: { v: 7 } }).resource(stack, "makers", {
      forEach,
      renamedFrom: [{ id: "maker", toKey: "one" }],
      path: "/things",
      body: { name: "maker", size: 2 },
      outputs: { size: Output.changing(Type.number), token: Output.sealed(Secret.fromEnv("SEAL_KEY")) },
      secrets: { password: { value: Secret.fromEnv("PW"), rotateOnChange: true } },
      compare: { password: Compare.opaqueHash() },
    });
    for (const id of ["each", "user"]) forget(stack, id);
  }).deploy();
  expect(api.writes).toEqual([]);
  await deployment.destroy();
  expect(api.names()).toEqual(["keyed", "user"]);
});

describe.each(ENGINES)("format 3 on %s", (engine) => {
  async function formatThree() {
    const all = await laidOut(3, engine);
    for (const name of ["imported", "child", "moved", "left"]) all.api.add({ name });
    return all;
  }

  test("its program creates just the key that was refused, and keeps what its lock file has", async () => {
    const { deployment, api, tokens, lock, lockFile } = await formatThree();
    await deployment.synth((app) => formatThreeProgram(app, api.url, tokens.tokenUrl)).deploy();
    expect([api.writes, (await deployment.plan()).changes]).toEqual([["POST refused"], {}]);
    const kept = (text: string) => text.replace(/, "unchecked"|"format": \d/g, "");
    expect(kept(readFileSync(lockFile, "utf8"))).toBe(kept(lock));
  });

  test("its objects are destroyed from state and lock file alone, but for the forgotten one", async () => {
    const { apply, api } = await formatThree();
    const writes = await apply(({ stack }) => trackRemovals(stack));
    expect([writes, api.names()]).toEqual([
      ["DELETE moved", "PATCH child", "DELETE child", "DELETE imported"],
      ["left"],
    ]);
    const { headers } = api.seen.find(({ method, url }) => method === "DELETE" && url === "/parents/id-1/things/id-2");
    expect(headers["x-name"]).toBe("child");
  });
});

describe.each(ENGINES)("format 4 on %s", (engine) => {
  async function formatFour() {
    const all = await laidOut(4, engine);
    all.api.add({ name: "moved", phrase: all.env.PW });
    all.api.add({ name: "unread", size: 2, parent: "id-1" });
    return all;
  }

  test("its program changes no object, and its rewritten create block still stands for its object", async () => {
    const { deployment, api, tokens } = await formatFour();
    await deployment.synth((app) => formatFourProgram(app, api.url, tokens.tokenUrl)).deploy();
    expect([api.writes, (await deployment.plan()).changes]).toEqual([[], {}]);
    await deployment.deploy({ args: ["-replace=terraform_data.moved_create"] });
    expect(api.writes).toEqual(["DELETE moved", "POST moved", "PUT unread"]);
  });

  test("its objects are destroyed from state and lock file alone", async () => {
    const { apply } = await formatFour();
    expect(await apply(({ stack }) => trackRemovals(stack))).toEqual(["DELETE unread", "DELETE moved"]);
  });
});

async function withoutRead(engine: string) {
  const all = await laidOut("3-without-read", engine);
  all.api.add({ name: "created", size: 1 });
  all.api.add({ name: "updated", size: 2, parent: "id-1" });
  for (const name of ["keyed", "failed"]) all.api.add({ name, size: 2 });
  return {
    ...all,
    upgraded: (stage?: number) =>
      all.deployment.synth((app) => withoutReadProgram(app, all.api.url, all.tokens.tokenUrl, stage)),
  };
}

describe.each(ENGINES)("format 3 without read on %s", (engine) => {
  test("an upgrade sends just the update that had failed, and leaves no block of the old update", async () => {
    const { upgraded, deployment, api, state } = await withoutRead(engine);
    const { diff, file } = await upgraded().plan();
    expect(diff).toEqual({
      ...NO_DIFF,
      changes: [expect.objectContaining({ resource: "prod/failed", action: "update" })],
    });
    expect(await deployment.run(["apply", file])).toMatchObject({ exitCode: 0 });
    expect([api.writes, api.things.get("id-4").size, (await deployment.plan()).changes]).toEqual([
      ["PUT failed"],
      3,
      {},
    ]);
    expect(state()).not.toMatch(/"name": "\w+_update(_attempt)?"/);
  });

  test("a change in the same commit runs just its own steps, and a destroy follows", async () => {
    const { upgraded, deployment, api } = await withoutRead(engine);
    await upgraded(1).deploy();
    await deployment.destroy();
    const names = ["updated", "keyed", "failed"];
    expect(api.writes).toEqual([
      ...names.map((name) => `PUT ${name}`),
      ...[...names.toReversed(), "created"].map((name) => `DELETE ${name}`),
    ]);
  });
});

test.each(ENGINES)("%s: an upgrade puts off no data source, which waits only for a write", async (engine) => {
  const { deployment, api, tokens } = await withoutRead(engine);
  const withData = (stage: number) =>
    deployment.synth((app) => {
      withoutReadProgram(app, api.url, tokens.tokenUrl, stage);
      const stack = app.node.findChild("prod");
      const [auth, updated, each] = ["auth", "updated", "each"].map((id) => stack.node.findChild(id) as never);
      const outputs = { size: Type.number };
      const found = new RestApi({ auth, baseUrl: api.url }).data(stack, "found", {
        path: "/things/id-2",
        outputs,
        dependsOn: [updated, each],
      });
      new TerraformOutput(stack, "size", { value: found.outputs.size });
    });
  expect((await withData(3).plan()).output).toMatch(/\+ size += 2/);
  await withData(1).deploy();
  expect(await deployment.outputs()).toEqual({ size: 1 });
});

test("an upgrade that fails at one resource sends no update to those after it", async () => {
  const { upgraded, deployment, api } = await withoutRead("terraform");
  api.intercept = ({ method }) => (method === "PUT" ? [409] : undefined);
  api.things.get("id-2").size = 1;
  await failure(upgraded(1).deploy());
  api.intercept = undefined;
  api.things.get("id-2").size = 2;
  await upgraded(3).deploy();
  expect([api.writes, (await deployment.plan()).changes]).toEqual([["PUT updated", "PUT failed"], {}]);
});

test("what the first read after an upgrade finds is repaired only by the apply after it", async () => {
  const { upgraded, deployment, api } = await withoutRead("terraform");
  api.things.get("id-2").size = 9;
  expect(unwrapped(await upgraded().deploy())).toContain(
    "prod/updated: it is read for the first time, and differs from the code in size",
  );
  expect(api.takeWrites()).toEqual(["PUT failed"]);
  await deployment.deploy();
  expect([api.writes, api.things.get("id-2").size]).toEqual([["PUT updated"], 2]);
});

test("an object that an earlier release never read is not made twice where its API cannot read it", async () => {
  const { upgraded, api } = await withoutRead("terraform");
  for (const status of [404, 405]) {
    api.intercept = ({ method }) => (method === "GET" ? [status, {}] : undefined);
    expect(await failure(upgraded().deploy())).toMatch(/prod\/updated: .*set read: false/);
  }
  expect(api.writes).toEqual([]);
});

test("a record of a later format is refused, and nothing is deleted", async () => {
  const { code, api } = await formatOne("terraform", (state) =>
    state.replaceAll('"scripted_format": 1', '"scripted_format": 5'),
  );
  expect(await failure(code(({ stack }) => trackRemovals(stack)).deploy())).toContain("is from a later cdktf-scripted");
  expect(api.writes).toEqual([]);
});
