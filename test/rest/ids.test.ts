import { Output, Type } from "cdktf-scripted";
import { restObject, routes } from "../support/agent";
import { type Answer, serve } from "../support/http";
import { failure } from "../support/world";

const TEXT = { "content-type": "text/plain" };

test.each<[string, object, Answer, string]>([
  ["in Location, unasked", {}, [201, "", { location: "/things/7" }], "7"],
  ["in a 303's Location", {}, [303, "", { location: "/things/7/" }], "7"],
  [
    "in Location, by idHeader, beside another in the body",
    { idHeader: "Location" },
    [201, { id: "job" }, { location: "https://elsewhere.example/things/a%20b?x=1" }],
    "a b",
  ],
  ["in a header of its own", { idHeader: "X-Id" }, [200, {}, { "x-id": "7" }], "7"],
  ["as a URL", { idPath: "self" }, [201, { self: "https://api.example/v2/things/7" }], "7"],
  ["as a path in the collection", {}, [201, { id: "/things/7" }], "7"],
  ["as the whole reply, in JSON", { idPath: "" }, [200, '"7"'], "7"],
  ["as the whole reply, a number", { idPath: "" }, [200, "9007199254740993"], "9007199254740993"],
  ["as the whole reply, in plain text", { idPath: "" }, [200, "1e5\r\n", TEXT], "1e5"],
  ["as a 64-bit number", {}, [200, '{"id": 9007199254740993}'], "9007199254740993"],
  ["in Unicode NFD", {}, [201, { id: "cafe\u0301" }], "cafe\u0301"],
  ["with what a URL must encode", { objectPath: "/things/{id}" }, [201, { id: "a/b c?d#é$&{id}" }], "a/b c?d#é$&{id}"],
])("an id %s is recorded, and names the object at destroy", async (_, props, answer, id) => {
  const object = await restObject(props, routes({ POST: answer, DELETE: [204] }));
  expect(await object.create()).toEqual({ id });
  await object.destroy();
  expect(object.takeRequests()).toEqual(["POST /things", `DELETE /things/${encodeURIComponent(id)}`]);
});

test.each<[string, object, Answer, string]>([
  ['".."', {}, [201, { id: ".." }], "[no-id]"],
  ["the collection's own URL", {}, [201, "", { location: "/things/" }], "[no-id]"],
  ["a page of HTML", { idPath: "" }, [200, "<html>", TEXT], "is a web page"],
])("%s is no id, so nothing is ever deleted by it", async (_, props, answer, said) => {
  const object = await restObject(props, routes({ POST: answer }));
  expect(await failure(object.create())).toContain(said);
  expect(object.takeRequests()).toEqual(["POST /things"]);
});

test("a wrong idPath lists the reply's fields, and offers no other object's id", async () => {
  const object = await restObject(
    { idPath: "uid" },
    routes({ POST: [201, { uuid: "7", owner: { id: "42" } }, { location: "/things/7" }] }),
  );
  const message = await failure(object.create());
  expect(message).toContain('no id at "uid" (its fields: uuid, owner)');
  expect(message).not.toContain("42");
});

test("{+id} keeps slashes, also of a Location, and still refuses ..", async () => {
  const props = { objectPath: "/files/{+id}" };
  const object = await restObject(props, routes({ POST: [201, "", { location: "/files/a/b%20c" }], DELETE: [204] }));
  expect(await object.create()).toEqual({ id: "a/b c" });
  object.recorded({ id: "a/../../admin" });
  expect(await failure(object.destroy())).toMatch(/Nothing was deleted. \[request-invalid\]/);
  object.recorded({ id: "a/b c" });
  await object.destroy();
  expect(object.takeRequests()).toEqual(["POST /things", "DELETE /files/a/b%20c"]);
});

test("outputs that the reply does not give are read", async () => {
  const object = await restObject(
    { outputs: { size: Type.number } },
    routes({ POST: [201, "", { location: "/things/7" }], "GET /things/7": [200, { size: 3 }] }),
  );
  expect(await object.create()).toEqual({ id: "7", size: 3 });
});

describe("a URL that we guess", () => {
  test("is never proof that an id with a slash is gone", async () => {
    const object = await restObject({ read: true }, routes({ POST: [201, { id: "a/b" }] }));
    await object.create();
    expect(await object.look()).toMatchObject({ error: expect.stringMatching(/Set "objectPath".*\[url-in-doubt\]/) });
    expect(await failure(object.destroy())).toContain("[url-in-doubt]");
  });

  test.each([404, 301])("is tried with a slash like the collection's after a %d", async (status) => {
    const miss: Answer = [status, "", { location: "/checks/7/" }];
    const object = await restObject(
      { path: "/checks/" },
      routes({ POST: [201, { id: 7 }], "DELETE /checks/7/": [204], DELETE: miss }),
    );
    await object.create();
    await object.destroy();
    expect(object.takeRequests()).toEqual(["POST /checks/", "DELETE /checks/7", "DELETE /checks/7/"]);
  });

  test("gives way to the URL that the API gave", async () => {
    const object = await restObject(
      { path: "/orgs/acme/repos" },
      routes({ POST: [201, { id: 7 }, { location: "/repos/7" }], "DELETE /repos/7": [204] }),
    );
    await object.create();
    await object.destroy();
    expect(object.log).toMatch(/DELETE \S+\/repos\/7 204/);
  });

  test("finds an object whose id an earlier version recorded as a whole URL", async () => {
    const object = await restObject({}, routes({ "DELETE /v2/things/7": [204] }));
    object.recorded({ id: `${object.url}/v2/things/7` });
    await object.destroy();
    expect(object.log).toMatch(/DELETE \S+\/v2\/things\/7 204/);
  });

  test("at which a new object was never found does not make it gone, until it has been found once", async () => {
    let there = false;
    const object = await restObject(
      { read: true },
      routes({ POST: [201, { id: "7" }], GET: () => (there ? [200, { id: "7" }] : [404]) }),
    );
    await object.create();
    expect(object.log).toContain("read does not find the object that was just created");
    expect((await object.look()).error).toContain("[url-in-doubt]");
    expect(await failure(object.destroy())).toContain("[url-in-doubt]");
    there = true;
    expect((await object.look()).error).toBeUndefined();
    there = false;
    expect((await object.look()).gone).toBe(true);
  });
});

test("a 404 at destroy is a success, with a line that gives the URL", async () => {
  const object = await restObject({}, routes({ POST: [201, { id: "7" }] }));
  await object.create();
  await object.destroy();
  expect(object.log).toMatch(
    new RegExp(
      `prod/a: DELETE ${object.url}/things/7 404 \\(\\d+ ms\\); nothing was there\n[^]*Its outputs were ."id":"7"`,
    ),
  );
});

test("a redirect is followed within the origin, and never to another", async () => {
  const other = await serve(() => [200, {}]);
  const object = await restObject(
    {},
    routes({
      "POST /things": [307, {}, { location: "/moved" }],
      "POST /moved": [201, { id: "7" }],
      DELETE: [307, {}, { location: other.url }],
    }),
  );
  await object.create();
  expect(await failure(object.destroy())).toContain("[redirect]");
  expect(other.seen).toEqual([]);
});

test("a 202 without wait warns that the id may be a job's", async () => {
  const object = await restObject({}, routes({ POST: [202, { id: "job-77" }], DELETE: [202] }));
  await object.create();
  expect(object.log).toContain(
    'warning: the API answered 202, so the work may not be done, and the id may be a job\'s. Set "wait".',
  );
  await object.destroy();
  expect(object.log.match(/may not be done/g)).toHaveLength(2);
});

describe("an update that renames", () => {
  const echo = ({ body }) => [200, body || "{}"] as Answer;
  const props = { idPath: "name", body: { name: "a", size: 1 } };

  test("a fixed id is followed", async () => {
    const object = await restObject(props, echo);
    await object.create();
    expect(await object.update({ body: { name: "a", size: 2 } })).toEqual({ id: "a" });
    expect(await object.update({ body: { name: "b", size: 2 } })).toEqual({ id: "b" });
    await object.destroy();
    expect(object.takeRequests()).toEqual(["POST /things", "PUT /things/a", "PUT /things/a", "DELETE /things/b"]);
  });

  test.each<[string, (request) => Answer]>([
    ["the reply", echo],
    ["the body, if the reply is empty", ({ method, body }) => (method === "POST" ? [201, body] : [204, ""])],
  ])("a changing id follows %s", async (_, answer) => {
    const object = await restObject({ ...props, outputs: { id: Output.changing(Type.string) } }, answer);
    await object.create();
    expect(await object.update({ body: { name: "b" } })).toEqual({ id: "b" });
    await object.update({ body: { name: "c" } });
    await object.destroy();
    expect(object.takeRequests().filter((request) => !request.startsWith("GET"))).toEqual([
      "POST /things",
      "PUT /things/a",
      "PUT /things/b",
      "DELETE /things/c",
    ]);
  });

  test("an object that the caller names warns", async () => {
    const object = await restObject({ id: "a", body: { name: "a" } }, echo);
    await object.create();
    await object.update({ body: { name: "b" } });
    expect(object.log).toContain("the update may have renamed it");
  });
});
