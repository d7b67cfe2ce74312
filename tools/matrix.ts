// npm run matrix [-- --only "update refused" --pairwise --memory --verbose]. Plays the cells whose titles match.
import { parseArgs } from "node:util";
import { type Cell, CELLS, pairwise, playCell, titleOf } from "../test/matrix/cells";
import { EngineStage } from "../test/matrix/engine-stage";
import { MemoryStage } from "../test/memory/stage";
import { inLanes } from "./lanes";

const { values: flags } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    pairwise: { type: "boolean" },
    memory: { type: "boolean" },
    verbose: { type: "boolean" },
  },
});

const play = (cell: Cell): ReturnType<typeof playCell> =>
  playCell(cell, flags.memory ? MemoryStage.start : EngineStage.start);

inLanes(play, async (all) => {
  const cells = (flags.pairwise ? pairwise() : CELLS).filter((cell) => new RegExp(flags.only).test(titleOf(cell)));
  const reports = await all(cells, ({ title, broken, log, excused }) => {
    if (excused) console.log(`${title}: excused`);
    if (flags.verbose || broken.length > 0) console.log(`${log}\n${title}: ${broken.join("; ") || "passed"}`);
  });
  const failed = reports.filter(({ broken }) => broken.length > 0).length;
  console.log(
    `cells: ${reports.length}\nfailed: ${failed}\nexcused: ${reports.filter(({ excused }) => excused).length}`,
  );
  process.exitCode = Number(failed > 0);
});
