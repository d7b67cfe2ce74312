import { Token } from "cdktf";
import { type Endpoint, pathOf, type RequestConfig, requestOf, WHOLE_BODY } from "../../state/endpoint";
import type { Step, StepName } from "../../state/step";
import type { OutputSpec } from "../../synth/lifecycle/resource-spec";
import { splitPath } from "../../values/field-path";
import { isPlainObject, mapValues, pick } from "../../values/json";
import { isSecretName } from "../../values/names";
import { namesId, placeholdersIn } from "../../values/placeholders";
import type { KindContext, KindDefinition } from "../resources/managed-resource";
import { Output, type OutputTypes } from "../resources/output";
import { RESOURCE_PROPS } from "../resources/resource-options";
import { refuseCredentials } from "../secrets/plain-credentials";
import { checkSecrets } from "../secrets/write-only-secret";
import { checkJson, namedValues } from "../validation/prop-checks";
import {
  checkedLater,
  flag,
  oneOf,
  parseProps,
  plainText,
  type PropSchemas,
  required,
  text,
} from "../validation/props";
import { checkPlaceholders, type Fillable, strayPlaceholder } from "./placeholder-checks";
import {
  API_PROPS,
  BODY_PROPS,
  checkApi,
  checkReplies,
  checkRequest,
  checkText,
  httpStep,
  optionsOfApi,
  withRequests,
} from "./request-checks";
import type { RestMatch, RestRequest } from "./request-options";
import type { RestResourceProps } from "./rest-resource";

type Props = RestResourceProps<OutputTypes>;

const PROPS: PropSchemas<Props> = {
  ...RESOURCE_PROPS,
  ...API_PROPS,
  ...BODY_PROPS,
  path: required(plainText),
  objectPath: plainText,
  params: checkedLater,
  readAs: checkedLater,
  body: checkedLater,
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

/** Each step's method and request, with what the resource says for all of them. A step that is turned off has none. */
function stepsOf(
  props: Props,
  name: string,
  existing: Fillable,
): Partial<Record<StepName, { step: Step; config: RequestConfig }>> {
  const methods = parseProps(props.methods ?? {}, EACH_STEP, `${name}: methods`);
  const requests = parseProps(props.requests ?? {}, EACH_STEP, `${name}: requests`);
  const { bodyPath, encoding, send, wait, find } = props;
  const shared: Record<StepName, RestRequest> = {
    create: { bodyPath, encoding, wait },
    update: { bodyPath, encoding, send, wait },
    read: { find },
    destroy: { encoding, wait },
  };
  const entries = (Object.keys(METHODS) as StepName[]).flatMap((step) => {
    const own = requests[step];
    if ((own === false && (step === "update" || step === "destroy")) || (step === "update" && methods.update === false))
      return [];
    const where = own ? `${name}: requests.${step}` : name;
    if (own !== undefined && !isPlainObject(own))
      throw new Error(`${name}: requests.${step} must be an object of props.`);
    const before =
      step === "create"
        ? { ...existing, id: props.id !== undefined, outputs: [] }
        : { ...existing, current: step !== "read" };
    const request = { ...shared[step], ...pick(own ?? {}, (prop) => own?.[prop] !== undefined) };
    const { method, config } = checkRequest(
      request,
      where,
      before,
      { ...before, id: true },
      step === "create" || step === "update" ? "body" : "request",
    );
    if (config.find && step !== "read") throw new Error(`${where}: only read can have "find".`);
    if ((config.before ?? config.ok) && step === "read")
      throw new Error(`${where}: only a write can have "before" or "ok".`);
    if (config.send === "merged" && (existing.body === undefined || config.body !== undefined))
      throw new Error(
        `${where}: send: "merged" lays the fields of the resource's "body" over the object, so it takes no list, text or body of its own.`,
      );
    if (config.send && step !== "update") throw new Error(`${where}: only update can have "send".`);
    if (method !== undefined && methods[step] !== undefined)
      throw new Error(`${where} has a method, and so has "methods". Keep one.`);
    const chosen = method ?? methods[step] ?? (config.send === "changes" ? "PATCH" : METHODS[step]);
    const sharedWait = config.wait && own?.wait === undefined ? { ...config.wait, shared: true } : config.wait;
    return [
      [
        step,
        {
          step: httpStep(String(chosen), method ? `${where}.method` : `${name}: methods.${step}`),
          config: {
            ...config,
            wait: sharedWait,
            method:
              step === "read" && String(chosen).toUpperCase() !== "GET" ? String(chosen).toUpperCase() : undefined,
          },
        },
      ] as const,
    ];
  });
  return Object.fromEntries(entries);
}

function checkIdentity(props: Props, endpoint: Endpoint, destroys: boolean, name: string): void {
  const { id, idPath, idHeader, path } = props;
  const ways = Object.keys(pick({ id, idPath, idHeader }, (prop) => props[prop as keyof Props] !== undefined));
  if (ways.length > 1) throw new Error(`${name} has "${ways.join('" and "')}". Keep one.`);
  if (id === undefined && namesId(path)) throw new Error(`${name}: "path" holds {id}, so "id" must be set.`);
  const own = requestOf(endpoint, "destroy");
  const named = placeholdersIn([pathOf(endpoint, "destroy").pattern, own.query, own.headers, own.body, own.add]);
  if (id !== undefined || !destroys || named.length > 0 || own.path !== undefined) return;
  throw new Error(`${name}: "objectPath" lacks {id}, so destroy would not name the object. Add it, or set "id".`);
}

export function defineRestResource(given: Props, { name }: KindContext): KindDefinition {
  const props = parseProps(given, PROPS, name);
  const { id, idPath, idHeader, replaceOnMove } = props;
  const path = refuseCredentials(props.path, `${name}: path`, "request");
  const objectPath = refuseCredentials(props.objectPath, `${name}: objectPath`, "request");
  const body = refuseCredentials(props.body, `${name}: body`, typeof props.body === "string" ? "request" : "body");
  const { shared, timeout, retry } = checkApi(props, optionsOfApi(given), name);
  const encoding = props.requests?.create?.encoding ?? props.encoding;
  if (props.requests?.create?.body === undefined) checkText({ ...props, body, encoding }, name);
  if (typeof body === "string" && encoding !== "text")
    throw new Error(`${name}: "body" is a string. Set encoding: "text", or give an object of fields.`);
  const isList = Array.isArray(body) || typeof body === "string" || (encoding === "text" && Token.isUnresolved(body));
  const params = Object.keys(shared.params ?? {});
  const inputs = isList ? { [WHOLE_BODY]: body } : namedValues(body as RestMatch | undefined, `${name}: body`);
  checkJson(body, `${name}: body`);
  const outputs = outputsOf(props, name);
  const existing = {
    id: true,
    params,
    outputs: Object.keys(outputs).filter((output) => outputs[output]?.mode !== "sealed"),
    body: isList ? undefined : Object.keys(inputs),
  };
  const steps = stepsOf(props, name, existing);
  const endpoint = withRequests(
    {
      ...shared,
      path,
      objectPath,
      id,
      idPath,
      idHeader,
      body: isList ? "whole" : body === undefined ? "none" : undefined,
      moves: replaceOnMove === false || outputs.id?.mode === "changing" || undefined,
      gone: checkReplies(props.gone, `${name}: gone`),
      numericId: Output.specsOf(props.outputs, name).id?.schema.kind === "number" || undefined,
    },
    mapValues(steps, ({ config }) => config),
    name,
  );
  checkIdentity(props, endpoint, steps.destroy !== undefined, name);
  checkPlaceholders(path, { ...existing, outputs: [] }, `${name}: path`);
  checkPlaceholders(objectPath, existing, `${name}: objectPath`);
  const unknown = strayPlaceholder(`${path} ${objectPath ?? ""}`, params);
  if (unknown)
    throw new Error(`${name}: ${unknown} in its path is no placeholder, and is not in "params". Give it there.`);
  if ([path, objectPath ?? ""].some((one) => /^https?:\/\//i.test(one)))
    throw new Error(`${name}: its path is a whole URL. Give only the part after "baseUrl".`);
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
    replaceOnMove,
    ifExists: props.ifExists,
    readAs: namedValues(props.readAs, `${name}: readAs`),
    formerBaseUrls: optionsOfApi(given).formerBaseUrls,
  };
  if (spec.ifExists === "fail" && !spec.read)
    throw new Error(`${name}: ifExists: "fail" looks for the object first. Take out read: false.`);
  if (spec.ifExists === "fail" && id === undefined)
    throw new Error(`${name}: ifExists: "fail" is for an object that you name. Set "id".`);

  const absent = isList ? [] : Object.keys(body ?? {}).filter((field) => !Object.hasOwn(inputs, field));
  return { options: props, spec, absent };
}
