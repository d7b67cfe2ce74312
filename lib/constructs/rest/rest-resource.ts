import { Token } from "cdktf";
import type { Construct } from "constructs";
import { type Endpoint, pathOf, type RequestConfig, requestOf, WHOLE_BODY } from "../../state/endpoint";
import type { Step, StepName } from "../../state/step";
import type { OutputSpec } from "../../synth/resources/resource-spec";
import { splitPath, valueAt } from "../../values/field-path";
import { isPlainObject, type Json, mapValues } from "../../values/json";
import { isSecretName } from "../../values/names";
import { namesId, placeholdersIn } from "../../values/placeholders";
import { ManagedResource } from "../resources/managed-resource";
import type { KindContext, KindDefinition } from "../resources/resource-checks";
import { checkSecrets, RESOURCE_PROPS } from "../resources/resource-options";
import { Compare } from "../values/compare";
import { Output, type OutputTypes } from "../values/output";
import {
  checkedLater,
  checkJson,
  defined,
  flag,
  isMarked,
  namedValues,
  oneOf,
  parseProps,
  plainText,
  type PropSchemas,
  saved,
  text,
  UPLOAD_MARK,
} from "../values/props";
import type { Type } from "../values/type";
import { Upload } from "../values/upload";
import { checkPlaceholders, type Fillable, strayPlaceholder } from "./placeholder-checks";
import {
  API_PROPS,
  BODY_PROPS,
  bodyProp,
  checkApi,
  checkGone,
  checkRequest,
  checkText,
  methodOf,
  optionsOfApi,
  pathProp,
  withRequests,
} from "./request-checks";
import type { RestMatch, RestRequest, RestResourceProps } from "./rest-options";
import { checkUploads } from "./upload-checks";

type Props = RestResourceProps<OutputTypes>;

const PROPS: PropSchemas<Props> = {
  ...RESOURCE_PROPS,
  ...API_PROPS,
  ...BODY_PROPS,
  path: pathProp,
  objectPath: saved("request", plainText),
  params: checkedLater,
  readAs: checkedLater,
  body: bodyProp,
  id: text,
  idPath: text,
  idHeader: text,
  methods: checkedLater,
  requests: checkedLater,
  find: checkedLater,
  gone: checkedLater,
  replaceOnMove: flag,
  ifExists: oneOf("fail", "overwrite"),
  secrets: checkedLater,
  read: flag,
};

const EACH_STEP = { create: checkedLater, update: checkedLater, read: checkedLater, destroy: checkedLater };
const METHODS: Readonly<Record<StepName, string>> = { create: "POST", update: "PUT", read: "GET", destroy: "DELETE" };

function outputsOf({ outputs, idPath = "", idHeader }: Props, name: string): Record<string, OutputSpec> {
  const specs = Output.specsOf(outputs, `${name}: outputs`);
  const mode = specs.id?.mode ?? "fixed";
  if (mode === "sealed") throw new Error(`${name}: "id" cannot be sealed, since destroy needs it.`);
  if (mode !== "sensitive" && !specs.id?.schema.plain && isSecretName(idHeader ?? splitPath(idPath).at(-1) ?? ""))
    throw new Error(
      `${name}: its id comes from "${idHeader ?? idPath}", which is named like a credential, and every plan would print it. ` +
        "Declare outputs: { id: Output.sensitive(Type.string) }. If it is no secret, write Output.plain(Type.string) there.",
    );
  return { ...specs, id: { mode, schema: { kind: "string" } } };
}

interface RestStep {
  readonly step: Step;
  readonly config: RequestConfig;
}

/** Refuses what a request has that is not for its step. */
function checkFitsStep(config: RequestConfig, step: StepName, existing: Fillable, where: string): void {
  if (config.find && step !== "read") throw new Error(`${where}: only read can have "find".`);
  if ((config.before ?? config.ok) && step === "read")
    throw new Error(`${where}: only a write can have "before" or "ok".`);
  if (config.send === "merged" && (existing.body === undefined || config.body !== undefined))
    throw new Error(
      `${where}: send: "merged" lays the fields of the resource's "body" over the object, so it takes no list, text or body of its own.`,
    );
  if ((config.send ?? config.carry) && step !== "update")
    throw new Error(`${where}: only update can have "send" or "carry".`);
}

/** A step's own request, over what the resource says for all of them. */
function requestFor(step: StepName, own: RestRequest, { bodyPath, encoding, send, wait, find }: Props): RestRequest {
  const shared: Record<StepName, RestRequest> = {
    create: { bodyPath, encoding, wait },
    update: { bodyPath, encoding, send, wait },
    read: { find },
    destroy: { encoding, wait },
  };
  return { ...shared[step], ...defined(own) };
}

/** What a step's placeholders can name. Before create there is no object, and only a write reads it first. */
function fillableFor(step: StepName, existing: Fillable, { id }: Props): Fillable {
  return step === "create"
    ? { ...existing, id: id !== undefined, outputs: [] }
    : { ...existing, current: step !== "read" };
}

function methodFor(step: StepName, { method, send }: RequestConfig, { methods = {} }: Props, name: string): string {
  if (method === undefined)
    return methodOf(
      String(methods[step] ?? (send === "changes" ? "PATCH" : METHODS[step])),
      `${name}: methods.${step}`,
    );
  if (methods[step] !== undefined)
    throw new Error(`${name}: requests.${step} has a method, and so has "methods". Keep one.`);
  return methodOf(method, `${name}: requests.${step}.method`);
}

function stepOf(
  step: StepName,
  own: RestRequest | undefined,
  props: Props,
  existing: Fillable,
  name: string,
): RestStep {
  const where = own ? `${name}: requests.${step}` : name;
  const before = fillableFor(step, existing, props);
  const place = ["create", "update"].includes(step) ? "body" : "request";
  const request = requestFor(step, own ?? {}, props);
  const { method, config } = checkRequest(request, where, before, { ...before, id: true }, place);
  checkFitsStep(config, step, existing, where);
  const wait = config.wait && own?.wait === undefined ? { ...config.wait, shared: true } : config.wait;
  const chosen = methodFor(step, { ...config, method }, props, name);
  return {
    step: { kind: "http", method: chosen },
    config: { ...config, wait, method: step === "read" && chosen !== "GET" ? chosen : undefined },
  };
}

/** Each step's method and request. A step that is turned off has none. */
function stepsOf(props: Props, name: string, existing: Fillable): Partial<Record<StepName, RestStep>> {
  const methods = parseProps(props.methods ?? {}, EACH_STEP, `${name}: methods`);
  const requests = parseProps(props.requests ?? {}, EACH_STEP, `${name}: requests`);
  const isOff: Partial<Record<StepName, boolean>> = {
    update: requests.update === false || methods.update === false,
    destroy: requests.destroy === false,
  };
  const entries = (Object.keys(METHODS) as StepName[])
    .filter((step) => !isOff[step])
    .map((step) => {
      const own = requests[step];
      if (own !== undefined && !isPlainObject(own))
        throw new Error(`${name}: requests.${step} must be an object of props.`);
      return [step, stepOf(step, own, { ...props, methods }, existing, name)] as const;
    });
  return Object.fromEntries(entries);
}

function checkIdentity(props: Props, endpoint: Endpoint, destroys: boolean, name: string): void {
  const { id, idPath, idHeader, path } = props;
  const ways = Object.keys(defined({ id, idPath, idHeader }));
  if (ways.length > 1) throw new Error(`${name} has "${ways.join('" and "')}". Keep one.`);
  if (id === undefined && namesId(path)) throw new Error(`${name}: "path" holds {id}, so "id" must be set.`);
  const own = requestOf(endpoint, "destroy");
  const named = placeholdersIn([pathOf(endpoint, "destroy").pattern, own.query, own.headers, own.body, own.add]);
  if (id !== undefined || !destroys || named.length > 0 || own.path !== undefined) return;
  throw new Error(`${name}: "objectPath" lacks {id}, so destroy would not name the object. Add it, or set "id".`);
}

function checkPaths({ path, objectPath = "" }: Props, existing: Fillable, name: string): void {
  checkPlaceholders(path, { ...existing, outputs: [] }, `${name}: path`);
  checkPlaceholders(objectPath, existing, `${name}: objectPath`);
  const unknown = strayPlaceholder(`${path} ${objectPath}`, existing.params);
  if (unknown)
    throw new Error(`${name}: ${unknown} in its path is no placeholder, and is not in "params". Give it there.`);
  if ([path, objectPath].some((one) => /^https?:\/\//i.test(one)))
    throw new Error(`${name}: its path is a whole URL. Give only the part after "baseUrl".`);
}

function checkIfExists({ ifExists, read, id, idPath, body }: Props, name: string): void {
  if (ifExists !== "fail") return;
  if (read === false) throw new Error(`${name}: ifExists: "fail" looks for the object first. Take out read: false.`);
  if (id === undefined && valueAt(body as Json, splitPath(idPath || "id").slice(-1)) === undefined)
    throw new Error(
      `${name}: ifExists: "fail" is for an object that you name. Set "id", or an "idPath" that is a field of "body".`,
    );
}

/** Whether the body is one value, as a list, a text and a file are, and not an object of fields. */
function isWholeBody(props: Props, name: string): boolean {
  const { body, requests } = props;
  const encoding = requests?.create?.encoding ?? props.encoding;
  if (isMarked(body, UPLOAD_MARK)) return true;
  if (requests?.create?.body === undefined) checkText({ ...props, encoding }, name);
  if (typeof body === "string" && encoding !== "text")
    throw new Error(`${name}: "body" is a string. Set encoding: "text", or give an object of fields.`);
  return Array.isArray(body) || typeof body === "string" || (encoding === "text" && Token.isUnresolved(body));
}

/** The inputs that the body gives, those of its fields that are undefined, and its form unless that is an object of fields. */
function bodyOf(
  props: Props,
  name: string,
): { inputs: Record<string, unknown>; absent: string[]; form?: Endpoint["body"] } {
  const { body } = props;
  if (isWholeBody(props, name)) return { inputs: { [WHOLE_BODY]: body }, absent: [], form: "whole" };
  if (body === undefined) return { inputs: {}, absent: [], form: "none" };
  const inputs = namedValues(body as RestMatch, `${name}: body`);
  return { inputs, absent: Object.keys(body).filter((field) => !Object.hasOwn(inputs, field)) };
}

/** What the endpoint says of the object's id, and of how it is known to be gone. */
function trackingOf(props: Props, name: string): Pick<Endpoint, "moves" | "gone" | "numericId"> {
  const { id } = Output.specsOf(props.outputs, name);
  return {
    moves: props.replaceOnMove === false || id?.mode === "changing" || undefined,
    gone: checkGone(props.gone, `${name}: gone`),
    numericId: id?.schema.kind === "number" || undefined,
  };
}

/** No reply is compared with an upload. */
function compareOf({ compare, read }: Props, uploads: readonly string[], name: string): Props["compare"] {
  const own = namedValues(compare, `${name}: compare`);
  const ruled = uploads.find((path) => Object.hasOwn(own, path));
  if (ruled !== undefined)
    throw new Error(`${name}: "${ruled}" is an Upload, which is never compared. Take out its rule.`);
  return read === false ? own : { ...Object.fromEntries(uploads.map((path) => [path, Compare.ignore()])), ...own };
}

function define(given: Props, { name, project }: KindContext): KindDefinition {
  const props = parseProps(given, PROPS, name);
  const { path, objectPath, id, idPath, idHeader, replaceOnMove, ifExists } = props;
  const { shared, timeout, retry } = checkApi(props, optionsOfApi(given), name);
  const { absent, form, ...body } = bodyOf(props, name);
  const { inputs, paths, files } = Upload.packAll(body.inputs, project, name);
  checkJson(form === "whole" ? inputs[WHOLE_BODY] : inputs, `${name}: body`);
  const uploads = paths.length > 0 ? paths : undefined;
  const outputs = outputsOf(props, name);
  const existing = {
    id: true,
    params: Object.keys(shared.params ?? {}),
    outputs: Object.keys(outputs).filter((output) => outputs[output]?.mode !== "sealed"),
    body: form === "whole" ? undefined : Object.keys(inputs),
  };
  const steps = stepsOf(props, name, existing);
  const endpoint = withRequests(
    { ...shared, path, objectPath, id, idPath, idHeader, body: form, uploads, ...trackingOf(props, name) },
    mapValues(steps, ({ config }) => config),
    name,
  );
  checkIdentity(props, endpoint, steps.destroy !== undefined, name);
  checkPaths(props, existing, name);
  checkIfExists(props, name);
  checkUploads(endpoint, steps.update ? ["create", "update"] : ["create"], props.secrets ?? {}, name);
  const spec = {
    inputs,
    create: steps.create?.step as Step,
    update: steps.update?.step,
    read: props.read === false ? undefined : steps.read?.step,
    destroy: steps.destroy?.step ?? { kind: "http" as const },
    timeout,
    retry,
    outputs,
    secrets: checkSecrets(props.secrets, `${name}: secrets`, true),
    endpoint,
    uploads: files,
    replaceOnMove,
    ifExists,
    readAs: namedValues(props.readAs, `${name}: readAs`),
    formerBaseUrls: optionsOfApi(given).formerBaseUrls,
  };
  return { options: { ...props, compare: compareOf(props, paths, name) }, spec, absent };
}

/**
 * An object in a JSON API, managed without scripts. `outputs.id` is always there.
 *
 * @example
 * new RestResource(stack, "webhook", { auth, baseUrl: "https://api.example.com", path: "/hooks", body: { name: "orders" } });
 */
export class RestResource<Outputs extends OutputTypes = Record<never, Type>> extends ManagedResource<
  Omit<Outputs, "id"> & { readonly id: typeof Type.string }
> {
  constructor(scope: Construct, id: string, props: RestResourceProps<Outputs>) {
    super(scope, id, (context) => define(props, context));
  }
}
