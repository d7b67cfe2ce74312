import { Type } from "cdktf-scripted";
import { PassThrough } from "node:stream";
import { agentOn } from "../support/agent";
import { performWrite } from "../../lib/runtime/steps/perform";
import { inTurn, restObject, routes, TOKEN } from "../support/agent";
import { type Answer, serve } from "../support/http";
import { newHost } from "../support/logins";
import { failure } from "../support/world";

const TASKS = {
  url: "/tasks/{reply.task}",
  until: { status: "succeeded" },
  failOn: { status: ["failed", "canceled"] },
};
const accepted = (task: number): Answer => [202, { task, uid: "movies" }];
const slowly = (...last: Answer[]) => inTurn([200, { status: "processing" }], ...last);
const DONE: Answer = [200, { status: "succeeded" }];

test("create, update and destroy each wait for their task, and say why", async () => {
  const tasks = { "GET /tasks/1": slowly(DONE), "GET /tasks/2": slowly(DONE), "GET /tasks/3": slowly(DONE) };
  const table = {
    POST: accepted(1),
    PUT: accepted(2),
    DELETE: accepted(3),
    "GET /things/movies": [200, { size: 3 }] as Answer,
    ...tasks,
  };
  const object = await restObject(
    { id: "movies", body: { a: 1 }, wait: TASKS, outputs: { size: Type.number } },
    routes(table),
  );
  expect(await object.create()).toEqual({ id: "movies", size: 3 });
  await object.update({ body: { a: 2 } });
  await object.destroy();
  expect(object.takeRequests().map((request) => request.replace("/things", ""))).toEqual([
    ...["POST ", "GET /tasks/1", "GET /tasks/1", "GET /movies"],
    ...["PUT /movies", "GET /tasks/2", "GET /tasks/2"],
    ...["DELETE /movies", "GET /tasks/3", "GET /tasks/3"],
  ]);
  expect(object.log).toMatch(
    /GET \S+\/tasks\/1 200 \(\d+ ms\); not done yet \(status is "processing"\), so waiting 0.1s\n/,
  );
  expect(object.log).not.toContain("warning");
});

test.each([{ id: "movies" }, { idPath: "uid", body: { uid: "movies" } }])(
  "a failed task gives its reason, and never claims %j",
  async (props) => {
    const failed: Answer = [200, { status: "failed", error: { message: "Index `movies` already exists." } }];
    const object = await restObject(
      { ...props, wait: TASKS },
      routes({ POST: accepted(1), GET: failed, DELETE: [204] }),
    );
    const message = await failure(object.create());
    expect(message).toMatch(/failed \(status is "failed"\) \(.*already exists.*\[task-failed\]$/);
    expect(message).not.toContain("may exist");
    expect([object.takeRequests(), object.pendingStatuses()]).toEqual([["POST /things", "GET /tasks/1"], []]);
  },
);

test("a wait that runs out leaves a named object, and says so", async () => {
  const object = await restObject(
    { id: "movies", wait: TASKS, timeout: 30 },
    routes({ POST: accepted(1), GET: slowly([200, { status: "processing" }, { "retry-after": "40" }]) }),
  );
  expect(await failure(object.create())).toMatch(/not done yet.*"timeout".*was not rolled back.*\[timed-out\]/);
  expect(object.takeRequests()).not.toContain("DELETE /things/movies");
});

test("an object that the server made and then failed is rolled back, and its end is awaited", async () => {
  const GET = inTurn([404], [200, { state: "failed" }], [200, { state: "failed" }], [404]);
  const object = await restObject(
    { wait: { until: { state: "ready" }, failOn: { state: "failed" } } },
    routes({ POST: [201, { id: "7" }], GET, DELETE: [202] }),
  );
  expect(await failure(object.create())).toMatch(/deleted again. \[task-failed\]/);
  expect(object.takeRequests().map((request) => request.split(" ")[0])).toEqual([
    "POST",
    "GET",
    "GET",
    "DELETE",
    "GET",
    "GET",
  ]);
});

test("an object that still looks ready is not taken for deleted", async () => {
  const GET = inTurn([200, { state: "ready" }], [200, { state: "ready" }], [404]);
  const object = await restObject(
    { wait: { until: { state: "ready" } } },
    routes({ POST: [201, { id: "7" }], GET, DELETE: [202] }),
  );
  await object.create();
  await object.destroy();
  expect(object.log).toMatch(/not gone yet.*\n.* 404 /);
});

test.each<[string, object, Record<string, Answer | (() => Answer)>]>([
  [
    "in the finished task",
    { idPath: "result.id", wait: { until: { status: "succeeded" } } },
    { "GET /jobs/job-77": slowly([200, { id: "job-77", status: "succeeded", result: { id: 7 } }]) },
  ],
  [
    "where the task redirects to",
    { wait: {} },
    { "GET /jobs/job-77": inTurn([202, {}], [303, "", { location: "/things/7" }]), "GET /things/7": [200, { id: 7 }] },
  ],
  [
    "in the finished task's Location",
    { wait: { url: "/jobs/{reply.id}", until: { status: "succeeded" } } },
    { "GET /jobs/job-77": [200, { id: "job-77", status: "succeeded" }, { location: "/things/7" }] },
  ],
])("the id is the one %s, and never the job's", async (_, props, table) => {
  const object = await restObject(
    props,
    routes({ POST: [202, { id: "job-77" }, { location: "/jobs/job-77" }], ...table }),
  );
  expect(await object.create()).toEqual({ id: "7" });
});

test("a task on another origin gets no token, and a placeholder that the reply lacks names its fields", async () => {
  const other = await serve(() => DONE);
  const far = await restObject({ id: "a", wait: {} }, routes({ POST: [202, {}, { location: `${other.url}/task` }] }));
  expect(await failure(far.create())).toMatch(/may exist.*\[redirect\]/);
  expect(other.seen).toEqual([]);
  const misspelt = await restObject({ id: "a", wait: { url: "/tasks/{reply.tsak}" } }, routes({ POST: accepted(1) }));
  expect(await failure(misspelt.create())).toContain("{reply.tsak} has no value (the reply's fields: task, uid)");
});

test("on a 401 the token is renewed once, and is never shown", async () => {
  const object = await restObject({ body: {} }, ({ headers }) => [
    401,
    { message: `bad token ${headers.authorization}` },
  ]);
  const message = await failure(object.create());
  expect(message).toContain("status 401 (bad token Bearer [redacted])");
  expect(object.seen).toHaveLength(2);
  expect(message + object.log).not.toContainSecret(TOKEN);
});

test("retry says how often a DELETE that meets a 503 is sent", async () => {
  const object = await restObject(
    { retry: { attempts: 6, delay: "1ms" } },
    routes({ POST: [201, { id: "7" }], DELETE: [503] }),
  );
  await object.create();
  expect(await failure(object.destroy())).toContain("[server-busy]");
  expect(object.takeRequests()).toHaveLength(7);
});

describe("a rate limit", () => {
  const SPACING = 100;
  const seconds = String(SPACING / 1000);

  async function tenCreates(refusal: (freeAt: number) => Answer, timeout = 60) {
    let freeAt = 0;
    const { url, seen } = await serve(() => {
      if (Date.now() < freeAt) return refusal(freeAt);
      freeAt = Date.now() + SPACING;
      return [201, { id: "1" }];
    });
    const caller = { agent: agentOn(newHost()), output: new PassThrough().resume() };
    const connection = { brokers: [], endpoint: { baseUrl: url, path: "/things" } };
    const create = () =>
      performWrite(caller, {
        name: "a",
        step: "create",
        action: { kind: "http", method: "POST" },
        connection,
        inputs: {},
        secrets: {},
        timeout,
      });
    return {
      seen,
      failures: (await Promise.all(Array.from({ length: 10 }, create))).flatMap((result) => result.failure ?? []),
    };
  }

  test.each<[string, (freeAt: number) => Answer]>([
    ["a bare 429", () => [429]],
    ["429 with Retry-After", () => [429, {}, { "retry-after": seconds }]],
    ["403 with Retry-After", () => [403, {}, { "retry-after": seconds }]],
    [
      "403 with a reset instant",
      (freeAt) => [403, {}, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(freeAt / 1000) }],
    ],
    ["429 with a reset span", () => [429, {}, { "ratelimit-reset": seconds }]],
  ])("by %s lets ten objects through, with one back-off for all", async (_, refusal) => {
    const { seen, failures } = await tenCreates(refusal);
    expect(failures).toEqual([]);
    // Each on its own would be turned away up to nine times.
    expect(seen.length).toBeLessThanOrEqual(40);
  });

  test("is not a 403 with quota left, and is not waited out beyond the timeout", async () => {
    const forbidden = await tenCreates(() => [403, {}, { "x-ratelimit-remaining": "4999", "x-ratelimit-reset": "1" }]);
    expect([forbidden.seen.length, new Set(forbidden.failures.map(({ code }) => code))]).toEqual([
      10,
      new Set(["request-refused"]),
    ]);
    const closed = await tenCreates(() => [429, {}, { "retry-after": "3600" }]);
    expect(new Set(closed.failures.map(({ code, mayExist }) => `${code} ${mayExist}`))).toEqual(
      new Set(["server-busy false"]),
    );
  });
});
