/** @module cdktf-scripted */
export { type ProvisionerOptions, TokenBroker, type TokenBrokerProps } from "./constructs/auth/token-broker";
export { TokenSource } from "./constructs/auth/token-source";
export type * from "./constructs/auth/token-source-options";
export {
  type FunctionOptions,
  FunctionResource,
  type FunctionResourceProps,
} from "./constructs/resources/function-resource";
export type { DataSource, ManagedResource, ResourceAttributes } from "./constructs/resources/managed-resource";
export { forget, type ForgetOptions, trackRemovals } from "./constructs/resources/removals";
export type {
  FormerAddress,
  ResourceOptions,
  RetryOptions,
  WriteOnlySecret,
} from "./constructs/resources/resource-options";
export {
  ScriptData,
  type ScriptDataProps,
  ScriptResource,
  type ScriptResourceProps,
} from "./constructs/resources/script-resource";
export { Steps, type StepsModule } from "./constructs/resources/steps";
export { type GeneratedProps, GeneratedResource } from "./constructs/rest/generated-resource";
export { RestApi, type RestResourceDefaults } from "./constructs/rest/rest-api";
export type * from "./constructs/rest/rest-options";
export { RestResource } from "./constructs/rest/rest-resource";
export { type AwsV4Options, Signing } from "./constructs/rest/signing";
export type { RestCall, RestCallProps, RestData, RestDataProps } from "./constructs/rest/single-requests";
export { Compare, type MaskedOptions } from "./constructs/values/compare";
export { Output, type OutputTypes } from "./constructs/values/output";
export type { Duration } from "./constructs/values/duration";
export { Script, type ScriptFileOptions, type ScriptOptions } from "./constructs/values/script";
export { Secret } from "./constructs/values/secret";
export { type ReferenceOf, type References, Type, type Types } from "./constructs/values/type";
export { TypedVariable, type TypedVariableProps } from "./constructs/values/typed-variable";
export { Upload, type UploadOptions } from "./constructs/values/upload";
export {
  type HcpVariable,
  type HcpVariableOptions,
  toHcpVariables,
  toTfVarEnv,
  toTfVarExports,
  toTfvars,
  type VariableValues,
} from "./tfvars/encoders";
