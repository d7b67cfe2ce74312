// The parts of the contract that rest on what the engine makes of our blocks.
import { TerraformOutput } from "cdktf";
import { FunctionResource, Output, RestApi, Steps, Type } from "cdktf-scripted";
import { join } from "node:path";
import type { Api } from "../support/api";
import { actionsIn, failure, ONE_ENGINE, read, type Scope, update, world } from "../support/world";

/** A size that the API ignores. */
const TOO_LARGE = 99;

function knowParentsByName(api: Api) {
  api.intercept = ({ method, url, body }) => {
    if (!url.startsWith("/parents") || !body) return undefined;
    const [id, sent] = [url.split("/")[2], JSON.parse(body)];
    const thing = sent.size === TOO_LARGE ? { ...sent, size: api.things.get(id).size } : sent;
    api.things.delete(id);
    api.things.set(thing.name, thing);
    api.writes.push(`${method} ${thing.name}`);
    return [200, thing];
  };
}

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a script that exits with 0 has neither updated nor deleted, also once it has left the code", async () => {
    const { api, apply, code, deployment, colleague } = await world(engine);
    const sized = (size: number) => (scope: Scope) => scope.thing("a", { inputs: { size }, update, read });
    await apply(sized(1));
    api.intercept = ({ method }) => (method === "GET" ? undefined : [200, {}]);
    expect(await failure(apply(sized(2)))).toMatch(/still has 1 in "size".*\[not-written\]/);
    expect(actionsIn(await code(sized(2), colleague()).plan())).toEqual(["update prod/a"]);
    expect(await failure(apply(({ auth }) => auth))).toContain("[not-deleted]");
    api.intercept = undefined;
    await deployment.deploy();
    expect(api.names()).toEqual([]);
  });

  test("a function that has left the code is checked by its stored read", async () => {
    const { api, apply, deployment } = await world(engine);
    const steps = Steps.fromFile(join(__dirname, "../support/thing.steps.ts"));
    await apply(
      ({ stack, auth }) =>
        new FunctionResource(stack, "a", {
          auth,
          steps,
          origins: [api.url],
          inputs: { api: api.url, name: "a" },
          outputs: { id: Type.string },
        }),
    );
    api.intercept = ({ method }) => (method === "DELETE" ? [200, {}] : undefined);
    expect(await failure(apply(({ auth }) => auth))).toContain("[not-deleted]");
    api.intercept = undefined;
    await deployment.deploy();
    expect(api.names()).toEqual([]);
  });

  test("a dropped field that the API keeps can be left to it, and later updates keep it", async () => {
    const { api, apply, deployment } = await world(engine);
    const version = (body: object, ignoreChanges?: string[]) => (scope: Scope) =>
      scope.rest("a", { read: true, body, ignoreChanges });
    await apply(version({ users: ["ann"] }));
    api.intercept = (request) => (request.method === "PUT" ? api.handle({ ...request, method: "PATCH" }) : undefined);
    expect(await failure(apply(version({})))).toMatch(/"users" has left the code.*ignoreChanges: \["users"\]/);
    api.intercept = undefined;
    await apply(version({}, ["users"]));
    await apply(version({ size: 2 }, ["users"]));
    expect([api.only(), actionsIn(await deployment.plan())]).toEqual([
      { id: "id-1", name: "a", size: 2, users: ["ann"] },
      [],
    ]);
  });

  test("a create that read does not show is recorded, fails, and is not made again", async () => {
    const { api, apply, code, colleague } = await world(engine);
    const define = (scope: Scope) => scope.rest("a", { read: true });
    api.intercept = ({ method }) => (method === "GET" ? [404, {}] : undefined);
    expect(await failure(apply(define))).toContain("read does not show the object");
    api.intercept = undefined;
    await code(define, colleague()).deploy();
    expect(api.names()).toEqual(["a"]);
    expect(await apply(({ auth }) => auth)).toEqual(["DELETE a"]);
  });

  test("an output that is declared later is read, and a fixed one that changes stops until it is declared as changing", async () => {
    const { api, apply, deployment } = await world(engine);
    const version = (outputs: object) => (scope: Scope) =>
      new TerraformOutput(scope.stack, "all", { value: scope.rest("a", { read: true, outputs }).outputs });
    await apply(version({}));
    api.only().url = "first";
    expect([await apply(version({ url: Type.string })), await deployment.outputs()]).toEqual([
      [],
      { all: { id: "id-1", url: "first" } },
    ]);
    api.only().url = "second";
    expect(await failure(deployment.plan())).toMatch(/Output.changing.*\[output-changed\]/);
    expect([await apply(version({ url: Output.changing(Type.string) })), await deployment.outputs()]).toEqual([
      [],
      { all: { id: "id-1", url: "second" } },
    ]);
  });

  test("an update of a parent whose id is changing replaces its child only if it renames the parent", async () => {
    const { api, apply, deployment } = await world(engine);
    knowParentsByName(api);
    const version = (name: string, size: number) => (scope: Scope) => {
      const outputs = { id: Output.changing(Type.string) };
      const parent = scope.rest("parent", {
        read: true,
        path: "/parents",
        idPath: "name",
        body: { name, size },
        outputs,
      });
      scope.rest("child", { body: { parent: parent.outputs.id }, replaceOn: ["parent"] });
    };
    await apply(version("first", 1));
    expect(await apply(version("first", 2))).toEqual(["PUT first"]);
    expect(await failure(apply(version("first", TOO_LARGE)))).toContain("[not-written]");
    expect(await apply(version("first", 2))).not.toContain("DELETE child");
    expect(await apply(version("second", 2))).toEqual(["DELETE child", "PUT second", "POST child"]);
    expect([api.things.get("id-2").parent, actionsIn(await deployment.plan())]).toEqual(["second", []]);
  });

  test("a rename by an update that then stops makes no second object from another folder", async () => {
    const { api, apply, code, colleague } = await world(engine);
    knowParentsByName(api);
    const version = (name: string, size: number) => (scope: Scope) =>
      scope.rest("a", { read: true, path: "/parents", idPath: "name", body: { name, size } });
    await apply(version("first", 1));
    expect(await failure(apply(version("second", TOO_LARGE)))).toContain("[not-written]");
    expect(await failure(code(version("first", 1), colleague()).deploy())).toContain("importFrom");
    await apply(version("second", 1));
    expect(api.names()).toEqual(["second"]);
  });

  test("a call is sent again for its own query, and is not recorded when it is refused", async () => {
    const { api, apply, deployment } = await world(engine);
    const version =
      (query: Record<string, string>, headers = {}) =>
      ({ stack, auth }: Scope) =>
        new RestApi({ auth, baseUrl: api.url, headers }).call(stack, "call", {
          path: "/things",

          query,
        });
    const sent = () => api.seen.splice(0).map(({ url, body }) => `${url} ${body}`.trim());
    api.intercept = () => [200, {}];
    await apply(version({ mode: "a" }));
    await apply(version({ mode: "a" }, { "X-Team": "ops" }));
    expect(sent()).toEqual(["/things?mode=a"]);
    api.intercept = () => [200, { Success: false }];
    expect(await failure(apply(version({ mode: "b" })))).toContain("[request-refused]");
    api.intercept = () => [200, {}];
    await deployment.deploy();
    expect(sent()).toEqual(["/things?mode=b", "/things?mode=b"]);
  });
});
