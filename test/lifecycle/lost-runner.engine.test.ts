// A run has left create blocks with no record, and its folder is gone.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformIterator, TerraformVariable } from "cdktf";
import { Output, RestApi, Secret, TokenBroker, TokenSource, Type } from "cdktf-scripted";
import { team, type Team } from "../support/team";
import { actionsIn, ENGINES, failure, NO_DIFF, ONE_ENGINE } from "../support/world";

const EMPTY_PLAN = expect.objectContaining({ diff: NO_DIFF });

const onlyCreates = (...ids: string[]) => ({ args: ids.map((id) => `-target=terraform_data.${id}_create`) });

/** Its address, its header and its broker come from variables. */
const many =
  (url: string) =>
  ({ stack, rest }: Team) => {
    const variable = (name: string, value: string) =>
      new TerraformVariable(stack, name, { default: value }).stringValue;
    const auth = new TokenBroker(stack, "other", { source: TokenSource.fromEnv(variable("name", "TOKEN")) });
    const api = new RestApi({ auth, baseUrl: variable("url", url), headers: { "X-Org": variable("org", "acme") } });
    const forEach = TerraformIterator.fromList(["x", "y"]);
    const parent = rest("parent");
    api.resource(stack, "each", { forEach, path: "/hooks", body: { name: forEach.key, open: true } });
    api.resource(stack, "child", {
      path: "/kids{parent}",
      params: { parent: parent.outputs.id },
      body: { name: "child" },
    });
    rest("named", { id: "n", path: "/named/{id}", methods: { create: "PUT" } });
  };

test.each(ENGINES)(
  "%s: a fresh runner's apply finds each object, also from a saved plan, and its destroy does",
  async (engine) => {
    const { api, apply, code, here, other, loseFolder } = await team(engine);
    api.add("hooks", { name: "theirs", open: true });
    await apply(many(api.url), onlyCreates("each", "child", "named"));
    const made = api.urls();
    expect(actionsIn(await code(many(api.url), other).plan())).toEqual(
      ["child", "each[x]", "each[y]", "named"].map((name) => `import prod/${name}`),
    );
    loseFolder(other);
    await other.run(["plan", "-out=plan"]);
    api.takeRequests();
    expect([(await other.run(["apply", "plan"])).exitCode, api.takeRequests(), api.urls()]).toEqual([0, [], made]);
    expect(await code(many(api.url)).plan()).toEqual(EMPTY_PLAN);

    await here.destroy();
    await apply(many(api.url), onlyCreates("each", "child", "named"));
    await code(many(api.url), other).destroy();
    expect(api.urls()).toEqual(["/hooks/1"]);
  },
);

test.each(ONE_ENGINE)(
  "%s: what was never made is created, and what is unclear is listed once, with its ways out",
  async (engine) => {
    const { api, apply, code, other } = await team(engine);
    const all =
      (imports: Record<string, string> = {}) =>
      ({ rest }: Team) =>
        ["absent", "twice", "near", "unread"].map((id) =>
          rest(id, {
            path: `/${id}`,
            body: { size: 1 },
            read: id !== "unread",
            importFrom: imports[id] && { id: imports[id] },
          }),
        );
    await apply(all(), onlyCreates("absent", "twice", "near", "unread"));
    api.objects.delete("/absent/1");
    api.add("twice", { name: "twice", size: 1 });
    api.objects.delete("/near/1");
    api.add("near", { name: "theirs", size: 1 });

    const message = await failure(code(all(), other).plan());
    expect(message.match(/\[outputs-lost\]/g)).toHaveLength(1);
    for (const said of [
      'twice: it may be {"id":"2"}, {"id":"1"}',
      'near: it may be {"id":"2"}',
      "unread: it has no read step",
    ])
      expect(message).toContain(said);
    const args = ["-replace=terraform_data.near_create"];
    const imported = all({ twice: "1", unread: "1" });
    expect((await apply(imported, { in: other, args })).sort()).toEqual(["POST /absent", "POST /near"]);
    expect(await code(imported, other).plan()).toEqual(EMPTY_PLAN);
  },
);

test.each(ONE_ENGINE)(
  "%s: a destroy stops at what it cannot find, and lists it all, until that is let go of",
  async (engine) => {
    const { api, apply, code, other } = await team(engine, { read: false });
    const both = ({ rest }: Team) => [rest("a"), rest("b")];
    await apply(both, onlyCreates("a", "b"));
    expect(await failure(code(both, other).destroy())).toMatch(
      /SCRIPTED_FORGET='prod\/(a,prod\/b|b,prod\/a)'.*\[outputs-lost\]/,
    );
    await other.destroy({ env: { SCRIPTED_FORGET: "prod/a,prod/b" } });
    expect(api.urls()).toEqual(["/hooks/1", "/hooks/2"]);
  },
);

test("an import in place of lost outputs is followed by the update that the code has had since", async () => {
  const { apply, other, api } = await team("terraform", { read: false });
  await apply(({ rest }) => rest("a", { body: { size: 1 } }), onlyCreates("a"));
  await apply(({ rest }) => rest("a", { body: { size: 2 }, importFrom: { id: "1" } }), { in: other });
  expect([...api.objects.values()]).toMatchObject([{ id: "1", size: 2 }]);
});

test("an object is found on a page of which the first shows no sign, though the API expands its references", async () => {
  const { apply, other, api } = await team("terraform");
  const one = ({ rest }: Team) => rest("a", { body: { owner: "ops", plan: 3 } });
  api.add("hooks", { name: "theirs" });
  await apply(one, onlyCreates("a"));
  Object.assign(api.objects.get("/hooks/2"), { owner: { id: 7, login: "ops" }, plan: { id: 3 } });
  api.intercept = ({ url }) => {
    const [isList, page = 1] = /^\/hooks(?:\?page=(\d+))?$/.exec(url) ?? [];
    return isList ? [200, [...api.objects.values()].slice(Number(page) - 1, Number(page))] : undefined;
  };
  expect(await apply(one, { in: other })).not.toContain("POST /hooks");
});

test.each(["code", "variable"])("an object is not looked for under another tenant from the %s", async (source) => {
  const { apply, other, code } = await team("terraform");
  const at =
    (tenant: string) =>
    ({ stack, rest }: Team) =>
      rest("a", {
        headers: {
          "X-Tenant":
            source === "code" ? tenant : new TerraformVariable(stack, "tenant", { default: tenant }).stringValue,
        },
      });
  await apply(at("a <é>"), onlyCreates("a"));
  expect(await failure(apply(at("b"), { in: other }))).toMatch(
    /login, headers or query have changed.*\[outputs-lost\]/,
  );
  expect([await apply(at("a <é>"), { in: other }), await code(at("a <é>")).plan()]).toEqual([[], EMPTY_PLAN]);
});

test("a mask is not taken for an output that was shown once, and a sensitive id is not printed", async () => {
  const { apply, other, api } = await team("terraform");
  const [id, hidden] = ["planted-id-of-a-key", Output.sensitive(Type.string)];
  api.intercept = ({ method, url }) => {
    const object = { id, name: "a", token: method === "POST" ? "planted-token" : "****oken" };
    return [200, method === "GET" && url.startsWith("/hooks") && !url.includes(id) ? [object] : object];
  };
  const one = ({ rest }: Team) => rest("a", { outputs: { id: hidden, token: hidden } });
  await apply(one, onlyCreates("a"));
  const message = await failure(apply(one, { in: other }));
  expect([message.includes('does not give its output "token"'), message.includes(id)]).toEqual([true, false]);
});

test("an object is still found if the killed run had noted only a task's id", async () => {
  const { apply, here, api } = await team("terraform");
  await apply(({ rest }) => rest("a"), onlyCreates("a"));
  const folder = join(here.folder, "cdktf.out/stacks/prod/scripted-handoff");
  const [file] = readdirSync(folder).filter((name) => name.endsWith(".json"));
  const note = JSON.parse(readFileSync(join(folder, file), "utf8"));
  const outputs = JSON.stringify({ id: "task-9" });
  writeFileSync(join(folder, file), JSON.stringify({ ...note, status: "left", outputs }));
  await here.destroy();
  expect(api.urls()).toEqual([]);
});

test("an output that may repeat a secret is not saved by a plan that cannot read that secret", async () => {
  const { apply, other, api, code } = await team("terraform");
  const secrets = { password: { value: Secret.fromEnv("PW"), version: "1" } };
  const one = ({ rest }: Team) => rest("a", { secrets, outputs: { link: Type.optional(Type.string) } });
  await apply(one, { ...onlyCreates("a"), env: { PW: "planted-echo" } });
  api.setByHand("/hooks/1", { link: "db://ci:planted-echo@db" });
  await code(one, other).plan();
  const folder = join(other.folder, "cdktf.out/stacks/prod/scripted-handoff");
  const files = readdirSync(folder).filter((name) => name.endsWith(".json"));
  const saved = files.map((name) => readFileSync(join(folder, name), "utf8")).join();
  expect([saved.includes('"created"'), saved.includes("planted-echo")]).toEqual([true, false]);
});

test.each([true, false])(
  "the old record of a replace under -target does not delete what the lost one made (read: %s)",
  async (read) => {
    const { apply, other, api, code } = await team("tofu", { read });
    const tiered =
      (tier: number, props = {}) =>
      ({ rest }: Team) =>
        rest("a", {
          id: "a",
          path: "/named/{id}",
          methods: { create: "PUT" },
          body: { tier },
          replaceOn: ["tier"],
          ...props,
        });
    await apply(tiered(1));
    await apply(tiered(2), onlyCreates("a"));
    await apply(tiered(2, read ? {} : { importFrom: { id: "a" } }), { in: other });
    expect([api.objects.get("/named/a")?.tier, await code(tiered(2), other).plan()]).toEqual([2, EMPTY_PLAN]);
  },
);
