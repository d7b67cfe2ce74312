import { EngineStage } from "../matrix/engine-stage";
import { runSequence } from "./sequence";
import { storyOf } from "./story";

test("a seed repeats its sequence", () => {
  expect(storyOf(7)).toEqual(storyOf(7));
  expect(storyOf(7)).not.toEqual(storyOf(8));
});

test.each([1, 3, 27])("sequence %i deletes nothing by surprise, and leaves nothing unannounced", async (seed) => {
  const { broken, faults } = await runSequence(seed, EngineStage.start);
  expect([broken, faults > 0]).toEqual([[], true]);
});
