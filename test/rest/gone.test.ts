// "Gone" needs a witness. The server here takes any request, with a token or without.
import { Secret } from "cdktf-scripted";
import { restObject, routes } from "../support/agent";
import type { Answer, Seen } from "../support/http";
import { failure } from "../support/world";

const THING = { id: "7", name: "a" };
const hasLogin = ({ headers }: Seen) => "authorization" in headers || "x-key" in headers;

/** An object that has been read, and whose API answers with `later` from then on. */
async function made(props: object, later: (request: Seen) => Answer | Promise<Answer>) {
  const whole = { ...THING, data: THING, items: [THING] };
  let answer: typeof later = () => [200, whole];
  const object = await restObject(
    { read: true, retry: 1, timeout: 2, body: { name: "a" }, ...props },
    (request) => answer(request),
    { isOpen: true },
  );
  await object.create();
  answer = later;
  return object;
}

const always = (answer: Answer) => () => answer;
const orWithoutLogin =
  (status: number, answer: Answer) =>
  (request: Seen): Answer =>
    hasLogin(request) ? answer : [status, {}];
const withList = (answer: Answer) => routes({ "GET /things": [200, []], GET: answer, DELETE: answer });
const BY_HEADER = { auth: undefined, headers: { "X-Key": Secret.fromEnv("TOKEN") } };
const CHILD = { path: "/teams/{team}/members", params: { team: 3 } };
const CODED = { gone: [{ status: [404] }, { status: [400], when: { code: "E005" } }] };
const HIDING = { gone: { status: [403, 404] } };

test.each<[string, object, Parameters<typeof made>[1]]>([
  ["the collection is found", {}, withList([404, {}])],
  ["a read without a login gets 401", {}, orWithoutLogin(401, [404, {}])],
  ["one without the secret header gets 403", BY_HEADER, orWithoutLogin(403, [410, {}])],
  [
    "its parent is gone too, and the parents' collection is found",
    CHILD,
    routes({ "GET /teams": [200, { items: [] }] }),
  ],
  ["there is no login", { auth: undefined }, always([404, {}])],
  ["the user vouches", { gone: { status: [404] } }, always([404, {}])],
  ["all of an entry fits", CODED, always([400, { code: "E005" }])],
  ["a 403 is listed, and the collection is found", HIDING, withList([403, {}])],
])("an object is gone, at plan and at destroy, if %s", async (_, props, later) => {
  const object = await made(props, later);
  expect(await object.look()).toMatchObject({ gone: true });
  await object.destroy();
  expect(object.seen.filter(({ method }) => method === "DELETE")).toHaveLength(1);
});

test.each<[string, object, Parameters<typeof made>[1], string]>([
  ["everything gets 404", {}, always([404, {}]), "gone: { status: [404] }"],
  ["everything gets 404 for a secret header", BY_HEADER, always([404, {}]), "[login-in-doubt]"],
  [
    "the collection is a page to sign in on",
    {},
    routes({ "GET /things": [200, "<html>", { "content-type": "text/html" }] }),
    "[login-in-doubt]",
  ],
  [
    "only a public page is above it",
    { path: "/v1/things" },
    routes({ "GET /v1": [200, { version: 1 }] }),
    "[login-in-doubt]",
  ],
  ["a listed 403 is what no login gets too", HIDING, always([403, {}]), "[login-in-doubt]"],
  ["a listed 403 is a rate limit", HIDING, withList([403, {}, { "retry-after": "60" }]), "[server-busy]"],
  ["a listed 400 is what everything gets", { gone: { status: [400] } }, always([400, {}]), "[login-in-doubt]"],
  ["only the status of an entry fits", CODED, withList([400, { code: "E001" }]), "[request-refused]"],
  [
    "its null has the code 401 beside it",
    { replyPath: "data" },
    orWithoutLogin(401, [200, { code: 401, data: null }]),
    "[request-refused]",
  ],
])("it is not gone, and destroy fails, if %s", async (_, props, later, said) => {
  const object = await made(props, later);
  const { gone, error } = await object.look();
  expect([gone, error, await failure(object.destroy())]).toEqual([
    undefined,
    expect.stringContaining(said),
    expect.stringContaining(said),
  ]);
});

test.each<[object, boolean]>([
  [{ code: 0, msg: "fine" }, true],
  [{ status: "success" }, true],
  [{ code: 40101 }, false],
  [{ message: "the token has expired" }, false],
])("a null beside %j is gone: %s", async (beside, isGone) => {
  for (const props of [{ replyPath: "data" }, { find: { in: "data" } }]) {
    const object = await made({ ...props, find: undefined }, orWithoutLogin(401, [200, { ...beside, data: null }]));
    if (props.find) object.recordWith(props);
    expect((await object.look()).gone ?? false).toBe(isGone);
  }
});

const other = { id: "8", name: "b" };
test.each<[number, object, Record<string, string>, boolean]>([
  [206, {}, {}, false],
  [200, {}, { "next-range": "id ]8.." }, false],
  [200, {}, { "content-range": "items 0-0/2" }, false],
  [200, {}, { "total-count": "2" }, false],
  [200, { offset: "itr8/rec8" }, {}, false],
  [206, {}, { "content-range": "items 0-0/1" }, true],
  [200, { offset: 0 }, { "content-range": "0-0/*" }, true],
])("absence from a list with status %d, %j and the headers %j is gone: %s", async (status, more, headers, isGone) => {
  const object = await made({ find: { in: "items" } }, always([status, { items: [other], ...more }, headers]));
  const { gone = false, error = "" } = await object.look();
  expect([gone, error.includes("[list-incomplete]")]).toEqual([isGone, !isGone]);
});

test("a list that gives its last page for every later one is whole", async () => {
  const page = ({ url }: Seen): Answer => [200, { items: [/page=[2-9]/.test(url) ? { id: "9" } : other] }];
  expect((await (await made({ find: { in: "items", next: "?page={page}" } }, page)).look()).gone).toBe(true);
});
