import { Compare } from "cdktf-scripted";
import { inTurn, restObject, routes } from "../support/agent";
import { Api } from "../support/api";
import { failure } from "../support/world";

const retry = { status: [409, 423], delay: 0.01 };

describe("retry.status", () => {
  test("sends a request of any method again, more often than there are attempts, and makes one object", async () => {
    const api = new Api();
    const counts = { GET: 0, POST: 0, PUT: 0, DELETE: 0 };
    const object = await restObject({ retry: { ...retry, attempts: 1 }, read: true, body: { size: 1 } }, (request) =>
      ++counts[request.method] % 3 === 0 ? api.handle(request) : [counts[request.method] % 2 ? 409 : 423, {}],
    );
    await object.create();
    await object.update({ body: { size: 2 } });
    expect(api.only().size).toBe(2);
    await object.destroy();
    expect(api.takeWrites().map((write) => write.split(" ")[0])).toEqual(["POST", "PUT", "DELETE"]);
  });

  test("waits as long as Retry-After says", async () => {
    const times: number[] = [];
    const answer = inTurn([423, {}, { "retry-after": "1" }], [201, { id: "1" }]);
    await (await restObject({ retry }, routes({ POST: () => (times.push(Date.now()), answer()) }))).create();
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
  });

  test("a merged update reads again, so it keeps what the API was busy with", async () => {
    const api = new Api();
    let isBusy = true;
    const object = await restObject({ retry, read: true, body: { size: 1 } }, (request) => {
      if (request.method !== "PUT" || !isBusy) return api.handle(request);
      [isBusy, api.only().owner] = [false, "by hand"];
      return [409, {}];
    });
    await object.create();
    await object.update({ body: { size: 2 } });
    expect(api.only()).toMatchObject({ size: 2, owner: "by hand" });
  });

  test.each([
    [423, 'It stayed busy for as long as "timeout" allows'],
    [503, "Try again later"],
  ])("%i ends at the timeout, with no doubt whether anything was made", async (status, message) => {
    const object = await restObject({ retry: { status, delay: 0.01 }, timeout: 1 }, routes({ POST: [status, {}] }));
    expect(await failure(object.create())).toContain(message);
    expect(object.pendingStatuses()).toEqual([]);
  });

  test("without it, a 409 is a refusal at once", async () => {
    const object = await restObject({}, routes({ POST: [409, {}] }));
    expect(await failure(object.create())).toContain("status 409");
    expect(object.takeRequests()).toEqual(["POST /things"]);
  });

  test.each([404, 401, 200, "409"])("%p is refused", async (status) => {
    const object = await restObject({ retry: { status: [status] } }, routes({}));
    expect(await failure(object.create())).toContain("must list HTTP statuses");
  });
});

test("Compare.json() is advised where an API lays JSON out anew, and then only its values count", async () => {
  const api = new Api();
  api.present = (thing) => ({
    ...thing,
    params: String(thing.params).replace(/^\{(".*"):(\d+),(.*)\}$/, "{ $3, $1: $2 }"),
  });
  const body = { params: '{"b":12345678901234567890,"a":[1,2]}' };
  const object = await restObject({ read: true, body }, (request) => api.handle(request));
  await object.create();
  expect(object.log).toContain("Set compare: { params: Compare.json() }");
  object.recordWith({ compare: { params: Compare.json() } });
  expect((await object.look()).drifted).toEqual([]);
  for (const params of ['{"b":12345678901234567891,"a":[1,2]}', '{"b":12345678901234567890,"a":[2,1]}', "no JSON"]) {
    api.only().params = params;
    expect((await object.look()).drifted).toEqual(["params"]);
  }
});
