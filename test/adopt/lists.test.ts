import { Compare, RestApi, Secret } from "cdktf-scripted";
import { survey } from "../../lib/agent";
import type { ListOptions } from "../../lib/drivers/rest/listing";
import { REST } from "../../lib/drivers/rest/kind";
import { emptyManifest } from "../../lib/protocol/manifest";
import type { ObjectRecord } from "../../lib/state/record";
import { type Answer, serve } from "../support/http";
import { newStack } from "../support/synth";

/** What is found beside an example with the id "1", in an API that has these replies by URL. */
async function found(props: object, replies: Record<string, unknown>, options: ListOptions = {}) {
  const { url, seen } = await serve(({ url: path }): Answer => (path in replies ? [200, replies[path]] : [404, {}]));
  const { stack, project } = newStack();
  const given = { path: "/things", body: { name: "a" }, ...props };
  const { entry } = new RestApi({ baseUrl: url, retry: 1 }).resource(stack, "thing", given).registered;
  const access = { brokers: [], endpoint: entry.endpoint };
  const record = { access, inputs: entry.inputs, outputs: { values: { id: "1" }, notes: {} } } as ObjectRecord;
  const objects = await survey({
    ...options,
    project,
    manifest: emptyManifest("prod"),
    entry: { ...entry, kind: REST },
    record,
    isHeld: ({ id }) => id === "1",
  });
  expect(seen.filter(({ method }) => method !== "GET")).toEqual([]);
  return Object.fromEntries(objects.filter(({ state }) => state === "free").map(({ id, inputs }) => [id, inputs]));
}

const [a, b, c] = ["a", "b", "c"].map((name, at) => ({ id: at + 1, name }));
const OTHERS = { 2: { name: "b" }, 3: { name: "c" } };

test("an object is read by itself, since a list may have less of it, and one that is gone is left out", async () => {
  const replies = { "/things": { data: [a, { id: 2 }, c] }, "/things/2": { data: b } };
  expect(await found({ replyPath: "data" }, replies)).toEqual({ 2: { name: "b" } });
});

test("a list that has more and names no next page is asked for its pages by number or by offset", async () => {
  const page = (...items: object[]) => ({ items, total: 3 });
  const byNumber = { "/things": page(a, b), "/things?page=1": page(a, b), "/things?page=2": page(c) };
  expect(await found({ read: false }, byNumber)).toEqual(OTHERS);
  expect(await found({ read: false }, { "/things": page(a, b), "/things?offset=2": page(c) })).toEqual(OTHERS);
});

test("a list that cannot be read to its end gives nothing, until it is told how", async () => {
  const first = { items: [a, b], next_cursor: "x" };
  const replies = {
    "/things": first,
    "/things?page=1": first,
    "/things?page=2": first,
    "/things?after=x": { items: [c] },
  };
  await expect(found({ read: false }, replies)).rejects.toThrow(/next_cursor.*nothing is printed.*--next/);
  expect(await found({ read: false }, replies, { next: "?after={reply.next_cursor}" })).toEqual(OTHERS);
});

test("a read that searches for the example is widened to the list, and keeps what it asks of every object", async () => {
  const find = { in: "found", where: { name: "{body.name}", kind: "own" } };
  const replies = {
    "/search?all=1": { found: [a, b, c].map((item) => ({ ...item, kind: item === c ? "built-in" : "own" })) },
  };
  const read = { path: "/search?all=1&name={body.name}", query: { q: "{body.name}" }, find };
  expect(await found({ requests: { read } }, replies)).toEqual({ 2: { name: "b" } });
});

test("the ids of named objects are taken from the field that has the example's, or from a list of names", async () => {
  const named = { path: "/things/{id}", id: "1" };
  const items = [
    { id: 8, rank: 1, login: "1" },
    { id: 1000, rank: 1, login: "x" },
  ];
  expect(await found(named, { "/things": items, "/things/x": b })).toEqual({ x: { name: "b" } });
  expect(
    await found(named, { "/names?list=true": { keys: ["1", "x"] }, "/things/x": b }, { path: "/names?list=true" }),
  ).toEqual({ x: { name: "b" } });
  await expect(found(named, { "/things": [b, c] })).rejects.toThrow("no item of the list has the example's id");
});

test.each([
  ["no such path", {}, {}, /no list to read: GET .* 404.*--path.*importFrom/],
  ["no list in the reply", {}, { "/things": { name: "a" } }, /no list to read: the reply/],
  ["two lists in the reply", {}, { "/things": { ours: [a], theirs: [b] } }, /several lists.*--in/],
  ["a setting", { id: "settings", objectPath: "/things" }, {}, /no list to read: its path names no id/],
])("with %s, it says what to do", async (_, props, replies, message) => {
  await expect(found(props, replies)).rejects.toThrow(message);
});

test("what is masked, named like a secret or in a secret's place is not printed, though the example has the field", async () => {
  const fields = {
    name: "b",
    api_token: "",
    phone: "",
    hint: "",
    url: "",
    headers: [{ name: "", value: "" }],
    env: {},
  };
  const theirs = {
    ...b,
    api_token: "short",
    phone: "+1-2##",
    hint: "********",
    url: "https://example.org/?access_token=x",
    headers: [{ name: "Authorization", value: "short" }],
    env: { REGION: "eu", DB_PASSWORD: "short" },
  };
  expect(
    await found({ body: fields, find: {}, compare: { phone: Compare.masked("#") } }, { "/things": [a, theirs] }),
  ).toEqual({
    2: { name: "b", headers: [{ name: "Authorization" }], env: { REGION: "eu" } },
  });
});

test("a secret's place in a list is a secret's in each item, and a plain word is no mask", async () => {
  const secrets = { code: { value: Secret.fromEnv("UNSET"), at: "doors[0].code", version: "1" } };
  const theirs = { id: 2, name: "hidden", doors: [1, 2].map((floor) => ({ floor, code: `c${floor}` })) };
  expect(
    await found(
      { body: { name: "a", doors: [{ floor: 1, code: "" }] }, secrets, find: {} },
      { "/things": [a, theirs] },
    ),
  ).toEqual({
    2: { name: "hidden", doors: [{ floor: 1 }, { floor: 2 }] },
  });
});
