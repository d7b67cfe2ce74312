import { runSequence } from "../soak/sequence";
import { MemoryStage } from "./stage";

test.each([1, 21, 41])(
  "twenty sequences from seed %i delete nothing by surprise, and leave nothing unannounced",
  async (from) => {
    const reports = await Promise.all(Array.from({ length: 20 }, (_, at) => runSequence(from + at, MemoryStage.start)));
    expect(reports.filter(({ broken }) => broken.length > 0)).toEqual([]);
    expect(reports.filter(({ lies }) => lies > 0).length).toBeGreaterThan(2);
    expect(reports.filter(({ faults }) => faults > 0).length).toBeGreaterThan(10);
  },
);
