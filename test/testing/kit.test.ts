import { TerraformVariable } from "cdktf";
import { RestApi, Script, Secret } from "cdktf-scripted";
import { requestsOf, runScript, runStep } from "cdktf-scripted/testing";
import { zipSync } from "fflate";
import { scratchFolder } from "../support/clean-up";
import { serve } from "../support/http";
import { newStack } from "../support/synth";

test("runScript follows the script contract without Terraform", async () => {
  const create = Script.bash(
    `echo "$ACCESS_TOKEN $SECRET_PW $ROTATED_SECRETS"\necho "{\\"id\\": $INPUT_SHARD_IDS}" > "$OUTPUTS_FILE"`,
  );
  expect(await runScript(create, { inputs: { shardIds: [1] }, secrets: { pw: "a-password" } })).toEqual({
    exitCode: 0,
    output: "[redacted] [redacted] pw\n",
    outputs: { id: [1] },
  });
  const read = Script.sh('[ "$VAULT_TOKEN" = given-token ]; cp "$OUTPUTS_FILE" "$REMOTE_FILE"; exit "$OUTPUT_ID"');
  const options = { step: "read", outputs: { id: "3" }, token: { VAULT_TOKEN: "given-token" } } as const;
  expect(await runScript(read, options)).toMatchObject({ exitCode: 3, remote: { id: "3" } });
});

test("bash stops at a failure in a pipe, and both shells at an unset variable", async () => {
  for (const script of [
    Script.bash("false | cat; echo on"),
    Script.bash('echo "$NOPE"; echo on'),
    Script.sh('echo "$NOPE"; echo on'),
  ]) {
    const { exitCode, output } = await runScript(script);
    expect([exitCode === 0, /^on$/m.test(output)]).toEqual([false, false]);
  }
});

test("toContainSecret finds a secret in a zipped plan and in base64, and says where", () => {
  const folder = scratchFolder({
    "a.tfplan": Buffer.from(zipSync({ tfstate: Buffer.from("x".repeat(99) + "planted-secret") })),
  });
  expect(() => expect({ folder }).not.toContainSecret("other-secret", "planted-secret")).toThrow(
    "A secret is in: a.tfplan (tfstate)",
  );
  expect(btoa("user:planted-secret")).toContainSecret("planted-secret");
  expect(() => expect("text").not.toContainSecret()).toThrow("at least one secret");
});

test("runScript gives update what changed, and gives back the outputs that it writes", async () => {
  const update = Script.sh(
    'cat "$PREVIOUS_INPUTS_FILE"; echo "{\\"changed\\": \\"$CHANGED_INPUTS\\"}" > "$OUTPUTS_FILE"',
  );
  expect(await runScript(update, { step: "update", inputs: { a: 1, b: 2 }, previous: { a: 1 } })).toEqual({
    exitCode: 0,
    output: '{"a":1}',
    outputs: { changed: "b" },
  });
});

test("runStep calls a function in this process, with a fake token for its origins alone", async () => {
  const [ours, other] = [await serve(() => [201, { id: "7" }]), await serve(() => [200, {}])];
  const module = {
    create: async ({ inputs, secrets, fetch, save }) => {
      await save({ id: "early" });
      await fetch(other.url);
      return (await fetch(inputs.api, { method: "POST", body: secrets.pw })).json();
    },
    destroy: ({ outputs }) => Promise.reject(new Error(`no ${outputs.id}`)),
  };
  const onSave = jest.fn();
  expect(
    await runStep(module, "create", {
      inputs: { api: ours.url },
      secrets: { pw: "a-password" },
      origins: [ours.url],
      onSave,
    }),
  ).toEqual({ id: "7" });
  expect([ours.seen[0].body, ours.seen[0].headers.authorization, other.seen[0].headers.authorization]).toEqual([
    "a-password",
    "Bearer fake-access-token",
    undefined,
  ]);
  expect(onSave.mock.calls).toEqual([[{ id: "early" }]]);
  await expect(runStep(module, "destroy", { outputs: { id: "7" } })).rejects.toThrow("no 7");
});

test("requestsOf gives a RestResource's requests without Terraform or a server", () => {
  const { stack } = newStack();
  const api = new RestApi({
    baseUrl: new TerraformVariable(stack, "url", {}).stringValue,
    headers: { "X-Key": Secret.fromEnv("KEY") },
  });
  const team = api.resource(stack, "team", { path: "/teams" });
  const secrets = { pw: { value: Secret.fromEnv("PW"), version: "1" } };
  const member = api.resource(stack, "member", {
    path: `/teams/${team.outputs.id}/members`,
    body: { name: "b", role: "admin" },
    secrets,
    send: "changes",
  });
  const [url, headers] = ["${var.url}/teams/${team.outputs.id}/members", { "X-Key": "<X-Key>" }];
  expect(requestsOf(member, { outputs: { id: "a/b" }, previous: { name: "a", role: "admin" }, rotated: [] })).toEqual({
    create: {
      method: "POST",
      url,
      headers: { "content-type": "application/json", ...headers },
      body: { name: "b", role: "admin", pw: "<pw>" },
    },
    update: {
      method: "PATCH",
      url: `${url}/a%2Fb`,
      headers: { "content-type": "application/json", ...headers },
      body: { name: "b" },
    },
    read: { method: "GET", url: `${url}/a%2Fb`, headers },
    destroy: { method: "DELETE", url: `${url}/a%2Fb`, headers },
  });
});

test("a step under runStep can still send a request after its signal has fired", async () => {
  const { url, seen } = await serve(() => [200, {}]);
  const create = async ({ signal, fetch }) => {
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    return (await fetch(url, { method: "DELETE" })).status;
  };
  expect(await runStep({ create, destroy: create }, "create", { timeout: "20ms" })).toBe(200);
  expect(seen).toHaveLength(1);
});
