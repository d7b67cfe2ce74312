import { setTimeout } from "node:timers/promises";

/** Ends early, and without an error, if the signal fires. */
export async function pause(seconds: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(seconds * 1000, undefined, { signal }).catch(() => undefined);
}

export async function waitUntil(done: () => boolean, seconds: number): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  while (!done() && Date.now() < deadline) await pause(0.02);
}

const LONGEST_DELAY = 60;

/** The seconds to wait after the attempt with this number. `delay` is the wait after the first. */
export function backOff(delay: number, count: number): number {
  return Math.min(delay * 2 ** (count - 1), Math.max(delay, LONGEST_DELAY));
}
