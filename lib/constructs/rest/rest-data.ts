import { type ITerraformDependable, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { WHOLE_BODY } from "../../state/endpoint";
import type { DataSpec } from "../../synth/drift/data-source";
import { brokerList } from "../auth/token-broker";
import { DataSource } from "../resources/data-source";
import type { KindContext } from "../resources/managed-resource";
import { refuseCredentials } from "../secrets/plain-credentials";
import { checkJson } from "../validation/prop-checks";
import { checkedLater, list, parseProps, plainText, type PropSchemas, required } from "../validation/props";
import { Type, type Types } from "../variables/type";
import { API_PROPS, checkApi, checkRequest, httpStep, withRequests } from "./request-checks";
import type { RestApiProps, RestParams, RestRequest } from "./request-options";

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

type Props = RestDataProps & RestApiProps;

const PROPS: PropSchemas<Props> = {
  ...API_PROPS,
  path: required(plainText),
  params: checkedLater,
  method: plainText,
  body: checkedLater,
  encoding: checkedLater,
  find: checkedLater,
  outputs: checkedLater,
  dependsOn: list,
};

function define(given: Props, { name, owner }: KindContext): DataSpec {
  const props = parseProps(given, PROPS, name);
  const { method = "GET", encoding, find, dependsOn = [] } = props;
  const path = refuseCredentials(props.path, `${name}: path`, "request");
  const body = refuseCredentials(props.body, `${name}: body`, "request");
  const { shared, timeout, retry } = checkApi({ ...props, ok: undefined }, {}, name);
  const { config } = checkRequest({ path: props.path, encoding, find }, name, {
    params: Object.keys(shared.params ?? {}),
    id: false,
    outputs: [],
    body: body === undefined ? [] : undefined,
  });
  if (config.find && !config.find.where) throw new Error(`${name}: find needs "where", such as { name: "ops" }.`);
  checkJson(body, `${name}: body`);
  return {
    brokers: brokerList(props.auth, name).map((broker) => broker.blockIn(TerraformStack.of(owner))),
    inputs: { [WHOLE_BODY]: body },
    endpoint: withRequests(
      { ...shared, path, noId: true, body: body === undefined ? "none" : "whole" },
      { read: config },
      name,
    ),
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
    super(scope, id, (context) => define(props, context));
  }
}
