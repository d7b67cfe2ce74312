// The one door by which the command line and the test kit reach the runtime and the drivers.
export {
  type BrokerTrial,
  checkBroker,
  execWithBroker,
  type StepTrial,
  survey,
  type TrialSetting,
  trialRequest,
  tryFunction,
  tryScript,
} from "./alone";
export type { Definition } from "./verify/definition";
export type { Verdict } from "./verify/trial";
export { verifyDefinition } from "./verify/verify";
export type { SurveyedObject } from "../drivers/rest/adopt/survey";
export { buildRequest } from "../drivers/rest/build-request";
export { PRIVATE_OUTPUT } from "../runtime/engine/engine";
export { argumentsInEnvironment } from "../runtime/engine/flags";
export { Variables } from "../runtime/engine/variables";
export { isWindows, NEEDS_WSL, requireNode } from "../runtime/processes/system";
export { waitUntil } from "../runtime/processes/waiting";
export { Redactor, wholeForms } from "../runtime/redaction/redactor";
export { readManifest } from "../runtime/server/folders";
