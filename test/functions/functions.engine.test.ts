import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { FunctionResource, Output, Secret, Steps, trackRemovals, Type } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { serve } from "../support/http";
import { agentOf } from "../support/processes";
import { until } from "../support/waiting";
import { ONE_ENGINE, failure, type Scope, world } from "../support/world";

const FILES = {
  "node_modules/tiny-client/package.json": '{"main": "index.js"}',
  "node_modules/tiny-client/index.js": "exports.urlOf = (api, id) => `${api}/things/${id ?? ''}`;",
  "my steps/thing.steps.ts": `import type { Create, Destroy, Read, Update } from "cdktf-scripted/steps";
import { urlOf } from "tiny-client";
export const create: Create<any, any, any> = async ({ inputs, secrets, fetch, save, signal }) => {
  const made = await (await fetch(urlOf(inputs.api), { method: "POST", body: JSON.stringify({ ...inputs, ...secrets }) })).json();
  /* after create */
  return made;
};
export const update: Update<any, any, any> = async ({ inputs, outputs, secrets, previous, changed, rotated, fetch }) => {
  await fetch(urlOf(inputs.api, outputs.id), { method: "PUT", body: JSON.stringify({ ...inputs, ...secrets, was: previous.size, changed, rotated }) });
  return { size: inputs.size };
};
export const read: Read<any, any> = async ({ inputs, outputs, fetch }) => {
  const reply = await fetch(urlOf(inputs.api, outputs.id));
  return reply.status === 404 ? null : reply.json();
};
export const destroy: Destroy<any, any> = async ({ inputs, outputs, fetch }) => {
  const reply = await fetch(urlOf(inputs.api, outputs.id), { method: "DELETE" });
  if (!reply.ok && reply.status !== 404) throw new Error("status " + reply.status);
};
`,
};
const FILE = "my steps/thing.steps.ts";

async function functions(engine = "terraform", afterCreate = "") {
  const all = await world(engine);
  const edit = (from: string, to: string) =>
    writeFiles(all.project, { [FILE]: readFileSync(join(all.project, FILE), "utf8").replace(from, () => to) });
  writeFiles(all.project, FILES);
  edit("/* after create */", afterCreate);
  const steps =
    (props: object = {}, inputs: object = {}) =>
    ({ stack, auth }: Scope) =>
      new FunctionResource(stack, "a", {
        auth,
        steps: Steps.fromFile(FILE),
        origins: [all.api.url],
        inputs: { api: all.api.url, name: "a", ...inputs },
        outputs: { id: Type.string },
        ...props,
      });
  return { ...all, steps, edit };
}

test.each(ONE_ENGINE)(
  "%s: functions create, update, repair and rotate, and destroy after their source is deleted",
  async (engine) => {
    const { apply, code, steps, api, env, deployment, project, tokens, credentials, state } = await functions(engine);
    env.PW = "planted-password";
    const sized = (size: number, version: string) =>
      steps(
        {
          secrets: { password: { value: Secret.fromEnv("PW"), version } },
          outputs: { id: Type.string, size: Output.changing(Type.number) },
        },
        { size, colour: "red" },
      );
    expect(await apply(sized(1, "1"))).toEqual(["POST a"]);
    api.only().colour = "by hand";
    expect(await apply(sized(2, "2"))).toEqual(["PUT a"]);
    expect(api.only()).toMatchObject({
      size: 2,
      was: 1,
      colour: "red",
      changed: ["colour", "size"],
      rotated: ["password"],
      password: env.PW,
    });
    expect(deployment).not.toContainSecret(env.PW, ...credentials());
    expect(state()).not.toContain(project);

    for (const folder of ["my steps", "node_modules"]) rmSync(join(project, folder), { recursive: true });
    tokens.expireAll();
    await code(({ stack }) => trackRemovals(stack)).deploy();
    expect(api.names()).toEqual([]);
  },
);

test("editing update gives an empty plan, and a corrected destroy runs without an apply", async () => {
  const { apply, code, steps, edit, api, deployment } = await functions();
  edit('{ method: "DELETE" }', '{ method: "DELETE", headers: { authorization: "a bug" } }');
  await apply(steps());
  edit("return { size: inputs.size };", 'console.log("quite zany quizzes"); return { size: Number(inputs.size) };');
  expect((await code(steps()).plan()).changes).toEqual({});
  expect(await failure(deployment.destroy())).toMatch(
    /prod\/a: destroy threw: status 401 \(at my steps\/thing.steps.ts:18:\d+\).*\[function-failed\]/,
  );
  edit(', headers: { authorization: "a bug" }', "");
  await code(steps()).destroy();
  expect(api.names()).toEqual([]);
});

test("a step runs outside the agent, gets the token in every way, and what it prints or throws is redacted", async () => {
  const body = `const { readFileSync } = require("node:fs");
    console.log("parent", process.ppid, "file", readFileSync(process.env.TOKEN_ENV_FILE, "utf8").trim(), process.env.CLIENT_SECRET);
    await save({ id: made.id });
    throw new Error("no luck with " + (await arguments_.token()));`;
  const { code, steps, edit, api, deployment, credentials } = await functions("terraform", body);
  edit(
    "async ({ inputs, secrets, fetch, save, signal }) => {",
    "async (arguments_) => { const { inputs, secrets, fetch, save } = arguments_;",
  );
  let agent: number;
  api.intercept = () => void (agent ??= agentOf(deployment));
  const output = await failure(code(steps()).deploy());
  expect(output).toContain(`parent ${agent} file export ACCESS_TOKEN='[redacted]' undefined`);
  expect(output).toMatch(
    /create threw: no luck with \[redacted\] \(at my steps\/thing.steps.ts:8:\d+\). The object that it had made was deleted again/,
  );
  expect(api.writes).toEqual(["POST a", "DELETE a"]);
  expect(deployment).not.toContainSecret(...credentials());
});

test.each([
  ["a timeout, in a loop that never yields", "for (;;);", { timeout: 4 }],
  [
    "Ctrl-C, which it is told of",
    'await new Promise((done) => signal.addEventListener("abort", done)); require("node:fs").writeFileSync("told", "");',
    {},
  ],
])("%s, stops a step and rolls back what it saved", async (cause, wait, props) => {
  const { code, steps, api, project } = await functions(
    "terraform",
    `await save({ id: made.id }); require("node:fs").writeFileSync("saved", ""); ${wait}`,
  );
  const run = await code(steps(props)).start(["apply", "-auto-approve"]);
  await until(() => existsSync(join(project, "saved")));
  if (cause.startsWith("Ctrl-C")) process.kill(-run.process.pid, "SIGINT");
  await run.result;
  expect([api.writes, existsSync(join(project, "told"))]).toEqual([["POST a", "DELETE a"], cause.startsWith("Ctrl-C")]);
});

test("fetch renews the token once, and sends it to origins only, across redirects too", async () => {
  const other = await serve(() => [200, {}]);
  const { apply, steps, api, tokens } = await functions(
    "terraform",
    `await fetch(inputs.api + "/away", { headers: { "x-copy": process.env.ACCESS_TOKEN } }); await fetch("${other.url}/direct");`,
  );
  api.intercept = ({ url }) => (url === "/away" ? [302, "", { location: `${other.url}/moved` }] : undefined);
  await apply(steps());
  expect(other.seen.map(({ url }) => url)).toEqual(["/moved", "/direct"]);
  expect(JSON.stringify(other.seen)).not.toContainSecret(...tokens.issued);

  api.seen.length = 0;
  api.intercept = () => (api.seen.length === 1 ? [401] : undefined);
  expect(await apply(({ auth }) => auth)).toEqual(["DELETE a"]);
  expect([...new Set(api.seen.map(({ headers }) => headers.authorization))]).toEqual(
    tokens.issued.slice(-2).map((token) => `Bearer ${token}`),
  );
});

test.each([
  ['throw new Error("no luck", { cause: new Error("the disk is full") });', "threw: no luck: the disk is full (at"],
  ["process.exit(3);", "ended its process before it returned (it exited with status 3)"],
])("a step that ends with %s says why, and is rolled back", async (ending, message) => {
  const { code, steps, api } = await functions("terraform", `await save({ id: made.id }); ${ending}`);
  const output = await failure(code(steps()).deploy());
  expect(output).toContain(message);
  expect(output).toContain("[function-failed]");
  expect(api.writes).toEqual(["POST a", "DELETE a"]);
});

test("after a 504 to its POST, a function makes no second object, and an import ends the stop", async () => {
  const { code, steps, api } = await functions("terraform");
  api.intercept = ({ method }) => (method === "POST" ? (api.add({ name: "a" }), [504, {}]) : undefined);
  await failure(code(steps()).deploy());
  api.intercept = undefined;
  expect(await failure(code(steps()).deploy())).toContain("[pending-object]");
  await code(steps({ importFrom: { id: "id-1" } })).deploy();
  expect([api.names(), (await code(steps()).plan()).diff.changes]).toEqual([["a"], []]);
});

test.each(["{ id: null }", "{ id: true }", '{ id: "", size: "large" }', "null", '{ id: "a-task", size: "large" }'])(
  "a create that returns %s is rolled back by what it saved",
  async (returned) => {
    const { code, steps, api } = await functions("terraform", `await save({ id: made.id }); return ${returned};`);
    const outputs = { id: Type.string, size: Type.optional(Type.number) };
    const stop = returned.includes('id: ""') ? "[no-id]" : "[outputs-invalid]";
    expect(await failure(code(steps({ outputs })).deploy())).toContain(stop);
    expect(api.writes).toEqual(["POST a", "DELETE a"]);
  },
);

test.each(["", "id: null,", 'id: "",'])("a second save of { %s host } adds to the first", async (id) => {
  const body = `await save({ id: made.id }); await save({ ${id} host: "a.example" }); throw new Error("no luck");`;
  const { code, steps, api } = await functions("terraform", body);
  await failure(code(steps({ outputs: { id: Type.string, host: Type.string } })).deploy());
  expect(api.writes).toEqual(["POST a", "DELETE a"]);
});

test("a 401 from an origin that got no token names origins", async () => {
  const { code, steps } = await functions();
  expect(await failure(code(steps({ origins: [] })).deploy())).toContain('this origin is not in "origins"');
});

test("what a step has started ends with it, and never reaches the next object", async () => {
  const { code, api, project } = await world();
  writeFiles(project, {
    "late.steps.ts": `export const create = async ({ inputs, fetch, save }) => {
      if (inputs.name === "b") { await new Promise((go) => setTimeout(go, 700)); throw new Error("planned"); }
      const made = await (await fetch(inputs.api + "/things", { method: "POST", body: JSON.stringify(inputs) })).json();
      setTimeout(() => [save(made), fetch(inputs.api + "/things/" + made.id, { method: "DELETE" })], 400);
      return made;
    };
    export const destroy = ({ inputs, outputs, fetch }) => fetch(inputs.api + "/things/" + outputs.id, { method: "DELETE" });`,
  });
  const both = code(({ stack, auth }) => {
    const props = (name: string) => ({
      auth,
      steps: Steps.fromFile("late.steps.ts"),
      origins: [api.url],
      inputs: { api: api.url, name },
      outputs: { id: Type.string },
    });
    new FunctionResource(stack, "b", { ...props("b"), dependsOn: [new FunctionResource(stack, "a", props("a"))] });
  });
  expect(await failure(both.deploy())).toContain("prod/b: create threw: planned");
  expect(api.writes).toEqual(["POST a"]);
});
