// The one door by which the command line and the test kit reach the agent.
export {
  type BrokerTrial,
  checkBroker,
  execWithBroker,
  type StepTrial,
  type TrialSetting,
  trialRequest,
  tryFunction,
  tryScript,
} from "./alone";
export { PRIVATE_OUTPUT } from "../runtime/engine/engine";
export { argumentsInEnvironment } from "../runtime/engine/flags";
export { Variables } from "../runtime/engine/variables";
export { type FoundObject, type Survey, survey } from "../drivers/rest/adopt/survey";
export { codeOf, explain, toUserError, UserError } from "../core/errors";
export { isWindows, NEEDS_WSL, requireNode } from "../runtime/processes/system";
export { waitUntil } from "../runtime/processes/waiting";
export { buildRequest } from "../drivers/rest/build-request";
export { Redactor, wholeForms } from "../runtime/redaction/redactor";
export { readManifest } from "../runtime/server/read-manifest";
