import { setImmediate } from "node:timers/promises";
import { WriteTurns } from "../../lib/runtime/http/rate-limits";

test("a limit that is lowered during writes holds for the next ones, past a failed write and for that API alone", async () => {
  const turns = new WriteTurns();
  const running = new Map<string, (error?: Error) => void>();
  const write = (name: string, baseUrl = "https://a.test") =>
    turns
      .inTurn(
        baseUrl,
        () => new Promise((done, fail) => running.set(name, (error) => (error ? fail(error) : done(name)))),
      )
      .catch((error: Error) => error.message);
  const end = async (name: string, error?: Error) => {
    running.get(name)(error);
    running.delete(name);
    await setImmediate();
    return [...running.keys()];
  };

  const writes = [write("a"), write("b")];
  turns.limit("https://a.test/", 1);
  turns.limit("https://a.test", 5);
  writes.push(write("c"), write("d"), write("other", "https://b.test"));
  expect(await end("other")).toEqual(["a", "b"]);
  expect(await end("a")).toEqual(["b"]);
  expect(await end("b", new Error("refused"))).toEqual(["c"]);
  expect(await end("c")).toEqual(["d"]);
  await end("d");
  expect(await Promise.all(writes)).toEqual(["a", "refused", "c", "d", "other"]);
});
