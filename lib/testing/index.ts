/** @module testing */
export type { Diff, DiffWarning, FieldChange, ObjectChange, ObjectDrift, ObjectMove, OtherChange } from "../diff/types";
export {
  Deployment,
  type DeploymentOptions,
  type EngineResult,
  type EngineRun,
  type Plan,
  type RunOptions,
} from "./deployment";
export { matchers } from "./matchers";
export { requestsOf, type SentRequest, type SentRequests } from "./rest-requests";
export {
  runScript,
  type RunScriptOptions,
  runStep,
  type RunStepOptions,
  type ScriptResult,
  type StepOptions,
} from "./trials";
export { snapshot, type SnapshotOptions } from "./snapshot";
export { TokenServer, type TokenServerOptions } from "./token-server";
