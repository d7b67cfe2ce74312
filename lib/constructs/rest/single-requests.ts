import type { ITerraformDependable } from "cdktf";
import type { Construct } from "constructs";
import { type Endpoint, WHOLE_BODY } from "../../state/endpoint";
import { isSecretRef } from "../../state/secret-ref";
import type { OutputSpec } from "../../synth/resources/resource-spec";
import type { DataSpec } from "../../synth/stack/register-data";
import { isEmpty, mapValues, pick } from "../../values/json";
import { brokerBlocks } from "../auth/token-broker";
import { DataSource, ManagedResource } from "../resources/managed-resource";
import type { KindContext, KindDefinition } from "../resources/resource-checks";
import { checkSecrets, RESOURCE_PROPS, type ResourceOptions } from "../resources/resource-options";
import { Output, type OutputTypes } from "../values/output";
import {
  checkedLater,
  checkJson,
  list,
  namedValues,
  parseProps,
  plainText,
  type PropSchemas,
  saved,
} from "../values/props";
import { Type, type Types } from "../values/type";
import { Upload } from "../values/upload";
import type { Fillable } from "./placeholder-checks";
import {
  API_PROPS,
  BODY_PROPS,
  bodyProp,
  checkApi,
  checkRequest,
  checkText,
  httpStep,
  optionsOfApi,
  pathProp,
  requestConfig,
  withRequests,
} from "./request-checks";
import type { RestApiProps, RestParams, RestQuery, RestRequest, RestSecret } from "./rest-options";
import { checkUploads } from "./upload-checks";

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

type CallProps = RestCallProps<OutputTypes> & RestApiProps;

const { outputs, forEach, dependsOn, renamedFrom } = RESOURCE_PROPS;
const CALL_PROPS: PropSchemas<CallProps> = {
  ...API_PROPS,
  outputs,
  forEach,
  dependsOn,
  renamedFrom,
  path: pathProp,
  params: checkedLater,
  method: plainText,
  body: bodyProp,
  encoding: BODY_PROPS.encoding,
  triggers: saved("triggers"),
  secrets: checkedLater,
  undo: checkedLater,
};

/** A single request names no object, and its body is one value. */
function endpointOf(shared: Omit<Endpoint, "path">, { path, body }: { path: string; body?: unknown }): Endpoint {
  return { ...shared, path, noId: true, body: body === undefined ? "none" : "whole" };
}

function fillableIn({ params = {}, body }: Endpoint): Fillable {
  return { params: Object.keys(params), id: false, outputs: [], body: body === "none" ? [] : undefined };
}

function defineCall(given: CallProps, ownQuery: RestQuery | undefined, { name, project }: KindContext): KindDefinition {
  const props = parseProps(given, CALL_PROPS, name);
  const { method = "POST", path, triggers, encoding, wait } = props;
  const { inputs, paths, files } = Upload.packAll({ [WHOLE_BODY]: props.body }, project, name);
  const body = inputs[WHOLE_BODY];
  const { shared, timeout, retry } = checkApi(props, optionsOfApi(given), name);
  checkJson(body, `${name}: body`);
  checkJson(triggers, `${name}: triggers`);
  // Each time that it is sent, its reply is new.
  const specs = mapValues(Output.specsOf(props.outputs, `${name}: outputs`), (output): OutputSpec =>
    output.mode === "fixed" ? { ...output, mode: "changing" } : output,
  );
  checkText(props, name);
  const endpoint = { ...endpointOf(shared, props), uploads: paths.length > 0 ? paths : undefined };
  const fillable = fillableIn(endpoint);
  const config = requestConfig({ encoding, path, wait }, name, fillable);
  const undo =
    props.undo &&
    checkRequest({ wait, ...props.undo }, `${name}: undo`, {
      ...fillable,
      id: "id" in specs,
      outputs: Object.keys(specs),
    });
  const step = httpStep(method, `${name}: method`);
  const request = { ...config, path: undefined };
  // They are inputs so that a change of them sends the call again, as one of its API's query does not.
  const query = pick(shared.query ?? {}, (key) => ownQuery?.[key] !== undefined && !isSecretRef(shared.query?.[key]));
  const own = {
    method: /^post$/i.test(method) ? undefined : method.toUpperCase(),
    query: isEmpty(query) ? undefined : query,
  };
  // Sensitive and sealed outputs are fixed at create, so with them a call is replaced.
  const isReplaced = Object.values(specs).some(({ mode }) => mode !== "changing");
  const spec = {
    formerBaseUrls: optionsOfApi(given).formerBaseUrls,
    inputs: namedValues({ [WHOLE_BODY]: body, triggers, ...own }, name),
    create: step,
    update: isReplaced ? undefined : step,
    destroy: undo ? httpStep(undo.method ?? "DELETE", `${name}: undo.method`) : { kind: "http" as const },
    timeout,
    retry,
    outputs: specs,
    secrets: checkSecrets(props.secrets, `${name}: secrets`, true),
    endpoint: withRequests(endpoint, { create: request, update: request, destroy: undo?.config }, name),
    uploads: files,
  };
  checkUploads(spec.endpoint, ["create"], spec.secrets, name);
  return { options: props, spec };
}

/** What `RestApi.call` gives. */
export class RestCall<Outputs extends OutputTypes = Types> extends ManagedResource<Outputs> {
  /** @internal */
  constructor(scope: Construct, id: string, props: RestCallProps<Outputs> & RestApiProps, ownQuery?: RestQuery) {
    super(scope, id, (context) => defineCall(props, ownQuery, context));
  }
}

export interface RestDataProps<Outputs extends Types = Types>
  extends Omit<Partial<RestApiProps>, "wait" | "ok">, Pick<RestRequest, "find" | "encoding"> {
  readonly path: string;
  /** The values of `{name}` in paths. Give outputs this way, so that they are encoded. */
  readonly params?: RestParams;
  /** @default "GET" */
  readonly method?: string;
  /** For an API that searches by POST. */
  readonly body?: unknown;
  /** The fields of the reply, or of the item that `find` picks, to keep. They are saved in state. */
  readonly outputs?: Outputs;
  /** While one of these has a pending change, the request waits for the apply. */
  readonly dependsOn?: readonly ITerraformDependable[];
}

type DataProps = RestDataProps & RestApiProps;

const DATA_PROPS: PropSchemas<DataProps> = {
  ...API_PROPS,
  path: pathProp,
  params: checkedLater,
  method: plainText,
  body: saved("request"),
  encoding: BODY_PROPS.encoding,
  find: checkedLater,
  outputs: checkedLater,
  dependsOn: list,
};

function defineData(given: DataProps, { name, owner }: KindContext): DataSpec {
  const props = parseProps(given, DATA_PROPS, name);
  const { method = "GET", path, body, encoding, find, dependsOn = [] } = props;
  const { shared, timeout, retry } = checkApi({ ...props, ok: undefined }, {}, name);
  const endpoint = endpointOf(shared, props);
  const config = requestConfig({ encoding, path, find }, name, fillableIn(endpoint));
  if (config.find && !config.find.where) throw new Error(`${name}: find needs "where", such as { name: "ops" }.`);
  checkJson(body, `${name}: body`);
  return {
    brokers: brokerBlocks(props.auth, owner),
    inputs: { [WHOLE_BODY]: body },
    endpoint: withRequests(endpoint, { read: config }, name),
    read: httpStep(method, `${name}: method`),
    outputs: Type.schemasOf(props.outputs, `${name}: outputs`),
    hashed: [],
    timeout,
    retry,
    dependsOn,
  };
}

/** What `RestApi.data` gives. */
export class RestData<Outputs extends Types = Types> extends DataSource<Outputs> {
  /** @internal */
  constructor(scope: Construct, id: string, props: RestDataProps<Outputs> & RestApiProps) {
    super(scope, id, (context) => defineData(props, context));
  }
}
