// The operations of OpenAPI 3 and of Swagger 2, in one form.
import { isObject, type Json, type JsonObject } from "../values/json";
import { type ApiDocument, entriesOf, listOf, resolved, textOf, Unreadable } from "./document";
import { ANYTHING, isOnly, isScalar, once, type Shape, Shapes } from "./shapes";

const METHODS = ["get", "post", "put", "patch", "delete"];
const MOST_PARAMETERS = 1000;
const PARAMETER = /\{([^{}]+)\}/g;
const FORM = "application/x-www-form-urlencoded";

export interface Parameter {
  readonly name: string;
  /** Such as "path" or "query". */
  readonly place: string;
  readonly isRequired: boolean;
  readonly description: string;
  readonly shape: Shape;
}

interface RequestBody {
  readonly shape: Shape;
  /** A "file" is the whole body. */
  readonly encoding: "json" | "form" | "multipart" | "text" | "file";
  readonly mediaType: string;
}

interface Request {
  readonly parameters: readonly Parameter[];
  readonly body?: RequestBody;
  readonly problem?: string;
}

interface Reply {
  readonly shape?: Shape;
  readonly headers: readonly string[];
  readonly problem?: string;
}

/** The media types that can be sent, the best first. */
const MEDIA: readonly (readonly [RegExp, RequestBody["encoding"]])[] = [
  [/^(application\/json|(\*|application)\/\*(\+json)?)$/, "json"],
  [/^application\/(?!json-patch)[\w.+-]+\+json$/, "json"],
  [/^application\/x-www-form-urlencoded$/, "form"],
  [/^multipart\/form-data$/, "multipart"],
  [/^text\/[\w.+-]+$/, "text"],
  [/^(?!multipart\/|.*(xml|json|yaml)$)[\w.+*-]+\/[\w.+*-]+$/, "file"],
];

function bestContent(content: readonly [string, Json | undefined][]): [string, RequestBody["encoding"], Json?] | [] {
  for (const [pattern, encoding] of MEDIA)
    for (const [given, schema] of content) {
      const type = (given.split(";")[0] ?? "").trim().toLowerCase();
      if (pattern.test(type))
        return [type.includes("*") && encoding === "json" ? "application/json" : type, encoding, schema];
    }
  return [];
}

function contentOf({ content }: JsonObject): [string, Json | undefined][] {
  return entriesOf(content).map(([type, media]) => [type, isObject(media) ? media.schema : undefined]);
}

class OperationReader {
  private readonly shapes: Shapes;

  constructor(private readonly document: ApiDocument) {
    this.shapes = new Shapes(document);
  }

  request(item: JsonObject, method: string): Request {
    const operation = item[method];
    try {
      if (!isObject(operation)) throw new Unreadable("the document has no object for it");
      const given = [...listOf(item.parameters), ...listOf(operation.parameters)];
      if (given.length > MOST_PARAMETERS) throw new Unreadable(`it has more than ${MOST_PARAMETERS} parameters`);
      const all = given.map((one) => resolved(this.document, one));
      const parameters = [...new Map(all.map((one) => [`${textOf(one.in)} ${textOf(one.name)}`, one])).values()];
      return {
        parameters: parameters.map((one) => this.parameterOf(one)),
        body: method === "get" ? undefined : this.bodyOf(operation, parameters, method),
      };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      return { parameters: [], problem: error.message };
    }
  }

  reply(responses: readonly Json[]): Reply {
    try {
      const all = responses.map((response) => resolved(this.document, response));
      const shapes = all.map((one) => this.shapes.of(one.schema ?? bestContent(contentOf(one))[2]));
      return {
        shape: shapes.find((shape) => shape.fields.size > 0 || shape.kinds.some((kind) => kind !== "object")),
        headers: all.flatMap(({ headers }) => entriesOf(headers).map(([name]) => name.toLowerCase())),
        problem: shapes.find(({ problem }) => problem)?.problem,
      };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      return { headers: [], problem: error.message };
    }
  }

  private parameterOf(parameter: JsonObject): Parameter {
    return {
      name: textOf(parameter.name),
      place: textOf(parameter.in),
      isRequired: parameter.required === true,
      description: textOf(parameter.description),
      shape: this.shapes.of(parameter.schema ?? parameter),
    };
  }

  /** Swagger 2 has the body among the parameters. */
  private requestOf(operation: JsonObject, parameters: readonly JsonObject[]): JsonObject {
    if (operation.requestBody) return resolved(this.document, operation.requestBody);
    const whole = parameters.find((one) => one.in === "body");
    const fields = parameters.filter((one) => one.in === "formData");
    const consumed = listOf(operation.consumes ?? this.document.consumes).map(textOf);
    if (whole) {
      const types = consumed.length > 0 ? consumed : ["application/json"];
      const content = Object.fromEntries(types.map((type) => [type, { schema: whole.schema ?? {} }]));
      return { content, required: whole.required === true };
    }
    if (fields.length === 0) return {};
    const properties = Object.fromEntries(fields.map((one) => [textOf(one.name), one]));
    const required = fields.filter((one) => one.required === true).map(({ name }) => textOf(name));
    const isUpload = fields.some(({ type }) => type === "file") || consumed.join() === "multipart/form-data";
    const type = isUpload ? "multipart/form-data" : FORM;
    return { content: { [type]: { schema: { properties, required } } }, required: required.length > 0 };
  }

  private bodyOf(operation: JsonObject, parameters: readonly JsonObject[], method: string): RequestBody | undefined {
    const request = this.requestOf(operation, parameters);
    const content = contentOf(request);
    if (content.length === 0 || (method === "delete" && request.required !== true)) return undefined;
    const [mediaType, encoding, schema] = bestContent(content);
    if (!mediaType || !encoding)
      throw new Unreadable(`it takes ${content[0]?.[0].slice(0, 100)}, which cannot be sent`);
    const shape = this.shapes.of(schema);
    if (shape.problem) throw new Unreadable(shape.problem);
    if (encoding === "file" || shape.isFile) return { shape: ANYTHING, encoding: "file", mediaType };
    if (encoding === "text") return { shape: { ...ANYTHING, kinds: ["string"] }, encoding, mediaType };
    if (isScalar(shape) || (encoding !== "json" && isOnly(shape, "list")))
      throw new Unreadable("its body is neither an object nor a JSON list");
    return { shape, encoding, mediaType };
  }
}

/** Its schemas are read when they are first asked for, since a run looks at few of a large document's. */
export class Operation {
  /** Its method and path. */
  readonly name: string;
  readonly method: string;
  readonly route: string;
  readonly summary: string;
  readonly isDeprecated: boolean;
  /** Those of success, in order. */
  readonly statuses: readonly string[];
  private readonly request: () => Request;
  private readonly answer: () => Reply;

  constructor(
    readonly path: string,
    method: string,
    item: JsonObject,
    reader: OperationReader,
  ) {
    const { summary, description, deprecated, responses } = isObject(item[method]) ? item[method] : {};
    const successes = entriesOf(responses).filter(([status]) => /^2(\d\d|XX)$/i.test(status));
    this.method = method.toUpperCase();
    this.name = `${this.method} ${path}`;
    this.route = routeOf(path);
    this.summary = textOf(summary) || textOf(description);
    this.isDeprecated = deprecated === true;
    this.statuses = successes.map(([status]) => status);
    this.request = once(() => {
      const problem = pathProblem(path);
      return problem === undefined ? reader.request(item, method) : { parameters: [], problem };
    });
    this.answer = once(() => reader.reply(successes.map(([, response]) => response)));
  }

  get parameters(): readonly Parameter[] {
    return this.request().parameters;
  }

  get body(): RequestBody | undefined {
    return this.request().body;
  }

  /** Why it cannot be used. */
  get problem(): string | undefined {
    return this.request().problem;
  }

  /** Undefined where the document does not describe it. */
  get reply(): Shape | undefined {
    return this.answer().shape;
  }

  /** Why its reply, or a part at the top of that, cannot be read. */
  get replyProblem(): string | undefined {
    return this.answer().problem;
  }

  /** In lower case. */
  get replyHeaders(): readonly string[] {
    return this.answer().headers;
  }
}

export class Operations {
  readonly all: Operation[] = [];
  /** The paths whose operations cannot be known, each with the reason. */
  readonly unreadable: [path: string, reason: string][] = [];
  private readonly byRoute = new Map<string, Operation[]>();

  constructor(document: ApiDocument) {
    const reader = new OperationReader(document);
    for (const [path, given] of Object.entries(document.paths).filter(([key]) => !key.startsWith("x-"))) {
      try {
        const item = resolved(document, given);
        for (const method of METHODS.filter((one) => one in item)) this.add(new Operation(path, method, item, reader));
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        this.unreadable.push([path, error.message]);
      }
    }
  }

  private add(operation: Operation): void {
    const key = `${operation.method} ${operation.route}`;
    this.all.push(operation);
    if (!this.byRoute.get(key)?.push(operation)) this.byRoute.set(key, [operation]);
  }

  /** One that is fit for a new resource. */
  usable(method: string, route: string): Operation | undefined {
    return this.byRoute.get(`${method} ${route}`)?.find(isUsable);
  }

  /** The one that a request would reach, deprecated or not. */
  reachedBy(method: string, path: string): Operation | undefined {
    const all = this.byRoute.get(`${method.toUpperCase()} ${routeOf(path)}`) ?? [];
    return all.find((one) => one.path === path) ?? all.find(isUsable) ?? all[0];
  }
}

export function isUsable({ problem, isDeprecated }: Operation): boolean {
  return problem === undefined && !isDeprecated;
}

/** The parameters of its path, in order. A document may fail to declare one. */
export function pathParameters({ path, parameters }: Operation): Parameter[] {
  return parametersIn(path).map(
    (name) =>
      parameters.find((one) => one.place === "path" && one.name === name) ?? {
        name,
        place: "path",
        isRequired: true,
        description: "",
        shape: ANYTHING,
      },
  );
}

export function parametersIn(path: string): string[] {
  return [...path.matchAll(PARAMETER)].map(([, name = ""]) => name);
}

/**
 * What paths to one place have in common: `/teams/{}` for `/teams/{id}/` and for `/teams/{team}.json`. Parameters are
 * matched by position, since one path's `{id}` is the next one's `{team_id}`.
 */
export function routeOf(path: string): string {
  return path
    .replace(/\?.*/s, "")
    .replace(PARAMETER, "{}")
    .replace(/(\/|\.json)$/, "");
}

export function endsInParameter(route: string): boolean {
  return route.endsWith("/{}");
}

/** The segments that are no parameter. */
export function nounsIn(route: string): string[] {
  return route.split("/").filter((segment) => segment !== "" && segment !== "{}");
}

/** The last of those, which says what is at the route. */
export function lastNoun(route: string): string {
  return nounsIn(route).at(-1) ?? "";
}

/** The routes of the objects that it is below, the outermost first. */
export function parentRoutes(route: string): string[] {
  return [...route.matchAll(/\{\}/g)].map(({ index }) => route.slice(0, index + "{}".length));
}

/** The path with other names for its parameters. */
export function renamed(path: string, names: readonly string[]): string {
  let at = 0;
  return path.replace(PARAMETER, () => `{${names[at++]}}`);
}

/** Why requests cannot be sent to it. */
function pathProblem(path: string): string | undefined {
  const fixed = path.replace(PARAMETER, "x");
  const isPlain =
    path.length <= 2000 &&
    /^\/[^\p{Cc}?#\\{}]*$/u.test(fixed) &&
    !path.includes("${") &&
    !/\/(\.|%2e){1,2}(\/|$)/i.test(fixed);
  return isPlain ? undefined : "its path is not a plain path from the API's address";
}
