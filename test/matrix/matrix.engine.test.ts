import { pairwise, playCell, titleOf } from "./cells";
import { EngineStage } from "./engine-stage";

// What an edit comes to from each start is the core's affair, and test/memory plays every pair.
const cells = pairwise((...axes) => !axes.includes("edit") || axes.includes("form"));

test.each(cells.map((cell) => [titleOf(cell), cell] as const))("%s", async (_, cell) => {
  const { broken, log } = await playCell(cell, EngineStage.start);
  expect(broken.length > 0 ? [...broken, log] : []).toEqual([]);
});
