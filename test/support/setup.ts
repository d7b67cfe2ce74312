import { matchers } from "cdktf-scripted/testing";
import { cleanUp } from "./clean-up";

expect.extend(matchers);
afterEach(cleanUp);

// In this process, no test waits out the seconds for which reads may lag. The agent that an engine starts does.
jest.mock("../../lib/runtime/contract/patience", () => {
  const actual = jest.requireActual("../../lib/runtime/contract/patience");
  return { ...actual, wait: (seconds: number, signal?: AbortSignal) => actual.wait(seconds / 100, signal) };
});
