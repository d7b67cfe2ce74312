import { pairwise, playCell } from "../matrix/cells";
import { MemoryStage } from "./stage";

// They are played together, since each mostly waits out the pause before a second read.
test("in every pair of a start, an edit, a way and a shape, an apply does what diff showed, and converges", async () => {
  const reports = await Promise.all(pairwise().map((cell) => playCell(cell, MemoryStage.start)));
  expect(reports.filter(({ broken }) => broken.length > 0)).toEqual([]);
});
