import { Output, Secret, Type } from "cdktf-scripted";
import fc from "fast-check";
import { shapeOf } from "../../lib/drivers/debug-log";
import { inTurn, restObject, routes } from "../support/agent";
import { SEED } from "../support/awkward";

const debug = { SCRIPTED_LOG: "debug", PW: "planted-password" };

test("the debug log shows a body's shape, the code's own values and the plain outputs", async () => {
  const reply = {
    id: "7",
    name: "a",
    host: "db-1",
    key: "planted-key",
    pin: 1234,
    on: true,
    "planted-3f9a": [null, "planted"],
  };
  const outputs = { host: Type.string, key: Output.sensitive(Type.string) };
  const secrets = { pw: { value: Secret.fromEnv("PW"), version: "1" } };
  const object = await restObject({ body: { name: "a" }, outputs, secrets, read: false }, inTurn([201, reply]));
  Object.assign(object.env, debug);
  await object.create();
  expect(object.log.split("\n").slice(1)).toEqual([
    'prod/a: sent {"name":"a","pw":<string>}',
    'prod/a: got {"id":"7","name":"a","host":"db-1","key":<string>,"pin":<number>,"on":<boolean>,<key>:[null,<string>]}',
    "",
  ]);
});

test("it shows nothing that a merged update carries, nor a reply that is not JSON", async () => {
  const stored = { id: "7", name: "a", remark: "planted-remark", dsn: "planted-dsn" };
  const answers = routes({ POST: [201, stored], GET: [200, stored], PUT: [200, "session=planted-session"] });
  const object = await restObject({ body: { name: "a" }, send: "merged" }, answers);
  Object.assign(object.env, debug);
  await object.create();
  await object.update({ body: { name: "b" } });
  expect(object.seen.find(({ method }) => method === "PUT").body).toContain("planted-remark");
  expect(object.log).toContain("got <23 bytes that are not JSON>");
  expect(object.log).not.toContain("planted");
});

test("whatever a reply calls it, and wherever it has it, a value that is not ours is not shown", () => {
  const marker = "planted-9f3a-marker";
  const key = fc.oneof(fc.string(), fc.constantFrom("name", "id", "password", "value", marker));
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(marker, `a ${marker}`, "a"),
      fc.array(tie("tree")),
      fc.dictionary(key, tie("tree")),
    ),
  }));
  const outputs = { values: { id: "7" }, notes: {} };
  // An earlier release has recorded it as a plain input.
  const inputs = { name: "a", password: marker };
  const request = {
    name: "a",
    step: "destroy",
    action: { kind: "function" },
    connection: { brokers: [] },
    inputs,
    outputs,
  } as const;
  fc.assert(
    fc.property(tree, (reply) => !shapeOf(JSON.stringify(reply), request as never).includes(marker)),
    SEED,
  );
});

test("the reason for a refusal is shown without what it names as a credential", async () => {
  const object = await restObject(
    { body: { name: "a" } },
    inTurn([422, { detail: { input: { password: "planted-echo" } } }]),
  );
  await expect(object.create()).rejects.toThrow('({"input":{"password":"[redacted]"}})');
});
