// npm run soak [-- --from 17 --count 1 --memory --verbose]. Prints the counts of docs/performance.md.
import { parseArgs } from "node:util";
import { EngineStage } from "../test/matrix/engine-stage";
import { MemoryStage } from "../test/memory/stage";
import { type Report, runSequence } from "../test/soak/sequence";
import { cleanUp } from "../test/support/clean-up";
import { interrupt } from "../test/support/interrupts";
import { ENGINES } from "../test/support/world";
import { inLanes } from "./lanes";

const { values: flags } = parseArgs({
  options: {
    from: { type: "string", default: "1" },
    count: { type: "string" },
    memory: { type: "boolean" },
    verbose: { type: "boolean" },
  },
});
const KINDS_OF_BREAK = [
  "surprise deletion",
  "unannounced orphan",
  "stuck",
  "differs from the code",
  "not deleted",
  "erased",
  "false stop",
  "stranger written",
  "unnamed double",
];
const COUNTS = [
  "runs",
  "faults",
  "lies",
  "freed",
  "announcedOrphans",
  "goneUnseen",
  "takenOnTrust",
  "restored",
  "lostFolders",
  "untraced",
] as const;

/** A sequence that throws counts as stuck, and the others go on. */
async function play(seed: number): Promise<Report> {
  const counts = Object.fromEntries(COUNTS.map((name) => [name, 0])) as Record<(typeof COUNTS)[number], number>;
  return runSequence(seed, flags.memory ? MemoryStage.start : EngineStage.start).catch((error: Error) => ({
    seed,
    ...counts,
    operations: [],
    broken: ["stuck"],
    log: error.stack,
  }));
}

inLanes(play, async (all) => {
  const seeds = Array.from({ length: Number(flags.count ?? 1000) }, (_, index) => Number(flags.from) + index);
  const reports = await all(seeds, ({ seed, broken, log }) => {
    if (flags.verbose || broken.length > 0) console.log(`${log}\nseed ${seed}: ${broken.join("; ") || "passed"}`);
  });
  const sum = (count: (report: Report) => number): number =>
    reports.reduce((total, report) => total + count(report), 0);
  console.log(`sequences: ${reports.length}`);
  for (const name of COUNTS) console.log(`${name}: ${sum((report) => report[name])}`);
  const operations = reports.flatMap((report) => report.operations);
  for (const name of new Set(operations.toSorted()))
    console.log(`edit ${name}: ${operations.filter((one) => one === name).length}`);
  for (const kind of KINDS_OF_BREAK)
    console.log(`${kind}: ${sum(({ broken }) => broken.filter((one) => one.startsWith(kind)).length)}`);
  if (reports.some(({ broken }) => broken.length > 0)) process.exitCode = 1;
  for (const engine of flags.count === undefined && !flags.memory ? ENGINES : []) {
    await interrupt(engine, 20, 40).finally(cleanUp);
    console.log(`${engine}: 20 interrupts of 40 creates left nothing behind`);
  }
});
