import type { Construct } from "constructs";
import type { StepName } from "../../state/step";
import { pick } from "../../values/json";
import type { OutputTypes } from "../values/output";
import {
  checkedLater,
  checkUrl,
  count,
  defined,
  flag,
  names,
  object,
  parseProps,
  type PropSchemas,
  text,
} from "../values/props";
import type { Type, Types } from "../values/type";
import { API_PROPS, BODY_PROPS, checkGone, FROM_API } from "./request-checks";
import type { RestApiOptions, RestApiProps, RestResourceProps } from "./rest-options";
import { RestResource } from "./rest-resource";
import { RestCall, type RestCallProps, RestData, type RestDataProps } from "./single-requests";

/** The props of a `RestResource` that its `RestApi` may give. */
export type RestResourceDefaults = Pick<
  RestResourceProps,
  "read" | "methods" | "idPath" | "idHeader" | "bodyPath" | "encoding" | "send" | "gone" | "replaceOnMove"
>;

const OPTIONS: PropSchemas<RestApiOptions> = { formerBaseUrls: names, concurrency: count };

const DEFAULTS: PropSchemas<RestResourceDefaults> = {
  ...BODY_PROPS,
  read: flag,
  methods: object,
  idPath: text,
  idHeader: text,
  gone: checkedLater,
  replaceOnMove: flag,
};

/**
 * What the resources, data sources and calls of one API share. Their own props win; `query`, `headers` and `methods` are
 * joined.
 *
 * @example
 * const api = new RestApi({ auth, baseUrl: "https://api.example.com" });
 * api.resource(stack, "webhook", { path: "/hooks", body: { name: "orders" } });
 */
export class RestApi {
  private readonly shared: RestApiProps;
  private readonly defaults: RestResourceDefaults;
  private readonly options: RestApiOptions;

  constructor(props: RestApiProps & RestResourceDefaults & RestApiOptions) {
    const all: Readonly<Record<string, unknown>> = {
      ...parseProps(props, { ...API_PROPS, ...DEFAULTS, ...OPTIONS }, "RestApi"),
    };
    this.shared = pick(all, (name) => name in API_PROPS) as object as RestApiProps;
    this.options = pick(all, (name) => name in OPTIONS);
    for (const url of this.options.formerBaseUrls ?? []) checkUrl(url, true, 'RestApi: each of "formerBaseUrls"');
    this.defaults = pick(all, (name) => name in DEFAULTS);
    checkGone(this.defaults.gone, "RestApi: gone");
  }

  /** An object in this API. */
  resource<Outputs extends OutputTypes = Record<never, Type>>(
    scope: Construct,
    id: string,
    props: Omit<RestResourceProps<Outputs>, "baseUrl"> & Partial<Pick<RestApiProps, "baseUrl">>,
  ): RestResource<Outputs> {
    return new RestResource(scope, id, this.resourceProps(props));
  }

  /** @internal */
  resourceProps<Outputs extends OutputTypes>(
    props: Omit<RestResourceProps<Outputs>, "baseUrl"> & Partial<Pick<RestApiProps, "baseUrl">>,
  ): RestResourceProps<Outputs> {
    const { idPath, idHeader, methods, ...defaults } = this.defaults;
    const namesItsId = (props.id ?? props.idPath ?? props.idHeader) !== undefined;
    const inherited = pick({ ...methods }, (step) => {
      const own = props.requests?.[step as StepName];
      return own === undefined || (own !== false && own.method === undefined);
    });
    return {
      ...defaults,
      ...(namesItsId ? {} : { idPath, idHeader }),
      ...this.joined(props),
      methods: { ...inherited, ...props.methods },
    };
  }

  /** Reads something at every plan. It fails if there is nothing to find. Needs the hashicorp/external provider. */
  data<Outputs extends Types = Record<never, Type>>(
    scope: Construct,
    id: string,
    props: RestDataProps<Outputs>,
  ): RestData<Outputs> {
    return new RestData(scope, id, this.joined(props));
  }

  /** One request, sent again when its own `method`, `query`, `body` or `triggers` change. */
  call<Outputs extends OutputTypes = Record<never, Type>>(
    scope: Construct,
    id: string,
    props: RestCallProps<Outputs>,
  ): RestCall<Outputs> {
    return new RestCall(scope, id, this.joined(props), props.query);
  }

  private joined<Props extends Partial<RestApiProps>>(props: Props): Props & RestApiProps {
    const { shared } = this;
    const own = defined(props);
    const query = shared.query && own.query && { query: { ...shared.query, ...own.query } };
    const headers = shared.headers && own.headers && { headers: { ...shared.headers, ...own.headers } };
    const options = (own.baseUrl ?? shared.baseUrl) === shared.baseUrl ? this.options : {};
    return { ...shared, ...own, ...query, ...headers, [FROM_API]: options };
  }
}
