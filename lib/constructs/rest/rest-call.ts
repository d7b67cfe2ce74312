import type { Construct } from "constructs";
import { WHOLE_BODY } from "../../state/endpoint";
import type { OutputSpec } from "../../synth/lifecycle/resource-spec";
import { mapValues } from "../../values/json";
import { type KindContext, type KindDefinition, ManagedResource } from "../resources/managed-resource";
import { Output, type OutputTypes } from "../resources/output";
import { RESOURCE_PROPS, type ResourceOptions } from "../resources/resource-options";
import { refuseCredentials } from "../secrets/plain-credentials";
import { checkSecrets } from "../secrets/write-only-secret";
import { checkJson, namedValues } from "../validation/prop-checks";
import { checkedLater, parseProps, plainText, type PropSchemas, required } from "../validation/props";
import type { Types } from "../variables/type";
import { API_PROPS, checkApi, checkRequest, checkText, httpStep, optionsOfApi, withRequests } from "./request-checks";
import type { RestApiProps, RestParams, RestRequest } from "./request-options";
import type { RestSecret } from "./rest-resource";

export interface RestCallProps<Outputs extends OutputTypes = Types>
  extends
    Partial<RestApiProps>,
    Pick<ResourceOptions<Outputs>, "outputs" | "forEach" | "dependsOn" | "renamedFrom">,
    Pick<RestRequest, "encoding"> {
  /** A change of this or of `baseUrl` sends `undo` to the old one first. */
  readonly path: string;
  /** The values of `{name}` in paths. Give outputs this way, so that they are encoded. */
  readonly params?: RestParams;
  /** @default "POST" */
  readonly method?: string;
  /** It is data, never a template, and is saved in state. */
  readonly body?: unknown;
  /** Any values. The request is sent again when they change, as when `body` does. */
  readonly triggers?: unknown;
  /** Write-only values for the body. */
  readonly secrets?: Readonly<Record<string, RestSecret>>;
  /**
   * The request for destroy. Its method is DELETE and its path the call's, unless it says otherwise.
   * @default nothing is sent
   */
  readonly undo?: RestRequest;
}

type Props = RestCallProps<OutputTypes> & RestApiProps;

const { outputs, forEach, dependsOn, renamedFrom } = RESOURCE_PROPS;
const PROPS: PropSchemas<Props> = {
  ...API_PROPS,
  outputs,
  forEach,
  dependsOn,
  renamedFrom,
  path: required(plainText),
  params: checkedLater,
  method: plainText,
  body: checkedLater,
  encoding: checkedLater,
  triggers: checkedLater,
  secrets: checkedLater,
  undo: checkedLater,
};

function define(given: Props, { name }: KindContext): KindDefinition {
  const props = parseProps(given, PROPS, name);
  const { method = "POST", encoding, wait } = props;
  const path = refuseCredentials(props.path, `${name}: path`, "request");
  const body = refuseCredentials(props.body, `${name}: body`, typeof props.body === "string" ? "request" : "body");
  const triggers = refuseCredentials(props.triggers, `${name}: triggers`, "triggers");
  const { shared, timeout, retry } = checkApi(props, optionsOfApi(given), name);
  checkJson(body, `${name}: body`);
  checkJson(triggers, `${name}: triggers`);
  // Each time that it is sent, its reply is new.
  const specs = mapValues(Output.specsOf(props.outputs, `${name}: outputs`), (output): OutputSpec =>
    output.mode === "fixed" ? { ...output, mode: "changing" } : output,
  );
  checkText(props, name);
  const fillable = {
    params: Object.keys(shared.params ?? {}),
    id: false,
    outputs: [],
    body: body === undefined ? [] : undefined,
  };
  const { config } = checkRequest({ path: props.path, encoding, wait }, name, fillable);
  const undo =
    props.undo &&
    checkRequest({ wait, ...props.undo }, `${name}: undo`, {
      ...fillable,
      id: "id" in specs,
      outputs: Object.keys(specs),
    });
  const step = httpStep(method, `${name}: method`);
  const request = { ...config, path: undefined };
  // Sensitive and sealed outputs are fixed at create, so with them a call is replaced.
  const isReplaced = Object.values(specs).some(({ mode }) => mode !== "changing");
  const spec = {
    formerBaseUrls: optionsOfApi(given).formerBaseUrls,
    inputs: namedValues({ [WHOLE_BODY]: body, triggers }, name),
    create: step,
    update: isReplaced ? undefined : step,
    destroy: undo ? httpStep(undo.method ?? "DELETE", `${name}: undo.method`) : { kind: "http" as const },
    timeout,
    retry,
    outputs: specs,
    secrets: checkSecrets(props.secrets, `${name}: secrets`, true),
    endpoint: withRequests(
      { ...shared, path, noId: true, body: body === undefined ? "none" : "whole" },
      { create: request, update: request, destroy: undo?.config },
      name,
    ),
  };
  return { options: props, spec };
}

/** What `RestApi.call` gives. */
export class RestCall<Outputs extends OutputTypes = Types> extends ManagedResource<Outputs> {
  /** @internal */
  constructor(scope: Construct, id: string, props: RestCallProps<Outputs> & RestApiProps) {
    super(scope, id, (context) => define(props, context));
  }
}
