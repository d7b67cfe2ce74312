import { UserError, TransientError } from "../../lib/core/diagnostics";
import { Redactor } from "../../lib/runtime/redaction/redactor";
import { TokenCache } from "../../lib/runtime/auth/token-cache";
import type { LoginResult } from "../../lib/runtime/auth/replies";
import { afterTest } from "../support/clean-up";

function keeping(expiresIn: number, more: Partial<LoginResult> = {}) {
  const state = { seconds: 0, logins: 0, errors: [] as Error[], error: undefined as Error | undefined };
  const login = async () => {
    state.logins++;
    const error = state.errors.shift() ?? state.error;
    if (error) throw error;
    return { token: `token-number-${state.logins}`, expiresIn, ...more };
  };
  const redactor = new Redactor();
  const clock = { now: () => state.seconds * 1000, pause: async (seconds: number) => void (state.seconds += seconds) };
  const cache = new TokenCache({ name: "prod/auth", source: { kind: "program", program: [] } }, login, redactor, clock);
  afterTest(() => cache.revoke());
  const at = async (seconds: number) => {
    state.seconds = seconds;
    return (await cache.fresh()).variables.ACCESS_TOKEN;
  };
  return { state, cache, redactor, at };
}

test.each([
  [3600, 3540],
  [10, 5],
])("a token of %d s is renewed after %d s, and the old one is still redacted", async (life, due) => {
  const { at, redactor } = keeping(life);
  expect([await at(0), await at(due - 1), await at(due)]).toEqual([
    "token-number-1",
    "token-number-1",
    "token-number-2",
  ]);
  expect(redactor.redact("token-number-1")).toBe("[redacted]");
});

test("a token that cannot be renewed serves until it expires, and a rejected login is never repeated", async () => {
  const { at, state } = keeping(100);
  await at(0);
  state.error = new UserError("login-refused", "Refused.");
  expect(await at(60)).toBe("token-number-1");
  await expect(at(9000)).rejects.toThrow("prod/auth: Refused.");
  expect(state.logins).toBe(2);
});

test("a network fault is tried again after a rest, and a library's message is never shown", async () => {
  const { at, state } = keeping(100);
  state.error = new TransientError("network", "Unreachable.");
  for (const seconds of [0, 1]) await expect(at(seconds)).rejects.toThrow("Unreachable.");
  state.error = new SyntaxError("near planted-secret");
  await expect(at(10)).rejects.toThrow(/^prod\/auth: An unexpected error \(SyntaxError\)[^-]*$/);
  expect(state.logins).toBe(2);
});

test("all who were refused the same token share one login", async () => {
  const { cache, state } = keeping(100);
  const refused = await cache.fresh();
  const together = await Promise.all([cache.replace(refused), cache.replace(refused)]);
  expect(new Set([...together, await cache.replace(refused)]).size).toBe(1);
  expect(state.logins).toBe(2);
});

describe("a program that has worked once", () => {
  const exited = new UserError("login-program", "Exited.");

  test("is tried again after a rest, while its token still serves", async () => {
    const { at, state } = keeping(100);
    await at(0);
    state.errors = [exited];
    expect([await at(60), await at(60.5), await at(61)]).toEqual([
      "token-number-1",
      "token-number-1",
      "token-number-3",
    ]);
  });

  test("is waited for by all the steps that have no token", async () => {
    const { at, state } = keeping(100);
    await at(0);
    state.errors = [exited, exited];
    expect(await Promise.all([at(200), at(200)])).toEqual(["token-number-4", "token-number-4"]);
    expect(state.seconds).toBe(203);
  });

  test("is waited for only three times, and then tried at growing intervals", async () => {
    const { at, state } = keeping(100);
    await at(0);
    state.error = exited;
    await expect(at(200)).rejects.toThrow("Exited.");
    expect([state.logins, state.seconds]).toEqual([5, 207]);
    await expect(at(214)).rejects.toThrow("Exited.");
    state.error = undefined;
    expect(await at(215)).toBe("token-number-6");
  });
});

describe("a token that can be extended", () => {
  test("is kept until the server gives it too little time", async () => {
    const lives = [600, 50];
    const { at } = keeping(600, { extend: async () => lives.shift() });
    expect([await at(0), await at(540), await at(1079), await at(1080)]).toEqual([
      ...Array(3).fill("token-number-1"),
      "token-number-2",
    ]);
  });

  test("is replaced for a step that was refused it before it was extended", async () => {
    const { at, cache } = keeping(600, { extend: async () => 600 });
    const refused = await cache.fresh();
    await at(540);
    expect((await cache.replace(refused)).variables.ACCESS_TOKEN).toBe("token-number-2");
  });

  test("outlasts a fault, though no second login is possible", async () => {
    const extend = jest.fn().mockRejectedValueOnce(new TransientError("network", "Down.")).mockResolvedValue(600);
    const { at, state } = keeping(600, { extend });
    await at(0);
    state.error = new UserError("login-refused", "Used up.");
    expect([await at(540), await at(550), await at(1000)]).toEqual(Array(3).fill("token-number-1"));
  });
});
