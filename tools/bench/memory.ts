// Reads /proc, so it needs Linux.
import { readdirSync, readFileSync } from "node:fs";

/** Peak resident memory, in MB. */
export interface Peaks {
  engine: number;
  agent: number;
}

function fileOf(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

const peakOf = (pid: number | string): number => Number(/VmHWM:\s*(\d+)/.exec(fileOf(pid, "status"))?.[1] ?? 0) / 1000;

/** Raises `peaks` twice a second, until the function that it returns is called. */
export function watchMemory(engine: number, peaks: Peaks): () => void {
  let agent: string | undefined;
  const timer = setInterval(() => {
    agent ??= readdirSync("/proc").find((pid) =>
      new RegExp(`agent\\.cjs.*cdktf-scripted-${engine}-`).test(fileOf(pid, "cmdline")),
    );
    peaks.engine = Math.max(peaks.engine, peakOf(engine));
    if (agent !== undefined) peaks.agent = Math.max(peaks.agent, peakOf(agent));
  }, 500);
  return () => clearInterval(timer);
}
