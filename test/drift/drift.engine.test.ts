import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Compare, Script, Secret } from "cdktf-scripted";
import { driftIn, ONE_ENGINE, failure, read, type Scope, track, unwrapped, update, world } from "../support/world";

const maskPhone = (thing) => ({
  ...thing,
  phone: thing.phone.replace(/(?<=^.{4}).*(?=..$)/, (digits) => "x".repeat(digits.length)),
});
const PHONE = { read, update, inputs: { phone: "+11234567890" }, compare: { phone: Compare.masked("x") } };

describe.each(ONE_ENGINE)("%s", (engine) => {
  test("a masked reply that fits gives an empty plan; one that does not is shown, repaired once, and never written back", async () => {
    const { apply, api, deployment, tokens, credentials } = await world(engine);
    api.present = maskPhone;
    expect(await apply(({ thing }) => thing("a", PHONE))).toEqual(["POST a"]);
    tokens.expireAll();
    expect((await deployment.plan()).output).toContain("No changes.");
    expect((await track(deployment.freshCheckout()).plan()).changes).toEqual({});

    for (const round of [1, 2]) {
      api.only().phone = `+1999999999${round}`;
      const plan = await deployment.plan();
      expect(driftIn(plan)).toEqual(["phone"]);
      expect(plan.output).toContain(`"${round}: phone changed in the API"`);
      await (round === 1 ? deployment.run(["apply", plan.file]) : deployment.deploy());
      expect(api.takeWrites()).toEqual(["PUT a"]);
      expect(api.only().phone).toBe("+11234567890");
      expect((await deployment.plan()).output).toContain("No changes.");
    }
    expect(deployment).not.toContainSecret(...credentials());
  });

  test("a failed read is an error, and does not block destroy", async () => {
    const { apply, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a", PHONE));
    api.intercept = ({ method }) => (method === "GET" ? [500] : undefined);
    expect(await failure(deployment.plan())).toMatch(/prod\/a: read exited with status 1.*Its output: status 500/);
    await deployment.destroy();
    expect(api.writes).toEqual(["DELETE a"]);
  });
});

describe("with read", () => {
  const engine = "terraform";

  test.each([
    ["with no update", { read }],
    ["in a replaceOn input", { read, update, replaceOn: ["name"] }],
  ])("drift %s is reported, and replaces nothing", async (_, props) => {
    const { apply, api, deployment } = await world(engine);
    await apply(({ thing }) => thing("a", props));
    expect((await deployment.plan()).output).not.toContain("Warning");
    api.only().name = "renamed by hand";
    expect(unwrapped(await deployment.deploy())).toContain("prod/a: the API differs from the code in name");
    expect(api.writes).toEqual([]);
  });

  test("adding read, editing a script, renaming and removing run only what they should", async () => {
    const { apply, api } = await world(engine);
    const inputs = { name: "a", size: 1 };
    await apply(({ thing }) => thing("a", { update, inputs }));
    expect(await apply(({ thing }) => thing("a", { update, read, inputs }))).toEqual([]);
    expect(await apply(({ thing }) => thing("b", { update, read, inputs, timeout: 9, renamedFrom: "a" }))).toEqual([]);
    expect(await apply(({ thing }) => thing("b", { update, read, inputs: { ...inputs, size: 2 } }))).toEqual(["PUT a"]);
    expect(await apply(({ auth }) => auth)).toEqual(["DELETE a"]);
    expect(api.names()).toEqual([]);
  });
});

test("each kind of rule lets through what is equal by it, and names what is not", async () => {
  const { apply, api, deployment } = await world();
  const inputs = {
    settings: { a: 1, b: [1, 2] },
    headers: { "X-Key": "abcd-1234", "X-Other": "efgh-5678" },
    members: [{ phone: "+11234567890" }],
    events: ["paid", "sent"],
    certificate: "text",
    note: "ours",
    host: "Example.org",
  };
  const compare = {
    "headers.*": Compare.masked("*"),
    "members[*].phone": Compare.masked("x", { placeholders: ["n/a"] }),
    events: Compare.unordered(),
    certificate: Compare.sha256(),
    note: Compare.ignore(),
    host: Compare.script(Script.bash('[ "${INPUT_OURS,,}" = "${INPUT_THEIRS,,}" ]')),
  };
  await apply(({ thing }) => thing("a", { read, update, inputs, compare }));
  api.present = () => ({
    settings: { extra: true, b: [1, 2], a: 1 },
    headers: { "X-Key": "****1234", "X-Other": "***" },
    members: [{ phone: "n/a", id: 7 }],
    events: ["sent", "paid"],
    certificate: "sha256:982d9e3eb996f559e633f4d194def3761d909f5a3b647d1a851fead67c32c9d1",
    note: "theirs",
    host: "example.ORG",
  });
  expect((await deployment.plan()).changes).toEqual({});

  api.present = () => ({
    settings: { a: 1, b: [2, 1] },
    headers: { "X-Key": "****9999" },
    members: [{ phone: "+2xx" }],
    events: ["paid", "paid"],
    certificate: "00",
    host: "other",
  });
  expect(driftIn(await deployment.plan()).sort()).toEqual([
    "certificate",
    "events",
    "headers.X-Key",
    "headers.X-Other",
    "host",
    "members.0.phone",
    "settings.b.0",
    "settings.b.1",
  ]);
});

test("a map of secrets drifts when a key is lost or a mask does not fit, and its values stay hidden", async () => {
  const { apply, api, deployment, env } = await world();
  env.KEY = "planted-key-1234";
  const secrets = { headers: { value: { "X-Key": Secret.fromEnv("KEY") }, version: "1" } };
  const hook =
    (compare?) =>
    ({ thing }: Scope) =>
      thing("a", { read, update, secrets, compare });
  await apply(hook());
  api.present = (thing) => ({ ...thing, headers: {} });
  expect(driftIn(await deployment.plan())).toEqual(["headers.X-Key"]);
  api.present = (thing) => ({ ...thing, headers: { "X-Key": "****1234" } });
  expect(await apply(hook({ "headers.*": Compare.masked() }))).toEqual([]);
  api.present = (thing) => ({ ...thing, headers: { "X-Key": "****9999" } });
  expect(driftIn(await deployment.plan())).toEqual(["headers.X-Key"]);
  expect(deployment).not.toContainSecret(env.KEY);
});

test.each([
  ["nothing", "true", "read wrote neither an object nor null"],
  ["an error reply", `echo '{"error":"unauthorized"}' > "$REMOTE_FILE"`, "read found none of the fields"],
  ["null and then fails", 'echo null > "$REMOTE_FILE"; exit 1', "read exited with status 1"],
])('a read that writes %s is an error, not "gone" or "fine"', async (_, script, message) => {
  const { code, deployment } = await world();
  const first = code(({ thing }) => thing("a", { update, read: Script.sh(script) })).deploy();
  // An object with other fields may be ours under other names, so the create only warns of that.
  expect(script.includes("unauthorized") ? await first : await failure(first)).toContain(message);
  expect(await failure(deployment.plan())).toContain(`prod/a: ${message}`);
});

test("a stack without update, read or rotateOnChange needs no provider", async () => {
  const { apply, deployment, env } = await world();
  env.PW = "a-password";
  await apply(({ thing }) => thing("a", { secrets: { password: { value: Secret.fromEnv("PW"), version: "1" } } }));
  expect(readFileSync(join(deployment.folder, "cdktf.out/stacks/prod/cdk.tf.json"), "utf8")).not.toContain(
    "required_providers",
  );
  expect((await deployment.run(["providers"])).output).not.toContain("hashicorp");
});
