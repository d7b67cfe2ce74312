import { readFileSync } from "node:fs";
import { join } from "node:path";
import { NullProvider } from "@cdktf/provider-null/lib/provider";
import { Resource as NullResource } from "@cdktf/provider-null/lib/resource";
import { Fn, TerraformIterator, TerraformSelf } from "cdktf";
import { Compare, Output, Script, ScriptResource, Secret, TokenBroker, TokenSource } from "cdktf-scripted";
import { writeFiles } from "../support/clean-up";
import { runSample } from "../support/samples";
import { ENGINES, failure, type Scope, world } from "../support/world";
import { binWith } from "../support/programs";

const MEANT = 'a "meant" \\ ${text}';

test.each(ENGINES)("%s: Fn.nonsensitive says that a text is meant, and saying so changes nothing", async (engine) => {
  const { apply, api } = await world(engine);
  const code =
    (mark: (text: string) => string) =>
    ({ thing }: Scope) => {
      const forEach = TerraformIterator.fromMap({ a: { token: Fn.nonsensitive("in-a-key") } });
      const inputs = {
        password: Fn.nonsensitive(MEANT),
        word: mark(MEANT),
        token: forEach.getString("token"),
        psk: Fn.nonsensitive(Fn.upper("a")),
      };
      thing("a", { forEach, inputs, env: { API_TOKEN: Fn.nonsensitive("none") } });
    };
  await apply(code((text) => text));
  expect(api.only()).toMatchObject({ password: MEANT, word: MEANT, token: "in-a-key", psk: "A" });
  expect(await apply(code(Fn.nonsensitive))).toEqual([]);
});

test("what each error offers keeps the value out of the console, cdktf.out, a saved plan and state", async () => {
  const { code, api, env, tokens, credentials } = await world();
  const names = ["HEADER", "BODY", "VARIABLE", "INPUT"];
  for (const name of names) env[name] = `planted-${name.toLowerCase()}`;
  Object.assign(env, { SCRIPTED_LOG: "debug", SEAL_KEY: "a-key-that-seals-the-token" });
  const fields = [
    "passphrase",
    "pwd",
    "authorization",
    "cookie",
    "connection_string",
    "dsn",
    "psk",
    "bearer",
    "token",
    "blob",
  ];
  api.present = (thing) => ({ ...Object.fromEntries(fields.map((name) => [name, `planted-${name}`])), ...thing });
  const deployment = code(({ stack, rest, thing }) => {
    const form = {
      grant_type: "client_credentials",
      client_id: tokens.clientId,
      client_secret: Secret.fromEnv("CLIENT_SECRET"),
    };
    const auth = new TokenBroker(stack, "login", { source: TokenSource.http({ url: tokens.tokenUrl, form }) });
    const secret = (name: string) => ({ value: Secret.fromEnv(name), version: "1" });
    rest("a", {
      auth,
      read: true,
      headers: { "X-Api-Key": Secret.fromEnv("HEADER") },
      body: { config: { user: "ci" } },
      secrets: { password: { ...secret("BODY"), at: "config.password" } },
      outputs: { token: Output.sealed(Secret.fromEnv("SEAL_KEY")) },
      compare: { config: Compare.strict() },
    });
    const variable = new TokenBroker(stack, "variable", {
      source: TokenSource.fromEnv("VARIABLE"),
      variable: "API_TOKEN",
    });
    const shows = 'echo "$API_TOKEN ${SECRET_PASSWORD-}"; echo \'{"id": "1"}\' > "$OUTPUTS_FILE"';
    thing("b", {
      auth: variable,
      secrets: { password: secret("INPUT") },
      create: Script.sh(shows),
      destroy: Script.sh(shows),
    });
  });
  await deployment.run(["apply", (await deployment.plan()).file]);
  expect([api.only().config, api.seen[0].headers["x-api-key"]]).toEqual([
    { user: "ci", password: env.BODY },
    env.HEADER,
  ]);

  api.only().config = { user: "ci", api_key: "planted-by-hand" };
  const { diff, file } = await deployment.plan();
  expect(diff.drift).toEqual([{ resource: "prod/a", path: "config.api_key", repaired: true }]);
  await deployment.run(["apply", file]);
  await deployment.destroy();
  expect([deployment.transcript.includes("prod/a: got {"), api.names()]).toEqual([true, []]);
  expect(deployment).not.toContainSecret("planted-", ...credentials());
});

test.each(ENGINES)(
  "%s: the manual's recipe takes a null_resource from an expired token to the broker, and deletes nothing",
  async (engine) => {
    const { code, api, tokens, env, project, state } = await world(engine);
    const hooks = `#!/bin/sh
curl -fsS -X DELETE -H "Authorization: Bearer $ACCESS_TOKEN" "${api.url}/things/$(cat "${project}/$2")"`;
    env.PATH = `${binWith({ hooks })}:${process.env.PATH}`;
    writeFiles(project, { orders: api.add({ name: "orders" }) });
    const follow = (heading: string, more = {}) =>
      code(({ stack, auth }) => {
        new NullProvider(stack, "null");
        runSample("scripts.md", heading, {
          stack,
          auth,
          Resource: NullResource,
          Script,
          ScriptResource,
          TerraformSelf,
          create: Script.sh("false"),
          ...more,
        });
      });
    const old = tokens.issue();
    const legacy = code(({ stack }) => {
      new NullProvider(stack, "null");
      const command = "ACCESS_TOKEN=${self.triggers.token} hooks delete ${self.triggers.name}";
      new NullResource(stack, "hook", {
        triggers: { name: "orders", token: old },
        provisioners: [{ type: "local-exec", when: "destroy", command }],
      });
    });
    await legacy.deploy();
    tokens.expireAll();
    expect(await failure(legacy.destroy())).toContain("401");

    const swapped = follow("### Or swap its provisioner");
    await swapped.deploy();
    expect([api.names(), (await swapped.plan()).changes]).toEqual([["orders"], {}]);
    const kept = readFileSync(join(swapped.folder, "states/prod.tfstate"));
    await swapped.destroy();
    expect(api.takeWrites()).toEqual(["DELETE orders"]);

    writeFiles(swapped.folder, { "states/prod.tfstate": kept });
    writeFiles(project, { orders: api.add({ name: "orders" }) });
    await follow("### Move it to a ScriptResource").deploy();
    expect([api.names(), state().includes(old)]).toEqual([["orders"], false]);
    await swapped.destroy();
    expect(api.writes).toEqual(["DELETE orders"]);
  },
);
