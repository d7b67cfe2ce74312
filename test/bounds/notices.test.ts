import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { TokenSource } from "cdktf-scripted";
import { sayBeside } from "../../lib/runtime/processes/system";
import { Redactor } from "../../lib/runtime/redaction/redactor";
import { StepLog } from "../../lib/runtime/steps/log";
import { performWrite } from "../../lib/runtime/steps/perform";
import { agentOn } from "../support/agent";
import { afterTest } from "../support/clean-up";
import { type Answer, serve } from "../support/http";
import { fromState, newHost } from "../support/logins";
import { until } from "../support/waiting";

const never = () => new Promise<never>(() => undefined);

test("a wait is told of after ten seconds and then every thirty, by its innermost cause, and a short one is not", async () => {
  jest.useFakeTimers();
  afterTest(() => jest.useRealTimers());
  const lines: string[] = [];
  const log = new StepLog("prod/a", new PassThrough(), new Redactor(), (line) => lines.push(line));
  const sleep = (seconds: number) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  void log.waitingFor("a moment", () => sleep(9));
  await jest.advanceTimersByTimeAsync(20_000);
  void log.waitingFor("the API", () => log.waitingFor("an answer", () => sleep(15)).then(() => sleep(30)));
  await jest.advanceTimersByTimeAsync(200_000);
  expect(lines).toEqual([
    "prod/a: after 10s, still waiting for an answer\n",
    "prod/a: after 40s, still waiting for the API\n",
  ]);
});

describe("a step says that it waits for", () => {
  /** Starts two deletes, with the notices' seconds cut to hundredths, and ends when one has said this. */
  async function told(
    expected: string,
    answer: () => Answer | Promise<Answer>,
    more: (url: string) => object = () => ({}),
  ) {
    const { setTimeout: real } = globalThis;
    const timers = jest
      .spyOn(globalThis, "setTimeout")
      .mockImplementation(((run: () => void, ms: number, ...rest: []) =>
        real(
          run,
          [10_000, 30_000].includes(ms) && run.toString().includes("still waiting") ? ms / 100 : ms,
          ...rest,
        )) as never);
    afterTest(() => timers.mockRestore());
    const [{ url }, stop, lines] = [await serve(answer), new AbortController(), [] as string[]];
    const caller = {
      agent: agentOn(newHost()),
      output: new PassThrough().resume(),
      signal: stop.signal,
      notify: (line: string) => lines.push(line),
    };
    const request = {
      name: "prod/a",
      step: "destroy",
      action: { kind: "http", method: "DELETE" },
      connection: { brokers: [], endpoint: { baseUrl: url, path: "/things", concurrency: 1 } },
      inputs: {},
      outputs: { values: { id: "1" }, notes: {} },
      ...more(url),
    } as never;
    const steps = [performWrite(caller, request), performWrite(caller, request)];
    await until(() => lines.some((line) => line.replace(url, "").includes(`still waiting for ${expected}`))).finally(
      () => stop.abort(),
    );
    await Promise.all(steps);
  }

  test("an answer", () => told("an answer to DELETE /things/1", never));
  test("its turn", () => told("its turn to write", never));
  test("a rate limit", () => told("the API's rate limit", () => [429, {}, { "retry-after": "100" }]));
  test("its next try", () => told("the next try of DELETE", () => [503, {}, { "retry-after": "100" }]));
  test("a login", () =>
    told("the login of prod/auth", never, (url) => ({
      connection: {
        brokers: [fromState({ name: "prod/auth", source: TokenSource.pack(TokenSource.http({ url }), ".", "source") })],
      },
    })));
  test("a script", () =>
    told("its destroy script", never, () => ({
      action: { kind: "script", interpreter: ["sh"], main: "a", args: [], files: { a: "exec sleep 100" } },
    })));
});

test("at plan, the line goes to the engine's own stderr, and where there is none it is dropped", async () => {
  const engine = spawn("sh", ["-c", "sh -c 'echo $$; read -r line' 2>&1 | cat"]);
  const lines = createInterface(engine.stdout)[Symbol.asyncIterator]();
  sayBeside(Number((await lines.next()).value), "still waiting\n");
  expect((await lines.next()).value).toBe("still waiting");
  engine.stdin.end();
  await once(engine, "close");
  sayBeside(engine.pid, "still waiting\n");
});
